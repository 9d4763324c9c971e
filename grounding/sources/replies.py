"""Turns an endpoint's HTTP reply into a result or an error. Status 200 does not prove a result whole."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.errors import (
    BadInput,
    GroundingError,
    SourceError,
    SourceTimeout,
    SourceUnreachable,
)
from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import redacted
from triplescope.grounding.model.engines import ENGINES, Engine, identify
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import Credentials
from triplescope.grounding.results import sparql_json
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sparql.guard import Query

ACCEPT_RDF = "text/turtle, application/n-triples, application/trig, application/rdf+xml;q=0.9, */*;q=0.1"
_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)
_TIMED_OUT = re.compile(
    "|".join(
        [r"time(d)?[ -]?out", *(re.escape(sign) for engine in ENGINES for sign in engine.timeout_signs)]
    ),
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reply:
    """An HTTP response, as either transport returns it."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    cut: str
    """Why the body is not all that the server meant to send."""
    url: str = ""
    """Where the redirects ended."""

    @property
    def row_cap(self) -> int:
        # A proxy may hide which engine this is, so every engine's header is looked for.
        caps = (self.headers.get(engine.row_cap_header, "") for engine in ENGINES)
        return next((int(cap) for cap in caps if cap.isdecimal()), 0)

    @property
    def engine(self) -> tuple[Engine, str]:
        """The engine that sent it, and its version, as far as it says."""
        error = self.body[:4_000].decode(errors="replace") if self.status >= 400 else ""
        return identify(" ".join([self.headers.get("server", ""), *self.headers]) + error)

    @property
    def is_web_page(self) -> bool:
        return bool(_WEB_PAGE.match(self.body))


class Page(NamedTuple):
    """The result in one reply."""

    result: Result
    is_capped: bool
    """It is partial because of the endpoint's row cap, so the rest can be asked for."""


def interpret(reply: Reply, query: Query, limits: Limits, name: str, credentials: Credentials) -> Page:
    if reply.status not in (200, 206):
        raise _refusal(reply, name, credentials)
    if reply.is_web_page:
        raise SourceUnreachable(
            f"{redacted(credentials.url)} sent a web page, not a SPARQL result; "
            f"perhaps a login page or a query form. "
            "Give the endpoint's own URL, which often ends in /sparql or /query."
        )
    try:
        result = _parse(reply, query, limits)
    except (ValueError, SyntaxError):
        said = reply.cut or _excerpt(reply, credentials)
        if _TIMED_OUT.search(said):
            raise SourceTimeout(f"{name} gave up on the query: {said}. Narrow it or add a LIMIT.") from None
        raise SourceError(
            f"{name} sent no readable SPARQL result ({said}). Check that the URL is a SPARQL endpoint."
        ) from None
    if interrupted := reply.cut or _trailer(reply, result) or _timeout_note(reply):
        return Page(replace(result, partial=interrupted), False)
    if 0 < reply.row_cap <= len(result.rows):
        return Page(replace(result, partial=cap_note(reply.row_cap)), reply.row_cap == len(result.rows))
    if reply.status == 206:
        return Page(replace(result, partial="the endpoint marked its reply as partial"), False)
    return Page(result, False)


def _parse(reply: Reply, query: Query, limits: Limits) -> Result:
    is_json = reply.body[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    if is_json and not query.returns_triples:
        return sparql_json.read(decode(reply.body, "replace"), limits.rows)

    import pyoxigraph as ox

    from triplescope.grounding.results.native import collect

    if not query.returns_triples:
        return collect(
            ox.parse_query_results(reply.body, ox.QueryResultsFormat.XML), limits.rows, limits.bytes
        )
    if is_json:
        raise ValueError("JSON where triples were asked for")
    is_xml = "xml" in reply.headers.get("content-type", "")
    triples = ox.parse(reply.body, ox.RdfFormat.RDF_XML if is_xml else ox.RdfFormat.TURTLE, lenient=True)
    return collect(triples, limits.rows, limits.bytes)


def _timeout_note(reply: Reply) -> str:
    if any(header in reply.headers.items() for engine in ENGINES if (header := engine.timeout_header)):
        return "the endpoint ran out of time, so rows may be missing and counts wrong"
    return ""


def cap_note(cap: int) -> str:
    return f"the endpoint stops at {cap:,} rows"


def _trailer(reply: Reply, result: Result) -> str:
    """An engine that fails in mid-reply appends its complaint, which Turtle may read as a comment."""
    last = takewhile(lambda line: line.startswith(b"#"), reversed(reply.body[-2_000:].strip().splitlines()))
    is_comment = result.kind == "triples" and _TIMED_OUT.search(b" ".join(last).decode("latin-1"))
    return "the endpoint ran out of time in mid-reply" if is_comment else ""


def _refusal(reply: Reply, name: str, credentials: Credentials) -> GroundingError:
    said = f"HTTP {reply.status}: {_excerpt(reply, credentials)}"
    if reply.status == 400:
        return BadInput(f"{name} rejected the query ({said}). Correct the query.")
    if reply.status in (401, 403, 407):
        return SourceUnreachable(
            f"{name} refused access ({said}). Check its credentials; see `sources add --help`."
        )
    if reply.status in (404, 405, 410, 415, 501):
        return SourceUnreachable(
            f"There is no SPARQL endpoint at {redacted(credentials.url)} ({said}). "
            "Its path often ends in /sparql or /query."
        )
    if reply.status in (408, 504) or _TIMED_OUT.search(said):
        return SourceTimeout(f"{name} gave up on the query ({said}). Narrow it or add a LIMIT.")
    if reply.status == 429:
        return SourceUnreachable(f"{name} is limiting requests ({said}). Wait a while and try again.")
    return SourceError(f"{name} failed ({said}). Try again, or simplify the query.")


def _excerpt(reply: Reply, credentials: Credentials) -> str:
    text = decode(reply.body[:8_000], "replace")
    if reply.is_web_page:
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        text = title[1] if title else "a web page"
    return one_line(" ".join(credentials.scrub(text).split()), 240).rstrip(".") or "an empty reply"
