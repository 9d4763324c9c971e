"""An audit or a validation as SARIF 2.1.0, which code hosts show beside the lines of a pull request."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from triplescope.grounding.common.urls import is_url
from triplescope.grounding.common.version import VERSION
from triplescope.grounding.curation.model import Audit, Validation
from triplescope.grounding.curation.sheet import Entry, Group, Sheet, sheet_of
from triplescope.grounding.model.terms import Term

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "hint": "note"}
_Object = dict[str, object]


def as_sarif(report: Audit | Validation) -> _Object:
    sheet = sheet_of(report)
    groups = [group for group in sheet.groups if group.tag in _LEVELS]
    notices = [{"level": "warning", "message": _message(gap)} for gap in report.gaps]
    run = {
        "tool": {
            "driver": {
                "name": "Triplescope",
                "version": VERSION,
                "rules": [_rule(group, sheet) for group in groups],
            }
        },
        "invocations": [{"executionSuccessful": not report.partial, "toolExecutionNotifications": notices}],
        "results": [
            result for number, group in enumerate(groups) for result in _results(group, number, sheet)
        ],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(group: Group, sheet: Sheet) -> _Object:
    return {
        "id": group.name or "shape",
        "shortDescription": _message(_title(group, sheet)),
        **({"fullDescription": _message(group.notes[0])} if group.notes else {}),
        "defaultConfiguration": {"level": _LEVELS[group.tag]},
    }


def _title(group: Group, sheet: Sheet) -> str:
    """Without its count, which says nothing of one line."""
    return re.sub(r"(.*): \W*\d.*", r"\1", sheet.words(group.title))


def _results(group: Group, rule: int, sheet: Sheet) -> Iterator[_Object]:
    title = _title(group, sheet)
    for entry in group.entries:
        text = f"{title}: {sheet.words(sheet.identified(entry.subject))} {sheet.words(entry.line)}"
        yield {
            "ruleId": group.name or "shape",
            "ruleIndex": rule,
            "level": _LEVELS[entry.level or group.tag],
            "message": _message(text.rstrip()),
            "locations": [_location(entry)],
        }


def _location(entry: Entry) -> _Object:
    location: _Object = {}
    if file := entry.file:
        uri = file if is_url(file) else Path(file).as_uri() if file.startswith("/") else quote(file)
        region = {"region": {"startLine": entry.line_number}} if entry.line_number else {}
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, **region}
    if isinstance(subject := entry.subject[0], Term) and subject.is_iri:
        location["logicalLocations"] = [{"fullyQualifiedName": subject.value, "kind": "resource"}]
    return location


def _message(text: str) -> _Object:
    """In SARIF, braces make a placeholder, and brackets before a parenthesis make a link."""
    if "](" in text:
        text = re.sub(r"[\[\]\\]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
