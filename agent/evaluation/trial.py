"""One trial: the agent on one question, under one condition."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from triplescope.agent.evaluation.conditions import Condition
from triplescope.agent.evaluation.grades import UNSCORED, cause_of_ending, graded, kept
from triplescope.agent.evaluation.measures import measured
from triplescope.agent.evaluation.records import Gold, Measures, Setup, Trial
from triplescope.agent.evaluation.store import digest_of
from triplescope.agent.llm.protocol import Model, ModelError, ModelSettings, Request, Served
from triplescope.agent.loop import Agent
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools.context import Context
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result
from triplescope.sessions import events as ev

Emit = Callable[[ev.RunEvent], None]


class Attempt(NamedTuple):
    started: ev.RunStarted
    end: ev.RunFinished
    result: Result | None
    measures: Measures


@dataclass(frozen=True)
class Contender:
    """A condition, with the model that plays it."""

    condition: Condition
    model: Model
    served: Served
    model_settings: ModelSettings
    agent_settings: AgentSettings

    @property
    def setup(self) -> Setup:
        condition = self.condition
        # A server may come back on another port, or need longer, and still be the same model.
        model = msgspec.structs.replace(
            condition.model_settings(self.model_settings), base_url="", name="", timeout_seconds=1
        )
        unnamed = msgspec.structs.replace(condition, description="")
        digest = digest_of(unnamed, model, self.agent_settings, self.served.name)
        return Setup(condition.name, condition.description, self.served.name, digest)

    async def attempt(
        self, question: str, context: Context, sources: Sequence[ev.SourceInfo], record: Emit
    ) -> Attempt:
        context, events, began = self.condition.applied_to(context), [], time.perf_counter()
        started = self.condition.planned(
            question, context, self.served, self.model_settings, self.agent_settings, sources
        )

        def emit(event: ev.RunEvent) -> None:
            events.append(event)
            record(event)

        if self.condition.tools:
            agent = Agent(started, context, self.model, emit)
            try:
                end, result = await agent.run(), agent.result
            finally:
                agent.finish("interrupted")
        else:
            emit(started)
            end, result = await self._from_memory(started, emit), None
            emit(end)
        return Attempt(started, end, result, measured(started, events, context, time.perf_counter() - began))

    async def _from_memory(self, started: ev.RunStarted, emit: Emit) -> ev.RunFinished:
        messages = [
            {"role": "system", "content": started.prompt},
            {"role": "user", "content": started.question},
        ]
        request = Request(messages, [], min(started.max_tokens, started.context // 2))
        try:
            reply = await self.model.complete(request, lambda channel, text: None)
        except ModelError as error:
            return ev.RunFinished(started.run, "model_failed", reason=str(error))
        said = msgspec.structs.asdict(msgspec.structs.replace(reply, calls=[]))
        emit(ev.ModelReplied(started.run, digest_of(request), **said))
        if not reply.content.strip():
            return ev.RunFinished(started.run, "cancelled", reason="Its reply was empty.")
        return ev.RunFinished(started.run, "answered", reply.content.strip())


async def trial_of(
    attempt: Attempt, graph: Graph, gold: Gold, condition: str, run: int, session: str
) -> Trial:
    """The best query of a run that did not answer is kept to be looked at, but it scores nothing."""
    end, is_answered = attempt.end, attempt.end.status == "answered"
    trial = Trial(
        condition,
        gold.question.id,
        run,
        end.status,
        "" if is_answered else cause_of_ending(end),
        end.sparql,
        end.answer,
        end.reason,
        result=kept(attempt.result) if attempt.result else None,
        measures=attempt.measures,
        session=session,
    )
    if not attempt.started.tools:  # It could write no query, so only a judge can mark it.
        return msgspec.structs.replace(trial, cause=trial.cause or UNSCORED)
    return await graded(graph, gold, trial, attempt.result if is_answered else None)
