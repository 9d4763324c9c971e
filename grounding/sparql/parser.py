"""A SPARQL parser that keeps spans, recovers from errors and knows what could come next.

Each class adds one level of the grammar to the one before: terms, expressions, triples, whole queries.
After an error, parsing goes on at the next statement.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn
from urllib.parse import urljoin

from triplescope.grounding.common.text import counted, one_line, well_formed
from triplescope.grounding.model.engines import VENDOR_PREFIXES
from triplescope.grounding.model.terms import iri, is_writable_iri, literal
from triplescope.grounding.model.vocabulary import RDF, XSD, XSD_BOOLEAN
from triplescope.grounding.sparql.guard import MAX_NESTING, MAX_QUERY_CHARACTERS
from triplescope.grounding.sparql.lexer import (
    CODEPOINT,
    Kind,
    Token,
    decoded_tokens,
    depth_change,
)
from triplescope.grounding.sparql.tree import (
    AGGREGATES,
    Node,
    Parsed,
    Problem,
    Role,
    Select,
    Severity,
    Slot,
    scope_problems,
)
from triplescope.grounding.sparql.unspaced import UPDATES

_EXPECTED_NAMED = 6
_CLOSED = re.compile(r"""(?s)("{3}|'{3}|"|')((?:[^\\]|\\.)*)\1""")
_ESCAPE = re.compile(rf"(?s){CODEPOINT.pattern}|\\(.)")
_ESCAPED = {"t": "\t", "b": "\b", "n": "\n", "r": "\r", "f": "\f", '"': '"', "'": "'", "\\": "\\"}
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
_MAX_PROBLEMS = 50
_ELEMENTS = ("{", "OPTIONAL", "MINUS", "GRAPH", "SERVICE", "FILTER", "BIND", "VALUES")
MODIFIERS = ("GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET")


class ParseError(Exception):
    """Unwinds the parser to where it can recover. The problem has already been recorded."""


class Cursor:
    def __init__(self, text: str) -> None:
        self.tokens = [*decoded_tokens(text), Token(Kind.ERROR, "", len(text), len(text))]
        # What a token is compared by. `a` is the one keyword whose case matters.
        self._keys = [
            t.text if t.kind is Kind.PUNCTUATION or t.text == "a" else t.keyword for t in self.tokens
        ]
        self.position = 0
        self.problems: list[Problem] = []
        self.expected_at_end: set[str] = set()
        self.slot: Slot | None = None
        self._expected: list[str] = []
        self._error_at = -1

    @property
    def token(self) -> Token:
        return self.tokens[self.position]

    @property
    def key(self) -> str:
        return self._keys[self.position]

    @property
    def at_end(self) -> bool:
        return self.position == len(self.tokens) - 1

    @property
    def last_end(self) -> int:
        return self.tokens[self.position - 1].end if self.position else 0

    def at(self, *keys: str) -> bool:
        if self._keys[self.position] in keys:
            return True
        self._expected += keys
        return False

    def at_kind(self, what: str, *kinds: Kind) -> bool:
        if self.token.kind in kinds:
            return True
        self._expected.append(what)
        return False

    def advance(self) -> Token:
        token = self.token
        self.position += not self.at_end
        self._expected = []
        return token

    def accept(self, *keys: str) -> str:
        key = self.key
        return key if self.at(*keys) and self.advance() else ""

    def expect(self, *keys: str) -> str:
        return self.accept(*keys) or self.fail()

    def several(self, read: Callable[[], Node], separator: str) -> list[Node]:
        found = [read()]
        while self.accept(separator):
            found.append(read())
        return found

    def node(self, op: str, start: int, *args: Node) -> Node:
        return Node(op, start, self.last_end, list(args))

    def offer(self, role: Role, subject: Node | None = None, predicate: Node | None = None) -> None:
        if self.at_end and self.slot is None and self._error_at != self.position:
            self.slot = Slot(role, subject, predicate)

    def note(self, severity: Severity, code: str, message: str, where: Node | Token) -> None:
        self.problems.append(Problem(severity, code, message, where.start, where.end))

    def extension(self, whose: str) -> None:
        self.note_extension(f"{one_line(self.token.text, 30)} is {whose}, not SPARQL 1.1.", self.token)

    def note_extension(self, cause: str, where: Token) -> None:
        message = f"{cause} It is sent as written."
        self.problems.append(Problem("warning", "extension", message, where.start, where.end, cause=cause))

    def note_expected(self) -> None:
        if self.at_end and self._error_at != self.position:
            self.expected_at_end = set(self._expected)

    def fail(self) -> NoReturn:
        self.note_expected()
        if self._error_at != self.position:
            self._error_at = self.position
            # Kinds of term first, then punctuation: they are what is most often missing.
            options = sorted(dict.fromkeys(self._expected), key=lambda key: (key.isupper(), " " not in key))
            shown = [key if " " in key or key.isupper() else f"“{key}”" for key in options[:_EXPECTED_NAMED]]
            wanted = ", ".join(shown) + (" or more" if len(options) > _EXPECTED_NAMED else "")
            if self.at_end:
                where, found = self.tokens[self.position - 1], "The query ends"
            else:
                where, found = self.token, f"Found “{one_line(self.token.text, 30)}”"
            message = f"{found} where it needs {wanted or 'to end'}."
            self.problems.append(Problem("error", "syntax", message, where.start, where.end, self.at_end))
        raise ParseError


class TermParser(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.prefixes: dict[str, str] = {}
        self.base = ""

    def at_variable(self) -> bool:
        return self.at_kind("a variable", Kind.VARIABLE)

    def at_iri(self) -> bool:
        return self.at_kind("an IRI", Kind.IRI, Kind.PREFIXED)

    def at_literal(self) -> bool:
        return (
            self.at_kind("a value", Kind.STRING, Kind.NUMBER)
            or self.at("TRUE", "FALSE")
            or self.at_signed_number()
        )

    def at_signed_number(self) -> bool:
        if self.key not in ("+", "-"):
            return False
        after = self.tokens[self.position + 1]
        return after.kind is Kind.NUMBER and after.start == self.token.end

    def variable(self) -> Node:
        token = self.advance() if self.at_variable() else self.fail()
        return Node("var", token.start, token.end, name=token.text[1:])

    def iri(self) -> Node:
        """Parses an IRI. The node's `name` is the prefix, with its colon; `term` is None if undeclared."""
        token = self.advance() if self.at_iri() else self.fail()
        if token.kind is Kind.IRI:
            return Node("iri", token.start, token.end, term=iri(self.resolved(token)))
        prefix, _, local = token.text.partition(":")
        node = Node("iri", token.start, token.end, name=f"{prefix}:")
        if prefix in self.prefixes:
            node.term = iri(self.prefixes[prefix] + re.sub(r"\\(.)", r"\1", local))
        elif prefix in VENDOR_PREFIXES:
            self.note_extension(f"{prefix}: is {VENDOR_PREFIXES[prefix]}'s own, not SPARQL 1.1.", token)
        else:
            self.note("error", "undeclared-prefix", f"The prefix {prefix}: is not declared.", token)
        return node

    def resolved(self, token: Token) -> str:
        value = self._unescaped(token.text[1:-1], token)
        with suppress(ValueError):
            if self.base and not is_writable_iri(value):
                return urljoin(self.base, value) + ("#" if value.endswith("#") else "")
        return value

    def literal(self) -> Node:
        start, sign = self.token.start, self.advance().text if self.at_signed_number() else ""
        token = self.advance()
        if token.kind is Kind.NUMBER:
            kind = "double" if "e" in token.text.lower() else "decimal" if "." in token.text else "integer"
            return Node("literal", start, token.end, term=literal(sign + token.text, XSD + kind))
        if token.kind is Kind.WORD:
            return Node("literal", start, token.end, term=literal(token.text.lower(), XSD_BOOLEAN))
        text, language, datatype = self.string(token), "", []
        if self.token.kind is Kind.LANGUAGE:
            if "--" in self.token.text:
                self.extension("SPARQL 1.2")
            language = self.advance().text[1:]
        elif self.accept("^^"):
            datatype = [self.iri()]
        term = literal(text, datatype[0].iri if datatype else "", language)
        return Node("literal", start, self.last_end, datatype, term=term)

    def string(self, token: Token) -> str:
        closed = _CLOSED.fullmatch(token.text)
        if not closed or (token.text[:3] in ('"""', "'''") and len(closed[1]) == 1):
            self.note("error", "syntax", "This string is not closed.", token)
            return token.text[1:]
        return self._unescaped(closed[2], token)

    def constant(self) -> Node:
        if self.key == "<<(":
            return self.quoted_triple()
        return self.literal() if self.at_literal() else self.iri()

    def simple_term(self) -> Node:
        if self.at_variable():
            return self.variable()
        if self.token.kind is Kind.BLANK:
            token = self.advance()
            return Node("blank", token.start, token.end, name=token.text[2:])
        return self.quoted_triple() if self.key == "<<" else self.constant()

    def type_keyword(self) -> Node:
        token = self.advance()
        return Node("iri", token.start, token.end, name="a", term=iri(RDF + "type"))

    def quoted_triple(self) -> Node:
        self.extension("SPARQL 1.2")
        opener = self.advance()
        parts = [
            self._inner_term(),
            self.type_keyword() if self.key == "a" else self.simple_term(),
            self._inner_term(),
        ]
        if self.key == "~" and self.advance() and self.key != ">>":
            parts.append(self._inner_term())
        self.expect(")>>" if opener.text == "<<(" else ">>")
        return self.node("quoted", opener.start, *parts)

    def _inner_term(self) -> Node:
        start = self.token.start
        return self.node("blank", start) if self.accept("[") and self.expect("]") else self.simple_term()

    def _unescaped(self, text: str, token: Token) -> str:
        def plain(escape: re.Match[str]) -> str:
            if escape[3] is not None and escape[3] not in _ESCAPED:
                message = f"\\{escape[3]} is no escape in SPARQL. For a backslash, write two."
                self.note("error", "syntax", message, token)
            return (
                chr(int(escape[1] or escape[2], 16))
                if escape[3] is None
                else _ESCAPED.get(escape[3], escape[0])
            )

        value = _ESCAPE.sub(plain, text) if "\\" in text else text
        if well_formed(value).count("\ufffd") > value.count("\ufffd"):
            self.note(
                "error", "syntax", "This escape is half of a surrogate pair. Use \\U and eight digits.", token
            )
        return well_formed(value)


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


class TripleParser(ExpressionParser, ABC):
    """Parses triples. A `triple` node spans its whole statement, with any `;` and `,` lists."""

    allows_paths = True

    def at_statement(self) -> bool:
        self.offer("subject")
        is_term = self.at_variable() | self.at_iri() | self.at_literal() | self.at("[", "(")
        return is_term or self.token.kind is Kind.BLANK or self.key in ("<<", "<<(")

    def statement(self, out: list[Node]) -> None:
        """Adds to `out` as it reads, so that what came before an error is kept."""
        first, start = len(out), self.token.start
        try:
            subject = self._node(out)
            stands_alone = len(out) > first or subject.op == "quoted"
            if self._at_verb(subject) or not stands_alone:
                self._properties(subject, out)
        finally:
            for triple in out[first:]:
                triple.start, triple.end = start, self.last_end

    def _at_verb(self, subject: Node) -> bool:
        self.offer("predicate", subject)
        return self.at_variable() | self.at_iri() | self.at("a") or (
            self.allows_paths and self.key in ("^", "!", "(")
        )

    def _properties(self, subject: Node, out: list[Node]) -> None:
        if not self._at_verb(subject):
            self.fail()
        while True:
            verb = (
                self.variable() if self.at_variable() else self._path() if self.allows_paths else self._step()
            )
            while True:
                self.offer("object", subject, verb)
                place = len(out)
                out.insert(place, Node("triple", 0, 0, [subject, verb, self._node(out)]))
                self._annotations(out)
                if not self.accept(","):
                    break
            if not self.accept(";"):
                return
            while self.accept(";"):
                pass
            if not self._at_verb(subject):
                return

    def _annotations(self, out: list[Node]) -> None:
        while self.key in ("~", "{|", "OPTION"):
            self.extension("Virtuoso's own" if self.key == "OPTION" else "SPARQL 1.2")
            opener = self.advance()
            if opener.text == "{|":
                self._properties(self._anonymous(opener.start), out)
                self.expect("|}")
            elif opener.text != "~":
                self.skip_brackets()
            elif self.token.kind in (Kind.VARIABLE, Kind.IRI, Kind.PREFIXED, Kind.BLANK):
                out.append(self.node("quoted", opener.start, self.simple_term()))

    def skip_brackets(self) -> None:
        self.expect("(")
        depth = 1
        while depth and not self.at_end:
            depth += depth_change(self.key, ["("], [")"])
            self.advance()

    def _anonymous(self, start: int) -> Node:
        """A blank node for `[]`, with an empty span and a name that no label can have."""
        return Node("blank", start, start, name=f"#{start}")

    def _node(self, out: list[Node]) -> Node:
        start = self.token.start
        if self.accept("["):
            node = self._anonymous(start)
            if not self.at("]"):
                self._properties(node, out)
            self.expect("]")
            return node
        if not self.accept("("):
            return self.simple_term()

        def standard(name: str) -> Node:
            return Node("iri", start, start, term=iri(RDF + name))

        cells: list[tuple[Node, Node]] = []
        while not self.accept(")"):
            cells.append((Node("blank", start, start, name=f"#{self.token.start}#"), self._node(out)))
        rest = standard("nil")
        for cell, item in reversed(cells):
            out += (
                Node("triple", 0, 0, [cell, standard(name), value])
                for name, value in (("first", item), ("rest", rest))
            )
            rest = cell
        return rest

    def _path(self) -> Node:
        return self._joined("|", self.token.start, self.several(self._sequence, "|"))

    def _sequence(self) -> Node:
        return self._joined("/", self.token.start, self.several(self._path_element, "/"))

    def _joined(self, operator: str, start: int, parts: list[Node]) -> Node:
        return parts[0] if len(parts) == 1 else self.node(f"path{operator}", start, *parts)

    def _path_element(self) -> Node:
        self.offer("predicate")
        start, is_inverse = self.token.start, self.accept("^")
        inner = self.token.start
        if self.accept("!"):
            node = self.node("path!", inner, *self._negated())
        elif self.accept("("):
            node = self._path()
            self.expect(")")
        else:
            node = self._step()
        if self.key in ("?", "*", "+") and not self.at_signed_number():
            node = self.node(f"path{self.advance().text}", inner, node)
        return self.node("path^", start, node) if is_inverse else node

    def _negated(self) -> list[Node]:
        def one() -> Node:
            self.accept("^")
            return self._step()

        if not self.accept("("):
            return [one()]
        found = [] if self.at(")") else self.several(one, "|")
        self.expect(")")
        return found

    def _step(self) -> Node:
        return self.type_keyword() if self.at("a") else self.iri()


def parse(text: str, assumed_prefixes: Mapping[str, str] | None = None, base: str = "") -> Parsed:
    """Parses a query. It never raises: errors are listed in the result's `problems`."""
    if len(text) > MAX_QUERY_CHARACTERS:
        message = f"The query is over the limit of {MAX_QUERY_CHARACTERS:,} characters. Split it up."
        return Parsed(text, None, [Problem("error", "limit", message, 0, 1)], {}, set(), None)
    parser = _QueryParser(text)
    parser.prefixes.update(assumed_prefixes or {})
    parser.base = base
    if not parser.refuses():
        with suppress(ParseError):
            parser.whole()
    problems = parser.problems
    if parser.query and not any(problem.code == "syntax" for problem in problems):
        problems += scope_problems(parser.query)
    problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.start)[:_MAX_PROBLEMS]
    return Parsed(text, parser.query, problems, parser.prefixes, parser.expected_at_end, parser.slot)


class _QueryParser(TripleParser):
    query: Select | None = None

    def refuses(self) -> bool:
        depth = 0
        for token in self.tokens:
            depth = max(depth + depth_change(token.text), 0)
            if depth > MAX_NESTING:
                self.note(
                    "error",
                    "limit",
                    f"Brackets nest over the limit of {MAX_NESTING} deep. Flatten the query.",
                    token,
                )
            elif token.keyword in UPDATES:
                self.note(
                    "error", "update", f"{token.keyword} is an update, and Triplescope only reads.", token
                )
            if self.problems:
                return True
        return False

    def whole(self) -> None:
        self._prologue()
        start = self.token.start
        self.query = Select("query", start, start, name=self.expect("SELECT", "ASK", "CONSTRUCT", "DESCRIBE"))
        self._rest(self.query)
        self.note_expected()
        if not self.at_end:
            self.fail()

    def _prologue(self) -> None:
        while self.at("PREFIX", "BASE") or self.key in ("VERSION", "DEFINE"):
            if self.key in ("VERSION", "DEFINE"):
                self.extension("SPARQL 1.2" if self.key == "VERSION" else "Virtuoso's own")
                for _ in range(2 if self.key == "VERSION" else 3):
                    self.advance()
            elif self.advance().keyword == "BASE":
                self.base = self._namespace()
            elif self.at_kind("a prefix", Kind.PREFIXED) and self.token.text.partition(":")[2] == "":
                name = self.advance().text[:-1]
                self.prefixes[name] = self._namespace()
            else:
                self.fail()

    def _namespace(self) -> str:
        return self.resolved(self.advance() if self.at_kind("an IRI in <>", Kind.IRI) else self.fail())

    def _rest(self, query: Select) -> None:
        template: list[Node] = []
        try:
            self._head(query, template)
            while query is self.query and self.at("FROM"):
                keyword = self.advance()
                op = "FROM NAMED" if self.accept("NAMED") else "FROM"
                query.dataset.append(self.node(op, keyword.start, self.iri()))
            if query.name == "CONSTRUCT" and not template:
                self.expect("WHERE")
                query.where = self._template()
            elif self.accept("WHERE") or query.name != "DESCRIBE" or self.at("{"):
                query.where = self.group()
            self._modifiers(query)
            if self.at("VALUES"):
                query.values = self._values()
        finally:
            parts = (query.where, *query.group_by, *query.having, *query.order_by, query.values)
            query.args, query.end = (
                [*query.projection, *template, *query.dataset, *filter(None, parts)],
                self.last_end,
            )

    def _head(self, query: Select, template: list[Node]) -> None:
        if query.name == "CONSTRUCT" and self.at("{"):
            template.append(self._template())
            template[0].op = "template"
        if query.name == "SELECT":
            query.is_distinct = self.accept("DISTINCT", "REDUCED") == "DISTINCT"
        if query.name not in ("SELECT", "DESCRIBE") or self.accept("*"):
            return
        while True:
            if self.at_variable():
                query.projection.append(self.variable())
            elif query.name == "SELECT" and self.at("("):
                query.projection.append(self._assignment("AS"))
            elif query.name == "DESCRIBE" and self.at_iri():
                self.offer("subject")
                query.projection.append(self.iri())
            elif query.projection:
                return
            else:
                self.fail()

    def _assignment(self, op: str, *, needs_name: bool = True) -> Node:
        start = self.token.start
        self.expect("(")
        value = self.expression()
        name = self.variable() if (self.expect if needs_name else self.accept)("AS") else None
        self.expect(")")
        return self.node(op, start, value, name) if name else value

    def _template(self) -> Node:
        start, self.allows_paths = self.token.start, False
        triples: list[Node] = []
        self.expect("{")
        while self.at_statement():
            self.statement(triples)
            if not self.accept("."):
                break
        self.expect("}")
        self.allows_paths = True
        return self.node("group", start, *triples)

    def _modifiers(self, query: Select) -> None:
        def at_key() -> bool:
            return self.at_variable() | self.at_constraint()

        if self.accept("GROUP") and self.expect("BY"):
            while at_key() or not query.group_by:
                is_named = self.key == "("
                query.group_by.append(self._assignment("AS", needs_name=False) if is_named else self._key())
        if self.accept("HAVING"):
            while self.at_constraint() or not query.having:
                query.having.append(self.constraint())
        if self.accept("ORDER") and self.expect("BY"):
            while self.at("ASC", "DESC") | at_key() or not query.order_by:
                start, direction = self.token.start, self.accept("ASC", "DESC")
                query.order_by.append(self.bracketed() if direction else self._key())
                query.order_clauses.append(self.node(direction or "ASC", start, query.order_by[-1]))
        left = ["LIMIT", "OFFSET"]
        while self.at(*left):
            keyword = self.advance()
            left.remove(keyword.keyword)
            if not (self.at_kind("a whole number", Kind.NUMBER) and self.token.text.isdecimal()):
                self.fail()
            number = self.advance().text
            if keyword.keyword == "OFFSET":
                query.offset = self.node("OFFSET", keyword.start)
            else:
                query.limit = int(number.lstrip("0")[:19] or 0)

    def _key(self) -> Node:
        return self.variable() if self.at_variable() else self.constraint()

    def group(self) -> Node:
        start = self.token.start
        self.expect("{")
        elements: list[Node] = []
        try:
            if self.at("SELECT"):
                elements.append(subquery := Select("query", self.advance().start, 0, name="SELECT"))
                self._rest(subquery)
                self.expect("}")
                return self.node("group", start, *elements)
        except ParseError:
            self._skip_statement()
        # A closing brace that is missing has been reported by the time that these are reached.
        while not self.accept("}"):
            try:
                self._element(elements)
            except ParseError:
                if self.at_end or self.key in MODIFIERS or len(self.problems) > _MAX_PROBLEMS:
                    break
                self._skip_statement()
        return self.node("group", start, *elements)

    def _skip_statement(self) -> None:
        depth = 0
        while not self.at_end and (depth or self.key not in (".", "}")):
            depth += depth_change(self.key, ["{"], ["}"])
            self.advance()
        if self.key == ".":
            self.advance()

    def _element(self, out: list[Node]) -> None:
        if self.at(*_ELEMENTS) or self.key == "LATERAL":
            out.append(self._keyword_element())
            self.accept(".")
        elif self.at_statement():
            self.statement(out)
            if not (self.accept(".") or self.at("}", *_ELEMENTS) or self.key == "LATERAL"):
                self.fail()
        else:
            self.fail()

    def _keyword_element(self) -> Node:
        start, key = self.token.start, self.key
        if key == "{":
            branches = self.several(self.group, "UNION")
            return branches[0] if len(branches) == 1 else self.node("UNION", start, *branches)
        if key == "VALUES":
            return self._values()
        if key == "LATERAL":
            self.extension("an extension")
        self.advance()
        if key == "FILTER":
            return self.node(key, start, self.constraint())
        if key == "BIND":
            return self.node(key, start, *self._assignment(key).args)
        silent = self.accept("SILENT") if key == "SERVICE" else ""
        name = [self.variable() if self.at_variable() else self.iri()] if key in ("GRAPH", "SERVICE") else []
        element = self.node(key, start, *name, self.group())
        element.name = silent
        return element

    def _values(self) -> Node:
        """Its `args` are a `column` for each variable: the variable, then its values.

        Its `name` is the number of rows.
        """
        start = self.advance().start
        is_table = not self.at_variable() and self.expect("(")
        names: list[Node] = []
        while self.at_variable() and (is_table or not names):
            names.append(self.variable())
        if is_table:
            self.expect(")")
        columns = [Node("column", name.start, name.end, [name]) for name in names]
        self.expect("{")
        rows = 0
        while not self.accept("}"):
            rows += 1
            if is_table:
                self.expect("(")
            for column in columns:
                self.offer("object")
                if not self.accept("UNDEF"):
                    column.args.append(self.constant())
            if is_table:
                self.expect(")")
        return Node("VALUES", start, self.last_end, columns, str(rows))
