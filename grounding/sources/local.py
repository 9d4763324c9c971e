"""Files, folders and dumps. Each costly part (summary, index, store) is made only when it is wanted."""

import asyncio
import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.cache import (
    INDEX_FILE,
    SUMMARY_FILE,
    CacheDir,
    code_fingerprint,
    file_fingerprint,
    files_under,
    read_cached,
)
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.model.hits import Hits, Lookup
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.worker_messages import Input, Job, Progress, Written
from triplescope.grounding.sources.base import EngineSource, Limits, Once
from triplescope.grounding.sources.dumps import download
from triplescope.grounding.sources.worker.parent import LocalStore, Worker
from triplescope.grounding.sparql.guard import Query

IN_MEMORY_BYTES = 8_000_000
_COMPRESSION = 10
_COMPRESSED = (b"\x1f\x8b", b"BZ", b"\xfd7", b"PK")


class LocalSource(EngineSource):
    """Files, folders and downloaded dumps, queried as one graph in a worker process."""

    def __init__(
        self, name: str, specs: Sequence[SourceSpec], limits: Limits | None = None, cache: Path | None = None
    ) -> None:
        super().__init__(name, limits, is_remote=False)
        self._specs = specs
        self._cache = cache
        self._cache_dirs: list[CacheDir] = []
        self._store = LocalStore(name)
        self._job = Once(self._prepare)
        self._summary = Once(self._read_summary)
        self._index = Once(self._find_index)
        self._analysis = Once(self._analyse)
        self._summarised = asyncio.Event()

    async def summaries(self, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
        """Files need no `refresh`: a change to them is seen."""
        yield await self._summary()

    async def summary_at_hand(self) -> Summary | None:
        is_quick = await self.is_small() or Path((await self._job()).folder, SUMMARY_FILE).exists()
        return await self._summary() if is_quick else None

    async def require_readable(self) -> None:
        await self._summary()

    async def is_small(self) -> bool:
        return not (await self._job()).on_disk

    async def fingerprint(self) -> str:
        return (await self._job()).fingerprint

    async def preload(self) -> None:
        await asyncio.gather(self.open(), self.index(), return_exceptions=True)

    async def index(self) -> Path:
        self.wants_index = True
        return await self._index()

    async def lookup(self, request: Lookup) -> Hits | None:
        from triplescope.grounding.files.index import look_up  # It imports rapidfuzz.

        return await asyncio.to_thread(look_up, await self.index(), request)

    async def _inputs(self) -> list[Input]:
        return [await self._input(spec) for spec in self._specs]

    async def _input(self, spec: SourceSpec) -> Input:
        if spec.kind != "dump":
            return Input(str(spec.path.absolute()), graphs=spec.graphs, lenient=spec.lenient)

        cache_dir = self._cache_dir(("dump", spec.location))
        try:
            file, remark = await download(spec, cache_dir.path, self.on_progress)
        finally:
            self.on_progress(Progress("downloading", is_over=True))
        self._remark([remark] if remark else [])
        shown = spec.public_location
        return Input(str(file), shown, shown.partition("?")[0], spec.graphs, spec.lenient)

    def _cache_dir(self, source: object, state: object = "") -> CacheDir:
        self._cache_dirs.append(CacheDir(self._cache, source, state))
        return self._cache_dirs[-1]

    async def _prepare(self) -> Job:
        inputs = await self._inputs()

        def look_at_files() -> Job:
            paths = [origin.path for origin in inputs]
            state = file_fingerprint(paths)
            size = sum(_plain_size(file) for path in paths for file in files_under(path))
            return Job(
                inputs,
                state,
                str(self._cache_dir(inputs, (state, code_fingerprint())).path),
                on_disk=size > IN_MEMORY_BYTES,
            )

        return await asyncio.to_thread(look_at_files)

    async def _analyse(self) -> None:
        job = replace(await self._job(), with_index=self.wants_index)
        worker = Worker("profiler")
        try:
            reply = await worker.reply(self.on_progress, job)
            while isinstance(reply, Written) and not reply.is_last:
                self._summarised.set()
                reply = await worker.reply(self.on_progress)
        finally:
            self._summarised.set()
            self.on_progress(Progress("reading", is_over=True))
            await worker.stop()

    async def _read_summary(self) -> Summary:
        file = Path((await self._job()).folder, SUMMARY_FILE)
        summary = await asyncio.to_thread(read_cached, file, Summary)
        if summary is None:
            file.unlink(missing_ok=True)
            self._analysis.start()
            await self._summarised.wait()
            if not self.wants_index or not file.exists():
                await self._analysis()
            summary = await asyncio.to_thread(read_cached, file, Summary)
        if summary is None:
            raise SourceError(f"The summary vanished from {file.parent}. Open the source again.")
        self._remark(summary.remarks)
        return replace(summary, remarks=list(self.remarks))

    async def _find_index(self) -> Path:
        file = Path((await self._job()).folder, INDEX_FILE)
        if not file.exists():
            await self._analysis()
        if not file.exists():  # That analysis began before the index was wanted.
            await self._analyse()
        return file

    async def _open(self) -> None:
        loaded = await self._store.load(await self._job(), self.on_progress)
        self.prefixes = loaded.prefixes
        self._remark(loaded.remarks)

    def _remark(self, remarks: list[str]) -> None:
        self.remarks = list(dict.fromkeys([*self.remarks, *remarks]))

    async def _execute(self, query: Query, limits: Limits) -> Result:
        if query.uses_service:
            raise BadInput("SERVICE cannot be used here. Write the query without it.")
        return await self._store.run(query.text, limits)

    async def _close(self) -> None:
        for work in (self._summary, self._index, self._analysis, self._job):
            await work.cancel()
        await self._store.close()
        for cache_dir in self._cache_dirs:
            cache_dir.close()


def _plain_size(file: str) -> int:
    """About how large the file is once it is decompressed."""
    with suppress(OSError):
        if (path := Path(file)).is_file():
            with path.open("rb") as opened:
                return os.fstat(opened.fileno()).st_size * (
                    _COMPRESSION if opened.read(2) in _COMPRESSED else 1
                )
    return 0
