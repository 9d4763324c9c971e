"""The parts of a filled-in form."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.view import Field, FormClass, is_identifying
from triplescope.grounding.model.terms import Term


@dataclass(frozen=True)
class Ref:
    """A class's instances, or what a path of fields leads to from them."""

    start: FormClass
    path: tuple[Field, ...] = ()
    is_transitive: bool = False
    """Whether the path's last link is followed any number of times."""

    @property
    def field(self) -> Field | None:
        return self.path[-1] if self.path else None

    @property
    def is_entity(self) -> bool:
        return self.field is None or self.field.kind == "link"

    @property
    def owner(self) -> "Ref":
        """The entity itself, or the one that has this value."""
        return self if self.is_entity else replace(self, path=self.path[:-1])

    def then(self, field: Field) -> "Ref":
        return replace(self, path=(*self.path, field))

    def __str__(self) -> str:
        return ".".join([self.start.name, *(field.name for field in self.path)])


@dataclass(frozen=True)
class Constant:
    text: str
    is_number: bool = False


@dataclass(frozen=True)
class Aggregate:
    function: str
    of: "Expression | None"
    """None for COUNT(*)."""
    is_distinct: bool = False


@dataclass(frozen=True)
class Arithmetic:
    operator: str
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Compare:
    """With `LIKE` and `IN` among the operators; the right side of `IN` is a form."""

    operator: str
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Present:
    ref: Ref


@dataclass(frozen=True)
class Match:
    """The value is one of these, which were found in the graph."""

    ref: Ref
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True)
class AllOf:
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True)
class AnyOf:
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True)
class Alternative:
    cost: float
    condition: "Condition"
    warning: str = ""


@dataclass(frozen=True)
class Ambiguous:
    """A condition that can be meant in several ways, likeliest first."""

    alternatives: tuple[Alternative, ...]


@dataclass(frozen=True)
class SortKey:
    by: "Expression"
    is_descending: bool = False


@dataclass(frozen=True)
class Form:
    root: FormClass
    show: "tuple[Expression, ...]"
    joined: tuple[FormClass, ...] = ()
    where: "tuple[Condition, ...]" = ()
    group: tuple[Ref, ...] = ()
    having: "tuple[Condition, ...]" = ()
    order: tuple[SortKey, ...] = ()
    limit: int | None = None
    offset: int = 0
    is_distinct: bool = False
    is_yes_or_no: bool = False
    via: tuple[str, ...] = ()
    """The links that it would have the joins follow."""
    shows_joins: bool = False
    """Whether the things that the joins lead through are shown too."""


Expression = Ref | Constant | Aggregate | Arithmetic | Form
Condition = Compare | Present | Match | Not | AllOf | AnyOf | Ambiguous
_Part = TypeVar("_Part")
_LEAVES = (Ref, Constant, FormClass, Term)


def _children(part: Any) -> dict[str, Any]:
    if isinstance(part, _LEAVES) or not is_dataclass(part):
        return {}
    return {own.name: getattr(part, own.name) for own in fields(part)}


def parts_of(part: object, kind: type[_Part], *, nested: bool = False) -> Iterator[_Part]:
    """All of one kind, in the order written. Forms within are entered only if `nested`."""
    if isinstance(part, kind):
        yield part
    for child in part if isinstance(part, tuple | list) else _children(part).values():
        if nested or not isinstance(child, Form):
            yield from parts_of(child, kind, nested=nested)
        elif isinstance(child, kind):
            yield child


def rewritten(part: _Part, change: Callable[[Any], Any]) -> _Part:
    """With `change` applied to every part, the innermost first."""
    new: Any = part
    if isinstance(part, tuple):
        new = tuple(rewritten(child, change) for child in part)
    elif children := _children(part):
        new = change(replace(new, **{name: rewritten(child, change) for name, child in children.items()}))
    elif isinstance(part, Ref | Constant):
        new = change(part)
    result: _Part = new
    return result


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    if isinstance(condition, AllOf):
        return tuple(part for own in condition.conditions for part in conjuncts(own))
    return (condition,)


def in_quotes(text: str) -> str:
    return "'" + one_line(text, 80).replace("'", "''") + "'"


def has_aggregate(part: object) -> bool:
    return next(parts_of(part, Aggregate), None) is not None


def is_key(ref: Ref) -> bool:
    own = ref.field
    return (
        own is None
        or ref.is_entity
        or bool(own.key)
        or is_identifying(own.name)
        or own.name.endswith(("id", "code"))
    )
