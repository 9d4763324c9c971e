"""Reads the W3C SHACL test suite (github.com/w3c/data-shapes), and judges a report by it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pyoxigraph as ox

_PREFIXES = {
    "sh": "http://www.w3.org/ns/shacl#",
    "sht": "http://www.w3.org/ns/shacl-test#",
    "mf": "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#",
}
_COMPARED = ("focusNode", "resultPath", "value", "resultSeverity", "sourceConstraintComponent", "sourceShape")
Verdict = tuple[bool, Counter[tuple[str, ...]]]


class Case(NamedTuple):
    name: str
    data: Path
    shapes: Path
    expected: Verdict | None
    """None if the validator must refuse the shapes."""


def cases(folder: Path) -> Iterator[Case]:
    for file in sorted(folder.resolve().rglob("*.ttl")):
        store = ox.Store()
        store.load(path=file, base_iri=file.as_uri())
        query = "SELECT * { ?t mf:action [ sht:dataGraph ?d ; sht:shapesGraph ?s ] ; mf:result ?r }"
        for row in store.query(query, prefixes=_PREFIXES):
            data, shapes = (Path(unquote(urlsplit(row[name].value).path)) for name in "ds")
            expected = _verdict(store, row["r"]) if isinstance(row["r"], ox.BlankNode) else None
            yield Case(f"{file.parent.name}/{file.stem}", data, shapes, expected)


def verdict_of(turtle: str) -> Verdict:
    store = ox.Store()
    store.load(turtle, ox.RdfFormat.TURTLE)
    return _verdict(store, next(store.quads_for_pattern(None, _sh("conforms"), None)).subject)


def _verdict(store: ox.Store, report: ox.BlankNode) -> Verdict:
    def values(node: ox.BlankNode, name: str) -> list:
        return [quad.object for quad in store.quads_for_pattern(node, _sh(name), None)]

    def shown(term: object, is_path: bool) -> str:
        """A term in a comparable form: a path by its structure, and all other blank nodes alike."""
        if not isinstance(term, ox.BlankNode):
            return str(term)
        parts = store.quads_for_pattern(term, None, None) if is_path else ()
        return str(sorted((quad.predicate.value, shown(quad.object, True)) for quad in parts))

    results = Counter(
        tuple(
            " ".join(shown(term, name == "resultPath") for term in values(node, name)) for name in _COMPARED
        )
        for node in values(report, "result")
    )
    return values(report, "conforms")[0].value == "true", results


def _sh(name: str) -> ox.NamedNode:
    return ox.NamedNode(_PREFIXES["sh"] + name)
