"""The parser's level for expressions: operators, calls and aggregates."""

from abc import ABC, abstractmethod

from triplescope.grounding.common.text import counted
from triplescope.grounding.sparql.lexer import (
    Kind,
)
from triplescope.grounding.sparql.term_parser import TermParser
from triplescope.grounding.sparql.tree import (
    AGGREGATES,
    Node,
)

_ANY = 10**9
# The fewest and most arguments of each.
FUNCTIONS = {
    **dict.fromkeys(("RAND", "NOW", "UUID", "STRUUID"), (0, 0)),
    **dict.fromkeys(
        (
            *("STR", "LANG", "DATATYPE", "BOUND", "IRI", "URI", "ABS", "CEIL", "FLOOR", "ROUND", "STRLEN"),
            *("UCASE", "LCASE", "ENCODE_FOR_URI", "YEAR", "MONTH", "DAY", "HOURS", "MINUTES", "SECONDS"),
            *("TIMEZONE", "TZ", "MD5", "SHA1", "SHA256", "SHA384", "SHA512"),
            *("ISIRI", "ISURI", "ISBLANK", "ISLITERAL", "ISNUMERIC"),
        ),
        (1, 1),
    ),
    **dict.fromkeys(
        (
            "LANGMATCHES",
            "CONTAINS",
            "STRSTARTS",
            "STRENDS",
            "STRBEFORE",
            "STRAFTER",
            "STRLANG",
            "STRDT",
            "SAMETERM",
        ),
        (2, 2),
    ),
    "BNODE": (0, 1),
    "CONCAT": (0, _ANY),
    "COALESCE": (0, _ANY),
    "IF": (3, 3),
    "SUBSTR": (2, 3),
    "REGEX": (2, 3),
    "REPLACE": (3, 4),
}
_NEWER_FUNCTIONS = frozenset(
    {
        "TRIPLE",
        "SUBJECT",
        "PREDICATE",
        "OBJECT",
        "ISTRIPLE",
        "LANGDIR",
        "HASLANG",
        "HASLANGDIR",
        "STRLANGDIR",
        "ADJUST",
    }
)
_CALLS = (*FUNCTIONS, *AGGREGATES, "EXISTS", "NOT")
COMPARISONS = ("=", "!=", "<", ">", "<=", ">=")
_COMPARING = 3
_STRENGTH = {
    "||": 1,
    "&&": 2,
    **dict.fromkeys((*COMPARISONS, "IN", "NOT"), _COMPARING),
    "+": 4,
    "-": 4,
    "*": 5,
    "/": 5,
}


class ExpressionParser(TermParser, ABC):
    @abstractmethod
    def group(self) -> Node: ...

    def expression(self, weakest: int = 1) -> Node:
        start, left, has_compared = self.token.start, self._operand(), False
        while self.at(*_STRENGTH) and (strength := _STRENGTH[self.key]) >= weakest:
            if strength == _COMPARING and has_compared:
                break
            op, has_compared = self.key, strength <= _COMPARING
            self.advance()
            if op in ("IN", "NOT"):
                op = "IN" if op == "IN" else f"NOT {self.expect('IN')}"
                left = self.node(op, start, left, *self._arguments())
            else:
                left = self.node(op, start, left, self.expression(strength + 1))
        return left

    def at_call(self) -> bool:
        return self.at(*_CALLS) or self.key in _NEWER_FUNCTIONS

    def at_constraint(self) -> bool:
        return self.at("(") | self.at_call() | self.at_iri()

    def constraint(self) -> Node:
        if not self.at_constraint():
            self.fail()
        node = self._primary()
        if node.op == "iri" and self.tokens[self.position - 1].text != ")":
            self.fail()
        return node

    def bracketed(self) -> Node:
        self.expect("(")
        inner = self.expression()
        self.expect(")")
        return inner

    def _operand(self) -> Node:
        self.offer("expression")
        start = self.token.start
        if self.key in ("!", "+", "-") and not self.at_signed_number():
            return self.node(self.advance().text, start, self._primary())
        return self._primary()

    def _primary(self) -> Node:
        start = self.token.start
        if self.at_variable():
            return self.variable()
        if self.at("("):
            return self.bracketed()
        if self.at_call():
            return self._call()
        node = self.constant()
        return (
            self.node("call", start, node, *self._arguments(distinct=True))
            if node.op == "iri" and self.at("(")
            else node
        )

    def _call(self) -> Node:
        if self.key in _NEWER_FUNCTIONS:
            self.extension("SPARQL 1.2")
        token = self.advance()
        name = token.keyword
        if name in ("NOT", "EXISTS"):
            op = "EXISTS" if name == "EXISTS" else f"NOT {self.expect('EXISTS')}"
            return self.node(op, token.start, self.group())
        if name in AGGREGATES:
            return self._aggregate(name, token.start)
        node = self.node(name, token.start, *self._arguments())
        fewest, most = FUNCTIONS.get(name, (0, _ANY))
        if not fewest <= len(node.args) <= most:
            takes = counted(most, "argument") if fewest == most else f"{fewest} or {most} arguments"
            self.note("error", "syntax", f"{name} takes {takes}.", token)
        elif name == "BOUND" and node.args[0].op != "var":
            self.note("error", "syntax", "BOUND takes a variable.", token)
        return node

    def _aggregate(self, name: str, start: int) -> Node:
        """Parses an aggregate's arguments. The node's `name` is "DISTINCT" or empty."""
        self.expect("(")
        distinct = self.accept("DISTINCT")
        args = [] if name == "COUNT" and self.accept("*") else [self.expression()]
        if name == "GROUP_CONCAT" and self.accept(";"):
            self.expect("SEPARATOR")
            self.expect("=")
            self.string(self.advance() if self.at_kind("a string", Kind.STRING) else self.fail())
        self.expect(")")
        return Node(name, start, self.last_end, args, distinct)

    def _arguments(self, *, distinct: bool = False) -> list[Node]:
        self.expect("(")
        if self.accept(")"):
            return []
        if distinct:
            self.accept("DISTINCT")
        found = self.several(self.expression, ",")
        self.expect(")")
        return found
