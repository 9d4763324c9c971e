"""What a selection's rows do not show: values that were no numbers, and a tie at the limit."""

from dataclasses import replace

from triplescope.grounding.common.text import counted
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.selection import (
    Aggregate,
    Call,
    Compare,
    Constant,
    Not,
    Present,
    Ref,
    Selection,
    Total,
    parts_of,
)
from triplescope.grounding.query.values import is_number
from triplescope.grounding.query.view import View

_MAX_FIELDS = 4


async def non_numbers(view: View, selection: Selection) -> list[str]:
    """A warning for each field that is added, compared or sorted, and has values that are no numbers."""
    warnings = []
    for ref in _used_as_numbers(selection)[:_MAX_FIELDS]:
        others = (condition for condition in selection.where if ref not in parts_of(condition, Ref))
        strays = (*others, Present(ref), Not(Present(Call("NUMBER", (ref,)))))
        query = await to_sparql(view, Selection(selection.tables, (Aggregate(Total.COUNT, ref),), strays))
        result = await view.graph.attempt(query, is_quick=True)
        if count := as_count(result.rows[0][0]) if result and result.rows else 0:
            verb = "is no number, and was" if count == 1 else "are no numbers, and were"
            warnings.append(f"{counted(count, 'value')} of {ref} {verb} left out.")
    return warnings


def _used_as_numbers(selection: Selection) -> list[Ref]:
    used: list[object] = [key.by for key in selection.order if getattr(key.by, "kind", None) is Kind.NUMBER]
    for total in parts_of(selection, Aggregate):
        is_extreme = total.function in (Total.MIN, Total.MAX)
        if total.function in (Total.SUM, Total.AVG) or (is_extreme and _is_numeric(total.of)):
            used.append(total.of)
    for call in parts_of(selection, Call):
        used += call.arguments if call.function in ("+", "-", "*", "/") else ()
    for test in parts_of(selection, Compare):
        if test.operator != "=" and not (isinstance(test.right, Constant) and not is_number(test.right.text)):
            used += (side for side in (test.left, test.right) if _is_numeric(side))
    return [ref for ref in dict.fromkeys(used) if isinstance(ref, Ref) and _may_have_others(ref)]


def _is_numeric(part: object) -> bool:
    return isinstance(part, Ref) and part.kind is Kind.NUMBER


def _may_have_others(ref: Ref) -> bool:
    if ref.field is None or ref.kind in (Kind.LINK, Kind.DATE):
        return False
    return ref.field.facts.has_strays or not ref.field.facts.datatypes <= NUMERIC_TYPES


async def tie_at_limit(view: View, selection: Selection) -> str:
    """A warning if the limit chose blindly among rows that sort alike, and the sort keys are shown."""
    keys = [key.by for key in selection.order]
    if not (keys and selection.limit) or selection.per or not set(keys) <= set(selection.show):
        return ""
    last_and_next = replace(selection, limit=2, offset=selection.offset + selection.limit - 1)
    result = await view.graph.attempt(await to_sparql(view, last_and_next), is_quick=True)
    places = [selection.show.index(key) for key in keys]
    rows = [[row[place] for place in places] for row in result.rows] if result else []
    if len(rows) == 2 and rows[0] == rows[1]:
        return "There is a tie: at least one more row sorts the same as the last that is shown."
    return ""
