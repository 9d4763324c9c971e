"""Mending the slips that small models make in a form, by its own logic and by the question's words."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.question import name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    AnyOf,
    Arithmetic,
    Compare,
    Condition,
    Constant,
    Expression,
    Form,
    Not,
    Present,
    Ref,
    SortKey,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.view import FormClass, is_identifying

_EACH = r"\b(each|per|every|by (?!the\b)|different)\b"
_OF_TEXT = r"\b(contain|includ|like|substring|word|letter|start|begin|end|in (its|their|the) (name|title))"


def corrected(form: Form, choices: Choices) -> Form:
    steps: tuple[Callable[[Form, Choices], Form], ...] = (
        _with_amounts,
        _without_joins,
        _with_tests_in_place,
        _with_extremes_sorted,
        _with_counts_of_things,
        _with_either,
    )

    def mended(part: object) -> object:
        return reduce(lambda own, step: step(own, choices), steps, part) if isinstance(part, Form) else part

    form = rewritten(form, mended)
    return replace(form, is_yes_or_no=form.is_yes_or_no or choices.question.is_yes_or_no)


def _has_aggregate(part: object) -> bool:
    return next(parts_of(part, Aggregate), None) is not None


def _with_amounts(form: Form, choices: Choices) -> Form:
    """A link to a measure stands for its number, and LIKE on a thing for its name."""

    def number(value: Expression) -> Expression:
        link = value.field if isinstance(value, Ref) and value.is_entity else None
        amount = choices.view.amount_of(link) if link else None
        return value.then(amount) if amount and isinstance(value, Ref) else value

    def change(part: object) -> object:
        match part:
            case Aggregate(function, of) if of and function != "COUNT":
                return replace(part, of=number(of))
            case Compare("LIKE", Ref() as ref, Constant(text)):
                at = choices.view.class_at(ref.start, ref.path) if ref.is_entity else None
                is_value = any(normalized_name(text) == normalized_name(v.text) for v in choices.values)
                if (is_value or ref.is_entity) and not choices.question.says(_OF_TEXT):
                    return Compare("=", ref, Constant(text.strip("%")))
                return replace(part, left=ref.then(at.naming)) if at and at.naming else part
            case Compare(_, left, right) | Arithmetic(_, left, right) if not (
                isinstance(right, Constant) and not right.is_number
            ):
                return replace(part, left=number(left), right=number(right))
            case SortKey(by):
                at = (
                    choices.view.class_at(by.start, by.path) if isinstance(by, Ref) and by.is_entity else None
                )
                is_named = isinstance(by, Ref) and at and at.naming and number(by) is by
                return replace(part, by=by.then(at.naming) if is_named else number(by))  # type: ignore
        return part

    form = rewritten(form, change)
    return replace(form, show=tuple(dict.fromkeys(map(number, form.show))))


def _without_joins(form: Form, choices: Choices) -> Form:
    """Code finds the joins, so a condition that spells one out only says which classes take part."""

    def is_join(test: Condition) -> bool:
        match test:
            case Compare("=", Ref() as a, Ref() as b) if a.start is not b.start:
                return all(_is_key(ref) for ref in (a, b)) and not (
                    a.path and b.path and a.is_entity and b.is_entity
                )
        return False

    spelt_out = [ref for test in form.where if is_join(test) for ref in parts_of(test, Ref)]
    links = tuple(Present(ref) for ref in spelt_out if ref.path and ref.is_entity)
    joined = [
        *(
            entry
            for entry in form.joined
            if choices.question.share_of(entry.name) >= 0.5 or _counts_rows(form)
        ),
        *(ref.start for ref in spelt_out),
    ]
    where = (*links, *(test for test in form.where if not is_join(test)))
    return replace(form, where=where, joined=tuple(dict.fromkeys(e for e in joined if e is not form.root)))


def _is_key(ref: Ref) -> bool:
    own = ref.field
    return (
        own is None
        or ref.is_entity
        or bool(own.key)
        or is_identifying(own.name)
        or own.name.endswith(("id", "code"))
    )


def _counts_rows(form: Form) -> bool:
    return any(value.of is None for value in parts_of(form, Aggregate))


def _with_tests_in_place(form: Form, choices: Choices) -> Form:
    """A test of a value goes in WHERE, and one of a group's count or total in HAVING."""
    where: list[Condition] = []
    having: list[Condition] = []
    plain = tuple(test for test in form.where if not _has_aggregate(test))
    for test in (*form.where, *form.having):
        match test:
            case Compare(operator, Ref() as ref, Aggregate(of=of) as total):
                start = next(parts_of(of, Ref), ref).start
                # “The greatest” is among the rows asked for; “above the average” is of them all.
                among = Form(start, (total,), where=plain if operator == "=" else ())
                where.append(Compare(operator, ref, among))
            case Compare("=" | "<", Aggregate("COUNT", Ref() as ref), Constant(number)) if number == (
                "0" if test.operator == "=" else "1"
            ):
                where.append(Not(Present(ref)))
            case _:
                (having if _has_aggregate(test) else where).append(test)
    return replace(form, where=tuple(where), having=tuple(having))


