"""A handful of triples, looked up by subject and property, with the reader's language preferred."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import RDF_TYPE

Triple = tuple[Term, str, Term]


class Facts:
    def __init__(self, triples: Iterable[Triple], languages: Languages) -> None:
        self.languages = languages
        self._values: defaultdict[Term, dict[str, list[Term]]] = defaultdict(dict)
        for subject, predicate, value in dict.fromkeys(triples):
            self._values[subject].setdefault(predicate, []).append(value)

    @property
    def subjects(self) -> list[Term]:
        return list(self._values)

    def of(self, node: Term) -> dict[str, list[Term]]:
        return self._values.get(node, {})

    def values(self, node: Term, properties: Iterable[str]) -> list[Term]:
        """A node's values for these properties, in the order of `properties`."""
        stated = self.of(node)
        return [value for p in properties for value in sorted(stated.get(p, ()), key=lambda term: term.value)]

    def first(self, node: Term, *properties: str) -> Term | None:
        return next(iter(self.values(node, properties)), None)

    def literals(self, node: Term, properties: Sequence[str]) -> list[Term]:
        """A node's non-blank literals, best first: by language, then by the order of `properties`."""
        stated = self.of(node)
        found = [
            (self.languages.order(value.language, rank), value)
            for rank, predicate in enumerate(properties)
            for value in stated.get(predicate, ())
            if value.kind == "literal" and value.value.strip()
        ]
        return [value for _, value in sorted(found, key=lambda pair: (pair[0], pair[1].value))]

    def text(self, node: Term, properties: Sequence[str]) -> str:
        return next((term.value for term in self.literals(node, properties)), "")

    def is_a(self, node: Term, classes: Sequence[str]) -> bool:
        return any(kind.value in classes for kind in self.of(node).get(RDF_TYPE, ()))
