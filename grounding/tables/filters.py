"""A table's filters from what a person types, and in words."""

import re
from collections.abc import Mapping

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import iri, is_well_formed, is_writable_iri, literal
from triplescope.grounding.model.vocabulary import XSD_BOOLEAN
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.one_value import link_value
from triplescope.grounding.query.values import is_number, is_period
from triplescope.grounding.query.view import Table
from triplescope.grounding.tables.columns import Columns, ref_for
from triplescope.grounding.tables.model import Column, Filter, FilterKind
from triplescope.grounding.tables.reading import name_of

# The sign is the first = or ~ that is no part of an IRI.
_WHERE = re.compile(r"((?:<[^<>]*>|https?://[^=\s]*(?==)|[^=~])++)([=~])\s*(\S.*)", re.DOTALL)
_PRESENCE = re.compile(r"(missing|present)(?:@([A-Za-z0-9-]+))?")


async def filter_written(table: Table, columns: Columns, condition: str) -> Filter:
    """From `COLUMN=VALUE`, for a whole value, or `COLUMN~WORDS`, for a part of one."""
    if not (found := _WHERE.fullmatch(condition.strip())):
        raise BadInput(f"“{one_line(condition, 60)}” is no filter. Write it as COLUMN=VALUE or COLUMN~WORDS.")
    column, text = columns.written(found[1].strip()), found[3]
    if found[2] == "~":
        return Filter(column, FilterKind.CONTAINS, text=text)
    typed = filter_typed(table, column, text)
    if typed.kind is not FilterKind.CONTAINS:
        return typed
    if column.kind is Kind.LINK:
        return await _link_named(table, column, text)
    truth = literal(text.lower(), XSD_BOOLEAN)
    if ref_for(table, column.path).steps[-1].field.facts.datatypes == {XSD_BOOLEAN} and is_well_formed(truth):
        return Filter(column, FilterKind.VALUE, truth)
    return Filter(column, FilterKind.EQUALS, text=text)


def filter_typed(table: Table, column: Column, text: str) -> Filter:
    """From `missing`, `missing@de`, `10..20`, a number, a date, an IRI, or else words to find."""
    if found := _PRESENCE.fullmatch(text):
        return Filter(column, FilterKind(found[1]), text=found[2] or "")
    if column.kind in (Kind.NUMBER, Kind.DATE):
        low, dots, high = (part.strip() for part in text.partition(".."))
        is_bound = is_number if column.kind is Kind.NUMBER else is_period
        if (low or high) and all(is_bound(end) for end in (low, high) if end):
            return Filter(column, FilterKind.RANGE, low=low, high=high if dots else low)
        if dots or not ref_for(table, column.path).steps[-1].field.facts.has_strays:
            examples = "10..20, or ..5" if column.kind is Kind.NUMBER else "1990..2001-06, or ..-44"
            raise BadInput(
                f"“{one_line(text, 40)}” is no {column.kind} or range. Write one such as {examples}."
            )
    address = table.view.graph.prefixes.expand(text) or ""
    if column.kind is Kind.LINK and is_writable_iri(address):
        return Filter(column, FilterKind.VALUE, iri(address))
    return Filter(column, FilterKind.CONTAINS, text=text)


async def _link_named(table: Table, column: Column, name: str) -> Filter:
    """Every thing that has this name. A guess is only offered, since a filter must not be a surprise."""
    ref = ref_for(table, column.path)
    matches = await link_value(table.view, name, ref.parent.table, ref.field)
    terms = list(dict.fromkeys(term for match in matches if not match.is_guess for term in match.terms))
    if terms:
        return Filter(column, FilterKind.VALUE, terms[0], tuple(terms[1:]))
    guesses = list(dict.fromkeys(f"“{one_line(label, 60)}”" for match in matches for label in match.labels))
    advice = f"Did you mean {' or '.join(guesses[:3])}?" if guesses else "Give its whole name or its IRI."
    raise BadInput(
        f"Nothing in {column.name} is called “{one_line(name, 60)}”. {advice} "
        "COLUMN~WORDS finds part of a name."
    )


def in_words(wanted: Filter, labels: Mapping[str, str]) -> str:
    match wanted.kind:
        case FilterKind.VALUE:
            return name_of(wanted.value, labels)
        case FilterKind.EQUALS:
            return wanted.text
        case FilterKind.CONTAINS:
            return f"has “{wanted.text}”"
        case FilterKind.MISSING | FilterKind.PRESENT:
            return f"{wanted.kind} in @{wanted.text}" if wanted.text else wanted.kind.value
    high = f"under {wanted.high}" if wanted.is_open else wanted.high
    if wanted.low and wanted.high:
        return wanted.low if wanted.low == wanted.high else f"{wanted.low} to {high}"
    return f"from {wanted.low}" if wanted.low else f"up to {wanted.high}"
