"""The mechanical fixes of an audit as a SPARQL Update. Triplescope only ever writes it."""

from collections import defaultdict
from collections.abc import Iterator

from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.model import Audit, AuditFinding
from triplescope.grounding.model.terms import Term, to_ntriples

HEADING = "# Fixes from a Triplescope audit. Read them before you run them."
_FOUND = "?s ?p ?old"
# What each kind of fix deletes, and what it inserts.
_TEMPLATES = {
    "value": (_FOUND, "?s ?p ?new"),
    "property": (_FOUND, "?s ?new ?old"),
    "inverse": ("", "?old ?new ?s"),
    "remove": (_FOUND, ""),
}


def count(finding: AuditFinding) -> int:
    return sum(bool(offender.fix) for offender in finding.offenders)


def as_update(audit: Audit) -> str:
    operations = [text for finding in audit.findings for text in _operations(finding, audit.has_graphs)]
    body = " ;\n\n".join(operations) or "# No finding has a mechanical fix."
    return f"{HEADING}\n\n{body}\n"


def _operations(finding: AuditFinding, has_graphs: bool) -> Iterator[str]:
    rows: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for one in finding.offenders:
        if one.fix:
            rows[one.fix][" ".join(map(_written, (one.subject, one.property, one.value, one.other)))] = None
    for kind, fixes in rows.items():
        values = "".join(f"    ({row})\n" for row in fixes)
        for place in ("{}", "GRAPH ?g {{ {} }}") if has_graphs else ("{}",):
            changes = "".join(
                f"{verb} {{ {place.format(template)} }}\n"
                for verb, template in zip(("DELETE", "INSERT"), _TEMPLATES[kind], strict=True)
                if template
            )
            yield (
                f"# {one_line(finding.code)}\n{changes}WHERE {{\n  VALUES (?s ?p ?old ?new) "
                f"{{\n{values}  }}\n"
                f"  {place.format(_FOUND)}\n}}"
            )


def _written(term: Term | None) -> str:
    """The term in a VALUES row. A blank node cannot be named there, so it is UNDEF."""
    return "UNDEF" if term is None or term.kind in ("bnode", "triple") else to_ntriples(term)
