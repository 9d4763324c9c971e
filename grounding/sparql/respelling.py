"""Valid SPARQL that Oxigraph's parser refuses, written so that it takes it."""

import re

from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.tree import Edit, edited

_RELATIVE = re.compile(r"<(?![A-Za-z][A-Za-z0-9+.-]*:)[^\x00-\x20<>\"{}|^`]*>")


def respelt(text: str) -> str:
    """The query with TRUE and FALSE in lower case, and the dots of a name such as ec:1.1.1.353 escaped."""
    edits = []
    for token in code_tokens(text):
        prefix, _, local = token.text.partition(":")
        if token.keyword in ("TRUE", "FALSE"):
            edits.append(Edit(token.start, token.end, token.text.lower()))
        elif token.kind is Kind.PREFIXED and local.count(".") > 1:
            edits.append(Edit(token.start, token.end, prefix + ":" + re.sub(r"\\?\.", r"\\.", local)))
    return edited(text, edits)


def relative_iri(text: str) -> str:
    """The first relative IRI that no BASE resolves, with its brackets; empty if there is none."""
    if not _RELATIVE.search(text):
        return ""
    for token in code_tokens(text):
        if token.keyword == "BASE":
            break
        if token.kind is Kind.IRI and _RELATIVE.fullmatch(token.text):
            return token.text
    return ""


def with_base(text: str, base: str) -> str:
    """Adds a BASE if the query needs one. It goes on the first line, so line numbers do not change."""
    return f"BASE <{base}> {text}" if base and relative_iri(text) else text
