"""The HTTP client of every resolver: it fills in the request, keeps to the rate limit and reads the reply."""

import asyncio
import csv
import io
import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import aclosing, suppress
from difflib import get_close_matches
from urllib.parse import quote, urlencode, urljoin

import msgspec

from triplescope.grounding.common.errors import BadInput, GroundingError, SourceError
from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import counted, one_line, well_formed, without_tags
from triplescope.grounding.common.urls import without_secrets
from triplescope.grounding.common.user_agent import USER_AGENT
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.resolvers.definitions import PLACEHOLDER, Resolver
from triplescope.grounding.sources.http import Http, Request
from triplescope.grounding.sources.replies import Reply

_HEADER = "header:"
SECONDS = 20
MAX_BYTES = 16_000_000
MAX_PAGES = 20
_ACCEPT = {"json": "application/json", "tsv": "text/plain, */*", "csv": "text/csv, */*"}
_NEXT = re.compile(r'<([^>]+)>\s*;\s*rel="?next"?')
# By server, for the whole process: a service counts all that come from one address.
_last_request: dict[str, float] = {}
_last_minute: dict[str, list[float]] = {}
_TAG = re.compile(r"\[([^\[\]:]*)(?::[^\[\]]*)?\]")
_NOT_FOUND = "fieldsnotfound: "


