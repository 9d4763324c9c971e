"""A result as an .xlsx workbook. Numbers and dates are real ones, where a spreadsheet can hold them."""

import io
import re
from datetime import datetime
from decimal import Decimal
from functools import cache

import xlsxwriter

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import NUMBER, Term, is_well_formed, literal, to_ntriples
from triplescope.grounding.model.vocabulary import XSD, XSD_BOOLEAN

_MAX_ROWS, _MAX_CHARACTERS, _MAX_DIGITS = 1_048_575, 32_767, 15
_WIDEST = 60
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(T[01]\d[:\d]+|T2[0-3][:\d]+)?(\.\d{1,3}0*)?(Z|[+-]\d\d:\d\d)?")
_FIRST_DAY = "1900-03-01"
"""Excel has no dates before 1900, and takes that for a leap year."""


def workbook(result: Result) -> bytes:
    if len(result.rows) > _MAX_ROWS:
        raise BadInput(f"A spreadsheet holds {_MAX_ROWS:,} rows, and there are more. Write a .csv file.")
    header, rows = result.columns, result.rows
    if result.kind == "boolean":
        header, rows = ("answer",), [(literal(str(result.boolean).lower(), XSD_BOOLEAN),)]
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        sheet, shown_as = book.add_worksheet(), cache(lambda form: book.add_format({"num_format": form}))
        sheet.set_row(0, None, book.add_format({"bold": True}))
        for row, terms in enumerate([tuple(map(literal, header)), *rows]):
            for column, term in enumerate(terms):
                value, form = _typed(term) if term else ("", "")
                if not isinstance(value, str):
                    sheet.write(row, column, value, shown_as(form))
                elif value.startswith("<r>") and value.endswith("</r>"):  # It would pass as XML.
                    sheet.write_rich_string(row, column, value[0], value[1], value[2:])
                elif value:
                    sheet.write_string(row, column, value)
        for column, name in enumerate(header):
            widths = (len(term.value) for terms in rows[:200] if (term := terms[column]))
            sheet.set_column(column, column, min(max(len(name), *widths, 8) + 3, _WIDEST))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), max(len(header) - 1, 0))
    return out.getvalue()


def _typed(term: Term) -> tuple[str | bool | float | datetime, str]:
    """A cell's value, and the format in which it is shown."""
    text = well_formed(to_ntriples(term) if term.kind == "bnode" else term.value)
    if len(text) > _MAX_CHARACTERS:
        raise BadInput(
            f"A cell holds {_MAX_CHARACTERS:,} characters, and a text has more. Write a .csv file."
        )
    if not is_well_formed(term):
        return text, ""
    if term.datatype == XSD_BOOLEAN:
        return text in ("true", "1"), "General"
    if (term.is_number or term.datatype == XSD + "gYear") and re.fullmatch(NUMBER, text):
        return _number(term)
    moment = _MOMENT.fullmatch(text) if term.datatype in (XSD + "date", XSD + "dateTime") else None
    if moment and text >= _FIRST_DAY:
        _, time, fraction, zone = moment.groups("")
        form = "yyyy-mm-dd" + (" hh:mm:ss" if time else "") + (".000" if fraction else "")
        return datetime.fromisoformat(text.removesuffix(zone)), form + (f'"{zone}"' if zone else "")
    return text, ""


def _number(term: Term) -> tuple[str | float, str]:
    """A whole number that would lose digits stays text, as it may be an identifier."""
    number = float(term.value)
    if abs(number) > 1e307 or (abs(number) < 1e-307 and term.value.strip("+-0.")[:1].isdigit()):
        return term.value, ""
    if not term.value.lstrip("+-").isdigit():
        return number, "General"
    return (number, "0") if Decimal(term.value).adjusted() < _MAX_DIGITS else (term.value, "")
