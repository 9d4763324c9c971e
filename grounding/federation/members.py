"""The sources of a federation, and the sending of requests to them within a query's time and budget."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from triplescope.grounding.common.errors import (
    BadInput,
    GroundingError,
    IsADump,
    NeedsConsent,
    OverBudget,
    SourceError,
)
from triplescope.grounding.common.text import one_line
from triplescope.grounding.federation.bindings import Dialect, Domain, in_order
from triplescope.grounding.model.results import (
    KEPT_VALUE_CHARACTERS,
    MAX_JOINS,
    MAX_STEPS,
    MAX_UNMATCHED,
    Join,
    Plan,
    PlanStep,
    Result,
    Row,
    SourceUse,
)
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sources.base import EngineSource, Traffic, metered

TRUSTED_SECONDS = 300
"""How long an endpoint is taken to hold what it held. Nothing of this outlives the process."""
_REMEMBERED = 2_000


class Member:
    """One source of a federation, with what has lately been learnt of its contents."""

    def __init__(self, source: EngineSource, number: int) -> None:
        self.source, self.number, self.name, self.url = source, number, source.name, source.url
        self.has_default_graph = not source.is_remote
        """Whether it has been seen to have one. Without one, an endpoint uses its named graphs."""
        self._summary: tuple[float, Summary] | None = None
        self._outline: Summary | None = None
        self._reading = asyncio.Lock()
        self._counts: dict[Hashable, tuple[float, int]] = {}

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.source.engine, is_local=not self.source.is_remote)

    @property
    def summary(self) -> Summary | None:
        return self._summary[1] if self._summary and self._is_recent(self._summary[0]) else None

    async def outline(self, *, refresh: bool = False) -> Summary:
        """The source's first summary, which has at least its classes and properties."""
        async with self._reading:
            if refresh or self._outline is None:
                async with aclosing(self.source.summaries(refresh=refresh)) as summaries:
                    self._outline = await anext(summaries)
                    # A source that is only sampled shows its properties last.
                    while self._outline.lookups_only and not self._outline.finished:
                        self._outline = await anext(summaries)
                # One from the cache may be a day old, which is too old to leave a source out by.
                if not (self.source.is_remote and self._outline.finished):
                    self._summary = (time.monotonic(), self._outline)
            return self._outline

    def count_of(self, shape: Hashable) -> int | None:
        at, count = self._counts.get(shape, (0.0, None))
        return count if self._is_recent(at) else None

    def remember(self, shape: Hashable, count: int) -> None:
        if len(self._counts) > _REMEMBERED:
            self._counts.clear()
        self._counts[shape] = (time.monotonic(), count)

    def forget(self) -> None:
        self._summary = None
        self._counts.clear()

    def _is_recent(self, at: float) -> bool:
        return not self.source.is_remote or time.monotonic() - at < TRUSTED_SECONDS


T = TypeVar("T")
# A slow source may take this share of the time that is left, so that the others' rows still arrive.
_TIME_SHARE = 0.6
_SENT_SHOWN = 2_000


