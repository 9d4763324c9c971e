"""Checks on hierarchies, most of them from SKOS's integrity conditions and from qSKOS."""

from collections.abc import Iterable
from itertools import chain
from operator import itemgetter

from triplescope.grounding.curation.audit.context import Ancestry, Check, Clause, Scan, check
from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.vocabularies import (
    BROADER,
    HAS_TOP,
    NARROWER,
    SUBCLASS_OF,
    SUBPROPERTY_OF,
    TOP_OF,
)
from triplescope.grounding.model.vocabulary import SKOS

CHECKS: list[Check] = []
_UP, _DOWN = [SKOS + "broader", SKOS + "broaderTransitive"], [SKOS + "narrower", SKOS + "narrowerTransitive"]
_CONCEPT, _RELATED, _IN_SCHEME = SKOS + "Concept", SKOS + "related", SKOS + "inScheme"
_MATCHES = [SKOS + f"{kind}Match" for kind in ("exact", "close", "broad", "narrow", "related")]


async def _tree(scan: Scan, up: Iterable[str], down: Iterable[str] = ()) -> Ancestry:
    return await scan.shared(_read_tree, tuple(scan.used(up)), tuple(scan.used(down)))


async def _read_tree(scan: Scan, up: Iterable[str], down: Iterable[str]) -> Ancestry:
    upward = [await scan.pairs([name]) for name in up]
    downward = [map(itemgetter(1, 0), await scan.pairs([name])) for name in down]
    return Ancestry(chain(*upward, *downward))


def _triples(scan: Scan, triples: Iterable[tuple[str, ...]]) -> list[str]:
    return scan.named("?s ?p ?value", (tuple(map(iri, triple)) for triple in triples), "?s ?p ?value .")


@check(
    CHECKS,
    "hierarchy-cycle",
    "error",
    "Cycles in a hierarchy",
    "Each member of a cycle is its own ancestor, so a tree view loops or loses it.",
)
async def cycles(scan: Scan) -> list[Clause]:
    found = []
    families = [(_UP, _DOWN), (SUBCLASS_OF, ()), (SUBPROPERTY_OF, ())]
    families.append(([p for p in BROADER if p not in _UP], [p for p in NARROWER if p not in _DOWN]))
    for up, down in families:
        tree = await _tree(scan, up, down)
        looped, links = tree.on_or_between_cycles, list[tuple[str, str, str]]()
        for name in scan.used(up, down) if looped else ():
            links += (
                (s, name, o)
                for s, o in await scan.pairs([name])
                if s in looped and s in tree.above(o) and o in tree.above(s)
            )
        # RDFS makes every class a subclass of itself, and some files spell that out.
        is_inferred = up in (SUBCLASS_OF, SUBPROPERTY_OF) and sum(s == o for s, _, o in links) > 3
        found += [(s, name, o) for s, name, o in links if not (is_inferred and s == o)]
    return [Clause(pattern) for pattern in _triples(scan, found)]


@check(
    CHECKS,
    "related-to-ancestor",
    "error",
    "Concepts that are related to their own ancestor, or to themselves",
    "SKOS keeps associative and hierarchical links apart (S27).",
)
async def relation_clashes(scan: Scan) -> list[Clause]:
    related = await scan.pairs([_RELATED])
    tree = await _tree(scan, _UP, _DOWN) if related else Ancestry(())
    clashes = ((a, _RELATED, b) for a, b in related if b in tree.above(a) or a in tree.above(b))
    return [Clause(pattern) for pattern in _triples(scan, clashes)]


@check(
    CHECKS,
    "mapping-clash",
    "error",
    "Exact matches that are also broader, narrower or related ones",
    "SKOS allows only one of these between two concepts (S46).",
)
async def mapping_clashes(scan: Scan) -> list[Clause]:
    others = scan.used(_MATCHES[2:])
    if not (others and _MATCHES[0] in scan.counts):
        return []
    exact = scan.path(_MATCHES[:1], _MATCHES[:1])
    return [Clause(f"{scan.triples(others)} FILTER EXISTS {{ ?s {exact} ?value }}", "also an exact match")]


@check(
    CHECKS,
    "mapping-within-scheme",
    "hint",
    "Mappings between concepts of one scheme",
    "Mappings are for links between schemes. Within one, tools expect broader, narrower or related.",
)
async def inner_mappings(scan: Scan) -> list[Clause]:
    if not (scan.used(_MATCHES) and _IN_SCHEME in scan.counts):
        return []
    scheme = scan.iri(_IN_SCHEME)
    return [
        Clause(
            f"{scan.triples(scan.used(_MATCHES))} ?s {scheme} ?other . ?value {scheme} ?other .", "both in"
        )
    ]


