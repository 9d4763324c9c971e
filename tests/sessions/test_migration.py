"""Sessions of the first release hold messages but no codes. Reading them gives the codes of today's agent."""

import pytest
from msgspec.structs import replace

from tests.support.model import turn
from tests.support.runs import of_type, run
from triplescope.sessions import events as ev
from triplescope.sessions.migration import with_codes

MISSPELT = "SELECT * { ?s sea:berth ?n }"
CALLS = [
    ("ok", "execute_query", {"query": "ASK {}"}),
    ("bad_call", "execute_query", {"query": "ASK {}"}),
    ("empty", "execute_query", {"query": MISSPELT}),
    ("bad_call", "answer", {"sparql": MISSPELT}),
    ("bad_call", "no_such_tool", {}),
    ("bad_call", "explore_property_usage", {}),
    ("empty", "explore_property_usage", {"property_iri": "<urn:x:none>"}),
    ("empty", "explore_entity_relations", {"entity": "no such value"}),
    ("empty", "lookup_class_instances", {"class_iri": "org:Lab", "exact_term": "qqqqzzzz"}),
    ("ok", "search_all_classes", {"search_term": "lab"}),
    ("error", "execute_query", {"query": "SELECT * { ?s sea:berths ?n"}),
]


async def test_the_text_of_a_tool_s_result_gives_the_code_that_the_tool_gave(demo, model):
    server = model(*(turn(name, arguments) for _, name, arguments in CALLS), turn("cancel", {}))
    calls = of_type((await run(demo, server.url))[1], ev.ToolFinished)[:-1]
    old = [with_codes(replace(call, code=None, repair="")) for call in calls]
    assert [call.code for call in calls] == [call.code for call in old] == [code for code, *_ in CALLS]
    assert [call.repair for call in old] == [call.repair for call in calls]
    assert [n for n, call in enumerate(calls) if "sea:berths" in call.repair] == [2, 3, len(calls) - 1]


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("The run reached its limit of time.", "time_limit"),
        ("The run reached its limit of 1,000 tokens.", "token_limit"),
        ("The model reached its limit of 20 turns.", "turn_limit"),
        ("The model called no tool for 3 turns. Raise max_tokens.", "no_tool_call"),
    ],
)
def test_the_reason_for_no_answer_gives_its_code(reason, code):
    assert with_codes(ev.RunFinished("1", "no_answer", reason=reason)).code == code


def test_a_stored_code_holds_whatever_the_text_says():
    assert with_codes(ev.ToolFinished("1", "c", "", "0 degrees", code="ok")).code == "ok"
