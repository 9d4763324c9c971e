"""Drives one version of the program from outside: as a command, from Python, over MCP and on a terminal."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.meter import Cost, Meter
from benchmarks.terminal import Terminal

PROGRAM = (sys.executable, "-P", "-m", "triplescope")
Argv = Sequence[str | Path]
_PATIENCE_SECONDS = 900
# It runs each line that it is sent, and answers with a line.
_PYTHON = """
import sys, triplescope
with triplescope.open(sys.argv[1]) as workspace:
    for line in sys.stdin:
        eval(line)
        print(flush=True)
"""


class Failed(Exception):
    """This version cannot do the work."""


class Version:
    """A checkout's package, copied with its bytecode as an installer would leave it."""

    def __init__(self, checkout: Path, folder: Path) -> None:
        self._folder, package = folder, folder / "triplescope"
        source = checkout / "src" / "triplescope"
        shutil.copytree(source, package, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        prefix, sys.pycache_prefix = sys.pycache_prefix, None
        compileall.compile_dir(package, quiet=2)
        sys.pycache_prefix = prefix

    @contextmanager
    def new_user(self) -> Iterator["User"]:
        with tempfile.TemporaryDirectory(dir=self._folder) as home:
            settings = {"TRIPLESCOPE_HOME": home, "PYTHONPATH": str(self._folder), "PYTHONPYCACHEPREFIX": ""}
            yield User(Path(home), {"TRIPLESCOPE_EMBEDDINGS": "off"} | dict(os.environ) | settings)


class User(NamedTuple):
    """A home folder, whose cache is empty at first."""

    home: Path
    environment: dict[str, str]

    def command(self, *argv: str | Path) -> Cost:
        return self.run([*PROGRAM, *argv])

    def run(self, argv: Argv, seconds: float = _PATIENCE_SECONDS) -> Cost:
        """What it prints is left in `output`."""
        with self.output.open("w") as output, self._errors.open("w") as errors:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
            process = subprocess.Popen(argv, env=self.environment, cwd=self.home, **streams)
        with Meter(process.pid) as meter:
            deadline = time.monotonic() + seconds
            # The process is left unreaped until its clock has been read.
            while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.02)
            cost = meter.lap()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1, 4) or "Traceback" in self._errors.read_text():
            raise self.failure(f"exit status {process.returncode}")
        return cost._replace(seconds=max(cost.seconds, usage.ru_utime + usage.ru_stime))

    @property
    def output(self) -> Path:
        return self.home / "output"

    @property
    def _errors(self) -> Path:
        return self.home / "errors"

    def failure(self, what: str) -> Failed:
        return Failed(" ".join([what, *self._errors.read_text().splitlines()[-1:]]))

    @contextmanager
    def _server(self, argv: Argv) -> Iterator["Server"]:
        with self._errors.open("w") as errors:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            process = subprocess.Popen(argv, env=self.environment, cwd=self.home, text=True, **streams)
        with process, Meter(process.pid) as meter:
            try:
                yield Server(self, process, meter)
            finally:
                process.kill()

    @contextmanager
    def python(self, source: str | Path) -> Iterator["Server"]:
        with self._server([sys.executable, "-P", "-c", _PYTHON, source]) as server:
            yield server

    @contextmanager
    def mcp(self, source: str | Path) -> Iterator["Server"]:
        client = {"name": "benchmark", "version": "1"}
        with self._server([*PROGRAM, "mcp", "-s", source]) as server:
            server.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            server.tell(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            yield server

    @contextmanager
    def app(self, *argv: str | Path) -> Iterator["App"]:
        with (
            Terminal([*PROGRAM, *map(str, argv)], env=self.environment, cwd=self.home) as terminal,
            Meter(terminal.process.pid) as meter,
        ):
            try:
                yield App(self.home, terminal, meter)
            except RuntimeError as error:
                raise Failed(str(error)[:100]) from None


class Server(NamedTuple):
    user: User
    process: subprocess.Popen[str]
    meter: Meter

    def tell(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def ask(self, line: str) -> str:
        self.tell(line)
        return self._reply()

    def request(self, method: str, **parameters: object) -> None:
        self.tell(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}))
        while "id" not in (reply := json.loads(self._reply())):
            pass
        if "error" in reply or reply["result"].get("isError"):
            raise Failed(json.dumps(reply)[:200])

    def _reply(self) -> str:
        if not (line := self.process.stdout.readline()):
            raise self.user.failure("it ended")
        return line


class Keys(NamedTuple):
    """Some typing, and the sign that its work is done."""

    typed: str
    event: str = ""
    """The type of an event that the session gains."""
    text: str = ""
    """Text that is drawn."""


class App(NamedTuple):
    home: Path
    terminal: Terminal
    meter: Meter

    def press(self, keys: Keys) -> None:
        self.terminal.skip_output()
        before = self.events(keys.event)
        self.terminal.type(keys.typed)
        if keys.typed == "\x1b":
            time.sleep(0.3)  # Or it would be read with the next key, as alt and that key.
        if keys.text:
            self.terminal.wait_for(keys.text)
        if keys.event:
            self.wait_for_event(keys.event, before)
        self.terminal.skip_output(0.15)

    def wait_until_idle(self) -> Cost:
        return self.meter.wait_until_idle(self.terminal.skip_output)

    def wait_for_event(self, event: str, before: int = 0) -> None:
        used, checked = self.meter.total, time.monotonic()
        while self.events(event) == before:
            self.terminal.skip_output(0.05)
            if time.monotonic() > checked + 10:
                if self.meter.total - used < 0.3:
                    raise Failed(f"the app is idle, and has no {event}")
                used, checked = self.meter.total, time.monotonic()

    def events(self, event: str) -> int:
        start = f'{{"type":"{event}"'.encode()
        return sum(file.read_bytes().count(start) for file in self.home.glob("sessions/*.jsonl"))
