"""What a Wikibase's query service has beside its data: its prefixes, and Wikidata's split in two graphs."""

from typing import NamedTuple

from triplescope.grounding.model.vocabularies import WIKIBASE, WIKIBASE_FORMS

WIKIDATA_BASE = "http://www.wikidata.org/"
BIGDATA = "http://www.bigdata.com/rdf#"
HINT = "http://www.bigdata.com/queryHints#"
GAS = "http://www.bigdata.com/rdf/gas#"
MWAPI = "https://www.mediawiki.org/ontology#API/"
GEOF = "http://www.opengis.net/def/function/geosparql/"
BLAZEGRAPH_GEOF = "http://www.opengis.net/def/geosparql/function/"
"""Wikimedia's Blazegraph has two words of GeoSPARQL's namespace swapped. No other engine knows this one."""
SUBGRAPHS = "https://query.wikidata.org/subgraph/"
SCHOLARLY_GRAPH = SUBGRAPHS + "scholarly_articles"
MAIN_GRAPH = SUBGRAPHS + "wikidata_main"
IN_SUBGRAPH = "http://wikiba.se/queryService#subgraph"
"""The one triple that each of Wikidata's graphs has of an item that is in the other."""


class Wikibase(NamedTuple):
    base: str
    """How its IRIs start."""
    other_graph: str = ""
    """The half of Wikidata that the endpoint lacks, if it has only one."""


def wikibase_prefixes(base: str, *, is_blazegraph: bool = True) -> dict[str, str]:
    """The prefixes that a wiki's query service declares, and that its users therefore leave out."""
    own = {"wd": "entity/", "wds": "entity/statement/", "wdv": "value/", "wdref": "reference/"}
    own |= {"wdata": "wiki/Special:EntityData/"}
    own |= dict(WIKIBASE_FORMS.values())
    return {name: base + path for name, path in own.items()} | {
        "wikibase": WIKIBASE,
        "bd": BIGDATA,
        "hint": HINT,
        "gas": GAS,
        "mwapi": MWAPI,
        "geo": "http://www.opengis.net/ont/geosparql#",
        "geof": BLAZEGRAPH_GEOF if is_blazegraph else GEOF,
        "ontolex": "http://www.w3.org/ns/lemon/ontolex#",
        "dct": "http://purl.org/dc/terms/",
        "wikibaseqs": IN_SUBGRAPH.removesuffix("subgraph"),
        "wdsubgraph": SUBGRAPHS,
    }


WIKIDATA_PREFIXES = wikibase_prefixes(WIKIDATA_BASE)
