"""Running the agent, or given queries, over a benchmark on a workspace's sources, and saving the results."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from triplescope.agent import prompt_files
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.batch import Batch, ConfiguredAgent, Progress, TrialEnvironment
from triplescope.agent.evaluation.conditions import DEFAULT, NO_TOOLS, Condition
from triplescope.agent.evaluation.grades import Judge, has_reference
from triplescope.agent.evaluation.questions import Predictions
from triplescope.agent.evaluation.significance import require_scipy
from triplescope.agent.evaluation.store import (
    FILE,
    FORMAT,
    VERSION,
    ConditionRecord,
    Evaluation,
    EvaluationLog,
    Header,
    Question,
    digest_of,
)
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import VLLM_COMMAND, ModelError, ModelInfo, ModelSettings, NoServer
from triplescope.agent.settings import info_of
from triplescope.agent.setup import Emit
from triplescope.agent.tools.context import CatalogDatabases
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump
from triplescope.grounding.common.text import counted, well_formed
from triplescope.grounding.common.version import VERSION as APP_VERSION
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.workspace import settings
from triplescope.workspace.agent_setup import condition_named, setup_of
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

MAX_JOBS = 256
MAX_REPEATS = 100
_UNFINISHED = ".unfinished-"


@dataclass(frozen=True)
class EvaluationRequest:
    """What to evaluate. Each field is the option of `eval` that has its name."""

    questions: str
    predictions: Sequence[str] = ()
    conditions: Sequence[str] = ()
    repeats: int = 1
    jobs: int = 4
    base_url: str | None = None
    model: str | None = None
    profile: str | None = None
    max_turns: int | None = None
    max_tokens: int | None = None
    ids: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    kg: str | None = None
    language: str = "en"
    judge: bool = False
    judge_base_url: str | None = None
    judge_model: str | None = None
    judge_profile: str | None = None
    judge_repeats: int = 5
    out: str | None = None
    new: bool = False


@dataclass(frozen=True)
class Work:
    groups: dict[str, list[Question]]
    """By the name of their source; under "" if they are about all the sources."""
    predicted: list[Predictions]
    agents: list[ConfiguredAgent]
    judge: Judge | None

    @property
    def questions(self) -> list[Question]:
        return [question for group in self.groups.values() for question in group]

    @property
    def setups(self) -> list[ConditionRecord]:
        given = (ConditionRecord(file.name, "Given queries") for file in self.predicted)
        return [*given, *(agent.record for agent in self.agents)]


async def evaluate(
    workspace: Workspace,
    request: EvaluationRequest,
    progress: Progress,
    tell: Callable[[str], None],
    watch: Callable[[Evaluation], None] = lambda evaluation: None,
) -> Evaluation:
    """Runs an evaluation, or resumes an unfinished one.

    `watch` is given the evaluation at the start, and that object grows as trials finish.
    """
    require_scipy()
    _check_limits(request)
    home, path = workspace.home, Path(request.questions)
    async with AsyncExitStack() as stack:
        work = await _work(request, workspace, stack)
        name = well_formed("/".join(path.absolute().parts[-2:]))
        sources = [spec.public_location for spec in workspace.specs]
        digest = digest_of(sources, work.questions, work.setups, request.repeats)
        resumes = bool(work.agents) and not request.new
        folder = Path(request.out or _folder_for(home, path.stem, digest, resumes=resumes))
        header = Header(FORMAT, VERSION, f"triplescope {APP_VERSION}", name, sources)
        log = stack.enter_context(closing(EvaluationLog(folder, header)))
        batch = Batch(log, request.jobs, progress)
        batch.register(work.setups, work.questions)
        watch(log.evaluation)
        (unfinished := folder / f"{_UNFINISHED}{digest}").touch()
        try:
            for name, group in work.groups.items():
                specs = [spec for spec in workspace.specs if spec.name == name][:1] or workspace.specs
                await _on_one_graph(workspace.reopened(specs), work, group, batch, request.repeats)
            evaluation = await _judged(log.evaluation, work, batch)
        except (asyncio.CancelledError, GroundingError) as error:
            if work.agents and log.evaluation.trials and not isinstance(error, IsADump):
                again = "The same command without --new" if request.new else "The same command"
                tell(f"What was finished is saved in {folder}. {again} goes on from there.")
            raise
        finally:
            if log.evaluation.golds:
                _root(home).mkdir(parents=True, exist_ok=True)
                (_root(home) / "last").write_bytes(os.fsencode(folder.absolute()))
    if is_settled(evaluation):  # Earlier tries at the same work are not to be resumed either.
        for mark in (unfinished, *_root(home).glob(f"*/{unfinished.name}")):
            mark.unlink(missing_ok=True)
    return evaluation


def is_settled(evaluation: Evaluation) -> bool:
    """Whether no trial is left to run again."""
    return all(trial.is_settled for name in evaluation.setups for trial in evaluation.trials_of(name))


def _check_limits(request: EvaluationRequest) -> None:
    for flag, limit in (("jobs", MAX_JOBS), ("repeats", MAX_REPEATS), ("judge_repeats", MAX_REPEATS)):
        if getattr(request, flag) > limit:
            raise BadInput(f"--{flag.replace('_', '-')} is over the limit of {limit}. Give a smaller number.")


async def _work(request: EvaluationRequest, workspace: Workspace, stack: AsyncExitStack) -> Work:
    """Reads and checks all the input, and only then connects to the models."""
    home, warn = workspace.home, workspace.on_warning
    benchmark = questions.read(Path(request.questions), request.language)
    groups = _groups(request, benchmark.questions, workspace)
    asked = [question for group in groups.values() for question in group]
    ids = [question.id for question in benchmark.questions]
    predicted = [
        questions.read_predictions(Path(file), ids, request.language) for file in request.predictions
    ]
    for remark in (*benchmark.remarks, *(remark for file in predicted for remark in file.remarks)):
        warn(remark)
    for file in predicted:
        if lacking := sum(question.id not in file.queries for question in asked):
            warn(f"{file.name} has no line for {counted(lacking, 'question')}; each scores 0.")
    is_judged = _is_judged(request, asked, warn)
    conditions = _conditions(request, workspace, with_baseline=is_judged)
    names = [*(file.name for file in predicted), *(condition.name for condition in conditions)]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"Two conditions or files of predictions are named “{repeated}”. Rename one.")
    agents = [
        await configured_agent(condition, workspace, stack, request.max_turns, request.max_tokens)
        for condition in conditions
    ]
    return Work(groups, predicted, agents, await _judge(request, home, stack) if is_judged else None)


def _groups(
    request: EvaluationRequest, listed: list[Question], workspace: Workspace
) -> dict[str, list[Question]]:
    listed = questions.about(listed, request.kg) if request.kg else listed
    groups = questions.by_graph(listed, [spec.name for spec in workspace.specs])
    usable = [question for group in groups.values() for question in group]
    if len(usable) < len(listed):
        left = counted(len(listed) - len(usable), "question")
        workspace.on_warning(f"Left out {left} about graphs that are not given.")
    taken = {question.id for question in questions.chosen(usable, request.ids, request.sample, request.seed)}
    kept = {name: [question for question in group if question.id in taken] for name, group in groups.items()}
    return {name: group for name, group in kept.items() if group}


def _is_judged(request: EvaluationRequest, asked: list[Question], warn: Callable[[str], None]) -> bool:
    if not any(question.sparql or question.answers for question in asked):
        if not any(question.reference for question in asked):
            raise BadInput(
                f"No question in {request.questions} has a gold query or an answer. "
                "Put the queries in a column or key named query."
            )
        if not request.judge:
            warn("These questions have answers in words and no gold query, so a model judges them.")
        return True
    return any((request.judge, request.judge_base_url, request.judge_model, request.judge_profile))


def _conditions(request: EvaluationRequest, workspace: Workspace, *, with_baseline: bool) -> list[Condition]:
    home, chosen = workspace.home, workspace.settings
    named = conditions_named(request.conditions or ([] if request.predictions else [DEFAULT]), home, chosen)
    if not (named or request.predictions):
        raise BadInput("--condition is empty. Give a preset's name, or a file.")
    if with_baseline and NO_TOOLS not in (condition.name for condition in named):
        named += conditions_named([NO_TOOLS], home, chosen)
    return named


async def _on_one_graph(
    workspace: Workspace, work: Work, group: list[Question], batch: Batch, repeats: int
) -> None:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(_with_remarks(workspace))
        if work.agents:
            whole = apart = await trial_environment(workspace, "eval", stack)
            if len(workspace.specs) > 1 and not all(agent.condition.federation for agent in work.agents):
                apart = await trial_environment(workspace, "eval", stack, federation=False)
        await workspace.source.open()
        graph = workspace.graph
        golds = await batch.golds(graph, group, [spec.name for spec in workspace.specs])
        for file in work.predicted:
            await batch.score(graph, golds, file)
        if work.agents:
            pairs = [(agent, whole if agent.condition.federation else apart) for agent in work.agents]
            worthwhile = [gold for gold in golds if (has_reference(gold) if work.judge else not gold.problem)]
            await batch.run_trials(graph, worthwhile, pairs, repeats)


@asynccontextmanager
async def _with_remarks(workspace: Workspace) -> AsyncIterator[Workspace]:
    async with workspace:
        yield workspace
    workspace.tell_remarks(workspace.on_warning)


async def _judged(saved: Evaluation, work: Work, batch: Batch) -> Evaluation:
    evaluation = saved.only([setup.name for setup in work.setups], [each.id for each in work.questions])
    if work.judge:
        try:
            await batch.judge(
                work.judge, [t for name in evaluation.setups for t in evaluation.trials_of(name)]
            )
        except ModelError as error:
            raise GroundingError(f"The judge failed. {error}") from None
    return evaluation


def conditions_named(names: Sequence[str], home: Home, chosen: settings.Settings) -> list[Condition]:
    single = (
        part.strip() for name in names for part in ([name] if Path(name).is_file() else name.split(","))
    )
    return [condition_named(name, home, chosen) for name in dict.fromkeys(single) if name]


async def configured_agent(
    condition: Condition,
    workspace: Workspace,
    stack: AsyncExitStack,
    max_turns: int | None,
    max_tokens: int | None,
) -> ConfiguredAgent:
    """Connects to a condition's model. `max_turns` and `max_tokens` override the condition's."""
    limits = {key: value for key, value in (("max_turns", max_turns), ("max_tokens", max_tokens)) if value}
    setup = setup_of(replace(condition, model=condition.model | limits), workspace.home, workspace.settings)
    model, served = await _connected(setup.model, stack, "--base-url")
    return ConfiguredAgent(setup, model, served)


async def _judge(request: EvaluationRequest, home: Home, stack: AsyncExitStack) -> Judge:
    given = (request.judge_base_url, request.judge_model, request.judge_profile)
    if not (request.judge_base_url or request.judge_profile):
        given = (request.base_url, request.judge_model or request.model, request.profile)
    chosen = settings.load(home.settings_file, *given).model
    model, served = await _connected(chosen, stack, "--judge-base-url")
    tokens = min(chosen.max_tokens, served.context // 4 or chosen.max_tokens)
    return Judge(model, served.name, request.judge_repeats, tokens, prompt_files.load(home.prompts).judge)


async def _connected(
    chosen: ModelSettings, stack: AsyncExitStack, flag: str
) -> tuple[ServerModel, ModelInfo]:
    model = await stack.enter_async_context(aclosing(ServerModel(chosen)))
    try:
        return model, await model.connect()
    except ModelError as error:
        advice = f" Start one, or name another with {flag}:\n  {VLLM_COMMAND}"
        raise GroundingError(f"{error}{advice if isinstance(error, NoServer) else ''}") from None


async def trial_environment(
    workspace: Workspace, origin: str, stack: AsyncExitStack, *, federation: bool = True
) -> TrialEnvironment:
    """What trials run in. Without federation, the model must name any source but the first."""
    specs = workspace.specs
    if not federation:
        workspace = await stack.enter_async_context(_with_remarks(workspace.reopened(specs[:1])))
    context = await stack.enter_async_context(workspace.tool_context(for_run=True))
    if not federation:
        context.graph.source.allow_services(ServicePolicy(selected=specs))
        databases = CatalogDatabases(specs, workspace.settings.limits, workspace.home.cache)
        context = changed(context, databases=await stack.enter_async_context(aclosing(databases)))

    @contextmanager
    def recording(path: Path) -> Iterator[Emit]:
        with workspace.recording(origin, path) as (writer, _):
            yield writer.append

    return TrialEnvironment(context, list(map(info_of, specs)), recording)


def _root(home: Home) -> Path:
    return home.data / "evaluations"


def _folder_for(home: Home, benchmark: str, digest: str, *, resumes: bool) -> Path:
    """The folder of an unfinished evaluation with this digest, or else a new one."""
    left = sorted(_root(home).glob(f"*/{_UNFINISHED}{digest}")) if resumes else []
    name = re.sub(r"[^\w-]+", "-", benchmark)[:40]
    new = _root(home) / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.urandom(2).hex()}"
    return left[-1].parent if left else new


def latest_folder(home: Home) -> Path:
    pointer = _root(home) / "last"
    folder = Path(os.fsdecode(pointer.read_bytes())) if pointer.exists() else None
    if folder is None or not (folder / FILE).exists():
        raise BadInput("There is no last evaluation. Run `triplescope eval`, or name a folder that it wrote.")
    return folder
