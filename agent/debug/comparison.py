"""Two runs side by side: the first step that differs, the final queries, the rows and the cost."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from triplescope.agent.debug.drift import RecordedQuery
from triplescope.agent.debug.timeline import Cost, cost_of, signature
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.text import counted
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.results.rows import RowDifference, fingerprint, row_difference
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.sessions import events as ev


class Move(NamedTuple):
    """A step, or a query of a session that has no run."""

    number: int
    name: str
    arguments: str
    headline: str
    result: str
    changes: tuple[ev.RunEvent, ...] = ()
    """What the user did to it."""


class Side(NamedTuple):
    title: str
    question: str
    model: str
    status: str
    moves: list[Move]
    sparql: str
    result: Result | None
    fingerprint: str
    cost: Cost
    prefixes: Prefixes
    labels: Mapping[str, str]


class RunComparison(NamedTuple):
    first: Side
    second: Side
    pairs: list[tuple[Move | None, Move | None, str]]
    """Each with what differs: `call`, `arguments`, `result`, `missing`, or nothing."""
    is_same_query: bool
    rows: RowDifference | None
    """None unless both have a result."""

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


def side_of_run(run: AgentRun, title: str, labels: Mapping[str, str]) -> Side:
    end = run.finished
    moves = [
        Move(
            step.number,
            *signature(step),
            step.outcome.headline if step.outcome else "",
            step.shown,
            tuple(filter(ev.is_by_user, step.events)),
        )
        for step in run.steps
    ]
    ends = [step.outcome for step in run.steps if step.outcome and end and step.outcome.sparql == end.sparql]
    return Side(
        title,
        run.started.question,
        run.current.model,
        end.status if end else "paused" if run.paused else "running",
        moves,
        end.sparql if end else "",
        run.result,
        ends[-1].fingerprint if ends else "",
        cost_of(run.steps),
        run.prefixes,
        labels,
    )


def side_of_queries(
    ran: Sequence[RecordedQuery], title: str, prefixes: Prefixes, labels: Mapping[str, str]
) -> Side:
    moves = [
        Move(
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
    return Side(
        title,
        "",
        "",
        counted(len(ran), "query", "queries"),
        moves,
        text,
        last,
        digest,
        cost,
        prefixes,
        labels,
    )


def compare(first: Side, second: Side) -> RunComparison:
    moves = [first.moves, second.moves]
    has_brief = [bool(own) and own[0].number == 0 for own in moves]
    ours, theirs = (
        [*([None] * (any(has_brief) and not has)), *own] for own, has in zip(moves, has_brief, strict=True)
    )
    texts = [[token.text for token in code_tokens(side.sparql)] for side in (first, second)]
    return RunComparison(
        first,
        second,
        [(a, b, _what_differs(a, b)) for a, b in zip_longest(ours, theirs)],
        texts[0] == texts[1],
        row_difference(first.result, second.result) if first.result and second.result else None,
    )


def _what_differs(first: Move | None, second: Move | None) -> str:
    if first is None or second is None:
        return "missing"
    parts = {"call": "name", "arguments": "arguments", "result": "result"}
    return next((what for what, name in parts.items() if getattr(first, name) != getattr(second, name)), "")
