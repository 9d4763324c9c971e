"""Reading a form's values and conditions."""

from abc import ABC, abstractmethod
from dataclasses import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.names import Names, Scope
from triplescope.grounding.form.subqueries import ONE, among, compared, exists, scalar
from triplescope.grounding.form.tokens import Tokens
from triplescope.grounding.query.expressions import FUNCTIONS
from triplescope.grounding.query.selection import (
    Aggregate,
    AllOf,
    AnyOf,
    Call,
    Case,
    Compare,
    Condition,
    Constant,
    Expression,
    Like,
    Not,
    Present,
    Ref,
    Selection,
    Total,
)
from triplescope.grounding.query.values import is_number

_COMPARISONS = {"=": "=", "==": "=", "!=": "=", "<>": "=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_TESTS = frozenset({*_COMPARISONS, "IS", "IN", "LIKE", "ILIKE", "BETWEEN", "NOT"})
_AFTER_VALUE = (
    *("AS", "FROM", "JOIN", "INNER", "LEFT", "WHERE", "AND", "OR", "GROUP", "HAVING", "ORDER", "ASC", "DESC"),
    *("LIMIT", "OFFSET", "PER", "WHEN", "THEN", "ELSE", "END", "UNION", "EXCEPT", "INTERSECT"),
)
OPERATORS = ("+", "-", "*", "/", "||")
_SYNONYMS = {
    **dict.fromkeys(("GROUP_CONCAT", "STRING_AGG", "ARRAY_AGG"), "LIST"),
    "IFNULL": "COALESCE",
    "LCASE": "LOWER",
    "UCASE": "UPPER",
    "LEN": "LENGTH",
    "SUBSTRING": "SUBSTR",
    "CEILING": "CEIL",
    "LANGUAGE": "LANG",
}
_STRFTIME = {"%Y": "YEAR", "%m": "MONTH", "%d": "DAY", "%Y-%m-%d": "DATE"}
_CASTS = {
    **dict.fromkeys(("INT", "INTEGER", "BIGINT"), "INTEGER"),
    **dict.fromkeys(("REAL", "FLOAT", "DOUBLE", "DECIMAL", "NUMERIC"), "NUMBER"),
    "DATE": "DATE",
}
_ARGUMENTS = {**FUNCTIONS, "CONCAT": (2, 20), "NULLIF": (2, 2)}
_ZERO = Constant("0", is_number=True)
_NO_TODAY = "A form does not know today's date. Write the date, as in '2024-05-31'."


class ExpressionParser(ABC):
    def __init__(self, tokens: Tokens, names: Names) -> None:
        self.tokens, self.names = tokens, names
        self.scope = Scope()

    @abstractmethod
    def inner_select(self) -> tuple[Selection, Scope]:
        """A SELECT in brackets, of which the opening one has been read."""

    def condition(self) -> Condition:
        options = self.tokens.listed(self._conjunction, "OR")
        return AnyOf(options) if len(options) > 1 else options[0]

    def _conjunction(self) -> Condition:
        parts = self.tokens.listed(self._test, "AND")
        return AllOf(parts) if len(parts) > 1 else parts[0]

    def _test(self) -> Condition:
        tokens = self.tokens
        if tokens.take("NOT"):
            return Not(self._test())
        if tokens.take("EXISTS"):
            tokens.expect("(")
            return exists(*self.inner_select())
        if self._is_at_bracketed_condition():
            tokens.expect("(")
            condition = self.condition()
            tokens.expect(")")
            return condition
        left = self.expression()
        if tokens.next not in _TESTS:
            return Compare("=", left, Constant("true"))
        if tokens.take("IS"):
            is_negated = bool(tokens.take("NOT"))
            if tokens.take("NULL"):
                return Present(left) if is_negated else Not(Present(left))
            test: Condition = Compare("=", left, self.expression())
            return AnyOf((Not(test), Not(Present(left)))) if is_negated else test
        is_negated = bool(tokens.take("NOT")) or tokens.next in ("!=", "<>")
        test = self._predicate(left)
        return Not(test) if is_negated else test

    def _is_at_bracketed_condition(self) -> bool:
        """Brackets hold a value if an operator follows them."""
        tokens, start = self.tokens, self.tokens.place
        if not tokens.take("("):
            return False
        tokens.skip_to()
        following, tokens.place = tokens.peek(1), start
        return following not in _TESTS and following not in OPERATORS

    def _predicate(self, left: Expression) -> Condition:
        tokens = self.tokens
        if tokens.take("LIKE", "ILIKE"):
            return Like(left, _pattern(self._value()))
        if tokens.take("BETWEEN"):
            low = self._value()
            tokens.expect("AND")
            return AllOf((Compare(">=", left, low), Compare("<=", left, self._value())))
        if tokens.take("IN"):
            tokens.expect("(")
            if tokens.next == "SELECT":
                return among(left, *self.inner_select())
            options = tuple(Compare("=", left, option) for option in tokens.listed(self._value))
            tokens.expect(")")
            return AnyOf(options) if len(options) > 1 else options[0]
        operator = _COMPARISONS.get(tokens.take(*_COMPARISONS)) or tokens.fail("a comparison")
        if tokens.next in ("ALL", "ANY", "SOME") and tokens.peek(1) == "(":
            raise BadInput(f"A form cannot say {tokens.next}. Compare with MIN or MAX, or use IN.")
        return compared(operator, left, self._value())

    def _value(self) -> Expression:
        """Double quotes hold a name in SQL, but models put text in them too. As in SQLite, a column wins."""
        tokens = self.tokens
        if (
            tokens.next.startswith('"')
            and tokens.peek(1) != "."
            and not self.scope.has_column(tokens.next_word)
        ):
            return Constant(tokens.text())
        return self.expression()

    def value_or_test(self) -> Expression:
        """A condition in a value's place is 1 or 0."""
        start = self.tokens.place
        if self.tokens.next not in ("NOT", "EXISTS"):
            found = self.expression()
            if self.tokens.next not in _TESTS:
                return found
        self.tokens.place = start
        condition = self.condition()
        return Case(condition, ONE, Case(Not(condition), _ZERO))

    def expression(self) -> Expression:
        found = self._product()
        while operator := self.tokens.take("+", "-", "||"):
            found = Call(operator, (found, self._product()))
        return found

    def _product(self) -> Expression:
        found = self._operand()
        while operator := self.tokens.take("*", "/"):
            found = Call(operator, (found, self._operand()))
        return found

    def _operand(self) -> Expression:
        tokens = self.tokens
        if tokens.take("("):
            if tokens.next == "SELECT":
                return scalar(*self.inner_select())
            found = self.value_or_test()
            tokens.expect(")")
            return found
        if tokens.take("-"):
            if is_number(tokens.next):
                return Constant(f"-{tokens.advance()}", is_number=True)
            return Call("-", (_ZERO, self._operand()))
        if constant := self._constant():
            return constant
        if tokens.take("CASE"):
            return self._case(None if tokens.next == "WHEN" else self.expression())
        if tokens.is_word() and tokens.peek(1) == "(":
            name = tokens.advance().upper()
            tokens.expect("(")
            found = self._call(_SYNONYMS.get(name, name))
            tokens.expect(")")
            if tokens.next in ("OVER", "FILTER"):
                raise BadInput(_no_function(tokens.next))
            return found
        return self._path()

    def _constant(self) -> Constant | None:
        tokens = self.tokens
        if tokens.next in ("DATE", "TIMESTAMP") and tokens.peek(1).startswith("'"):
            tokens.advance()
        if is_number(tokens.next):
            return Constant(tokens.advance(), is_number=True)
        if truth := tokens.take("TRUE", "FALSE"):
            return Constant(truth.lower())
        if tokens.next == "NULL":
            raise BadInput("Nothing equals NULL. Write IS NULL or IS NOT NULL.")
        if tokens.next in ("CURRENT_DATE", "CURRENT_TIMESTAMP"):
            raise BadInput(_NO_TODAY)
        return Constant(tokens.text()) if tokens.next.startswith("'") else None

    def _case(self, subject: Expression | None) -> Case:
        tokens = self.tokens
        tokens.expect("WHEN")
        condition = Compare("=", subject, self._value()) if subject else self.condition()
        tokens.expect("THEN")
        then = self._value()
        if tokens.next == "WHEN":
            return Case(condition, then, self._case(subject))
        otherwise = self._value() if tokens.take("ELSE") and not tokens.take("NULL") else None
        tokens.expect("END")
        return Case(condition, then, otherwise)

    def _call(self, name: str) -> Expression:
        tokens = self.tokens
        if name in Total.__members__:
            return self._aggregate(Total(name))
        if name == "CAST":
            value = self.expression()
            tokens.expect("AS")
            function = _CASTS.get(tokens.next)
            tokens.skip_to()
            return Call(function, (value,)) if function else value
        if name == "EXTRACT":
            name = tokens.word("a part of a date").upper()
            tokens.expect("FROM")
        elif name in ("STRFTIME", "DATE_PART"):
            part = tokens.text()
            tokens.expect(",")
            if part == "%Y-%m":
                return Call("SUBSTR", (self._call("DATE"), ONE, Constant("7", is_number=True)))
            name = _STRFTIME.get(part, part.upper() if name == "DATE_PART" else f"STRFTIME('{part}')")
        if name == "TRANSITIVE":
            return _transitive(self._path())
        if name not in _ARGUMENTS:
            raise BadInput(_no_function(name))
        if tokens.next == "'NOW'":
            raise BadInput(_NO_TODAY)
        arguments, (least, most) = tokens.listed(self.expression), _ARGUMENTS[name]
        if not least <= len(arguments) <= most:
            raise BadInput(f"{name} does not take {len(arguments)} arguments.")
        if name == "NULLIF":
            return Case(Not(Compare("=", *arguments)), arguments[0])
        return Call("||" if name == "CONCAT" else name, arguments)

    def _aggregate(self, function: Total) -> Aggregate:
        tokens = self.tokens
        is_distinct = bool(tokens.take("DISTINCT"))
        if function is Total.COUNT and tokens.take("*", "1"):
            return Aggregate(function)
        argument = self.value_or_test()
        if function is Total.LIST and tokens.take(",", "SEPARATOR"):
            tokens.text()
        return Aggregate(function, argument, is_distinct)

    def _path(self) -> Expression:
        tokens, scope = self.tokens, self.scope
        name = tokens.word("a column")
        has_more = tokens.next == "."
        if not has_more and name.upper() in scope.columns:
            return scope.columns[name.upper()]
        ref = self._marked(self.names.start(scope, name, has_more=has_more))
        while tokens.next == "." and tokens.peek(1) != "*":
            tokens.advance()
            is_inverse = bool(tokens.take("^"))
            ref = self._marked(self.names.follow(ref, tokens.word("a field"), is_inverse=is_inverse))
        return ref

    def _marked(self, ref: Ref) -> Ref:
        """With the language or the repetition that follows a field's name."""
        tokens = self.tokens
        if ref.steps and tokens.next.startswith("@") and len(tokens.next) > 1:
            return ref.with_last(language=tokens.advance()[1:].lower())
        # A sign with no operand after it is no arithmetic.
        is_last = tokens.peek(1) in ("", ".", ",", ")", ";", *_AFTER_VALUE, *_TESTS)
        if ref.steps and ref.is_thing and tokens.next in ("+", "*") and is_last:
            return ref.with_last(repeat=tokens.advance())
        return ref


def _pattern(value: Expression) -> str:
    match value:
        case Constant(text):
            return text
        case Call("LOWER" | "UPPER" | "||", arguments):
            return "".join(map(_pattern, arguments))
    raise BadInput("LIKE takes a text in quotes, and no column. To compare two columns, use =.")


def _transitive(path: Expression) -> Ref:
    if not (isinstance(path, Ref) and path.owner.steps):
        raise BadInput("TRANSITIVE takes a link, as in TRANSITIVE(Concept.broader).")
    repeated = path.owner.with_last(repeat="+")
    return replace(repeated, steps=(*repeated.steps, *path.steps[len(repeated.steps) :]))


def _no_function(name: str) -> str:
    if name in ("OVER", "ROW_NUMBER", "RANK", "DENSE_RANK"):
        return "A form has no window functions. For the top of each group, write LIMIT 1 PER a column."
    if name == "FILTER":
        return "A form cannot say FILTER. Write COUNT(CASE WHEN … THEN 1 END)."
    return f"A form has no function {one_line(name, 40)}. It has {', '.join([*Total, *FUNCTIONS])}."
