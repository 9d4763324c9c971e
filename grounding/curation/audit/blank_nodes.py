"""Offenders that are blank nodes: who owns each, and whether a fix can reach it without touching another."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.curation.audit.context import AuditContext, Scan
from triplescope.grounding.curation.audit.fixes import has_fix, path_of
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import Term

_LINKS = "{ ?s ?p ?value } UNION { ?value owl:annotatedSource ?s } FILTER(isBlank(?value))"


async def with_owners(offenders: Sequence[Offender], shared: AuditContext) -> Sequence[Offender]:
    """An endpoint may label its blank nodes anew in each reply, so there they keep no owner."""
    if shared.graph.source.is_remote or all(one.subject.kind != "bnode" for one in offenders):
        return offenders
    try:
        rows = await Scan(shared).select("?s ?p ?value", _LINKS)
    except SourceError:
        return offenders
    links = {row["value"]: row for row in sorted(rows, key=lambda row: (row["s"].is_iri, row["s"].value))}

    def owned(one: Offender) -> Offender:
        node, steps = one.subject, dict[Term, str]()
        while node in links and node not in steps:
            steps[node] = links[node]["p"].value if "p" in links[node] else ""
            node = links[node]["s"]
        if not node.is_iri:
            return replace(one, route=() if one.fix else None)
        return replace(one, owner=node.value, route=tuple(reversed(steps.values())) if one.fix else None)

    return [owned(one) if one.subject.kind == "bnode" else one for one in offenders]


async def without_stray_fixes(accepted: list[Offender], shared: AuditContext) -> list[Offender]:
    """Takes the fix from each blank node that it cannot tell from one which is not among `accepted`."""
    cases: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for one in filter(has_fix, accepted):
        if one.route is not None and one.property:
            cases[one.route].add(one.property.value)
    fixed = {(one.subject, one.property, one.value) for one in accepted if one.fix}
    unsafe, unknown = set[object](), set[object]()
    for route, properties in cases.items():
        scan, way = Scan(shared), f"?owner {path_of(route)} ?s ." if route else ""
        try:
            rows = await scan.select("*", f"{scan.triples(sorted(properties))} {way} FILTER(isBlank(?s))")
        except SourceError:
            rows, scan.partial = [], "failed"
        if scan.partial:
            unknown.add(route)
        for row in rows:
            if (row["s"], row["p"], row["value"]) not in fixed:
                unsafe.add(
                    (route, row["owner"].value if route else "", row["p"], _unless_blank(row["value"]))
                )
    return [
        replace(one, fix="")
        if one.route in unknown or (one.route, one.owner, one.property, _unless_blank(one.value)) in unsafe
        else one
        for one in accepted
    ]


def _unless_blank(value: Term | None) -> Term | None:
    return None if value and value.kind == "bnode" else value
