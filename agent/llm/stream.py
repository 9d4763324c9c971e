"""Parsing a streamed reply."""

import json
import math
import re
from typing import Any

from triplescope.agent.llm.protocol import ModelError, OnText, Reply, parse_arguments
from triplescope.grounding.common.text import well_formed
from triplescope.sessions.events import ToolCall

MAX_REPLY_CHARACTERS = 500_000
_CALL_IN_TEXT = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=(\w+)>(.*?)</parameter>", re.DOTALL)
_THINKING = re.compile(r"\A\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


class ReplyBuilder:
    """Joins the chunks of a streamed reply, and finds tool calls that were left as text."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._content = ""
        self._reasoning = ""
        self._calls: list[dict[str, str]] = []
        self._call_at: dict[int, dict[str, str]] = {}
        self._finish_reason = ""
        self._usage: dict[str, Any] = {}
        self._size = 0
        self._log_probabilities: list[float] = []
        self._openings: dict[str, float] = {}

    def add(self, chunk: dict[str, Any]) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            self._add_delta(choice.get("delta") or {})
            for token in (choice.get("logprobs") or {}).get("content") or ():
                if not self._log_probabilities:
                    rivals = filter(_has_likelihood, token.get("top_logprobs") or ())
                    self._openings = {
                        well_formed(str(each.get("token"))): round(math.exp(each["logprob"]), 3)
                        for each in rivals
                    }
                if _has_likelihood(token):
                    self._log_probabilities.append(token["logprob"])
        self._size += 1
        if self._size > MAX_REPLY_CHARACTERS:
            raise ModelError("The model's reply did not end. Check that the server obeys max_tokens.")

    def _add_delta(self, delta: dict[str, Any]) -> None:
        if text := delta.get("reasoning") or delta.get("reasoning_content"):
            self._reasoning += text
            self._size += len(text)
            self._on_text("reasoning", text)
        if text := delta.get("content"):
            self._content += text
            self._size += len(text)
            self._on_text("content", text)
        for part in delta.get("tool_calls") or ():
            index, function = part.get("index") or 0, part.get("function") or {}
            arguments = function.get("arguments") or ""
            fragment = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call_id, name = str(part.get("id") or ""), str(function.get("name") or "")
            call = self._call_at.get(index)
            if call is None or _is_another(call, call_id, name, fragment):
                call = self._call_at[index] = {"id": "", "name": "", "arguments": ""}
                self._calls.append(call)
            if not call["id"] and all(other["id"] != call_id for other in self._calls):
                call["id"] = call_id
            call["name"] = call["name"] or name
            call["arguments"] += fragment
            self._size += len(fragment)

    def build(self, seconds: float) -> Reply:
        if self._finish_reason in ("", "abort"):
            raise ModelError("The model's reply broke off before its end. See the server's log.", "broke_off")
        thoughts, content = _thoughts_and_rest(self._content)
        reasoning = self._reasoning + thoughts
        calls = self._calls or _calls_in(content) or _calls_in(reasoning) or _bare_call(content)
        return Reply(
            content=well_formed(_CALL_IN_TEXT.sub("", content) if calls else content).strip(),
            reasoning=well_formed(reasoning).strip(),
            calls=[ToolCall(**{key: well_formed(text) for key, text in call.items()}) for call in calls],
            finish_reason=well_formed(str(self._finish_reason)),
            prompt_tokens=int(self._usage.get("prompt_tokens") or 0),
            completion_tokens=int(self._usage.get("completion_tokens") or 0),
            seconds=round(seconds, 3),
            raw=self._raw(),
            likelihood=round(math.exp(sum(self._log_probabilities)), 4) if self._log_probabilities else None,
            openings=self._openings,
        )

    def _raw(self) -> dict[str, Any]:
        parts = {
            "reasoning": self._reasoning,
            "content": self._content,
            "tool_calls": self._calls,
            "finish_reason": self._finish_reason,
            "usage": {name: count for name, count in self._usage.items() if isinstance(count, int)},
        }
        raw: dict[str, Any] = json.loads(well_formed(json.dumps(parts, ensure_ascii=False)))
        return {name: part for name, part in raw.items() if part}


def _has_likelihood(token: dict[str, Any]) -> bool:
    return isinstance(token.get("logprob"), int | float) and token["logprob"] <= 0


def _thoughts_and_rest(content: str) -> tuple[str, str]:
    """For a server with no reasoning parser. A template may have opened `<think>` in the prompt."""
    if thinking := _THINKING.match(content):
        return thinking[1], content[thinking.end() :]
    thoughts, end, rest = content.partition("</think>")
    before, after = thoughts.rpartition("\n")[2], rest.partition("\n")[0]
    is_quoted = any(before.count(quote) % 2 and after.count(quote) % 2 for quote in "'\"")
    return (thoughts, rest) if end and not is_quoted else ("", content)


def _is_another(call: dict[str, str], call_id: str, name: str, fragment: str) -> bool:
    """Whether a fragment starts a new call.

    Ollama can give two calls one index, and other servers repeat a call's name in each fragment.
    """
    if not (name and call["name"]):
        return False
    if name != call["name"] or (call_id and call["id"] and call_id != call["id"]):
        return True
    return bool(fragment.strip() and call["arguments"]) and parse_arguments(call["arguments"]) is not None


def _calls_in(content: str) -> list[dict[str, str]]:
    """Calls that the server's parser left as text, as it does for a raw line break in a query."""
    calls = []
    for text in _CALL_IN_TEXT.findall(content):
        if function := re.search(r"<function=([\w-]+)>", text):  # Qwen3-Coder's form.
            arguments = {name: value.strip() for name, value in _PARAMETER.findall(text)}
            calls.append({"id": "", "name": function[1], "arguments": json.dumps(arguments)})
        else:
            calls += _bare_call(text)
    return calls


def _bare_call(text: str) -> list[dict[str, str]]:
    call = parse_arguments(re.sub(r"\A\s*(```\w*|\[TOOL_CALLS\]\s*\[?)", "", text)) or {}
    arguments = call.get("arguments", call.get("parameters"))
    if not isinstance(name := call.get("name"), str) or arguments is None:
        return []
    return [
        {
            "id": "",
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
    ]
