"""Giving each triple to one shard."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import pyoxigraph as ox

from triplescope.agent.evaluation.sharding.model import Rule
from triplescope.agent.evaluation.sharding.rules import Facts
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import DCTERMS, RDF_TYPE, VOID


class Place(NamedTuple):
    kind: Literal["class", "horizontal", "predicate", "base"]
    term: str = ""
    part: int = 0
    """Of a horizontal rule's shards, from 1."""


def split(facts: Facts, rules: Sequence[Rule], parts: int) -> dict[Place, list[ox.Quad]]:
    """Horizontal rules win over predicate rules, and those over class rules: so each still splits."""

    def terms(kind: str) -> list[str]:
        """The largest class first, so that an instance of several ends up with the rarest."""
        found = {term for rule in rules if rule.kind == kind for term in rule.terms}
        return sorted(found, key=lambda iri: (-len(facts.instances.get(iri, ())), iri))

    by_class = {node: Place("class", iri) for iri in terms("class") for node in facts.instances[iri]}
    by_predicate = {iri: Place("predicate", iri) for iri in terms("predicate")}
    # Dealt out in the order of their hashes, which leaves no shard of a small class empty.
    by_hash = {
        node: Place("horizontal", iri, rank % parts + 1)
        for iri in terms("horizontal")
        for rank, node in enumerate(sorted(facts.instances[iri], key=_hash))
    }
    places = [
        by_hash.get(quad.subject)
        or by_predicate.get(quad.predicate.value)
        or by_class.get(quad.subject)
        or Place("base")
        for quad in facts.quads
    ]
    for cluster in _blank_clusters(facts.quads):
        leader = min(cluster, key=lambda at: (isinstance(facts.quads[at].subject, ox.BlankNode), at))
        for at in cluster:
            places[at] = places[leader]
    shards: defaultdict[Place, list[ox.Quad]] = defaultdict(list)
    for place, quad in zip(places, facts.quads, strict=True):
        shards[place].append(quad)
    return dict(sorted(shards.items()))


def _hash(node: object) -> bytes:
    return hashlib.sha256(str(node).encode()).digest()


def _blank_clusters(quads: Sequence[ox.Quad]) -> list[list[int]]:
    """The places of triples that blank nodes join. Two endpoints cannot share one, so these stay together."""
    uses: defaultdict[ox.BlankNode, list[int]] = defaultdict(list)
    for at, quad in enumerate(quads):
        for term in quad:
            if isinstance(term, ox.BlankNode):
                uses[term].append(at)
    clusters = []
    while uses:
        cluster, waiting = set(), uses.popitem()[1]
        while waiting:
            cluster.add(at := waiting.pop())
            waiting += (
                other for term in quads[at] if isinstance(term, ox.BlankNode) for other in uses.pop(term, ())
            )
        clusters.append(sorted(cluster))
    return clusters


_LISTED = 6


def names_of(places: Iterable[Place]) -> dict[Place, str]:
    names: dict[Place, str] = {}
    for place in places:
        stem = re.sub(r"[^a-z0-9]+", "-", _spoken(place.term)).strip("-")[:40] or place.kind
        name = stem = (
            f"{stem}-{place.part}" if place.part else f"{stem}-values" if place.kind == "predicate" else stem
        )
        while name in names.values():
            name = f"{stem}-{len(names) + len(name)}"
        names[place] = name
    return names


def sentence(place: Place, quads: Sequence[ox.Quad], facts: Facts, parts: int) -> str:
    predicates = _listed(quad.predicate.value for quad in quads if quad.predicate.value != RDF_TYPE)
    subjects = dict.fromkeys(quad.subject for quad in quads)
    classes = _listed(iri for node in subjects for iri in sorted(facts.classes.get(node, ())))
    details = f", with their {predicates}" if predicates else ""
    if place.kind == "horizontal":
        return f"Part {place.part} of {parts} of the {_spoken(place.term)} records{details}."
    if place.kind == "class":
        return f"The {_spoken(place.term)} records{details}."
    if place.term == RDF_TYPE:
        return f"Which records are of the class {classes}." if classes else "The classes of records."
    if place.kind == "predicate":
        return f"The {_spoken(place.term)} of {classes or 'untyped'} records."
    return f"What no other shard holds, about {classes or 'untyped'} records{details}."


def _spoken(iri: str) -> str:
    return " ".join(words(local_name(iri)))


def _listed(iris: Iterable[str]) -> str:
    """The most used."""
    names = list(dict.fromkeys(_spoken(iri) for iri, _ in Counter(iris).most_common()))
    names[_LISTED:] = ["more"] if len(names) > _LISTED + 1 else names[_LISTED:]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def void_of(
    name: str, description: str, quads: Sequence[ox.Quad], subjects: Mapping[str, set[object]]
) -> str:
    """`subjects` are each shard's, by its name."""
    triples = {quad.triple for quad in quads}
    instances: defaultdict[str, set[object]] = defaultdict(set)
    properties: Counter[str] = Counter()
    links: Counter[tuple[str, str]] = Counter()
    for triple in triples:
        properties[str(triple.predicate)] += 1
        if triple.predicate.value == RDF_TYPE and isinstance(triple.object, ox.NamedNode):
            instances[str(triple.object)].add(triple.subject)
        elif isinstance(triple.object, ox.NamedNode):
            others = (other for other, nodes in subjects.items() if other != name and triple.object in nodes)
            links.update((other, str(triple.predicate)) for other in others)
    lines = [
        "a void:Dataset",
        f"dcterms:title {quoted(name)}",
        f"dcterms:description {quoted(description)}",
        f"void:triples {len(triples)}",
        f"void:distinctSubjects {len(subjects[name])}",
        f"void:distinctObjects {len({triple.object for triple in triples})}",
        f"void:classes {len(instances)}",
        f"void:properties {len(properties)}",
        *(
            f"void:classPartition [ void:class {c} ; void:entities {len(instances[c])} ]"
            for c in sorted(instances)
        ),
        *(
            f"void:propertyPartition [ void:property {p} ; void:triples {properties[p]} ]"
            for p in sorted(properties)
        ),
        *(
            f"void:subset [ a void:Linkset ; void:subjectsTarget {_dataset(name)} ; "
            f"void:objectsTarget {_dataset(other)} ; void:linkPredicate {predicate} ; void:triples {count} ]"
            for (other, predicate), count in sorted(links.items())
        ),
    ]
    body = " ;\n    ".join(lines)
    return f"@prefix void: <{VOID}> .\n@prefix dcterms: <{DCTERMS}> .\n\n{_dataset(name)} {body} .\n"


def _dataset(name: str) -> str:
    return f"<urn:triplescope:shard:{name}>"
