"""Working through a benchmark: several trials at a time, and only those that the folder lacks."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from triplescope.agent.evaluation import grades
from triplescope.agent.evaluation.judge import Judge, has_reference
from triplescope.agent.evaluation.predictions import Predictions
from triplescope.agent.evaluation.records import Gold, Named, Question, Setup, Trial
from triplescope.agent.evaluation.scores import is_same
from triplescope.agent.evaluation.store import EvaluationLog
from triplescope.agent.evaluation.trial import Contender, Emit, trial_of
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, iris_in
from triplescope.sessions.events import SourceInfo

FAILURES_IN_A_ROW = 3
_LABELLED_ROWS = 50
Job = Callable[[], Awaitable[None]]


class Progress(Protocol):
    def begin(self, what: str, total: int, done: int) -> None: ...
    def advance(self, trial: Trial | None = None) -> None: ...
    def say(self, message: str) -> None: ...


@dataclass(frozen=True)
class Arena:
    """Where an agent works."""

    context: Context
    sources: Sequence[SourceInfo]
    recording: Callable[[Path], AbstractContextManager[Emit]]


class Batch:
    def __init__(self, ledger: EvaluationLog, jobs: int, progress: Progress) -> None:
        self._ledger, self._jobs, self._progress = ledger, jobs, progress
        self._evaluation = ledger.evaluation
        self._failures = 0

    def enter(self, setups: Iterable[Setup], questions: Iterable[Question]) -> None:
        """Refuses to mix this work with unlike work in the folder."""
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
                self._ledger.append(setup)

    async def golds(self, graph: Graph, questions: Sequence[Question], sources: Sequence[str]) -> list[Gold]:
        found: dict[str, Gold] = {}

        async def run(question: Question) -> None:
            found[question.id] = await grades.gold_of(graph, question, sources)
            self._progress.advance()

        self._progress.begin("Gold queries", len(questions), 0)
        await self._work([partial(run, question) for question in questions])
        if not graph.prefixes.namespaces.items() <= self._evaluation.prefixes.items():
            self._ledger.append(Named(prefixes=graph.prefixes.namespaces))
        return [self._renewed(found[question.id]) for question in questions]

    def _renewed(self, gold: Gold) -> Gold:
        """A gold query that fails only this time leaves the rows that it gave before."""
        name = gold.question.id
        saved = self._evaluation.golds.get(name)
        if saved and (saved == gold or (saved.result and not gold.result)):
            return saved
        if saved and saved.result and gold.result and not is_same(gold.result, saved.result):
            self._progress.say(
                f"Question {one_line(name, 60)} has other gold rows now. Its saved runs keep their scores."
            )
        self._ledger.append(gold)
        return gold

    async def score(self, graph: Graph, golds: Sequence[Gold], predictions: Predictions) -> None:
        async def run(gold: Gold) -> None:
            sparql = predictions.queries.get(gold.question.id, "")
            await self._keep(graph, gold, await grades.predicted(graph, gold, predictions.name, sparql))
            self._progress.advance()

        self._progress.begin(f"Scoring {predictions.name}", len(golds), 0)
        await self._work([partial(run, gold) for gold in golds])

    async def play(
        self, graph: Graph, golds: Sequence[Gold], players: Sequence[tuple[Contender, Arena]], repeats: int
    ) -> None:
        """Question by question, so that the conditions can be compared however early it is stopped."""

        async def run(gold: Gold, contender: Contender, arena: Arena, number: int) -> None:
            name = contender.condition.name
            session = self._ledger.new_session(name, gold.question.id, number)
            with arena.recording(self._evaluation.folder / session) as record:
                attempt = await contender.attempt(gold.question.text, arena.context, arena.sources, record)
            trial = await trial_of(attempt, graph, gold, name, number, session)
            await self._keep(graph, gold, trial)
            self._progress.advance(trial)
            self._failures = 0 if trial.is_settled else self._failures + 1
            if self._failures >= FAILURES_IN_A_ROW:
                raise GroundingError(f"Stopped after {self._failures} failures in a row. {trial.detail}")

        numbers, trials = range(1, repeats + 1), self._evaluation.trials
        jobs = [
            partial(run, gold, contender, arena, number)
            for number in numbers
            for gold in golds
            for contender, arena in players
            if not (
                (done := trials.get((contender.condition.name, gold.question.id, number))) and done.is_settled
            )
        ]
        total = repeats * len(golds) * len(players)
        self._progress.begin("Runs", total, total - len(jobs))
        await self._work(jobs)

    async def judge(self, judge: Judge, trials: Sequence[Trial]) -> None:
        golds, prefixes = self._evaluation.golds, Prefixes(self._evaluation.prefixes)

        async def run(trial: Trial) -> None:
            self._ledger.append(await judge.judged(golds[trial.id], trial, prefixes))
            self._progress.advance()

        def is_judged(trial: Trial) -> bool:
            done = self._evaluation.judged.get(trial.key)
            return done is not None and done.judge == judge.name and len(done.marks) >= judge.times

        wanted = [trial for trial in trials if trial.is_settled and has_reference(golds[trial.id])]
        jobs = [partial(run, trial) for trial in wanted if not is_judged(trial)]
        self._progress.begin("Judging", len(wanted), len(wanted) - len(jobs))
        await self._work(jobs)

    async def _keep(self, graph: Graph, gold: Gold, trial: Trial) -> None:
        if self._evaluation.trials.get(trial.key) == trial:
            return
        self._ledger.append(trial)
        shown: list[Result] = list(filter(None, (gold.result, trial.result)))
        iris = iris_in(row for result in shown for row in result.rows[:_LABELLED_ROWS])
        unnamed = [iri for iri in iris if iri not in self._evaluation.labels]
        if trial.is_settled and (labels := await labels_for(graph, unnamed)):
            self._ledger.append(Named(labels=labels))

    async def _work(self, jobs: Sequence[Job]) -> None:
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
