"""The JSON body of a request, in the form that its server reads."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Protocol

from triplescope.agent.llm.protocol import GRAMMAR_FIELDS, NO_THINKING, Message, Request
from triplescope.agent.llm.servers import ServerKind
from triplescope.grounding.common.urls import MASK

REFUSED_FIELDS = "refused_fields"
"""The key in a reply's `raw` that lists what its server had refused."""
_SYSTEM_ROLE, _SEVERAL_CALLS = "system role", "several calls"
_OBJECTIONS = {
    "max_tokens": r"\buse\W+max_completion_tokens|unsupported.*max_tokens",
    "chat_template_kwargs": r"chat_template|enable_thinking",
    "reasoning_effort": r"reasoning_effort|\b(think|reasoning) value",
    "stream_options": r"stream_options|include_usage",
    "temperature": r"temperature",
    "logprobs": r"log.?prob",
    **{name: rf"\b{name}\b" for name in GRAMMAR_FIELDS},
    _SEVERAL_CALLS: r"\b(single|one|multiple|parallel)\b.{0,20}(tool|function)",
    _SYSTEM_ROLE: r"\b(system|roles?|developer instruction)\b",
}
"""What a request can do without, and how errors speak of it. A wrong match only costs a request."""
_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|auth|credential|cookie|header")
_SECRET_TEXT = re.compile(r"://|\bBearer |(?=[\w+=-]*\d)[\w+=-]{20}")


class Sampling(Protocol):
    """The sampling fields that ModelSettings and RunStarted both have."""

    @property
    def temperature(self) -> float | None: ...
    @property
    def top_p(self) -> float | None: ...
    @property
    def seed(self) -> int | None: ...
    @property
    def extra_body(self) -> Message: ...


def body_of(
    request: Request,
    model: str,
    sampling: Sampling,
    kind: ServerKind,
    model_temperature: float | None = None,
    refused: Collection[str] = (),
) -> Message:
    """A request's JSON body. `model_temperature` is sent to a server whose default would be worse."""
    more: Message = dict(request.more)
    if NO_THINKING.items() <= more.items():
        more = {name: value for name, value in more.items() if name not in NO_THINKING} | kind.no_thinking
        # The reply is one short choice, and the likeliest is the best.
        model_temperature = 0 if kind.takes_zero_temperature else model_temperature
    if "response_format" in more:
        more["response_format"] = _schemas_for(kind, more["response_format"])
    if kind.gets_every_grammar_field and "structured_outputs" in more:
        more = dict.fromkeys(GRAMMAR_FIELDS, more["structured_outputs"]["grammar"]) | more
    messages = _one_call_a_turn(request.messages) if _SEVERAL_CALLS in refused else request.messages
    optional = {
        "tools": request.tools or None,
        "temperature": model_temperature if sampling.temperature is None else sampling.temperature,
        "top_p": sampling.top_p,
        "seed": sampling.seed,
    }
    body: Message = {
        "model": model,
        "messages": _without_system(messages) if _SYSTEM_ROLE in refused else messages,
        **{name: value for name, value in optional.items() if value is not None},
        "max_completion_tokens" if "max_tokens" in refused else kind.limit_field: request.max_tokens,
        **sampling.extra_body,
    }
    for name, value in more.items():
        given = body.get(name)
        body[name] = given | value if name in NO_THINKING and isinstance(given, dict) else value
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    if "logprobs" in refused:
        body.pop("top_logprobs", None)
    return {name: value for name, value in body.items() if name not in refused}


def refused_part(body: Message, said: str, users_choice: Collection[str]) -> str:
    """The part of a request that a server's error objects to, if the request can do without it."""
    parts = body.keys() - set(users_choice)
    if len(parts.intersection(GRAMMAR_FIELDS)) == 1:  # To go on with no grammar is the run's decision.
        parts.difference_update(GRAMMAR_FIELDS)
    for message in body["messages"]:
        if message["role"] == "system":
            parts.add(_SYSTEM_ROLE)
        if len(message.get("tool_calls", ())) > 1:
            parts.add(_SEVERAL_CALLS)
    named = (part for part, words in _OBJECTIONS.items() if re.search(words, said, re.IGNORECASE))
    return next((part for part in named if part in parts), "")


def _without_system(messages: list[Message]) -> list[Message]:
    """The system's text goes at the start of the user's first message."""
    texts = [message["content"] for message in messages if message["role"] == "system"]
    rest = [message for message in messages if message["role"] != "system"]
    if rest and rest[0]["role"] == "user":
        texts.append(rest.pop(0)["content"])
    return [{"role": "user", "content": "\n\n".join(texts)}, *rest]


def _one_call_a_turn(messages: list[Message]) -> list[Message]:
    """Each call after a turn's first becomes a turn of its own, just before its result."""
    split: list[Message] = []
    later: list[Message] = []
    for message in messages:
        if calls := message.get("tool_calls"):
            message, later = message | {"tool_calls": calls[:1]}, calls[1:]
        elif later and message["role"] == split[-1]["role"] == "tool":
            split.append({"role": "assistant", "content": "", "tool_calls": [later.pop(0)]})
        split.append(message)
    return split


def _schemas_for(kind: ServerKind, node: Any) -> Any:
    if isinstance(node, list):
        return [_schemas_for(kind, item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {name: _schemas_for(kind, value) for name, value in node.items()}
    if kind.bounds_break_escapes and node.get("type") == "string":
        node.pop("maxLength", None)
    if kind.needs_object_root and "anyOf" in node.get("schema", ()):
        node["schema"] = _as_one_object(node["schema"]["anyOf"])
    return node


def _as_one_object(branches: list[Message]) -> Message:
    """Merges a schema's branches into one object. What only some require becomes optional."""
    properties: Message = {}
    for branch in branches:
        for name, schema in branch["properties"].items():
            known = properties.setdefault(name, dict(schema))
            if "enum" in known:
                known["enum"] = list(dict.fromkeys([*known["enum"], *schema["enum"]]))
    required = [name for name in properties if all(name in branch["required"] for branch in branches)]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def masked(value: Any, path: str = "") -> Any:
    """`extra_body` as a session may hold it: without texts that are named or shaped like a secret."""
    if isinstance(value, dict):
        return {name: masked(item, f"{path}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [masked(item, path) for item in value]
    return MASK if _is_secret(value, path) else value


def secrets_in(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secrets_in(item, f"{path}.{name}")
    elif _is_secret(value, path):
        yield value


def _is_secret(value: object, path: str) -> bool:
    return isinstance(value, str) and bool(_SECRET_NAME.search(path) or _SECRET_TEXT.search(value))
