"""What a graph says of its own classes and properties: names, comments and parents."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from grounding.terms import Term
from grounding.vocabulary import DCTERMS, OWL, RDFS, SCHEMA, SKOS, WIKIDATA_DIRECT

CLASS_KINDS = (RDFS + "Class", OWL + "Class")
SUBCLASS_OF = (RDFS + "subClassOf", WIKIDATA_DIRECT + "P279")
_PARENTS = (*SUBCLASS_OF, RDFS + "subPropertyOf")
_ALIASES = (SKOS + "altLabel", SCHEMA + "alternateName")
_COMMENTS = (RDFS + "comment", SKOS + "definition", SCHEMA + "description", DCTERMS + "description")
ANNOTATING = (*_PARENTS, *_ALIASES, *_COMMENTS)
_MAX_TEXT = 200
_MAX_ALIASES = 5


class Annotations:
    def __init__(self, triples: Iterable[tuple[str, str, Term]], naming: Sequence[str]) -> None:
        self._naming = naming
        self._values: defaultdict[tuple[str, str], set[Term]] = defaultdict(set)
        for subject, predicate, value in triples:
            self._values[subject, predicate].add(value)

    def label(self, iri: str) -> str:
        return next(iter(self._texts(iri, self._naming)), "")

    def parents(self, iri: str) -> tuple[str, ...]:
        found = {term.value for p in _PARENTS for term in self._values.get((iri, p), ()) if term.is_iri}
        return tuple(sorted(found - {iri}))

    def of(self, iri: str) -> dict[str, Any]:
        """The fields of a `Named`."""
        label = self.label(iri)
        others = [text for text in self._texts(iri, (*_ALIASES, *self._naming)) if text != label]
        return {
            "iri": iri,
            "label": label,
            "aliases": tuple(others[:_MAX_ALIASES]),
            "comment": next(iter(self._texts(iri, _COMMENTS)), ""),
            "parents": self.parents(iri),
        }

    def _texts(self, iri: str, predicates: Sequence[str]) -> list[str]:
        found = sorted(
            (term.language.lower().partition("-")[0] not in ("", "en"), rank, term.language, term.value)
            for rank, predicate in enumerate(predicates)
            for term in self._values.get((iri, predicate), ())
            if term.kind == "literal" and term.value.strip()
        )
        return list(dict.fromkeys(text[:_MAX_TEXT] for *_, text in found))
