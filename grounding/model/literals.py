"""Which literals are well formed, and the range that they span."""

import re
from collections.abc import Iterable

from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD

_DECIMAL = r"[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)"
_ZONE = r"(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?"
_YEAR = r"-?[0-9]{4,}"
_LEAP_YEAR = r"-?[0-9]*([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_DAY = r"(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = rf"({_YEAR}-({_DAY})|{_LEAP_YEAR}-02-29)"
_TIME = r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]+)?|24:00:00([.]0+)?)"

# In the syntax that Python, DuckDB and SPARQL share, as all three apply them.
LEXICAL_FORMS = {
    **dict.fromkeys((XSD + "integer", *INTEGER_SUBTYPES), r"[+-]?[0-9]+"),
    **dict.fromkeys((XSD + "double", XSD + "float"), rf"{_DECIMAL}([eE][+-]?[0-9]+)?|[+-]?INF|NaN"),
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
