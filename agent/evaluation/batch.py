"""Runs the agent on a benchmark's questions, several at a time, skipping the trials already saved."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from triplescope.agent.evaluation import grades
from triplescope.agent.evaluation.conditions import Condition
from triplescope.agent.evaluation.grades import (
    UNSCORED,
    Judge,
    cause_of_ending,
    grade_trial,
    has_reference,
    saved_copy,
)
from triplescope.agent.evaluation.held_out import without_answer
from triplescope.agent.evaluation.measures import measure_run
from triplescope.agent.evaluation.questions import Predictions
from triplescope.agent.evaluation.scores import is_same
from triplescope.agent.evaluation.store import (
    ConditionRecord,
    DisplayNames,
    EvaluationLog,
    Gold,
    Measures,
    Question,
    Trial,
    digest_of,
)
from triplescope.agent.llm.protocol import Model, ModelError, ModelInfo, Request
from triplescope.agent.prompt_files import DEFAULT, Prompts
from triplescope.agent.setup import AgentSetup, Emit, RunRequest
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, iris_in
from triplescope.sessions import events as ev
from triplescope.sessions.events import SourceInfo


class Attempt(NamedTuple):
    """A finished run that has not been graded yet."""

    started: ev.RunStarted
    end: ev.RunFinished
    result: Result | None
    measures: Measures


@dataclass(frozen=True)
class ConfiguredAgent:
    """A connected model, with the set-up of one condition."""

    setup: AgentSetup
    model: Model
    served: ModelInfo

    @property
    def condition(self) -> Condition:
        return self.setup.condition

    @property
    def record(self) -> ConditionRecord:
        """The condition as the evaluation stores it. The digest changes if the set-up does."""
        setup, condition = self.setup, self.condition
        # A server may come back on another port, or need longer, and still be the same model.
        model = msgspec.structs.replace(setup.model, base_url="", name="", timeout_seconds=1)
        # Those that came later count only if set, so that an evaluation begun before them can go on.
        unset = {"top_p": None, "seed": None, "extra_body": dict[str, object]()}
        chosen = {k: v for k, v in msgspec.structs.asdict(model).items() if k not in unset or v != unset[k]}
        unnamed = msgspec.structs.asdict(msgspec.structs.replace(condition, description=""))
        del unnamed["prompt"], unnamed["profile"]  # What they hold counts, and not where it is kept.
        wording: list[Prompts | str] = []
        if setup.prompts != DEFAULT:
            wording.append(setup.prompts)
        if condition.prompt_text:
            wording.append(condition.prompt_text)
        digest = digest_of(unnamed, chosen, setup.agent, self.served.name, *wording)
        return ConditionRecord(condition.name, condition.description, self.served.name, digest)

    async def attempt(
        self, question: str, context: Context, sources: Sequence[ev.SourceInfo], record: Emit
    ) -> Attempt:
        events, began = [], time.perf_counter()
        request = RunRequest(question, sources=sources)

        def emit(event: ev.RunEvent) -> None:
            events.append(event)
            record(event)

        if self.condition.tools:
            agent = self.setup.start(request, context, self.model, self.served, emit)
            started = agent.state.started
            end, result = await agent.run(), agent.result
        else:
            started = self.setup.plan(request, context, self.served)
            emit(started)
            end, result = await self._from_memory(started, emit), None
            emit(end)
        return Attempt(
            started, end, result, measure_run(started, events, context, time.perf_counter() - began)
        )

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
    """Grades an attempt. If it gave no answer, its best query is kept but scores nothing."""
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
        result=saved_copy(attempt.result) if attempt.result else None,
        measures=attempt.measures,
        session=session,
        warnings=end.warnings,
    )
    if not attempt.started.tools:  # It could write no query, so only a judge can mark it.
        return msgspec.structs.replace(trial, cause=trial.cause or UNSCORED)
    return await grade_trial(graph, gold, trial, attempt.result if is_answered else None)


FAILURES_IN_A_ROW = 3
_LABELLED_ROWS = 50
Job = Callable[[], Awaitable[None]]


class Progress(Protocol):
    def begin(self, what: str, total: int, done: int) -> None: ...
    def advance(self, trial: Trial | None = None) -> None: ...
    def say(self, message: str) -> None: ...


@dataclass(frozen=True)
class TrialEnvironment:
    """The tools' context and the sources for a trial, and a way to record its session."""

    context: Context
    sources: Sequence[SourceInfo]
    recording: Callable[[Path], AbstractContextManager[Emit]]


