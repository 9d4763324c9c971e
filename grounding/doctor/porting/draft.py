"""A query that is being ported, and what each rewrite needs to know of it."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from triplescope.grounding.common.text import unused_name
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.wikibase import BIGDATA, GAS, WIKIDATA_PREFIXES
from triplescope.grounding.sparql.lexer import Kind, code_tokens, next_token
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Node, Select, in_scope
from triplescope.grounding.sparql.writer import write_into

_SETTINGS = (BIGDATA + "serviceParam", GAS + "program")


class Port(NamedTuple):
    """One use of an extension."""

    name: str
    offset: int
    advice: str
    """What the edits do; without edits, why there are none and what to do instead."""
    edits: Sequence[Edit] = ()
    keeps_rows: bool = True
    is_boilerplate: bool = False
    is_pattern: bool = False
    """Another engine takes it for a triple pattern, and finds nothing where it should refuse."""


class NoRewrite(Exception):
    """Its message says why, and what to do instead."""


class Draft:
    def __init__(self, text: str, prefixes: Prefixes) -> None:
        self.text = text
        self.prefixes = Prefixes(WIKIDATA_PREFIXES | prefixes.namespaces)
        self.parsed = parse(text, self.prefixes.namespaces)
        query = self.parsed.query
        self.nodes = list(query.walk(skip=["SERVICE"])) if query else []
        """Without what is inside SERVICE clauses, which is for others to read."""
        self._parents = {child: node for node in self.nodes for child in node.args}
        self._names = {token.text[1:] for token in code_tokens(text) if token.kind is Kind.VARIABLE}

    def write(self, value: str) -> str:
        return write_into(self.text, iri(value), self.prefixes)

    def source(self, node: Node) -> str:
        if node.op == "triple":
            return " ".join(map(self.source, node.args)) + " ."
        return self.parsed.text_of(node) or "[]"

    def variable(self, stem: str) -> str:
        """A variable that the query does not have yet."""
        name = unused_name(re.sub(r"\W", "_", stem), self._names)
        self._names.add(name)
        return f"?{name}"

    def parent(self, node: Node) -> Node:
        return self._parents[node]

    def select_around(self, node: Node) -> Select:
        node = self.parent(node)
        return node if isinstance(node, Select) else self.select_around(node)

    def end_of(self, element: Node) -> int:
        """Where an element of a group ends, with its dot."""
        after = next_token(self.text, element.end)
        return after.end if after and after.text == "." else element.end

    def removing(self, element: Node) -> Edit:
        """Takes an element away, and its line if it has one to itself."""
        start, end = element.start, self.end_of(element)
        line = self.text.rfind("\n", 0, start) + 1
        rest = re.compile(r"[ \t]*\n").match(self.text, end)
        if rest and not self.text[line:start].strip():
            return Edit(line, rest.end(), "")
        return Edit(start, end, "")

    def replacing(self, element: Node, lines: Iterable[str]) -> Edit:
        return Edit(element.start, self.end_of(element), self._line_break(element).join(lines))

    def appending(self, group: Node, lines: Iterable[str], before: Node | None = None) -> Edit:
        """Adds elements at the end of a group, or before one of its own."""
        line_break = self._line_break(before or group.args[-1])
        if before:
            return Edit(before.start, before.start, "".join(line + line_break for line in lines))
        end = self.end_of(group.args[-1])
        return Edit(end, end, "".join(line_break + line for line in lines))

    def moving(self, service: Node, group: Node, lines: Sequence[str], before: Node | None) -> list[Edit]:
        """Replaces a service by lines at the end of `group`, or before one of its elements."""
        if before is None and group.args[-1] is service:
            return [self.replacing(service, lines)]
        return [self.removing(service), self.appending(group, lines, before)]

    def _line_break(self, element: Node) -> str:
        line = self.text[self.text.rfind("\n", 0, element.start) + 1 : element.start]
        return "\n" + (line if line.isspace() else "  ")

    def without_star(self, node: Node) -> list[Edit]:
        """Spells out a SELECT * around `node`, so that variables made for a rewrite do not become columns."""
        select = self.select_around(node)
        if select.name != "SELECT" or select.projection:
            return []
        star = next(
            token for token in code_tokens(self.text) if token.start > select.start and token.text == "*"
        )
        return [Edit(star.start, star.end, " ".join(f"?{name}" for name in in_scope(select)))]


def first_reader(
    group: Node, inputs: Collection[str], outputs: Collection[str], service: Node
) -> Node | None:
    """The first BIND that reads a service's `outputs` after its `inputs` are bound.

    Blazegraph moves a service to where its inputs are ready. What replaces it must stand before this.
    """
    others = [element for element in group.args if element is not service]
    ready = max((n + 1 for n, each in enumerate(others) if set(inputs) & set(in_scope(each))), default=0)
    readers = (each for each in others[ready:] if each.op != "FILTER" and each.op != "triple")
    return next((each for each in readers if set(outputs) & set(each.variables())), None)


def triples_of(service: Node) -> list[Node]:
    """Its patterns, without those that set its parameters."""
    elements = service.args[1].args
    if any(element.op != "triple" for element in elements):
        raise NoRewrite("It holds more than triple patterns, so it must be rewritten by hand.")
    return [triple for triple in elements if triple.args[0].iri not in _SETTINGS]


def parameters_of(service: Node) -> dict[str, list[Node]]:
    """The values of each parameter, by its local name."""
    found: dict[str, list[Node]] = {}
    for triple in service.args[1].args:
        if triple.op == "triple" and triple.args[0].iri in _SETTINGS:
            found.setdefault(triple.args[1].iri.rpartition("#")[2], []).append(triple.args[2])
    return found
