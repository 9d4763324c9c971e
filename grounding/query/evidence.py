"""What tells a name in a question from an ordinary word that happens to be one."""

from collections import Counter

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import SHORT_WORD, SWAPPED, Fit, Sentence, word_fit
from triplescope.grounding.model.vocabularies import IDENTIFIERS, STRUCTURE_KINDS
from triplescope.grounding.model.vocabulary import OWL
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.holders import Meaning
from triplescope.grounding.query.view import Table, View, uses_of
from triplescope.grounding.search.mentions import text_of

_MANY_CODES = 1_000
_MOSTLY_TERMS = 2
_LONG_WORD = 7
_LONG_TEXT = 4
"""Times the words of the phrase."""


def table_names(table: Table) -> list[str]:
    return [table.name, *table.aliases]


def field_names(view: View, field: Field) -> list[str]:
    return [view.name_of(field.iri), *view.aliases.get(field.iri, ())] if field.iri else []


def _as_ordinary_words(phrase: str, stored: str) -> float:
    """A long text has any few words by chance, and so has a name whose words stand in another order."""
    typed, kept = words(phrase), words(stored)
    if len(kept) > _LONG_TEXT * len(typed):
        return 0.45
    in_order = iter(kept)
    telling = (word for word in typed if len(word) > SHORT_WORD)
    return 0.85 if all(any(word_fit(word, other) for other in in_order) for word in telling) else 0.55


def _is_an_ontology(view: View) -> bool:
    """Whether most of what it describes are terms, though it may have a few instances too."""
    counts = Counter[bool]()
    for table in view.tables:
        if table.iri in table.members and table.iri not in (*STRUCTURE_KINDS, OWL + "NamedIndividual"):
            counts[table.is_machinery] += view.entries[table.iri].count
    return counts[True] >= _MOSTLY_TERMS * counts[False]


