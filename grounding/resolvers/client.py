"""The one client behind every resolver: fills in the request, keeps to the rate limit, and reads pages."""

import asyncio
import os
import re
import time
from contextlib import aclosing, suppress
from difflib import get_close_matches
from urllib.parse import quote, urlencode, urljoin

from triplescope.grounding.common.errors import BadInput, GroundingError, SourceError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import scrubbed
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.resolvers.definitions import PLACEHOLDER, Resolver
from triplescope.grounding.resolvers.replies import Match, Page, read_page, refusal_in
from triplescope.grounding.sources.remote.http import Http, Request
from triplescope.grounding.sources.remote.replies import Reply

SECONDS = 20
MAX_BYTES = 16_000_000
MAX_PAGES = 20
_ACCEPT = {"json": "application/json", "tsv": "text/plain, */*", "csv": "text/csv, */*"}
_NEXT = re.compile(r'<([^>]+)>\s*;\s*rel="?next"?')
# By server, for the whole process: a service counts all that come from one address.
_last_request: dict[str, float] = {}


async def fetch(resolver: Resolver, text: str, limit: int) -> Page:
    """Up to `limit` matches. Raises SourceError, never SourceUnreachable: the graph is still there."""
    matches: list[Match] = []
    first, size, partial = None, min(limit, resolver.page_size), ""
    url = _url(resolver, text, size, 0)
    for _ in range(MAX_PAGES):
        try:
            page, link = await _page(resolver, url)
        except SourceError as error:
            if first is None:
                raise
            partial = str(error)
            break
        first = first or page
        is_repeat = bool(matches) and page.matches == matches[-len(page.matches) :]
        matches += [] if is_repeat else page.matches
        has_more = len(page.matches) >= size if first.total is None else len(matches) < first.total
        if resolver.paging == "offset" and has_more:
            link = _url(resolver, text, size, len(matches))
        if not (url := link) or not page.matches or is_repeat or len(matches) >= limit:
            break
    else:
        partial = f"only the first {MAX_PAGES} pages were read"
    assert first is not None
    total = len(matches) if first.total is None and len(matches) > limit else first.total
    return Page(matches[:limit], total, first.warnings, partial)


def _url(resolver: Resolver, text: str, size: int, offset: int) -> str:
    values = {"text": text, "scope": resolver.scope, "limit": size, "offset": offset, "page": offset // size}
    # Dots are escaped too, or a name such as “..” would move up the path.
    path = PLACEHOLDER.sub(lambda m: quote(str(values[m[1]]), safe="").replace("..", "%2E%2E"), resolver.path)
    filled = {k: PLACEHOLDER.sub(lambda m: str(values[m[1]]), str(v)) for k, v in resolver.parameters.items()}
    query = urlencode({name: value for name, value in filled.items() if value}, quote_via=quote)
    return f"{resolver.server.rstrip('/')}{path}{'?' * bool(query)}{query}"


async def _page(resolver: Resolver, url: str) -> tuple[Page, str]:
    """With the link to the next, if the service gives one."""
    key = os.environ.get(resolver.key_env, "").strip() if resolver.key_env else ""
    if key and f"{resolver.key_parameter}=" not in url:
        url += f"{'&' if '?' in url else '?'}{urlencode({resolver.key_parameter: key})}"
    try:
        await _wait_for_turn(resolver.server, (key and resolver.per_second_with_key) or resolver.per_second)
        reply = await _get(resolver, url)
        if reply.status in resolver.empty_statuses or reply.status == 204:
            return Page(total=0), ""
        if reply.status != 200:
            raise ValueError(
                ": ".join(filter(None, (f"it answered {reply.status}", refusal_in(resolver, reply.body))))
            )
        if reply.cut:
            raise ValueError(reply.cut)
        link = _NEXT.search(reply.headers.get("link", "")) if resolver.paging == "link" else None
        return read_page(resolver, reply.body, reply.headers), urljoin(url, link[1]) if link else ""
    except TimeoutError:
        cause = f"no answer within {SECONDS} s"
    except (ValueError, GroundingError) as error:
        cause = scrubbed(str(error), resolver.server, key).rstrip(".")
    raise SourceError(
        f"The resolver {resolver.name} failed ({cause}). {resolver.advice or 'Try again later.'}"
    )


async def _get(resolver: Resolver, url: str) -> Reply:
    http = await asyncio.to_thread(Http, SourceSpec(resolver.name, resolver.server))
    async with aclosing(http), asyncio.timeout(SECONDS):
        return await http.fetch(
            Request(url, {"Accept": _ACCEPT[resolver.format]}, stays_home=True), MAX_BYTES
        )


async def _wait_for_turn(server: str, per_second: float) -> None:
    """A caller that is cancelled while it waits, as typing does, takes no turn."""
    while (wait := _last_request.get(server, -1e9) + 1 / per_second - time.monotonic()) > 0:
        await asyncio.sleep(wait)
    _last_request[server] = time.monotonic()


_TAG = re.compile(r"\[([^\[\]:]*)(?::[^\[\]]*)?\]")
_NOT_FOUND = "fieldsnotfound: "


def require_well_formed(query: str) -> None:
    bare = _TAG.sub("", re.sub(r'"[^"]*"', "", query))
    if re.search(r'["\[\]]', bare) or bare.count("(") != bare.count(")"):
        raise BadInput(
            "The query has an unclosed quote or bracket. Write a tag after its word: BRCA1[Gene Name]."
        )


async def remarks_on_tags(fields_of: Resolver, query: str, page: Page) -> list[str]:
    """Raises BadInput if the service refused a tag, as its hits would then answer another question."""
    tags = [tag.strip() for tag in _TAG.findall(query)]
    if not tags:
        return ["No word has a field tag, so every field was searched."] if " " in query.strip() else []
    refused = [text.removeprefix(_NOT_FOUND) for text in page.warnings if text.startswith(_NOT_FOUND)]
    names: dict[str, str] = {}
    with suppress(SourceError):
        fields = (await fetch(fields_of, "", fields_of.page_size)).matches
        names = {
            name.lower(): field.label or field.id for field in fields for name in (field.id, field.label)
        }

    def about(tag: str) -> str:
        close = dict.fromkeys(names[name] for name in get_close_matches(tag.lower(), names, 3, 0.5))
        advice = f" Try {' or '.join(f'[{name}]' for name in close)}." if close else ""
        return f"[{one_line(tag, 40)}] is not a listed field of {fields_of.scope}.{advice}"

    if refused:
        known = (
            f" Its fields are: {one_line(', '.join(dict.fromkeys(names.values())), 900)}." if names else ""
        )
        raise BadInput(" ".join(map(about, refused)) + known)
    # The list lacks some short forms that work, so these are only doubts.
    return [about(tag) for tag in dict.fromkeys(tags) if names and tag.lower() not in names]
