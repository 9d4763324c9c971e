"""Colouring SPARQL, and finding the IRIs in any text."""

import re
from collections.abc import Iterator

from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.prologue import declared_prefixes
from triplescope.tui.widgets.rows import Span

ROLES = {
    Kind.COMMENT: "thought",
    Kind.STRING: "literal",
    Kind.IRI: "entity",
    Kind.VARIABLE: "variable",
    Kind.BLANK: "variable",
    Kind.PREFIXED: "property",
    Kind.LANGUAGE: "muted",
    Kind.NUMBER: "number",
    Kind.WORD: "keyword",
    Kind.PUNCTUATION: "text",
    Kind.ERROR: "error",
}
_NAME_IN_TEXT = re.compile(
    r"<[^\s<>\"]+>|\bhttps?://[^\s<>\"]*[\w/]|(?<![\w:])[\w-]{0,40}:[\w%-]+(?:[./#][\w%-]+)*"
)
_DECLARATION = re.compile(r"PREFIX ([\w.-]*): <([^>]*)>\s*")


def without_known_prefixes(text: str, prefixes: Prefixes) -> str:
    """Declarations of the graph's own prefixes are noise to a reader; the editor gets them back."""
    while (line := _DECLARATION.match(text)) and prefixes.namespaces.get(line[1]) == line[2]:
        text = text[line.end() :]
    return text


def sparql_spans(text: str, prefixes: Prefixes) -> Iterator[Span]:
    prefixes = Prefixes(prefixes.namespaces | declared_prefixes(text))
    position = 0
    for token in tokens(text):
        named = prefixes.expand(token.text) if token.kind in (Kind.IRI, Kind.PREFIXED) else None
        yield Span(text[position : token.start])
        yield Span(token.text, ROLES[token.kind], iri(named) if named else None)
        position = token.end


def linked_spans(text: str, prefixes: Prefixes, role: str) -> Iterator[Span]:
    position = 0
    for match in _NAME_IN_TEXT.finditer(text):
        if named := prefixes.expand(match[0]):
            yield Span(text[position : match.start()], role)
            yield Span(
                prefixes.shorten(named) if match[0].startswith("<") and prefixes.split(named) else match[0],
                "entity",
                iri(named),
            )
            position = match.end()
    yield Span(text[position:], role)
