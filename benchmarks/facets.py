"""A facet over 100,000 instances against a bare GROUP BY: `python -m benchmarks.facets`."""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path

from benchmarks.graphs import NAMESPACE, write_graph
from benchmarks.timing import report
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.tables.instances import InstanceTables

INSTANCES = 100_000
COLUMNS = {"grade": "five texts", "price": "ranges of a number", "maker": "many links"}


async def seconds(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def measure(folder: Path) -> bool:
    write_graph(file := folder / "graph.ttl", INSTANCES * 30)
    source, met = connect([spec_for(str(file))], cache=folder), []
    try:
        view = await read_view(Graph(source, await summarise(source)))
        tables = InstanceTables(view, NAMESPACE + "Product", INSTANCES)
        layout = tables.first_layout()
        await tables.page(layout)
        print(f"a page: {await seconds(tables.page(layout)):.2f} s")
        for name, kind in COLUMNS.items():
            bare = (
                f"SELECT ?v (COUNT(*) AS ?n) {{ ?s a <{NAMESPACE}Product> ; <{NAMESPACE}{name}> ?v }} "
                "GROUP BY ?v ORDER BY DESC(?n) LIMIT 100"
            )
            column = tables.columns.written(name)
            pairs = [
                (await seconds(tables.facet(layout, column)), await seconds(source.run(bare)))
                for _ in range(3)
            ]
            ratio = statistics.median(ours / theirs for ours, theirs in pairs)
            met.append(report(f"{kind}, {pairs[-1][0]:.1f} s", ratio, at_most=3))
    finally:
        await source.close()
    return all(met)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRIPLESCOPE_HOME"] = folder
        return not asyncio.run(measure(Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