@check(
    CHECKS,
    "not-a-concept",
    "warning",
    "SKOS links to or from something that is no concept",
    "SKOS takes both ends for concepts (S19, S20), and a browser that lists concepts loses the link.",
)
async def non_concepts(scan: Scan) -> list[Clause]:
    if not (_CONCEPT in scan.classes and (names := scan.used(_UP, _DOWN, [_RELATED]))):
        return []
    hierarchy = await scan.hierarchy()
    kinds = scan.listed(kind for kind in scan.classes if _CONCEPT in hierarchy.above(kind))
    # A class of the graph's own may be a kind of concept without saying so.
    concept_like = [
        kind
        for kind, entry in scan.classes.items()
        if not kind.startswith(SKOS)
        and any(use.iri in names and use.coverage > 0.5 for use in entry.properties or ())
    ]
    allowed = ", ".join([kinds, *map(scan.iri, concept_like)])
    tests = [
        f"(EXISTS {{ {end} ?any ?thing }} && NOT EXISTS {{ {end} a ?class FILTER(?class IN ({allowed})) }})"
        for end in ("?s", "?value")
    ]
    return [Clause(f"{scan.triples(names)}\nFILTER(isLiteral(?value) || {' || '.join(tests)})")]


def _concepts_without(scan: Scan, path: str) -> str:
    absent = f" FILTER NOT EXISTS {{ ?s {path} ?any }}" if path else ""
    return f"?s a {scan.iri(_CONCEPT)}{absent}{scan.is_current()}"


def _is_hierarchical(scan: Scan) -> bool:
    """Whether the concepts form a tree. In a flat code list, orphans and a missing top are no faults."""
    links = max((scan.counts[name] for name in scan.used(_UP, _DOWN)), default=0)
    return _CONCEPT in scan.classes and links >= scan.classes[_CONCEPT].count / 2


@check(
    CHECKS,
    "orphan-concept",
    "warning",
    "Concepts with no link to or from another",
    "Nobody who browses the vocabulary can reach them.",
)
async def orphans(scan: Scan) -> list[Clause]:
    if not _is_hierarchical(scan):
        return []
    # A vocabulary may place its concepts by properties of its own.
    links = scan.used(_UP, _DOWN, [_RELATED], TOP_OF)
    pattern = f"{_concepts_without(scan, scan.path(links))} FILTER NOT EXISTS {{ ?holder ?link ?s }}"
    return [Clause(pattern)]


@check(
    CHECKS,
    "unplaced-concept",
    "hint",
    "Branches whose root is no top concept",
    "Browsing down from the top concepts never reaches them.",
)
async def unplaced(scan: Scan) -> list[Clause]:
    if not (_is_hierarchical(scan) and scan.used(TOP_OF, HAS_TOP)):
        return []
    others = [name for name in scan.counts if not name.startswith(SKOS)]
    placed = (
        f" FILTER NOT EXISTS {{ ?holder ?link ?s FILTER(?link IN ({scan.listed(others)})) }}"
        if others
        else ""
    )
    has_children = f" FILTER EXISTS {{ ?s {scan.path([*_DOWN, _RELATED], _UP)} ?child }}"
    return [
        Clause(
            _concepts_without(scan, scan.path([*_UP, *TOP_OF], [*_DOWN, *HAS_TOP])) + has_children + placed
        )
    ]


@check(
    CHECKS,
    "top-concept-with-parent",
    "warning",
    "Top concepts that have a broader concept in their scheme",
    "They appear twice in a tree: at its top, and further down.",
)
async def false_tops(scan: Scan) -> list[Clause]:
    top, up = scan.path(TOP_OF, HAS_TOP), scan.path(_UP, _DOWN)
    if not (top and up):
        return []
    member = scan.iri(_IN_SCHEME)
    is_elsewhere = f"EXISTS {{ ?value {member} ?any }} && NOT EXISTS {{ ?value {member} ?other }}"
    pattern = f"?s {top} ?other . ?s {up} ?value FILTER(!({is_elsewhere})) BIND({scan.iri(_UP[0])} AS ?p)"
    return [Clause(pattern, "yet at the top of")]


@check(
    CHECKS,
    "scheme-without-top",
    "hint",
    "Concept schemes with no top concept",
    "A browser has nowhere to start.",
)
async def topless_schemes(scan: Scan) -> list[Clause]:
    if not (_is_hierarchical(scan) and SKOS + "ConceptScheme" in scan.classes):
        return []
    top = scan.path(HAS_TOP, TOP_OF) or scan.iri(HAS_TOP[0])
    return [Clause(f"?s a {scan.iri(SKOS + 'ConceptScheme')} FILTER NOT EXISTS {{ ?s {top} ?top }}")]


@check(
    CHECKS,
    "redundant-parent",
    "hint",
    "Concepts directly under both a concept and its ancestor",
    "The link to the ancestor says nothing new, and shows the concept twice in a tree.",
)
async def redundant_parents(scan: Scan) -> list[Clause]:
    tree = await _tree(scan, _UP[:1], _DOWN[:1])
    looped = tree.on_or_between_cycles
    rows = [
        (iri(child), iri(_UP[0]), iri(far), iri(near))
        for child, parents in list(tree.parents.items())
        if len(parents) > 1
        for near in sorted(parents)
        for far in sorted(parents - {near})
        if far in tree.above(near)
        and not (near in looped and (near in tree.above(far) or child in tree.above(near)))
    ]
    return [Clause(pattern, "already through") for pattern in scan.named("?s ?p ?value ?other", rows)]
