"""The statements that some cases are about, and which of them each case means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.curation.model import Offender
from triplescope.grounding.files.layout.model import Statement, Wanted
from triplescope.grounding.files.layout.texts import Text
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE

SOURCE = OWL + "annotatedSource"
_BLANK = Term("bnode", "")
_MAY_HAVE_BLANKS = re.compile(rb"\[|\(|_:|<<|\{\||annotated")
_MAX_WORDS = 50


class Position(NamedTuple):
    text: Text
    offset: int


def comparable(term: Term) -> Term:
    """Each reading names blank nodes anew, and a language tag has no case."""
    if term.kind == "bnode":
        return _BLANK
    return replace(term, language=term.language.lower()) if term.language else term


class Index:
    def __init__(self, texts: Sequence[Text], cases: Sequence[Offender], with_axioms: bool = False) -> None:
        self._texts = texts
        self.text_of: dict[Statement, Text] = {}
        self.about: defaultdict[Term, list[Statement]] = defaultdict(list)
        self.axioms: defaultdict[Term, list[Term]] = defaultdict(list)
        """The annotations of each subject's triples."""
        self._by_value: defaultdict[tuple[Term, Term], list[Statement]] = defaultdict(list)
        """By subject and value. Those of all blank subjects are together."""
        self._below: dict[tuple[str, tuple[str, ...] | None], set[Term]] = {}
        self._taken: defaultdict[object, dict[Term, int]] = defaultdict(dict)
        self._read: set[str] = set()
        names = {one.owner or one.subject.value for one in cases if one.owner or one.subject.is_iri}
        names |= {one.value.value for one in cases if one.fix == "inverse" and one.value}
        self._add(names, with_axioms or any(one.subject.kind == "bnode" for one in cases))
        # The value at the end of a path may belong to a resource on the way.
        for depth in range(max((len(one.route or ()) for one in cases), default=0)):
            ways = (self._reached(one.owner, one.route[: depth + 1]) for one in cases if one.route)
            if more := {node.value for nodes in ways for node in nodes if node.is_iri} - self._read:
                self._add(more, True, is_again=True)

    def _add(self, names: set[str], with_blanks: bool, is_again: bool = False) -> None:
        if is_again:  # A second reading has other blank nodes, so it replaces the first.
            for table in (self.text_of, self.about, self.axioms, self._by_value, self._below):
                table.clear()
        self._read |= names
        for text, one in self._statements(Wanted(self._read, _MAY_HAVE_BLANKS if with_blanks else None)):
            is_structure = "bnode" in (one.subject.kind, one.value.kind) or "#annotated" in one.property
            if one.subject.value in self._read or (with_blanks and is_structure):
                self.text_of[one] = text
                self.about[one.subject].append(one)
                self._by_value[comparable(one.subject), comparable(one.value)].append(one)
                if one.property == SOURCE:
                    self.axioms[one.value].append(one.subject)

    def _statements(self, wanted: Wanted) -> Iterator[tuple[Text, Statement]]:
        for text in self._texts:
            graphs = text.document.origin.graphs
            with suppress(SyntaxError):  # JSON-LD that does not bear being marked.
                for one in text.layout.statements(wanted):
                    if not graphs or one.graph in graphs:
                        yield text, one

    def stating(self, case: Offender) -> list[Statement]:
        """Every place where the case's own triple is written."""
        name = case.property.value if case.property else ""
        return [one for one in self._with_value(case) if one.property == name]

    def _with_value(self, case: Offender) -> list[Statement]:
        if case.value is None:
            return []
        value = comparable(case.value)
        if case.subject.kind == "bnode" and case.owner:
            return [one for one in self._of_subject(case) if comparable(one.value) == value]
        return self._by_value.get((comparable(case.subject), value), [])

    def _of_subject(self, case: Offender) -> list[Statement]:
        if case.subject.kind != "bnode":
            return self.about.get(case.subject, [])
        nodes = self._reached(case.owner, case.route) if case.owner else ()
        return sorted((one for node in nodes for one in self.about.get(node, ())), key=_in_order)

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
        mentions = self._mentions(lost - {_BLANK})
        return [at or mentions.get(comparable(case.subject)) for case, at in zip(cases, found, strict=True)]

    def _position(self, case: Offender) -> Position | None:
        """That of the value; or else of the property; or else of the subject, or of its owner."""
        if found := self.stating(case) or self._with_value(case):
            one = self._share_of(case, found)
            return Position(self.text_of[one], one.value_at)
        said = self._of_subject(case)
        is_one_node = len({one.subject for one in said}) == 1
        found = [one for one in said if case.property and one.property == case.property.value]
        if found and (is_one_node or case.value):
            return Position(self.text_of[found[0]], found[0].value_at)
        said = said if is_one_node else self.about.get(iri(case.owner), [])
        # Of a subject's several descriptions, the one that gives its class is the main one.
        main = min(said, key=lambda one: one.property != RDF_TYPE, default=None)
        return Position(self.text_of[main], main.subject_at) if main else None

    def _share_of(self, case: Offender, found: list[Statement]) -> Statement:
        """Cases that differ only in their blank nodes each get another of the statements that fit them."""
        blank = next((term for term in (case.subject, case.value) if term and term.kind == "bnode"), _BLANK)
        taken = self._taken[found[0]]
        return found[taken.setdefault(blank, len(taken)) % len(found)]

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


def _in_order(statement: Statement) -> int:
    return statement.value_at
