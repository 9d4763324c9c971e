"""The columns that a class can have, and those that it starts with."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from math import prod

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.query.fields import UNTYPED, Field, Kind
from triplescope.grounding.query.selection import Ref, Step
from triplescope.grounding.query.view import Table
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.tables.blanks import Blanks, readable, with_companions
from triplescope.grounding.tables.model import Column, PathStep, Period

MAX_OFFERED = 500
_MAX_STEPS = 3
_OFTEN = 0.25
_HIDDEN = frozenset({*known.STRUCTURE, *known.EDITORIAL})
_Path = tuple[PathStep, ...]


def ref_for(table: Table, path: _Path) -> Ref:
    ref = Ref(table)
    for step in path:
        field = ref.table.field_for(step.property, is_inverse=step.incoming)
        ref = ref.then(Step(field, table.view.table_for(step.class_iri) if step.class_iri else None))
    return ref


class Columns:
    def __init__(self, table: Table, blanks: Blanks | None = None) -> None:
        self._blanks = blanks or {}
        self._table, self._view, self._graph = table, table.view, table.view.graph

    @cached_property
    def ranked(self) -> list[Column]:
        """The name and the parent first, then what most instances have and differ in."""
        name = self._table.naming
        if name and name.facts.coverage < _OFTEN:
            name = None
        ranked = []
        for field, spread in self._spreads.items():
            is_copy_of_name = bool(name and field != name and field.facts == name.facts)
            is_constant = field.facts.distinct == 1 < field.facts.triples
            for column in (self._column(shown) for _, shown in spread):
                rank = (
                    field != name,
                    not (field.iri in known.PARENTS and field.facts.coverage >= _OFTEN),
                    field.iri in _HIDDEN or is_copy_of_name,
                    is_constant and len(column.path) == 1,
                    -round(column.coverage, 1),
                )
                ranked.append((rank, column))
        return [column for _, column in sorted(ranked, key=lambda pair: pair[0])]

    def main(self, most: int) -> tuple[Column, ...]:
        return self.named_apart(self.ranked[:most])

    @cached_property
    def offered(self) -> list[Column]:
        """Every path of up to three links that the summary knows, shortest first, named in full."""
        return list(map(self._column, islice(self._paths(), MAX_OFFERED)))

    def addable(self, shown: Iterable[Column]) -> list[Column]:
        paths = {column.path for column in shown}
        return [column for column in self.offered if column.path not in paths]

    def written(self, text: str) -> Column:
        """From a column's name, or a path such as `ex:maker/^ex:employs`."""
        for column in (*self.main(MAX_OFFERED), *self.offered):
            if text.casefold() in (column.name.casefold(), variable_for(column.name).casefold()):
                return column
        steps = []
        for incoming, name in re.findall(r"(\^?)(<[^<>]*>|https?://\S+|[^/\s^]+)", text):
            iri = self._graph.prefixes.expand(name) or ""
            if not (is_writable_iri(iri) and (self._graph.uses(iri) or self._graph.summary.lookups_only)):
                names = ", ".join(variable_for(column.name) for column in self.main(20))
                raise BadInput(
                    f"“{one_line(text, 80)}” is no column, nor a path of the graph's properties. "
                    f"Write one such as ex:maker/^ex:employs, or one of: {names}."
                )
            steps.append(PathStep(iri, bool(incoming)))
        if not steps:
            raise BadInput("The column is empty. Give a property, or a path of them.")
        return self._column(ref_for(self._table, tuple(steps)))

    def written_group(self, text: str) -> Column:
        """As `written`, but a date may end in `:year`, `:month` or `:decade`."""
        head, _, ending = text.rpartition(":")
        as_property = self._graph.prefixes.expand(re.split(r"[/^]", text)[-1]) or ""
        if not head or ending not in list(Period) or self._graph.uses(as_property):
            return self.written(text)
        column, period = self.written(head), Period(ending)
        if column.kind is Kind.LINK or (column.kind is not Kind.DATE and period is Period.MONTH):
            raise BadInput(f"{column.name} holds no dates, so it has no {period}. Leave out “:{period}”.")
        return by_period_of(column, period)

    def named_apart(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Each by its last link, unless another ends alike, or that link is only a blank node's value."""
        endings = Counter(self._name(column.path[-1:]) for column in columns)
        seen, found = Counter[str](), []
        for column in columns:
            name = self._name(column.path[-1:])
            if endings[name] > 1 or column.path in self._through_blanks:
                name = self._name(column.path)
            seen[name] += 1
            found.append(replace(column, name=name if seen[name] == 1 else f"{name} {seen[name]}"))
        return tuple(found)

    @cached_property
    def _spreads(self) -> dict[Field, list[tuple[Ref, Ref]]]:
        return {f: self._spread(f) for f in _fields_of(self._table) if not self._has_direct_claim(f)}

    @cached_property
    def _through_blanks(self) -> set[_Path]:
        pairs = (pair for spread in self._spreads.values() for pair in spread)
        return {self._column(shown).path for link, shown in pairs if shown != link}

    def _has_direct_claim(self, field: Field) -> bool:
        form = known.wikibase_predicate(field.iri)
        return bool(form and form.form == "claim" and self._graph.uses(form.as_form("directClaim")))

    def _spread(self, field: Field) -> list[tuple[Ref, Ref]]:
        """A field's column; or several, if it leads to nodes that say nothing by their own name.

        Each is a path and what is shown for it, which differs if the path leads to blank nodes.
        """
        ref = Ref(self._table).then(field)
        kinds = self._by_value_kind(ref) if field.iri in known.NAME_NODES else []
        return [
            (link, shown)
            for link in kinds or self._parts(ref, field)
            if (chief := readable(link, self._blanks))
            for shown in with_companions(link, chief)
        ]

    def _parts(self, ref: Ref, field: Field) -> list[Ref]:
        is_owned = field.facts.distinct == field.facts.triples > 1
        is_another_class = field.targets.isdisjoint({UNTYPED, *known.VALUE_KINDS, *self._table.members})
        if not (ref.is_thing and is_owned and is_another_class) or field.iri in _HIDDEN:
            return [ref]
        naming, inner = self._graph.summary.naming, _fields_of(ref.table)
        names = (each for each in inner if each.iri in (*naming, *known.NAME_NODES))
        if not all(0 < name.facts.distinct <= len(ref.table.entries) for name in names):
            return [ref]
        return [ref.then(each) for each in inner if each.iri not in (*naming, *_HIDDEN)] or [ref]

    def _by_value_kind(self, ref: Ref) -> list[Ref]:
        """One for each kind of value node behind the link, such as names and identifiers, if several."""
        targets = self._view.table_of(ref.steps[-1].field.targets).entries
        kinds = [self._view.table_for(entry.iri) for entry in targets if entry.iri in known.VALUE_KINDS]
        return [ref.with_last(table=kind) for kind in kinds] if len(kinds) > 1 else []

    def _paths(self) -> Iterator[Ref]:
        root = Ref(self._table)
        level = [root]
        for length in range(_MAX_STEPS):
            onward = (ref.then(field) for ref in level if ref.is_thing for field in _fields_of(ref.table))
            level = list(islice(onward, MAX_OFFERED))
            for ref in level:
                yield ref
                yield from self._by_value_kind(ref)
            if length == 0:
                yield from map(root.then, self._table.reverse.values())

    def _column(self, ref: Ref) -> Column:
        path = tuple(
            PathStep(s.field.iri, s.field.is_inverse, s.table.iri if s.table else "") for s in ref.steps
        )
        facts, is_exact = [step.field.facts for step in ref.steps], self._view.is_exact
        return Column(
            self._name(path),
            path,
            ref.kind,
            is_single=is_exact and not any(each.is_many for each in facts),
            coverage=min(prod(each.coverage for each in facts), 1),
            languages=tuple(sorted(facts[-1].languages - {""})),
            range=facts[-1].range if is_exact and not facts[-1].has_strays else None,
        )

    def _name(self, path: _Path) -> str:
        names = []
        for step in path:
            iri = step.class_iri or step.property
            name = plain_name(iri, self._view.labels.get(iri, ""))
            names.append(f"← {name}" if step.incoming else name)
        return " › ".join(names)


def _fields_of(table: Table) -> list[Field]:
    """Those that most instances have come first."""
    fields = (each for field in table.fields.values() for each in (field.key_column, field) if each)
    return sorted(fields, key=lambda field: -round(field.facts.coverage, 6))


def by_period_of(column: Column, period: Period) -> Column:
    return replace(column, name=f"{column.name} {period}", period=period)


def variable_for(name: str) -> str:
    """A column's name as a SPARQL variable, which is also its name in a file."""
    first, *rest = re.findall(r"[^\W_]+", name)[:8] or ["value"]
    return str(first).lower() + "".join(word.title() for word in rest)


def names_of(columns: Iterable[Column]) -> list[str]:
    """A different variable for each, without its question mark."""
    taken = ["instance"]
    for column in columns:
        name = variable_for(column.name)
        taken.append(name if name not in taken else f"{name}{len(taken)}")
    return taken[1:]
