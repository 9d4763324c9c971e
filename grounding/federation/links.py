"""Discovering how sources can be joined: samples of each one's terms are looked up in the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.federation.bindings import in_order, values_clause
from triplescope.grounding.federation.members import Member, gather_or_cancel
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.summary import SourceLink, Summary
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS, XSD

SAMPLE = 25
MAX_PROPERTIES = 80
MAX_CLASSES = 40
MAX_LINKS = 200
_TERMS_AT_ONCE = 20
_MAX_ROWS = 5_000
# A code, an accession or an address: no spaces, and not a bare word, a small number or a date.
_IDENTIFIER = re.compile(r"(?!\d{4}-\d\d-\d\d|[+-]?\d*[.,]\d+$|\d{1,4}$)(?=.*[\d@])\S{3,80}")
_VOCABULARIES = (RDF, RDFS, OWL, XSD)
_SCHEMA_PROPERTIES = (RDFS + "domain", RDFS + "range", RDFS + "subClassOf", RDFS + "subPropertyOf")


class _Sample(NamedTuple):
    term: str
    is_class: bool
    values: list[Term]
    is_whole: bool


async def links_between(members: Sequence[Member]) -> list[SourceLink]:
    """Finds the terms that the members share. A source that does not answer is left out."""
    graphs: dict[Member, Graph] = {}
    for member in members:
        with suppress(GroundingError):
            graphs[member] = Graph(member.source, await member.outline())
    samples = dict(zip(graphs, await gather_or_cancel(map(_samples, graphs.values())), strict=True))

    async def into(target: Member) -> list[SourceLink]:
        others = [(member, sample) for member in graphs if member is not target for sample in samples[member]]
        values = in_order({value for _, sample in others for value in sample.values})
        subjects, objects = await _look_up(target, graphs[target], values)
        return [
            link
            for member, sample in others
            for link in _links(member.name, sample, target.name, subjects, objects)
        ]

    links = [link for found in await gather_or_cancel(map(into, graphs)) for link in found]
    return _best_first(links)[:MAX_LINKS]


async def _rows(graph: Graph, text: str, *columns: str) -> list[dict[str, Term]]:
    with suppress(GroundingError):
        return list((await graph.probe(text)).records(*columns))
    return []


async def _samples(graph: Graph) -> list[_Sample]:
    summary = graph.summary
    terms = [
        *((e.iri, False) for e in summary.properties[:MAX_PROPERTIES] if _can_link(e.iri, summary)),
        *((e.iri, True) for e in summary.classes[:MAX_CLASSES] if not e.iri.startswith(_VOCABULARIES)),
    ]
    terms = [(iri, is_class) for iri, is_class in terms if is_writable_iri(iri)]
    values: defaultdict[str, list[Term]] = defaultdict(list)
    for batch in batches(list(enumerate(terms)), _TERMS_AT_ONCE):
        selects = []
        for place, (iri, is_class) in batch:
            pattern = f"?v {summary.is_a} {iri_ref(iri)}" if is_class else f"?s {iri_ref(iri)} ?v"
            first = f"SELECT ?v {{ {pattern} }} LIMIT {40 * SAMPLE}"
            selects.append(
                f'{{ SELECT DISTINCT ("{place}" AS ?b) ?v {{ {{ {first} }} }} LIMIT {SAMPLE + 1} }}'
            )
        for row in await _rows(graph, f"SELECT ?b ?v {{ {' UNION '.join(selects)} }}", "b", "v"):
            values[row["b"].value].append(row["v"])
    counts = {entry.iri: entry.count for entry in (*summary.properties, *summary.classes)}
    samples = []
    for place, (iri, is_class) in enumerate(terms):
        found = values[str(place)]
        usable = in_order(filter(_is_identifier, found[:SAMPLE]))
        if usable and 2 * len(usable) >= len(found[:SAMPLE]):
            samples.append(
                _Sample(iri, is_class, usable, len(found) <= SAMPLE and counts[iri] <= 40 * SAMPLE)
            )
    return samples


def _can_link(iri: str, summary: Summary) -> bool:
    return iri not in (*summary.typing, *_SCHEMA_PROPERTIES)


def _is_identifier(term: Term) -> bool:
    if term.is_iri:
        return is_writable_iri(term.value) and not term.value.startswith(_VOCABULARIES)
    is_text_or_whole = term.kind == "literal" and term.datatype in ("", XSD + "integer") and not term.language
    return is_text_or_whole and bool(_IDENTIFIER.fullmatch(term.value))


_Found = dict[Term, set[str]]


async def _look_up(member: Member, graph: Graph, values: list[Term]) -> tuple[_Found, _Found]:
    """The classes of those values that are subjects there, and the properties of those that are objects."""
    subjects: _Found = defaultdict(set)
    objects: _Found = defaultdict(set)

    async def as_subjects(batch: tuple[Term, ...]) -> None:
        given = values_clause("?v", batch, member.dialect)
        typed = f"OPTIONAL {{ ?v {graph.summary.is_a} ?class }}"
        text = f"SELECT DISTINCT ?v ?class {{ {{ SELECT DISTINCT ?v {{ {given} ?v ?p ?o }} }} {typed} }}"
        for row in await _rows(graph, f"{text} LIMIT {_MAX_ROWS}", "v"):
            subjects[row["v"]].update([row["class"].value] if "class" in row and row["class"].is_iri else [])

    async def as_objects(batch: tuple[Term, ...]) -> None:
        text = f"SELECT DISTINCT ?v ?p {{ {values_clause('?v', batch, member.dialect)} ?s ?p ?v }}"
        for row in await _rows(graph, f"{text} LIMIT {_MAX_ROWS}", "v", "p"):
            objects[row["v"]].add(row["p"].value)

    iris, size = [value for value in values if value.is_iri], member.dialect.batch
    await gather_or_cancel([*map(as_subjects, batches(iris, size)), *map(as_objects, batches(values, size))])
    return dict(subjects), dict(objects)


def _links(
    source: str, sample: _Sample, target: str, subjects: _Found, objects: _Found
) -> Iterator[SourceLink]:
    values = sample.values
    blank = SourceLink(
        "reference",
        source,
        sample.term,
        target,
        "",
        0,
        len(values),
        "exact" if sample.is_whole else "sampled",
        values[0],
    )
    if described := [value for value in values if value in subjects]:
        classes = Counter(iri for value in described for iri in sorted(subjects[value]))
        yield replace(
            blank,
            kind="same subject" if sample.is_class else "reference",
            target_term=classes.most_common(1)[0][0] if classes else "",
            matched=len(described),
            example=described[0],
        )
    if described or sample.is_class:
        return
    for iri in sorted({iri for value in values for iri in objects.get(value, ())}):
        shared = [value for value in values if iri in objects.get(value, ())]
        # One equal literal among many is chance.
        if shared[0].is_iri or len(shared) >= min(2, len(values)):
            kind: Literal["same object", "identifier"] = "same object" if shared[0].is_iri else "identifier"
            yield replace(blank, kind=kind, target_term=iri, matched=len(shared), example=shared[0])


def _best_first(links: list[SourceLink]) -> list[SourceLink]:
    """Sorts links by kind and by share matched. A link that was found from both ends is listed once."""
    kinds = ("reference", "identifier", "same subject", "same object")
    kept: dict[object, SourceLink] = {}
    for link in sorted(
        links, key=lambda k: (kinds.index(k.kind), -k.matched / k.tried, k.source, k.term, k.target)
    ):
        ends = ((link.source, link.term), (link.target, link.target_term))
        kept.setdefault(ends if link.kind == "reference" else frozenset(ends), link)
    return list(kept.values())
