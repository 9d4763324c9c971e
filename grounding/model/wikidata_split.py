"""Wikidata's two graphs: what is in the scholarly one, and where to ask for each."""

from triplescope.grounding.model.engines import engine_named
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.wikibase import MAIN_GRAPH, SCHOLARLY_GRAPH, WIKIDATA_PREFIXES

# From Wikimedia's rules for the split (wdqs-subgraph-definitions-v2.yaml). Subclasses do not count.
_SCHOLARLY_NUMBERS = (
    *(13442814, 7318358, 2782326, 815382, 1348305, 187685, 1907875, 18918145, 1266946, 23927052),
    *(1504425, 45182324, 1402850, 7316896, 580922, 30749496, 111475835, 92998777, 114613919, 798134),
    *(1385450, 10885494, 51282918, 51282711, 111475860, 51283092, 15706459, 59387148, 110716513, 58897583),
    *(51283145, 54670950, 91901000, 111476177, 51283053, 1414362, 51283181, 51282999, 51283199, 82969330),
    *(112585758, 118114827, 106276531, 1884156, 51283362, 46629343, 100328456, 51283219, 70471362),
)
SCHOLARLY_CLASSES = frozenset(f"{WIKIDATA_PREFIXES['wd']}Q{number}" for number in _SCHOLARLY_NUMBERS)
SCHOLARLY_PROPERTY = "P13046"
"""“Publication type of scholarly work”. It puts an item in the scholarly graph, whatever its class."""
PROPERTIES_OF_ARTICLES = frozenset({"P50", "P356", "P698", "P932", "P1433", "P2093", "P2860"})
"""Author, DOI, PubMed ID, PMCID, published in, author name string, cites work. Books have them too."""


def graph_name(graph: object) -> str:
    return f"Wikidata's {'scholarly' if graph == SCHOLARLY_GRAPH else 'main'} graph"


def where_to_ask(summary: Summary) -> str:
    """A sentence on how to reach the graph that the source lacks, on the same engine."""
    is_scholarly = summary.other_graph == SCHOLARLY_GRAPH
    preset = "preset:wikidata-scholarly" if is_scholarly else "preset:wikidata"
    if not engine_named(summary.wikibase_engine).has_blazegraph_extensions:
        return f"Ask {preset}-next."
    service = "scholarly_articles" if is_scholarly else "wikidata_main"
    return f"Ask {preset}, or put that part in SERVICE wdsubgraph:{service} {{ … }}."


def elsewhere(summary: Summary, what: str) -> str:
    """A clause for a partial result, as in “it may be in Wikidata's scholarly graph; ask …”."""
    advice = where_to_ask(summary).rstrip(".")
    return f"{what} in {graph_name(summary.other_graph)}; {advice[0].lower()}{advice[1:]}"


def missing_half(summary: Summary) -> str:
    """What a reader of the summary should know of the other graph; empty if there is none."""
    if summary.other_graph not in (SCHOLARLY_GRAPH, MAIN_GRAPH):
        return ""
    what = "Scholarly articles and theses are"
    if summary.other_graph == MAIN_GRAPH:
        what = "Authors, journals and all other items but scholarly works, with their labels, are"
    return f"{what} not here, but in {graph_name(summary.other_graph)}. {where_to_ask(summary)}"
