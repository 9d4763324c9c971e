"""The entries of an evaluation's file. This is a released format: see docs/evaluation.md."""

import msgspec

from triplescope.agent.evaluation.scores import Scores
from triplescope.grounding.model.results import Result

FORMAT = "triplescope-evaluation"
VERSION = 1
CRITERIA = ("recall", "precision", "non_redundancy", "readability")


class Question(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    text: str
    sparql: str = ""
    type: str = ""
    graph: str = ""
    """Which of a benchmark's graphs it is about."""
    is_ordered: bool = False
    reference: str = ""
    """The right answer in words, for a judge."""
    answers: Result | None = None
    """The right rows as published, for a question that has no gold query."""
    prefixes: dict[str, str] = {}
    """Those that its benchmark takes for granted."""
    shards: list[str] = []
    """In a sharded benchmark, its fan-out."""


class Measures(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a run did on its way."""

    calls: list[str] = []
    """The tools that it called, in order."""
    queries: list[str] = []
    """For each query that it wrote, `valid` or the kind of error."""
    repeated: int = 0
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0.0
    consulted: list[str] = []
    """The sources that any of its queries went to."""
    final: list[str] = []
    """Those that its final query went to."""


class LogRecord(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class Header(LogRecord, frozen=True, tag="evaluation"):
    format: str
    version: int
    app: str
    benchmark: str
    sources: list[str]
    """Their locations, without secrets."""


class Setup(LogRecord, frozen=True, tag="condition"):
    name: str
    description: str = ""
    model: str = ""
    """Empty for predictions."""
    digest: str = ""
    """Of all its settings, so that unlike runs are never pooled."""


class Gold(LogRecord, frozen=True, tag="gold"):
    question: Question
    result: Result | None = None
    problem: str = ""
    """Why no score can be had from it."""
    order: list[int] = []
    """The columns by which the rows must be in this order."""
    needed: list[str] = []
    """The sources that hold its answer."""
    sources: int = 1
    """How many there were to choose from."""


class Named(LogRecord, frozen=True, tag="names"):
    """For showing rows with no source at hand."""

    prefixes: dict[str, str] = {}
    labels: dict[str, str] = {}


class Trial(LogRecord, frozen=True, tag="trial"):
    """One attempt at one question."""

    condition: str
    id: str
    run: int
    status: str
    """That of the agent's run, or `predicted`."""
    cause: str
    sparql: str = ""
    answer: str = ""
    detail: str = ""
    scores: Scores | None = None
    """None if the gold gives nothing to score against."""
    result: Result | None = None
    measures: Measures | None = None
    session: str = ""
    """Relative to the evaluation's folder."""

    @property
    def key(self) -> tuple[str, str, int]:
        return self.condition, self.id, self.run

    @property
    def is_settled(self) -> bool:
        """A server's failure says nothing of the agent, so that trial is made again on resuming."""
        return self.status not in ("model_failed", "source_failed")


class Judged(LogRecord, frozen=True, tag="judged"):
    condition: str
    id: str
    run: int
    judge: str
    marks: list[list[int]]
    """For each time that it was judged, 1 to 5 on each of the `CRITERIA`."""
    unusable: int = 0
    """Replies of the judge that held no marks."""


AnyEntry = Setup | Gold | Named | Trial | Judged
