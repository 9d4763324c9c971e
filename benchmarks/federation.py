"""CK25's gold queries over four endpoints, beside Comunica: `python -m benchmarks.federation DATA COMUNICA`.

Each engine is told the four URLs and nothing else. The endpoints count the requests and the bytes.
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import pyoxigraph as ox

from benchmarks.questions import benchmarks_in
from benchmarks.timing import PROGRAM, report
from triplescope.agent.evaluation.sharding.build import GraphIndex, split
from triplescope.agent.evaluation.sharding.model import Rule, Shard
from triplescope.agent.evaluation.sharding.server import Faults, ShardServer
from triplescope.grounding.connect import connect
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sparql.writer import with_declarations

PV = "http://ld.company.org/prod-vocab/"
JSON = "application/sparql-results+json"
SHARDS = 4


class Cost(NamedTuple):
    seconds: float
    requests: int
    bytes: int
    rows: int | None
    """None if it failed or ran out of time."""


def by_class(facts: GraphIndex) -> list[list[ox.Quad]]:
    rules = [Rule("class", (PV + "Hardware", PV + other)) for other in ("Employee", "Supplier")]
    return list(split(facts, rules, 1).values())


def by_subject(facts: GraphIndex) -> list[list[ox.Quad]]:
    """Splits the graph by subject. That is the hardest case, as every endpoint holds every property."""
    shards = defaultdict(list)
    for quad in facts.quads:
        shards[zlib.crc32(str(quad.subject).encode()) % SHARDS].append(quad)
    return list(shards.values())


@contextmanager
def shard_servers(shards: Sequence[list[ox.Quad]]) -> Iterator[list[ShardServer]]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "void.ttl").touch()
        servers = []
        for number, quads in enumerate(shards):
            shard = Shard(str(number), "base", "", len(quads), f"{number}.nt", "void.ttl")
            ox.serialize(quads, Path(folder, shard.file))
            servers.append(stack.enter_context(closing(ShardServer(Path(folder), shard, Faults()))))
        yield servers


def cost_of(servers: Sequence[ShardServer], run: Callable[[], int | None]) -> Cost:
    for server in servers:
        server.requests = server.bytes = 0
    started, rows = time.perf_counter(), run()
    seconds = time.perf_counter() - started
    return Cost(seconds, sum(s.requests for s in servers), sum(s.bytes for s in servers), rows)


def rows_in(reply: bytes) -> int | None:
    with suppress(ValueError, KeyError):
        document = json.loads(reply)
        return int(document["boolean"]) if "boolean" in document else len(document["results"]["bindings"])
    return None


def command(argv: Sequence[str | Path], seconds: float) -> int | None:
    with tempfile.TemporaryDirectory() as home, suppress(subprocess.SubprocessError):
        environment = os.environ | {"TRIPLESCOPE_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
        ran = subprocess.run(argv, env=environment, capture_output=True, timeout=seconds, check=True)
        return rows_in(ran.stdout)
    return None


def ours_cold(servers: Sequence[ShardServer], query: str, seconds: float) -> Cost:
    argv = [PROGRAM, "query", "--json", "-q", query, *(f"--source={server.url}" for server in servers)]
    return cost_of(servers, lambda: command(argv, seconds))


def comunica_cold(servers: Sequence[ShardServer], query: str, programs: Path, seconds: float) -> Cost:
    argv = [programs / "comunica-sparql", *(f"sparql@{s.url}" for s in servers), "-q", query, "-t", JSON]
    return cost_of(servers, lambda: command(argv, seconds))


def ours_warm(servers: Sequence[ShardServer], queries: Sequence[str]) -> list[Cost]:
    """The second run of each query in one process, as in the workbench."""
    with asyncio.Runner() as runner:
        source = connect([spec_for(server.url) for server in servers])

        def run(query: str) -> int:
            result = runner.run(source.run(query))
            return int(bool(result.boolean)) + len(result.rows)

        costs = [[cost_of(servers, lambda q=query: run(q)) for _ in range(2)][1] for query in queries]
        runner.run(source.close())
    return costs


@contextmanager
def comunica_server(programs: Path, urls: Sequence[str]) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # Its command has no option for the address, and would listen on all of them.
    script = Path(__file__).with_name("comunica.cjs")
    argv = ["node", script, programs.parent, str(port), *urls]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout is not None
            if not process.stdout.readline():
                raise RuntimeError(f"Comunica did not start from {programs}")
            yield f"http://127.0.0.1:{port}/sparql"
        finally:
            process.kill()


def comunica_warm(servers: Sequence[ShardServer], queries: Sequence[str], programs: Path) -> list[Cost]:
    with comunica_server(programs, [server.url for server in servers]) as url, httpx.Client() as client:

        def run(query: str) -> int | None:
            return rows_in(client.post(url, data={"query": query}, timeout=None).content)

        return [[cost_of(servers, lambda q=query: run(q)) for _ in range(2)][1] for query in queries]


def report_comparison(way: str, ours: Sequence[Cost], theirs: Sequence[Cost], target: float) -> bool:
    met = []
    for figure, unit in (("requests", ""), ("seconds", " s")):
        pairs = [(getattr(a, figure), getattr(b, figure)) for a, b in zip(ours, theirs, strict=True)]
        medians = ", ".join(f"{statistics.median(side):.3g}{unit}" for side in zip(*pairs, strict=True))
        ratio = statistics.median(b / a for a, b in pairs)
        met.append(report(f"  {way}, {figure} (ours, Comunica's: {medians})", ratio, at_least=target))
    return all(met)


def two_hops(servers: Sequence[ShardServer], facts: GraphIndex) -> bool:
    employee = min(map(str, facts.instances[PV + "Employee"]))
    hops = (f"<{PV}hasManager> ?x . ?x <{PV}email> ?y", "?p ?x . ?x ?q ?y")
    costs = [ours_cold(servers, f"SELECT * {{ {employee} {each} }}", 60) for each in hops]
    assert all(cost.rows for cost in costs)
    names = ("named", "any")
    return all(
        report(f"  two hops by {name} properties", cost.bytes / 1e3, at_most=100, unit=" kB")
        for name, cost in zip(names, costs, strict=True)
    )


def measure(servers: Sequence[ShardServer], expected: dict[str, int], programs: Path, seconds: float) -> bool:
    """The ratios are medians over the queries that Comunica answers with the right number of rows."""
    ours = {query: ours_cold(servers, query, seconds) for query in expected}
    theirs = {query: comunica_cold(servers, query, programs, seconds) for query in expected}
    for name, costs in (("ours", ours), ("Comunica", theirs)):
        right = sum(costs[query].rows == rows for query, rows in expected.items())
        failed = sum(cost.rows is None for cost in costs.values())
        print(f"  {name}: {right} of {len(expected)} right, {failed} failed or over {seconds:g} s")
    both = [query for query, rows in expected.items() if theirs[query].rows == rows]
    if not both:
        sys.exit(f"Comunica answered nothing. Check that {programs / 'comunica-sparql'} runs.")
    is_met = report_comparison("cold", [ours[query] for query in both], [theirs[query] for query in both], 3)
    report_comparison("warm", ours_warm(servers, both), comunica_warm(servers, both, programs), 10)
    return is_met and all(ours[query].rows == rows for query, rows in expected.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/")
    parser.add_argument("comunica", type=Path, help="where @comunica/query-sparql is installed")
    parser.add_argument("--seconds", type=float, default=20, help="the limit for one query")
    arguments = parser.parse_args()
    _, graph, questions = next(benchmarks_in(arguments.data))
    facts, whole = GraphIndex(graph), ox.Store()
    whole.extend(facts.quads)
    queries = [with_declarations(question.sparql, Prefixes()) for question in questions]
    expected = {q: rows_in(evaluate(whole, q).serialize(format=ox.QueryResultsFormat.JSON)) for q in queries}
    programs, met = arguments.comunica.absolute() / "node_modules/.bin", []
    for partition in (by_class, by_subject):
        print(partition.__name__.replace("_", " "), flush=True)
        with shard_servers(partition(facts)) as servers:
            met += (two_hops(servers, facts), measure(servers, expected, programs, arguments.seconds))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
