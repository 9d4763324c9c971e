"""The rules of docs/forms.md that the compiler leaves to a form: they spell out what its shorthand means."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from triplescope.grounding.common.matching import normalized_name, words
from triplescope.grounding.common.text import is_opaque, local_name
from triplescope.grounding.form.subqueries import ONE
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import BEGINS, CONTENTS, NAME_NODES
from triplescope.grounding.query.expressions import FLIPPED
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.glosses import NAMES
from triplescope.grounding.query.patterns import may_be_several
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    Aggregate,
    AnyOf,
    Call,
    Case,
    Compare,
    Constant,
    Expression,
    Like,
    OneOf,
    Present,
    Ref,
    Selection,
    SortKey,
    Total,
    has_aggregate,
    parts_of,
    rewritten,
)

_VALUES_OF_THE_NAMELESS = 3
_SELDOM_SHARED = 0.8
_OFTEN = 0.7
_ARITHMETIC = frozenset({"+", "-", "*", "/", "ABS", "ROUND", "FLOOR", "CEIL", "NUMBER", "INTEGER"})


def before_joins(part: Any) -> Any:
    """For `rewritten`. A link stands for its amount or its list's members, and a table is counted once."""
    match part:
        case Ref():
            return part.members
        case Compare(operator, Constant() as constant, other) if not isinstance(other, Constant):
            return before_joins(Compare(FLIPPED[operator], other, constant))
        case Compare("=", Ref(field=field) as ref, Constant()) if (
            field and field.key_column and _is_key(part)
        ):
            return replace(part, left=ref.parent.then(field.key_column))
        case Compare(operator, left, right) if operator != "=" or getattr(right, "is_number", False):
            return Compare(operator, _as_amount(left), _as_amount(right))
        case Aggregate(function, of) if of and function not in (Total.COUNT, Total.LIST):
            return replace(part, of=_as_amount(of))
        case Call(function, arguments) if function in _ARITHMETIC:
            return Call(function, tuple(map(_as_amount, arguments)))
        case SortKey(Ref(field=field) as by) if is_measure(by) or (field and field.key_column):
            return replace(part, by=_as_amount(by))
        case Selection():
            return _with_things_counted(_with_all_languages(part))
    return part


def _is_key(test: Compare) -> bool:
    """Whether the constant is a foreign key's own value, and not the name of what it leads to."""
    assert isinstance(test.left, Ref) and test.left.field and isinstance(test.right, Constant)
    column = test.left.field.key_column
    return column is not None and (column.kind is Kind.TEXT or test.right.text.isdecimal())


def is_measure(thing: Ref) -> bool:
    """Whether it has no name to sort by, or one such as “12.50 EUR”."""
    if thing.name is None or thing.name.kind is not Kind.TEXT:
        return True
    return any(re.match(r"\W*\d", name.value) for name in thing.name.steps[-1].field.facts.examples)


def _as_amount(value: Expression) -> Expression:
    if not (isinstance(value, Ref) and value.field and value.is_thing):
        return value
    if value.field.key_column:
        return value.parent.then(value.field.key_column)
    # A span of time is compared, and sorted, by its start.
    starts = (field for field in value.table.contents if field.iri in BEGINS and field.kind is Kind.DATE)
    amount = value.start.view.amount_of(value.field) or next(starts, None)
    return value.then(amount) if amount else value


def _with_all_languages(selection: Selection) -> Selection:
    asked = {call.arguments[0] for call in parts_of(selection, Call) if call.function == "LANG"}

    def change(part: Any) -> Any:
        is_asked = isinstance(part, Ref) and part in asked and part.steps and not part.steps[-1].language
        return part.with_last(language=ANY_LANGUAGE) if is_asked else part

    return rewritten(selection, change, nested=False)


