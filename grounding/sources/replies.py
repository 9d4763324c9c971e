"""Making sense of an endpoint's reply. Status 200 does not mean that a result is whole."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from grounding.errors import BadInput, GroundingError, SourceError, SourceTimeout, SourceUnreachable
from grounding.results import sparql_json
from grounding.results.result import Result
from grounding.sources.base import Limits
from grounding.sources.urls import redacted, scrubbed
from grounding.sparql.guard import Query
from grounding.text import one_line

_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)
_TIMED_OUT = re.compile(r"time(d)?[ -]?out|S1T00|has been cancelled", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    cut: str
    """Why the body is not all that the server meant to send."""


def interpret(reply: Reply, query: Query, limits: Limits, name: str, url: str) -> Result:
    if reply.status not in (200, 206):
        raise _refusal(reply, name, url)
    if _WEB_PAGE.match(reply.body):
        raise SourceUnreachable(
            f"{redacted(url)} sent a web page, not a SPARQL result; perhaps a login page or a query form. "
            "Give the endpoint's own URL, which often ends in /sparql or /query."
        )
    try:
        result = _parse(reply, query, limits)
    except (ValueError, SyntaxError):
        said = reply.cut or _excerpt(reply, url)
        if _TIMED_OUT.search(said):
            raise SourceTimeout(f"{name} gave up on the query: {said}. Narrow it or add a LIMIT.") from None
        raise SourceError(
            f"{name} sent no readable SPARQL result ({said}). Check that the URL is a SPARQL endpoint."
        ) from None
    partial = reply.cut or _declared_partial(reply, result) or result.partial
    return replace(result, partial=partial)


def _parse(reply: Reply, query: Query, limits: Limits) -> Result:
    is_json = reply.body[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    if is_json and not query.returns_triples:
        return sparql_json.read(reply.body.decode("utf-8-sig", "replace"), limits.rows)

    import pyoxigraph as ox

    from grounding.results.native import collect

    if not query.returns_triples:
        return collect(
            ox.parse_query_results(reply.body, ox.QueryResultsFormat.XML), limits.rows, limits.bytes
        )
    if is_json:
        raise ValueError("JSON where triples were asked for")
    is_xml = "xml" in reply.headers.get("content-type", "")
    triples = ox.parse(reply.body, ox.RdfFormat.RDF_XML if is_xml else ox.RdfFormat.TURTLE, lenient=True)
    return collect(triples, limits.rows, limits.bytes)


def _declared_partial(reply: Reply, result: Result) -> str:
    if reply.headers.get("x-sql-state") == "S1TAT":
        return "the endpoint ran out of time, so rows may be missing and counts wrong"
    cap = reply.headers.get("x-sparql-maxrows", "")
    if cap.isdecimal() and len(result.rows) >= int(cap):
        return f"the endpoint stops at {int(cap):,} rows"
    if reply.status == 206:
        return "the endpoint marked its reply as partial"
    if result.kind == "triples" and "virtuoso" in reply.headers.get("server", "").lower():
        return "Virtuoso cuts triples at its row cap without saying so" if _at_round_cap(result) else ""
    return ""


def _at_round_cap(result: Result) -> bool:
    """Caps are round numbers, and Virtuoso stops at the cap or one past it."""
    return len(result.rows) >= 100 and len(result.rows) % 100 <= 1


def _refusal(reply: Reply, name: str, url: str) -> GroundingError:
    said = f"HTTP {reply.status}: {_excerpt(reply, url)}"
    if reply.status == 400:
        return BadInput(f"{name} rejected the query ({said}). Correct the query.")
    if reply.status in (401, 403, 407):
        return SourceUnreachable(f"{name} refused access ({said}). Check the credentials in its URL.")
    if reply.status in (404, 405, 410, 415, 501):
        return SourceUnreachable(
            f"There is no SPARQL endpoint at {redacted(url)} ({said}). "
            "Its path often ends in /sparql or /query; a dump must be downloaded first."
        )
    if reply.status in (408, 504) or _TIMED_OUT.search(said):
        return SourceTimeout(f"{name} gave up on the query ({said}). Narrow it or add a LIMIT.")
    if reply.status == 429:
        return SourceUnreachable(f"{name} is limiting requests ({said}). Wait a while and try again.")
    return SourceError(f"{name} failed ({said}). Try again, or simplify the query.")


def _excerpt(reply: Reply, url: str) -> str:
    text = reply.body[:8_000].decode(errors="replace")
    if _WEB_PAGE.match(reply.body):
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        text = title[1] if title else "a web page"
    return one_line(" ".join(scrubbed(text, url).split()), 240).rstrip(".") or "an empty reply"
