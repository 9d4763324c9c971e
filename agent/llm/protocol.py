"""What the loop needs from a model, and how a model server is configured."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal, Protocol

import msgspec

from triplescope.sessions.events import ToolCall

DEFAULT_BASE_URL = "http://127.0.0.1:8000/v1"
LOCAL = "local"
"""The profile of the built-in model, and what stands for its `base_url`."""
VLLM_COMMAND = (
    "vllm serve Qwen/Qwen3-8B --host 127.0.0.1 --max-model-len 16384 --enable-auto-tool-choice "
    "--tool-call-parser hermes --reasoning-parser qwen3"
)
HOW_TO_GET_A_MODEL = (
    "Add --profile local to run the built-in model, which needs no server.\n"
    f"Or name a server with --base-url, or start one:\n  {VLLM_COMMAND}"
)

Message = dict[str, Any]
NO_THINKING: Message = {"chat_template_kwargs": {"enable_thinking": False}}
"""A request says it so. It is sent in the form that its server reads."""
WITH_LIKELIHOOD: Message = {"logprobs": True, "top_logprobs": 5}
GRAMMAR_FIELDS = ("structured_outputs", "grammar", "ebnf")
"""Where vLLM, llama.cpp and SGLang read a GBNF grammar."""
_SET_BY_US = ("model", "messages", "tools", "stream", "stream_options", "max_tokens", "max_completion_tokens")
OnText = Callable[[Literal["reasoning", "content"], str], None]


class ModelSettings(msgspec.Struct, frozen=True):
    """The `[model]` table of the settings: the server, the mode and the limits."""

    base_url: str = DEFAULT_BASE_URL
    name: str = ""
    """Empty for the server's first model that can chat."""
    file: str = ""
    """The GGUF file to run, if `base_url` is `local`."""
    api_key_env: str = "TRIPLESCOPE_API_KEY"
    mode: Literal["auto", "tools", "guided", "form"] = "auto"
    max_turns: int = 20
    max_tokens: int = 4_096
    """For each reply."""
    max_total_tokens: int = 200_000
    max_seconds: float = 900.0
    context: int | None = None
    """In tokens, for a server that does not say."""
    timeout_seconds: float = 300.0
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    extra_body: Message = {}
    """Further fields for the body of every request."""

    def __post_init__(self) -> None:
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise ValueError("top_p must be above 0 and at most 1")
        if taken := [name for name in _SET_BY_US if name in self.extra_body]:
            raise ValueError(f"extra_body cannot set “{taken[0]}”, which each request sets itself")
        try:
            json.dumps(self.extra_body, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("extra_body can hold only what JSON can, so no date, nan or inf") from None


class ModelInfo(msgspec.Struct, frozen=True):
    """The model as its server lists it. A figure that it does not give is 0."""

    name: str
    address: str
    """Without secrets."""
    kind: str = ""
    """The name of its server's `ServerKind`."""
    context: int = 0
    parameters: float = 0
    calls_tools: bool = True
    """True unless the server says otherwise."""
    temperature: float | None = None
    """To be sent if the user sets none."""
    is_named_small: bool = False


class ModelError(Exception):
    """A call to the model failed. The message names the cause and the next step."""

    def __init__(self, message: str, kind: str = "") -> None:
        """`kind` is `no_tools`, `overflow`, `cut`, `broke_off` or `refused`, if a run can react to it."""
        super().__init__(message)
        self.kind = kind


class NoServer(ModelError):
    pass


class Request(msgspec.Struct, frozen=True):
    messages: list[Message]
    tools: list[Message]
    max_tokens: int
    more: dict[str, object] = {}
    """Further fields of the body, such as a constraint."""


class Reply(msgspec.Struct, frozen=True):
    content: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    finish_reason: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    raw: Message = {}
    likelihood: float | None = None
    """How probable the model found its own words, from 0 to 1, if the server says."""
    openings: dict[str, float] = {}
    """The likeliest first tokens, with their probabilities."""


class Model(Protocol):
    async def complete(self, request: Request, on_text: OnText) -> Reply: ...


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema for an object that has exactly these properties."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def json_constraint(name: str, schema: dict[str, Any]) -> dict[str, object]:
    """The fields of a request that hold its reply to a JSON schema."""
    return {"response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}}


def grammar_constraint(form: str, grammar: str) -> dict[str, object]:
    """The fields of a request that hold its reply to a GBNF grammar, in the form that the server reads."""
    if not grammar or form not in GRAMMAR_FIELDS:
        return {}
    return {form: {"grammar": grammar} if form == "structured_outputs" else grammar}


def parse_arguments(text: str) -> dict[str, object] | None:
    """A call's arguments; None if they are no JSON object.

    Raw line breaks, lone backslashes and trailing text are forgiven.
    """
    text = re.sub(r'\\["\\/bfnrtu]|(\\)', lambda found: "\\\\" if found[1] else found[0], text)
    try:
        parsed = json.JSONDecoder(strict=False).raw_decode(text.strip() or "{}")[0]
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
