"""The triples fetched so far for one query, on which it is finally evaluated."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from triplescope.grounding.federation.bindings import Branch, Domain, Domains, blank_of
from triplescope.grounding.federation.members import Member
from triplescope.grounding.model.results import Row
from triplescope.grounding.model.terms import Term, is_writable_iri, quoted, to_ntriples, triple_term
from triplescope.grounding.model.worker_messages import UNWRITABLE

Quad = tuple[Term, ...]
"""A triple, or a triple and its graph."""


class Fragment:
    """The triples fetched for one query."""

    def __init__(self) -> None:
        self.graphs: set[Term] = set()
        self._named: set[Quad] = set()
        self._blank: defaultdict[Member, set[Quad]] = defaultdict(set)
        self._blank_replies: defaultdict[Member, dict[Branch, object]] = defaultdict(dict)
        self._mixed: set[Member] = set()

    def add(
        self, member: Member, branch: Branch, rows: Iterable[Row], reply: object
    ) -> list[tuple[Term, ...]]:
        """Keeps the triples, and returns the rows as a table holds them. `reply` tells replies apart."""
        width, token = len(branch.variables), blank_of(member.number)
        shapes = [
            [branch.variables.index(slot) if isinstance(slot, str) else slot for slot in pattern.slots]
            for pattern in branch.unit
        ]
        hidden = member.source.engine.system_graphs
        table, has_blanks = [], False
        for row in rows:
            terms = tuple(term for term in row[:width] if term is not None)
            if len(terms) < width:
                continue
            is_plain = all(term.kind in ("uri", "literal") for term in terms)
            relabelled = terms if is_plain else tuple(relabel(term, member) for term in terms)
            quads = [
                tuple(relabelled[slot] if isinstance(slot, int) else slot for slot in shape)
                for shape in shapes
            ]
            if not all(_is_data(quad, hidden) for quad in quads):
                continue
            for quad in quads:
                is_blank = not is_plain and any(term.kind == "bnode" for term in quad)
                (self._blank[member] if is_blank else self._named).add(quad)
                has_blanks |= is_blank
            table.append(terms if is_plain else tuple(token if t.kind == "bnode" else t for t in terms))
        if has_blanks:
            replies = self._blank_replies[member]
            if any(earlier is not reply for earlier in replies.values()):
                self._mixed.add(member)
            replies[branch] = reply
        return table

    def unsettled(self) -> dict[Member, list[Branch]]:
        """The endpoints whose blank nodes came in several replies, and the branches that brought them."""
        return {m: list(self._blank_replies[m]) for m in self._mixed if m.source.is_remote}

    def drop_blanks(self, member: Member) -> None:
        self._blank[member].clear()
        self._blank_replies[member].clear()
        self._mixed.discard(member)

    def quads(self) -> Iterable[Quad]:
        return (quad for quads in (self._named, *self._blank.values()) for quad in quads)

    def blanks(self, member: int) -> set[Term]:
        quads = (quad for m, found in self._blank.items() if m.number == member for quad in found)
        return {term for quad in quads for term in quad if term.kind == "bnode"}


def relabel(term: Term, member: Member) -> Term:
    """Prefixes a blank node's label with its source's number, so that two sources never share one."""
    if term.kind == "triple":
        return triple_term(tuple(relabel(part, member) for part in term.parts))
    return Term("bnode", f"s{member.number}x{term.value}") if term.kind == "bnode" else term


def _is_data(quad: Quad, hidden_graphs: tuple[str, ...]) -> bool:
    if quad[0].kind not in ("uri", "bnode") or not quad[1].is_iri:
        return False
    return len(quad) == 3 or (quad[3].kind != "literal" and quad[3].value not in hidden_graphs)


def as_nquads(quads: Iterable[Quad]) -> bytes:
    """The quads as N-Quads, sorted, so that row order does not depend on which source was quickest."""
    written: dict[Term, str] = {}

    def write(term: Term) -> str:
        if term not in written:
            is_odd = term.is_iri and not is_writable_iri(term.value)
            escaped = "".join(f"\\U{ord(letter):08X}" for letter in term.value) if is_odd else ""
            written[term] = f"<{escaped}>" if is_odd else to_ntriples(term)
        return written[term]

    return "".join(sorted(f"{' '.join(map(write, quad))} .\n" for quad in quads)).encode()


# Narrower than the standard. Any other IRI takes the slower way, which is right for all.
_PLAIN_IRI = re.compile(
    r"(https?://[\w.-]+(:\d+)?/|urn:)([\w.~:/=,+@&-]|%[0-9A-Fa-f]{2})*(#[\w.~:/=-]*)?", re.ASCII
)


class InlineTable(NamedTuple):
    """Rows to be written into a query as VALUES."""

    columns: Sequence[str]
    rows: Sequence[Row] = ()

    def subquery(self) -> str:
        if not self.columns:
            return f"SELECT * {{ VALUES () {{ {'() ' * len(self.rows)}}} }}"
        names, decoding, coded = [f"?{name}" for name in self.columns], "", set()
        for place, name in enumerate(self.columns):
            if not all(_is_writable(row[place]) for row in self.rows):
                coded.add(place)
                names[place] = f"?triplescope_coded_{place}"
                decoding += f" BIND(<{UNWRITABLE}>({names[place]}) AS ?{name})"

        def write(place: int, term: Term | None) -> str:
            if term is None:
                return "UNDEF"
            return quoted(as_nquads([(term,)]).decode()) if place in coded else to_ntriples(term)

        rows = " ".join(f"({' '.join(write(*cell) for cell in enumerate(row))})" for row in self.rows)
        selected = " ".join(f"?{name}" for name in self.columns)
        return f"SELECT {selected} {{ VALUES ({' '.join(names)}) {{ {rows} }}{decoding} }}"


def _is_writable(term: Term | None) -> bool:
    """Whether VALUES can hold the term: not a blank node, nor an IRI that Oxigraph might reject."""
    if term is None:
        return True
    if term.kind == "literal":
        return len(term.language) in (0, 2) and (
            not term.datatype or bool(_PLAIN_IRI.fullmatch(term.datatype))
        )
    return term.is_iri and bool(_PLAIN_IRI.fullmatch(term.value))


def domains_of(table: InlineTable) -> Domains:
    """The domain of each column that every row binds."""
    columns = {name: [row[place] for row in table.rows] for place, name in enumerate(table.columns)}
    return {name: Domain.of(filter(None, terms)) for name, terms in columns.items() if all(terms)}
