"""What can be told of an expression's value without the data, which spares most expressions a rewrite."""

from enum import Enum, auto

from triplescope.grounding.model.vocabulary import XSD, XSD_BOOLEAN
from triplescope.grounding.sparql.tree import Node

ARITHMETIC = ("+", "-", "*", "/")
SHORT_DIGITS = 18
_GIVE_NUMBERS = ("COUNT", "STRLEN", "RAND", "YEAR", "MONTH", "DAY", "HOURS", "MINUTES", "SECONDS")
_GIVE_OTHERS = (
    *("STR", "LANG", "DATATYPE", "IRI", "URI", "UCASE", "LCASE", "CONCAT", "SUBSTR", "REPLACE", "STRLANG"),
    *("STRBEFORE", "STRAFTER", "ENCODE_FOR_URI", "GROUP_CONCAT", "NOW", "TZ", "MD5", "SHA1", "SHA256", "iri"),
)
_PASS_ON = ("COALESCE", "MIN", "MAX", "SAMPLE", "ABS", "CEIL", "FLOOR", "ROUND")
_CHANGE_EACH_TIME = ("RAND", "UUID", "STRUUID", "BNODE")


class Kind(Enum):
    NUMBER = auto()
    """A number that is short enough for the engine."""
    OTHER = auto()
    """Neither a number nor a boolean."""
    UNKNOWN = auto()


def kind_of(node: Node) -> Kind:
    if node.op in _GIVE_NUMBERS:
        return Kind.NUMBER
    if node.op in _GIVE_OTHERS:
        return Kind.OTHER
    if node.term:
        if node.term.is_number:
            return Kind.NUMBER if len(node.term.value) <= SHORT_DIGITS else Kind.UNKNOWN
        return Kind.UNKNOWN if node.term.datatype == XSD_BOOLEAN else Kind.OTHER
    if node.op == "call":
        cast = node.args[0].iri.removeprefix(XSD)
        if cast in ("integer", "decimal", "double", "float"):
            return Kind.NUMBER
        return Kind.OTHER if cast in ("string", "date", "dateTime") else Kind.UNKNOWN
    if node.op in ("IF", *_PASS_ON):
        kinds = set(map(kind_of, node.args[1:] if node.op == "IF" else node.args))
        return kinds.pop() if len(kinds) == 1 else Kind.UNKNOWN
    return Kind.UNKNOWN


def is_repeatable(node: Node) -> bool:
    return all(part.op not in _CHANGE_EACH_TIME for part in node.walk())
