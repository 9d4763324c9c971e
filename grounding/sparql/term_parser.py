"""The parser's first levels: a cursor over the tokens that notes what it expected, and single terms."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn
from urllib.parse import urljoin

from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.model.engines import VENDOR_PREFIXES
from triplescope.grounding.model.terms import iri, is_writable_iri, literal
from triplescope.grounding.model.vocabulary import RDF, XSD, XSD_BOOLEAN
from triplescope.grounding.sparql.lexer import (
    CODEPOINT,
    Kind,
    Token,
    decoded_tokens,
)
from triplescope.grounding.sparql.tree import (
    Node,
    Problem,
    Role,
    Severity,
    Slot,
)

_EXPECTED_NAMED = 6
_CLOSED = re.compile(r"""(?s)("{3}|'{3}|"|')((?:[^\\]|\\.)*)\1""")
_ESCAPE = re.compile(rf"(?s){CODEPOINT.pattern}|\\(.)")
_ESCAPED = {"t": "\t", "b": "\b", "n": "\n", "r": "\r", "f": "\f", '"': '"', "'": "'", "\\": "\\"}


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
