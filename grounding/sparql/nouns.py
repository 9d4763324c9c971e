"""What a paraphrase calls a query's variables and terms.

A variable is called by its class, or else by the property that leads to it: its own name is only what its
writer hoped that it would hold.
"""

import re
from collections import Counter
from collections.abc import Mapping

from triplescope.grounding.common.english import as_noun, as_verb
from triplescope.grounding.common.matching import CAMEL_BREAK
from triplescope.grounding.common.text import CODE_BEFORE_WORDS, local_name, one_line
from triplescope.grounding.model.vocabulary import RDF_TYPE, RDFS
from triplescope.grounding.sparql.tree import Node, Parsed, Select


def spaced(name: str) -> str:
    found = CAMEL_BREAK.sub(" ", CODE_BEFORE_WORDS.sub("", name)).replace("_", " ").split()
    return " ".join(word.lower() if word.istitle() else word for word in found)


def variable_key(node: Node) -> str:
    return node.name if node.op == "var" else f"_:{node.name}" if node.op == "blank" else ""


def is_typing(path: Node) -> bool:
    """Whether the path is `a`, perhaps followed by rdfs:subClassOf steps."""
    steps = [node.iri for node in path.walk() if node.op == "iri"]
    is_plain = all(node.op in ("iri", "path/", "path*", "path?") for node in path.walk())
    return is_plain and steps[:1] == [RDF_TYPE] and set(steps[1:]) <= {RDFS + "subClassOf"}


class Names:
    """The words for a query's terms and variables."""

    def __init__(
        self, parsed: Parsed, query: Select, labels: Mapping[str, str], holders: Mapping[str, str]
    ) -> None:
        self._parsed, self._labels, self._holders = parsed, labels, holders
        self.left_out: list[str] = []
        self._implied: set[Node] = set()
        """The triples that give a variable its class, which its noun already says."""
        self._introduced: dict[Node, str] = {}
        """The triples that their object is named after, with that noun."""
        self._things: set[str] = set()
        """The variables whose noun names a kind of thing, and so has a plural. A property's may have none."""
        self._nouns = self._choose_nouns(query)

    def _choose_nouns(self, query: Select) -> dict[str, str]:
        nouns: dict[str, str] = {}
        owners: dict[str, str] = {}
        choices = {n for union in query.walk() if union.op == "UNION" for n in union.walk()}
        seen: set[str] = set()
        for group in (node for node in query.walk(skip=["template"]) if node.op == "group"):
            triples = [node for node in group.args if node.op == "triple"]
            required = [] if group in choices else triples
            for triple in required:
                subject, path, kind = triple.args
                key = variable_key(subject)
                if key and key not in seen and key not in nouns and kind.iri and is_typing(path):
                    nouns[key] = self.word(kind)
                    self._implied.add(triple)
                    self._things.add(key)
            for triple in required:
                subject, path, value = triple.args
                key, noun = variable_key(value), self.role(path.args[-1] if path.op == "path/" else path)
                if key and key not in seen and key not in nouns and noun and key != variable_key(subject):
                    nouns[key], owners[key], self._introduced[triple] = noun, variable_key(subject), noun
            seen.update(variable_key(node) for triple in triples for node in triple.args)
        for subject, path, _ in (n.args for n in query.walk() if n.op == "triple" and n not in choices):
            key = variable_key(subject)
            if key and key not in nouns and (holder := self._holders.get(path.iri)):
                nouns[key] = spaced(self._labels.get(holder) or local_name(holder))
                self._things.add(key)
        triples = [node for node in query.walk() if node.op == "triple"]
        subjects, values = ({variable_key(triple.args[place]) for triple in triples} for place in (0, 2))
        self._things |= subjects - values
        for node in query.walk():
            if key := variable_key(node):
                is_word = node.op == "var" and len(key) > 2
                nouns.setdefault(
                    key, as_noun(spaced(key)) if is_word else f"item {key}" if node.op == "var" else "item"
                )
        uses, numbers = Counter(nouns.values()), Counter[str]()
        unique = {}
        for key, noun in nouns.items():
            owned = f"{nouns[owners[key]]}'s {noun}" if uses[noun] > 1 and owners.get(key) else noun
            numbers[owned] += 1
            unique[key] = owned if numbers[owned] == 1 else f"{owned} {numbers[owned]}"
        return unique

    def name(self, node: Node) -> str:
        """The name of an entity."""
        known = self._labels.get(node.iri) or local_name(node.iri).replace("_", " ").strip() or node.iri
        return one_line(known or self._parsed.text_of(node), 80)

    def word(self, node: Node) -> str:
        """The name of a class or property, as lower-case words."""
        return "type" if node.iri == RDF_TYPE else spaced(self.name(node)) or self.name(node)

    def verb(self, node: Node) -> str:
        """The property as it stands between its subject and its value; empty if it is a noun."""
        return as_verb(self.word(node))

    def role(self, node: Node) -> str:
        """What the property's value is called; empty if it is a verb, or no single property."""
        if node.op != "iri" or self.verb(node):
            return ""
        return as_noun(re.sub(r"\Aha[sd] ", "", self.word(node)))

    def as_written(self, node: Node) -> str:
        self.left_out.append(one_line(" ".join(self._parsed.text_of(node).split()), 80))
        return f"`{self.left_out[-1]}`"
