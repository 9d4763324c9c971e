"""Random forms with their SQL: selections in other spellings, and the forms that are no single selection."""

import re
from typing import NamedTuple

from tests.support.messy_graph import EX, RDFS
from tests.support.random_selections import LITERALS, THINGS, Generator
from tests.support.sql_selection import column

SPELLINGS = [
    (r"\.\^(\w+)", r".\1_of"),
    (r"(?<![\w.])(\w\.sequel)\+(?!\.)", r"TRANSITIVE(\1)"),
    (r"( ON \w\.\w+ = \w)", r"\1.id"),
    (r"( JOIN Town y) ON x\.home = y\b(\.id)?", r"\1"),
    (r"\b(SELECT|FROM|WHERE|AND|OR|NOT|GROUP BY|ORDER BY|COUNT)\b", lambda found: found[0].lower()),
]


class Case(NamedTuple):
    form: str
    sql: str  # Gives all rows, each with its rank in a last column.
    width: int = 1
    is_sorted: bool = False
    limit: int | None = None
    offset: int = 0


def case_of(selection):
    case = Case(selection.form, selection.sql(), len(selection.columns))
    if selection.per:
        return case
    return case._replace(is_sorted=bool(selection.order), limit=selection.limit, offset=selection.offset)


class Forms(Generator):
    def case(self):
        if self._chance(0.8):
            case = case_of(self.selection())
        else:
            shapes = [self._ask, self._two_lists, self._two_lists, self._holder, self._ungrouped]
            case = self._pick([*shapes, self._classes, self._anything, self._pairs])()
        for pattern, spelling in SPELLINGS:
            if self._chance(0.3):
                case = case._replace(form=re.sub(pattern, spelling, case.form))
        return case

    def _things(self, alias="x", name=None):
        selection = self._from(alias, name)
        selection.columns, selection.where = [column(self._table(alias))], self._where()
        return selection

    def _ask(self):
        selection = self._things()
        return Case(selection.form.replace("SELECT x", "ASK", 1), f"SELECT EXISTS ({selection.sql()}), 1")

    def _two_lists(self):
        first = self._things()
        shown = column(self._path(LITERALS + THINGS))
        second = self._things(name=first.name)
        first.columns = second.columns = [shown]
        operator = self._pick(["UNION", "UNION ALL", "EXCEPT", "INTERSECT"])
        lists = (f"SELECT c0, 1 FROM ({each.sql()}) WHERE c0 IS NOT NULL" for each in (first, second))
        return Case(f"{first.form} {operator} {second.form}", f" {operator} ".join(lists))

    def _holder(self):
        """Beside a lone MIN or MAX stands the thing that has that value."""
        selection = self._things()
        while len((path := self._path(["number", "date"], single=True)).steps) > 1:
            pass
        function, way = self._pick([("MIN", "ASC"), ("MAX", "DESC")])
        form = selection.form.replace("SELECT x", f"SELECT x, {function}({path})", 1)
        selection.columns.append(column(path))
        selection.order = [(column(path), way)]
        has_value = f"{column(path)._replace(sql='c1').key} IS NOT NULL"
        return Case(form, f"SELECT * FROM ({selection.sql()}) WHERE place = 1 AND {has_value}", 2)

    def _ungrouped(self):
        """Beside a total, a column is taken as if it were in GROUP BY."""
        selection = self._things()
        selection.groups = [column(self._path(LITERALS))]
        selection.columns = [
            *selection.groups,
            self._total_of(selection, "SUM", column(self._path(["number"]))),
        ]
        case = case_of(selection)
        return case._replace(form=case.form.rpartition(" GROUP BY")[0])

    def _classes(self):
        counts = "SELECT value, COUNT(*), 1 FROM type {} GROUP BY value"
        if self._chance(0.3):
            return Case("SELECT Thing.type, COUNT(*) FROM Thing GROUP BY Thing.type", counts.format(""), 2)
        selection = self._things()
        form = selection.form.replace("SELECT x", "SELECT x.type, COUNT(*)", 1) + " GROUP BY x.type"
        return Case(form, counts.format(f"WHERE owner IN (SELECT c0 FROM ({selection.sql()}))"), 2)

    def _anything(self):
        selection = self._things()
        form = selection.form.replace("SELECT x", "SELECT x, PROPERTY(x.anything), x.anything", 1)
        facts = f"""SELECT owner, IIF(property = 'name', '{RDFS}label', '{EX}' || property), value FROM fact
            UNION ALL SELECT owner, 'http://www.w3.org/1999/02/22-rdf-syntax-ns#type', value FROM type"""
        return Case(
            form, f"SELECT *, 1 FROM ({facts}) WHERE owner IN (SELECT c0 FROM ({selection.sql()}))", 3
        )

    def _pairs(self):
        first, name = self._things(), self._pick(["Town", "Press"])
        form = f"SELECT x, y FROM {first.name} x CROSS JOIN {name} y WHERE {first.where.form}"
        return Case(form, f"SELECT c0, id, 1 FROM ({first.sql()}), [class {name}]", 2)
