"""The JSON body of a request, in the form that its server reads."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Protocol

from triplescope.agent.llm.protocol import NO_THINKING, Message, Request
from triplescope.agent.llm.servers import ServerKind
from triplescope.grounding.common.urls import MASK

REFUSED_FIELDS = "refused_fields"
"""The key in a reply's `raw` that lists the fields which its server had refused."""
_DISPENSABLE = ("chat_template_kwargs", "reasoning_effort", "stream_options")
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
) -> dict[str, object]:
    """A request's JSON body. `model_temperature` is sent to a server whose default would be worse."""
    more: Message = dict(request.more)
    if NO_THINKING.items() <= more.items():
        more = {name: value for name, value in more.items() if name not in NO_THINKING} | kind.no_thinking
        # The reply is one short choice, and the likeliest is the best.
        model_temperature = 0 if kind.takes_zero_temperature else model_temperature
    if "response_format" in more:
        more["response_format"] = _schemas_for(kind, more["response_format"])
    optional = {
        "tools": request.tools or None,
        "temperature": model_temperature if sampling.temperature is None else sampling.temperature,
        "top_p": sampling.top_p,
        "seed": sampling.seed,
    }
    body: dict[str, object] = {
        "model": model,
        "messages": request.messages,
        **{name: value for name, value in optional.items() if value is not None},
        "max_completion_tokens" if "max_tokens" in refused else kind.limit_field: request.max_tokens,
        **sampling.extra_body,
    }
    for name, value in more.items():
        given = body.get(name)
        body[name] = given | value if name in NO_THINKING and isinstance(given, dict) else value
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    return {name: value for name, value in body.items() if name not in refused}


def refused_field(body: Collection[str], said: str, users_own: Collection[str]) -> str:
    """The field that a server's error objects to, if a request can do without it."""
    if "max_tokens" in body and re.search(r"(?i)\buse\W+max_completion_tokens|unsupported.*max_tokens", said):
        return "max_tokens"
    # Older versions of Ollama say “invalid think value” or “invalid reasoning value”.
    said = re.sub(r"\b(think|reasoning) value", "reasoning_effort", said)
    return next(
        (name for name in _DISPENSABLE if name in body and name in said and name not in users_own), ""
    )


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
