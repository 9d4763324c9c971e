"""A form within a form. Its equalities with the outer one become the keys on which the two are joined."""

from dataclasses import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.names import Scope
from triplescope.grounding.query.fields import UNTYPED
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

ONE = Constant("1", is_number=True)


def scalar(selection: Selection, scope: Scope) -> Subquery:
    return _keyed(_with_one_column(selection), scope)


def exists(selection: Selection, scope: Scope) -> Condition:
    selection = replace(selection, show=(ONE,), names=(), is_distinct=True)
    return Present(_keyed(selection, scope))


def among(value: Expression, selection: Selection, scope: Scope) -> Condition:
    value, keyed = _alike_with_column(value, scalar(selection, scope))
    if not keyed.keys:
        return Among(value, keyed.selection)
    return Present(
        Subquery(replace(keyed.selection, show=(*keyed.selection.show, ONE)), (*keyed.keys, value))
    )


def compared(operator: str, left: Expression, right: Expression) -> Condition:
    """To equal a list of values is to be among them."""
    if operator != "=":
        return Compare(operator, left, right)
    if not isinstance(right, Subquery):
        return Compare("=", *_alike(left, right))
    left, right = _alike_with_column(left, right)
    inner = right.selection
    is_list = not right.keys and (inner.group or not inner.is_grouped)
    if is_list and (inner.limit != 1 or (isinstance(left, Ref) and left.is_thing)):
        return Among(left, inner)
    return Compare("=", left, right)


def _alike(left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """SQL equates a link with a key or a name. Both sides then become things, or else both values."""
    if not (isinstance(left, Ref) and isinstance(right, Ref)) or left.is_thing == right.is_thing:
        return left, right
    if right.is_thing:
        return _alike(right, left)[::-1]
    if (left.table.members & right.owner.table.members) - {UNTYPED}:
        return left, right.owner
    if left.field and left.field.key_column:
        return left.parent.then(left.field.key_column), right
    return (left.name or left) if left.steps else left, right


def _alike_with_column(value: Expression, subquery: Subquery) -> tuple[Expression, Subquery]:
    *keys, column = subquery.selection.show
    value, column = _alike(value, column)
    return value, replace(subquery, selection=replace(subquery.selection, show=(*keys, column)))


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
    # A table that is named outright is joined anew, as any is that FROM lacks. An alias cannot be,
    # nor a table that is compared with the inner one.
    tests = (list(parts_of(test, Ref)) for test in parts_of(selection, Compare))
    mixed = [ref for refs in tests if any(each.lineage[0] in scope.tables for each in refs) for ref in refs]
    fixed = (ref for ref in parts_of(selection, Ref) if ref.role or ref in mixed)
    if stray := next((ref for ref in fixed if _is_outer(ref, scope)), None):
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
    return table not in scope.tables and any(table in outer.tables for outer in scope.outwards)
