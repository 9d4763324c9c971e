"""Times a command, and prints a figure beside its target."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(sys.executable).with_name("triplescope")


class CommandRun(NamedTuple):
    command: Sequence[str | Path]
    seconds: float
    gigabytes: float
    """The peak resident memory of its largest process, workers included."""
    cpu_seconds: float = 0


def app_environment(home: str) -> dict[str, str]:
    """The variables that run the app in `home`, with no embedding model and, as installed, with bytecode."""
    return {"TRIPLESCOPE_HOME": home, "TRIPLESCOPE_EMBEDDINGS": "off", "PYTHONDONTWRITEBYTECODE": ""}


def time_command(command: Sequence[str | Path], home: str, statuses: Sequence[int] = (0,)) -> CommandRun:
    # An installed program has its bytecode cached.
    environment = os.environ | {"TRIPLESCOPE_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return CommandRun(
        command,
        seconds,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
        usage.ru_utime + usage.ru_stime,
    )


def report(what: str, figure: float, *, at_least: float = 0, at_most: float = 0, unit: str = "×") -> bool:
    is_met = figure >= at_least and (not at_most or figure <= at_most)
    target = f"at most {at_most:g}" if at_most else f"at least {at_least:g}"
    print(f"{what}: {figure:.2f}{unit} (target {target}{'' if is_met else '; MISSED'})", flush=True)
    return is_met
