"""A SPARQL endpoint over HTTP."""

import asyncio
from typing import TYPE_CHECKING

from grounding.errors import SourceError, SourceUnreachable
from grounding.results.result import Result, byte_limit_note
from grounding.sources.base import EngineSource, Limits
from grounding.sources.replies import Reply, interpret
from grounding.sources.urls import is_loopback, redacted, scrubbed
from grounding.sparql.guard import Query

if TYPE_CHECKING:
    import httpx

USER_AGENT = "Triplescope (SPARQL workbench)"
_CONNECT_SECONDS = 10
_MAX_CONCURRENT = 4
_MAX_REDIRECTS = 5
_ACCEPT_ROWS = "application/sparql-results+json, application/sparql-results+xml;q=0.5"
_ACCEPT_TRIPLES = "application/n-triples, text/turtle;q=0.9, application/rdf+xml;q=0.5"


class Endpoint(EngineSource):
    def __init__(self, name: str, url: str, limits: Limits | None = None) -> None:
        super().__init__(name, limits, is_remote=True)
        self._url = url
        self._client: httpx.AsyncClient | None = None
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT)

    async def _open(self) -> None:
        # Importing httpx and reading the CA bundle would each stall the screen.
        self._client = await asyncio.to_thread(self._make_client)

    def _make_client(self) -> "httpx.AsyncClient":
        import httpx

        try:
            return httpx.AsyncClient(
                headers={"User-Agent": USER_AGENT},
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                trust_env=not is_loopback(self._url),
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise SourceUnreachable(
                f"Cannot set up HTTP ({type(error).__name__}). Check the proxy and SSL_CERT_* variables."
            ) from None

    async def _execute(self, query: Query, limits: Limits) -> Result:
        import httpx

        try:
            async with self._slots:
                reply = await self._post(query, limits)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            reason = scrubbed(str(error) or type(error).__name__, self._url).rstrip(".")
            if isinstance(error, httpx.ReadError | httpx.RemoteProtocolError):
                raise SourceError(
                    f"{self.name} hung up ({reason}). Try again, or simplify the query."
                ) from None
            raise SourceUnreachable(
                f"Cannot reach {redacted(self._url)} ({reason}). Check the URL, and that the server runs."
            ) from None
        return await asyncio.to_thread(interpret, reply, query, limits, self.name, self._url)

    async def _post(self, query: Query, limits: Limits) -> Reply:
        assert self._client is not None
        url = self._client.base_url.join(self._url)
        headers = {"Accept": _ACCEPT_TRIPLES if query.returns_triples else _ACCEPT_ROWS}
        # Redirects are followed here because httpx would turn the POST into a GET with no query.
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._client.stream(
                "POST", url, data={"query": query.text}, headers=headers
            ) as response:
                if not response.has_redirect_location:
                    return await _read(response, limits.bytes)
                url = url.join(response.headers["location"])
        raise SourceUnreachable(f"{redacted(self._url)} keeps redirecting. Give the endpoint's final URL.")

    async def _close(self) -> None:
        if self._client is not None:
            await self._client.aclose()


async def _read(response: "httpx.Response", max_bytes: int) -> Reply:
    import httpx

    body, cut = bytearray(), ""
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > max_bytes:
                cut = byte_limit_note(max_bytes)
                break
    except (httpx.TransportError, httpx.DecodingError):
        cut = "the connection dropped in mid-reply"
    return Reply(response.status_code, dict(response.headers), bytes(body), cut)