def _with_things_counted(selection: Selection) -> Selection:
    """COUNT of a table, or of a link with several values, counts each thing once; of a key, the rows."""
    keys = [key.owner for key in (*selection.group, *selection.show) if isinstance(key, Ref) and _names(key)]
    joined_keys = [key for key in keys if key in selection.tables and len(selection.tables) > 1]

    def change(part: Any) -> Any:
        match part:
            case Aggregate(Total.COUNT, Ref() as ref, False) if _names(ref) and ref.owner in joined_keys:
                return Aggregate(Total.COUNT, Case(Present(ref), ONE))
            case Aggregate(Total.COUNT, Ref(is_thing=True) as ref) if ref not in keys:
                if not ref.steps or any(map(may_be_several, ref.steps)):
                    return replace(part, is_distinct=True)
        return part

    return rewritten(selection, change, nested=False)


def _names(ref: Ref) -> bool:
    return ref.is_thing or ref == ref.parent.name


def after_joins(selection: Selection) -> Selection:
    """Beside a lone MIN or MAX, a column of the same thing shows the thing that has that value."""
    totals = set(parts_of(selection, Aggregate))
    if len(totals) != 1 or selection.having or selection.order or selection.limit is not None:
        return selection
    extreme = totals.pop()
    if extreme.function not in (Total.MIN, Total.MAX) or not isinstance(extreme.of, Ref):
        return selection
    value, groups = extreme.of, [key for key in selection.group if isinstance(key, Ref)]
    bare = [column for column in selection.show if isinstance(column, Ref) and column not in groups]
    bare = [column for column in bare if not is_settled(column, (key.owner for key in groups if _names(key)))]
    if extreme not in selection.show or not any(is_settled(value, [column.owner]) for column in bare):
        return selection
    return replace(
        selection,
        show=tuple(value if column == extreme else column for column in selection.show),
        group=(),
        order=(SortKey(value, extreme.function is Total.MAX),),
        limit=1,
        per=selection.group or (Constant("all"),),
    )


def is_settled(ref: Ref, known: Iterable[Ref]) -> bool:
    """Whether the ref has one value at most, given one of these."""
    lineage = ref.lineage
    return any(
        start in lineage and not any(map(may_be_several, ref.steps[len(start.steps) :])) for start in known
    )


def for_reading(selection: Selection) -> Selection:
    """Without rows that are all NULL, and with the columns that tell a reader what each row is."""
    if selection.is_yes_or_no:
        return selection
    if selection.union:
        first, *rest = (_with_values(each, is_merged=True) for each in (selection, *selection.union))
        return replace(first, union=tuple(rest))
    is_merged = selection.is_grouped or selection.is_distinct
    refs = [ref for ref in (*selection.show, *selection.group) if isinstance(ref, Ref)]
    known = refs if is_merged else [*refs, *(ref.owner for ref in refs)]
    more: list[Expression] = []
    for ref in (column for column in selection.show if isinstance(column, Ref)):
        if ref.is_thing:
            more += (*telling(ref), *_owner_of_a_part(ref))
        elif _is_in_a_name_node(ref) and not is_merged:
            more.append(ref.parent.parent)
        elif _is_a_name(ref) and (ref.parent in known or _is_unique(ref)):
            more.append(ref.parent)
        elif ref.parent in known and _is_given(selection, ref):
            more += (ref.parent, *telling(ref.parent))  # The value was given, so its owners are the news.
        elif ref.parent in known and _is_ranked_by(selection, ref):
            more += (ref.parent, *telling(ref.parent))  # Whose is the largest value?
    years = (column for column in selection.show if isinstance(column, Call) and column.function == "YEAR")
    more += (date for year in years if not is_merged for date in year.arguments if isinstance(date, Ref))
    for key in (key.by for key in selection.order):
        if (
            has_aggregate(key)
            or key in selection.group
            or all(is_settled(r, known) for r in parts_of(key, Ref))
        ):
            more.append(key)
    more = [column for column in dict.fromkeys(more) if column not in selection.show]
    return replace(_with_values(selection, is_merged=is_merged), show=(*selection.show, *more))


