"""Finding typos among names and values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from triplescope.grounding.common.matching import normalized_name, swaps

_SHORTEST = 5
_SHORTEST_WITH_A_WRONG_LETTER = 8


def slips(rare: Iterable[str], common: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs each `rare` text with a `common` one from which it differs by one typo."""
    index: defaultdict[str, list[str]] = defaultdict(list)
    for text in common:
        for key in _keys(text):
            index[key].append(text)
    for text in rare:
        near = (other for key in _keys(text) for other in index.get(key, ())[:20])
        if meant := next((other for other in near if is_slip(text.casefold(), other.casefold())), ""):
            yield text, meant


def _keys(text: str) -> list[str]:
    text = text.casefold()
    return [text, *(text[:n] + text[n + 1 :] for n in range(len(text)))] if len(text) >= _SHORTEST - 1 else []


def is_slip(text: str, meant: str) -> bool:
    ours, theirs = (re.split(r"([^\W\d_]+)", one) for one in (text, meant))
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < _SHORTEST or not (short + long).isalpha() or short[0] != long[0]:
        return False
    if len(short) < len(long):  # A letter more at the end makes another word, as a plural does.
        return short != long[:-1] or long[-1] == long[-2]
    wrong = sum(a != b for a, b in zip(short, long, strict=True))
    return short in swaps(long) or (wrong == 1 and len(long) >= _SHORTEST_WITH_A_WRONG_LETTER)


def nearest(name: str, names: Iterable[str]) -> tuple[str, bool]:
    """The one of `names` that `name` most likely misspells, if any is close; and whether that is certain."""
    from rapidfuzz.distance import OSA

    by_case = {
        normalized_name(other): other
        for other in sorted(names, key=lambda n: n[:1].isupper() == name[:1].isupper())
    }
    if (plain := normalized_name(name)) in by_case:
        return by_case[plain], True
    close = get_close_matches(plain, by_case, 5, 0.78)
    one_slip_away = [other for other in close if OSA.distance(plain, other) == 1]
    return by_case[(one_slip_away or close)[0]] if close else "", len(one_slip_away) == 1
