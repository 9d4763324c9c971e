"""One class on an endpoint. A small one is read whole; a large one is counted, and its values sampled."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.text import Basis
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.literals import is_well_formed
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.statistics import Tally, as_uses, pattern_of
from triplescope.grounding.model.summary import MAX_GROUPS, ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri, literal

READ_WHOLE_INSTANCES = 2_000
SAMPLE_INSTANCES = 100
MAX_ROWS = 50_000
_STAND_INS = {"blank": Term("bnode", ""), "iri": Term("uri", "")}


class Sample(NamedTuple):
    values: dict[Term, dict[str, set[Term]]]
    """By node and property."""
    classes: dict[Term, set[Term]]
    dangling: set[Term]
    is_whole: bool


async def profile_class(graph: Graph, entry: ClassSummary, *, counts_large: bool = True) -> ClassSummary:
    if not is_writable_iri(entry.iri):
        return replace(entry, properties=[], error="Its IRI cannot be written in SPARQL.")
    member = f"?s {graph.summary.is_a} {iri_ref(entry.iri)}"
    if entry.basis in ("sampled", "partial"):
        counted = await graph.attempt(f"SELECT (COUNT(DISTINCT ?s) AS ?n) {{ {member} }}")
        if counted and not counted.partial and (count := sum(map(as_count, counted.column("n")))):
            entry = replace(entry, count=count, basis="exact")
    is_small = entry.basis in ("exact", "declared") and entry.count <= READ_WHOLE_INSTANCES
    sample = await read_sample(graph, member, READ_WHOLE_INSTANCES + 1) if is_small else None
    if sample is None:
        sample = await read_sample(graph, member, SAMPLE_INSTANCES)
    if sample and sample.is_whole and entry.basis == "declared" and len(sample.values) != entry.count:
        entry = replace(entry, count=len(sample.values), basis="exact")
    is_whole = bool(
        sample and sample.is_whole and len(sample.values) == entry.count and entry.basis != "sampled"
    )
    found = (
        summarised(entry, sample, sample.values, graph, "exact" if is_whole else "sampled")
        if sample
        else None
    )
    is_countable = counts_large and not is_whole and entry.basis == "exact"
    if is_countable and (uses := await _counted(graph, member, entry.count)):
        values = {use.iri: use.values for use in (found and found.properties) or ()}
        return replace(
            found or entry, properties=[replace(u, values=values.get(u.iri)) for u in uses], error=""
        )
    return found or replace(entry, properties=[], error="The source would not list its properties.")


async def read_sample(graph: Graph, member: str, size: int) -> Sample | None:
    """The triples of up to `size` of the nodes that `member` binds to ?s."""
    nodes = f"{{ SELECT DISTINCT ?s {{ {member} }} LIMIT {size} }} ?s ?p ?o"
    result = await graph.attempt(
        f"SELECT DISTINCT ?s ?p ?o ?class {{ {nodes} OPTIONAL {{ ?o {graph.summary.is_a} ?class }} }} "
        f"LIMIT {MAX_ROWS}"
    )
    if result is None or (result.partial and not result.rows):
        return None
    values: defaultdict[Term, dict[str, set[Term]]] = defaultdict(lambda: defaultdict(set))
    classes: defaultdict[Term, set[Term]] = defaultdict(set)
    unknown = False
    for row in result.records("s", "p", "o"):
        values[row["s"]][row["p"].value].add(row["o"])
        if "class" in row and row["class"].is_iri:
            classes[row["o"]].add(row["class"])
        else:
            unknown |= row["o"].is_iri and row["p"].value not in graph.summary.typing
    dangling, is_whole = set(), not result.partial and result.row_count < MAX_ROWS and len(values) < size
    if unknown:
        found = await graph.attempt(
            f"SELECT DISTINCT ?o {{ {nodes} FILTER(isIRI(?o)) FILTER NOT EXISTS {{ ?o ?any ?thing }} }} "
            f"LIMIT {MAX_ROWS}"
        )
        dangling = set(found.column("o")) if found else set()
        is_whole &= found is not None and not found.partial
    return Sample(values, classes, dangling, is_whole)


def summarised(
    entry: ClassSummary, sample: Sample, nodes: Iterable[Term], graph: Graph, basis: Basis
) -> ClassSummary:
    nodes = list(nodes)
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    frequencies: defaultdict[str, Counter[Term]] = defaultdict(Counter)
    for node in nodes:
        for iri, values in sample.values[node].items():
            if iri not in graph.summary.typing:
                tallies[iri].holders_by_size[len(values)] += 1
                frequencies[iri].update(values)
    for iri, tally in tallies.items():
        _add_values(tally, frequencies[iri], sample)
    pattern = pattern_of([node.value for node in nodes if node.is_iri], len(nodes), basis)
    return replace(entry, properties=as_uses(tallies, len(nodes), basis), pattern=pattern, error="")


def _add_values(tally: Tally, frequencies: Counter[Term], sample: Sample) -> None:
    tally.distinct = len(frequencies)
    for value, count in frequencies.items():
        for its_class in sample.classes.get(value) or [None]:
            tally.add_target(value, its_class, count)
        if count > 1 and value.kind != "bnode":
            tally.repeated[value] = count
        if value.kind == "literal":
            tally.literals.append(value)
            tally.ill_formed[value.datatype] += 0 if is_well_formed(value) else count
        elif value in sample.dangling:
            tally.dangling += count
            tally.dangling_examples.append(value.value)


async def _counted(graph: Graph, member: str, instances: int) -> list[PropertyUse] | None:
    triples = f"{member} . ?s ?p ?o"
    sizes = await graph.attempt(
        "SELECT ?p ?size (COUNT(*) AS ?n) { "
        f"{{ SELECT ?s ?p (COUNT(DISTINCT ?o) AS ?size) {{ {triples} }} GROUP BY ?s ?p }} }} "
        f"GROUP BY ?p ?size"
    )
    if sizes is None or sizes.partial:
        return None
    shapes = await graph.attempt(
        "SELECT ?p ?shape ?class (COUNT(*) AS ?n) { "
        f"{{ SELECT DISTINCT ?s ?p ?o ?class {{ {triples} "
        f"OPTIONAL {{ ?o {graph.summary.is_a} ?class }} }} }} "
        'BIND(IF(isLiteral(?o), IF(LANG(?o) = "", STR(DATATYPE(?o)), CONCAT("@", LANG(?o))), '
        'IF(isBlank(?o), "blank", "iri")) AS ?shape) } GROUP BY ?p ?shape ?class'
    )
    if shapes is None or shapes.partial:
        return None
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    for row in sizes.records("p", "size"):
        if row["p"].value not in graph.summary.typing:
            tallies[row["p"].value].holders_by_size[as_count(row["size"])] += as_count(row.get("n"))
    for row in shapes.records("p", "shape"):
        shape = row["shape"].value
        value = _STAND_INS.get(shape) or (
            literal("", language=shape[1:]) if shape[:1] == "@" else literal("", shape)
        )
        tallies[row["p"].value].add_target(value, row.get("class"), as_count(row.get("n")))
    return as_uses(tallies, instances, "exact")


SCANNED_TRIPLES = 200_000


async def untyped_groups(graph: Graph, scanned: int = SCANNED_TRIPLES) -> list[ClassSummary]:
    summary = graph.summary
    is_small = summary.basis == "exact" and summary.triples <= scanned
    nodes = "?s ?first ?one" if is_small else f"{{ SELECT ?s {{ ?s ?first ?one }} LIMIT {scanned} }}"
    sample = await read_sample(
        graph, f"{nodes} FILTER NOT EXISTS {{ ?s {summary.is_a} ?kind }}", READ_WHOLE_INSTANCES + 1
    )
    if sample is None:
        return []
    basis: Basis = "exact" if is_small and sample.is_whole else "sampled"
    by_properties: defaultdict[tuple[str, ...], list[Term]] = defaultdict(list)
    for node, values in sample.values.items():
        by_properties[tuple(sorted(values))].append(node)
    groups = [nodes for _, nodes in sorted(by_properties.items(), key=lambda item: (-len(item[1]), item[0]))]
    groups[MAX_GROUPS:] = [[node for rare in groups[MAX_GROUPS:] for node in rare]]
    return [
        summarised(ClassSummary("", "", len(group), basis), sample, group, graph, basis)
        for group in groups
        if group
    ]
