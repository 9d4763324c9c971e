"""Knowing a blank node again. Each reading of a file names it anew."""

from collections.abc import Iterable

from msgspec.structs import replace

from triplescope.grounding.common.cache import digest
from triplescope.grounding.model.terms import Term, to_ntriples

BLANK = Term("bnode", "")


def comparable(term: Term) -> Term:
    """Without a blank node's name, or the case of a language tag."""
    if term.kind == "bnode":
        return BLANK
    return replace(term, language=term.language.lower()) if term.language else term


def fingerprint(facts: Iterable[tuple[str, Term]]) -> str:
    """Of a node's properties and values. JSON-LD drops a key that is no IRI."""
    return digest(sorted({(name, to_ntriples(comparable(v))) for name, v in facts if ":" in name}))[:12]
