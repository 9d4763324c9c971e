"""A run's state, as a fold over its events. Any prefix of a run is a run that can go on."""

import hashlib
import json
from dataclasses import dataclass, field

from agent.model.arguments import parse_arguments
from agent.model.protocol import Message
from sessions.events import (
    ModelReminded,
    ModelReplied,
    RunEvent,
    RunFinished,
    RunStarted,
    ToolCall,
    ToolFinished,
)


@dataclass
class RunState:
    started: RunStarted
    messages: list[Message] = field(init=False)
    pending: list[ToolCall] = field(default_factory=list)
    turns: int = 0
    turns_without_call: int = 0
    last_reply: ModelReplied | None = None
    finished: RunFinished | None = None

    def __post_init__(self) -> None:
        self.messages = [
            {"role": "system", "content": self.started.prompt},
            {"role": "user", "content": self.started.question},
        ]

    @property
    def request_digest(self) -> str:
        request = json.dumps([self.messages, self.started.tools], sort_keys=True)
        return hashlib.sha256(request.encode()).hexdigest()[:16]

    def apply(self, event: RunEvent) -> None:
        match event:
            case ModelReplied():
                self.turns += 1
                self.turns_without_call = 0 if event.calls else self.turns_without_call + 1
                self.last_reply = event
                self.pending = list(event.calls)
                self.messages.append(_assistant_message(event))
            case ToolFinished():
                self.pending = self.pending[1:]
                self.messages.append({"role": "tool", "tool_call_id": event.call, "content": event.text})
            case ModelReminded():
                self.messages.append({"role": "user", "content": event.text})
            case RunFinished():
                self.finished = event


def _assistant_message(reply: ModelReplied) -> Message:
    message: Message = {"role": "assistant", "content": reply.content}
    if reply.calls:
        # Servers answer 400 to a history that holds broken arguments, so they are sent back mended.
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(parse_arguments(call.arguments) or {}),
                },
            }
            for call in reply.calls
        ]
    return message
