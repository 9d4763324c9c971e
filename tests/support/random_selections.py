"""Random selections over a messy graph."""

import random

from tests.support.messy_graph import FIELDS, Field, day_of, moment
from tests.support.sql_selection import Join, Logic, Path, Selection, Test, Value, column, comparisons

STEPS = {name: {**fields, "name": Field("text")} for name, fields in FIELDS.items()}
STEPS["Book"] |= {
    "blurb": Field("text", True),
    "blurb@de": Field("text", True),
    "blurb@*": Field("text", True),
    "sequel+": Field("Book", True),
    "sequel*": Field("Book", True),
}
STEPS["Author"]["^author"] = Field("Book", True)
STEPS["Press"]["^press"] = Field("Book", True)
STEPS["Town"]["^home"] = Field("Author", True)
LINKS = [
    ("Book", "author", "Author"),
    ("Book", "press", "Press"),
    ("Author", "home", "Town"),
    ("Book", "sequel", "Book"),
]
THINGS = tuple(FIELDS)
LITERALS = ("number", "text", "date")
ORDERINGS = ("<", "<=", ">", ">=")
NUMBERS = (-3, 0, 2, 2.5, 5, 10, 30, 40, 100, 300)
PERIODS = (
    "987",
    "1000",
    "1999",
    "2000",
    "2020",
    "2021",
    "'2020-02'",
    "'2020-12'",
    "'2020-12-31'",
    "'2000-01-01'",
)
MOMENTS = ("2021-01-01T00:00:00Z", "2020-12-31T18:00:00-02:00", "2020-02-29T22:30:00")
PATTERNS = ("%a%", "d%", "%E", "_r%", "%é%", "Ö%", "%(old)", "% %", "%.%", "%d'or", "drama")


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def first_and_last_day(period):
    parts = period.strip("'").split("-")
    year = parts[0].zfill(4)
    first, last = [year, "01", "01"], [year, "12", "31"]
    first[1 : len(parts)] = last[1 : len(parts)] = parts[1:]
    return day_of("-".join(first)), day_of("-".join(last))


