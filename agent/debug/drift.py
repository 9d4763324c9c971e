"""Running a session's queries again, to see whether the sources still give the same rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from triplescope.agent.debug.timeline import arguments_of, query_key
from triplescope.agent.runs import AgentRun, add_to
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.results import formats
from triplescope.grounding.results.rows import fingerprint, row_difference
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.sessions import events as ev

ROWS_SHOWN = 5
_BY_CHANCE = frozenset({"SAMPLE", "GROUP_CONCAT", "RAND", "NOW", "UUID", "STRUUID"})


class RecordedQuery(NamedTuple):
    where: str
    sources: tuple[ev.SourceInfo, ...]
    text: str
    result: Result
    fingerprint: str = ""
    database: str = ""
    """Set if the agent sent it to another source than the selected one."""


def recorded_queries(events: Iterable[ev.Event]) -> list[RecordedQuery]:
    """The user's and the agent's own that got a result. Raises ValueError if one is damaged."""
    found: list[RecordedQuery] = []
    sources: tuple[ev.SourceInfo, ...] = ()
    runs: dict[str, AgentRun] = {}
    run_sources: dict[str, tuple[ev.SourceInfo, ...]] = {}
    running: dict[int, tuple[tuple[ev.SourceInfo, ...], str]] = {}
    latest: dict[int, int] = {}
    counts: Counter[str] = Counter()
    summary, prefixes = Summary(), Prefixes()
    for event in events:
        match event:
            case ev.SourcesSelected():
                sources = tuple(event.sources)
            case ev.QueryStarted():
                running[event.tab] = sources, event.text
            case ev.QueryFinished() if event.result and event.tab in running:
                latest[event.tab] = len(found)
                counts["query"] += 1
                result = ev.from_payload(event.result, Result)
                found.append(RecordedQuery(f"query {counts['query']}", *running[event.tab], result))
            case ev.ResultFingerprinted() if event.tab in latest:
                found[latest[event.tab]] = found[latest[event.tab]]._replace(fingerprint=event.fingerprint)
            case ev.RunEvent():
                add_to(runs, event, summary, prefixes)
                run_sources.setdefault(event.run, sources)
                if isinstance(event, ev.ToolFinished) and event.run in runs:
                    found += _of_last_step(runs[event.run], run_sources[event.run])
    return found


def _of_last_step(run: AgentRun, sources: tuple[ev.SourceInfo, ...]) -> list[RecordedQuery]:
    step = next((step for step in reversed(run.steps) if step.is_done), None)
    if step is None or step.outcome is None or not (reply := step.query_reply) or not reply.result:
        return []
    # The database is named by an argument, or by a SERVICE clause that the tool took off.
    given = arguments_of(step)
    written = str(given.pop(query_key(step), ""))
    others = (info for info in run.started.databases if info.name != run.started.source)
    database = next(
        (
            info.name
            for info in others
            if info.name in given.values()
            or info.location in given.values()
            or (f"<{info.location}>" in written and f"<{info.location}>" not in reply.query)
        ),
        "",
    )
    result = ev.from_payload(reply.result, Result)
    return [
        RecordedQuery(
            f"run {run.name}, step {step.number}",
            sources,
            reply.query,
            result,
            step.outcome.fingerprint,
            database,
        )
    ]


def drift(recorded: RecordedQuery, now: Result) -> list[str]:
    """What has changed, in lines; none if nothing has."""
    then, is_cut = recorded.result, bool(recorded.result.omitted or recorded.result.shortened)
    rows = row_difference(then, now)
    if recorded.fingerprint:
        is_same = recorded.fingerprint == fingerprint(now)
    else:
        is_same = then.row_count == now.row_count and (bool(then.shortened) or not rows.only_first)
    if is_same and then.columns == now.columns:
        return []
    lines = [f"{then.size} then, {now.size} now"]
    lines += [] if then.shortened or then.kind == "boolean" else _listed("-", rows.only_first)
    lines += (
        ["Only the first rows were kept, so not all that differ can be listed."]
        if is_cut
        else _listed("+", rows.only_second if now.rows else [])
    )
    words = {token.text.upper() for token in code_tokens(recorded.text)}
    if words & _BY_CHANCE or ("LIMIT" in words and "ORDER" not in words) or then.partial or now.partial:
        lines.append("Its rows are not fixed by the data alone, so they may differ by chance.")
    return lines


def _listed(mark: str, rows: Sequence[Row]) -> list[str]:
    prefixes = Prefixes()
    lines = [f"{mark} {'  '.join(formats.show(term, prefixes) for term in row)}" for row in rows[:ROWS_SHOWN]]
    return lines + ([f"{mark} and {len(rows) - ROWS_SHOWN:,} more"] if len(rows) > ROWS_SHOWN else [])
