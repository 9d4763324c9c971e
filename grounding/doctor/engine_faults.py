"""Queries that meet a known fault of Oxigraph. Those that are errors are found by `expression_errors.py`."""

import re
from collections.abc import Iterator
from itertools import permutations

from triplescope.grounding.doctor.causes import NUMBER
from triplescope.grounding.doctor.expression_sites import sites_of
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.terms import DATE_TYPES, quoted
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD
from triplescope.grounding.sparql.graph_scope import MAX_GRAPHS, misread_part
from triplescope.grounding.sparql.links import key_of
from triplescope.grounding.sparql.tree import Node

_CODE = "engine-fault"
_EQUALITIES = ("=", "!=", "IN", "NOT IN", "SAMETERM")
_PROBED = 3
_NOT_CANONICAL = re.compile(r"\+.*|-?0\d+")


async def check_engine(context: QueryContext) -> list[Diagnostic]:
    query = context.parsed.query
    nodes, found = list(dict.fromkeys(query.walk())) if query else [], []
    if context.is_on_oxigraph:
        found += [*await _graph_scope(context, nodes), *await _by_value(context)]
    if context.is_on_bare_oxigraph or len(context.graph.source.parts) > 1:
        found += (diagnostic for node in nodes for diagnostic in _rewritten(context, node))
    if context.is_on_bare_oxigraph:
        found += [
            *_bnodes(context, nodes),
            *_joined_text(context, nodes),
            *await _zero_length(context, nodes),
        ]
    return found


def _fault(node: Node, message: str, *fixes: Fix) -> Diagnostic:
    return Diagnostic(_CODE, message, node.start, list(fixes))


def _rewritten(context: QueryContext, node: Node) -> Iterator[Diagnostic]:
    """Finds tests that depend on how a literal was written, which only files keep."""
    sides = [(node.args[0], other) for other in node.args[1:]] if node.op in _EQUALITIES else []
    for call, constant in (pair for both in sides for pair in permutations(both)):
        text = constant.term.value if constant.term else ""
        if call.op == "DATATYPE" and text in INTEGER_SUBTYPES:
            message = (
                f"The store rewrites {context.show(text)}, like every kind of integer, as xsd:integer, "
                "so DATATYPE never gives it."
            )
            edits = context.replacing(constant, context.write(XSD + "integer"))
            yield _fault(constant, message, Fix(_CODE, message, edits, 0.7))
        elif call.op == "LANG" and text != text.lower():
            message = f"The store keeps language tags in lower case, so LANG never gives “{text[:40]}”."
            edits = context.replacing(constant, quoted(text.lower()))
            yield _fault(constant, message, Fix(_CODE, message, edits, 0.2))
    if node.op != "triple":
        return
    value = node.args[2]
    if value.term and value.term.is_number and _NOT_CANONICAL.fullmatch(value.term.value):
        yield _fault(
            value, f"The store matches numbers by value, so {context.quote(value)} finds any form of it."
        )


async def _graph_scope(context: QueryContext, nodes: list[Node]) -> list[Diagnostic]:
    parts = {node.args[0].name: part for node in nodes if (part := misread_part(node))}
    if parts and not context.is_on_bare_oxigraph:
        graphs = await context.count("GRAPH ?g {}", MAX_GRAPHS + 1) or 0
        if graphs <= MAX_GRAPHS and not await context.count("GRAPH ?g {} FILTER(isBlank(?g))", 1):
            return []
    return [
        _fault(
            part,
            f"Inside GRAPH ?{name}, the engine does not evaluate "
            f"{'a subquery' if part.op == 'query' else part.op} for each graph apart, as the standard does, "
            "so the rows may differ. Move it outside, or name the graph.",
        )
        for name, part in parts.items()
    ]


def _bnodes(context: QueryContext, nodes: list[Node]) -> Iterator[Diagnostic]:
    message = "gives the same blank node in every row that has the same text, not a new one in each row"
    for node in nodes:
        if node.op == "BNODE" and node.args:
            yield _fault(node, f"In this engine, {context.quote(node)} {message}.")


def _joined_text(context: QueryContext, nodes: list[Node]) -> Iterator[Diagnostic]:
    compared = {arg.name for node in nodes if node.op in _EQUALITIES for arg in node.args if arg.op == "var"}
    for call, name in (node.args for node in nodes if node.op == "AS"):
        if call.op == "GROUP_CONCAT" and name.name in compared and call.args[0].op != "STR":
            yield _fault(
                call,
                f"In this engine, {context.quote(call)} keeps a language tag that all its values share, and "
                "then equals no plain text. Put STR around its argument.",
            )


async def _by_value(context: QueryContext) -> list[Diagnostic]:
    """Comparisons that go wrong only on some values, so the data is asked whether it has those."""
    risks, is_respelt = [], context.graph.source.is_remote
    zoned = DATE_TYPES if context.is_on_bare_oxigraph else DATE_TYPES - {XSD + "date"}
    for site in (site for site in sites_of(context) if site.is_condition):
        for node in (node for node in site.nodes() if node.op in _EQUALITIES and len(node.args) == 2):
            left, right = (site.text_of(context, arg) for arg in node.args)
            canonical = f"{context.quote(node)} sees numbers in canonical form, as the store keeps 01 as 1."
            if node.op == "SAMETERM" and is_respelt:
                risks.append((site, node, f"isNumeric({left}) && isNumeric({right})", canonical))
            for call, constant in permutations(node.args):
                term = constant.term
                if is_respelt and call.op == "STR" and term and NUMBER.fullmatch(term.value):
                    risks.append((site, node, f"isNumeric({site.text_of(context, call.args[0])})", canonical))
                elif term and term.datatype in zoned and node.op in ("=", "!="):
                    test = f'DATATYPE({left}) = DATATYPE({right}) && (TZ({left}) = "") != (TZ({right}) = "")'
                    test += f" && COALESCE(({left}) < ({right}), 2) = 2"
                    message = "takes a date with a time zone to differ from the same date without one"
                    risks.append((site, node, test, f"In this engine, {context.quote(node)} {message}."))
    return [
        _fault(node, message)
        for site, node, test, message in risks[:_PROBED]
        if await context.count(site.frame.around(f"FILTER({test})"), 1)
    ]


async def _zero_length(context: QueryContext, nodes: list[Node]) -> list[Diagnostic]:
    paths = (node for node in nodes if node.op == "triple" and node.args[1].op in ("path*", "path?"))
    ends = [end for triple in paths for end in triple.args[::2] if end.term]
    return [
        _fault(
            end,
            f"No triple has {context.quote(end)}, so the engine leaves out the path of length zero from it "
            "to itself, which the standard counts.",
        )
        for end in ends[:_PROBED]
        if await context.count(f"{{ {key_of(end)} ?_p ?_o }} UNION {{ ?_s ?_p {key_of(end)} }}", 1) == 0
    ]