async def gather_or_cancel(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but the first failure ends the rest."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())


@dataclass
class MemberStats:
    """What one query asked of one member, and how that went."""

    traffic: Traffic = field(default_factory=Traffic)
    rows: int = 0
    seconds: float = 0.0
    chosen_by: set[str] = field(default_factory=set)
    error: GroundingError | None = None
    cut: str = ""
    sent: str = ""
    has_answered: bool = False


class ExecutionStats:
    """Sends one query's requests, holds them to its time and row budget, and records them as a plan."""

    def __init__(self, members: Iterable[Member], seconds: float, budget: int) -> None:
        self.by_member = {member: MemberStats() for member in members}
        self.budget = budget
        self.joins: dict[tuple[str, str], Join] = {}
        self.notes: list[str] = []
        self._deadline = time.monotonic() + seconds
        self._steps: dict[tuple[str, str], PlanStep] = {}
        self._spent = 0

    @property
    def rows_left(self) -> int:
        return self.budget - self._spent

    def of(self, member: Member) -> MemberStats:
        return self.by_member.setdefault(member, MemberStats())

    def is_lost(self, member: Member) -> bool:
        return self.of(member).error is not None

    async def request(self, member: Member, text: str, about: str, *, rows: int | None = None) -> Result:
        """Sends one query to a member. With `rows`, the reply is the final answer, and costs no budget."""
        use, started = self.of(member), time.monotonic()
        most, left = rows or self.rows_left + 1, max(self._deadline - started, 0.01)
        try:
            with metered(use.traffic):
                if not member.source.is_remote:  # The HTTP client counts those to an endpoint.
                    use.traffic.requests += 1
                seconds = float(f"{left * (1 if rows else _TIME_SHARE):.2g}")
                result = await member.source.run(text, seconds=seconds, rows=most)
        finally:
            use.seconds += time.monotonic() - started
        use.has_answered = True
        use.rows += len(result.rows)
        if rows is None:
            self._spent += len(result.rows)
            if self.rows_left < 0:
                raise self.over_budget(member, about)
        return result

    def over_budget(self, member: Member, about: str) -> OverBudget:
        return OverBudget(
            f"The query would fetch more than its budget of {self.budget:,} rows; it stopped at "
            f"“{one_line(about, 120)}” on {member.name}. Narrow it with a constant, a filter or a LIMIT, "
            "select one source alone, or raise fetched_rows under [limits] in the settings."
        )

    def lose(self, member: Member, error: GroundingError, sent: str) -> None:
        """Records that a source failed. It is not asked again, and the result is partial."""
        if isinstance(error, OverBudget | IsADump | NeedsConsent):
            raise error
        use = self.of(member)
        if use.error is None:
            use.error, use.sent = error, sent
        member.forget()

    def note_cut(self, member: Member, why: str, sent: str) -> None:
        use = self.of(member)
        if why and not use.cut:
            use.cut, use.sent = why, use.sent or sent

    def note_step(self, step: PlanStep) -> None:
        key = step.pattern, step.source
        if old := self._steps.get(key):
            step = replace(
                step,
                rows=old.rows + step.rows,
                requests=old.requests + step.requests,
                seconds=old.seconds + step.seconds,
            )
        self._steps[key] = replace(step, pattern=one_line(step.pattern, 400), seconds=round(step.seconds, 4))

    def note_join(self, variable: str, pattern: str, offered: Domain, found: Domain) -> None:
        named = [term for term in offered.terms if term.kind != "bnode"]
        if not (named and offered.sources and found.sources) or len(offered.sources | found.sources) < 2:
            return
        unmatched = in_order(term for term in named if term not in found)
        self.joins[variable, pattern] = Join(
            variable,
            one_line(pattern, 400),
            tuple(sorted(offered.sources)),
            tuple(sorted(found.sources)),
            len(named),
            len(named) - len(unmatched),
            [term for term in unmatched if len(term.value) <= KEPT_VALUE_CHARACTERS // 10][:MAX_UNMATCHED],
        )

    def require_an_answer(self) -> None:
        """Raises the sources' errors if none of them answered."""
        errors = [use.error for use in self.by_member.values() if use.error]
        if errors and not any(use.has_answered for use in self.by_member.values()):
            kinds = {type(error) for error in errors}
            kind = (
                kinds.pop()
                if len(kinds) == 1
                else type(next(e for e in errors if not isinstance(e, BadInput)))
            )
            raise kind(" ".join(map(str, errors)))

    @property
    def gaps(self) -> str:
        said = []
        for member, use in self.by_member.items():
            if use.error:
                said.append(f"{member.name} is missing from it ({str(use.error).rstrip('.')})")
            elif use.cut:
                said.append(f"a reply from {member.name} was cut ({use.cut})")
        return "; ".join(said)

    def plan(self) -> Plan:
        uses = [
            SourceUse(
                member.name,
                use.traffic.requests,
                use.rows,
                use.traffic.bytes,
                round(use.seconds, 4),
                " and ".join(sorted(use.chosen_by)),
                str(use.error or use.cut),
                use.sent[:_SENT_SHOWN],
            )
            for member, use in self.by_member.items()
        ]
        steps, joins, notes = list(self._steps.values()), list(self.joins.values()), list(self.notes)
        if len(steps) > MAX_STEPS or len(joins) > MAX_JOINS:
            notes.append(f"Only the first {MAX_STEPS} steps and {MAX_JOINS} joins are listed.")
        return Plan(uses, steps[:MAX_STEPS], joins[:MAX_JOINS], list(dict.fromkeys(notes)))


_LAST = "end"
Writer = Callable[[str, Dialect], str]
"""Writes a SELECT that binds ?b to the tag that it is given, and ?v0, ?v1 and so on."""


class Replies(NamedTuple):
    rows: list[list[Row]]
    """The rows of each SELECT."""
    is_whole: bool


async def send_selects(
    stats: ExecutionStats,
    member: Member,
    writers: Sequence[Writer],
    width: int,
    about: str,
    *,
    names_graph: bool,
) -> Replies:
    """Sends several SELECTs as one UNION. If the source fails, there are no rows, and `stats` has why."""
    columns = ["b", *(f"v{place}" for place in range(width))]
    # An endpoint falls back on its named graphs only when a query finds nothing at all.
    looks_for_data = not (member.has_default_graph or names_graph)
    last = f'SELECT ("{_LAST}" AS ?b) {{ {"?s ?p ?o" if looks_for_data else ""} }} LIMIT 1'

    def text_in(dialect: Dialect) -> str:
        selects = [*(write(str(tag), dialect) for tag, write in enumerate(writers)), last]
        union = "\nUNION ".join(f"{{ {select} }}" for select in selects)
        return f"SELECT {' '.join(f'?{name}' for name in columns)} {{\n{union}\n}}"

    result = await _with_second_try(stats, member, text_in, about)
    if result is None:
        return Replies([[] for _ in writers], is_whole=False)
    places = [result.columns.index(name) if name in result.columns else None for name in columns]
    rows = result.rows
    if places != list(range(len(result.columns))):
        rows = [tuple(None if place is None else row[place] for place in places) for row in rows]
    by_tag: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_tag[row[0].value if row[0] else ""].append(row[1:])
    member.has_default_graph |= looks_for_data and _LAST in by_tag
    cut = result.partial
    if not cut and _LAST not in by_tag and (rows or not looks_for_data):
        if rows and member.source.learn_row_cap(len(rows)):
            return await send_selects(stats, member, writers, width, about, names_graph=names_graph)
        cut = "it ended early"
    stats.note_cut(member, cut, text_in(member.dialect) if cut else "")
    return Replies([by_tag[str(tag)] for tag in range(len(writers))], is_whole=not cut)


async def _with_second_try(
    stats: ExecutionStats, member: Member, text_in: Callable[[Dialect], str], about: str
) -> Result | None:
    """Sends a request, and if it fails, again without filters, which some engines fail on."""
    for dialect in (member.dialect, member.dialect._replace(takes_filters=False)):
        if stats.is_lost(member):
            break
        text = text_in(dialect)
        try:
            return await stats.request(member, text, about)
        except OverBudget:
            raise
        except GroundingError as error:
            if not dialect.takes_filters or type(error) not in (BadInput, SourceError):
                stats.lose(member, error, text)
    return None
