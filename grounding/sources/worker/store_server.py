"""The process that loads the files once, then forks a query worker for each connection.

pyoxigraph cannot be interrupted, so a query is cancelled by ending its worker. Workers share the
loaded store with this process, or open it from disk, so that costs no reload.
"""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import msgspec
import pyoxigraph as ox

from triplescope.grounding.common.cache import read_cached
from triplescope.grounding.files.reader import Reader, TooLarge
from triplescope.grounding.model.worker_messages import STORE_FOLDER, STORE_RECORD, Loaded, Spellings
from triplescope.grounding.sources.engine.marks import with_marks
from triplescope.grounding.sources.worker import query_worker
from triplescope.grounding.sources.worker.child import Child, run
from triplescope.grounding.sources.worker.reading import note_consulted, reader_for, require_unchanged

# The bulk loader writes each million quads on a thread of its own, and holds all that it is given at once.
_MOST_QUADS = 2_000_000
_QUADS_A_MEGABYTE = 1_000
_TEXT_A_MEGABYTE = 125_000
_STEP = 10_000
_MOST_IN_MEMORY = 24_000_000


class _Kept(msgspec.Struct):
    """What is known of a store in the cache."""

    loaded: Loaded
    spellings: Spellings
    contents: dict[str, tuple[int, int]]


def serve_store(child: Child) -> None:
    with child.working_on("store") as temp_dir:
        store, loaded, spellings = _kept(child.folder / STORE_FOLDER) or _load(child, temp_dir)
    child.send(loaded)
    query_worker.fork_for_each_connection(store, spellings, child.control)


def _load(child: Child, temp_dir: Path) -> tuple[ox.Store | Path, Loaded, Spellings]:
    reader = reader_for(child, temp_dir, "loading")
    spellings = Spellings()
    if not child.job.on_disk:
        # Imports and nested archives can make a graph far larger than its files.
        reader.max_bytes = _MOST_IN_MEMORY
        with suppress(TooLarge):
            store = reader.feed(partial(_in_memory, spellings))
            spellings.tags = reader.tags
            note_consulted(child.job, reader)
            return store, Loaded(reader.prefixes, reader.remarks, reader.files, reader.base), spellings
        reader.max_bytes = None
    draft, kept = temp_dir / "store", child.folder / STORE_FOLDER
    reader.feed(partial(_build, draft / "data", reader, child.job.memory_mb, spellings))
    spellings.tags = reader.tags
    require_unchanged(child.job)
    note_consulted(child.job, reader)
    loaded = Loaded(reader.prefixes, reader.remarks, reader.files, reader.base)
    (draft / STORE_RECORD).write_bytes(
        msgspec.json.encode(_Kept(loaded, spellings, _contents(draft / "data")))
    )
    shutil.rmtree(kept, ignore_errors=True)
    draft.rename(kept)
    return kept / "data", loaded, spellings


def _in_memory(spellings: Spellings, quads: Iterator[ox.Quad]) -> ox.Store:
    store = ox.Store()
    store.extend(also_in_default_graph(with_marks(quads, spellings)))
    return store


def _kept(folder: Path) -> tuple[ox.Store | Path, Loaded, Spellings] | None:
    """The store from an earlier time, if it is whole. A damaged one may open, and seem to be empty."""
    kept = read_cached(folder / STORE_RECORD, _Kept)
    with suppress(OSError):
        if kept and kept.contents.items() <= _contents(folder / "data").items():
            return folder / "data", kept.loaded, kept.spellings
    return None


def _contents(folder: Path) -> dict[str, tuple[int, int]]:
    """Each file's size and checksum. The large ones have checksums of their own, which a query checks."""
    return {
        file.name: (file.stat().st_size, 0 if file.suffix == ".sst" else zlib.crc32(file.read_bytes()))
        for file in folder.iterdir()
        if not file.name.startswith("LOG")
    }


def _batch(quads: Iterator[ox.Quad], reader: Reader, memory_mb: int) -> Iterator[Iterator[ox.Quad]]:
    """The quads of one bulk load: as many as the memory allows, by their number and their length."""
    enough = reader.plain_bytes + memory_mb * _TEXT_A_MEGABYTE
    for step in range(min(_MOST_QUADS, memory_mb * _QUADS_A_MEGABYTE) // _STEP):
        if reader.plain_bytes < enough:
            yield islice(quads, _STEP if step else _STEP - 1)  # The caller has taken the first.


def _build(
    folder: Path, reader: Reader, memory_mb: int, spellings: Spellings, quads: Iterator[ox.Quad]
) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    store = ox.Store(folder)
    try:
        quads = also_in_default_graph(with_marks(quads, spellings))
        for first in quads:
            store.bulk_extend(chain([first], chain.from_iterable(_batch(quads, reader, memory_mb))))
        store.flush()
    finally:
        del store  # It holds the folder's lock, and a traceback would keep it alive.


def also_in_default_graph(quads: Iterator[ox.Quad]) -> Iterator[ox.Quad]:
    """Copies each named graph's quads to the default graph, so a triple in two graphs counts once."""
    for quad in quads:
        yield quad
        if not isinstance(quad.graph_name, ox.DefaultGraph):
            yield ox.Quad(quad.subject, quad.predicate, quad.object)


if __name__ == "__main__":
    run(serve_store)
