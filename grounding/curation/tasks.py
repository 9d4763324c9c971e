"""Work on all of a graph's triples, in a process of its own that ends when its caller is cancelled."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from triplescope.grounding.model.worker_messages import Job, Progress
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.worker.parent import Worker

TASK_FILE, REPLY_FILE = "task.msgpack", "reply.msgpack"
T = TypeVar("T")


class Environment(msgspec.Struct, frozen=True):
    """What a task may use."""

    limits: Limits = Limits()
    cache: Path | None = None
    on_progress: Callable[[Progress], None] = lambda progress: None


async def run_task(module: str, task: msgspec.Struct, reply: type[T], folder: Path, env: Environment) -> T:
    """Runs a task in a new process and returns its reply. `module` is the worker, within this package."""
    (folder / TASK_FILE).write_bytes(msgspec.msgpack.encode(task))
    job = Job([], "", str(folder), str((env.cache or folder) / "linked"), env.limits.memory_mb)
    worker = Worker(module, package=str(__package__))
    try:
        await worker.reply(env.on_progress, job)
    finally:
        env.on_progress(Progress("working", is_over=True))
        await worker.stop()
    return await asyncio.to_thread(
        lambda: msgspec.msgpack.decode((folder / REPLY_FILE).read_bytes(), type=reply)
    )
