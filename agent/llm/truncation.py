"""Noticing that a server cut a prompt without saying so, from the tokens that it counted.

No tokenizer is at hand, so a count is held to cautious bounds: what the prompt's words must take, and what
the last prompt took, less the most that its dropped messages can have taken, plus the least for new ones.
"""

import re
from collections.abc import Iterable

import msgspec

from triplescope.agent.llm.protocol import Message, Reply, Request

_WORD = re.compile(r"[A-Za-z]+|[0-9]+")
_SHORT_TOKEN = re.compile(rb"[A-Za-z]{1,3}|[^ ]")
_SLACK = 32
_SMALLEST_CONTEXT = 2_000
_SMALLEST_COUNT = 256


class PromptCounts:
    def __init__(self, context: int) -> None:
        """`context` is the server's, or 0 if it does not say."""
        self._context = context
        self._last: tuple[Request, int] | None = None

    def was_cut(self, request: Request, reply: Reply) -> bool:
        counted = reply.prompt_tokens
        if self._context and counted + reply.completion_tokens > self._context:
            return True
        least, is_count = _least_tokens(request.messages), counted >= _SMALLEST_COUNT
        if self._last and self._last[0].tools == request.tools:
            before, counted_before = self._last
            gone = (message for message in before.messages if message not in request.messages)
            new = (message for message in request.messages if message not in before.messages)
            least = max(least, counted_before - _most_tokens(gone) + _least_tokens(new))
            is_count &= not counted == counted_before < _SMALLEST_CONTEXT
        # Some proxies give a placeholder for the count.
        if counted < least - _SLACK and (self._context or is_count):
            return True
        self._last = request, counted
        return False


def _least_tokens(messages: Iterable[Message]) -> int:
    """A lower bound on a prompt's tokens. It omits the model's turns, which templates may shorten."""
    return sum(len(_WORD.findall(m.get("content") or "")) for m in messages if m["role"] != "assistant")


def _most_tokens(messages: Iterable[Message]) -> int:
    return sum(len(_SHORT_TOKEN.findall(msgspec.json.encode(message))) for message in messages)
