"""A query in plain English, made from its syntax tree, for a reader who knows no SPARQL."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from triplescope.grounding.common.english import plural
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD
from triplescope.grounding.sparql.nouns import Names, is_typing, variable_key
from triplescope.grounding.sparql.tree import AGGREGATES, Node, Parsed, Select

MAX_LINES = 60
_MAX_LISTED = 8
_MAX_INLINED = 90
_UNREADABLE = "This query cannot be put in words"
_DESCENDING = re.compile(r"(?i)(?<![?$:\w])DESC[\s(]*\Z")
_PLAIN_PATTERN = re.compile(r"(\^?)([\w ,'@-]+)(\$?)")
# Of each: what is said if it holds, and if it does not.
_TESTS = {
    "=": ("{} is {}", "{} is not {}"),
    "!=": ("{} is not {}", "{} is {}"),
    "SAMETERM": ("{} is {}", "{} is not {}"),
    "<": ("{} is less than {}", "{} is not less than {}"),
    ">": ("{} is more than {}", "{} is not more than {}"),
    "<=": ("{} is at most {}", "{} is more than {}"),
    ">=": ("{} is at least {}", "{} is less than {}"),
    "CONTAINS": ("{} contains {}", "{} does not contain {}"),
    "STRSTARTS": ("{} starts with {}", "{} does not start with {}"),
    "STRENDS": ("{} ends with {}", "{} does not end with {}"),
    "LANGMATCHES": ("{} is {}", "{} is not {}"),
    "BOUND": ("{} is known", "{} is missing"),
    "ISIRI": ("{} is a thing with an identifier", "{} is not a thing with an identifier"),
    "ISURI": ("{} is a thing with an identifier", "{} is not a thing with an identifier"),
    "ISBLANK": ("{} is a thing with no identifier", "{} is a value, or has an identifier"),
    "ISLITERAL": ("{} is a plain value", "{} is not a plain value"),
    "ISNUMERIC": ("{} is a number", "{} is not a number"),
}
_IN_TIME = {"less than": "before", "more than": "after", "at most": "not after", "at least": "not before"}
_VALUES = {
    "+": "{} plus {}",
    "-": "{} minus {}",
    "*": "{} times {}",
    "/": "{} divided by {}",
    "STR": "{}",
    "LCASE": "{} in lower case",
    "UCASE": "{} in upper case",
    "LANG": "the language of {}",
    "DATATYPE": "the kind of value of {}",
    "STRLEN": "the length of {}",
    "ABS": "{} without its sign",
    "ROUND": "{} rounded",
    "CEIL": "{} rounded up",
    "FLOOR": "{} rounded down",
    "NOW": "the present moment",
    "RAND": "a random number",
    "IRI": "the thing identified by {}",
    "URI": "the thing identified by {}",
    "STRBEFORE": "the part of {} before {}",
    "STRAFTER": "the part of {} after {}",
    "STRDT": "{} read as {}",
    "STRLANG": "{} in the language {}",
    "REPLACE": "{} with the pattern {} replaced by {}",
    **{
        part: f"the {part.lower()} of {{}}"
        for part in ("YEAR", "MONTH", "DAY", "HOURS", "MINUTES", "SECONDS")
    },
}
_ARITHMETIC = ("+", "-", "*", "/")
_TOTALS = {"SUM": "total", "AVG": "average", "MIN": "lowest", "MAX": "highest"}


class Paraphrase(NamedTuple):
    text: str
    """The query in words. The last line names any part that could not be put in words."""
    is_whole: bool = True
    headings: Mapping[str, str] = {}
    """What each column holds, such as “the number of ships”, by its variable."""


def iris_of(parsed: Parsed) -> list[str]:
    """The query's IRIs whose labels `paraphrase` can use."""
    nodes = parsed.query.walk(skip=["literal"]) if parsed.query else ()
    return list(dict.fromkeys(node.iri for node in nodes if node.iri and not node.iri.startswith(XSD)))


def paraphrase(
    parsed: Parsed, labels: Mapping[str, str], holders: Mapping[str, str] | None = None
) -> Paraphrase:
    """The query in words. `holders` maps a property to its subjects' class, if only one class has it."""
    if parsed.query is None or any(error.code == "syntax" for error in parsed.errors):
        return Paraphrase(f"{_UNREADABLE}, as it is not standard SPARQL.", is_whole=False)
    try:
        writer = _Writer(parsed, parsed.query, labels, holders or {})
        lines = writer.query(parsed.query)
        headings = {name: writer.heading(name) for name in writer.columns(parsed.query)}
    except RecursionError:
        return Paraphrase(f"{_UNREADABLE}, as it nests too deep.", is_whole=False)
    left = [f"`{part}`" for part in dict.fromkeys(writer.left_out)]
    if len(lines) > MAX_LINES:
        lines, left = lines[:MAX_LINES], [*left, counted(len(lines) - MAX_LINES, "more line")]
    if left:
        lines.append(f"Not put in words: {listed(left)}.")
    return Paraphrase("\n".join(lines), not left, headings)


