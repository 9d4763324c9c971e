"""Picks the runs of sessions to compare, and lays a comparison out in two columns."""

from collections.abc import Callable, Iterator, Mapping
from os.path import commonprefix
from typing import NamedTuple

from triplescope.agent.debug.comparison import (
    ComparedRun,
    ComparedStep,
    RunComparison,
    compare,
    recorded_queries,
    side_of_queries,
    side_of_run,
)
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, duration, one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.results import Row as ResultRow
from triplescope.sessions import events as ev
from triplescope.sessions.log import Session
from triplescope.workspace.formatting import RUN_ENDINGS, change_text
from triplescope.workspace.rows import (
    Row,
    Span,
    clipped,
    half_of,
    message,
    side_by_side,
    sparql_spans,
    term_span,
    without_known_prefixes,
    wrapped,
)
from triplescope.workspace.session_state import fold


def side_of_session(session: Session, run: str | None = None, *, its_origin: bool = False) -> ComparedRun:
    """The named run, else the last one, else the user's own queries. `its_origin` takes a fork's parent."""
    state, sound = fold(session.events)
    if run and run not in state.runs:
        known = one_line(", ".join(state.runs)) or "none"
        raise BadInput(f"{session.path} has no run “{one_line(run, 40)}”. Its runs are: {known}.")
    if (chosen := state.runs[run] if run else state.latest_run) is None:
        try:
            return side_of_queries(recorded_queries(sound), session.path.stem, state.prefixes, state.labels)
        except ValueError:
            raise BadInput(f"A result in {session.path} is damaged. Record it again.") from None
    if its_origin and not run and chosen.fork:
        chosen = state.runs[chosen.fork.parent]
    return side_of_run(chosen, f"{session.path.stem}, run {chosen.name}", state.labels)


ROWS_SHOWN = 10
_EXCERPT = 500
_DIFFERENCES = {
    "call": "another tool is called",
    "arguments": "the arguments differ",
    "result": "the result differs",
    "missing": "only one of them has it",
}


def verdict(comparison: RunComparison) -> list[str]:
    found = comparison.first_difference
    steps = (
        f"The first step that differs is {found[0]}: {_DIFFERENCES[found[1]]}."
        if found
        else "The steps are the same."
    )
    return [
        *(["The questions differ."] if comparison.first.question != comparison.second.question else []),
        steps,
        f"The final queries {'are the same' if comparison.is_same_query else 'differ'}.",
        f"The rows {'are the same' if comparison.is_same_result else 'differ'}.",
    ]


def comparison_rows(comparison: RunComparison, width: int) -> Iterator[Row]:
    half, sides = half_of(width), (comparison.first, comparison.second)

    def section(title: str, draw: Callable[[ComparedRun], list[Row]]) -> list[Row]:
        return [Row(), Row([Span(title, "title")]), *side_by_side(draw(sides[0]), draw(sides[1]), width)]

    yield from message(" ".join(verdict(comparison)), width, "warning" if comparison.differs else "success")
    yield Row()
    yield from side_by_side(_heading(sides[0], half), _heading(sides[1], half), width)
    yield from _setup_rows(comparison, width)
    yield from (Row(), Row([Span("Steps", "title")]))
    is_first = True
    for ours, theirs, what in comparison.pairs:
        drawn = [
            _move(move, other, what, side.prefixes, half, in_full=is_first)
            for move, other, side in ((ours, theirs, comparison.first), (theirs, ours, comparison.second))
        ]
        yield from side_by_side(drawn[0], drawn[1], width)
        is_first &= not what
    yield from section("Final query", lambda side: _query(side, half))
    yield from section("Rows", lambda side: _rows(comparison, side, half))
    yield from section("Cost", lambda side: _cost(side, half))


class Expected(NamedTuple):
    """A benchmark's right answer to a run's question."""

    sparql: str
    result: Result | None
    labels: Mapping[str, str]
    is_met: bool


def beside_gold(run: AgentRun, expected: Expected, width: int) -> Iterator[Row]:
    ours = side_of_run(run, "Ours", expected.labels)
    gold = ours._replace(title="Gold", sparql=expected.sparql, result=expected.result)
    comparison, half = compare(gold, ours), half_of(width)

    def drawn(side: ComparedRun, part: str) -> list[Row]:
        body = _query(side, half) if part == "query" else _rows(comparison, side, half)
        return [Row(), Row([Span(f"{side.title}: {part}", "title")]), *body]

    for part in ("query", "rows"):
        yield from side_by_side(drawn(gold, part), drawn(ours, part), width)


