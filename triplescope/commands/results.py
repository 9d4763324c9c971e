"""Shows a saved evaluation, and the replay of any of its runs."""

from argparse import Namespace
from pathlib import Path

from agent.evaluation import ledger
from triplescope.evaluating import folders
from triplescope.evaluating.printing import print_report
from triplescope.home import Home
from triplescope.output import Exit


def run(arguments: Namespace, home: Home) -> int:
    folder = Path(arguments.folder) if arguments.folder else folders.latest(home)
    if not (arguments.print or arguments.json):
        return show(folder, home, arguments.theme)
    print_report(ledger.read(folder), as_json=arguments.json)
    return Exit.DONE


def show(folder: Path, home: Home, theme: str | None) -> int:
    """The screen gives way to a replay, and comes back at the same place."""
    from sessions.reading import SessionError
    from triplescope import settings
    from triplescope.commands import replay
    from triplescope.preferences import load_preferences, require_terminal
    from tui.evaluation.app import ResultsApp
    from tui.evaluation.view import View

    view, problems = View(ledger.read(folder)), list[str]()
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
