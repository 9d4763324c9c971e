"""The client for an OpenAI-compatible model server, and the parsing of its streamed replies."""

import asyncio
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import msgspec

from triplescope.agent.llm.protocol import (
    ModelError,
    ModelInfo,
    ModelSettings,
    NoServer,
    OnText,
    Reply,
    Request,
    parse_arguments,
)
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.common.urls import is_loopback, redacted, without_secrets
from triplescope.sessions.events import ToolCall

if TYPE_CHECKING:
    import openai

_CONNECT_SECONDS = 5


def body_of(request: Request, model: str, temperature: float | None) -> dict[str, object]:
    optional = {"tools": request.tools or None, "temperature": temperature}
    return {
        "model": model,
        "messages": request.messages,
        **{name: value for name, value in optional.items() if value is not None},
        "max_tokens": request.max_tokens,
        **request.more,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


class ServerModel:
    """A model behind an OpenAI-compatible server, such as vLLM or llama.cpp."""

    def __init__(self, settings: ModelSettings) -> None:
        self.name = settings.name
        self.server = redacted(settings.base_url)
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._client: openai.AsyncOpenAI | None = None

    async def connect(self) -> ModelInfo:
        """Find the server and settle which model to use."""
        if self._client is None:
            # Importing openai takes longer than starting the whole app.
            self._client = await asyncio.to_thread(self._make_client)
        with self._as_model_errors():
            listing = await self._client.models.list(timeout=_CONNECT_SECONDS)
            listed = [model.model_dump(warnings=False) for model in listing.data]
            if not listed:
                raise ModelError(f"{self.server} lists no model. Load one into the server.")
            self.name = self._settings.name or one_line(listed[0]["id"])
            return self._info_of(next((model for model in listed if model["id"] == self.name), {}))

    def _info_of(self, entry: dict[str, Any]) -> ModelInfo:
        meta = entry.get("meta") or {}
        size = re.search(r"(?i)(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z])", self.name)
        by_name = float(size[1]) * (1e9 if size[2].lower() == "b" else 1e6) if size else 0
        context = int(entry.get("max_model_len") or meta.get("n_ctx") or 0)
        return ModelInfo(
            self.name,
            self.server,
            str(entry.get("owned_by")),
            context,
            float(meta.get("n_params") or by_name),
        )

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        assert self._client is not None, "connect() comes first"
        started = time.perf_counter()
        builder = ReplyBuilder(on_text)
        with self._as_model_errors():
            stream = await self._client.chat.completions.create(
                model=self.name,
                messages=cast(Any, request.messages),
                stream=True,
                extra_body=body_of(request, self.name, self._settings.temperature),
            )
            async with stream:
                async for chunk in stream:
                    builder.add(chunk.model_dump(warnings=False))
            reply = builder.build(time.perf_counter() - started)
        if reply.prompt_tokens:
            return reply
        # The budget of tokens must hold on a server that counts none.
        sizes = (len(msgspec.json.encode(part)) // 4 for part in (request.messages, reply.raw))
        return msgspec.structs.replace(reply, prompt_tokens=next(sizes), completion_tokens=next(sizes))

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.close()

    def _make_client(self) -> "openai.AsyncOpenAI":
        import openai

        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"${self._settings.api_key_env} holds characters that no key has. Set it again.")
        with self._as_model_errors():
            client = openai.AsyncOpenAI(
                base_url=self._settings.base_url,
                # Always given, or the library would send OPENAI_API_KEY to a server it was not meant for.
                api_key=self._key or "none",
                max_retries=0,
                # llama.cpp closes a kept connection just as the next request goes out on it.
                default_headers={"Connection": "close"},
                timeout=openai.Timeout(self._settings.timeout_seconds, connect=_CONNECT_SECONDS),
                http_client=openai.DefaultAsyncHttpxClient(
                    trust_env=not is_loopback(self._settings.base_url)
                ),
            )
        _ = client.chat.completions, client.models  # These import more, so touch them off the main thread.
        return client

    @contextmanager
    def _as_model_errors(self) -> Iterator[None]:
        import openai

        try:
            yield
        except ModelError:
            raise
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code, self._message_of(error)) from None
        except openai.APITimeoutError:
            raise ModelError(
                f"{self.server} did not answer in time. See its log, or raise model.timeout_seconds."
            ) from None
        except openai.APIConnectionError:
            raise NoServer(f"No model server answers at {self.server}.") from None
        except openai.APIError as error:
            raise ModelError(
                f"The model failed: {self._message_of(error)}. See the server's log.", "broke_off"
            ) from None
        except Exception as error:  # The library lets transport and decoding errors through as they are.
            raise ModelError(
                f"The reply of {self.server} broke off or is not OpenAI's format ({type(error).__name__}). "
                "Check that the URL ends in /v1, and see the server's log.",
                "broke_off",
            ) from None

    def _message_of(self, error: "openai.APIError") -> str:
        text = error.body.get("message", error.message) if isinstance(error.body, dict) else error.message
        return one_line(without_secrets(str(text), self._settings.base_url, self._key), 300).rstrip(".")

    def _refusal(self, status: int, said: str) -> ModelError:
        if "--enable-auto-tool-choice" in said or "--tool-call-parser" in said:
            advice = "Restart vLLM with --enable-auto-tool-choice and the --tool-call-parser for its model."
            return ModelError(f"The server cannot call tools. {advice}", "no_tools")
        if "--jinja" in said:
            return ModelError("The server cannot call tools. Restart llama.cpp with --jinja.", "no_tools")
        kind, advice = "refused" if status in (400, 422) else "", "See the server's log."
        if status in (401, 403):
            advice = f"Put its key in ${self._settings.api_key_env}."
        elif status == 404:
            advice = "Check the model's name, and that the URL ends in /v1."
        elif "context" in said:
            kind, advice = "overflow", "Serve the model with a longer context."
        return ModelError(f"{self.server} answered {status}: {said}. {advice}", kind)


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
        self._calls: dict[int, dict[str, str]] = {}
        self._finish_reason = ""
        self._usage: dict[str, Any] = {}
        self._size = 0

    def add(self, chunk: dict[str, Any]) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            self._add_delta(choice.get("delta") or {})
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
            call = self._calls.setdefault(part.get("index") or 0, {"id": "", "name": "", "arguments": ""})
            function = part.get("function") or {}
            arguments = function.get("arguments") or ""
            fragment = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call["id"] = call["id"] or str(part.get("id") or "")
            call["name"] = call["name"] or str(function.get("name") or "")
            call["arguments"] += fragment
            self._size += len(fragment)

    def build(self, seconds: float) -> Reply:
        if self._finish_reason in ("", "abort"):
            raise ModelError("The model's reply broke off before its end. See the server's log.", "broke_off")
        content, reasoning = self._content, self._reasoning
        if thinking := _THINKING.match(content):  # A server with no reasoning parser.
            content, reasoning = content[thinking.end() :], reasoning + thinking[1]
        calls = (
            list(self._calls.values()) or _calls_in(content) or _calls_in(reasoning) or _bare_call(content)
        )
        return Reply(
            content=well_formed(_CALL_IN_TEXT.sub("", content) if calls else content).strip(),
            reasoning=well_formed(reasoning).strip(),
            calls=[ToolCall(**{key: well_formed(text) for key, text in call.items()}) for call in calls],
            finish_reason=well_formed(str(self._finish_reason)),
            prompt_tokens=int(self._usage.get("prompt_tokens") or 0),
            completion_tokens=int(self._usage.get("completion_tokens") or 0),
            seconds=round(seconds, 3),
            raw=self._raw(),
        )

    def _raw(self) -> dict[str, Any]:
        parts = {
            "reasoning": self._reasoning,
            "content": self._content,
            "tool_calls": list(self._calls.values()),
            "finish_reason": self._finish_reason,
            "usage": {name: count for name, count in self._usage.items() if isinstance(count, int)},
        }
        raw: dict[str, Any] = json.loads(well_formed(json.dumps(parts, ensure_ascii=False)))
        return {name: part for name, part in raw.items() if part}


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
