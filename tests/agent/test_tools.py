import json

import pytest

from tests.support.http import oxigraph_behind
from tests.support.model import turn
from tests.support.runs import of_type, run
from triplescope.agent.replay import check_runs
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import CatalogDatabases, Context
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.base import Limits
from triplescope.sessions import events as ev


async def call(graph, name, **arguments):
    return await registry.call_in_band(
        graph if isinstance(graph, Context) else Context(graph), name, json.dumps(arguments)
    )


def test_the_tools_of_the_default_set_are_few():
    assert registry.names_in(AgentSettings().toolsets) == [
        *("search_all_classes", "search_all_properties", "lookup_class_instances"),
        *(
            "explore_property_usage",
            "explore_entity_relations",
            "find_routes",
            "execute_query",
            "answer",
            "cancel",
        ),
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
        ("search_all_properties", {"query": "deepest"}, "bio:P17 (deepest record (m))"),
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
        ("find_routes", {"from": "Laboratory", "to": "sea:Vessel"}, "→ sea:vessel sea:Vessel"),
        ("get_void_descriptions", {}, "void:classPartition"),
        ("get_graph_list", {}, "no named graph"),
        ("ground", {"question": "Who is Ilse Varrowick?"}, 'staff:p2e7e "Ilse Varrowick" a org:Person'),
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
        ("execute_query", {"text": "ASK {}"}, "needs the argument query"),
        ("execute_query", {"query": "ASK { ?s ?p ?o"}, "The brace that opens on line 1 is not closed"),
        ("execute_query", {"query": "DROP ALL"}, "only reads"),
        ("execute_query", {"query": "ASK { ?s ?p ?o SERVICE <x:y> {} }"}, "not in the catalog"),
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


async def test_the_catalog_is_all_that_a_run_can_reach(demo, serve, model, tmp_path):
    listed, outside = (serve(oxigraph_behind("<x:a> <x:p> 7 .")) for _ in range(2))
    databases = CatalogDatabases([SourceSpec("stars", listed.url, "Stars and planets")], Limits(), tmp_path)
    server = model(
        turn("find_databases", {"keywords": ["planet"]}),
        turn("run_sparql", {"dbname": "stars", "query": "SELECT ?o { ?s ?p ?o }"}),
        turn("run_sparql_query", {"query": f"ASK {{ SERVICE <{listed.url}> {{ ?s ?p 7 }} }}"}),
        turn("run_sparql", {"endpoint_url": outside.url, "query": "ASK {}"}),
        turn("run_sparql_query", {"query": f"ASK {{ SERVICE <{outside.url}> {{ }} }}"}),
        turn("cancel", {}),
    )
    _, events = await run(Context(demo, databases), server.url, toolsets=("togomcp", "sparql-mcp"))
    await databases.aclose()
    texts = [event.text for event in of_type(events, ev.ToolFinished)]
    assert texts[:3] == ["stars: Stars and planets", "1 row\n?o\n7", "true"]
    assert (["not in the catalog" in text for text in texts[3:5]], outside.requests) == ([True, True], [])
    assert not (await check_runs(events))[0].difference


def test_the_tools_name_another_source_as_the_doctor_does(cli, model, turtle, tmp_path):
    zoo, vets = turtle(":leo a :Vat .", "zoo.ttl"), turtle(":dee a :Vet .", "vets.ttl")
    assert cli("sources", "add", vets, "--name", "vets").status == 0
    query = "PREFIX : <http://e.example/> SELECT ?x { ?x a :Vet }"
    said = ":Vet is in the source vets. Select that too. With both, the query gives 1 row."
    (tmp_path / "vets.rq").write_text(query)
    assert said in cli("doctor", tmp_path / "vets.rq", "-s", zoo).out
    assert said in cli("tool", "execute_query", json.dumps({"query": query}), "-s", zoo).out
    refused = cli("tool", "answer", json.dumps({"sparql": query}), "-s", zoo).out
    assert said in refused and ":Vat" not in refused

    model(turn("execute_query", {"query": query}), turn("cancel", {}))
    cli("ask", "Who is a vet?", "-s", zoo, "--session", session := tmp_path / "run.jsonl")
    vets.unlink()
    assert said in session.read_text()
    assert cli("replay", session, "--check").status == 0
