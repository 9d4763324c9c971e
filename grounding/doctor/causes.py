"""Why an operator or function is an error on given values, and the edits that would cure it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.terms import DATE_TYPES, Term, is_well_formed, is_writable_iri, literal
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD, XSD_BOOLEAN
from triplescope.grounding.sparql.expression_parser import COMPARISONS
from triplescope.grounding.sparql.tree import Edit, Node

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
_DATE, _DATE_TIME, _YEAR = XSD + "date", XSD + "dateTime", XSD + "gYear"
_LARGEST_INTEGER = 2**63 - 1
_ON_NUMBERS = ("+", "-", "*", "/", "SUM", "AVG", "ABS", "ROUND", "CEIL", "FLOOR")
_TAKE_LONG_NUMBERS = (*_ON_NUMBERS, "<", ">", "<=", ">=")
_DATE_PARTS = {"YEAR": "1, 4", "MONTH": "6, 2", "DAY": "9, 2"}
# How many of the first arguments must be text.
_ON_TEXT = {
    **dict.fromkeys(("STRLEN", "UCASE", "LCASE", "SUBSTR", "ENCODE_FOR_URI", "GROUP_CONCAT"), 1),
    **dict.fromkeys(("REGEX", "REPLACE", "MD5", "SHA1", "SHA256", "SHA384", "SHA512"), 1),
    **dict.fromkeys(("CONTAINS", "STRSTARTS", "STRENDS", "STRBEFORE", "STRAFTER", "LANGMATCHES"), 2),
    "CONCAT": 1_000,
}
_REGEX_FEATURES = {
    r"\(\?[=!]": "lookahead",
    r"\(\?<[=!]": "lookbehind",
    r"\\[1-9]": "back-references",
    r"\\[pP]\{Is|\\[iIcC]": "XML Schema's character classes",
}
_NAMES = {"uri": "an IRI", "bnode": "a blank node", "triple": "a triple", "number": "a number"}
_NAMES |= {"text": "text", "tagged": "text with a language tag", "boolean": "a boolean"}
_Cure = tuple[Sequence[Edit], float]


class Operand(NamedTuple):
    node: Node
    value: Term


class EmptyCause(NamedTuple):
    text: str
    fixes: Sequence[_Cure] = ()
    """The possible fixes, as (edits, cost)."""
    is_usual: bool = False
    """Queries often count on this error to leave out rows, so it is a fault only if no row escapes it."""
    code: str = "expression-error"


def family_of(term: Term | None) -> str:
    """A term's kind, which is equal for two terms that SPARQL can compare."""
    if term is None or term.kind != "literal":
        return term.kind if term else ""
    if not term.datatype:
        return "tagged" if term.language else "text"
    return "number" if term.is_number else "boolean" if term.datatype == XSD_BOOLEAN else term.datatype


def _described(context: QueryContext, operand: Operand) -> str:
    family = family_of(operand.value)
    kind = _NAMES.get(family) or f"of type {context.show(family)}"
    example = "" if operand.node.term or family == "bnode" else f" ({context.show(operand.value)})"
    return f"{context.quote(operand.node)} is {kind}{example}"


def _wrapped(context: QueryContext, operand: Operand, form: str) -> list[Edit]:
    """Edits that put the operand into `form`, such as "xsd:decimal(STR({}))"."""
    form = re.sub(r"xsd:(\w+)", lambda found: context.write(XSD + found[1]), form)
    before, _, after = form.partition("{}")
    return context.replacing(operand.node, before + context.parsed.text_of(operand.node) + after)


def _as_number(context: QueryContext, operand: Operand) -> list[Edit]:
    text = operand.value.value.strip()
    if operand.value.kind != "literal" or not NUMBER.fullmatch(text):
        return []
    if operand.node.term:
        return context.replacing(operand.node, text)
    bare = "STR({})" if text == operand.value.value else r'REPLACE(STR({}), "^\\s+|\\s+$", "")'
    return _wrapped(context, operand, f"xsd:{'double' if 'e' in text.lower() else 'decimal'}({bare})")


