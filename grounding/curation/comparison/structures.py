"""Blank nodes as nested values of their owners, and those values in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triplescope.grounding.curation.comparison.blank_nodes import Quad, is_blank
from triplescope.grounding.curation.model import Part
from triplescope.grounding.files.profiler import term_from
from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.vocabulary import OWL, RDF, RDF_TYPE

_FIRST, _REST, _NIL = RDF + "first", RDF + "rest", f"<{RDF}nil>"
_ANNOTATED = (OWL + "annotatedSource", RDF + "subject")
_MAX_DEPTH = 60
_MAX_PARTS = 120
_RESTRICTIONS = {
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
_CONNECTIVES = {OWL + "unionOf": " or ", OWL + "intersectionOf": " and "}


class Value(NamedTuple):
    """A term, a list, or a blank node with its properties. Equal ones say the same."""

    term: str = ""
    items: "tuple[Value, ...]" = ()
    facts: "tuple[tuple[str, Value], ...]" = ()


_ELIDED = Value("…")
Statement = tuple[str, str, Value, str]
"""An owner, a property, a value and a graph."""


def statements(quads: Iterable[Quad]) -> Iterator[Statement]:
    """What some components say, with each outermost blank node as one value."""
    facts: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    quads = list(quads)
    for subject, predicate, value, _ in quads:
        if is_blank(subject):
            facts[subject].append((predicate, value))
    reached, values = set[str](), {value for _, _, value, _ in quads}
    graphs = {subject: graph for subject, _, _, graph in quads}
    for subject, predicate, value, graph in quads:
        if not is_blank(subject):
            yield subject, predicate, _nested(value, facts, seen := set[str]()), graph
            reached |= seen
    # Those that nothing leads to come first. What is left after them lies on a cycle.
    for node in sorted(facts, key=lambda node: node in values):
        if node not in reached:
            whole = _nested(node, facts, seen := set())
            reached |= seen
            link, owner = next(((p, v) for p, v in facts[node] if p in _ANNOTATED and v[0] == "<"), ("", ""))
            rest = whole._replace(facts=tuple(fact for fact in whole.facts if fact[0] != link))
            yield owner, link, rest, graphs[node]


def _nested(node: str, facts: dict[str, list[tuple[str, str]]], seen: set[str], depth: int = 0) -> Value:
    if not is_blank(node):
        return Value(node)
    if node in seen or depth > _MAX_DEPTH:
        return _ELIDED
    items = []
    while node not in seen and sorted(p for p, _ in facts.get(node, ())) == [_FIRST, _REST]:
        seen.add(node)
        cell = dict(facts[node])
        items.append(_nested(cell[_FIRST], facts, seen, depth + 1))
        node = cell[_REST]
    if items:
        return Value(items=(*items, *([] if node == _NIL else [_nested(node, facts, seen, depth + 1)])))
    seen.add(node)
    own = sorted(facts.get(node, ()), key=lambda fact: fact[0])
    return Value(facts=tuple(sorted((p, _nested(value, facts, seen, depth + 1)) for p, value in own)))


def likeness(old: Value, new: Value) -> int:
    """How well two values of one property suit being shown side by side; 0 if they do not."""
    if old.term and new.term:
        return int(old.term[0] == new.term[0] and _language(old.term) == _language(new.term))
    if old.items and new.items:
        return 1 + len(set(old.items) & set(new.items))
    shared = set(old.facts) & set(new.facts)
    alike = {p for p, _ in old.facts} == {p for p, _ in new.facts} and bool(old.facts)
    return 2 * sum(p != RDF_TYPE for p, _ in shared) + alike


def _language(term: str) -> str:
    suffix = term.rpartition('"')[2]
    return suffix if suffix.startswith("@") else ""


def narrowed(old: Value, new: Value) -> tuple[Value, Value]:
    """Without the parts that they share, unless those are needed to read them."""
    if not (old.facts and new.facts) or _expression(old) or _expression(new):
        return old, new
    gone, come = (
        sorted((Counter(a.facts) - Counter(b.facts)).elements()) for a, b in ((old, new), (new, old))
    )
    if [p for p, _ in gone] == [p for p, _ in come]:
        pairs = [(p, *narrowed(a, b)) for (p, a), (_, b) in zip(gone, come, strict=True)]
        gone, come = [(p, a) for p, a, _ in pairs], [(p, b) for p, _, b in pairs]
    rest = [("", _ELIDED)] * (len(gone) < len(old.facts))
    return Value(facts=(*rest, *gone)), Value(facts=(*rest, *come))


def in_words(value: Value) -> list[Part]:
    parts: list[Part] = []
    for part in _parts(value):
        if len(parts) == _MAX_PARTS:
            return [*parts, " …"]
        parts.append(part)
    return parts


def _parts(value: Value) -> Iterator[Part]:
    if value.term:
        yield value.term if value == _ELIDED else term_from(value.term)
    elif value.items:
        yield from ("(", *_joined(value.items, ", "), ")")
    elif expression := _expression(value):
        yield from expression
    else:
        yield "["
        for number, (predicate, inner) in enumerate(value.facts):
            yield from ["; "] if number else []
            if predicate:
                yield from ("a" if predicate == RDF_TYPE else iri(predicate), " ")
            yield from _parts(inner)
        yield "]"


def _joined(values: Iterable[Value], separator: str) -> Iterator[Part]:
    for number, value in enumerate(values):
        yield from [separator] if number else []
        yield from _parts(value)


def _expression(value: Value) -> list[Part]:
    """An OWL class expression as Manchester syntax has it; nothing for any other value."""
    facts = [fact for fact in value.facts if fact[0] != RDF_TYPE]
    said = dict(facts)
    if len(said) < len(facts):
        return []
    if len(said) == 1 and (word := _CONNECTIVES.get(facts[0][0])) and facts[0][1].items:
        return ["(", *_joined(facts[0][1].items, word), ")"]
    on, qualifier = said.pop(OWL + "onProperty", None), said.pop(OWL + "onClass", None)
    if on is None or len(said) != 1 or (kind := next(iter(said))) not in _RESTRICTIONS:
        return []
    fillers = [said[kind], *([qualifier] if qualifier else [])]
    return ["(", *_parts(on), f" {_RESTRICTIONS[kind]} ", *_joined(fillers, " "), ")"]
