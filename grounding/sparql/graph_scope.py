"""The patterns that Oxigraph gets wrong inside GRAPH ?g, where it adds ?g to each triple and does no more."""

from triplescope.grounding.sparql.tree import Node, certainly_bound

MAX_GRAPHS = 1_000
"""On files, such a pattern is run on each graph by name, if there are no more than this many."""


def misread_part(node: Node) -> Node | None:
    """The first part of a GRAPH clause that must be evaluated for each graph apart."""
    if node.op != "GRAPH" or node.args[0].op != "var":
        return None
    name = node.args[0].name
    for group in node.args[1].walk(skip=["GRAPH"]):
        for place, part in enumerate(group.args if group.op == "group" else ()):
            if part.op == "query":
                return part
            if part.op in ("FILTER", "BIND", "OPTIONAL", "VALUES", "MINUS") and name in part.variables():
                return part
            if part.op in ("VALUES", "GRAPH") and all(other.op != "triple" for other in group.args):
                return part
            if part.op == "MINUS":
                before = {bound for other in group.args[:place] for bound in certainly_bound(other)}
                if before.isdisjoint(certainly_bound(part.args[0])):
                    return part
    return None
