"""What a run's events add up to: `AgentRun` for those who view it, and `RunState` for the agent's next step.

The first events of any run are a run that can go on, which is how a fork starts.
"""

from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from triplescope.agent.answers.outcome import Attempt, attempts, found_nothing
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import Summary
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode, Purpose
from triplescope.sessions.steps import Step

CONSTRAINED_MODES = (Mode.GUIDED, Mode.FORM)
"""In these the model's text is itself the call."""
FORM_TOOLS = ("run_form", "choose_form")


class AgentRun(msgspec.Struct):
    """A run as it is shown: its events grouped into steps, and how it ended."""

    started: ev.RunStarted
    summary: Summary
    """As it was when the run started."""
    prefixes: Prefixes
    current: ev.RunStarted
    """`started`, with the changes that the user has made since."""
    fork: ev.RunForked | None = None
    events: list[ev.RunEvent] = []
    steps: list[Step] = []
    pending: list[ev.ToolCall] = []
    is_guided: bool = False
    """Whether it has been in a constrained mode at any step."""
    paused: str = ""
    """Why it waits for the user; empty if it does not."""
    finished: ev.RunFinished | None = None
    result: Result | None = None

    @classmethod
    def of(cls, started: ev.RunStarted, summary: Summary, prefixes: Prefixes) -> "AgentRun":
        return cls(started, summary, prefixes, started, is_guided=started.mode in CONSTRAINED_MODES)

    @property
    def name(self) -> str:
        return self.started.run

    @property
    def found_nothing(self) -> bool:
        return found_nothing(self.finished, self.result)

    @property
    def open_question(self) -> ev.UserAsked | None:
        last = self.events[-1] if self.events and not self.finished else None
        return last if isinstance(last, ev.UserAsked) else None

    @property
    def attempts(self) -> list[Attempt]:
        return attempts((step.call, step.outcome) for step in self.steps if step.call and step.outcome)

    @property
    def waiting_step(self) -> Step | None:
        return self.steps[-1] if self.steps and not self.steps[-1].is_done else None

    @property
    def next_number(self) -> int:
        """The number of the step that is under way, or that would come next."""
        if self.steps:
            return self.steps[-1].number + self.steps[-1].is_done
        return 0 if self.started.with_brief else 1

    def step(self, number: int) -> Step | None:
        place = number - self.steps[0].number if self.steps else -1
        return self.steps[place] if 0 <= place < len(self.steps) else None

    def add(self, event: ev.RunEvent) -> None:
        """Adds an event to the run. Raises ValueError for a damaged payload."""
        if isinstance(event, ev.RunPaused):
            self.paused = event.why
        elif isinstance(event, ev.RunFinished):
            self.result = ev.from_payload(event.result, Result) if event.result else None
            self.finished, self.paused = event, ""
        else:
            self.current = (
                event.applied_to(self.current) if isinstance(event, ev.RunChanged) else self.current
            )
            self.paused = self.paused if ev.is_by_user(event) else ""
            mode = event.mode if isinstance(event, ev.RunAdjusted) else self.current.mode
            self.is_guided |= mode in CONSTRAINED_MODES
            self._add_to_step(event)

    def _add_to_step(self, event: ev.RunEvent) -> None:
        if self.waiting_step is None:
            self.steps.append(Step(self.next_number, len(self.events)))
        self.events.append(event)
        if isinstance(event, ev.ModelReplied):
            self.pending = list(event.calls)
        elif isinstance(event, ev.CallEdited) and self.pending:
            self.pending = [event.call, *self.pending[1:]]
        step = self.steps[-1]
        self.steps[-1] = replace(step, events=(*step.events, event), call=next(iter(self.pending), None))
        if isinstance(event, ev.ToolFinished):
            self.pending = self.pending[1:]
            if self.pending:
                self.steps.append(Step(self.next_number, len(self.events), call=self.pending[0]))

    def forked(self, fork: ev.RunForked) -> "AgentRun":
        step = self.step(fork.step)
        run = AgentRun.of(replace(self.started, run=fork.run), self.summary, self.prefixes)
        for event in (*self.events[: step.cut(keeps_call=fork.keeps_call) if step else None], fork):
            run.add(event)
        run.fork, run.paused = fork, "forked"
        return run

    def copy(self) -> "AgentRun":
        return replace(self, events=list(self.events), steps=list(self.steps))


