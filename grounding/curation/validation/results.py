"""Validation results as the reader sees them, and as the standard's report."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import pyoxigraph as ox

from triplescope.grounding.curation.model import SEVERITIES, Violation
from triplescope.grounding.curation.task_worker import best_labels
from triplescope.grounding.curation.validation import messages
from triplescope.grounding.curation.validation.core import Core
from triplescope.grounding.curation.validation.data import Data
from triplescope.grounding.curation.validation.shapes import Found, Shapes
from triplescope.grounding.curation.validation.triples import FIRST, REST, SH, TYPE, closure, sh
from triplescope.grounding.model.annotations import naming_by_wording
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, to_ntriples
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.results.formats import show
from triplescope.grounding.results.native import NativeTerm, from_native

MAX_DETAILS = 50
_MAX_DEPTH = 8


class Wording:
    def __init__(
        self, shapes: Shapes, data: Data, core: Core, prefixes: Prefixes, languages: Languages
    ) -> None:
        self._shapes, self._data, self._core = shapes, data, core
        self._prefixes, self._languages = prefixes, languages
        self._plain = cache(lambda constraint: messages.plain_message(shapes, constraint, prefixes.shorten))
        self._named = set[str]()
        self._room = 0

    def results(self, found: list[Found]) -> list[Violation]:
        results = []
        for one in found:
            self._room = MAX_DETAILS
            results.append(self._result(one, ()))
        return sorted(results, key=_rank)

    def _result(self, found: Found, above: tuple[Found, ...]) -> Violation:
        constraint, shape = found.constraint, found.constraint.shape
        path = found.predicate or shape.path
        written = str(path) if found.predicate or (shape.path and not shape.path.operator) else ""
        node = self._term(found.focus)
        causes = []
        if len(above) < _MAX_DEPTH:
            causes = [one for one in self._core.causes(found) if one not in (*above, found)][: self._room]
            self._room -= len(causes)
        result = Violation(
            node.value if node.is_iri else to_ntriples(node),
            written[1:-1] or (str(path) if path else None),
            str(shape.severity)[1:-1].removeprefix(SH),
            self._message(found, str(path or "")),
            self._shapes.named_above(shape.node),
            messages.name_of(constraint),
            node,
            self._term(found.value) if found.value is not None else None,
            self._data.owner_of(found.focus),
            [self._result(cause, (*above, found)) for cause in causes],
            node_print=self._data.print_of(found.focus),
        )
        self._named |= {result.owner, result.shape, *re.findall("<([^<>]*)>", str(path))}
        return result

    def _term(self, term: NativeTerm) -> Term:
        """A blank node is named by its place, so that two runs agree."""
        if isinstance(term, ox.BlankNode):
            return Term("bnode", f"b{self._data.blank_nodes.get(term, '')}")
        if isinstance(term, ox.NamedNode):
            self._named.add(term.value)
        return from_native(term)

    def _message(self, found: Found, path: str) -> str:
        given = [one for one in _messages(found, self._shapes) if isinstance(one, ox.Literal)]
        if not given:
            return self._plain(found.constraint)
        text = min(given, key=lambda one: self._languages.rank(one.language or "")).value
        terms = {"this": found.focus, "value": found.value, **found.row}
        shown = {
            name: show(self._term(term), self._prefixes) for name, term in terms.items() if term is not None
        }
        return messages.filled(text, {"PATH": path.strip("<>") if path.count("<") == 1 else path, **shown})

    def labels(self) -> dict[str, str]:
        """Those of the terms in the results so far."""
        if not self._named:
            return {}
        is_naming = cache(lambda predicate: bool(naming_by_wording({predicate[1:-1]: ""})))
        lines = []
        for line in self._data.lines():
            subject, predicate, rest = line.split(" ", 2)
            if rest[0] == '"' and subject[1:-1] in self._named and is_naming(predicate):
                lines.append(line)
        triples = _texts(ox.parse("".join(lines), ox.RdfFormat.N_TRIPLES, lenient=True), self._named)
        naming = naming_by_wording({predicate: "" for _, predicate, _ in triples})
        in_shapes = (RDFS + "label", SH + "name")
        names = _texts((one for one in self._shapes.listed if one.predicate.value in in_shapes), self._named)
        return best_labels(names, in_shapes, self._languages) | best_labels(triples, naming, self._languages)


def _texts(triples: Iterable[ox.Triple | ox.Quad], subjects: set[str]) -> list[tuple[str, str, Term]]:
    return [
        (subject, triple.predicate.value, from_native(triple.object))
        for triple in triples
        if (subject := str(triple.subject)[1:-1]) in subjects
    ]


def _rank(one: Violation) -> tuple[object, ...]:
    value = one.value.value if one.value else ""
    return (
        one.shape,
        SEVERITIES.index(one.level),
        one.path or "",
        one.message,
        one.owner or one.focus,
        one.focus,
        value,
    )


def _messages(found: Found, shapes: Shapes) -> Sequence[NativeTerm]:
    return found.messages or shapes.values(found.constraint.shape.node, "message")


def _of_path(node: NativeTerm, shapes: Shapes) -> list[tuple[NativeTerm, NativeTerm]]:
    """What makes a node a path. One that is a list is a sequence, whatever else it says."""
    said = list(shapes.triples.about(node)) if isinstance(node, ox.BlankNode) else []
    return [pair for pair in said if pair[0] in (FIRST, REST)] or said


def as_turtle(found: list[Found], conforms: bool, shapes: Shapes) -> str:
    report = ox.BlankNode("report")
    triples = [
        ox.Triple(report, TYPE, sh("ValidationReport")),
        ox.Triple(report, sh("conforms"), ox.Literal(conforms)),
    ]
    nodes = [ox.BlankNode(f"result{number}") for number in range(len(found))]
    triples += (ox.Triple(report, sh("result"), node) for node in nodes)
    paths: list[NativeTerm] = []
    for node, one in zip(nodes, found, strict=True):
        constraint, shape = one.constraint, one.constraint.shape
        path = one.predicate or (shape.path.node if shape.path else None)
        paths += filter(None, [path])
        parts = [
            ("focusNode", one.focus),
            ("resultPath", path),
            ("value", one.value),
            ("resultSeverity", shape.severity),
            ("sourceConstraintComponent", constraint.component),
            ("sourceConstraint", constraint.query if constraint.query == constraint.value else None),
            ("sourceShape", shape.node),
            *(("resultMessage", message) for message in _messages(one, shapes)),
        ]
        triples.append(ox.Triple(node, TYPE, sh("ValidationResult")))
        triples += (ox.Triple(node, sh(name), term) for name, term in parts if term is not None)
    for part in closure(paths, lambda at: (value for _, value in _of_path(at, shapes))):
        triples += (ox.Triple(part, predicate, value) for predicate, value in _of_path(part, shapes))  # type: ignore[arg-type]
    return (ox.serialize(triples, format=ox.RdfFormat.TURTLE, prefixes={"sh": SH}) or b"").decode()
