"""An evaluation's folder: a log of records that only grows, and a session for each trial.

The records are a released format: see `eval --help`.
"""

import hashlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from triplescope.agent.evaluation.scores import Scores
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import lock_file
from triplescope.grounding.common.urls import is_url, redacted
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
    """Counts of what a run did: its calls, queries, tokens and sources."""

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
    mode: str = ""
    """The mode that it ended in. The first release did not record it."""


class LogRecord(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class Header(LogRecord, frozen=True, tag="evaluation"):
    format: str
    version: int
    app: str
    benchmark: str
    sources: list[str]
    """Their locations, without secrets."""


class ConditionRecord(LogRecord, frozen=True, tag="condition"):
    name: str
    description: str = ""
    model: str = ""
    """Empty for predictions."""
    digest: str = ""
    """Of all its settings, so that unlike runs are never pooled."""


class Gold(LogRecord, frozen=True, tag="gold"):
    """A question with the rows of its gold query, which is the benchmark's right answer."""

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


class DisplayNames(LogRecord, frozen=True, tag="names"):
    """Prefixes and labels, so that rows can be shown without the source."""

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
    warnings: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, str, int]:
        return self.condition, self.id, self.run

    @property
    def is_settled(self) -> bool:
        """Whether the trial is final. One that a server's failure ended is run again on resuming."""
        return self.status not in ("model_failed", "source_failed")


class Judgement(LogRecord, frozen=True, tag="judged"):
    """A judge's marks for one trial."""

    condition: str
    id: str
    run: int
    judge: str
    marks: list[list[int]]
    """For each time that it was judged, 1 to 5 on each of the `CRITERIA`."""
    unusable: int = 0
    """Replies of the judge that held no marks."""


AnyRecord = ConditionRecord | Gold | DisplayNames | Trial | Judgement


FILE = "evaluation.jsonl"
_RECORD: msgspec.json.Decoder[AnyRecord] = msgspec.json.Decoder(AnyRecord)
Key = tuple[str, str, int]


@dataclass
class Evaluation:
    """What an evaluation's records add up to. A later record replaces an earlier one for the same thing."""

    folder: Path
    header: Header
    setups: dict[str, ConditionRecord] = field(default_factory=dict)
    golds: dict[str, Gold] = field(default_factory=dict)
    trials: dict[Key, Trial] = field(default_factory=dict)
    judged: dict[Key, Judgement] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    damaged: int = 0

    def apply(self, record: AnyRecord) -> None:
        match record:
            case ConditionRecord():
                self.setups[record.name] = record
            case Gold():
                self.golds[record.question.id] = record
            case DisplayNames():
                self.prefixes |= record.prefixes
                self.labels |= record.labels
            case Trial() if record.condition in self.setups and record.id in self.golds:
                self.trials[record.key] = record
                self.judged.pop(record.key, None)
            case Judgement():
                self.judged[record.condition, record.id, record.run] = record

    def trials_of(self, condition: str) -> list[Trial]:
        """A condition's trials, in the benchmark's order."""
        places = {name: place for place, name in enumerate(self.golds)}
        trials = (
            trial for trial in self.trials.values() if trial.condition == condition and trial.id in places
        )
        return sorted(trials, key=lambda trial: (places[trial.id], trial.run))

    def only(self, conditions: list[str], ids: list[str]) -> "Evaluation":
        return replace(
            self,
            setups={name: self.setups[name] for name in conditions},
            golds={name: self.golds[name] for name in ids if name in self.golds},
        )

    def by_mode(self) -> "Evaluation":
        """For figures: a condition whose runs ended in different modes is one condition for each mode."""
        split = replace(self, setups={}, trials={}, judged={})
        for name, setup in self.setups.items():
            trials = self.trials_of(name)
            modes = sorted({trial.measures.mode for trial in trials if trial.measures} - {""})
            if len(modes) < 2:
                split.setups[name] = setup
            for trial in trials:
                mode = trial.measures.mode if trial.measures and len(modes) > 1 else ""
                part = f"{name} ({mode})" if mode else name
                split.setups[part] = msgspec.structs.replace(setup, name=part)
                split.apply(renamed := msgspec.structs.replace(trial, condition=part))
                if trial.key in self.judged:
                    split.judged[renamed.key] = self.judged[trial.key]
        return split

    def session_of(self, trial: Trial) -> Path | None:
        """A trial's session file. It must be inside the folder, as an evaluation may come from anyone."""
        path = (self.folder / trial.session).resolve()
        return path if trial.session and path.is_relative_to(self.folder.resolve()) else None


