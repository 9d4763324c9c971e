"""A selection's values and conditions as SPARQL expressions.

NULL is an unbound variable, or an error. NOT stands only on single tests, so false can stand for NULL.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import NUMBER, Term, is_well_formed, quoted
from triplescope.grounding.model.vocabulary import LANG_STRING, XSD, XSD_BOOLEAN, XSD_STRING
from triplescope.grounding.query import values
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.negation import is_about_none, refs_used, required_refs, with_joined_names
from triplescope.grounding.query.patterns import Patterns, Writer, block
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
    conjuncts,
    has_aggregate,
)
from triplescope.grounding.query.values import NULL, Value, as_text, is_number
from triplescope.grounding.sparql.writer import string_forms

NOTHING = "<urn:null>"
"""Stands for NULL in a join, where an unbound variable would match everything."""
FLIPPED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
FUNCTIONS = {
    **dict.fromkeys(("YEAR", "MONTH", "DAY", "DATE", "DECADE", "CENTURY"), (1, 1)),
    **dict.fromkeys(("ABS", "FLOOR", "CEIL", "NUMBER", "LANG", "LOWER", "UPPER", "LENGTH"), (1, 1)),
    **dict.fromkeys(("INTEGER", "PROPERTY"), (1, 1)),
    "ROUND": (1, 2),
    "SUBSTR": (2, 3),
    "COALESCE": (1, 9),
}
"""What a form can call, with the least and the most arguments of each."""
AS_STORED = "AS_STORED"
"""A function for front ends: its argument sorts in SPARQL's own order, and a thing not by its name."""
SORT_KEY = "SORT_KEY"
_DATE_PARTS = {"YEAR": values.year, "MONTH": values.month, "DAY": values.day, "DATE": values.calendar_date}
_YEARS = {"DECADE": 10, "CENTURY": 100}
_OF_TEXT = {"LOWER": "LCASE", "UPPER": "UCASE", "LENGTH": "STRLEN", "SUBSTR": "SUBSTR", "||": "CONCAT"}

Inner = Callable[[Selection], tuple[list[str], list[Value]]]
"""Compiles a selection within this one, to its lines and its columns."""


