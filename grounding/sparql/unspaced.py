"""Reads a query as engines do whose grammar needs no space between tokens, such as Oxigraph.

By the standard the longest token wins, so `SERVICESILENT` is one word and `<2)SERVICEe:a#>` is an IRI. Those
engines take whatever fits where they stand, and see a SERVICE in both. The guard checks both readings.
"""

import re
from dataclasses import dataclass

from triplescope.grounding.sparql.lexer import CLOSERS, OPENERS, Kind, Token, code_tokens, next_token

UPDATES = frozenset({"INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "MODIFY"})

_MAX_MENTIONS = 8
_UPDATE = "|".join(sorted(UPDATES))
_GUARDED = re.compile(f"SERVICE|{_UPDATE}", re.IGNORECASE)
_OPERATION = re.compile(f"WITH|{_UPDATE}", re.IGNORECASE)
_GLUED_UPDATE = re.compile(
    rf"({_UPDATE})(?:SILENT|DATA|WHERE|GRAPH|DEFAULT|NAMED|ALL|TO|INTO|FROM)++", re.IGNORECASE
)
_SERVICE = re.compile(r"SERVICE(?=(?:\s|#[^\r\n]*+)*+(SILENT)?)", re.IGNORECASE)
_LONG_STRING = re.compile(r"""('''|\"\"\")(?:[^\\]|\\[tbnrf"'\\uU])*\1""")
_VALUES = (Kind.STRING, Kind.IRI, Kind.VARIABLE, Kind.PREFIXED, Kind.LANGUAGE, Kind.NUMBER)
_NAMES = (Kind.IRI, Kind.VARIABLE, Kind.PREFIXED)
# These words come before a list of terms or a path. Any other comes before an expression.
_BEFORE_TERMS = re.compile(r"(?i:.*VALUES|true|false|UNDEF)|a")
_BEFORE_FUNCTION = re.compile(r"(a?(true|false|[\d.eE+-]+))?\.?FILTER", re.IGNORECASE)


@dataclass
class _Level:
    """What is inside a pair of brackets."""

    is_expression: bool = False
    is_select: bool = False
    """Its parentheses hold expressions, as in SELECT and ORDER BY."""


def unspaced_tokens(text: str) -> list[Token]:
    """The tokens as such an engine reads them. Empty if no word that the guard looks for occurs."""
    if not _GUARDED.search(text):
        return []
    declared = {
        name.text.removesuffix(":")
        for name in code_tokens(text)
        if name.kind is Kind.PREFIXED and name.text.endswith(":")
    }
    declared |= {name[6:] for name in declared if name.upper().startswith("PREFIX")}
    found: list[Token] = []
    levels, position = [_Level(is_select=True)], 0
    while token := next_token(text, position):
        token = _shortened(token, found, levels)
        pieces = _service_in(token, text, found, declared) or [token]
        found += pieces
        position = pieces[-1].end
        if token.text in OPENERS:
            levels.append(_Level(token.text == "(" and _opens_expression(found, levels[-1])))
        elif token.text in CLOSERS and len(levels) > 1:
            levels.pop()
        elif token.keyword.startswith("SELECT"):
            levels[-1].is_select = True
    return found


def _shortened(token: Token, before: list[Token], levels: list[_Level]) -> Token:
    """The token, or its start if an engine would take only that."""

    def start(kind: Kind, length: int) -> Token:
        return Token(kind, token.text[:length], token.start, token.start + length)

    last = before[-1] if before else token
    if token.text.startswith("<") and levels[-1].is_expression and _ends_value(last):
        return start(Kind.PUNCTUATION, 1)
    if token.text.startswith(("'''", '"""')) and not _LONG_STRING.fullmatch(token.text):
        return start(Kind.STRING, 2)
    if token.kind is Kind.WORD and (glued := _GLUED_UPDATE.fullmatch(token.text)):
        return start(Kind.WORD, len(glued[1]))
    starts_operation = last.text == ";" and len(levels) == 1 and token.kind in (Kind.WORD, Kind.PREFIXED)
    if starts_operation and (keyword := _OPERATION.match(token.text)):
        return start(Kind.WORD, len(keyword[0]))
    return token


def _ends_value(token: Token) -> bool:
    return token.kind in _VALUES or token.text in (")", "}", ")>>") or token.keyword in ("TRUE", "FALSE")


def _opens_expression(found: list[Token], outer: _Level) -> bool:
    """Whether the parenthesis that ends `found` opens an expression, not a list or a path."""
    # The two tokens before the parenthesis, which itself stands in for any that is missing.
    last = found[-2] if len(found) > 1 else found[-1]
    second = found[-3] if len(found) > 2 else found[-1]
    if outer.is_expression or outer.is_select:
        return True
    if last.kind is Kind.WORD:
        return not _BEFORE_TERMS.fullmatch(last.text)
    if last.kind is Kind.PREFIXED and (_BEFORE_FUNCTION.match(last.text) or ".FILTER" in last.text.upper()):
        return True
    return last.kind in _NAMES and second.text.upper().endswith("FILTER") and second.kind is not Kind.VARIABLE


def _service_in(token: Token, text: str, before: list[Token], declared: set[str]) -> list[Token]:
    """The keyword and the service's name, if the token holds the start of a SERVICE clause."""
    if token.kind not in (Kind.WORD, Kind.PREFIXED, Kind.BLANK) or "service" not in token.text.lower():
        return []
    prefix, _, local = token.text.partition(":")
    if (
        token.kind is not Kind.WORD
        and before
        and before[-1].keyword in ("GRAPH", "FROM", "NAMED", "DESCRIBE")
    ):
        return []
    mentions = list(re.finditer("(?i)service", token.text))
    if len(mentions) > _MAX_MENTIONS:  # To try each would take quadratic time.
        return [Token(Kind.WORD, "SERVICE", token.start, token.start), token]
    for mention in mentions:
        is_in_prefix = mention.start() < len(prefix)
        # Oxigraph ends a local name at its second run of dots.
        if not is_in_prefix and not re.search(r"\.[^.]+\.\Z", local[: mention.start() - len(prefix) - 1]):
            continue
        keyword = Token(Kind.WORD, mention[0], token.start + mention.start(), token.start + mention.end())
        silent = _SERVICE.match(text, keyword.start)
        for end in dict.fromkeys([max(silent.end(1) if silent else 0, keyword.end), keyword.end]):
            name = next_token(text, end)
            brace = next_token(text, name.end) if name and name.kind in _NAMES else None
            if not (name and brace and brace.text.startswith("{")):
                continue
            is_declared_name = token.kind is Kind.PREFIXED and is_in_prefix and prefix in declared
            if not is_declared_name or name.text.partition(":")[0] in declared:
                return [keyword, name]
    return []