def listed(parts: Sequence[str], word: str = "and", most: int = _MAX_LISTED) -> str:
    shown = list(parts) if len(parts) <= most + 1 else [*parts[:most], f"{len(parts) - most:,} more"]
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def _template(op: str, *, holds: bool) -> str:
    affirmed, denied = _TESTS[op]
    return affirmed if holds else denied


def _plural(noun: str, *, is_thing: bool) -> str:
    """A property's name may be no noun, so it is quoted and left as it is."""
    if noun.endswith("” value"):
        return f"{noun}s"
    if not re.fullmatch(r"[\w' -]+", noun) or " of " in noun or re.search(r" (\d+|\w)\Z", noun):
        return f"values of {noun}"
    return plural(noun) if is_thing else f"“{noun}” values"


def _in_a_row(op: str, values: list[str]) -> str:
    if op == "CONCAT":
        return f"({' followed by '.join(values)})"
    if values == [f"{values[-1]} as a number", values[-1]]:  # Only its spelling differs.
        return values[-1]
    return f"({', or else '.join(values)})"


def _a(noun: str) -> str:
    return f"{'an' if re.match(r'(?i)“?([aeio]|u(?!s|ni))', noun) else 'a'} {noun}"


def _nested(head: str, lines: Iterable[str]) -> list[str]:
    return [f"- {head}:", *(f"  {line}" for line in lines)]


def _operands(node: Node) -> list[Node]:
    """The operands of a chain of one operator, such as `a && b && c`."""
    found, op = [], node.op
    while node.op == op:
        node, right = node.args
        found.append(right)
    return [node, *reversed(found)]


