"""Runs the agent over a benchmark, or scores given queries."""

import asyncio
import shlex
from argparse import Namespace
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from triplescope import __version__
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.batch import Batch, ConfiguredAgent
from triplescope.agent.evaluation.conditions import DEFAULT, NO_TOOLS, Condition
from triplescope.agent.evaluation.grades import Judge, has_reference
from triplescope.agent.evaluation.questions import Predictions
from triplescope.agent.evaluation.report import require_scipy
from triplescope.agent.evaluation.store import (
    FORMAT,
    VERSION,
    ConditionRecord,
    Evaluation,
    EvaluationLog,
    Header,
    Question,
    digest_of,
)
from triplescope.agent.llm.protocol import ModelError
from triplescope.cli.evaluating import folders, staging
from triplescope.cli.evaluating.printing import ProgressBar, print_report
from triplescope.cli.given import given_specs
from triplescope.cli.opening import opened_source
from triplescope.cli.output import Exit, warn
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump
from triplescope.grounding.common.text import counted, well_formed
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.spec import SourceSpec
from triplescope.workspace.home import Home

MAX_JOBS = 256
MAX_REPEATS = 100


@dataclass(frozen=True)
class Work:
    groups: dict[str, list[Question]]
    """By the name of their source; under "" if they are about all the sources."""
    predicted: list[Predictions]
    contenders: list[ConfiguredAgent]
    judge: Judge | None

    @property
    def questions(self) -> list[Question]:
        return [question for group in self.groups.values() for question in group]

    @property
    def setups(self) -> list[ConditionRecord]:
        given = (ConditionRecord(file.name, "Given queries") for file in self.predicted)
        return [*given, *(contender.setup for contender in self.contenders)]


async def run(arguments: Namespace, home: Home) -> int:
    require_scipy()
    _check_limits(arguments)
    specs, path = given_specs(arguments, home), Path(arguments.questions)
    async with AsyncExitStack() as stack:
        work = await _work(arguments, home, specs, stack)
        name = well_formed("/".join(path.absolute().parts[-2:]))
        header = Header(
            FORMAT, VERSION, f"triplescope {__version__}", name, [s.public_location for s in specs]
        )
        digest = digest_of(header.sources, work.questions, work.setups, arguments.repeats)
        resumes = bool(work.contenders) and not arguments.new
        folder = Path(arguments.out or folders.folder_for(home, path.stem, digest, resumes=resumes))
        ledger, progress = stack.enter_context(closing(EvaluationLog(folder, header))), ProgressBar()
        batch = Batch(ledger, arguments.jobs, progress)
        batch.register(work.setups, work.questions)
        folders.mark_started(folder, digest)
        try:
            evaluation = await _evaluate(arguments, home, work, batch, ledger.evaluation)
        except (asyncio.CancelledError, GroundingError) as error:
            if work.contenders and ledger.evaluation.trials and not isinstance(error, IsADump):
                again = "The same command without --new" if arguments.new else "The same command"
                progress.say(f"What was finished is saved in {folder}. {again} goes on from there.")
            raise
        finally:
            progress.clear()
            if ledger.evaluation.golds:
                folders.mark_latest(home, folder)
    status = _status(evaluation)
    if status != Exit.FAILED:
        folders.mark_finished(home, folder, digest)
    print_report(evaluation, as_json=arguments.json)
    warn(f"For charts and failures: triplescope results {shlex.quote(str(folder))}")
    return status


def _check_limits(arguments: Namespace) -> None:
    for flag, limit in (("jobs", MAX_JOBS), ("repeats", MAX_REPEATS), ("judge_repeats", MAX_REPEATS)):
        if getattr(arguments, flag) > limit:
            raise BadInput(f"--{flag.replace('_', '-')} is over the limit of {limit}. Give a smaller number.")


async def _work(arguments: Namespace, home: Home, specs: list[SourceSpec], stack: AsyncExitStack) -> Work:
    """All input is read and checked before any server is contacted."""
    benchmark = questions.read(Path(arguments.questions), arguments.language)
    groups = _groups(arguments, benchmark.questions, specs)
    asked = [question for group in groups.values() for question in group]
    ids = [question.id for question in benchmark.questions]
    predicted = [
        questions.read_predictions(Path(file), ids, arguments.language) for file in arguments.predictions
    ]
    for remark in (*benchmark.remarks, *(remark for file in predicted for remark in file.remarks)):
        warn(remark)
    for file in predicted:
        if lacking := sum(question.id not in file.queries for question in asked):
            warn(f"{file.name} has no line for {counted(lacking, 'question')}; each scores 0.")
    is_judged = _is_judged(arguments, asked)
    conditions = _conditions(arguments, home, with_baseline=is_judged)
    names = [*(file.name for file in predicted), *(condition.name for condition in conditions)]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"Two conditions or files of predictions are named “{repeated}”. Rename one.")
    contenders = [await staging.contender_for(condition, arguments, home, stack) for condition in conditions]
    return Work(
        groups, predicted, contenders, await staging.judge_for(arguments, home, stack) if is_judged else None
    )


