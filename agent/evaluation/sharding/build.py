"""Building a sharded benchmark from a graph and its questions."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyoxigraph as ox

from triplescope.agent.evaluation.sharding import split as describing
from triplescope.agent.evaluation.sharding.model import (
    FORMAT_VERSION,
    MANIFEST,
    Benchmark,
    Shard,
    ShardedQuestion,
    read_benchmark,
)
from triplescope.agent.evaluation.sharding.rules import (
    Facts,
    TriplePattern,
    applicable_rules,
    candidates,
    kinds_of,
    minimum_cover,
    triple_patterns,
)
from triplescope.agent.evaluation.sharding.split import Place, split
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import to_ntriples
from triplescope.grounding.sources.catalog import Catalog
from triplescope.grounding.sparql.parser.queries import parse
from triplescope.grounding.sparql.prologue import with_declarations

CATALOG = "catalog.toml"


class Gold(NamedTuple):
    id: str
    question: str
    sparql: str
    prefixes: Mapping[str, str] = {}
    """Those that its benchmark lets a query use without declaring them."""
    is_ordered: bool = False


def build(graph: Path, questions: Sequence[Gold], out: Path, parts: int = 2) -> Benchmark:
    earlier = _earlier_files(out)
    facts = Facts(graph)
    questions = [_declared(gold, facts) for gold in questions]
    patterns = [_patterns_of(gold.sparql) for gold in questions]
    applicable = [applicable_rules(each, facts) for each in patterns]
    rules, is_minimal = minimum_cover(list(map(candidates, applicable)))
    if not rules:
        raise BadInput(
            f"No rule applies to any question: none has a query that parses and uses the terms of {graph}. "
            "Check that the questions are about this graph."
        )
    placed = split(facts, rules, parts)
    names = describing.names_of(placed)
    stores = {names[place]: _store_of(quads) for place, quads in placed.items()}
    sharded = []
    for gold, own, options in zip(questions, patterns, applicable, strict=True):
        holders = [name for name, store in stores.items() if any(_matches(store, pattern) for pattern in own)]
        covering = [place for place, rule in enumerate(rules) if rule in candidates(options)]
        sharded.append(
            ShardedQuestion(*gold[:3], kinds_of(options), covering, len(holders), holders, gold.is_ordered)
        )
    out.mkdir(parents=True, exist_ok=True)
    # Written aside first, so that a failure leaves an earlier benchmark as it was.
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        draft = Path(scratch)
        shards = _write_shards(draft, placed, names, facts, parts)
        benchmark = Benchmark(FORMAT_VERSION, rules, is_minimal, shards, sharded)
        Catalog(draft / CATALOG).add(
            SourceSpec(shard.name, shard.file, shard.description) for shard in shards
        )
        (draft / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(benchmark)) + b"\n")
        for file in earlier:
            file.unlink(missing_ok=True)
        for name in (*(path for shard in shards for path in (shard.file, shard.void)), CATALOG, MANIFEST):
            (out / name).parent.mkdir(exist_ok=True)
            shutil.move(draft / name, out / name)
    return benchmark


def _earlier_files(out: Path) -> list[Path]:
    if (out / MANIFEST).exists():
        return [out / path for shard in read_benchmark(out).shards for path in (shard.file, shard.void)]
    if out.exists() and (
        not out.is_dir() or any((out / name).exists() for name in ("shards", "void", CATALOG))
    ):
        raise BadInput(
            f"Writing to {out} would replace files that are not a benchmark's. Choose another --out."
        )
    return []


def _declared(gold: Gold, facts: Facts) -> Gold:
    """A served shard has no prefixes to lend, as the file had."""
    return gold._replace(sparql=with_declarations(gold.sparql, Prefixes({**gold.prefixes, **facts.prefixes})))


def _patterns_of(sparql: str) -> list[TriplePattern]:
    parsed = parse(sparql)
    is_readable = parsed.query and not any(problem.code != "grouping" for problem in parsed.errors)
    return triple_patterns(parsed.query) if parsed.query and is_readable else []


def _store_of(quads: Sequence[ox.Quad]) -> ox.Store:
    store = ox.Store()
    store.extend(quads)
    return store


def _matches(store: ox.Store, pattern: TriplePattern) -> bool:
    terms = (to_ntriples(term) if term else f"?v{place}" for place, term in enumerate(pattern))
    try:
        return bool(store.query(f"ASK {{ {' '.join(terms)} }}", use_default_graph_as_union=True))
    except SyntaxError:
        return False


def _write_shards(
    folder: Path, placed: Mapping[Place, list[ox.Quad]], names: Mapping[Place, str], facts: Facts, parts: int
) -> list[Shard]:
    subjects: dict[str, set[object]] = {names[p]: {q.subject for q in quads} for p, quads in placed.items()}
    (folder / "shards").mkdir()
    (folder / "void").mkdir()
    shards = []
    for place, quads in placed.items():
        has_graphs = any(not isinstance(quad.graph_name, ox.DefaultGraph) for quad in quads)
        name, syntax = names[place], ox.RdfFormat.TRIG if has_graphs else ox.RdfFormat.TURTLE
        sentence = describing.sentence(place, quads, facts, parts)
        shard = Shard(
            name,
            place.kind,
            sentence,
            len(quads),
            f"shards/{name}.{syntax.file_extension}",
            f"void/{name}.ttl",
        )
        ox.serialize(quads, folder / shard.file, syntax, prefixes=facts.prefixes)
        (folder / shard.void).write_text(
            describing.void_of(name, sentence, quads, subjects), encoding="utf-8"
        )
        shards.append(shard)
    return shards
