"""Pairs of resources that may be one thing. The audit names the likely ones, and a review has them all."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from triplescope.grounding.common.text import counted, site_of
from triplescope.grounding.curation.audit import blocking
from triplescope.grounding.curation.audit.blocking import SMALL_BLOCK, Block, Facts, Value
from triplescope.grounding.curation.audit.columns import (
    FEWEST,
    links_of,
    property_words,
    read_classes,
    read_literals,
)
from triplescope.grounding.curation.audit.context import Check, Clause, Scan, check
from triplescope.grounding.curation.audit.likeness import SAME_AS, Likeness, Weigher
from triplescope.grounding.curation.audit.ontology import TERM_KINDS, of_kinds
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.graph import values_blocks
from triplescope.grounding.model.terms import Term, iri, is_writable_iri
from triplescope.grounding.model.vocabularies import (
    CONTENTS,
    DEPRECATED,
    IDENTIFIERS,
    NAME_NODES,
    SURE_CONTENTS,
    SYNONYMS,
    VALUE_KINDS,
)
from triplescope.grounding.model.vocabulary import SKOS

CHECKS: list[Check] = []
_IDENTIFYING = re.compile(r"id|identifier|uuid|e?mail|mbox|orcid|isbn|issn|doi")
_NO_THINGS = frozenset({*VALUE_KINDS, *TERM_KINDS})
_MOST_READ, _MOST_READ_REMOTELY = 20_000, 2_000
_LIKELY, _POSSIBLE = 5.5, 2.0
_CLUE_WEIGHTS = {"name": 6.0, "identifier": 4.0, "near name": 2.0}
_COMMON_NAME, _OTHER_NAMES = 2.0, 1.5
_CLUES = {"name": "the same name", "near name": "names a letter apart", "identifier": "the same {}"}


class Match(NamedTuple):
    left: Value
    right: Value
    """With the name or identifier that brought them together."""
    score: float
    is_likely: bool
    why: str


class Matches(NamedTuple):
    found: list[Match]
    """The likeliest first."""
    facts: Mapping[Term, Facts]


async def read_facts(scan: Scan, subjects: Iterable[Term]) -> dict[Term, defaultdict[str, set[Term]]]:
    facts = {subject: defaultdict[str, set[Term]](set) for subject in subjects}
    # An endpoint may label its blank nodes anew in each reply.
    test = " FILTER(!isBlank(?value))" if scan.is_remote else ""
    for values in values_blocks("s", (one.value for one in facts), 100 if scan.is_remote else 2_000):
        for row in await scan.select("?s ?p ?value", f"{values} ?s ?p ?value{test}"):
            facts[row["s"]][row["p"].value].add(row["value"])
    return facts


async def _names(scan: Scan) -> list[Value]:
    """The names of IRIs. A thing that has none of its own has those of its name nodes."""
    literals = await scan.shared(read_literals)
    names = [
        Value(subject, link, value)
        for link in map(iri, scan.used(scan.summary.naming, SURE_CONTENTS))
        for subject, value in literals.get(link.value, ())
        if subject.is_iri
    ]
    if links := scan.used(NAME_NODES):
        named, texts = {one.subject for one in names}, defaultdict[Term, list[Term]](list)
        for node, text in (pair for name in CONTENTS for pair in literals.get(name, ())):
            texts[node].append(text)
        for name, pairs in (await links_of(scan, links, "FILTER(isIRI(?s))")).items():
            unnamed = (pair for pair in pairs if pair[0] not in named)
            names += (
                Value(owner, iri(name), text) for owner, node in unnamed for text in texts.get(node, ())
            )
    return names


def _identifying(scan: Scan) -> list[str]:
    """The properties that are named like an identifier, and whose values seldom repeat."""

    def is_unique(name: str) -> bool:
        counts = [use.values for _, use in scan.uses.get(name, ()) if use.values]
        return sum(one.distinct for one in counts) >= 0.9 * sum(one.triples for one in counts) - 1

    named = (name for name, words in property_words(scan).items() if any(map(_IDENTIFYING.fullmatch, words)))
    return list(filter(is_unique, scan.used(IDENTIFIERS, named)))


def _commonly_named(names: list[Value], blocks: list[Block], classes: Mapping[Term, str]) -> set[str]:
    """The classes in which it is usual to share a name."""
    named = Counter(classes.get(subject, "") for subject in {one.subject for one in names})
    later = {one.subject for block in blocks if block.shared == "name" for one in _repeats(block, classes)}
    repeats = Counter(classes.get(subject, "") for subject in later)
    return {kind for kind, count in repeats.items() if count > named[kind] / 5 + 1}


def _repeats(block: Block, classes: Mapping[Term, str]) -> Iterator[Value]:
    """The members that follow another of their class."""
    seen = set()
    for one in block.members:
        if (kind := classes.get(one.subject, "")) in seen:
            yield one
        seen.add(kind)


async def _left_over(scan: Scan, kinds: set[str]) -> set[Term]:
    """The few that nothing links to, in classes whose other instances all belong to something."""
    inward = Counter[str]()
    for use in (use for uses in scan.uses.values() for _, use in uses):
        inward.update({target.iri: target.count for target in use.targets if target.kind == "class"})
    owned = [
        k
        for k in sorted(kinds)
        if k in scan.classes and inward[k] >= max(0.9 * scan.classes[k].count, FEWEST)
    ]
    if not owned:
        return set()
    pattern = f"{of_kinds(scan, owned)} FILTER(isIRI(?s)) FILTER NOT EXISTS {{ ?holder ?link ?s }}"
    unlinked, classes = (
        {row["s"] for row in await scan.select("?s", pattern)},
        await scan.shared(read_classes),
    )
    sizes = Counter(classes.get(subject, "") for subject in unlinked)
    few = {kind for kind in owned if sizes[kind] <= max(scan.classes[kind].count / 50, 1)}
    return {subject for subject in unlinked if classes.get(subject) in few}


async def find_matches(scan: Scan, *, only_likely: bool = False, among: set[Term] | None = None) -> Matches:
    """With `among`, only those resources are compared."""
    classes, identifying = await scan.shared(read_classes), _identifying(scan)
    literals = await scan.shared(read_literals)
    deprecated = {
        s for name in DEPRECATED for s, flag in literals.get(name, ()) if flag.value.lower() in ("true", "1")
    }

    def is_compared(subject: Term) -> bool:
        is_chosen = among is None or subject in among
        return (
            is_chosen
            and subject.is_iri
            and subject not in deprecated
            and classes.get(subject) not in TERM_KINDS
        )

    names = [one for one in await _names(scan) if is_compared(one.subject)]
    blocks = await asyncio.to_thread(list, blocking.by_name(names))
    common = _commonly_named(names, blocks, classes)
    # Different things often have like names and measurements. Such a node is a copy only if it is spare.
    spare = await _left_over(scan, common | (_NO_THINGS & scan.classes.keys()))
    passed_over = _NO_THINGS | common if only_likely else _NO_THINGS
    keys = await links_of(scan, scan.used(SAME_AS, (name for name in identifying if scan.kinds(name)[""])))
    keys |= {name: literals[name] for name in identifying if name in literals and name not in keys}
    blocks += blocking.by_identifier(
        Value(s, iri(name), value)
        for name, pairs in keys.items()
        for s, value in pairs
        if is_compared(s)
        if value not in classes  # Two matches of one of the graph's own things say nothing new.
    )
    kept = []
    for block in blocks:
        members = [one for one in block.members if classes.get(one.subject, "") not in passed_over]
        if block.shared == "name" and any(one.subject in spare for one in block.members):
            kept.append(block)
        elif len(members) > 1:
            kept.append(block._replace(members=members))
    kept = _within_limit(scan, kept)
    facts = await read_facts(scan, (one.subject for block in kept for one in block.members))
    judge = _Judge(scan, Weigher(scan.summary, identifying), facts, classes, common, spare)
    found = [match for match in judge.matches(kept) if match.is_likely or not only_likely]
    found.sort(key=lambda m: (not m.is_likely, -m.score, m.left.subject.value, m.right.subject.value))
    return Matches(found, facts)


def _within_limit(scan: Scan, blocks: list[Block]) -> list[Block]:
    """The smallest blocks first, as a rare name says the most."""
    most, seen = _MOST_READ_REMOTELY if scan.is_remote else _MOST_READ, set[Term]()
    blocks = sorted(blocks, key=lambda block: (block.shared == "near name", len(block.members)))
    for number, block in enumerate(blocks):
        seen.update(one.subject for one in block.members)
        if len(seen) > most:
            scan.partial = f"only {number:,} of {len(blocks):,} sets with like names were compared"
            return blocks[:number]
    return blocks


class _Judge(NamedTuple):
    scan: Scan
    weigher: Weigher
    facts: Mapping[Term, Facts]
    classes: Mapping[Term, str]
    common: set[str]
    spare: set[Term]

    def matches(self, blocks: list[Block]) -> Iterator[Match]:
        clues: defaultdict[tuple[Term, Term], list[tuple[Block, Value, Value]]] = defaultdict(list)
        for block in blocks:
            for left, right in blocking.pairs_in(block, self.facts):
                clues[left.subject, right.subject].append((block, left, right))
        for (one, other), found in clues.items():
            if not (is_writable_iri(one.value) and is_writable_iri(other.value)):
                continue
            likeness = self.weigher.weigh(one, self.facts[one], other, self.facts[other])
            block, left, right = max(found, key=self._strength)
            if likeness and (match := self._match(block, left, right, likeness)):
                yield match

    def _strength(self, clue: tuple[Block, Value, Value]) -> tuple[float, str]:
        block, left, right = clue
        is_common = len(block.members) > SMALL_BLOCK or self.classes.get(left.subject, "") in self.common
        weight = _CLUE_WEIGHTS[block.shared]
        is_synonym = left.property.value in SYNONYMS or right.property.value in SYNONYMS
        if (is_common or is_synonym) and block.shared != "identifier":
            weight *= _COMMON_NAME / _CLUE_WEIGHTS["name"]
        return weight, left.value.value

    def _match(self, block: Block, left: Value, right: Value, likeness: Likeness) -> Match | None:
        score = self._strength((block, left, right))[0] + likeness.weight
        if likeness.are_named_apart and block.shared != "near name":
            score -= _OTHER_NAMES
        if likeness.is_copy and (left.subject in self.spare) != (right.subject in self.spare):
            return Match(left, right, max(score, _LIKELY), True, "the same facts, and nothing links to one")
        if score < _POSSIBLE or not _NO_THINGS.isdisjoint(self.classes.get(v.subject) for v in (left, right)):
            return None
        clue = _CLUES[block.shared].format(self.scan.prefixes.shorten(left.property.value))
        if left.property.value in SYNONYMS or right.property.value in SYNONYMS:
            clue = "another name of one is like a name of the other"
        compared = likeness.agreeing + likeness.conflicting
        if likeness.is_copy and compared:
            why = f"{clue}, and all the same facts"
        elif compared:
            others = counted(compared, "other property", "other properties")
            why = f"{clue}; they agree in {likeness.agreeing} of {others}"
        else:
            why = f"{clue}, and no fact that tells them apart"
        # Neighbours in a list agree in much, so a typo needs them to agree in all.
        most_conflicts = 0 if block.shared == "near name" else compared / 4
        is_likely = score >= _LIKELY and likeness.conflicting <= most_conflicts
        # A name alone is enough only if no third has it, and one maker minted both: many pages are "Home".
        is_one_maker = site_of(left.subject.value) == site_of(right.subject.value)
        is_backed = bool(likeness.agreeing) or (len(block.members) == 2 and is_one_maker)
        return Match(left, right, score, is_likely and is_backed, why)


@check(
    CHECKS,
    "near-duplicate-entities",
    "warning",
    "Entities with nearly the same name, and mostly the same facts",
    "One thing under two IRIs is counted twice, and its links are split between them.",
)
async def near_duplicate_entities(scan: Scan) -> list[Clause]:
    matches, concept = await find_matches(scan, only_likely=True), iri(SKOS + "Concept")

    def has_own_finding(match: Match) -> bool:
        is_concept = any(concept in matches.facts[match.left.subject].get(p, ()) for p in scan.summary.typing)
        is_same = match.left.value.value.casefold() == match.right.value.value.casefold()
        return match.left.property.value in IDENTIFIERS or (is_concept and is_same)

    cases = [
        Offender(one.subject, one.property, one.value, "like", other.subject)
        for match in matches.found
        if not has_own_finding(match)
        for one, other in ((match.left, match.right), (match.right, match.left))
    ]
    if not cases:
        return []
    subjects = scan.named("?s ?other", ((one.subject, one.other or one.subject) for one in cases))
    return [Clause(pattern, found=cases) for pattern in subjects]
