"""Reads a benchmark's questions (TEXT2SPARQL, Spider4SPARQL, QALD, TogoMCP or CSV) and predicted queries."""

import csv
import io
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from triplescope.agent.evaluation import marked
from triplescope.agent.evaluation.store import Question
from triplescope.agent.settings import checked_question
from triplescope.grounding.common import csvfile, yamlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import lock_file, plain_key, read_text, user_path, write_atomically
from triplescope.grounding.common.text import counted, one_line, well_formed
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.results import sparql_json
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.writer import with_declarations

MAX_BYTES = 200_000_000
SPIDER_PREFIXES = {"": "http://valuenet/ontop/"}
TABLES = (".csv", ".tsv")
_DOCUMENTS = (".json", ".jsonl", ".yaml", ".yml")
QUERY_KEYS = ("query", "sparql", "sparql_query", "gold_query")
_YES = ("1", "true", "yes", "y", "x")


class Benchmark(NamedTuple):
    questions: list[Question]
    remarks: list[str]


class InputRecord(NamedTuple):
    """A row or object of an input file, with its place for error messages."""

    place: str
    """Its file, and where in it."""
    fields: dict[str, Any]


def read(path: Path, language: str = "en") -> Benchmark:
    """Reads a benchmark from a file or a folder. A question with no id gets its number, from 1."""
    files = [path]
    if path.is_dir():
        files = sorted(
            f for f in path.iterdir() if f.suffix.lower() in (*TABLES, *_DOCUMENTS) and f.is_file()
        )
    if sessions := [file for file in files if file.suffix == ".jsonl" and marked.is_session(file)]:
        return Benchmark(*marked.questions_in(sessions))
    records = [record for file in files for record in records_in(file, ("question",))]
    found = [_question(record, str(number), language) for number, record in enumerate(records, start=1)]
    questions = [question for question in found if question]
    if not questions:
        advice = f" in the language “{one_line(language)}”. Choose another with --language" if found else ""
        raise BadInput(f"{path} holds no question{advice}.")
    if repeated := [name for name, times in Counter(q.id for q in questions).items() if times > 1]:
        raise BadInput(
            f"In {path}, two questions have the id “{one_line(repeated[0], 60)}”. Give each its own."
        )
    lacking = len(found) - len(questions)
    return Benchmark(questions, [f"Left out {lacking} with no text in “{language}”."] if lacking else [])


def records_in(file: Path, columns: Sequence[str]) -> list[InputRecord]:
    """The rows of a table that has `columns`, or the objects of a JSON, JSON Lines or YAML file."""
    suffix = file.suffix.lower()
    if suffix not in TABLES:
        text = read_text(file, max_bytes=MAX_BYTES, legacy_encoding="" if suffix in _DOCUMENTS else "cp1252")
        if suffix in (".yaml", ".yml"):
            return _listed(file, yamlfile.parse(text, str(file)))
        if suffix in _DOCUMENTS or text.lstrip().startswith(("[", "{")):
            return _from_json(file, text)
    return [InputRecord(f"{file}, line {row.line}", dict(row.cells)) for row in csvfile.read(file, columns)]


def _from_json(file: Path, text: str) -> list[InputRecord]:
    documents = list(_json_documents(file, text))
    if len(documents) == 1:
        return _listed(file, documents[0][1])
    return [_record(f"{file}, line {line}", document) for line, document in documents]


def _json_documents(file: Path, text: str) -> Iterator[tuple[int, object]]:
    """The JSON documents in a text, each with the line that it starts on."""
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while position < len(text):
        if text[position].isspace():
            end = position + 1
        else:
            try:
                document, end = decoder.raw_decode(text, position)
            except (ValueError, RecursionError) as error:
                where, why = getattr(error, "lineno", line), getattr(error, "msg", "it is too large or deep")
                raise BadInput(f"{file}, line {where}: not valid JSON ({why}). Correct that.") from None
            yield line, document
        line, position = line + text.count("\n", position, end), end


def _listed(file: Path, document: object) -> list[InputRecord]:
    items = _fields(document).get("questions", [document]) if isinstance(document, dict) else document or []
    if not isinstance(items, list):
        raise BadInput(f"{file} holds no list of entries. `triplescope eval --help` names the formats.")
    return [_record(f"{file}, entry {number}", item) for number, item in enumerate(items, start=1)]


def _record(place: str, item: object) -> InputRecord:
    if not isinstance(item, dict):
        raise BadInput(f"{place}: “{one_line(str(item), 40)}” has no keys. Write it as an object.")
    return InputRecord(place, _fields(item))


def _fields(item: dict[Any, Any]) -> dict[str, Any]:
    return {plain_key(str(key)): value for key, value in item.items()}


