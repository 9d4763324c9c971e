"""HTTP to one source: credentials, proxy, redirects, a bound on concurrency, and Retry-After.

`Transport` sends a query with httpx, or with SPARQLWrapper if the endpoint ignores `Accept`.
"""

import asyncio
import os
import ssl
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import urljoin

import httpx

from triplescope.grounding.common.errors import GroundingError, SourceError, SourceUnreachable
from triplescope.grounding.common.urls import is_loopback, is_url, redacted, without_userinfo
from triplescope.grounding.common.version import USER_AGENT
from triplescope.grounding.model.results import byte_limit_note
from triplescope.grounding.model.spec import Credentials, SourceSpec
from triplescope.grounding.sources import wrapper
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.replies import ACCEPT_RDF, Reply
from triplescope.grounding.sparql.guard import Query

MAX_RETRY_WAIT_SECONDS = 30
_MAX_RETRIES = 3
_CONNECT_SECONDS = 10
_MAX_REDIRECTS = 5
_READING_AUTHORITIES = threading.Lock()


class Request(NamedTuple):
    url: str
    headers: Mapping[str, str]
    form: Mapping[str, str | list[str]] | None = None
    """It is a POST if it has one."""
    stays_home: bool = False
    """The URL came from the source's data, so no other server may be asked."""


def _usual_authorities() -> ssl.SSLContext:
    """Read once for all sources, as it takes longer than most requests."""
    with _READING_AUTHORITIES:
        return _authorities(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _authorities(*environment: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Http:
    """Making one reads the CA bundle, which would stall the screen: do it in a thread."""

    def __init__(self, spec: SourceSpec) -> None:
        self.spec = spec
        self.credentials = Credentials.of(spec)
        self._slots = asyncio.Semaphore(spec.concurrency)
        self._quiet_until = 0.0
        self._digest = httpx.DigestAuth(self.credentials.user, self.credentials.password)
        try:
            own = ssl.create_default_context(cafile=spec.ca_file) if spec.ca_file else None
        except OSError:
            raise SourceUnreachable(
                f"{spec.ca_file} is no readable PEM certificate. Check ca_file."
            ) from None
        try:
            self._client = httpx.AsyncClient(
                headers={"User-Agent": USER_AGENT},
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                verify=own or _usual_authorities(),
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

    async def aclose(self) -> None:
        await self._client.aclose()

    async def fetch(self, request: Request, max_bytes: int) -> Reply:
        async def exchange() -> Reply:
            async with self.stream(request) as response:
                return await _read(response, max_bytes)

        return await self.with_retry(exchange)

    async def with_retry(self, exchange: Callable[[], Awaitable[Reply]]) -> Reply:
        """Once the server has asked for a pause, no request goes out until it is over."""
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
                if pause is None:
                    break
                self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
        return reply

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[httpx.Response]:
        try:
            url = httpx.URL(request.url).copy_with(userinfo=b"")
            # Redirects are followed here because httpx would turn the POST into a GET with no query.
            for _ in range(_MAX_REDIRECTS + 1):
                is_home = self.credentials.are_for(str(url))
                if not is_url(str(url)) or (request.stays_home and not is_home):
                    raise SourceUnreachable(
                        f"{self.spec.name} points to another server, which is not followed."
                    )
                async with self._client.stream(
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
        """A password in a URL does not say which scheme it is for; the server's challenge does."""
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


_ACCEPT_ROWS = "application/sparql-results+json, application/sparql-results+xml;q=0.5"
_ACCEPT_TRIPLES = "application/n-triples, text/turtle;q=0.9, application/rdf+xml;q=0.5"
_HEAD_BYTES = 65_536


class Transport:
    """Sends a query by whichever HTTP client the endpoint understands."""

    def __init__(self, http: Http) -> None:
        self.http = http
        self.name = http.spec.transport

    async def post(self, query: Query, parameters: Mapping[str, list[str]], limits: Limits) -> Reply:
        if self.name == "sparqlwrapper":
            return await self._wrapped(query, parameters, limits)
        accept = _ACCEPT_TRIPLES if query.returns_triples else _ACCEPT_ROWS
        request = Request(self.http.spec.location, {"Accept": accept}, {"query": query.text, **parameters})
        reply = await self.http.fetch(request, limits.bytes)
        if self.name == "auto" and _ignored_accept(reply):
            second = await self._wrapped(query, parameters, limits)
            if second.status == 200 and not _ignored_accept(second):
                self.name = "sparqlwrapper"
                return second
        return reply

    async def serves_a_dump(self) -> bool:
        """Asked only after a query has failed. An endpoint's service description is RDF too, but no dump."""
        from triplescope.grounding.files.syntax import looks_like_rdf

        reply = await self.http.fetch(Request(self.http.spec.location, {"Accept": ACCEPT_RDF}), _HEAD_BYTES)
        if reply.status != 200 or b"sparql-service-description" in reply.body:
            return False
        return reply.body.startswith(
            (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"(\xb5/\xfd", b"PK\x03\x04")
        ) or looks_like_rdf(reply.body)

    async def _wrapped(self, query: Query, parameters: Mapping[str, list[str]], limits: Limits) -> Reply:
        spec, credentials = self.http.spec, self.http.credentials
        url = spec.location
        for _ in range(_MAX_REDIRECTS + 1):
            is_digest = credentials.is_digest and credentials.are_for(url)
            call = wrapper.Call(
                without_userinfo(url),
                query.text,
                query.form,
                dict(parameters),
                credentials.headers_for(url),
                (credentials.user, credentials.password) if is_digest else None,
                dict.fromkeys(("http", "https"), spec.proxy)
                if spec.proxy
                else {}
                if is_loopback(url)
                else None,
                spec.ca_file,
                limits.seconds,
                limits.bytes,
            )
            try:
                reply = await self.http.with_retry(partial(wrapper.exchange, call))
            except SourceUnreachable as error:
                raise SourceUnreachable(
                    f"Cannot reach {spec.public_location} through SPARQLWrapper "
                    f"({credentials.scrub(str(error))}). "
                    "Check the URL, and that the server runs."
                ) from None
            url = urljoin(url, reply.headers.get("location", ""))
            if not (300 <= reply.status < 400 and is_url(url)):
                break
        return reply


def _ignored_accept(reply: Reply) -> bool:
    is_table = reply.headers.get("content-type", "").startswith(("text/html", "text/csv", "text/tab-sep"))
    return reply.status == 406 or (
        reply.status == 200 and (reply.is_web_page or (is_table and not reply.body.lstrip().startswith(b"{")))
    )
