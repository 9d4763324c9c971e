"""The parts of an overview that take queries: examples, an ontology's links, a thesaurus's branches, starts.

An endpoint is asked little: every query has a LIMIT, and one query serves all the classes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.overview import Entry, GraphKind, Listing, Overview, Topic
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.model.terms import Term, iri, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import SKOS
from triplescope.grounding.overview.outline import (
    FEW_LINKS,
    LISTED,
    named,
    outline_of,
    with_period,
    with_related,
)
from triplescope.grounding.overview.starts import starts_for, years_in_text
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.view import View
from triplescope.grounding.schema import ontology
from triplescope.grounding.schema.hierarchy import Tree, axes_of, class_tree, read_hierarchy
from triplescope.grounding.schema.links import main_links

_CANDIDATES = {"file": 100, "endpoint": 6}
_FINALISTS = 6
_SEARCHED_WHOLE = 300_000
_BEST_FILLED = (
    "SELECT ?one (COUNT(DISTINCT ?p) AS ?n) {{ {pattern} ?one ?p ?o }} "
    "GROUP BY ?one ORDER BY DESC(?n) ?one LIMIT {most}"
)
_FEWEST_BRANCHES = 6
_MOST_BRANCHES = LISTED - 2
_IN_BRANCH = 4
_TOPS_READ = 100
_LINKS_READ = 500


async def read_overview(graph: Graph) -> Overview:
    """All but the findings. `graph` has its whole summary."""
    overview, summary = outline_of(graph.summary, graph.source.name), graph.summary
    trees = {Topic.DEFINED: class_tree(summary)}
    if overview.listings and overview.listings[0].topic is Topic.DEFINED:
        classes = [entry.iri for entry in overview.listings[0].entries]
        arrows = await ontology.links_of_classes(graph, classes)
        listing = with_related(overview.listings[0], arrows)
        overview = replace(overview, listings=[listing], links=main_links(arrows, classes, FEW_LINKS))
    if overview.kind is GraphKind.THESAURUS and (concepts := await _concepts(graph)):
        trees[Topic.BRANCHES], partial = concepts
        branches = await _branches(graph, trees[Topic.BRANCHES], is_whole=not partial)
        overview = replace(overview, listings=[*overview.listings, branches])
    listings = [await _with_examples(graph, listing, trees) for listing in overview.listings]
    overview = replace(overview, listings=listings)
    labels = await labels_for(graph, _mentioned(overview) - summary.labels().keys())
    if not graph.source.is_remote:
        labels |= await _names_by_links(graph, overview, labels)
    overview = named(overview, summary, labels)
    view = View(graph) if graph.source.is_remote else await read_view(graph)
    if overview.kind is GraphKind.DATA and "Period" not in overview.facts and not graph.source.is_remote:
        overview = replace(overview, facts=with_period(overview.facts, await years_in_text(view)))
    return replace(overview, starts=await starts_for(view, overview))


def _mentioned(overview: Overview) -> set[str]:
    entries = [entry for listing in overview.listings for entry in listing.entries]
    found = {name for entry in entries for name in (entry.iri, *entry.related)}
    found |= {entry.example.value for entry in entries if entry.example and entry.example.is_iri}
    return found | {name for link in overview.links for name in (link.source, link.property, link.target)}


async def _names_by_links(graph: Graph, overview: Overview, labels: Mapping[str, str]) -> dict[str, str]:
    """An example that has only a number, as a relation or an event often does, is known by what it joins."""
    entries = (e for each in overview.listings if each.topic is Topic.CLASSES for e in each.entries)
    examples = (entry.example.value for entry in entries if entry.example and entry.example.is_iri)
    has_name = {*labels, *graph.summary.labels()}
    numbered = [one for one in examples if one not in has_name and re.search("[0-9]", local_name(one))]
    links: list[tuple[str, str]] = []
    for values in values_blocks("s", numbered):
        query = (
            f"SELECT ?s ?p ?o {{ {values} ?s ?p ?o FILTER(isIRI(?o)) }} ORDER BY ?p ?o LIMIT {_LINKS_READ}"
        )
        rows = await graph.records(query, "s", "p", "o")
        links += ((r["s"].value, r["o"].value) for r in rows if r["p"].value not in graph.summary.typing)
    names = await labels_for(graph, (end for _, end in links))
    ends = {one: dict.fromkeys(names[o] for s, o in links if s == one and o in names) for one in numbered}
    return {one: f"one linked to {' and '.join(list(found)[:2])}" for one, found in ends.items() if found}


async def _concepts(graph: Graph) -> tuple[Tree, str] | None:
    """The hierarchy of concepts, and why it is not whole, if it is not."""
    for axis in axes_of(graph.summary):
        if axis.iri.startswith(SKOS):
            with suppress(SourceError):
                links = await read_hierarchy(graph, axis)
                return (Tree.of(links), links.partial) if links.pairs else None
    return None


async def _branches(graph: Graph, tree: Tree, *, is_whole: bool) -> Listing:
    """The largest at the top. A few are not much of an overview, so they come with those just below them."""

    def largest(nodes: Iterable[str]) -> list[str]:
        return sorted(set(nodes), key=lambda node: (-len(tree.below(node)), node))

    below_another = {child for children in tree.children.values() for child in children}
    tops = largest([root for root in tree.roots if root not in below_another] or tree.roots)
    tops = largest(await _named_or_below(graph, tree, tops))
    total, chosen = len(tops), [top for top in tops if top in tree.children]
    chosen, parents = chosen[:_MOST_BRANCHES], dict[str, str]()
    if len(chosen) < _FEWEST_BRANCHES:
        parents = {child: top for top in reversed(chosen) for child in tree.children[top]}
    parts = largest(node for node in parents if tree.children.get(node) and node not in chosen)
    parts = parts[: _MOST_BRANCHES - len(chosen)]
    entries = [
        Entry(
            node,
            len(tree.below(node) - {node}),
            "exact" if is_whole else "partial",
            largest(tree.children.get(node, ()))[:_IN_BRANCH],
            is_nested=node != top,
        )
        for top in chosen
        for node in (top, *(part for part in parts if parents[part] == top))
    ]
    return Listing(Topic.BRANCHES, entries, max(total, len(entries)))


async def _named_or_below(graph: Graph, tree: Tree, tops: list[str]) -> list[str]:
    """A top that is another publisher's concept has no name here, so those below it take its place."""
    read = [top for top in tops if top in tree.children][:_TOPS_READ]
    labels = await labels_for(graph, read)
    unnamed = [top for top in read if top not in labels]
    labels |= await labels_for(graph, (tree.children[top][0] for top in unnamed))
    replaced = {top for top in unnamed if tree.children[top][0] in labels}
    found = {top for top in tops if top not in replaced}
    found |= {child for top in replaced for child in tree.children[top]}
    within_another = {node for top in found for node in tree.below(top) if top not in tree.below(node)}
    return list(found - within_another)


