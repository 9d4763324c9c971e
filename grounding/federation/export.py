"""Writing a plain query with SERVICE clauses, for an engine that needs to be told where each pattern is."""

import re
from collections.abc import Iterator
from itertools import groupby

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.federation.algebra import Group, Pattern, Subquery, Walk, within
from triplescope.grounding.federation.fetcher import Fetcher
from triplescope.grounding.federation.members import Member
from triplescope.grounding.federation.planner import tasks_of
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.tree import Edit, Node, Select, edited, in_scope


def with_services(text: str, query: Subquery, fetcher: Fetcher) -> str:
    """The patterns that files hold stay outside any SERVICE. Raises BadInput if it cannot be written."""
    top = query.node
    if top.dataset or top.name == "DESCRIBE" or any(node.op in ("GRAPH", "SERVICE") for node in top.walk()):
        raise BadInput("it uses GRAPH, FROM, SERVICE or DESCRIBE")
    edits = [e for group in within(query) if isinstance(group, Group) for e in _edits(text, group, fetcher)]
    if any(node.op == "blank" or node.op == "path/" for node in top.walk(skip=["template"])):
        edits += _without_stars(text, top)
    if top.name == "CONSTRUCT" and top.where and not any(node.op == "template" for node in top.args):
        edits.append(
            Edit(top.start, top.where.start, f"CONSTRUCT {text[top.where.start : top.where.end]} WHERE ")
        )
    return edited(text, edits)


def _edits(text: str, group: Group, fetcher: Fetcher) -> Iterator[Edit]:
    runs: list[list[tuple[Node, list[Pattern | Walk]]]] = []
    for statement in group.statements:
        between = text[runs[-1][-1][0].end : statement[0].start] if runs else "{"
        if all(token.text == "." or token.kind is Kind.COMMENT for token in tokens(between)):
            runs[-1].append(statement)
        else:
            runs.append([statement])
    for run in runs:
        start, end = run[0][0].start, run[-1][0].end
        indent = re.sub(r"\S.*", "", text[text.rfind("\n", 0, start) + 1 : start]) or "  "
        blocks = _blocks(Group([part for _, parts in run for part in parts]), fetcher)
        yield Edit(start, end, "\n".join(blocks).replace("\n", f"\n{indent}"))


def _blocks(group: Group, fetcher: Fetcher) -> Iterator[str]:
    for task in tasks_of(group, fetcher):
        if isinstance(walk := task.element, Walk):
            holders = list({m: 0 for edge in walk.path.edges() for m in fetcher.holders((edge,))})
            if len(holders) > 1 or walk.path.may_be_empty:
                raise BadInput(f"the path in “{walk.written}” can cross sources")
            body = walk.written
        else:
            holders, body = fetcher.holders(task.unit), task.written
        body = _with_variables(body)
        places = [place for place, _ in groupby(_at(member, body) for member in holders)] or [f"{body} ."]
        if len(places) == 1:
            yield places[0]
            continue
        names = " ".join(dict.fromkeys(t.text for t in tokens(body) if t.kind is Kind.VARIABLE))
        union = "\n  UNION ".join(f"{{ {place} }}" for place in places)
        # DISTINCT, so that a triple which two sources hold counts once.
        yield f"{{ SELECT DISTINCT {names or '*'} {{\n  {union}\n}} }}"


def _at(member: Member, body: str) -> str:
    return f"SERVICE <{member.url}> {{ {body} }}" if member.url else f"{body} ."


def _with_variables(body: str) -> str:
    """A blank node's label cannot be shared between clauses."""
    blanks = (token for token in tokens(body) if token.kind is Kind.BLANK)
    return edited(body, [Edit(t.start, t.end, "?_" + re.sub(r"\W", "_", t.text[2:])) for t in blanks])


def _without_stars(text: str, top: Select) -> Iterator[Edit]:
    """So that those variables do not become columns."""
    for node in top.walk():
        if isinstance(node, Select) and node.name == "SELECT" and not node.projection and in_scope(node):
            star = next(token for token in tokens(text[node.start :]) if token.text == "*")
            names = " ".join(f"?{name}" for name in in_scope(node))
            yield Edit(node.start + star.start, node.start + star.end, f" {names} ")
