"""Rewrites a query so that Oxigraph gives the standard's result.

The engine's own operators do the work wherever they can. A Python function is called only on a row where
they fail, or for a regular expression that the engine cannot run.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from triplescope.grounding.model.terms import quoted, to_ntriples
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.model.worker_messages import Spellings
from triplescope.grounding.sources.engine import aggregates, regexes
from triplescope.grounding.sources.engine.as_written import as_written
from triplescope.grounding.sources.engine.functions import OPERAND, ROUNDINGS, call
from triplescope.grounding.sources.engine.kinds import ARITHMETIC, Kind, is_repeatable, kind_of
from triplescope.grounding.sources.engine.patterns import Patterns
from triplescope.grounding.sparql.graph_scope import misread_part
from triplescope.grounding.sparql.lexer import without_text
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import AGGREGATES, Edit, Node, Select, edited, in_scope

_MAY_APPLY = re.compile(
    r"""(?: [?$]\w++ | \b\d[\w.]*+ | \) | \^\^[^\s*/+^-]*+ ) \s*+ [*/+-]  # arithmetic
    | [<>] | =\s*+[+.-]?\d | \d\s*+!?= | \^\^ | \d{18}                    # comparisons
    | (?<![\s(])(?<!SELECT)\s*+\* | \?(?!\w)                              # paths
    | (?<![?$:]) (?: ORDER | SUM | AVG | MIN\b | MAX | GROUP_CONCAT | REGEX | REPLACE | BNODE | GRAPH
                   | ABS | CEIL | FLOOR | ROUND )""",
    re.VERBOSE | re.IGNORECASE,
)
_MAY_NEED_MARK = re.compile(r"(?<![\w:])(?:[+-]?0\d|[+-]0|\+\d)|\.\d|\d\.?[eE]|LANG|STRDT", re.IGNORECASE)
# In ?a<1&&?b>2, the standard sees an IRI where the engine sees two comparisons.
_UNSPACED = re.compile(r"<[^\s<>]*&&")
_MAX_REPEATED = 20_000
"""The longest operand that is written more than once, or nested rewrites would grow exponentially."""


def rewritten(text: str, ask: Callable[[str], Any], spellings: Spellings | None = None) -> str:
    """The query to run in place of `text`. `ask` runs a query, as it is, on the same store.

    Without `spellings`, the store has no marks, and holds its literals by value.
    """
    code, stored = without_text(text), spellings or Spellings()
    has_odd_values = bool(stored.marked or stored.has_long_numbers)
    may_need_marks = (spellings and _MAY_NEED_MARK.search(code)) or (has_odd_values and "(" in code)
    if not (may_need_marks or _MAY_APPLY.search(code) or _UNSPACED.search(text)):
        return text
    parsed = parse(text)
    for problem in parsed.errors:
        if problem.code == "syntax" and _UNSPACED.match(text, problem.start):
            return rewritten(f"{text[: problem.start + 1]} {text[problem.start + 1 :]}", ask, spellings)
        if problem.code in ("syntax", "limit"):
            if has_odd_values:  # As it is, the query would not take them for numbers.
                raise Unread(problem.message)
            return text
    if spellings and parsed.query and (marked := as_written(text, parsed.query, spellings)) != text:
        text, parsed = marked, parse(marked)
        if parsed.query is None or any(problem.code == "limit" for problem in parsed.errors):
            raise Unread("The query is too long, or nests too deeply")
    if (query := parsed.query) is None:
        return text
    meets_long_numbers = stored.has_long_numbers or bool(re.search(r"\d{19}", text))
    writer = _Writer(text, Patterns(text, query, ask), meets_long_numbers)
    return text[: query.start] + writer.write(query) + text[query.end :]


class Unread(SyntaxError):
    """Our parser cannot read a query that needs a rewrite."""


class _Writer:
    """Each rule gives a node's new text, or None to leave the node itself as it is."""

    def __init__(self, text: str, patterns: Patterns, meets_long_numbers: bool) -> None:
        self._text, self._patterns = text, patterns
        self._written: dict[tuple[Node, bool], str] = {}
        self._binds: dict[Select, str] = {}
        self._row_keys: dict[Node, str] = {}
        self._variables: dict[Node, str] = {}
        """The expressions that a BIND works out once, as their rewrite uses them several times."""
        self._rules: dict[str, Callable[[Node, bool], str | None]] = {
            **dict.fromkeys(ARITHMETIC, self._arithmetic),
            **dict.fromkeys(("<", ">", "<=", ">="), self._comparison),
            **dict.fromkeys(("=", "!="), self._equality),
            **dict.fromkeys(ROUNDINGS, self._rounding),
            **dict.fromkeys(("REGEX", "REPLACE"), self._regex),
            **dict.fromkeys(AGGREGATES, self._aggregate),
            "literal": self._literal,
            "BNODE": self._blank_node,
            "GRAPH": self._graph,
            "group": self._group,
            "query": self._select,
        }
        if meets_long_numbers:  # These are too common to be rewritten for every graph.
            self._rules |= dict.fromkeys(("=", "!=", "IN", "NOT IN"), self._long_equality)
            self._rules |= dict.fromkeys(("ISNUMERIC", "call"), self._long_argument)

    def write(self, node: Node, is_fallback: bool = False) -> str:
        """`is_fallback` says that the text is seldom evaluated, so that it should be short and not quick."""
        if node in self._variables:
            return self._variables[node]
        # An aggregate is worked out on every row, wherever it stands.
        is_fallback = is_fallback and node.op not in AGGREGATES
        if (node, is_fallback) not in self._written:
            rule = self._rules.get(node.op)
            new = rule(node, is_fallback) if rule else None
            self._written[node, is_fallback] = new or self._with_parts(node, node.args, is_fallback)
        return self._written[node, is_fallback]

    def _with_parts(self, node: Node, parts: list[Node], is_fallback: bool, more: Iterable[Edit] = ()) -> str:
        """The node's own text, with its parts rewritten and `more` edits made."""
        edits, waiting = list(more), list(parts)
        while waiting:
            part = waiting.pop()
            if part.op in self._rules or part in self._variables:
                new = self.write(part, is_fallback)
                if new != self._text[part.start : part.end]:
                    edits.append(Edit(part.start, part.end, f" {new} "))
            elif part.op not in ("triple", "VALUES", "template"):
                waiting += part.args
        shifted = [Edit(edit.start - node.start, edit.end - node.start, edit.text) for edit in edits]
        return edited(self._text[node.start : node.end], shifted)

    def _can_repeat(self, *nodes: Node) -> bool:
        return all(len(self.write(node)) <= _MAX_REPEATED for node in nodes)

    def _literal(self, node: Node, _: bool) -> str | None:
        """The engine reads a number's sign as an operator, which fails on a long number."""
        if node.term and self._text[node.start] in "+-" and kind_of(node) is Kind.UNKNOWN:
            return to_ntriples(node.term)
        return None

    def _arithmetic(self, node: Node, is_fallback: bool) -> str:
        steps, operands = _postfix(node)
        arguments = (part if isinstance(part, str) else self.write(part, True) for part in operands)
        exact = call("calculate", f'"{steps}"', *arguments)
        if is_fallback:
            return exact
        native = self._with_parts(node, [part for part in operands if isinstance(part, Node)], False)
        return f"COALESCE({native}, {exact})"

    def _comparison(self, node: Node, is_fallback: bool) -> str | None:
        """The engine does not compare booleans, or numbers with more digits than it holds."""
        kinds = [kind_of(side) for side in node.args]
        if Kind.OTHER in kinds or Kind.UNKNOWN not in kinds or not self._can_repeat(*node.args):
            return None
        sides = [self.write(side, True) for side in node.args]
        tests = (
            f'REGEX(STR(DATATYPE({side})), "#(decimal|double|float|boolean|[a-zA-Z]*([iI]nteger|Long))$")'
            for side, kind in zip(sides, kinds, strict=True)
            if kind is Kind.UNKNOWN
        )
        exact = f"IF({' && '.join(tests)}, {call('compare', quoted(node.op), *sides)}, COALESCE())"
        return f"COALESCE({self._with_parts(node, node.args, is_fallback)}, {exact})"

    def _equality(self, node: Node, is_fallback: bool) -> str | None:
        for constant, other in (node.args, node.args[::-1]):
            if constant.term and constant.term.is_number:
                return self._comparison(node, is_fallback)
            if constant.term and constant.term.datatype == XSD + "date" and self._can_repeat(other):
                # If only one has a time zone, they may or may not be the same day. Only < and > know that.
                day, value = self.write(constant), f"({self.write(other, is_fallback)})"
                is_date = f"COALESCE(DATATYPE({value}) = <{XSD}date>, false)"
                is_same = f"IF({is_date}, {value} <= {day} && {value} >= {day}, {value} = {day})"
                return is_same if node.op == "=" else f"!{is_same}"
        return None

    def _long_equality(self, node: Node, is_fallback: bool) -> str | None:
        first, *others = node.args
        if node.op in ("=", "!=") and (new := self._equality(node, is_fallback)):
            return new
        if {kind_of(other) for other in others} <= {Kind.OTHER} or kind_of(first) is Kind.OTHER:
            return None
        if len(self.write(first)) * len(others) > _MAX_REPEATED:
            return None
        pairs = ((self.write(first, True), self.write(other, True)) for other in others)
        tests = (f"COALESCE(({a}) = ({b}), {call('compare', quoted('='), a, b)})" for a, b in pairs)
        negation = "" if node.op in ("=", "IN") else "!"
        return f"COALESCE({self._with_parts(node, node.args, is_fallback)}, {negation}({' || '.join(tests)}))"

    def _long_argument(self, node: Node, is_fallback: bool) -> str | None:
        """isNumeric, and the casts whose result the engine can hold."""
        cast = node.args[0].iri.removeprefix(XSD) if len(node.args) == 2 else ""
        applies = node.op == "ISNUMERIC" or cast in ("double", "float", "string")
        if not (applies and self._can_split(node.args[-1])):
            return None
        native, value = self._with_parts(node, node.args, is_fallback), self.write(node.args[-1], True)
        if node.op == "call":
            from_text = f"<{XSD}{cast}>(STR({value}))"
            return f"COALESCE({native}, IF({aggregates.is_long(value)}, {from_text}, COALESCE()))"
        return f"({native} || COALESCE({aggregates.is_long(value)}, false))"

    def _rounding(self, node: Node, is_fallback: bool) -> str | None:
        if kind_of(node) is not Kind.UNKNOWN or not self._can_repeat(*node.args):
            return None
        exact = call(node.op, self.write(node.args[0], True))
        return f"COALESCE({self._with_parts(node, node.args, is_fallback)}, {exact})"

    def _regex(self, node: Node, is_fallback: bool) -> str | None:
        written = [self.write(argument, is_fallback) for argument in node.args]
        terms = [argument.term for argument in node.args[1:]]
        constants = [t.value for t in terms if t and t.kind == "literal" and not (t.datatype or t.language)]
        if len(constants) < len(terms):
            return call(node.op, *written)
        pattern = constants.pop(0)
        replacement = [constants.pop(0)] if node.op == "REPLACE" else []
        flags = "".join(constants)
        native, native_flags = regexes.translated(pattern, flags), flags.replace("x", "")
        if not regexes.runs_in_engine(native, native_flags):
            return call(node.op, *written)
        replacement = [regexes.engine_replacement(text, pattern, flags) for text in replacement]
        arguments = [native, *replacement, native_flags]
        return f"{node.op}({written[0]}, {', '.join(map(quoted, arguments))})"

    def _can_split(self, node: Node) -> bool:
        """Whether it may be evaluated several times for one row."""
        return node in self._variables or (is_repeatable(node) and self._can_repeat(node))

    def _aggregate(self, node: Node, _: bool) -> str | None:
        if node.op in ("COUNT", "SAMPLE"):
            return None
        argument = node.args[0]
        value, is_split = self.write(argument), _is_split(node) and self._can_split(argument)
        if node.op == "GROUP_CONCAT":
            text = aggregates.distinct_text(value) if is_split else f"STR({value})"
            edit = Edit(argument.start, argument.end, f" {text}")
            return f"STR({self._with_parts(node, [], False, [edit])})"
        if node.op == "MAX":
            return aggregates.maximum(value) if is_split else aggregates.maximum_of_one_kind(value)
        if not is_split:
            return None
        if node.op == "MIN":
            return aggregates.minimum(value)
        return (aggregates.total if node.op == "SUM" else aggregates.average)(value, node.name)

    def _blank_node(self, node: Node, is_fallback: bool) -> str | None:
        """The engine makes a node's label of the text alone, so that all rows share it."""
        if not node.args:
            return None
        key = self._row_keys.get(node, "STRUUID()")
        return f"BNODE(SHA256(CONCAT({key}, SHA256({self.write(node.args[0], is_fallback)}))))"

    def _graph(self, node: Node, is_fallback: bool) -> str | None:
        if not misread_part(node):
            return None
        return self._patterns.for_each_graph(f"?{node.args[0].name}", self.write(node.args[1], is_fallback))

    def _group(self, node: Node, is_fallback: bool) -> str:
        return self._with_parts(node, node.args, is_fallback, self._patterns.zero_length_paths(node))

    def _select(self, query: Node, is_fallback: bool) -> str:
        assert isinstance(query, Select)
        mixed = [clause for clause in query.order_clauses if _may_mix_kinds(clause.args[0], query)]
        repeated = [node.args[0] for node in query.aggregates() if _is_split(node)]
        if query.projection and not _is_grouped(query):
            repeated += (clause.args[0] for clause in mixed)
        edits = []
        if query.where and (binds := self._bind_once(query, repeated) + self._bind_row_key(query)):
            start, end = query.where.start, query.where.end
            edits += [Edit(start, start, "{"), Edit(end, end, f"{binds} }}")]
        for clause in mixed:
            if self._can_split(key := clause.args[0]):
                first = f" {clause.op}({aggregates.first_sort_key(self.write(key))}) "
                edits.append(Edit(clause.start, clause.start, first))
        return self._with_parts(query, query.args, is_fallback, edits)

    def _bind_once(self, query: Select, expressions: list[Node]) -> str:
        if query not in self._binds:
            aliases = (part.args[1] for part in (*query.projection, *query.group_by) if part.op == "AS")
            set_later = {*(alias.name for alias in aliases), *in_scope(query.values)}
            names: dict[str, str] = {}
            for node in expressions:
                if query.where and node.op != "var" and set_later.isdisjoint(node.variables()):
                    self._variables[node] = names.setdefault(self.write(node), f"?_value_at_{node.start}")
            self._binds[query] = "".join(f" BIND({text} AS {name})" for text, name in names.items())
        return self._binds[query]

    def _bind_row_key(self, query: Select) -> str:
        """Gives each row a key, so that the same text makes the same blank node in all its columns."""
        nodes = (node for part in query.projection for node in part.walk(skip=["group", *AGGREGATES]))
        calls = [node for node in nodes if node.op == "BNODE" and node.args]
        if len(calls) < 2:
            return ""
        if _is_grouped(query):
            self._row_keys |= dict.fromkeys(calls, 'COALESCE(SAMPLE(STRUUID()), "")')
            return ""
        self._row_keys |= dict.fromkeys(calls, "?_key_of_row")
        return " BIND(STRUUID() AS ?_key_of_row)"


def _is_grouped(query: Select) -> bool:
    return bool(query.group_by or query.aggregates())


def _is_split(aggregate: Node) -> bool:
    """Whether the aggregate must treat its values by their kind."""
    if aggregate.op in ("COUNT", "SAMPLE"):
        return False
    argument = aggregate.args[0]
    if aggregate.op == "GROUP_CONCAT":
        return aggregate.name == "DISTINCT" and argument.op != "STR"
    may_overflow = aggregate.op in ("SUM", "AVG") and argument.op == "call"
    return may_overflow or kind_of(argument) is Kind.UNKNOWN


def _may_mix_kinds(key: Node, query: Select) -> bool:
    if key.op != "var":
        return kind_of(key) is Kind.UNKNOWN
    for part in query.projection:
        if part.op == "AS" and part.args[1].name == key.name:
            return kind_of(part.args[0]) is Kind.UNKNOWN
    triples = (part.args for part in (query.where.args if query.where else ()) if part.op == "triple")
    nodes = (node for terms in triples if terms[1].op in ("iri", "var") for node in terms[:2])
    return not any(node.op == "var" and node.name == key.name for node in nodes)


def _postfix(root: Node) -> tuple[str, list[Node | str]]:
    """The steps and the operands of an arithmetic expression. A sign is a multiplication."""
    steps: list[str] = []
    operands: list[Node | str] = []
    waiting: list[Node | str] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str) or node.op not in ARITHMETIC:
            steps.append(OPERAND)
            operands.append(node)
        elif len(node.args) == 2:
            steps.append(node.op)
            waiting += node.args
        else:
            steps.append("*")
            waiting += [node.args[0], f"{node.op}1"]
    return "".join(reversed(steps)), operands[::-1]
