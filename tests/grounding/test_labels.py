"""Labels and search in graphs whose names are not plain labels, and in the reader's language."""

from tests.conftest import EX, PREFIXES
from tests.support.http import oxigraph_behind
from tests.support.vocabularies import MUSEUM, ONTOLOGY, THESAURUS, WIKI, WIKIBASE
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.lookup import search
from triplescope.grounding.model.languages import Languages


async def found(graph, text):
    return [(hit.iri.removeprefix(EX), hit.label) for hit in (await search(graph, text)).hits]


async def test_a_name_one_link_away_labels_its_owner_and_finds_it(graph_from):
    graph = await graph_from(MUSEUM)
    expected = {
        "bowl": "Tulip bowl",
        "p1": "Griet Potter",
        "number": "AB-12",
        "width": "31 cm",
        "span": "1690 to 1695",
        "gauge": "Rain gauge",
    }
    labels = await labels_for(graph, [EX + name for name in (*expected, "making")])
    assert labels == {EX + name: text for name, text in expected.items()}
    for text in ("AB-12", "big dish", "tin glaze"):
        assert await found(graph, text) == [("bowl", "Tulip bowl")]
    assert await found(graph, "griet") == [("p1", "Griet Potter")]
    assert await found(
        graph, "in:crm:E42_Identifier AB-12".replace("crm:", "http://www.cidoc-crm.org/cidoc-crm/")
    ) == [("number", "AB-12")]


async def test_wikibase_predicates_and_statements_have_labels(graph_from):
    graph = await graph_from(WIKIBASE)
    expected = {f"{WIKI}prop/{form}P5": "keeper" for form in ("", "direct/", "statement/")}
    expected |= {f"{WIKI}prop/qualifier/P6": "start", EX + "odd": "floors"}
    assert expected.items() <= graph.summary.labels().items()
    expected[f"{WIKI}entity/statement/a"] = "Ada Wick"
    assert await labels_for(graph, expected) == expected


async def test_search_looks_in_definitions_and_synonyms(graph_from):
    graph = await graph_from(ONTOLOGY)
    for text, name in (("oak", "C_2"), ("squeezing", "C_2"), ("yeast", "C_8")):
        (hit,) = (await search(graph, text)).hits
        assert (hit.iri, hit.kind) == (EX + name, "class")
        assert text in hit.matched[:80]
    assert (graph.summary.about.title, graph.summary.about.version) == ("Cider Ontology", "2.1")


async def test_the_language_chooses_labels_and_search_looks_inside_compounds(source_of, turtle, serve):
    for location in (turtle(THESAURUS), serve(oxigraph_behind(PREFIXES + THESAURUS)).url):
        for language, concept, title in (("en", "Concept", "Vessels"), ("de", "Begriff", "Fahrzeuge")):
            source = source_of(location)
            source.languages = Languages.parse(language)
            graph = Graph(source, await source.summary())
            assert (graph.summary.classes[0].label, graph.summary.about.title) == (concept, title)
        assert (await found(graph, "boot"))[:2] == [("boat", "Boot"), ("skiff", "Ruderboote")]
        assert (await found(graph, "prao"))[0] == ("proa", "Proa")
        assert await labels_for(graph, [EX + "raft"]) == {EX + "raft": "raft"}
