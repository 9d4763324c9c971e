"""The think-act-observe loop, as a step function. Running and pausing belong to its caller."""

from collections.abc import Callable

from agent.model.protocol import Model, ModelError, OnText
from agent.prompt import REMINDER, system_prompt
from agent.recording import RecordingMeaning, RecordingSource
from agent.state import RunState
from agent.tools import registry
from grounding.errors import SourceUnreachable
from grounding.graph import Graph
from grounding.results.result import Result
from sessions.events import (
    ModelReminded,
    ModelReplied,
    RunEvent,
    RunFinished,
    RunStarted,
    RunStatus,
    ToolCall,
    ToolFinished,
    to_payload,
)

MAX_CALLS_PER_TURN = 8
MAX_TURNS_WITHOUT_CALL = 3


class Agent:
    def __init__(
        self,
        run: str,
        question: str,
        graph: Graph,
        model: Model,
        max_turns: int,
        emit: Callable[[RunEvent], None],
        on_text: OnText = lambda channel, text: None,
    ) -> None:
        self._run = run
        self._model = model
        self._outside = emit
        self._on_text = on_text
        self._source = RecordingSource(graph.source, run, self._emit)
        self._graph = Graph(self._source, graph.summary, RecordingMeaning(graph.meaning, run, self._emit))
        self._sparql = ""
        self.result: Result | None = None
        """All the rows of the final query, or until there is one, of the last that returned something."""
        started = RunStarted(
            run=run,
            question=question,
            source=graph.source.name,
            is_remote=graph.source.is_remote,
            model=model.name,
            server=model.server,
            mode="tools",
            max_turns=max_turns,
            prompt=system_prompt(self._graph),
            tools=registry.definitions(),
        )
        self.state = RunState(started)
        emit(started)

    async def step(self) -> None:
        """One model call or one tool call."""
        try:
            if self.state.pending:
                await self._act(self.state.pending[0])
            elif self.state.turns >= self.state.started.max_turns:
                self.finish("no_answer", reason=f"The model reached its limit of {self.state.turns} turns.")
            else:
                await self._think()
        except ModelError as error:
            self.finish("model_failed", reason=str(error))
        except SourceUnreachable as error:
            self.finish("source_failed", reason=str(error))

    async def run(self) -> RunFinished:
        while self.state.finished is None:
            await self.step()
        return self.state.finished

    def finish(self, status: RunStatus, *, answer: str = "", reason: str = "") -> None:
        if self.state.finished is None:
            result = to_payload(self.result.bounded()) if self.result else None
            self._emit(RunFinished(self._run, status, answer, reason, self._sparql, result))

    async def _think(self) -> None:
        state = self.state
        reply = await self._model.complete(state.messages, state.started.tools, self._on_text)
        calls = [
            ToolCall(call.id or f"call{state.turns:03}{number:02}", call.name, call.arguments)
            for number, call in enumerate(reply.calls[:MAX_CALLS_PER_TURN])
        ]
        self._emit(
            ModelReplied(
                run=self._run,
                request=state.request_digest,
                content=reply.content,
                reasoning=reply.reasoning,
                calls=calls,
                finish_reason=reply.finish_reason,
                prompt_tokens=reply.prompt_tokens,
                completion_tokens=reply.completion_tokens,
                seconds=reply.seconds,
            )
        )
        if state.turns_without_call >= MAX_TURNS_WITHOUT_CALL:
            cut = reply.finish_reason == "length"
            advice = "Raise model.max_tokens." if cut else "Use a model that is trained to call tools."
            reason = f"The model called no tool for {MAX_TURNS_WITHOUT_CALL} turns. {advice}"
            self.finish("no_answer", reason=reason)
        elif not calls:
            self._emit(ModelReminded(self._run, REMINDER))

    async def _act(self, call: ToolCall) -> None:
        self._source.whole_results.clear()
        outcome = await registry.call_in_band(self._graph, call.name, call.arguments)
        if outcome.result and (outcome.ends_run or outcome.result.rows or outcome.result.boolean):
            self._sparql, self.result = outcome.sparql, self._source.whole_results[outcome.sparql]
        self._emit(
            ToolFinished(self._run, call.id, outcome.text, outcome.headline, outcome.failed, outcome.sparql)
        )
        if outcome.ends_run == "answered":
            self.finish("answered", answer=outcome.statement)
        elif outcome.ends_run:
            self.finish("cancelled", reason=outcome.statement)

    def _emit(self, event: RunEvent) -> None:
        self.state.apply(event)
        self._outside(event)