class Expressions:
    def __init__(self, writer: Writer, patterns: Patterns, inner: Inner) -> None:
        self._writer, self._patterns, self._inner = writer, patterns, inner
        self.runs_as_sql = writer.runs_as_sql
        self.known: dict[Expression, Value] = {}
        """What has been computed already, such as the keys and totals of a group."""
        self.joins: list[str] = []
        """The lines that the expressions so far need before them."""
        self.may_repeat = False
        """Whether one of `joins` can give a row twice."""

    def value(self, expression: Expression) -> Value:
        if expression in self.known:
            return self.known[expression]
        match expression:
            case Ref():
                return self._stored(expression)
            case Constant(text, True):
                return Value(text, Kind.NUMBER, is_certain=True)
            case Constant(text):
                return Value(quoted(text), Kind.TEXT, is_certain=True)
            case Call(function, arguments):
                return self._call(function, arguments)
            case Case(condition, then, otherwise):
                first = self.value(then)
                second = self.value(otherwise) if otherwise else Value(NULL, first.kind)
                code = f"IF(COALESCE({self.test(condition)}, false), {first.code}, {second.code})"
                return replace(
                    first, code=code, is_certain=False, properties=first.properties | second.properties
                )
            case Subquery():
                self.known[expression] = self._looked_up(expression)
                return self.known[expression]
        raise BadInput(f"{expression.function} cannot stand in WHERE or within another total. Use HAVING.")

    def sort_key(self, value: Value) -> Value:
        if value.is_sortable or value.kind is Kind.LINK:
            return value
        if value.kind is Kind.NUMBER:
            return self.number(value)
        if value.kind is Kind.DATE:
            return replace(self.strict(values.date_order(value), value), is_sortable=True)
        code = f"LCASE({as_text(value)})"
        self._writer.sorted_texts |= value.properties
        accents = self._writer.view.accents
        accented: defaultdict[str, str] = defaultdict(str)
        for letter in sorted({letter for iri in value.properties for letter in accents.get(iri, "")}):
            accented[normalized_name(letter)] += letter
        for plain, letters in accented.items():
            if plain != letters:
                # Without STR, Virtuoso forgets from one function to the next that the text is Unicode.
                code = f"STR({code})" if self.runs_as_sql else code
                code = f'REPLACE({code}, "[{letters}]", "{plain}")'
        return Value(code, Kind.TEXT, is_certain=value.is_certain, is_sortable=True)

    def strict(self, result: Value, *arguments: Value) -> Value:
        """NULL if an argument is. Virtuoso would stop at a missing date, or take a missing text as empty."""
        tests = dict.fromkeys(is_present(value) for value in arguments if not value.is_certain)
        if not (self.runs_as_sql and tests) or result.is_variable():
            return result
        return replace(result, code=f"IF({' && '.join(tests)}, {result.code}, {NULL})")

    def number(self, value: Value) -> Value:
        number = values.as_number(value)
        if not self.runs_as_sql or value.kind is Kind.DATE or number is value:
            return number
        # Virtuoso stops at a text that is no number.
        test = f"REGEX({as_text(value)}, {quoted(f'^({NUMBER})$')})"
        return replace(number, code=f"IF({test}, {number.code}, {NULL})")

    def by_value(self, value: Value) -> Value:
        """Such that equal numbers or booleans are one term, however each is stored."""
        if value.facts.datatypes == {XSD_BOOLEAN} and value.is_variable() and not self.runs_as_sql:
            return replace(value, code=f"COALESCE(xsd:boolean({value.code}), {value.code})")
        if value.kind is not Kind.NUMBER or not values.may_spell_a_number_twice(value.facts):
            return value
        number = self.number(replace(value, facts=replace(value.facts, has_strays=True)))
        return replace(value, code=f"COALESCE({number.code}, {value.code})")

    def _stored(self, ref: Ref) -> Value:
        variable, is_certain = self._patterns.variable(ref), self._patterns.is_certain(ref)
        if ref.field is None:
            return Value(variable, Kind.LINK, is_certain=is_certain)
        facts = ref.field.facts
        if self.runs_as_sql and XSD + "gYear" in facts.datatypes:
            facts = replace(facts, has_strays=True)  # Virtuoso keeps a negative year as text.
        return Value(variable, ref.kind, facts, is_certain, frozenset({ref.field.iri} - {""}))

    def _call(self, function: str, arguments: Sequence[Expression]) -> Value:
        if function == "PROPERTY":
            if not (isinstance(ref := arguments[0], Ref) and ref.field and not ref.field.iri):
                raise BadInput("PROPERTY takes the column “anything”, as in PROPERTY(Book.anything).")
            return Value(self._patterns.variable(ref, "property"), Kind.LINK)
        given = [self.value(argument) for argument in arguments]
        first = replace(given[0], properties=frozenset().union(*(value.properties for value in given)))
        if function == AS_STORED:
            return replace(first, is_sortable=True)
        if function == SORT_KEY and first.kind is Kind.LINK:
            return Value(as_text(first), Kind.TEXT, is_sortable=True)
        if function == SORT_KEY:
            return self.sort_key(first)
        if function == "COALESCE":
            code = f"COALESCE({', '.join(value.code for value in given)})"
            datatypes = frozenset().union(*(value.facts.datatypes for value in given))
            has_strays = any(value.facts.has_strays or value.kind is not first.kind for value in given)
            facts = replace(first.facts, datatypes=datatypes, has_strays=has_strays, range=None)
            return replace(first, code=code, facts=facts, is_certain=any(v.is_certain for v in given))
        if function in _DATE_PARTS:
            return self.strict(_DATE_PARTS[function](first), first)
        if function == "LANG":
            return Value(f"LCASE(LANG({first.code}))", Kind.TEXT)
        if function in _OF_TEXT:
            texts = [as_text(value) for value in given] if function == "||" else [as_text(first)]
            codes = ", ".join([*texts, *(self.number(value).code for value in given[len(texts) :])])
            kind = Kind.NUMBER if function == "LENGTH" else Kind.TEXT
            result = Value(f"{_OF_TEXT[function]}({codes})", kind, properties=first.properties)
            return self.strict(result, *given) if function in ("||", "SUBSTR") else result
        return self._arithmetic(function, given)

    def _arithmetic(self, function: str, given: list[Value]) -> Value:
        if function in _YEARS:
            years, year = _YEARS[function], self.strict(values.year(given[0]), given[0])
            code = f"(xsd:integer(FLOOR({year.code} / {years}.0)) * {years})"
            return Value(code, Kind.NUMBER)
        numbers = [self.number(value) for value in given]
        codes = [number.code for number in numbers]
        if function == "/":
            return Value(self.quotient(*codes), Kind.NUMBER)
        if function == "ROUND":
            return self._rounded(*codes)
        if function == "NUMBER":
            return numbers[0]
        if function == "INTEGER":
            return Value(f"xsd:integer({codes[0]})", Kind.NUMBER)
        code = f"({codes[0]} {function} {codes[1]})" if len(codes) > 1 else f"{function}({codes[0]})"
        return Value(code, Kind.NUMBER, is_certain=all(number.is_certain for number in numbers))

    def _rounded(self, number: str, digits: str = "0") -> Value:
        if not digits.isdecimal() or int(digits) > 12:
            raise BadInput("ROUND takes from 0 to 12 digits, as in ROUND(Book.price, 2).")
        scale = 10 ** int(digits)
        scaled = f"{number} * {scale}" if scale > 1 else number
        # SQL rounds a half away from zero, and SPARQL rounds it up.
        code = f"(ROUND(ABS({scaled})) * IF({number} < 0, -1, 1))"
        return Value(self.quotient(code, str(scale)) if scale > 1 else code, Kind.NUMBER)

    def quotient(self, dividend: str, divisor: str) -> str:
        # Virtuoso rounds a quotient of integers down, and stops at a division by zero.
        code = f"(1.0 * {dividend} / {divisor})" if self._writer.is_remote else f"({dividend} / {divisor})"
        if is_number(divisor) and float(divisor):
            return code
        return f"IF({divisor} = 0, {NULL}, {code})"

    def filters(self, conditions: Iterable[Condition]) -> list[str]:
        """For conditions that must all hold. The patterns already see to those that ask for a value."""
        lines = []
        for condition in conditions:
            match condition:
                case Present() | AnyOf() if self._always_holds(condition):
                    pass
                case Among(Ref() as ref, selection) if ref.is_thing and self.value(ref).is_certain:
                    self.joins += self._set_of(selection, self.value(ref), self.value(ref).code)
                case _:
                    test = self.test(condition)
                    lines.append(f"FILTER {test}" if test.startswith("NOT EXISTS") else f"FILTER({test})")
        return lines

    def _always_holds(self, condition: Condition) -> bool:
        if isinstance(condition, AnyOf):
            return any(map(self._always_holds, condition.conditions))
        return isinstance(condition, Present) and self.value(condition.value).is_certain

    def test(self, condition: Condition) -> str:
        """True where the condition is. Where that is NULL, it is false or an error."""
        match condition:
            case AllOf(parts) | AnyOf(parts):
                operator = " && " if isinstance(condition, AllOf) else " || "
                return f"({operator.join(map(self.test, parts))})"
            case Not():
                return self._negated(condition)
            case Compare(operator, left, right):
                return self._guarded(condition, self._compared(operator, left, right))
            case OneOf():
                return self._is_one_of(condition)
            case Like(text, pattern):
                return _like(self.value(text), pattern)
            case Present(expression):
                return is_present(self.value(expression))
            case IsA(ref, table):
                value = self.value(ref)
                return _if_present(value, self._writer.is_instance(value.code, table))
            case Among(expression, selection):
                value, found = self.value(expression), self._writer.variable("found")
                self.joins += block("OPTIONAL", self._set_of(selection, value, self._joined_on(value), found))
                return f"BOUND({found})"

    def _negated(self, negation: Not) -> str:
        inner = negation.condition
        if is_about_none(negation, self._patterns.nodes):
            return self._none_meets(inner)
        match inner:
            case AllOf(parts):
                return self.test(AnyOf(tuple(map(Not, parts))))
            case AnyOf(parts):
                return self.test(AllOf(tuple(map(Not, parts))))
            case Not(condition):
                return self.test(condition)
            case OneOf(tested) | Like(tested) | IsA(tested) | Among(tested):
                return _if_present(self.value(tested), f"!({self.test(inner)})")
            case Compare(operator, left, right):
                return self._guarded(inner, f"!({self._compared(operator, left, right)})")
        return f"!{self.test(inner)}"

    def _guarded(self, comparison: Compare, test: str) -> str:
        """Virtuoso takes >= for “not <”, which is then true of NULL."""
        for side in (comparison.left, comparison.right) if self.runs_as_sql else ():
            test = _if_present(self.value(side), test)
        return test

    def _none_meets(self, inner: Condition) -> str:
        match inner:
            case Present(Ref(is_thing=False) as ref) if not ref.steps[-1].language:
                inner = Present(ref.with_last(language=ANY_LANGUAGE))  # There is no need to find the best.
        conditions = with_joined_names(conjuncts(inner))
        used = refs_used(conditions, self._patterns.nodes)
        patterns = Patterns(self._writer, used, required_refs(conditions, used), self._patterns)
        within = Expressions(self._writer, patterns, self._inner)
        filters = within.filters(conditions)
        lines = [*patterns.lines(used), *within.joins, *filters]
        starts = (ref.parent for ref in patterns.nodes if ref.steps and not patterns.is_outer(ref))
        # An unbound variable would match anything.
        guards = dict.fromkeys(
            f"!BOUND({patterns.variable(start)}) || "
            for start in starts
            if patterns.is_outer(start) and not patterns.is_certain(start)
        )
        test = "\n".join(block("NOT EXISTS", lines))
        return f"({''.join(guards)}{test})" if guards else test

    def _is_one_of(self, condition: OneOf) -> str:
        value = self.value(condition.ref)
        if condition.via is None:
            return self._one_of(value.code, condition.terms)
        owner = self.value(condition.ref.owner).code
        if not condition.via:
            return _if_present(value, self._one_of(owner, condition.terms))
        path = "/".join(self._writer.iri(step.field.iri) for step in condition.via)
        text = self._writer.variable("text")
        lines = [f"{owner} {path} {text} .", f"FILTER({self._one_of(text, condition.terms)})"]
        if len(texts := self.spellings(condition.terms)) == 1:
            lines = [f"{owner} {path} {texts[0]} ."]
        return _if_present(value, "\n".join(block("EXISTS", lines)))

    def _one_of(self, code: str, terms: Sequence[Term]) -> str:
        if not terms:
            return f"!sameTerm({code}, {code})"
        # IN is an error between unlike literals, but Virtuoso's sameTerm is never true of a string.
        if self.runs_as_sql or all(term.is_iri for term in terms):
            return f"{code} IN ({', '.join(self.spellings(terms))})"
        return f"({' || '.join(f'sameTerm({code}, {form})' for form in self.spellings(terms))})"

    def spellings(self, terms: Iterable[Term]) -> list[str]:
        found = []
        for term in terms:
            is_plain = term.kind == "literal" and not (term.datatype or term.language)
            if is_plain and self._writer.is_remote:
                found += string_forms(term.value)
            elif term.datatype == XSD_BOOLEAN and is_well_formed(term) and not self._writer.is_remote:
                is_true = term.value in ("true", "1")
                found += ("true", '"1"^^xsd:boolean') if is_true else ("false", '"0"^^xsd:boolean')
            else:
                found.append(self._writer.prefixes.write(term))
        return found

    def _compared(self, operator: str, left: Expression, right: Expression) -> str:
        if isinstance(left, Constant) and not isinstance(right, Constant):
            return self._compared(FLIPPED[operator], right, left)
        if isinstance(right, Constant):
            return self._compared_with(operator, self.value(left), right)
        first, second = self.value(left), self.value(right)
        kinds = {first.kind, second.kind}
        if Kind.LINK in kinds:
            if operator != "=":
                raise BadInput(f"Things cannot be compared with {operator}. Compare one of their fields.")
            return f"sameTerm({first.code}, {second.code})"
        if Kind.DATE in kinds:
            key = values.common_date_key(first, second)
            return f"{self.strict(key(first), first).code} {operator} {self.strict(key(second), second).code}"
        if Kind.NUMBER in kinds:
            return f"{self.number(first).code} {operator} {self.number(second).code}"
        if operator == "=":
            return f"{as_text(first)} = {as_text(second)}"
        return f"{self.sort_key(first).code} {operator} {self.sort_key(second).code}"

    def _compared_with(self, operator: str, value: Value, constant: Constant) -> str:
        text = constant.text
        if value.kind is Kind.DATE:
            return self.strict(
                Value(values.compare_with_period(operator, value, text), Kind.TEXT), value
            ).code
        if is_number(text) and (value.kind is Kind.NUMBER or (constant.is_number and operator != "=")):
            return f"{self.number(value).code} {operator} {text.removesuffix('.')}"
        if operator == "=":
            return f"{as_text(value)} = {quoted(text)}"
        if value.kind is not Kind.TEXT:
            raise BadInput(f"“{one_line(text, 40)}” is not a number, so {operator} cannot compare it here.")
        key = self.sort_key(replace(value, is_sortable=False)).code
        plain = "".join(normalized_name(letter) or letter for letter in text.lower())
        return f"{key} {operator} {quoted(plain)}"

    def _join_key(self, value: Value, like: Value) -> str:
        """A term that is the same for equal values. `like` is the outer one of the two that are joined."""
        if like.kind is Kind.LINK:
            return value.code
        if like.kind is Kind.TEXT or value.kind is Kind.LINK:
            return as_text(value)
        if like.kind is Kind.NUMBER:
            return f"xsd:double({self.number(value).code})"
        if values.has_time(like):
            return f'({self.strict(values.moment(value), value).code} - "2000-01-01T00:00:00Z"^^xsd:dateTime)'
        return self.strict(values.day_number(value), value).code

    def _joined_on(self, value: Value, taken: Sequence[str] = ()) -> str:
        """A subquery can bind each variable only once, so one that is `taken` is copied."""
        if value.kind is Kind.LINK and value.is_certain and value.is_variable() and value.code not in taken:
            return value.code
        variable = self._writer.variable("key")
        self.joins.append(f"BIND(COALESCE({self._join_key(value, value)}, {NOTHING}) AS {variable})")
        return variable

    def _keyed(self, columns: Sequence[Value], outer: Sequence[Value], variables: Sequence[str]) -> list[str]:
        lines = []
        for column, like, variable in zip(columns, outer, variables, strict=False):
            lines.append(f"BIND({self._join_key(column, like)} AS {variable}) FILTER(BOUND({variable}))")
        return lines

    def _set_of(self, selection: Selection, like: Value, variable: str, flag: str = "") -> list[str]:
        """A subquery that binds the variable to each of a selection's values."""
        lines, columns = self._inner(selection)
        head = f"SELECT DISTINCT {variable} (true AS {flag})" if flag else f"SELECT DISTINCT {variable}"
        return block("", block(f"{head} WHERE", block("", lines) + self._keyed(columns, [like], [variable])))

    def _looked_up(self, subquery: Subquery) -> Value:
        selection, outer = subquery.selection, [self.value(key) for key in subquery.keys]
        variables: list[str] = []
        for value in outer:
            variables.append(self._joined_on(value, variables))
        lines, columns = self._inner(selection)
        if variables:
            head = f"SELECT {' '.join(variables)} {columns[-1].code} WHERE"
            lines = block(head, block("", lines) + self._keyed(columns, outer, variables))
        is_one_row = selection.is_grouped and len(selection.group) == len(outer)
        is_bare = not (outer or selection.having or selection.offset or selection.limit == 0)
        is_sure = is_one_row and is_bare and all(map(has_aggregate, selection.show))
        self.joins += block("" if is_sure else "OPTIONAL", lines)
        self.may_repeat |= not (is_one_row or selection.limit == 1)
        last = selection.show[-1]
        if isinstance(last, Aggregate) and last.function is Total.COUNT and is_one_row:
            return Value(f"COALESCE({columns[-1].code}, 0)", Kind.NUMBER, is_certain=True)
        return replace(columns[-1], is_certain=False)


def is_present(value: Value) -> str:
    if value.is_variable():
        return f"BOUND({value.code})"
    return f"COALESCE(sameTerm({value.code}, {value.code}), false)"


def _if_present(value: Value, test: str) -> str:
    return test if value.is_certain else f"({is_present(value)} && {test})"


def _like(value: Value, pattern: str) -> str:
    datatypes = value.facts.datatypes
    is_string = value.is_variable() and datatypes and datatypes <= {XSD_STRING, LANG_STRING}
    text = value.code if is_string and not value.facts.has_strays else as_text(value)
    parts = re.findall(r"\\.|.", pattern.lower(), re.DOTALL)
    middle = parts[1:-1]
    if len(parts) > 2 and parts[0] == parts[-1] == "%" and {"%", "_"}.isdisjoint(middle):
        return f"CONTAINS(LCASE({text}), {quoted(''.join(part[-1] for part in middle))})"
    wildcards = {"%": ".*", "_": "."}
    regex = "".join(
        wildcards.get(part) or re.sub(r"[\\.?*+{}()\[\]^$|]", r"\\\g<0>", part[-1]) for part in parts
    )
    return f'REGEX(LCASE({text}), {quoted(f"^{regex}$")}, "s")'
