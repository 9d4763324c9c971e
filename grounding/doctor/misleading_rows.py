"""Queries that return rows, but not the rows that their writer thinks."""

from collections import Counter
from collections.abc import Iterator

from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.porting.labels import implied_labels
from triplescope.grounding.doctor.query_context import COUNTED_ROWS, QueryContext
from triplescope.grounding.doctor.renaming import is_typo_of
from triplescope.grounding.sparql.links import LITERAL, key_of
from triplescope.grounding.sparql.tree import Edit, Node, Problem, Select, group_keys, in_scope

_AGGREGATES_CHECKED = 3


async def check_unbound(context: QueryContext) -> list[Diagnostic]:
    diagnostics = []
    for query in context.selects:
        inner = list(query.walk(skip=["query"]))[1:]
        binders = (
            node
            for node in inner
            if node.op in ("triple", "quoted", "VALUES", "BIND", "GRAPH", "SERVICE", "query")
        )
        bound = {name for node in binders for name in in_scope(node)} - _only_in_template(query, inner)
        bound |= {node.args[1].name for node in inner if node.op == "AS"}
        bound |= implied_labels(query)
        tested = {node.args[0] for node in inner if node.op in ("BOUND", "COALESCE") and node.args}
        loose = [node for node in inner if node.op == "var" and node.name not in bound and node not in tested]
        for name in dict.fromkeys(node.name for node in loose):
            mentions = [node for node in loose if node.name == name]
            problem = f"Nothing binds ?{name}, so it is always empty."
            near = [
                other
                for other in sorted(bound)
                if other.lower() == name.lower() or (len(name) > 3 and is_typo_of(name, other))
            ]
            edits = [Edit(node.start, node.end, f"?{other}") for node in mentions for other in near]
            fixes = (
                [Fix("unbound-variable", f"{problem} The query binds ?{near[0]}.", edits, 0.7)]
                if len(near) == 1
                else []
            )
            diagnostics.append(Diagnostic("unbound-variable", problem, mentions[0].start, fixes))
    return diagnostics


def _only_in_template(query: Select, inner: list[Node]) -> set[str]:
    in_template = {name for node in inner if node.op == "template" for name in node.variables()}
    return in_template - set(in_scope(query.where)) - set(in_scope(query.values))


def cross_products(context: QueryContext) -> Iterator[Problem]:
    for query in context.selects:
        if not query.where:
            continue
        islands: list[tuple[set[str], list[Node]]] = []
        for element in query.where.args:
            names = {key_of(node) for node in element.walk() if node.op in ("var", "blank")}
            # Facts about one named thing belong together, as they would if a variable stood for it.
            if names and element.op == "triple":
                names.add(key_of(element.args[0]))
            touched = [island for island in islands if island[0] & names]
            members = [*(node for _, nodes in touched for node in nodes), element]
            islands = [
                *(i for i in islands if i not in touched),
                (names.union(*(i[0] for i in touched)), members),
            ]
        starts = [
            triples[0]
            for names, nodes in islands
            if names and (triples := [n for n in nodes if n.op == "triple"])
        ]
        if len(starts) > 1:
            first, second = (
                context.quote(node.args[0]) for node in sorted(starts, key=lambda node: node.start)[:2]
            )
            later = max(starts, key=lambda node: node.start)
            message = (
                f"No variable joins the patterns of {first} and {second}, "
                f"so every row of one meets every row of the other."
            )
            yield Problem("warning", "cross-product", message, later.start, later.end)


async def inflated_counts(context: QueryContext) -> list[Problem]:
    """Warns where a join repeats the rows that are counted or summed."""
    problems = []
    checked = [
        (q, a)
        for q in context.selects
        for a in q.aggregates()
        if a.op in ("COUNT", "SUM", "AVG") and not a.name
    ]
    for query, aggregate in checked[:_AGGREGATES_CHECKED]:
        counted = _counted_variables(context, query, aggregate)
        if not (query.where and counted) or set(counted) >= set(in_scope(query.where)):
            continue
        pattern = context.parsed.text_of(query.where)
        if aggregate.args:
            pattern += f" FILTER(BOUND(?{aggregate.args[0].name}))"
        figures = [
            await context.count(pattern, COUNTED_ROWS * 10, of=of)
            for of in ("*", "DISTINCT " + " ".join(f"?{name}" for name in counted))
        ]
        if figures[0] and figures[1] and figures[1] < figures[0] < COUNTED_ROWS * 10:
            advice = (
                "Count with DISTINCT"
                if aggregate.op == "COUNT"
                else "Take the distinct values in a subquery first"
            )
            message = (
                f"{context.quote(aggregate)} takes in {figures[0]:,} rows for {figures[1]:,} distinct "
                f"{', '.join(f'?{name}' for name in counted)}: a join repeats them. {advice}, "
                f"unless that is meant."
            )
            problems.append(Problem("warning", "inflated-count", message, aggregate.start, aggregate.end))
    return list({problem.message: problem for problem in problems}.values())


def _counted_variables(context: QueryContext, query: Select, aggregate: Node) -> list[str]:
    bound = in_scope(query.where)
    links = [link for scope in context.scopes if scope.query is query for link in scope.local_links]
    if not aggregate.args:
        # For COUNT(*), a variable that is mentioned once, as an object, can only multiply the rows.
        mentions = Counter(node.name for node in dict.fromkeys(query.walk()) if node.op == "var")
        loose = {
            link.object.name for link in links if link.object.op == "var" and mentions[link.object.name] == 1
        }
        return [name for name in bound if name not in loose] if len(links) > 1 else []
    if (variable := aggregate.args[0]).op != "var" or variable.name not in bound:
        return []
    incoming = [link for link in links if key_of(link.object) == key_of(variable)]
    is_value = aggregate.op != "COUNT" or any(
        LITERAL in context.kinds.objects.get(link.predicate.iri, ()) for link in incoming
    )
    # Equal values of different things are no repeats.
    holders = [link.subject.name for link in incoming if link.subject.op == "var"] if is_value else []
    if is_value and not holders:
        return []
    return [name for name in dict.fromkeys([*holders, variable.name, *group_keys(query)]) if name in bound]
