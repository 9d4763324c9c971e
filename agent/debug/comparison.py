"""Compares two runs with each other, and a session's recorded rows with those that the sources give now."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from triplescope.agent.debug.timeline import Cost, arguments_of, cost_of, query_key, signature
from triplescope.agent.runs import AgentRun, add_to
from triplescope.grounding.common.text import counted
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.results import formats
from triplescope.grounding.results.rows import RowDifference, fingerprint, row_difference
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.sessions import events as ev

ROWS_SHOWN = 5
_BY_CHANCE = frozenset({"SAMPLE", "GROUP_CONCAT", "RAND", "NOW", "UUID", "STRUUID"})
_NOT_SETUP = ("at", "run", "question", "why_mode", "own_wording", "mounted", "tools")


class RecordedQuery(NamedTuple):
    """A query in a session, with the rows that it gave then."""

    where: str
    sources: tuple[ev.SourceInfo, ...]
    text: str
    result: Result
    fingerprint: str = ""
    database: str = ""
    """Set if the agent sent it to another source than the selected one."""


def recorded_queries(events: Iterable[ev.Event]) -> list[RecordedQuery]:
    """The user's and the agent's queries that got a result. Raises ValueError for damage."""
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


class ComparedStep(NamedTuple):
    """A step, or a query of a session that has no run."""

    number: int
    name: str
    arguments: str
    headline: str
    result: str
    changes: tuple[ev.RunEvent, ...] = ()
    """What the user did to it."""


class ComparedRun(NamedTuple):
    """One of the two runs in a comparison."""

    title: str
    question: str
    model: str
    status: str
    moves: list[ComparedStep]
    sparql: str
    result: Result | None
    fingerprint: str
    cost: Cost
    prefixes: Prefixes
    labels: Mapping[str, str]
    setup: ev.RunStarted | None = None


class SetupDifference(NamedTuple):
    """A setting in which two runs differ. Of a long text, it has only the lines that differ."""

    name: str
    first: str
    second: str


class RunComparison(NamedTuple):
    """Two runs with their steps paired, and how their queries and rows differ."""

    first: ComparedRun
    second: ComparedRun
    pairs: list[tuple[ComparedStep | None, ComparedStep | None, str]]
    """Each with what differs: `call`, `arguments`, `result`, `missing`, or nothing."""
    is_same_query: bool
    rows: RowDifference | None
    """None unless both have a result."""
    setup: list[SetupDifference]

    @property
    def first_difference(self) -> tuple[int, str] | None:
        return next(((move.number, what) for a, b, what in self.pairs if what and (move := a or b)), None)

    @property
    def is_same_result(self) -> bool:
        first, second = self.first, self.second
        if self.rows is None or first.result is None or second.result is None:
            return first.result is second.result
        if first.fingerprint and second.fingerprint:
            return first.fingerprint == second.fingerprint
        return first.result.row_count == second.result.row_count and not (
            self.rows.only_first or self.rows.only_second
        )

    @property
    def differs(self) -> bool:
        is_same_end = self.first.status == self.second.status and self.is_same_query and self.is_same_result
        return bool(self.first_difference) or not is_same_end or self.first.question != self.second.question


def side_of_run(run: AgentRun, title: str, labels: Mapping[str, str]) -> ComparedRun:
    end = run.finished
    moves = [
        ComparedStep(
            step.number,
            *signature(step),
            step.outcome.headline if step.outcome else "",
            step.shown,
            tuple(filter(ev.is_by_user, step.events)),
        )
        for step in run.steps
    ]
    ends = [step.outcome for step in run.steps if step.outcome and end and step.outcome.sparql == end.sparql]
    return ComparedRun(
        title,
        run.started.question,
        run.current.model,
        "found_nothing"
        if run.found_nothing
        else end.status
        if end
        else "paused"
        if run.paused
        else "running",
        moves,
        end.sparql if end else "",
        run.result,
        ends[-1].fingerprint if ends else "",
        cost_of(run.steps),
        run.prefixes,
        labels,
        run.current,
    )


def side_of_queries(
    ran: Sequence[RecordedQuery], title: str, prefixes: Prefixes, labels: Mapping[str, str]
) -> ComparedRun:
    moves = [
        ComparedStep(
            number,
            "query",
            " ".join(query.text.split()),
            query.result.size,
            query.fingerprint or fingerprint(query.result),
        )
        for number, query in enumerate(ran, start=1)
    ]
    cost = Cost(len(ran), 0, 0, 0, 0, len(ran), round(sum(query.result.seconds for query in ran), 3))
    text, last, digest = (ran[-1].text, ran[-1].result, ran[-1].fingerprint) if ran else ("", None, "")
    status = counted(len(ran), "query", "queries")
    return ComparedRun(title, "", "", status, moves, text, last, digest, cost, prefixes, labels)


def compare(first: ComparedRun, second: ComparedRun) -> RunComparison:
    ours: list[ComparedStep | None] = [*first.moves]
    theirs: list[ComparedStep | None] = [*second.moves]
    if _has_brief(first) != _has_brief(second):  # Leave a gap, so that steps of one number are paired.
        (theirs if _has_brief(first) else ours).insert(0, None)
    texts = [[token.text for token in code_tokens(side.sparql)] for side in (first, second)]
    return RunComparison(
        first,
        second,
        [(a, b, _what_differs(a, b)) for a, b in zip_longest(ours, theirs)],
        texts[0] == texts[1],
        row_difference(first.result, second.result) if first.result and second.result else None,
        list(_setup_differences(first.setup, second.setup)) if first.setup and second.setup else [],
    )


def _has_brief(run: ComparedRun) -> bool:
    return bool(run.moves) and run.moves[0].number == 0


def _what_differs(first: ComparedStep | None, second: ComparedStep | None) -> str:
    if first is None or second is None:
        return "missing"
    parts = {"call": "name", "arguments": "arguments", "result": "result"}
    return next((what for what, name in parts.items() if getattr(first, name) != getattr(second, name)), "")


def _setup_differences(first: ev.RunStarted, second: ev.RunStarted) -> Iterator[SetupDifference]:
    for name in first.__struct_fields__:
        if name not in _NOT_SETUP and getattr(first, name) != getattr(second, name):
            ours, theirs = (_lines_of(getattr(side, name)) for side in (first, second))
            only_ours = [line for line in ours if line not in theirs]
            only_theirs = [line for line in theirs if line not in ours]
            if only_ours or only_theirs:
                ours, theirs = only_ours, only_theirs
            yield SetupDifference(name, "\n".join(ours), "\n".join(theirs))
    one, other = ({t["function"]["name"]: t["function"] for t in side.tools} for side in (first, second))
    if one.keys() != other.keys():
        only = (", ".join(name for name in a if name not in b) for a, b in ((one, other), (other, one)))
        yield SetupDifference("tools", *only)
    for name in (name for name in one if name in other and one[name] != other[name]):
        key = (
            "description" if one[name].get("description") != other[name].get("description") else "parameters"
        )
        yield SetupDifference(
            f"{key} of {name}", *("\n".join(_lines_of(t[name].get(key))) for t in (one, other))
        )


def _lines_of(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [line for item in value for line in _lines_of(item)]
    if isinstance(value, ev.Exchange | ev.SourceInfo):
        return [value.question if isinstance(value, ev.Exchange) else f"{value.name} ({value.location})"]
    return value.splitlines() if isinstance(value, str) else [] if value is None else [json.dumps(value)]
