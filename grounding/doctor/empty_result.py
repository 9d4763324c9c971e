"""Explaining an empty result, by adding the query's parts one at a time to see which loses the rows."""

from collections.abc import Iterator

from triplescope.grounding.common.text import one_line, show_count
from triplescope.grounding.doctor.literals import property_of, values_sought
from triplescope.grounding.doctor.model import TraceStep
from triplescope.grounding.doctor.query_context import COUNTED_ROWS, QueryContext
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.schema.describe import values_in_brief
from triplescope.grounding.sparql.links import key_of
from triplescope.grounding.sparql.tree import Node, Problem, Select, conjuncts

MAX_STEPS = 16


def parts_of(context: QueryContext, query: Select) -> Iterator[tuple[Node, str]]:
    """The query's patterns in written order, with each filter condition after its variables are bound."""
    elements = [*(query.where.args if query.where else ()), *filter(None, [query.values])]
    patterns = [element for element in elements if element.op != "FILTER"]
    conditions = [part for each in elements if each.op == "FILTER" for part in conjuncts(each.args[0])]
    first_use = {
        name: place for place, node in reversed(list(enumerate(patterns))) for name in node.variables()
    }
    # A later part could still bind a variable that an OPTIONAL or UNION left open.
    is_plain = all(node.op in ("triple", "BIND") for node in patterns)
    due = {
        c: max((first_use.get(n, 0) for n in c.variables()), default=0) if is_plain else len(patterns) - 1
        for c in conditions
    }
    for place, node in enumerate(patterns):
        yield node, context.pattern_of(node)
        yield from ((c, f"FILTER({context.parsed.text_of(c)})") for c in conditions if due[c] == place)


async def trace_rows(context: QueryContext, query: Select) -> list[tuple[Node, TraceStep]]:
    """Counts the rows after each part of the query, until none is left or the source cannot count."""
    trail: list[tuple[Node, TraceStep]] = []
    parts, so_far = list(parts_of(context, query)), ""
    for place, (node, text) in enumerate(parts):
        so_far += f"{text}\n"
        if place >= MAX_STEPS - 1 and place < len(parts) - 1:
            continue
        rows = await context.count(so_far, COUNTED_ROWS)
        if rows is None:
            break
        shown = one_line(" ".join(text.split()), 200) if place < MAX_STEPS else "the parts that remain"
        trail.append((node, TraceStep(shown, 0, rows, "partial" if rows == COUNTED_ROWS else "exact")))
        if not rows:
            inner = [part for part in node.walk(skip=["query"]) if isinstance(part, Select)]
            if (
                inner
                and node.op in ("group", "query")
                and (deeper := await trace_rows(context, inner[0]))
                and not deeper[-1][1].rows
            ):
                return deeper
            break
    return trail


def offset_of(node: Node) -> int:
    """Where to point at a node. For a triple that is its predicate, as its span is the whole statement."""
    return node.args[1].start if node.op == "triple" else node.start


def explain_empty_result(
    context: QueryContext, query: Select, trail: list[tuple[Node, TraceStep]]
) -> tuple[str, int] | None:
    if not trail:
        return None
    node, step = trail[-1]
    if step.rows:
        failing_part = query.having[0] if query.having else query.offset
        what = "HAVING keeps none of their groups" if query.having else "OFFSET skips them all"
        return (
            (f"The patterns give {show_count(step.rows, step.basis)} rows, but {what}.", failing_part.start)
            if failing_part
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


async def empty_result_hints(context: QueryContext, dead: Node) -> list[Problem]:
    """What the data has instead, for the user to choose from; none of it is put into the query."""
    inside, found = set(dead.walk()), []
    compared = [
        (c.constant, property_of(context, s, c.variable)) for s in context.scopes for c in s.comparisons
    ]
    sought = [*compared, *((value.node, value.predicate) for value in values_sought(context))]
    for predicate, node in {predicate: node for node, predicate in sought if node in inside}.items():
        uses = [use for _, use in context.summary.uses_of(predicate) if use.values]
        if uses and uses[0].values and (brief := values_in_brief(uses[0].values, context.graph.prefixes)):
            found.append(
                Problem(
                    "hint",
                    "stored-values",
                    f"The values of {context.show(predicate)}: {brief}.",
                    node.start,
                    node.end,
                )
            )
    for link in (link for link in context.links if link.triple is dead and link.step is dead.args[1]):
        is_anchored = (
            "iri" in (link.subject.op, link.object.op) and link.predicate.iri not in context.summary.typing
        )
        if is_anchored and is_writable_iri(link.predicate.iri):
            backwards = f"{key_of(link.object)} {iri_ref(link.predicate.iri)} {key_of(link.subject)}"
            if link.object.op != "literal" and await context.prober.matches(backwards):
                message = (
                    f"{context.show(link.predicate.iri)} does match the other way round, "
                    f"which asks something else."
                )
                found.append(Problem("hint", "other-direction", message, link.step.start, link.step.end))
    return list({problem.message: problem for problem in found}.values())
