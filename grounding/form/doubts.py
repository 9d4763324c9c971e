"""What a question says and a form leaves out. A small model's wrong answers mostly show in this way."""

import re
from collections.abc import Callable, Iterable, Iterator

from triplescope.grounding.common.text import one_line
from triplescope.grounding.context.relevance import proper_names
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import classes_in, named_classes, superlatives, words_in
from triplescope.grounding.form.question import Cue, is_same_word, name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    Arithmetic,
    Compare,
    Constant,
    Form,
    Not,
    Ref,
    parts_of,
)

_STATED_SUM = r"\b(difference|ratio|times|divided|multipl|plus|minus|sum|per)|[*/+]"


def doubts_about(form: Form, choices: Choices, joined: frozenset[str]) -> Iterator[str]:
    """`joined` has the words of the form's joins."""
    question, used = choices.question, words_in(choices, form) | joined
    found = (*_numbers(form, choices), *_operations(form, choices, used), *_names(form, choices, used))
    if listed := ", ".join(f"“{one_line(text, 40)}”" for text in list(dict.fromkeys(found))[:4]):
        yield f"The query has nothing for {listed} in the question."
    names = (*(entry.name for entry in classes_in(choices, form)), *used)
    if question.is_english and not any(map(question.share_of, names)):
        yield "The question names nothing that the query asks about, so the query is the model's guess."
    given = {value.owner for value in choices.values if value.field is None}
    shown = list(parts_of(form.show, Ref))
    is_only_given = shown and all(ref.start in given and not ref.owner.path for ref in shown)
    if is_only_given and question.says(r"^who (?!(is|are|was|were|has|have)\b)") and len(form.where) == 1:
        yield "The question asks who, but the query shows only the thing that the question names."
    if any(parts_of(form, Arithmetic, nested=True)) and not question.says(_STATED_SUM):
        yield "The formula is the model's own, as the question gives none."


def _numbers(form: Form, choices: Choices) -> Iterator[str]:
    text = choices.question.own
    for value in choices.values:
        text = text.replace(value.phrase, "")
    bounds = (n for own in parts_of(form, Form, nested=True) for n in (own.limit, own.offset) if n)
    written = " ".join([*(c.text for c in parts_of(form, Constant, nested=True)), *map(str, bounds)])
    for number in re.findall(r"(?<![\w.-])\d[\d,]*(?:\.\d+)?(?!\d*(?:st|nd|rd|th)\b)", text):
        if re.sub(r"\D", "", number).strip("0") not in written.replace(".", ""):
            yield number.rstrip(",")


def _operations(form: Form, choices: Choices, used: set[str]) -> Iterator[str]:
    forms = list(parts_of(form, Form, nested=True))
    functions = {total.function for total in parts_of(form, Aggregate, nested=True)}
    operators = {test.operator for test in parts_of(form, Compare, nested=True)}
    has_order, has_bound = any(own.order for own in forms), not operators.isdisjoint(("<", "<=", ">", ">="))
    shows_number = any(ref.field and ref.field.kind == "number" for ref in parts_of(form.show, Ref))
    has_negation = any(parts_of(form, Not, nested=True)) or has_bound
    is_met = {
        Cue.NEGATION: has_negation,
        Cue.AVERAGE: "AVG" in functions,
        Cue.ORDER: has_order,
        r"\b(how many|number of)\b": bool(functions) or shows_number or "number" in used,
        r"\btotal\b": bool(functions) or shows_number,
        r"\b\w+ than\b|\bat (least|most)\b": has_bound or has_negation,
        r"\b(percent\w*|ratio|difference|density)\b": any(parts_of(form, Arithmetic, nested=True)),
    }
    for cue, is_there in is_met.items():
        found = re.search(cue, choices.question.own, re.IGNORECASE)
        if found and not is_there and not _is_among(found[0], used):
            yield found[0]
    if not (has_order or functions & {"MIN", "MAX"}):
        yield from (found[0] for found in superlatives(choices) if not _is_among(found[0], used))


def _names(form: Form, choices: Choices, used: set[str]) -> Iterator[str]:
    question = choices.question
    for name in proper_names(question.own):
        is_first_word = question.own.startswith(name) and " " not in name
        values = [value.text for value in choices.values if value.phrase in name]
        words = [word for text in (name, *values) for word in name_words(text)]
        is_initials = name.rstrip("s").isupper()
        if not (is_first_word or is_initials or any(word[:3] == own[:3] for word in words for own in used)):
            yield name
    yield from (
        mention.entry.name
        for mention in named_classes(choices)
        if not _is_among(mention.entry.name, used, any)
    )
    taken = {place for mention in named_classes(choices) for place in mention.places}
    taken |= {place for value in choices.values for place in question.places_of(value.phrase, gap=0)}
    for fields in choices.classes.values():
        for own in fields:
            places = question.places_of(own.name) - taken
            is_meant = any(
                len(question.words[place]) >= len(name_words(own.name)[-1]) - 3 for place in places
            )
            if (
                is_meant
                and not (own.targets and form.shows_joins)
                and not _is_among(own.name, used | {"name"}, any)
            ):
                yield own.name


def _is_among(name: str, words: set[str], enough: Callable[[Iterable[bool]], bool] = all) -> bool:
    return enough(any(is_same_word(part, word) for word in words) for part in name_words(name))
