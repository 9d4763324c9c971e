"""Reading a form. It looks like SQL, which small models know well, but its joins are left to code.

A model that is not held to the grammar writes aliases and ON clauses too; they are read and set aside.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn, TypeVar

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import similarity
from triplescope.grounding.common.text import one_line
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
)
from triplescope.grounding.form.view import FormClass, View

MAX_TOKENS = 400
MAX_NESTING = 12
AGGREGATES = ("COUNT", "SUM", "AVG", "MIN", "MAX")
_COMPARISONS = {"=": "=", "==": "=", "!=": "!=", "<>": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_JOIN_WORDS = ("INNER", "LEFT", "RIGHT", "OUTER", "CROSS", "FULL")
_CLAUSES = (
    "WHERE",
    "GROUP",
    "HAVING",
    "ORDER",
    "LIMIT",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "JOIN",
    "ON",
    "FROM",
)
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|\d+(?:\.\d+)?|\w+|[<>!=]=|<>|[^\s`]""")
_Item = TypeVar("_Item")


def parse_form(text: str, view: View) -> Form:
    start = re.search(r"\b(SELECT|ASK)\b", text, re.IGNORECASE)
    tokens = _TOKEN.findall(text[start.start() :].partition("```")[0].strip().rstrip(";")) if start else []
    if not tokens:
        raise BadInput("A form starts with SELECT, or with ASK for a yes or a no.")
    depth, deepest = 0, 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        deepest = max(deepest, depth)
    if len(tokens) > MAX_TOKENS or deepest > MAX_NESTING:
        raise BadInput(
            f"A form has at most {MAX_TOKENS} words and signs, and {MAX_NESTING} levels of brackets."
        )
    parser = _Parser(tokens, view)
    form = parser.form()
    if parser.next not in ("", ";"):
        parser.fail("the end")
    return form


