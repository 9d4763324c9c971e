"""Listing the pairs of a graph that may be one thing, with their facts side by side."""

from collections import Counter
from collections.abc import Collection

from triplescope.grounding.curation.audit.blocking import Facts
from triplescope.grounding.curation.audit.context import AuditContext, NeedsStore, Scan
from triplescope.grounding.curation.audit.duplicates import find_matches, read_facts
from triplescope.grounding.curation.audit.ontology import of_kinds
from triplescope.grounding.curation.duplicates.decisions import Decisions
from triplescope.grounding.curation.inputs import old_copies
from triplescope.grounding.curation.model import KEPT_IN_GROUP, Duplicates, Pair, PairedFact, Verdict
from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import Term, iri, to_ntriples
from triplescope.grounding.model.vocabulary import SKOS

_MOST_VALUES = 8


async def duplicates(graph: Graph, decisions: Decisions, class_iri: str = "") -> Duplicates:
    """The pairs that are still open, likeliest first, and then all that have a verdict."""
    graph = graph.scanning()
    shared = AuditContext(graph, scans=not (graph.source.is_remote or await graph.source.is_small()))
    try:
        pairs, partial = await _pairs(Scan(shared), decisions, class_iri)
    except NeedsStore:
        pairs, partial = await _pairs(Scan(shared.on_store), decisions, class_iri)
    finally:
        await shared.close()
    mentioned = [
        name
        for pair in pairs[:KEPT_IN_GROUP]
        for fact in pair.facts
        for name in (value.value for value in (*fact.left, *fact.right) if value.is_iri)
    ]
    subjects = [name for pair in pairs for name in (pair.left, pair.right)]
    summary = graph.summary
    gaps = [f"Checked only in part ({partial})."] if partial else []
    if not summary.triples and summary.basis == "exact":
        gaps.append(
            "Nothing was checked: the graph is empty. Check the source, and which graphs are selected."
        )
    return Duplicates(
        pairs,
        source=graph.source.name,
        labels=summary.labels() | await labels_for(graph, [*subjects, *mentioned]),
        prefixes=graph.prefixes.namespaces,
        gaps=[*gaps, *summary.notes, *summary.file_account.gaps, *old_copies(graph.source)],
    )


async def _pairs(scan: Scan, decisions: Decisions, class_iri: str) -> tuple[list[Pair], str]:
    among = None
    if class_iri:
        pattern = of_kinds(scan, scan.summary.families().get(class_iri, [class_iri]))
        among = {row["s"] for row in await scan.select("?s", pattern)} if pattern else set()
    matches = await find_matches(scan, among=among)
    by_pair = {frozenset((one.left.subject.value, one.right.subject.value)): one for one in matches.found}
    keys = [*(pair for pair in by_pair if pair not in decisions), *decisions]
    subjects = sorted({name for pair in keys for name in pair})
    facts = {**await read_facts(scan, {*map(iri, subjects)} - matches.facts.keys()), **matches.facts}
    uses = await _uses(scan, subjects)

    def pair_of(key: frozenset[str]) -> Pair:
        # The one that more things link to comes first, as it is the one to keep.
        left, right = sorted(key, key=lambda name: (-uses[name], name))
        match, ours, theirs = by_pair.get(key), facts[iri(left)], facts[iri(right)]
        verdict: Verdict = decisions.get(key) or ""
        return Pair(
            left,
            right,
            match.why if match else "no longer found alike" if ours and theirs else "one is not in the graph",
            bool(match and match.is_likely),
            side_by_side(ours, theirs, scan.summary),
            (uses[left], uses[right]),
            all(_is_concept(side, scan.summary) for side in (ours, theirs)),
            verdict,
        )

    return list(map(pair_of, keys)), scan.partial


def _is_concept(facts: Facts, summary: Summary) -> bool:
    kinds = summary.families().get(SKOS + "Concept", [SKOS + "Concept"])
    return any(kind.value in kinds for name in summary.typing for kind in facts.get(name, ()))


async def _uses(scan: Scan, subjects: Collection[str]) -> Counter[str]:
    found = Counter[str]()
    for values in values_blocks("s", subjects, 100 if scan.is_remote else 2_000):
        for row in await scan.select("?s (COUNT(*) AS ?n)", f"{values} ?holder ?link ?s", "GROUP BY ?s"):
            if "s" in row:
                found[row["s"].value] = as_count(row["n"])
    return found


def side_by_side(ours: Facts, theirs: Facts, summary: Summary) -> list[PairedFact]:
    """Names and classes first, then what differs, what only one has, and what is the same."""

    def listed(values: set[Term], others: set[Term]) -> list[Term]:
        """What differs comes first, so that a cut does not hide it."""
        return sorted(values, key=lambda value: (value in others, to_ntriples(value)))[:_MOST_VALUES]

    found = []
    for name in ours.keys() | theirs.keys():
        left, right = ours.get(name, set()), theirs.get(name, set())
        shown = listed(left, right), listed(right, left)
        in_both = [
            value for value in dict.fromkeys([*shown[0], *shown[1]]) if value in left and value in right
        ]
        found.append(PairedFact(name, *shown, in_both, (len(left), len(right))))
    heading = [*summary.naming, *summary.typing]

    def rank(fact: PairedFact) -> tuple[int, int, str]:
        place = heading.index(fact.property) if fact.property in heading else len(heading)
        return place, "≠+?=".index(fact.mark), fact.property

    return sorted(found, key=rank)
