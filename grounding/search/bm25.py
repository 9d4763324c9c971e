"""BM25 over a few thousand short texts. An unfinished or misspelt word counts too, for less."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile

from triplescope.grounding.common.matching import words

_K1, _B = 1.2, 0.75
_UNFINISHED, _MISSPELT = 0.7, 0.6
JOINING_WORDS = frozenset({"a", "an", "the", "of", "in", "is", "was", "has", "to", "for", "by", "and", "or"})
"""They say nothing in a term's name."""
STOP_WORDS = JOINING_WORDS | frozenset(
    """about all also any are as at be been between both but can could did do does each every find from get
    give had have how i if it its list me more most much many my need no not on our please return show tell
    than that their them there these they this those us we were what when where which who whom whose why will
    with would you""".split()  # noqa: SIM905
)
"""They say nothing of an English question's subject."""


def stem(word: str) -> str:
    """Strips a plural ending. Other endings are left to prefix matching and embeddings."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def content_words(text: str) -> list[str]:
    return list(dict.fromkeys(stem(word) for word in words(text) if word not in STOP_WORDS and len(word) > 1))


class Bm25:
    def __init__(self, documents: Sequence[Mapping[str, float]]) -> None:
        """Each document gives the weight of each of its words."""
        lengths = [sum(document.values()) for document in documents]
        average = sum(lengths) / max(len(lengths), 1) or 1
        self._postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for place, document in enumerate(documents):
            damping = _K1 * (1 - _B + _B * lengths[place] / average)
            for word, weight in document.items():
                self._postings[word][place] = weight * (_K1 + 1) / (weight + damping)
        self._words = sorted(self._postings)
        self._size = len(documents)

    def scores(self, typed: Sequence[str]) -> dict[int, float]:
        totals: defaultdict[int, float] = defaultdict(float)
        for word in [word for word in typed if word not in JOINING_WORDS] or typed:
            best: dict[int, float] = {}
            for form, share in self._forms(stem(word)).items():
                for place, score in self._postings.get(form, {}).items():
                    best[place] = max(best.get(place, 0), share * score)
            rarity = math.log(1 + (self._size - len(best) + 0.5) / (len(best) + 0.5))
            for place, score in best.items():
                totals[place] += rarity * score
        return dict(totals)

    def _forms(self, word: str) -> dict[str, float]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        near = (
            process.extract(word, self._words, scorer=OSA.distance, score_cutoff=1) if len(word) > 3 else []
        )
        longer = takewhile(
            lambda other: other.startswith(word), self._words[bisect_left(self._words, word) :]
        )
        return {other: _MISSPELT for other, *_ in near} | dict.fromkeys(longer, _UNFINISHED) | {word: 1.0}