class Generator:
    def __init__(self, graph, seed):
        self._database = graph.database
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._tables = {}  # The class of each alias.
        self._barred = set()

    def _chance(self, share):
        return self._random.random() < share

    def selection(self):
        selection = self._from("x")
        if self._chance(0.3):
            self._join(selection)
        if self._chance(0.65):
            selection.where = self._where()
        if self._chance(0.45):
            self._totals(selection)
        else:
            self._listing(selection)
        if selection.order and not selection.per and self._chance(0.6):
            selection.limit, selection.offset = self._pick([1, 3, 5]), self._pick([0, 0, 0, 2])
        return selection

    def _from(self, alias, name=None):
        name = name or self._pick(["Book", "Book", "Book", "Novel", "Author", "Author", "Press", "Town"])
        self._tables, self._barred = {alias: name}, set()
        return Selection(name, alias)

    def _table(self, alias):
        return Path(alias, self._tables[alias].replace("Novel", "Book"))

    def _join(self, selection):
        table = self._table("x")
        ways = [(link, end, f"x.{link} = y") for start, link, end in LINKS if start == table.kind]
        if table.kind != "Book":
            ways += [(f"^{link}", start, f"y.{link} = x") for start, link, end in LINKS if end == table.kind]
        step, name, on = self._pick(ways)
        is_left = self._chance(0.3)
        form = f"{'LEFT JOIN' if is_left else 'JOIN'} {name} y ON {on}"
        selection.join = Join(form, name, "y", self._step(table, step), is_left)
        self._tables["y"] = name
        # SQL has no word on whether the link of a join, used again, is the same one.
        self._barred = {("x", step), ("y", step[1:] if step.startswith("^") else f"^{step}")}

    def _step(self, path, step):
        field = STEPS[path.kind][step]
        return Path(path.alias, field.kind, (*path.steps, step), (*path.many, field.many))

    def _path(self, kinds, single=False):
        while True:
            path = self._table(self._pick(list(self._tables)))
            for _ in range(self._pick([0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3])):
                if path.kind in THINGS:
                    path = self._step(path, self._pick(list(STEPS[path.kind])))
            is_barred = path.steps and (path.alias, path.steps[0]) in self._barred
            if path.kind in kinds and not is_barred and not (single and any(path.many)):
                return path

    # Values

    def _value(self, kinds):
        path = self._path(kinds)
        value = column(path)
        if path.kind in THINGS or self._chance(0.65):
            return value
        if path.kind == "number":
            return self._arithmetic(value)
        if path.kind == "date":
            return self._date_part(value)
        return self._of_text(value)

    def _of_text(self, value):
        if value.form.endswith("@*") and self._chance(0.6):
            tag = f"(SELECT ltrim(tag, '@') FROM fact WHERE value = {value.sql})"
            return value._replace(form=f"LANG({value.form})", sql=tag)
        if self._chance(0.15):
            other, joined = column(self._path(["text"], single=True)), "({} || '-' || {})"
            form, sql = joined.format(value.form, other.form), joined.format(value.sql, other.sql)
            return Value(form, sql, "text", value.paths + other.paths)
        call = self._pick(
            ["LOWER({})", "UPPER({})", "LENGTH({})", "SUBSTR({}, 1, 3)", "COALESCE({}, 'none')"]
        )
        kind = "number" if call.startswith("LENGTH") else "text"
        return Value(call.format(value.form), call.format(value.sql), kind, value.paths)

    def _arithmetic(self, value):
        choice = self._pick(["+", "-", "*", "/", "ABS", "FLOOR", "CEIL", "ROUND", "COALESCE", "CASE"])
        form, key = value.form, value.key
        if choice == "ROUND" and self._chance(0.5):
            return value._replace(form=f"ROUND({form}, 1)", sql=f"ROUND({key}, 1)")
        if choice == "COALESCE":
            return value._replace(form=f"COALESCE({form} + 1, 0)", sql=f"COALESCE({key} + 1, 0)")
        if choice == "CASE":
            case = "CASE WHEN {} > 9 THEN 1 ELSE 0 END"
            return value._replace(form=case.format(form), sql=case.format(key))
        if choice.isalpha():
            return value._replace(form=f"{choice}({form})", sql=f"{choice}({key})")
        other = column(self._path(["number"], single=True))
        if self._chance(0.5):
            other = Value("4", "4", "number")
        sql = f"({key} {choice} {other.key})"
        return Value(f"({form} {choice} {other.form})", sql, "number", value.paths + other.paths)

    def _date_part(self, value):
        if value.paths[0].steps[-1] == "stamped" and self._chance(0.25):
            return value._replace(form=f"DATE({value.form})", sql=f"SUBSTR({value.sql}, 1, 10)")
        part = "YEAR" if value.paths[0].steps[-1] == "born" else self._pick(["YEAR", "MONTH", "DAY"])
        sql = f"date_part({value.sql}, {['YEAR', 'MONTH', 'DAY'].index(part) + 1})"
        if part == "YEAR" and self._chance(0.3):
            part, years = self._pick([("DECADE", 10), ("CENTURY", 100)])
            sql = f"(FLOOR({sql} / {years}.0) * {years})"
        return Value(f"{part}({value.form})", sql, "number", value.paths)

    # Conditions

    def _where(self):
        while True:
            condition = self._condition(2)
            # Two negated comparisons of one path may speak of one value or of any two.
            starts = [
                path.prefixes()[path.many.index(True) + 1]
                for test, negated in comparisons(condition)
                for path in test.paths
                if negated and any(path.many)
            ]
            if len(starts) == len(set(starts)):
                return condition

    def _condition(self, depth):
        if depth == 0 or self._chance(0.55):
            return self._test()
        operator = self._pick(["AND", "OR", "OR", "NOT"])
        count = 1 if operator == "NOT" else 2
        return Logic(operator, tuple(self._condition(depth - 1) for _ in range(count)))

    def _test(self):
        if "x" in self._tables and self._chance(0.15):
            return self._pick([self._in_subquery, self._exists, self._against_total, self._against_peers])()
        path = self._path(LITERALS + THINGS)
        if not path.steps or self._chance(0.12):
            path = self._path(LITERALS)
            negated = self._chance(0.6)
            return Test(
                f"{path} IS {'' if negated else 'NOT '}NULL", f"[{path}] IS NOT NULL", (path,), negated
            )
        if path.kind == "number":
            return self._number_test(path)
        if path.kind == "date":
            return self._date_test(path)
        if path.kind == "text" and self._chance(0.4):
            return self._like(path)
        return self._text_test(path)

    def _number_test(self, path):
        value = column(path)
        if self._chance(0.2) and not any(path.many):
            value = self._arithmetic(value)
        low, high = sorted(self._random.sample(NUMBERS, 2))
        if self._chance(0.15) and not any(path.many):
            other, operator = column(self._path(["number"], single=True)), self._pick([*ORDERINGS, "="])
            sql = f"{value.key} {operator} {other.key}"
            return Test(f"{value.form} {operator} {other.form}", sql, value.paths + other.paths)
        rest = self._pick([f"{self._pick(ORDERINGS)} {high}"] * 3 + [f"= {high}"])
        if self._chance(0.35):
            rest = self._pick([f"BETWEEN {low} AND {high}", f"IN ({low}, {high})"])
        return self._maybe_negated(value, rest, f"{value.key} {rest}")

    def _maybe_negated(self, value, rest, sql):
        if rest[0] in "<>" or self._chance(0.65):
            return Test(f"{value.form} {rest}", sql, value.paths)
        return Test(f"{value.form} {'!' if rest[0] == '=' else 'NOT '}{rest}", sql, value.paths, True)

    def _date_test(self, path):
        value, operator = column(path), self._pick([*ORDERINGS, "="])
        if path.steps[-1] == "stamped" and self._chance(0.4):
            text = self._pick(MOMENTS)
            return self._maybe_negated(
                value, f"{operator} '{text}'", f"{value.key} {operator} {moment(text)}"
            )
        other = value if any(path.many) else column(self._path(["date"], single=True))
        if other != value and path.steps[-1] == other.paths[0].steps[-1]:
            sql = f"{value.key} {operator} {other.key}"
            return Test(f"{value.form} {operator} {other.form}", sql, value.paths + other.paths)
        if self._chance(0.25):
            value = self._date_part(value)
        if value.kind == "number":
            rest = f"{operator} {self._pick([-50, 1, 12, 31, 987, 2000, 2020])}"
            return self._maybe_negated(value, rest, f"{value.sql} {rest}")
        early, late = sorted(self._random.sample(PERIODS, 2), key=first_and_last_day)
        day = f"day_of({value.sql})"
        first, last = first_and_last_day(late)
        if self._chance(0.2):
            sql = f"{day} BETWEEN {first_and_last_day(early)[0]} AND {last}"
            return self._maybe_negated(value, f"BETWEEN {early} AND {late}", sql)
        sql = f"{day} {operator} {first if operator in ('<', '>=') else last}"
        if operator == "=":
            sql = f"{day} BETWEEN {first} AND {last}"
        return self._maybe_negated(value, f"{operator} {late}", sql)

    def _like(self, path):
        pattern = quoted(self._pick(PATTERNS))
        return self._maybe_negated(column(path), f"LIKE {pattern}", f"lower([{path}]) LIKE lower({pattern})")

    def _text_test(self, path):
        """Compares with texts that the path has, so that nothing needs a guess."""
        holder, texts = path, None
        if path.kind in THINGS:
            texts = "name@*"
        elif path.steps[-1] in ("name", "blurb"):
            holder, texts = path.parent, f"{path.steps[-1]}@*"
        matches = Selection(self._tables[path.alias], path.alias, columns=[column(path)]).matches_sql()
        stored = f"SELECT [{path}] FROM ({matches})"
        if texts:
            stored = f"SELECT value FROM [{texts}] WHERE owner IN (SELECT [{holder}] FROM ({matches}))"
        choices = sorted({text for (text,) in self._database.execute(stored) if text})
        if not choices:
            return self._test()
        chosen = [quoted(self._pick(choices)) for _ in range(self._pick([1, 1, 2]))]
        among = f"IN ({', '.join(chosen)})"
        sql = f"[{path}] {among}"
        if texts:
            owners = f"SELECT owner FROM [{texts}] WHERE value {among}"
            sql = f"IIF([{path}] IS NULL, NULL, [{holder}] IN ({owners}))"
        return self._maybe_negated(column(path), among if chosen[1:] else f"= {chosen[0]}", sql)

    def _inner(self, name, fill):
        """A selection of its own, to which `fill` gives a column."""
        outer = self._tables, self._barred
        inner = self._from("z", name)
        if self._chance(0.7):
            inner.where = self._test()
        inner.columns = [fill(inner)]
        self._tables, self._barred = outer
        return inner

    def _in_subquery(self):
        path = self._path(THINGS)
        inner = self._inner(path.kind, lambda _: column(self._table("z")))
        sql = f"IIF([{path}] IS NULL, NULL, [{path}] IN (SELECT c0 FROM ({inner.sql()})))"
        return self._maybe_negated(column(path), f"IN ({inner.form})", sql)

    def _against_total(self):
        def fill(inner):
            return self._total_of(inner, self._pick(["AVG", "MIN", "MAX"]), column(self._path(["number"])))

        value, inner = column(self._path(["number"], single=True)), self._inner(None, fill)
        operator = self._pick(ORDERINGS)
        sql = f"{value.key} {operator} (SELECT number(c0) FROM ({inner.sql()}))"
        return Test(f"{value.form} {operator} ({inner.form})", sql, value.paths)

    def _against_peers(self):
        """A total of those things that share a value with this one."""
        while True:
            shared, measure = self._path(LITERALS + THINGS, single=True), self._path(["number"], single=True)
            if shared.alias == measure.alias == "x" and shared.steps and "name" not in shared.steps:
                break
        value, outer, key = column(measure), column(shared), column(shared._replace(alias="z"))
        inner, function = Selection(self._tables["x"], "z", groups=[key]), self._pick(["AVG", "MAX", "COUNT"])
        total = self._total_of(inner, function, column(measure._replace(alias="z")))
        inner.columns = [key, total]
        is_same = f"number(c0) = {outer.key}" if shared.kind == "number" else f"c0 = {outer.sql}"
        sql = f"(SELECT number(c1) FROM ({inner.sql()}) WHERE {is_same})"
        if function == "COUNT":
            sql = f"COALESCE({sql}, 0)"
        form = f"(SELECT {total.form} FROM {inner.name} z WHERE {key.form} = {outer.form})"
        operator = self._pick(ORDERINGS)
        return Test(f"{value.form} {operator} {form}", f"{value.key} {operator} {sql}", (measure, shared))

    def _exists(self):
        table = self._table("x")
        name, link, _ = self._pick([link for link in LINKS if link[2] == table.kind])
        inner = self._inner(name, lambda _: column(self._step(self._table("z"), link)))
        sql = f"[x] IN (SELECT c0 FROM ({inner.sql()}))"
        where = f"z.{link} = x" + (f" AND {inner.where.form}" if inner.where else "")
        form, negated = f"EXISTS (SELECT z FROM {name} z WHERE {where})", self._chance(0.4)
        return Test(f"NOT {form}" if negated else form, sql, (table,), negated)

    # Columns and order

    def _listing(self, selection):
        values = [self._value(LITERALS + THINGS) for _ in range(self._pick([1, 1, 2, 2, 3]))]
        shows_table = self._chance(0.6)
        if shows_table:
            values = [column(self._table(alias)) for alias in self._tables] + values
        selection.columns = list(dict.fromkeys(values))
        selection.distinct = self._chance(0.2)
        if shows_table and self._chance(0.15):
            measure = column(self._path(["number", "date"], single=True))
            selection.per = column(self._path(("text", *THINGS)))
            selection.columns = list(dict.fromkeys([*selection.columns[:2], measure, selection.per]))
            selection.order, selection.limit = [(measure, self._pick(["ASC", "DESC"]))], self._pick([1, 1, 2])
        elif self._chance(0.5):
            keys = list(selection.columns)
            if shows_table and not selection.distinct:
                keys.append(column(self._path(LITERALS)))
            self._order(selection, keys)

    def _order(self, selection, keys):
        keys = list(dict.fromkeys(keys))
        chosen = self._random.sample(keys, min(len(keys), self._pick([1, 1, 2])))
        selection.order = [(value, self._pick(["ASC", "DESC"])) for value in chosen]

    def _totals(self, selection):
        groups = [self._value(LITERALS + THINGS) for _ in range(self._pick([0, 1, 1, 1, 2]))]
        selection.groups = list(dict.fromkeys(groups))
        totals = [self._total(selection) for _ in range(self._pick([1, 1, 2, 3]))]
        selection.columns = list(dict.fromkeys(selection.groups + totals))
        if groups and self._chance(0.3):
            total = self._pick([totals[0], self._total(selection)])
            if total.kind == "number":
                rest = f"{self._pick([*ORDERINGS, '='])} {self._pick([0, 1, 2, 10])}"
                selection.having = Test(f"{total.form} {rest}", f"{total.key} {rest}", total.paths)
        if groups and self._chance(0.5):
            self._order(selection, [value for value in selection.columns if value.kind != "list"])

    def _total(self, selection):
        function = self._pick(["COUNT", "COUNT", "COUNT", "SUM", "SUM", "AVG", "MIN", "MAX", "LIST"])
        if function == "LIST":
            return self._total_of(selection, function, column(self._path(["text"])))._replace(kind="list")
        if function == "COUNT":
            if self._chance(0.25):
                return Value("COUNT(*)", selection.total_sql(function, None, False), "number", (), True)
            return self._total_of(
                selection, function, column(self._path(LITERALS + THINGS)), self._chance(0.3)
            )
        if function in ("SUM", "AVG"):
            value = column(self._path(["number"]))
            if self._chance(0.15):
                value = self._arithmetic(value)
            return self._total_of(selection, function, value, self._chance(0.1))
        path = self._path(LITERALS)
        if path.steps[-1] == "genre":  # "Drama" and "drama" tie.
            return self._total(selection)
        return self._total_of(selection, function, column(path))

    def _total_of(self, selection, function, value, distinct=False):
        form = f"{function}({'DISTINCT ' if distinct else ''}{value.form})"
        kind = value.kind if function in ("MIN", "MAX") else "number"
        return Value(form, selection.total_sql(function, value, distinct), kind, value.paths, True)
