"""Changes to a query that keep its meaning and its line numbers, for endpoints that need another form."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.sparql.lexer import Kind, Token, code_tokens
from triplescope.grounding.sparql.tree import Edit, edited
from triplescope.grounding.sparql.writer import declared_prefixes

_AFTER_DATASET = ("WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "VALUES")
_PREFIXABLE = re.compile(r"<(https?://[^\\]*[/#])(\w[\w-]*)>", re.ASCII)


def outermost(tokens: list[Token]) -> list[Token]:
    """The tokens outside all brackets, with the outermost brackets themselves."""
    found, depth = [], 0
    for token in tokens:
        depth -= token.kind is Kind.PUNCTUATION and token.text in ("}", ")")
        if not depth:
            found.append(token)
        depth += token.kind is Kind.PUNCTUATION and token.text in ("{", "(")
    return found


def with_dataset(text: str, form: str, default: Sequence[str], named: Sequence[str]) -> str:
    """The query with FROM and FROM NAMED clauses added. It must have none."""
    body = outermost(_from_form(text, form))
    has_template = form == "CONSTRUCT" and [token.text for token in body[1:2]] == ["{"]
    rest = body[3:] if has_template else body
    at = next((t.start for t in rest if t.text == "{" or t.keyword in _AFTER_DATASET), body[-1].end)
    clauses = [*(f"FROM {iri_ref(iri)}" for iri in default), *(f"FROM NAMED {iri_ref(iri)}" for iri in named)]
    return f"{text[:at]} {' '.join(clauses)} {text[at:]}"


def graphs_named_in(text: str) -> list[str]:
    """The IRIs that follow GRAPH."""
    prefixes = Prefixes(declared_prefixes(text))
    names = (name for keyword, name in pairwise(code_tokens(text)) if keyword.keyword == "GRAPH")
    return list(filter(None, (prefixes.expand(name.text) for name in names)))


def with_short_iris(text: str, form: str) -> str:
    """The query made shorter, by a prefix for each namespace that several full IRIs share."""
    body = _from_form(text, form)
    uses: defaultdict[str, list[tuple[Token, str]]] = defaultdict(list)
    for token in body:
        if token.kind is Kind.IRI and (parts := _PREFIXABLE.fullmatch(token.text)):
            uses[parts[1]].append((token, parts[2]))
    stem = "n"
    while re.search(rf"\b{stem}\d+:", text):
        stem += "n"
    shared = {
        f"{stem}{number}": namespace for number, namespace in enumerate(uses) if len(uses[namespace]) > 2
    }
    declarations = "".join(f"PREFIX {name}: <{namespace}> " for name, namespace in shared.items())
    edits = [
        Edit(token.start, token.end, f" {name}:{local} ")
        for name, namespace in shared.items()
        for token, local in uses[namespace]
    ]
    return edited(text, [Edit(body[0].start, body[0].start, declarations), *edits])


def _from_form(text: str, form: str) -> list[Token]:
    tokens = code_tokens(text)
    return tokens[next(place for place, token in enumerate(tokens) if token.keyword == form) :]
