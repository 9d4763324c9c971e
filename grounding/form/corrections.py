"""Mending the slips that small models make in a form, by its own logic and by the question's words."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import counted_class
from triplescope.grounding.form.question import Cue
from triplescope.grounding.form.rankings import ranked, with_extremes_sorted
from triplescope.grounding.form.syntax import (
    Aggregate,
    AllOf,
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
    conjuncts,
    has_aggregate,
    in_quotes,
    is_key,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.view import Field, FormClass


def corrected(form: Form, choices: Choices) -> Form:
    steps: tuple[Callable[[Form, Choices], Form], ...] = (
        _with_amounts,
        _with_shown_as_root,
        _without_joins,
        _with_tests_in_place,
        _with_absence_joined,
        _with_inner_joined,
        with_extremes_sorted,
        _with_counts_of_things,
        _with_either,
    )

    def mended(part: object) -> object:
        return reduce(lambda own, step: step(own, choices), steps, part) if isinstance(part, Form) else part

    if choices.as_written:
        return rewritten(form, mended)
    form = _with_values_once(rewritten(ranked(form, choices), mended), choices)
    return replace(form, is_yes_or_no=form.is_yes_or_no or choices.question.is_yes_or_no)


def _with_values_once(form: Form, choices: Choices) -> Form:
    """A value that the question has once belongs to one field, however many the model tried."""
    same: dict[str, list[Compare]] = {}
    for test in form.where:
        match test:
            case Compare("=", Ref(), Constant(text, False)) if choices.question.text.count(text) == 1:
                same.setdefault(text, []).append(test)
    extra = [
        test
        for text, tests in same.items()
        for test in sorted(tests, key=lambda own: f"{own.left} = {in_quotes(text)}" not in choices.hints)[1:]
    ]
    return replace(form, where=tuple(test for test in form.where if test not in extra))


def _with_amounts(form: Form, choices: Choices) -> Form:
    """A link to a measure stands for its number, and LIKE on a thing for its name."""

    def number(value: Expression) -> Expression:
        link = value.field if isinstance(value, Ref) and value.is_entity else None
        if isinstance(value, Ref) and link and link.column:
            return replace(value, path=(*value.path[:-1], link.column))
        amount = choices.view.amount_of(link) if link else None
        return value.then(amount) if amount and isinstance(value, Ref) else value

    def change(part: object) -> object:
        match part:
            case Aggregate(function, of) if of and function != "COUNT":
                return replace(part, of=number(of))
            case Compare("LIKE", Ref() as ref, Constant(text)):
                at = choices.view.class_at(ref.start, ref.path) if ref.is_entity else None
                is_value = any(normalized_name(text) == normalized_name(v.text) for v in choices.values)
                if (is_value or ref.is_entity) and not choices.question.says(Cue.TEXT):
                    return Compare("=", ref, Constant(text.strip("%")))
                return replace(part, left=ref.then(at.naming)) if at and at.naming else part
            case Compare("=" | "IN", Ref(field=Field(column=Field())), Ref() | Form()):
                return part
            case Compare("=", Ref(), Ref(field=Field(column=Field()))):
                return part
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
    # A foreign key is shown with the thing that it stands for.
    shown = (
        own
        for value in form.show
        for own in (
            (value, number(value))
            if isinstance(value, Ref) and value.field and value.field.column
            else (number(value),)
        )
    )
    return replace(form, show=tuple(dict.fromkeys(shown)))


def _with_shown_as_root(form: Form, choices: Choices) -> Form:
    """The rows are of what is shown, which matters for “both” and “not”."""
    starts = {ref.start for ref in parts_of(form.show, Ref)}
    if len(starts) != 1 or form.root in starts or has_aggregate((form.show, form.having, form.order)):
        return form
    return replace(form, root=starts.pop(), joined=(form.root, *form.joined))


def _without_joins(form: Form, choices: Choices) -> Form:
    """Code finds the joins, so a condition that spells one out only says which classes take part."""

    def is_join(test: Condition) -> bool:
        match test:
            case Compare("=", Ref() as a, Ref() as b) if a.start is not b.start:
                return all(is_key(ref) for ref in (a, b)) and not (
                    a.path and b.path and a.is_entity and b.is_entity
                )
        return False

    spelt_out = [ref for test in form.where if is_join(test) for ref in parts_of(test, Ref)]
    via = tuple(link.iri for ref in spelt_out for link in ref.owner.path)
    joined = [
        *(
            entry
            for entry in form.joined
            if choices.question.share_of(entry.name) >= 0.5 or _counts_rows(form)
        ),
        *(ref.start for ref in spelt_out if choices.question.share_of(ref.start.name) or _counts_rows(form)),
    ]
    others = tuple(dict.fromkeys(entry for entry in joined if entry is not form.root))
    return replace(
        form, where=tuple(test for test in form.where if not is_join(test)), joined=others, via=via
    )


def _counts_rows(form: Form) -> bool:
    return any(value.of is None for value in parts_of(form, Aggregate))


def _with_tests_in_place(form: Form, choices: Choices) -> Form:
    """A test of a value goes in WHERE, and one of a group's count or total in HAVING."""
    where: list[Condition] = []
    having: list[Condition] = []
    plain = tuple(test for test in form.where if not has_aggregate(test))
    for test in (*form.where, *form.having):
        match test:
            case Compare(operator, Ref() as ref, Aggregate(of=of) as total):
                start = next(parts_of(of, Ref), ref).start
                # “The greatest” is among the rows asked for; “above the average” is of them all.
                if (operator[0], total.function) in ((">", "MAX"), ("<", "MIN")):
                    operator = "="
                among = Form(start, (total,), where=plain if operator == "=" else ())
                where.append(Compare(operator, ref, among))
            case Compare("=", left, Form(show=(Ref(), *_), limit=None) as inner):
                where.append(Compare("IN", left, inner))
            case Compare("=" | "<", Aggregate("COUNT", Ref() as ref), Constant(number)) if number == (
                "0" if test.operator == "=" else "1"
            ):
                where.append(Not(Present(ref)))
            case _:
                (having if has_aggregate(test) else where).append(test)
    return replace(form, where=tuple(where), having=tuple(having))


