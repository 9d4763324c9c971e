"""Works out each step's phase, repeated calls, cost and model request from a run's events."""

from typing import Literal, NamedTuple

from triplescope.agent.llm.body import REFUSED_FIELDS, body_of
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.llm.servers import kind_named
from triplescope.agent.runs import FORM_TOOLS, AgentRun, RunState
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode
from triplescope.sessions.steps import Step

Phase = Literal["brief", "search", "explore", "execute", "none"]
_EXECUTING = ("execute_query", "run_sparql", *FORM_TOOLS, "answer", "cancel")
_SEARCHING = ("search", "lookup", "resolve", "list", "find_databases", "ground")


class TimelineStep(NamedTuple):
    """A step with what the timeline shows about it."""

    step: Step
    phase: Phase
    repeats: int | None
    """The earlier step that made the same call."""
    context_share: float | None
    """None if no request was sent."""


class Cost(NamedTuple):
    steps: int
    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    model_seconds: float
    requests: int
    source_seconds: float


def phase_of(step: Step) -> Phase:
    if step.call is None:
        return "none" if step.number else "brief"
    name = step.call.name
    return (
        "execute" if name.startswith(_EXECUTING) else "search" if name.startswith(_SEARCHING) else "explore"
    )


def arguments_of(step: Step) -> dict[str, object]:
    return (parse_arguments(step.call.arguments) if step.call else None) or {}


def query_key(step: Step) -> str:
    """The name of the argument that holds the call's SPARQL; empty if it has none."""
    given = arguments_of(step) if phase_of(step) == "execute" else {}
    return next(
        (key for key in ("query", "sparql", "sparql_query", "q") if isinstance(given.get(key), str)), ""
    )


def query_of(step: Step) -> str:
    """A step's query as it ran, with prefixes declared; or as written, if it did not run."""
    return (step.outcome and step.outcome.sparql) or str(arguments_of(step).get(query_key(step), ""))


def signature(step: Step) -> tuple[str, str]:
    """A key that is equal for calls that differ only in white space and argument order."""
    given = sorted(f"{key}={value}" for key, value in arguments_of(step).items())
    return step.name, " ".join((" ".join(given) or (step.call.arguments if step.call else "")).split())


def timeline_steps(run: AgentRun, last: int | None = None) -> list[TimelineStep]:
    found, context = [], run.started.context
    first_made: dict[tuple[str, str], int] = {}
    for step in run.steps[-last:] if last else run.steps:
        share = None
        for event in step.events:
            if isinstance(event, ev.RunChanged):
                context = event.changes.get("context", context)
            elif isinstance(event, ev.ModelReplied) and event.prompt_tokens:
                share = min((event.prompt_tokens + event.completion_tokens) / max(context, 1), 1)
        first = first_made.setdefault(signature(step), step.number) if step.call else step.number
        found.append(TimelineStep(step, phase_of(step), None if first == step.number else first, share))
    return found


def cost_of(steps: list[Step]) -> Cost:
    replies = [reply for step in steps for reply in step.each(ev.ModelReplied) if ev.is_from_the_model(reply)]
    requests = [request for step in steps for request in step.each(ev.SourceReplied)]
    times = ((request.result or {}).get("seconds") for request in requests)
    return Cost(
        sum(step.call is not None for step in steps),
        len(replies),
        sum(reply.prompt_tokens for reply in replies),
        sum(reply.completion_tokens for reply in replies),
        round(sum(reply.seconds for reply in replies), 3),
        len(requests),
        round(sum(seconds for seconds in times if isinstance(seconds, float)), 3),
    )


class ModelExchange(NamedTuple):
    """A request rebuilt from the events, with the recorded reply."""

    body: dict[str, object]
    is_exact: bool
    """Whether `body` has the recorded digest. It does not if a later version words requests otherwise."""
    reply: ev.ModelReplied


def state_of(run: AgentRun, events: int | None = None) -> RunState:
    state = RunState(run.started)
    for event in run.events[:events]:
        state.apply(event)
    return state


def exchanges_of(run: AgentRun, step: Step) -> list[ModelExchange]:
    """Rebuilds a run's requests to the model from its events."""
    from triplescope.agent import llm_turn

    state, found = state_of(run, step.start), []
    for event in step.events:
        if isinstance(event, ev.ModelReplied) and ev.is_from_the_model(event) and state.mode != Mode.MCP:
            request = llm_turn.request_for(state)
            started, refused = state.started, event.raw.get(REFUSED_FIELDS, ())
            kind = kind_named(started.server_kind)
            body = body_of(request, started.model, started, kind, started.own_temperature, refused)
            found.append(ModelExchange(body, llm_turn.digest_of(request) == event.request, event))
        state.apply(event)
    return found