def _groups(
    arguments: Namespace, listed: list[Question], specs: list[SourceSpec]
) -> dict[str, list[Question]]:
    listed = questions.about(listed, arguments.kg) if arguments.kg else listed
    groups = questions.by_graph(listed, [spec.name for spec in specs])
    usable = [question for group in groups.values() for question in group]
    if len(usable) < len(listed):
        warn(f"Left out {counted(len(listed) - len(usable), 'question')} about graphs that are not given.")
    taken = {
        question.id for question in questions.chosen(usable, arguments.ids, arguments.sample, arguments.seed)
    }
    kept = {name: [question for question in group if question.id in taken] for name, group in groups.items()}
    return {name: group for name, group in kept.items() if group}


def _is_judged(arguments: Namespace, asked: list[Question]) -> bool:
    if not any(question.sparql or question.answers for question in asked):
        if not any(question.reference for question in asked):
            raise BadInput(
                f"No question in {arguments.questions} has a gold query or an answer. "
                "Put the queries in a column or key named query."
            )
        if not arguments.judge:
            warn("These questions have answers in words and no gold query, so a model judges them.")
        return True
    return any((arguments.judge, arguments.judge_base_url, arguments.judge_model, arguments.judge_profile))


def _conditions(arguments: Namespace, home: Home, *, with_baseline: bool) -> list[Condition]:
    named = staging.conditions_named(
        arguments.conditions or ([] if arguments.predictions else [DEFAULT]), home
    )
    if not (named or arguments.predictions):
        raise BadInput("--condition is empty. Give a preset's name, or a file.")
    if with_baseline and NO_TOOLS not in (condition.name for condition in named):
        named += staging.conditions_named([NO_TOOLS], home)
    return named


async def _evaluate(
    arguments: Namespace, home: Home, work: Work, batch: Batch, saved: Evaluation
) -> Evaluation:
    names = [spec.name for spec in given_specs(arguments, home)]
    for name, group in work.groups.items():
        own = staging.on_one_source(arguments, home, names.index(name)) if name else arguments
        await _on_one_graph(own, home, work, group, batch)
    evaluation = saved.only(
        [setup.name for setup in work.setups], [question.id for question in work.questions]
    )
    if work.judge:
        try:
            await batch.judge(
                work.judge, [t for name in evaluation.setups for t in evaluation.trials_of(name)]
            )
        except ModelError as error:
            raise GroundingError(f"The judge failed. {error}") from None
    return evaluation


async def _on_one_graph(
    arguments: Namespace, home: Home, work: Work, group: list[Question], batch: Batch
) -> None:
    names = [spec.name for spec in given_specs(arguments, home)]
    async with AsyncExitStack() as stack:
        if work.contenders:
            whole = apart = await staging.arena_for(arguments, home, stack)
            if len(names) > 1 and not all(contender.condition.federation for contender in work.contenders):
                apart = await staging.arena_for(arguments, home, stack, federation=False)
            graph = whole.context.graph
        else:
            graph = Graph(await stack.enter_async_context(opened_source(arguments, home)))
            await graph.source.open()
        golds = await batch.golds(graph, group, names)
        for file in work.predicted:
            await batch.score(graph, golds, file)
        if work.contenders:
            players = [(c, whole if c.condition.federation else apart) for c in work.contenders]
            worthwhile = [gold for gold in golds if (has_reference(gold) if work.judge else not gold.problem)]
            await batch.run_trials(graph, worthwhile, players, arguments.repeats)


def _status(evaluation: Evaluation) -> Exit:
    trials = [trial for name in evaluation.setups for trial in evaluation.trials_of(name)]
    if not all(trial.is_settled for trial in trials):
        return Exit.FAILED
    marks = (evaluation.judged[trial.key].marks for trial in trials if trial.key in evaluation.judged)
    return Exit.DONE if any(trial.scores for trial in trials) or any(marks) else Exit.PROBLEM
