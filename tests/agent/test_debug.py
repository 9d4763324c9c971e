"""Origins of failures, rebuilt requests, and the size of a recording."""

import msgspec
import pytest

from tests.conftest import PREFIXES
from tests.support.http import Response, oxigraph_behind
from tests.support.model import turn
from tests.support.runs import ANSWER, run
from triplescope.agent.debug.provenance import origin_of
from triplescope.agent.debug.timeline import exchanges_of
from triplescope.sessions import events as ev
from triplescope.workspace.session_state import fold


def only_run(events):
    return fold(events)[0].runs["1"]


async def test_each_failure_names_its_origin(serve, graph_of, model):
    honest = oxigraph_behind(PREFIXES + ":a a :C .")
    endpoint = serve(lambda request: Response("Boom", 500) if "boom" in request.query else honest(request))
    calls = {
        ("no_such_tool", "{}"): "model",
        ("search_all_classes", '{"search_term": '): "model",
        ("execute_query", '{"query": "SELEC ?s"}'): "parser",
        ("lookup_class_instances", '{"class_iri": "no such class"}'): "tool",
        ("execute_query", '{"query": "SELECT * { ?boom ?p ?o }"}'): "endpoint",
        ("cancel", "{}"): None,
    }
    recorded = only_run(
        (await run(await graph_of(endpoint.url), model(*(turn(*call) for call in calls)).url))[1]
    )
    assert [origin_of(step, recorded.prefixes) for step in recorded.steps[1:]] == list(calls.values())


@pytest.mark.parametrize("mode", ["tools", "guided"])
async def test_requests_are_rebuilt_exactly_even_when_shortened(demo, model, mode):
    words = ("ship", "person", "lab", "voyage")
    turns = [turn("search_all_classes", {"search_term": word}) for word in words] + [turn("answer", ANSWER)]
    if mode == "guided":
        turns = [
            turn(content=text) for text in ("ASK { ?s ?p ?o }", '{"action": "answer", "answer": "Yes."}')
        ]
    server = model(*turns)
    recorded = only_run((await run(demo, server.url, mode=mode, context=3_000, temperature=0.5))[1])
    rebuilt = [sent for step in recorded.steps for sent in exchanges_of(recorded, step)]
    assert [sent.body for sent in rebuilt] == server.chats
    assert all(sent.is_exact for sent in rebuilt)


async def test_a_recording_grows_in_proportion_to_its_run(demo, model):
    server = model(*(turn("execute_query", {"query": f"SELECT ({n} AS ?n) {{}}"}) for n in range(10, 50)))
    events = (await run(demo, server.url, max_turns=40))[1]
    sizes = [len(msgspec.json.encode(step.events)) for step in only_run(events).steps[1:]]
    assert len(sizes) == 40
    assert max(sizes) < min(sizes) * 1.2
    assert len(msgspec.json.encode(ev.RunForked("2", "1", 40, True))) < 100
