"""Which sources hold a pattern, and about how many rows: from a summary if it is exact, or by asking.

All questions to a source go in one request. They are bounded counts rather than ASK, which costs the same
and also orders the joins; and a pattern brings its rows along if they are few, which often saves a round.
"""

import time
from collections.abc import Awaitable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from triplescope.grounding.common.batches import batches
from triplescope.grounding.federation.algebra import Pattern, Unit
from triplescope.grounding.federation.bindings import Branch, Dialect, head
from triplescope.grounding.federation.fragment import Fragment
from triplescope.grounding.federation.members import ExecutionStats, Member, gather_or_cancel, send_selects
from triplescope.grounding.model.results import PlanStep, as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import RDF_TYPE

MANY = 10_000
"""Counting stops here."""
FEW = 120
"""The most rows that come along with the count of a pattern with a constant. Others get a third."""
ROWS_FOR_A_SUBJECT, ROWS_FOR_AN_OBJECT = 2, 20
_PATTERNS_AT_ONCE = 25


class SourceSelection:
    """Finds which members hold each pattern, and about how many rows."""

    def __init__(self, members: Sequence[Member], stats: ExecutionStats, fragment: Fragment) -> None:
        self.members = members
        self.whole: dict[tuple[Unit, Member], list[tuple[Term, ...]]] = {}
        """All the rows that a source has for some patterns, where they have been fetched."""
        self._stats, self._fragment = stats, fragment
        self._rows: dict[tuple[Pattern, Member], int] = {}

    def rows(self, pattern: Pattern, member: Member) -> int:
        """About how many rows a member has for a pattern; 0 only if it certainly has none."""
        if self._stats.is_lost(member):
            return 0
        found = self._rows.get((pattern, member))
        return _guess(pattern) if found is None else found

    def members_for(self, pattern: Pattern) -> list[Member]:
        return [m for m in self.members if self.rows(pattern, m) or self.whole.get(((pattern,), m))]

    async def choose(self, patterns: Sequence[Pattern]) -> None:
        asking: list[Awaitable[None]] = []
        for member in self.members:
            unknown = [p for p in patterns if isinstance(p.predicate, Term) and not self._recall(p, member)]
            for names_graph in (False, True):
                alike = [pattern for pattern in unknown if (pattern.graph is not None) == names_graph]
                asking += (self._ask(member, batch) for batch in batches(alike, _PATTERNS_AT_ONCE))
        await gather_or_cancel(asking)

    def _recall(self, pattern: Pattern, member: Member) -> bool:
        count, how = member.count_of(_shape(pattern)), "earlier counts"
        if count is None and member.summary and (count := _by_summary(pattern, member.summary)) is not None:
            how = "summary"
        if (
            count is None
            and member.count_of(_shape(Pattern("s", pattern.predicate, "o", pattern.graph))) == 0
        ):
            count = 0
        if count is not None:
            self._rows[pattern, member] = _filtered(pattern, count)
            self._stats.of(member).chosen_by.add(how)
        return count is not None

    async def _ask(self, member: Member, patterns: Sequence[Pattern]) -> None:
        shapes = {_shape(pattern): pattern for pattern in patterns}
        writers = [
            *(partial(Branch((p,)).select_count, most=MANY) for p in shapes.values()),
            *(partial(_first_rows if _is_anchored(p) else _all_rows_if_few, p) for p in patterns),
        ]
        started, names_graph = time.monotonic(), patterns[0].graph is not None
        self._stats.of(member).chosen_by.add("asking")
        width = max([1, *(len(pattern.variables) for pattern in patterns)])
        replies = await send_selects(self._stats, member, writers, width, "counting", names_graph=names_graph)
        if not replies.is_whole:
            return
        counts = {
            shape: sum(as_count(row[0]) for row in rows)
            for shape, rows in zip(shapes, replies.rows, strict=False)
        }
        for pattern in patterns:
            member.remember(_shape(pattern), count := counts[_shape(pattern)])
            self._rows[pattern, member] = _filtered(pattern, count)
        for pattern, rows in zip(patterns, replies.rows[len(shapes) :], strict=True):
            count = counts[_shape(pattern)]
            if (len(rows) <= FEW and count < MANY) if _is_anchored(pattern) else 0 < len(rows) == count:
                table = self._fragment.add(member, Branch((pattern,)), rows, replies)
                self.whole[(pattern,), member], self._rows[pattern, member] = table, len(table)
                if table:
                    seconds = time.monotonic() - started
                    step = PlanStep(pattern.written, member.name, len(table), 1, seconds, "with the counts")
                    self._stats.note_step(step)


