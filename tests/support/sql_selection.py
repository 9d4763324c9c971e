"""What docs/forms.md says a selection means, written as SQL. It imports nothing from the product.

Each part of a selection has its text in a form and its text in SQL.
In SQL, a path is a column: [b.author.age].
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class Path(NamedTuple):
    alias: str
    kind: str
    steps: tuple = ()
    many: tuple = ()  # For each step, whether it has several values.

    def __str__(self):
        return ".".join((self.alias, *self.steps))

    @property
    def parent(self):
        return Path(self.alias, "", self.steps[:-1], self.many[:-1])

    def prefixes(self):
        """From the table to the path itself."""
        return [*self.parent.prefixes(), self._replace(kind="")] if self.steps else [self._replace(kind="")]

    def identity(self):
        """What tells one value from another: itself and its owner."""
        return [f"[{self}]", f"[{self.parent}]"]

    @property
    def is_thing(self):
        return self.kind[0].isupper()


class Value(NamedTuple):
    form: str
    sql: str
    kind: str
    paths: tuple = ()
    is_total: bool = False

    @property
    def key(self):
        """What it compares and sorts by."""
        function = {"number": "number", "date": "moment", "text": "fold"}.get(self.kind)
        if function:
            return f"{function}({self.sql})"
        return f"(SELECT fold(value) FROM name WHERE owner = {self.sql})"


def column(path):
    return Value(str(path), f"[{path}]", path.kind, (path,))


class Test(NamedTuple):
    """One comparison. `sql` is its positive sense: that of `=` for `!=`, and of IS NOT NULL for IS NULL."""

    form: str
    sql: str
    paths: tuple
    negated: bool = False


class Logic(NamedTuple):
    operator: str
    parts: tuple

    @property
    def form(self):
        if self.operator == "NOT":
            return f"NOT ({self.parts[0].form})"
        return "(" + f" {self.operator} ".join(part.form for part in self.parts) + ")"


def comparisons(condition, negated=False):
    """Each comparison, and whether it is negated in the end."""
    if isinstance(condition, Test):
        yield condition, negated != condition.negated
    elif condition:
        for part in condition.parts:
            yield from comparisons(part, negated != (condition.operator == "NOT"))


def condition_sql(condition, joined, negated=False):
    if isinstance(condition, Logic):
        if condition.operator == "NOT":
            return f"NOT ({condition_sql(condition.parts[0], joined, not negated)})"
        parts = (condition_sql(part, joined, negated) for part in condition.parts)
        return "(" + f" {condition.operator} ".join(parts) + ")"
    sql = condition.sql
    free = [step for path in condition.paths for step in path.prefixes() if step not in joined]
    if free:
        # Only the one path of a negated comparison can be free: it asks whether any value meets it.
        sql = f"EXISTS (SELECT 1 FROM ({stretch_sql(free)}) WHERE start = [{free[0].parent}] AND {sql})"
    return f"NOT ({sql})" if condition.negated else f"({sql})"


def stretch_sql(steps):
    """Each way along these steps, with the thing that it starts from."""
    first, *rest = steps
    columns = ", ".join(f"[{step}].value AS [{step}]" for step in steps)
    joins = (f"JOIN [{step.steps[-1]}] [{step}] ON [{step}].owner = [{step.parent}].value" for step in rest)
    return f"SELECT [{first}].owner AS start, {columns} FROM [{first.steps[-1]}] [{first}] {' '.join(joins)}"


class Join(NamedTuple):
    form: str
    name: str
    alias: str
    link: Path  # From the first table to this one.
    is_left: bool


@dataclass
class Selection:
    name: str
    alias: str
    join: Join | None = None
    columns: list = field(default_factory=list)
    where: Test | Logic | None = None
    groups: list = field(default_factory=list)
    having: Test | None = None
    distinct: bool = False
    order: list = field(default_factory=list)  # (value, "ASC" or "DESC")
    limit: int | None = None
    offset: int = 0
    per: Value | None = None

    @property
    def form(self):
        clauses = {
            "SELECT DISTINCT" if self.distinct else "SELECT": ", ".join(value.form for value in self.columns),
            "FROM": f"{self.name} {self.alias}" + (f" {self.join.form}" if self.join else ""),
            "WHERE": self.where and self.where.form,
            "GROUP BY": ", ".join(value.form for value in self.groups),
            "HAVING": self.having and self.having.form,
            "ORDER BY": ", ".join(f"{value.form} {way}" for value, way in self.order),
            "LIMIT": self.limit,
            "OFFSET": self.offset,
            "PER": self.per and self.per.form,
        }
        return " ".join(f"{word} {text}" for word, text in clauses.items() if text)

    @property
    def tables(self):
        return [f"[{self.alias}]", f"[{self.join.alias}]"] if self.join else [f"[{self.alias}]"]

    @property
    def has_totals(self):
        return any(value.is_total for value in self.columns)

    def _shown(self):
        paths = [path for value in self.columns for path in value.paths]
        return [*paths, *self.having.paths] if self.having else paths

    def _used(self):
        """The paths that have a value in each row. The rest is only asked about by negated comparisons."""
        paths = self._shown() + [path for value, _ in self.order for path in value.paths]
        if not (self.distinct or self.has_totals):
            names = [value.paths[0] for value in self.columns if value == column(value.paths[0])]
            paths += [path.parent for path in names if path.steps[-1:] == ("name",)]
        if self.join and not self.join.is_left:
            paths.append(self.join.link)
        tests = list(comparisons(self.where))
        paths += [path for test, negated in tests if not negated for path in test.paths]
        joined = {step for path in paths for step in path.prefixes()}
        for path in (path for test, negated in tests if negated for path in test.paths):
            steps = path.prefixes()
            if any(step.many[-1] for step in steps[1:] if step not in joined):
                steps = [step for step in steps if step in joined or not step.steps]
            paths.append(steps[-1])
        return [path._replace(kind="") for path in paths]

    def matches_sql(self):
        """Every combination that meets the conditions."""
        used = self._used()
        joined = dict.fromkeys(step for path in used for step in path.prefixes())
        steps = [step for step in joined if step.steps]
        source = f"(SELECT id AS value FROM [class {self.name}]) [{self.alias}]"
        conditions = [condition_sql(self.where, joined)] if self.where else ["1"]
        if join := self.join:
            members = f"SELECT id AS value FROM [class {join.name}]"
            if join.is_left:
                links = f"SELECT * FROM [{join.link.steps[0]}] WHERE value IN ({members})"
                source += (
                    f" LEFT JOIN ({links}) [{join.alias}] ON [{join.alias}].owner = [{self.alias}].value"
                )
            else:
                source += f" CROSS JOIN ({members}) [{join.alias}]"
                conditions.append(f"[{join.link}] = [{join.alias}]")
        columns = [f"{name}.value AS {name}" for name in self.tables]
        # A stretch that only one path follows is joined whole, so that a dead end on it gives no row.
        forks = [step for step in steps if sum(other.parent == step for other in steps) > 1]
        stops = [step for step in joined if not step.steps or step in used or step in forks]
        for end in (step for step in steps if step in stops):
            stretch = [end]
            while stretch[0].parent not in stops:
                stretch.insert(0, stretch[0].parent)
            start = stretch[0].parent
            owner = f"[{start}]" if start.steps else f"[{start}].value"
            source += f" LEFT JOIN ({stretch_sql(stretch)}) [to {end}] ON [to {end}].start = {owner}"
            columns += (f"[{step}]" for step in stretch)
        return f"SELECT * FROM (SELECT {', '.join(columns)} FROM {source}) WHERE {' AND '.join(conditions)}"

    def _kept_sql(self):
        groups = "".join(f", {value.sql} AS g{n}" for n, value in enumerate(self.groups))
        return f"WITH kept AS MATERIALIZED (SELECT *{groups} FROM ({self.matches_sql()}))"

    def total_sql(self, function, value, distinct):
        """A total of one group. `value` is None for COUNT(*)."""
        same_group = " AND ".join(f"g{n} IS grouped.g{n}" for n in range(len(self.groups))) or "1"
        rows = f"FROM kept WHERE {same_group}"
        if value is None:
            return f"(SELECT COUNT(*) FROM (SELECT DISTINCT {', '.join(self.tables)} {rows}))"
        if function == "LIST":
            return f"(SELECT GROUP_CONCAT(v, '; ') FROM (SELECT DISTINCT {value.sql} AS v {rows}))"
        if function in ("MIN", "MAX"):
            way = "ASC" if function == "MIN" else "DESC"
            return (
                f"(SELECT {value.sql} {rows} AND {value.key} IS NOT NULL ORDER BY {value.key} {way} LIMIT 1)"
            )
        keys = [f"{value.sql if function == 'COUNT' else value.key} AS v"]
        path = value.paths[0]
        names = [key.paths[0] for key in self.groups if key.form == str(key.paths[0])]
        is_key = any(path == name or str(name) == f"{path}.name" for name in names)
        grouped = {str(name).removesuffix(".name") for name in names}
        is_grouped_table = str(path) in (path.alias, f"{path.alias}.name") and path.alias in grouped
        if is_grouped_table and not distinct:
            keys += self.tables
        elif not distinct and not (path.is_thing and any(path.many) and not is_key):
            keys += [key for path in value.paths for key in path.identity()]
        return f"(SELECT {function}(v) FROM (SELECT DISTINCT {', '.join(keys)} {rows}))"

    def _rows_sql(self):
        cells = [f"{value.sql} AS c{n}" for n, value in enumerate(self.columns)]
        if self.has_totals:
            cells += [f"{value.key} AS s{n}" for n, (value, _) in enumerate(self.order)]
            keys = ", ".join(f"g{n}" for n in range(len(self.groups)))
            groups = f"SELECT * FROM kept GROUP BY {keys}" if keys else "SELECT 1"
            having = condition_sql(self.having._replace(paths=()), {}) if self.having else "1"
            return f"SELECT {', '.join(cells)} FROM ({groups}) grouped WHERE {having}"
        for n, (value, way) in enumerate(self.order):
            cells.append(f"{'MIN' if way == 'ASC' else 'MAX'}({value.key}) AS s{n}")
        shown = self._shown()
        keys = ", ".join(key for path in shown for key in path.identity()[: 1 if path.is_thing else 2])
        has_value = " OR ".join(f"c{n} IS NOT NULL" for n in range(len(self.columns)))
        if not self.distinct and any(value.form == f"{self.alias}.name" for value in self.columns):
            has_value = "1"  # The name comes with its thing.
        rows = f"SELECT {', '.join(cells)} FROM kept GROUP BY {keys}"
        return f"SELECT {'DISTINCT' if self.distinct else ''} * FROM ({rows}) WHERE {self.limit or has_value}"

    def sql(self):
        """All rows, before LIMIT and OFFSET, each with its rank in the last column. Ties share a rank."""
        window = ", ".join(f"s{n} {way} NULLS LAST" for n, (_, way) in enumerate(self.order))
        window = window and f"ORDER BY {window}"
        cells = ", ".join(f"c{n}" for n in range(len(self.columns)))
        rows = f"({self._rows_sql()})"
        if self.per:
            window = f"PARTITION BY c{self.columns.index(self.per)} {window}"
            rows += " WHERE s0 IS NOT NULL"
        ranked = f"SELECT {cells}, RANK() OVER ({window}) AS place FROM {rows}"
        if self.per:
            return f"{self._kept_sql()} SELECT {cells}, 1 FROM ({ranked}) WHERE place <= {self.limit}"
        return f"{self._kept_sql()} {ranked} ORDER BY place"
