"""Recognising an engine, and what its record then says."""

import pytest

from triplescope.grounding.model.engines import ENGINES, identify, is_built_in, is_magic, text_pattern


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("Virtuoso/07.20.3240 (Linux)", "Virtuoso", "07.20.3240"),
        ("Apache Jena Fuseki (4.10.0)", "Fuseki", "4.10.0"),
        ("at com.bigdata.rdf.sail", "Blazegraph", ""),
        ("nginx/1.25.3", "", ""),
    ],
)
def test_an_engine_is_recognised(text, name, version):
    engine, found = identify(text)
    assert (engine.name, found) == (name, version)


def test_text_search_is_written_in_each_engine_s_syntax():
    assert """<bif:contains> "'red' AND 'whale*'" .""" in text_pattern("Virtuoso", 'Red" whale')
    assert '#search> "red whale*" ;' in text_pattern("Blazegraph", "red whale")
    assert text_pattern("Oxigraph", "red whale") is None


def test_an_engine_s_features_are_told_from_servers_and_data():
    assert is_built_in("http://wikiba.se/ontology#label") and not is_built_in("https://e.example/sparql")
    qlever = "https://qlever.cs.uni-freiburg.de/"
    assert is_built_in(qlever + "materializedView/towns") and not is_built_in(qlever + "api/wikidata")
    assert is_magic("nearest-neighbors:3") and is_magic(qlever + "materializedView/towns-name")
    assert is_magic("bif:contains") and not is_magic("http://e.example/name")


def test_system_graphs_come_with_a_way_to_hide_them():
    assert all(engine.exclude_graph for engine in ENGINES if engine.system_graphs)
