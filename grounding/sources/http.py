"""HTTP to one source: credentials, proxy, redirects, a bound on concurrency, and Retry-After."""

import asyncio
import os
import ssl
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple

import httpx

from triplescope.grounding.common.errors import GroundingError, SourceError, SourceUnreachable
from triplescope.grounding.common.urls import is_loopback, is_url, redacted
from triplescope.grounding.common.user_agent import USER_AGENT
from triplescope.grounding.model.results import byte_limit_note
from triplescope.grounding.model.spec import Credentials, SourceSpec
from triplescope.grounding.sources.base import Once
from triplescope.grounding.sources.replies import Reply

MAX_RETRY_WAIT_SECONDS = 30
_MAX_RETRIES = 3
_CONNECT_SECONDS = 10
MAX_REDIRECTS = 5
_READING_AUTHORITIES = threading.Lock()


class Request(NamedTuple):
    url: str
    headers: Mapping[str, str]
    form: Mapping[str, str | list[str]] | None = None
    """The fields of a POST; None for a GET."""
    stays_home: bool = False
    """The URL came from the source's data, so no other server may be asked."""


def _usual_authorities() -> ssl.SSLContext:
    """The default CA certificates, read once for all sources, as that is slow."""
    with _READING_AUTHORITIES:
        return _authorities(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _authorities(*environment: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Http:
    """The HTTP client of one source. Make it in a thread: reading the CA bundle would stall the screen."""

    def __init__(self, spec: SourceSpec) -> None:
        self.spec = spec
        self.credentials = Credentials.of(spec)
        self._slots = asyncio.Semaphore(spec.concurrency)
        self._quiet_until = 0.0
        self._digest = httpx.DigestAuth(self.credentials.user, self.credentials.password)
        try:
            authority = ssl.create_default_context(cafile=spec.ca_file) if spec.ca_file else None
        except OSError:
            raise SourceUnreachable(
                f"{spec.ca_file} is no readable PEM certificate. Check ca_file."
            ) from None
        self._clients: list[httpx.AsyncClient] = []
        # Reading the CA bundle takes longer than a small query, so plain HTTP does so only on a redirect.
        self._has_authorities = authority is not None or not spec.location.lower().startswith("http:")
        no_authorities = None if self._has_authorities else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._client = self._new_client(authority or no_authorities)
        self._secure_client = Once(lambda: asyncio.to_thread(self._new_client, None))

    def _new_client(self, authority: ssl.SSLContext | None) -> httpx.AsyncClient:
        spec = self.spec
        try:
            client = httpx.AsyncClient(
                headers={"User-Agent": str(USER_AGENT)},
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                verify=authority or _usual_authorities(),
                proxy=spec.proxy or None,
                # A mount of None bypasses the environment's proxy, which cannot reach our loopback.
                mounts={f"all://{_host(spec.location)}": None}
                if is_loopback(spec.location) and not spec.proxy
                else None,
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise SourceUnreachable(
                f"Cannot set up HTTP ({type(error).__name__}). Check the proxy and SSL_CERT_* settings."
            ) from None
        self._clients.append(client)
        return client

    async def _client_for(self, url: httpx.URL) -> httpx.AsyncClient:
        return self._client if self._has_authorities or url.scheme == "http" else await self._secure_client()

    async def aclose(self) -> None:
        await self._secure_client.cancel()
        for client in self._clients:
            await client.aclose()

    async def fetch(self, request: Request, max_bytes: int) -> Reply:
        async def exchange() -> Reply:
            async with self.stream(request) as response:
                return await _read(response, max_bytes)

        return await self.with_retry(exchange)

    async def with_retry(self, exchange: Callable[[], Awaitable[Reply]]) -> Reply:
        """Runs `exchange`, and again after a Retry-After. No request goes out during such a pause."""
        async with self._slots:
            for _ in range(_MAX_RETRIES + 1):
                while (wait := self._quiet_until - time.monotonic()) > 0:
                    if wait > MAX_RETRY_WAIT_SECONDS:
                        raise SourceUnreachable(
                            f"{self.spec.name} asked for a pause (Retry-After). Try again in {wait:.0f} s."
                        )
                    await asyncio.sleep(wait)
                reply = await exchange()
                pause = retry_after(reply.status, reply.headers)
                if pause is None or reply.is_too_costly:
                    break
                self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
        return reply

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[httpx.Response]:
        try:
            url = httpx.URL(request.url).copy_with(userinfo=b"")
            # Redirects are followed here because httpx would turn the POST into a GET with no query.
            for _ in range(MAX_REDIRECTS + 1):
                is_home = self.credentials.are_for(str(url))
                if not is_url(str(url)) or (request.stays_home and not is_home):
                    raise SourceUnreachable(
                        f"{self.spec.name} points to another server, which is not followed."
                    )
                async with (await self._client_for(url)).stream(
                    "GET" if request.form is None else "POST",
                    url,
                    data=request.form,
                    headers={**request.headers, **self.credentials.headers_for(str(url))},
                    auth=self._digest if is_home and self.credentials.is_digest else None,
                ) as response:
                    if response.has_redirect_location:
                        url = url.join(response.headers["location"])
                    elif not (is_home and self._switches_to_digest(response)):
                        yield response
                        return
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise self._explained(error) from None
        raise SourceUnreachable(f"{redacted(request.url)} keeps redirecting. Give its final URL.")

    def _switches_to_digest(self, response: httpx.Response) -> bool:
        """Switches from Basic to Digest authentication if the server's challenge asks for it."""
        is_challenge = response.headers.get("www-authenticate", "").lower().startswith("digest")
        sent_basic = response.request.headers.get("authorization", "").startswith("Basic")
        if response.status_code == 401 and is_challenge and sent_basic and self.credentials.user:
            self.credentials.is_digest = True
            return True
        return False

    def _explained(self, error: Exception) -> GroundingError:
        reason = self.credentials.scrub(str(error) or type(error).__name__).rstrip(".")
        if isinstance(error, httpx.ReadError | httpx.RemoteProtocolError):
            return SourceError(f"{self.spec.name} hung up ({reason}). Try again, or simplify the query.")
        advice = "Check the URL, and that the server runs."
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            advice = "If its authority is a private one, name that certificate with --ca-file."
        elif self.spec.proxy or isinstance(error, httpx.ProxyError):
            advice = "Check the proxy, the URL, and that the server runs."
        return SourceUnreachable(f"Cannot reach {self.spec.public_location} ({reason}). {advice}")


def retry_after(status: int, headers: Mapping[str, str]) -> float | None:
    said = headers.get("retry-after", "").strip()
    if status not in (429, 503) or not said:
        return None
    try:
        return (
            float(said) if said.isdecimal() else max(parsedate_to_datetime(said).timestamp() - time.time(), 0)
        )
    except (ValueError, OverflowError):
        return None


def _host(url: str) -> str:
    host = httpx.URL(url).host
    return f"[{host}]" if ":" in host else host


async def _read(response: httpx.Response, max_bytes: int) -> Reply:
    body, cut = bytearray(), ""
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > max_bytes:
                cut = byte_limit_note(max_bytes)
                break
    except (httpx.TransportError, httpx.DecodingError):
        cut = "the connection dropped in mid-reply"
    return Reply(response.status_code, dict(response.headers), bytes(body), cut, str(response.url))
