"""An audit, a validation or a comparison as a file."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.audit import exemptions, fixes, review
from triplescope.grounding.curation.comparison.wording import bulk_in_words
from triplescope.grounding.curation.duplicates.links import as_turtle
from triplescope.grounding.curation.model import (
    Audit,
    AuditFinding,
    Duplicates,
    GraphDiff,
    Notes,
    Offender,
    Pair,
    Report,
    Validation,
    Violation,
    kind_of,
)
from triplescope.grounding.curation.sheet import Cell, Entry, Group, Sheet, as_lines, sheet_of
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.results import formats
from triplescope.workspace.documents import Block, Code, Heading, TableBlock, Text, as_html, as_markdown
from triplescope.workspace.duplicates import pair_lines
from triplescope.workspace.outputs import save_bytes, save_text
from triplescope.workspace.sarif import as_sarif

ROWS_PRINTED = {"audit": 5, "validate": 20, "compare": 50, "duplicates": 10}
_ROWS_IN_DOCUMENT = 1_000
_LONGEST_IN_DOCUMENT = 2_000
_SUFFIXES = {
    ".txt": "text",
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".html": "html",
    ".htm": "html",
    ".ru": "update",
    ".rup": "update",
    ".sparql": "update",
    ".ttl": "turtle",
    ".rdfp": "patch",
    ".patch": "patch",
    ".rdfpatch": "patch",
    ".diff": "patch",
    ".sarif": "sarif",
}
_OWN_FORMATS = {
    "audit": {"update": ".ru", "patch": ".patch", "sarif": ".sarif"},
    "validate": {"turtle": ".ttl", "sarif": ".sarif"},
    "compare": {"patch": ".rdfp"},
    "duplicates": {"turtle": ".ttl"},
}
_FOOT = "Written by Triplescope."
_OURS = re.compile(
    rb'\A(\xef\xbb\xbfgroup,severity,|\{"format": "triplescope-|TX \.\n)'
    rb'|\A\{"\$schema": [^{]*\{"tool": \{"driver": \{"name": "Triplescope"'
    rb"|\A# (Fixes from a Triplescope|A SHACL report|Duplicates that were reviewed)"
    rb"|(\A(# )?|<title>)(Audit of|Validation of|Changes from|Duplicates in) "
)


def formats_of(kind: str) -> list[str]:
    names = ["text", "json", "markdown", "csv", "xlsx", "html", *_OWN_FORMATS[kind]]
    return [*names, "fixes"] if kind == "audit" else names


def format_by_name(path: Path, kind: str) -> str:
    """The format that a file's suffix stands for; empty if none."""
    found = _SUFFIXES.get(path.suffix.lower(), "")
    is_other_patch = (
        path.suffix.lower().startswith(".rdfp") != (kind == "compare") and path.suffix != ".patch"
    )
    if found and (found not in formats_of(kind) or (found == "patch" and is_other_patch)):
        raise BadInput(f"{kind} writes no {path.suffix} file. End the name in {suffixes_of(kind)}.")
    return found


def suffixes_of(kind: str) -> str:
    *others, last = ".md", ".csv", ".xlsx", ".html", ".json", *_OWN_FORMATS[kind].values()
    return f"{', '.join(others)} or {last}"


def needs_whole_report(format_name: str, kind: str) -> bool:
    return format_name in ("json", *_OWN_FORMATS[kind])


def is_export(start: bytes) -> bool:
    return bool(_OURS.search(start))


def save(report: Report, path: Path, format_name: str) -> None:
    if data := as_bytes(report, format_name):
        save_bytes(path, data)
    else:
        save_text(path, written(report, format_name))


def save_by_name(report: Report, path: Path) -> None:
    kind = kind_of(report)
    if not (format_name := format_by_name(path, kind)):
        raise BadInput(f"End the file's name in {suffixes_of(kind)}.")
    if format_name == "patch" and isinstance(report, Audit | GraphDiff) and not report.patch:
        raise BadInput(f"This report has no patch. Call {kind} with patch=True.")
    save(report, path, format_name)


