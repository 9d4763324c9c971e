"""The entities that a query names: their classes, and a rule for those that the graph lacks."""

import re

from triplescope.grounding.common.matching import normalized_name, similarity, words
from triplescope.grounding.common.text import is_opaque, local_name
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.renaming import occurs, rename_fix, typo_cost
from triplescope.grounding.model.hits import Hit, Lookup
from triplescope.grounding.model.terms import iri_ref, is_writable_iri, literal, quoted
from triplescope.grounding.sparql.links import LITERAL, UNTYPED, Link, key_of
from triplescope.grounding.sparql.tree import Node

_MAX_ENTITIES = 10
_CANDIDATES = 300


def constants(context: QueryContext) -> list[tuple[Node, Link | None]]:
    """Each entity or value that a pattern or comparison names, with the link that it stands at."""
    found: list[tuple[Node, Link | None]] = []
    for scope in context.scopes:
        for link in scope.local_links:
            ends = (
                [link.subject]
                if link.predicate.iri in context.summary.typing
                else [link.subject, link.object]
            )
            found += ((end, link) for end in ends if end.term and end.end > end.start)
        first = {e.name: k for k in reversed(scope.links) for e in (k.object, k.subject) if e.op == "var"}
        for comparison in scope.comparisons:
            if comparison.constant.op == "iri" and (at := first.get(comparison.variable.name)):
                found.append((comparison.constant, at))
    return found


async def kinds_of_constants(context: QueryContext) -> dict[str, set[str]]:
    nodes = [node for node, _ in constants(context)]
    known = {key_of(node): {LITERAL} for node in nodes if node.op == "literal"}
    iris = sorted({node.iri for node in nodes if is_writable_iri(node.iri)})[:_MAX_ENTITIES]
    for iri in iris:
        found = await context.prober.ask(
            f"SELECT ?class {{ {iri_ref(iri)} {context.summary.is_a} ?class }} LIMIT 50"
        )
        if found and (found.rows or await occurs(context, iri)):
            known[iri_ref(iri)] = {term.value for term in found.column("class")} or {UNTYPED}
    return known


async def kinds_of_named(context: QueryContext) -> dict[str, set[str]]:
    """The classes of each variable that the query pins down by a label."""
    queries = [scope for scope in context.scopes if scope.kind == "query"]
    naming = [
        link
        for link in (
            queries[0].local_links if len(queries) == 1 else ()
        )  # A subquery's variables are its own.
        if link.predicate.iri in context.summary.naming
        and (link.subject.op, link.object.op) == ("var", "literal")
    ]
    known = {}
    for link in naming[:_MAX_ENTITIES]:
        named = f"?e {iri_ref(link.predicate.iri)} {key_of(link.object)}"
        found = await context.prober.ask(
            f"SELECT DISTINCT ?class {{ {named} OPTIONAL {{ ?e {context.summary.is_a} ?class }} }}"
        )
        if found and found.rows:
            known[key_of(link.subject)] = {row[0].value if row[0] else UNTYPED for row in found.rows}
    return known


async def check_entities(context: QueryContext) -> list[Diagnostic]:
    known, diagnostics = await kinds_of_constants(context), []
    named = {
        node.iri: (node, link) for node, link in reversed(constants(context)) if is_writable_iri(node.iri)
    }
    if len(named) > _MAX_ENTITIES:
        context.prober.skip(f"{len(named) - _MAX_ENTITIES:,} of the {len(named):,} entities that it names")
    for iri in sorted(named)[:_MAX_ENTITIES]:
        node, link = named[iri]
        if iri_ref(iri) not in known and await occurs(context, iri) is False:
            problem = f"No triple mentions {context.show(iri)}."
            fixes = await _entity_fixes(context, node, link, problem)
            diagnostics.append(Diagnostic("unknown-entity", problem, node.start, fixes))
    return diagnostics


async def _entity_fixes(context: QueryContext, node: Node, link: Link | None, problem: str) -> list[Fix]:
    name = local_name(node.iri)
    predicate = link.predicate.iri if link else ""
    is_subject = link is not None and link.subject is node
    allowed = (context.kinds.subjects if is_subject else context.kinds.objects).get(predicate, set())
    if allowed == {LITERAL} and link and link.object is node:
        text = re.sub(r"_", " ", name)
        message = f"{problem} {context.show(predicate)} holds text, not IRIs."
        return [Fix("iri-for-literal", message, context.replacing(node, context.write(literal(text))), 0.9)]
    costs: dict[str, float] = {}
    for hit in await entity_candidates(context, name, predicate, is_subject=is_subject):
        is_its_name = normalized_name(name) in (normalized_name(hit.label), normalized_name(hit.matched))
        is_its_name &= not (is_opaque(node.iri) and is_opaque(hit.iri))
        is_its_words = (
            words(name)
            and not is_opaque(node.iri)
            and set(words(name)) <= set(words(local_name(hit.iri)))
            and len(normalized_name(name)) > 3
        )
        if cost := typo_cost(node.iri, hit.iri, is_value=True) or (
            0.8 if is_its_name else 1.2 if is_its_words else None
        ):
            costs[hit.iri] = cost + (0.3 if allowed and allowed.isdisjoint(hit.classes or [UNTYPED]) else 0)
    best = [iri for iri, cost in costs.items() if cost == min(costs.values())]
    # Between two that are equally near, choosing would be guessing.
    return (
        [rename_fix(context, node, best[0], "unknown-entity", problem, costs[best[0]])]
        if len(best) == 1
        else []
    )


async def entity_candidates(
    context: QueryContext, name: str, predicate: str, *, is_subject: bool
) -> list[Hit]:
    """Entities with a name or IRI like `name`: from the index, or among those at this end of the property."""
    hits: list[Hit] = []
    for all_attributes in (False, True):  # Apart, so that a much-used value does not crowd the names out.
        indexed = await context.graph.source.lookup(Lookup(name[:200], 30, None, all_attributes))
        if indexed:
            hits += indexed.hits
    if any(hit.score >= 0.68 for hit in hits) or not is_writable_iri(predicate):
        return hits
    link = f"?e {iri_ref(predicate)} ?other" if is_subject else f"?other {iri_ref(predicate)} ?e"
    # A slip leaves most of the name's pieces whole.
    pieces = re.findall(r"[a-z0-9]{2,3}", name.lower())[:12] or [name.lower()]
    score = " + ".join(f"IF(CONTAINS(?_text, {quoted(piece)}), 1, 0)" for piece in pieces)
    naming = ", ".join(map(iri_ref, context.summary.naming))
    label = f"OPTIONAL {{ ?e ?naming ?name FILTER(?naming IN ({naming})) }}" if naming else ""
    found = await context.prober.ask(
        f"SELECT DISTINCT ?e ?name ?class {{ {{ SELECT DISTINCT ?e {{ {link} FILTER(isIRI(?e)) }} }} {label} "
        f"OPTIONAL {{ ?e {context.summary.is_a} ?class }} "
        f'BIND(LCASE(CONCAT(STR(?e), " ", COALESCE(STR(?name), ""))) AS ?_text) '
        f"FILTER({score} >= {max(len(pieces) - 2, 1)}) }} LIMIT {_CANDIDATES}"
    )
    if not found:
        return hits
    for row in found.records("e"):
        text = row["name"].value if "name" in row else local_name(row["e"].value)
        classes = (row["class"].value,) if "class" in row else ()
        hits.append(Hit(row["e"].value, text, "entity", similarity(name, text), classes))
    return hits
