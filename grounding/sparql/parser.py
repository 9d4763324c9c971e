"""A SPARQL parser that keeps spans, recovers from errors and knows what could come next.

Each class adds one level of the grammar to the one before: terms, expressions, triples, whole queries.
After an error, parsing goes on at the next statement.
"""

from abc import ABC
from collections.abc import Mapping
from contextlib import suppress

from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.vocabulary import RDF
from triplescope.grounding.sparql.expression_parser import ExpressionParser
from triplescope.grounding.sparql.guard import MAX_NESTING, MAX_QUERY_CHARACTERS
from triplescope.grounding.sparql.lexer import (
    Kind,
    depth_change,
)
from triplescope.grounding.sparql.term_parser import ParseError
from triplescope.grounding.sparql.tree import (
    Node,
    Parsed,
    Problem,
    Select,
    scope_problems,
)
from triplescope.grounding.sparql.unspaced import UPDATES

_MAX_PROBLEMS = 50
_ELEMENTS = ("{", "OPTIONAL", "MINUS", "GRAPH", "SERVICE", "FILTER", "BIND", "VALUES")
MODIFIERS = ("GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET")


class TripleParser(ExpressionParser, ABC):
    """Parses triples. A `triple` node spans its whole statement, with any `;` and `,` lists."""

    allows_paths = True

    def at_statement(self) -> bool:
        self.offer("subject")
        is_term = self.at_variable() | self.at_iri() | self.at_literal() | self.at("[", "(")
        return is_term or self.token.kind is Kind.BLANK or self.key in ("<<", "<<(")

    def statement(self, out: list[Node]) -> None:
        """Adds to `out` as it reads, so that what came before an error is kept."""
        first, start = len(out), self.token.start
        try:
            subject = self._node(out)
            stands_alone = len(out) > first or subject.op == "quoted"
            if self._at_verb(subject) or not stands_alone:
                self._properties(subject, out)
        finally:
            for triple in out[first:]:
                triple.start, triple.end = start, self.last_end

    def _at_verb(self, subject: Node) -> bool:
        self.offer("predicate", subject)
        return self.at_variable() | self.at_iri() | self.at("a") or (
            self.allows_paths and self.key in ("^", "!", "(")
        )

    def _properties(self, subject: Node, out: list[Node]) -> None:
        if not self._at_verb(subject):
            self.fail()
        while True:
            verb = (
                self.variable() if self.at_variable() else self._path() if self.allows_paths else self._step()
            )
            while True:
                self.offer("object", subject, verb)
                place = len(out)
                out.insert(place, Node("triple", 0, 0, [subject, verb, self._node(out)]))
                self._annotations(out)
                if not self.accept(","):
                    break
            if not self.accept(";"):
                return
            while self.accept(";"):
                pass
            if not self._at_verb(subject):
                return

    def _annotations(self, out: list[Node]) -> None:
        while self.key in ("~", "{|", "OPTION"):
            self.extension("Virtuoso's own" if self.key == "OPTION" else "SPARQL 1.2")
            opener = self.advance()
            if opener.text == "{|":
                self._properties(self._anonymous(opener.start), out)
                self.expect("|}")
            elif opener.text != "~":
                self.skip_brackets()
            elif self.token.kind in (Kind.VARIABLE, Kind.IRI, Kind.PREFIXED, Kind.BLANK):
                out.append(self.node("quoted", opener.start, self.simple_term()))

    def skip_brackets(self) -> None:
        self.expect("(")
        depth = 1
        while depth and not self.at_end:
            depth += depth_change(self.key, ["("], [")"])
            self.advance()

    def _anonymous(self, start: int) -> Node:
        """A blank node for `[]`, with an empty span and a name that no label can have."""
        return Node("blank", start, start, name=f"#{start}")

    def _node(self, out: list[Node]) -> Node:
        start = self.token.start
        if self.accept("["):
            node = self._anonymous(start)
            if not self.at("]"):
                self._properties(node, out)
            self.expect("]")
            return node
        if not self.accept("("):
            return self.simple_term()

        def standard(name: str) -> Node:
            return Node("iri", start, start, term=iri(RDF + name))

        cells: list[tuple[Node, Node]] = []
        while not self.accept(")"):
            cells.append((Node("blank", start, start, name=f"#{self.token.start}#"), self._node(out)))
        rest = standard("nil")
        for cell, item in reversed(cells):
            out += (
                Node("triple", 0, 0, [cell, standard(name), value])
                for name, value in (("first", item), ("rest", rest))
            )
            rest = cell
        return rest

    def _path(self) -> Node:
        return self._joined("|", self.token.start, self.several(self._sequence, "|"))

    def _sequence(self) -> Node:
        return self._joined("/", self.token.start, self.several(self._path_element, "/"))

    def _joined(self, operator: str, start: int, parts: list[Node]) -> Node:
        return parts[0] if len(parts) == 1 else self.node(f"path{operator}", start, *parts)

    def _path_element(self) -> Node:
        self.offer("predicate")
        start, is_inverse = self.token.start, self.accept("^")
        inner = self.token.start
        if self.accept("!"):
            node = self.node("path!", inner, *self._negated())
        elif self.accept("("):
            node = self._path()
            self.expect(")")
        else:
            node = self._step()
        if self.key in ("?", "*", "+") and not self.at_signed_number():
            node = self.node(f"path{self.advance().text}", inner, node)
        return self.node("path^", start, node) if is_inverse else node

    def _negated(self) -> list[Node]:
        def one() -> Node:
            self.accept("^")
            return self._step()

        if not self.accept("("):
            return [one()]
        found = [] if self.at(")") else self.several(one, "|")
        self.expect(")")
        return found

    def _step(self) -> Node:
        return self.type_keyword() if self.at("a") else self.iri()


