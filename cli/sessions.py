"""The commands for saved sessions: `replay`, `diff`, `export` and `sessions`."""

import asyncio
import os
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import aclosing
from datetime import datetime
from pathlib import Path

from triplescope.agent.debug.comparison import ComparedRun, RunComparison, compare
from triplescope.agent.evaluation.marked import is_session
from triplescope.cli.arguments import given_specs, output_path
from triplescope.cli.options import force_option, json_option, source_option, theme_option
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.results import sparql_json
from triplescope.sessions.events import SourcesSelected
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import Session, SessionError, is_being_written, read
from triplescope.workspace import report, run_exports
from triplescope.workspace.comparison import comparison_rows, side_of_session
from triplescope.workspace.drift import rerun
from triplescope.workspace.formatting import gist
from triplescope.workspace.home import Home
from triplescope.workspace.outputs import save_text
from triplescope.workspace.replay import Replay, TranscriptLine

_SESSION = "a session file, a saved session's name, “last”, or “example”"
_NONE_SAVED = "No session has been saved yet. Try `triplescope replay example`."
_FOLLOW_SECONDS = 0.2


def _locate(name: str, home: Home) -> Path:
    """The file that an argument means: a path, the name of a saved session, `last` or `example`."""
    saved = home.sessions.path / f"{name}.jsonl"
    if os.path.exists(name) or name not in ("example", "last"):  # noqa: PTH110  Path's own raises on a long name.
        return saved if not os.path.exists(name) and os.path.isfile(saved) else Path(name)  # noqa: PTH110, PTH113
    path = EXAMPLE if name == "example" else home.sessions.latest()
    if path is None:
        raise BadInput(_NONE_SAVED)
    return path


def _read(path: Path) -> Session:
    session = read(path)
    for warning in session.warnings:
        warn(warning)
    return session


def replay_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sessions",
        metavar="FILE",
        nargs="*",
        help=f"{_SESSION}; with none, the browser opens. --check and --live take many, or folders",
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--print", action="store_true", help="write it as text")
    how.add_argument("--check", action="store_true", help="fail if the agent would now act differently")
    how.add_argument(
        "--live", action="store_true", help="run its queries again, on its own sources or -s; fail on drift"
    )
    how.add_argument("--follow", action="store_true", help="watch it while another process writes it")
    source_option(parser, required=False)
    parser.add_argument("--json", action="store_true", help="with --live, print JSON")
    theme_option(parser)


def run_replay(arguments: Namespace, home: Home) -> int:
    if arguments.sources and (arguments.print or arguments.check or arguments.follow):
        raise BadInput("Only --live, and going live in the app, ask a source. Leave -s out.")
    names = arguments.sessions or ["last"]
    if arguments.live or arguments.check:
        return _verify(
            [path for name in names for path in _sessions_in(_locate(name, home))], arguments, home
        )
    if len(names) > 1:
        raise BadInput("Only --check and --live take many sessions. Add one of them, or give one session.")
    browses = not (arguments.sessions or arguments.print or arguments.follow)
    path = (home.sessions.latest() or EXAMPLE) if browses else _locate(names[0], home)
    if arguments.print or (arguments.follow and not sys.stdout.isatty()):
        return _print(Replay(read(path)), follows=arguments.follow)

    from triplescope.cli.app import show_replay  # Defers Textual.

    specs = given_specs(arguments, home) if arguments.sources else []
    return show_replay(path, home, arguments.theme, follows=arguments.follow, browses=browses, sources=specs)


