"""The words and signs of a form, and a place among them."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import NoReturn, TypeVar

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line

MAX_TOKENS = 400
MAX_NESTING = 12
_TOKEN = re.compile(
    r"""--[^\n]*|/\*[^*]*\*/|'(?:[^']|'')*'|"[^"]*"|`[^`]*`|\[[\w ]+\]|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?(?!\w)"""
    r"""|\w+|@(?:\*|[A-Za-z]+(?:-[A-Za-z0-9]+)*)|[<>!=]=|<>|->|::|\|\||[^\s`]""",
)
_START = re.compile(r"\b(SELECT|ASK|UNANSWERABLE)\b|^\s*WITH\s+\w+\s+AS\b", re.IGNORECASE | re.MULTILINE)
_Item = TypeVar("_Item")


def in_quotes(text: str) -> str:
    return "'" + one_line(text, 80).replace("'", "''") + "'"


class Tokens:
    def __init__(self, text: str) -> None:
        """Chatter before the form, and a code fence round it, are passed over."""
        start = _START.search(text, max(text.find("```"), 0)) or _START.search(text)
        if not start:
            raise BadInput("A form starts with SELECT, or with ASK for a yes or a no.")
        found = _TOKEN.findall(text[start.start() :].partition("```")[0])
        found = ["." if token == "->" else token for token in found if not token.startswith(("--", "/*"))]
        self._tokens: list[str] = list(takewhile(";".__ne__, found))
        if "".join(found[len(self._tokens) :][:2]).upper() == ";SELECT":
            raise BadInput("A form is one SELECT. Write one, or join the two with UNION.")
        self.place = 0
        depth = deepest = 0
        for token in self._tokens:
            depth += (token == "(") - (token == ")")
            deepest = max(deepest, depth)
        if len(self._tokens) > MAX_TOKENS or deepest > MAX_NESTING:
            raise BadInput(
                f"A form has at most {MAX_TOKENS} words and signs, and {MAX_NESTING} levels of brackets."
            )

    @property
    def next(self) -> str:
        """In capitals; empty at the end."""
        return self.peek(0)

    def peek(self, ahead: int) -> str:
        place = self.place + ahead
        return self._tokens[place].upper() if 0 <= place < len(self._tokens) else ""

    def advance(self) -> str:
        """The next token as it was written."""
        self.place += 1
        return self._tokens[self.place - 1]

    def take(self, *options: str) -> str:
        return self.advance().upper() if self.next in options else ""

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.fail(token)

    def fail(self, expected: str) -> NoReturn:
        found = f"“{one_line(self._tokens[self.place], 40)}”" if self.next else "nothing more"
        raise BadInput(f"The form has {found} where {expected} should be.")

    def is_word(self, ahead: int = 0) -> bool:
        return bool(re.fullmatch(r'[^\W\d]\w*|"[^"]+"|`[^`]+`|\[.+\]', self.peek(ahead)))

    @property
    def next_word(self) -> str:
        """In capitals, and without its quotes."""
        return self.next.strip('"`[]')

    def word(self, what: str) -> str:
        if not self.is_word():
            self.fail(what)
        return self.advance().strip('"`[]')

    def text(self) -> str:
        if len(self.next) < 2 or self.next[0] not in "'\"":
            self.fail("a text in quotes")
        token = self.advance()
        return token[1:-1].replace("''", "'") if token[0] == "'" else token[1:-1]

    def count(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.next):
            self.fail("a whole number")
        return int(self.advance())

    def listed(self, item: Callable[[], _Item], separator: str = ",") -> tuple[_Item, ...]:
        found = [item()]
        while self.take(separator):
            found.append(item())
        return tuple(found)

    def skip_to(self, *words: str) -> None:
        """Past whole brackets, to one of these words, a closing bracket or the end."""
        depth = 0
        while self.next and (depth or self.peek(-1) == "." or self.next not in (*words, ")")):
            depth += (self.next == "(") - (self.next == ")")
            self.place += 1
