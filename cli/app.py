"""Opening the screens: the workbench, a replay and an evaluation. No other command imports `tui`."""

import asyncio
import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from triplescope import themes
from triplescope.agent.evaluation.store import Evaluation
from triplescope.agent.settings import info_of
from triplescope.cli.arguments import given_specs, set_up_built_in, settings_of
from triplescope.cli.options import workbench_options
from triplescope.cli.output import Exit, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.spec import STANDARD_INPUT, SourceSpec
from triplescope.grounding.sources.catalog import DEMO_NAME
from triplescope.grounding.sources.pipes import saved_stream
from triplescope.sessions.log import SessionError, SessionWriter, read, session_header
from triplescope.tui.app import Preferences, ReplayApp, TriplescopeApp
from triplescope.tui.controller.base import Severity
from triplescope.tui.controller.live import LiveController
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.keys import Keymap
from triplescope.workspace import settings
from triplescope.workspace.catalog import known_spec
from triplescope.workspace.comparison import Expected
from triplescope.workspace.home import Home
from triplescope.workspace.session_state import State, resume
from triplescope.workspace.settings import Settings, remember_theme

ORIGIN = "workbench"


def run_workbench(arguments: Namespace, home: Home, sources: Sequence[SourceSpec] = ()) -> int:
    given = list(sources) or given_specs(arguments, home, [*arguments.given, *(arguments.sources or ())])
    if any(spec.location == STANDARD_INPUT for spec in given) and sys.stdout.isatty():
        saved_stream(STANDARD_INPUT)
        with suppress(OSError), Path("/dev/tty").open("rb") as terminal:  # The keys come from here now.
            os.dup2(terminal.fileno(), 0)
    require_terminal("For scripts, see the commands in `triplescope --help`.")
    asyncio.run(set_up_built_in(arguments, settings_of(arguments, home).model))
    while True:
        app, path = build_app(arguments, home, given)
        branch = app.run()
        if isinstance(app.controller, LiveController) and not app.controller.is_saved:
            warn(f"The end of the session could not be saved to {path}. Check the disk's space.")
        elif not branch:
            warn(f"Saved. `triplescope` resumes; to replay: triplescope replay {shlex.quote(str(path))}")
        if not branch:
            return app.return_code or Exit.DONE
        arguments.session, arguments.new, given = str(branch), False, []


def build_app(arguments: Namespace, home: Home, given: list[SourceSpec]) -> tuple[TriplescopeApp, Path]:
    chosen = settings_of(arguments, home)
    if chosen.condition:
        from triplescope.workspace.agent_setup import user_setup  # Defers the tools' plug-ins.

        user_setup(home, chosen)  # A bad condition is refused before the app takes the screen.
    preferences, warnings = load_preferences(home, chosen, arguments.theme)
    path = Path(arguments.session) if arguments.session else home.sessions.latest(ORIGIN)
    state = _saved_state(path, warnings) if path and path.exists() and path.stat().st_size else None
    specs = given or (_saved_sources(state, home, warnings) if state else home.catalog.resolve([DEMO_NAME]))
    is_same_graph = state is not None and state.selected == [info_of(spec) for spec in specs]
    if arguments.new or not (arguments.session or is_same_graph or (state and not given)):
        path, state = None, None

    if path:
        writer = home.sessions.continue_or_copy(path, session_header(ORIGIN))
        if writer.path != path:
            warnings.append("That session is open elsewhere, so this is a copy of it.")
    else:
        writer = SessionWriter(home.sessions.new_path(), session_header(ORIGIN))
    controller = LiveController(state or State(), writer, specs, home, chosen)
    return TriplescopeApp(controller, preferences, [(text, "warning") for text in warnings]), writer.path


def _saved_state(path: Path, warnings: list[str]) -> State:
    state, found = resume(path)
    warnings += found
    return state


def _saved_sources(state: State, home: Home, warnings: list[str]) -> list[SourceSpec]:
    """The sources to reopen. A session may come from anyone, so only the demo and the catalog's count."""
    found = [(saved, known_spec(saved, home)) for saved in state.selected]
    warnings += (
        f"{saved.name} ({saved.location}) is not in your catalog. Add it to go on with it."
        for saved, spec in found
        if spec is None
    )
    return [spec for _, spec in found if spec]


def show_replay(
    path: Path,
    home: Home,
    theme: str | None,
    *,
    follows: bool = False,
    browses: bool = False,
    sources: Sequence[SourceSpec] = (),
    expected: Expected | None = None,
) -> int:
    """Shows a replay. If the user branches off, opens the workbench there, on `sources` if given."""
    session = read(path)
    require_terminal("Add --print to get the session as text.")
    preferences, warnings = load_preferences(home, settings.load(home.settings_file), theme)
    notices: list[tuple[str, Severity]] = [(text, "warning") for text in warnings]
    notices += [(session.header.note, "information")] if session.header.note else []
    app = ReplayApp(ReplayController(session, home.sessions), preferences, notices)
    app.follows, app.browses, app.controller.expected = follows, browses, expected
    if branch := app.run():
        workbench_options(parser := ArgumentParser())
        arguments = parser.parse_args([f"--session={branch}"], Namespace(theme=theme, dumps=[]))
        return run_workbench(arguments, home, sources)
    return app.return_code or Exit.DONE


def show_results(evaluation: Evaluation, home: Home, theme: str | None) -> int:
    """Shows an evaluation. After a trial's replay, it reopens at the same place."""
    # The statistics and charts are too slow to import before the workbench's first frame.
    from triplescope.tui.screens.evaluation.app import ResultsApp
    from triplescope.tui.screens.evaluation.view import View

    view, problems = View(evaluation), list[str]()
    require_terminal("Add --print to get the tables as text.")
    while True:
        preferences, warnings = load_preferences(home, settings.load(home.settings_file), theme)
        app = ResultsApp(view, preferences, [(text, "warning") for text in (*warnings, *problems)])
        if (session := app.run()) is None:
            return app.return_code or Exit.DONE
        theme, problems = app.theme, []
        try:
            if status := show_replay(session, home, theme, expected=view.expected):  # A signal ended it.
                return status
        except SessionError as error:
            problems.append(str(error))


def require_terminal(otherwise: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput(f"The workbench needs a terminal. {otherwise}")


def load_preferences(home: Home, settings: Settings, theme: str | None) -> tuple[Preferences, list[str]]:
    """The preferences, and warnings about those that could not be followed."""
    palettes, warnings = themes.load_all(home.themes)
    chosen = theme or settings.theme
    if chosen not in palettes:
        problem = f"There is no theme named “{chosen}”. Use one of: {', '.join(palettes)}."
        if theme:
            raise BadInput(" ".join([*warnings, problem]))
        warnings.append(problem)
        chosen = themes.DEFAULT
    try:
        keymap = Keymap(settings.keys)
    except ValueError as error:
        raise BadInput(f"In {home.settings_file}, under [keys]: {error}.") from None
    remember = partial(remember_theme, home.settings_file)
    return Preferences(palettes, chosen, keymap, remember, home.data / "copied.txt"), warnings
