"""How reading grows with archives and with classes on a node: `python -m benchmarks.files`."""

import argparse
import io
import random
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.timing import PROGRAM, report, time_command

NODES = 2_000
RECORD = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e.example/">
{}</rdf:RDF>"""


def write_archive(file: Path, members: int) -> None:
    """A .tar.gz of RDF/XML files, each of 60 triples."""
    chance = random.Random(0)
    with tarfile.open(file, "w:gz") as archive:
        for number in range(members):
            things = (
                f'<e:Thing rdf:about="http://e.example/{number}-{n}" e:code="{chance.randbytes(60).hex()}">'
                f"<e:size>{n}</e:size></e:Thing>\n"
                for n in range(20)
            )
            data = RECORD.format("".join(things)).encode()
            (entry := tarfile.TarInfo(f"{number}.rdf")).size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def write_classes(file: Path, each: int, *, are_shared: bool) -> None:
    """Linked nodes with `each` classes: all the same ones, or any of twice as many."""
    chance = random.Random(0)
    with file.open("w") as out:
        out.write("@prefix : <http://e.example/> .\n")
        for node in range(NODES):
            classes = range(each) if are_shared else chance.sample(range(2 * each), each)
            out.write(f":n{node} a {', '.join(f':C{n}' for n in classes)} ; :name 'n{node}' ; ")
            out.write(f":next :n{chance.randrange(NODES)} .\n")


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cases: list[tuple[str, Callable[[Path, int], None], int]] = [
        ("files in a .tar.gz", write_archive, 100),
        ("shared classes on each node", partial(write_classes, are_shared=True), 10),
        ("random classes on each node", partial(write_classes, are_shared=False), 10),
    ]
    met = []
    with tempfile.TemporaryDirectory() as folder:
        for what, write, smallest in cases:
            seconds = []
            for size in (smallest, smallest * 10, smallest * 100):
                write(file := Path(folder, "graph"), size)
                with tempfile.TemporaryDirectory(dir=folder) as home:
                    run = time_command([PROGRAM, "schema", "--no-audit", "-s", file], home, (0, 4))
                seconds.append(run.cpu_seconds)
                print(f"{size:,} {what}: {run.cpu_seconds:.1f} s of CPU, {run.gigabytes:.2f} GB", flush=True)
            met.append(report("ten times the size", seconds[2] / seconds[1], at_most=12))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
