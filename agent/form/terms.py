"""The terms of a question, as the model lists them, and how far something accounts for them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from triplescope.grounding.common.phrases import Sentence

_QUOTED = re.compile(r'["“”]([^"“”]+)["“”]')
_PLURAL = re.compile(r"[^sui]s\Z")
_ACCOUNTED_FOR = 0.5
_OF_AN_ORDINARY_WORD = 0.3
_MAX_TERMS = 8
Covers = Mapping[str, float]
"""By word, from 0 to 1."""


class Term(NamedTuple):
    text: str
    words: tuple[str, ...]
    """Those that the question has, less the slight ones."""
    is_name: bool
    ordinary: frozenset[str] = frozenset()
    """The words that the asker, who uses capitals, wrote without one. Models take many of those for names."""

    @property
    def is_plural(self) -> bool:
        """Terms are taken from the question as it is said in English."""
        return any(_PLURAL.search(word) for word in self.words)

    def lack(self, covers: Covers) -> float:
        """From 0 to 1. A name needs each of its words, and any other term one of them."""
        lacks = [max(1 - covers.get(word, 0) / _ACCOUNTED_FOR, 0) for word in self.words]
        if not self.is_name:
            return min(lacks)
        if self.ordinary.issuperset(self.words) and min(lacks) == 0:  # An “arctic tern” is not any tern.
            return max(lacks)
        shares = (_OF_AN_ORDINARY_WORD if word in self.ordinary else 1 for word in self.words)
        return max(lack * share for lack, share in zip(lacks, shares, strict=True))


@dataclass(frozen=True)
class Terms:
    asked: Term | None
    """What the question asks for."""
    names: tuple[Term, ...]
    others: tuple[Term, ...]

    @property
    def words(self) -> set[str]:
        return {word for term in filter(None, (self.asked, *self.names, *self.others)) for word in term.words}

    def name_lack(self, covers: Covers, renamed: int) -> float:
        """Of the name that lacks most. `renamed` of them may be covered in another wording."""
        lacks = sorted((name.lack(covers) for name in self.names), reverse=True)
        return next(iter(lacks[renamed:]), 0)


def telling_words(text: str) -> set[str]:
    return {word.plain for word in Sentence(text).words if not word.is_slight}


def terms_in(reply: str, question: str, told: str = "") -> Terms:
    """The model's own words are passed over, and so are those that the user has `told` the meaning of."""
    asked, explained = Sentence(question).words, Sentence(told)
    telling = {word for word in telling_words(question) if not explained.places_of(word)}
    marked = {w.plain: question[w.start : w.end] for w in asked if w.is_marked and w.plain[:1].isalpha()}

    uses_capitals = not question.partition("\n")[0].islower()
    ordinary = frozenset(telling - {w.plain for w in asked if w.is_marked} if uses_capitals else ())

    def term(text: str, *, is_name: bool) -> Term:
        said = tuple(word.plain for word in Sentence(text).words if word.plain in telling)
        return Term(text.strip(), said, is_name, ordinary)

    line = reply.strip().partition("\n")[0]
    quoted = [term(text, is_name=True) for text in _QUOTED.findall(line)[:_MAX_TERMS]]
    # A model also quotes phrases of its own making, such as “Ann Lee's office”.
    in_order = f" {' '.join(word.plain for word in asked if word.plain in telling)} "
    names = [each for each in quoted if f" {' '.join(each.words)} " in in_order]
    first, *others = (term(text, is_name=False) for text in _QUOTED.sub("", line).split(";")[:_MAX_TERMS])
    # The model may leave out the quotes where the question's capitals show a name.
    for each in (first, *others, *(each for each in quoted if each not in names)):
        capitals = [word for word in each.words if word in marked]
        names.append(Term(" ".join(marked[word] for word in capitals), tuple(capitals), True))
    return Terms(
        first if first.words else None,
        tuple(each for each in names if each.words),
        tuple(each for each in others if each.words),
    )
