"""Work that several callers wait for, and that is done once."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """Callers share one attempt, and one that is cancelled does not end it."""

    def __init__(self, work: Callable[[], Coroutine[None, None, T]]) -> None:
        self._work = work
        self._task: asyncio.Task[T] | None = None

    @property
    def has_started(self) -> bool:
        return self._task is not None

    def start(self) -> asyncio.Task[T]:
        if self._task is None:
            self._task = asyncio.create_task(self._work())
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._task

    async def __call__(self) -> T:
        return await asyncio.shield(self.start())

    async def cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])
