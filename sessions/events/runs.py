"""The events of an agent's run."""

from typing import Literal

import msgspec

from triplescope.sessions.events.base import Event, Payload, SourceInfo, from_payload, to_payload
from triplescope.sessions.events.forms import Candidate, OfferedList, OfferedSheet
from triplescope.sessions.modes import Mode, Purpose

RunStatus = Literal[
    "answered",
    "drafted",
    "cancelled",
    "no_answer",
    "no_model",
    "stopped",
    "interrupted",
    "model_failed",
    "source_failed",
]
RunCode = Literal["turn_limit", "token_limit", "time_limit", "no_tool_call"]
ToolCode = Literal["ok", "empty", "bad_call", "error"]
SentBack = Literal["", "query", "sentence"]


class RunEvent(Event, frozen=True):
    run: str


class Exchange(msgspec.Struct, frozen=True):
    """An earlier question of the conversation, and its answer if it got one."""

    question: str
    sparql: str
    answer: str
    form: str = ""


BEHAVIOUR = 1
"""Goes up with each release whose agent words or sends other things, as a replay must know."""


class RunStarted(RunEvent, frozen=True, tag="run_started"):
    """All that a run depends on, except the summary, which is in the schema events before it."""

    question: str
    source: str
    is_remote: bool
    model: str
    server: str
    mode: Mode
    why_mode: str
    may_switch: bool
    max_turns: int
    max_tokens: int
    max_total_tokens: int
    max_seconds: float
    context: int
    grammar_form: str
    with_brief: bool
    prompt: str
    tools: list[Payload]
    databases: list[SourceInfo] = []
    conversation: list[Exchange] = []
    pinned: list[str] = []
    with_doctor: bool = True
    instruction: str = ""
    temperature: float | None = None
    form_prompt: str = ""
    """Takes the place of `prompt` in form mode."""
    server_kind: str = ""
    """Such as `vllm` or `ollama`. It decides how a request is put into a body."""
    own_temperature: float | None = None
    """The model's default temperature, if it had to be sent because `temperature` is not set."""
    top_p: float | None = None
    seed: int | None = None
    extra_body: Payload = {}
    """Without secrets."""
    is_draft: bool = False
    """The model's queries are checked, but not run."""
    can_ask: bool = False
    """Someone is there to reply to a question."""
    condition: str = ""
    profile: str = ""
    own_wording: tuple[str, ...] = ()
    """Which of `prompt`, `form_prompt` and `tools` the user's files worded."""
    mounted: dict[str, tuple[str, str]] = {}
    """For each of `tools` that an outside server has: that server, and its own name for the tool."""
    with_cards: bool = True
    with_embeddings: bool = True
    behaviour: int = 0
    """`BEHAVIOUR` of the release that ran it."""
    language: str = "en"
    """The user's languages of labels."""
    step_prompts: dict[str, str] = {}
    """Form mode's other prompts by name, where the user's files worded them."""
    graph_language: str = ""
    """In form mode: the tag of the language that the graph's text has in place of English."""


class Briefed(RunEvent, frozen=True, tag="briefed"):
    text: str
    iris: list[str]
    starter: str
    by_user: bool = False
    grammar: str = ""
    """In form mode: what holds the model to the choices that `text` offers."""
    notes: tuple[str, ...] = ()
    """In form mode: those of the card's that `text` has."""
    lists: tuple[OfferedList, ...] = ()
    unknown_name: str = ""
    """Words of the question that are written as a name is, and that match nothing in the graph."""
    sheets: tuple[OfferedSheet, ...] = ()
    known: dict[str, float] = {}
    """By word of the question, how well anything in the graph stands for it, from 0 to 1."""
    spellings: dict[str, str] = {}
    """By each prefixed name or IRI in the question, the words that the model reads in its place."""


class RunAdjusted(RunEvent, frozen=True, tag="run_adjusted"):
    """The run changes its mode, context or grammar after a failure. Empty fields are unchanged."""

    why: str
    mode: str = ""
    context: int = 0
    grammar_form: str = ""
    cause: str = ""
    """The kind of the server's error, if one led to this."""
    error: str = ""
    thinks: bool = False
    """The model thinks though told not to, so no reply is held to a few tokens any more."""
    stops_asking: bool = False
    """The model failed, and the run ends with the candidates that it has."""


class ToolCall(msgspec.Struct, frozen=True):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


