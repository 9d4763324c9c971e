"""Blazegraph's named subqueries, `WITH { … } AS %name` and `INCLUDE %name`, written out in place.

They do not parse as SPARQL, so they are found by their tokens.
"""

import re
from graphlib import CycleError, TopologicalSorter

from triplescope.grounding.doctor.porting.draft import NoRewrite, Port
from triplescope.grounding.sparql.guard import MAX_QUERY_CHARACTERS
from triplescope.grounding.sparql.lexer import Token, code_tokens, depth_change
from triplescope.grounding.sparql.tree import Edit, edited

_NAME = re.compile(r"\s*(%\w+)")
_WHAT = "A named subquery (WITH … AS %name)"


def port_subqueries(text: str) -> Port | None:
    tokens = code_tokens(text)
    bodies: dict[str, tuple[int, int]] = {}
    removals = []
    for place, token in enumerate(tokens[:-1]):
        if token.keyword == "WITH" and tokens[place + 1].text == "{":
            close = _closer(tokens, place + 1)
            is_named = close + 1 < len(tokens) and tokens[close + 1].keyword == "AS"
            if is_named and (name := _NAME.match(text, tokens[close + 1].end)):
                bodies[name[1]] = tokens[place + 1].start, tokens[close].end
                removals.append(Edit(len(text[: token.start].rstrip(" \t")), name.end(), ""))
    if not bodies:
        return None
    found = ((token, _NAME.match(text, token.end)) for token in tokens if token.keyword == "INCLUDE")
    includes = [Edit(token.start, name.end(), name[1]) for token, name in found if name]
    try:
        written = _written_out(text, bodies, includes)
    except NoRewrite as reason:
        return Port(_WHAT, removals[0].start, str(reason))
    outer = [each for each in includes if not any(a <= each.start < b for a, b in bodies.values())]
    edits = [*removals, *(each._replace(text=written[each.text]) for each in outer)]
    return Port(_WHAT, removals[0].start, "A subquery in place of each INCLUDE gives the same rows.", edits)


def _closer(tokens: list[Token], opener: int) -> int:
    depth = 0
    for place in range(opener, len(tokens)):
        depth += depth_change(tokens[place].text, ["{"], ["}"])
        if not depth:
            return place
    return len(tokens) - 1


def _written_out(text: str, bodies: dict[str, tuple[int, int]], includes: list[Edit]) -> dict[str, str]:
    """Each subquery's text, with those that it includes in place. An include's `text` is a name."""
    for each in includes:
        if each.text not in bodies:
            raise NoRewrite(f"No subquery is named {each.text}. Correct that, and it can be rewritten.")
    inner = {name: [each for each in includes if a <= each.start < b] for name, (a, b) in bodies.items()}
    try:
        order = list(TopologicalSorter({n: [each.text for each in inner[n]] for n in inner}).static_order())
    except CycleError:
        raise NoRewrite("A subquery includes itself, which no engine can run.") from None
    written: dict[str, str] = {}
    for name in order:
        start, end = bodies[name]
        edits = [Edit(each.start - start, each.end - start, written[each.text]) for each in inner[name]]
        if sum(len(edit.text) for edit in edits) > MAX_QUERY_CHARACTERS:
            raise NoRewrite("Written out, the subqueries would be too long to send. Split the query up.")
        written[name] = edited(text[start:end], edits)
    return written
