"""Keeps literals as they were written, in a store that would hold 01, 1 and "1"^^xsd:int as one number.

Such a literal is stored "marked": as its text, with a private language tag that stands for its datatype.
The store keeps a short one of those inline, so it costs no look-up. Each literal has one stored form, and
joins and DISTINCT need no more. `as_written.py` takes the mark off where a query needs the value.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import pyoxigraph as ox

from triplescope.grounding.model.terms import Term, literal, triple_term
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD, XSD_STRING
from triplescope.grounding.model.worker_messages import Spellings
from triplescope.grounding.results.native import NativeTerm, from_native
from triplescope.grounding.sources.engine.kinds import SHORT_DIGITS

MARK = "qtz-x-as"
_INTEGER = r"0|-?[1-9][0-9]*"
_DECIMAL = rf"{_INTEGER}|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]"
_TIME = r"(?!24)..:..:..(\.[0-9]*[1-9])?"
_ZONE = r"(Z|[+-](?!00:00)..:..)?"
_YEAR = r"([0-9]{4}|-?[1-9][0-9]{3,}|-(?!0000)[0-9]{4})"
_NEVER = "(?!)"
# The engine's own spellings. For the types of `_PARTLY_KNOWN` these are some of them, and it is asked.
_CANONICAL = {
    XSD + name: re.compile(form)
    for name, form in {
        "integer": _INTEGER,
        "decimal": _DECIMAL,
        "boolean": "true|false",
        "dateTime": f"{_YEAR}-..-..T{_TIME}{_ZONE}",
        "date": f"{_YEAR}-..-..{_ZONE}",
        "time": _TIME + _ZONE,
        "gYear": _YEAR + _ZONE,
        "gYearMonth": f"{_YEAR}-..{_ZONE}",
        "gMonthDay": f"--..-..{_ZONE}",
        "gMonth": f"--..{_ZONE}",
        "gDay": f"---..{_ZONE}",
        "double": rf"(?!.{{16}})({_DECIMAL})",
        "float": rf"(?!(-?\.?[0-9]){{7}})({_DECIMAL})",
        **dict.fromkeys(("duration", "yearMonthDuration", "dayTimeDuration", "dateTimeStamp"), _NEVER),
        **{datatype.removeprefix(XSD): _NEVER for datatype in INTEGER_SUBTYPES},
    }.items()
}
_PARTLY_KNOWN = re.compile(r".*#(double|float|.*[dD]uration)")
TAGS = {datatype: f"{MARK}{place:02}" for place, datatype in enumerate(_CANONICAL)}
_DATATYPES = {tag: datatype for datatype, tag in TAGS.items()}
_EXACT_NUMBERS = {XSD + "integer", XSD + "decimal", *INTEGER_SUBTYPES}
_ANY = ox.NamedNode("urn:x")


@lru_cache(maxsize=10_000)
def _in_engine(text: str, datatype: str) -> NativeTerm:
    store = ox.Store()
    store.add(ox.Quad(_ANY, _ANY, ox.Literal(text, datatype=ox.NamedNode(datatype))))
    quad: ox.Quad = next(iter(store))
    return quad.object


def needs_mark(text: str, datatype: str) -> bool:
    form = _CANONICAL.get(datatype)
    if form is None or form.fullmatch(text) or text.split() != [text]:
        return False
    if datatype in (XSD + "double", XSD + "float") and "e" in text.lower():
        return True
    return (
        not _PARTLY_KNOWN.fullmatch(datatype) or str(_in_engine(text, datatype)) != f'"{text}"^^<{datatype}>'
    )


def with_marks(quads: Iterator[ox.Quad], spellings: Spellings) -> Iterator[ox.Quad]:
    """The quads as they are to be stored. `spellings` gets the marks of each property."""
    for quad in quads:
        value = quad.object
        if type(value) is ox.NamedNode or (marked := _marked(value, quad, spellings)) is value:
            yield quad
        elif type(quad.graph_name) is ox.DefaultGraph:  # Naming it would double the time.
            yield ox.Quad(quad.subject, quad.predicate, marked)
        else:
            yield ox.Quad(quad.subject, quad.predicate, marked, quad.graph_name)


def _marked(term: NativeTerm, quad: ox.Quad, spellings: Spellings) -> NativeTerm:
    if isinstance(term, ox.Literal):
        datatype = term.datatype.value
        if datatype not in TAGS:
            return term
        if len(text := term.value) > SHORT_DIGITS and datatype in _EXACT_NUMBERS:
            spellings.has_long_numbers = True
        if needs_mark(text, datatype):
            spellings.marked.setdefault(quad.predicate.value, set()).add(datatype)
            return ox.Literal(text, language=TAGS[datatype])
    elif isinstance(term, ox.Triple):
        return ox.Triple(term.subject, term.predicate, _marked(term.object, quad, spellings))
    return term


def written(tags: Mapping[str, str], term: NativeTerm) -> Term:
    """A term of a result, as the files have it."""
    if isinstance(term, ox.Literal) and (tag := term.language):
        if tag in _DATATYPES:
            return literal(term.value, _DATATYPES[tag])
        if tag in tags and not term.direction:
            return literal(term.value, language=tags[tag])
    elif isinstance(term, ox.Triple):
        return triple_term(tuple(written(tags, part) for part in term))
    return from_native(term)


def typed(text: ox.Literal, datatype: ox.NamedNode) -> ox.Literal | None:
    """STRDT, which gives the stored form."""
    if text.datatype.value != XSD_STRING:
        return None
    if needs_mark(text.value, datatype.value):
        return ox.Literal(text.value, language=TAGS[datatype.value])
    return ox.Literal(text.value, datatype=datatype)


def chosen(value: NativeTerm, listed: ox.Literal) -> NativeTerm:
    """The literal that MIN or MAX took `value` from. Each marked one has a line "value text tag"."""
    lines = listed.value.split(f"\n{value.value} ")[1:] if isinstance(value, ox.Literal) else []
    for text, tag, *_ in (line.split(maxsplit=2) for line in lines):
        if _in_engine(text, _DATATYPES[tag]) == value:
            return ox.Literal(text, language=tag)
    return value
