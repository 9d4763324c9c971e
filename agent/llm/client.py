"""The client for an OpenAI-compatible model server."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from triplescope.agent.llm import ollama, servers
from triplescope.agent.llm.body import REFUSED_FIELDS, body_of, refused_part, secrets_in
from triplescope.agent.llm.local import runtime
from triplescope.agent.llm.protocol import (
    GRAMMAR_FIELDS,
    LOCAL,
    Message,
    ModelError,
    ModelInfo,
    ModelSettings,
    NoServer,
    OnText,
    Reply,
    Request,
)
from triplescope.agent.llm.stream import ReplyBuilder
from triplescope.agent.llm.truncation import PromptCounts
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import is_loopback, redacted, without_secrets

if TYPE_CHECKING:
    import openai

_CONNECT_SECONDS = 5
_BUSY = (429, 503)
RETRY_SECONDS = (1.0, 2.0, 4.0)
_LONGEST_WAIT = 60.0
# Not the bare word: servers written in Go also say “context canceled”.
_OVERFLOW = re.compile(r"(?i)context[ _](length|size|window|limit)|exceed.{0,40}context|prompt is too long")
_GRAMMAR = re.compile(r"(?i)grammar|[eg]bnf|structured.output")
T = TypeVar("T")


class ServerModel:
    """A model behind an OpenAI-compatible server, such as vLLM, llama.cpp or Ollama."""

    def __init__(self, settings: ModelSettings) -> None:
        self.name = settings.name
        self.server = redacted(settings.base_url)
        self._settings = settings
        self._url = settings.base_url
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._client: openai.AsyncOpenAI | None = None
        self._served = ModelInfo(self.name, self.server)
        self._counts = PromptCounts(0)
        self._refused: list[str] = []
        self.listed: list[str] = []
        """The names of the server's models, once connected."""

    @property
    def _kind(self) -> servers.ServerKind:
        return servers.kind_named(self._served.kind)

    async def connect(self) -> ModelInfo:
        """Find the server and settle which model to use."""
        if self._settings.base_url == LOCAL:
            await self._start_built_in()
        if self._client is None:
            # Importing openai takes longer than starting the whole app.
            self._client = await asyncio.to_thread(self._make_client)
        try:
            listed = await self._list_models()
        except ModelError as error:
            if isinstance(error, NoServer) or not (listed := await self._list_at_usual_path()):
                raise
        with self._as_model_errors():
            self.listed = [one_line(entry["id"]) for entry in listed]
            self._served = await self._describe({one_line(entry["id"]): entry for entry in listed})
        self.name, self._counts = self._served.name, PromptCounts(self._served.context)
        return self._served

    async def _start_built_in(self) -> None:
        started = await runtime.running(Path(self._settings.file), self._settings.context)
        if started.key != self._key:
            await self.aclose()
            self._client, self._url, self._key = None, started.url, started.key

    async def _list_models(self) -> list[Message]:
        assert self._client is not None
        models = self._client.models
        with self._as_model_errors():
            listing = await _when_not_busy(lambda: models.list(timeout=_CONNECT_SECONDS))
            if listing.data:
                return [model.model_dump(warnings=False) for model in listing.data]
        advice = "Load one into the server, and check that the URL ends in /v1."
        raise ModelError(f"{self.server} lists no model. {advice}")

    async def _list_at_usual_path(self) -> list[Message]:
        """People give the server's bare address, or the whole URL of one of its routes."""
        assert self._client is not None
        given = urlsplit(self._url)
        path = re.sub(r"(/v1)?(/chat/completions|/models)?/*$", "", given.path) + "/v1"
        if path != given.path.rstrip("/"):
            self._client.base_url = given._replace(path=path).geturl()
            with suppress(ModelError):
                return await self._list_models()
            self._client.base_url = self._url
        return []

    async def _describe(self, listed: dict[str, Message]) -> ModelInfo:
        asked = self._settings.name
        names = [asked] if asked else sorted(listed, key=lambda name: not servers.may_chat(name))
        entry = listed.get(names[0]) or listed.get(f"{names[0]}:latest") or {}
        sample = entry or next(iter(listed.values()))
        kind = servers.kind_of(sample, self._settings.base_url)
        # Ollama gives a model's publisher as its owner, but every name there has a tag.
        may_be_ollama = kind is servers.OLLAMA or (kind is servers.OTHER and ":" in sample["id"])
        if may_be_ollama and (info := await ollama.describe(self._ask_ollama, names, self.server)):
            return info
        meta = entry.get("meta") or {}
        # `root` is what vLLM loaded, whatever name it serves it under.
        known_as = f"{entry.get('root') or ''} {names[0]}"
        return ModelInfo(
            names[0],
            self.server,
            kind.name,
            int(entry.get("max_model_len") or meta.get("n_ctx") or 0),
            float(meta.get("n_params") or servers.parameters_in(known_as)),
            temperature=kind.temperature,
            is_named_small=servers.is_named_small(known_as),
        )

    async def _ask_ollama(self, route: str, body: Message | None) -> Message:
        import openai

        assert self._client is not None
        url = str(self._client.base_url.join(f"../api/{route}"))
        try:
            reply = await (
                self._client.post(url, cast_to=object, body=body)
                if body
                else self._client.get(url, cast_to=object)
            )
        except (openai.APIStatusError, ValueError):  # A proxy may pass on only /v1.
            return {}
        return reply if isinstance(reply, dict) else {}

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        with self._as_model_errors():
            reply = await self._reply_as_accepted(request, on_text, self._refused)
        if not reply.prompt_tokens:
            # The budget of tokens must hold on a server that counts none.
            sizes = (len(msgspec.json.encode(part)) // 4 for part in (request.messages, reply.raw))
            return replace(reply, prompt_tokens=next(sizes), completion_tokens=next(sizes))
        if not self._kind.refuses_overflow and self._counts.was_cut(request, reply):
            raise ModelError(
                f"{self.server} cut the prompt to fit its context without saying so: "
                f"it read {reply.prompt_tokens:,} tokens. {self._kind.longer_context}",
                "cut",
            )
        return reply

    async def _reply_as_accepted(self, request: Request, on_text: OnText, refused: list[str]) -> Reply:
        """Asks again without what the server objects to. If that helps, it is not sent again."""
        import openai

        settings = self._settings
        body = body_of(request, self.name, settings, self._kind, self._served.temperature, refused)
        try:
            reply = await self._streamed(body, on_text)
        except openai.APIError as error:
            # A chat template's error can also come as status 500, or inside the stream.
            status, said = getattr(error, "status_code", 500), self._message_of(error)
            if status not in (400, 422, 500) or _OVERFLOW.search(said):
                raise
            users_choice = [*settings.extra_body, *(() if settings.temperature is None else ["temperature"])]
            if part := refused_part(body, said, users_choice):
                return await self._reply_as_accepted(request, on_text, sorted([*refused, part]))
            if status != 500 and request.more.keys() & GRAMMAR_FIELDS and not _GRAMMAR.search(said):
                await self._require_reply_without_grammar(request, refused)
            raise
        self._refused = sorted({*self._refused, *refused})
        return replace(reply, raw=reply.raw | {REFUSED_FIELDS: refused}) if refused else reply

    async def _require_reply_without_grammar(self, request: Request, refused: list[str]) -> None:
        """A refusal that gives no cause is the grammar's only if the request passes without it."""
        short, left_out = replace(request, max_tokens=1), [*refused, *GRAMMAR_FIELDS]
        body = body_of(short, self.name, self._settings, self._kind, self._served.temperature, left_out)
        try:
            with self._as_model_errors():
                await self._streamed(body, lambda channel, text: None)
        except ModelError as error:
            raise ModelError(str(error)) from None

    async def _streamed(self, body: Message, on_text: OnText) -> Reply:
        assert self._client is not None, "connect() comes first"
        started, builder, chats = time.perf_counter(), ReplyBuilder(on_text), self._client.chat.completions
        async with await _when_not_busy(
            lambda: chats.create(model=self.name, messages=body["messages"], stream=True, extra_body=body)
        ) as stream:
            async for chunk in stream:
                builder.add(chunk.model_dump(warnings=False))
        return builder.build(time.perf_counter() - started)

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.close()

    def _make_client(self) -> "openai.AsyncOpenAI":
        import openai

        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"${self._settings.api_key_env} holds characters that no key has. Set it again.")
        with self._as_model_errors():
            client = openai.AsyncOpenAI(
                base_url=self._url,
                # Always given, or the library would send OPENAI_API_KEY to a server it was not meant for.
                api_key=self._key or "none",
                max_retries=0,
                # llama.cpp closes a kept connection just as the next request goes out on it.
                default_headers={"Connection": "close"},
                timeout=openai.Timeout(self._settings.timeout_seconds, connect=_CONNECT_SECONDS),
                http_client=openai.DefaultAsyncHttpxClient(trust_env=not is_loopback(self._url)),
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
            if self._settings.base_url == LOCAL:
                raise ModelError("The built-in model has stopped. Free some memory, and ask again.") from None
            raise NoServer(f"No model server answers at {self.server}.") from None
        except openai.APIError as error:
            if _OVERFLOW.search(said := self._message_of(error)):
                raise ModelError(
                    f"The model failed: {said}. {self._kind.longer_context}", "overflow"
                ) from None
            raise ModelError(f"The model failed: {said}. See the server's log.", "broke_off") from None
        except Exception as error:  # The library lets transport and decoding errors through as they are.
            raise ModelError(
                f"The reply of {self.server} broke off or is not OpenAI's format ({type(error).__name__}). "
                "Check that the URL ends in /v1, and see the server's log.",
                "broke_off",
            ) from None

    def _message_of(self, error: "openai.APIError") -> str:
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        secrets = (self._key, *secrets_in(self._settings.extra_body))
        text = without_secrets(str(said or error.message), self._settings.base_url, *secrets)
        return one_line(text, 300).rstrip(".")

    def _refusal(self, status: int, said: str) -> ModelError:
        if "--enable-auto-tool-choice" in said or "--tool-call-parser" in said:
            advice = "Restart vLLM with --enable-auto-tool-choice and the --tool-call-parser for its model."
            return ModelError(f"The server cannot call tools. {advice}", "no_tools")
        if "--jinja" in said:
            return ModelError("The server cannot call tools. Restart llama.cpp with --jinja.", "no_tools")
        if "does not support tools" in said:
            return ModelError(f"{self.name} cannot call tools. Serve a model that can.", "no_tools")
        kind, advice = "refused" if status in (400, 422) else "", "See the server's log."
        if status in (401, 403):
            advice = f"Put its key in ${self._settings.api_key_env}."
        elif status == 404:
            advice = "Check the model's name, and that the URL ends in /v1."
        elif status in _BUSY:
            advice = "It is busy, or a quota is used up. Try again later."
        elif _OVERFLOW.search(said):
            kind, advice = "overflow", self._kind.longer_context
        return ModelError(f"{self.server} answered {status}: {said}. {advice}", kind)


async def _when_not_busy(send: Callable[[], Awaitable[T]]) -> T:
    """Retries while the server is busy. The library's retries would also repeat a time-out."""
    import openai

    for usual in RETRY_SECONDS:
        try:
            return await send()
        except openai.APIStatusError as error:
            asked = error.response.headers.get("retry-after", "")
            seconds = float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else usual
            is_hopeless = error.code == "insufficient_quota" or seconds > _LONGEST_WAIT
            if error.status_code not in _BUSY or is_hopeless:
                raise
        await asyncio.sleep(seconds)
    return await send()
