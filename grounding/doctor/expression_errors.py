"""Counting the rows on which each expression is an error, which SPARQL passes over in silence."""

from collections.abc import Iterator, Sequence

from triplescope.grounding.common.text import counted
from triplescope.grounding.doctor.causes import EmptyCause, Operand, cause_of, family_of, mismatch
from triplescope.grounding.doctor.dialects import moved_to_having
from triplescope.grounding.doctor.expression_sites import Site, grouping_of, sites_of
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term
from triplescope.grounding.sparql.tree import AGGREGATES, Edit, Node, edited, in_scope

MAX_SITES = 12
CHECKED_ROWS = 10_000
CHECKED_ROWS_IF_EMPTY = 1_000_000
_SAMPLED = 50
_MAX_NODES = 60
_MAX_EQUALITIES = 4
_NEVER_FAIL = ("EXISTS", "NOT EXISTS", "BOUND", "!", "&&", "||")
_SELDOM_FAIL = (*_NEVER_FAIL, "=", "!=", "IN", "NOT IN", "var", "iri", "ISIRI", "ISLITERAL", "ISBLANK")
_EFFECTS = {
    "FILTER": "which the filter drops",
    "HAVING": "which HAVING drops",
    "BIND": "which get no value",
    "AS": "which get an empty cell",
    "ORDER BY": "which are not sorted by it",
    "GROUP BY": "which fall into one group",
    "aggregate": "which can leave the aggregate empty or short",
}
_Values = dict[Node, Term | None]


async def check_expressions(context: QueryContext) -> list[Diagnostic]:
    harmless = _NEVER_FAIL if context.prober.found_nothing else _SELDOM_FAIL
    sites = [
        site
        for site in sites_of(context)
        if any(node.op not in harmless for node in site.nodes()) or site.kind == "aggregate"
    ]
    if len(sites) > MAX_SITES:
        context.prober.skip(f"the expressions after the first {MAX_SITES}")
    diagnostics = []
    for site in sites[:MAX_SITES]:
        found = await _errors(context, site)
        if not found and site.is_condition and context.prober.found_nothing:
            found = await _never_equal(context, site)
        if found:
            diagnostics.append(found)
    return diagnostics


async def _select(
    context: QueryContext, columns: str, pattern: str, ending: str, what: str
) -> list[dict[str, Term]]:
    query = f"{context.prologue} SELECT {columns} {context.dataset} {{ {pattern} }} {ending}"
    result = await context.prober.ask(query, about=what)
    return list(result.records()) if result else []


async def _tally(context: QueryContext, site: Site, most: int) -> tuple[int, int]:
    """The number of rows, and the number on which the site's expression has a value."""
    inner = f"{{ SELECT ?_ok {{ {site.frame.around(f'BIND({site.test(context)} AS ?_ok)')} }} LIMIT {most} }}"
    columns = "(COUNT(*) AS ?_rows) (COUNT(?_ok) AS ?_good)"
    counts = await _select(context, columns, inner, "", _whether(context, site))
    return (as_count(counts[0].get("_rows")), as_count(counts[0].get("_good"))) if counts else (0, 0)


def _whether(context: QueryContext, site: Site) -> str:
    return f"whether {context.quote(site.roots[0])} has errors"


async def _mends(context: QueryContext, site: Site, edits: Sequence[Edit], good: int, most: int) -> bool:
    """Whether the edits give more rows a value than the `good` ones, or get as far as another error."""
    changed = QueryContext(edited(context.text, edits), context.prober)
    same = (s for s in sites_of(changed) if (s.kind, s.roots[0].start) == (site.kind, site.roots[0].start))
    if (after := next(same, None)) is None:
        return True
    if (good_after := (await _tally(changed, after, most))[1]) != good:
        return good_after > good
    known = {cause.text for _, cause in await _causes(context, site)}
    written = [edit.text for edit in edits]
    return any(
        cause.text not in known and not any(changed.parsed.text_of(node) in text for text in written)
        for node, cause in await _causes(changed, after)
    )


