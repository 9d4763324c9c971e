"""Values that the graph holds in another form: case, spaces, language, datatype, or a number as text."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from triplescope.grounding.doctor.causes import NUMBER
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.terms import (
    DATE_TYPES,
    Term,
    iri_ref,
    is_well_formed,
    is_writable_iri,
    literal,
    quoted,
    to_ntriples,
)
from triplescope.grounding.model.vocabulary import LANG_STRING, NUMERIC_TYPES, XSD, XSD_STRING
from triplescope.grounding.sparql.expression_parser import COMPARISONS
from triplescope.grounding.sparql.links import LITERAL, Scope, key_of
from triplescope.grounding.sparql.tree import Edit, Node
from triplescope.grounding.sparql.writer import stored_forms, string_forms

_MAX_VALUES = 12
_TEXT_TYPES = {XSD_STRING, LANG_STRING}
_NUMERIC = ("COUNT", "SUM", "AVG", "+", "-", "*", "/", "STRLEN", "YEAR", "MONTH", "DAY", "ROUND", "ABS")
_SEARCHES = ("CONTAINS", "STRSTARTS", "STRENDS", "REGEX")


def property_of(context: QueryContext, scope: Scope, variable: Node) -> str:
    """The property whose literals the variable stands for, if there is one."""
    near = [
        *scope.links,
        *(link for other in context.scopes if other.query is scope.query for link in other.local_links),
    ]
    source = _definition(context, scope, variable)
    key = key_of(source if source.op == "var" else variable)
    found = (link.predicate.iri for link in near if key_of(link.object) == key)
    return next((iri for iri in found if _holds_literals(context, iri)), "")


def _definition(context: QueryContext, scope: Scope, node: Node) -> Node:
    """The expression that BIND or AS gives a variable; otherwise the node itself."""
    return context.definitions[scope.query].get(node.name, node) if node.op == "var" else node


def _holds_literals(context: QueryContext, iri: str) -> bool:
    return is_writable_iri(iri) and LITERAL in context.kinds.objects.get(iri, {LITERAL})


class Sought(NamedTuple):
    """A literal that the query needs the graph to hold."""

    node: Node
    predicate: str
    by_value: bool
    scope: Scope
    holder: Node
    """The node in the patterns: the literal itself, or the variable that is compared with it."""


def values_sought(context: QueryContext) -> Iterator[Sought]:
    for scope in context.scopes:
        for link in scope.local_links:
            if link.object.op == "literal" and _holds_literals(context, link.predicate.iri):
                yield Sought(link.object, link.predicate.iri, False, scope, link.object)
        for variable, op, constant in scope.comparisons:
            if (
                op in ("=", "!=", "VALUES")
                and constant.op == "literal"
                and (iri := property_of(context, scope, variable))
            ):
                yield Sought(constant, iri, op != "VALUES", scope, variable)


async def check_literals(context: QueryContext) -> list[Diagnostic]:
    diagnostics = [
        diagnostic
        for scope in context.scopes
        for diagnostic in (*_orderings(context, scope), *_computed(context, scope), *_sums(context, scope))
    ]
    if len(values := list(values_sought(context))) > _MAX_VALUES:
        context.prober.skip(f"the values after the first {_MAX_VALUES}")
    for sought in values[:_MAX_VALUES]:
        if sought.node.term and (fix := await _stored_otherwise(context, sought, sought.node.term)):
            diagnostics.append(_diagnostic(sought.node, fix))
    for scope in context.scopes:
        diagnostics += await _searches(context, scope)
    return diagnostics


def _diagnostic(node: Node, fix: Fix) -> Diagnostic:
    return Diagnostic(fix.code, fix.message, node.start, [fix])


def _as_written(node: Node, term: Term) -> str:
    return string_forms(term.value)[1] if node.args and not term.datatype else to_ntriples(term)


def _among_the_rest(sought: Sought) -> str:
    """The plain links around the value, with ?_v in its place; empty if there is no other."""
    links = [link for link in sought.scope.links if is_writable_iri(link.predicate.iri)]
    lines = [
        " ".join("?_v" if key_of(end) == key_of(sought.holder) else key_of(end) for end in link[:3])
        for link in links
    ]
    return " . ".join(lines) if len(lines) > 1 and any("?_v" in line for line in lines) else ""


async def _stored_otherwise(context: QueryContext, sought: Sought, term: Term) -> Fix | None:
    """A fix for a literal that matches nothing as written, but is stored in another form."""
    node, predicate = sought.node, sought.predicate
    prober, written = context.prober, _as_written(node, term)
    places = [f"?s {iri_ref(predicate)} ?_v", _among_the_rest(sought) if prober.found_nothing else ""]
    for link in filter(None, places):
        is_by_value = sought.by_value and term.datatype
        is_there = f"{link} FILTER(?_v = {written})" if is_by_value else link.replace("?_v", written)
        if await prober.matches(is_there) is False:
            break
    else:
        return None
    bare = "".join(term.value.lower().split())
    same = [
        f'REPLACE(LCASE(STR(?_v)), "\\\\s", "") = {quoted(bare)}',
        *([f"?_v = {bare}"] if NUMBER.fullmatch(bare) else []),
        *([f"?_v = {written}"] if term.datatype else []),
    ]
    forms = " ".join(stored_forms(term.value.strip(), context.summary, context.graph.languages, typed=True))
    # Looking the likely forms up is cheap on any graph; the scan is for case and spaces.
    for pattern in (
        f"VALUES ?_v {{ {forms} }} {link}",
        f"{link} FILTER(isLiteral(?_v) && ({' || '.join(same)}))",
    ):
        found = await prober.ask(
            f"SELECT ?_v (COUNT(*) AS ?_n) {{ {pattern} }} GROUP BY ?_v ORDER BY DESC(?_n) LIMIT 5"
        )
        if found and (stored := found.column("_v")):
            text = context.write(stored[0])
            if stored[0] == term:  # Virtuoso keeps the two forms of a string apart.
                text = next(form for form in string_forms(term.value) if form != written)
            code, how = _difference(term, stored[0])
            message = f"{context.show(predicate)} holds {context.quote(node)} {how}: {text[:120]}."
            # The same letters can be another word in another language.
            is_translated = term.language and stored[0].language not in ("", term.language)
            is_sure = len(stored) == 1 and link is places[0] and not is_translated
            return Fix(code, message, context.replacing(node, text), 0.5 if is_sure else 0.6)
    return None


def _difference(wanted: Term, stored: Term) -> tuple[str, str]:
    if wanted.is_number != stored.is_number:
        return ("number-in-quotes", "as a number") if stored.is_number else ("number-as-text", "as text")
    if wanted.datatype and not stored.datatype and wanted.value != stored.value:
        return "literal-datatype", "as text"
    if wanted.datatype and wanted.datatype == stored.datatype and is_well_formed(stored):
        return "literal-datatype", "in another spelling"
    if wanted.value != stored.value and not wanted.is_number:
        is_case = wanted.value.lower() == stored.value.lower()
        return ("literal-case", "in another case") if is_case else ("literal-spaces", "with other spaces")
    if wanted.language != stored.language:
        return "literal-language", "with another language tag" if stored.language else "with no language tag"
    return "literal-datatype", "with another datatype"


def _orderings(context: QueryContext, scope: Scope) -> Iterator[Diagnostic]:
    """Finds `<` and `>` between different datatypes, which are errors and silently drop the row."""
    for variable, op, constant in scope.comparisons:
        predicate, term = property_of(context, scope, variable), constant.term
        datatypes = context.kinds.datatypes.get(predicate)
        if op not in ("<", ">", "<=", ">=") or not (datatypes and term and term.kind == "literal"):
            continue
        usual, name, text = datatypes.most_common(1)[0][0], context.show(predicate), term.value.strip()
        if term.is_number and datatypes.keys() <= _TEXT_TYPES:
            yield _diagnostic(variable, _cast(context, variable, name))
        elif usual in NUMERIC_TYPES and not term.is_number and NUMBER.fullmatch(text):
            message = f"{name} holds numbers, and {context.quote(constant)} is not one."
            yield _diagnostic(
                constant, Fix("number-in-quotes", message, context.replacing(constant, text), 0.4)
            )
        elif datatypes.keys() == {XSD_STRING} and (term.language or term.datatype):
            message = f"{name} holds plain text, and {context.quote(constant)} is not that."
            yield _diagnostic(
                constant, Fix("literal-datatype", message, context.replacing(constant, quoted(text)), 0.5)
            )
        elif usual in DATE_TYPES and (term.datatype or XSD_STRING) not in datatypes:
            options = (
                literal(form, usual) for form in (text, f"{text}T00:00:00", text.removesuffix("T00:00:00"))
            )
            if right := next(filter(is_well_formed, options), None):
                message = f"{name} holds {context.show(usual)}, and {context.quote(constant)} is not one."
                # Midnight is only one of a day's instants.
                cost = 0.5 if right.value == text else 0.6
                edits = context.replacing(constant, context.write(right))
                yield _diagnostic(constant, Fix("literal-datatype", message, edits, cost))


def _computed(context: QueryContext, scope: Scope) -> Iterator[Diagnostic]:
    """Finds a count, a sum or other arithmetic that is compared with a number in quotes."""
    for node in scope.expression_nodes:
        if node.op not in COMPARISONS:
            continue
        for side, constant in permutations(node.args, 2):
            source, term = _definition(context, scope, side), constant.term
            is_number = source.op in _NUMERIC or (source.op == "call" and source.args[0].iri in NUMERIC_TYPES)
            if is_number and term and not term.is_number and NUMBER.fullmatch(text := term.value.strip()):
                message = f"{context.quote(side)} is a number, and {context.quote(constant)} is not one."
                yield _diagnostic(
                    constant, Fix("number-in-quotes", message, context.replacing(constant, text), 0.4)
                )


def _sums(context: QueryContext, scope: Scope) -> Iterator[Diagnostic]:
    for node in scope.expression_nodes:
        if node.op not in ("SUM", "AVG", "+", "-", "*", "/"):
            continue
        for variable in node.args:
            predicate = property_of(context, scope, variable) if variable.op == "var" else ""
            if (datatypes := context.kinds.datatypes.get(predicate)) and datatypes.keys() <= _TEXT_TYPES:
                yield _diagnostic(variable, _cast(context, variable, context.show(predicate)))


def _cast(context: QueryContext, variable: Node, name: str) -> Fix:
    cast = f"{context.write(XSD + 'decimal')}(STR(?{variable.name}))"
    return Fix(
        "number-as-text",
        f"{name} holds text, so ?{variable.name} must be cast to a number.",
        context.replacing(variable, cast),
        0.7,
    )


async def _searches(context: QueryContext, scope: Scope) -> list[Diagnostic]:
    """Finds text searches that match nothing as written, but would if they ignored case."""
    diagnostics = []
    for call in scope.expression_nodes:
        if call.op not in _SEARCHES or len(call.args) != 2 or not (sought := call.args[1].term):
            continue
        variables = [node for node in call.args[0].walk() if node.op == "var"]
        if len(variables) != 1 or not (predicate := property_of(context, scope, variables[0])):
            continue
        text, normalized = f"STR(?{variables[0].name})", " ".join(sought.value.lower().split())
        loose = (
            f'REGEX({text}, {quoted(sought.value)}, "i")'
            if call.op == "REGEX"
            else f"{call.op}(LCASE({text}), {quoted(normalized)})"
        )
        link = f"?_s {iri_ref(predicate)} ?{variables[0].name}"
        strict = await context.prober.count(
            f"{link} FILTER({context.parsed.text_of(call)})", 1, prologue=context.prologue
        )
        if strict == 0 and await context.prober.matches(f"{link} FILTER({loose})"):
            message = (
                f"{context.show(predicate)} has {context.quote(call.args[1])} only in "
                f"another case, spacing or datatype."
            )
            diagnostics.append(
                _diagnostic(call, Fix("literal-case", message, [Edit(call.start, call.end, loose)], 0.5))
            )
    return diagnostics
