"""Which words of a question a selection accounts for, and which the graph has anything for at all."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triplescope.grounding.common.matching import words
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.plans import named_table
from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.relevance import WHOLE, Cues, Relevance, joined
from triplescope.grounding.query.selection import (
    Compare,
    Constant,
    IsA,
    Like,
    OneOf,
    Present,
    Ref,
    Selection,
    parts_of,
)
from triplescope.grounding.query.view import Table

_A_GUESS = 0.8
_CALLED_FOR = 0.25


class Coverage(NamedTuple):
    covers: dict[str, float]
    shows: dict[str, float]
    renamed: int
    idle: int


def known_words(choices: Choices, patterns: Iterable[str]) -> dict[str, float]:
    """Some value is known to fit each of the `patterns`."""
    relevance = choices.relevance
    fields = (field for table in choices.view.tables for field in table.fields.values())
    schema = [*map(relevance.of, choices.view.tables), *map(relevance.of, dict.fromkeys(fields))]
    names = [_of_a_name(match, relevance) for match in choices.named]
    names += (_of_a_text(pattern, relevance) for pattern in patterns)
    names += (dict.fromkeys(each.places, 1.0) for each in relevance.amounts if each.words > 1)
    return _by_word(joined([*schema, *names, dict.fromkeys(relevance.languages.values(), 1)]), relevance)


def coverage_of(selection: Selection, choices: Choices) -> Coverage:
    relevance, (terms, texts) = choices.relevance, tested(selection)
    used = [match for match in choices.named if terms.intersection(match.terms)]
    refs = list(parts_of(selection, Ref, nested=True))
    cues = [_of_a_name(match, relevance) for match in used]
    cues += (_of_a_text(text, relevance) for text in texts)
    cues += (_of_a_text(term.value, relevance) for term in terms if not term.is_iri)
    cues += (relevance.of(test.table) for test in parts_of(selection, IsA, nested=True))
    cues += (cue for ref in refs for cue in _of_a_path(ref, relevance))
    columns = parts_of(selection.show[: len(selection.names)], Ref)
    shown = (ref.for_its_name for ref in columns)
    shows = joined(cue for ref in shown for cue in _of_a_path(ref, relevance, is_whole=False))
    renamed = {match.span for match in used if relevance.places_of(match) & relevance.reworded}
    idle = _idle_conditions(selection, used, relevance) + _idle_links(refs, relevance)
    idle += _idle_presences(selection, relevance)
    return Coverage(_by_word(joined(cues), relevance), _by_word(shows, relevance), len(renamed), idle)


def tested(selection: Selection) -> tuple[set[Term], list[str]]:
    """The terms of the graph that its conditions have, and the texts that it writes out."""
    terms = {term for test in parts_of(selection, OneOf, nested=True) for term in test.terms}
    texts = [constant.text for constant in parts_of(selection, Constant, nested=True)]
    texts += (test.pattern for test in parts_of(selection, Like, nested=True))
    return terms, texts


def _of_a_name(match: Match, relevance: Relevance) -> Cues:
    return dict.fromkeys(relevance.places_of(match), _A_GUESS if match.is_guess else 1)


def _of_a_text(text: str, relevance: Relevance) -> Cues:
    amounts = (dict.fromkeys(each.places, 1.0) for each in relevance.amounts if text.startswith(each.text))
    return joined([*amounts, *(dict(relevance.sentence.places_of(word)) for word in words(text))])


def _of_a_path(ref: Ref, relevance: Relevance, *, is_whole: bool = True) -> Iterator[Cues]:
    """Unless `is_whole`, only its last links count."""
    for node in ref.lineage if is_whole else ref.lineage[1:][-2:] or [ref]:
        if node.field:
            yield relevance.of(node.field)
        if node.is_thing:
            yield relevance.of(named_table(node.table))
        if node.steps and node.steps[-1].repeat:
            yield relevance.of_any_depth
        if node.steps and (place := relevance.languages.get(node.steps[-1].language)) is not None:
            yield {place: 1}


def _idle_conditions(selection: Selection, used: list[Match], relevance: Relevance) -> int:
    meant = {term for match in used for term in match.terms}
    tests = [test for test in parts_of(selection, OneOf, nested=True) if meant.isdisjoint(test.terms)]
    texts = [" ".join(term.value for term in test.terms) for test in tests]
    texts += (test.pattern for test in parts_of(selection, Like, nested=True))
    texts += (each.text for each in parts_of(list(parts_of(selection, Compare, nested=True)), Constant))
    return sum(not _of_a_text(text, relevance) for text in texts)


def _idle_presences(selection: Selection, relevance: Relevance) -> int:
    """The fields that it only wants to be there, or to be missing, with no word of the question for them."""
    in_use = set(parts_of((*selection.show, *selection.group, *selection.order), Ref))
    refs = set(parts_of(list(parts_of(selection.where, Present)), Ref)) - in_use

    def is_called_for(field: Field) -> bool:
        parts: list[Field | Table] = [
            field,
            *(table for table in relevance.view.tables if table.iri in field.targets),
        ]
        return any(relevance.has_a_word_for(part, _CALLED_FOR) for part in parts)

    return sum(not is_called_for(field) for field in {ref.field for ref in refs if ref.field})


def _idle_links(refs: Iterable[Ref], relevance: Relevance) -> int:
    """Those that pass through another thing, with no word of the question for them."""
    passed: set[Field] = set()
    for node in (node for ref in refs for node in ref.owner.lineage[1:-1] if node.table.has_names):
        cues = joined(_of_a_path(node, relevance, is_whole=False))
        if node.field and max(cues.values(), default=0) < _CALLED_FOR:
            passed.add(node.field)
    return len(passed)


def _by_word(cues: Cues, relevance: Relevance) -> dict[str, float]:
    """The question as a whole has the empty word."""
    found: dict[str, float] = {}
    for place, cue in cues.items():
        word = "" if place == WHOLE else relevance.sentence.words[place].plain
        found[word] = max(found.get(word, 0), round(cue, 2))
    return found
