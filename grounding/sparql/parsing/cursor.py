"""A place in the tokens, which remembers what would have fitted there."""

from collections.abc import Callable
from typing import NoReturn

from grounding.sparql.lexer import Kind, Token, decoded_tokens
from grounding.sparql.tree import Node, Problem, Role, Severity, Slot
from grounding.text import one_line

_EXPECTED_NAMED = 6


class Stuck(Exception):
    """The problem has been noted; some caller will skip ahead."""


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
        self._stuck_at = -1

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
        if self.at_end and self.slot is None and self._stuck_at != self.position:
            self.slot = Slot(role, subject, predicate)

    def note(self, severity: Severity, code: str, message: str, where: Node | Token) -> None:
        self.problems.append(Problem(severity, code, message, where.start, where.end))

    def extension(self, whose: str) -> None:
        message = f"{one_line(self.token.text, 30)} is {whose}, not SPARQL 1.1. It is sent as written."
        self.note("warning", "extension", message, self.token)

    def note_expected(self) -> None:
        if self.at_end and self._stuck_at != self.position:
            self.expected_at_end = set(self._expected)

    def fail(self) -> NoReturn:
        self.note_expected()
        if self._stuck_at != self.position:
            self._stuck_at = self.position
            # Kinds of term first, then punctuation: they are what is most often missing.
            options = sorted(dict.fromkeys(self._expected), key=lambda key: (key.isupper(), " " not in key))
            shown = [key if " " in key or key.isupper() else f"“{key}”" for key in options[:_EXPECTED_NAMED]]
            wanted = ", ".join(shown) + (" or more" if len(options) > _EXPECTED_NAMED else "")
            if self.at_end:
                where, found = self.tokens[self.position - 1], "The query ends"
            else:
                where, found = self.token, f"Found “{one_line(self.token.text, 30)}”"
            self.note("error", "syntax", f"{found} where it needs {wanted or 'to end'}.", where)
        raise Stuck
