"""Bringing a form in line with its question, by adding what it left out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.basis import Basis, only_stated
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.links import with_named_link
from triplescope.grounding.form.mentions import (
    classes_in,
    named_classes,
    named_links,
    unused_values,
    words_in,
)
from triplescope.grounding.form.question import Cue, Question, name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    AllOf,
    Compare,
    Condition,
    Constant,
    Form,
    Not,
    Present,
    Ref,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.view import FormClass


class Version(NamedTuple):
    form: Form
    warning: str = ""


def aligned(form: Form, choices: Choices) -> Iterator[Version]:
    """The versions of the form that are worth trying, likeliest first."""
    if choices.as_written:
        yield Version(form)
        return
    form = only_stated(form, choices, Basis.POSSIBLE)
    if connections := _connections(form, choices):
        yield Version(connections)
    for own in dict.fromkeys((form, only_stated(form, choices, Basis.STATED))):
        lost = [c.text for c in parts_of(form, Constant) if c not in parts_of(own, Constant)]
        warning = f"Nothing was found with “{one_line(lost[0], 60)}”, so that was left out." if lost else ""
        stated = _with_negation(_with_named_values(_with_fields_of_named(own, choices), choices), choices)
        for linked in with_named_link(stated, choices):
            whole = _with_named_fields(_with_named_classes(linked, choices), choices)
            yield Version(_with_things_shown(whole, choices), warning)


def _with_fields_of_named(form: Form, choices: Choices) -> Form:
    """Of two classes with the same field, it is that of the one which the question speaks of."""
    named = [*(m.entry for m in named_classes(choices)), *(value.owner for value in choices.values)]
    tested = {ref.start for ref in parts_of(form.where, Ref, nested=True)}

    def change(part: object) -> object:
        match part:
            case Ref(start, (own,)) if not own.targets and own != start.naming and start not in tested:
                is_unnamed = not any(
                    e.members & start.members for e in named
                ) and not choices.question.share_of(start.name)
                other = next((entry for entry in named if own.name in entry.fields), None)
                return Ref(other, (other.fields[own.name],)) if other and is_unnamed else part
        return part

    new = rewritten(form, change)
    starts = [ref.start for ref in parts_of(new, Ref)]
    return replace(new, root=starts[0]) if new != form and new.root not in starts else new


def _with_negation(form: Form, choices: Choices) -> Form:
    """A “not” that the form lacks applies to what the question names after it."""
    question = choices.question
    found = list(re.finditer(Cue.NEGATION, question.own, re.IGNORECASE))
    has_bound = any(test.operator[0] in "<>" for test in parts_of(form, Compare, nested=True))
    if (
        len(found) != 1
        or has_bound
        or any(parts_of(form, Not, nested=True))
        or found[0][0][:2] in ("un", "mi")
    ):
        return form
    after = Question(re.split(r"[,;.?]| but ", question.own[found[0].end() :])[0])
    denied = [
        test for test in form.where if any(after.share_of(own.text) == 1 for own in parts_of(test, Constant))
    ]
    absent = [
        Present(Ref(mention.entry))
        for mention in named_classes(choices)
        if after.share_of(mention.entry.name) == 1 and not mention.entry.members & form.root.members
    ]
    parts: list[Condition] = [*denied] or [*absent[:1]]
    if not parts or any(ref.start == own.ref.start for own in absent for ref in parts_of(form.show, Ref)):
        return form
    rest = (test for test in form.where if test not in parts)
    return replace(form, where=(*rest, Not(parts[0] if len(parts) == 1 else AllOf(tuple(parts)))))


def _with_things_shown(form: Form, choices: Choices) -> Form:
    """A list of values says which thing each row is of."""
    refs = list(parts_of(form.show, Ref))
    if form.is_distinct or form.group or not refs or any(parts_of((form.show, form.order), Aggregate)):
        return form
    if any(
        ref.is_entity or ref.field == (choices.view.class_at(ref.start, ref.path[:-1]) or ref.start).naming
        for ref in refs
    ):
        return form
    return replace(form, show=(Ref(refs[0].start), *form.show))


def _connections(form: Form, choices: Choices) -> Form | None:
    """A question that names only kinds of things asks which there are, and how they are connected."""
    question, mentions = choices.question, named_classes(choices)
    places = {place for mention in mentions for place in mention.places}
    fields = (own for entry in choices.classes for own in entry.fields.values())
    kinds = {word for entry in choices.classes for word in name_words(entry.name)}
    texts = (set(name_words(constant.text)) for constant in parts_of(form, Constant, nested=True))
    if (
        not mentions
        or any(kinds.isdisjoint(text) or not (text - kinds).isdisjoint(question.words) for text in texts)
        or choices.values
        or question.numbers
        or question.has_operation
        or question.is_yes_or_no
        or question.says(Cue.ARITHMETIC)
        or any(not own.targets and question.places_of(own.name) - places for own in fields)
    ):
        return None
    named = [mention.entry for mention in mentions]
    # In “points that are sensors” the wider class only introduces the narrower.
    named = [entry for entry in named if not any(other.members < entry.members for other in named)]
    named = [entry for entry in named if entry.count > 1 or entry in classes_in(choices, form)] or named
    # The model may have found the class for a word that is only part of its name.
    rest = Question(" ".join(word for place, word in enumerate(question.words) if place not in places))
    shown = dict.fromkeys(ref.start for ref in parts_of(form.show, Ref))
    named += [
        e for e in shown if rest.share_of(e.name) >= 0.5 and not any(e.members & o.members for o in named)
    ]
    links = [ref for ref in parts_of(form, Ref) if ref.is_entity and _is_link_named(ref, choices, places)]
    if len(named) == 1 and (links or named_links(choices, named[0])):
        return None
    root = min(named, key=lambda entry: len(entry.members))
    return Form(root, tuple(map(Ref, named)), shows_joins=True)


def _is_link_named(ref: Ref, choices: Choices, taken: set[int]) -> bool:
    return ref.field is not None and bool(choices.question.places_of(ref.field.name) - taken)


def _with_named_classes(form: Form, choices: Choices) -> Form:
    """A class gives way to the narrower one that the question names in its place."""
    named = [mention.entry for mention in named_classes(choices)]
    used = classes_in(choices, form)
    narrower: dict[FormClass, FormClass] = {}
    for entry in (entry for entry in named if not any(own.members == entry.members for own in used)):
        wider = (
            own for own in used if own not in named and own not in narrower and entry.members < own.members
        )
        own = next(wider, None)
        if own and not any(
            v.owner.members & own.members and not v.owner.members <= entry.members for v in choices.values
        ):
            narrower[own] = entry

    def change(part: object) -> object:
        if isinstance(part, Ref) and (new := narrower.get(part.start)):
            has_field = not part.path or any(own.iri == part.path[0].iri for own in new.fields.values())
            return replace(part, start=new) if has_field else part
        if isinstance(part, Form):
            return replace(part, root=narrower.get(part.root, part.root))
        return part

    return rewritten(form, change)


def _with_named_fields(form: Form, choices: Choices) -> Form:
    """Only those with one value, which add a column and no rows."""
    if next(parts_of((form.show, form.having, form.order), Aggregate), None) or form.is_distinct:
        return form
    used = words_in(choices, form)
    owners = dict.fromkeys(ref.owner for ref in form.show if isinstance(ref, Ref))
    more = [
        owner.then(own)
        for owner in owners
        if (entry := choices.view.class_at(owner.start, owner.path))
        for own in entry.fields.values()
        if own.kind != "link" and not own.is_many and choices.question.places_of(own.name)
        if not set(name_words(own.name)) <= used
    ]
    return replace(form, show=(*form.show, *more))


def _with_named_values(form: Form, choices: Choices) -> Form:
    more = (
        Compare("=", Ref(value.owner, (value.field,) if value.field else ()), Constant(value.text))
        for value in unused_values(choices, form)
    )
    return replace(form, where=(*form.where, *more))
