"""Which resources are worth comparing: only those that share a key, and never all pairs."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cache
from itertools import combinations, compress
from typing import Literal, NamedTuple

from triplescope.grounding.common.matching import plain_words
from triplescope.grounding.curation.audit.spelling import is_slip
from triplescope.grounding.model.terms import Term

SMALL_BLOCK = 6
"""In a block of up to this many, each is compared with each."""
_LONGEST_NAME = 200
_WINDOW = 2
_DIGIT = re.compile(r"\d")
_SIGNS = re.compile(r"[+#*<>=%±′']+(?!\w)|(?<!\w)[-+<>](?=\d)")
_DIGIT_OR_SIGN = re.compile(r"[\d+#*<>=%±′']")
Facts = Mapping[str, set[Term]]
"""A resource's values by property."""


class Value(NamedTuple):
    """A name or an identifier of a resource."""

    subject: Term
    property: Term
    value: Term


class Block(NamedTuple):
    shared: Literal["name", "near name", "identifier"]
    members: list[Value]
    """One for each resource."""


def name_key(text: str) -> str:
    """The same for names that differ in case, accents, punctuation or word order. C and C++ stay apart."""
    words = plain_words(text)
    if len(text) <= 3:  # Case tells symbols apart, such as mW and MW.
        return text.strip() if words else ""
    if not words or not _DIGIT_OR_SIGN.search(text):
        return " ".join(sorted(words))
    return " ".join([*(words if _DIGIT.search(text) else sorted(words)), *_SIGNS.findall(text)])


def _grouped(keyed: Iterable[tuple[Hashable, Value]]) -> dict[Hashable, list[Value]]:
    """The groups that have several resources, with the first value of each. Most keys come only once."""
    firsts: dict[Hashable, Value] = {}
    groups: dict[Hashable, dict[Term, Value]] = {}
    for key, one in keyed:
        if (first := firsts.setdefault(key, one)) is not one:
            groups.setdefault(key, {first.subject: first}).setdefault(one.subject, one)
    return {key: list(members.values()) for key, members in groups.items() if len(members) > 1}


def by_identifier(identifiers: Iterable[Value]) -> Iterator[Block]:
    groups = _grouped(
        ((one.property, one.value.value), one) for one in identifiers if one.value.value.strip()
    )
    return (Block("identifier", members) for members in groups.values() if len(members) <= SMALL_BLOCK)


def by_name(names: Iterable[Value]) -> Iterator[Block]:
    """Text with no language tag is taken for English."""
    key_of = cache(name_key)
    keyed = [
        ((one.value.language.partition("-")[0].lower() or "en", key), one)
        for one in names
        if len(one.value.value) <= _LONGEST_NAME and (key := key_of(one.value.value))
    ]
    yield from (Block("name", members) for members in _grouped(keyed).values())
    yield from _by_typo({(key[0], one.value.value.casefold()): one for key, one in keyed})


def _by_typo(names: Mapping[tuple[str, str], Value]) -> Iterator[Block]:
    """Sorted neighbourhood: names with a late typo sort together, and with an early one backwards."""
    from rapidfuzz.distance.OSA import distance

    by_language: defaultdict[str, list[str]] = defaultdict(list)
    for language, text in names:
        by_language[language].append(text)
    for language, texts in sorted(by_language.items()):
        for ordered in (sorted(texts), sorted(texts, key=lambda text: text[::-1])):
            for offset in range(1, _WINDOW + 1):
                neighbours = zip(ordered, ordered[offset:], strict=False)
                are_near = map((1).__eq__, map(distance, ordered, ordered[offset:]))
                for ours, theirs in compress(neighbours, are_near):
                    one, other = names[language, ours], names[language, theirs]
                    if one.subject != other.subject and is_slip(ours, theirs):
                        yield Block("near name", [one, other])


def pairs_in(block: Block, facts: Mapping[Term, Facts]) -> Iterator[tuple[Value, Value]]:
    """Where many share a name, two are compared only if they share a rare value too, or all their facts."""
    members = sorted(block.members, key=lambda one: one.subject.value)
    if len(members) <= SMALL_BLOCK:
        yield from combinations(members, 2)
        return
    stated = {
        one: frozenset((name, value) for name, values in facts[one.subject].items() for value in values)
        for one in members
    }
    for alike in _grouped((fact, one) for one in members for fact in stated[one]).values():
        yield from combinations(alike, 2) if len(alike) <= SMALL_BLOCK // 2 else ()
    for first, *copies in _grouped((stated[one], one) for one in members).values():
        yield from ((first, copy) for copy in copies)
