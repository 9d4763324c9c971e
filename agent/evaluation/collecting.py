"""Adding a question and its query to a benchmark in plain CSV."""

import csv
import fcntl
import io
import os
import shutil
from pathlib import Path

from agent.evaluation import questions
from agent.question import checked_question
from grounding import csvfile
from grounding.errors import BadInput
from grounding.prefixes import Prefixes
from grounding.sparql.guard import check
from grounding.sparql.prologue import with_declarations
from grounding.text import well_formed
from grounding.textfile import read_text

_NEW_COLUMNS = ["id", "question", "query"]


def add_question(path: Path, question: str, sparql: str, prefixes: Prefixes | None = None) -> str:
    """Returns the question's id. The file keeps its columns and separator, and is replaced in one step."""
    question = checked_question(question).replace("\0", "")
    sparql = with_declarations(well_formed(sparql).replace("\0", "").strip(), prefixes or Prefixes())
    check(sparql)
    if path.suffix.lower() not in questions.TABLES:
        raise BadInput(
            f"Questions are added to a table, and {path.name} is none. Give a name that ends in .csv."
        )
    path = path.expanduser().resolve()
    try:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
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
        earlier = questions.read(path).questions if csvfile.read(path, ("question",)) else []
    if same := next((q for q in earlier if (q.text, q.sparql.split()) == (question, sparql.split())), None):
        raise BadInput(f"{path.name} already has that question and query, as {same.id}.")
    separator, columns = _layout(path, text)
    numbers = [int(q.id) for q in earlier if q.id.isdecimal() and len(q.id) < 18]
    name = str(max([*numbers, len(earlier)]) + 1)
    # After a space, which reading drops, a spreadsheet takes it for text and not for a formula.
    question = f" {question}" if question.startswith(("=", "+", "-", "@")) else question
    cells = {"id": name, "question": question, next(c for c in columns if c in questions.QUERY_KEYS): sparql}
    row = io.StringIO()
    csv.writer(row, delimiter=separator, lineterminator="\n").writerow(cells.get(c, "") for c in columns)
    _replace(path, text.removesuffix("\n") + "\n" + row.getvalue())
    return name


def _layout(path: Path, text: str) -> tuple[str, list[str]]:
    separator, _, columns = csvfile.header(path, text, ("question",))
    if not set(columns) & set(questions.QUERY_KEYS):
        raise BadInput(f"{path} has no column named query. Add one, or choose another file.")
    return separator, columns


def _replace(path: Path, text: str) -> None:
    before = b""
    if path.exists():
        with path.open("r+b") as file:  # So that a read-only file is refused, not replaced.
            before = file.read()
    # A spreadsheet takes UTF-8 for its own code page unless the file starts with the mark.
    is_plain = before.decode("utf-8", "ignore").encode() == before and not before.startswith(b"\xef\xbb\xbf")
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(
        text, "utf-8" if is_plain else "utf-8-sig", newline="\r\n" if b"\r\n" in before else "\n"
    )
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
