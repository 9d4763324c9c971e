"""What is said of each shard: a name, a sentence, and VoID with linksets to the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pyoxigraph as ox

from grounding.search.matching import words
from grounding.sharding.facts import Facts
from grounding.sharding.splitting import Place
from grounding.terms import quoted
from grounding.text import local_name
from grounding.vocabulary import DCTERMS, RDF_TYPE, VOID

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