class Batch:
    """Runs an evaluation's gold queries, trials and judgements, and appends them to its log."""

    def __init__(self, log: EvaluationLog, jobs: int, progress: Progress) -> None:
        self._log, self._jobs, self._progress = log, jobs, progress
        self._evaluation = log.evaluation
        self._failures = 0

    def register(self, setups: Iterable[ConditionRecord], questions: Iterable[Question]) -> None:
        """Records the conditions. Raises BadInput if the folder has other work under the same names."""
        folder = self._evaluation.folder
        for question in questions:
            if (gold := self._evaluation.golds.get(question.id)) and gold.question != question:
                raise BadInput(
                    f"Question {one_line(question.id, 60)} has changed since {folder} was written. "
                    "Choose another --out."
                )
        for setup in setups:
            earlier = self._evaluation.setups.get(setup.name)
            if earlier and earlier.digest != setup.digest and self._evaluation.trials_of(setup.name):
                raise BadInput(
                    f"{folder} holds “{setup.name}” with another model or other settings. "
                    "Choose another --out, or give the condition another name."
                )
            if earlier != setup:
                self._log.append(setup)

    async def golds(self, graph: Graph, questions: Sequence[Question], sources: Sequence[str]) -> list[Gold]:
        found: dict[str, Gold] = {}

        async def run(question: Question) -> None:
            found[question.id] = await grades.gold_of(graph, question, sources)
            self._progress.advance()

        self._progress.begin("Gold queries", len(questions), 0)
        await self._run_jobs([partial(run, question) for question in questions])
        if not graph.prefixes.namespaces.items() <= self._evaluation.prefixes.items():
            self._log.append(DisplayNames(prefixes=graph.prefixes.namespaces))
        return [self._renewed(found[question.id]) for question in questions]

    def _renewed(self, gold: Gold) -> Gold:
        """The gold to use. If its query fails now, the rows that were saved before still count."""
        name = gold.question.id
        saved = self._evaluation.golds.get(name)
        if saved and (saved == gold or (saved.result and not gold.result)):
            return saved
        if saved and saved.result and gold.result and not is_same(gold.result, saved.result):
            self._progress.say(
                f"Question {one_line(name, 60)} has other gold rows now. Its saved runs keep their scores."
            )
        self._log.append(gold)
        return gold

    async def score(self, graph: Graph, golds: Sequence[Gold], predictions: Predictions) -> None:
        async def run(gold: Gold) -> None:
            sparql = predictions.queries.get(gold.question.id, "")
            await self._keep(
                graph, gold, await grades.grade_prediction(graph, gold, predictions.name, sparql)
            )
            self._progress.advance()

        self._progress.begin(f"Scoring {predictions.name}", len(golds), 0)
        await self._run_jobs([partial(run, gold) for gold in golds])

    async def run_trials(
        self,
        graph: Graph,
        golds: Sequence[Gold],
        agents: Sequence[tuple[ConfiguredAgent, TrialEnvironment]],
        repeats: int,
    ) -> None:
        """Runs the missing trials, question by question, so an early stop still compares conditions."""
        say_once = cache(self._progress.say)

        async def run(gold: Gold, agent: ConfiguredAgent, environment: TrialEnvironment, number: int) -> None:
            name = agent.condition.name
            session = self._log.new_session(name, gold.question.id, number)
            with environment.recording(self._evaluation.folder / session) as record:
                context = replace(environment.context, shown=partial(without_answer, gold.question, say_once))
                attempt = await agent.attempt(gold.question.text, context, environment.sources, record)
            trial = await trial_of(attempt, graph, gold, name, number, session)
            await self._keep(graph, gold, trial)
            self._progress.advance(trial)
            self._failures = 0 if trial.is_settled else self._failures + 1
            if self._failures >= FAILURES_IN_A_ROW:
                raise GroundingError(f"Stopped after {self._failures} failures in a row. {trial.detail}")

        numbers, trials = range(1, repeats + 1), self._evaluation.trials
        jobs = [
            partial(run, gold, agent, environment, number)
            for number in numbers
            for gold in golds
            for agent, environment in agents
            if not (
                (done := trials.get((agent.condition.name, gold.question.id, number))) and done.is_settled
            )
        ]
        total = repeats * len(golds) * len(agents)
        self._progress.begin("Runs", total, total - len(jobs))
        await self._run_jobs(jobs)

    async def judge(self, judge: Judge, trials: Sequence[Trial]) -> None:
        golds, prefixes = self._evaluation.golds, Prefixes(self._evaluation.prefixes)

        async def run(trial: Trial) -> None:
            self._log.append(await judge.judged(golds[trial.id], trial, prefixes))
            self._progress.advance()

        def is_judged(trial: Trial) -> bool:
            done = self._evaluation.judged.get(trial.key)
            return done is not None and done.judge == judge.name and len(done.marks) >= judge.times

        wanted = [trial for trial in trials if trial.is_settled and has_reference(golds[trial.id])]
        jobs = [partial(run, trial) for trial in wanted if not is_judged(trial)]
        self._progress.begin("Judging", len(wanted), len(wanted) - len(jobs))
        await self._run_jobs(jobs)

    async def _keep(self, graph: Graph, gold: Gold, trial: Trial) -> None:
        if self._evaluation.trials.get(trial.key) == trial:
            return
        self._log.append(trial)
        shown: list[Result] = list(filter(None, (gold.result, trial.result)))
        iris = iris_in(row for result in shown for row in result.rows[:_LABELLED_ROWS])
        unnamed = [iri for iri in iris if iri not in self._evaluation.labels]
        if trial.is_settled and (labels := await labels_for(graph, unnamed)):
            self._log.append(DisplayNames(labels=labels))

    async def _run_jobs(self, jobs: Sequence[Job]) -> None:
        waiting = iter(jobs)

        async def worker() -> None:
            for job in waiting:
                await job()

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._jobs, len(jobs))):
                    group.create_task(worker())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
