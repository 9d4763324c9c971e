import json

import pytest

from agent.tools import registry


async def call(graph, name, **arguments):
    return await registry.call_in_band(graph, name, json.dumps(arguments))


def test_the_tools_are_kgvoyager_s_six_and_two_to_finish():
    assert [tool["function"]["name"] for tool in registry.definitions()] == [
        *("search_all_classes", "search_all_properties", "lookup_class_instances"),
        *("explore_property_usage", "explore_entity_relations", "execute_query", "answer", "cancel"),
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        (
            "search_all_classes",
            {"search_term": "research vessels"},
            "sea:Vessel (Research vessel), 4 instances",
        ),
        ("search_all_classes", {"search_term": "zzz"}, "The most used are:\nsea:Sample"),
        ("search_all_properties", {"query": "deepest", "extra": 1}, "bio:P17 (deepest record (m))"),
        ("lookup_class_instances", {"class_iri": "sea:Vessel"}, "(Kelp Lantern)"),
        ("lookup_class_instances", {"class_iri": "Laboratory", "exact_term": "benthos"}, "(Deep Benthos)"),
        (
            "lookup_class_instances",
            {"class_iri": "org:Lab", "exact_term": "sound lab", "fallback_term": "acoustic"},
            "(Ocean Acoustics)",
        ),
        (
            "lookup_class_instances",
            {"class_iri": "org:Person", "exact_term": "2006-09"},
            "No instance matches",
        ),
        (
            "lookup_class_instances",
            {"class_iri": "org:Person", "exact_term": "2006-09", "all_attributes": "true"},
            "matched “2006-09-01”",
        ),
        ("lookup_class_instances", {"class_iri": "org:Robot"}, "Use search_all_classes"),
        (
            "explore_property_usage",
            {"property_iri": "sea:vessel"},
            "subjects: sea:Voyage\n  objects: sea:Vessel",
        ),
        ("explore_entity_relations", {"entity": "staff:p2e7e"}, "→ org:memberOf staff:uc361 (Deep Benthos)"),
        ("explore_entity_relations", {"entity": "Glass Shelf"}, '"Glass Shelf"@en\n  ← rdfs:label log:'),
        (
            "execute_query",
            {"query": "```sparql\nSELECT ?s { ?s a org:Person }\n```"},
            "72 rows, the first 10 shown",
        ),
        ("execute_query", {"query": "SELECT * { ?s sea:berth ?n }"}, "gives 4 rows:\nPREFIX sea:"),
    ],
)
async def test_what_the_model_is_given(demo, name, arguments, expected):
    outcome = await call(demo, name, **arguments)
    assert not outcome.failed
    assert expected in outcome.text


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("google", {}, "Use one of: search_all_classes"),
        ("execute_query", {"q": "ASK {}"}, "needs the argument query"),
        ("execute_query", {"query": "ASK { ?s ?p ?o"}, "The brace that opens on line 1 is not closed"),
        ("execute_query", {"query": "DROP ALL"}, "only reads"),
        ("execute_query", {"query": "ASK { SERVICE <x:y> {} }"}, "this graph alone"),
        ("explore_property_usage", {"property_iri": "x> ?o } #"}, "is not an IRI"),
    ],
)
async def test_errors_come_back_in_band_with_what_to_try(demo, name, arguments, advice):
    outcome = await call(demo, name, **arguments)
    assert outcome.failed
    assert advice in outcome.text


async def test_a_long_result_is_cut_and_says_so(graph_of, turtle):
    graph = await graph_of(turtle("".join(f':a :p{n} "{"x" * 9_000}" .' for n in range(90))))
    outcome = await call(graph, "explore_entity_relations", entity=":a")
    assert len(outcome.text) < registry.MAX_RESULT_CHARACTERS + 100
    assert outcome.text.endswith("more characters are not shown.")
