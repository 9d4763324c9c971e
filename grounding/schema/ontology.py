"""The classes that an ontology defines, and the links that its axioms state between them."""

import re
from collections.abc import Sequence

from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import Graph, values_blocks
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.overview import Arrow
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.vocabulary import OWL, RDFS, SCHEMA, XSD
from triplescope.grounding.schema.hierarchy import class_tree
from triplescope.grounding.schema.overview import about_of

_MAX_AXIOMS = 2_000
_FEWEST_OWN = 3
_ENDS = ((RDFS + "domain", RDFS + "range"), (SCHEMA + "domainIncludes", SCHEMA + "rangeIncludes"))
_FILLERS = ", ".join(iri_ref(OWL + name) for name in ("someValuesFrom", "allValuesFrom", "onClass"))


def defined_classes(summary: Summary) -> dict[str, int]:
    """Each with the number of classes below it, most first.

    Of the classes that the ontology borrows, it has only those that its own are put under.
    """
    tree = class_tree(summary)
    entries = [e for e in (*summary.empty_classes, *summary.classes) if not _is_standard(e.iri)]
    retired = {iri for kind in known.DEPRECATED_KINDS for iri in (kind, *tree.below(kind))}
    classes = [e.iri for e in entries if e.iri not in retired and not e.label.startswith("obsolete")]
    own = {iri for iri in classes if _is_own(iri, summary)}
    if len(own) >= _FEWEST_OWN:
        parents = {parent for entry in entries if entry.iri in own for parent in entry.parents}
        classes = [iri for iri in classes if iri in own or iri in parents]
    sizes = {iri: len(tree.below(iri) - {iri}) for iri in classes}
    return dict(sorted(sizes.items(), key=lambda item: (-item[1], item[0] not in own, item[0])))


def _is_standard(iri: str) -> bool:
    return iri.startswith((XSD, *known.MACHINERY_NAMESPACES))


def _is_own(iri: str, summary: Summary) -> bool:
    """Whether it is in the ontology's namespace, or as in OBO has the ontology's name before its number."""
    about = about_of(summary)
    if not (about and about.iri):
        return False
    stem = re.sub(r"\.(owl|ttl|rdf|obo)$", "", about.iri.rstrip("/#"))
    return iri.startswith(stem) or local_name(iri).upper().startswith(f"{local_name(stem).upper()}_")


def subclass_links(summary: Summary, classes: Sequence[str]) -> list[Arrow]:
    """They count for less than any link by a property, which tells more."""
    entries = {entry.iri: entry for entry in (*summary.empty_classes, *summary.classes)}
    return [
        Arrow(iri, summary.subclass_of, parent, 0.5)
        for iri in classes
        for parent in entries[iri].parents
        if not _is_standard(parent)
    ]


async def links_of_classes(graph: Graph, classes: Sequence[str]) -> list[Arrow]:
    return [*await _stated_links(graph, classes), *subclass_links(graph.summary, classes)]


async def _stated_links(graph: Graph, classes: Sequence[str]) -> list[Arrow]:
    """The links to and from `classes`, by a property's domain and range or by a restriction."""
    patterns = [
        f"?p {iri_ref(domain)} ?source ; {iri_ref(its_range)} ?target"
        for domain, its_range in _ENDS
        if graph.uses(domain) and graph.uses(its_range)
    ]
    if graph.uses(OWL + "onProperty"):
        patterns.append(
            f"?source {iri_ref(RDFS + 'subClassOf')} ?restriction . ?restriction "
            f"{iri_ref(OWL + 'onProperty')} ?p ; ?filler ?target FILTER(?filler IN ({_FILLERS}))"
        )
    branches = [
        f"{{ {values} {pattern} }}"
        for pattern in patterns
        for end in ("source", "target")
        for values in values_blocks(end, classes)
    ]
    query = (
        f"SELECT DISTINCT ?source ?p ?target {{ {' UNION '.join(branches)} "
        f"FILTER(isIRI(?source) && isIRI(?p) && isIRI(?target)) }} LIMIT {_MAX_AXIOMS}"
    )
    rows = await graph.records(query, "source", "p", "target") if branches else []
    found = sorted((row["source"].value, row["p"].value, row["target"].value) for row in rows)
    return [
        Arrow(source, link, target, 2 if source in classes and target in classes else 1)
        for source, link, target in found
        if not (_is_standard(source) or _is_standard(target))
    ]
