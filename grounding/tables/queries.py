"""The SPARQL behind a table of instances."""

import math
from collections.abc import Iterable, Sequence

from triplescope.grounding.graph import Graph
from triplescope.grounding.model.terms import literal, quoted
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sparql.writer import QueryWriter, string_forms, with_declarations
from triplescope.grounding.tables.columns import classes_for, variable_for
from triplescope.grounding.tables.model import Column, Filter, View

INSTANCE = "?instance"
_FUNCTIONS = {"sum": "SUM", "average": "AVG"}
_BUCKETS = 12
_SORTED = 10_000


def names_of(columns: Iterable[Column]) -> list[str]:
    """Distinct variables, without their question marks."""
    taken = [INSTANCE[1:]]
    for column in columns:
        name = variable_for(column.name)
        taken.append(name if name not in taken else f"{name}{len(taken)}")
    return taken[1:]


def bucket_size(column: Column) -> float:
    """Of a number's ranges, a round width. Of a date's, how many of its first characters count."""
    assert column.range is not None
    if column.kind == "date":
        low, high = (int(end.lstrip("-")[:4]) for end in column.range)
        return 7 if high - low <= 1 else 4 if high - low <= 30 else 3 if high - low <= 300 else 2
    span = float(column.range[1]) - float(column.range[0])
    if not 0 < span < math.inf:
        return 1
    unit = 10.0 ** math.floor(math.log10(span / _BUCKETS))
    return next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= _BUCKETS)


