"""A list's heading, such as “boat with home “Gull Bay””."""

from collections.abc import Sequence

from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.plans import Plan, may_repeat, named_table, text_for
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.glosses import DOWNWARD, UPWARD, glosses_of
from triplescope.grounding.query.relevance import Relevance
from triplescope.grounding.query.selection import Step
from triplescope.grounding.query.trails import Trail
from triplescope.grounding.query.view import Table
from triplescope.grounding.query.words import called, noun_for

_NAME_LENGTH = 36
_DIRECTIONS = {DOWNWARD: " (its kinds or parts)", UPWARD: " (its parent)"}


def path_words(steps: Sequence[Step], table: Table) -> str:
    def words(field: Field) -> str:
        link = _field_words(field, table)
        owners = noun_for(table.view.table_of(field.targets))
        return f"{owners} with it as {link}" if field.is_inverse else link

    return " → ".join(words(step.field) for step in steps)


def _field_words(field: Field, table: Table) -> str:
    if table.view.is_typing(field) and not field.is_inverse:  # “Type” would be taken for “types of”.
        return "is an instance of"
    return called(field.iri, table.view)


def _words(trail: Trail, more: dict[int, list[str]]) -> str:
    """`more` has what else is said of each node."""
    start = trail.start
    text = f"“{one_line(text_for(start), _NAME_LENGTH)}”" if start.terms else f"any {noun_for(start.table)}"
    if start.field and not start.field.is_name:
        text = f"{noun_for(start.table)} with {_field_words(start.field, start.table)} {text}"
    elif not trail.hops and start.terms:
        # A small model takes the commonest start, so this starts as the thing's other lists do.
        text = f"{text} → which {noun_for(start.table)} that is"
    elif not trail.hops:
        text = f"every {noun_for(start.table)}"
    text = " and ".join([text, *more.get(0, ())])
    for number, hop in enumerate(trail.hops, start=1):
        link = _field_words(hop.field, start.table)
        before = trail.hops[number - 2] if number > 1 else None
        if hop.field.is_inverse and hop.table and before and before.is_part and before.field.is_inverse:
            text = f"{noun_for(named_table(hop.table))} with {link} → {text.partition(' with ')[2]}"
        elif hop.field.is_inverse and hop.table:
            text = f"{noun_for(named_table(hop.table))} with {link} {f'({text})' if number > 1 else text}"
        elif hop.category:
            text = f"{text} → {link} ({hop.category.label})"
        elif hop.is_narrowed and hop.table:
            text = f"{text} → {link} ({noun_for(hop.table)})"
        else:
            text = f"{text} → {link}"
        text = " and ".join([text, *more.get(number, ())])
    return text


def heading_of(plan: Plan, relevance: Relevance) -> str:
    more: dict[int, list[str]] = {}
    for node, trail in plan.branches:
        start = trail.start
        fields = [*([start.field] if start.field else []), *(hop.field for hop in trail.hops)]
        link = _field_words(fields[-1], start.table)
        name = f"“{one_line(text_for(start), _NAME_LENGTH)}”"
        said = f"{link} {name}"
        if trail.hops and not trail.hops[-1].field.is_inverse:  # The link is the other thing's.
            said = f"that {name} {link}" if link.startswith("is ") else f"is the {link} of {name}"
        more.setdefault(node, []).append(said)
    heading = _words(plan.trail, more)
    if plan.language:
        word = relevance.sentence.words[relevance.languages[plan.language]]
        return f"{heading} in {word.plain.title()}"
    if plan.is_at_any_depth:
        return f"{heading}, at any depth"
    # A small model mixes up the two directions of a hierarchy.
    if may_repeat(plan.trail) and not plan.branches:
        heading += _DIRECTIONS.get(glosses_of(plan.trail.hops[0].field), "")
    return heading
