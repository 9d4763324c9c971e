"""`schema` on generated files, beside sheXer: `python -m benchmarks.schema`."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import pyoxigraph as ox

from benchmarks.graphs import write_graph
from benchmarks.timing import PROGRAM, CommandRun, report, time_command

SHEXER = """
import sys
from shexer.shaper import Shaper
Shaper(graph_file_input=sys.argv[1], input_format=sys.argv[2],
    all_classes_mode=True).shex_graph(string_output=True)
"""


def cold(file: Path, statuses: tuple[int, ...] = (0,)) -> CommandRun:
    with tempfile.TemporaryDirectory(dir=file.parent) as home:
        return time_command([PROGRAM, "schema", "-s", file], home, statuses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shexer", metavar="PYTHON", help="a Python that has sheXer installed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip-large", action="store_true", help="leave out the 10M-triple file")
    arguments = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory() as folder:
        write_graph(turtle := Path(folder, "1m.ttl"), 1_000_000)
        # sheXer reads N-Triples with its own parser, which is its fastest way.
        ox.serialize(ox.parse(path=turtle), file := Path(folder, "1m.nt"), ox.RdfFormat.N_TRIPLES)
        ours = statistics.median(cold(file).seconds for _ in range(arguments.rounds))
        print(f"cold schema, 1M triples: {ours:.1f} s")
        if arguments.shexer:
            command = [arguments.shexer, "-c", SHEXER, file, "nt"]
            theirs = statistics.median(time_command(command, folder).seconds for _ in range(arguments.rounds))
            met.append(report(f"sheXer ({theirs:.1f} s) against it", theirs / ours, at_least=3))
        if not arguments.skip_large:
            write_graph(large := Path(folder, "10m.ttl"), 10_000_000)
            small, run = statistics.median(cold(turtle).seconds for _ in range(arguments.rounds)), cold(large)
            met.append(
                report(f"10M ({run.seconds:.0f} s) against 1M triples", run.seconds / small, at_most=12)
            )
            met.append(report("peak memory at 10M", run.gigabytes, at_most=2, unit=" GB"))
            loaded = time_command([PROGRAM, "query", "-s", large, "-q", "ASK {}"], folder)
            met.append(
                report(
                    f"building its store ({loaded.seconds:.0f} s)", loaded.gigabytes, at_most=2, unit=" GB"
                )
            )
            print(f"reopening that store: {time_command(loaded.command, folder).seconds:.1f} s")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
