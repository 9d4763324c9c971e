"""Downloading a dump, and keeping it until the server has a newer one."""

import asyncio
import filecmp
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from triplescope.grounding.common.cache import CONFIRMED_FILE, is_recent, read_cached, write_cached
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceError, SourceUnreachable
from triplescope.grounding.common.files import SPARE_BYTES, lock_file
from triplescope.grounding.common.urls import redacted, require_url
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.sources.replies import ACCEPT_RDF, Reply

if TYPE_CHECKING:
    import httpx

    from triplescope.grounding.sources.http import Http

_STALL_SECONDS = 60
_RETRY_SECONDS = 60
_REQUEST_FILE, _VALIDATORS_FILE = "request.json", "validators.json"
_WEB_PAGE = re.compile(rb"\s*<(!doctype\s+html|html)[\s>]", re.IGNORECASE)
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


def connect_http(spec: SourceSpec) -> "Http":
    """Makes an HTTP client. Call it in a thread, as importing httpx would stall the screen."""
    from triplescope.grounding.sources.http import Http

    return Http(spec)


async def download(
    spec: SourceSpec, folder: Path, on_progress: Callable[[Progress], None]
) -> tuple[Path, str]:
    """Downloads a dump if the server has a newer one. Returns the file, and a remark if it may be stale."""
    file = folder / "dump"
    try:
        async with aclosing(await asyncio.to_thread(connect_http, spec)) as http:
            await _refresh(http, file, on_progress)
    except SourceError as error:
        if not file.exists():
            raise
        return file, f"This is the copy that was downloaded before. {error}"
    except OSError as error:
        raise SourceUnreachable(
            f"Cannot save {spec.name} in {folder}: {error.strerror}. Free some space."
        ) from None
    return file, ""


def download_linked(url: str, file: Path, accept: str) -> None:
    """Downloads a JSON-LD context or an import, outside any event loop. A copy is checked once a day."""

    async def refresh() -> None:
        spec = SourceSpec(redacted(require_url(url, "linked file's")), url)
        async with aclosing(connect_http(spec)) as http:
            await _refresh(http, file, lambda progress: None, accept or ACCEPT_RDF)

    confirmed, request = file.with_name(CONFIRMED_FILE), file.with_name(_REQUEST_FILE)
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with file.with_name("lock").open("w") as lock:
        lock_file(lock)
        if file.exists() and (is_recent(confirmed) or is_recent(request, _RETRY_SECONDS)):
            return
        if not confirmed.exists():  # An earlier release kept whatever came, so the server must send it again.
            file.with_name(_VALIDATORS_FILE).unlink(missing_ok=True)
        try:
            asyncio.run(refresh())
            confirmed.touch()
        except SourceError:
            if not file.exists():
                raise
        finally:
            write_cached(request, (url, accept))


def renew_linked(files: Iterable[Path]) -> None:
    """Asks again for the contexts and imports that an earlier reading downloaded, or failed to."""
    for file in files:
        request = file.with_name(_REQUEST_FILE)
        if not is_recent(request, _RETRY_SECONDS) and (asked := read_cached(request, tuple[str, str])):
            with suppress(GroundingError, OSError):
                download_linked(asked[0], file, asked[1])


async def _refresh(
    http: "Http", file: Path, on_progress: Callable[[Progress], None], accept: str = ACCEPT_RDF
) -> None:
    from triplescope.grounding.sources.http import Request

    known, shown = file.with_name(_VALIDATORS_FILE), http.spec.public_location
    conditions = (read_cached(known, dict[str, str]) or {}) if file.exists() else {}

    async def exchange(url: str = http.spec.location) -> Reply:
        request, alternate = Request(url, {"Accept": accept, **conditions}), ""
        async with asyncio.timeout(_STALL_SECONDS) as timeout, http.stream(request) as response:
            # JSON-LD lets a web page point to its context, and schema.org does.
            other = response.links.get("alternate", {})
            is_page = "html" in response.headers.get("content-type", "")
            if is_page and url == http.spec.location and other.get("type") == "application/ld+json":
                alternate = str(response.url.join(other["url"]))
            elif response.status_code == 200:
                await _save(response, file, timeout, on_progress)
                write_cached(
                    known,
                    {ask: response.headers[h] for h, ask in _VALIDATORS.items() if h in response.headers},
                )
        if alternate and alternate != url:
            return await exchange(alternate)
        return Reply(response.status_code, dict(response.headers), b"", "")

    try:
        status = (await http.with_retry(exchange)).status
    except TimeoutError:
        raise SourceUnreachable(f"{shown} sent nothing for {_STALL_SECONDS} s. Try again later.") from None
    if status != 200 and not (status == 304 and conditions):
        raise SourceUnreachable(f"{shown} answered HTTP {status}. Check the URL and the credentials.")


async def _save(
    response: "httpx.Response", file: Path, timeout: asyncio.Timeout, on_progress: Callable[[Progress], None]
) -> None:
    length = response.headers.get("content-length", "")
    total = int(length) if length.isdecimal() else 0
    room = shutil.disk_usage(file.parent).free - SPARE_BYTES
    with tempfile.TemporaryDirectory(dir=file.parent) as temp_dir, Path(temp_dir, "dump").open("wb") as draft:
        async for chunk in response.aiter_bytes():
            if max(total, draft.tell()) > room:
                raise BadInput(f"The dump does not fit under {file.parent.parent}. Free some space.")
            draft.write(chunk)
            timeout.reschedule(asyncio.get_running_loop().time() + _STALL_SECONDS)
            on_progress(
                Progress("downloading", min(response.num_bytes_downloaded / total, 1) if total else None)
            )
        draft.flush()
        if file.exists() and _is_web_page(Path(draft.name)):  # Such as a notice of maintenance, or a login.
            raise SourceUnreachable("Its server now sends a web page. Check the URL and the credentials.")
        # A server with no validators sends the same bytes again; the old file keeps its summary and store.
        if not (file.exists() and await asyncio.to_thread(filecmp.cmp, draft.name, file, False)):
            Path(draft.name).replace(file)


def _is_web_page(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_WEB_PAGE.match(stream.read(1_000)))
