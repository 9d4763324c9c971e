"""CK25's gold queries over four loopback endpoints, each as a command with an empty cache, beside Comunica.

Each engine is told the four URLs and nothing else. The endpoints' own work is not counted.
"""

import json
import shutil
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from benchmarks.endpoints import by_class, by_subject, shard_servers
from benchmarks.questions import benchmarks_in
from benchmarks.speed.doors import PROGRAM, Argv, Failed, User
from benchmarks.speed.meter import Cost
from triplescope.agent.evaluation.sharding.build import GraphIndex
from triplescope.agent.evaluation.sharding.server import ShardServer
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sparql.writer import with_declarations

_LIMIT_SECONDS = 30


class Run(NamedTuple):
    cost: Cost
    elapsed: float
    requests: int


def comparisons(data: Path, comunica: Path, every: int, user: User) -> Iterator[tuple[str, Cost, float]]:
    """For each way to split the graph: its name, our median cost, and the median of Comunica's over ours."""
    _, graph, questions = next(benchmarks_in(data))
    facts, whole = GraphIndex(graph), ox.Store()
    whole.extend(facts.quads)
    queries = [with_declarations(question.sparql, Prefixes()) for question in questions[::every]]
    program = comunica.absolute() / "node_modules/.bin/comunica-sparql"
    for split in (by_class, by_subject):
        name, pairs, right = split.__name__.replace("_", " "), [], 0
        with shard_servers(split(facts)) as servers:
            urls = [server.url for server in servers]
            for query in queries:
                rows = _rows_in(evaluate(whole, query).serialize(format=ox.QueryResultsFormat.JSON))
                ours = [*PROGRAM, "query", "--json", "-q", query, *(f"--source={url}" for url in urls)]
                theirs = [program, *(f"sparql@{url}" for url in urls), "-q", query]
                theirs += ("-t", "application/sparql-results+json")
                pair = [_run(argv, rows, servers, user) for argv in (ours, theirs)]
                right += pair[0] is not None
                if all(pair):
                    pairs.append(pair)
        if not pairs:
            raise Failed(f"No query was answered by both. Check that {program} runs.")
        print(
            f"Four endpoints, {name}: we answer {right} of {len(queries)}, and both {len(pairs)}. "
            f"Comunica takes {statistics.median(b.elapsed / a.elapsed for a, b in pairs):.1f}× our elapsed "
            f"time and {statistics.median(b.requests / a.requests for a, b in pairs):.1f}× our requests."
        )
        ratio = statistics.median(b.cost.seconds / a.cost.seconds for a, b in pairs)
        yield name, statistics.median_low(a.cost for a, _ in pairs), ratio


def _run(argv: Argv, rows: int, servers: Sequence[ShardServer], user: User) -> Run | None:
    """None if it fails, runs out of time or gives another number of rows."""
    shutil.rmtree(user.home / "cache", ignore_errors=True)
    for server in servers:
        server.requests = 0
    with suppress(Failed, ValueError, KeyError):
        started, cost = time.perf_counter(), user.run(argv, _LIMIT_SECONDS)
        run = Run(cost, time.perf_counter() - started, sum(server.requests for server in servers))
        if _rows_in(user.output.read_bytes()) == rows:
            return run
    return None


def _rows_in(reply: bytes) -> int:
    document = json.loads(reply)
    return int(document["boolean"]) if "boolean" in document else len(document["results"]["bindings"])
