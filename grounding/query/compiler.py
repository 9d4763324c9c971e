"""From a selection to SPARQL.

The rows come from the patterns and filters. They are grouped if the selection has totals, or if a path
would repeat them. Then come HAVING, the top rows of each group, the order and the limit.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.query.expressions import NOTHING, SORT_KEY, Expressions, is_present
from triplescope.grounding.query.fields import UNTYPED, Kind
from triplescope.grounding.query.layout import laid_out
from triplescope.grounding.query.negation import refs_used, required_refs, with_joined_names, with_not_inside
from triplescope.grounding.query.patterns import Patterns, Writer, block, may_be_several, with_ancestors
from triplescope.grounding.query.probes import read_accents
from triplescope.grounding.query.selection import (
    Aggregate,
    AllOf,
    Call,
    Case,
    Constant,
    Expression,
    Like,
    OneOf,
    Present,
    Ref,
    Selection,
    SortKey,
    Subquery,
    Total,
    children_of,
    conjuncts,
    has_aggregate,
    parts_of,
    rewritten,
)
from triplescope.grounding.query.totals import operand, total
from triplescope.grounding.query.values import Value
from triplescope.grounding.query.view import View
from triplescope.grounding.sparql.writer import with_declarations

_TAKES_TEXT = frozenset({"LOWER", "UPPER", "LENGTH", "SUBSTR", "||"})


async def to_sparql(view: View, selection: Selection) -> str:
    """The query's columns are the selection's, in their order. A first sort by a text takes one probe."""
    text, sorted_texts = _written(view, selection)
    if unread := sorted(sorted_texts - view.accents.keys()):
        await read_accents(view, unread)
        text, _ = _written(view, selection)
    return text


def _written(view: View, selection: Selection) -> tuple[str, set[str]]:
    writer = Writer(view)
    lines, _ = _compiled(writer, rewritten(selection, _simplified))
    text = laid_out(lines)
    if writer.prefixes.namespaces["xsd"] != XSD and "xsd:" in text:
        text = f"PREFIX xsd: <{XSD}>\n{text}"
    return with_declarations(text, writer.prefixes), writer.sorted_texts


def _simplified(part: Any) -> Any:
    """Where text is needed, a thing stands for its name."""
    match part:
        case Like(text):
            return replace(part, text=_as_name(text))
        case Aggregate(Total.LIST | Total.MIN | Total.MAX, of) if of:
            return replace(part, of=_as_name(of))
        case Call(function, arguments) if function in _TAKES_TEXT:
            return Call(function, tuple(map(_as_name, arguments)))
        case SortKey(Ref(name=Ref() as name)):
            return replace(part, by=name)
    return part


def _as_name(expression: Expression) -> Expression:
    if isinstance(expression, Ref) and expression.name:
        return Call("COALESCE", (expression.name, expression))
    return expression


def _compiled(writer: Writer, selection: Selection) -> tuple[list[str], list[Value]]:
    if not selection.union:
        return _Select(writer, selection).compile()
    lines, columns = _compiled(writer, replace(selection, union=()))
    body = block("", lines)
    for other in selection.union:
        lines, more = _compiled(writer, other)
        renames = [f"BIND({new.code} AS {old.code})" for old, new in zip(columns, more, strict=True)]
        body += block("UNION", block("", lines) + renames)
    head = "SELECT" if selection.keeps_repeats else "SELECT DISTINCT"
    columns = [replace(column, is_certain=False) for column in columns]
    return block(f"{head} {' '.join(column.code for column in columns)} WHERE", body), columns


@dataclass
class _Grain:
    """Totals that can be taken from the same rows: one for each group and each combination of `refs`."""

    refs: list[Ref] | None
    """None if repeated rows do them no harm."""
    aggregates: list[Aggregate]


class _Select:
    def __init__(self, writer: Writer, selection: Selection) -> None:
        self._writer, self._selection = writer, selection
        self._where = with_joined_names(conjuncts(with_not_inside(AllOf(selection.where))))
        self._outputs = (selection.show, selection.having, selection.order, selection.per)
        given = [*selection.tables, *parts_of((selection.group, self._outputs), Ref)]
        self._keys = self._group_keys()
        if len(arguments := {each.of for each in parts_of(self._outputs, Aggregate)}) == 1 and not self._keys:
            self._where += (Present(of) for of in arguments if _may_be_missing(of))  # Saves an OPTIONAL.
        used = refs_used(self._where, given)
        self._patterns = Patterns(writer, used, required_refs(self._where, used))
        self._expressions = Expressions(writer, self._patterns, lambda inner: _compiled(writer, inner))
        tested = with_ancestors(
            [*parts_of(self._where, Ref), *(table.lineage[0] for table in selection.tables)]
        )
        self._tested = [ref for ref in tested if ref in self._patterns.nodes]
        for column, name in zip(selection.show, selection.names, strict=False):
            if name and isinstance(column, Ref):
                self._patterns.call(column, name)
        self._values = self._values_clauses()
        self._filters = self._expressions.filters(self._where)

    def _group_keys(self) -> list[Expression]:
        """What tells one row of the answer from another."""
        selection = self._selection
        keys = [*selection.group, *selection.per]
        keys += (each for each in selection.show if not (has_aggregate(each) or isinstance(each, Constant)))
        if not (selection.is_grouped or selection.is_distinct):
            for ref in parts_of(selection.show, Ref):
                keys += [ref.owner, ref]
        keys += _loose_refs((selection.show, selection.having), keys)
        keys += _loose_refs([key for key in selection.order if has_aggregate(key)], keys)
        return list(dict.fromkeys(keys))

    def _values_clauses(self) -> list[str]:
        """Conditions that name their terms become VALUES, from which an engine starts."""
        lines, given = [], set()
        for condition in list(self._where):
            if isinstance(condition, OneOf) and self._can_list(condition) and condition.ref not in given:
                given.add(condition.ref)
                self._where.remove(condition)
                terms = " ".join(dict.fromkeys(self._expressions.spellings(condition.terms)))
                lines.append(f"VALUES {self._patterns.variable(condition.ref)} {{ {terms} }}")
                self._patterns.listed.add(condition.ref)
                if len(condition.terms) == 1:
                    self._patterns.fixed.add(condition.ref)
        return lines

    def _can_list(self, condition: OneOf) -> bool:
        """Virtuoso gets an OPTIONAL wrong that starts from VALUES, and is as quick with a filter."""
        is_needed = not condition.ref.steps and UNTYPED in condition.ref.start.members
        return bool(condition.terms) and (is_needed or not self._writer.runs_as_sql)

    def _rows(self, parts: object, binds: Sequence[str] = ()) -> list[str]:
        """The lines that bind the refs of `parts`, in the rows that meet the conditions."""
        patterns = self._patterns.lines([*self._tested, *parts_of(parts, Ref)])
        return [*self._values, *patterns, *self._expressions.joins, *self._filters, *binds]

    def _is_unique(self, known: Iterable[Expression], parts: object) -> bool:
        """Whether `_rows(parts)` has one row for each combination of `known`."""
        refs = [*self._tested, *parts_of(parts, Ref)]
        is_once = self._patterns.gives_each_once(refs) and not self._expressions.may_repeat
        return is_once and self._patterns.determines((key for key in known if isinstance(key, Ref)), refs)

    def compile(self) -> tuple[list[str], list[Value]]:
        selection = self._selection
        if selection.is_yes_or_no and not selection.is_grouped:
            return block("ASK", self._rows(())), []
        if selection.per and (len(selection.order) != 1 or selection.limit is None):
            raise BadInput("PER needs one sort key and a limit, as in ORDER BY pages DESC LIMIT 1 PER genre.")
        if not selection.is_grouped:
            for part in parts_of(self._outputs, Subquery):
                self._expressions.value(part)
            if not selection.is_distinct and self._is_unique(self._keys, self._outputs):
                return self._finished(selection.order, self._outputs)
            hidden = [key for key in self._keys if key not in selection.show]
            is_plain = not (hidden or selection.per or list(_loose_refs(selection.order, self._keys)))
            if is_plain and not self._merges_spellings():
                return self._finished(selection.order, self._outputs, is_distinct=True)
        return self._grouped()

    def _merges_spellings(self) -> bool:
        """Whether it lists the different values of fields that may have both 1.5 and 1.50."""
        refs = [key for key in self._keys if isinstance(key, Ref)]
        if any(ref.is_thing for ref in refs):
            return False
        return any(self._key_value(ref) != self._expressions.value(ref) for ref in refs)

    def _grouped(self) -> tuple[list[str], list[Value]]:
        selection, known = self._selection, self._expressions.known
        order = [self._within_groups(key) for key in selection.order]
        aggregates = list(dict.fromkeys(parts_of((selection.show, selection.having, order), Aggregate)))
        binds: list[str] = []
        keys = {key: self._as_variable(self._key_value(key), self._noun(key), binds) for key in self._keys}
        body, totals = self._totals(aggregates, [value.code for value in keys.values()], binds)
        self._expressions.joins = []
        known.clear()
        known |= keys
        variables = " ".join(dict.fromkeys(value.code for value in keys.values()))
        grouping = [f"GROUP BY {variables}"] if keys else []
        if self._fits_one_select(order, totals):
            known |= totals.items()
            return self._finished(order, None, body, grouping, is_distinct=selection.is_distinct)
        columns = [variables] if keys else []
        for aggregate, value in totals.items():
            known[aggregate] = replace(value, code=self._writer.variable(self._noun(aggregate)))
            columns.append(f"({value.code} AS {known[aggregate].code})")
        inner = block("", block(f"SELECT {' '.join(columns)} WHERE", body) + grouping)
        return self._finished(order, None, inner, is_distinct=selection.is_distinct)

    def _key_value(self, key: Expression) -> Value:
        value = self._expressions.value(key)
        is_merged = self._selection.is_grouped or self._selection.is_distinct
        return self._expressions.by_value(value) if is_merged else value

    def _within_groups(self, key: SortKey) -> SortKey:
        """A group is sorted by the first of its values, in the direction of the sort."""
        match key.by:
            case Aggregate(Total.MIN | Total.MAX as extreme, Ref(kind=Kind.TEXT) as text):
                return replace(key, by=Aggregate(extreme, Call(SORT_KEY, (text,))))
        if not list(_loose_refs(key, self._keys)):
            return key
        function = Total.MAX if key.is_descending else Total.MIN
        return replace(key, by=Aggregate(function, Call(SORT_KEY, (key.by,))))

    def _fits_one_select(self, order: Sequence[SortKey], totals: dict[Aggregate, Value]) -> bool:
        """Virtuoso cannot order by an expression over a total in the SELECT that makes it."""
        selection = self._selection
        later = ([each for each in selection.show if each not in self._keys], selection.having, order)
        if selection.per or selection.is_yes_or_no or any(parts_of(later, Selection)):
            return False
        for key in (key for key in order if has_aggregate(key)):
            value = totals.get(key.by) if isinstance(key.by, Aggregate) else None
            if not (value and value.kind is Kind.NUMBER and (key.is_descending or value.is_certain)):
                return False
        return True

    def _totals(
        self, aggregates: list[Aggregate], keys: list[str], binds: list[str]
    ) -> tuple[list[str], dict[Aggregate, Value]]:
        """The lines whose rows are grouped, and each total over them."""
        arguments = {each: self._expressions.value(self._argument(each)) for each in aggregates}
        operands = {each: operand(self._expressions, each, arguments[each]) for each in aggregates}
        grains = self._grains(aggregates)
        has_rows = bool(keys) or (self._writer.view.is_exact and not (self._where or self._values))
        first = grains[0]
        parts = (self._keys, first.refs or (), [self._argument(each) for each in first.aggregates])
        if len(grains) == 1 and (first.refs is None or self._is_unique([*self._keys, *first.refs], parts)):
            plain = {each: self._plainest(each, parts) for each in aggregates}
            for each, value in operands.items():
                if not value.is_certain:  # An error within a total would spoil all of it.
                    operands[each] = self._as_variable(value, self._operand_noun(each), binds)
            body = self._rows(parts, binds)
        else:
            body = []
            for grain in grains:
                branch = self._branch(grain, keys, list(binds), operands, is_alone=len(grains) == 1)
                body += block("UNION" if body else "", branch)
            plain = {each: self._plainest(each, None) for each in aggregates}
        return body, {
            each: total(self._expressions, plain[each], arguments[each], operands[each], has_rows=has_rows)
            for each in aggregates
        }

    def _branch(
        self,
        grain: _Grain,
        keys: list[str],
        binds: list[str],
        operands: dict[Aggregate, Value],
        *,
        is_alone: bool,
    ) -> list[str]:
        """A subquery with each row of a grain once. Its operands are replaced by their variables."""
        for each in grain.aggregates:
            # In a union, each total must see only the rows of its own branch.
            value = self._as_variable(operands[each], self._operand_noun(each), binds, not is_alone)
            operands[each] = replace(value, is_certain=value.is_certain and is_alone)
        columns = [*keys, *map(self._patterns.variable, grain.refs or ())]
        columns += (operands[each].code for each in grain.aggregates)
        parts = (self._keys, grain.refs or (), [self._argument(each) for each in grain.aggregates])
        return block(f"SELECT DISTINCT {' '.join(dict.fromkeys(columns))} WHERE", self._rows(parts, binds))

    def _operand_noun(self, aggregate: Aggregate) -> str:
        return f"{self._noun(self._argument(aggregate))} for {aggregate.function}"

    def _argument(self, aggregate: Aggregate) -> Expression:
        return aggregate.of or self._selection.root

    def _counts_things(self, aggregate: Aggregate) -> bool:
        """Whether it counts the different values of its argument."""
        if aggregate.function is not Total.COUNT:
            return False
        if aggregate.of is None:
            return len(self._selection.tables) == 1
        return aggregate.is_distinct or (isinstance(aggregate.of, Ref) and not aggregate.of.steps)

    def _plainest(self, aggregate: Aggregate, parts: object) -> Aggregate:
        """A count needs no DISTINCT, which is slow, where the rows have each thing once."""
        if not self._counts_things(aggregate):
            return aggregate
        counted = self._argument(aggregate)
        is_thing = isinstance(counted, Ref) and counted.is_thing
        is_once = parts is not None and is_thing and self._is_unique([*self._keys, counted], parts)
        return replace(aggregate, is_distinct=not is_once)

    def _grain_of(self, aggregate: Aggregate) -> list[Ref] | None:
        is_blind = aggregate.function in (Total.MIN, Total.MAX, Total.LIST) or aggregate.is_distinct
        if is_blind or self._counts_things(aggregate):
            return None
        refs = list(parts_of(aggregate, Ref))
        found = list(self._selection.tables) if not refs or any(parts_of(aggregate, Case)) else []
        for ref in refs:
            if not ref.steps:
                found.append(ref)
            else:
                found += [ref.parent] if self._patterns.is_single(ref) else [ref.parent, ref]
        return list(dict.fromkeys(found))

    def _grains(self, aggregates: list[Aggregate]) -> list[_Grain]:
        grains: list[_Grain] = []
        for aggregate in sorted(aggregates, key=lambda each: self._grain_of(each) is None):
            refs = self._grain_of(aggregate)
            if grain := next((grain for grain in grains if self._fits(aggregate, refs, grain)), None):
                grain.aggregates.append(aggregate)
            else:
                grains.append(_Grain(refs, [aggregate]))
        return grains or [_Grain(None, [])]

    def _fits(self, aggregate: Aggregate, refs: list[Ref] | None, grain: _Grain) -> bool:
        if refs is not None:
            return set(refs) == set(grain.refs or ())
        if grain.refs is not None:
            known = [*grain.refs, *(key for key in self._keys if isinstance(key, Ref))]
            return self._patterns.determines(known, parts_of(self._argument(aggregate), Ref))
        # Two paths with several values each would multiply the rows.
        new, old = self._forks(aggregate), self._forks(grain.aggregates)
        return new <= old or old <= new

    def _forks(self, part: object) -> set[Ref]:
        """The nodes that give the rows several values for `part`, beyond those of the groups."""
        nodes = with_ancestors(parts_of(part, Ref)).keys() - with_ancestors(parts_of(self._keys, Ref))
        return {node for node in nodes if node.steps and may_be_several(node.steps[-1])}

    def _as_variable(self, value: Value, noun: str, binds: list[str], is_copied: bool = False) -> Value:
        if value.is_variable() and not is_copied:
            return value
        variable = self._writer.variable(noun)
        binds.append(f"BIND({value.code} AS {variable})")
        return replace(value, code=variable)

    def _noun(self, expression: Expression) -> str:
        names = dict(zip(self._selection.show, self._selection.names, strict=False))
        if names.get(expression):
            return names[expression]
        match expression:
            case Ref():
                return expression.field.name if expression.field else expression.start.name
            case Aggregate(Total.COUNT):
                return "count"
            case Aggregate(function, of) if of:
                return f"{function} {self._noun(of)}"
            case Call(function, arguments) if function.isidentifier():
                return self._noun(arguments[0]) if function in ("COALESCE", SORT_KEY) else function
        return "value"

    def _finished(
        self,
        order: Sequence[SortKey],
        parts: object,
        body: Sequence[str] = (),
        grouping: Sequence[str] | None = None,
        *,
        is_distinct: bool = False,
    ) -> tuple[list[str], list[Value]]:
        """The outermost SELECT, over `_rows(parts)` or else `body`. With `grouping`, it makes the totals."""
        selection, expressions = self._selection, self._expressions
        having = [f"({expressions.test(condition)})" for condition in selection.having]
        shown = [expressions.value(column) for column in selection.show]
        sorted_values = [expressions.value(key.by) for key in order]
        keys = [expressions.sort_key(value) for value in sorted_values]
        groups = [expressions.value(part) for part in selection.per]
        lines = self._rows(parts) if parts is not None else [*body, *expressions.joins]
        tail = list(grouping or ())
        if having and grouping is not None:
            tail.append(f"HAVING {' '.join(having)}")
        else:
            lines += (f"FILTER{test}" for test in having)
        if selection.is_yes_or_no:
            return block("ASK", lines), []
        columns, results = self._projection(shown)
        aliases = {value.code: result.code for value, result in zip(shown, results, strict=True)}
        sort = [expressions.sort_key(group).code for group in groups]
        for way, value, key in zip(order, sorted_values, keys, strict=True):
            key = replace(key, code=aliases.get(key.code, key.code))
            sort += _sort_terms(value, key, way.is_descending)
        if sort:
            tail.append(f"ORDER BY {' '.join(sort)}")
        if groups:
            lines = self._top_of_each(lines, groups, keys[0], order[0].is_descending)
        else:
            tail += _slice(selection)
        return block(f"SELECT {'DISTINCT ' if is_distinct else ''}{columns} WHERE", lines) + tail, results

    def _projection(self, shown: list[Value]) -> tuple[str, list[Value]]:
        columns: list[str] = []
        results = []
        for expression, value in zip(self._selection.show, shown, strict=True):
            if value.is_variable() and value.code not in columns:
                variable = column = value.code
            else:
                variable = self._writer.variable(self._noun(expression))
                column = f"({value.code} AS {variable})"
            columns.append(column)
            results.append(replace(value, code=variable))
        return " ".join(columns), results

    def _top_of_each(
        self, lines: list[str], groups: list[Value], key: Value, is_descending: bool
    ) -> list[str]:
        """Keeps the rows that fewer than `limit` others of their group come before."""
        new, selection = self._writer.variable, self._selection
        rank, names = new("rank"), [new("group") for _ in groups]
        lines = [*lines, f"BIND({key.code} AS {rank}) FILTER(BOUND({rank}))"]
        for group, name in zip(groups, names, strict=True):
            lines.append(f"BIND(COALESCE({self._expressions.by_value(group).code}, {NOTHING}) AS {name})")
        group_names = " ".join(names)
        if selection.limit == 1 and not selection.offset:
            best, function = new("best"), "MAX" if is_descending else "MIN"
            bests = block(f"SELECT {group_names} ({function}({rank}) AS {best}) WHERE", lines)
            joined = block("", [*bests, f"GROUP BY {group_names}"])
            return [*block("", lines), *joined, f"FILTER({rank} = {best})"]
        rival, ahead = new("rival"), new("ahead")
        pairs = block("", block(f"SELECT DISTINCT {group_names} {rank} WHERE", lines))
        pairs += block("", block(f"SELECT {group_names} ({rank} AS {rival}) WHERE", lines))
        count = f"(SUM(IF({rival} {'>' if is_descending else '<'} {rank}, 1, 0)) AS {ahead})"
        places = [
            *block(f"SELECT {group_names} {rank} {count} WHERE", pairs),
            f"GROUP BY {group_names} {rank}",
        ]
        test = f"{ahead} >= {selection.offset} && {ahead} < {selection.offset + (selection.limit or 0)}"
        return [*block("", lines), *block("", places), f"FILTER({test})"]


def _may_be_missing(part: Expression | None) -> TypeGuard[Ref]:
    if not (isinstance(part, Ref) and part.field):
        return False
    return len(part.steps) > 1 or part.field.facts.coverage < 1


def _loose_refs(part: object, keys: Sequence[Expression]) -> Iterator[Ref]:
    """The refs that stand outside any total, and outside the keys."""
    if isinstance(part, Aggregate | Selection) or part in keys:
        return
    if isinstance(part, Ref):
        yield part
    for child in children_of(part):
        yield from _loose_refs(child, keys)


def _sort_terms(value: Value, key: Value, is_descending: bool) -> list[str]:
    """SPARQL sorts NULL first, so only an ascending sort has to move it."""
    if is_descending:
        return [f"DESC({key.code})"]
    term = key.code if key.is_variable() else f"ASC({key.code})"
    tested = value if value.kind is Kind.TEXT and value.is_variable() else key
    test = f"isNumeric({key.code})" if key.kind is Kind.NUMBER else is_present(tested)
    return [term] if key.is_certain else [f"DESC({test})", term]


def _slice(selection: Selection) -> list[str]:
    lines = [] if selection.limit is None else [f"LIMIT {selection.limit}"]
    return [*lines, f"OFFSET {selection.offset}"] if selection.offset else lines
