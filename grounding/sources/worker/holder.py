"""The worker's first process: it loads the files once, then forks a runner for each connection.

pyoxigraph cannot be interrupted, so a query is cancelled by ending its runner. Runners share the
loaded store with this process, so that costs no reload, and queries run side by side.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import pyoxigraph as ox

from grounding.errors import BadInput
from grounding.sources.worker import runner
from grounding.sources.worker.loading import load_all
from grounding.sources.worker.protocol import Failed, Load, Loaded, frame


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    request = msgspec.msgpack.decode(runner.receive(control), type=Load)
    store = ox.Store()
    try:
        prefixes = load_all(store, [Path(path) for path in request.paths])
    except BadInput as error:
        control.sendall(frame(Failed(error.kind, str(error))))
        return
    control.sendall(frame(Loaded(prefixes)))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection:
            if os.fork() == 0:
                control.close()
                runner.serve(store, connection)


if __name__ == "__main__":
    with suppress(ConnectionError):
        main()
    os._exit(0)  # Freeing a large store takes seconds.
