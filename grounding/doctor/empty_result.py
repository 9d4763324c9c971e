"""Saying in words why a query with nothing wrong in it finds nothing."""

from triplescope.grounding.common.text import show_count
from triplescope.grounding.doctor.literals import property_of, values_sought
from triplescope.grounding.doctor.model import TraceStep
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.row_trace import offset_of
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.schema.describe import values_in_brief
from triplescope.grounding.sparql.links import key_of
from triplescope.grounding.sparql.tree import Node, Problem, Select


def where_rows_vanish(
    patient: QueryContext, query: Select, trail: list[tuple[Node, TraceStep]]
) -> tuple[str, int] | None:
    if not trail:
        return None
    node, step = trail[-1]
    if step.rows:
        culprit = query.having[0] if query.having else query.offset
        what = "HAVING keeps none of their groups" if query.having else "OFFSET skips them all"
        return (
            (f"The patterns give {show_count(step.rows, step.basis)} rows, but {what}.", culprit.start)
            if culprit
            else None
        )
    if len(trail) == 1:
        return f"Nothing matches “{step.text}”.", offset_of(node)
    before = trail[-2][1]
    verb = "passes" if step.text.startswith(("FILTER", "MINUS")) else "joins with"
    return (
        f"None of the {show_count(before.rows, before.basis)} rows before it {verb} “{step.text}”.",
        offset_of(node),
    )


async def leads(patient: QueryContext, dead: Node) -> list[Problem]:
    """What the data has instead, for the user to choose from; none of it is put into the query."""
    inside, found = set(dead.walk()), []
    compared = [
        (c.constant, property_of(patient, s, c.variable)) for s in patient.scopes for c in s.comparisons
    ]
    for node, predicate in {**dict(compared), **{n: p for n, p, _ in values_sought(patient)}}.items():
        uses = [use for _, use in patient.summary.uses_of(predicate) if use.values] if node in inside else []
        if uses and uses[0].values and (brief := values_in_brief(uses[0].values, patient.graph.prefixes)):
            found.append(
                Problem(
                    "hint",
                    "stored-values",
                    f"The values of {patient.show(predicate)}: {brief}.",
                    node.start,
                    node.end,
                )
            )
    for link in (
        link
        for scope in patient.scopes
        for link in scope.own
        if link.triple is dead and link.step is dead.args[1]
    ):
        is_anchored = (
            "iri" in (link.subject.op, link.object.op) and link.predicate.iri not in patient.summary.typing
        )
        if is_anchored and is_writable_iri(link.predicate.iri):
            backwards = f"{key_of(link.object)} {iri_ref(link.predicate.iri)} {key_of(link.subject)}"
            if link.object.op != "literal" and await patient.prober.matches(backwards):
                message = (
                    f"{patient.show(link.predicate.iri)} does match the other way round, "
                    f"which asks something else."
                )
                found.append(Problem("hint", "other-direction", message, link.step.start, link.step.end))
    return list({problem.message: problem for problem in found}.values())
