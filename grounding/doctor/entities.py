"""Entities that the graph does not have, and what it knows of those that it has."""

import re

from triplescope.grounding.common.matching import similarity, squeezed, words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.spelling import renaming, slip_cost
from triplescope.grounding.model.hits import Hit, Lookup
from triplescope.grounding.model.terms import iri_ref, is_writable_iri, literal, quoted
from triplescope.grounding.sparql.kinds import LITERAL, UNTYPED
from triplescope.grounding.sparql.links import Link, key_of
from triplescope.grounding.sparql.tree import Node

_MAX_ENTITIES = 10
_CANDIDATES = 300


def constants(patient: QueryContext) -> list[tuple[Node, Link | None]]:
    """Each entity or value that a pattern or comparison names, with the link that it stands at."""
    found: list[tuple[Node, Link | None]] = []
    for scope in patient.scopes:
        for link in scope.own:
            ends = (
                [link.subject]
                if link.predicate.iri in patient.summary.typing
                else [link.subject, link.object]
            )
            found += ((end, link) for end in ends if end.term and end.end > end.start)
        for comparison in scope.comparisons:
            name = comparison.variable.name
            links = (
                k
                for k in scope.links
                if any(end.op == "var" and end.name == name for end in (k.object, k.subject))
            )
            if comparison.constant.op == "iri" and (at := next(links, None)):
                found.append((comparison.constant, at))
    return found


async def kinds_of_constants(patient: QueryContext) -> dict[str, set[str]]:
    nodes = [node for node, _ in constants(patient)]
    known = {key_of(node): {LITERAL} for node in nodes if node.op == "literal"}
    iris = sorted({node.iri for node in nodes if is_writable_iri(node.iri)})[:_MAX_ENTITIES]
    for iri in iris:
        found = await patient.prober.ask(
            f"SELECT ?class {{ {iri_ref(iri)} {patient.summary.is_a} ?class }} LIMIT 50"
        )
        if found and (found.rows or await _occurs(patient, iri)):
            known[iri_ref(iri)] = {term.value for term in found.column("class")} or {UNTYPED}
    return known


async def kinds_of_named(patient: QueryContext) -> dict[str, set[str]]:
    """A variable that is given a name stands for the things of that name, much as an IRI would."""
    queries = [scope for scope in patient.scopes if scope.kind == "query"]
    naming = [
        link
        for link in (queries[0].own if len(queries) == 1 else ())  # A subquery's variables are its own.
        if link.predicate.iri in patient.summary.naming
        and (link.subject.op, link.object.op) == ("var", "literal")
    ]
    known = {}
    for link in naming[:_MAX_ENTITIES]:
        named = f"?e {iri_ref(link.predicate.iri)} {key_of(link.object)}"
        found = await patient.prober.ask(
            f"SELECT DISTINCT ?class {{ {named} OPTIONAL {{ ?e {patient.summary.is_a} ?class }} }}"
        )
        if found and found.rows:
            known[key_of(link.subject)] = {row[0].value if row[0] else UNTYPED for row in found.rows}
    return known


async def _occurs(patient: QueryContext, iri: str) -> bool | None:
    ref = iri_ref(iri)
    return await patient.prober.matches(f"{{ {ref} ?p ?o }} UNION {{ ?s ?p {ref} }} UNION {{ ?s {ref} ?o }}")


async def entity_faults(patient: QueryContext) -> list[Diagnostic]:
    known, faults = await kinds_of_constants(patient), []
    named = {
        node.iri: (node, link) for node, link in reversed(constants(patient)) if is_writable_iri(node.iri)
    }
    for iri in sorted(named)[:_MAX_ENTITIES]:
        node, link = named[iri]
        if iri_ref(iri) not in known and await _occurs(patient, iri) is False:
            problem = f"No triple mentions {patient.show(iri)}."
            remedies = await _remedies(patient, node, link, problem)
            faults.append(Diagnostic("unknown-entity", problem, node.start, remedies))
    return faults


async def _remedies(patient: QueryContext, node: Node, link: Link | None, problem: str) -> list[Fix]:
    name = local_name(node.iri)
    predicate = link.predicate.iri if link else ""
    is_subject = link is not None and link.subject is node
    allowed = (patient.kinds.subjects if is_subject else patient.kinds.objects).get(predicate, set())
    if allowed == {LITERAL} and link and link.object is node:
        text = re.sub(r"_", " ", name)
        message = f"{problem} {patient.show(predicate)} holds text, not IRIs."
        return [Fix("iri-for-literal", message, patient.replacing(node, patient.write(literal(text))), 0.9)]
    costs: dict[str, float] = {}
    for hit in await candidates(patient, name, predicate, is_subject=is_subject):
        is_its_name = squeezed(name) in (squeezed(hit.label), squeezed(hit.matched))
        is_its_words = (
            words(name) and set(words(name)) <= set(words(local_name(hit.iri))) and len(squeezed(name)) > 3
        )
        if cost := slip_cost(node.iri, hit.iri, is_value=True) or (
            0.8 if is_its_name else 1.2 if is_its_words else None
        ):
            costs[hit.iri] = cost + (0.3 if allowed and allowed.isdisjoint(hit.classes or [UNTYPED]) else 0)
    best = [iri for iri, cost in costs.items() if cost == min(costs.values())]
    # Between two that are equally near, choosing would be guessing.
    return (
        [renaming(patient, node, best[0], "unknown-entity", problem, costs[best[0]])]
        if len(best) == 1
        else []
    )


async def candidates(patient: QueryContext, name: str, predicate: str, *, is_subject: bool) -> list[Hit]:
    """Entities with a name or IRI like `name`: from the index, or among those at this end of the property."""
    hits: list[Hit] = []
    for all_attributes in (False, True):  # Apart, so that a much-used value does not crowd the names out.
        indexed = await patient.graph.source.lookup(Lookup(name[:200], 30, None, all_attributes))
        hits += indexed.hits if indexed else ()
    if any(hit.score >= 0.68 for hit in hits) or not is_writable_iri(predicate):
        return hits
    link = f"?e {iri_ref(predicate)} ?other" if is_subject else f"?other {iri_ref(predicate)} ?e"
    # A slip leaves most of the name's pieces whole.
    pieces = re.findall(r"[a-z0-9]{2,3}", name.lower())[:12] or [name.lower()]
    score = " + ".join(f"IF(CONTAINS(?_text, {quoted(piece)}), 1, 0)" for piece in pieces)
    naming = ", ".join(map(iri_ref, patient.summary.naming))
    label = f"OPTIONAL {{ ?e ?naming ?name FILTER(?naming IN ({naming})) }}" if naming else ""
    found = await patient.prober.ask(
        f"SELECT DISTINCT ?e ?name ?class {{ {{ SELECT DISTINCT ?e {{ {link} FILTER(isIRI(?e)) }} }} {label} "
        f"OPTIONAL {{ ?e {patient.summary.is_a} ?class }} "
        f'BIND(LCASE(CONCAT(STR(?e), " ", COALESCE(STR(?name), ""))) AS ?_text) '
        f"FILTER({score} >= {max(len(pieces) - 2, 1)}) }} LIMIT {_CANDIDATES}"
    )
    for row in found.records("e") if found else ():
        text = row["name"].value if "name" in row else local_name(row["e"].value)
        classes = (row["class"].value,) if "class" in row else ()
        hits.append(Hit(row["e"].value, text, "entity", similarity(name, text), classes))
    return hits
