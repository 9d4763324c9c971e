"""Confusing the forms of a Wikibase property: wdt: leads to a value, and p: to a statement."""

from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.vocabularies import CITATIONS, RANKS, WikibasePredicate, wikibase_predicate
from triplescope.grounding.sparql.links import Link, key_of
from triplescope.grounding.sparql.tree import Edit

_CODE = "wikibase-form"


def _is_on_statement(link: Link) -> bool:
    found = wikibase_predicate(link.predicate.iri)
    is_form = found is not None and found.form.startswith(("statement", "qualifier"))
    return is_form or link.predicate.iri in (*RANKS, *CITATIONS)


async def check_wikibase(context: QueryContext) -> list[Diagnostic]:
    links, diagnostics = context.links, []
    for link in links:
        if not (predicate := wikibase_predicate(link.predicate.iri)):
            continue
        written, direct, claim = (
            context.show(iri)
            for iri in (link.predicate.iri, *map(predicate.as_form, ("directClaim", "claim")))
        )
        onward = [k for k in links if key_of(k.subject) == key_of(link.object) and _is_on_statement(k)]
        if predicate.form == "directClaim" and any(wikibase_predicate(k.predicate.iri) for k in onward):
            message = (
                f"Qualifiers hang on the statement, which p: leads to, not on the value, which wdt: leads "
                f"to. Use {claim}, not {written}."
            )
            edits, cost = _through_statement(context, link, predicate, onward), 0.7
        elif (
            predicate.form == "claim"
            and link.object.term
            and not onward
            and "/statement/" not in link.object.iri
        ):
            message = f"{written} leads to a statement. {direct} leads to the value."
            edits = context.replacing(link.predicate, context.write(predicate.as_form("directClaim")))
            cost = 0.7
        else:
            continue
        diagnostics.append(Diagnostic(_CODE, message, link.step.start, [Fix(_CODE, message, edits, cost)]))
    return diagnostics


def _through_statement(
    context: QueryContext, link: Link, predicate: WikibasePredicate, onward: list[Link]
) -> list[Edit]:
    """Edits that go through the statement node. A variable that is used as the value still gets it."""
    edits = context.replacing(link.predicate, context.write(predicate.as_form("claim")))
    query, subjects = context.parsed.query, {k.subject for k in onward}
    key, value = key_of(link.object), predicate.as_form("statementProperty")
    mentions = {node for node in query.walk() if node.op == "var" and key_of(node) == key} if query else set()
    is_value = link.object.term or mentions - {link.object, *subjects}
    if not is_value or any(k.predicate.iri == value for k in onward):
        return edits
    statement, end = f"?statement{link.step.start}", link.triple.end
    edits += (Edit(node.start, node.end, statement) for node in (link.object, *subjects))
    return [*edits, Edit(end, end, f" . {statement} {context.write(value)} {context.source_of(link.object)}")]
