"""How well a name matches typed text, ignoring case, accents, word order and small typos."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import repeat, takewhile

CAMEL_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Scripts that put no spaces between words are matched a character at a time.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_TYPO_SIMILARITY = 0.7
_SWAPPED = 0.85
_LEAD = 14


def plain_words(text: str) -> list[str]:
    """Lower-case words without accents."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _unaccented(found[0]), text)
    return _WORD.findall(text.lower())


@lru_cache(maxsize=4_096)
def _unaccented(text: str) -> str:
    bare = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.category(c).startswith("M"))
    return "".join(bare).casefold().translate(_PLAIN)


def words(text: str) -> list[str]:
    """Like `plain_words`, and camelCase is split too."""
    return plain_words(CAMEL_BREAK.sub(" ", text))


def normalized_name(text: str) -> str:
    return "".join(plain_words(text))


def swaps(text: str) -> list[str]:
    """`text` with each pair of neighbouring characters exchanged."""
    return [text[:i] + text[i + 1] + text[i] + text[i + 2 :] for i in range(len(text) - 1)]


def similarity(text: str, name: str, *, every_word: bool = True) -> float:
    """How well `name` matches the typed `text`, from 0 to 1. Only the same letters in order give 1."""
    readings, swapped = _typed(text)
    present, joined = _named(name)
    if not readings[0] or not joined:
        return 0.5 if text.strip() and text.strip().casefold() in name.casefold() else 0.0
    if "".join(readings[0]) == joined:
        return 1.0
    best = _SWAPPED if joined in swapped else 0.0
    for wanted in readings:
        scored = (_word_score(word, present, joined) for word in wanted)
        scores = list(takewhile(bool, scored) if every_word else scored)
        if len(scores) == len(wanted):
            covered = min(1.0, sum(map(len, wanted)) / len(joined))
            best = max(best, sum(scores) / len(scores) * (0.7 + 0.28 * covered))
    return round(best, 3)


def has_typo(text: str, name: str) -> bool:
    """Whether a word of `text` is nowhere in `name` as it was typed."""
    (split, *_), joined = _typed(text)[0], _normalized(name)
    return not all(word in joined for word in split)


def excerpt(text: str, typed: str, length: int) -> str:
    """At most `length` characters of `text`, from shortly before the first of the typed words."""
    found = (re.search(re.escape(word), text, re.IGNORECASE) for word in typed.split())
    place = min((match.start() for match in found if match), default=0)
    if len(text) <= length or place < _LEAD * 2:
        return text[:length]
    start = text.find(" ", place - _LEAD, place) + 1 or place
    return "…" + text[start : start + length - 1]


@lru_cache(maxsize=16)
def _typed(text: str) -> tuple[list[list[str]], frozenset[str]]:
    split, plain = words(text), plain_words(text)
    return [split] if split == plain else [split, plain], frozenset(swaps("".join(plain)))


# Each key that is typed brings up many of the last key's names.
@lru_cache(maxsize=2_048)
def _named(name: str) -> tuple[str, str]:
    """A name's words between spaces, with camelCase both split and whole; and its letters with no spaces."""
    spaced = CAMEL_BREAK.sub(" ", name)
    split = plain_words(spaced)
    present = split if spaced == name else [*split, *plain_words(name)]
    return f" {' '.join(dict.fromkeys(present))} ", "".join(split)


_normalized = lru_cache(maxsize=2_048)(normalized_name)


# Only the last word changes from one key to the next.
@lru_cache(maxsize=4_096)
def _word_score(word: str, present: str, joined: str) -> float:
    if f" {word} " in present:
        return 1.0
    if f" {word}" in present:
        return 0.9
    inside = 0.6 if word in joined else 0.0
    if len(word) < 4 or word.isdigit():
        return inside
    others = present.split()
    nearest = _nearest(word, [*others, joined])
    if len(word) > 4:  # The word may also be unfinished.
        nearest = max(nearest, 0.9 * _nearest(word, [other[: len(word)] for other in others]))
    return max(inside, 0.8 * nearest if nearest >= _TYPO_SIMILARITY else 0.0)


def _nearest(word: str, others: list[str]) -> float:
    return max(map(_likeness(), repeat(word), others), default=0.0)


@cache
def _likeness() -> Callable[[str, str], float]:
    from rapidfuzz.distance import OSA

    return OSA.normalized_similarity
