"""The words of a question, and how well they name a class or a field."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from triplescope.grounding.common.matching import plain_words, words
from triplescope.grounding.context.relevance import STOP_WORDS
from triplescope.grounding.search.bm25 import stem

_Named = TypeVar("_Named")
_FILLERS = frozenset({"has", "is", "of", "ref", "by", "in", "for", "to", "the"})
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SAME_START = 5
_ENGLISH = r"\b(the|of|what|which|who|how|are|with|list|show|find|give|and|each|does|have|from)\b"
_NOT_SUPERLATIVES = "inter|for|requ|cont|harv|prot|sugg|inv|dig|manif|conqu|arr|hon|mod|pri|unr|\\w+w"
_SUPERLATIVE = rf"(?!(?:{_NOT_SUPERLATIVES})est\b)[a-z]{{3,}}est|(?:lo|fe|ne|slo|narro)west|best|worst"
_EXTREME = rf"{_SUPERLATIVE}|(?<!at )(?:most|least)"
_YES_OR_NO = re.compile(r"(?i)\W*(is|are|was|were|do|does|did|has|have)\b(?! you\b)")
_ASKS_FOR_MORE = re.compile(
    r"(?i)\b(which|what|who|list|show)\b[^?]*$(?<!\?)|[?,.] *(and |if so,? )?(which|what|who|list|show)\b"
)


class Cue(StrEnum):
    """The English words that call for a part of a form."""

    NEGATION = (
        r"\b(no|not|never|none|nobody|neither|nor|without|except|exclud\w*|lack\w*|miss\w*|non|cannot"
        r"|un(?!it)\w+ed|other than|besides|apart from|outside of)\b|n['’]t\b"
    )
    SUPERLATIVE = rf"\b({_EXTREME})\b"
    EXTREME = (
        rf"\b({_EXTREME}|m(ax|in)(im(um|al|a))?|top|bottom|first|last|peak|range"
        r"|than (\w+ ){0,2}(any|all|every))\b"
    )
    ORDER = (
        r"\b(sort|order(ed|ing)|in (\w+ ){0,3}order|order (by|them|of)|rank|ascending|descending|alphabetic)"
    )
    COUNT = (
        r"\b(how (many|much|often)|numbers?|count\w{0,2}(?<!y)|amount|most|least|fewe\w+|more|less|exactly"
        r"|only|single|one|multiple|several|common\w*|popular\w*|frequen\w+|total|times|twice|percent\w*|share"
        r"|(larg|small|bigg)est)\b"
    )
    SUM = r"\b(total\w*|sum\w*|how (many|much)|combined|altogether|overall|in all|cumulative|amount|most)\b"
    AVERAGE = r"\b(averages?|mean|avg|typical\w*)\b"
    COMPARISON = r"\b(than|above|below|over|under|exceed\w*|same|equal\w*|before|after|match\w*)\b"
    BOTH = r"\b(both|also|as well|same|share\w?)\b"
    EITHER = r"\b(or|either|and|any)\b|/"
    ARITHMETIC = (
        r"\b(differences?|ratios?|densit\w+|per|divided|multipl(y|ied)|times|plus|minus|percent\w*|volume|area"
        r"|margin|gap|profit|duration|revenue|sum of)\b"
    )
    TEXT = (
        r"\b(contain|includ|like|substring|word|letter|start|begin|end|mention|about|prefix|suffix"
        r"|in (its|their|the|his|her) \w*(name|title|text|description|label))"
    )
    EACH = r"\b(each|per|every|by (?!the\b)|different)\b"
    CHAIN = (
        r"\b(all|any|every|(in)?direct|transitive|recursive|chain|above|below|under"
        r"|\w+stream|ancest|descend)"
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
        """Without the digits of a code or an ordinal, such as B52 or 3rd."""
        text = re.sub(r"(?<=\d),(?=\d{3})|\b[^\W\d]+-?\d[\w-]*|\d+(st|nd|rd|th)\b", "", self.text)
        spelt = (float(n) for n, word in enumerate(_NUMBERS) if word in self.words)
        return {*map(float, re.findall(r"\d+(?:\.\d+)?", text)), *spelt}

    @property
    def is_yes_or_no(self) -> bool:
        return bool(_YES_OR_NO.match(self.own)) and not _ASKS_FOR_MORE.search(self.own)

    @property
    def has_negation(self) -> bool:
        return self.says(Cue.NEGATION)

    @property
    def has_operation(self) -> bool:
        """Whether it asks for more than a list: a total, a ranking, a comparison or an absence."""
        totals = r"\b(how (many|much)|number of|count|total|sum|than)\b"
        return self.may_need(totals, Cue.AVERAGE, Cue.EXTREME, Cue.ORDER, Cue.NEGATION)

    @cached_property
    def is_english(self) -> bool:
        """Or too short to tell."""
        return self.says(_ENGLISH) or (self.text.isascii() and len(self.words) < 5)

    def may_need(self, *cues: str) -> bool:
        """Nothing can be ruled out for a question in another language."""
        return not self.is_english or any(map(self.says, cues))

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def has(self, word: str) -> bool:
        return any(is_same_word(word, own) for own in self.words)

    def _share_within(self, compound: str) -> float:
        """For names that are run together, such as “birthyear”."""
        own = (word for word in self.content if len(word) > 3 or word == "id")
        size = sum(len(word) for word in own if compound.startswith(word) or compound.endswith(word))
        return 0 if not size else 1 if size >= len(compound) - 3 else 0.5

    def share_of(self, name: str) -> float:
        """The share of the name's words that the question has, spelt out or as initials."""
        parts = name_words(name)
        found = [1.0 if self.has(part) else self._share_within(part) for part in parts]
        initials = "".join(part[0] for part in parts)
        for capitals in self._capitals:
            if (start := initials.find(capitals)) >= 0 and len(capitals) >= max(2, len(parts) - 1):
                found[start : start + len(capitals)] = [1.0] * len(capitals)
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

    def longest_names(
        self, names: Mapping[_Named, str], taken: Iterable[int] = ()
    ) -> list[tuple[_Named, frozenset[int]]]:
        """Those that it has whole, with their places. A longer name takes the words of the shorter in it."""
        spans = [(key, span) for key, name in names.items() for span in self.spans_of(name)]
        spans.sort(key=lambda own: (-len(name_words(names[own[0]])), max(own[1]) - min(own[1])))
        found, used = dict[_Named, frozenset[int]](), set(taken)
        for key, span in spans:
            if span - used and key not in found:
                found[key] = span
                used |= span
        return list(found.items())
