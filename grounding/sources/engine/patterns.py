"""Graph patterns that the engine gets wrong, written in a way that it gets right."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby
from typing import Any

import pyoxigraph as ox

from triplescope.grounding.sparql.graph_scope import MAX_GRAPHS
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.tree import Edit, Node, Select, edited

_MAX_CHARACTERS = 20_000_000


class Patterns:
    def __init__(self, text: str, query: Select, ask: Callable[[str], Any]) -> None:
        """`ask` runs a query, as it is, on the store."""
        self._text, self._query, self._ask = text, query, ask

    def _text_of(self, node: Node) -> str:
        return self._text[node.start : node.end]

    def _look(self, form: str, rest: str) -> Any:
        dataset = " ".join(map(self._text_of, self._query.dataset))
        return self._ask(f"{self._text[: self._query.start]} {form} {dataset} {rest}")

    @cached_property
    def _graphs(self) -> list[Any]:
        rows = self._look("SELECT DISTINCT ?g", f"{{ GRAPH ?g {{}} }} LIMIT {MAX_GRAPHS + 1}")
        return [row[0] for row in rows]

    @cached_property
    def _inside_graph(self) -> set[Node]:
        return set(self._query.walk()) - set(self._query.walk(skip=["GRAPH"]))

    def for_each_graph(self, variable: str, group: str) -> str | None:
        """GRAPH `variable` `group`, as a union over the graphs; None if they cannot all be named."""
        graphs = self._graphs
        if len(graphs) > MAX_GRAPHS or not all(isinstance(graph, ox.NamedNode) for graph in graphs):
            return None
        if len(graphs) * len(group) > _MAX_CHARACTERS:
            raise RuntimeError(f"the pattern in GRAPH {variable} is too long to run on each graph apart")
        # A blank node's label may be used in only one pattern.
        labels = [token.end for token in tokens(group) if token.kind is Kind.BLANK]
        branches = []
        for place, graph in enumerate(graphs):
            copy = edited(group, [Edit(end, end, f"_in_graph{place}") for end in labels])
            branches.append(f"{{ GRAPH {graph} {copy} VALUES {variable} {{ {graph} }} }}")
        return " UNION ".join(branches) or f"{{ GRAPH {variable} {group} FILTER(false) }}"

    def zero_length_paths(self, group: Node) -> list[Edit]:
        """Edits after which p* and p? lead from a term to itself, even if no triple has that term."""
        edits = []
        for _, together in groupby((part for part in group.args if part.op == "triple"), lambda t: t.start):
            triples = list(together)
            additions = [self._to_itself(triple) for triple in triples]
            if any(additions) and _can_be_split(group, triples):
                written = [" ".join(map(self._text_of, triple.args)) for triple in triples]
                parts = (
                    f"{{ {triple} }} UNION {{ {addition} }}" if addition else triple
                    for triple, addition in zip(written, additions, strict=True)
                )
                edits.append(Edit(triples[0].start, triples[0].end, " . ".join(parts)))
        return edits

    def _to_itself(self, triple: Node) -> str:
        subject, path, value = triple.args
        fixed, other = (subject, value) if subject.term else (value, subject)
        if path.op not in ("path*", "path?") or not fixed.term or fixed.start == fixed.end:
            return ""
        if other.op != "var" and other.term != fixed.term:
            return ""
        term = self._text_of(fixed)
        uses = f"{{ {{ {term} ?_any_link [] }} UNION {{ [] ?_any_link {term} }} }}"
        if triple not in self._inside_graph and self._look("ASK", uses):
            return ""
        binding = f"VALUES ?{other.name} {{ {term} }}" if other.op == "var" else ""
        return f"{{ FILTER NOT EXISTS {uses} }} {binding}"


def _can_be_split(group: Node, triples: list[Node]) -> bool:
    """Whether each triple of a statement can stand alone, and no blank node ties it to the others."""
    terms = [term for part in group.args if part.op == "triple" for term in part.args]
    if any(term.op == "blank" and term.start < term.end for term in terms):
        return False
    if any(part.op == "quoted" for part in group.args):
        return False
    return all(term.start < term.end for triple in triples for term in triple.args)