class ModelReplied(RunEvent, frozen=True, tag="model_replied"):
    request: str
    """A digest of the request. The request itself follows from the events before."""
    content: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    finish_reason: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    wants_query: bool = False
    """In guided mode: a query is to be asked for next."""
    raw: Payload = {}
    """The message as the server streamed it, before anything was parsed or mended."""
    by_user: bool = False
    purpose: Purpose | None = None
    likelihood: float | None = None
    """How probable the model found its own words, from 0 to 1, if the server said."""
    openings: dict[str, float] = {}
    """The likeliest first tokens, with their probabilities."""
    about: str = ""
    """For a check, the query of the candidate that the model was shown."""


class SourceReplied(RunEvent, frozen=True, tag="source_replied"):
    query: str
    result: Payload | None = None
    error: str = ""
    error_kind: str = ""


class LookupAnswered(RunEvent, frozen=True, tag="lookup_answered"):
    """What a tool got from a file's entity index, or from the embedding model."""

    request: Payload
    reply: Payload | None = None
    error: str = ""
    error_kind: str = ""


class Alternative(msgspec.Struct, frozen=True):
    """Another reading of the question, which gave another answer."""

    sparql: str
    in_words: str
    rows: list[list[str]]
    """The first few."""
    form: str
    reading: int


class ToolFinished(RunEvent, frozen=True, tag="tool_finished"):
    call: str
    text: str
    """What the model is given."""
    headline: str
    failed: bool = False
    sparql: str = ""
    fruitless: bool = False
    refused: bool = False
    """A rule kept it from running."""
    fingerprint: str = ""
    """Of all the rows of `sparql`, if their copy in the session is cut."""
    by_user: bool = False
    code: ToolCode | None = None
    """How the call ended. `bad_call` is a failure of the model's making, and `error` any other."""
    repair: str = ""
    """The repaired query that `text` offers."""
    warnings: tuple[str, ...] = ()
    """What `text` says is doubtful about `sparql`."""
    sent_back: SentBack = ""
    """What of an answer the model was asked to look at again."""
    readings: tuple[str, ...] = ()
    """The queries that a form can stand for, likeliest first. `sparql` is one of them."""
    candidates: tuple[Candidate, ...] = ()
    """Of a form: the reading that was taken, and then others that have rows."""


class Option(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    iri: str = ""
    label: str = ""


class UserAsked(RunEvent, frozen=True, tag="user_asked"):
    """The agent asks which of several things was meant. It can go on with no reply."""

    question: str
    options: list[Option] = []
    name: str = ""
    """The words of the user's question that the options' entities share, if it is about those."""


class UserReplied(RunEvent, frozen=True, tag="user_replied"):
    reply: Option
    """One of the options, or the user's own words."""


class ModelReminded(RunEvent, frozen=True, tag="model_reminded"):
    text: str


class RunPaused(RunEvent, frozen=True, tag="run_paused"):
    why: str


class RunForked(RunEvent, frozen=True, tag="run_forked"):
    """Starts a run, paused, whose first events are those of `parent` up to `step`."""

    parent: str
    step: int
    keeps_call: bool
    """Whether the model's turn of that step is kept, or taken again."""


class RunChanged(RunEvent, frozen=True, tag="run_changed"):
    what: str
    changes: Payload
    """New values for fields of `run_started`."""
    is_forced: bool = False
    """The user did not choose it: the recorded model or source was not at hand."""

    def applied_to(self, started: RunStarted) -> RunStarted:
        return from_payload(to_payload(started) | self.changes | {"run": started.run}, RunStarted)


class CallEdited(RunEvent, frozen=True, tag="call_edited"):
    """The user's version of the pending call. It replaces that call, in the model's history too."""

    call: ToolCall


class Hinted(RunEvent, frozen=True, tag="hinted"):
    text: str


class RunFinished(RunEvent, frozen=True, tag="run_finished"):
    status: RunStatus
    answer: str = ""
    reason: str = ""
    sparql: str = ""
    """The final query; if the status is not `answered`, the best one so far, or a starter."""
    result: Payload | None = None
    code: RunCode | None = None
    """Why the status is `no_answer`."""
    form: str = ""
    """The form that `sparql` was written from, if any."""
    warnings: tuple[str, ...] = ()
    """What was not verified about the answer."""
    in_words: str = ""
    """`sparql` in plain words, for an answer or a draft."""
    alternatives: tuple[Alternative, ...] = ()
    """Likeliest first."""


def is_from_the_model(reply: ModelReplied) -> bool:
    return not reply.by_user and reply.purpose != Purpose.EVIDENCE


def is_by_user(event: Event) -> bool:
    """Whether an event of a run came from the user, not from the agent."""
    if isinstance(event, Briefed | ModelReplied | ToolFinished):
        return event.by_user
    return isinstance(event, RunPaused | RunForked | RunChanged | CallEdited | Hinted | UserReplied)
