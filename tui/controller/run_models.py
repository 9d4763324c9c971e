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
    """Connections for resumed runs. Only the user's servers are asked, whichever the session names."""

    def __init__(self) -> None:
        self._open: list[Connected] = []

    async def find(
        self, run: RunStarted, present: ModelSettings, others: Iterable[ModelSettings]
    ) -> Connected | None:
        """The run's own model with its own sampling, if a server has it; else the `present` one."""
        same = [settings for settings in (present, *others) if redacted(settings.base_url) == run.server]
        same.sort(key=lambda settings: settings.name != run.model)
        for settings in (*same[:1], present):
            with suppress(ModelError):
                found = await self._connected(replace(_sampled_as(run, settings), name=run.model))
                if run.model and (run.model == settings.name or run.model in found.model.listed):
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
        """Closes the connections, so that each server is asked anew."""
        while self._open:
            await self._open.pop().model.aclose()


def _sampled_as(run: RunStarted, settings: ModelSettings) -> ModelSettings:
    # A recorded body may lack its secrets, and is written for one server.
    takes_body = redacted(settings.base_url) == run.server and MASK not in str(run.extra_body)
    body = (
        run.extra_body
        if takes_body and masked(settings.extra_body) != run.extra_body
        else settings.extra_body
    )
    try:
        return replace(settings, temperature=run.temperature, top_p=run.top_p, seed=run.seed, extra_body=body)
    except ValueError:
        return settings