class _Parser:
    def __init__(self, tokens: list[str], view: View) -> None:
        self._tokens, self._view, self._at = tokens, view, 0
        self._aliases: dict[str, FormClass] = {}
        self._columns: dict[str, Expression] = {}
        self._tables: list[FormClass] = []

    @property
    def next(self) -> str:
        return self._peek(0)

    def fail(self, expected: str) -> NoReturn:
        found = f"“{one_line(self._tokens[self._at], 40)}”" if self.next else "nothing more"
        raise BadInput(f"The form has {found} where {expected} should be.")

    def _peek(self, ahead: int) -> str:
        return "".join(self._tokens[self._at + ahead : self._at + ahead + 1]).upper()

    def _take(self, *options: str) -> str:
        taken = self.next if self.next in options else ""
        self._at += bool(taken)
        return taken

    def _expect(self, token: str) -> None:
        if not self._take(token):
            self.fail(token)

    def _word(self, what: str) -> str:
        if not re.fullmatch(r'[^\W\d]\w*|"[^"]+"', self.next):
            self.fail(what)
        self._at += 1
        return self._tokens[self._at - 1].strip('"')

    def _listed(self, item: Callable[[], _Item], separator: str = ",") -> tuple[_Item, ...]:
        found = [item()]
        while self._take(separator):
            found.append(item())
        return tuple(found)

    def form(self) -> Form:
        form = self._select()
        while operator := self._take("UNION", "EXCEPT", "INTERSECT"):
            self._take("ALL")
            form = _combined(operator, form, self._select())
        return form

    def _select(self) -> Form:
        is_ask, outer = self._take("ASK", "SELECT") == "ASK", self._tables
        is_distinct = bool(self._take("DISTINCT"))
        # The names in the columns are those that FROM brings in, so it is read first.
        columns_at = self._at
        self._skip_to("FROM")
        self._expect("FROM")
        self._tables = self._from()
        rest_at, self._at = self._at, columns_at
        root = self._tables[0]
        show = [part for own in self._listed(self._column) for part in own] if self.next != "FROM" else []
        if self.next != "FROM":
            self.fail("a comma or FROM")
        self._at = rest_at
        form = Form(root, tuple(show) or (Ref(root),), tuple(self._tables[1:]))
        form = self._clauses(replace(form, is_distinct=is_distinct, is_yes_or_no=is_ask))
        self._tables = outer
        return form

    def _skip_to(self, *words: str) -> None:
        depth = 0
        while self.next and (depth or self._tokens[self._at - 1] == "." or self.next not in (*words, ")")):
            depth += (self.next == "(") - (self.next == ")")
            self._at += 1

    def _from(self) -> list[FormClass]:
        tables = []
        while True:
            name = self._word("a table")
            tables.append(
                self._view.named(name) or _no_such("table", name, [c.name for c in self._view.classes])
            )
            if self._take("AS") or (self.next.isidentifier() and self.next not in (*_CLAUSES, *_JOIN_WORDS)):
                self._aliases[self._word("an alias").upper()] = tables[-1]
            if self._take("ON"):
                self._skip_to(*_CLAUSES, *_JOIN_WORDS)
            while self._take(*_JOIN_WORDS):
                pass
            if not self._take("JOIN", ","):
                return list(dict.fromkeys(tables))

    def _clauses(self, form: Form) -> Form:
        if self._take("WHERE"):
            form = replace(form, where=conjuncts(self._condition()))
        if self._take("GROUP"):
            self._expect("BY")
            keys = self._listed(self._expression)
            form = replace(form, group=tuple(key for key in keys if isinstance(key, Ref)))
        if self._take("HAVING"):
            form = replace(form, having=conjuncts(self._condition()))
        if self._take("ORDER"):
            self._expect("BY")
            order = self._listed(lambda: SortKey(self._expression(), self._take("ASC", "DESC") == "DESC"))
            form = replace(form, order=order)
        if self._take("LIMIT"):
            form = replace(form, limit=self._count(), offset=self._count() if self._take("OFFSET") else 0)
        return form

    def _count(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.next):
            self.fail("a whole number")
        return int(self._take(self.next))

    def _column(self) -> list[Expression]:
        if self._take("*"):
            root = self._tables[0]
            return [Ref(root), *(Ref(root, (own,)) for own in root.fields.values() if not own.is_many)]
        value = self._expression()
        if self._take("AS"):
            self._columns[self._word("a name").upper()] = value
        return [value]

    def _condition(self) -> Condition:
        parts = self._listed(self._conjunction, "OR")
        return parts[0] if len(parts) == 1 else AnyOf(parts)

    def _conjunction(self) -> Condition:
        parts = self._listed(self._negation, "AND")
        return parts[0] if len(parts) == 1 else AllOf(parts)

    def _negation(self) -> Condition:
        if self._take("NOT"):
            return Not(self._negation())
        if self._take("EXISTS"):
            inner = self._expression()
            if not isinstance(inner, Form):
                self.fail("a SELECT")
            return AllOf((Present(Ref(inner.root)), *inner.where))
        if self.next == "(" and self._peek(1) != "SELECT" and self._closes_a_condition():
            self._expect("(")
            condition = self._condition()
            self._expect(")")
            return condition
        return self._test(self._expression())

    def _closes_a_condition(self) -> bool:
        """Brackets hold either a condition, or a sum that a condition starts with."""
        start, self._at = self._at, self._at + 1
        self._skip_to()
        after, self._at = self._peek(1), start
        return after not in (*_COMPARISONS, "+", "-", "*", "/", "BETWEEN")

    def _test(self, left: Expression) -> Condition:
        if operator := self._take(*_COMPARISONS):
            test = Compare(
                "=" if _COMPARISONS[operator] == "!=" else _COMPARISONS[operator], left, self._expression()
            )
            return Not(test) if _COMPARISONS[operator] == "!=" else test
        if isinstance(left, Ref) and self._take("IS"):
            is_present = self._take("NOT")
            self._expect("NULL")
            return Present(left) if is_present else Not(Present(left))
        if self._take("NOT"):
            return Not(self._test(left))
        if self._take("LIKE", "ILIKE"):
            return Compare("LIKE", left, self._expression())
        if self._take("BETWEEN"):
            low = Compare(">=", left, self._expression())
            self._expect("AND")
            return AllOf((low, Compare("<=", left, self._expression())))
        if not self._take("IN"):
            return Present(left) if isinstance(left, Ref) else self.fail("a comparison")
        if self._peek(1) == "SELECT":
            return Compare("IN", left, self._expression())
        self._expect("(")
        values = self._listed(self._expression)
        self._expect(")")
        return AnyOf(tuple(Compare("=", left, value) for value in values))

    def _expression(self, operators: tuple[str, ...] = ("+", "-")) -> Expression:
        operand = self._operand if "*" in operators else lambda: self._expression(("*", "/"))
        value = operand()
        while operator := self._take(*operators):
            value = Arithmetic(operator, value, operand())
        return value

    def _operand(self) -> Expression:
        value: Expression
        if self._take("("):
            value = self.form() if self.next == "SELECT" else self._expression()
        elif self._peek(1) == "(" and self.next.isidentifier():
            value = self._call(self._take(self.next))
        else:
            return self._constant() or self._columns.get(self._alias_of_column()) or self._ref()
        self._expect(")")
        return value

    def _alias_of_column(self) -> str:
        return self._take(*self._columns) if self._peek(1) != "." else ""

    def _constant(self) -> Constant | None:
        sign = self._take("-") if self._peek(1)[:1].isdigit() else ""
        token = self._tokens[self._at] if self.next else ""
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", token):
            return Constant(sign + self._take(self.next), is_number=True)
        if self.next in ("TRUE", "FALSE"):
            return Constant(self._take(self.next).lower())
        if len(token) > 1 and token[0] in "'\"" and self._peek(1) != ".":
            self._at += 1
            return Constant(token[1:-1].replace("''", "'"))
        return None

    def _call(self, function: str) -> Expression:
        self._expect("(")
        if function in AGGREGATES:
            is_distinct = bool(self._take("DISTINCT"))
            of = None if function == "COUNT" and self._take("*", "1") else self._expression()
            return Aggregate(function, of, is_distinct)
        if function == "TRANSITIVE":
            return replace(self._ref(), is_transitive=True)
        if function in ("LOWER", "UPPER", "TRIM", "YEAR", "DATE", "CAST"):  # Code sees to these.
            value = self._expression()
            self._skip_to()
            return value
        raise BadInput(f"A form has no function {one_line(function, 40)}. It has {', '.join(AGGREGATES)}.")

    def _ref(self) -> Ref:
        names = list(self._listed(lambda: "" if self._take("*") else self._word("a column"), "."))
        own = next((table for table in self._tables if table.field_named(names[0])), None)
        start = self._aliases.get(names[0].upper()) or self._view.named(names[0])
        if start and (len(names) > 1 or not own):
            ref, names = Ref(start), names[1:]
        else:
            ref = Ref(own or self._tables[0])
        for name in filter(None, names):
            ref = self._followed(ref, name)
        return ref

    def _followed(self, ref: Ref, name: str) -> Ref:
        at = self._view.class_at(ref.start, ref.path)
        if at and (field := at.field_named(name)):
            return ref.then(field)
        if ref.is_entity and name.lower() in ("id", "iri", "uri", "name"):
            return ref
        # The column is right and its table wrong, which is a slip that needs no second try.
        for other in (*self._tables, *(entry for entry in self._view.classes if not entry.is_machinery)):
            if field := other.field_named(name):
                return Ref(other, (field,))
        return _no_such(f"column of {ref}", name, list(at.fields) if at else [])


def _no_such(kind: str, name: str, known: list[str]) -> NoReturn:
    nearest = sorted(known, key=lambda other: -similarity(name, other, every_word=False))[:12]
    raise BadInput(
        f"There is no {kind} named {one_line(name, 60)}. There are: {', '.join(nearest) or 'none'}."
    )


def _combined(operator: str, first: Form, second: Form) -> Form:
    if operator != "UNION":
        inside = Compare("IN", first.show[0], second)
        test = inside if operator == "INTERSECT" else Not(inside)
        return replace(first, where=(*first.where, test), is_distinct=True)
    if first.show != second.show or first.group or second.group:
        raise BadInput("Both sides of a UNION must show the same columns. Use one SELECT with OR.")
    either = (AnyOf((AllOf(first.where), AllOf(second.where))),) if first.where and second.where else ()
    return replace(second, root=first.root, joined=(), where=either, is_distinct=True)
