"""Shows a saved evaluation, and the replay of any of its runs."""

from argparse import Namespace
from pathlib import Path

from triplescope.agent.evaluation import store
from triplescope.cli.evaluating import folders
from triplescope.cli.evaluating.printing import print_report
from triplescope.cli.output import Exit
from triplescope.workspace.home import Home


def run(arguments: Namespace, home: Home) -> int:
    folder = Path(arguments.folder) if arguments.folder else folders.latest(home)
    if not (arguments.print or arguments.json):
        return show(folder, home, arguments.theme)
    print_report(store.read(folder), as_json=arguments.json)
    return Exit.DONE


def show(folder: Path, home: Home, theme: str | None) -> int:
    """The screen gives way to a replay, and comes back at the same place."""
    from triplescope.cli.commands import replay
    from triplescope.cli.preferences import load_preferences, require_terminal
    from triplescope.sessions.log import SessionError
    from triplescope.tui.screens.evaluation.screen import ResultsApp
    from triplescope.tui.screens.evaluation.view import View
    from triplescope.workspace import settings

    view, problems = View(store.read(folder)), list[str]()
    require_terminal("Add --print to get the tables as text.")
    while True:
        preferences, warnings = load_preferences(home, settings.load(home.settings_file), theme)
        app = ResultsApp(view, preferences, [(text, "warning") for text in (*warnings, *problems)])
        if (session := app.run()) is None:
            return app.return_code or Exit.DONE
        theme, problems = app.theme, []
        try:
            replay.show(session, home, theme)
        except SessionError as error:
            problems.append(str(error))