def _setup_rows(comparison: RunComparison, width: int) -> Iterator[Row]:
    """Each difference in how the runs were set up, and each thing that the user did to only one."""
    if not (comparison.first.setup and comparison.second.setup):
        return
    ours, theirs = (_users_changes(side) for side in (comparison.first, comparison.second))
    changes = [text for text in ours if text not in theirs], [text for text in theirs if text not in ours]
    listed = [(name.replace("_", " "), *values) for name, *values in comparison.setup]
    if any(changes):
        listed.append(("by you", *map("\n".join, changes)))
    is_same = Span(
        "" if comparison.setup else "  the same, but for this" if listed else "  the same", "muted"
    )
    yield from (Row(), Row([Span("Set-up", "title"), is_same]))
    for name, *values in listed:
        label = Span(f"≠ {one_line(name)}  ", "warning")
        cells = (Span(clipped(value, _EXCERPT), "text") if value else Span("–", "muted") for value in values)
        left, right = (wrapped([label, cell], half_of(width)) for cell in cells)
        yield from side_by_side(left, right, width)


def _users_changes(side: ComparedRun) -> list[str]:
    """What the user changed in a run, apart from its set-up, whose values are compared elsewhere."""
    said = (
        (move.number, event.headline if isinstance(event, ev.ToolFinished) else change_text(event))
        for move in side.moves
        for event in move.changes
        if not isinstance(event, ev.RunChanged)
    )
    return [f"Step {number}: {text}" for number, text in said if text]


def _heading(side: ComparedRun, width: int) -> list[Row]:
    facts = " · ".join(filter(None, (RUN_ENDINGS.get(side.status, side.status), side.model)))
    texts = ((side.title, "key"), (side.question, "text"), (facts, "muted"))
    return [row for text, role in texts if text for row in message(text, width, role)]


def _move(
    move: ComparedStep | None,
    other: ComparedStep | None,
    what: str,
    prefixes: Prefixes,
    width: int,
    *,
    in_full: bool,
) -> list[Row]:
    if move is None:
        return []
    name = Span(f"{'≠' if what else '='} {move.number} {one_line(move.name)}", "warning" if what else "muted")
    rows = [Row([name, Span(f"  {one_line(move.headline)}", "muted")])]
    if what and in_full:
        changes = (
            row
            for event in move.changes
            if (text := change_text(event))
            for row in message(f"✎ {text}", width, "accent", 4)
        )
        key, sign, value = move.arguments.partition("=")
        arguments = key + sign + without_known_prefixes(value, prefixes)
        ours, theirs = (move.result, other.result if other else "") if what == "result" else (arguments, "")
        same = len(commonprefix([ours, theirs]))  # noqa: RUF071  They are texts, not paths.
        start = ours.rfind("\n", 0, same) + 1
        rows += [
            *changes,
            *message(("…\n" if start else "") + ours[start : start + _EXCERPT], width, "text", 4),
        ]
    return rows


def _query(side: ComparedRun, width: int) -> list[Row]:
    text = without_known_prefixes(side.sparql[:20_000], side.prefixes)
    return wrapped(sparql_spans(text, side.prefixes), width) if text else message("None", width)


def _rows(comparison: RunComparison, side: ComparedRun, width: int) -> list[Row]:
    if (result := side.result) is None:
        return message("No result", width)
    listed: list[ResultRow] = result.rows
    head = result.size + (f", of which the first {len(result.rows):,} were kept" if result.omitted else "")
    if comparison.rows and result.kind != "boolean":
        listed = comparison.rows.only_first if side is comparison.first else comparison.rows.only_second
        head += f"; {len(listed):,} only here" if listed else ""
    rows = message(head, width, "text")
    for row in listed[:ROWS_SHOWN]:
        cells = (term_span(term, side.prefixes, side.labels) for term in row if term)
        rows.append(Row([part for cell in cells for part in (cell, Span("  "))], indent=2))
    return rows + (
        message(f"and {len(listed) - ROWS_SHOWN:,} more", width, indent=2) if listed[ROWS_SHOWN:] else []
    )


def _cost(side: ComparedRun, width: int) -> list[Row]:
    cost = side.cost
    lines = [
        f"{counted(cost.model_calls, 'model call')}, {duration(cost.model_seconds)}",
        f"{cost.prompt_tokens:,} tokens in, {cost.completion_tokens:,} out",
    ]
    requests = f"{counted(cost.requests, 'SPARQL request')}, {duration(cost.source_seconds)}"
    return message("\n".join([*(lines if cost.model_calls else ()), requests]), width, "text")
