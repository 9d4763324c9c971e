"""Terms that have another IRI in the new version: a namespace that moved, or a single renamed term.

Terms are strings as N-Triples writes them, but for properties, which are bare IRIs.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import NamedTuple

from triplescope.grounding.curation.comparison.entities import Delta, Fact
from triplescope.grounding.curation.model import NamespaceMove, TermCount
from triplescope.grounding.model.structures import Structure
from triplescope.grounding.model.vocabularies import DEFINITIONS

_FEWEST_MOVED = 2
_KEPT_SHARE = 0.9
"""The share of a term's triples that must come back under the new IRI."""
_SHARED_DESCRIPTION = 0.6
"""The share of two descriptions that must agree, if they have the same name or definition."""
_NAMESPACE_END = re.compile(r"[/#:]")
_ONLY_SCHEME = re.compile(r"[^:/#]*:/{0,2}")
UsedIn = Callable[[str, Collection[str]], set[str]]
"""Gives those of some IRIs that the version "old" or "new" has as a value."""


class Renames(NamedTuple):
    moves: list[NamespaceMove]
    singles: dict[str, str]
    """The old IRI of each term that was renamed on its own, by its new one."""
    new_names: dict[str, str]
    """The new IRI of every term of either kind, by its old one."""
    deltas: Sequence[Delta]
    """The changes, as if the old version had used the new IRIs."""


def find_renames(
    deltas: Sequence[Delta], properties: Sequence[TermCount], naming: Collection[str], used_in: UsedIn
) -> Renames:
    moves, moved = _moves(deltas, properties, naming, used_in)
    deltas = _renamed(deltas, moved)
    singles = _renamed_properties(deltas, properties)
    deltas = _renamed(deltas, singles)
    subjects = _renamed_subjects(deltas, naming)
    singles |= subjects
    return Renames(
        moves, {new: old for old, new in singles.items()}, moved | singles, _renamed(deltas, subjects)
    )


# Namespaces


def _moves(
    deltas: Sequence[Delta], properties: Sequence[TermCount], naming: Collection[str], used_in: UsedIn
) -> tuple[list[NamespaceMove], dict[str, str]]:
    before = {iri for delta in deltas for fact in delta.gone for iri in _iris_in(delta.iri, fact)}
    after = {iri for delta in deltas for fact in delta.come for iri in _iris_in(delta.iri, fact)}
    lasting = {delta.iri for delta in deltas if delta.was_there and delta.is_there}
    lasting |= {entry.iri for entry in properties if entry.old and entry.new}
    vanished, appeared = before - after - lasting, after - before - lasting
    if not _candidates(vanished, appeared):
        return [], {}
    # A term that is only pointed to may be in triples that did not change.
    described = {delta.iri for delta in deltas}
    vanished -= used_in("new", vanished - described)
    appeared -= used_in("old", appeared - described)
    candidates = _candidates(vanished, appeared)
    every = {old: new for names in candidates.values() for old, new in names.items()}
    confirmed = _confirmed(deltas, every, naming)
    moves, new_names = [], dict[str, str]()
    for (old, new), names in candidates.items():
        if 2 * len(confirmed.intersection(names)) >= len(names):
            shared = commonprefix([iri.removeprefix(old) for iri in names])  # noqa: RUF071  No paths.
            shared = re.sub(r"[^/#:]*$", "", shared)
            moves.append(NamespaceMove(old + shared, new + shared, len(names)))
            new_names |= names
    return moves, new_names


def _candidates(vanished: set[str], appeared: set[str]) -> dict[tuple[str, str], dict[str, str]]:
    """For each pair of namespaces, the terms that left the first and came to the second."""
    by_ending = sorted(iri[::-1] for iri in appeared)
    found: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for old in sorted(vanished):
        place = bisect(by_ending, old[::-1])
        for backwards in by_ending[max(place - 1, 0) : place + 1]:
            if pair := _namespaces_of(old, backwards[::-1]):
                found[pair][old] = backwards[::-1]
    kept, taken = {}, set[str]()
    for pair, names in sorted(found.items(), key=lambda item: -len(item[1])):
        free = {old: new for old, new in names.items() if old not in taken and new not in taken}
        if len(free) >= _FEWEST_MOVED:
            kept[pair] = free
            taken.update(free, free.values())
    return kept


def _namespaces_of(old: str, new: str) -> tuple[str, str] | None:
    """The shortest namespaces after which two IRIs are the same, if there are any."""
    shared = len(commonprefix([old[::-1], new[::-1]]))  # noqa: RUF071  No paths.
    for rest in range(shared, -1, -1):
        pair = old[: len(old) - rest], new[: len(new) - rest]
        if all(_NAMESPACE_END.match(start[-1:]) and not _ONLY_SCHEME.fullmatch(start) for start in pair):
            return pair
    return None


