"""Connecting the models and opening the sources that conditions need."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, contextmanager
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from triplescope.agent.evaluation import conditions
from triplescope.agent.evaluation.batch import ConfiguredAgent, Emit, TrialEnvironment
from triplescope.agent.evaluation.conditions import Condition
from triplescope.agent.evaluation.grades import Judge
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import VLLM_COMMAND, ModelError, ModelInfo, ModelSettings, NoServer
from triplescope.agent.settings import info_of
from triplescope.agent.tools.context import CatalogDatabases
from triplescope.cli.given import given_specs
from triplescope.cli.recording import recorded_session, tool_context
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.workspace import settings
from triplescope.workspace.home import Home


def with_options(arguments: Namespace, **changes: object) -> Namespace:
    return Namespace(**vars(arguments) | changes)


def on_one_source(arguments: Namespace, home: Home, place: int) -> Namespace:
    spec = home.catalog.resolve(arguments.sources)[place]
    return with_options(arguments, sources=[spec.name if spec in home.catalog.entries() else spec.location])


def conditions_named(names: Sequence[str], home: Home) -> list[Condition]:
    single = (
        part.strip() for name in names for part in ([name] if Path(name).is_file() else name.split(","))
    )
    return [conditions.load(name, home.config / "conditions") for name in dict.fromkeys(single) if name]


async def contender_for(
    condition: Condition, arguments: Namespace, home: Home, stack: AsyncExitStack
) -> ConfiguredAgent:
    """The command line's mode gives way to a condition's, but its limits hold for all."""
    chosen = settings.load(home.settings_file, arguments.base_url, arguments.model, arguments.profile)
    limits = {key: value for key in ("max_turns", "max_tokens") if (value := getattr(arguments, key))}
    condition = replace(condition, model=condition.model | limits)
    base = replace(chosen.model, mode=arguments.mode or chosen.model.mode)
    model, served = await _connected(condition.model_settings(base), stack, "--base-url")
    return ConfiguredAgent(condition, model, served, base, chosen.agent)


async def judge_for(arguments: Namespace, home: Home, stack: AsyncExitStack) -> Judge:
    given = (arguments.judge_base_url, arguments.judge_model, arguments.judge_profile)
    if not (arguments.judge_base_url or arguments.judge_profile):
        given = (arguments.base_url, arguments.judge_model or arguments.model, arguments.profile)
    chosen = settings.load(home.settings_file, *given).model
    model, served = await _connected(chosen, stack, "--judge-base-url")
    tokens = min(chosen.max_tokens, served.context // 4 or chosen.max_tokens)
    return Judge(model, served.name, arguments.judge_repeats, tokens)


async def _connected(
    chosen: ModelSettings, stack: AsyncExitStack, flag: str
) -> tuple[ServerModel, ModelInfo]:
    model = await stack.enter_async_context(aclosing(ServerModel(chosen)))
    try:
        return model, await model.connect()
    except ModelError as error:
        advice = f" Start one, or name another with {flag}:\n  {VLLM_COMMAND}"
        raise GroundingError(f"{error}{advice if isinstance(error, NoServer) else ''}") from None


async def arena_for(
    arguments: Namespace, home: Home, stack: AsyncExitStack, *, federation: bool = True
) -> TrialEnvironment:
    """Without federation, the graph is the first source, and the model must name the others."""
    specs = given_specs(arguments, home)
    if not federation:
        arguments = on_one_source(arguments, home, 0)
    context = await stack.enter_async_context(tool_context(arguments, home))
    if not federation:
        context.graph.source.allow_services(ServicePolicy(selected=specs))
        databases = CatalogDatabases(specs, settings.load(home.settings_file).limits, home.cache)
        context = changed(context, databases=await stack.enter_async_context(aclosing(databases)))

    @contextmanager
    def recording(path: Path) -> Iterator[Emit]:
        with recorded_session(with_options(arguments, session=path), home, context.graph.summary) as (
            writer,
            _,
        ):
            yield writer.append

    return TrialEnvironment(context, list(map(info_of, specs)), recording)
