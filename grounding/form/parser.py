"""Reading a form into a selection. Its tables are not joined yet, nor are its texts looked up."""

from dataclasses import dataclass, replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.expressions import OPERATORS, ExpressionParser
from triplescope.grounding.form.names import Decisions, Names, Scope
from triplescope.grounding.form.subqueries import ONE
from triplescope.grounding.form.tokens import Tokens
from triplescope.grounding.query.selection import (
    Aggregate,
    Among,
    Case,
    Compare,
    Condition,
    Constant,
    Expression,
    Not,
    Present,
    Ref,
    Selection,
    SortKey,
    Total,
    conjuncts,
    has_aggregate,
    parts_of,
)
from triplescope.grounding.query.view import View

CROSS = "×"
"""It ends the role of a table that is to be multiplied with the others, and not linked to them."""
_SET_OPERATORS = ("UNION", "EXCEPT", "INTERSECT")
_CLAUSES = ("FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", *_SET_OPERATORS)
_JOIN_WORDS = ("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS", "NATURAL")
_MAX_COLUMNS = 30


@dataclass(frozen=True)
class Unanswerable:
    """The form that says that the graph cannot answer."""

    missing: str


def parse_form(text: str, view: View, decisions: Decisions) -> Selection | Unanswerable:
    tokens = Tokens(text)
    if tokens.take("UNANSWERABLE"):
        return Unanswerable(tokens.text() if tokens.next[:1] in ("'", '"') else "")
    if tokens.next == "WITH":
        raise BadInput("A form cannot say WITH. Put the inner SELECT in brackets where it is used.")
    selection, _ = _Parser(tokens, Names(view, decisions)).statement()
    if tokens.next:
        tokens.fail("the end")
    return _as_yes_or_no(selection)


def _as_yes_or_no(selection: Selection) -> Selection:
    """SQL has no ASK, and shows one condition on a whole table instead."""
    match selection:
        case Selection(show=(Case(test, _, Case(Not(same))),), union=()) if test == same:
            is_asked = selection.is_yes_or_no
            if has_aggregate(test) and (is_asked or not selection.group):
                having = (*selection.having, test)
                return replace(selection, show=(Aggregate(Total.COUNT),), having=having, is_yes_or_no=True)
            if is_asked or not (selection.group or any(parts_of(test, Ref))):
                return replace(selection, show=(ONE,), where=(*selection.where, test), is_yes_or_no=True)
    return selection


