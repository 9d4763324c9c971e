"""Asking for several candidates at once, of a server that works on requests in parallel."""

import asyncio

from triplescope.agent.form.requests import independent_requests
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import Model, OnText, Reply, Request
from triplescope.agent.llm.servers import SGLANG, VLLM
from triplescope.agent.llm_turn import digest_of
from triplescope.agent.runs import RunState
from triplescope.sessions.modes import Mode


class AskingAhead:
    """A reply waits for its own step, so the run's events are the same as on any other server."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._started: dict[str, asyncio.Task[Reply]] = {}

    async def complete(self, state: RunState, request: Request, on_text: OnText) -> Reply:
        if started := self._started.pop(digest_of(request), None):
            return await started
        is_parallel = state.started.server_kind in (VLLM.name, SGLANG.name)
        if is_parallel and state.mode == Mode.FORM and isinstance(self._model, ServerModel):
            for later in independent_requests(state):
                self._start(later)
        return await self._model.complete(request, on_text)

    def _start(self, request: Request) -> None:
        if (digest := digest_of(request)) not in self._started:
            task = self._started[digest] = asyncio.create_task(self._model.complete(request, lambda *_: None))
            # An error is only of interest if its step comes.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())

    def cancel(self) -> None:
        while self._started:
            self._started.popitem()[1].cancel()
