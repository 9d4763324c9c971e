"""The words of a question, and how well they name a class or a field."""

import re
from functools import cached_property

from triplescope.grounding.common.matching import plain_words, words
from triplescope.grounding.context.relevance import STOP_WORDS
from triplescope.grounding.search.bm25 import stem

_FILLERS = frozenset({"has", "is", "of", "ref", "by", "in", "for", "to", "the"})
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SAME_START = 5
_NEGATION = (
    r"\b(no|not|never|none|nobody|neither|nor|without|except|exclud\w*|lack\w*|miss\w*|un\w+ed)\b|n['’]t\b"
)
_OPERATION = (
    r"\b(how (many|much)|number of|count|total|sum|average|mean|m(ax|in)(imum)?|most|least|\w{3,}est"
    r"|than|top|first|last|sort\w*|order\w*)\b"
)
_YES_OR_NO = re.compile(r"(?i)\W*(is|are|was|were|do|does|did|has|have)\b(?! you\b)")
_ASKS_FOR_MORE = re.compile(
    r"(?i)\b(which|what|who|list|show)\b[^?]*$(?<!\?)|[?,.] *(and |if so,? )?(which|what|who|list|show)\b"
)


def name_words(name: str) -> list[str]:
    found = [stem(word) for word in words(name)]
    return [word for word in found if word not in _FILLERS] or found


def is_same_word(a: str, b: str) -> bool:
    """The same but for an ending, as “expert” and “expertise”, or “manages” and “manager”."""
    shortest = min(len(a), len(b))
    size = max(_SAME_START, shortest - 2) if shortest >= _SAME_START else shortest
    return a == b or (shortest >= 4 and a[:size] == b[:size] and (shortest > 4 or abs(len(a) - len(b)) <= 3))


class Question:
    def __init__(self, own: str, earlier: str = "") -> None:
        """The words of an `earlier` question count too, for one that follows it up."""
        self.own = own
        self.text = text = f"{earlier} {own}".strip()
        self.words = [stem(word) for word in plain_words(text)]
        self._capitals = {found.lower() for found in re.findall(r"\b([A-Z]{2,6})s?\b", text)}

    @cached_property
    def content(self) -> list[str]:
        plain = plain_words(self.text)
        return list(dict.fromkeys(stem(word) for word in plain if word not in STOP_WORDS and len(word) > 1))

    @cached_property
    def numbers(self) -> set[float]:
        digits = re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", self.text))
        return {*map(float, digits), *(float(n) for n, word in enumerate(_NUMBERS) if word in self.words)}

    @property
    def is_yes_or_no(self) -> bool:
        return bool(_YES_OR_NO.match(self.own)) and not _ASKS_FOR_MORE.search(self.own)

    @property
    def has_negation(self) -> bool:
        return self.says(_NEGATION)

    @property
    def has_operation(self) -> bool:
        """Whether it asks for more than a list: a total, a ranking, a comparison or an absence."""
        return self.says(_OPERATION) or self.has_negation

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def has(self, word: str) -> bool:
        return any(is_same_word(word, own) for own in self.words)

    def share_of(self, name: str) -> float:
        """The share of the name's words that the question has, spelt out or as initials."""
        parts = name_words(name)
        found = [self.has(part) for part in parts]
        initials = "".join(part[0] for part in parts)
        for capitals in self._capitals:
            if (start := initials.find(capitals)) >= 0 and len(capitals) >= max(2, len(parts) - 1):
                found[start : start + len(capitals)] = [True] * len(capitals)
        return sum(found) / len(parts) if parts else 0.0

    def spans_of(self, name: str, gap: int = 2) -> list[frozenset[int]]:
        """Each set of places that holds all the name's words, in any order, among up to `gap` others."""
        parts = name_words(name)
        initials = "".join(part[0] for part in parts)
        places = [[n for n, word in enumerate(self.words) if is_same_word(part, word)] for part in parts]
        for n, word in enumerate(self.words):
            if word in self._capitals and len(word) >= len(parts) - 1 and (start := initials.find(word)) >= 0:
                for own in places[start : start + len(word)]:
                    own.append(n)
        if not (parts and all(places)):
            return []
        # From each place of the last word, which says what kind of thing it is, the nearest of the others.
        spans = (
            frozenset(
                min(own, key=lambda n: abs(n - head + 0.6)) if head not in own else head for own in places
            )
            for head in places[-1]
        )
        size = len(plain_words(name)) if " " in name else len(parts)
        return [span for span in spans if max(span) - min(span) < size + gap]

    def places_of(self, name: str, gap: int = 2) -> frozenset[int]:
        return frozenset().union(*self.spans_of(name, gap))
