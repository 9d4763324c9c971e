"""Lists, OWL class expressions and other blank nodes as nested values, and those values in words.

Terms are strings as N-Triples writes them, but for properties, which are bare IRIs.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabulary import OWL, RDF, RDF_TYPE

Part = Term | str
"""A piece of a line: a term, or plain words."""
_FIRST, _REST, _NIL = RDF + "first", RDF + "rest", f"<{RDF}nil>"
_MAX_DEPTH = 60
_MAX_PARTS = 120
QUANTIFIERS = {
    OWL + name: word
    for name, word in {
        "someValuesFrom": "some",
        "allValuesFrom": "only",
        "hasValue": "value",
        "cardinality": "exactly",
        "minCardinality": "min",
        "maxCardinality": "max",
        "qualifiedCardinality": "exactly",
        "minQualifiedCardinality": "min",
        "maxQualifiedCardinality": "max",
    }.items()
}
_CONNECTIVES = {OWL + "oneOf": ", ", OWL + "unionOf": " or ", OWL + "intersectionOf": " and "}
_PREFIXED = {OWL + "complementOf": "not ", OWL + "inverseOf": "inverse of "}
_SELF = OWL + "hasSelf"


class Structure(NamedTuple):
    """A term, a list, or a blank node with its properties. Equal ones say the same."""

    term: str = ""
    items: "tuple[Structure, ...]" = ()
    facts: "tuple[tuple[str, Structure], ...]" = ()


ELIDED = Structure("…")


def nested(node: str, facts: dict[str, list[tuple[str, str]]], seen: set[str], depth: int = 0) -> Structure:
    """A node as a nested structure.

    `facts` holds each blank node's triples, and visited nodes are added to `seen`.
    """
    if not node.startswith("_:"):
        return Structure(node)
    if node in seen or depth > _MAX_DEPTH:
        return ELIDED
    items = []
    while node not in seen and sorted(p for p, _ in facts.get(node, ())) == [_FIRST, _REST]:
        seen.add(node)
        cell = dict(facts[node])
        items.append(nested(cell[_FIRST], facts, seen, depth + 1))
        node = cell[_REST]
    if items:
        return Structure(items=(*items, *([] if node == _NIL else [nested(node, facts, seen, depth + 1)])))
    seen.add(node)
    stated = sorted(facts.get(node, ()), key=lambda fact: fact[0])
    return Structure(facts=tuple(sorted((p, nested(value, facts, seen, depth + 1)) for p, value in stated)))


def is_expression(value: Structure) -> bool:
    return bool(Wording(iri).expression(value))


class Wording:
    """Puts structures into words. Class expressions read as in Manchester syntax: `has output some loaf`."""

    def __init__(self, term_of: Callable[[str], Term]) -> None:
        self._term_of = term_of

    def of(self, value: Structure, *, brackets: bool = False) -> list[Part]:
        parts = self._parts(value) if brackets else self.expression(value) or self._parts(value)
        kept = list(islice(parts, _MAX_PARTS + 1))
        return [*kept[:-1], " …"] if len(kept) > _MAX_PARTS else kept

    def _parts(self, value: Structure) -> Iterator[Part]:
        if value.term:
            yield value.term if value == ELIDED else self._term_of(value.term)
        elif value.items:
            yield from ("(", *self._joined(value.items, ", "), ")")
        elif expression := self.expression(value):
            yield from ("(", *expression, ")")
        else:
            yield "["
            for number, (predicate, inner) in enumerate(value.facts):
                if number:
                    yield "; "
                if predicate:
                    yield from ("a" if predicate == RDF_TYPE else iri(predicate), " ")
                yield from self._parts(inner)
            yield "]"

    def _joined(self, values: Iterable[Structure], separator: str) -> Iterator[Part]:
        for number, value in enumerate(values):
            if number:
                yield separator
            yield from self._parts(value)

    def expression(self, value: Structure) -> list[Part]:
        """A class expression in words; empty if the value is not one."""
        facts = [fact for fact in value.facts if fact[0] != RDF_TYPE]
        said = dict(facts)
        if len(said) == 1 == len(facts):
            name, inner = facts[0]
            if name in _CONNECTIVES and inner.items:
                operands = list(self._joined(inner.items, _CONNECTIVES[name]))
                return ["one of ", *operands] if name == OWL + "oneOf" else operands
            if name in _PREFIXED:
                return [_PREFIXED[name], *self._parts(inner)]
        on = said.pop(OWL + "onProperty", None)
        qualifiers = [said.pop(OWL + name) for name in ("onClass", "onDataRange") if OWL + name in said]
        kind = next(iter(said), "")
        if on is None or len(facts) != 2 + len(qualifiers) or kind not in (*QUANTIFIERS, _SELF):
            return []
        if kind == _SELF:
            return [*self._parts(on), " itself"]
        return [*self._parts(on), f" {QUANTIFIERS[kind]} ", *self._joined([said[kind], *qualifiers], " ")]
