"""How much a table or a field has to do with a question, by its words and by their meaning."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import PLURAL, SHORT_WORD, Sentence, Word
from triplescope.grounding.model.vocabularies import GLOSSES
from triplescope.grounding.query.amounts import amounts_in
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.glosses import AT_ANY_DEPTH, AT_ANY_DEPTH_AS_SPELT, words_for
from triplescope.grounding.query.languages import named_languages
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.query.words import called

Cues = dict[int, float]
"""By the place of a word in the question, how well something stands for it, from 0 to 1."""

WHOLE = -1
"""The place of the question as a whole."""
_SURE_NAME = 0.7
_LEAD_IN = re.compile(r"(?m)^[^?\n]*\w{4}[.!:](?= +\W?\w[^\n]*\?)")
"""Statements that a question follows on the same line."""
_ASIDE = 0.4
_CALLED_FOR = 0.5
_GLOSS = 0.7
"""A gloss counts less than a property's own name."""
_MAX_WORDS = 20
_MAX_NAMES = 3_000
_NEAR_A_WORD = 8
_BESIDE_THE_SAME_WORD = 0.6
_INITIALS = range(3, 6)
_NEAR_THE_WHOLE = 60


class Relevance:
    """It goes by the words alone, until names are `read` by an embedding model."""

    def __init__(self, view: View, question: str, named: Sequence[Match] = (), gist: str = "") -> None:
        """`gist` is the question without its idle talk, if that is known."""
        self.view, self.sentence = view, Sentence(question)
        self.names = list(dict.fromkeys(called(iri, view) for iri in view.vocabulary))[:_MAX_NAMES]
        sure = (match for match in named if match.score >= _SURE_NAME)
        self.in_names = {place for match in sure for place in self.places_of(match)}
        last_line = question.rfind("\n")
        self.reworded = {n for n, word in enumerate(self.sentence.words) if word.start < last_line}
        """If the question is said again on a second line, the places of its first wording."""
        left_out = self.in_names | self.reworded
        self._rest = {n: word.plain for n, word in enumerate(self.sentence.words) if n not in left_out}
        self.has_gist = bool(gist)
        self.asides = _left_out(self.sentence, gist) - self.reworded if gist else _asides(self.sentence)
        """The places of the words that are idle talk."""
        self.amounts = [
            each for each in amounts_in(self.sentence) if each.place in self._rest.keys() - self.asides
        ]
        """The numbers and dates that it states, and that are no part of a name."""
        self.near: dict[str, Cues] = {}
        """By name, the words that are close to it in meaning."""
        self._uses = Counter(word for name in self.names for word in set(words(name)))
        self._initials = dict(_initials(self.sentence))
        self._known: dict[str, Cues] = {}
        self._of_parts: dict[Table | Field, Cues] = {}
        fields = (field for table in view.tables for field in table.fields.values())
        tags = {tag for field in fields for tag in field.facts.base_languages} - {""}
        self.languages = named_languages(self.sentence, tags if len(tags) > 1 else ())
        """Of a graph in several, those that the question names."""

    async def read(self, texts: Iterable[str], *, is_brief: bool = False) -> None:
        """Compares names with the question and, unless `is_brief`, with each of its words."""
        names, ranker = list(dict.fromkeys(texts)), self.view.graph.ranker
        if not (names and self._rest):
            return
        asked = [word for place, word in self._rest.items() if place not in self.asides]
        whole = await ranker.nearest(
            " ".join(asked or self._rest.values()), names, _NEAR_THE_WHOLE, keep=not is_brief
        )
        self._known.clear()
        self._of_parts.clear()
        for number, cosine in whole.ranked:
            self.near.setdefault(names[number], {})[WHOLE] = max(1.5 * (cosine - 0.1), 0)
        if is_brief or whole.absent:
            return
        # People ask at the end, after their reasons.
        for place in [n for n, word in self._rest.items() if len(word) >= SHORT_WORD][-_MAX_WORDS:]:
            word = self._rest[place]
            share = _BESIDE_THE_SAME_WORD if word in self._uses else 1
            for number, cosine in (await ranker.nearest(word, names, _NEAR_A_WORD)).ranked:
                if cosine > 0.4:
                    self.near.setdefault(names[number], {})[place] = share * min(2 * (cosine - 0.4), 0.8)

    def of(self, part: Table | Field) -> Cues:
        if part not in self._of_parts:
            self._of_parts[part] = joined(self._cues_for(part)) if part.iri else {}
        return self._of_parts[part]

    def _cues_for(self, part: Table | Field) -> Iterator[Cues]:
        yield self.of_text(called(part.iri, self.view))
        if isinstance(part, Table):
            yield from map(self.of_text, (part.name, *part.aliases))
            nicknames = self.view.probed.nicknames.get(part.iri, ())
            yield from map(self._of_a_gloss, (*nicknames, *GLOSSES.get(part.iri, ())))
            return
        yield from map(self.of_text, (self.view.name_of(part.iri), *self.view.aliases.get(part.iri, ())))
        amount = self.view.amount_of(part)
        value = amount if amount and amount.kind is Kind.DATE else part
        yield {each.place: strength for each in self.amounts if (strength := each.suits(value))}
        yield from map(self._of_a_gloss, {*words_for(part), *words_for(value)})

    def _of_a_gloss(self, gloss: str) -> Cues:
        return {place: _GLOSS * strength for place, strength in self.of_text(gloss).items()}

    def of_text(self, name: str) -> Cues:
        if name not in self._known:
            by_words = self.by_words(name)
            cues = joined([by_words, self.near.get(name, {})])
            # A word that both wordings have counts once.
            if any(n not in self.reworded for n in by_words):
                cues = {n: each for n, each in cues.items() if n not in self.reworded}
            self._known[name] = {n: each * (_ASIDE if n in self.asides else 1) for n, each in cues.items()}
        return self._known[name]

    def unknown_runs(self, known: Iterable[int], is_name: Callable[[Word], bool]) -> list[str]:
        """The runs of words that seem to be names, and stand for nothing here or at the `known` places."""
        # Other languages give capitals to more than names.
        taken = {*known, *self.asides, *self.reworded, *self.languages.values()}
        taken.update(place for each in self.amounts for place in each.places)
        taken.update(place for name in self.names for place in self.by_words(name))

        def is_unknown(pair: tuple[int, Word]) -> bool:
            place, word = pair
            return is_name(word) and word.plain.isalpha() and place not in taken

        groups = groupby(enumerate(self.sentence.words), key=is_unknown)
        runs = ([word for _, word in run] for is_one, run in groups if is_one)
        texts = (self.sentence.text[run[0].start : run[-1].end] for run in runs)
        return [text for text in texts if len(text) > SHORT_WORD]

    @property
    def of_any_depth(self) -> Cues:
        """The words that ask for a link to be followed to its end."""
        cues = joined([*map(self.of_text, AT_ANY_DEPTH), *map(self.by_words, AT_ANY_DEPTH_AS_SPELT)])
        return {n: cue for n, cue in cues.items() if n not in (WHOLE, *self.asides) and cue >= _CALLED_FOR}

    def score(self, part: Table | Field) -> float:
        return sum(self.of(part).values())

    def has_a_word_for(self, part: Table | Field, least: float) -> bool:
        return any(cue >= least for place, cue in self.of(part).items() if place != WHOLE)

    def by_words(self, name: str) -> Cues:
        parts, found = words(name), Cues()
        telling = [part for part in parts if len(part) > SHORT_WORD] or parts
        share = self.sentence.coverage(name)
        for part in parts:
            found |= dict.fromkeys(self._initials.get(part, ()), _GLOSS)
        for part in telling:
            # A word that many names have, such as “date”, says less.
            rarity = 1 / (1 + 0.15 * math.log(max(self._uses[part], 1)))
            for place, fit in self.sentence.places_of(part):
                # Where the graph has “county”, that is no slip for “country”.
                if fit >= PLURAL or not self._is_another_word(place, part):
                    found[place] = max(found.get(place, 0), fit * (0.45 * rarity + 0.55 * share))
        return found

    def _is_another_word(self, place: int, stored: str) -> bool:
        typed = self.sentence.words[place].plain
        return typed in self._uses and not (typed.startswith(stored) or stored.startswith(typed))

    def places_of(self, match: Match) -> set[int]:
        start, end = match.span
        return {place for place, word in enumerate(self.sentence.words) if start <= word.start < end}


def _initials(sentence: Sentence) -> Iterator[tuple[str, range]]:
    """Of each few words in a row, as a property may be called GDP."""
    for size in _INITIALS:
        for first in range(len(sentence.words) - size + 1):
            run = sentence.words[first : first + size]
            if all(len(word.plain) > SHORT_WORD for word in run):
                yield "".join(word.plain[0] for word in run), range(first, first + size)


def _left_out(sentence: Sentence, gist: str) -> set[int]:
    kept = {place for word in words(gist) for place, fit in sentence.places_of(word) if fit >= PLURAL}
    return set(range(len(sentence.words))) - kept


def _asides(sentence: Sentence) -> set[int]:
    """The places of the words that only lead up to the question: those of its sentences but the last."""
    spans = [found.span() for found in _LEAD_IN.finditer(sentence.text)]
    return {
        n for n, word in enumerate(sentence.words) if any(start <= word.start < end for start, end in spans)
    }


def joined(each: Iterable[Cues]) -> Cues:
    """A word of the question counts once, however many things stand for it."""
    found = Cues()
    for cues in each:
        for place, strength in cues.items():
            found[place] = max(found.get(place, 0), strength)
    return found
