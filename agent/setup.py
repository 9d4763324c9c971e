"""Building an agent. `ask`, the app, evaluations and the MCP server all start their runs here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.agent import config
from triplescope.agent.debug import interventions
from triplescope.agent.evaluation.conditions import Condition
from triplescope.agent.llm.protocol import Model, ModelInfo, ModelSettings, OnText
from triplescope.agent.loop import Agent
from triplescope.agent.prompt_files import DEFAULT, Prompts
from triplescope.agent.runs import AgentRun
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools.context import Context
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode

Emit = Callable[[ev.RunEvent], None]


class Driver(Enum):
    """Who chooses a run's tool calls."""

    MODEL = auto()
    WATCHED_MODEL = auto()
    """A model, with a user at hand whom it may ask."""
    USER = auto()
    MCP_CLIENT = auto()


class RunRequest(NamedTuple):
    """A question, and its place in a session."""

    question: str
    name: str = "1"
    conversation: Sequence[tuple[ev.RunStarted, ev.RunFinished | None]] = ()
    pinned: Sequence[str] = ()
    driver: Driver = Driver.MODEL
    is_draft: bool = False
    sources: Sequence[ev.SourceInfo] = ()
    """For a condition that describes the sources in its prompt."""


def _ignore_text(channel: str, text: str) -> None:
    pass


@dataclass(frozen=True)
class AgentSetup:
    """The settings, prompts and condition that runs are started with."""

    model: ModelSettings
    """Already has the condition's profile and its `[model]` table."""
    agent: AgentSettings
    prompts: Prompts = DEFAULT
    condition: Condition = field(default_factory=Condition)

    def plan(self, request: RunRequest, context: Context, served: ModelInfo) -> ev.RunStarted:
        """The run's first event, which fixes its mode, limits, prompt and tools."""
        condition, prompts = self.condition, self.prompts
        settings = condition.agent_settings(self.agent)
        started = config.plan(
            request.name,
            request.question,
            context,
            served,
            self.model,
            settings,
            request.conversation,
            request.pinned,
        )
        started = condition.applied_to(started, context, self.agent, request.sources)
        if text := condition.prompt_text:
            prompts = prompts.for_mode(started.mode, text)
        started = replace(config.worded(started, prompts), is_draft=request.is_draft)
        match request.driver:
            case Driver.WATCHED_MODEL:
                return interventions.with_questions(started)
            case Driver.USER:
                return ev.RunChanged("", "", dict(interventions.MANUAL)).applied_to(started)
            case Driver.MCP_CLIENT:
                return replace(started, mode=Mode.MCP, why_mode="its calls came over MCP", may_switch=False)
            case Driver.MODEL:
                return started

    def start(
        self,
        request: RunRequest,
        context: Context,
        model: Model,
        served: ModelInfo,
        emit: Emit,
        on_text: OnText = _ignore_text,
    ) -> Agent:
        """Emits the run's first event. The caller then steps or runs the agent."""
        return Agent(self.plan(request, context, served), context, model, emit, on_text)


def resume(
    run: AgentRun, context: Context, model: Model, emit: Emit, on_text: OnText = _ignore_text
) -> Agent:
    """Goes on after a run's recorded events, with its recorded set-up."""
    return Agent(run.started, context, model, emit, on_text, run.events)


def restart(started: ev.RunStarted, context: Context, model: Model, emit: Emit) -> Agent:
    """Repeats a recorded run from its first event, whatever the settings are now."""
    return Agent(started, context, model, emit)
