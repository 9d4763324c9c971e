"""A server that behaves as Ollama does, with fixed replies."""

import json
import re

from tests.support.http import Response, Server
from tests.support.model import EVENT_STREAM, JSON, chunk, refusal

CHAT = ("completion", "tools")


def reply(*deltas, finish="stop"):
    return [*map(chunk, deltas)], finish


def call(name, **arguments):
    return {"tool_calls": [{"index": 0, "function": {"name": name, "arguments": json.dumps(arguments)}}]}


def tokens_of(*parts):
    return len(re.findall(r"\w+|[^\w\s\"]", json.dumps(parts)))


class Ollama(Server):
    """`models` gives each name its size and abilities. With `native=False` only /v1 answers."""

    def __init__(self, replies, models, context=4096, owner="library", native=True, parameters=""):
        self.replies, self.models, self.context, self.loaded = iter(replies), models, context, []
        self.read = []
        """For each reply, the messages that were not dropped."""

        def respond(request):
            body = json.loads(request.body or "{}")
            if request.path == "/v1/chat/completions":
                return self._chat(body)
            if request.path == "/v1/models":
                found = {"data": [{"id": name, "owned_by": owner} for name in models]}
            elif not native:
                return Response("404 page not found", 404)
            elif request.path == "/api/ps":
                found = {"models": [{"name": name, "context_length": context} for name in self.loaded]}
            else:
                name = body["model"] if ":" in body["model"] else f"{body['model']}:latest"
                self.loaded += [name] * (request.path == "/api/generate")
                size, abilities = models[name]
                found = {"details": {"parameter_size": size}, "capabilities": abilities}
            return Response(json.dumps(found | {"parameters": parameters}), headers=JSON)

        super().__init__(respond)
        self.url += "/v1"

    def _chat(self, body):
        system, *rest = body["messages"]
        while len(rest) > 1 and tokens_of(system, rest, body.get("tools")) > self.context:
            del rest[0]
        self.read.append(rest)
        chunks, finish = next(self.replies, (None, ""))
        if chunks is None:
            return refusal(500, "the script has ended")
        counted = min(tokens_of(system, rest, body.get("tools")), self.context)
        usage = {"prompt_tokens": counted, "completion_tokens": 9}
        return Response("".join([*chunks, chunk(finish=finish, usage=usage)]), headers=EVENT_STREAM)

    @property
    def chats(self):
        return [json.loads(r.body) for r in self.requests if r.path.endswith("/completions")]
