"""SPARQL JSON, read tolerantly: engines bend the format, and cut it short under status 200."""

import json
import re
from typing import Any

from triplescope.grounding.common.text import well_formed
from triplescope.grounding.model.results import TRIPLE_COLUMNS, Result, Row, row_limit_note
from triplescope.grounding.model.terms import Term, iri, literal, triple_term

_BINDINGS = re.compile(r'"bindings"\s*:\s*\[')
_VARS = re.compile(r'"vars"\s*:\s*(?=\[)')
_SEPARATOR = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def read(text: str, max_rows: int) -> Result:
    """Every whole row in `text`. Raises ValueError if it is not SPARQL JSON at all.

    Rows are decoded one at a time: that salvages a cut reply, and lets the interface's thread run.
    """
    start = _BINDINGS.search(text)
    if not start:
        return _read_boolean(text)
    records: list[dict[str, Term]] = []
    position, partial = start.end(), ""
    try:
        while text[position := _skip(text, position)] != "]":
            if len(records) == max_rows:
                partial = row_limit_note(max_rows)
                break
            binding, position = _DECODER.raw_decode(text, position)
            records.append({name: _term(value) for name, value in binding.items()})
        else:
            json.loads(text[: start.end()] + text[position:], strict=False)
    except (IndexError, *_MALFORMED):
        partial = "the reply broke off"
    bound = (name for record in records for name in record)
    columns = tuple(dict.fromkeys([*_declared_variables(text), *bound]))
    rows: list[Row] = [tuple(map(record.get, columns)) for record in records]
    return Result("rows", tuple(map(well_formed, columns)), rows, partial=partial)


def _skip(text: str, position: int) -> int:
    gap = _SEPARATOR.match(text, position)
    return gap.end() if gap else position


def _declared_variables(text: str) -> list[str]:
    found = _VARS.search(text)
    try:
        return [str(name) for name in _DECODER.raw_decode(text, found.end())[0]] if found else []
    except _MALFORMED:
        return []


def _read_boolean(text: str) -> Result:
    try:
        answer = json.loads(text)["boolean"]
    except _MALFORMED as error:
        raise ValueError("it has neither rows nor a boolean") from error
    return Result("boolean", boolean=answer in (True, "true"))


def _term(value: dict[str, Any]) -> Term:
    kind = value["type"]
    if kind == "triple":
        return triple_term(tuple(_term(value["value"][part]) for part in TRIPLE_COLUMNS))
    text = well_formed(str(value["value"]))
    if kind == "uri":
        return iri(text)
    if kind == "bnode":
        return Term("bnode", text)
    if value.get("xml:lang") and value.get("its:dir"):
        return literal(text, language=well_formed(f"{value['xml:lang']}--{value['its:dir']}"))
    return literal(text, well_formed(value.get("datatype") or ""), well_formed(value.get("xml:lang") or ""))


def to_document(result: Result) -> dict[str, Any]:
    if result.kind == "boolean":
        return {"head": {}, "boolean": bool(result.boolean)}
    bindings = [{name: _encode(term) for name, term in record.items()} for record in result.records()]
    return {"head": {"vars": list(result.columns)}, "results": {"bindings": bindings}}


def _encode(term: Term) -> dict[str, Any]:
    if term.kind == "triple":
        return {"type": "triple", "value": dict(zip(TRIPLE_COLUMNS, map(_encode, term.parts), strict=False))}
    language, _, direction = term.language.partition("--")
    optional = {"datatype": term.datatype, "xml:lang": language, "its:dir": direction}
    return {"type": term.kind, "value": term.value} | {key: text for key, text in optional.items() if text}
