"""Writing a result out: a table for people, and the W3C formats for programs."""

import csv
import io
import json
import re
from collections.abc import Callable

from rich.cells import cell_len, set_cell_size

from triplescope.grounding.common import markdown
from triplescope.grounding.common.text import one_line, printable
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import NUMBER, Term, to_ntriples
from triplescope.grounding.results import sparql_json
from triplescope.grounding.results.rows import bar_lengths

MAX_CELL = 120
_BAR = 40
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")


def write(result: Result, format_name: str, prefixes: Prefixes) -> str:
    if format_name == "json":
        return json.dumps(sparql_json.to_document(result), ensure_ascii=False) + "\n"
    if format_name == "turtle":
        return _turtle(result)
    if result.kind == "boolean":
        return result.size + "\n"
    if format_name == "table":
        return "".join(line + "\n" for line in table(result, prefixes))
    if format_name == "spreadsheet":
        return "\ufeff" + csv_for_people(result)  # Without the mark, Excel misreads UTF-8.
    return {"csv": _csv, "defused": csv_for_people, "tsv": _tsv, "markdown": _markdown}[format_name](result)


def as_file(result: Result, format_name: str, prefixes: Prefixes) -> bytes:
    if format_name != "xlsx":
        return write(result, format_name, prefixes).encode(errors="replace")
    from triplescope.grounding.results.workbook import workbook  # It imports XlsxWriter.

    return workbook(result)


def show(term: Term | None, prefixes: Prefixes, limit: int = MAX_CELL) -> str:
    """A term on one line, for reading."""
    if term is None:
        return ""
    if term.is_iri:
        return one_line(prefixes.shorten(term.value), 2_000)
    if term.kind == "bnode":
        return one_line("_:" + term.value, limit)
    return one_line(term.value, limit) + one_line(f"@{term.language}" if term.language else "")


def table(result: Result, prefixes: Prefixes, max_rows: int | None = None) -> list[str]:
    header = [one_line(name) for name in result.columns]
    body = [[show(term, prefixes) for term in row] for row in result.rows[:max_rows]]
    widths = [max(map(cell_len, column)) for column in zip(header, *body, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in (header, ["─" * width for width in widths], *body)
    ]


def bar(length: float, room: int) -> str:
    """`length` is a share of `room`."""
    whole, eighths = divmod(round(min(abs(length), 1) * room * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def table_with_bars(result: Result, prefixes: Prefixes, width: int) -> list[str]:
    """Each row has a bar for its last figure, as far as `width` has room. A negative one's is shaded."""
    header, rule, *lines = table(result, prefixes)
    room = min(width - len(rule) - 2, _BAR)
    for number, length in enumerate(bar_lengths(result) if room > 0 else ()):
        drawn = bar(length, room) if length >= 0 else "░" * round(-length * room)
        lines[number] = f"{set_cell_size(lines[number], len(rule))}  {drawn}".rstrip()
    return [header, rule, *lines]


def _plain(term: Term | None) -> str:
    return "" if term is None else to_ntriples(term) if term.kind == "bnode" else term.value


def csv_for_people(result: Result) -> str:
    """A spreadsheet runs none of its cells as a formula. The W3C's CSV has each text as it is."""
    return _csv(result, defused)


def defused(text: str) -> str:
    """The text, with a leading quote if a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not re.fullmatch(NUMBER, text) else text


def _markdown(result: Result) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[][\\`*_<>|&~$]", r"\\\g<0>", printable(text)).replace("\n", "<br>")

    rows = ([escaped(_plain(term)) for term in row] for row in result.rows)
    return markdown.table(list(map(escaped, result.columns)), rows) + "\n"


def _csv(result: Result, cell: Callable[[str], str] = str) -> str:
    out = io.StringIO()
    rows = (result.columns, *(map(_plain, row) for row in result.rows))
    csv.writer(out).writerows(map(cell, row) for row in rows)
    return out.getvalue()


def _tsv(result: Result) -> str:
    lines = [[f"?{name}" for name in result.columns]]
    lines += ([to_ntriples(term) if term else "" for term in row] for row in result.rows)
    return "".join("\t".join(line) + "\n" for line in lines)


def _turtle(result: Result) -> str:
    return "".join(" ".join(to_ntriples(term) for term in row if term) + " .\n" for row in result.rows)
