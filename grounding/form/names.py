"""What the names in a form stand for: tables, their aliases, and fields."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import normalized_name, similarity
from triplescope.grounding.common.text import one_line
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.selection import Expression, Ref
from triplescope.grounding.query.view import Table, View

_SUGGESTED = 12
_OPTIONS = 3


class NoSuchName(BadInput):
    """A form needs a table, a field or a link that the graph lacks."""

    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(f"{problem} {advice}".rstrip())
        self.problem = problem


@dataclass
class Decisions:
    """Where a form can be read in several ways: which to take this time, and what was passed by."""

    taken: tuple[int, ...] = ()
    """The option at each of the first decisions. At the rest, it is the cheapest."""
    costs: list[Sequence[float]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def pick(self, costs: Sequence[float]) -> int:
        """`costs` are in ascending order."""
        self.costs.append(costs)
        return self.taken[len(self.costs) - 1] if len(self.costs) <= len(self.taken) else 0


@dataclass
class Scope:
    """The names of one SELECT."""

    outer: "Scope | None" = None
    tables: list[Ref] = field(default_factory=list)
    aliases: dict[str, Ref] = field(default_factory=dict)
    columns: dict[str, Expression] = field(default_factory=dict)

    @property
    def outwards(self) -> list["Scope"]:
        return [self, *self.outer.outwards] if self.outer else [self]

    def table_called(self, name: str, table: Table | None) -> Ref | None:
        """As in SQL, a table's own name means first of all a use of it that has no alias."""
        if aliased := next(
            (s.aliases[name.upper()] for s in self.outwards if name.upper() in s.aliases), None
        ):
            return aliased
        uses = (ref for scope in self.outwards for ref in scope.tables if ref.start is table)
        return min(uses, key=lambda ref: bool(ref.role), default=None)

    def has_column(self, name: str) -> bool:
        return name.upper() in self.columns or any(ref.start.field_named(name) for ref in self.tables)


class Names:
    def __init__(self, view: View, decisions: Decisions) -> None:
        self._view, self._decisions = view, decisions
        self._detours: dict[tuple[Ref, str], Ref] = {}

    def table(self, name: str) -> Table:
        tables = (table.name for table in self._view.tables if not table.is_machinery)
        return self._view.named(name) or _no_such(f"There is no table “{one_line(name, 40)}”.", name, tables)

    def start(self, scope: Scope, name: str, *, has_more: bool) -> Ref:
        """What the first word of a path stands for. As in SQL, a lone word is first of all a column."""
        if name.upper() in scope.aliases:
            return scope.aliases[name.upper()]
        table = self._view.named(name)
        is_table = table is not None and (has_more or table.name == name)
        if not is_table:
            for ref in (ref for each in scope.outwards for ref in each.tables):
                if found := ref.start.field_named(name):
                    return ref.then(found)
        if called := scope.table_called(name, table):
            return called
        if table or not scope.tables:
            return Ref(self.table(name))
        return self.follow(scope.tables[0], name)

    def follow(self, ref: Ref, name: str, *, is_inverse: bool = False) -> Ref:
        if not ref.is_thing:
            raise BadInput(f"{ref} is a value, so it has no field “{one_line(name, 40)}”.")
        table, everything = ref.table, self._view.everything
        if is_inverse:
            forward = everything.field_named(name) or self._no_field(ref, name)
            return ref.then(table.field_for(forward.iri, is_inverse=True))
        if found := table.field_named(name):
            return ref.then(found)
        plain = normalized_name(name)
        if plain in ("name", "label", "title"):
            return ref.name or ref
        if plain in ("id", "iri", "uri", normalized_name(table.name) + "id"):
            return ref
        if plain == "class":
            return ref.then(self._view.typing)
        link = table.field_named(re.sub("id$", "", plain))
        if link and link.kind is Kind.LINK:
            return ref.then(link)
        # A model adds the prefix that the table's other fields have, or drops it.
        if found := table.field_named(plain.removeprefix("has")) or table.field_named(f"has{plain}"):
            return ref.then(found)
        # The summary may not know all that a link reaches.
        if ref.steps and not table.iri and (found := everything.field_named(name)):
            return ref.then(table.field_for(found.iri, is_inverse=found.is_inverse))
        if (ref, name) not in self._detours:
            self._detours[ref, name] = self._beyond_a_link(ref, name)
        return self._detours[ref, name]

    def _beyond_a_link(self, ref: Ref, name: str) -> Ref:
        """A field that the table lacks may be one of the things that it links to, or name their table."""
        options = paths_to(ref, lambda table: table.field_named(name))
        if other := self._view.named(re.sub("(?i)id$", "", name)):
            links = (ref.table.fields | ref.table.reverse).values()
            options += (ref.then(link) for link in links if link.targets & other.members)
        del options[_OPTIONS:]
        if not options:
            self._no_field(ref, name)
        found = options[self._decisions.pick([place / 10 for place in range(len(options))])]
        self._decisions.warnings.append(f"{ref} has no field “{name}”, so {found} was taken for it.")
        return found

    def _no_field(self, ref: Ref, name: str) -> NoReturn:
        _no_such(f"{ref} has no field “{one_line(name, 40)}”.", name, ref.table.fields | ref.table.reverse)


def paths_to(ref: Ref, wanted: Callable[[Table], Field | None]) -> list[Ref]:
    """The paths from a thing through one link to a field that `wanted` finds. Single values come first."""
    view = ref.start.view
    links = [
        link for link in ref.table.fields.values() if link.kind is Kind.LINK and not view.is_typing(link)
    ]
    links.sort(key=lambda link: (link.facts.is_many, bool(link.targets & ref.table.members)))
    ends = ((link, wanted(view.table_of(link.targets))) for link in links)
    return [ref.then(link, end) for link, end in ends if end and not end.is_inverse]


def _no_such(problem: str, name: str, known: Iterable[str]) -> NoReturn:
    nearest = sorted(known, key=lambda other: -similarity(name, other, every_word=False))[:_SUGGESTED]
    raise NoSuchName(problem, f"Use one of: {', '.join(nearest)}." if nearest else "")