def add_to(runs: dict[str, AgentRun], event: ev.RunEvent, summary: Summary, prefixes: Prefixes) -> None:
    if isinstance(event, ev.RunStarted):
        runs[event.run] = AgentRun.of(event, summary, prefixes)
    elif isinstance(event, ev.RunForked):
        if parent := runs.get(event.parent):
            runs[event.run] = parent.forked(event)
    elif (run := runs.get(event.run)) and not run.finished:
        run.add(event)


@dataclass
class RunState:
    """All that the agent needs to take its next step, built by applying the events so far."""

    started: ev.RunStarted
    mode: Mode = field(init=False)
    context: int = field(init=False)
    """The tokens that a request and its reply may take."""
    grammar_form: str = field(init=False)
    briefed: ev.Briefed | None = None
    history: list[ev.ModelReplied | ev.ToolFinished | ev.ModelReminded | ev.Hinted] = field(
        default_factory=list
    )
    held_hints: list[ev.Hinted] = field(default_factory=list)
    """Servers want each call answered before the user speaks."""
    users_calls: set[str] = field(default_factory=set)
    """The ids of the calls that the user made or edited, which no rule refuses."""
    pending: list[ev.ToolCall] = field(default_factory=list)
    finished_calls: list[tuple[ev.ToolCall, ev.ToolFinished]] = field(default_factory=list)
    adjustments: list[ev.RunAdjusted] = field(default_factory=list)
    results: dict[str, ev.Payload] = field(default_factory=dict)
    """The source's replies, by query."""
    english: str | None = None
    """The question as the model said it again; empty if it failed to, and None if it was not asked."""
    translation: str | None = None
    """The same, in the graph's own language."""
    asked: ev.UserAsked | None = None
    """The last question to the user."""
    turns: int = 0
    turns_without_call: int = 0
    tokens: int = 0
    seconds: float = 0.0
    """Spent in the model and the source, as recorded, so a replay reaches the limit where the run did."""
    writes_query: bool = True
    """In guided mode: the next request is for a query, not for the choice of an action."""
    finished: ev.RunFinished | None = None

    def __post_init__(self) -> None:
        self._take_model()

    def _take_model(self) -> None:
        self.mode, self.context, self.grammar_form = (
            self.started.mode,
            self.started.context,
            self.started.grammar_form,
        )

    @property
    def tool_names(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.started.tools]

    @property
    def callable_tools(self) -> list[str]:
        """The listed tools, and those of form mode, which no model is shown but a user may call."""
        return [*self.tool_names, *FORM_TOOLS] if self.started.form_prompt else [*self.tool_names]

    @property
    def is_models_turn(self) -> bool:
        return not self.pending and not self.needs_brief

    @property
    def needs_brief(self) -> bool:
        """Whether a brief is due: at the start, and on changing to or from form mode."""
        if self.briefed is None or self.briefed.by_user or self.pending:
            return self.started.with_brief and self.briefed is None
        return self.mode != Mode.MANUAL and bool(self.briefed.grammar) != (self.mode == Mode.FORM)

    @property
    def hints(self) -> list[str]:
        return [event.text for event in self.history if isinstance(event, ev.Hinted)]

    @property
    def notes(self) -> tuple[str, ...]:
        """Those of the card's that form mode's brief has."""
        return self.briefed.notes if self.briefed else ()

    @property
    def is_told_more(self) -> bool:
        """Whether the user has given a hint that the model has not yet had."""
        return bool(self.history) and isinstance(self.history[-1], ev.Hinted)

    def apply(self, event: ev.RunEvent) -> None:
        match event:
            case ev.Briefed():
                self._after_brief(event)
            case ev.ModelReplied():
                self._after_reply(event)
            case ev.ToolFinished() if self.pending:
                self.finished_calls.append((self.pending.pop(0), event))
                self.history.append(event)
            case ev.ModelReminded():
                self.history.append(event)
            case ev.RunAdjusted():
                self.adjustments.append(event)
                self.turns_without_call = 0
                self.mode, self.context = Mode(event.mode or self.mode), event.context or self.context
                self.grammar_form = event.grammar_form or self.grammar_form
            case ev.RunFinished():
                self.finished = event
            case ev.UserAsked():
                self.asked = event
            case ev.UserReplied() if self.asked:
                self._after_users_reply(self.asked, event.reply)
            case _:
                self._after_source(event)
                self._after_user(event)
        if not self.pending:
            self.history += self.held_hints
            self.held_hints = []

    def _after_brief(self, event: ev.Briefed) -> None:
        if self.briefed and not event.by_user:  # What was said in the other mode would only mislead.
            self.history = [said for said in self.history if isinstance(said, ev.Hinted)]
            self.writes_query = True
        self.briefed = event

    def _after_users_reply(self, asked: ev.UserAsked, reply: ev.Option) -> None:
        """Names the chosen entity in full and pins it, which a small model follows better than a hint."""
        started = self.started
        if reply.iri:
            question = started.question.replace(asked.name, reply.label, 1)
            self.started = replace(started, question=question, pinned=[*started.pinned, reply.iri])
        else:
            self.held_hints.append(ev.Hinted(started.run, f"{asked.question} The user replies: {reply.text}"))

    def _after_user(self, event: ev.RunEvent) -> None:
        if isinstance(event, ev.Hinted):
            self.held_hints.append(event)
            self.turns_without_call = 0
        elif isinstance(event, ev.RunChanged):
            self.started = event.applied_to(self.started)
            if "mode" in event.changes:
                self._take_model()
            self.context = event.changes.get("context", self.context)
            self.grammar_form = event.changes.get("grammar_form", self.grammar_form)
        elif isinstance(event, ev.CallEdited) and self.pending:
            old, self.pending[0] = self.pending[0], event.call
            self.users_calls.add(event.call.id)
            place, reply = [
                (n, said) for n, said in enumerate(self.history) if isinstance(said, ev.ModelReplied)
            ][-1]
            self.history[place] = replace(reply, calls=[event.call if c is old else c for c in reply.calls])

    def _after_reply(self, reply: ev.ModelReplied) -> None:
        self.turns += ev.is_from_the_model(reply) and not reply.wants_query
        if reply.purpose == Purpose.REWORD:
            self.english = _as_question(reply)
        elif reply.purpose == Purpose.TRANSLATE:
            self.translation = _as_question(reply)
        self.users_calls.update(call.id for call in reply.calls if reply.by_user)
        self.turns_without_call = 0 if reply.calls else self.turns_without_call + (not reply.wants_query)
        self.tokens += reply.prompt_tokens + reply.completion_tokens
        self.seconds += reply.seconds
        self.pending = list(reply.calls)
        self.history.append(reply)
        self.writes_query = reply.wants_query or (self.writes_query and not reply.calls)

    def _after_source(self, event: ev.RunEvent) -> None:
        if isinstance(event, ev.SourceReplied) and event.result:
            self.seconds += event.result.get("seconds", 0)
            self.results[event.query] = event.result


def _as_question(reply: ev.ModelReplied) -> str:
    """Empty unless the reply is a question said again, and not a form or an essay."""
    line = reply.content.strip().partition("\n")[0].removeprefix("Question:").strip()
    is_form = line.lstrip("`").startswith(("SELECT", "ASK", "UNANSWERABLE", "sql"))
    return "" if is_form or reply.finish_reason == "length" else line
