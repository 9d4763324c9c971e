"""The things that have some words within their name or description, where a question may ask for that."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triplescope.grounding.common.phrases import Word
from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.plans import named_table
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.model.vocabularies import CONTENTS, DEFINITIONS, LABELS, NAME_NODES, NOTES
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.glosses import NAMES
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.relevance import WHOLE, Relevance, joined
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.view import Table
from triplescope.grounding.query.words import called, noun_for

_CALLED_FOR = 0.85
_LIKELY_NAME = 0.45
_PROSE = frozenset({*DEFINITIONS, *NOTES})
_MAX_WORDS = 3
_TABLES = 3


class Search(NamedTuple):
    name: Ref
    text: str
    word: str
    """What the question calls a name, such as “title”."""

    @property
    def pattern(self) -> str:
        escaped = self.text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
        return f"%{escaped}%"

    @property
    def form(self) -> str:
        table = self.name.start.name
        return f"SELECT {table} FROM {table} WHERE {self.name} LIKE {in_quotes(self.pattern)}"

    @property
    def heading(self) -> str:
        return f"{noun_for(self.name.start)} with “{one_line(self.text, 36)}” in its {self.word}"


def searches_for(relevance: Relevance, named: Sequence[Match], tables: Sequence[Table]) -> Iterator[Search]:
    """Likeliest first. `tables` are those that the question may be about as a whole."""
    unmatched = _unmatched(relevance, named)
    yield from _in_names(relevance, named, unmatched, tables)
    # What is written as a name, and names nothing, may still be mentioned somewhere.
    for text in unmatched[:1]:
        for table in tables[:_TABLES]:
            notes = (each for each in table.fields.values() if each.iri in _PROSE and each.kind is Kind.TEXT)
            for note in sorted(notes, key=lambda each: (-relevance.score(each), -each.facts.triples))[:1]:
                yield Search(Ref(table).then(note), text, called(note.iri, table.view))


def _in_names(
    relevance: Relevance, named: Sequence[Match], unmatched: Sequence[str], tables: Sequence[Table]
) -> Iterator[Search]:
    cues = {word: relevance.of_text(word) for word in NAMES}
    places = {n for n, cue in joined(cues.values()).items() if n != WHOLE and cue >= _CALLED_FOR}
    places -= relevance.in_names
    matches = [m for m in named if relevance.places_of(m) and places.isdisjoint(relevance.places_of(m))]
    sentence = relevance.sentence
    texts = [sentence.text[left + 1 : right - 1] for left, right in sentence.quotes]
    texts += (*unmatched, *(match.phrase for match in matches))
    text = next(iter(texts), "").strip()
    if not (places and 0 < len(text.split()) <= _MAX_WORDS):
        return
    word = max(NAMES, key=lambda each: cues[each].get(max(places), 0))
    asked = [table for table in tables if relevance.has_a_word_for(table, _CALLED_FOR)]
    holding = (named_table(match.table) for match in matches if text.casefold() in match.phrase.casefold())
    for table in list(dict.fromkeys([*asked, *holding, *tables]))[:_TABLES]:
        names = sorted(_names_of(table), key=lambda ref: -relevance.score(ref.steps[0].field))
        yield from (Search(name, text, word) for name in names[:1])


def _unmatched(relevance: Relevance, named: Sequence[Match]) -> list[str]:
    """The runs of words in capitals, quotes or brackets that stand for no thing, class or property."""
    text = relevance.sentence.text

    def is_set_off(word: Word) -> bool:
        return word.is_marked or text[word.start - 1 : word.end + 1] == f"({text[word.start : word.end]})"

    known = (place for match in named if match.score >= _LIKELY_NAME for place in relevance.places_of(match))
    return relevance.unknown_runs(known, is_set_off)


def _names_of(table: Table) -> Iterator[Ref]:
    for field in table.fields.values():
        ref = Ref(table).then(field)
        if field.iri in NAME_NODES and ref.is_thing:
            yield from (ref.then(f) for f in ref.table.fields.values() if f.is_name or f.iri in CONTENTS)
        elif field == table.naming or (field.iri in LABELS and not ref.is_thing):
            yield ref
