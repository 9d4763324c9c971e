"""Puts each shard of a benchmark on an endpoint of its own, until it is interrupted."""

import signal
import sys
import threading
from argparse import Namespace
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from triplescope.agent.evaluation.sharding.model import read_benchmark
from triplescope.agent.evaluation.sharding.server import Faults, ShardServer
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.catalog import Catalog
from triplescope.workspace.home import Home


def run(arguments: Namespace, home: Home) -> int:
    folder = Path(arguments.folder)
    shards = read_benchmark(folder).shards
    names = [shard.name for shard in shards]
    if unknown := set(arguments.faulty) - set(names):
        raise BadInput(f"There is no shard named “{min(unknown)}”. Use one of: {', '.join(names)}.")
    faults = Faults(arguments.latency / 1000, arguments.row_cap, arguments.failure_rate, arguments.seed)
    stopped = threading.Event()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: stopped.set()))
        specs = []
        for place, shard in enumerate(shards):
            own = faults if shard.name in (arguments.faulty or names) else Faults()
            port = arguments.port + place if arguments.port else 0
            server = stack.enter_context(closing(ShardServer(folder, shard, own, port)))
            specs.append(SourceSpec(shard.name, server.url, shard.description))
        if arguments.add:
            _add_while_serving(home.catalog, specs, stack)
        if arguments.json:
            print_json(
                {
                    "endpoints": [
                        {"name": s.name, "url": s.location, "description": s.description} for s in specs
                    ]
                }
            )
        else:
            print_lines(f"{spec.name}\t{spec.location}" for spec in specs)
        sys.stdout.flush()
        warn(f"Serving {counted(len(specs), 'shard')}. Stop with ctrl+c.")
        stopped.wait()
    return Exit.DONE


def _add_while_serving(catalog: Catalog, specs: list[SourceSpec], stack: ExitStack) -> None:
    catalog.add(specs)
    stack.callback(lambda: catalog.remove(spec.name for spec in specs if spec in catalog.entries()))
