"""A run's state, as a fold over its events. Any prefix of a run is a run that can go on."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from triplescope.sessions.events import (
    Briefed,
    CallEdited,
    Hinted,
    LookupAnswered,
    ModelReminded,
    ModelReplied,
    RunAdjusted,
    RunChanged,
    RunEvent,
    RunFinished,
    RunStarted,
    SourceReplied,
    ToolCall,
    ToolFinished,
)


@dataclass
class RunState:
    started: RunStarted
    mode: str = field(init=False)
    context: int = field(init=False)
    """The tokens that a request and its reply may take."""
    grammar_form: str = field(init=False)
    briefed: Briefed | None = None
    said: list[ModelReplied | ToolFinished | ModelReminded | Hinted] = field(default_factory=list)
    held_hints: list[Hinted] = field(default_factory=list)
    """Servers want each call answered before the user speaks."""
    users_calls: set[str] = field(default_factory=set)
    """The ids of the calls that the user made or edited, which no rule refuses."""
    pending: list[ToolCall] = field(default_factory=list)
    finished_calls: list[tuple[ToolCall, ToolFinished]] = field(default_factory=list)
    adjustments: list[RunAdjusted] = field(default_factory=list)
    returned_iris: set[str] = field(default_factory=set)
    """What the source or its index has returned, and so is real."""
    turns: int = 0
    turns_without_call: int = 0
    tokens: int = 0
    seconds: float = 0.0
    """Spent in the model and the source, as recorded, so a replay reaches the limit where the run did."""
    writes_query: bool = True
    """In guided mode: the next request is for a query, not for the choice of an action."""
    finished: RunFinished | None = None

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
    def is_models_turn(self) -> bool:
        return not self.pending and (self.briefed is not None or not self.started.with_brief)

    def apply(self, event: RunEvent) -> None:
        match event:
            case Briefed():
                self.briefed = event
            case ModelReplied():
                self._after_reply(event)
            case ToolFinished() if self.pending:
                self.finished_calls.append((self.pending.pop(0), event))
                self.said.append(event)
            case ModelReminded():
                self.said.append(event)
            case RunAdjusted():
                self.adjustments.append(event)
                self.turns_without_call = 0
                self.mode, self.context = event.mode or self.mode, event.context or self.context
                self.grammar_form = event.grammar_form or self.grammar_form
                self.writes_query |= bool(event.grammar_form)
            case RunFinished():
                self.finished = event
            case _:
                self._after_source(event)
                self._after_user(event)
        if not self.pending:
            self.said += self.held_hints
            self.held_hints = []

    def _after_user(self, event: RunEvent) -> None:
        if isinstance(event, Hinted):
            self.held_hints.append(event)
            self.turns_without_call = 0
        elif isinstance(event, RunChanged):
            self.started = event.applied_to(self.started)
            if "mode" in event.changes:
                self._take_model()
        elif isinstance(event, CallEdited) and self.pending:
            old, self.pending[0] = self.pending[0], event.call
            self.users_calls.add(event.call.id)
            place, reply = [(n, said) for n, said in enumerate(self.said) if isinstance(said, ModelReplied)][
                -1
            ]
            self.said[place] = replace(reply, calls=[event.call if c is old else c for c in reply.calls])

    def _after_reply(self, reply: ModelReplied) -> None:
        self.turns += not (reply.wants_query or reply.by_user)
        self.users_calls.update(call.id for call in reply.calls if reply.by_user)
        self.turns_without_call = 0 if reply.calls else self.turns_without_call + (not reply.wants_query)
        self.tokens += reply.prompt_tokens + reply.completion_tokens
        self.seconds += reply.seconds
        self.pending = list(reply.calls)
        self.said.append(reply)
        self.writes_query = reply.wants_query or (self.writes_query and not reply.calls)

    def _after_source(self, event: RunEvent) -> None:
        if isinstance(event, SourceReplied) and event.result:
            self.seconds += event.result.get("seconds", 0)
            cells = (cell for row in event.result.get("rows", ()) for cell in row if cell)
            # A query can also echo an IRI that it made up.
            self.returned_iris.update(
                c["value"] for c in cells if c["type"] == "uri" and c["value"] not in event.query
            )
        elif isinstance(event, LookupAnswered) and event.reply:
            self.returned_iris.update(hit["iri"] for hit in event.reply.get("hits", ()))
