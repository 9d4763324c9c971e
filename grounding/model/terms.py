"""RDF terms: making them, checking literals, and writing them as SPARQL or N-Triples.

This is the only place where outside text is escaped for a query.
"""

import re
from collections.abc import Iterable
from typing import Literal

import msgspec

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.vocabulary import (
    INTEGER_SUBTYPES,
    LANG_STRING,
    NUMERIC_TYPES,
    XSD,
    XSD_STRING,
)

_NOT_IN_IRI = re.compile(r'[\x00-\x20<>"{}|^`\\]')
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_LANGUAGE = re.compile(r"[A-Za-z]+(-{1,2}[A-Za-z0-9]+)*")
_ESCAPES = {code: f"\\u{code:04X}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_ESCAPES |= str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


# There may be millions. None can be part of a cycle, so the garbage collector need not look at them.
class Term(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True, gc=False):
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


_DECIMAL = r"[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)"
_ZONE = r"(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?"
_YEAR = r"-?[0-9]{4,}"
_LEAP_YEAR = r"-?[0-9]*([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_DAY = r"(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = rf"({_YEAR}-({_DAY})|{_LEAP_YEAR}-02-29)"
_TIME = r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]+)?|24:00:00([.]0+)?)"
NUMBER = rf"{_DECIMAL}([eE][+-]?[0-9]+)?"

# In the syntax that Python, DuckDB and SPARQL share, as all three apply them.
LEXICAL_FORMS = {
    **dict.fromkeys((XSD + "integer", *INTEGER_SUBTYPES), r"[+-]?[0-9]+"),
    **dict.fromkeys((XSD + "double", XSD + "float"), rf"{NUMBER}|[+-]?INF|NaN"),
    XSD + "decimal": _DECIMAL,
    XSD + "boolean": "true|false|0|1",
    XSD + "date": _DATE + _ZONE,
    XSD + "dateTime": f"{_DATE}T{_TIME}{_ZONE}",
    XSD + "time": _TIME + _ZONE,
    XSD + "gYear": _YEAR + _ZONE,
    XSD + "gYearMonth": f"{_YEAR}-(0[1-9]|1[0-2]){_ZONE}",
}
DATE_TYPES = frozenset(XSD + name for name in ("date", "dateTime", "gYear", "gYearMonth"))
MAX_SHOWN = 200


def is_well_formed(term: Term) -> bool:
    return term.datatype not in LEXICAL_FORMS or bool(re.fullmatch(LEXICAL_FORMS[term.datatype], term.value))


def value_range(terms: Iterable[Term]) -> tuple[str, str] | None:
    """The least and greatest number, or else date."""
    sound = [term for term in terms if term.datatype and is_well_formed(term)]
    if numbers := [term.value for term in sound if term.is_number and term.value != "NaN"]:
        return min(numbers, key=float)[:MAX_SHOWN], max(numbers, key=float)[:MAX_SHOWN]
    dates = sorted((term.value for term in sound if term.datatype in DATE_TYPES), key=_in_time)
    return (dates[0][:MAX_SHOWN], dates[-1][:MAX_SHOWN]) if dates else None


def _in_time(date: str) -> tuple[float, str]:
    return float(re.split(r"(?<=[0-9])[^0-9]", date)[0]), date