class _Expressions(Names, ABC):
    def __init__(
        self, parsed: Parsed, query: Select, labels: Mapping[str, str], holders: Mapping[str, str]
    ) -> None:
        super().__init__(parsed, query, labels, holders)
        typed = [triple.args[0] for triple in self._implied]
        is_plain = all(
            node.op not in ("UNION", "OPTIONAL", "VALUES") and (node.op != "triple" or node in self._implied)
            for node in query.walk()
        )
        self._matches = (
            _plural(self._nouns[variable_key(typed[0])], is_thing=True)
            if len(typed) == 1 and is_plain
            else "matches"
        )
        """What COUNT(*) counts. After a join, that need not be the things themselves."""
        assignments = [node for node in query.walk() if node.op in ("AS", "BIND")]
        uses = Counter(node.args[1].name for node in assignments)
        uses.update(variable_key(part) for node in query.walk() if node.op == "triple" for part in node.args)
        self._inlined: dict[str, str] = {}
        # Inner ones come first, as the outer are made of them.
        for node in sorted(assignments, key=lambda node: (1, -node.start) if node.op == "AS" else (0, 0)):
            value, target = node.args
            text = self.value(value)
            if uses[target.name] == 1 and len(text) <= _MAX_INLINED and text not in self._inlined.values():
                self._inlined[target.name] = self._bracketed(value, text) if node.op == "BIND" else text

    def variable(self, key: str) -> str:
        noun = self._nouns[key]
        return self._inlined.get(key) or (noun if re.search(r"\Aitem \w| \d+\Z", noun) else f"the {noun}")

    def value(self, node: Node) -> str:
        op, args = node.op, node.args
        if key := variable_key(node):
            return self.variable(key)
        if op == "iri":
            return self.name(node)
        if op == "literal" and node.term:
            text = one_line(node.term.value, 80)
            return text if node.term.datatype.startswith(XSD) else f"“{text}”"
        if op in AGGREGATES:
            return self._aggregate(node)
        if op == "call" and args[0].iri.startswith(XSD) and len(args) == 2:
            kind = "number" if args[0].iri in NUMERIC_TYPES else self.word(args[0])
            kind = "whole number" if args[0].iri in (XSD + "integer", XSD + "int") else kind
            return self.value(args[1]) + ("" if kind == "string" else f" as {_a(kind)}")
        if op in ("+", "-") and len(args) == 1:
            return ("minus " if op == "-" else "") + self._bracketed(args[0], self.value(args[0]))
        if op in _VALUES and _VALUES[op].count("{}") == len(args):
            return _VALUES[op].format(*(self._bracketed(arg, self.value(arg)) for arg in args))
        if op == "IF" and len(args) == 3:
            return f"({self.value(args[1])} if {self.test(args[0])}, and otherwise {self.value(args[2])})"
        if op == "SUBSTR" and len(args) > 1:
            size = f"{self.value(args[2])} characters" if len(args) > 2 else "the part"
            return f"{size} of {self.value(args[0])} from position {self.value(args[1])}"
        if op in ("CONCAT", "COALESCE") and args:
            return _in_a_row(op, [self.value(arg) for arg in args])
        if op in (*_TESTS, "&&", "||", "!", "IN", "NOT IN", "REGEX", "EXISTS", "NOT EXISTS"):
            return f"whether {self.test(node)}"
        return self.as_written(node)

    def _bracketed(self, node: Node, text: str) -> str:
        return f"({text})" if node.op in _ARITHMETIC and len(node.args) == 2 else text

    def _aggregate(self, node: Node) -> str:
        different = "different " if node.name else ""
        if not node.args:
            return f"the number of {different}{self._matches}"
        whole = self._bracketed(node.args[0], self.value(node.args[0]))
        noun = whole.removeprefix("the ")
        key = variable_key(node.args[0])
        is_named = key and key not in self._inlined
        several = _plural(noun, is_thing=key in self._things) if is_named else f"values of {whole}"
        if node.op == "COUNT":
            return f"the number of {different}{several}"
        if node.op in _TOTALS:
            once = " (each value taken once)" if node.name and node.op in ("SUM", "AVG") else ""
            return f"the {_TOTALS[node.op]} {noun if noun != whole else f'of {whole}'}{once}"
        return f"any one {noun}" if node.op == "SAMPLE" else f"the list of {different}{several}"

    def test(self, node: Node, *, holds: bool = True) -> str:
        op, args = node.op, node.args
        if op == "!":
            return self.test(args[0], holds=not holds)
        if op in ("&&", "||"):
            parts = [(part, self.test(part, holds=holds)) for part in _operands(node)]
            word = " and " if (op == "&&") == holds else " or "
            return word.join(
                f"({text})" if any(n.op in ("&&", "||") for n in part.walk()) else text
                for part, text in parts
            )
        if op in ("IN", "NOT IN"):
            verb = "is" if (op == "IN") == holds else "is not"
            return f"{self.value(args[0])} {verb} {self.any_of(args[1:]) or 'in an empty list'}"
        if op in ("EXISTS", "NOT EXISTS"):
            inner = "; ".join(line.strip().removeprefix("- ") for line in self.group(args[0], whole=True))
            return f"there is {'a' if (op == 'EXISTS') == holds else 'no'} case where ({inner})"
        if op == "REGEX" and len(args) > 1:
            return self._match(node, holds=holds)
        if op in _TESTS and _TESTS[op][0].count("{}") == len(args):
            template = _template(op, holds=holds)
            if any(a.op == "NOW" or (a.term and re.search("#(date|gYear)", a.term.datatype)) for a in args):
                template = re.sub("|".join(_IN_TIME), lambda found: _IN_TIME[found[0]], template)
            return template.format(*map(self.value, args))
        known = self.as_written(node) if op in _TESTS or op == "REGEX" else self.value(node)
        return f"{known} is {'true' if holds else 'false'}"

    def any_of(self, nodes: Sequence[Node]) -> str:
        return listed(list(dict.fromkeys(map(self.value, nodes))), "or")

    def _match(self, node: Node, *, holds: bool) -> str:
        text, pattern, *flags = node.args
        flag = "".join(part.term.value if part.term else "?" for part in flags)
        if flag not in ("", "i"):
            return f"{self.as_written(node)} is {'true' if holds else 'false'}"
        case = ", in upper or lower case" if flag else ""
        if plain := _PLAIN_PATTERN.fullmatch(pattern.term.value if pattern.term else ""):
            op = {"": "CONTAINS", "^": "STRSTARTS", "$": "STRENDS", "^$": "="}[plain[1] + plain[3]]
            return _template(op, holds=holds).format(self.value(text), f"“{one_line(plain[2], 80)}”") + case
        verb = "fits" if holds else "does not fit"
        return f"{self.value(text)} {verb} the pattern {self.value(pattern)}{case}"

    @abstractmethod
    def group(self, node: Node, *, whole: bool = False) -> list[str]: ...


