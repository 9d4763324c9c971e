"""A short sentence that says what a query found, made from its rows alone."""

import re
from collections.abc import Mapping
from decimal import Decimal

from triplescope.grounding.common.english import as_noun
from triplescope.grounding.common.text import counted, local_name, one_line
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.terms import Term
from triplescope.grounding.sparql.nouns import spaced
from triplescope.grounding.sparql.paraphrase import listed

NOTHING_FOUND = "Nothing was found."
_VALUES_NAMED = 5
_ROWS_NAMED = 3
_MAX_COLUMNS = 6
_NUMBERED = re.compile(r"(?!the ).* \d+")
"""“Person 2” is no subject."""
_WITH_EXPONENT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)[eE][+-]?\d{1,3}", re.ASCII)
_PLAIN_POWERS = range(-6, 16)


def sentence_for(result: Result, labels: Mapping[str, str], headings: Mapping[str, str]) -> str:
    if result.kind == "boolean":
        return "Yes." if result.boolean else "No."
    if not result.rows:
        return NOTHING_FOUND
    at_least = "At least " if result.partial else ""
    if result.kind == "triples":
        return f"{at_least}{counted(result.row_count, 'fact')} found."
    is_numbered = any(map(_NUMBERED.fullmatch, headings.values()))
    if result.row_count == 1 and not (result.partial or is_numbered):
        cells = [(result.columns[n], result.rows[0][n]) for n in _without_names(result.rows[0], labels)]
        cells = [cell for cell in cells if cell[1]] or cells
        said = [f"{_heading(name, headings)} is {_shown(term, labels)}" for name, term in cells]
        text = "; ".join(said) or "there is a match"
        return _ended(text[0].upper() + text[1:])
    most = _VALUES_NAMED if len(result.columns) == 1 else _ROWS_NAMED
    named = [_row(row, labels) for row in result.rows[:most]]
    if result.row_count > len(named):
        named.append(f"{result.row_count - len(named):,} more")
    return _ended(f"{at_least}{counted(result.row_count, 'result')}: {listed(named)}")


def _heading(column: str, headings: Mapping[str, str]) -> str:
    return headings.get(column) or f"the {as_noun(spaced(column))}"


def _ended(text: str) -> str:
    return text if text.endswith(".") else f"{text}."


def _without_names(row: Row, labels: Mapping[str, str]) -> list[int]:
    """The positions of the cells to mention. An entity and its name in another column count once."""
    cells = row[:_MAX_COLUMNS]
    kept: list[int] = []
    for place, term in enumerate(cells):
        if not any(_is_named(term, cells[n], labels) or _is_named(cells[n], term, labels) for n in kept):
            kept.append(place)
    return kept


def _is_named(entity: Term | None, name: Term | None, labels: Mapping[str, str]) -> bool:
    if not (entity and entity.is_iri and name) or name.is_iri or name.is_number:
        return False
    return f"{_shown(entity, labels)} (".startswith(f"{_shown(name, labels)} (")


def _row(row: Row, labels: Mapping[str, str]) -> str:
    said = [_shown(row[place], labels) for place in _without_names(row, labels) if row[place]]
    first, *rest = said or ["an empty row"]
    return f"{first} ({', '.join(rest)})" if rest else first


def _shown(term: Term | None, labels: Mapping[str, str]) -> str:
    if term is None:
        return "not known"
    if term.is_iri:
        return one_line(
            labels.get(term.value) or local_name(term.value).replace("_", " ").strip() or term.value, 80
        )
    if term.is_number and term.value[-1:].isdigit():
        text = _without_exponent(term.value)
        return _rounded(text) if len(text.partition(".")[2]) > 6 else one_line(text.strip(), 120)
    return "something with no name" if term.kind == "bnode" else one_line(term.value.strip(), 120) or "“”"


def _without_exponent(text: str) -> str:
    """133900 for 1.339E5. No number gets commas, as it may be a year or a code."""
    if _WITH_EXPONENT.fullmatch(text) and (number := Decimal(text).normalize()).adjusted() in _PLAIN_POWERS:
        return f"{number:f}"
    return text


def _rounded(text: str) -> str:
    try:
        value = float(text)
    except ValueError:
        return one_line(text, 120)
    short = f"{value:.2f}" if 100 <= abs(value) < 1e15 else f"{value:.4g}"
    short = _without_exponent(short)
    return short if float(short) == value else f"about {short}"