def _with_absence_joined(form: Form, choices: Choices) -> Form:
    """To look for one field's values among another's is the model's way to say that two things are linked."""

    def change(part: object) -> object:
        match part:
            case Compare(
                "IN", Ref() as left, Form(show=(Ref() as right, *_), limit=None, having=()) as inner
            ):
                fields = [ref.field for ref in (left, right) if ref.field and not ref.is_entity]
                is_alike = len(fields) == 2 and (
                    fields[0].name == fields[1].name
                    or any(own.key and own.key[1] in fields for own in fields)
                )
                at = [choices.view.class_at(ref.start, ref.owner.path) for ref in (left, right)]
                is_same_kind = at[0] and at[1] and at[0].members & at[1].members
                if not (is_alike or is_same_kind or inner.root.members & left.start.members):
                    return AllOf((Present(Ref(inner.root)), *inner.where))
        return part

    return replace(
        form, where=tuple(part for test in rewritten(form.where, change) for part in conjuncts(test))
    )


def _with_inner_joined(form: Form, choices: Choices) -> Form:
    """“Among those that a link leads to” is a join. “In both 2014 and 2015” is not the years between."""
    among = [test for test in form.where if isinstance(test, Compare) and test.operator == "IN"]
    match among:
        case [Compare(_, Ref() as left, Form(show=(Ref(_, (link,)), *_), limit=None, having=()) as inner)]:
            is_new = all(ref.start is not inner.root for ref in parts_of(form, Ref))
            if is_new and link.targets & left.start.members and not left.owner.path and is_key(left):
                where = (
                    *(test for test in form.where if test not in among),
                    Present(Ref(inner.root)),
                    *inner.where,
                )
                form = replace(form, where=where, via=(*form.via, link.iri))
    ends = [test for test in form.where if isinstance(test, Compare) and test.operator in (">=", "<=")]
    if len(ends) == 2 and ends[0].left == ends[1].left and choices.question.says(r"\bboth \d+ and \d+"):
        where = tuple(replace(test, operator="=") if test in ends else test for test in form.where)
        return replace(form, where=where)
    return form


def _with_counts_of_things(form: Form, choices: Choices) -> Form:
    """COUNT(*), or a count of what the rows are grouped by, counts the things that the question says."""
    keys = [ref for ref in (*form.group, *form.show) if isinstance(ref, Ref)]
    single = {
        choices.view.class_at(ref.start, ref.owner.path)
        for ref in keys
        if ref.is_entity or (ref.field and ref.field.is_unique)
    } - {counted_class(choices)}

    def change(part: object) -> object:
        if not (isinstance(part, Aggregate) and part.function == "COUNT"):
            return part
        of = part.of
        if isinstance(of, Ref) and not (keys and choices.view.class_at(of.start, of.owner.path) in single):
            return part
        if isinstance(of, Ref) and of.start not in single:
            return Aggregate("COUNT", Ref(of.start))
        used = [form.root, *reversed(form.joined), *(ref.start for ref in parts_of(form, Ref))]
        said = counted_class(choices)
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


def _linking_to(choices: Choices, entries: set[FormClass | None]) -> list[FormClass]:
    keys = {key for entry in entries if entry for key in entry.members}
    linking = [c for c in choices.classes if any(own.targets & keys for own in c.fields.values())]
    return sorted(linking, key=lambda entry: -choices.question.share_of(entry.name))


def _with_either(form: Form, choices: Choices) -> Form:
    """A thing has one value of such a field, so “in Asia and Europe” means either, as “or” does."""
    has_or = choices.question.says(r"\bor\b")
    equal: dict[Expression, list[Condition]] = {}
    for test in form.where:
        match test:
            case Compare("=", Ref(start, (own,)) as ref, Constant()) if has_or or (
                start is form.root and not own.is_many
            ):
                equal.setdefault(ref, []).append(test)
    several = [
        tests for tests in equal.values() if len(set(tests)) > 1 and not choices.question.says(r"\bboth\b")
    ]
    rest = (test for test in form.where if not any(test in tests for tests in several))
    return replace(form, where=(*rest, *(AnyOf(tuple(tests)) for tests in several)))
