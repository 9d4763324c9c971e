"""RDF terms, and the only place where outside text is turned into SPARQL or N-Triples."""

import re
from typing import Literal

import msgspec

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.vocabulary import LANG_STRING, NUMERIC_TYPES, XSD_STRING

_NOT_IN_IRI = re.compile(r'[\x00-\x20<>"{}|^`\\]')
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_LANGUAGE = re.compile(r"[A-Za-z]+(-{1,2}[A-Za-z0-9]+)*")
_ESCAPES = {code: f"\\u{code:04X}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_ESCAPES |= str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class Term(msgspec.Struct, frozen=True, omit_defaults=True):
    """A term, with the field names of SPARQL JSON when encoded. A plain string has no datatype."""

    kind: Literal["uri", "literal", "bnode", "triple"] = msgspec.field(name="type")
    value: str
    datatype: str = ""
    language: str = msgspec.field(name="xml:lang", default="")
    parts: "tuple[Term, ...]" = ()

    @property
    def is_iri(self) -> bool:
        return self.kind == "uri"

    @property
    def is_number(self) -> bool:
        return self.datatype in NUMERIC_TYPES


def iri(value: str) -> Term:
    return Term("uri", value)


def literal(value: str, datatype: str = "", language: str = "") -> Term:
    return Term("literal", value, "" if datatype in (XSD_STRING, LANG_STRING) else datatype, language)


def triple_term(parts: tuple[Term, ...]) -> Term:
    return Term("triple", f"<<( {' '.join(map(to_ntriples, parts))} )>>", parts=parts)


def is_writable_iri(value: str) -> bool:
    return bool(_SCHEME.match(value)) and not _NOT_IN_IRI.search(value)


def iri_ref(value: str) -> str:
    """`<value>` for a query. SPARQL has no escape for what an IRI may not hold, so that is refused."""
    if not is_writable_iri(value):
        raise BadInput(
            f"“{one_line(value, 80)}” is not an IRI that SPARQL can write. Give a full IRI, with no spaces."
        )
    return f"<{value}>"


def quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def to_ntriples(term: Term) -> str:
    if term.kind == "uri":
        return "<" + _NOT_IN_IRI.sub(lambda found: f"%{ord(found[0]):02X}", term.value) + ">"
    if term.kind == "bnode":
        return "_:" + re.sub(r"[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):x}", term.value)
    if term.kind == "triple":
        return f"<<( {' '.join(map(to_ntriples, term.parts))} )>>"
    if _LANGUAGE.fullmatch(term.language):
        return f"{quoted(term.value)}@{term.language}"
    return quoted(term.value) + (f"^^{to_ntriples(iri(term.datatype))}" if term.datatype else "")
