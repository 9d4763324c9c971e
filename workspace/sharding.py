"""Splitting a workspace's graph into a federated benchmark, and serving the shards."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.sharding.model import Benchmark, read_benchmark
from triplescope.agent.evaluation.sharding.server import Faults, ShardServer
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.spec import SourceSpec
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

MAX_PARTS = 64


def shard(
    workspace: Workspace, question_file: Path, out: Path, *, parts: int, language: str, kg: str | None
) -> Benchmark:
    """Writes the shards to `out`. With `kg`, only the questions about that graph count."""
    from triplescope.agent.evaluation.sharding.build import GoldQuery, build  # Defers pyoxigraph.

    graph, *others = workspace.specs
    if others or graph.kind not in ("file", "demo"):
        raise BadInput("Sharding needs one graph, in a file or a folder. Download it, and give its path.")
    if not 2 <= parts <= MAX_PARTS:
        raise BadInput(f"--parts must be from 2 to {MAX_PARTS}.")
    asked = questions.read(question_file, language).questions
    if kg:
        asked = questions.about(asked, kg)
    else:
        (asked,) = questions.by_graph(asked, [graph.name]).values()
    golds = [GoldQuery(q.id, q.text, q.sparql, q.prefixes, q.is_ordered) for q in asked]
    return build(graph.path, golds, out, parts)


@contextmanager
def serving(
    folder: Path, faults: Faults, faulty: Collection[str], first_port: int | None
) -> Iterator[list[SourceSpec]]:
    """Serves each shard on loopback, and gives the endpoints. If `faulty` names none, all have the faults."""
    shards = read_benchmark(folder).shards
    names = [part.name for part in shards]
    if unknown := set(faulty) - set(names):
        raise BadInput(f"There is no shard named “{min(unknown)}”. Use one of: {', '.join(names)}.")
    with ExitStack() as stack:
        endpoints = []
        for place, part in enumerate(shards):
            its_faults = faults if part.name in (faulty or names) else Faults()
            port = first_port + place if first_port else 0
            server = stack.enter_context(closing(ShardServer(folder, part, its_faults, port)))
            endpoints.append(SourceSpec(part.name, server.url, part.description))
        yield endpoints


@contextmanager
def in_catalog(home: Home, endpoints: list[SourceSpec]) -> Iterator[None]:
    """Keeps the endpoints in the catalog meanwhile. One that the user has since edited stays."""
    home.catalog.add(endpoints)
    try:
        yield
    finally:
        home.catalog.remove(spec.name for spec in endpoints if spec in home.catalog.entries())
