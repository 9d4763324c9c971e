"""Making a form sort, group and cut its rows as the question's superlatives say."""

import re
from dataclasses import replace

from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import asks_for_first, counted_class, superlatives
from triplescope.grounding.form.question import Cue, is_same_word, name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    Compare,
    Expression,
    Form,
    Ref,
    SortKey,
    has_aggregate,
    is_key,
    parts_of,
)
from triplescope.grounding.form.view import is_identifying

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_HIGH = r"(high|larg|great|bigg|heavi|long|tall|wid|deep)est"
_LOW = r"(low|small|few|light|short|cheap|narrow)est"


def ranked(form: Form, choices: Choices) -> Form:
    for step in (_with_first_thing, _with_groups, _with_named_key, _with_direction, _with_places):
        form = step(form, choices)
    return form


def _with_first_thing(form: Form, choices: Choices) -> Form:
    """“The cheapest book” is a book, and not its price."""
    match form.show:
        case (Aggregate("MIN" | "MAX" as function, of),) if of and asks_for_first(choices) and not form.group:
            order = form.order or (SortKey(of, function == "MAX"),)
            shown = (Ref(form.root), of)
            return replace(form, show=shown, order=order, limit=form.limit or 1)
    return form


def _with_groups(form: Form, choices: Choices) -> Form:
    """“For each” wants every group, by nothing more than it shows, with each total that it asks for."""
    question, totals = choices.question, list(parts_of(form.show, Aggregate))
    if not totals:
        return form
    shown = [value for value in form.show if isinstance(value, Ref)]
    group = tuple(
        ref
        for ref in form.group
        if ref in shown or not shown or is_key(ref) or question.share_of((ref.field or ref.start).name) == 1
    )
    more, functions = list[Expression](), {total.function for total in totals}
    if (
        len(functions & {"MIN", "MAX"}) == 1
        and question.says(rf"\b({_HIGH}|max)")
        and question.says(rf"\b({_LOW}|min)")
    ):
        extreme = next(total for total in totals if total.function in ("MIN", "MAX"))
        more.append(replace(extreme, function="MAX" if extreme.function == "MIN" else "MIN"))
    is_each = bool(form.group) and question.says(r"\b(each|per|every)\b") and not asks_for_first(choices)
    first = next(parts_of(totals, Ref), None)
    if first and is_each and "COUNT" not in functions and question.says(r"\bhow many\b.*\band\b"):
        more.append(Aggregate("COUNT", Ref(counted_class(choices) or first.start)))
    limit = None if is_each and not question.numbers else form.limit
    return replace(form, show=(*form.show, *more), group=group, limit=limit)


def _with_named_key(form: Form, choices: Choices) -> Form:
    """The word after “most” or “highest” says what to sort by, if a number has that name."""
    found = superlatives(choices)
    if len(found) != 1 or len(form.order) != 1 or not isinstance(key := form.order[0].by, Ref):
        return form
    word = name_words(choices.question.own[found[0].end() :])[:1]
    used = dict.fromkeys([key.start, *(ref.start for ref in parts_of(form, Ref)), *choices.classes])
    named = [
        Ref(entry, (own,))
        for entry in used
        for own in entry.fields.values()
        if own.kind == "number" and word and is_same_word(word[0], name_words(own.name)[0])
        if not is_identifying(own.name)
    ]
    if not named or any(choices.question.share_of(own.name) for own in key.path):
        return form
    return replace(form, order=(replace(form.order[0], by=named[0]),))


def _with_places(form: Form, choices: Choices) -> Form:
    """“The second largest”, or “the 3rd to 5th largest”."""
    ordinal = rf"(\d+)(?:st|nd|rd|th)|({'|'.join(_ORDINALS)})"
    found = re.search(
        rf"(?i)\b(?:(?:{ordinal}) (?:to|through) (?:the )?)?(?:{ordinal})[ -]{Cue.SUPERLATIVE}",
        choices.question.own,
    )
    if not (found and form.order):
        return form
    places = [int(n) if n.isdecimal() else _ORDINALS.index(n.lower()) + 1 for n in found.groups()[:4] if n]
    return replace(form, offset=max(min(places) - 1, 0), limit=max(places) - min(places) + 1)


def _with_direction(form: Form, choices: Choices) -> Form:
    """Where the question's word leaves no doubt. The highest rank may well be the lowest number."""
    found = superlatives(choices)
    if (
        len(found) != 1
        or not form.limit
        or len(form.order) != 1
        or choices.question.says(r"\b(rank|plac|posit)")
    ):
        return form
    (key,), word = form.order, found[0][0]
    is_count = isinstance(key.by, Aggregate) and key.by.function == "COUNT"
    is_high = re.fullmatch(_HIGH, word) or (is_count and word == "most")
    is_low = re.fullmatch(_LOW, word) or (is_count and word == "least")
    return replace(form, order=(replace(key, is_descending=bool(is_high)),)) if is_high or is_low else form


def with_extremes_sorted(form: Form, choices: Choices) -> Form:
    """A name beside a maximum asks who has it. A limit with no order says nothing, nor a bare group."""
    plain = [value for value in form.show if not has_aggregate(value)]
    totals = list(parts_of(form.show, Aggregate))
    is_grouped = bool(form.group) or choices.question.says(Cue.EACH)
    if (
        plain
        and len(totals) == 1
        and totals[0].function in ("MIN", "MAX")
        and totals[0].of
        and not is_grouped
    ):
        key = SortKey(totals[0].of, totals[0].function == "MAX")
        return replace(form, show=(*plain, key.by), order=(key,), limit=form.limit or 1)
    if not totals and not form.having and not form.group:
        order = (
            replace(key, by=key.by.of)
            if isinstance(key.by, Aggregate) and key.by.function in ("MIN", "MAX") and key.by.of
            else key
            for key in form.order
        )
        form = replace(form, order=tuple(order))
    if form.group and not has_aggregate((form.show, form.having, form.order)):
        form = replace(form, group=(), is_distinct=True)
    if not plain and not form.group and form.order:  # One total, of the rows that come first.
        first = form.order[0].by
        top = (
            Form(first.start, (first.owner,), order=form.order, limit=form.limit)
            if isinstance(first, Ref)
            else None
        )
        where = (Compare("IN", first.owner, top),) if top and form.limit and isinstance(first, Ref) else ()
        form = replace(form, where=(*form.where, *where), order=())
    return form if form.order else replace(form, limit=None, offset=0)