class _Writer(_Expressions):
    def columns(self, query: Select) -> list[str]:
        return [(part.args[1] if part.op == "AS" else part).name for part in query.projection if not part.iri]

    def heading(self, name: str) -> str:
        """That the things of a count are different ones goes without saying."""
        text = self.variable(name)
        for key in self._things & self._nouns.keys():
            things = _plural(self._nouns[key], is_thing=True)
            if text == f"the number of different {things}" and "values" not in things:
                return f"the number of {things}"
        return text

    def query(self, query: Select, verb: str = "Show") -> list[str]:
        conditions = self.group(query.where, whole=query.name == "ASK") if query.where else []
        if query.values:
            conditions += self._element(query.values)
        if not conditions and query.where:
            conditions = self.group(query.where, whole=True)
        head = self._head(query, verb)
        if query.name == "ASK":
            head += " there is a case" if conditions else " an empty pattern matches, which it always does"
        return [
            f"{head} where:" if conditions else f"{head.rstrip(',')}.",
            *conditions,
            *self._modifiers(query),
        ]

    def _head(self, query: Select, verb: str) -> str:
        if query.name == "ASK":
            return "Say whether"
        shown = listed([self._column(part) for part in query.projection], most=20)
        if query.name == "DESCRIBE":
            return f"Show all that is known about {shown or 'everything'}"
        if query.name == "CONSTRUCT":
            made = [triple for part in query.args if part.op == "template" for triple in part.args]
            facts = "; ".join(
                self._link(self.value(t.args[0]), t.args[1], self.value(t.args[2])) for t in made
            )
            return f"State that {facts}," if facts else "Show the facts"
        keys = listed([self._column(key).removeprefix("the ") for key in query.group_by], most=20)
        head = f"for each {keys}, {verb.lower()}" if keys else verb
        head = head[0].upper() + head[1:] if verb.istitle() else head
        drops_repeats = query.is_distinct and not (keys or any(query.aggregates()))
        return f"{head} {shown or 'every match'}{', without repeats,' if drops_repeats else ''}"

    def _column(self, part: Node) -> str:
        if part.op != "AS":
            return self.value(part)
        value, name = part.args[0], part.args[1].name
        return self._inlined.get(name) or f"{self.variable(name)} (which is {self.value(value)})"

    def _modifiers(self, query: Select) -> Iterator[str]:
        for source in query.dataset:
            how = "Look only in" if source.op == "FROM" else "The named graphs include"
            yield f"{how} the graph {self.name(source.args[0])}."
        if query.having:
            yield f"Keep only those where {' and '.join(map(self.test, query.having))}."
        if query.order_by:
            yield f"Sort by {'; then by '.join(map(self._sort_key, query.order_by))}."
        if query.offset:
            yield f"Skip the first {self._parsed.text_of(query.offset).split()[-1]}."
        if query.limit is not None:
            if not query.order_by:
                yield f"Keep at most {query.limit:,}, in no set order."
            else:
                count = f" {query.limit:,}" if query.limit != 1 else ""
                yield f"Keep the {'next' if query.offset else 'first'}{count}."

    def _sort_key(self, key: Node) -> str:
        is_descending = _DESCENDING.search(self._parsed.text[max(key.start - 80, 0) : key.start])
        return f"{self.value(key)}, {'highest' if is_descending else 'lowest'} first"

    def group(self, node: Node, *, whole: bool = False) -> list[str]:
        """The lines for a group. Unless `whole`, a class that a variable's noun already says is left out."""
        once: dict[object, Node] = {}
        for part in node.args:
            is_triple = part.op == "triple"
            once.setdefault(
                tuple(variable_key(n) or self._parsed.text_of(n) or n.iri for n in part.args)
                if is_triple
                else part,
                part,
            )
        kept = [part for part in once.values() if whole or part not in self._implied]
        return [line for part in kept for line in self._element(part)]

    def _element(self, node: Node) -> list[str]:
        op, args = node.op, node.args
        if isinstance(node, Select):
            head, *rest = self.query(node, "first work out")
            return [f"- {head}", *(f"  {line}" for line in rest)]
        if op == "triple":
            return [f"- {self._triple(node)}"]
        if op == "group":
            return self.group(node)
        if op == "FILTER":
            return self._filter(args[0])
        if op == "BIND":
            name = args[1].name
            return [] if name in self._inlined else [f"- {self.variable(name)} is {self.value(args[0])}"]
        if op == "VALUES":
            return self._table(node)
        if op == "UNION":
            branches = [self.group(branch, whole=True) for branch in args]
            return [
                line
                for n, lines in enumerate(branches)
                for line in self._block("or" if n else "either", lines)
            ]
        if op in ("OPTIONAL", "MINUS"):
            head = "if known" if op == "OPTIONAL" else "leaving out those where"
            return self._block(head, self.group(args[0]) or self.group(args[0], whole=True))
        if op in ("GRAPH", "SERVICE"):
            head = f"{'in the graph' if op == 'GRAPH' else 'according to the service'} {self.value(args[0])}"
            if op == "SERVICE" and args[0].iri:
                head = f"according to the service {one_line(args[0].iri, 80)}"
            return self._block(head, self.group(args[1]) or self.group(args[1], whole=True))
        return [f"- {self.as_written(node)}"]

    def _block(self, head: str, lines: list[str]) -> list[str]:
        if len(lines) > 1:
            return _nested(head, lines)
        only = lines[0].removeprefix("- ") if lines else "nothing more is asked"
        return [f"- {head}{'' if head.endswith(('or', 'either', 'where')) else ','} {only}"]

    def _filter(self, test: Node) -> list[str]:
        if test.op == "&&":
            return [line for part in _operands(test) for line in self._filter(part)]
        if test.op in ("EXISTS", "NOT EXISTS"):
            lines = self.group(test.args[0]) or self.group(test.args[0], whole=True)
            return self._block(f"there is {'a' if test.op == 'EXISTS' else 'no'} case where", lines)
        return [f"- {self.test(test)}"]

    def _table(self, node: Node) -> list[str]:
        columns = [column.args for column in node.args]
        if any(len(column) - 1 != int(node.name) for column in columns) or not columns or node.name == "0":
            return [f"- {self.as_written(node)}"]
        if len(columns) == 1:
            return [f"- {self.value(columns[0][0])} is {self.any_of(columns[0][1:])}"]
        names, *rows = (listed(list(map(self.value, row))) for row in zip(*columns, strict=True))
        return [f"- {names} are {listed([f'({row})' for row in rows], 'or')}"]

    def _triple(self, triple: Node) -> str:
        subject, path, value = triple.args
        start = self.value(subject)
        if triple in self._implied:
            return f"there is {_a(self._nouns[variable_key(subject)])}"
        if is_typing(path) and value.op == "iri":
            return f"{start} is {_a(self.word(value))}"
        if (noun := self._introduced.get(triple)) and path.op == "iri":
            value_noun = self._nouns[variable_key(value)]
            return f"{start} has {_a(noun)}" + ("" if value_noun.endswith(noun) else f" ({value_noun})")
        steps = [self.role(step) for step in (path.args if path.op == "path/" else [path])]
        if all(steps) and variable_key(value) and self.value(value) == f"the {steps[-1]}":
            last = _a(steps[-1]) if triple in self._introduced else f"that {steps[-1]}"
            return f"{start} has {' that has '.join([*map(_a, steps[:-1]), last])}"
        return self._link(start, path, self.value(value))

    def _link(self, start: str, path: Node, end: str) -> str:
        if path.op == "path^":
            return self._link(end, path.args[0], start)
        if path.op == "var":
            return f"{start} is linked to {end} by some property ({self.value(path)})"
        if path.op == "iri" and (verb := self.verb(path)):
            return f"{start} {verb} {end}"
        roles = [self.role(step) for step in (path.args if path.op == "path/" else [path])]
        if all(roles):
            return f"the {' of the '.join(reversed(roles))} of {start} is {end}"
        return f"{start} leads to {end} by {self._route(path)}"

    def _route(self, path: Node, *, is_inner: bool = False) -> str:
        if path.op == "iri":
            return f"“{self.word(path)}”"
        if path.op == "path!" and "^" in self._parsed.text_of(path):
            return self.as_written(path)
        steps = [self._route(step, is_inner=True) for step in path.args]
        text = {
            "path/": ", then ".join(steps),
            "path|": " or ".join(steps),
            "path!": f"any link but {listed(steps)}" if steps else "any link",
            "path^": f"{''.join(steps)} backwards",
            "path*": f"{''.join(steps)} any number of times",
            "path+": f"{''.join(steps)} one or more times",
            "path?": f"{''.join(steps)} once or not at all",
        }[path.op]
        return f"({text})" if is_inner and len(steps) > 1 else text
