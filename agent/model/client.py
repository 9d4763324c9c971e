"""A model behind an OpenAI-compatible server, such as vLLM or llama.cpp."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from agent.model.protocol import Message, ModelError, ModelSettings, NoServer, OnText, Reply
from agent.model.stream import ReplyBuilder
from grounding.sources.urls import is_loopback, redacted, scrubbed
from grounding.text import one_line

if TYPE_CHECKING:
    import openai

_CONNECT_SECONDS = 5


class ServerModel:
    def __init__(self, settings: ModelSettings) -> None:
        self.name = settings.name
        self.server = redacted(settings.base_url)
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._client: openai.AsyncOpenAI | None = None

    async def connect(self) -> None:
        """Find the server and settle which model to use."""
        if self._client is None:
            # Importing openai takes longer than starting the whole app.
            self._client = await asyncio.to_thread(self._make_client)
        with self._explained():
            listing = await self._client.models.list(timeout=_CONNECT_SECONDS)
            served = [one_line(model.id) for model in listing.data]
        if not served:
            raise ModelError(f"{self.server} lists no model. Load one into the server.")
        self.name = self._settings.name or served[0]

    async def complete(self, messages: list[Message], tools: list[Message], on_text: OnText) -> Reply:
        assert self._client is not None, "connect() comes first"
        started = time.perf_counter()
        builder = ReplyBuilder(on_text)
        temperature = self._settings.temperature
        with self._explained():
            stream = await self._client.chat.completions.create(
                model=self.name,
                messages=cast(Any, messages),
                tools=cast(Any, tools),
                max_tokens=self._settings.max_tokens,
                stream=True,
                stream_options={"include_usage": True},
                extra_body={} if temperature is None else {"temperature": temperature},
            )
            async with stream:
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
        with self._explained():
            client = openai.AsyncOpenAI(
                base_url=self._settings.base_url,
                # Always given, or the library would send OPENAI_API_KEY to a server it was not meant for.
                api_key=self._key or "none",
                max_retries=0,
                timeout=openai.Timeout(self._settings.timeout_seconds, connect=_CONNECT_SECONDS),
                http_client=openai.DefaultAsyncHttpxClient(
                    trust_env=not is_loopback(self._settings.base_url)
                ),
            )
        _ = client.chat.completions, client.models  # These import more, so touch them off the main thread.
        return client

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        try:
            yield
        except ModelError:
            raise
        except openai.APIStatusError as error:
            raise ModelError(self._refusal(error.status_code, self._said(error))) from None
        except openai.APITimeoutError:
            raise ModelError(
                f"{self.server} did not answer in time. See its log, or raise model.timeout_seconds."
            ) from None
        except openai.APIConnectionError:
            raise NoServer(f"No model server answers at {self.server}.") from None
        except openai.APIError as error:
            raise ModelError(f"The model failed: {self._said(error)}. See the server's log.") from None
        except Exception as error:  # The library lets transport and decoding errors through as they are.
            raise ModelError(
                f"The reply of {self.server} broke off or is not OpenAI's format ({type(error).__name__}). "
                "Check that the URL ends in /v1, and see the server's log."
            ) from None

    def _said(self, error: "openai.APIError") -> str:
        text = error.body.get("message", error.message) if isinstance(error.body, dict) else error.message
        return one_line(scrubbed(str(text), self._settings.base_url, self._key), 300).rstrip(".")

    def _refusal(self, status: int, said: str) -> str:
        if "--enable-auto-tool-choice" in said:
            return (
                "The server cannot call tools. Restart vLLM with --enable-auto-tool-choice and the "
                "--tool-call-parser for its model."
            )
        if status in (401, 403):
            advice = f"Put its key in ${self._settings.api_key_env}."
        elif status == 404:
            advice = "Check the model's name, and that the URL ends in /v1."
        elif "context" in said:
            advice = "Serve the model with a longer context, or lower model.max_tokens."
        else:
            advice = "See the server's log."
        return f"{self.server} answered {status}: {said}. {advice}"
