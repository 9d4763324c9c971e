"""The gold queries of CK25 and Spider4SPARQL, from a folder that holds both."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml


class Question(NamedTuple):
    text: str
    sparql: str


def benchmarks_in(folder: Path) -> Iterator[tuple[str, Path, list[Question]]]:
    """The benchmark's name, a graph, and its questions."""
    listed = yaml.safe_load((folder / "ck25/questions.yml").read_text())["questions"]
    yield (
        "CK25",
        folder / "ck25/graph.ttl",
        [Question(q["question"]["en"], q["query"]["sparql"]) for q in listed],
    )
    for file in sorted(folder.glob("spider4sparql/*/questions.json")):
        questions = [Question(q["question"], q["query"]) for q in json.loads(file.read_text())]
        yield "Spider4SPARQL", file.with_name("graph.ttl"), questions
