"""Listing the distinct values of one pattern, such as all classes, without fetching its triples."""

import time

from triplescope.grounding.federation import requests
from triplescope.grounding.federation.algebra import HIDDEN, Pattern, Subquery
from triplescope.grounding.federation.branches import Branch, Dialect, head
from triplescope.grounding.federation.fetcher import Fetcher
from triplescope.grounding.federation.fragment import Inlined, relabelled
from triplescope.grounding.federation.members import Member
from triplescope.grounding.federation.requests import gather_or_cancel
from triplescope.grounding.model.results import PlanStep, Row


async def distinct_values(fetcher: Fetcher, query: Subquery) -> Inlined | None:
    """What can stand in for the pattern of such a query; None for any other query."""
    node, pattern = query.node, next(iter(query.where.elements), None)
    is_one_triple = node.where and len(node.where.args) == len(query.where.elements) == 1
    if not (node.is_distinct and is_one_triple and isinstance(pattern, Pattern) and pattern.graph is None):
        return None
    used = {name for part in (*node.projection, *node.order_by) for name in part.variables()}
    columns = [name for name in pattern.variables if name in used]
    has_constant_value = any(name.startswith(f"{HIDDEN}h") for name in pattern.variables)
    if query.is_grouped or query.tests or node.values or has_constant_value:
        return None
    if not 0 < len(columns) < len(pattern.variables) or fetcher.is_at_hand((pattern,)):
        return None
    names = {
        name: f"?v{columns.index(name)}" if name in used else f"?c{place}"
        for place, name in enumerate(pattern.variables)
    }
    is_plain = all(part.op == "var" for part in node.projection) and not (node.order_by or node.offset)
    limit = f" LIMIT {2 * node.limit}" if is_plain and node.limit else ""

    def write(tag: str, dialect: Dialect) -> str:
        body = Branch((pattern,)).body(dialect, names)
        return f"{head(tag, map(names.__getitem__, columns))} {{ {body} }}{limit}"

    async def from_one(member: Member) -> list[Row]:
        started, stats = time.monotonic(), fetcher.stats
        replies = await requests.send(
            stats, member, [write], len(columns), pattern.written, names_graph=False
        )
        rows = [tuple(term and relabelled(term, member) for term in row) for row in replies.rows[0]]
        stats.note_step(
            PlanStep(pattern.written, member.name, len(rows), 1, time.monotonic() - started, "distinct")
        )
        return rows

    found = await gather_or_cancel(map(from_one, fetcher.holders((pattern,))))
    return Inlined(columns, sorted({row for rows in found for row in rows}, key=repr))