def _sessions_in(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112
        return [path]
    if not (found := sorted(filter(is_session, path.rglob("*.jsonl")))):
        raise BadInput(f"{path} holds no session. Give a session's file, or a folder of them.")
    return found


def _verify(paths: list[Path], arguments: Namespace, home: Home) -> int:
    """Checks each session. One that cannot be read does not stop the others from being checked."""
    statuses, is_one = list[int](), len(paths) == 1
    for path in paths:
        print_lines([] if is_one or arguments.json else [f"{path}:"])
        try:
            session = _read(path)
            statuses.append(
                asyncio.run(_rerun(session, arguments, home)) if arguments.live else _check(session)
            )
        except (GroundingError, SessionError) as error:
            if is_one or isinstance(error, IsADump):
                raise
            warn(f"triplescope: {error}")
            statuses.append(Exit.BAD_INPUT if isinstance(error, BadInput | SessionError) else Exit.FAILED)
    if not is_one:
        warn(f"{statuses.count(Exit.DONE)} of {len(paths)} sessions passed.")
    # A session that was checked only in part does not hide one that failed.
    return max(statuses, key=lambda status: (status not in (Exit.DONE, Exit.PARTIAL), status))


async def _rerun(session: Session, arguments: Namespace, home: Home) -> int:
    reports, specs = [], given_specs(arguments, home, arguments.sources or ())
    async with aclosing(rerun(session, home, specs, warn)) as outcomes:
        async for query, changes in outcomes:
            reports.append(
                {"where": query.where, "query": query.text, "drifted": bool(changes), "changes": changes}
            )
            if not arguments.json:
                outcome = f"DRIFT: {changes[0]}" if changes else f"same, {query.result.size}"
                print_lines([f"{one_line(query.where)}: {outcome}"])
                print_lines(f"  {line}" for line in ([gist(query.text), *changes[1:]] if changes else ()))
    drifted = sum(bool(report["drifted"]) for report in reports)
    if arguments.json:
        print_json({"file": str(session.path), "queries": reports, "drifted": drifted})
    elif reports:
        print_lines([f"{drifted} of {counted(len(reports), 'query', 'queries')} drifted."])
    if not reports:
        warn("Nothing was checked: the session has no query with a result.")
        return Exit.PARTIAL
    return Exit.PROBLEM if drifted else Exit.DONE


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
        star = "★ " if position in replay.bookmarks else ""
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
        if verdict.unchecked:
            rest = f" The other turns are the same, over {calls}." if verdict.tool_calls else ""
            outcome = (
                f"not checked: {', '.join(verdict.unchecked)}. Another release recorded it, with other "
                f"prompts and queries.{rest} Ask it again to check it whole."
            )
        print_lines([f"Run {one_line(verdict.run)} “{one_line(verdict.question, 80)}”: {outcome}"])
    if not verdicts:
        print_lines(["Nothing was checked: the session has no agent run. --live checks its queries."])
        return Exit.PARTIAL
    if any(verdict.difference for verdict in verdicts):
        return Exit.PROBLEM
    return Exit.PARTIAL if any(verdict.unchecked for verdict in verdicts) else Exit.DONE


def diff_options(parser: ArgumentParser) -> None:
    parser.add_argument("first", metavar="FILE", help=_SESSION)
    parser.add_argument(
        "second", metavar="FILE", nargs="?", help="with none, the last fork is set beside its parent"
    )
    parser.add_argument(
        "--runs", nargs=2, metavar="RUN", help="the number of each one's run (default: the last)"
    )
    json_option(parser)


def run_diff(arguments: Namespace, home: Home) -> int:
    first = _read(_locate(arguments.first, home))
    second = _read(_locate(arguments.second, home)) if arguments.second else first
    ours, theirs = arguments.runs or (None, None)
    comparison = compare(
        side_of_session(first, ours, its_origin=second is first), side_of_session(second, theirs)
    )
    if arguments.json:
        print_json(_diff_document(comparison))
    else:
        rows = comparison_rows(comparison, shutil.get_terminal_size((120, 40)).columns)
        print_lines((" " * row.indent + "".join(span.text for span in row.spans)).rstrip() for row in rows)
    return Exit.PROBLEM if comparison.differs else Exit.DONE


def _diff_document(comparison: RunComparison) -> dict[str, object]:
    found, rows = comparison.first_difference, comparison.rows
    return {
        "differs": comparison.differs,
        "first_difference": found and {"step": found[0], "what": found[1]},
        "same_query": comparison.is_same_query,
        "same_rows": comparison.is_same_result,
        "rows": rows
        and {"only_first": len(rows.only_first), "only_second": len(rows.only_second), "shared": rows.shared},
        "setup": [difference._asdict() for difference in comparison.setup],
        "first": _side(comparison.first),
        "second": _side(comparison.second),
    }


def _side(side: ComparedRun) -> dict[str, object]:
    return {
        "question": side.question,
        "status": side.status,
        "sparql": side.sparql or None,
        "results": sparql_json.to_document(side.result) if side.result else None,
        "cost": side.cost._asdict(),
    }


def export_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_SESSION)
    parser.add_argument(
        "--format",
        choices=["markdown", "html", "messages", "otel"],
        help="a report, the conversations, or spans (default: by the output's name, or markdown)",
    )
    parser.add_argument("--collector", metavar="URL", help="send the spans here, by OTLP over HTTP")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    force_option(parser)


def run_export(arguments: Namespace, home: Home) -> int:
    replay = Replay(_read(_locate(arguments.file, home)))
    if arguments.collector and (arguments.output or arguments.format not in (None, "otel")):
        raise BadInput("--collector sends spans, and writes no file. Leave out -o and --format.")
    if arguments.collector:
        warn(f"Sent {counted(run_exports.send_spans(replay.session, arguments.collector), 'span')}.")
        return Exit.DONE
    if not arguments.output:
        sys.stdout.buffer.write(_exported(replay, arguments.format or "markdown").encode(errors="replace"))
        return Exit.DONE
    path = Path(arguments.output)
    if path.exists() and path.samefile(replay.path):
        raise BadInput("That would write over the session itself. Choose another file.")
    selections = (event.sources for event in replay.session.events if isinstance(event, SourcesSelected))
    specs = [SourceSpec(info.name, info.location) for selected in selections for info in selected]
    output_path(
        arguments.output,
        arguments,
        home,
        specs,
        lambda start: report.is_report(start) or run_exports.is_export(start),
    )
    save_text(path, _exported(replay, arguments.format or report.format_of(path)))
    warn(f"Wrote {path}")
    return Exit.DONE


def _exported(replay: Replay, format_name: str) -> str:
    if format_name == "messages":
        return run_exports.as_messages(replay.session, warn)
    return (
        run_exports.as_spans(replay.session) if format_name == "otel" else report.written(replay, format_name)
    )


def sessions_options(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", nargs="?", default="", help="only those with these words")
    json_option(parser)


def run_sessions(arguments: Namespace, home: Home) -> int:
    entries = [
        {
            "file": str(entry.path),
            "origin": entry.origin,
            "changed": datetime.fromtimestamp(entry.changed).astimezone().isoformat(timespec="seconds"),
            "sources": entry.sources,
            "question": entry.question,
        }
        for entry in home.sessions.entries()
        if entry.matches(arguments.text)
    ]
    if arguments.json:
        print_json({"sessions": entries})
    elif entries:
        print_lines(
            f"{e['changed']}  {one_line(e['origin']):<9}  {e['file']}  "
            f"{one_line(e['question'] or e['sources'], 60)}"
            for e in entries
        )
    else:
        warn("No session matches." if arguments.text else _NONE_SAVED)
    return Exit.DONE
