"""Opens the workbench, on a resumed session or a new one."""

import shlex
from argparse import Namespace
from pathlib import Path

from triplescope.agent.settings import info_of
from triplescope.cli.arguments import parse
from triplescope.cli.given import given_specs, session_header
from triplescope.cli.output import Exit, warn
from triplescope.cli.preferences import load_preferences, require_terminal
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.catalog import DEMO_NAME
from triplescope.sessions.log import SessionWriter, read
from triplescope.tui.app import TriplescopeApp
from triplescope.tui.controller.live import LiveController
from triplescope.workspace import settings
from triplescope.workspace.home import Home
from triplescope.workspace.session_state import State, fold

ORIGIN = "workbench"


def run(arguments: Namespace, home: Home) -> int:
    given = given_specs(arguments, home, [*arguments.given, *(arguments.sources or ())])
    require_terminal("For scripts, see the commands in `triplescope --help`.")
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


def carry_on(session: Path, home: Home, theme: str | None) -> int:
    return run(parse(["--session", str(session), *(["--theme", theme] if theme else [])]), home)


def build_app(arguments: Namespace, home: Home, given: list[SourceSpec]) -> tuple[TriplescopeApp, Path]:
    chosen = settings.load(home.settings_file, arguments.base_url, arguments.model, arguments.profile)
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
    allowed_hosts = getattr(arguments, "allowed_hosts", ())
    controller = LiveController(state or State(), writer, specs, home, chosen, allowed_hosts)
    return TriplescopeApp(controller, preferences, [(text, "warning") for text in warnings]), writer.path


def _saved_state(path: Path, warnings: list[str]) -> State:
    session = read(path)
    warnings += session.warnings
    return fold(session.events)[0]


def _saved_sources(state: State, home: Home, warnings: list[str]) -> list[SourceSpec]:
    """A session may come from anyone, so it opens only the demo and what is in the user's own catalog."""
    known = [*home.catalog.entries(), *home.catalog.resolve([DEMO_NAME])]
    specs = []
    for saved in state.selected:
        matches = [spec for spec in known if spec.public_location == saved.location]
        if matches:
            specs.append(next((spec for spec in matches if spec.name == saved.name), matches[0]))
        else:
            warnings.append(
                f"{saved.name} ({saved.location}) is not in your catalog. Add it to go on with it."
            )
    return specs
