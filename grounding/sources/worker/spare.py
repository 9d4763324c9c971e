"""A process that is forked at a command's start, and becomes the first worker that the command needs.

A new interpreter takes longer to import the standard library, msgspec and our model than a small query takes
to run. A fork has them already. It is safe only while the process has one thread, so later workers are
started afresh.
"""

import os
import runpy
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import NoReturn

_NAME_BYTES = 200
_DESCRIPTORS_CLOSED = 256


class Spare:
    """The forked process. It has the part of `subprocess.Popen` that a worker uses."""

    def __init__(self, pid: int, control: socket.socket) -> None:
        self.pid, self.control = pid, control
        self._has_ended = False

    def kill(self) -> None:
        if not self._has_ended:  # Its number may be another process's by now.
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            with suppress(ChildProcessError):
                os.waitpid(self.pid, 0)


_spares: list[Spare] = []


def fork() -> None:
    """Makes the spare, if that is safe. If it is never used, it ends with this process."""
    if threading.active_count() > 1:
        return
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            pid = os.fork()
        except OSError:
            ours.close()
            return
        if pid == 0:
            ours.close()
            _become_worker(theirs.detach())
    ours.setblocking(False)
    _spares.append(Spare(pid, ours))


def take(module: str) -> Spare | None:
    """Has the spare, if there is one, run `module` as `python -m` would, with its socket as the argument."""
    if not _spares:
        return None
    spare = _spares.pop()
    try:
        spare.control.send(module.encode().ljust(_NAME_BYTES))
    except OSError:
        spare.control.close()
        spare.wait()
        return None
    return spare


def _become_worker(control: int) -> NoReturn:
    try:
        os.setsid()  # So that ctrl+c goes to the command alone.
        control = _keep_only(control)
        module = os.read(control, _NAME_BYTES).decode().strip()
        if module:
            sys.argv = [module, str(control)]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
    finally:
        os._exit(0)


def _keep_only(descriptor: int) -> int:
    """Lets go of the terminal and of any pipes, whose other ends would wait for us. Gives the new number."""
    kept = 3
    os.dup2(descriptor, kept, inheritable=False)
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    os.closerange(kept + 1, _DESCRIPTORS_CLOSED)
    return kept
