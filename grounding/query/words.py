"""A selection in plain words."""

from collections.abc import Mapping, Sequence

from triplescope.grounding.common.english import as_verb
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import EVERYDAY
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    Aggregate,
    AllOf,
    Among,
    AnyOf,
    Call,
    Case,
    Compare,
    Condition,
    Constant,
    Expression,
    IsA,
    Like,
    Not,
    OneOf,
    Present,
    Ref,
    Selection,
    Subquery,
    Total,
)
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.sparql.paraphrase import listed

_TOTALS = {
    Total.COUNT: "the count of",
    Total.SUM: "the sum of",
    Total.AVG: "the average of",
    Total.MIN: "the least of",
    Total.MAX: "the greatest of",
    Total.LIST: "a list of",
}
_COMPARISONS = {"=": "", "<": "less than ", "<=": "at most ", ">": "more than ", ">=": "at least "}
_IN_TIME = {"=": "", "<": "before ", "<=": "until ", ">": "after ", ">=": "since "}
_TERMS_SHOWN = 4
_SENTENCE_LENGTH = 400


def in_words(selection: Selection, labels: Mapping[str, str]) -> str:
    """A sentence, with a line for each condition. `labels` name the things that the conditions give."""
    words = _Words(labels)
    tests = words.tests(selection)
    lines = [words.opening(selection) + (", where:" if tests else ".")]
    lines += (f"- {test}" for test in tests)
    if closing := words.closing(selection):
        lines.append(f"{closing[0].upper()}{closing[1:]}.")
    for other in selection.union:
        lines.append(f"Add to that {words.inner(other)}.")
    return "\n".join(lines)


def as_a_sentence(words: str) -> str:
    """What `in_words` gave, on one line and with no last stop."""
    joined = words.replace(":\n- ", " ").replace("\n- ", ", and ").replace(".\n", "\n").replace("\n", ". ")
    return one_line(joined, _SENTENCE_LENGTH).rstrip(".")


def called(iri: str, view: View) -> str:
    """What a class or a property is called in a sentence."""
    return EVERYDAY.get(iri) or plain_name(iri, view.labels.get(iri, ""))


def noun_for(table: Table) -> str:
    if table.iri:
        return called(table.iri, table.view)
    # That table's name has a number if a class is called Thing too.
    return "thing" if table.name == table.view.everything.name else plain_name(table.name)


def _verb_of(ref: Ref) -> str:
    """Its last link, if that reads as a verb, such as “is part of”."""
    step = ref.steps[-1]
    if not (ref.is_thing and step.field.iri):
        return ""
    verb = as_verb(called(step.field.iri, ref.start.view))
    return f"{verb} (at any depth)" if verb and step.repeat else verb