class Evidence:
    """Quotes, capitals, the words around a phrase, and whether the schema has those words too."""

    def __init__(self, view: View, sentence: Sentence) -> None:
        self._sentence = sentence
        self._has_capitals = any(word.is_marked and word.plain.isalpha() for word in sentence.words)
        self._classes = {table: fits for table in view.tables if (fits := self._whole(table_names(table)))}
        self._properties = set(view.properties)
        fits = self._whole([name for each in view.properties for name in field_names(view, Field(each))])
        fits += (fit for each in self._classes.values() for fit in each)
        self._schema = {place for fit in fits for place in fit.places}
        self._vocabulary = set(view.vocabulary)
        data = [table for table in view.tables if table.iri in table.members and not table.is_machinery]
        self._of_data = {use.iri for table in data for entry in table.entries for use in uses_of(entry)}
        self._is_about_data = any(table.iri and not table.is_machinery for table in self._classes)
        names_terms = any(table.is_machinery for table in self._classes)
        self._is_about_terms = _is_an_ontology(view) or (names_terms and not self._is_about_data)

    def names(self, table: Table) -> bool:
        return table in self._classes

    def _whole(self, names: list[str]) -> list[Fit]:
        return [fit for name in names for fit in self._sentence.fits(name) if not fit.is_guess]

    def weight(self, meaning: Meaning, fit: Fit) -> float:
        """From 0 to 1: how sure it is that these words are meant as a name or a value."""
        if self._sentence.is_quoted(fit):
            return 1.0
        weight = self._as_written(meaning, fit)
        if self._is_beside_its_class(meaning, fit) and weight >= 0.3:
            weight = min(1.0, 1.4 * weight) if fit.is_guess else 1.0
        else:
            weight *= 0.92
        if self._is_cut_from_a_name(fit):
            weight *= 0.65
        if self._schema.issuperset(fit.places):
            weight *= 0.4 if fit.is_guess else 0.55
        if self._is_about_terms:
            # The name of a link that is in use is likelier to ask for that link than about it.
            return weight * (0.6 if meaning.term.value in self._properties else 1)
        if meaning.term.is_iri and meaning.term.value in self._vocabulary:
            return 0.0
        if self._is_of_the_ontology(meaning):
            weight *= 0.5 if self._is_about_data else 0.85
        return weight

    def _is_of_the_ontology(self, meaning: Meaning) -> bool:
        is_aside = meaning.field and not meaning.table.iri and meaning.field.iri not in self._of_data
        return meaning.table.is_machinery or bool(is_aside and not meaning.table.marker)

    def _as_written(self, meaning: Meaning, fit: Fit) -> float:
        typed = [self._sentence.words[place] for place in fit.places]
        stored = text_of(meaning.stored).strip()
        start, end = self._sentence.span(fit)
        phrase = self._sentence.text[start:end]
        if all(word.plain.isdigit() for word in typed):
            return self._as_number(meaning, fit, phrase)
        if len(phrase) == 1 and phrase.isascii():
            return 0.3 if phrase == stored and typed[0].is_marked else 0.0
        telling = [word for word in typed if not word.is_slight]
        if telling and all(word.is_marked for word in telling):
            return 1.0
        if len(telling) > 1 or (len(typed) > 1 and fit.is_whole and (telling or len(phrase) > 6)):
            if fit.is_whole or fit.is_segment:
                return 0.95
            return 0.85 if any(word.is_marked for word in typed) else _as_ordinary_words(phrase, stored)
        if not telling and (len(phrase) < SHORT_WORD or stored.isupper()):
            # “usa” may be a code, unless the writer uses capitals. Among thousands, “the” is a code too.
            may_be_code = len(phrase) == SHORT_WORD and meaning.table.count < _MANY_CODES
            return 0.45 if may_be_code and not self._has_capitals else 0.0
        is_same_case = phrase[0] == stored[0] or phrase[0].isupper()
        weight = 0.55 if self._has_capitals else 0.65
        if is_same_case and (telling or not self._has_capitals):
            weight = 0.8
        is_a_page = meaning.stored.is_iri and meaning.field and meaning.holders == 1
        if is_a_page and (phrase.islower() or fit.quality < 1):
            return 0.0  # Its address may end in any word.
        if meaning.stored.is_iri or (stored.isupper() and fit.quality < 1):
            weight *= 0.6 if stored.isupper() else 0.75
        may_be_another_word = fit.quality < 0.98 * SWAPPED or len(phrase) < len(stored) <= len(phrase) + 2
        # Few long words differ only in their middle, so that is a slip.
        is_a_slip = fit.is_whole and len(phrase) >= _LONG_WORD and phrase[-2:] == stored[-2:]
        return weight * (0.7 if may_be_another_word and not is_a_slip else 1.0)

    def _as_number(self, meaning: Meaning, fit: Fit, phrase: str) -> float:
        """A number is most often an amount or a year, and seldom a code."""
        field = meaning.field
        is_amount = field and field.kind in (Kind.NUMBER, Kind.DATE) and not field.facts.is_unique
        if fit.is_guess or is_amount:
            return 0.0
        if len(phrase) > 4:
            return 0.85
        if self._is_beside_its_class(meaning, fit):
            return 0.3
        return 0.5 if field and field.iri in IDENTIFIERS and len(phrase) > 1 else 0.0

    def _is_beside_its_class(self, meaning: Meaning, fit: Fit) -> bool:
        """As in “red river” and “order 1024”, but not “Colorado rivers”. A derived word, as in
        “german suppliers”, may be any of the class's values."""
        is_derived = fit.is_whole and fit.is_guess and meaning.field is not None
        is_name = not meaning.field or meaning.field.is_name or meaning.field.facts.is_unique
        return (is_name or is_derived) and any(
            (other.quality == 1 or is_derived)
            and (other.last + 1 == fit.first or other.first == fit.last + 1)
            for table, fits in self._classes.items()
            if table.members & meaning.classes
            for other in fits
        )

    def _is_cut_from_a_name(self, fit: Fit) -> bool:
        """As “Mexico” is from “New Mexico”, even if the graph has no such name."""
        typed, text = self._sentence.words, self._sentence.text
        for inside, outside in ((fit.first, fit.first - 1), (fit.last, fit.last + 1)):
            if outside in range(len(typed)) and outside not in self._schema:
                left, right = sorted((typed[inside], typed[outside]), key=lambda word: word.start)
                has_capitals = all(w.is_marked and text[w.start].isupper() for w in (left, right))
                if has_capitals and len(typed[outside].plain) > 1 and text[left.end : right.start] in " -":
                    return True
        return False
