"""A forked process that answers queries on one connection, and ends when that closes."""

import os
import queue
import re
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import msgspec
import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.worker_messages import DAMAGED, Data, Failed, Rows, Run, Spellings, frame
from triplescope.grounding.results.native import collect, from_native
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sources.engine.marks import written
from triplescope.grounding.sources.worker.child import MORE_MEMORY, WATCH_SECONDS, peak_megabytes, receive

ROWS_PER_FRAME = 2_000
# RocksDB's words.
_DAMAGE = re.compile(r"Corruption|IO error|\.sst\b")


def serve(store: ox.Store | Path, spellings: Spellings | None, connection: socket.socket) -> NoReturn:
    if isinstance(store, ox.Store):
        # Besides the refusal of SERVICE: a process that can open nothing contacts nothing.
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_until_closed, args=(connection, requests), daemon=True).start()
    watch = _MemoryWatch(connection)
    try:
        opened = store if isinstance(store, ox.Store) else None
        while True:
            request = msgspec.msgpack.decode(requests.get(), type=Run)
            try:
                with watch.limited_to(request.memory_mb):
                    opened = ox.Store.read_only(str(store)) if opened is None else opened
                    result = _result_of(opened, spellings, request)
                _send(connection, result)
            except (SyntaxError, OSError, RuntimeError, ValueError) as error:
                is_damaged = isinstance(store, Path) and (opened is None or _DAMAGE.search(str(error)))
                connection.sendall(frame(_failure(error, is_damaged=bool(is_damaged))))
    finally:
        os._exit(1)


class _MemoryWatch:
    """Ends the process, with a message, once it has grown by more than the running query's limit."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._at_start = peak_megabytes()
        self._limit = 0
        self._running, self._ending = threading.Event(), threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def limited_to(self, megabytes: int) -> Iterator[None]:
        self._limit = megabytes
        self._running.set()
        try:
            yield
        finally:
            self._check()  # Or the next query would be blamed for this one's peak.
            with self._ending:
                self._running.clear()

    def _watch(self) -> None:
        while self._running.wait():
            time.sleep(WATCH_SECONDS)
            self._check()

    def _check(self) -> None:
        with self._ending:
            if self._running.is_set() and peak_megabytes() - self._at_start > self._limit:
                message = (
                    f"The query was stopped at the limit of {self._limit:,} MB of memory. Look for patterns "
                    f"that share no variable, sort or group fewer rows, or {MORE_MEMORY}."
                )
                with suppress(OSError):
                    self._connection.sendall(frame(Failed(SourceError.kind, message)))
                os._exit(0)


def fork_for_each_connection(
    store: ox.Store | Path, spellings: Spellings | None, control: socket.socket
) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection:
            if os.fork() == 0:
                control.close()
                serve(store, spellings, connection)


def _read_until_closed(connection: socket.socket, requests: queue.SimpleQueue[bytes]) -> None:
    """Ends the process, mid-query if need be, when the app cancels or dies."""
    try:
        while True:
            requests.put(receive(connection))
    finally:
        os._exit(0)


def _result_of(store: ox.Store, spellings: Spellings | None, request: Run) -> Result:
    native = evaluate(_store_of(request.data) if request.data else store, request.text, spellings)
    convert = partial(written, spellings.tags) if spellings else from_native
    return collect(native, request.max_rows, request.max_bytes, convert)


def _failure(error: Exception, *, is_damaged: bool) -> Failed:
    if isinstance(error, SyntaxError):
        return Failed(BadInput.kind, _explain_syntax(error))
    said = one_line(str(error), 300)
    if is_damaged:
        return Failed(DAMAGED, f"The store in the cache cannot be read: {said}. Check the disk.")
    return Failed(SourceError.kind, f"Oxigraph could not evaluate the query: {said}. Rewrite that part.")


def _send(connection: socket.socket, result: Result) -> None:
    for start in range(0, max(len(result.rows), 1), ROWS_PER_FRAME):
        end = start + ROWS_PER_FRAME
        part = msgspec.structs.replace(result, rows=result.rows[start:end])
        connection.sendall(frame(Rows(part, more=end < len(result.rows))))


def _store_of(data: Data) -> ox.Store:
    store = ox.Store()
    store.extend(ox.parse(data.quads, ox.RdfFormat.N_QUADS, lenient=True))
    for graph in data.graphs:
        with suppress(ValueError):
            store.add_graph(ox.NamedNode(graph))
    return store


def _explain_syntax(error: SyntaxError) -> str:
    found = re.match(r"error at (\d+):\d+: (.*)", error.msg, re.DOTALL)
    if not found:
        return f"Syntax error in the query: {one_line(error.msg, 200)}. Correct the query."
    # The parser's list of expected characters says little, but it can hold one real sentence.
    sentence = re.search(r"[A-Z][a-z]+ [a-z'\"A-Z][^,\[\]]{8,}", found[2])
    advice = f"{sentence[0]}." if sentence else "Look for a missing brace, dot or quote."
    return f"Syntax error in the query, on or before line {found[1]}. {advice}"


if __name__ == "__main__":  # With an empty store: each query brings the triples that it is to run on.
    # Endpoints respell their literals, so these are held by value, or they would not join.
    fork_for_each_connection(ox.Store(), None, socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
