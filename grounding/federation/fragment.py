"""The part of the merged graph that has been fetched."""

from collections import defaultdict
from collections.abc import Iterable

from grounding.federation.branches import Branch
from grounding.federation.domains import blank_of
from grounding.federation.members import Member
from grounding.results.result import Row
from grounding.sources.remote import engines
from grounding.terms import Term, is_writable_iri, to_ntriples, triple_term

Quad = tuple[Term, ...]
"""A triple, or a triple and its graph."""


class Fragment:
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
        hidden = engines.system_graphs(member.engine)
        table, has_blanks = [], False
        for row in rows:
            terms = tuple(term for term in row[:width] if term is not None)
            if len(terms) < width:
                continue
            is_plain = all(term.kind in ("uri", "literal") for term in terms)
            own = terms if is_plain else tuple(relabelled(term, member) for term in terms)
            quads = [
                tuple(own[slot] if isinstance(slot, int) else slot for slot in shape) for shape in shapes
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


def relabelled(term: Term, member: Member) -> Term:
    """Two sources never share a blank node."""
    if term.kind == "triple":
        return triple_term(tuple(relabelled(part, member) for part in term.parts))
    return Term("bnode", f"s{member.number}x{term.value}") if term.kind == "bnode" else term


def _is_data(quad: Quad, hidden_graphs: tuple[str, ...]) -> bool:
    if quad[0].kind not in ("uri", "bnode") or not quad[1].is_iri:
        return False
    return len(quad) == 3 or (quad[3].kind != "literal" and quad[3].value not in hidden_graphs)


def as_nquads(quads: Iterable[Quad]) -> bytes:
    """Sorted, so that the order of rows does not depend on which source was quickest."""
    written: dict[Term, str] = {}

    def write(term: Term) -> str:
        if term not in written:
            is_odd = term.is_iri and not is_writable_iri(term.value)
            escaped = "".join(f"\\U{ord(letter):08X}" for letter in term.value) if is_odd else ""
            written[term] = f"<{escaped}>" if is_odd else to_ntriples(term)
        return written[term]

    return "".join(sorted(f"{' '.join(map(write, quad))} .\n" for quad in quads)).encode()
