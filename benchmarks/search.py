"""Search as you type on 1M triples, and with two letters swapped: `python -m benchmarks.search`."""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.graphs import write_graph
from benchmarks.timing import report
from triplescope.grounding.common.matching import swaps
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import search
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.search.embedding import OFF, ranker_from
from triplescope.grounding.sources.local import LocalSource

NAMES = 200


async def measure(folder: Path, embeddings: str) -> bool:
    chance = random.Random(0)
    names = chance.sample(write_graph(file := folder / "1m.ttl", 1_000_000), NAMES)
    source = LocalSource("1m", [spec_for(str(file))], cache=folder)
    try:
        started = time.perf_counter()
        await source.index()
        print(f"summary and index: {time.perf_counter() - started:.1f} s")
        graph = Graph(source, await source.summary(), ranker_from(embeddings, folder, waits=True))
        print(f"classes and properties: {(await search(graph, 'first')).lexical or 'with embeddings'}")
        milliseconds, found = [], 0
        for name in names:
            slip = chance.choice([text for text in swaps(name) if text != name])
            # Every key press, of the name and of the name with a slip in it.
            for text in (typed[:length] for typed in (name, slip) for length in range(1, len(name) + 1)):
                started = time.perf_counter()
                hits = (await search(graph, text)).hits
                milliseconds.append((time.perf_counter() - started) * 1_000)
            found += name in [hit.label for hit in hits[:5]]
    finally:
        await source.close()
    print(f"{len(milliseconds):,} key presses, median {statistics.median(milliseconds):.1f} ms")
    is_fast = report("95th percentile", statistics.quantiles(milliseconds, n=20)[-1], at_most=50, unit=" ms")
    return report("swapped names in the top five", 100 * found / NAMES, at_least=95, unit="%") and is_fast


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", metavar="FOLDER", default=OFF, help="also search by meaning")
    with tempfile.TemporaryDirectory() as folder:
        return not asyncio.run(measure(Path(folder), parser.parse_args().embeddings))


if __name__ == "__main__":
    sys.exit(main())
