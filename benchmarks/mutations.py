"""Ways to break a correct query. Each yields every variant it can, and the benchmark picks one."""

import re
from collections.abc import Callable, Iterator
from random import Random

from triplescope.grounding.common.text import local_name, split_iri
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.links import LITERAL, Kinds, key_of, scopes_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Node, edited


class Mutator:
    def __init__(self, text: str, graph: Graph, labels: dict[str, str], random: Random) -> None:
        self.text, self._graph, self._labels, self._chance = text, graph, labels, random
        self._parsed = parse(text)
        query = self._parsed.query
        self._nodes = list(dict.fromkeys(query.walk())) if query else []
        self._scopes = scopes_of(query) if query else []
        self._links = [link for scope in self._scopes for link in scope.local_links if link.predicate.iri]
        self._plain = [link for link in self._links if link.predicate.iri != RDF_TYPE]
        self._classes = [
            link.object for link in self._links if link.predicate.iri == RDF_TYPE and link.object.iri
        ]
        self._entities = [end for link in self._plain for end in (link.subject, link.object) if end.iri]
        literals = [node for node in self._nodes if node.op == "literal" and node.term]
        self._strings = [(node, node.term.value) for node in literals if not node.term.datatype]
        self._numbers = [(node, node.term.value) for node in literals if node.term.is_number]

    def _with(self, node: Node, text: str) -> str:
        return edited(self.text, [Edit(node.start, node.end, text)])

    def _without_token(self, mark: str) -> Iterator[str]:
        return (
            edited(self.text, [Edit(t.start, t.end, " ")]) for t in code_tokens(self.text) if t.text == mark
        )

    def _renamed(self, nodes: list[Node], rename: Callable[[str], str]) -> Iterator[str]:
        for node in nodes:
            namespace, name = split_iri(node.iri)
            yield self._with(node, f"<{namespace}{rename(name)}>")

    def _typo(self, name: str) -> str:
        places = [match.start() for match in re.finditer(r"(?<=[A-Za-z])[a-z](?=[a-z])", name)] or [0]
        at = self._chance.choice(places)
        head, letter, after, tail = name[:at], name[at], name[at + 1 : at + 2], name[at + 2 :]
        return head + self._chance.choice([after + letter, after, letter * 2 + after, "x" + after]) + tail

    def missing_prefix(self) -> Iterator[str]:
        return (self.text.replace(line, "") for line in re.findall(r"PREFIX.*\n", self.text))

    def wrong_namespace(self) -> Iterator[str]:
        for namespace in self._parsed.prefixes.values():
            wrong = self._chance.choice(
                [namespace.replace("http:", "https:"), namespace[:-1] + "s/", "http://example.org/"]
            )
            yield self.text.replace(f"<{namespace}>", f"<{wrong}>")

    def unclosed_brace(self) -> Iterator[str]:
        return self._without_token("}")

    def missing_dot(self) -> Iterator[str]:
        return self._without_token(".")

    def misspelt_class(self) -> Iterator[str]:
        return self._renamed(self._classes, self._typo)

    def misspelt_property(self) -> Iterator[str]:
        return self._renamed([link.predicate for link in self._plain], self._typo)

    def misspelt_entity(self) -> Iterator[str]:
        return self._renamed(self._entities, self._typo)

    def invented_class(self) -> Iterator[str]:
        return self._renamed(
            self._classes,
            lambda name: self._chance.choice([f"{name}Entity", f"{name.title()}s", f"{name}_record"]),
        )

    def invented_property(self) -> Iterator[str]:
        def invent(name: str) -> str:
            return (
                name[3:].lower()
                if name.startswith("has")
                else self._chance.choice([f"has{name[0].upper()}{name[1:]}", f"{name}Value"])
            )

        return self._renamed([link.predicate for link in self._plain], invent)

    def invented_entity(self) -> Iterator[str]:
        for node in self._entities:
            label = re.sub(r"\W+", "_", self._labels.get(node.iri) or local_name(node.iri))
            yield self._with(node, f"<http://example.org/resource/{label}>")

    def reversed_link(self) -> Iterator[str]:
        for link in self._plain:
            if link.step is link.triple.args[1] and ";" not in self._parsed.text_of(link.triple):
                swaps = ((link.subject, link.object), (link.object, link.subject))
                yield edited(self.text, [Edit(a.start, a.end, self._parsed.text_of(b)) for a, b in swaps])
            else:
                yield self._with(link.step, "^" + self._parsed.text_of(link.step))

    def property_on_wrong_class(self) -> Iterator[str]:
        """Moves a property to another variable, or swaps it for its namesake on another class."""
        kinds = Kinds(self._graph.summary)
        for scope in self._scopes:
            subjects = {key_of(link.subject) for link in scope.local_links if link.subject.op == "var"}
            for link in (link for link in scope.local_links if link in self._plain):
                if link.subject.op == "var" and ";" not in self._parsed.text_of(link.triple):
                    yield from (
                        self._with(link.subject, key) for key in sorted(subjects - {key_of(link.object)})
                    )
                namesakes = (p for p in kinds.subjects if local_name(p) == local_name(link.predicate.iri))
                yield from (self._with(link.predicate, f"<{other}>") for other in namesakes)

    def wrong_class(self) -> Iterator[str]:
        return (
            self._with(node, f"<{entry.iri}>")
            for node in self._classes
            for entry in self._graph.summary.classes
        )

    def missing_hop(self) -> Iterator[str]:
        """A node that only joins two links is taken out, with the first of them."""
        kinds = Kinds(self._graph.summary)
        for node in self._nodes:
            if node.op == "path/":
                yield self._with(node, self._parsed.text_of(node.args[-1]))
        for first in (link for link in self._plain if ";" not in self._parsed.text_of(link.triple)):
            for middle, far in ((first.object, first.subject), (first.subject, first.object)):
                mentions = [
                    node for node in self._nodes if middle.op == node.op == "var" and node.name == middle.name
                ]
                touching = [
                    link
                    for link in self._links
                    if link is not first and {link.subject, link.object} & set(mentions)
                ]
                onward = [link for link in touching if link in self._plain]
                if (
                    LITERAL not in kinds.objects[first.predicate.iri]
                    and len(onward) == 1
                    and len(mentions) == len(touching) + 1
                ):
                    dropped = [first, *(link for link in touching if link not in onward)]
                    edits = [Edit(k.triple.start, k.triple.end, "FILTER(true)") for k in dropped]
                    kept = next(node for node in mentions if node in (onward[0].subject, onward[0].object))
                    broken = edited(
                        self.text, [*edits, Edit(kept.start, kept.end, self._parsed.text_of(far))]
                    )
                    yield re.sub(r"FILTER\(true\)\s*\.?", "", broken)

    def literal_case(self) -> Iterator[str]:
        return (
            self._with(
                node,
                quoted(
                    text.swapcase() if text.isupper() else self._chance.choice([text.lower(), text.upper()])
                ),
            )
            for node, text in self._strings
        )

    def literal_spaces(self) -> Iterator[str]:
        return (
            self._with(node, quoted(self._chance.choice([f" {text}", f"{text} ", text.replace(" ", "  ")])))
            for node, text in self._strings
        )

    def literal_language(self) -> Iterator[str]:
        return (self._with(node, quoted(text) + "@en") for node, text in self._strings)

    def literal_datatype(self) -> Iterator[str]:
        return (
            self._with(node, f"{quoted(text)}^^<{XSD}anyURI>")
            for node, text in (*self._strings, *self._numbers)
        )

    def number_in_quotes(self) -> Iterator[str]:
        return (self._with(node, quoted(text)) for node, text in self._numbers)

    def number_stored_as_text(self) -> Iterator[str]:
        yield from (self._with(node, text) for node, text in self._strings if text.isdecimal())
        yield from (
            self._with(node, self._parsed.text_of(node.args[1])) for node in self._nodes if node.op == "call"
        )

    def label_for_iri(self) -> Iterator[str]:
        return (
            self._with(node, quoted(self._labels.get(node.iri) or local_name(node.iri).replace("_", " ")))
            for node in self._entities
        )

    def other_graph(self) -> Iterator[str]:
        if (query := self._parsed.query) and query.where:
            yield self._with(
                query.where, f"{{ GRAPH <http://example.org/graph> {self._parsed.text_of(query.where)} }}"
            )
            yield re.sub(r"(?i)\bwhere\b", "FROM <http://example.org/graph> WHERE", self.text, count=1)


WAYS = [name for name, member in vars(Mutator).items() if callable(member) and not name.startswith("_")]