async def _with_examples(graph: Graph, listing: Listing, trees: Mapping[Topic, Tree]) -> Listing:
    most = _CANDIDATES["endpoint" if graph.source.is_remote else "file"]
    if tree := trees.get(listing.topic):
        candidates = {
            e.iri: list(map(iri, sorted(tree.below(e.iri) - {e.iri})[:most])) for e in listing.entries
        }
    else:
        candidates = await _some_of_each(graph, listing, most)
    examples = await _best_filled(graph, candidates)
    return replace(listing, entries=[replace(e, example=examples.get(e.iri)) for e in listing.entries])


async def _some_of_each(graph: Graph, listing: Listing, most: int) -> dict[str, list[Term]]:
    """Some instances of each class, or some values of each property."""
    branches, is_small = [], not graph.source.is_remote and graph.summary.triples <= _SEARCHED_WHOLE
    for entry in (entry for entry in listing.entries if is_writable_iri(entry.iri)):
        pattern = f"?s {iri_ref(entry.iri)} ?one FILTER(!isBlank(?one))"
        if listing.topic is Topic.CLASSES:
            member = f"{graph.summary.is_a} {iri_ref(entry.iri)}"
            pattern = f"?one {member} FILTER(isIRI(?one))"
            if is_small:
                pattern = _BEST_FILLED.format(pattern=pattern, most=_FINALISTS)
            if text := next(_texts_of_blank_nodes(graph, graph.summary.class_named(entry.iri)), None):
                pattern = f"?s {member} ; {iri_ref(text)} ?one FILTER(isLiteral(?one))"
        branches.append(f"{{ SELECT ({iri_ref(entry.iri)} AS ?of) ?one {{ {pattern} }} LIMIT {most} }}")
    found: defaultdict[str, list[Term]] = defaultdict(list)
    query = f"SELECT ?of ?one {{ {' UNION '.join(branches)} }}"
    for row in await graph.records(query, "of", "one") if branches else ():
        found[row["of"].value].append(row["one"])
    # Rows come in any order, but the larger class has the first choice of an example.
    return {entry.iri: found[entry.iri] for entry in listing.entries}


def _texts_of_blank_nodes(graph: Graph, entry: ClassSummary | None) -> Iterator[str]:
    """If the instances have no IRIs, the properties whose values can stand for them, names first."""
    if entry and not entry.pattern:
        uses = [u for u in entry.properties or () if is_writable_iri(u.iri) and u.targets]
        telling = (*graph.summary.naming, *known.CONTENTS)
        uses.sort(key=lambda use: (use.iri not in telling, -use.coverage))
        yield from (use.iri for use in uses if use.targets[0].kind == "datatype")


async def _best_filled(graph: Graph, candidates: Mapping[str, Sequence[Term]]) -> dict[str, Term]:
    """Of each group, one with many different properties. It has a name if it can, and serves one group."""
    filled = Counter[str]()
    iris = [term.value for terms in candidates.values() for term in terms if term.is_iri]
    # Each of Wikidata's items has thousands of triples, and any of them will do.
    for values in () if graph.summary.lookups_only else values_blocks("s", iris):
        query = f"SELECT ?s (COUNT(DISTINCT ?p) AS ?n) {{ {values} ?s ?p ?o }} GROUP BY ?s"
        filled.update({row["s"].value: as_count(row["n"]) for row in await graph.records(query, "s", "n")})

    def ranked(terms: Sequence[Term]) -> list[Term]:
        uses = Counter(terms)
        return sorted(uses, key=lambda term: (-filled[term.value], -uses[term], term.value))[:_FINALISTS]

    finalists = {group: ranked(terms) for group, terms in candidates.items() if terms}
    labels = await labels_for(graph, (t.value for terms in finalists.values() for t in terms if t.is_iri))
    chosen: dict[str, Term] = {}
    for group, terms in finalists.items():
        chosen[group] = min(terms, key=lambda term: (term.value not in labels, term in chosen.values()))
    return chosen
