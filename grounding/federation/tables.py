"""Rows that are written into the query, in place of the part that gave them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from grounding.federation.domains import Domain, Domains
from grounding.federation.fragment import as_nquads
from grounding.results.result import Row
from grounding.sources.worker.protocol import UNWRITABLE
from grounding.terms import Term, quoted, to_ntriples

# Narrower than the standard. Any other IRI takes the slower way, which is right for all.
_PLAIN_IRI = re.compile(
    r"(https?://[\w.-]+(:\d+)?/|urn:)([\w.~:/=,+@&-]|%[0-9A-Fa-f]{2})*(#[\w.~:/=-]*)?", re.ASCII
)


class Inlined(NamedTuple):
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
    """VALUES takes no blank node, and no IRI that Oxigraph finds fault with."""
    if term is None:
        return True
    if term.kind == "literal":
        return len(term.language) in (0, 2) and (
            not term.datatype or bool(_PLAIN_IRI.fullmatch(term.datatype))
        )
    return term.is_iri and bool(_PLAIN_IRI.fullmatch(term.value))


def domains_of(table: Inlined) -> Domains:
    """For the columns that every row binds."""
    columns = {name: [row[place] for row in table.rows] for place, name in enumerate(table.columns)}
    return {name: Domain.of(filter(None, terms)) for name, terms in columns.items() if all(terms)}
