"""Triple patterns, with their shorthands written out, and property paths."""

from abc import ABC

from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.vocabulary import RDF
from triplescope.grounding.sparql.lexer import Kind
from triplescope.grounding.sparql.parser.expressions import ExpressionParser
from triplescope.grounding.sparql.tree import Node


class TripleParser(ExpressionParser, ABC):
    """A `triple` spans its whole statement, which it shares with the others of a `;` or `,` list."""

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
            depth += (self.key == "(") - (self.key == ")")
            self.advance()

    def _anonymous(self, start: int) -> Node:
        """It has no text of its own, and a name that no label can have."""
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