def telling(thing: Ref) -> list[Ref]:
    """Its name and, if it only holds a value, that value. One with no name is told by its usual values."""
    values = [f for f in thing.table.fields.values() if f.kind is not Kind.LINK and not f.facts.is_many]
    held = [field for field in values if field.iri in CONTENTS and not field.is_name]
    # A label may be a mere code, beside a field such as `companyName`.
    other_names = [
        field for field in values if words(field.name)[-1:] == ["name"] and field != thing.table.naming
    ]
    held += [field for field in other_names if field.facts.coverage > 0.9][:2]
    links = (f for f in thing.table.fields.values() if f.iri in NAME_NODES and not f.facts.is_many)
    if not thing.name and (name := next(filter(None, (thing.then(link).name for link in links)), None)):
        return [name, *map(thing.then, held)]
    if not thing.name and not held:
        held = [field for field in values if field.facts.coverage > 0.5][:_VALUES_OF_THE_NAMELESS]
    return [*([thing.name] if thing.name else []), *map(thing.then, held)]


def is_only_a_mention(thing: Ref) -> bool:
    """Whether each mention of a person or a journal is a node of its own, so that only the name tells it."""
    if not (thing.field and thing.name) or thing.field.is_inverse:
        return False
    links, names = thing.field.facts, thing.name.steps[-1].field.facts
    return links.distinct >= _SELDOM_SHARED * links.triples and 0 < names.distinct < _OFTEN * names.triples


def is_nameless(term: Term, thing: Ref) -> bool:
    """Whether it is blank, or a node with no name whose IRI ends in a code or in the word for its link."""
    if thing.table.is_a_stage:
        return True
    if not term.is_iri or thing.table.naming or thing.table.has_names or not thing.table.fields:
        return term.kind == "bnode"
    said = normalized_name(thing.table.name + (thing.field.name if thing.field else ""))
    return is_opaque(term.value) or normalized_name(local_name(term.value)) in said


def _is_a_name(ref: Ref) -> bool:
    """A thing may have a title beside its label. A name in one language is asked for as a word."""
    if ref.field is None or ref.steps[-1].language:
        return False
    return ref == ref.parent.name or ref.field.name in NAMES


def _is_in_a_name_node(ref: Ref) -> bool:
    link = ref.parent.field
    is_its_text = ref == ref.parent.name or (ref.field is not None and ref.field.iri in CONTENTS)
    return link is not None and link.iri in NAME_NODES and not link.is_inverse and is_its_text


def _is_given(selection: Selection, ref: Ref) -> bool:
    """In whole or in part."""
    is_whole = any(test.ref == ref for test in parts_of(selection.where, OneOf))
    return is_whole or any(test.text == ref for test in parts_of(selection.where, Like))


def _is_ranked_by(selection: Selection, ref: Ref) -> bool:
    """Only a table's own field counts. To show a thing on the way would add rows for those with no value."""
    return bool(selection.limit) and len(ref.steps) == 1 and any(key.by == ref for key in selection.order)


def _owner_of_a_part(thing: Ref) -> list[Ref]:
    """A nameless node, such as a book's publication, means little without the one thing that has it."""
    links = list(thing.table.reverse.values())
    if thing.steps or thing.table.has_names or len(links) != 1 or links[0].facts.is_many:
        return []
    owner = thing.then(links[0])
    return [owner, owner.name] if owner.name else []


def _is_unique(name: Ref) -> bool:
    """Whether each thing has a name, and no two share one."""
    facts = name.steps[-1].field.facts
    return name.start.view.is_exact and facts.is_unique and facts.coverage == 1


def _with_values(selection: Selection, *, is_merged: bool) -> Selection:
    if selection.is_grouped or selection.limit is not None:
        return selection
    if not all(
        isinstance(column, Ref | Call) and (is_merged or not _is_root(column)) for column in selection.show
    ):
        return selection
    tests = tuple(map(Present, dict.fromkeys(selection.show)))
    return replace(selection, where=(*selection.where, AnyOf(tests) if len(tests) > 1 else tests[0]))


def _is_root(column: Expression) -> bool:
    """Whether it is a table's instance or its name. One with no name still has a row."""
    return isinstance(column, Ref) and (
        not column.steps or (len(column.steps) == 1 and column == column.parent.name)
    )