class _Parser(ExpressionParser):
    def inner_select(self) -> tuple[Selection, Scope]:
        found = self.statement()
        self.tokens.expect(")")
        return found

    def statement(self) -> tuple[Selection, Scope]:
        selection, scope = self._select()
        while operator := self.tokens.take(*_SET_OPERATORS):
            keeps_repeats = bool(self.tokens.take("ALL"))
            selection = _combined(operator, selection, self._select()[0], keeps_repeats)
        return selection, scope

    def _select(self) -> tuple[Selection, Scope]:
        tokens = self.tokens
        is_yes_or_no = (tokens.take("ASK", "SELECT") or tokens.fail("SELECT")) == "ASK"
        is_distinct = tokens.take("DISTINCT", "ALL") == "DISTINCT"
        top = tokens.count() if tokens.peek(1).isdecimal() and tokens.take("TOP") else None
        scope = self.scope = Scope(self.scope)
        # The columns use the names that FROM brings in, so it is read first.
        columns_place = tokens.place
        tokens.skip_to("FROM", "WHERE", *_SET_OPERATORS)
        from_place = tokens.place
        joins = self._from() if tokens.take("FROM") else ()
        rest_place, tokens.place = tokens.place, columns_place
        if is_yes_or_no and tokens.peek(1) == "FROM":
            tokens.take("*")
        columns = [] if tokens.next == "FROM" else [c for each in tokens.listed(self._columns) for c in each]
        if scope.tables:
            if tokens.place != from_place:
                tokens.fail("a comma or FROM")
            tokens.place = rest_place
        show = tuple(column for column, _ in columns) or (scope.tables[0],)
        if not scope.tables:
            # With no FROM, the first table that is named stands in. Inner forms alone give one row.
            first = next(parts_of(show, Ref), None) or next(parts_of(show, Ref, nested=True), None)
            scope.tables.append(first.lineage[0] if first else tokens.fail("FROM"))
            is_distinct |= not any(parts_of(show, Ref))
        selection = Selection(tuple(scope.tables), show, joins, names=tuple(name for _, name in columns))
        selection = replace(selection, is_distinct=is_distinct, is_yes_or_no=is_yes_or_no, limit=top)
        selection = self._clauses(selection)
        if selection.is_grouped and not columns:
            # The table's own column would make each of its things a group.
            selection = replace(selection, show=selection.group or (Aggregate(Total.COUNT),))
        self.scope = scope.outer or Scope()
        return selection, scope

    def _from(self) -> tuple[Condition, ...]:
        """Reads the tables into the scope. An inner join is a condition that its table be there."""
        tokens, conditions = self.tokens, list[Condition]()
        self._table("")
        while kinds := self._join_words():
            if refused := kinds & {"RIGHT", "FULL"}:
                raise BadInput(f"A form cannot say {min(refused)} JOIN. Use LEFT JOIN, from the other table.")
            start, before = tokens.place, len(self.scope.tables)
            table, given = self._table(CROSS if "CROSS" in kinds else ""), self._on()
            # An ON that relates two tables, but not by an equality, is tried on every pair.
            related = {ref.lineage[0] for ref in parts_of(given, Ref)}
            if given and len(related) != 1 and not any(map(is_equality_of_refs, given)):
                tokens.place = start
                del self.scope.tables[before:]
                table, given = self._table(CROSS), self._on()
            if "LEFT" not in kinds:
                conditions.append(Present(table))
            elif len(given) > 1 or not all(map(is_equality_of_refs, given)):
                raise BadInput(
                    "The ON of a LEFT JOIN can only equate two columns. Use WHERE or CASE for more."
                )
            conditions += given
        return tuple(conditions)

    def _on(self) -> tuple[Condition, ...]:
        tokens = self.tokens
        if tokens.take("USING"):
            tokens.expect("(")
            given = tokens.listed(self._using)
            tokens.expect(")")
            return given
        return conjuncts(self.condition()) if tokens.take("ON") else ()

    def _join_words(self) -> set[str]:
        found = set()
        while word := self.tokens.take(*_JOIN_WORDS, ","):
            found.add(word)
        return found

    def _table(self, mark: str) -> Ref:
        tokens = self.tokens
        if tokens.next == "(":
            raise BadInput("A form cannot have a SELECT within FROM. Use it after IN, or in a comparison.")
        table, alias = self.names.table(tokens.word("a table")), ""
        if tokens.take("AS") or (
            tokens.is_word() and tokens.next not in (*_CLAUSES, *_JOIN_WORDS, "ON", "USING")
        ):
            alias = tokens.word("an alias").upper()
        # The depth keeps an inner form's alias apart from the same one outside.
        ref = Ref(table, role=f"{alias}{len(self.scope.outwards) if alias else ''}{mark}")
        if alias:
            self.scope.aliases[alias] = ref
        if ref not in self.scope.tables:
            self.scope.tables.append(ref)
        return ref

    def _using(self) -> Condition:
        name, (*earlier, last) = self.tokens.word("a column"), self.scope.tables
        other = next((ref for ref in earlier if ref.start.field_named(name)), self.scope.tables[0])
        return Compare("=", self.names.follow(other, name), self.names.follow(last, name))

    def _columns(self) -> list[tuple[Expression, str]]:
        """One column with its alias, or all that a * stands for."""
        tokens = self.tokens
        if tokens.take("*"):
            return [column for table in self.scope.tables for column in _all_fields(table)] or tokens.fail(
                "FROM"
            )
        column, name = self.value_or_test(), ""
        if isinstance(column, Ref) and tokens.take("."):
            tokens.expect("*")
            return _all_fields(column)
        if tokens.take("AS") or (tokens.is_word() and tokens.next not in _CLAUSES):
            name = tokens.text() if tokens.next.startswith("'") else tokens.word("an alias")
        return [(column, name)]

    def _clauses(self, selection: Selection) -> Selection:
        tokens, scope = self.tokens, self.scope
        aliases = {name.upper(): c for c, name in zip(selection.show, selection.names, strict=False) if name}
        # As in SQLite, an alias hides a column of the same name only as a whole key of ORDER BY.
        scope.columns = {name: column for name, column in aliases.items() if not scope.has_column(name)}

        def key() -> Expression:
            return _by_place(self.expression(), selection.show)

        def sort_key() -> SortKey:
            is_alias = tokens.next_word in aliases and tokens.peek(1) not in (".", "(", *OPERATORS)
            by = aliases[tokens.word("an alias").upper()] if is_alias else key()
            found = SortKey(by, tokens.take("ASC", "DESC") == "DESC")
            if tokens.take("NULLS") and not tokens.take("LAST"):
                raise BadInput("A form cannot say NULLS FIRST. Missing values sort last.")
            return found

        if tokens.take("WHERE"):
            selection = replace(selection, where=(*selection.where, *conjuncts(self.condition())))
        if tokens.take("GROUP"):
            tokens.expect("BY")
            selection = replace(selection, group=tokens.listed(key))
        if tokens.take("HAVING"):
            selection = replace(selection, having=conjuncts(self.condition()))
        if tokens.take("ORDER"):
            tokens.expect("BY")
            selection = replace(selection, order=tokens.listed(sort_key))
        if tokens.take("LIMIT"):
            selection = replace(selection, limit=tokens.count())
            if tokens.take(","):
                selection = replace(selection, offset=selection.limit or 0, limit=tokens.count())
        if tokens.take("OFFSET"):
            selection = replace(selection, offset=tokens.count())
        return replace(selection, per=tokens.listed(key)) if tokens.take("PER") else selection