class _Words:
    def __init__(self, labels: Mapping[str, str]) -> None:
        self._labels = labels

    def opening(self, selection: Selection) -> str:
        if selection.is_yes_or_no:
            groups = f", grouped by {self._all(selection.group)}" if selection.group else ""
            return f"Say whether there is any {noun_for(selection.root.start)}{groups}"
        return f"Show {self._columns(selection)}"

    def _columns(self, selection: Selection) -> str:
        def column(expression: Expression) -> str:
            if expression == Aggregate(Total.COUNT):
                return f"the count of {listed([self.value(table) for table in selection.tables])}"
            return self.value(expression)

        text = listed([column(expression) for expression in selection.show])
        if selection.is_distinct:
            text += ", without repeats"
        return f"{text}, for each of {self._all(selection.group)}" if selection.group else text

    def tests(self, selection: Selection) -> list[str]:
        return [self.test(condition) for condition in (*selection.where, *selection.having)]

    def closing(self, selection: Selection) -> str:
        parts = []
        if selection.order:
            ends = {False: "least", True: "greatest"}
            keys = (f"{self.value(key.by)}, {ends[key.is_descending]} first" for key in selection.order)
            parts.append(f"sort by {'; then by '.join(keys)}")
        if selection.offset:
            parts.append(f"skip {selection.offset:,}")
        if selection.limit is not None:
            groups = [part for part in selection.per if not isinstance(part, Constant)]
            within = f" for each of {self._all(groups)}" if groups else ""
            parts.append(
                f"keep the first {selection.limit:,}{within}{', with ties' if selection.per else ''}"
            )
        return "; ".join(parts)

    def inner(self, selection: Selection) -> str:
        text, tests = self._columns(selection), self.tests(selection)
        if tests:
            text += f", where {' and '.join(tests)}"
        closing = self.closing(selection)
        return f"({text}; {closing})" if closing else f"({text})"

    def _all(self, expressions: Sequence[Expression]) -> str:
        return listed([self.value(expression) for expression in expressions])

    def value(self, expression: Expression) -> str:
        match expression:
            case Ref():
                return self._ref(expression)
            case Constant(text, is_number):
                return text if is_number else f"“{one_line(text, 80)}”"
            case Aggregate(function, of, is_distinct):
                what = self.value(of) if of else "the rows"
                is_of_things = isinstance(of, Ref) and of.is_thing
                return (
                    f"{_TOTALS[function]} {what}{', each once' if is_distinct and not is_of_things else ''}"
                )
            case Call(function, arguments) if not function.isidentifier():
                return f"({f' {function} '.join(map(self.value, arguments))})"
            case Call(function, arguments):
                return f"the {function.lower()} of {self._all(arguments)}"
            case Case(condition, then, otherwise):
                rest = f", else {self.value(otherwise)}" if otherwise else ""
                return f"({self.value(then)} if {self.test(condition)}{rest})"
            case Subquery(selection, keys):
                return self.inner(selection) + (f" for {self._all(keys)}" if keys else "")

    def _ref(self, ref: Ref) -> str:
        if not ref.steps:
            return f"the {noun_for(ref.start)}"
        step, parent = ref.steps[-1], self._ref(ref.parent)
        if ref.steps[1:] and ref.start.view.is_of_members(step.field) and not step.field.is_inverse:
            return f"one of {parent}"
        if verb := _verb_of(ref):
            return (
                f"the {noun_for(ref.table)} that {verb} {parent}"
                if step.field.is_inverse
                else f"what {parent} {verb}"
            )
        name = called(step.field.iri, ref.start.view)
        if step.field.is_name or not step.field.iri:
            name = "name" if step.field.is_name else "value"
        if step.repeat:
            name += " (at any depth)"
        if step.field.is_inverse:
            return f"the {noun_for(ref.table)} whose {name} is {parent}"
        if step.language and not (step.language == ANY_LANGUAGE and step.field.is_name):
            name += " (in any language)" if step.language == ANY_LANGUAGE else f" (in {step.language})"
        if step.table and noun_for(step.table) not in name:
            name += f" ({noun_for(step.table)})"
        return f"the {name} of {parent}" if ref.parent.steps else f"{parent}'s {name}"

    def test(self, condition: Condition, *, is_negated: bool = False) -> str:
        verb = "is not" if is_negated else "is"
        match condition:
            case Not(inner):
                return self.test(inner, is_negated=not is_negated)
            case AllOf(parts) | AnyOf(parts):
                text = (" and " if isinstance(condition, AllOf) else " or ").join(map(self.test, parts))
                return f"it is not so that ({text})" if is_negated else f"({text})"
            case Compare(operator, left, right):
                names = _IN_TIME if getattr(left, "kind", None) is Kind.DATE else _COMPARISONS
                return f"{self.value(left)} {verb} {names[operator]}{self.value(right)}"
            case OneOf(Ref(field=Field(is_inverse=False)) as ref, terms) if _verb_of(ref) and not is_negated:
                return f"{self.value(ref.parent)} {_verb_of(ref)} {self._terms(terms)}"
            case OneOf(ref, terms):
                return f"{self.value(ref)} {verb} {self._terms(terms)}"
            case Like(text, pattern):
                return f"{self.value(text)} {verb} like “{one_line(pattern, 80)}”"
            case Present(value):
                return f"{self.value(value)} {'is missing' if is_negated else 'exists'}"
            case IsA(ref, table):
                return f"{self.value(ref)} {verb} of the class {noun_for(table)}"
            case Among(value, selection):
                return f"{self.value(value)} {verb} among {self.inner(selection)}"

    def _terms(self, terms: Sequence[Term]) -> str:
        texts = (self._labels.get(t.value) or local_name(t.value) if t.is_iri else t.value for t in terms)
        names = [f"“{one_line(text, 80)}”" for text in dict.fromkeys(texts)]
        more = f" or {len(names) - _TERMS_SHOWN} more" if len(names) > _TERMS_SHOWN else ""
        return " or ".join(names[:_TERMS_SHOWN]) + more
