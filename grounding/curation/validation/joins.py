"""Fixes the order of a constraint's joins by the data.

The engine has no statistics. In a rule such as "no two have the same scheme and code" it may start with the
scheme, and then takes a time that grows with the square.
"""

from collections import Counter
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

import pyoxigraph as ox

from triplescope.grounding.curation.validation.prebinding import tree_of
from triplescope.grounding.model.terms import to_ntriples
from triplescope.grounding.model.vocabulary import RDF, XSD, XSD_STRING
from triplescope.grounding.sources.engine.marks import MARK
from triplescope.grounding.sparql.tree import Edit, Node, Select, edited

_ONE_FORM = (XSD_STRING, RDF + "langString", XSD + "integer")


class _Use(NamedTuple):
    triples: int
    per_subject: float
    per_object: float
    """How many triples share the object of an average triple."""
    has_one_form: bool
    """Whether its objects are equal only if they are the same term."""


def _use_of(store: ox.Store, predicate: str) -> _Use:
    subjects, objects = Counter[object](), Counter[object]()
    for quad in store.quads_for_pattern(None, ox.NamedNode(predicate), None, ox.DefaultGraph()):
        subjects[quad.subject] += 1
        objects[quad.object] += 1
    total = subjects.total()
    shared = (sum(n * n for n in counts.values()) / (total or 1) for counts in (subjects, objects))
    literals = (term for term in objects if isinstance(term, ox.Literal))
    has_one_form = all(t.datatype.value in _ONE_FORM and MARK not in (t.language or "") for t in literals)
    return _Use(total, next(shared), next(shared), has_one_form)


class Joins:
    def __init__(self, store: ox.Store) -> None:
        self._use = cache(partial(_use_of, store))

    def ordered(self, text: str, bound: set[str]) -> str:
        """`bound` has the pre-bound variables. Only the triples that start a group are put in order."""
        query, edits = tree_of(text), []
        for node in query.walk(skip=["GRAPH"]):
            group = node.where if isinstance(node, Select) else node.args[0] if "EXISTS" in node.op else None
            triples = list(takewhile(_is_simple, group.args)) if group else []
            if not group or len(triples) < 2:
                continue
            start, end = min(one.start for one in triples), max(one.end for one in triples)
            is_whole = all(part.start >= end for part in group.args[len(triples) :])
            if is_whole and not text[end:].lstrip().startswith((";", "#")):
                outside = (v for v in query.walk() if v.op == "var" and not group.start < v.start < group.end)
                known = bound if isinstance(node, Select) else bound | {one.name for one in outside}
                edits.append(Edit(start, end, self._chain(triples, known, self._twins(group, query, bound))))
        return edited(text, edits)

    def _chain(self, triples: list[Node], bound: set[str], twins: dict[str, str]) -> str:
        steps, known = [], set(bound)
        while triples:
            for name, other in twins.items():
                if other in known and name not in known and any(name in one.variables() for one in triples):
                    steps.append(f"BIND(?{other} AS ?{name})")
                    known.add(name)
            best = min(triples, key=lambda triple: self._rows(triple, known))
            terms = (to_ntriples(part.term) if part.term else f"?{part.name}" for part in best.args)
            steps.append(f"LATERAL {{ {' '.join(terms)} }}")
            known.update(best.variables())
            triples = [one for one in triples if one is not best]
        return " ".join(steps)

    def _rows(self, triple: Node, known: set[str]) -> float:
        has_subject, _, has_object = (bool(part.term) or part.name in known for part in triple.args)
        use = self._use(triple.args[1].iri)
        if has_subject:
            return 0 if has_object else use.per_subject
        return use.per_object if has_object else use.triples + 1

    def _twins(self, group: Node, query: Select, bound: set[str]) -> dict[str, str]:
        """The variables that the group's filters hold to be the same term, each with the other."""
        conditions = [part.args[0] for part in group.args if part.op == "FILTER"]
        twins: dict[str, str] = {}
        for condition in conditions:
            if condition.op == "&&":
                conditions += condition.args
            elif condition.op != "=" or not bound.isdisjoint(condition.variables()):
                continue
            elif all(self._has_one_form(side, query) for side in condition.args):
                left, right = (side.name for side in condition.args)
                twins |= {left: right, right: left}
        return twins

    def _has_one_form(self, side: Node, query: Select) -> bool:
        setters = [
            node
            for node in query.walk()
            if node.op in ("triple", "BIND", "AS") and node.args[-1].name == side.name
        ]
        is_matched = side.op == "var" and bool(setters) and all(map(_is_simple, setters))
        return is_matched and all(self._use(node.args[1].iri).has_one_form for node in setters)


def _is_simple(node: Node) -> bool:
    return node.op == "triple" and bool(node.args[1].iri) and all(p.term or p.op == "var" for p in node.args)
