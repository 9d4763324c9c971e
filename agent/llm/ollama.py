"""What Ollama tells of a model only on its own routes: its size, its abilities and its context."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from triplescope.agent.llm.protocol import Message, ModelError, ModelInfo
from triplescope.agent.llm.servers import OLLAMA, parameters_in

Call = Callable[[str, Message | None], Awaitable[Message]]
"""Asks a route under `/api/`, by POST if there is a body. The reply is empty if the route failed."""


async def describe(call: Call, names: Sequence[str], address: str) -> ModelInfo | None:
    """The first of `names` that can chat. None if the server does not answer as Ollama does."""
    for name in names:
        shown = await call("show", {"model": name})
        if "details" not in shown and "capabilities" not in shown:
            return None
        abilities = shown.get("capabilities") or ("completion", "tools")  # Old versions list none.
        if "completion" in abilities:
            stated = re.search(r"(?m)^temperature\s+(\d+(?:\.\d+)?)", shown.get("parameters") or "")
            return ModelInfo(
                name,
                address,
                OLLAMA.name,
                await _context(call, name, shown),
                _parameters(shown) or parameters_in(name),
                calls_tools="tools" in abilities,
                # Sent none, Ollama's OpenAI route takes 1.0 whatever the model names.
                temperature=float(stated[1]) if stated else OLLAMA.temperature,
            )
    raise ModelError(
        f"{address} has no model that can chat among: {', '.join(names)}. "
        "Get one with `ollama pull`, or name another with --model."
    )


def _parameters(shown: Message) -> float:
    count = (shown.get("model_info") or {}).get("general.parameter_count")
    return float(count or parameters_in((shown.get("details") or {}).get("parameter_size") or ""))


async def _context(call: Call, name: str, shown: Message) -> int:
    """The model's context length. Ollama tells it only once an empty request has loaded the model."""
    if shown.get("remote_host"):
        facts: dict[str, Any] = shown.get("model_info") or {}
        return next((int(value) for key, value in facts.items() if key.endswith(".context_length")), 0)
    await call("generate", {"model": name, "stream": False})
    loaded = (await call("ps", None)).get("models") or ()
    sizes = (m.get("context_length") for m in loaded if m.get("name") in (name, f"{name}:latest"))
    return int(next(sizes, 0) or 0)