def text_of(value: object) -> str:
    """A scalar as it was meant; a list as its items."""
    if isinstance(value, list):
        return "; ".join(text_of(item) for item in value if not isinstance(item, list))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else well_formed(str(value)).strip()


def query_of(record: InputRecord) -> str:
    value = next((record.fields[key] for key in QUERY_KEYS if record.fields.get(key)), None)
    value = _fields(value).get("sparql") if isinstance(value, dict) else value
    if not isinstance(value, str | None):
        raise BadInput(f"{record.place}: the query is not text. Put it in quotes.")
    return text_of(value)


def _question(record: InputRecord, number: str, language: str) -> Question | None:
    """The question in a record; None if it is asked in other languages only."""
    fields = record.fields
    translations = _translations(fields.get("question", fields.get("body")))
    if not any(translations.values()):
        raise BadInput(f"{record.place}: there is no question. Give it one, or remove it.")
    tags = sorted(
        tag
        for tag in translations
        if tag.partition("-")[0] in ("", language.lower()) or tag == language.lower()
    )
    if not (text := next(filter(None, map(translations.get, tags)), "")):
        return None
    try:
        text = checked_question("\n".join([text, *_choices(fields, text)]))
    except BadInput as error:
        raise BadInput(f"{record.place}: {error}") from None
    sparql, graph = query_of(record), text_of(fields.get("kg_name"))
    return Question(
        id=text_of(fields.get("id")) or number,
        text=text,
        # Early QALD files mark a question that the graph cannot answer in this way.
        sparql="" if sparql.upper() == "OUT OF SCOPE" else sparql,
        type=text_of(fields.get("type") or fields.get("answertype")),
        graph=graph,
        is_ordered="RESULT_ORDER_MATTERS" in text_of(fields.get("features")).upper()
        or text_of(fields.get("ordered")).lower() in _YES,
        reference=_reference(fields),
        answers=None if sparql else _published(fields.get("answers")),
        prefixes=SPIDER_PREFIXES if graph else {},
        shards=list(map(text_of, shards)) if isinstance(shards := fields.get("shards"), list) else [],
    )


def _translations(value: object) -> dict[str, str]:
    """A question's texts by language. A text with no language is under the empty string."""
    if isinstance(value, list):
        items = (_fields(item) for item in value if isinstance(item, dict))
        return {text_of(item.get("language")).lower(): text_of(item.get("string")) for item in items}
    pairs = value.items() if isinstance(value, dict) else [("", value)]
    return {text_of(tag).lower(): text_of(text) for tag, text in pairs}


def _choices(fields: dict[str, Any], text: str) -> list[str]:
    choices = fields.get("choices")
    is_untold = isinstance(choices, list) and any(text_of(choice) not in text for choice in choices)
    return [f"Choices: {text_of(choices)}"] if is_untold else []


def _reference(fields: dict[str, Any]) -> str:
    exact, ideal = (
        text_of(fields.get("exact_answer")),
        text_of(fields.get("ideal_answer") or fields.get("answer")),
    )
    return "\n".join(filter(None, (ideal, exact and f"Exact answer: {exact}")))


def _published(answers: object) -> Result | None:
    if not (isinstance(answers, list) and answers and isinstance(first := answers[0], dict)):
        return None
    try:
        # QALD's booleans often stand beside an empty list of rows.
        document = {"boolean": first["boolean"]} if "boolean" in first else first
        return sparql_json.read(json.dumps(document, default=str), MAX_BYTES)
    except ValueError:
        return None


def chosen(questions: list[Question], ids: Sequence[str], sample: int | None, seed: int) -> list[Question]:
    """The questions picked by id or sampled, in order. A larger sample of one seed holds the smaller."""
    if unknown := set(ids) - {question.id for question in questions}:
        raise BadInput(
            f"No question has the id “{one_line(min(unknown), 60)}”. "
            f"The ids are: {one_line(', '.join(question.id for question in questions))}"
        )
    questions = [question for question in questions if not ids or question.id in ids]
    taken = {q.id for q in sorted(questions, key=lambda q: Random(f"{seed} {q.id}").random())[:sample]}
    return [question for question in questions if question.id in taken]


def by_graph(questions: list[Question], names: Sequence[str]) -> dict[str, list[Question]]:
    """Where questions are about several graphs, each goes to the source of that name; else all go to ""."""
    graphs = list(dict.fromkeys(question.graph for question in questions if question.graph))
    if len(graphs) < 2:
        return {"": questions}
    if len(names) > 1 and (whole := [q for q in questions if q.graph == " + ".join(names)]):
        return {"": whole}  # A session's questions are about its sources as one graph.
    groups = {name: [q for q in questions if q.graph.lower() == name.lower()] for name in names}
    if not any(groups.values()):
        raise BadInput(
            f"The questions are about {len(graphs)} graphs, and no source is named after one. "
            f"Choose one with --kg: {one_line(', '.join(graphs), 400)}"
        )
    return {name: group for name, group in groups.items() if group}


