"""A form within a form. Its equalities with the outer one become the keys on which the two are joined."""

from dataclasses import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.names import Scope
from triplescope.grounding.query.selection import (
    Among,
    Compare,
    Condition,
    Constant,
    Expression,
    Present,
    Ref,
    Selection,
    Subquery,
    parts_of,
)

_ONE = Constant("1", is_number=True)


def scalar(selection: Selection, scope: Scope) -> Subquery:
    return _keyed(_with_one_column(selection), scope)


def exists(selection: Selection, scope: Scope) -> Condition:
    selection = replace(selection, show=(_ONE,), names=(), is_distinct=True)
    return Present(_keyed(selection, scope))


def among(value: Expression, selection: Selection, scope: Scope) -> Condition:
    keyed = scalar(selection, scope)
    if not keyed.keys:
        return Among(value, selection)
    return Present(
        Subquery(replace(keyed.selection, show=(*keyed.selection.show, _ONE)), (*keyed.keys, value))
    )


def compared(operator: str, left: Expression, right: Expression) -> Condition:
    """To equal a list of values is to be among them."""
    if operator == "=" and isinstance(right, Subquery) and not right.keys:
        inner = right.selection
        if inner.group or not inner.is_grouped:
            is_of_things = isinstance(left, Ref) and left.is_thing
            if is_of_things or inner.limit != 1:
                return Among(left, inner)
    return Compare(operator, left, right)


def _with_one_column(selection: Selection) -> Selection:
    if len(selection.show) != 1:
        raise BadInput(
            f"An inner form that gives a value has one column, and this has {len(selection.show)}."
        )
    return selection


def _keyed(selection: Selection, scope: Scope) -> Subquery:
    pairs, rest = [], []
    for condition in selection.where:
        match condition:
            case Compare("=", inner, outer) if _is_pair(inner, outer, scope):
                pairs.append((inner, outer))
            case Compare("=", outer, inner) if _is_pair(inner, outer, scope):
                pairs.append((inner, outer))
            case _:
                rest.append(condition)
    selection = replace(selection, where=tuple(rest))
    # A table that is named outright is joined anew, as any is that FROM lacks. An alias cannot be.
    if stray := next((ref for ref in parts_of(selection, Ref) if ref.role and _is_outer(ref, scope)), None):
        raise BadInput(f"An inner form can use the outer one's {stray} only after = in its WHERE.")
    if not pairs:
        return Subquery(selection)
    inner_keys, outer_keys = zip(*pairs, strict=True)
    selection = replace(
        selection,
        show=(*inner_keys, *selection.show),
        names=(),
        group=(*inner_keys, *selection.group) if selection.is_grouped else (),
        per=inner_keys if selection.order and selection.limit is not None else (),
        limit=selection.limit if selection.order else None,
    )
    return Subquery(selection, outer_keys)


def _is_pair(inner: Expression, outer: Expression, scope: Scope) -> bool:
    inside, outside = ([_is_outer(ref, scope) for ref in parts_of(side, Ref)] for side in (inner, outer))
    return bool(inside and outside) and not any(inside) and all(outside)


def _is_outer(ref: Ref, scope: Scope) -> bool:
    table = ref.lineage[0]
    return (
        table not in scope.tables
        and scope.outer is not None
        and (table in scope.outer.tables or _is_outer(ref, scope.outer))
    )
