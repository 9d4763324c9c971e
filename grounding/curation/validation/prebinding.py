"""A shape's query, rewritten to run once for all its focus nodes. See "Pre-binding" in the SHACL standard.

It is joined with a graph of those nodes: VALUES cannot hold a blank node, and Oxigraph's own substitution
misses nested groups.
"""

from collections.abc import Callable, Collection

from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.validation.shapes import Unchecked
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Node, Select, edited


def tree_of(text: str) -> Select:
    parsed = parse(text)
    if parsed.errors or not parsed.query:
        raise Unchecked(f"its query does not parse: {one_line(parsed.errors[0].message, 200).rstrip('.')}")
    return parsed.query


def require_allowed(query: Select, bound: Collection[str]) -> None:
    """`bound` has the variables that are pre-bound."""
    for node in query.walk():
        if node.op == "SERVICE" or (bound and node.op in ("MINUS", "VALUES")):
            raise Unchecked(f"SHACL does not allow {node.op} in a constraint")
        if node.op in ("BIND", "AS") and node.args[-1].name in bound:
            raise Unchecked(f"SHACL does not allow a query to set ${node.args[-1].name}")
        if query.dataset or (node.op == "GRAPH" and node.args[0].name != "shapesGraph"):
            raise Unchecked("its query names a graph, and all graphs are checked as one")
        if isinstance(node, Select) and node is not query:
            for name in ("this", "value"):
                is_used = name == "this" or name in node.variables()
                if name in bound and is_used and name not in projected(node):
                    raise Unchecked(f"SHACL requires a subquery to select ${name} by name")


def is_cut(query: Select) -> bool:
    """Whether it has a LIMIT or an OFFSET, which must count each focus node's rows apart."""
    return any(part.limit is not None or part.offset for part in query.walk() if isinstance(part, Select))


def projected(query: Select) -> list[str]:
    return [part.name for part in query.projection if part.op == "var"]


def with_bindings(text: str, pattern_for: Callable[[set[str]], str]) -> str:
    """Starts each group with the pattern that binds the pre-bound ones among its variables."""
    query, edits = tree_of(text), []
    # These get the values from the row that is tested.
    tested = {node.args[0] for node in query.walk() if node.op.endswith(("EXISTS", "LATERAL"))}
    tested |= {node.args[0] for node in query.walk() if node.op == "OPTIONAL" and _is_flat(node.args[0])}
    selected = {node.where: projected(node) for node in query.walk() if isinstance(node, Select)}
    for group in (node for node in query.walk() if node.op == "group" and node not in tested):
        pattern = pattern_for({*group.variables(), *selected.get(group, ())})
        if group.args and isinstance(group.args[0], Select):
            edits += [
                Edit(group.start, group.start + 1, f"{{ {pattern} {{"),
                Edit(group.end - 1, group.end, "}}"),
            ]
        else:
            edits.append(Edit(group.start, group.start + 1, f"{{ {pattern} "))
    return edited(text, edits)


def _is_flat(group: Node) -> bool:
    return all(
        part.op == "FILTER" or (part.op == "triple" and part.args[1].op == "iri") for part in group.args
    )


def with_errors_true(text: str) -> str:
    """The query with a condition that is an error taken as true, unless a value that it needs is missing."""
    query, edits = tree_of(text), []

    def guard(start: int, end: int, fallback: str) -> None:
        edits.extend([Edit(start, start, " (COALESCE(IF("), Edit(end, end, f", true, false), {fallback})) ")])

    for node in query.walk():
        if node.op == "FILTER" and not node.args[0].op.endswith("EXISTS"):
            present = (f"BOUND(?{name})" for name in _read_from_data(node, query))
            guard(node.start + len("FILTER"), node.end, " && ".join(present) or "true")
        for condition in node.having if isinstance(node, Select) else ():
            guard(condition.start, condition.end, "true")
    return edited(text, edits)


def _read_from_data(condition: Node, query: Select) -> list[str]:
    """The variables of triple patterns that the condition rests on, directly or through BIND."""
    names = condition.variables(skip=["group"])
    for name in names:
        for node in query.walk():
            if node.op == "BIND" and node.args[1].name == name:
                names += [other for other in node.variables(skip=["group"]) if other not in names]
    matched = {name for node in query.walk() if node.op == "triple" for name in node.variables()}
    return [name for name in names if name in matched]
