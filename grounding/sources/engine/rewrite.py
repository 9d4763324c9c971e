"""Rewrites a query so that Oxigraph gives the standard's result.

The engine's own operators run first. A Python function is called only on a row where they fail.
"""

import re

from triplescope.grounding.sources.engine.functions import NAMESPACE, OPERAND
from triplescope.grounding.sparql.lexer import without_text
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import AGGREGATES, Edit, Node, edited

_ARITHMETIC = ("+", "-", "*", "/")
_MAY_APPLY = re.compile(r"(?:[?$][^\s?$()*/+-]++|\b\d[\w.]*+|\)|\^\^[^\s*/+^-]*+)\s*+[*/+-]")


def rewritten(text: str) -> str:
    """The query to run in place of `text`, which is returned as it is if it does not parse."""
    if not _MAY_APPLY.search(without_text(text)):
        return text
    parsed = parse(text)
    if parsed.query is None or any(problem.code in ("syntax", "limit") for problem in parsed.errors):
        return text
    query = parsed.query
    return text[: query.start] + _Writer(text).write(query) + text[query.end :]


def _call(name: str, *arguments: str) -> str:
    return f"<{NAMESPACE}{name}>({', '.join(arguments)})"


class _Writer:
    def __init__(self, text: str) -> None:
        self._text = text

    def write(self, node: Node, *, is_fallback: bool = False) -> str:
        """The node's new text. Fallbacks do not nest, or the text would grow exponentially."""
        if node.op in _ARITHMETIC:
            return self._arithmetic(node, is_fallback)
        # An aggregate is worked out on every row, so it must be the same one in both places.
        is_fallback = is_fallback and node.op not in AGGREGATES
        return self._with_parts(node, node.args, is_fallback)

    def _with_parts(self, node: Node, parts: list[Node], is_fallback: bool) -> str:
        edits = [
            Edit(part.start - node.start, part.end - node.start, self.write(part, is_fallback=is_fallback))
            for part in _outermost_changed(parts)
        ]
        return edited(self._text[node.start : node.end], edits)

    def _arithmetic(self, node: Node, is_fallback: bool) -> str:
        steps, operands = _postfix(node)
        exact = _call("calculate", f'"{steps}"', *(self._operand(operand) for operand in operands))
        if is_fallback:
            return exact
        written = [operand for operand in operands if isinstance(operand, Node)]
        return f"COALESCE({self._with_parts(node, written, False)}, {exact})"

    def _operand(self, operand: Node | str) -> str:
        return operand if isinstance(operand, str) else self.write(operand, is_fallback=True)


def _outermost_changed(nodes: list[Node]) -> list[Node]:
    found, waiting = [], list(nodes)
    while waiting:
        node = waiting.pop()
        if node.op in (*_ARITHMETIC, *AGGREGATES):
            found.append(node)
        elif node.op not in ("triple", "VALUES"):
            waiting += node.args
    return found


def _postfix(root: Node) -> tuple[str, list[Node | str]]:
    """The steps and the operands of an arithmetic expression. A sign is a multiplication."""
    steps: list[str] = []
    operands: list[Node | str] = []
    waiting: list[Node | str] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str) or node.op not in _ARITHMETIC:
            steps.append(OPERAND)
            operands.append(node)
        elif len(node.args) == 2:
            steps.append(node.op)
            waiting += node.args
        else:
            steps.append("*")
            waiting += [node.args[0], f"{node.op}1"]
    return "".join(reversed(steps)), operands[::-1]