class TableQueries:
    def __init__(self, graph: Graph, view: View) -> None:
        self._graph, self._view = graph, view
        self._writer = QueryWriter(graph.summary, graph.prefixes)

    def count(self) -> str:
        return self._select(f"(COUNT(DISTINCT {INSTANCE}) AS ?count)", self._members())

    def page(self, offset: int, size: int) -> str:
        return self._declared(self._page(offset, size))

    def cells(self, instances: str) -> str:
        """`instances` is a pattern that binds them. Each row has one value of one column."""
        branches = [
            f"{{ {instances} {self._reach(column, '?value')} BIND({place} AS ?column) }}"
            for place, column in enumerate(self._view.columns)
        ]
        return self._select(f"DISTINCT {INSTANCE} ?column ?value", [" UNION ".join(branches)])

    def cells_of_page(self, offset: int, size: int) -> str:
        """For blank instances, which have no name to ask by, and so must come with their cells."""
        branches = " UNION ".join(
            f"{{ {self._reach(column, '?value')} BIND({place} AS ?column) }}"
            for place, column in enumerate(self._view.columns)
        )
        lines = [f"{{ {self._page(offset, size)} }}", f"OPTIONAL {{ {branches} }}" if branches else ""]
        return self._select(f"DISTINCT {INSTANCE} ?key ?column ?value", lines, self._order("?key"))

    def facet(self, column: Column, most: int) -> str:
        """Counts by `?group`, which is unbound for the instances that have no value."""
        group = "?value"
        if column.range and column.kind == "date":
            group = f"SUBSTR(STR(?value), 1, {bucket_size(column):.0f})"
        elif column.range:
            group = f"FLOOR(?value / {self._number(f'{bucket_size(column):g}')})"
        # A value that has no range, as it is ill formed, must not count as missing.
        bound = f'BIND(COALESCE({group}, "") AS ?group)' if column.range else ""
        value = "?value" if column.range else "?group"
        lines = [*self._members(but=column), f"OPTIONAL {{ {self._reach(column, value)} {bound} }}"]
        is_once = column.is_single and len(classes_for(self._graph, self._view.class_iri)) == 1
        count = "COUNT(*)" if is_once and self._is_plain else f"COUNT(DISTINCT {INSTANCE})"
        return self._select(
            f"?group ({count} AS ?count)", lines, f"GROUP BY ?group ORDER BY DESC(?count) LIMIT {most}"
        )

    def missing(self, column: Column) -> str:
        lines = [*self._members(but=column), f"FILTER NOT EXISTS {{ {self._reach(column, '?value')} }}"]
        return self._select(f"(COUNT(DISTINCT {INSTANCE}) AS ?count)", lines)

    def languages(self, column: Column) -> str:
        """Counts by `?group`, a language without its region. Where that is unbound, it counts all."""
        tag = 'BIND(LCASE(STRBEFORE(CONCAT(LANG(?value), "-"), "-")) AS ?group)'
        members = " ".join(self._members(but=column))
        lines = [f"{{ {members} }} UNION {{ {members} {self._reach(column, '?value')} {tag} }}"]
        return self._select(f"?group (COUNT(DISTINCT {INSTANCE}) AS ?count)", lines, "GROUP BY ?group")

    def totals(self) -> str:
        view = self._view
        is_count = view.measure is None or view.aggregate == "count"
        columns = [*view.groups, *([] if is_count or view.measure is None else [view.measure])]
        variables = [f"?{name}" for name in names_of(columns)]
        lines = self._members()
        if not self._is_plain:  # Each instance must count once.
            lines = [f"{{ SELECT DISTINCT {INSTANCE} WHERE {{ {' '.join(lines)} }} }}"]
        lines += (f"OPTIONAL {{ {self._reach(c, v)} }}" for c, v in zip(view.groups, variables, strict=False))
        total = f"COUNT(DISTINCT {INSTANCE})"
        if not is_count:
            lines += [self._reach(columns[-1], variables[-1]), f"FILTER(isNumeric({variables[-1]}))"]
            total = f"{_FUNCTIONS[view.aggregate]}({variables[-1]})"
        keys = " ".join(variables[: len(view.groups)])
        name = "?total" if "?total" not in variables else "?total0"
        return self._select(f"{keys} ({total} AS {name})", lines, f"GROUP BY {keys}\nORDER BY {keys}")

    def for_editor(self) -> str:
        """The whole view, for a person to read and change."""
        view = self._view
        if view.groups:
            return self.totals()
        shown, keys, lines, order = [INSTANCE], [INSTANCE], self._members(), ""
        for column, name in zip(view.columns, names_of(view.columns), strict=True):
            variable = f"?{name}" if column.is_single else f"?{name}_each"
            pattern = self._reach(column, variable)
            if len(column.languages) > 1 and not column.is_single:
                pattern += f" FILTER({self._graph.languages.condition(variable[1:])})"
            lines.append(f"OPTIONAL {{ {pattern} }}")
            keys += [variable] * column.is_single
            shown.append(
                variable
                if column.is_single
                else f'(GROUP_CONCAT(DISTINCT STR({variable}); separator="; ") AS ?{name})'
            )
            if view.sort and view.sort.path == column.path:
                order = f"ORDER BY {'DESC' if view.descending else 'ASC'}(?{name})"
        if keys == shown:
            return self._select("DISTINCT " + " ".join(shown), lines, order)
        return self._select("\n  ".join(shown), lines, f"GROUP BY {' '.join(keys)}\n{order}")

    @property
    def _is_plain(self) -> bool:
        """Whether the members' pattern gives each instance once."""
        summary = self._graph.summary
        is_one_class = summary.class_named(self._view.class_iri) is not None
        return is_one_class and len(summary.typing) == 1 and not summary.graphs and not self._view.filters

    def _page(self, offset: int, size: int) -> str:
        sort, lines = self._view.sort, self._members()
        tail = f"{self._order('?key')} LIMIT {size}" + f" OFFSET {offset}" * bool(offset)
        if sort is None:
            return f"SELECT DISTINCT {INSTANCE} WHERE {{ {' '.join(lines)} }} {tail}"
        key, naming = "?sorted", self._graph.summary.naming
        named = ""
        if sort.kind == "link" and (names := [iri for iri in naming[:2] if self._graph.uses(iri)]):
            named = f"OPTIONAL {{ ?sorted {'|'.join(map(self._writer.iri, names))} ?name }}"
            key = "COALESCE(?name, ?sorted)"
        elif len(sort.languages) > 1 and not sort.is_single:
            named = f"FILTER({self._graph.languages.condition('sorted')})"
        key = key if sort.kind == "number" else f"LCASE(STR({key}))"
        lines.append(f"OPTIONAL {{ {self._reach(sort, '?sorted')} {named} BIND({key} AS ?each) }}")
        least = "MAX" if self._view.descending else "MIN"
        # Virtuoso cannot order by an expression over an aggregate's name in the same SELECT.
        keyed = (
            f"SELECT {INSTANCE} ({least}(?each) AS ?key) WHERE {{ {' '.join(lines)} }} GROUP BY {INSTANCE}"
        )
        return f"SELECT {INSTANCE} ?key WHERE {{ {{ {keyed} }} }} {tail}"

    def _order(self, key: str) -> str:
        """An endpoint's class, or a large one, is not sorted unless the user asks."""
        if self._view.sort is None:
            size = sum(entry.count for entry in classes_for(self._graph, self._view.class_iri))
            return "" if self._graph.source.is_remote or size > _SORTED else f"ORDER BY {INSTANCE}"
        return f"ORDER BY DESC(BOUND({key})) {'DESC' if self._view.descending else 'ASC'}({key}) {INSTANCE}"

    def _members(self, but: Column | None = None) -> list[str]:
        classes = [self._writer.iri(entry.iri) for entry in classes_for(self._graph, self._view.class_iri)]
        classes = classes or [self._writer.iri(self._view.class_iri)]
        lines = [f"{INSTANCE} {self._writer.is_a} {classes[0]} ."]
        if len(classes) > 1:
            lines = [
                f"VALUES ?its_class {{ {' '.join(classes)} }}",
                f"{INSTANCE} {self._writer.is_a} ?its_class .",
            ]
        by_path: dict[object, list[Filter]] = {}
        for one in self._view.filters:
            if not (but and one.column.path == but.path):
                by_path.setdefault(one.column.path, []).append(one)
        for own in by_path.values():
            tests = list(map(self._test, own))
            lines.append(f"FILTER {tests[0]}" if len(tests) == 1 else f"FILTER({' || '.join(tests)})")
        return lines

    def _test(self, one: Filter) -> str:
        conditions = []
        if one.value and one.namesakes:
            terms = ", ".join(map(self._writer.prefixes.write, (one.value, *one.namesakes)))
            conditions = [f"?tested IN ({terms})"]
        elif one.kind == "value" and one.value:
            is_plain = one.value.kind == "literal" and not (one.value.datatype or one.value.language)
            if not is_plain:
                return f"EXISTS {{ {self._reach(one.column, self._writer.prefixes.write(one.value))} }}"
            # Virtuoso keeps a plain string apart from an xsd:string.
            forms = string_forms(one.value.value)[: 2 if self._graph.source.is_remote else 1]
            conditions = [" || ".join(f"?tested = {form}" for form in forms)]
        elif one.kind == "range":
            conditions = self._between(one)
        elif one.kind == "contains":
            conditions = [f"CONTAINS(LCASE(STR(?tested)), {quoted(one.text.lower())})"]
        elif one.text:
            conditions = [f"LANGMATCHES(LANG(?tested), {quoted(one.text)})"]
        test = f" FILTER({' && '.join(conditions)})" if conditions else ""
        return f"{'NOT ' * (one.kind == 'missing')}EXISTS {{ {self._reach(one.column, '?tested')}{test} }}"

    def _between(self, one: Filter) -> list[str]:
        sign = "<" if one.is_open else "<="
        if one.column.kind == "number":
            ends = ((">=", one.low), (sign, one.high))
            return [f"?tested {operator} {self._number(end)}" for operator, end in ends if end]
        # As text, so that years, dates and times of day compare with each other.
        low = [f"STR(?tested) >= {quoted(one.low)}"] * bool(one.low)
        return low + [f"SUBSTR(STR(?tested), 1, {len(one.high)}) {sign} {quoted(one.high)}"] * bool(one.high)

    def _number(self, text: str) -> str:
        value = float(text)
        plain = f"{value:.12f}".rstrip("0").removesuffix(".")
        return (
            plain
            if float(plain) == value
            else self._writer.prefixes.write(literal(repr(value), XSD + "double"))
        )

    def _reach(self, column: Column, end: str) -> str:
        steps = (f"{'^' * step.incoming}{self._writer.iri(step.property)}" for step in column.path)
        kind = column.path[-1].class_iri
        return f"{INSTANCE} {'/'.join(steps)} {end} ." + (
            f" {end} {self._writer.is_a} {self._writer.iri(kind)} ." if kind else ""
        )

    def _select(self, columns: str, lines: Sequence[str], tail: str = "") -> str:
        body = "".join(f"  {line}\n" for line in lines if line)
        return self._declared(f"SELECT {columns} WHERE {{\n{body}}}\n{tail}".strip())

    def _declared(self, text: str) -> str:
        return with_declarations(text, self._writer.prefixes)