def as_bytes(report: Report, format_name: str) -> bytes:
    """Empty if the format is text. A patch is not, as it has the encodings of its files."""
    if format_name == "xlsx":
        sheet = sheet_of(in_full(report))
        return formats.as_file(_table(sheet), "xlsx", sheet.prefixes)
    return report.patch if isinstance(report, Audit) and format_name == "patch" else b""


def written(report: Report, format_name: str, rows: int | None = None) -> str:
    """A report as text in a format. `rows` limits each group in the `text` format."""
    match format_name, report:
        case "json", _:
            return json.dumps(document(report), ensure_ascii=False) + "\n"
        case "sarif", Audit() | Validation():
            return json.dumps(as_sarif(report), ensure_ascii=False) + "\n"
        case "update", Audit():
            return fixes.as_update(report)
        case "fixes", Audit():
            return "".join(f"{line}\n" for line in review.as_lines(report, 10**9))
        case "turtle", Validation():
            return f"# A SHACL report. {_FOOT}\n{report.turtle}"
        case "turtle", Duplicates():
            return as_turtle(report)
        case "text", Duplicates():
            width = shutil.get_terminal_size((120, 24)).columns
            return "".join(f"{line}\n" for line in pair_lines(report, rows or 10**9, width))
        case "patch", GraphDiff():
            return report.checked_patch()
    sheet = sheet_of(in_full(report) if format_name == "csv" else report)
    if format_name == "csv":
        return formats.write(_table(sheet), "spreadsheet", sheet.prefixes)
    if format_name == "text":
        return "".join(f"{line}\n" for line in as_lines(sheet, rows or 10**9))
    return (as_html if format_name == "html" else as_markdown)(list(_blocks(sheet)))


def in_full(report: Report) -> Report:
    """A comparison with each entity's own changes, and nothing said in brief."""
    return replace(report, notes=None) if isinstance(report, GraphDiff) else report


def document(report: Report) -> dict[str, object]:
    """What `--json` prints."""
    head = {
        "format": f"triplescope-{kind_of(report)}",
        "version": exemptions.VERSION,
        "source": report.source,
    }
    tail = {"partial": report.partial, "gaps": report.gaps, "remarks": report.remarks}
    if isinstance(report, Audit):
        findings, dismissed = (list(map(_finding, listed)) for listed in (report.findings, report.dismissed))
        return {
            **head,
            "findings": findings,
            "dismissed": dismissed,
            **tail,
            "fingerprints": report.fingerprints,
        }
    if isinstance(report, Duplicates):
        return {**head, "pairs": [_pair(one, report.labels) for one in report.pairs], **tail}
    if isinstance(report, Validation):
        results = [_result(one, report.labels) for one in report.results]
        return {**head, "conforms": report.conforms, "results": results, **tail}
    lists = {key: msgspec.to_builtins(getattr(report, key)) for key in ("classes", "properties", "entities")}
    lists |= _in_brief(report)
    if report.namespace:
        head["namespace"] = report.namespace
    return {**head, "old": report.old, "added": report.added, "removed": report.removed, **lists, **tail}


def _in_brief(diff: GraphDiff) -> dict[str, object]:
    notes = diff.notes or Notes([], [], [], [], [], {})
    sheet = sheet_of(replace(diff, entities=[], notes=None))  # Only for its names of terms.
    bulk = [
        {
            "text": sheet.words(bulk_in_words(change, diff.labels)),
            "action": change.action,
            "property": change.difference.property,
            "entities": [entity.iri for entity in change.entities],
        }
        for change in notes.bulk
    ]
    renamed = [{"old": entity.old_iri, "new": entity.iri} for entity in notes.entities if entity.old_iri]
    return {"moved_namespaces": msgspec.to_builtins(notes.moves), "renamed": renamed, "bulk": bulk}


def _result(one: Violation, labels: dict[str, str]) -> dict[str, object]:
    keys = ("focus", "path", "severity", "message", "shape", "constraint", "file", "line")
    return {
        **{key: getattr(one, key) for key in keys},
        "label": labels.get(one.owner or one.focus, ""),
        "value": msgspec.to_builtins(one.value),
        **({"owner": one.owner} if one.owner else {}),
        "details": [_result(detail, labels) for detail in one.details],
    }