def read(path: Path) -> Evaluation:
    """Reads an evaluation from its folder or file. A damaged line is skipped."""
    file = path / FILE if path.is_dir() else path
    try:
        with file.open("rb") as lines:
            evaluation = Evaluation(file.parent, _header(lines.readline(1_000_000), file))
            for line in filter(bytes.strip, lines):
                try:
                    evaluation.apply(_RECORD.decode(line))
                except (ValueError, RecursionError):
                    evaluation.damaged += 1
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}. Give a folder that `eval` wrote.") from None
    return evaluation


def _header(line: bytes, file: Path) -> Header:
    try:
        fields = msgspec.json.decode(line, type=dict[str, object])
        version = fields.get("version")
        if fields.get("format") == FORMAT and isinstance(version, int) and version > VERSION:
            raise BadInput(
                f"{file} has format version {version}, and this Triplescope reads up to {VERSION}. "
                "Upgrade it."
            )
        if (header := msgspec.convert(fields, Header)).format == FORMAT:
            return header
    except (ValueError, RecursionError):
        pass
    raise BadInput(f"{file} is not an evaluation. Give a folder that `eval` wrote.")


class EvaluationLog:
    """Holds the folder's lock, and writes each record at once, so an interrupt loses no finished trial."""

    def __init__(self, folder: Path, header: Header) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = (folder / FILE).open("ab")
        except OSError as error:
            raise BadInput(f"Cannot write in {folder}: {error.strerror}. Choose another --out.") from None
        try:
            self.evaluation = self._claim(folder, header)
        except BadInput:
            self.close()
            raise

    def append(self, record: AnyRecord) -> None:
        self._write(msgspec.json.encode(record) + b"\n")
        self.evaluation.apply(record)

    def new_session(self, condition: str, question_id: str, run: int) -> str:
        """The relative path for a trial's session. An unfinished attempt's file is replaced."""
        relative = f"sessions/{_file_name(condition)}/{_file_name(question_id)}.{run}.jsonl"
        (self.evaluation.folder / relative).unlink(missing_ok=True)
        return relative

    def close(self) -> None:
        self._file.close()

    def _claim(self, folder: Path, header: Header) -> Evaluation:
        if not lock_file(self._file, wait=False):
            raise BadInput(f"Another `eval` is writing in {folder}. Wait, or choose another --out.")
        if not self._file.tell():
            self._write(msgspec.json.encode(header) + b"\n")
        evaluation = read(folder)
        # The first release recorded a key that stood in a URL's path.
        if [redacted(s) if is_url(s) else s for s in evaluation.header.sources] != header.sources:
            raise BadInput(
                f"{folder} holds an evaluation on {', '.join(evaluation.header.sources)}. "
                "Give those sources, or choose another --out."
            )
        with (folder / FILE).open("rb") as file:
            file.seek(-1, 2)
            if file.read() != b"\n":
                self._write(b"\n")
        return evaluation

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()


def digest_of(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:10]


def _file_name(name: str) -> str:
    """A file name for a name. Different names differ even on a file system that ignores case."""
    plain = re.sub(r"[^a-z0-9_-]", "_", name.lower())[:60]
    return plain if plain == name else f"{plain}~{digest_of(name)}"