def _shape(pattern: Pattern) -> Hashable:
    """A key that is equal for patterns that differ only in their filters and variable names."""
    branch = Branch((replace(pattern, conditions=()),))
    writable = all(isinstance(slot, str) or slot.is_iri for slot in pattern.slots)
    return branch.match(Dialect()) if writable else pattern


def _first_rows(pattern: Pattern, tag: str, dialect: Dialect) -> str:
    """A SELECT of a pattern's first rows. It filters at most `MANY`, so it never scans a large source."""
    branch = Branch((pattern,), limit=FEW + 1)
    if not (filters := branch.filters(dialect)):
        return branch.select(tag, dialect)
    columns = branch.names.values()
    first = f"SELECT {' '.join(columns)} {{ {branch.match(dialect)} }} LIMIT {MANY}"
    return f"{head(tag, columns)} {{ {{ {first} }}{filters} }} LIMIT {FEW + 1}"


def _all_rows_if_few(pattern: Pattern, tag: str, dialect: Dialect) -> str:
    """A SELECT that gives all of a pattern's rows if they are few, and otherwise none."""
    branch, most = Branch((pattern,)), FEW // 3
    columns = branch.names.values()
    first = f"SELECT {' '.join(columns)} {{ {branch.match(dialect)} }} LIMIT {most + 1}"
    counted = branch.count(dialect, "?n", most + 1)
    return f"{head(tag, columns)} {{ {{ {counted} }} {{ {first} }} FILTER(?n <= {most}) }}"


def _is_anchored(pattern: Pattern) -> bool:
    names_a_value = pattern.is_given(pattern.object) and not _is_typing(pattern)
    return (
        pattern.is_given(pattern.subject) or names_a_value or any(c.is_portable for c in pattern.conditions)
    )


def _is_typing(pattern: Pattern) -> bool:
    return isinstance(pattern.predicate, Term) and pattern.predicate.value == RDF_TYPE


def _filtered(pattern: Pattern, count: int) -> int:
    return -(-count // 3) if pattern.conditions else count


def _guess(pattern: Pattern) -> int:
    for slot, each in ((pattern.subject, ROWS_FOR_A_SUBJECT), (pattern.object, ROWS_FOR_AN_OBJECT)):
        if pattern.is_given(slot):
            values = len(dict(pattern.fixed)[slot]) if isinstance(slot, str) else 1
            return each * 10 * values
    return _filtered(pattern, MANY * 10)


def _by_summary(pattern: Pattern, summary: Summary) -> int | None:
    """A pattern's number of rows according to the summary; None if the summary cannot tell."""
    assert isinstance(pattern.predicate, Term)
    is_exact = summary.basis == "exact" and not summary.notes
    if pattern.graph is not None or not is_exact or any(e.basis != "exact" for e in summary.properties):
        return None
    count = next((entry.count for entry in summary.properties if entry.iri == pattern.predicate.value), 0)
    if count and _is_typing(pattern) and isinstance(pattern.object, Term):
        if RDF_TYPE not in summary.typing or any(entry.basis != "exact" for entry in summary.classes):
            return None
        count = entry.count if (entry := summary.class_named(pattern.object.value)) else 0
    return min(count, _guess(pattern)) if _is_anchored(pattern) else count
