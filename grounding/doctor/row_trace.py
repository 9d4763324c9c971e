"""Adding a query's parts one at a time, to see at which the rows vanish."""

from collections.abc import Iterator

from triplescope.grounding.common.text import one_line
from triplescope.grounding.doctor.model import TraceStep
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.sparql.tree import Node, Select

COUNTED_ROWS = 10_000
MAX_STEPS = 16


def pattern_of(patient: QueryContext, node: Node) -> str:
    if node.op == "triple":
        return " ".join(map(patient.source_of, node.args)) + " ."
    return (
        f"{{ {patient.parsed.text_of(node)} }}" if isinstance(node, Select) else patient.parsed.text_of(node)
    )


def _parts(patient: QueryContext, query: Select) -> Iterator[tuple[Node, str]]:
    """In the order written, but a filter, cut at its `&&`, comes once all its variables have been bound."""
    elements = [*(query.where.args if query.where else ()), *filter(None, [query.values])]
    patterns = [element for element in elements if element.op != "FILTER"]
    conditions, waiting = [], [element.args[0] for element in reversed(elements) if element.op == "FILTER"]
    while waiting:
        node = waiting.pop()
        if node.op == "&&":
            waiting += reversed(node.args)
        else:
            conditions.append(node)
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
        yield node, pattern_of(patient, node)
        yield from ((c, f"FILTER({patient.parsed.text_of(c)})") for c in conditions if due[c] == place)


async def trace_rows(patient: QueryContext, query: Select) -> list[tuple[Node, TraceStep]]:
    """It ends at the first part that leaves no row, or where the source could not count."""
    trail: list[tuple[Node, TraceStep]] = []
    parts, so_far = list(_parts(patient, query)), ""
    for place, (node, text) in enumerate(parts):
        so_far += f"{text}\n"
        if place >= MAX_STEPS - 1 and place < len(parts) - 1:
            continue
        rows = await patient.prober.count(
            so_far, COUNTED_ROWS, prologue=patient.prologue, dataset=patient.dataset
        )
        if rows is None:
            break
        shown = one_line(" ".join(text.split()), 200) if place < MAX_STEPS else "the parts that remain"
        trail.append((node, TraceStep(shown, 0, rows, "partial" if rows == COUNTED_ROWS else "exact")))
        if not rows:
            inner = [part for part in node.walk(skip=["query"]) if isinstance(part, Select)]
            if (
                inner
                and node.op in ("group", "query")
                and (deeper := await trace_rows(patient, inner[0]))
                and not deeper[-1][1].rows
            ):
                return deeper
            break
    return trail


def offset_of(node: Node) -> int:
    """A triple shares its span with its statement, so its predicate says better where it is."""
    return node.args[1].start if node.op == "triple" else node.start
