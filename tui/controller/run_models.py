"""Finds the model that a recorded run goes on with."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.agent.llm.body import masked
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelError, ModelInfo, ModelSettings
from triplescope.grounding.common.urls import MASK, redacted
from triplescope.sessions.events import RunStarted


class Connected(NamedTuple):
    settings: ModelSettings
    model: ServerModel
    served: ModelInfo


class RunModels:
    """Only the user's own servers are ever asked, whichever the session names."""

    def __init__(self) -> None:
        self._open: list[Connected] = []

    async def find(
        self, run: RunStarted, present: ModelSettings, others: Iterable[ModelSettings]
    ) -> Connected | None:
        """The run's own model with its own sampling, if a server has it; else the `present` one."""
        same = [own for own in (present, *others) if redacted(own.base_url) == run.server]
        same.sort(key=lambda own: own.name != run.model)
        for own in (*same[:1], present):
            with suppress(ModelError):
                found = await self._connected(replace(_sampled_as(run, own), name=run.model))
                if run.model and (run.model == own.name or run.model in found.model.listed):
                    return found
        with suppress(ModelError):
            return await self._connected(_sampled_as(run, present))
        return None

    async def _connected(self, settings: ModelSettings) -> Connected:
        if found := next((one for one in self._open if one.settings == settings), None):
            return found
        model = ServerModel(settings)
        try:
            self._open.append(Connected(settings, model, await model.connect()))
        except BaseException:
            await model.aclose()
            raise
        return self._open[-1]

    async def aclose(self) -> None:
        """Each server is asked anew after this."""
        while self._open:
            await self._open.pop().model.aclose()


def _sampled_as(run: RunStarted, own: ModelSettings) -> ModelSettings:
    # A recorded body may lack its secrets, and is written for one server.
    takes_body = redacted(own.base_url) == run.server and MASK not in str(run.extra_body)
    body = run.extra_body if takes_body and masked(own.extra_body) != run.extra_body else own.extra_body
    try:
        return replace(own, temperature=run.temperature, top_p=run.top_p, seed=run.seed, extra_body=body)
    except ValueError:
        return own