def parse(text: str, assumed_prefixes: Mapping[str, str] | None = None, base: str = "") -> Parsed:
    """Parses a query. It never raises: errors are listed in the result's `problems`."""
    if len(text) > MAX_QUERY_CHARACTERS:
        message = f"The query is over the limit of {MAX_QUERY_CHARACTERS:,} characters. Split it up."
        return Parsed(text, None, [Problem("error", "limit", message, 0, 1)], {}, set(), None)
    parser = _QueryParser(text)
    parser.prefixes.update(assumed_prefixes or {})
    parser.base = base
    if not parser.refuses():
        with suppress(ParseError):
            parser.whole()
    problems = parser.problems
    if parser.query and not any(problem.code == "syntax" for problem in problems):
        problems += scope_problems(parser.query)
    problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.start)[:_MAX_PROBLEMS]
    return Parsed(text, parser.query, problems, parser.prefixes, parser.expected_at_end, parser.slot)


class _QueryParser(TripleParser):
    query: Select | None = None

    def refuses(self) -> bool:
        depth = 0
        for token in self.tokens:
            depth = max(depth + depth_change(token.text), 0)
            if depth > MAX_NESTING:
                self.note(
                    "error",
                    "limit",
                    f"Brackets nest over the limit of {MAX_NESTING} deep. Flatten the query.",
                    token,
                )
            elif token.keyword in UPDATES:
                self.note(
                    "error", "update", f"{token.keyword} is an update, and Triplescope only reads.", token
                )
            if self.problems:
                return True
        return False

    def whole(self) -> None:
        self._prologue()
        start = self.token.start
        self.query = Select("query", start, start, name=self.expect("SELECT", "ASK", "CONSTRUCT", "DESCRIBE"))
        self._rest(self.query)
        self.note_expected()
        if not self.at_end:
            self.fail()

    def _prologue(self) -> None:
        while self.at("PREFIX", "BASE") or self.key in ("VERSION", "DEFINE"):
            if self.key in ("VERSION", "DEFINE"):
                self.extension("SPARQL 1.2" if self.key == "VERSION" else "Virtuoso's own")
                for _ in range(2 if self.key == "VERSION" else 3):
                    self.advance()
            elif self.advance().keyword == "BASE":
                self.base = self._namespace()
            elif self.at_kind("a prefix", Kind.PREFIXED) and self.token.text.partition(":")[2] == "":
                name = self.advance().text[:-1]
                self.prefixes[name] = self._namespace()
            else:
                self.fail()

    def _namespace(self) -> str:
        return self.resolved(self.advance() if self.at_kind("an IRI in <>", Kind.IRI) else self.fail())

    def _rest(self, query: Select) -> None:
        template: list[Node] = []
        try:
            self._head(query, template)
            while query is self.query and self.at("FROM"):
                keyword = self.advance()
                op = "FROM NAMED" if self.accept("NAMED") else "FROM"
                query.dataset.append(self.node(op, keyword.start, self.iri()))
            if query.name == "CONSTRUCT" and not template:
                self.expect("WHERE")
                query.where = self._template()
            elif self.accept("WHERE") or query.name != "DESCRIBE" or self.at("{"):
                query.where = self.group()
            self._modifiers(query)
            if self.at("VALUES"):
                query.values = self._values()
        finally:
            parts = (query.where, *query.group_by, *query.having, *query.order_by, query.values)
            query.args, query.end = (
                [*query.projection, *template, *query.dataset, *filter(None, parts)],
                self.last_end,
            )

    def _head(self, query: Select, template: list[Node]) -> None:
        if query.name == "CONSTRUCT" and self.at("{"):
            template.append(self._template())
            template[0].op = "template"
        if query.name == "SELECT":
            query.is_distinct = self.accept("DISTINCT", "REDUCED") == "DISTINCT"
        if query.name not in ("SELECT", "DESCRIBE") or self.accept("*"):
            return
        while True:
            if self.at_variable():
                query.projection.append(self.variable())
            elif query.name == "SELECT" and self.at("("):
                query.projection.append(self._assignment("AS"))
            elif query.name == "DESCRIBE" and self.at_iri():
                self.offer("subject")
                query.projection.append(self.iri())
            elif query.projection:
                return
            else:
                self.fail()

    def _assignment(self, op: str, *, needs_name: bool = True) -> Node:
        start = self.token.start
        self.expect("(")
        value = self.expression()
        name = self.variable() if (self.expect if needs_name else self.accept)("AS") else None
        self.expect(")")
        return self.node(op, start, value, name) if name else value

    def _template(self) -> Node:
        start, self.allows_paths = self.token.start, False
        triples: list[Node] = []
        self.expect("{")
        while self.at_statement():
            self.statement(triples)
            if not self.accept("."):
                break
        self.expect("}")
        self.allows_paths = True
        return self.node("group", start, *triples)

    def _modifiers(self, query: Select) -> None:
        def at_key() -> bool:
            return self.at_variable() | self.at_constraint()

        if self.accept("GROUP") and self.expect("BY"):
            while at_key() or not query.group_by:
                is_named = self.key == "("
                query.group_by.append(self._assignment("AS", needs_name=False) if is_named else self._key())
        if self.accept("HAVING"):
            while self.at_constraint() or not query.having:
                query.having.append(self.constraint())
        if self.accept("ORDER") and self.expect("BY"):
            while self.at("ASC", "DESC") | at_key() or not query.order_by:
                start, direction = self.token.start, self.accept("ASC", "DESC")
                query.order_by.append(self.bracketed() if direction else self._key())
                query.order_clauses.append(self.node(direction or "ASC", start, query.order_by[-1]))
        left = ["LIMIT", "OFFSET"]
        while self.at(*left):
            keyword = self.advance()
            left.remove(keyword.keyword)
            if not (self.at_kind("a whole number", Kind.NUMBER) and self.token.text.isdecimal()):
                self.fail()
            number = self.advance().text
            if keyword.keyword == "OFFSET":
                query.offset = self.node("OFFSET", keyword.start)
            else:
                query.limit = int(number.lstrip("0")[:19] or 0)

    def _key(self) -> Node:
        return self.variable() if self.at_variable() else self.constraint()

    def group(self) -> Node:
        start = self.token.start
        self.expect("{")
        elements: list[Node] = []
        try:
            if self.at("SELECT"):
                elements.append(subquery := Select("query", self.advance().start, 0, name="SELECT"))
                self._rest(subquery)
                self.expect("}")
                return self.node("group", start, *elements)
        except ParseError:
            self._skip_statement()
        # A closing brace that is missing has been reported by the time that these are reached.
        while not self.accept("}"):
            try:
                self._element(elements)
            except ParseError:
                if self.at_end or self.key in MODIFIERS or len(self.problems) > _MAX_PROBLEMS:
                    break
                self._skip_statement()
        return self.node("group", start, *elements)

    def _skip_statement(self) -> None:
        depth = 0
        while not self.at_end and (depth or self.key not in (".", "}")):
            depth += depth_change(self.key, ["{"], ["}"])
            self.advance()
        if self.key == ".":
            self.advance()

    def _element(self, out: list[Node]) -> None:
        if self.at(*_ELEMENTS) or self.key == "LATERAL":
            out.append(self._keyword_element())
            self.accept(".")
        elif self.at_statement():
            self.statement(out)
            if not (self.accept(".") or self.at("}", *_ELEMENTS) or self.key == "LATERAL"):
                self.fail()
        else:
            self.fail()

    def _keyword_element(self) -> Node:
        start, key = self.token.start, self.key
        if key == "{":
            branches = self.several(self.group, "UNION")
            return branches[0] if len(branches) == 1 else self.node("UNION", start, *branches)
        if key == "VALUES":
            return self._values()
        if key == "LATERAL":
            self.extension("an extension")
        self.advance()
        if key == "FILTER":
            return self.node(key, start, self.constraint())
        if key == "BIND":
            return self.node(key, start, *self._assignment(key).args)
        silent = self.accept("SILENT") if key == "SERVICE" else ""
        name = [self.variable() if self.at_variable() else self.iri()] if key in ("GRAPH", "SERVICE") else []
        element = self.node(key, start, *name, self.group())
        element.name = silent
        return element

    def _values(self) -> Node:
        """Its `args` are a `column` for each variable: the variable, then its values.

        Its `name` is the number of rows.
        """
        start = self.advance().start
        is_table = not self.at_variable() and self.expect("(")
        names: list[Node] = []
        while self.at_variable() and (is_table or not names):
            names.append(self.variable())
        if is_table:
            self.expect(")")
        columns = [Node("column", name.start, name.end, [name]) for name in names]
        self.expect("{")
        rows = 0
        while not self.accept("}"):
            rows += 1
            if is_table:
                self.expect("(")
            for column in columns:
                self.offer("object")
                if not self.accept("UNDEF"):
                    column.args.append(self.constant())
            if is_table:
                self.expect(")")
        return Node("VALUES", start, self.last_end, columns, str(rows))
