"""Steps through, prints, follows, checks or re-runs a saved session."""

import asyncio
import gc
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from triplescope.cli.output import Exit, print_lines, warn
from triplescope.cli.saved import locate, read_with_warnings
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import Session, is_being_written, read
from triplescope.workspace import settings
from triplescope.workspace.home import Home
from triplescope.workspace.replay import Replay, TranscriptLine

_COLLECT_EVERY = 3_000
_FOLLOW_SECONDS = 0.2


def run(arguments: Namespace, home: Home) -> int:
    is_headless = arguments.print or arguments.check or arguments.live
    if arguments.sources and not arguments.live:
        raise BadInput("Only --live asks a source. Add it, or leave -s out.")
    if arguments.file is None and not (is_headless or arguments.follow):
        return show(home.sessions.latest() or EXAMPLE, home, arguments.theme, browses=True)
    path = locate(arguments.file or "last", home)
    if arguments.live:
        from triplescope.cli.rerunning import rerun

        return asyncio.run(rerun(read_with_warnings(path), arguments, home))
    if arguments.check:
        return _check(read_with_warnings(path))
    if arguments.print or (arguments.follow and not sys.stdout.isatty()):
        return _print(Replay(read(path)), follows=arguments.follow)
    return show(path, home, arguments.theme, follows=arguments.follow)


def show(path: Path, home: Home, theme: str | None, *, follows: bool = False, browses: bool = False) -> int:
    from triplescope.cli.preferences import load_preferences, require_terminal
    from triplescope.tui.app import ReplayApp
    from triplescope.tui.controller.base import Severity
    from triplescope.tui.controller.replay import ReplayController

    session = read(path)
    require_terminal("Add --print to get the session as text.")
    preferences, warnings = load_preferences(home, settings.load(home.settings_file), theme)
    notices: list[tuple[str, Severity]] = [(text, "warning") for text in warnings]
    notices += [(session.header.note, "information")] if session.header.note else []
    app = ReplayApp(ReplayController(session, home.sessions), preferences, notices)
    app.follows, app.browses = follows, browses
    with _short_pauses():
        branch = app.run()
    if branch:
        from triplescope.cli.commands.workbench import carry_on

        return carry_on(branch, home, theme)
    return app.return_code or Exit.DONE


@contextmanager
def _short_pauses() -> Iterator[None]:
    """The collector leaves the session alone, and takes the garbage of drawing in small portions."""
    usual = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(_COLLECT_EVERY)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _print(replay: Replay, *, follows: bool) -> int:
    header = replay.session.header
    print_lines([one_line(f"Session recorded by {header.app}. {header.note}".rstrip(), 1_000)])
    _print_steps(replay, replay.transcript())
    if follows:
        _follow(replay)
    for warning in replay.warnings:
        warn(warning)
    return Exit.DONE


def _print_steps(replay: Replay, transcript: Iterable[TranscriptLine]) -> None:
    for position, _, description in transcript:
        star = "★ " * (position in replay.bookmarks)
        print_lines(["", f"{position + 1}. {star}{one_line(description.headline, 5_000)}"])
        print_lines(f"   {line}".rstrip() for line in description.details)
        print_lines(
            [f"   Note: {one_line(replay.notes[position], 20_000)}"] if position in replay.notes else []
        )
    sys.stdout.flush()


def _follow(replay: Replay) -> None:
    warn("Following until its writer ends; ctrl+c stops.")
    had_writer = False
    while True:
        has_writer, before = is_being_written(replay.path), list(replay.steps[-1:])
        count = len(replay.steps)
        replay.read_on()
        # A step that was still being typed has been replaced by where it led.
        _print_steps(
            replay, replay.transcript(count - (replay.steps[count - 1 : count] != before and count > 0))
        )
        if had_writer and not has_writer:
            return
        had_writer |= has_writer
        time.sleep(_FOLLOW_SECONDS)


def _check(session: Session) -> int:
    from triplescope.agent.replay import check_runs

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
