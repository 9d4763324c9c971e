"""Runs in form mode."""

from tests.support.model import turn
from tests.support.runs import of_type, run
from triplescope.agent.replay import check_runs
from triplescope.sessions import events as ev

SMALL = {"owned_by": "llamacpp", "meta": {"n_params": 3_000_000_000, "n_ctx": 8192}}
QUESTION = "Which growers are in Norway?"
FORM = "SELECT Grower FROM Grower WHERE Grower.country = 'Norway'"


async def asked(graph, model, *texts, question=QUESTION):
    server = model(*(turn(content=text) for text in texts), listed=SMALL)
    agent, events = await run(graph, server.url, question=question)
    assert not (await check_runs(events))[0].difference
    return agent, events, server.chats


async def test_a_small_model_answers_with_one_form_under_a_grammar(orchard, model):
    agent, _, chats = await asked(orchard, model, FORM)
    end = agent.state.finished
    assert (agent.state.mode, end.status, end.form, len(agent.result.rows)) == ("form", "answered", FORM, 2)
    assert len(chats) == 1 and '"Grower"' in chats[0]["grammar"] and "tools" not in chats[0]
    roles = [message["role"] for message in chats[0]["messages"]]
    assert roles[:3] == ["system", "user", "assistant"] and roles[-2:] == ["assistant", "user"]
    assert chats[0]["messages"][-1]["content"].endswith(f"{QUESTION} (Grower.country = 'Norway')")


async def test_a_form_that_cannot_be_read_is_sent_back_with_the_cause(orchard, model):
    agent, _, chats = await asked(orchard, model, "SELECT Farmer FROM Farmer", FORM)
    assert agent.state.finished.form == FORM
    assert "no table “Farmer”" in chats[1]["messages"][-1]["content"]


async def test_after_two_bad_forms_the_model_writes_sparql(orchard, model):
    query = "SELECT ?g { ?g <http://example.org/country> 'Norway' }"
    agent, events, chats = await asked(orchard, model, "Hm.", "Hm.", query, '{"action": "answer"}')
    assert [event.mode for event in of_type(events, ev.RunAdjusted)] == ["guided"]
    assert (agent.state.finished.status, agent.state.finished.form) == ("answered", "")
    assert len(agent.result.rows) == 2 and "Hm." not in str(chats[2]["messages"])
