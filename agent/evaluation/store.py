"""An evaluation's folder: one file that only grows, and a session for each trial."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from triplescope.agent.evaluation.records import (
    FORMAT,
    VERSION,
    AnyEntry,
    Gold,
    Header,
    Judged,
    Named,
    Setup,
    Trial,
)
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import lock_file

FILE = "evaluation.jsonl"
_ENTRY: msgspec.json.Decoder[AnyEntry] = msgspec.json.Decoder(AnyEntry)
Key = tuple[str, str, int]


@dataclass
class Evaluation:
    """A fold over the entries. Of two for one thing, the later holds."""

    folder: Path
    header: Header
    setups: dict[str, Setup] = field(default_factory=dict)
    golds: dict[str, Gold] = field(default_factory=dict)
    trials: dict[Key, Trial] = field(default_factory=dict)
    judged: dict[Key, Judged] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    damaged: int = 0

    def apply(self, entry: AnyEntry) -> None:
        match entry:
            case Setup():
                self.setups[entry.name] = entry
            case Gold():
                self.golds[entry.question.id] = entry
            case Named():
                self.prefixes |= entry.prefixes
                self.labels |= entry.labels
            case Trial() if entry.condition in self.setups and entry.id in self.golds:
                self.trials[entry.key] = entry
                self.judged.pop(entry.key, None)
            case Judged():
                self.judged[entry.condition, entry.id, entry.run] = entry

    def trials_of(self, condition: str) -> list[Trial]:
        """In the benchmark's order, however they finished."""
        places = {name: place for place, name in enumerate(self.golds)}
        own = (trial for trial in self.trials.values() if trial.condition == condition and trial.id in places)
        return sorted(own, key=lambda trial: (places[trial.id], trial.run))

    def only(self, conditions: list[str], ids: list[str]) -> "Evaluation":
        return replace(
            self,
            setups={name: self.setups[name] for name in conditions},
            golds={name: self.golds[name] for name in ids if name in self.golds},
        )

    def session_of(self, trial: Trial) -> Path | None:
        """An evaluation may come from anyone, so it can point only into its own folder."""
        path = (self.folder / trial.session).resolve()
        return path if trial.session and path.is_relative_to(self.folder.resolve()) else None


def read(path: Path) -> Evaluation:
    """`path` is the folder, or its file. A line that was cut short or damaged is skipped."""
    file = path / FILE if path.is_dir() else path
    try:
        with file.open("rb") as lines:
            evaluation = Evaluation(file.parent, _header(lines.readline(1_000_000), file))
            for line in filter(bytes.strip, lines):
                try:
                    evaluation.apply(_ENTRY.decode(line))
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
    """Holds the folder's lock, and writes each entry at once, so an interrupt loses no finished trial."""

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

    def append(self, entry: AnyEntry) -> None:
        self._write(msgspec.json.encode(entry) + b"\n")
        self.evaluation.apply(entry)

    def new_session(self, condition: str, question_id: str, run: int) -> str:
        """The relative path for a trial's session. That of an attempt that did not finish gives way."""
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
        if evaluation.header.sources != header.sources:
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
    """Names that differ stay apart, even on a file system that ignores case."""
    plain = re.sub(r"[^a-z0-9_-]", "_", name.lower())[:60]
    return plain if plain == name else f"{plain}~{digest_of(name)}"
