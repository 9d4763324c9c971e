"""SPARQL's graph patterns and subqueries in SQL, over the table `triples` of ids."""

from triplescope.grounding.files.columns import among
from triplescope.grounding.sources.scans.expressions import Expressions
from triplescope.grounding.sources.scans.relations import Column, Names, Relation, Sort, Unsupported, equal
from triplescope.grounding.sparql.tree import Node, Select, in_scope

Subquery = tuple[str, dict[str, Column]]
"""SQL, and for each variable the column that it has there."""
_UNBOUND = Column("NULL::INTEGER", may_be_null=True)
_SEE_OUTER_VARIABLES = ("FILTER", "BIND", "OPTIONAL", "query")


def select(query: Select, names: Names) -> Subquery:
    """The rows of a query or subquery, before its LIMIT."""
    if query.where is None or query.dataset or query.order_by or query.offset or query.values or query.having:
        raise Unsupported
    relation = _group(query.where, Relation(names))
    selected = {name: relation.column(name) for name in ([] if query.projection else in_scope(query.where))}
    for part in query.projection:
        if part.op == "var":
            selected[part.name] = relation.variables.get(part.name, _UNBOUND)
        else:
            selected[part.args[1].name] = _projected(part.args[0], relation)
    if any(key.op != "var" for key in query.group_by):
        raise Unsupported
    columns = {name: column._replace(sql=names.new()) for name, column in selected.items()}
    listed = ", ".join(f"{selected[name].sql} AS {column.sql}" for name, column in columns.items())
    sql = relation.select(f"DISTINCT {listed}" if query.is_distinct and listed else listed)
    if query.group_by:
        sql += f" GROUP BY {', '.join(relation.column(key.name).sql for key in query.group_by)}"
    return sql, columns


def _projected(node: Node, relation: Relation) -> Column:
    expressions = Expressions(relation, _exists)
    if node.op == "COUNT" and (node.args or not node.name):
        counted = expressions.value(node.args[0]).sql if node.args else "*"
        return Column(f"count({node.name} {counted})", Sort.INTEGER)
    if node.op == "SUM":
        summed = expressions.value(node.args[0])
        if summed.sort is Sort.INTEGER and not summed.may_be_null:
            return Column(f"coalesce(sum({node.name} {summed.sql}), 0)", Sort.INTEGER)
    return expressions.value(node)


def _group(group: Node, relation: Relation) -> Relation:
    """Adds a group's elements to the relation. OPTIONAL makes it a new one."""
    for element in group.args:
        if element.op == "triple":
            _path(relation, *element.args)
        elif element.op == "VALUES":
            _values(element, relation)
        elif element.op == "BIND":
            value, variable = element.args
            relation.bind(variable.name, Expressions(relation, _exists).value(value))
        elif element.op == "OPTIONAL" and not relation.outer:
            relation = _optional(element.args[0], relation)
        elif element.op in ("group", "UNION", "query"):
            # Within EXISTS these would see the tested row's variables, and a subquery in SQL does not.
            if relation.outer and any(node.op in _SEE_OUTER_VARIABLES for node in element.walk()):
                raise Unsupported
            relation.join(*_nested(element, relation.names))
        elif element.op != "FILTER":
            raise Unsupported
    for element in group.args:
        if element.op == "FILTER":
            relation.conditions.append(Expressions(relation, _exists).condition(element.args[0]))
    return relation


def _exists(group: Node, outer: Relation) -> str:
    return _group(group, Relation(outer.names, outer)).select("")


def _nested(node: Node, names: Names) -> Subquery:
    if isinstance(node, Select):
        sql, columns = select(node, names)
        return (sql if node.limit is None else f"FROM ({sql}) ORDER BY ALL LIMIT {node.limit}"), columns
    branches = node.args if node.op == "UNION" else [node]
    return _union([_group(branch, Relation(names)) for branch in branches], names)


def _union(branches: list[Relation], names: Names) -> Subquery:
    columns = {}
    for name in dict.fromkeys(name for branch in branches for name in branch.variables):
        found = [branch.variables[name] for branch in branches if name in branch.variables]
        if len({column.sort for column in found}) > 1:
            raise Unsupported
        may_be_null = len(found) < len(branches) or any(column.may_be_null for column in found)
        columns[name] = Column(names.new(), found[0].sort, may_be_null)

    def listed(branch: Relation) -> str:
        return ", ".join(
            f"{branch.variables.get(name, _UNBOUND).sql} AS {c.sql}" for name, c in columns.items()
        )

    return " UNION ALL ".join(branch.select(listed(branch)) for branch in branches), columns


def _optional(group: Node, relation: Relation) -> Relation:
    # A filter here may use the variables of what came before. In EXISTS they would pass for new ones.
    if any(node.op in ("EXISTS", "NOT EXISTS") for node in group.walk()):
        raise Unsupported
    left, ours = relation.as_subquery()
    right, theirs = _group(group, Relation(relation.names)).as_subquery()
    condition = " AND ".join(equal(ours[name], theirs[name]) for name in ours if name in theirs) or "true"
    joined = Relation(relation.names)
    added = {name: Column(column.sql, column.sort, may_be_null=True) for name, column in theirs.items()}
    joined.join(f"FROM ({left}) LEFT JOIN ({right}) ON {condition}", added | ours)
    return joined


