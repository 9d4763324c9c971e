"""The TEXT2SPARQL challenge's API, as an ASGI app: `GET /?dataset=…&question=…` gives a query."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from triplescope.agent.settings import checked_question
from triplescope.grounding.common.errors import BadInput
from triplescope.sessions.events import RunFinished

_HOSTS = (b"127.0.0.1", b"localhost")
_Reply = tuple[HTTPStatus, dict[str, str]]


class ChallengeApi:
    def __init__(
        self, answer: Callable[[str], Awaitable[RunFinished]], dataset: str | None, jobs: int
    ) -> None:
        self._answer, self._dataset, self._slots = answer, dataset, asyncio.Semaphore(jobs)

    async def __call__(self, scope: Mapping[str, Any], receive: Any, send: Any) -> None:
        work, gone = (
            asyncio.create_task(self._reply(scope)),
            asyncio.create_task(_wait_for_disconnect(receive)),
        )
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                status, body = work.result()
                headers = [(b"content-type", b"application/json")]
                await send({"type": "http.response.start", "status": int(status), "headers": headers})
                await send({"type": "http.response.body", "body": json.dumps(body).encode()})
        finally:
            # A client that timed out will ask again, so its first run must not keep the model busy.
            work.cancel()
            gone.cancel()
            await asyncio.wait([work, gone])

    async def _reply(self, scope: Mapping[str, Any]) -> _Reply:
        given = dict(parse_qsl(scope["query_string"].decode(errors="replace")))
        if refusal := self._refusal(scope, given):
            return refusal
        try:
            question = checked_question(given["question"])
        except BadInput as error:
            return HTTPStatus.UNPROCESSABLE_ENTITY, {"detail": str(error)}
        async with self._slots:
            end = await self._answer(question)
        if end.status in ("model_failed", "source_failed"):
            return HTTPStatus.BAD_GATEWAY, {"detail": end.reason}
        asked = {name: given[name] for name in ("dataset", "question")}
        return HTTPStatus.OK, asked | {"query": end.sparql, "status": end.status}

    def _refusal(self, scope: Mapping[str, Any], given: dict[str, str]) -> _Reply | None:
        headers = dict(scope["headers"])
        # Else any web page could spend the user's model, or read the graph through it.
        is_local = headers.get(b"host", b"").partition(b":")[0] in _HOSTS
        if not is_local or b"origin" in headers or headers.get(b"sec-fetch-site", b"none") != b"none":
            return HTTPStatus.FORBIDDEN, {"detail": "Only programs on this machine may ask."}
        if (scope["method"], scope["path"]) != ("GET", "/"):
            status = HTTPStatus.METHOD_NOT_ALLOWED if scope["path"] == "/" else HTTPStatus.NOT_FOUND
            return status, {"detail": "Ask with GET /?dataset=…&question=…"}
        if not given.keys() >= {"dataset", "question"}:
            return HTTPStatus.UNPROCESSABLE_ENTITY, {"detail": "Give both dataset and question."}
        if self._dataset and given["dataset"] != self._dataset:
            return HTTPStatus.NOT_FOUND, {"detail": f"This server answers for {self._dataset} only."}
        return None


async def _wait_for_disconnect(receive: Any) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
