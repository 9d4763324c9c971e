"""Reads the triples of some instances from an endpoint, and adds them up as a class's figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.text import Basis
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.statistics import Tally, as_uses, pattern_of
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.model.terms import Term, is_well_formed

MAX_ROWS = 50_000


class Sample(NamedTuple):
    values: dict[Term, dict[str, set[Term]]]
    """By node and property."""
    classes: dict[Term, set[Term]]
    dangling: set[Term]
    is_whole: bool


async def read_sample(graph: Graph, member: str, size: int) -> Sample | None:
    """The triples of up to `size` of the nodes that `member` binds to ?s."""
    nodes = f"{{ SELECT DISTINCT ?s {{ {member} }} LIMIT {size} }} ?s ?p ?o"
    if graph.summary.lookups_only:
        # A Wikidata item has names in hundreds of languages, and a statement node beside each direct claim.
        nodes += (
            ' FILTER(!CONTAINS(STR(?p), "/prop/P"))'
            f" FILTER(!isLiteral(?o) || {graph.languages.condition('o')})"
        )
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
    if unknown and not graph.summary.lookups_only:
        found = await graph.attempt(
            f"SELECT DISTINCT ?o {{ {nodes} FILTER(isIRI(?o)) FILTER NOT EXISTS {{ ?o ?any ?thing }} }} "
            f"LIMIT {MAX_ROWS}"
        )
        dangling = set(found.column("o")) if found else set()
        is_whole &= found is not None and not found.partial
    return Sample(values, classes, dangling, is_whole)


def summarise_sample(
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
