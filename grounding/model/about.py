"""What a graph says of itself: its title, description, version and licence."""

from collections.abc import Mapping

import msgspec

from triplescope.grounding.common.text import site_of, without_tags
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.facts import Facts
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import DC, DCTERMS, OWL, RDF_TYPE, RDFS

_TITLES = (DCTERMS + "title", DC + "title", *known.LABELS)
# An ontology's comment is most often a note to its editors.
_DESCRIPTIONS = sorted(known.DEFINITIONS, key=lambda iri: iri == RDFS + "comment")
_IMPORTS = OWL + "imports"
DESCRIBING = (
    *(RDF_TYPE, _IMPORTS, *_TITLES, *_DESCRIPTIONS, *known.HAS_TOP),
    *(*known.VERSIONS, *known.LICENCES, *known.PUBLISHERS, *known.MODIFIED),
)
MAX_CANDIDATES = 50
"""A graph with this many datasets, ontologies or schemes is a catalogue of others."""
MIXED_LICENCES = "not the same for all parts"
_MAX_DESCRIPTION = 1_000
_MAX_FIELD = 200


class About(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    """The class of what is described. An ontology that comes with data describes only itself."""
    iri: str = ""
    title: str = ""
    description: str = ""
    version: str = ""
    licence: str = ""
    publisher: str = ""
    modified: str = ""


def about_from(facts: Facts, sizes: Mapping[str, int] = {}) -> About | msgspec.UnsetType:
    """The best described of the datasets, ontologies and schemes in `facts`, unless several are alike.

    `sizes` has the size of each ontology's file, where the user opened several.
    """
    parts = _imported_parts(facts, sizes)
    found: list[tuple[tuple[int, ...], About]] = []
    for kind in known.DATASET_KINDS:
        nodes = sorted((n for n in facts.subjects if facts.is_a(n, [kind])), key=lambda node: node.value)
        if len(nodes) >= MAX_CANDIDATES:
            continue
        ranked = []
        for node in nodes:
            about = _about(facts, node, kind)
            if said := sum(map(bool, msgspec.structs.astuple(about)[2:])):
                is_main = bool(facts.values(node, (_IMPORTS, *known.HAS_TOP)))
                ranked.append(
                    ((node not in parts, bool(about.title), sizes.get(node.value, 0), is_main, said), about)
                )
        top = max((rank for rank, _ in ranked), default=())
        best = [pair for pair in ranked if pair[0] == top]
        if len({about.title for _, about in best}) == 1:
            (is_whole, has_title, *_, said), about = best[0]
            if any(other.licence not in ("", about.licence) for rank, other in ranked if rank[0]):
                about = msgspec.structs.replace(about, licence=MIXED_LICENCES)
            found.append(((is_whole, has_title, kind not in known.VOCABULARY_KINDS, said), about))
    return max(found, key=lambda pair: pair[0])[1] if found else msgspec.UNSET


def _imported_parts(facts: Facts, sizes: Mapping[str, int]) -> set[Term]:
    """What is imported is a part of its importer, unless that only adds to a larger ontology of its site."""
    parts = set[Term]()
    for node in facts.subjects:
        imported = facts.values(node, [_IMPORTS])
        opened = [term for term in imported if term.value in sizes and not known.vocabulary_of(term.value)]
        same_site = [term for term in opened if site_of(term.value) == site_of(node.value)]
        if len(same_site) == 1 and sizes[same_site[0].value] > sizes.get(node.value, 0):
            imported.remove(same_site[0])
        parts.update(imported)
    return parts


def _about(facts: Facts, node: Term, kind: str) -> About:
    def field(properties: tuple[str, ...]) -> str:
        for predicate in properties:
            named = (term.value for term in facts.values(node, [predicate]) if term.is_iri)
            if text := facts.text(node, [predicate]) or next(named, ""):
                return " ".join(text.split())[:_MAX_FIELD]
        return ""

    description = without_tags(facts.text(node, _DESCRIPTIONS))
    return About(
        kind,
        node.value if node.is_iri else "",
        " ".join(facts.text(node, _TITLES).split())[:_MAX_FIELD],
        description if len(description) <= _MAX_DESCRIPTION else description[: _MAX_DESCRIPTION - 1] + "…",
        *map(field, (known.VERSIONS, known.LICENCES, known.PUBLISHERS, known.MODIFIED)),
    )
