"""Which filters can be sent to a source. Oxigraph applies them all again, so sending one only saves rows."""

import re
from collections.abc import Iterator

from triplescope.grounding.federation.algebra import MARK, Condition
from triplescope.grounding.federation.bindings import EXACT_NUMBERS, REWRITTEN_TYPES
from triplescope.grounding.model.terms import Term, is_writable_iri, to_ntriples
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sparql.tree import Edit, Node, edited

# Their value depends on more than their arguments, or engines lack them.
_NOT_SENT = frozenset(
    {"EXISTS", "NOT EXISTS", "RAND", "NOW", "UUID", "STRUUID", "BNODE", "IRI", "URI", "call"}
)
_KIND_TESTS = ("ISIRI", "ISURI", "ISBLANK", "ISLITERAL")
_TEXT_TESTS = ("CONTAINS", "STRSTARTS", "STRENDS", "LANGMATCHES")
_TEXT_FUNCTIONS = ("STR", "LANG", "LCASE", "UCASE")
_ORDERED_TYPES = (XSD + "date", XSD + "dateTime")
_PLAIN_REGEX = re.compile(r"[\w ^$.*+?|()\[\]/:#@-]*", re.ASCII)
MAX_FIXED = 100


def conjuncts(expression: Node) -> Iterator[Node]:
    waiting = [expression]
    while waiting:
        node = waiting.pop()
        if node.op == "&&":
            waiting += reversed(node.args)
        else:
            yield node


def is_matched_as_written(term: Term) -> bool:
    """Whether an engine finds the term by asking for it. Numbers and dates have several spellings."""
    if term.is_iri:
        return is_writable_iri(term.value)
    is_rewritten = term.datatype in EXACT_NUMBERS or term.datatype in REWRITTEN_TYPES
    return term.kind == "literal" and not is_rewritten and is_writable_iri(term.datatype or XSD)


def permitted_values(expression: Node) -> tuple[str, list[Term]] | None:
    """For a filter that only lists the IRIs or strings that one variable may be."""
    names, terms, waiting = set(), [], [expression]
    while waiting:
        node = waiting.pop()
        if node.op == "||":
            waiting += node.args
            continue
        if node.op not in ("=", "IN", "SAMETERM"):
            return None
        variable, *values = node.args if node.op == "IN" or node.args[0].op == "var" else node.args[::-1]
        found = [value.term for value in values if value.term and not value.term.datatype]
        if variable.op != "var" or len(found) < len(values):
            return None
        names.add(variable.name)
        terms += found
    fits = len(names) == 1 and 0 < len(terms) <= MAX_FIXED and all(map(is_matched_as_written, terms))
    return (names.pop(), terms) if fits else None


def condition_of(expression: Node, text: str) -> Condition | None:
    nodes = list(expression.walk(skip=["literal"]))
    if any(node.op in _NOT_SENT or (node.op == "iri" and not is_writable_iri(node.iri)) for node in nodes):
        return None
    edits = [
        Edit(node.start, node.end, to_ntriples(node.term) if node.term else f"{MARK}{node.name}{MARK}")
        for node in nodes
        if node.op in ("var", "iri", "literal")
    ]
    shifted = [Edit(e.start - expression.start, e.end - expression.start, f" {e.text} ") for e in edits]
    written = edited(text[expression.start : expression.end].replace(MARK, " "), shifted)
    condition = Condition(f"{written}\n", len(nodes) < 200 and _is_portable(expression))
    return condition if condition.variables else None


def equal_to(name: str, term: Term) -> Condition:
    """True of every spelling of the value."""
    variable, value = f"{MARK}{name}{MARK}", to_ntriples(term)
    is_odd = term.datatype in (XSD + "double", XSD + "float") and term.value == "NaN"
    return Condition(f"sameTerm({variable}, {value})" if is_odd else f"{variable} = {value}", not is_odd)


def _is_portable(node: Node) -> bool:
    """Whether every engine finds it true where Oxigraph does."""
    first = node.args[0] if node.args else node
    if node.op in ("&&", "||"):
        return all(map(_is_portable, node.args))
    if node.op in _KIND_TESTS:
        return first.op == "var"
    if node.op == "!":
        return first.op in _KIND_TESTS and _is_portable(first)
    if node.op in _TEXT_TESTS:
        return _is_text(first) and _is_ascii(node.args[1])
    if node.op == "REGEX":
        expression, flags = [*(part.term.value if part.term else "\\" for part in node.args[1:]), ""][:2]
        return _is_text(first) and bool(_PLAIN_REGEX.fullmatch(expression)) and flags in ("", "i")
    return node.op in ("=", "<", ">", "<=", ">=") and (
        _compares(node.op, *node.args) or _compares(node.op, *reversed(node.args))
    )


def _compares(op: str, value: Node, constant: Node) -> bool:
    if constant.term is None:
        return False
    if constant.term.is_number or constant.term.datatype in _ORDERED_TYPES:
        return value.op == "var" or (value.op == "STRLEN" and _is_text(value.args[0]))
    # Not a bare variable: Virtuoso tells a string with a datatype from one without.
    return op == "=" and value.op in ("STR", "LANG") and _is_text(value) and _is_ascii(constant)


def _is_text(node: Node) -> bool:
    return node.op == "var" or (node.op in _TEXT_FUNCTIONS and _is_text(node.args[0]))


def _is_ascii(node: Node) -> bool:
    term = node.term
    return node.op == "literal" and term is not None and not term.datatype and term.value.isascii()