def about(questions: list[Question], graph: str) -> list[Question]:
    if not (matching := [question for question in questions if question.graph.lower() == graph.lower()]):
        graphs = ", ".join(dict.fromkeys(question.graph for question in questions if question.graph))
        raise BadInput(
            f"No question is about “{one_line(graph, 60)}”. Use one of: {one_line(graphs, 400) or 'none'}"
        )
    return matching


_NEW_COLUMNS = ["id", "question", "query"]


def add_question(path: Path, question: str, sparql: str, prefixes: Prefixes | None = None) -> str:
    """Appends a question to a table, keeping its columns and separator, and gives the new id."""
    question = checked_question(question).replace("\0", "")
    sparql = with_declarations(well_formed(sparql).replace("\0", "").strip(), prefixes or Prefixes())
    check(sparql)
    if path.suffix.lower() not in TABLES:
        raise BadInput(
            f"Questions are added to a table, and {path.name} is none. Give a name that ends in .csv."
        )
    path = user_path(path).resolve()
    try:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            lock_file(folder)
            return _add(path, question, sparql)
        finally:
            os.close(folder)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another file.") from None


def _add(path: Path, question: str, sparql: str) -> str:
    text = read_text(path, legacy_encoding="cp1252") if path.exists() else ""
    if not text.strip():
        text = ("\t" if path.suffix.lower() == ".tsv" else ",").join(_NEW_COLUMNS)
        earlier = []
    else:
        earlier = read(path).questions if csvfile.read(path, ("question",)) else []
    if same := next((q for q in earlier if (q.text, q.sparql.split()) == (question, sparql.split())), None):
        raise BadInput(f"{path.name} already has that question and query, as {same.id}.")
    separator, columns = _layout(path, text)
    numbers = [int(q.id) for q in earlier if q.id.isdecimal() and len(q.id) < 18]
    name = str(max([*numbers, len(earlier)]) + 1)
    # After a space, which reading drops, a spreadsheet takes it for text and not for a formula.
    question = f" {question}" if question.startswith(("=", "+", "-", "@")) else question
    cells = {"id": name, "question": question, next(c for c in columns if c in QUERY_KEYS): sparql}
    row = io.StringIO()
    csv.writer(row, delimiter=separator, lineterminator="\n").writerow(cells.get(c, "") for c in columns)
    _replace(path, text.removesuffix("\n") + "\n" + row.getvalue())
    return name


def _layout(path: Path, text: str) -> tuple[str, list[str]]:
    separator, _, columns = csvfile.header(path, text, ("question",))
    if not set(columns) & set(QUERY_KEYS):
        raise BadInput(f"{path} has no column named query. Add one, or choose another file.")
    return separator, columns


def _replace(path: Path, text: str) -> None:
    before = b""
    if path.exists():
        with path.open("r+b") as file:  # So that a read-only file is refused, not replaced.
            before = file.read()
    # A spreadsheet takes UTF-8 for its own code page unless the file starts with the mark.
    is_plain = before.decode("utf-8", "ignore").encode() == before and not before.startswith(b"\xef\xbb\xbf")
    text = text.replace("\n", "\r\n") if b"\r\n" in before else text
    write_atomically(path, text.encode("utf-8" if is_plain else "utf-8-sig"))


class Predictions(NamedTuple):
    """Another system's queries, from JSON Lines of id and sparql or the TEXT2SPARQL client's answers."""

    name: str
    queries: dict[str, str]
    """By the question's id; empty where the system gave none."""
    remarks: list[str]


def read_predictions(path: Path, ids: Sequence[str], language: str = "en") -> Predictions:
    """Reads another system's queries. `ids` are those of the whole benchmark."""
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


def _id_of(record: InputRecord, language: str) -> str | None:
    """The id of the question that a prediction answers; None if it is in another language."""
    if name := text_of(record.fields.get("id")):
        return name
    if not (qname := text_of(record.fields.get("qname"))):
        raise BadInput(f'{record.place}: it has no "id". Give that of its question.')
    name = qname.partition(":")[2]
    return name.removesuffix(f"-{language}") if name.endswith(f"-{language}") else None


def _some(names: Sequence[str]) -> str:
    return one_line(", ".join(names[:5]), 120) + (", …" if names[5:] else "")