def is_equality_of_refs(condition: Condition) -> bool:
    match condition:
        case Compare("=", Ref(), Ref()):
            return True
    return False


def _all_fields(ref: Ref) -> list[tuple[Expression, str]]:
    """Several values stand in one cell, so that the thing has one row."""
    columns: list[tuple[Expression, str]] = [(ref, "")]
    for field in list(ref.table.fields.values())[:_MAX_COLUMNS]:
        if field.facts.is_many and not field.is_name:
            columns.append((Aggregate(Total.LIST, ref.then(field)), field.name))
        else:
            columns.append((ref.then(field), ""))
    return columns


def _by_place(key: Expression, show: tuple[Expression, ...]) -> Expression:
    """ORDER BY 2 means the second column."""
    if not (isinstance(key, Constant) and key.is_number):
        return key
    if not (key.text.isdecimal() and 1 <= int(key.text) <= len(show)):
        raise BadInput(f"The form has no column {key.text} to group or sort by.")
    return show[int(key.text) - 1]


def _combined(operator: str, first: Selection, second: Selection, keeps_repeats: bool) -> Selection:
    if len(first.show) != len(second.show):
        raise BadInput(f"The two sides of {operator} need as many columns as each other.")
    if second.order or second.limit is not None:
        raise BadInput(f"A form cannot sort or limit the result of {operator}. Use OR, AND or IN instead.")
    if operator == "UNION" and (first.is_yes_or_no or second.is_yes_or_no):
        raise BadInput("A form cannot put ASK in a UNION. Join its conditions with OR.")
    if operator == "UNION":
        return replace(first, union=(*first.union, second), keeps_repeats=keeps_repeats)
    if len(first.show) > 1 or first.union or isinstance(first.show[0], Aggregate):
        raise BadInput(f"{operator} works on one plain column. Use IN or NOT IN for more.")
    test = Among(first.show[0], second)
    return replace(first, where=(*first.where, Not(test) if operator == "EXCEPT" else test), is_distinct=True)
