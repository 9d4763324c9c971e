"""A selection: the columns, conditions, groups and order that a front end asks for.

It means what SQL would mean over one table for each class. docs/forms.md and `tool --help` have the rules.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import StrEnum
from itertools import islice
from typing import Any, TypeVar

from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import CONTENTS
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.members import MEMBER
from triplescope.grounding.query.view import Table

ANY_LANGUAGE = "*"


@dataclass(frozen=True)
class Step:
    """One link of a path, or the field at its end."""

    field: Field
    table: Table | None = None
    """Only instances of this table are taken."""
    repeat: str = ""
    """“+” or “*”, as in SPARQL, to follow the link any number of times."""
    language: str = ""
    """A tag, or `ANY_LANGUAGE`. If empty, text is taken in the best language that its owner has."""
    role: str = ""
    """Tells apart two uses of one link, as in “has the skill Go, and has the skill Rust”."""


@dataclass(frozen=True)
class Ref:
    """A table's instances, or what a path leads to from them. Refs share what their paths share."""

    start: Table
    steps: tuple[Step, ...] = ()
    role: str = ""
    """Tells apart two uses of one table."""

    @property
    def field(self) -> Field | None:
        return self.steps[-1].field if self.steps else None

    @property
    def kind(self) -> Kind:
        return self.steps[-1].field.kind if self.steps else Kind.LINK

    @property
    def is_thing(self) -> bool:
        return self.kind is Kind.LINK

    @property
    def parent(self) -> "Ref":
        return replace(self, steps=self.steps[:-1])

    @property
    def owner(self) -> "Ref":
        """The thing itself, or the one that has this value."""
        return self if self.is_thing else self.parent

    @property
    def lineage(self) -> list["Ref"]:
        """From the table to this ref."""
        return [replace(self, steps=self.steps[:length]) for length in range(len(self.steps) + 1)]

    @property
    def table(self) -> Table:
        """Of the things that it leads to."""
        if not self.steps:
            return self.start
        return self.steps[-1].table or self.start.view.table_of(self.steps[-1].field.targets)

    @property
    def name(self) -> "Ref | None":
        """The name of the thing, if its table has names."""
        naming = self.table.naming if self.is_thing else None
        return self.then(naming) if naming else None

    @property
    def for_its_name(self) -> "Ref":
        """The thing, if this is its name; otherwise this ref."""
        return self.parent if self == self.parent.name else self

    @property
    def members(self) -> "Ref":
        """Those of the container or the list that it leads to; otherwise this ref."""
        if self.field and not self.field.is_inverse and self.is_thing and self.table.is_a_collection:
            return self.then(self.table.field_for(MEMBER))
        return self

    @property
    def held(self) -> "Ref":
        """The text of the node that it leads to, if that node holds nothing else; otherwise this ref."""
        if not (self.field and self.is_thing) or self.table.has_names:
            return self
        owners = self.parent.table.members
        fields = list(islice((each for each in self.table.contents if owners.isdisjoint(each.targets)), 2))
        is_a_text = len(fields) == 1 and fields[0].iri in CONTENTS and fields[0].kind is not Kind.LINK
        return self.then(*fields) if is_a_text else self

    def then(self, *more: Field | Step) -> "Ref":
        steps = list(self.steps)
        for step in (each if isinstance(each, Step) else Step(each) for each in more):
            field = self.start.view.after(steps[-1].field if steps else None, step.field)
            steps.append(step if field is step.field else replace(step, field=field))
        return replace(self, steps=tuple(steps))

    def with_last(self, **changes: Any) -> "Ref":
        return self.parent.then(replace(self.steps[-1], **changes))

    def __str__(self) -> str:
        return ".".join([self.start.name, *(step.field.name for step in self.steps)])


@dataclass(frozen=True)
class Constant:
    text: str
    is_number: bool = False


class Total(StrEnum):
    COUNT = "COUNT"
    SUM = "SUM"
    AVG = "AVG"
    MIN = "MIN"
    MAX = "MAX"
    LIST = "LIST"
    """The different values in one cell, with “; ” between them."""


@dataclass(frozen=True)
class Aggregate:
    """It takes each value of each owner once, however many ways lead to it."""

    function: Total
    of: "Expression | None" = None
    """None to count rows."""
    is_distinct: bool = False


@dataclass(frozen=True)
class Call:
    """A function of `expressions.FUNCTIONS`, or one of + - * / ||."""

    function: str
    arguments: "tuple[Expression, ...]"


@dataclass(frozen=True)
class Case:
    condition: "Condition"
    then: "Expression"
    otherwise: "Expression | None" = None


