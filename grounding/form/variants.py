"""What a form may have meant, where it is likely to find nothing as written. The form itself stays."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from triplescope.grounding.form.names import paths_to
from triplescope.grounding.query.glosses import is_hierarchy
from triplescope.grounding.query.patterns import may_be_several
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    Aggregate,
    AllOf,
    AnyOf,
    Condition,
    Like,
    OneOf,
    Ref,
    Selection,
    Total,
    parts_of,
    rewritten,
)
from triplescope.grounding.query.view import Table

_DETOURS = 2


class Variant(NamedTuple):
    selection: Selection
    warning: str


def variants_of(selection: Selection) -> Iterator[Variant]:
    """Of a selection whose tables are joined."""
    yield from _added_up(selection)
    yield from _counted_the_other_way(selection)
    yield from _with_both(selection)
    yield from _through_a_link(selection)
    yield from _in_any_language(selection)
    yield from _at_any_depth(selection)


def _added_up(selection: Selection) -> Iterator[Variant]:
    """Asked how many there were, people mean the sum of a cube's figures, and not their number."""
    root = selection.root
    for figure in map(root.then, root.table.figures[:1]):
        total, changed = Aggregate(Total.SUM, figure), selection
        for count in set(parts_of(selection, Aggregate)):
            if count.function is Total.COUNT and count.of in (None, root, figure):
                changed = rewritten(changed, partial(_replaced, count, total), nested=False)
        if selection.show == (figure,) and selection.where and not selection.order:
            changed = replace(selection, show=(total,), is_distinct=False)
        if changed != selection:
            yield Variant(changed, f"The values of {figure} were added up.")


def _counted_the_other_way(selection: Selection) -> Iterator[Variant]:
    """Grouped by a link that has many values each, it is likely to count the wrong end of it."""
    root, (link, *more) = selection.root, selection.group or (None,)
    count = Aggregate(Total.COUNT)
    if more or not (isinstance(link, Ref) and link.is_thing and link.steps and selection.show[:1] == (link,)):
        return
    if any(key.by == count for key in selection.order) and any(map(may_be_several, link.steps)):
        counted = Aggregate(Total.COUNT, link, is_distinct=True)
        changed = replace(selection, show=(root, *selection.show[1:]), group=(root,))
        changed = rewritten(changed, partial(_replaced, count, counted), nested=False)
        yield Variant(changed, f"{link} was counted for each {root}, and not the other way round.")


def _with_both(selection: Selection) -> Iterator[Variant]:
    """No value equals two things. Of several values, each may be one of them; and one may be either."""
    by_ref: defaultdict[Ref, list[Condition]] = defaultdict(list)
    for test in selection.where:
        first = test.conditions[0] if isinstance(test, AllOf) else test  # A name in two parts is two tests.
        if isinstance(first, OneOf):
            by_ref[first.ref].append(test)
    for ref, tests in by_ref.items():
        if len(tests) < 2:
            continue
        rest = tuple(condition for condition in selection.where if condition not in tests)
        if fork := next(
            (node for node in ref.lineage[1:] if may_be_several(node.steps[-1]) and not _is_name(node)), None
        ):
            each = (rewritten(test, partial(_in_a_role, fork, str(n))) for n, test in enumerate(tests))
            warning = f"No one {ref} is all of these, so those were taken that have each of them."
            yield Variant(replace(selection, where=(*rest, *each)), warning)
        if selection.is_yes_or_no:  # To take either would be to look for a way to say “yes”.
            continue
        either = AnyOf(tuple(tests))
        warning = f"No {ref} is all of these, so those were taken that are any of them."
        yield Variant(replace(selection, where=(*rest, either)), warning)


def _in_a_role(fork: Ref, role: str, part: Any) -> Any:
    if isinstance(part, Ref) and fork in part.lineage:
        return fork.with_last(role=role).then(*part.steps[len(fork.steps) :])
    return part


def _is_name(ref: Ref) -> bool:
    return ref.steps[-1].field.is_name


def _through_a_link(selection: Selection) -> Iterator[Variant]:
    """A field that only some instances have may, for the others, belong to a thing that they link to."""
    totals = (total.of for total in parts_of(selection.show, Aggregate) if total.function is not Total.COUNT)
    for ref in dict.fromkeys(part for part in (*selection.show, *totals) if isinstance(part, Ref)):
        if ref.field and not ref.field.is_name and ref.field.facts.coverage < 1 and not ref.is_thing:
            for other in paths_to(ref.parent, partial(_same_field, ref))[:_DETOURS]:
                moved = rewritten(selection, partial(_replaced, ref, other), nested=False)
                yield Variant(moved, f"There is no {ref} here, so {other} was taken for it.")


def _same_field(ref: Ref, table: Table) -> Any:
    return next((field for field in table.fields.values() if field == ref.field), None)


def _replaced(old: object, new: object, part: object) -> object:
    return new if part == old else part


def _in_any_language(selection: Selection) -> Iterator[Variant]:
    for test in parts_of(selection.where, Like):
        ref = (test.text.name or test.text) if isinstance(test.text, Ref) else None
        if ref and ref.field and len(ref.field.facts.languages) > 1 and not ref.steps[-1].language:
            wider = Like(ref.with_last(language=ANY_LANGUAGE), test.pattern)
            changed = rewritten(selection, partial(_replaced, test, wider), nested=False)
            yield Variant(changed, f"No {ref} in your language matches, so all languages were searched.")


def _at_any_depth(selection: Selection) -> Iterator[Variant]:
    """A thing is also a kind, or a part, of all that its parent is."""
    for test in selection.where if selection.is_yes_or_no else ():
        if isinstance(test, OneOf) and test.ref.field and is_hierarchy(test.ref.field) and not test.via:
            if test.ref.field.is_restriction:
                continue
            deeper = replace(test, ref=test.ref.with_last(repeat="+"))
            changed = rewritten(selection, partial(_replaced, test, deeper), nested=False)
            yield Variant(changed, f"It is so only through several links of {test.ref}.")
