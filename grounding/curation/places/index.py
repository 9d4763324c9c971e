"""The statements that some cases are about, and which of them each case means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from triplescope.grounding.curation.model import Offender
from triplescope.grounding.curation.places.blank_nodes import BLANK, comparable, fingerprint
from triplescope.grounding.files.layout.model import Statement, Wanted
from triplescope.grounding.files.layout.texts import Text
from triplescope.grounding.files.lenient import as_kept
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE

if TYPE_CHECKING:
    from triplescope.grounding.curation.places.contents import Contents

SOURCE = OWL + "annotatedSource"
_MAX_WORDS = 50
_Said = dict[tuple[str | None, Term | None], list[Statement]]
"""Statements by their property and value. None stands for any."""


class Position(NamedTuple):
    text: Text
    offset: int


class Index:
    def __init__(
        self,
        texts: Sequence[Text],
        cases: Sequence[Offender],
        with_axioms: bool = False,
        contents: "Contents | None" = None,
    ) -> None:
        self._contents = contents
        self._texts = {text: rank for rank, text in enumerate(texts)}
        self.text_of: dict[Statement, Text] = {}
        self.about: defaultdict[Term, list[Statement]] = defaultdict(list)
        self.axioms: defaultdict[Term, list[Term]] = defaultdict(list)
        """The annotations of each subject's triples."""
        self._said: dict[object, _Said] = {}
        self._twins: dict[object, list[Term]] = {}
        self._below: dict[tuple[str, tuple[str, ...] | None], set[Term]] = {}
        self._turns: defaultdict[object, dict[Term, int]] = defaultdict(dict)
        self._read: set[str] = set()
        names = {one.owner or one.subject.value for one in cases if one.owner or one.subject.is_iri}
        # A link back starts at the link's value, or at the one that another fix puts in its place.
        ends = {one.value for one in cases if one.fix == "inverse"}
        ends |= {one.other for one in cases if one.fix == "value" and one.value in ends}
        names |= {end.value for end in ends if end}
        self._add(names, with_axioms or any(one.subject.kind == "bnode" for one in cases))
        # The value at the end of a path may belong to a resource on the way.
        for depth in range(max((len(one.route or ()) for one in cases), default=0)):
            ways = (self._reached(one.owner, one.route[: depth + 1]) for one in cases if one.route)
            if more := {node.value for nodes in ways for node in nodes if node.is_iri} - self._read:
                self._add(more, True)

    def _add(self, names: set[str], with_blanks: bool) -> None:
        # A second reading has other blank nodes, so it replaces the first.
        for table in (self.text_of, self.about, self.axioms, self._below):
            table.clear()
        self._read |= names
        for text, one in self._statements(Wanted(self._read, blank_nodes=with_blanks)):
            is_structure = "bnode" in (one.subject.kind, one.value.kind) or "#annotated" in one.property
            if one.subject.value in self._read or (with_blanks and is_structure):
                self.text_of[one] = text
                self.about[one.subject].append(one)
                if one.property == SOURCE:
                    self.axioms[one.value].append(one.subject)

    def _statements(self, wanted: Wanted) -> Iterator[tuple[Text, Statement]]:
        silent = set[int]()
        if self._contents and not wanted.texts:
            documents = [text.document for text in self._texts]
            silent = self._contents.silent_on(wanted.subjects, documents, blank_nodes=wanted.blank_nodes)
        for text in (text for text in self._texts if text.document.number not in silent):
            origin = text.document.origin
            # A subject that was repaired is written otherwise, so no statement can be skipped.
            may_differ = origin.lenient and any("%" in name for name in wanted.subjects)
            with suppress(SyntaxError):  # JSON-LD that does not bear being marked.
                for one in text.layout.statements(Wanted((), re.compile(b"")) if may_differ else wanted):
                    if origin.lenient:
                        one.subject, one.value = as_kept(one.subject), as_kept(one.value)
                    if not origin.graphs or one.graph in origin.graphs:
                        yield text, one

    def stating(self, case: Offender) -> list[Statement]:
        """Every place where the case's own triple is written. Cases that look alike get the same list."""
        if case.value is None or case.property is None:
            return []
        return self._said_of(case).get((case.property.value, comparable(case.value)), [])

    def _said_of(self, case: Offender) -> _Said:
        key: object = case.subject
        nodes: Iterable[Term] = [case.subject]
        if case.subject.kind == "bnode" and (twin := self._twin(case)):
            key, nodes = twin, [twin]
        elif case.subject.kind == "bnode" and case.owner:
            # The way to a blank node may also lead to named ones. Only the end of a path can be either.
            is_path = case.subject.value == case.owner
            key = case.owner, case.route, is_path
            nodes = (node for node in self._reached(case.owner, case.route) if is_path or not node.is_iri)
        elif case.subject.kind == "bnode":
            key, nodes = BLANK, (node for node in self.about if node.kind == "bnode")
        if key not in self._said:
            said = self._said[key] = defaultdict(list)
            for one in sorted((one for node in nodes for one in self.about.get(node, ())), key=self._rank):
                for name, value in product((one.property, None), (comparable(one.value), None)):
                    said[name, value].append(one)
        return self._said[key]

    def _rank(self, one: Statement) -> tuple[int, int]:
        return self._texts[self.text_of[one]], one.value_at

    def _twin(self, case: Offender) -> Term | None:
        """The node with the case's fingerprint. Of several, each blank node of the report takes another."""
        key = case.owner, case.route, case.node_print
        if case.node_print and key not in self._twins:
            alike = self._by_print.get(case.node_print, {})
            owned = self._reached(case.owner, case.route) & alike.keys() if case.owner else alike
            self._twins[key] = sorted(owned, key=alike.__getitem__)
        twins = self._twins.get(key)
        return twins[self._turn(key, case.subject) % len(twins)] if twins else None

    def _turn(self, group: object, node: Term) -> int:
        return self._turns[group].setdefault(node, len(self._turns[group]))

    @cached_property
    def _by_print(self) -> dict[str, dict[Term, int]]:
        """The blank nodes that have each fingerprint, with their rank in the files."""
        found: defaultdict[str, dict[Term, int]] = defaultdict(dict)
        for rank, (node, said) in enumerate(self.about.items()):
            if node.kind == "bnode":
                found[fingerprint((one.property, one.value) for one in said)][node] = rank
        return found

    def _reached(self, owner: str, route: tuple[str, ...] | None) -> set[Term]:
        """The nodes at the end of a route; with none, all the blank nodes that the owner leads to."""
        if (owner, route) not in self._below:
            nodes, found = {iri(owner)}, set[Term]()
            for step in route or ():
                nodes = set(self._next_to(nodes, step))
            while route is None and nodes:
                nodes = {node for node in self._next_to(nodes, None) if node.kind == "bnode"} - found
                found |= nodes
            self._below[owner, route] = found if route is None else nodes
        return self._below[owner, route]

    def _next_to(self, nodes: Iterable[Term], step: str | None) -> Iterator[Term]:
        for node in nodes:
            yield from (one.value for one in self.about.get(node, ()) if step in (None, one.property))
            yield from () if step else self.axioms.get(node, ())

    def positions(self, cases: Sequence[Offender]) -> list[Position | None]:
        found = list(map(self._position, cases))
        lost = {comparable(case.subject) for case, at in zip(cases, found, strict=True) if at is None}
        mentions = self._mentions(lost - {BLANK})
        return [at or mentions.get(comparable(case.subject)) for case, at in zip(cases, found, strict=True)]

    def _position(self, case: Offender) -> Position | None:
        """That of the value; or else of the property; or else of the subject, or of its owner."""
        said, name = self._said_of(case), case.property.value if case.property else ""
        found = self.stating(case) or (said.get((None, comparable(case.value))) if case.value else None)
        if found:
            # Cases that differ only in their blank nodes each get another of the statements that fit them.
            blank = next((term for term in (case.subject, case.value) if term and term.kind == "bnode"), None)
            one = found[self._turn(found[0], blank) % len(found) if blank else 0]
            return Position(self.text_of[one], one.value_at)
        every = said.get((None, None), [])
        if case.subject.kind == "bnode" and any(one.subject != every[0].subject for one in every):
            # It could be any of them. Only its owner is sure.
            return self._position(Offender(iri(case.owner))) if case.owner else None
        if found := said.get((name, None)):
            return Position(self.text_of[found[0]], found[0].value_at)
        # Of a subject's several descriptions, the one that gives its class is the main one.
        main = said.get((RDF_TYPE, None)) or every
        return Position(self.text_of[main[0]], main[0].subject_at) if main else None

    def _mentions(self, terms: set[Term]) -> dict[Term, Position]:
        """The first use of each term, of which nothing is said."""
        words = {re.split(r"[^A-Za-z0-9]", term.value)[-1].encode() for term in terms}
        pattern = re.compile(b"|".join(words) if len(words) <= _MAX_WORDS else b"")
        found: dict[Term, Position] = {}
        for text, one in self._statements(Wanted((), pattern)) if terms else ():
            for term in terms.intersection((one.value, iri(one.property), one.subject)):
                found.setdefault(term, Position(text, one.value_at))
            if len(found) == len(terms):
                break
        return found