async def _causes(context: QueryContext, site: Site) -> list[tuple[Node, EmptyCause]]:
    test = f"BIND({site.test(context)} AS ?_ok)"
    rows = await _failing_rows(context, site, test, _whether(context, site))
    found = [_culprit(context, site, values) for values in rows]
    return [(node, cause) for node, cause in found if cause] if found else [(site.roots[0], EmptyCause(""))]


async def _errors(context: QueryContext, site: Site) -> Diagnostic | None:
    most = CHECKED_ROWS_IF_EMPTY if context.prober.found_nothing else CHECKED_ROWS
    test, what = f"BIND({site.test(context)} AS ?_ok)", _whether(context, site)
    rows, good = await _tally(context, site, most)
    if rows == most:
        context.prober.skip(f"{what} past its first {most:,} rows")
    if good == rows:
        return None
    causes = await _causes(context, site)
    if not causes:
        return None
    node, cause = min(causes, key=lambda pair: (pair[1].is_usual, not pair[1].fixes))
    is_usual = cause.is_usual and good > 0
    if is_usual and site.kind == "aggregate" and site.roots[0].op != "COUNT":
        can_spoil = context.is_on_bare_oxigraph if site.roots[0].op == "MAX" else context.is_on_oxigraph
        is_usual = not (can_spoil and await _spoils_a_group(context, site, test))
    if is_usual and not context.prober.found_nothing:
        return None
    total = counted(rows, "group" if site.aggregates else "row")
    share = f"{rows - good:,} of the first {total}" if rows == most else f"{rows - good:,} of {total}"
    message = f"{context.quote(node)} is an error on {share}, {_EFFECTS[site.kind]}. {cause.text}"
    fixes = [
        Fix(cause.code, message, edits, cost)
        for edits, cost in (() if is_usual else cause.fixes)
        if await _mends(context, site, edits, good, most)
    ]
    return Diagnostic(cause.code, message.strip(), node.start, fixes, is_hint=is_usual)


async def _failing_rows(context: QueryContext, site: Site, test: str, what: str) -> list[_Values]:
    """A sample of the rows on which the expression fails, with the value of each of its parts."""
    nodes = site.nodes()
    computed = [n for n in nodes if not n.term and not (site.kind == "aggregate" and n is site.roots[0])]
    if not 0 < len(computed) <= _MAX_NODES:
        return []
    names = {node: f"_e{place}" for place, node in enumerate(computed)}
    binds = "".join(f" BIND({site.text_of(context, node)} AS ?{name})" for node, name in names.items())
    pattern = f"{site.frame.around(test + binds)} FILTER(!BOUND(?_ok))"
    columns = "DISTINCT " + " ".join(f"?{name}" for name in names.values())
    rows = await _select(context, columns, pattern, f"LIMIT {_SAMPLED}", what)
    return [{node: node.term or row.get(names.get(node, "")) for node in nodes} for row in rows]


def _culprit(context: QueryContext, site: Site, values: _Values) -> tuple[Node, EmptyCause | None]:
    """The innermost part that fails on this row. It has no cause if another check reports that."""
    node = next((root for root in site.roots if values[root] is None), None)
    if node is None:
        node = next((root for root in site.roots if family_of(values[root]) != "boolean"), site.roots[0])
        return node, EmptyCause("It is neither true nor false.")
    while True:
        operands = site.operands(node)
        if node.op == "IF" and (condition := values[operands[0]]):
            operands = [operands[2 if condition.value in ("false", "0", "") else 1]]
        failed = next((operand for operand in operands if values[operand] is None), None)
        if node in site.aggregates:
            return node, None
        if node.op == "var" or (failed and failed.op == "var"):
            return node, _unbound(context, site, failed or node)
        if failed is None:
            known = [Operand(operand, term) for operand in operands if (term := values[operand])]
            return node, cause_of(context, node, known)
        node = failed


