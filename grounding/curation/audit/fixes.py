"""The mechanical fixes of an audit as a SPARQL Update. Triplescope only ever writes it.

All fixes of one triple become one change, and all changes one operation, so none undoes or hides another.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.audit.texts import decoded
from triplescope.grounding.curation.model import Audit, AuditFinding, Offender
from triplescope.grounding.model.terms import Term, iri, iri_ref, to_ntriples
from triplescope.grounding.model.vocabulary import OWL

HEADING = "# Fixes from a Triplescope audit. Read them before you run them."
_SOURCE = f"<{OWL}annotatedSource>"
_AXIOM = f"?axiom <{OWL}annotatedProperty> {{}} ; <{OWL}annotatedTarget> {{}} ."


class _Row(NamedTuple):
    """One triple's change. `pattern` finds the triple, given the variables in `terms`."""

    terms: dict[str, Term]
    pattern: str


def has_fix(one: Offender) -> bool:
    if not (one.fix and one.value) or one.value.kind == "triple":
        return False
    return one.subject.is_iri or one.route is not None


def count(finding: AuditFinding) -> int:
    return sum(map(has_fix, finding.offenders))


def path_of(route: tuple[str, ...]) -> str:
    return "/".join(to_ntriples(iri(step)) if step else f"^{_SOURCE}" for step in route)


def as_update(audit: Audit) -> str:
    branches = list(_branches(audit))
    places = [] if audit.graphs else ["{}"]
    if audit.graphs or audit.has_graphs:
        places.append("GRAPH ?g {{ {} }}")
    body = " ;\n\n".join(_operation(branches, place, audit) for place in places)
    return f"{HEADING}\n\n{body if branches else '# No finding has a mechanical fix.'}\n"


def _operation(branches: list[str], place: str, audit: Audit) -> str:
    old, new = "?s ?p ?old .", "?s ?property ?new . ?new ?reverse ?s ."
    found = "\n" + "\n  UNION\n".join(branches) + "\n"
    if audit.has_axioms:  # An annotation repeats its triple, and is lost unless it changes too.
        annotation = _AXIOM.format("?p", "?old")
        old, new = f"{old} {annotation}", f"{new} {_AXIOM.format('?property', '?new')}"
        found += f"  OPTIONAL {{ {annotation} ?axiom {_SOURCE} ?s FILTER(BOUND(?new)) }}\n"
    where = place.format(found)
    if audit.graphs:
        where = f"VALUES ?g {{ {' '.join(map(iri_ref, audit.graphs))} }} {where}"
    return f"DELETE {{ {place.format(old)} }}\nINSERT {{ {place.format(new)} }}\nWHERE {{{where}}}"


def by_triple(audit: Audit) -> list[dict[str, Offender]]:
    """For each triple that has a fix, its cases by their findings' codes."""
    found: defaultdict[object, dict[str, Offender]] = defaultdict(dict)
    for finding in audit.findings:
        for one in filter(has_fix, finding.offenders):
            found[one.subject, one.property, one.value][finding.code] = one
    return list(found.values())


def merged(by_code: dict[str, Offender]) -> dict[str, Term]:
    """All the fixes of one triple: the term that each kind of fix puts in."""
    value = next(iter(by_code.values())).value
    assert value
    changes: dict[str, Term] = {
        one.fix: one.other or value for code, one in by_code.items() if code != "garbled-text"
    }
    if garbled := by_code.get("garbled-text"):
        changes["value"] = decoded(changes["value"]) if "value" in changes else garbled.other or value
    return changes


def _branches(audit: Audit) -> Iterator[str]:
    blocks: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for by_code in by_triple(audit):
        terms, pattern = _row(by_code)
        line = f"      ({' '.join(map(to_ntriples, terms.values()))})  # {one_line(', '.join(by_code))}\n"
        blocks[" ".join(terms), pattern][line] = None
    for (variables, pattern), lines in blocks.items():
        yield f"  {{\n    VALUES ({variables}) {{\n{''.join(lines)}    }}\n    {pattern}\n  }}"


def _row(by_code: dict[str, Offender]) -> _Row:
    first = next(iter(by_code.values()))
    assert first.property and first.value
    changes = merged(by_code)
    terms, pattern = _subject(first)
    terms["?p"] = first.property
    if first.value.kind == "bnode":
        pattern += " FILTER(isBlank(?old))"
    elif first.value.datatype and "value" not in changes:
        # Our store has "01" as 1. The user's may not, and is to keep its own spelling.
        terms["?same"] = first.value
        pattern += " FILTER(sameTerm(?old, ?same) || ?old = ?same)"
    else:
        terms["?old"] = first.value
    if "remove" in changes:
        return _Row(terms, pattern)
    terms["?property"] = changes.get("property", first.property)
    if "value" in changes:
        terms["?new"] = changes["value"]
    else:
        pattern += " BIND(?old AS ?new)"
    if "inverse" in changes:
        terms["?reverse"] = changes["inverse"]
    return _Row(terms, pattern)


def _subject(one: Offender) -> _Row:
    """A blank node cannot be named, so it is found by the way to it from its owner."""
    if one.subject.is_iri:
        return _Row({"?s": one.subject}, "?s ?p ?old")
    pattern = "?s ?p ?old FILTER(isBlank(?s))"
    if one.route:
        return _Row({"?owner": iri(one.owner)}, f"?owner {path_of(one.route)} ?s . {pattern}")
    return _Row({}, pattern)
