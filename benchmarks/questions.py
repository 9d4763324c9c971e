"""The gold queries of CK25 and Spider4SPARQL, from a folder that holds both."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from triplescope.agent.evaluation import questions


class Question(NamedTuple):
    text: str
    sparql: str


def benchmarks_in(folder: Path) -> Iterator[tuple[str, Path, list[Question]]]:
    """Yields each benchmark's name, a graph, and the questions about that graph."""
    spider = sorted(folder.glob("spider4sparql/*/questions.json"))
    for name, file in (("CK25", folder / "ck25/questions.yml"), *(("Spider4SPARQL", f) for f in spider)):
        listed = questions.read(file).questions
        yield name, file.with_name("graph.ttl"), [Question(q.text, q.sparql) for q in listed]
