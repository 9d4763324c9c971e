"""What the loop needs from a model, and how a model server is configured."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import msgspec

from sessions.events import ToolCall

DEFAULT_BASE_URL = "http://127.0.0.1:8000/v1"
VLLM_COMMAND = (
    "vllm serve Qwen/Qwen3-8B --host 127.0.0.1 --enable-auto-tool-choice "
    "--tool-call-parser hermes --reasoning-parser qwen3"
)

Message = dict[str, Any]
OnText = Callable[[Literal["reasoning", "content"], str], None]


class ModelSettings(msgspec.Struct, frozen=True):
    base_url: str = DEFAULT_BASE_URL
    name: str = ""
    """Empty for the server's first model."""
    api_key_env: str = "TRIPLESCOPE_API_KEY"
    max_turns: int = 20
    max_tokens: int = 4_096
    timeout_seconds: float = 300.0
    temperature: float | None = None


class ModelError(Exception):
    """The message names the cause and the next step."""


class NoServer(ModelError):
    pass


class Reply(msgspec.Struct, frozen=True):
    content: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    finish_reason: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0


class Model(Protocol):
    name: str
    server: str
    """The address, without secrets."""

    async def complete(self, messages: list[Message], tools: list[Message], on_text: OnText) -> Reply: ...