def _with_extremes_sorted(form: Form, choices: Choices) -> Form:
    """A name beside a maximum asks who has it. A limit with no order says nothing, nor a bare group."""
    plain = [value for value in form.show if not _has_aggregate(value)]
    totals = list(parts_of(form.show, Aggregate))
    is_grouped = bool(form.group) or choices.question.says(_EACH)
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
    if form.group and not _has_aggregate((form.show, form.having, form.order)):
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


def _with_counts_of_things(form: Form, choices: Choices) -> Form:
    """COUNT(*), or a count of what the rows are grouped by, counts the things that the question says."""
    keys = [ref for ref in (*form.group, *form.show) if isinstance(ref, Ref)]
    single = {
        choices.view.class_at(ref.start, ref.owner.path)
        for ref in keys
        if ref.is_entity or (ref.field and ref.field.is_unique)
    }

    def change(part: object) -> object:
        if not (isinstance(part, Aggregate) and part.function == "COUNT"):
            return part
        of = part.of
        if isinstance(of, Ref) and not (keys and choices.view.class_at(of.start, of.owner.path) in single):
            return part
        if isinstance(of, Ref) and of.start not in single:
            return Aggregate("COUNT", Ref(of.start))
        used = [form.root, *reversed(form.joined), *(ref.start for ref in parts_of(form, Ref))]
        said = _counted_class(choices)
        candidates = [
            *([said] if said in used else []),
            *used,
            *([said] if said else []),
            *_linking_to(choices, single),
        ]
        counted = next((entry for entry in candidates if entry not in single), None)
        return Aggregate("COUNT", Ref(counted)) if counted else part

    own = rewritten((form.show, form.having, form.order), lambda part: change(part))
    return replace(form, show=own[0], having=own[1], order=own[2])


def _counted_class(choices: Choices) -> FormClass | None:
    """The class that is named just after “how many”, “number of”, “most” and the like."""
    words = choices.question.words
    for place, word in enumerate(words):
        if word in ("many", "number", "count", "most", "fewest", "least", "than"):
            following = words[place + 1 : place + 4]
            fitting = [entry for entry in choices.classes if set(name_words(entry.name)) <= set(following)]
            if fitting:
                return max(fitting, key=lambda entry: len(entry.name))
    return None


def _linking_to(choices: Choices, entries: set[FormClass | None]) -> list[FormClass]:
    keys = {key for entry in entries if entry for key in entry.members}
    linking = [c for c in choices.classes if any(own.targets & keys for own in c.fields.values())]
    return sorted(linking, key=lambda entry: -choices.question.share_of(entry.name))


def _with_either(form: Form, choices: Choices) -> Form:
    """A thing has one value of such a field, so “in Asia and Europe” means either."""
    equal: dict[Expression, list[Condition]] = {}
    for test in form.where:
        match test:
            case Compare("=", Ref(start, (own,)) as ref, Constant()) if (
                start is form.root and not own.is_many
            ):
                equal.setdefault(ref, []).append(test)
    several = [
        tests for tests in equal.values() if len(set(tests)) > 1 and not choices.question.says(r"\bboth\b")
    ]
    rest = (test for test in form.where if not any(test in tests for tests in several))
    return replace(form, where=(*rest, *(AnyOf(tuple(tests)) for tests in several)))
