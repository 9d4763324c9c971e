"""Downloading a model from the Hugging Face hub. The hub's own client starts a stopped file again."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import httpx
import msgspec

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.files import SPARE_BYTES
from triplescope.grounding.common.urls import is_loopback, redacted

_KINDS = (".safetensors", ".json", ".jinja")
_CONVERTED_SHARE = 0.31
"""The size of the 4-bit file, as a share of the download's."""
_STALL_SECONDS = 60


class _Large(msgspec.Struct):
    oid: str
    """The file's SHA-256."""


class _File(msgspec.Struct):
    path: str
    size: int = 0
    lfs: _Large | None = None


async def download(repository: str, folder: Path, on_progress: Callable[[float], None]) -> None:
    """Goes on from what `folder` holds."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    try:
        async with httpx.AsyncClient(
            base_url=hub, follow_redirects=True, timeout=_STALL_SECONDS, trust_env=not is_loopback(hub)
        ) as http:
            listing = (await http.get(f"/api/models/{repository}/tree/main")).raise_for_status()
            listed = msgspec.json.decode(listing.content, type=list[_File])
            files = [file for file in listed if file.path.endswith(_KINDS) and "/" not in file.path]
            total = sum(file.size for file in files)
            _require_room(folder, total * (1 + _CONVERTED_SHARE))
            for file in files:
                url = f"/{repository}/resolve/main/{file.path}"
                await _complete(http, url, file, folder, lambda: on_progress(_bytes_in(folder) / total))
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
        cause = type(error).__name__
        if isinstance(error, httpx.HTTPStatusError):
            cause = f"status {error.response.status_code}"
        raise GroundingError(
            f"The download from {redacted(hub)} failed ({cause}). Check the network and try again: "
            "it goes on where it stopped."
        ) from None


def _bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


def _require_room(folder: Path, size: float) -> None:
    lacking = size + SPARE_BYTES - _bytes_in(folder) - shutil.disk_usage(folder).free
    if lacking > 0:
        raise GroundingError(f"The model does not fit in {folder}. Free {lacking / 1e9:.1f} GB there.")


async def _complete(
    http: httpx.AsyncClient, url: str, file: _File, folder: Path, on_chunk: Callable[[], None]
) -> None:
    path = folder / file.path
    if not file.lfs:  # It has no checksum to show that an earlier part still belongs to it.
        path.write_bytes((await http.get(url)).raise_for_status().content)
        return
    path.touch()
    while (before := path.stat().st_size) < file.size:
        try:
            await _append(http, url, path, on_chunk)
        except httpx.TransportError:
            if path.stat().st_size <= before:
                raise
        if path.stat().st_size <= before:
            break
    with path.open("rb") as saved:
        checksum = await asyncio.to_thread(hashlib.file_digest, saved, "sha256")
    if checksum.hexdigest() != file.lfs.oid:
        path.unlink()
        raise GroundingError(f"{file.path} arrived damaged, and was deleted. Try again.")


async def _append(http: httpx.AsyncClient, url: str, path: Path, on_chunk: Callable[[], None]) -> None:
    headers = {"Range": f"bytes={path.stat().st_size}-", "Accept-Encoding": "identity"}
    async with http.stream("GET", url, headers=headers) as response:
        response.raise_for_status()
        # A proxy may ignore the range, and send the whole file.
        with path.open("ab" if response.status_code == httpx.codes.PARTIAL_CONTENT else "wb") as saved:
            async for chunk in response.aiter_bytes(1 << 20):
                saved.write(chunk)
                on_chunk()
