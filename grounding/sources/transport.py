"""Sends a query as the endpoint takes it: by POST or GET, and with httpx or SPARQLWrapper."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode, urljoin

from triplescope.grounding.common.errors import BadInput, SourceUnreachable
from triplescope.grounding.common.urls import is_loopback, is_url, without_userinfo
from triplescope.grounding.common.user_agent import USER_AGENT
from triplescope.grounding.model.engines import ENGINES, UNKNOWN, Engine
from triplescope.grounding.sources import wrapper
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.http import MAX_REDIRECTS, Http, Request
from triplescope.grounding.sources.replies import ACCEPT_RDF, Reply
from triplescope.grounding.sparql.guard import Query
from triplescope.grounding.sparql.rewrite import with_short_iris

_ACCEPT_ROWS = "application/sparql-results+json, application/sparql-results+xml;q=0.5"
_ACCEPT_TRIPLES = "application/n-triples, text/turtle;q=0.9, application/rdf+xml;q=0.5"
_HEAD_BYTES = 65_536
# What servers, proxies and firewalls answer to a method that they do not take.
_REFUSES_POST = (403, 404, 405, 415, 501)
_SHORT_QUERY = 2_000
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"(\xb5/\xfd", b"PK\x03\x04")
_RESULT = re.compile(rb'"(boolean|bindings)"\s*:|<sparql[\s>]')


class Message(NamedTuple):
    """A query, with all that goes out with it."""

    url: str
    query: Query
    parameters: Mapping[str, list[str]]
    limits: Limits
    engine: Engine

    @property
    def headers(self) -> dict[str, str]:
        """The engine's header for a time limit. An unknown engine is sent those of all engines."""
        engines = ENGINES if self.engine is UNKNOWN else (self.engine,)
        milliseconds = str(max(round(self.limits.seconds * 1_000), 1))
        return {engine.time_limit_header: milliseconds for engine in engines if engine.time_limit_header}


class Transport:
    """It starts with httpx and POST, and keeps any change that the endpoint proves to need."""

    def __init__(self, http: Http) -> None:
        self.http = http
        self.name = http.spec.transport
        self.method = "POST"
        self._takes_post = False

    async def send(self, message: Message) -> Reply:
        method = self.method
        reply = await self._exchange(message)
        self._takes_post |= method == "POST" and reply.status == 200
        is_refused = method == "POST" and reply.status in _REFUSES_POST and not self._takes_post
        if is_refused and (self.method == "GET" or await self._answers_get(message.url)):
            self.method = "GET"
            return await self._exchange(message)
        return reply

    async def _exchange(self, message: Message) -> Reply:
        if self.name == "sparqlwrapper":
            return await self._wrapped(message)
        reply = await self.http.fetch(self._request(message), message.limits.bytes)
        if self.name == "auto" and _ignored_accept(reply):
            second = await self._wrapped(message)
            if second.status == 200 and not _ignored_accept(second):
                self.name = "sparqlwrapper"
                return second
        return reply

    def _request(self, message: Message) -> Request:
        query = message.query
        headers = {"Accept": _ACCEPT_TRIPLES if query.returns_triples else _ACCEPT_ROWS, **message.headers}
        if self.method == "POST":
            return Request(message.url, headers, {"query": query.text, **message.parameters})
        text = with_short_iris(query.text, query.form) if len(query.text) > _SHORT_QUERY else query.text
        url = _with_parameters(message.url, {"query": [text], **message.parameters})
        if 0 < (most := message.engine.longest_url) < len(url):
            raise BadInput(
                f"The query is too long for {self.http.spec.name}, which takes only GET, and cuts a URL at "
                f"{most:,} characters. Shorten it, or split it up."
            )
        return Request(url, headers)

    async def _answers_get(self, url: str) -> bool:
        """Whether the URL answers an ASK by GET. A file server would answer any query with a file."""
        asking = _with_parameters(url, {"query": ["ASK {}"]})
        reply = await self.http.fetch(Request(asking, {"Accept": _ACCEPT_ROWS}), _HEAD_BYTES)
        return reply.status == 200 and not reply.cut and bool(_RESULT.search(reply.body))

    async def serves_a_dump(self) -> bool:
        """Whether the URL serves an RDF file, other than a service description. Asked after a query fails."""
        from triplescope.grounding.files.syntax import looks_like_rdf

        reply = await self.http.fetch(Request(self.http.spec.location, {"Accept": ACCEPT_RDF}), _HEAD_BYTES)
        if reply.status != 200 or b"sparql-service-description" in reply.body:
            return False
        return reply.body.startswith(_COMPRESSED) or looks_like_rdf(reply.body)

    async def _wrapped(self, message: Message) -> Reply:
        spec, credentials = self.http.spec, self.http.credentials
        url, query, parameters, limits, _ = message
        for _ in range(MAX_REDIRECTS + 1):
            is_digest = credentials.is_digest and credentials.are_for(url)
            call = wrapper.Call(
                without_userinfo(url),
                query.text,
                query.form,
                dict(parameters),
                credentials.headers_for(url) | message.headers,
                (credentials.user, credentials.password) if is_digest else None,
                dict.fromkeys(("http", "https"), spec.proxy)
                if spec.proxy
                else {}
                if is_loopback(url)
                else None,
                spec.ca_file,
                limits.seconds,
                limits.bytes,
                str(USER_AGENT),
                self.method,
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


def _with_parameters(url: str, parameters: Mapping[str, list[str]]) -> str:
    url = url.partition("#")[0]
    return f"{url}{'&' if '?' in url else '?'}{urlencode(parameters, doseq=True, safe=':/?(),*')}"


def _ignored_accept(reply: Reply) -> bool:
    is_table = reply.headers.get("content-type", "").startswith(("text/html", "text/csv", "text/tab-sep"))
    return reply.status == 406 or (
        reply.status == 200 and (reply.is_web_page or (is_table and not reply.body.lstrip().startswith(b"{")))
    )