def _unbound(context: QueryContext, site: Site, variable: Node) -> EmptyCause | None:
    query, name, root = site.query, variable.name, site.roots[0]
    alias = next((p.args[0] for p in query.projection if p.op == "AS" and p.args[1].name == name), None)
    if name not in in_scope(query.where) and alias:
        if not site.is_condition:
            return None
        text = f"SELECT sets ?{name} only after {site.kind} has run."
        written = context.parsed.text_of(alias)
        written = written if alias.op in AGGREGATES else f"({written})"
        edits = [Edit(n.start, n.end, written) for n in site.nodes() if n.op == "var" and n.name == name]
        if site.kind == "FILTER" and any(node.op in AGGREGATES for node in alias.walk()):
            edits = moved_to_having(context, query, variable.start, edits)
        return EmptyCause(text, [(edits, 0.5)] if edits else [])
    if name not in (*in_scope(query.where), *in_scope(query.values)) and site.group is query.where:
        return None
    if site.group and site.kind == "BIND":
        bind = next(element for element in site.group.args if root in element.args)
        earlier = site.group.args[: site.group.args.index(bind)]
        if name in in_scope(site.group) and all(name not in in_scope(element) for element in earlier):
            end = site.group.end - 1
            moved = [Edit(bind.start, bind.end, ""), Edit(end, end, f" {context.parsed.text_of(bind)} ")]
            return EmptyCause(f"?{name} is bound only after this BIND.", [(moved, 0.5)])
    if site.group and site.group is not query.where and name not in in_scope(site.group):
        return EmptyCause(f"?{name} is not bound inside these braces.", is_usual=True)
    is_sum = site.kind == "aggregate" and root.op == "SUM"
    summed = f"COALESCE({context.parsed.text_of(root.args[0])}, 0)" if is_sum else ""
    fixes = [(context.replacing(root.args[0], summed), 0.7)] if is_sum else []
    return EmptyCause(f"?{name} is unbound there.", fixes, is_usual=True)


async def _spoils_a_group(context: QueryContext, site: Site, test: str) -> bool:
    """Whether a group has both values and errors. One error empties that group's aggregate."""
    rows = site.frame.around(test)
    keys = [f"?{key.args[1].name}" for key in site.query.group_by if key.op == "AS"]
    grouping = f"GROUP BY {' '.join(keys)}" if keys else grouping_of(context, site.query)
    ending = f"{grouping} HAVING(COUNT(?_ok) > 0 && COUNT(?_ok) < COUNT(*)) LIMIT 1"
    return bool(await _select(context, "(COUNT(*) AS ?_rows)", rows, ending, "the aggregates"))


def _equalities(site: Site) -> Iterator[tuple[Node, Node, Node]]:
    for node in site.nodes():
        if node.op in ("=", "IN") and len(node.args) > 1 and not (node.args[0].term and node.args[1].term):
            yield node, node.args[0], node.args[1]


async def _never_equal(context: QueryContext, site: Site) -> Diagnostic | None:
    """Finds an `=` between values of different kinds, which is no error but is never true."""
    equalities = list(_equalities(site))
    if len(equalities) > _MAX_EQUALITIES:
        context.prober.skip(f"the kinds of value in a filter's comparisons after the first {_MAX_EQUALITIES}")
    for node, *sides in equalities[:_MAX_EQUALITIES]:
        binds = "".join(
            f" BIND({site.text_of(context, side)} AS ?_e{n})"
            f' BIND(COALESCE(STR(DATATYPE(?_e{n})), "") AS ?_k{n})'
            for n, side in enumerate(sides)
        )
        rows = await _select(
            context,
            "(SAMPLE(?_e0) AS ?_s0) (SAMPLE(?_e1) AS ?_s1)",
            f"{site.frame.around(binds)} FILTER(BOUND(?_e0) && BOUND(?_e1))",
            "GROUP BY ?_k0 ?_k1",
            f"the kinds of value in {context.quote(node)}",
        )
        pairs = [(row["_s0"], row["_s1"]) for row in rows if len(row) == 2]
        if pairs and all(family_of(left) != family_of(right) for left, right in pairs):
            cause = mismatch(context, node, *map(Operand, sides, pairs[0]))
            message = f"{context.quote(node)} can never be true. {cause.text}"
            fixes = [Fix("type-mismatch", message, edits, cost) for edits, cost in cause.fixes]
            return Diagnostic("type-mismatch", message, node.start, fixes if len(node.args) == 2 else [])
    return None
