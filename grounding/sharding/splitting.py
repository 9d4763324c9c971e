"""Giving each triple to one shard."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import pyoxigraph as ox

from grounding.sharding.facts import Facts
from grounding.sharding.model import Rule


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