@dataclass(frozen=True)
class Subquery:
    """The value in the last column of another selection."""

    selection: "Selection"
    keys: "tuple[Expression, ...]" = ()
    """Of the outer selection. The row is taken whose first columns equal these."""


@dataclass(frozen=True)
class Compare:
    """By one of = < <= > >=. A constant date stands for all of its year, month or day."""

    operator: str
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class OneOf:
    """The value is one of these terms of the graph."""

    ref: Ref
    terms: tuple[Term, ...]
    via: tuple[Step, ...] | None = None
    """The steps from its owner to the terms, if those are not its values but, say, its other names."""


@dataclass(frozen=True)
class Like:
    """As in SQL, with % and _, in any case. A backslash makes the next character plain."""

    text: "Expression"
    pattern: str


@dataclass(frozen=True)
class Present:
    value: "Expression"


@dataclass(frozen=True)
class IsA:
    ref: Ref
    table: Table


@dataclass(frozen=True)
class Among:
    """The value is in the only column of another selection."""

    value: "Expression"
    selection: "Selection"


@dataclass(frozen=True)
class Not:
    """Of a path with several values that nothing else uses, it says that none meets the condition."""

    condition: "Condition"


@dataclass(frozen=True)
class AllOf:
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True)
class AnyOf:
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True)
class SortKey:
    by: "Expression"
    is_descending: bool = False


@dataclass(frozen=True)
class Selection:
    """With an aggregate, the rows are grouped by `group` and by each column that has none."""

    tables: tuple[Ref, ...]
    """What COUNT(*) counts the combinations of. The first is the root, from which paths start."""
    show: "tuple[Expression, ...]"
    where: "tuple[Condition, ...]" = ()
    group: "tuple[Expression, ...]" = ()
    having: "tuple[Condition, ...]" = ()
    order: tuple[SortKey, ...] = ()
    limit: int | None = None
    offset: int = 0
    per: "tuple[Expression, ...]" = ()
    """The limit holds within each combination of these, and ties are kept."""
    is_distinct: bool = False
    is_yes_or_no: bool = False
    names: tuple[str, ...] = ()
    """Of the first columns. An empty one is chosen by the compiler."""
    union: "tuple[Selection, ...]" = ()
    """Further selections with as many columns, whose rows are added."""
    keeps_repeats: bool = False
    """Whether a row that a union gives twice stays twice."""

    @property
    def root(self) -> Ref:
        return self.tables[0]

    @property
    def is_grouped(self) -> bool:
        return bool(self.group) or has_aggregate((self.show, self.having, self.order))


Expression = Ref | Constant | Aggregate | Call | Case | Subquery
Condition = Compare | OneOf | Like | Present | IsA | Among | Not | AllOf | AnyOf
_Part = TypeVar("_Part")


def _children(part: Any) -> dict[str, Any]:
    if isinstance(part, Ref | Step | Constant | Table | Term) or not is_dataclass(part):
        return {}
    return {attribute.name: getattr(part, attribute.name) for attribute in fields(part)}


def children_of(part: object) -> Iterable[object]:
    return part if isinstance(part, tuple | list) else _children(part).values()


def parts_of(part: object, kind: type[_Part], *, nested: bool = False) -> Iterator[_Part]:
    """All parts of one kind, in the order written. Selections within are entered only if `nested`."""
    if isinstance(part, kind):
        yield part
    for child in children_of(part):
        if nested or not isinstance(child, Selection):
            yield from parts_of(child, kind, nested=nested)
        elif isinstance(child, kind):
            yield child


def rewritten(part: _Part, change: Callable[[Any], Any], *, nested: bool = True) -> _Part:
    """With `change` applied to every part, the innermost first."""

    def visit(child: Any) -> Any:
        return (
            rewritten(child, change, nested=nested) if nested or not isinstance(child, Selection) else child
        )

    new: Any = part
    if isinstance(part, tuple):
        new = tuple(map(visit, part))
    elif children := _children(part):
        new = change(replace(new, **{name: visit(child) for name, child in children.items()}))
    elif isinstance(part, Ref | Constant):
        new = change(part)
    result: _Part = new
    return result


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The conditions that must all hold for this one to."""
    match condition:
        case AllOf(conditions):
            return tuple(part for each in conditions for part in conjuncts(each))
        case Not(AnyOf(conditions)):
            return tuple(part for each in conditions for part in conjuncts(Not(each)))
        case Not(Not(inner)):
            return conjuncts(inner)
    return (condition,)


def has_aggregate(part: object) -> bool:
    return next(parts_of(part, Aggregate), None) is not None
