"""Reading a query's PREFIX lines, and supplying those that it lacks."""

from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, to_ntriples
from triplescope.grounding.sparql.lexer import Kind, code_tokens, tokens


def declared_prefixes(text: str) -> dict[str, str]:
    found = code_tokens(text)
    return {
        name.text[:-1]: namespace.text[1:-1]
        for keyword, name, namespace in zip(found, found[1:], found[2:], strict=False)
        if keyword.keyword == "PREFIX" and name.kind is Kind.PREFIXED and namespace.kind is Kind.IRI
    }


def undeclared_prefixes(text: str) -> list[str]:
    used = {token.text.partition(":")[0] for token in tokens(text) if token.kind is Kind.PREFIXED}
    return sorted(used - declared_prefixes(text).keys())


def missing_declarations(text: str, prefixes: Prefixes, separator: str = "\n") -> str:
    """What to put before `text` to declare each known prefix that it uses without declaring."""
    return "".join(
        f"PREFIX {name}: <{prefixes.namespaces[name]}>{separator}"
        for name in undeclared_prefixes(text)
        if name in prefixes.namespaces
    )


def with_declarations(text: str, prefixes: Prefixes, separator: str = "\n") -> str:
    """A space as `separator` keeps the line numbers of errors true to the text as written."""
    return missing_declarations(text, prefixes, separator) + text


def write_into(text: str, term: Term, prefixes: Prefixes) -> str:
    """How to write `term` in the query `text`, whose own PREFIX lines come first."""
    own = declared_prefixes(text)
    usable = own | {name: namespace for name, namespace in prefixes.namespaces.items() if name not in own}
    written = Prefixes(usable).write(term)
    # A relative namespace is left out by Prefixes, which could then supply another under that name.
    names = undeclared_prefixes(written)
    clash = any(Prefixes(usable).namespaces[name] != own[name] for name in names if name in own)
    return to_ntriples(term) if clash else written


def iri_at(text: str, offset: int, prefixes: Prefixes) -> str | None:
    """The IRI that the token at or just before `offset` stands for."""
    for token in tokens(text):
        if token.start > offset:
            break
        if offset <= token.end and token.kind in (Kind.IRI, Kind.PREFIXED):
            return Prefixes(prefixes.namespaces | declared_prefixes(text)).expand(token.text)
    return None
