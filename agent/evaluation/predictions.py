"""Reading another system's queries: JSON Lines of id and sparql, or the TEXT2SPARQL client's answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from triplescope.agent.evaluation.questions import QUERY_KEYS, Record, query_of, records_in, text_of
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line


class Predictions(NamedTuple):
    name: str
    queries: dict[str, str]
    """By the question's id; empty where the system gave none."""
    remarks: list[str]


def read(path: Path, ids: Sequence[str], language: str = "en") -> Predictions:
    """`ids` are those of the whole benchmark."""
    queries: dict[str, str] = {}
    for record in records_in(path, ("id",)):
        if not any(key in record.fields for key in QUERY_KEYS):
            raise BadInput(f'{record.place}: it has no "sparql". Give the query, or null.')
        name, query = _id_of(record, language), query_of(record)
        if name is not None and queries.setdefault(name, query) != query:
            raise BadInput(
                f"{record.place}: the id “{one_line(name, 60)}” has another query above. Keep one."
            )
    remarks = []
    if set(queries) == set(map(str, range(len(ids)))) and list(ids) == [str(n + 1) for n in range(len(ids))]:
        queries = {str(int(name) + 1): query for name, query in queries.items()}
        remarks.append(f"The ids in {path} count from 0, so 0 is taken for the first question.")
    known = set(ids)
    unknown = [name for name in queries if name not in known]
    if unknown and len(unknown) == len(queries):
        raise BadInput(
            f"No id in {path} is that of a question. It has {_some(unknown)}, and the benchmark {_some(ids)}."
        )
    if unknown:
        remarks.append(f"{path}: {counted(len(unknown), 'id')} of no question, left out: {_some(unknown)}.")
    return Predictions(path.stem, queries, remarks)


def _id_of(record: Record, language: str) -> str | None:
    """None for an answer in another language."""
    if name := text_of(record.fields.get("id")):
        return name
    if not (qname := text_of(record.fields.get("qname"))):
        raise BadInput(f'{record.place}: it has no "id". Give that of its question.')
    name = qname.partition(":")[2]
    return name.removesuffix(f"-{language}") if name.endswith(f"-{language}") else None


def _some(names: Sequence[str]) -> str:
    return one_line(", ".join(names[:5]), 120) + (", …" if names[5:] else "")
