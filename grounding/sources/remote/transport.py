"""Getting one query to an endpoint and its reply back, by whichever transport the endpoint understands."""

from collections.abc import Mapping
from functools import partial
from urllib.parse import urljoin

from triplescope.grounding.common.errors import SourceUnreachable
from triplescope.grounding.common.urls import is_loopback, is_url, without_userinfo
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.remote import wrapper
from triplescope.grounding.sources.remote.dumps import ACCEPT_RDF
from triplescope.grounding.sources.remote.http import Http, Request
from triplescope.grounding.sources.remote.replies import Reply
from triplescope.grounding.sparql.guard import Query

_ACCEPT_ROWS = "application/sparql-results+json, application/sparql-results+xml;q=0.5"
_ACCEPT_TRIPLES = "application/n-triples, text/turtle;q=0.9, application/rdf+xml;q=0.5"
_MAX_REDIRECTS = 5
_HEAD_BYTES = 65_536


class Transport:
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
        return reply.body.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PK\x03\x04")) or looks_like_rdf(
            reply.body
        )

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
                reply = await self.http.politely(partial(wrapper.exchange, call))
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
