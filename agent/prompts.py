"""The messages of a request, made from the run so far and shortened to fit the server's context.

A request is rebuilt from the events. To store each would make a session grow with the square of its steps.
"""

import json

from triplescope.agent.llm.protocol import Message, parse_arguments
from triplescope.agent.runs import RunState
from triplescope.sessions.events import ModelReplied, RunStarted, ToolFinished
from triplescope.sessions.modes import Mode

_TOOL_STEPS = "\nCall one tool in every turn."
"""Guided mode gets only what comes before this line of the prompt."""

REMINDER = "Reply with a tool call. If you are done, call answer with your final query, or else cancel."
CUT_OFF = "That reply was cut off at the token limit. Write less."


def system_prompt(state: RunState) -> str:
    prompt = state.started.form_prompt if state.mode == Mode.FORM else state.started.prompt
    prompt = prompt.partition(_TOOL_STEPS)[0] if state.mode == Mode.GUIDED else prompt
    return "\n".join(filter(None, (prompt, state.started.instruction)))


def first_user_message(started: RunStarted, brief: str) -> str:
    parts = [f"About the graph:\n{brief}"] if brief else []
    for earlier in started.conversation:
        parts.append(
            "\n".join(filter(None, (f"Earlier question: {earlier.question}", earlier.sparql, earlier.answer)))
        )
    parts += (
        [f"The user points to: {', '.join(f'<{iri}>' for iri in started.pinned)}"] if started.pinned else []
    )
    return "\n\n".join([*parts, f"Question: {started.question}"]) if parts else started.question


# IRIs make poor tokens. A server that still refuses the request shrinks `context` further.
CHARACTERS_PER_TOKEN = 2.8
_SHORTENED = 160
_SHORTEST_OPENING = 600


def reply_tokens(state: RunState) -> int:
    return min(state.started.max_tokens, max(state.context // 4, 64))


def messages_of(state: RunState, instruction: str = "") -> list[Message]:
    """The messages of the next request.

    Earlier ones stay the same unless they must be shortened, so the server's prefix cache keeps working.
    """
    is_guided = state.mode == Mode.GUIDED
    brief = state.briefed.text if state.briefed else ""
    head = [
        {"role": "system", "content": system_prompt(state)},
        {"role": "user", "content": first_user_message(state.started, brief)},
    ]
    turns = _turns(state, is_guided=is_guided)
    tools = 0 if is_guided else len(json.dumps(state.started.tools))
    room = int((state.context - reply_tokens(state)) * CHARACTERS_PER_TOKEN) - tools - len(instruction)

    def excess() -> int:
        return (
            len(json.dumps([*head, *(message for turn in turns for message in turn)], ensure_ascii=False))
            - room
        )

    for message in (message for turn in turns[:-1] for message in turn[1:]):
        if excess() > 0:
            _shorten(message, _SHORTENED)
    while len(turns) > 1 and excess() > 0:
        del turns[0]
    if (over := excess()) > 0:
        kept = brief[: max(len(brief) - over, _SHORTEST_OPENING)]
        head[1]["content"] = first_user_message(
            state.started, kept if kept == brief else kept.rpartition("\n")[0]
        )
    for message in (message for turn in turns for message in turn[1:]):
        if (over := excess()) > 0:
            _shorten(message, max(len(message["content"]) - over - 60, _SHORTENED))
    ending = [{"role": "user", "content": instruction}] if instruction else []
    return alternating([*head, *(message for turn in turns for message in turn), *ending])


def _shorten(message: Message, length: int) -> None:
    if len(text := message["content"]) > length + 50:
        message["content"] = f"{text[:length]}… ({len(text) - length:,} characters were cut to fit)"


def _turns(state: RunState, *, is_guided: bool) -> list[list[Message]]:
    """The run's turns, each a model's message and what it was told in return."""
    turns: list[list[Message]] = []
    for event in state.history:
        if isinstance(event, ModelReplied):
            if not event.wants_query:
                turns.append([_as_text(event) if is_guided else _with_calls(event)])
        elif not turns:
            turns.append([{"role": "user", "content": event.text}])
        elif not isinstance(event, ToolFinished) or is_guided:
            turns[-1].append({"role": "user", "content": event.text})
        else:
            turns[-1].append({"role": "tool", "tool_call_id": event.call, "content": event.text})
    return turns


def _with_calls(reply: ModelReplied) -> Message:
    message: Message = {"role": "assistant", "content": reply.content[:2_000]}
    if reply.calls:
        # Servers answer 400 to a history that holds broken arguments, so they are sent back mended.
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name or "unnamed",
                    "arguments": json.dumps(parse_arguments(call.arguments) or {}),
                },
            }
            for call in reply.calls
        ]
    return message


def _as_text(reply: ModelReplied) -> Message:
    """A reply with its calls as plain text, for a server whose template has no tool messages."""
    calls = [(call.name, parse_arguments(call.arguments) or {}) for call in reply.calls]
    said = [
        str(given["query"]) if "query" in given else json.dumps({"action": name, **given})
        for name, given in calls
    ]
    return {"role": "assistant", "content": "\n".join(said) or reply.content[:300] or "…"}


def alternating(messages: list[Message]) -> list[Message]:
    """Joins neighbouring user messages, as some chat templates refuse two in a row."""
    merged: list[Message] = []
    for message in messages:
        if merged and message["role"] == merged[-1]["role"] == "user":
            merged[-1] = {"role": "user", "content": f"{merged[-1]['content']}\n\n{message['content']}"}
        else:
            merged.append(message)
    return merged
