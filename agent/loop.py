"""The agent's loop. Each step is one model call or one tool call, and the caller decides when to pause."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from triplescope.agent import guardrails, llm_turn
from triplescope.agent.answers.ambiguity import question_for
from triplescope.agent.answers.review import Review
from triplescope.agent.form import replies
from triplescope.agent.form.ahead import AskingAhead
from triplescope.agent.form.brief import brief as form_brief
from triplescope.agent.form.choosing import Choosing
from triplescope.agent.form.language import is_read_through_rewording
from triplescope.agent.form.steps import BEFORE_THE_BRIEF, next_step
from triplescope.agent.llm.protocol import Model, ModelError, OnText, Reply, Request
from triplescope.agent.prompts import CHARACTERS_PER_TOKEN
from triplescope.agent.recording import Recorder
from triplescope.agent.runs import RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.base import ToolResult
from triplescope.agent.tools.brief import briefing
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.mcp_servers import as_indirect_call
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.grounding.common.errors import SourceUnreachable
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.model.hits import SemanticRanker
from triplescope.grounding.model.results import Result
from triplescope.grounding.results.rows import fingerprint_if_cut
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode, Purpose

_BRIEF_SHARE = 0.35
STARTING_POINT = "The query is a starting point, not an answer."


class Agent:
    """Answers one question, and emits an event for everything that happens."""

    def __init__(
        self,
        started: ev.RunStarted,
        context: Context,
        model: Model,
        emit: Callable[[ev.RunEvent], None],
        on_text: OnText = lambda channel, text: None,
        earlier: Sequence[ev.RunEvent] | None = None,
    ) -> None:
        """With `earlier`, it goes on after those events, and asks for none of them again."""
        self._run = started.run
        self._model = AskingAhead(model)
        self._on_event = emit
        self._on_text = on_text
        if not started.with_embeddings:
            context = replace(context, graph=replace(context.graph, ranker=SemanticRanker()))
        self._recorder = Recorder(context, started.run, self._emit)
        self._best: ToolResult | None = None
        self.result: Result | None = None
        """All the rows of the final query, or until there is one, of the best so far."""
        self.state = RunState(started)
        if earlier is None:
            emit(started)
        else:
            self._catch_up(earlier)
        self._context = replace(
            self._recorder.context,
            with_doctor=started.with_doctor,
            with_cards=started.with_cards,
            is_draft=started.is_draft,
            subject=self._subject(),
        )

    def _subject(self) -> Subject:
        started = self.state.started
        earlier = started.conversation[-1].question if started.conversation else ""
        english = self.state.english or ""
        subject = Subject(started.question, earlier, started.pinned, translation=self.state.translation or "")
        if is_read_through_rewording(started):
            return replace(subject, english=english)
        return replace(subject, gist=english)

    def _catch_up(self, events: Sequence[ev.RunEvent]) -> None:
        results = {}
        for event in events:
            self.state.apply(event)
            if isinstance(event, ev.SourceReplied) and event.result:
                results[event.query] = event.result
            elif isinstance(event, ev.ToolFinished) and event.sparql in results:
                result = ev.from_payload(results[event.sparql], Result)
                ran = ToolResult(
                    "", "", sparql=event.sparql, fruitless=event.fruitless, warnings=event.warnings
                )
                self._keep_if_best(ran, result)

    async def step(self) -> None:
        """The brief, one model call or one tool call."""
        state = self.state
        try:
            async with asyncio.timeout(max(state.started.max_seconds - state.seconds, 0.001)):
                if state.needs_brief:
                    await self._brief()
                elif state.pending:
                    await self._call_tool(state.pending[0])
                elif state.mode == Mode.FORM and next_step(choosing := Choosing(state)) == Purpose.EVIDENCE:
                    self._take(llm_turn.request_for(state), Reply(choosing.verdict().why))
                elif limit := guardrails.limit_reached(state):
                    self.finish("no_answer", code=limit[0], reason=limit[1])
                else:
                    await self._call_model()
        except TimeoutError:
            self.finish("no_answer", code="time_limit", reason=guardrails.TIME_UP)
        except ModelError as error:
            self.finish("model_failed", reason=str(error))
        except SourceUnreachable as error:
            self.finish("source_failed", reason=str(error))

    async def run(self) -> ev.RunFinished:
        """Runs to the end. A run that is cancelled, or that raises, is recorded as interrupted."""
        try:
            while self.state.finished is None:
                await self.step()
        finally:
            self.finish("interrupted")
        return self.state.finished

    def finish(self, status: ev.RunStatus, *, reason: str = "", code: ev.RunCode | None = None) -> None:
        self._model.cancel()
        if self.state.finished is None:
            result = ev.to_payload(self.result.bounded()) if self.result else None
            best = self._best or ToolResult("", "")
            review = best.review if best.ends_run else Review()
            self._emit(
                ev.RunFinished(
                    self._run,
                    status,
                    review.sentence,
                    reason,
                    best.sparql,
                    result,
                    code,
                    best.form,
                    warnings=(*best.warnings, *review.warnings),
                    in_words=review.in_words,
                    alternatives=best.alternatives,
                )
            )

    async def _brief(self) -> None:
        started = self.state.started
        is_first = not (self.state.asked or self.state.briefed)
        if started.can_ask and is_first and (question := await question_for(self._context.graph, started)):
            self._emit(question)
            return
        if self.state.mode == Mode.FORM:
            while next_step(Choosing(self.state)) in BEFORE_THE_BRIEF:
                await self._call_model()
            self._context = replace(self._context, subject=self._subject())
            self._emit(await form_brief(self._run, self._context))
            return
        room = max(int(started.context * CHARACTERS_PER_TOKEN * _BRIEF_SHARE), 600)
        # A follow-up often says “they” or “it”, so the question before it is read too.
        about = " ".join([started.question, *(earlier.question for earlier in started.conversation[-1:])])
        brief = await briefing(self._context, about, started.pinned, room)
        self._emit(ev.Briefed(self._run, brief.text, brief.iris, brief.starter))
        if started.mode == Mode.NONE:
            self._best = ToolResult("", "", sparql=brief.starter)
            self.finish("no_model", reason=STARTING_POINT)

    async def _call_model(self) -> None:
        state = self.state
        request = llm_turn.request_for(state)
        try:
            reply = await self._model.complete(state, request, self._on_text)
        except ModelError as error:
            if (adjustment := llm_turn.adjustment_for(state, request, error)) is None:
                raise
            self._emit(adjustment)
            return
        self._take(request, reply)

    def _take(self, request: Request, reply: Reply) -> None:
        state = self.state
        for event in llm_turn.events_of(state, request, reply):
            self._emit(event)
        has_forms = state.mode == Mode.FORM and state.finished_calls
        if state.turns_without_call >= llm_turn.MAX_TURNS_WITHOUT_CALL and not has_forms:
            advice = (
                "Raise max_tokens."
                if reply.finish_reason == "length"
                else "Use a model that is trained to call tools."
            )
            self.finish(
                "no_answer",
                code="no_tool_call",
                reason=f"The model called no tool for {llm_turn.MAX_TURNS_WITHOUT_CALL} turns. {advice}",
            )

    async def _call_tool(self, call: ev.ToolCall) -> None:
        state, is_ours = self.state, self.state.mode != Mode.MCP and call.id not in self.state.users_calls
        if is_ours and (refusal := guardrails.refusal(state, call)):
            self._emit(
                ev.ToolFinished(
                    self._run, call.id, refusal, "not run", failed=True, refused=True, code="bad_call"
                )
            )
            return
        self._recorder.whole_results.clear()
        name, arguments, offered = call.name, call.arguments, state.callable_tools
        if name in offered and name in state.started.mounted:
            name, arguments = as_indirect_call(*state.started.mounted[name], arguments or "{}")
            offered = [name]
        tool_result = await registry.call_in_band(self._context, name, arguments, offered)
        if is_ours and state.mode == Mode.FORM:
            tool_result = replies.reviewed(state, call, tool_result)
        tool_result = guardrails.checked_answer(state, call, tool_result)
        fingerprint = ""
        if tool_result.result:
            whole = self._recorder.whole_results[tool_result.sparql]
            fingerprint = await asyncio.to_thread(fingerprint_if_cut, whole, tool_result.result)
            self._keep_if_best(tool_result, whole)
        elif tool_result.ends_run == "answered" or (state.started.is_draft and tool_result.sparql):
            self._best, self.result = tool_result, None
        is_fruitless = tool_result.fruitless or (tool_result.failed and call.name in QUERY_TOOLS)
        self._emit(
            ev.ToolFinished(
                self._run,
                call.id,
                tool_result.text,
                tool_result.headline,
                tool_result.failed,
                tool_result.sparql,
                is_fruitless,
                fingerprint=fingerprint,
                code="error" if tool_result.failed and tool_result.code != "bad_call" else tool_result.code,
                repair=tool_result.repair,
                warnings=tool_result.warnings,
                sent_back=tool_result.sent_back,
                readings=tool_result.readings,
                candidates=tool_result.candidates,
            )
        )
        if tool_result.ends_run:
            self.finish(tool_result.ends_run, reason=tool_result.statement)
        elif tool_result.options:
            options = [ev.Option(text) for text in tool_result.options]
            self._emit(ev.UserAsked(self._run, tool_result.statement, options))

    def _keep_if_best(self, tool_result: ToolResult, result: Result) -> None:
        """Keeps the answer; else the last query that found something; else the last that ran."""
        if tool_result.ends_run or not tool_result.fruitless or self._best is None or self._best.fruitless:
            self._best, self.result = tool_result, result

    def _emit(self, event: ev.RunEvent) -> None:
        self.state.apply(event)
        self._on_event(event)
