"""Which refs a selection's conditions need in each row, and which of them can never be NULL."""

from collections.abc import Container, Iterable, Iterator

from triplescope.grounding.query.patterns import may_be_several, with_ancestors
from triplescope.grounding.query.selection import (
    AllOf,
    Among,
    AnyOf,
    Call,
    Compare,
    Condition,
    Expression,
    IsA,
    Like,
    Not,
    OneOf,
    Present,
    Ref,
    parts_of,
)


def with_not_inside(condition: Condition) -> Condition:
    """NOT moves inwards, so that “none” is said of each path apart, and a NULL beside it stays NULL."""
    match condition:
        case AllOf(parts) | AnyOf(parts):
            return type(condition)(tuple(map(with_not_inside, parts)))
        case Not(Not(inner)):
            return with_not_inside(inner)
        case Not(AnyOf(parts)):
            return with_not_inside(AllOf(tuple(map(Not, parts))))
        case Not(AllOf(parts)) if _branches(parts):
            groups = _by_branch(parts)
            options = [Not(AllOf(group)) if group[1:] else with_not_inside(Not(group[0])) for group in groups]
            return AnyOf(tuple(options)) if options[1:] else options[0]
    return condition


def _branches(part: object) -> set[Ref]:
    """The nodes at which its paths may have several values."""
    nodes = with_ancestors(parts_of(part, Ref))
    return {node for node in nodes if node.steps and may_be_several(node.steps[-1])}


def _by_branch(conditions: Iterable[Condition]) -> list[tuple[Condition, ...]]:
    """Those stay together that speak of the same one of several values, as the two ends of BETWEEN do."""
    groups: list[tuple[Condition, ...]] = []
    for condition in conditions:
        related = [group for group in groups if _shared(group) & _shared((condition,))]
        groups = [group for group in groups if group not in related]
        groups.append((*(each for group in related for each in group), condition))
    return groups


def _shared(conditions: Iterable[Condition]) -> set[Ref]:
    return _branches([test for each in conditions for test in _tests(each) if not isinstance(test, Not)])


def with_joined_names(conditions: Iterable[Condition]) -> list[Condition]:
    """Where all conditions must hold, a name that one asks for is a pattern for an engine to start from."""
    found = []
    for place, condition in enumerate(conditions):
        if isinstance(condition, OneOf) and condition.via is not None:
            ref = condition.ref.owner.then(*condition.via)
            condition = OneOf(ref.with_last(role=f"test {place}") if condition.via else ref, condition.terms)
        found.append(condition)
    return found


def is_about_none(negation: Not, in_rows: Container[Ref]) -> bool:
    """Whether it follows a path with several values that the rows do not have, and so means “none”."""
    return any(node not in in_rows for node in _branches(negation))


def refs_used(conditions: Iterable[Condition], given: Iterable[Ref]) -> list[Ref]:
    """The refs that each row needs: `given` and the conditions', but not those within a “none”."""
    tests = [test for condition in conditions for test in _tests(condition)]
    used = [*given, *parts_of([test for test in tests if not isinstance(test, Not)], Ref)]
    in_rows = with_ancestors(used)
    for negation in (test for test in tests if isinstance(test, Not)):
        refs = list(parts_of(negation, Ref))
        if is_about_none(negation, in_rows):
            refs = [[node for node in ref.lineage if node in in_rows or not node.steps][-1] for ref in refs]
        used += refs
    return list(dict.fromkeys(used))


def required_refs(conditions: Iterable[Condition], used: Iterable[Ref]) -> set[Ref]:
    """Those whose NULL fails the conditions, so that they need no OPTIONAL."""
    return _rejected(AllOf(tuple(conditions)), with_ancestors(used))


def _tests(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.conditions:
            yield from _tests(part)
    else:
        yield condition


def _rejected(condition: Condition, in_rows: Container[Ref]) -> set[Ref]:
    match condition:
        case AllOf(parts):
            return set().union(*(_rejected(part, in_rows) for part in parts))
        case AnyOf(parts):
            return set.intersection(*(_rejected(part, in_rows) for part in parts))
        case Not(Compare() | OneOf() | Like() | IsA() | Among() as inner):
            return set() if is_about_none(condition, in_rows) else _rejected(inner, in_rows)
        case Compare(_, left, right):
            return _strict(left) | _strict(right)
        case OneOf(value) | Like(value) | Present(value) | IsA(value) | Among(value):
            return _strict(value)
    return set()


def _strict(expression: Expression) -> set[Ref]:
    """The refs whose NULL makes the expression NULL."""
    if isinstance(expression, Ref):
        return set(expression.lineage)
    if isinstance(expression, Call) and expression.function != "COALESCE":
        return set().union(*map(_strict, expression.arguments))
    return set()
