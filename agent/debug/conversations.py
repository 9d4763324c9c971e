"""A run's conversation with its model, in OpenAI's form."""

from collections.abc import Iterator
from typing import Any

from triplescope.agent.debug.timeline import ModelExchange, exchanges_of
from triplescope.agent.runs import AgentRun


def conversation_of(run: AgentRun) -> dict[str, Any] | None:
    """A run's messages: its last request and the reply. None if no model was asked."""
    exchanges: Iterator[ModelExchange] = (
        e for step in reversed(run.steps) for e in exchanges_of(run, step)[::-1]
    )
    if (last := next(exchanges, None)) is None:
        return None
    found = {"messages": [*messages_in(last), reply_of(last)], "tools": last.body.get("tools", [])}
    return found if last.is_exact else found | {"exact": False}


def messages_in(exchange: ModelExchange) -> list[dict[str, Any]]:
    messages = exchange.body["messages"]
    return messages if isinstance(messages, list) else []


def reply_of(exchange: ModelExchange) -> dict[str, Any]:
    reply = exchange.reply
    if not exchange.body.get("tools"):  # A form or a guided action is plain text, whatever call it became.
        return {"role": "assistant", "content": reply.raw.get("content") or reply.content}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.calls
    ]
    return {"role": "assistant", "content": reply.content} | ({"tool_calls": calls} if calls else {})
