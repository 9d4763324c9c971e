"""Which properties one class's instances have, and what those point to."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from grounding.figures import Basis
from grounding.graph import Graph
from grounding.results.result import Result, as_count
from grounding.schema.model import ClassSummary, PropertyUse, Target, TargetKind
from grounding.terms import Term, iri_ref, is_writable_iri
from grounding.vocabulary import LANG_STRING, RDF_TYPE, XSD_STRING

SAMPLE_INSTANCES = 50

TargetCounts = Counter[tuple[TargetKind, str]]


async def profile_class(graph: Graph, entry: ClassSummary) -> ClassSummary:
    if not is_writable_iri(entry.iri):
        return replace(entry, properties=[], error="Its IRI cannot be written in SPARQL.")
    uses = await _counted(graph, entry) if entry.basis == "exact" else None
    if uses is None:
        uses = await _sampled(graph, entry)
    if uses is None:
        return replace(entry, properties=[], error="The source would not list its properties.")
    return replace(entry, properties=sorted(uses, key=lambda use: (-use.coverage, use.iri)), error="")


def target_of(value: Term, its_class: Term | None) -> tuple[TargetKind, str]:
    if value.kind == "literal":
        return "datatype", LANG_STRING if value.language else value.datatype or XSD_STRING
    if its_class and its_class.is_iri:
        return "class", its_class.value
    return "blank" if value.kind == "bnode" else "iri", ""


def ranked(targets: TargetCounts) -> list[Target]:
    return [Target(*key, n) for key, n in sorted(targets.items(), key=lambda item: (-item[1], item[0]))]


async def _counted(graph: Graph, entry: ClassSummary) -> list[PropertyUse] | None:
    pattern = f"?s a {iri_ref(entry.iri)} . ?s ?p ?o"
    coverage = await graph.attempt(f"SELECT ?p (COUNT(DISTINCT ?s) AS ?n) {{ {pattern} }} GROUP BY ?p")
    if coverage is None or coverage.partial:
        return None
    values = await graph.attempt(
        f"SELECT ?p ?shape ?class (COUNT(*) AS ?n) {{ {pattern} OPTIONAL {{ ?o a ?class }} "
        f'BIND(IF(isLiteral(?o), IF(LANG(?o) = "", STR(DATATYPE(?o)), "{LANG_STRING}"), '
        'IF(isBlank(?o), "blank", "iri")) AS ?shape) } GROUP BY ?p ?shape ?class'
    )
    if values is None or values.partial:
        return None
    targets: defaultdict[str, TargetCounts] = defaultdict(Counter)
    for row in values.records("p", "shape"):
        shape = row["shape"].value
        stand_ins = {"blank": Term("bnode", ""), "iri": Term("uri", "")}
        value = stand_ins.get(shape, Term("literal", "", shape))
        targets[row["p"].value][target_of(value, row.get("class"))] += as_count(row.get("n"))
    holders = {row["p"].value: as_count(row.get("n")) for row in coverage.records("p")}
    return _uses(holders, entry.count, targets, "exact")


async def _sampled(graph: Graph, entry: ClassSummary) -> list[PropertyUse] | None:
    sample: Result | None = await graph.attempt(
        f"SELECT ?s ?p ?o ?class {{ {{ SELECT ?s {{ ?s a {iri_ref(entry.iri)} }} LIMIT {SAMPLE_INSTANCES} }} "
        "?s ?p ?o OPTIONAL { ?o a ?class } } LIMIT 10000"
    )
    if sample is None or not sample.rows:
        return None
    subjects: defaultdict[str, set[Term]] = defaultdict(set)
    targets: defaultdict[str, TargetCounts] = defaultdict(Counter)
    for row in sample.records("s", "p", "o"):
        subjects[row["p"].value].add(row["s"])
        targets[row["p"].value][target_of(row["o"], row.get("class"))] += 1
    holders = {iri: len(having) for iri, having in subjects.items()}
    return _uses(holders, len(set(sample.column("s"))), targets, "sampled")


def _uses(
    holders: Mapping[str, int], instances: int, targets: Mapping[str, TargetCounts], basis: Basis
) -> list[PropertyUse]:
    return [
        PropertyUse(iri, min(1.0, having / max(instances, 1)), basis, ranked(targets.get(iri, Counter())))
        for iri, having in holders.items()
        if iri != RDF_TYPE
    ]
