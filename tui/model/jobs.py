"""Named background jobs: starting one replaces the one of the same name."""

import asyncio
from collections.abc import Callable, Coroutine


class Jobs:
    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        self._on_crash = on_crash
        self._named: dict[str, asyncio.Task[None]] = {}
        self._all: set[asyncio.Task[None]] = set()

    def start(self, name: str, work: Coroutine[None, None, None]) -> None:
        self.cancel(name)
        task = self._named[name] = asyncio.create_task(work, name=name)
        self._all.add(task)
        task.add_done_callback(self._ended)

    def cancel(self, *names: str) -> None:
        for task in self.running(*names):
            task.cancel()
            del self._named[task.get_name()]

    def running(self, *names: str) -> list[asyncio.Task[None]]:
        return [task for name in names if (task := self._named.get(name)) and not task.done()]

    @property
    def is_idle(self) -> bool:
        return not self._all

    async def cancel_all(self) -> None:
        for task in self._all:
            task.cancel()
        await asyncio.gather(*self._all, return_exceptions=True)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._all.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._on_crash(error)
