"""CK25 split over four loopback endpoints, and Comunica as an endpoint in front of some."""

import socket
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pyoxigraph as ox

from triplescope.agent.evaluation.sharding.build import GraphIndex, split
from triplescope.agent.evaluation.sharding.model import Rule, Shard
from triplescope.agent.evaluation.sharding.server import Faults, ShardServer

PV = "http://ld.company.org/prod-vocab/"
SHARDS = 4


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