class ResolverMatch(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    label: str = ""
    detail: str = ""
    is_exact: bool = False
    """The text is one of its `names`."""


class NotFound(SourceError):
    """The service has nothing at the path that was asked for."""


class Page(msgspec.Struct, frozen=True, omit_defaults=True):
    matches: list[ResolverMatch] = []
    total: int | None = None
    """How many the service has, if it says."""
    warnings: list[str] = []
    partial: str = ""
    """Why the pages after these could not be had."""


def read_page(resolver: Resolver, body: bytes, headers: Mapping[str, str], text: str = "") -> Page:
    """Parses one reply. Raises ValueError with the service's error, or with what is wrong in the reply."""
    document = _document(resolver, decode(body, "replace"))
    if said := _text(document, resolver.error):
        raise ValueError(f"it says: {said}")
    sent = [item for found in pick(document, resolver.items) for item in _each(found)]
    items = [item for item in sent if _is_in_scope(resolver, item)]
    matches = [
        ResolverMatch(
            name,
            _text(item, resolver.label),
            _text(item, resolver.detail),
            text.strip().casefold() in _folded(item, resolver.names),
        )
        for item in items
        if (name := _text(item, resolver.id or "."))
    ]
    if items and not matches and any(not isinstance(item, str) for item in items):
        raise ValueError(f"its items have no “{resolver.id}”")
    is_header = resolver.total.startswith(_HEADER)
    total = (
        headers.get(resolver.total[len(_HEADER) :].lower(), "")
        if is_header
        else _text(document, resolver.total)
    )
    warnings = [
        f"{kind}: {one_line(str(text))}"
        for group in (pick(document, resolver.warnings) if resolver.warnings else ())
        for kind, texts in (group.items() if isinstance(group, dict) else [("warning", group)])
        for text in _each(texts)
    ]
    if left_out := len(sent) - len(items):
        warnings.append(
            f"{resolver.name} also answered outside “{one_line(resolver.scope, 60)}”, as it does if it does "
            f"not know that scope or has nothing in it. Left out: {counted(left_out, 'record')}."
        )
    is_counted = total.isdecimal() and len(total) < 16 and not left_out
    return Page(matches, int(total) if is_counted else None, warnings)


def _is_in_scope(resolver: Resolver, item: object) -> bool:
    scopes = _folded(item, resolver.scope_in) if resolver.scope else set()
    return not scopes or resolver.scope.casefold() in scopes


def _folded(item: object, path: str) -> set[str]:
    found = (each for value in (pick(item, path) if path else ()) for each in _each(value))
    return {text.casefold() for text in found if isinstance(text, str)}


def refusal_in(resolver: Resolver, body: bytes) -> str:
    """What an error reply says, if that is short text and not a web page."""
    text = decode(body[:20_000], "replace")
    try:
        return _text(json.loads(text), f"{resolver.error or 'error'}|message|messages.0")
    except (ValueError, RecursionError):
        return "" if text.lstrip().startswith("<") else one_line(" ".join(text.split()))


def pick(value: object, path: str) -> list[object]:
    """What is at `a.0.*.b`. `*` is every item or value, `@keys` every key, and `|` adds another path."""
    found: list[object] = []
    for choice in path.split("|"):
        here = [value]
        for step in filter(None, choice.split(".")):
            here = [child for parent in here for child in _children(parent, step)]
        found += (item for item in here if item is not None)
    return found


def _children(parent: object, step: str) -> list[object]:
    if isinstance(parent, dict):
        if step in ("*", "@keys"):
            return list(parent.values() if step == "*" else parent)
        return [parent[step]] if step in parent else []
    if isinstance(parent, list):
        return parent if step == "*" else parent[int(step) : int(step) + 1] if step.isdecimal() else []
    return []


def _each(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _text(value: object, path: str) -> str:
    found = (item for item in (pick(value, path) if path else ()) if isinstance(item, str | int | float))
    return next(filter(None, (one_line(without_tags(well_formed(str(item))), 500) for item in found)), "")


def _document(resolver: Resolver, text: str) -> object:
    if text.lstrip().startswith("<"):
        raise ValueError("it sent a web page")
    try:
        if resolver.format == "json":
            return json.loads(text)
        lines = io.StringIO(text, newline="")
        is_csv = resolver.format == "csv"
        rows = csv.reader(lines) if is_csv else csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        header = next(rows, [])
        # A column can be named by its header or its place.
        return [
            {str(place): cell for place, cell in enumerate(row)} | dict(zip(header, row, strict=False))
            for row in rows
            if row
        ]
    except (ValueError, RecursionError, csv.Error):
        raise ValueError(f"its reply is not {resolver.format.upper()}") from None


async def fetch(resolver: Resolver, text: str, limit: int) -> Page:
    """Fetches up to `limit` matches.

    Raises SourceError, never SourceUnreachable, as the graph still works.
    """
    matches: list[ResolverMatch] = []
    first, size, partial = None, min(limit, resolver.page_size), ""
    url = _url(resolver, text, size, 0)
    for _ in range(MAX_PAGES):
        try:
            page, link = await _page(resolver, url, text)
        except SourceError as error:
            if first is None:
                raise
            partial = str(error)
            break
        first = first or page
        is_repeat = bool(matches) and page.matches == matches[-len(page.matches) :]
        if not is_repeat:
            matches += page.matches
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
    return resolver.server.rstrip("/") + path + (f"?{query}" if query else "")


async def _page(resolver: Resolver, url: str, text: str) -> tuple[Page, str]:
    """Fetches one page. Also returns the link to the next, if the service gives one."""
    key = os.environ.get(resolver.key_env, "").strip() if resolver.key_env else ""
    if key and f"{resolver.key_parameter}=" not in url:
        url += f"{'&' if '?' in url else '?'}{urlencode({resolver.key_parameter: key})}"
    failure = SourceError
    try:
        await _wait_for_turn(resolver.server, (key and resolver.per_second_with_key) or resolver.per_second)
        _count_request(resolver)
        reply = await _get(resolver, url)
        if reply.status in resolver.empty_statuses or reply.status == 204:
            return Page(total=0), ""
        if reply.status != 200:
            failure = NotFound if reply.status == 404 else SourceError
            raise ValueError(
                ": ".join(filter(None, (f"it answered {reply.status}", refusal_in(resolver, reply.body))))
            )
        if reply.cut:
            raise ValueError(reply.cut)
        link = _NEXT.search(reply.headers.get("link", "")) if resolver.paging == "link" else None
        return read_page(resolver, reply.body, reply.headers, text), urljoin(url, link[1]) if link else ""
    except TimeoutError:
        cause = f"no answer within {SECONDS} s"
    except (ValueError, GroundingError) as error:
        cause = without_secrets(str(error), resolver.server, key).rstrip(".")
    raise failure(f"The resolver {resolver.name} failed ({cause}). {resolver.advice or 'Try again later.'}")


async def _get(resolver: Resolver, url: str) -> Reply:
    http = await asyncio.to_thread(Http, SourceSpec(resolver.name, resolver.server))
    async with aclosing(http), asyncio.timeout(SECONDS):
        return await http.fetch(
            Request(url, {"Accept": _ACCEPT[resolver.format]}, stays_home=True), MAX_BYTES
        )


async def _wait_for_turn(server: str, per_second: float) -> None:
    """Waits for the server's rate limit. A caller that is cancelled meanwhile uses up no turn."""
    while (wait := _last_request.get(server, -1e9) + 1 / per_second - time.monotonic()) > 0:
        await asyncio.sleep(wait)
    _last_request[server] = time.monotonic()


def _count_request(resolver: Resolver) -> None:
    """Counts a request against the limit for a minute. Past it, raises ValueError rather than wait."""
    most = (USER_AGENT.contact and resolver.per_minute_with_contact) or resolver.per_minute
    if not most:
        return
    now = time.monotonic()
    recent = _last_minute[resolver.server] = [
        t for t in _last_minute.get(resolver.server, ()) if now - t < 60
    ]
    if len(recent) >= most:
        limit = f"it allows {most} requests a minute"
        if most < resolver.per_minute_with_contact:
            limit += f", or {resolver.per_minute_with_contact} if you set contact in the settings"
        raise ValueError(limit)
    recent.append(now)


def require_well_formed(query: str) -> None:
    bare = _TAG.sub("", re.sub(r'"[^"]*"', "", query))
    if re.search(r'["\[\]]', bare) or bare.count("(") != bare.count(")"):
        raise BadInput(
            "The query has an unclosed quote or bracket. Write a tag after its word: BRCA1[Gene Name]."
        )


async def remarks_on_tags(fields_of: Resolver, query: str, page: Page) -> list[str]:
    """Warnings about a query's field tags.

    Raises BadInput if the service refused one, as its hits would then answer another question.
    """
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
