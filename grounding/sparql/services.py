"""The SERVICE clauses of a query."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from triplescope.grounding.sparql.guard import readings
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.tree import Edit, Node, Parsed, edited
from triplescope.grounding.sparql.writer import declared_prefixes

_WITHOUT_DATA = ("FILTER", "BIND", "VALUES")


class Unwrapped(NamedTuple):
    service: str
    query: str


def services_in(parsed: Parsed) -> list[Node]:
    return [node for node in parsed.query.walk() if node.op == "SERVICE"] if parsed.query else []


def service_names(text: str) -> Iterator[str | None]:
    """What each SERVICE names, even in a query that does not parse. None for an undeclared prefix."""
    every = (token for _, reading in readings(text, code_tokens(text)) for token in reading)
    found = [token for token in every if token.keyword != "SILENT"]
    prefixes = declared_prefixes(text)
    has_any = False
    for keyword, name in pairwise(found):
        if keyword.keyword != "SERVICE":
            continue
        has_any = True
        prefix, _, local = name.text.partition(":")
        if name.kind is not Kind.PREFIXED:
            yield name.text.removeprefix("<").removesuffix(">")
        elif prefix in prefixes:
            yield prefixes[prefix] + local
        else:
            yield None if "\\u" not in text.lower() else name.text
    if not has_any:
        yield ""


def unwrapped(parsed: Parsed) -> Unwrapped | None:
    """If all of a query's data comes from one SERVICE, the query to send straight to that source."""
    query = parsed.query
    if query is None or query.where is None or query.dataset or query.name == "DESCRIBE":
        return None
    elements = [element for element in query.where.args if element.op not in _WITHOUT_DATA]
    if [element.op for element in elements] != ["SERVICE"]:
        return None
    (service,) = elements
    tests_other_data = any(node.op.endswith("EXISTS") for node in query.walk(skip=["SERVICE"]))
    if tests_other_data or service.name == "SILENT" or not service.args[0].iri:
        return None
    return Unwrapped(
        service.args[0].iri, edited(parsed.text, [Edit(service.start, service.args[1].start, "")])
    )
