"""A sharded benchmark, as `benchmark.json` stores it."""

from pathlib import Path
from typing import Literal

import msgspec

from triplescope.grounding.common.errors import BadInput

FORMAT_VERSION = 1
MANIFEST = "benchmark.json"
RuleKind = Literal["class", "horizontal", "predicate"]


class Rule(msgspec.Struct, frozen=True, order=True):
    """Two classes or two predicates go to different shards, or a class's instances go to several."""

    kind: RuleKind
    terms: tuple[str, ...]


class Shard(msgspec.Struct, frozen=True):
    name: str
    kind: Literal["class", "horizontal", "predicate", "base"]
    description: str
    triples: int
    file: str
    void: str
    """Both are relative to the benchmark's folder."""


class ShardedQuestion(msgspec.Struct, frozen=True):
    id: str
    question: str
    sparql: str
    applicable: list[RuleKind]
    rules: list[int]
    """The places, among the chosen rules, of those that cover it."""
    fan_out: int
    shards: list[str]
    """Those with a match for at least one of its triple patterns."""
    ordered: bool = False
    """Whether the order of its rows counts."""


class Benchmark(msgspec.Struct, frozen=True):
    version: int
    rules: list[Rule]
    is_minimal: bool
    """Whether the solver proved that no fewer rules would do."""
    shards: list[Shard]
    questions: list[ShardedQuestion]


def read_benchmark(folder: Path) -> Benchmark:
    file = folder / MANIFEST
    try:
        document = msgspec.json.decode(file.read_bytes(), type=dict[str, object])
        if isinstance(version := document.get("version"), int) and version > FORMAT_VERSION:
            raise BadInput(
                f"{file} is of version {version}, newer than this program reads. Upgrade Triplescope."
            )
        benchmark = msgspec.convert(document, Benchmark)
    except OSError:
        raise BadInput(
            f"{folder} has no readable {MANIFEST}. Give a folder that `triplescope shard` wrote."
        ) from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is damaged ({error}). Run `triplescope shard` again.") from None
    for path in (Path(path) for shard in benchmark.shards for path in (shard.file, shard.void)):
        if path.is_absolute() or ".." in path.parts:
            raise BadInput(f"{file} names a file outside its folder. Run `triplescope shard` again.")
    return benchmark
