"""A link that the schema allows, but that the nodes asked for have only by way of another node."""

from triplescope.grounding.doctor.empty_result import parts_of
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.sparql.links import LITERAL, UNTYPED, Link, Scope, best_kinds, key_of

_MAX_LINKS = 4
_MAX_ROUTES = 3


async def check_hops(context: QueryContext) -> list[Diagnostic]:
    query = context.parsed.query
    if not (context.prober.found_nothing and query and query.where):
        return []
    routes = {
        link: found
        for scope in context.scopes
        for link in scope.local_links
        if link.triple in query.where.args and (found := _routes(context, scope, link))
    }
    parts = list(parts_of(context, query))
    if not routes or await context.count("\n".join(text for _, text in parts), 1) != 0:
        return []
    # What is only asked for, as a latitude and a longitude are, may all lie behind the same hop.
    asked = [link for link in routes if link.object.op == "var" and _is_leaf(context, link)]
    for link in list(routes)[:_MAX_LINKS]:
        left_out = {link.triple, *(other.triple for other in asked)}
        values = {name for triple in left_out for name in triple.args[2].variables()}
        rest = "\n".join(
            text for node, text in parts if node not in left_out and values.isdisjoint(node.variables())
        )
        if diagnostic := await _behind_a_hop(context, link, rest, routes[link]):
            return [diagnostic]
    return []


def _is_leaf(context: QueryContext, link: Link) -> bool:
    ends = [key_of(end) for other in context.links for end in (other.subject, other.object)]
    return ends.count(key_of(link.object)) == 1


def _routes(context: QueryContext, scope: Scope, link: Link) -> list[str]:
    """The paths of one or two steps from the subject to a node of another class that has the property."""
    kinds, predicate = context.kinds, link.predicate.iri
    if link.predicate is not link.triple.args[1] or predicate in kinds.typing:
        return []
    here = best_kinds(kinds.demands(scope.links, {})[key_of(link.subject)])[0]
    holders = kinds.subjects.get(predicate, set())
    steps = [
        (start, context.write(hop), end)
        for (start, hop, end), _ in kinds.joins.most_common()
        if hop not in (predicate, *kinds.typing) and end != LITERAL and is_writable_iri(hop)
        if start != end or end == UNTYPED
    ]
    firsts = [(hop, end) for start, hop, end in steps if start in here]
    found = [hop for hop, end in firsts if end in holders]
    found += (f"^{hop}" for start, hop, end in steps if end in here and start in holders)
    lasts = [(start, hop) for start, hop, end in steps if end in holders and end not in here - {UNTYPED}]
    found += (f"{hop}/{last}" for hop, end in firsts for start, last in lasts if start == end)
    return list(dict.fromkeys(found))[:_MAX_ROUTES]


async def _behind_a_hop(context: QueryContext, link: Link, rest: str, routes: list[str]) -> Diagnostic | None:
    subject, step = context.source_of(link.subject), context.source_of(link.step)
    if await context.count(f"{rest}\n{subject} {step} ?_value", 1) != 0:
        return None
    for route in routes:
        if not await context.count(f"{rest}\n{subject} {route}/{step} ?_value", 1):
            continue
        # A node that has both, as a clerk has a phone and so has the office, shows that they are two things.
        both = f"?_node {step} ?_one ; {route}/{step} ?_other FILTER(?_one != ?_other)"
        if await context.count(both, 1) == 0:
            message = (
                f"A hop may be missing: the nodes that {context.quote(link.subject)} matches have "
                f"{context.show(link.predicate.iri)} only through {route}."
            )
            fix = Fix("missing-hop", message, context.replacing(link.step, f"{route}/{step}"), 1.15)
            return Diagnostic(fix.code, message, link.step.start, [fix])
    return None
