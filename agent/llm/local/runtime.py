"""Runs a GGUF file behind llama.cpp's server, in a child process that ends with its parent.

It listens on loopback, on a free port, and answers only to a key that the two share.
"""

import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from triplescope.agent.llm.local.install import has_runtime
from triplescope.agent.llm.protocol import ModelError, NoServer
from triplescope.grounding.common.text import one_line
from triplescope.grounding.sources.worker.parent import child_process

CONTEXT = 8_192
_KEPT_PROMPTS_MB = 1_024
"""Form mode's requests take turns with several fixed prefixes, and each should be read only once."""


class Runtime:
    def __init__(self, file: Path, context: int) -> None:
        self.key, self.url = secrets.token_hex(16), ""
        self._file = file
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self.process = child_process(__name__, str(file), str(context), bufsize=0, **pipes)
        assert self.process.stdin
        self.process.stdin.write(f"{self.key}\n".encode())

    async def wait_until_loaded(self) -> None:
        assert self.process.stdout
        os.set_blocking(self.process.stdout.fileno(), False)
        while not self.url:
            if self.process.poll() is not None:
                self._log.seek(0)
                said = one_line(self._log.readline().decode(errors="replace"), 200)
                raise ModelError(
                    f"{self._file} did not load: {said or f'status {self.process.returncode}'}. It needs "
                    "free memory and, on x86, a CPU with AVX2. If the file is damaged, delete it."
                )
            self.url = (self.process.stdout.read(200) or b"").decode()
            await asyncio.sleep(0.05)


_running: dict[tuple[Path, int], Runtime] = {}


async def running(file: Path, context: int | None) -> Runtime:
    """All of a process's connections share one copy of the model, and its cache of prompts."""
    if not (has_runtime() and file.is_file()):
        raise NoServer("The built-in model is not set up yet.")
    wanted = file, context or CONTEXT
    if wanted not in _running or _running[wanted].process.poll() is not None:
        _running[wanted] = Runtime(*wanted)
    await _running[wanted].wait_until_loaded()
    return _running[wanted]


def _serve(file: Path, context: int) -> None:
    # Threads that spin while they wait slow to a crawl beside other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp

    # Nothing that the library prints may be taken for the address, or fill the pipe.
    parent = os.dup(1)
    os.dup2(2, 1)
    options = xllamacpp.CommonParams()
    options.model.path, options.model_alias, options.n_ctx = str(file), {file.stem}, context
    options.hostnames, options.api_keys, options.ui = ["127.0.0.1"], [sys.stdin.readline().strip()], False
    options.cache_ram_mib, options.warmup = _KEPT_PROMPTS_MB, False
    options.verbosity = 1  # Only errors.
    server = xllamacpp.Server(options)
    os.write(parent, f"{server.listening_address}/v1".encode())
    sys.stdin.read()
    os._exit(0)  # The server would first finish its reply.


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), int(sys.argv[2]))
