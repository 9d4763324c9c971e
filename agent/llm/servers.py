"""What is peculiar to each kind of model server, and what its listing tells of a model."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from triplescope.agent.llm.protocol import LOCAL, NO_THINKING, Message


@dataclass(frozen=True)
class ServerKind:
    name: str
    """As sessions record it."""
    grammar_form: str = "structured_outputs"
    """How a GBNF grammar is sent first."""
    no_thinking: Message = field(default_factory=lambda: NO_THINKING)
    limit_field: str = "max_tokens"
    takes_zero_temperature: bool = False
    temperature: float | None = None
    """For a free reply, where the server's own may be 1.0 whatever the model's makers advise."""
    gets_every_grammar_field: bool = False
    """A server ignores the fields that it does not know, and says nothing."""
    needs_object_root: bool = False
    """Whether a JSON schema must not start with `anyOf`."""
    bounds_break_escapes: bool = False
    """In xgrammar, a string with `maxLength` can hold no quote and no line break."""
    refuses_overflow: bool = False
    """If not, it may cut a long prompt and say nothing."""
    assumed_context: int = 16_384
    longer_context: str = "Serve the model with a longer context."


VLLM = ServerKind(
    "vllm",
    takes_zero_temperature=True,
    bounds_break_escapes=True,
    refuses_overflow=True,
    longer_context="Restart vLLM with a larger --max-model-len.",
)
LLAMA_CPP = ServerKind(
    "llamacpp",
    "grammar",
    takes_zero_temperature=True,
    refuses_overflow=True,
    longer_context="Restart llama.cpp with a larger --ctx-size.",
)
BUILT_IN = replace(LLAMA_CPP, name="built-in", longer_context="Raise `context` in the settings.")
SGLANG = ServerKind(
    "sglang",
    "ebnf",
    takes_zero_temperature=True,
    bounds_break_escapes=True,
    refuses_overflow=True,
    longer_context="Restart SGLang with a larger --context-length.",
)
OLLAMA = ServerKind(
    "ollama",
    "none",
    no_thinking={"reasoning_effort": "none"},
    takes_zero_temperature=True,
    temperature=0.6,
    assumed_context=4_096,
    longer_context="Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 16384.",
)
OPENAI = ServerKind(
    "openai",
    "none",
    no_thinking={},
    limit_field="max_completion_tokens",
    needs_object_root=True,
    refuses_overflow=True,
)
OTHER = ServerKind(
    "other",
    takes_zero_temperature=True,
    temperature=0.6,
    gets_every_grammar_field=True,
    needs_object_root=True,
    bounds_break_escapes=True,
)
_UNRECORDED = ServerKind("")
"""For a session of the first release, which sent every server the same."""

_BY_NAME = {kind.name: kind for kind in (VLLM, LLAMA_CPP, BUILT_IN, SGLANG, OLLAMA, OPENAI, OTHER)}
_BY_OWNER = _BY_NAME | {"library": OLLAMA, "system": OPENAI, "openai": OTHER}
_OPENAI_HOSTS = ("api.openai.com", ".openai.azure.com")
_NOT_FOR_CHAT = re.compile(r"(?i)embed|rerank|minilm|\bbge\b|whisper|\btts\b|dall-e|moderation")
_SIZE = re.compile(r"(?i)(?<![a-z\d.])(?:e|(\d+)x)?((?:(?<=-)\d|0)_\d|\d+(?:\.\d\d?)?)([bm])(?![a-z])")
"""An underscore is a decimal point in `lm-1_6b`, and a space in `lm_3_27b`."""
_SMALL = re.compile(r"(?i)(?<![a-z])(?:(?:mini|micro|nano)(?![a-z])|tiny|smol)")
_HOSTED = re.compile(r"(?i)(?<![a-z])(?:gpt-\d|o\d|codex|grok|nova)")
"""Families whose “mini” is small only beside the rest of the family."""
_SMALLEST_MODEL = 50e6


def kind_named(name: str) -> ServerKind:
    return _BY_NAME.get(name, _UNRECORDED)


def kind_of(entry: dict[str, Any], base_url: str) -> ServerKind:
    """The kind of server, from an entry of `/v1/models`. The owner `openai` is ignored: proxies say so."""
    if base_url == LOCAL:
        return BUILT_IN
    if (urlsplit(base_url).hostname or "").endswith(_OPENAI_HOSTS):
        return OPENAI
    return _BY_OWNER.get(str(entry.get("owned_by")), OTHER)


def may_chat(name: str) -> bool:
    return not _NOT_FOR_CHAT.search(name)


def is_named_small(name: str) -> bool:
    return bool(_SMALL.search(name)) and not _HOSTED.search(name)


def parameters_in(name: str) -> float:
    """The size in a name such as `Qwen3-8B`, `llama3.2:3b` or `8x7B`; 0 if it has none."""
    sizes = (
        int(experts or 1) * float(number.replace("_", ".")) * (1e9 if unit in "bB" else 1e6)
        for experts, number, unit in _SIZE.findall(name)
    )
    # “1M” is a context's length.
    return next((size for size in sizes if size >= _SMALLEST_MODEL), 0)
