"""An OpenAI-style server that plays fixed turns."""

import json
import math

from tests.support.http import Response, Server

EVENT_STREAM = (("content-type", "text/event-stream"),)
JSON = (("content-type", "application/json"),)


def chunk(delta=None, finish=None, likelihood=None, openings=None, **more):
    choices = [{"index": 0, "delta": delta or {}, "finish_reason": finish}]
    if likelihood:
        half = {"token": "half", "logprob": math.log(likelihood) / 2}
        rivals = [{"token": token, "logprob": math.log(each)} for token, each in (openings or {}).items()]
        choices[0]["logprobs"] = {"content": [half | {"top_logprobs": rivals}, half]}
    return (
        f"data: {json.dumps({'id': 'c', 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n"
    )


def turn(name=None, arguments=None, *, reasoning="", content="", finish=None, gate=None, **odds):
    """One reply, streamed in fragments as vLLM does. With `gate`, it stops after its reasoning until set."""

    def parts():
        for start in range(0, len(reasoning), 12):
            yield chunk({"reasoning": reasoning[start : start + 12]})
        if gate:
            gate.wait(30)
        if content:
            yield chunk({"content": content}, **odds)
        if name:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield chunk({"tool_calls": [{"index": 0, "type": "function", "function": {"name": name}}]})
            for start in range(0, len(text), 16):
                yield chunk(
                    {"tool_calls": [{"index": 0, "function": {"arguments": text[start : start + 16]}}]}
                )
        yield chunk(finish=finish or ("tool_calls" if name else "stop"))
        yield "data: [DONE]\n\n"

    return Response(parts(), headers=EVENT_STREAM)


def always(content):
    """Enough turns for a run in form mode, which asks in several ways. They agree with each other."""
    return [turn(content=content) for _ in range(16)]


def refusal(status, message):
    return Response(json.dumps({"error": {"message": message}}), status, JSON)


class ModelServer(Server):
    def __init__(self, turns, name="scripted", listed=()):
        turns = iter(turns)

        def respond(request):
            if request.path.endswith("/models"):
                return Response(
                    json.dumps({"data": [{"id": name, **dict(listed)}, {"id": "second"}]}), headers=JSON
                )
            return next(turns, refusal(500, "the script has ended"))

        super().__init__(respond)
        self.url += "/v1"

    @property
    def chats(self):
        return [
            json.loads(request.body) for request in self.requests if request.path.endswith("/completions")
        ]