def _pair(pair: Pair, labels: dict[str, str]) -> dict[str, object]:
    return {
        **{key: getattr(pair, key) for key in ("left", "right", "status", "why")},
        "labels": [labels.get(pair.left, ""), labels.get(pair.right, "")],
        "facts": [
            msgspec.to_builtins({key: getattr(fact, key) for key in ("property", "mark", "left", "right")})
            for fact in pair.facts
        ],
    }


def _finding(found: AuditFinding) -> dict[str, object]:
    keys = ("code", "severity", "message", "count", "basis", "examples", "why", "query")
    extra = {"reason": found.reason} if found.reason else {"fixes": fixes.count(found)}
    groups = [{"property": one.property, "class": one.class_iri, "cases": one.count} for one in found.groups]
    cases = list(map(_case, found.offenders))
    return {**{key: getattr(found, key) for key in keys}, **extra, "groups": groups, "cases": cases}


def _case(one: Offender) -> dict[str, object]:
    return {
        "subject": one.subject.value if one.subject.is_iri else one.owner or None,
        "property": one.property.value if one.property else None,
        "value": msgspec.to_builtins(one.value) if one.value and one.value.kind != "bnode" else None,
        "file": one.file,
        "line": one.line,
        "id": one.id or None,
        "class": one.class_iri or None,
        "note": one.note,
    }


def _blocks(sheet: Sheet) -> Iterator[Block]:
    yield Heading(1, sheet.title)
    yield Text(f"{sheet.headline[:1].upper()}{sheet.headline[1:]}.")
    yield from map(Text, (*sheet.report.gaps, *sheet.report.remarks))
    for group in sheet.groups:
        title = sheet.words(group.title)
        yield Heading(2, f"{group.tag.title()}: {title}" if group.tag else title)
        yield from map(Text, group.notes)
        entries, more = group.first(_ROWS_IN_DOCUMENT)
        if group.subgroups:
            yield TableBlock(["By property and class"], [[sheet.words(one.title)] for one in group.subgroups])
            entries = _by_subgroup(group, entries)
        rows = [
            [
                sheet.words(cell, _LONGEST_IN_DOCUMENT)
                for cell in (sheet.identified(entry.subject), *(entry.abridged or entry.cells), [entry.place])
            ]
            for entry in entries
        ]
        columns = (*sheet.columns, "place")
        filled = [n for n in range(len(columns)) if any(row[n] for row in rows)]
        yield TableBlock([columns[n].title() for n in filled], [[row[n] for n in filled] for row in rows])
        if more:
            advice = "" if group.omitted else " A CSV export has them all."
            yield Text(f"And {more:,} more.{advice}")
        if group.query:
            yield Code(group.query, "sparql")


def _by_subgroup(group: Group, entries: list[Entry]) -> list[Entry]:
    places = {(one.of.property, one.of.class_iri): place for place, one in enumerate(group.subgroups)}
    return sorted(entries, key=lambda entry: places.get(entry.case.group, 0) if entry.case else 0)


def _table(sheet: Sheet) -> Result:
    """A row for each case, for CSV and spreadsheets."""

    def exact(cell: Cell) -> Term:
        """A term on its own is given in full, for a program to use."""
        if len(cell) == 1 and isinstance(cell[0], Term) and cell[0].kind != "bnode":
            return cell[0]
        return literal(sheet.words(cell, _LONGEST_IN_DOCUMENT))

    place = () if isinstance(sheet.report, GraphDiff | Duplicates) else ("file", "line")
    columns = ("group", "severity", sheet.columns[0], "label", *sheet.columns[1:], *place)
    rows: list[Row] = []
    for group in sheet.groups:
        for entry in _by_subgroup(group, group.entries):
            subject = exact(entry.subject[:1])
            label = literal(sheet.report.labels.get(subject.value, ""))
            line = literal(str(entry.line_number), XSD + "integer") if entry.line_number else None
            cells = (*map(exact, entry.cells), literal(entry.file or ""), line)
            rows.append((literal(group.name), literal(group.tag), subject, label, *cells)[: len(columns)])
    return Result("rows", columns, rows)
