"""Long work on a terminal shows that it goes on, and ctrl+c ends it."""

import signal
import sys
import threading

import pytest

from benchmarks.terminal import Terminal
from tests.support.http import Response, rows_json

PROGRAM = [sys.executable, "-P", "-m", "triplescope"]
CLOCK = "s  (ctrl+c cancels)"


@pytest.fixture
def slow(serve):
    """An endpoint that answers only once its `go` is set."""
    go = threading.Event()

    def respond(request):
        go.wait(120)
        return Response(rows_json("first"))

    server = serve(respond)
    server.go = go
    yield server
    go.set()


@pytest.mark.parametrize("argv", [["query", "-q", "SELECT ?x { ?s ?p ?x }"], ["card", "make"]], ids=" ".join)
def test_waiting_for_a_source_is_shown_and_can_be_cancelled(slow, argv):
    with Terminal([*PROGRAM, *argv, "-s", slow.url]) as terminal:
        terminal.wait_for(CLOCK)
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.process.wait(60) == 130


def test_the_line_is_erased_before_the_result_is_printed(slow):
    argv = ["query", "--format", "csv", "-q", "SELECT ?x { ?s ?p ?x }", "-s", slow.url]
    with Terminal([*PROGRAM, *argv]) as terminal:
        terminal.wait_for(CLOCK)
        slow.go.set()
        terminal.wait_for("cancels)\r\x1b[Kx\r")
