"""The classes and fields that a question names, and which of its words a form accounts for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from triplescope.grounding.context.relevance import proper_names
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.question import Cue, is_same_word, name_words
from triplescope.grounding.form.syntax import Constant, Form, Ref, parts_of
from triplescope.grounding.form.values import NamedValue
from triplescope.grounding.form.view import Field, FormClass


class Mention(NamedTuple):
    entry: FormClass
    places: frozenset[int]
    """Of the question's words."""


def named_classes(choices: Choices) -> list[Mention]:
    """In the question's order."""
    question = choices.question
    taken = {place for value in choices.values for place in question.places_of(value.phrase, gap=0)}
    entries = [entry for entry in choices.view.classes if not entry.is_machinery or entry in choices.classes]
    spans = question.longest_names({entry: entry.name for entry in entries}, taken)
    found = {entry.members: Mention(entry, span) for entry, span in reversed(spans)}.values()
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
    """Those that the form leaves out, and the question writes with a capital, in quotes or before a class."""
    used = words_in(choices, form)
    names = " ".join(proper_names(choices.question.own)).split()
    first = {value.phrase: value for value in reversed(choices.values)}
    return [
        value
        for value in reversed(first.values())
        if value.phrase.split()[0] in names or value.is_before_class
        if not choices.question.own.startswith(value.phrase)
        if used.isdisjoint(name_words(value.text)) and used.isdisjoint(name_words(value.phrase))
    ]


def superlatives(choices: Choices) -> list[re.Match[str]]:
    """Without those that are part of a name, as in “Everest” or a field called “highest”."""
    taken = {word for value in choices.values for word in value.phrase.lower().split()}
    found = [m for m in re.finditer(Cue.SUPERLATIVE, choices.question.own) if m[0] not in taken]
    fields = {own.name.lower() for fields in choices.classes.values() for own in fields}
    return [m for m in found if m[0] not in fields or len(found) == 1]


def asks_for_first(choices: Choices) -> bool:
    """Whether it asks for the thing that comes first in a ranking, and not for the extreme value itself."""
    question, found = choices.question, superlatives(choices)
    if len(found) != 1 or question.says(r"\b(each|per|every|than)\b") or question.says(Cue.ORDER):
        return False
    before, after = question.own[: found[0].start()], question.own[found[0].end() :]
    if re.match(r" first\b", after) or re.search(
        r"(?i)\b(how many|number of|count|total|average|sum)\b", before
    ):
        return False
    is_about_value = re.fullmatch(
        r"(?i)\W*(what|find|show|give|return|list|tell)( \w{1,4}|'s){0,2} the ", before
    )
    following = name_words(" ".join(after.split()[:3]))
    names_a_number = any(
        (own.kind in ("number", "date") or choices.view.amount_of(own))
        and not set(name_words(own.name)).isdisjoint(following[:2])
        for fields in choices.classes.values()
        for own in fields
    )
    return not (is_about_value and names_a_number and found[0][0] not in ("most", "least"))


def other_words(choices: Choices) -> list[str]:
    """The question's words that name no class, field or stored value on offer."""
    names = (
        *(
            name
            for entry, fields in choices.classes.items()
            for name in (entry.name, *(f.name for f in fields))
        ),
        *(value.phrase for value in choices.values),
    )
    known = {word for name in names for word in name_words(name)}
    return [word for word in choices.question.content if not any(is_same_word(word, own) for own in known)]


def named_links(choices: Choices, entry: FormClass) -> list[tuple[Field, int]]:
    """The class's links that the question names by a word of their own, each with that word's place."""
    question, found = choices.question, []
    for link in (own for own in entry.fields.values() if own.targets):
        related = (c for c in choices.view.classes if c.members & (link.targets | entry.members))
        plain = {word for own in related for word in name_words(own.name)}
        telling = [word for word in name_words(link.name) if word not in plain] or name_words(link.name)
        places = [n for n, word in enumerate(question.words) if is_same_word(word, telling[-1])]
        if places and not set(telling) <= set(name_words(entry.name)):
            found.append((link, places[0]))
    return found


def counted_class(choices: Choices) -> FormClass | None:
    """The class that is named just after “how many”, “number of”, “most” and the like."""
    taken = {place for value in choices.values for place in choices.question.places_of(value.phrase, gap=0)}
    words = [word for place, word in enumerate(choices.question.words) if place not in taken]
    for place, word in enumerate(words):
        if word in ("many", "number", "count", "most", "fewest", "least", "than"):
            following = words[place + 1 : place + 4]
            fitting = [entry for entry in choices.classes if set(name_words(entry.name)) <= set(following)]
            if fitting:
                return max(fitting, key=lambda entry: len(entry.name))
    return None