def _values(node: Node, relation: Relation) -> None:
    ids = {column.args[0].name: tuple(map(relation.names.id_of, column.args[1:])) for column in node.args}
    if not ids or any(len(column) != int(node.name) or not column for column in ids.values()):
        raise Unsupported  # It has UNDEF, or no row.
    columns = {name: Column(relation.names.new(), choices=column) for name, column in ids.items()}
    listed = (
        f"unnest(string_split('{' '.join(map(str, column.choices))}', ' '))::INTEGER AS {column.sql}"
        if len(column.choices) > 1
        else f"{column.choices[0]} AS {column.sql}"
        for column in columns.values()
    )
    relation.join(f"SELECT {', '.join(listed)}", columns)


def _place(relation: Relation, node: Node, column: str) -> None:
    """Matches a column with a variable, a blank node or a constant."""
    if node.term:
        relation.conditions.append(f"{column} = {relation.names.id_of(node)}")
    elif node.op in ("var", "blank"):
        relation.bind(_name_of(node), Column(column))
    else:
        raise Unsupported


def _name_of(node: Node) -> str:
    return node.name if node.op == "var" else f"_:{node.name or node.start}"


def _new_variable(names: Names) -> Node:
    return Node("blank", 0, 0, name=f"#{names.new()}")


def _path(relation: Relation, start: Node, path: Node, end: Node) -> None:
    names = relation.names
    ends = [relation.variables.get(node.name) for node in (start, end) if node.op == "var"]
    if path.op == "iri" and len(ends) == 2 and all(ends) and not relation.outer:
        # As a join, DuckDB might take this first, and pair all things that share a value.
        test = Relation(names, relation)
        _path(test, start, path, end)
        relation.conditions.append(f"EXISTS ({test.select('')})")
    elif path.op in ("iri", "var") or (path.op == "path|" and _are_distinct_iris(path.args)):
        triples = relation.add_table("triples")
        _place(relation, start, f"{triples}.s")
        if path.op == "path|":
            relation.conditions.append(among(f"{triples}.p", map(names.id_of, path.args)))
        else:
            _place(relation, path, f"{triples}.p")
        _place(relation, end, f"{triples}.o")
    elif path.op == "path^":
        _path(relation, end, path.args[0], start)
    elif path.op == "path/":
        stops = [start, *(_new_variable(names) for _ in path.args[1:]), end]
        for step, here, there in zip(path.args, stops, stops[1:], strict=False):
            _path(relation, here, step, there)
    elif path.op == "path|":
        _add_pairs(relation, " UNION ALL ".join(_pairs(step, names) for step in path.args), start, end)
    elif path.op in ("path*", "path+"):
        _closure(relation, start, path, end)
    else:
        raise Unsupported


def _are_distinct_iris(steps: list[Node]) -> bool:
    return len({step.iri for step in steps} - {""}) == len(steps)


def _pairs(path: Node, names: Names) -> str:
    """SQL for all that a path links, as the columns `here` and `there`."""
    relation, ends = Relation(names), (_new_variable(names), _new_variable(names))
    _path(relation, ends[0], path, ends[1])
    here, there = (relation.column(_name_of(end)).sql for end in ends)
    return relation.select(f"{here} AS here, {there} AS there")


def _add_pairs(relation: Relation, pairs: str, start: Node, end: Node) -> None:
    alias = relation.add_table(f"({pairs})")
    _place(relation, start, f"{alias}.here")
    _place(relation, end, f"{alias}.there")


def _closure(relation: Relation, start: Node, path: Node, end: Node) -> None:
    """Walks from the end that is known. All pairs of a long list would be too many."""
    step = path.args[0]
    if not start.term and _name_of(start) not in relation.variables:
        start, step, end = end, Node("path^", 0, 0, [step]), start
    if start.term:
        seeds = f"SELECT {relation.names.id_of(start)} AS here"
    elif relation.outer:
        raise Unsupported
    else:
        seeds = relation.select(f"DISTINCT {relation.column(_name_of(start)).sql} AS here")
        # VALUES may give a term that is no node of the graph, and so does not lead to itself.
        seeds = f"FROM ({seeds}) WHERE here IN (SELECT s FROM triples UNION ALL SELECT o FROM triples)"
    links, reached = relation.names.new(), relation.names.new()
    first = f"SELECT here, here AS there FROM ({seeds})"
    if path.op == "path+":
        first = f"SELECT here, there FROM ({seeds}) JOIN {links} USING (here)"
    pairs = f"""
        WITH RECURSIVE {links} AS MATERIALIZED ({_pairs(step, relation.names)}), {reached} AS (
            {first} UNION
            SELECT {reached}.here, {links}.there FROM {reached} JOIN {links} ON {links}.here = {reached}.there
        ) FROM {reached}"""
    _add_pairs(relation, pairs, start, end)
