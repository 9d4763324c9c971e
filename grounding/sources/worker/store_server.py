"""The process that loads the files once, then forks a query worker for each connection.

pyoxigraph cannot be interrupted, so a query is cancelled by ending its worker. Workers share the
loaded store with this process, or open it from disk, so that costs no reload.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import msgspec
import pyoxigraph as ox

from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.worker_messages import Loaded
from triplescope.grounding.sources.worker import query_worker
from triplescope.grounding.sources.worker.child import Child, run

# The bulk loader's memory grows with what it is given at once.
_BATCH = 500_000


def serve_store(child: Child) -> None:
    store, loaded = _on_disk(child) if child.job.on_disk else _in_memory(child)
    child.send(loaded)
    query_worker.fork_for_each_connection(store, child.control)


def _in_memory(child: Child) -> tuple[ox.Store | Path, Loaded]:
    def load(quads: Iterator[ox.Quad]) -> ox.Store:
        store = ox.Store()
        store.extend(also_in_default_graph(quads))
        return store

    with child.working_on("store") as temp_dir:
        reader = Reader(child.job.inputs, temp_dir, partial(child.report, "loading"))
        store = reader.feed(load)
    return store, Loaded(reader.prefixes, reader.remarks)


def _on_disk(child: Child) -> tuple[ox.Store | Path, Loaded]:
    kept = child.folder / "store"
    with child.working_on("store") as temp_dir:
        if not kept.exists():
            draft = temp_dir / "store"
            reader = Reader(child.job.inputs, temp_dir, partial(child.report, "loading"))
            reader.feed(partial(_build, draft / "data"))
            child.require_unchanged()
            (draft / "loaded.json").write_bytes(msgspec.json.encode(Loaded(reader.prefixes, reader.remarks)))
            draft.rename(kept)
    try:
        loaded = msgspec.json.decode((kept / "loaded.json").read_bytes(), type=Loaded)
        if not (kept / "data" / "CURRENT").exists():
            raise FileNotFoundError
    except (OSError, ValueError):  # Something cleaned part of the cache.
        shutil.rmtree(kept)
        return _on_disk(child)
    return kept / "data", loaded


def _build(folder: Path, quads: Iterator[ox.Quad]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    store = ox.Store(folder)
    try:
        quads = also_in_default_graph(quads)
        for first in quads:
            store.bulk_extend(chain([first], islice(quads, _BATCH)))
        store.flush()
    finally:
        del store  # It holds the folder's lock, and a traceback would keep it alive.


def also_in_default_graph(quads: Iterator[ox.Quad]) -> Iterator[ox.Quad]:
    """A copy, not a union view: that way a triple in two graphs counts once."""
    for quad in quads:
        yield quad
        if not isinstance(quad.graph_name, ox.DefaultGraph):
            yield ox.Quad(quad.subject, quad.predicate, quad.object)


if __name__ == "__main__":
    run(serve_store)
