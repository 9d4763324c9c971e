from contextlib import ExitStack

import pyoxigraph as ox
import pytest

from benchmarks.endpoints import shard_servers
from tests.conftest import PREFIXES
from tests.support.http import oxigraph_behind
from triplescope.agent.evaluation.sharding.model import read_benchmark
from triplescope.agent.evaluation.sharding.server import Faults, ShardServer


@pytest.fixture
def endpoint(serve):
    """Like most engines, it labels blank nodes afresh in each reply."""
    return lambda text, **options: serve(oxigraph_behind(PREFIXES + text, rename_blanks=True, **options))


@pytest.fixture
def served(request):
    def start(folder, **faults):
        servers = [ShardServer(folder, shard, Faults(**faults)) for shard in read_benchmark(folder).shards]
        for server in servers:
            request.addfinalizer(server.close)
        return servers

    return start


@pytest.fixture
def served_texts():
    """Endpoints that describe themselves, as other engines need."""
    with ExitStack() as stack:

        def start(*texts):
            shards = [list(ox.parse(PREFIXES + text, ox.RdfFormat.TURTLE)) for text in texts]
            return [server.url for server in stack.enter_context(shard_servers(shards))]

        yield start
