"""Where a sentence has a stored text, whole or in part. Nothing here depends on the sentence's language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from triplescope.grounding.common.matching import CAMEL_BREAK, plain_words, words

MAX_WORDS = 120
SHORT_WORD = 3
"""In most languages, the words that only join others are no longer than this."""
PLURAL = 0.97
SWAPPED = 0.9
"""Two letters changed places. That seldom makes another word, as other slips may."""
_INFLECTED = 0.8
_MISSPELT = 0.78
_LONGEST_RUN = 12
_FITS_EACH = 12
_PLURAL_ENDINGS = {("", "s"), ("", "es"), ("y", "ies")}
_LETTERS = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963])+")
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]+"|'.+?'|[“„][^“”]+[“”]|‘.+?’|«[^»]+»|`[^`]+`)(?!\w)|「[^」]+」""")
# The full stop of a short word with a capital, such as “Dr.”, ends no sentence.
_SENTENCE_START = re.compile(r"(?:\A|(?<!\b[A-Z])(?<!\b[A-Z]\w)(?<!\b[A-Z]\w\w)\.\s|[?!¿¡\n])\W*\Z")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|,\s*\d{3,4}\s*[-–]\s*(?:\d{3,4})?\W*\Z")
_SEGMENT_BREAK = re.compile(r"[,;:.]\s|\s[-–—/|]\s|--|—")
_Item = TypeVar("_Item")


class Word(NamedTuple):
    plain: str
    start: int
    end: int
    is_marked: bool
    """It is written as a name is: with a digit, in quotes, or with a capital that starts no sentence."""

    @property
    def is_slight(self) -> bool:
        return len(self.plain) <= SHORT_WORD and self.plain.isascii() and not self.is_marked


class Fit(NamedTuple):
    """A run of a sentence's words that stands for a stored text."""

    first: int
    last: int
    quality: float
    """From 0 to 1. Only the same letters in the same order give 1."""
    is_whole: bool
    is_guess: bool
    is_segment: bool = False
    """It is several words, and all that the text has between two stops, as in “Spain. Royal Mint (1718-)”."""

    @property
    def places(self) -> range:
        return range(self.first, self.last + 1)


