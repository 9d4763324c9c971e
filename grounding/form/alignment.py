"""Bringing a form in line with its question: adding what it left out, and dropping what it made up."""

from collections.abc import Iterator
from dataclasses import replace

from triplescope.grounding.common.matching import normalized_name, plain_words
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import classes_in, named_classes, unused_values, words_in
from triplescope.grounding.form.question import name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    AllOf,
    AnyOf,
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


def aligned(form: Form, choices: Choices) -> Iterator[Form]:
    """The versions of the form that are worth trying, likeliest first."""
    form = rewritten(form, lambda part: _without_invented(part, choices) if isinstance(part, Form) else part)
    if connections := _connections(form, choices):
        yield connections
    form = _with_named_fields(_with_named_classes(form, choices), choices)
    yield _with_named_values(form, choices)


def _connections(form: Form, choices: Choices) -> Form | None:
    """A question that names only kinds of things asks which there are, and how they are connected."""
    question, mentions = choices.question, named_classes(choices)
    places = {place for mention in mentions for place in mention.places}
    fields = (own for entry in choices.classes for own in entry.fields.values())
    kinds = {word for entry in choices.classes for word in name_words(entry.name)}
    texts = (set(name_words(constant.text)) for constant in parts_of(form, Constant, nested=True))
    if (
        not mentions
        or any(kinds.isdisjoint(text) for text in texts)
        or choices.values
        or question.numbers
        or question.has_operation
        or question.is_yes_or_no
        or any(not own.targets and question.places_of(own.name) - places for own in fields)
    ):
        return None
    named = [mention.entry for mention in mentions]
    # In “points that are sensors” the wider class only introduces the narrower.
    named = [entry for entry in named if not any(other.members < entry.members for other in named)]
    named = [entry for entry in named if entry.count > 1 or entry in classes_in(choices, form)] or named
    links = [ref for ref in parts_of(form, Ref) if ref.is_entity and _is_link_named(ref, choices, places)]
    if links and len(named) == 1:
        return None
    root = min(named, key=lambda entry: len(entry.members))
    return Form(root, tuple(map(Ref, named)), shows_joins=True)


def _is_link_named(ref: Ref, choices: Choices, taken: set[int]) -> bool:
    return ref.field is not None and bool(choices.question.places_of(ref.field.name) - taken)


def _without_invented(form: Form, choices: Choices) -> Form:
    def kept(condition: Condition) -> Condition | None:
        match condition:
            case AllOf(parts) | AnyOf(parts):
                rest = tuple(filter(None, map(kept, parts)))
                return replace(condition, conditions=rest) if len(rest) > 1 else next(iter(rest), None)
            case Not(Present()) if not choices.question.has_negation:
                return None
            case Not(inner):
                return own and Not(own) if (own := kept(inner)) else None
            case Compare(_, Ref() as ref, Constant() as constant) if not _is_stated(ref, constant, choices):
                return None
        return condition

    return replace(form, where=tuple(filter(None, map(kept, form.where))))


def _is_stated(ref: Ref, constant: Constant, choices: Choices) -> bool:
    question, text = choices.question, constant.text.strip("%")
    is_field_named = ref.field is not None and question.share_of(ref.field.name) > 0
    if constant.is_number:
        return float(text) in question.numbers or is_field_named or question.says(r"\d")
    if any(normalized_name(text) == normalized_name(value.text) for value in choices.values):
        return True
    parts = plain_words(text)
    if len(text) <= 3 or text in ("true", "false"):  # A code or a flag, which a question puts in words.
        return is_field_named or any(word.startswith(text[:1].lower()) for word in question.content)
    return any(word[:2] == part[:2] for part in parts for word in question.content) or not parts


def _with_named_classes(form: Form, choices: Choices) -> Form:
    """A class gives way to the narrower one that the question names in its place."""
    named = [mention.entry for mention in named_classes(choices)]
    used = classes_in(choices, form)
    narrower: dict[FormClass, FormClass] = {}
    for entry in (entry for entry in named if not any(own.members == entry.members for own in used)):
        wider = (
            own for own in used if own not in named and own not in narrower and entry.members < own.members
        )
        if own := next(wider, None):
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
