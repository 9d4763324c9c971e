"""What can be said of a query while it is typed, with no request."""

from grounding.prefixes import Prefixes
from grounding.schema.model import Summary
from grounding.sparql.links import scopes_of
from grounding.sparql.parsing.queries import parse
from grounding.sparql.tree import Problem
from grounding.text import one_line


def problems_in(text: str, summary: Summary, prefixes: Prefixes) -> list[Problem]:
    """A prefix of the graph is no problem, as it will declare itself."""
    parsed = parse(text, prefixes.namespaces)
    if not text.strip() or not parsed.query:
        return parsed.problems if text.strip() else []
    problems = list(parsed.problems)
    properties = {entry.iri for entry in summary.properties}
    classes = {entry.iri for entry in (*summary.classes, *summary.empty_classes)}
    is_whole = (
        summary.finished and not summary.notes and all(entry.basis == "exact" for entry in summary.properties)
    )
    for link in (
        (link for scope in scopes_of(parsed.query) for link in scope.own) if is_whole and properties else ()
    ):
        checks = [(link.predicate, properties, "property")]
        checks += [(link.object, classes, "class")] if link.predicate.iri in summary.typing else []
        for node, known, what in checks:
            if node.iri and node.iri not in known and node.end > node.start:
                message = f"The graph has no {what} {one_line(parsed.text_of(node), 80)}."
                problems.append(Problem("warning", f"unknown-{what}", message, node.start, node.end))
    return problems
