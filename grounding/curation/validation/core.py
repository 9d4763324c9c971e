"""SHACL Core, for what the library gets wrong, for nested causes, and where there is no library."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial

import pyoxigraph as ox

from triplescope.grounding.curation.validation import literals
from triplescope.grounding.curation.validation.data import Data
from triplescope.grounding.curation.validation.queries import Queries
from triplescope.grounding.curation.validation.shapes import (
    QUALIFIED,
    Constraint,
    Found,
    Shape,
    Shapes,
    Unchecked,
    above,
    below,
)
from triplescope.grounding.curation.validation.triples import TYPE, sh
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine import regexes

_Test = Callable[[NativeTerm], object]
_Check = Callable[[NativeTerm, list[NativeTerm]], list[Found]]
_ORDERS = {
    "minExclusive": (">",),
    "minInclusive": (">", "="),
    "maxExclusive": ("<",),
    "maxInclusive": ("<", "="),
    "lessThan": ("<",),
    "lessThanOrEquals": ("<", "="),
}
_KINDS = {"IRI": ox.NamedNode, "BlankNode": ox.BlankNode, "Literal": ox.Literal}
# These would find false violations if a nested constraint that was not checked counted as passed.
_NEGATING = ("not", "xone", "qualifiedMaxCount")


class Core:
    def __init__(self, shapes: Shapes, data: Data, queries: Queries, seconds: float) -> None:
        self._shapes, self._data, self._queries, self._seconds = shapes, data, queries, seconds
        self._checks: dict[Constraint, _Check] = {}
        self._misfits: set[tuple[Shape, NativeTerm]] = set()
        self._fits: dict[tuple[Shape, NativeTerm], None] = {}
        self._below = cache(lambda constraint: below([constraint]))
        self.has_checked = False

    def run(self, chosen: Collection[Constraint], only: set[str] | None, most: int) -> list[Found]:
        """The results of the chosen constraints, on all focus nodes or those of `only`, in N-Triples."""
        wanted = {*chosen, *(one for one in above(chosen) if one.name == "property")}
        roots = [shape for shape in self._shapes.roots if not wanted.isdisjoint(shape.constraints)]
        focused = {shape: self.focus_nodes(shape, only) for shape in roots}
        self._run_queries(focused)
        found: list[Found] = []
        for shape, nodes in focused.items():
            for node in nodes:
                if len(found) >= most:
                    return found
                self.has_checked = True
                found += self.results(shape, node, wanted)
        return found

    def focus_nodes(self, shape: Shape, only: set[str] | None) -> list[NativeTerm]:
        nodes = [node for target in shape.targets for node in self._data.targeted(*target)]
        nodes += (node for selector in shape.selectors for node in self._queries.selected(selector))
        return [node for node in dict.fromkeys(nodes) if only is None or str(node) in only]

    def _values(self, shape: Shape, focus: NativeTerm) -> list[NativeTerm]:
        return self._data.triples.follow(focus, shape.path) if shape.path else [focus]

    def _run_queries(self, focused: dict[Shape, list[NativeTerm]]) -> None:
        """Runs each query once, for all the nodes that its shape may be asked about."""
        leading = above(one for one in self._shapes.constraints if one.query)
        asked: defaultdict[Shape, dict[NativeTerm, list[NativeTerm]]] = defaultdict(dict)
        waiting = list(focused.items())
        while waiting:
            shape, nodes = waiting.pop()
            if constraints := [one for one in shape.constraints if one in leading]:
                new = {node: self._values(shape, node) for node in nodes if node not in asked[shape]}
                asked[shape] |= new
                if values := [value for values in new.values() for value in values]:
                    waiting += ((nested, values) for one in constraints for nested in one.nested)
        for constraint in self._shapes.constraints:
            if constraint.query:
                self._queries.run(constraint, asked[constraint.shape])

    def results(
        self,
        shape: Shape,
        focus: NativeTerm,
        wanted: set[Constraint] | None = None,
        trail: tuple[tuple[Shape, NativeTerm], ...] = (),
    ) -> list[Found]:
        """`trail` has the property shapes above, with their nodes, so that a loop of them ends."""
        found: list[Found] = []
        values = self._values(shape, focus)
        for constraint in shape.constraints:
            if wanted is not None and constraint not in wanted:
                continue
            if constraint.name != "property":
                found += self._checked(constraint, focus, values)
            elif constraint.nested and (shape, focus) not in trail:
                for value in values:
                    found += self.results(constraint.nested[0], value, wanted, (*trail, (shape, focus)))
        return found

    def causes(self, found: Found) -> list[Found]:
        """Why the result's value does not fit the nested shapes."""
        if found.constraint.name not in ("node", "and", "or", "xone") or found.value is None:
            return []
        each = [self.results(shape, found.value) for shape in found.constraint.nested]
        if found.constraint.name == "xone" and not all(each):
            return []  # It fits too many.
        return [cause for causes in each for cause in causes]

    def _conforms(self, shape: Shape, node: NativeTerm) -> bool:
        """In a loop, a node is taken to fit until it is shown not to."""
        key = shape, node
        if key in self._misfits:
            return False
        if key in self._fits:
            return True
        before, self._fits[key] = len(self._fits), None
        if not self.results(shape, node):
            return True
        while len(self._fits) > before:  # Those that came since may rest on this one.
            self._fits.popitem()
        self._misfits.add(key)
        return False

    def _checked(self, constraint: Constraint, focus: NativeTerm, values: list[NativeTerm]) -> list[Found]:
        if constraint.query:
            return self._queries.results(constraint, focus)
        if constraint.is_broken:
            return []
        try:
            if constraint not in self._checks:
                self._checks[constraint] = self._check_of(constraint)
            found = self._checks[constraint](focus, values)
        except Unchecked as reason:
            self._shapes.give_up(constraint, reason)
            return []
        except TimeoutError:
            self._shapes.give_up(constraint, f"it took over {self._seconds:g} s on one value")
            return []
        is_negating = constraint.name in _NEGATING or (constraint.name in QUALIFIED and constraint.nested[1:])
        return (
            [] if found and is_negating and any(one.is_broken for one in self._below(constraint)) else found
        )

    def _check_of(self, constraint: Constraint) -> _Check:
        name = constraint.name
        if test := self._literal_test(constraint) or self._node_test(constraint):
            return lambda focus, values: [Found(constraint, focus, v) for v in values if not test(v)]
        if name in ("minCount", "maxCount", *QUALIFIED):
            return partial(self._count, constraint, int(_text(constraint.value)))
        if name in ("equals", "disjoint", "lessThan", "lessThanOrEquals"):
            return partial(self._pairs, constraint)
        if name == "hasValue":
            return lambda focus, values: [] if constraint.value in values else [Found(constraint, focus)]
        if name == "uniqueLang":
            return lambda focus, values: [Found(constraint, focus)] * _repeated_languages(values)
        if name == "closed":
            return self._closed(constraint)
        raise Unchecked("it is from SHACL 1.2, and only the `shacl` library runs it, which cannot do so here")

    def _literal_test(self, constraint: Constraint) -> _Test | None:
        name, given = constraint.name, constraint.value
        listed = self._shapes.listed_in(given)
        if name == "datatype":
            return lambda v: isinstance(v, ox.Literal) and v.datatype in listed and literals.is_valid(v)
        if name.endswith("clusive"):
            return lambda v: literals.order(v, given) in _ORDERS[name]
        if name == "minLength":
            return lambda v: _has_text(v) and len(_text(v)) >= int(_text(given))
        if name == "maxLength":
            return lambda v: _has_text(v) and len(_text(v)) <= int(_text(given))
        if name == "languageIn":
            ranges = tuple("" if _text(one) == "*" else f"{_text(one).lower()}-" for one in listed)
            return lambda v: _language(v) and f"{_language(v)}-".startswith(ranges)
        if name == "pattern":
            flags = "".join(self._shapes.texts(constraint.shape.node, "flags"))
            program = regexes.compiled(_text(given), flags)
            assert program
            return lambda v: _has_text(v) and program.search(_text(v), timeout=self._seconds)
        return None

    def _node_test(self, constraint: Constraint) -> _Test | None:
        nested, listed = constraint.nested, self._shapes.listed_in(constraint.value)
        match constraint.name:
            case "class":
                classes = {one for top in listed for one in self._data.subclasses(top)}
                return lambda v: not classes.isdisjoint(self._data.triples.objects(v, TYPE))
            case "nodeKind":
                names = " ".join(_text(one).rpartition("#")[2] for one in listed)
                kinds = tuple(kind for name, kind in _KINDS.items() if name in names)
                return lambda v: isinstance(v, kinds)
            case "in":
                return set(listed).__contains__
            case "node" | "and":
                return lambda v: self._fitted(nested, v) == len(nested)
            case "not":
                return lambda v: not self._fitted(nested, v)
            case "or":
                return lambda v: self._fitted(nested, v, 1)
            case "xone":
                return lambda v: self._fitted(nested, v) == 1
        return None

    def _fitted(self, shapes: list[Shape], node: NativeTerm, enough: int = -1) -> int:
        """How many of the shapes the node fits. A generator would use up the C stack on a long chain."""
        count = 0
        for shape in shapes:
            count += self._conforms(shape, node)
            if count == enough:
                break
        return count

    def _count(
        self, constraint: Constraint, limit: int, focus: NativeTerm, values: list[NativeTerm]
    ) -> list[Found]:
        if constraint.name in QUALIFIED:
            if not constraint.nested:
                return []
            shape, *siblings = constraint.nested
            values = [v for v in values if self._conforms(shape, v) and not self._fitted(siblings, v, 1)]
        is_met = len(values) >= limit if constraint.name.endswith("inCount") else len(values) <= limit
        return [] if is_met else [Found(constraint, focus)]

    def _pairs(self, constraint: Constraint, focus: NativeTerm, values: list[NativeTerm]) -> list[Found]:
        name, others = constraint.name, self._data.triples.objects(focus, constraint.value)
        if name in _ORDERS:
            wrong = [v for v in values for other in others if literals.order(v, other) not in _ORDERS[name]]
        else:
            shared = set(values) & set(others)
            wrong = [v for v in dict.fromkeys([*values, *others]) if (v in shared) == (name == "disjoint")]
        return [Found(constraint, focus, value) for value in wrong]

    def _closed(self, constraint: Constraint) -> _Check:
        shapes, node, triples = self._shapes, constraint.shape.node, self._data.triples
        allowed = {path for one in shapes.values(node, "property") for path in shapes.values(one, "path")}
        for head in shapes.triples.objects(node, sh("ignoredProperties")):
            allowed.update(shapes.listed_in(head))
        banned = [predicate for predicate in triples.predicates if predicate not in allowed]
        return lambda focus, values: [
            Found(constraint, focus, other, predicate)
            for value in values
            for predicate in banned
            for other in triples.objects(value, predicate)
        ]


def _has_text(term: NativeTerm) -> bool:
    return isinstance(term, ox.Literal | ox.NamedNode)


def _text(term: NativeTerm) -> str:
    return "" if isinstance(term, ox.Triple) else term.value


def _language(term: NativeTerm) -> str | None:
    return term.language if isinstance(term, ox.Literal) else None


def _repeated_languages(values: list[NativeTerm]) -> int:
    return sum(count > 1 for count in Counter(filter(None, map(_language, values))).values())
