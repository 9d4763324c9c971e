"""The classes and fields that a question names, and which of its words a form accounts for."""

from collections.abc import Iterable
from typing import NamedTuple

from triplescope.grounding.context.relevance import proper_names
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.question import name_words
from triplescope.grounding.form.syntax import Constant, Form, Ref, parts_of
from triplescope.grounding.form.values import NamedValue
from triplescope.grounding.form.view import FormClass


class Mention(NamedTuple):
    entry: FormClass
    places: frozenset[int]
    """Of the question's words."""


def named_classes(choices: Choices) -> list[Mention]:
    """In the question's order. A longer name takes the words of the shorter names within it."""
    question = choices.question
    taken = {place for value in choices.values for place in question.places_of(value.phrase, gap=0)}
    found: list[Mention] = []
    entries = [entry for entry in choices.view.classes if not entry.is_machinery or entry in choices.classes]
    spans = [(entry, span) for entry in entries for span in question.spans_of(entry.name)]
    spans.sort(
        key=lambda own: (-len(name_words(own[0].name)), max(own[1]) - min(own[1]), own[0].is_machinery)
    )
    for entry, span in spans:
        if span - taken and all(entry.members != other.entry.members for other in found):
            found.append(Mention(entry, span))
            taken |= span
    return sorted(found, key=lambda mention: max(mention.places))


def classes_in(choices: Choices, form: Form) -> list[FormClass]:
    """Those that it names, and those that its paths lead through."""
    forms = list(parts_of(form, Form, nested=True))
    reached = (
        choices.view.class_at(ref.start, ref.path[:size])
        for ref in parts_of(form, Ref, nested=True)
        for size in range(len(ref.path) + 1)
    )
    return list(dict.fromkeys(filter(None, (*(e for f in forms for e in (f.root, *f.joined)), *reached))))


def words_in(choices: Choices, form: Form) -> set[str]:
    names: Iterable[str] = (
        *(entry.name for entry in classes_in(choices, form)),
        *(own.name for ref in parts_of(form, Ref, nested=True) for own in ref.path),
        *(constant.text for constant in parts_of(form, Constant, nested=True)),
    )
    return {word for name in names for word in name_words(name)}


def unused_values(choices: Choices, form: Form) -> list[NamedValue]:
    """Those that the question writes as a name, with a capital or in quotes, and the form leaves out."""
    used = words_in(choices, form)
    names = " ".join(proper_names(choices.question.own)).split()
    first = {value.phrase: value for value in reversed(choices.values)}
    return [
        value
        for value in reversed(first.values())
        if value.phrase.split()[0] in names and not choices.question.own.startswith(value.phrase)
        if used.isdisjoint(name_words(value.text)) and used.isdisjoint(name_words(value.phrase))
    ]
