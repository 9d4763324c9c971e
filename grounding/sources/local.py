"""Files, folders and dumps. Each costly part (summary, index, store) is made only when it is wanted."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from triplescope.grounding.common.cache import (
    COLUMNS_FILE,
    INDEX_FILE,
    SUMMARY_FILE,
    CacheDir,
    code_fingerprint,
    file_fingerprint,
    file_states,
    read_cached,
)
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.model.hits import Hits, Lookup
from triplescope.grounding.model.reading import Files
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import GRAPH_FILE_NAME, STANDARD_INPUT, SourceSpec, context_parts
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.worker_messages import (
    CONSULTED_FILE,
    STORE_FOLDER,
    STORE_RECORD,
    Input,
    Job,
    Progress,
    Written,
)
from triplescope.grounding.sources.base import EngineSource, Limits, Once
from triplescope.grounding.sources.pipes import saved_stream
from triplescope.grounding.sources.worker.parent import DamagedStore, LocalStore, Worker
from triplescope.grounding.sparql.guard import Query
from triplescope.grounding.sparql.respelling import with_base

if TYPE_CHECKING:
    from triplescope.grounding.files.index import Index
    from triplescope.grounding.sources.scans.scanner import Scanner

IN_MEMORY_BYTES = 8_000_000
_FEW_FILES = 20
_COMPRESSION = 10
_COMPRESSED = (b"\x1f\x8b", b"BZ", b"\xfd7", b"PK", b"(\xb5", b"P*")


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
        self._scanning = Once(self._open_scanner)
        self._scanner: Scanner | None = None
        self._open_index: Index | None = None
        self._is_loaded = False
        self._summarised = asyncio.Event()
        self._rebuilding = asyncio.Lock()
        self._states: dict[str, tuple[int, ...]] = {}
        """The size, times and inode of each file, when the source was opened."""
        self._files: Files | None = None
        """Which files were read and skipped; None until they have been read."""
        self._base = ""
        self._changed: list[str] = []
        self._next_look = 0.0

    async def summaries(self, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
        """Yields the one exact summary. `refresh` is not needed, as a change to the files is noticed."""
        yield await self._summary()

    async def summary_at_hand(self) -> Summary | None:
        is_quick = await self.is_small() or (await self._cached(SUMMARY_FILE)).exists()
        return await self._summary() if is_quick else None

    async def require_readable(self) -> None:
        await self._summary()

    async def is_small(self) -> bool:
        return not (await self._job()).on_disk

    async def inputs(self) -> list[Input]:
        return (await self._job()).inputs

    async def job(self) -> Job:
        return await self._job()

    async def fingerprint(self) -> str:
        return (await self._job()).fingerprint

    async def preload(self) -> None:
        await asyncio.gather(self.open(), self.index(), return_exceptions=True)

    async def index(self) -> Path:
        self.wants_index = True
        return await self._index()

    async def lookup(self, request: Lookup) -> Hits | None:
        from triplescope.grounding.files.index import Index  # It imports rapidfuzz.

        file = await self.index()
        index = self._open_index = self._open_index or Index(file)
        try:
            return await asyncio.to_thread(index.look_up, request)
        except SourceError:  # The index was damaged, and has been removed.
            await self._analyse()
            return await asyncio.to_thread(index.look_up, request)

    async def is_slow_to_open(self) -> bool:
        return not (self._is_loaded or await self.is_small())

    async def scan(self, text: str, *, rows: int | None = None) -> Result | None:
        await self._scanning()
        if self._scanner is None:
            return None
        async with self._in_time(self.limits.seconds):
            result = await self._scanner.run(well_formed(text), rows or self.limits.rows, self.limits.bytes)
        return result and await self._with_changes_noted(result)

    async def _open_scanner(self) -> None:
        await self._summary()
        job = await self._job()

        def open_columns() -> None:
            from triplescope.grounding.sources.scans.scanner import scanner_of  # It imports DuckDB.

            self._scanner = scanner_of(Path(job.folder, COLUMNS_FILE), job.memory_mb)

        await asyncio.to_thread(open_columns)

    async def _inputs(self) -> list[Input]:
        return [await self._input(spec) for spec in self._specs]

    async def _input(self, spec: SourceSpec) -> Input:
        origin = Input(
            str(spec.path.absolute()),
            spec.location if spec.kind == "demo" else "",
            graphs=spec.graphs,
            lenient=spec.lenient,
            contexts=tuple(map(context_parts, spec.contexts)),
            fetch=spec.fetch,
        )
        if spec.is_stream:
            file = await asyncio.to_thread(saved_stream, spec.location)
            name = "standard input" if spec.location == STANDARD_INPUT else spec.location
            return replace(origin, path=str(file), name=name, base_iri=(Path.cwd() / spec.name).as_uri())
        if spec.kind != "dump":
            return origin

        from triplescope.grounding.sources.dumps import download

        cache_dir = self._cache_dir(("dump", spec.location))
        try:
            file, remark = await download(spec, cache_dir.path, self.on_progress)
        finally:
            self.on_progress(Progress("downloading", is_over=True))
        self._remark([remark] if remark else [])
        self.stale = self.stale or remark
        shown = spec.public_location
        return replace(origin, path=str(file), name=shown, base_iri=shown.partition("?")[0])

    def _cache_dir(self, source: object, state: object = "", *, is_kept: bool = True) -> CacheDir:
        self._cache_dirs.append(CacheDir(self._cache if is_kept else None, source, state))
        return self._cache_dirs[-1]

    async def _prepare(self) -> Job:
        return await asyncio.to_thread(self._job_for, await self._inputs())

    def _job_for(self, inputs: list[Input]) -> Job:
        paths = [origin.path for origin in inputs]
        self._states = file_states(paths)
        state = ascii(list(self._states.items()))
        is_kept = not any(spec.is_stream for spec in self._specs)
        code = code_fingerprint()
        folder = self._cache_dir(inputs, (state, code), is_kept=is_kept).path
        latest = self._cache_dir(("latest", inputs), code, is_kept=is_kept).path
        # Which contexts and imports count is known only from an earlier reading. If one of them has changed,
        # that reading's folder leads on to another.
        for step in count():
            consulted = read_cached(folder / CONSULTED_FILE, dict[str, str]) or {}
            if consulted and self._cache and all(origin.fetch for origin in inputs):
                from triplescope.grounding.sources.dumps import renew_linked

                renew_linked(file for file in map(Path, consulted) if self._cache / "linked" in file.parents)
            if (now := {path: file_fingerprint([path]) for path in consulted}) == consulted:
                break
            folder = self._cache_dir((inputs, step), (folder.name, now)).path
        downloads = self._cache / "linked" if self._cache else folder / "linked"
        is_large = _holds_over(IN_MEMORY_BYTES, self._states)
        return Job(
            inputs,
            state,
            str(folder),
            str(downloads),
            self.limits.memory_mb,
            on_disk=is_large,
            languages=self.languages,
            latest=str(latest / COLUMNS_FILE),
        )

    async def changed_files(self) -> list[str]:
        # A folder of many files is looked at less often, so that this takes a twentieth of the time at most.
        if self._files is not None and time.monotonic() >= self._next_look:
            started = time.monotonic()
            self._changed = await asyncio.to_thread(self._look_for_changes, await self._job(), self._files)
            if len(self._states) > _FEW_FILES:
                self._next_look = started + 20 * (time.monotonic() - started)
        return self._changed

    def _look_for_changes(self, job: Job, files: Files) -> list[str]:
        before, now = self._states, file_states([origin.path for origin in job.inputs])
        skipped = {entry.path for entry in files.skipped}
        changed = [
            file
            for file in before | now
            if before.get(file) != now.get(file)
            and (GRAPH_FILE_NAME.search(file) or (file in before and file not in skipped))
        ]
        consulted = read_cached(Path(job.folder, CONSULTED_FILE), dict[str, str]) or {}
        changed += (path for path, state in consulted.items() if file_fingerprint([path]) != state)
        return list(dict.fromkeys(changed))

    async def _cached(self, name: str) -> Path:
        job = await self._job()
        return Path(job.folder, job.languages.file_name(name))

    async def _analyse(self) -> None:
        job = await self._job()
        job = replace(job, with_index=self.wants_index, with_outlines=self.wants_outlines and job.on_disk)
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
        file = await self._cached(SUMMARY_FILE)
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
        self._files = summary.file_account
        return replace(summary, remarks=list(self.remarks))

    async def _find_index(self) -> Path:
        file = await self._cached(INDEX_FILE)
        if not file.exists():
            await self._analysis()
        if not file.exists():  # That analysis began before the index was wanted.
            await self._analyse()
        return file

    async def _open(self) -> None:
        loaded = await self._store.load(await self._job(), self.on_progress)
        self.prefixes, self._files, self._base = loaded.prefixes, loaded.files, loaded.base
        self._remark(loaded.remarks)
        self._is_loaded = True

    def _remark(self, remarks: list[str]) -> None:
        self.remarks = list(dict.fromkeys([*self.remarks, *remarks]))

    async def _execute(self, query: Query, limits: Limits) -> Result:
        if query.uses_service:
            raise BadInput("SERVICE cannot be used here. Write the query without it.")
        store, text = self._store, with_base(query.text, self._base)
        try:
            result = await store.run(text, limits)
        except DamagedStore:
            await self._rebuild(store)
            result = await self._store.run(text, limits)
        return await self._with_changes_noted(result)

    async def _with_changes_noted(self, result: Result) -> Result:
        if changed := await self.changed_files():
            stale = f"{one_line(Path(changed[0]).name, 60)} has changed since it was read"
            result = replace(result, partial=result.partial or stale)
        return result

    async def _rebuild(self, damaged: LocalStore) -> None:
        async with self._rebuilding:
            if self._store is damaged:
                job, store = await self._job(), LocalStore(self.name)
                Path(job.folder).mkdir(parents=True, exist_ok=True)
                Path(job.folder, STORE_FOLDER, STORE_RECORD).unlink(missing_ok=True)
                try:
                    await store.load(job, self.on_progress)
                    self._store, store = store, damaged
                finally:
                    await store.close()

    async def _close(self) -> None:
        for work in (self._scanning, self._summary, self._index, self._analysis, self._job):
            await work.cancel()
        if self._scanner:
            await self._scanner.close()
        if self._open_index:
            await asyncio.to_thread(self._open_index.close)
        await self._store.close()
        for cache_dir in self._cache_dirs:
            cache_dir.close()


def _holds_over(most: int, files: Iterable[str]) -> bool:
    """Whether the files hold more than that many bytes, once they are decompressed."""
    for file in files:
        with suppress(OSError):
            most -= _plain_size(Path(file), most) if Path(file).is_file() else 0
        if most < 0:
            return True
    return False


def _plain_size(file: Path, most: int) -> int:
    with file.open("rb") as raw:
        size, start = file.stat().st_size, raw.read(2)
        if start not in _COMPRESSED:
            return size
        if size * _COMPRESSION > most:
            return size * _COMPRESSION
        from triplescope.grounding.files import streams  # It imports every decompressor.

        raw.seek(0)
        with suppress(*streams.UNREADABLE):
            if start == b"PK":
                return streams.unzipped_size(raw)
            return len(streams.decompressed(raw).read(most + 1))
    return size
