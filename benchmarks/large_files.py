"""Large files against small ones, a release and bare Oxigraph: `python -m benchmarks.large_files`."""

import argparse
import gzip
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyoxigraph as ox

from benchmarks.graphs import write_graph
from benchmarks.terminal import Terminal
from benchmarks.timing import PROGRAM, CommandRun, app_environment, report, time_command

BULK_LOAD = """
import sys, pyoxigraph
store = pyoxigraph.Store(sys.argv[1])
store.bulk_load(path=sys.argv[2])
print(store.query("ASK { ?s ?p ?o }"))
"""


class Trials:
    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self._folder, self._arguments = folder, arguments

    def first_view(self) -> bool:
        def seconds(file: Path, class_name: str) -> float:
            with tempfile.TemporaryDirectory(dir=self._folder) as home:
                settings = app_environment(home)
                with Terminal([str(PROGRAM), str(file)], env=os.environ | settings) as terminal:
                    return terminal.wait_for(class_name)

        small = self._arguments.data / "ck25" / "graph.ttl"
        met = [
            self._compare(
                f"the classes of {file.name} on screen, against CK25's",
                lambda file=file: seconds(file, "Person"),
                lambda: seconds(small, "Hardware"),
                at_most=3,
            )
            for file in (self._graph(5, "nt"), self._graph(5, "ttl"))
        ]
        return all(met)

    def schema(self) -> bool:
        met = [
            self._compare(
                f"the release's cold schema of {file.name}, against ours",
                lambda file=file: self._cold(self._arguments.release, "schema", "-s", file).seconds,
                lambda file=file: self._cold(PROGRAM, "schema", "-s", file).seconds,
                at_least=1.6,
            )
            for file in (self._graph(1, syntax) for syntax in ("nt", "nt.gz", "ttl", "folder"))
        ]
        return all(met)

    def first_query(self) -> bool:
        file, store = self._graph(5, "nt"), self._folder / "store"
        ours = self._cold(PROGRAM, "query", "-s", file, "-q", "ASK { ?s ?p ?o }")
        bare = self._cold(sys.executable, "-c", BULK_LOAD, store, file)
        shutil.rmtree(store)
        what = (
            f"first query, {ours.seconds:.0f} s in {ours.gigabytes:.2f} GB, against a bulk load in "
            f"{bare.gigabytes:.2f} GB"
        )
        return report(what, ours.seconds / bare.seconds, at_most=1.2)

    def growth(self) -> bool:
        small, large = (self._cold(PROGRAM, "schema", "-s", self._graph(size, "nt")) for size in (5, 20))
        met = [
            report(
                f"schema of 20M, {large.seconds:.0f} s, against 5M", large.seconds / small.seconds, at_most=5
            ),
            report("its memory", large.gigabytes, at_most=2, unit=" GB"),
        ]
        stored = self._cold(PROGRAM, "query", "-s", self._graph(20, "nt"), "-q", "ASK { ?s ?p ?o }")
        return report(
            f"building its store, {stored.seconds:.0f} s", stored.gigabytes, at_most=2, unit=" GB"
        ) and all(met)

    def _compare(
        self, what: str, over: Callable[..., float], under: Callable[..., float], **target: float
    ) -> bool:
        pairs = [(over(), under()) for _ in range(self._arguments.rounds)]
        times = " and ".join(f"{statistics.median(side):.1f} s" for side in zip(*pairs, strict=True))
        return report(f"{what}, {times}", statistics.median(a / b for a, b in pairs), unit="×", **target)

    def _cold(self, *command: str | Path) -> CommandRun:
        with tempfile.TemporaryDirectory(dir=self._folder) as home:
            return time_command(command, home)

    def _graph(self, millions: int, syntax: str) -> Path:
        if not (file := self._folder / f"{millions}m.{syntax}").exists():
            if syntax == "ttl":
                write_graph(file, millions * 1_000_000)
            elif syntax == "folder":
                statements = re.split(r"(?<=\.\n)", self._graph(millions, "ttl").read_text())
                prefixes = [text for text in statements if text.startswith("@prefix")]
                file.mkdir()
                for number in range(200):
                    (file / f"{number}.ttl").write_text("".join(prefixes + statements[number::200]))
            elif syntax == "nt":
                ox.serialize(ox.parse(path=self._graph(millions, "ttl")), file, ox.RdfFormat.N_TRIPLES)
            else:
                file.write_bytes(gzip.compress(self._graph(millions, "nt").read_bytes(), 6))
        return file


def main() -> int:
    trials = ("first_view", "schema", "first_query", "growth")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with ck25/graph.ttl")
    parser.add_argument("release", help="the command of the release to compare with")
    parser.add_argument("--only", choices=trials, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the generated files here; they take 4 GB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runner = Trials(arguments.folder or Path(folder), arguments)
        met = [getattr(runner, name)() for name in arguments.only or trials]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
