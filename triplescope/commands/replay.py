"""Steps through, prints or checks a saved session."""

import asyncio
from argparse import Namespace
from pathlib import Path

from agent.check import check_runs
from grounding.errors import BadInput
from grounding.text import counted, one_line
from sessions.folder import EXAMPLE
from sessions.reading import Session, read
from triplescope import settings
from triplescope.home import Home
from triplescope.output import Exit, print_lines, warn
from tui.model.replay import ReplayDriver


def run(arguments: Namespace, home: Home) -> int:
    path = _locate(arguments.file, home)
    if not (arguments.print or arguments.check):
        return show(path, home, arguments.theme)
    session = read(path)
    driver = ReplayDriver(session.events)
    for warning in _warnings(session, driver):
        warn(warning)
    return _check(session) if arguments.check else _print(session, driver)


def _warnings(session: Session, driver: ReplayDriver) -> list[str]:
    return session.warnings + (
        [f"Skipped {counted(driver.damaged, 'damaged event')}."] if driver.damaged else []
    )


def _locate(name: str, home: Home) -> Path:
    if name not in ("example", "last") or Path(name).exists():
        return Path(name)
    path = EXAMPLE if name == "example" else home.sessions.latest()
    if path is None:
        raise BadInput("No session has been saved yet. Try `triplescope replay example`.")
    return path


def show(path: Path, home: Home, theme: str | None) -> int:
    from triplescope.preferences import load_preferences, require_terminal
    from tui.model.driver import Severity
    from tui.replay import ReplayApp

    session = read(path)
    driver = ReplayDriver(session.events)
    require_terminal("Add --print to get the session as text.")
    preferences, more = load_preferences(home, settings.load(home.settings_file), theme)
    notices: list[tuple[str, Severity]] = [(text, "warning") for text in (*_warnings(session, driver), *more)]
    notices += [(session.header.note, "information")] if session.header.note else []
    app = ReplayApp(driver, preferences, notices)
    app.run()
    return app.return_code or Exit.DONE


def _print(session: Session, driver: ReplayDriver) -> int:
    print_lines(
        [one_line(f"Session recorded by {session.header.app}. {session.header.note}".rstrip(), 1_000)]
    )
    for number, step in enumerate(driver.steps, start=1):
        print_lines(["", f"{number}. {one_line(step.narration.headline, 5_000)}"])
        print_lines(f"   {line}".rstrip() for line in step.narration.details)
    return Exit.DONE


def _check(session: Session) -> int:
    try:
        verdicts = asyncio.run(check_runs(session.events))
    except ValueError as error:
        raise BadInput(f"A recorded reply in {session.path} is damaged ({error}). Record it again.") from None
    for verdict in verdicts:
        calls = counted(verdict.tool_calls, "tool call")
        outcome = (
            f"DIFFERS after {calls}: {verdict.difference}" if verdict.difference else f"same, over {calls}"
        )
        print_lines([f"Run {one_line(verdict.run)} “{one_line(verdict.question, 80)}”: {outcome}"])
    if not verdicts:
        print_lines(["The session has no agent run to check."])
    return Exit.PROBLEM if any(verdict.difference for verdict in verdicts) else Exit.DONE