@lru_cache(maxsize=50_000)
def word_fit(typed: str, stored: str) -> float:
    """1 for the same word; less for a plural, another ending or a slip; else 0. Iran is not Iraq."""
    if typed == stored:
        return 1.0
    if typed[0] != stored[0] or abs(len(typed) - len(stored)) > 3 or not (typed + stored).isalpha():
        return 0.0
    shorter, longer = sorted((typed, stored), key=len)
    shared = next((n for n, letter in enumerate(shorter) if letter != longer[n]), len(shorter))
    endings = shorter[shared:], longer[shared:]
    if shared >= 3 and endings in _PLURAL_ENDINGS:
        return PLURAL
    if shared >= 4 and not endings[0] and len(endings[1]) <= min(3, shared - 3):
        return _INFLECTED
    if shared >= 5 and len(endings[0]) == 1 and len(endings[1]) <= 3:
        return _MISSPELT

    from rapidfuzz.distance import OSA

    slips = OSA.distance(typed, stored, score_cutoff=2)
    is_swap = sorted(typed) == sorted(stored)
    if slips == 1 and len(longer) >= 6:
        return SWAPPED if is_swap else _MISSPELT
    if slips == 1 and len(shorter) >= 4 and is_swap:
        return _MISSPELT
    return _MISSPELT - 0.1 if slips == 2 and len(shorter) >= 9 and shared >= 3 else 0.0


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = text
        self.quotes = [match.span() for match in _QUOTED.finditer(text)]
        self.words = list(self._split())[:MAX_WORDS]
        self._places: dict[str, list[tuple[int, float]]] = {}

    def _split(self) -> Iterator[Word]:
        is_shouted = self.text.isupper() and " " in self.text
        for match in _LETTERS.finditer(self.text):
            written, start = match[0], match.start()
            if _SENTENCE_START.search(self.text[max(0, start - 16) : start]) and written.istitle():
                has_capital = False
            else:
                has_capital = written != written.lower() and not is_shouted
            is_quoted = any(left < start < right for left, right in self.quotes)
            is_marked = has_capital or is_quoted or any(map(str.isdigit, written))
            # The s of “VAVs” starts no new word.
            is_plural = written[:-1].isupper() and written.endswith("s")
            for piece in [written] if is_plural else CAMEL_BREAK.split(written):
                parts = plain_words(piece)
                for part in parts:
                    end = start + (len(piece) if len(parts) == 1 else len(part))
                    yield Word(part, start, min(end, match.end()), is_marked)
                    start = end

    def span(self, fit: Fit) -> tuple[int, int]:
        start, end = self.words[fit.first].start, self.words[fit.last].end
        inside = self.text[start:end]
        if inside.count("(") > inside.count(")") and self.text[end : end + 1] == ")":
            end += 1
        return start, end

    def is_quoted(self, fit: Fit) -> bool:
        """Whether these words are all that a pair of quotes holds."""
        start, end = self.span(fit)
        return any(0 < start - left <= 2 and 0 < right - end <= 3 for left, right in self.quotes)

    @cached_property
    def runs(self) -> dict[str, list[tuple[int, int]]]:
        """Each run of words, without its spaces, with the places of its first and last word."""
        found: dict[str, list[tuple[int, int]]] = {}
        for first in range(len(self.words)):
            joined = ""
            for last, word in enumerate(self.words[first : first + _LONGEST_RUN], first):
                joined += word.plain
                found.setdefault(joined, []).append((first, last))
        return found

    def places_of(self, stored: str) -> list[tuple[int, float]]:
        """The places of the words that fit a stored word, each with how well."""
        if stored not in self._places:
            fits = ((place, word_fit(word.plain, stored)) for place, word in enumerate(self.words))
            self._places[stored] = [(place, fit) for place, fit in fits if fit]
        return self._places[stored]

    def fits(self, text: str) -> list[Fit]:
        name = _name(text)
        same = [Fit(*run, 1.0, True, False) for run in self.runs.get("".join(name.words), ())]
        same = [fit for fit in same if not self._joins_by_chance(fit, name)]
        found = (self._fit(name, run) for run in self._runs_of(name))
        taken = {place for fit in same for place in fit.places}
        return [*same, *(fit for fit in found if fit and taken.isdisjoint(fit.places))]

    def _joins_by_chance(self, fit: Fit, name: "_Name") -> bool:
        """As “is a” does to “ISA”, and “1.5” to “15”."""
        typed = self.words[fit.first : fit.last + 1]
        if tuple(word.plain for word in typed) == name.words:
            return False
        is_number = all(word.plain.isdigit() for word in typed)
        return is_number or (len(typed) > len(name.words) and (typed[0].is_slight or typed[-1].is_slight))

    def _runs_of(self, name: "_Name") -> Iterator[dict[int, tuple[int, float]]]:
        """Groups of nearby words that fit the name's. Each maps a place there to one here, and its fit."""
        options: dict[int, list[tuple[float, int]]] = {}
        for index, stored in enumerate(name.words):
            for place, fit in self.places_of(stored):
                options.setdefault(place, []).append((-fit, index))
        run: dict[int, tuple[int, float]] = {}
        last = 0
        for place in sorted(options):
            free = [option for option in options[place] if option[1] not in run]
            between = self.words[last + 1 : place]
            is_near = len(between) <= 2 and all(word.is_slight for word in between)
            if run and not (free and is_near):
                yield run
                run, free = {}, options[place]
            fit, index = min(free)
            run[index], last = (place, -fit), place
        if run:
            yield run

    def _fit(self, name: "_Name", run: dict[int, tuple[int, float]]) -> Fit | None:
        is_whole = name.core <= run.keys()
        order = list(run)
        for end in (0, -1):
            while order and self.words[run[order[end]][0]].is_slight:
                if is_whole and order[end] in name.core:
                    break
                order.pop(end)
        if name.core.isdisjoint(order):
            return None
        first, last = run[order[0]][0], run[order[-1]][0]
        letters = sum(len(name.words[index]) for index in order)
        spelling = sum(len(name.words[index]) * run[index][1] for index in order) / letters
        skipped = last - first + 1 - len(order)
        quality = spelling * 0.93**skipped
        if order != sorted(order):
            quality *= 0.98 if name.is_inverted else 0.92
        if is_whole:
            is_guess = any(run[index][1] < PLURAL for index in order)
            return Fit(
                first, last, quality * (0.99 if len(order) == len(name.words) else 0.97), True, is_guess
            )
        quality *= spelling  # A part that is also misspelt says little.
        share = sum(len(name.words[index]) for index in name.core.intersection(order)) / name.letters
        # The loop above may have cut a short word from a segment's end.
        segments = [segment for segment in name.segments if segment <= run.keys() and segment & set(order)]
        if any(len(segment.intersection(order)) > 1 for segment in segments):
            return Fit(first, last, quality * (0.72 + 0.18 * share), False, True, is_segment=True)
        return Fit(first, last, quality * min(0.85, (0.62 if segments else 0.5) + 0.35 * share), False, True)

    def best(self, texts: Iterable[tuple[_Item, str, float]], limit: int) -> list[_Item]:
        """Of items with a text and a weight, those that fit best, with a few for each run of words."""
        found = [
            (-fit.quality * weight, text, number, fit, item)
            for number, (item, text, weight) in enumerate(texts)
            for fit in self.fits(text)
        ]
        taken = Counter[tuple[int, int]]()
        kept: list[tuple[bool, int, _Item]] = []
        for *_, fit, item in sorted(found, key=lambda each: each[:3]):
            taken[fit.first, fit.last] += 1
            if taken[fit.first, fit.last] <= max(_FITS_EACH, limit // len(self.words)):
                kept.append((fit.is_guess, taken[fit.first, fit.last], item))
        return list(dict.fromkeys(item for *_, item in sorted(kept, key=lambda each: each[:2])))[:limit]

    def coverage(self, name: str) -> float:
        """The share of a name's letters that are in the sentence, wherever they are."""
        parts = _name(name).words
        if "".join(parts) in self.runs and len("".join(parts)) > SHORT_WORD:
            return 1.0
        fits = [max((fit for _, fit in self.places_of(part)), default=0.0) for part in parts]
        # A short word, such as the “has” of `hasPart`, counts only if the name has no other.
        telling = [pair for pair in zip(parts, fits, strict=True) if len(pair[0]) > SHORT_WORD]
        if not any(fit for _, fit in telling) and not all(fits):
            marked = {word.plain for word in self.words if word.is_marked}
            fits = [fit if part in marked else 0 for part, fit in zip(parts, fits, strict=True)]
        return _share(parts, fits)


def _share(parts: Sequence[str], fits: Sequence[float]) -> float:
    weights = [len(part) if len(part) > SHORT_WORD else 1 for part in parts]
    covered = sum(weight * (1 if fit >= PLURAL else fit) for weight, fit in zip(weights, fits, strict=True))
    return covered / max(sum(weights), 1)


class _Name(NamedTuple):
    words: tuple[str, ...]
    core: frozenset[int]
    """The places of the words that are not in brackets, or the years of a life."""
    letters: int
    segments: tuple[frozenset[int], ...]
    """The core's parts between commas, colons and dashes."""
    is_inverted: bool


@lru_cache(maxsize=10_000)
def _name(text: str) -> _Name:
    found: list[str] = []
    segments: list[frozenset[int]] = []
    start = 0
    for end, after in [*(aside.span() for aside in _ASIDE.finditer(text)), (len(text), len(text))]:
        for segment in _SEGMENT_BREAK.split(text[start:end]):
            if more := words(segment):
                segments.append(frozenset(range(len(found), len(found) + len(more))))
                found += more
        found += words(text[end:after])
        start = after
    core = frozenset().union(*segments) or frozenset(range(len(found)))
    return _Name(tuple(found), core, sum(len(found[index]) for index in core), tuple(segments), "," in text)
