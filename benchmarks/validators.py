"""SHACL validators on the W3C suite and on a generated graph: `python -m benchmarks.validators TESTS`.

TESTS is data-shapes-test-suite/tests of github.com/w3c/data-shapes.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyoxigraph as ox

from benchmarks.graphs import write_graph
from benchmarks.shacl_suite import cases, verdict_of
from benchmarks.timing import PROGRAM


def by_pyshacl(data: str, shapes: str) -> str:
    import pyshacl

    options = {"data_graph_format": "nt", "shacl_graph_format": "nt", "serialize_report_graph": "nt"}
    return pyshacl.validate(data, shacl_graph=shapes, **options)[1].decode()


def by_pyrudof(data: str, shapes: str) -> str:
    import pyrudof

    rudof = pyrudof.Rudof(pyrudof.RudofConfig())
    rudof.read_data(Path(data), pyrudof.RDFFormat.NTriples)
    rudof.read_shacl(Path(shapes), pyrudof.ShaclFormat.NTriples)
    rudof.validate_shacl()
    return rudof.serialize_shacl_validation_results(pyrudof.ResultShaclValidationFormat.Turtle)


def by_shacl(data: str, shapes: str) -> str:
    import shacl

    return shacl.Shapes.from_file(shapes).validate_file(data).turtle


VALIDATORS = {"pyshacl": by_pyshacl, "pyrudof": by_pyrudof, "shacl": by_shacl}


def as_ntriples(file: Path, copy: Path) -> str:
    ox.serialize(ox.parse(path=file, base_iri=file.as_uri()), copy, ox.RdfFormat.N_TRIPLES)
    return str(copy)


def failures(name: str, tests: Path, folder: Path) -> tuple[int, list[str]]:
    wrong, every = [], list(cases(tests))
    for case in every:
        data = as_ntriples(case.data, folder / "data.nt")
        shapes = data if case.shapes == case.data else as_ntriples(case.shapes, folder / "shapes.nt")
        try:
            verdict = verdict_of(VALIDATORS[name](data, shapes))
        except BaseException:  # A Rust panic is no Exception.
            verdict = None
        if verdict != case.expected:
            wrong.append(case.name)
    return len(every), wrong


def cost(name: str, data: str, shapes: str) -> str:
    script = f"from benchmarks.validators import *; VALIDATORS[{name!r}]({data!r}, {shapes!r})"
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", script]).pid, 0)
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return "failed" if status else f"{usage.ru_utime + usage.ru_stime:.1f} CPU-seconds, {gigabytes:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path)
    parser.add_argument("--triples", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_graph(graph := folder / "graph.ttl", arguments.triples)
        with (inferred := folder / "inferred.ttl").open("w") as out:
            command = [PROGRAM, "schema", "-s", graph, "--format", "shacl"]
            subprocess.run(command, stdout=out, env=os.environ | {"TRIPLESCOPE_HOME": name}, check=True)
        data, shapes = as_ntriples(graph, folder / "graph.nt"), as_ntriples(inferred, folder / "inferred.nt")
        # Timed first: a child's peak memory starts from this process's.
        costs = {name: cost(name, data, shapes) for name in filter(importlib.util.find_spec, VALIDATORS)}
        for validator, spent in costs.items():
            print(f"{validator}: {spent}")
            for part in ("core", "sparql"):
                total, wrong = failures(validator, arguments.tests / part, folder)
                print(f"  {part}: {total - len(wrong)} of {total}  {' '.join(wrong)}", flush=True)


if __name__ == "__main__":
    main()
