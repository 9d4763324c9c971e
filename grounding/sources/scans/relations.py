"""A part of a SPARQL query in SQL: some tables, conditions on them, and a column for each variable."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from triplescope.grounding.model.terms import Term
from triplescope.grounding.sparql.tree import Node


class Unsupported(Exception):
    """The query has a part that is not translated, as SQL might give it another meaning."""


class Sort(Enum):
    TERM = auto()
    """A term's id."""
    TEXT = auto()
    """A plain string."""
    TAG = auto()
    """A language tag in lower case, which the files may spell otherwise."""
    DATATYPE = auto()
    """The text of an IRI."""
    INTEGER = auto()
    BOOLEAN = auto()


class Column(NamedTuple):
    """An SQL expression. NULL stands for an error, and for a variable that is not bound."""

    sql: str
    sort: Sort = Sort.TERM
    may_be_null: bool = False
    choices: tuple[int, ...] = ()
    """All the ids that it can hold, if they are known."""


class Names:
    """What all parts of one query share: the ids of its constants, and a supply of names."""

    def __init__(self, ids: Mapping[Term, int], terms: str) -> None:
        self._ids = ids
        self.terms = terms
        """The table that has the texts of all that a variable can hold."""
        self.absent = sum(number < 0 for number in ids.values())
        """How many of the constants the graph lacks."""
        self._numbers: Iterator[int] = count()

    def new(self) -> str:
        return f"t{next(self._numbers)}"

    def id_of(self, node: Node) -> int:
        if node.term is None or node.term not in self._ids:
            raise Unsupported
        return self._ids[node.term]


class Relation:
    def __init__(self, names: Names, outer: "Relation | None" = None) -> None:
        """Within EXISTS, `outer` is the relation whose rows are tested. Its variables hold here too."""
        self.names, self.outer = names, outer
        self.variables: dict[str, Column] = dict(outer.variables) if outer else {}
        self.conditions: list[str] = []
        self._tables: list[str] = []
        self._texts: dict[str, str] = {}

    def add_table(self, table: str, columns: str = "") -> str:
        """Gives its alias."""
        alias = self.names.new()
        self._tables.append(f"{table} AS {alias}{columns}")
        return alias

    def bind(self, name: str, column: Column) -> None:
        """Gives a variable its column; or, if it has one, joins the two."""
        known = self.variables.get(name)
        if known is None:
            self.variables[name] = column
            return
        self.conditions.append(equal(known, column))
        if known.choices:  # DuckDB can then skip most of a table.
            self.conditions.append(f"{column.sql} BETWEEN {min(known.choices)} AND {max(known.choices)}")

    def join(self, query: str, columns: Mapping[str, Column]) -> None:
        """Joins a subquery, whose columns have the names in `columns`."""
        alias = self.add_table(f"({query})")
        for name, column in columns.items():
            self.bind(name, column._replace(sql=f"{alias}.{column.sql}"))

    def column(self, name: str) -> Column:
        if name not in self.variables:
            raise Unsupported
        return self.variables[name]

    def row_of(self, name: str) -> str:
        """The alias of the row of `terms` that a variable holds."""
        column = self.column(name)
        if self.outer and name in self.outer.variables:
            return self.outer.row_of(name)
        if column.sort is not Sort.TERM or column.may_be_null:
            raise Unsupported
        if name not in self._texts:
            self._texts[name] = self.add_table(self.names.terms)
            self.conditions.append(f"{self._texts[name]}.id = {column.sql}")
        return self._texts[name]

    def id_to_test(self, name: str) -> str:
        """A variable's id. If its text is read too, DuckDB then tests the kind before the text."""
        return f"{self._texts[name]}.id" if name in self._texts else self.column(name).sql

    def select(self, columns: str) -> str:
        tables = ", ".join(self._tables) or "(SELECT 1)"
        return f"SELECT {columns or 1} FROM {tables} WHERE {' AND '.join(self.conditions) or 'true'}"

    def as_subquery(self) -> tuple[str, dict[str, Column]]:
        columns = {name: column._replace(sql=self.names.new()) for name, column in self.variables.items()}
        listed = (f"{self.variables[name].sql} AS {column.sql}" for name, column in columns.items())
        return self.select(", ".join(listed)), columns


def equal(one: Column, other: Column) -> str:
    """The condition of a join. In SPARQL, an unbound variable would join with anything."""
    if any(column.may_be_null or column.sort is not Sort.TERM for column in (one, other)):
        raise Unsupported
    return f"{one.sql} = {other.sql}"
