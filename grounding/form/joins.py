"""Joining a form's tables: each becomes a path from the first, by the form's own ON or by a route."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from triplescope.grounding.form.names import Decisions, NoSuchName
from triplescope.grounding.form.parser import CROSS
from triplescope.grounding.query.fields import UNTYPED, Facts, Field, Kind
from triplescope.grounding.query.patterns import may_be_several, with_ancestors
from triplescope.grounding.query.routes import Router
from triplescope.grounding.query.selection import (
    Compare,
    Condition,
    IsA,
    OneOf,
    Present,
    Ref,
    Selection,
    Step,
    parts_of,
    rewritten,
)

_OPTIONS = 4
_DEARER = 1.3
"""How much more than the best route another may cost, and still be offered."""


class _Way(NamedTuple):
    cost: float
    ref: Ref


class Joiner:
    def __init__(self, router: Router, decisions: Decisions, interest: Callable[[Field], float]) -> None:
        self._router, self._decisions, self._interest = router, decisions, interest
        self._placed: dict[Ref, Ref] = {}
        self._conditions: list[Condition] = []

    def joined(self, selection: Selection) -> Selection:
        """Not the selections within it."""
        tables = dict.fromkeys(ref.lineage[0] for ref in parts_of(selection, Ref))
        self._placed = {ref: ref for ref in tables if ref == selection.root or ref.role.endswith(CROSS)}
        self._conditions = list(selection.where)
        while waiting := [table for table in tables if table not in self._placed]:
            if self._join_as_written(selection):
                continue
            if twin := next((table for table in waiting if table.start is selection.root.start), None):
                self._placed[twin] = twin  # A table is named twice to compare any two of its things.
            else:
                self._join_by_route(selection, waiting)
        where = tuple(dict.fromkeys(self._conditions))
        return rewritten(replace(selection, where=where), self._moved, nested=False)

    def _moved(self, part: Any) -> Any:
        """A ref from the root. A link that a join follows leads to the things that were joined."""
        if not (isinstance(part, Ref) and part.lineage[0] in self._placed):
            return part
        joined = {_without_table(node): node for node in reversed(with_ancestors(self._placed.values()))}
        ref = self._placed[part.lineage[0]]
        for step in part.steps:
            ref = joined.get(ref.then(step), ref.then(step))
        return ref

    def _place(self, table: Ref, ref: Ref) -> None:
        if ref in self._placed.values() and ref.steps and table.role:
            ref = ref.with_last(role=table.role)  # A second alias for one link is another thing.
        self._placed[table] = ref

    def _join_as_written(self, selection: Selection) -> bool:
        """Joins one table by an equality between it and one that is joined, if there is such."""
        for condition in self._conditions:
            match condition:
                case Compare("=", Ref() as left, Ref() as right):
                    known, new = (left, right) if left.lineage[0] in self._placed else (right, left)
                    table = new.lineage[0]
                    if known.lineage[0] in self._placed and table not in self._placed:
                        self._conditions.remove(condition)
                        if table not in selection.tables:
                            self._conditions.append(Present(table))
                        self._follow_equality(known, new)
                        return True
        return False

    def _follow_equality(self, known: Ref, new: Ref) -> None:
        table = new.lineage[0]
        if known.steps and may_be_several(known.steps[-1]):
            known = self._moved(known.parent).then(known.steps[-1])  # Each join takes a value of its own.
        else:
            known = self._moved(known)
        # SQL equates a link with the key of what it leads to, and a graph with the thing itself.
        if known.is_thing != new.is_thing:
            known, new = known.owner, new.owner
        if not known.steps and not new.steps and not known.table.members & new.start.members:
            self._decisions.warnings.append(f"No {known} is a {new}, so the two were joined by their link.")
            return
        ref = known.then(*_backwards(new))
        if ref.steps and not ref.steps[-1].table:
            self._place(table, ref.with_last(table=table.start))
        else:
            self._narrow(ref, table)

    def _narrow(self, ref: Ref, table: Ref) -> None:
        self._placed[table] = ref
        if not ref.table.members <= table.start.members:
            self._conditions.append(IsA(table, table.start))

    def _join_by_route(self, selection: Selection, waiting: list[Ref]) -> None:
        """Joins the nearest of the tables that are left."""
        refs = [self._moved(ref) for ref in parts_of(selection, Ref) if ref.lineage[0] in self._placed]
        nodes = [node for node in with_ancestors([*self._placed.values(), *refs]) if node.is_thing]
        given = {self._moved(test.ref).owner for test in selection.where if isinstance(test, OneOf)}
        ways = {table: sorted(self._ways(nodes, given, table), key=lambda way: way.cost) for table in waiting}
        linked = [table for table in waiting if ways[table]]
        if not linked:
            raise NoSuchName(
                f"Nothing links these: {selection.root} and {waiting[0]}.",
                "Ask about one of them, or write CROSS JOIN for every pair.",
            )
        table = min(linked, key=lambda each: ways[each][0].cost)
        options = [way for way in ways[table] if way.cost <= ways[table][0].cost + _DEARER][:_OPTIONS]
        ref = options[self._decisions.pick([way.cost for way in options])].ref
        if ref in nodes:
            self._narrow(ref, table)
        else:
            self._place(table, ref)

    def _ways(self, nodes: list[Ref], given: set[Ref], table: Ref) -> Iterator[_Way]:
        wanted, seen = table.start.members, set[Ref]()
        for node in nodes:
            members = node.table.members
            is_taken = node in self._placed.values()
            is_other_alias = is_taken and (table.role or node.table is table.start)
            if (members & wanted) - {UNTYPED} and not is_other_alias:
                seen.add(node)
                yield _Way(0.6 if is_taken else 0, node)
        for node in nodes:
            for route in self._router.between(node.table.members, wanted, interest=self._interest)[:_OPTIONS]:
                ref = node.then(*route.steps)
                if ref not in seen and not _returns(ref):
                    seen.add(ref)
                    # A thing that is named is what the rest is found from, and not what more is said of.
                    bias = 0.3 if node in given and node.steps else 0.02 * len(node.steps)
                    yield _Way(route.cost + bias, self._moved_from(node, ref.with_last(table=table.start)))

    def _moved_from(self, node: Ref, ref: Ref) -> Ref:
        """Where a route follows a link that is joined already, it passes through the same things."""
        joined = {_without_table(each): each for each in with_ancestors(self._placed.values())}
        for step in ref.steps[len(node.steps) : -1]:
            node = joined.get(node.then(step), node.then(step))
        return node.then(ref.steps[-1])


def _without_table(ref: Ref) -> Ref:
    return ref.with_last(table=None) if ref.steps else ref


def _returns(ref: Ref) -> bool:
    """Whether the path goes back along a link to the one thing that it came from."""
    return any(
        first.field.iri == second.field.iri
        and first.field.is_inverse != second.field.is_inverse
        and not second.field.facts.is_many
        for first, second in zip(ref.steps, ref.steps[1:], strict=False)
    )


def _backwards(ref: Ref) -> Iterator[Step]:
    """The steps from the end of a path to its table."""
    for node in reversed(ref.lineage[1:]):
        field, holder = node.steps[-1].field, node.parent.table
        if field.is_inverse:
            back = node.table.field_for(field.iri)
        else:
            facts = Facts(field.facts.triples, is_many=True)
            back = Field(field.iri, True, f"{field.name}_of", Kind.LINK, holder.members, facts=facts)
        yield Step(back, repeat=node.steps[-1].repeat)
