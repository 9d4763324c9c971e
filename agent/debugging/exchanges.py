"""What passed between a step and the model. Requests are not stored: they follow from the events."""

from typing import NamedTuple

from agent import thinking
from agent.model.client import body_of
from agent.runs import AgentRun
from agent.state import RunState
from grounding.graph import Graph
from grounding.sources.base import Source
from sessions import events as ev
from sessions.steps import Step


class ModelExchange(NamedTuple):
    body: dict[str, object]
    is_exact: bool
    """Whether `body` has the recorded digest. It does not if a later version words requests otherwise."""
    reply: ev.ModelReplied


def state_of(run: AgentRun, events: int | None = None) -> RunState:
    state = RunState(run.started)
    for event in run.events[:events]:
        state.apply(event)
    return state


def exchanges_of(run: AgentRun, step: Step, source: Source) -> list[ModelExchange]:
    """`source` is never asked; a request depends on the summary alone."""
    state, graph, found = state_of(run, step.start), Graph(source, run.summary), []
    for event in step.events:
        if isinstance(event, ev.ModelReplied) and not event.by_user and state.mode != "mcp":
            request = thinking.request_for(state, graph)
            body = body_of(request, state.started.model, state.started.temperature)
            found.append(ModelExchange(body, thinking.digest_of(request) == event.request, event))
        state.apply(event)
    return found