def cause_of(context: QueryContext, node: Node, operands: list[Operand]) -> EmptyCause:
    """Explains why `node` is an error although each of its operands has a value."""
    if node.op in _ON_TEXT:
        return _on_text(context, node, operands)
    for operand in operands:
        if not is_well_formed(operand.value):
            return _ill_formed(context, operand)
        term = operand.value
        is_long = term.datatype == XSD + "integer" and abs(float(term.value)) > _LARGEST_INTEGER
        if is_long and (context.is_on_bare_oxigraph or node.op not in _TAKE_LONG_NUMBERS):
            fix = _wrapped(context, operand, "xsd:double(STR({}))"), 0.7
            return EmptyCause(
                f"The engine's integers end at 19 digits: {term.value[:40]}.", [fix], code="engine-fault"
            )
    if node.op in (*COMPARISONS, "IN", "NOT IN") and len(operands) > 1:
        other = next((o for o in operands if family_of(o.value) != family_of(operands[0].value)), None)
        return mismatch(context, node, operands[0], other) if other else _unordered(context, *operands[:2])
    if node.op in _ON_NUMBERS:
        return _arithmetic(context, node, operands)
    if node.op in _DATE_PARTS and operands[0].value.kind == "literal":
        part = f"{context.write(XSD + 'integer')}(SUBSTR(STR({context.parsed.text_of(node.args[0])}), "
        is_iso = re.match(r"\d{4}$|\d{4}-\d\d-\d\d", operands[0].value.value)
        fixes = [(context.replacing(node, f"{part}{_DATE_PARTS[node.op]}))"), 0.5)] if is_iso else []
        return EmptyCause(f"{node.op} takes a date, but {_described(context, operands[0])}.", fixes)
    if node.op == "call" and node.args[0].iri.startswith(XSD) and len(operands) == 1:
        return _cast(context, node, operands[0])
    described = " and ".join(_described(context, operand) for operand in operands[:3])
    return EmptyCause(f"There, {described}." if described else "", is_usual=_has_node(operands))


def _has_node(operands: Sequence[Operand]) -> bool:
    return any(operand.value.kind != "literal" for operand in operands)


def _ill_formed(context: QueryContext, operand: Operand) -> EmptyCause:
    text, datatype = operand.value.value, operand.value.datatype
    readings = {
        _DATE_TIME: [
            (text.replace(" ", "T"), 'xsd:dateTime(REPLACE(STR({}), " ", "T"))'),
            (f"{text}T00:00:00", 'xsd:dateTime(CONCAT(SUBSTR(STR({}), 1, 10), "T00:00:00"))'),
        ],
        _DATE: [(text[:10], "xsd:date(SUBSTR(STR({}), 1, 10))")],
        _YEAR: [(text[:4], "xsd:gYear(SUBSTR(STR({}), 1, 4))")],
        XSD_BOOLEAN: [(text.lower(), "xsd:boolean(LCASE(STR({})))")],
    }
    fixes = [
        (
            context.replacing(operand.node, context.write(term))
            if operand.node.term
            else _wrapped(context, operand, form),
            0.5,
        )
        for read, form in readings.get(datatype, ())
        if is_well_formed(term := literal(read, datatype))
    ]
    if datatype in NUMERIC_TYPES and (edits := _as_number(context, operand)):
        fixes.append((edits, 0.5))
    where = "The query's value" if operand.node.term else "The graph's value"
    return EmptyCause(f"{where} “{text[:60]}” is an ill-formed {context.show(datatype)}.", fixes)


def _unordered(context: QueryContext, left: Operand, right: Operand) -> EmptyCause:
    family = family_of(left.value)
    if family in DATE_TYPES:
        return EmptyCause(
            f"Of {context.show(left.value)} and {context.show(right.value)} only one has a time zone, "
            "and they are too close to be ordered without it."
        )
    as_text = [*_wrapped(context, left, "STR({})"), *_wrapped(context, right, "STR({})")]
    return EmptyCause(
        f"{_described(context, left)}, and the engine cannot compare it with {context.quote(right.node)}.",
        [(as_text, 0.7)] if family != "bnode" else [],
    )


def mismatch(context: QueryContext, node: Node, left: Operand, right: Operand) -> EmptyCause:
    fixes = [*_made_like(context, node, left, right), *_made_like(context, node, right, left)]
    text = f"{_described(context, left)}, but {_described(context, right)}."
    return EmptyCause(text, fixes, is_usual=not fixes and _has_node([left, right]))


def _made_like(context: QueryContext, node: Node, one: Operand, other: Operand) -> Iterator[_Cure]:
    ours, theirs, text = family_of(one.value), family_of(other.value), other.value.value.strip()
    is_text = theirs in ("text", "tagged")
    if ours == _YEAR and theirs in DATE_TYPES:
        yield [*_wrapped(context, one, "YEAR({})"), *_wrapped(context, other, "YEAR({})")], 0.7
    elif (ours, theirs) == (_DATE_TIME, _DATE):
        # A day is many instants, so where that matters the days are compared.
        if node.op in ("=", "!=") or other.node.term:
            yield _wrapped(context, one, "xsd:date(SUBSTR(STR({}), 1, 10))"), 0.6
        else:
            yield _wrapped(context, other, "xsd:dateTime({})"), 0.5
    elif ours in DATE_TYPES and (is_text or theirs == "number") and re.fullmatch(r"\d{4}", text):
        yield [*_wrapped(context, one, "YEAR({})"), *(_as_number(context, other) if is_text else ())], 0.6
    elif ours in DATE_TYPES and is_text and is_well_formed(literal(text, ours)):
        yield _wrapped(context, other, f"xsd:{ours.removeprefix(XSD)}(STR({{}}))"), 0.5
    elif ours in DATE_TYPES and theirs == "text" and re.match(r"\d{4}-\d\d", text):
        yield _wrapped(context, one, f"SUBSTR(STR({{}}), 1, {len(text)})"), 0.7
    elif ours == "number" and theirs not in DATE_TYPES and (edits := _as_number(context, other)):
        yield edits, 0.5
    elif ours == "boolean" and is_text and text.lower() in ("true", "false"):
        yield _wrapped(context, other, "xsd:boolean(LCASE(STR({})))"), 0.5
    elif theirs == "text" and (ours == "tagged" or (ours == "uri" and is_writable_iri(text))):
        yield _wrapped(context, one, "STR({})"), 0.6


