"""The rules that the grammar cannot state: which variables are in scope, grouping, and blank node labels."""

from collections.abc import Iterator

from triplescope.grounding.sparql.tree import AGGREGATES, Node, Problem, Select


def in_scope(node: Node | None) -> list[str]:
    """The variables that a pattern or subquery can bind, in the order written."""
    if node is None or node.op in ("FILTER", "MINUS"):
        return []
    if isinstance(node, Select):
        named = [(part.args[1] if part.op == "AS" else part).name for part in node.projection]
        return named or list(dict.fromkeys([*in_scope(node.where), *in_scope(node.values)]))
    if node.op == "BIND":
        return [node.args[1].name]
    if node.op in ("var", "triple", "quoted", "VALUES"):
        return node.variables()
    return list(dict.fromkeys(name for part in node.args for name in in_scope(part)))


def certainly_bound(node: Node | None) -> list[str]:
    """Of those, the ones that every solution binds. It may miss some."""
    if node is None:
        return []
    if isinstance(node, Select):
        passed = [part.name for part in node.projection if part.op == "var"]
        return [name for name in certainly_bound(node.where) if name in passed or not node.projection]
    if node.op == "triple":
        return node.variables()
    parts = [certainly_bound(part) for part in node.args] if node.op in ("group", "GRAPH", "UNION") else []
    if node.op == "UNION":
        return [name for name in parts[0] if all(name in other for other in parts)]
    return list(dict.fromkeys(name for part in parts for name in part))


def group_keys(query: Select) -> list[str]:
    return [
        (key.args[1] if key.op == "AS" else key).name for key in query.group_by if key.op in ("var", "AS")
    ]


def scope_problems(query: Select) -> Iterator[Problem]:
    patterns_of_label: dict[str, int] = {}
    for node in query.walk(skip=["template"]):
        if isinstance(node, Select) and node.name == "SELECT":
            yield from _projection(node)
        elif node.op == "group":
            yield from _group(node, patterns_of_label)


def _error(code: str, message: str, node: Node) -> Problem:
    return Problem("error", code, message, node.start, node.end)


def _projection(query: Select) -> Iterator[Problem]:
    is_grouped = bool(query.group_by or query.aggregates())
    if is_grouped and not query.projection:
        message = "SELECT * cannot go with GROUP BY or an aggregate. Name the variables."
        yield Problem("error", "grouping", message, query.start, query.start + len("SELECT"))
    usable = set(group_keys(query))
    taken = usable | set(() if is_grouped else in_scope(query.where))
    for part in query.projection:
        value = part.args[0] if part.op == "AS" else part
        is_custom = value.op == "call"  # It may be an aggregate of the engine's own.
        loose = [] if value.op in AGGREGATES or is_custom else value.walk(skip=[*AGGREGATES, "group"])
        for node in loose if is_grouped else ():
            if node.op == "var" and node.name not in usable:
                yield _error(
                    "grouping", f"?{node.name} is neither in GROUP BY nor inside an aggregate.", node
                )
        name = part.args[1] if part.op == "AS" else part
        if part.op == "AS" and name.name in taken:
            yield _error(
                "scope", f"?{name.name} is already in use, so AS cannot set it. Choose another name.", name
            )
        taken.add(name.name)
        usable |= {name.name} if part.op == "AS" else set()


def _group(group: Node, patterns_of_label: dict[str, int]) -> Iterator[Problem]:
    bound: set[str] = set()
    pattern = group.start
    has_bind = any(element.op == "BIND" for element in group.args)
    for element in group.args:
        if element.op == "BIND" and (name := element.args[1]).name in bound:
            yield _error(
                "scope", f"?{name.name} is already in use, so BIND cannot set it. Choose another name.", name
            )
        if element.op in ("BIND", "FILTER"):
            for node in element.walk(skip=["group"]):
                if node.op in AGGREGATES:
                    yield _error(
                        "grouping",
                        f"{node.op} belongs in SELECT, HAVING or ORDER BY, not in {element.op}.",
                        node,
                    )
        if element.op == "triple":
            for node in element.args:
                if (
                    node.op == "blank"
                    and node.name
                    and patterns_of_label.setdefault(node.name, pattern) != pattern
                ):
                    yield _error(
                        "scope", f"_:{node.name} is also used in another pattern. Use a variable.", node
                    )
        elif element.op != "FILTER":
            pattern = element.end
        bound.update(in_scope(element) if has_bind else ())
