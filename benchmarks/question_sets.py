"""The sets of questions that form mode is measured on, and their command-line options."""

import argparse
import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from triplescope.agent.evaluation import questions

CURATED = Path(__file__).with_name("curated")
TIDY = ("geo", "northwind", "humans", "airroutes")
SETS = ("open", "locked", "tidy", "ck25", "building")


class Question(NamedTuple):
    id: str
    text: str
    sparql: str
    """Empty if the graph cannot answer."""
    same_as: str = ""
    """For a translation, the id of the question in English."""


def set_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder with ck25/, questions/ and real/building/")
    parser.add_argument("graphs", type=Path, help="the folder with NAME.ttl for each of curated/graphs.toml")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["open"])
    parser.add_argument("--only", nargs="+", default=[], help="graphs' names or questions' ids")
    parser.add_argument("--sample", type=int, default=25, help="the most questions from one graph")
    parser.add_argument("--show", action="store_true", help="print each question, except the locked ones")


def graphs_of(name: str, arguments: argparse.Namespace) -> Iterator[tuple[str, Path, list[Question]]]:
    """Each graph of a set: its name, its file, and a seeded sample of its questions."""
    for graph, file, listed in _all_of(name, arguments.data, arguments.graphs):
        sample = Random(0).sample(listed, min(len(listed), arguments.sample))
        only = arguments.only
        if kept := [q for q in listed if q in sample and (not only or graph in only or q.id in only)]:
            yield graph, file, kept


def _all_of(name: str, data: Path, graphs: Path) -> Iterator[tuple[str, Path, list[Question]]]:
    if name in ("open", "locked"):
        about = tomllib.loads((CURATED / "graphs.toml").read_text(encoding="utf-8"))
        for file in sorted((CURATED / name).glob("*.csv")):
            if about[file.stem].get("is_spent"):
                continue
            rows = [record.fields for record in questions.records_in(file, ("question",))]
            listed = [Question(row["id"], row["question"], row["query"], row["same_as"]) for row in rows]
            yield file.stem, graphs / f"{file.stem}.ttl", listed
        return
    files = {
        "tidy": [data / "questions" / graph / "questions.csv" for graph in TIDY],
        "ck25": [data / "ck25/questions.yml"],
        "building": [data / "real/building/questions.csv"],
    }
    for file in files[name]:
        graph = file.parent.name
        listed = [Question(f"{graph}-{q.id}", q.text, q.sparql) for q in questions.read(file).questions]
        yield graph, file.with_name("graph.ttl"), listed
