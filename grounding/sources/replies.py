"""Turns an endpoint's HTTP reply into a result or an error. Status 200 does not prove a result whole."""

import dataclasses
import re
from collections.abc import Mapping
from functools import cached_property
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
from triplescope.grounding.model.engines import ENGINES, UNKNOWN, Engine, identify
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import Credentials
from triplescope.grounding.results import sparql_json
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sparql.guard import Query

ACCEPT_RDF = "text/turtle, application/n-triples, application/trig, application/rdf+xml;q=0.9, */*;q=0.1"
# Room for the echo of the longest query, and the reason after it.
_ERROR_BYTES = 1_000_000
_OUT_OF_TIME = "the endpoint ran out of time in mid-reply"
_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)
_TIMED_OUT = re.compile(
    "|".join(
        [r"time(d)?[ -]?out", *(re.escape(sign) for engine in ENGINES for sign in engine.timeout_signs)]
    ),
    re.IGNORECASE,
)


@dataclasses.dataclass(frozen=True)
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

    def engine(self, query: str) -> tuple[Engine, str]:
        """The engine that sent it, and its version, as far as it says."""
        values = (self.headers.get(name, "") for name in ("server", "x-served-by"))
        found = identify(" ".join([*values, *self.headers]))
        if self.contradicts(found[0]):
            return self._writer, ""
        if found[0] is not UNKNOWN or self.status < 400:
            return found
        return identify(self.complaint(query)[1][:4_000])

    def contradicts(self, engine: Engine) -> bool:
        """Whether another engine wrote the body. An address or a proxy's header can outlast an engine."""
        return self._writer is not UNKNOWN and self._writer.error_patterns != engine.error_patterns

    @cached_property
    def _writer(self) -> Engine:
        """The engine that lays a body out like this."""
        if self.status >= 400:
            return self.complaint("")[0]
        end = self.body[-200:].decode("latin-1")
        return next((e for e in ENGINES if e.result_ending and re.search(e.result_ending, end)), UNKNOWN)

    def complaint(self, query: str) -> tuple[Engine, str]:
        """What an error reply says, less any echo of `query`; and the engine, if its layout tells."""
        text = decode(self.body[:_ERROR_BYTES], "replace")
        for engine in ENGINES:
            for pattern in engine.error_patterns:
                if found := re.search(pattern, text):
                    return engine, found[1].replace('\\"', '"').replace("\\n", " ")
        return UNKNOWN, text.replace(query, "") if query else text

    @property
    def is_too_costly(self) -> bool:
        """Whether a 429 is about this query's cost, so that no pause would help."""
        return self.status == 429 and bool(_TIMED_OUT.search(self.complaint("")[1][:400]))

    @property
    def is_web_page(self) -> bool:
        return bool(_WEB_PAGE.match(self.body))


class ResultPage(NamedTuple):
    """The result in one reply."""

    result: Result
    is_capped: bool
    """It is partial because of the endpoint's row cap, so the rest can be asked for."""


def interpret(reply: Reply, query: Query, limits: Limits, name: str, credentials: Credentials) -> ResultPage:
    if reply.status not in (200, 206):
        raise _refusal(reply, query, name, credentials)
    if reply.is_web_page:
        raise SourceUnreachable(
            f"{redacted(credentials.url)} sent a web page, not a SPARQL result; "
            f"perhaps a login page or a query form. "
            "Give the endpoint's own URL, which often ends in /sparql or /query."
        )
    try:
        result = _parse(reply, query, limits)
    except (ValueError, SyntaxError):
        said = reply.cut or _excerpt(reply, query, credentials)
        if _TIMED_OUT.search(said):
            raise SourceTimeout(f"{name} gave up on the query: {said}. Narrow it or add a LIMIT.") from None
        raise SourceError(
            f"{name} sent no readable SPARQL result ({said}). Check that the URL is a SPARQL endpoint."
        ) from None
    if interrupted := reply.cut or _trailer(reply, result) or _timeout_note(reply):
        return ResultPage(replace(result, partial=interrupted), False)
    if 0 < reply.row_cap <= len(result.rows):
        return ResultPage(replace(result, partial=cap_note(reply.row_cap)), reply.row_cap == len(result.rows))
    if reply.status == 206:
        return ResultPage(replace(result, partial="the endpoint marked its reply as partial"), False)
    return ResultPage(result, False)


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
    if result.partial:
        engine, reason = dataclasses.replace(reply, body=reply.body[-_ERROR_BYTES:]).complaint("")
        if engine is not UNKNOWN and _TIMED_OUT.search(reason):
            return _OUT_OF_TIME
    last = takewhile(lambda line: line.startswith(b"#"), reversed(reply.body[-2_000:].strip().splitlines()))
    is_comment = result.kind == "triples" and _TIMED_OUT.search(b" ".join(last).decode("latin-1"))
    return _OUT_OF_TIME if is_comment else ""


def _refusal(reply: Reply, query: Query, name: str, credentials: Credentials) -> GroundingError:
    said = f"HTTP {reply.status}: {_excerpt(reply, query, credentials)}"
    if reply.status == 400:
        return BadInput(f"{name} rejected the query ({said}). Correct the query.")
    if reply.status in (413, 414, 431):
        return BadInput(f"The query is too long for {name} ({said}). Shorten it, or split it up.")
    if reply.status == 403 and "user-agent" in said.lower():
        return SourceUnreachable(
            f"{name} refused access ({said}). It wants to know who is asking: "
            "set contact in the settings to your email address."
        )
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


def _excerpt(reply: Reply, query: Query, credentials: Credentials) -> str:
    text = reply.complaint(query.text)[1][:8_000]
    if reply.is_web_page:
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        text = title[1] if title else "a web page"
    return one_line(" ".join(credentials.scrub(text).split()), 240).rstrip(".") or "an empty reply"