def _arithmetic(context: QueryContext, node: Node, operands: list[Operand]) -> EmptyCause:
    if other := next((operand for operand in operands if not operand.value.is_number), None):
        fixes = [(edits, 0.6)] if (edits := _as_number(context, other)) else []
        if not fixes and node.op == "+" and all(family_of(o.value) in ("text", "tagged") for o in operands):
            joined = ", ".join(context.parsed.text_of(operand.node) for operand in operands)
            fixes = [(context.replacing(node, f"CONCAT({joined})"), 0.6)]
        if other.value.datatype == _YEAR:
            fixes = [(_wrapped(context, other, "YEAR({})"), 0.5)]
        is_usual = _has_node(operands) and node.op not in ("SUM", "AVG")
        return EmptyCause(f"It takes numbers, but {_described(context, other)}.", fixes, is_usual)
    if node.op == "/" and float(operands[1].value.value) == 0:
        return EmptyCause(f"It divides by zero: {context.quote(operands[1].node)} is 0 there.")
    values = f" {node.op} ".join(operand.value.value for operand in operands)
    return EmptyCause(
        f"The engine cannot work out {values} in exact arithmetic, though it can with doubles.",
        [(_wrapped(context, operands[0], "xsd:double({})"), 0.3)],
        code="engine-fault",
    )


def _on_text(context: QueryContext, node: Node, operands: list[Operand]) -> EmptyCause:
    texts = operands[: _ON_TEXT[node.op]]
    if others := [operand for operand in texts if family_of(operand.value) not in ("text", "tagged")]:
        edits = [edit for operand in others for edit in _wrapped(context, operand, "STR({})")]
        is_search = node.op in ("REGEX", "CONTAINS", "STRSTARTS", "STRENDS")
        return EmptyCause(
            f"{node.op} takes text, but {_described(context, others[0])}. STR gives its text.",
            [(edits, 0.6 if is_search else 0.4)] if others[0].value.kind != "bnode" else [],
            is_usual=node.op not in ("CONCAT", "GROUP_CONCAT"),
        )
    if node.op in ("REGEX", "REPLACE"):
        pattern = operands[1].value.value
        lacked = next((name for sign, name in _REGEX_FEATURES.items() if re.search(sign, pattern)), "")
        if lacked and context.is_on_bare_oxigraph:
            return EmptyCause(f"The engine's regular expressions have no {lacked}.", code="engine-fault")
        return EmptyCause("The engine does not take this regular expression, or its flags.")
    if tagged := [operand for operand in texts if operand.value.language]:
        edits = [edit for operand in tagged for edit in _wrapped(context, operand, "STR({})")]
        text = f"The language tags do not fit: {_described(context, tagged[-1])}."
        return EmptyCause(text, [(edits, 0.6)], is_usual=True)
    return EmptyCause(f"There, {' and '.join(_described(context, operand) for operand in operands[:3])}.")


def _cast(context: QueryContext, node: Node, operand: Operand) -> EmptyCause:
    target, text = node.args[0].iri, operand.value.value
    fixes: list[_Cure] = []
    if target in NUMERIC_TYPES and NUMBER.fullmatch(text):
        wider = XSD + ("double" if "e" in text.lower() else "decimal")
        is_plain = wider != target and family_of(operand.value) == "text"
        edits = context.replacing(node.args[0], context.write(wider)) if is_plain else []
        fixes.append((edits or _wrapped(context, operand, "STR({})"), 0.6))
    elif target == _DATE_TIME and is_well_formed(literal(text.replace(" ", "T"), target)):
        fixes.append((_wrapped(context, operand, 'REPLACE(STR({}), " ", "T")'), 0.5))
    elif target == _DATE and is_well_formed(literal(text[:10], target)):
        fixes.append((_wrapped(context, operand, "SUBSTR(STR({}), 1, 10)"), 0.5))
    message = f"{context.show(operand.value)} cannot be cast to {context.show(target)}."
    return EmptyCause(message, fixes, is_usual=_has_node([operand]) or not text.strip())