def _confirmed(deltas: Sequence[Delta], new_names: Mapping[str, str], naming: Collection[str]) -> set[str]:
    """The old IRIs whose name, or nearly all of whose triples, the new version has under the new IRI."""
    come = {delta.iri: delta.come for delta in deltas}
    kept, total, named = Counter[str](), Counter[str](), set[str]()
    for delta in deltas:
        now = set(come.get(new_names.get(delta.iri, delta.iri), ()))
        for fact in delta.gone:
            terms = {iri for iri in _iris_in(delta.iri, fact) if iri in new_names}
            total.update(terms)
            if terms and _fact_with(fact, new_names) in now:
                kept.update(terms)
                if fact[0] in naming:
                    named.add(delta.iri)
    return named | {iri for iri, count in total.items() if kept[iri] >= _KEPT_SHARE * count}


# Single terms


def _renamed_properties(deltas: Sequence[Delta], properties: Sequence[TermCount]) -> dict[str, str]:
    """Properties that went, each with the one that came and links the same subjects to the same values."""
    went = {entry.iri: entry.old for entry in properties if not entry.new}
    came = {entry.iri: entry.new for entry in properties if not entry.old}
    shared = Counter[tuple[str, str]]()
    for delta in deltas if went and came else ():
        by_value: defaultdict[Structure, set[str]] = defaultdict(set)
        for name, value, _ in delta.come:
            if name in came:
                by_value[value].add(name)
        for name, value, _ in delta.gone:
            if name in went:
                shared.update((name, other) for other in by_value.get(value, ()))
    pairs = [(old, new) for (old, new), count in shared.items() if count >= max(_KEPT_SHARE * went[old], 2)]
    return _one_to_one(pairs)


def _renamed_subjects(deltas: Sequence[Delta], naming: Collection[str]) -> dict[str, str]:
    """Entities that went, each with the one that came and is described alike."""
    removed = [delta for delta in deltas if not delta.is_there]
    added = [delta for delta in deltas if not delta.was_there]
    if not (removed and added):
        return {}
    # Entities that were renamed together may point to each other.
    unnamed = {delta.iri: "" for delta in (*removed, *added)}
    said = {
        delta.iri: frozenset(_fact_with(fact, unnamed) for fact in (*delta.gone, *delta.come))
        for delta in (*removed, *added)
    }
    sharing: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, listed in enumerate((removed, added)):
        for delta in listed:
            for key in _marks(said[delta.iri], naming):
                sharing[key][side].append(delta.iri)
    pairs = {(olds[0], news[0]) for olds, news in sharing.values() if len(olds) == len(news) == 1}
    return _one_to_one(
        [
            (old, new)
            for old, new in sorted(pairs)
            if len(said[old] & said[new]) >= _SHARED_DESCRIPTION * len(said[old] | said[new])
        ]
    )


def _marks(facts: frozenset[Fact], naming: Collection[str]) -> Iterator[object]:
    """What an entity may be known again by: a name, a definition, or its whole description."""
    texts = [fact for fact in facts if fact[1].term.startswith('"')]
    yield from (fact for fact in texts if fact[0] in naming or fact[0] in DEFINITIONS)
    if texts and len(facts) > 2:
        yield facts


def _one_to_one(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """A term that was split, or merged with another, was not renamed."""
    uses = Counter(iri for pair in pairs for iri in pair)
    return {old: new for old, new in pairs if uses[old] == uses[new] == 1}


# Putting the new IRIs in


def _renamed(deltas: Sequence[Delta], new_names: Mapping[str, str]) -> Sequence[Delta]:
    if not new_names:
        return deltas
    merged: dict[str, Delta] = {}
    for delta in deltas:
        iri = new_names.get(delta.iri, delta.iri)
        other = merged.get(iri, Delta(iri, (), (), False, False))
        merged[iri] = Delta(
            iri,
            [*other.gone, *(_fact_with(fact, new_names) for fact in delta.gone)],
            [*other.come, *delta.come],
            other.was_there or delta.was_there,
            other.is_there or delta.is_there,
        )
    return list(merged.values())


def _fact_with(fact: Fact, new_names: Mapping[str, str]) -> Fact:
    name, value, graph = fact
    return new_names.get(name, name), _value_with(value, new_names), _term_with(graph, new_names)


def _term_with(term: str, new_names: Mapping[str, str]) -> str:
    if term.startswith("<") and term[1:-1] in new_names:
        return f"<{new_names[term[1:-1]]}>"
    return term


def _value_with(value: Structure, new_names: Mapping[str, str]) -> Structure:
    if value.term:
        return Structure(_term_with(value.term, new_names)) if value.term.startswith("<") else value
    items = tuple(_value_with(item, new_names) for item in value.items)
    facts = sorted((new_names.get(name, name), _value_with(inner, new_names)) for name, inner in value.facts)
    return Structure(items=items, facts=tuple(facts))


def _iris_in(subject: str, fact: Fact) -> Iterable[str]:
    name, value, graph = fact
    found = [subject, name, *_iris_within(value)]
    return [*found, graph[1:-1]] if graph.startswith("<") else found


def _iris_within(value: Structure) -> Iterator[str]:
    if value.term.startswith("<") and not value.term.startswith("<<"):
        yield value.term[1:-1]
    for item in value.items:
        yield from _iris_within(item)
    for name, inner in value.facts:
        yield name
        yield from _iris_within(inner)
