"""Results that the cache keeps, so that asking again costs nothing until a file changes."""

import asyncio
from pathlib import Path
from typing import TypeVar

from triplescope.grounding.common.cache import digest, read_cached, write_cached
from triplescope.grounding.sources.base import Source

T = TypeVar("T")


class Kept:
    """The latest result of one kind."""

    def __init__(self, source: Source, name: str, *depends_on: object) -> None:
        """`depends_on` is all that the result depends on, besides the files and the code."""
        self._source, self._name, self._key = source, name, digest(*depends_on)

    async def _file(self) -> Path | None:
        parts = self._source.parts
        job = await parts[0].job() if len(parts) == 1 else None
        if job is None or await self._source.changed_files():
            return None
        return Path(job.folder, f"{self._name}.json")

    async def read(self, kind: type[T]) -> T | None:
        if not (file := await self._file()):
            return None
        by_key = await asyncio.to_thread(read_cached, file, dict[str, kind])  # type: ignore[valid-type]
        return by_key.get(self._key) if by_key else None

    async def write(self, result: object) -> None:
        if file := await self._file():
            await asyncio.to_thread(write_cached, file, {self._key: result})
