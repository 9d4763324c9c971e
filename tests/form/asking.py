"""Asking a question in form mode, of a server that gives set replies."""

import json
from contextlib import closing
from pathlib import Path

from tests.support.http import Response, Server
from tests.support.model import JSON, refusal, turn
from tests.support.runs import of_type, run
from triplescope.agent.prompt_files import DEFAULT, STEPS
from triplescope.agent.replay import check_runs
from triplescope.sessions import events as ev
from triplescope.workspace.answer import answer_of

USUAL = {"kind": "Hm.", "terms": "Hm.", "sheet": "Hm.", "filter": "none", "summary": "none", "check": "yes"}
USUAL["sheet_again"] = "Hm."
SMALL = {"owned_by": "llamacpp", "meta": {"n_params": 3_000_000_000, "n_ctx": 8192}}


def purpose_of(chat):
    name = next(n for n in ("form", *STEPS) if getattr(DEFAULT, n).startswith(chat["messages"][0]["content"]))
    last = chat["messages"][-1]["content"]
    follow_ups = {
        "Start from:": "refine",
        "Write the line again": "again",
        "Write another query": "sheet_again",
    }
    return next((purpose for sign, purpose in follow_ups.items() if sign in last), name)


async def ask_of(graph, question, other=None, **replies):
    """Each reply is given by what it is asked for. `other` is for the rest; with none, the server fails.

    A tuple is a reply with its likelihood, and perhaps the likeliest first tokens. A function gives the reply
    for a request's last message.
    """
    chats = {}

    def respond(request):
        if request.path.endswith("/models"):
            return Response(json.dumps({"data": [{"id": "small", **SMALL}]}), headers=JSON)
        chat = json.loads(request.body)
        chats[purpose_of(chat)] = chat
        text = (USUAL | replies).get(purpose_of(chat), other)
        if callable(text):
            text = text(chat["messages"][-1]["content"])
        text, *odds = text if isinstance(text, tuple) else (text,)
        odds = dict(zip(("likelihood", "openings"), odds, strict=False))
        return turn(content=text, **odds) if text else refusal(404, "gone")

    with closing(Server(respond)) as server:
        agent, events = await run(graph, f"{server.url}/v1", question=question)
    assert not (await check_runs(events))[0].difference
    assert all(event.mode != "guided" for event in of_type(events, ev.RunAdjusted))
    return answer_of(agent.state, agent.result, Path()), chats


def names(answer):
    return sorted(row[-1].value for row in answer.result.rows)
