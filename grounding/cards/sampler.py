"""What the writers of examples and warnings share: the classes that matter, their names, and real values."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator

from triplescope.grounding.graph import Graph
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, is_writable_iri
from triplescope.grounding.model.vocabularies import VALUE_KINDS
from triplescope.grounding.model.vocabulary import (
    LANG_STRING,
    NUMERIC_TYPES,
    OWL,
    RDF,
    RDFS,
    VOID,
    XSD_STRING,
)
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.schema.links import incoming_links
from triplescope.grounding.sparql.writer import QueryWriter, with_declarations

SECONDS_EACH = 20
"""For one example or warning. A source too slow for it does without that one."""
_ABOUT_VOCABULARY = (OWL, RDFS, RDF, VOID, "http://www.w3.org/ns/shacl#")
_IDENTIFIER_WORDS = ("id", "code", "key", "no", "zip", "phone", "isbn")
_WORD_IN_ID = re.compile(r"(paid|acid|fluid|liquid|valid|grid|solid|lipid)$")
_CLASSES_PLACED = 4
_SAMPLE = 200
_LONGEST_VALUE = 80

_NO_NOUN = re.compile(
    r"^(is|was|in|on|at|by|to|uses|contains|knows|owns|likes|feeds|carries|describes|imports|broader|narrower)\b"
    r"|\b(by|of|in|on|at|to|for|from|with|as)$|^\w{3,}[^e]ed$"
)


class Sampler:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.summary = graph, graph.summary
        self.writer = QueryWriter(graph.summary, graph.prefixes)
        self._labels = graph.summary.labels()
        self._samples: dict[tuple[str, str], list[Term]] = {}
        self._graphs: Counter[str] | None = None
        incoming = incoming_links(graph.summary)

        def importance(entry: ClassSummary) -> float:
            property_count = len(entry.properties or ()) + len(incoming[entry.iri])
            return math.log1p(entry.count) * math.sqrt(property_count) * (2 if self.naming(entry) else 1)

        ranked = sorted(
            (e for e in graph.summary.classes if is_writable_iri(e.iri)), key=importance, reverse=True
        )
        data = [entry for entry in ranked if not entry.iri.startswith(_ABOUT_VOCABULARY)]
        is_an_ontology = 2 * sum(entry.count for entry in data) <= sum(entry.count for entry in ranked)
        # A name or a measurement that is a node of its own is a value, and not what the graph is about.
        self.classes = sorted(ranked if is_an_ontology else data, key=lambda entry: entry.iri in VALUE_KINDS)
        """Those that the graph is about, the most central first."""
        self.groups = [*self.classes, *(e for e in graph.summary.untyped if self.uses(e))]
        """With the groups of untyped nodes."""
        self.featured: Counter[str] = Counter()
        """How many examples each class has had."""

    def uses(self, entry: ClassSummary) -> list[PropertyUse]:
        usable = (u for u in entry.properties or () if u.targets and is_writable_iri(u.iri))
        return sorted((u for u in usable if u.iri not in self.summary.typing), key=lambda u: -u.coverage)

    def pairs(self, test: Callable[[PropertyUse], object]) -> Iterator[tuple[ClassSummary, PropertyUse]]:
        """The uses that pass `test`. Classes take turns, so that the examples cover the graph."""
        places = {id(entry): place for place, entry in enumerate(self.groups)}
        for entry in sorted(
            self.groups, key=lambda e: (not e.iri, places[id(e)] + 2.5 * self.featured[e.iri])
        ):
            yield from ((entry, use) for use in self.uses(entry) if test(use))

    def naming(self, entry: ClassSummary) -> PropertyUse | None:
        own = {use.iri: use for use in self.uses(entry) if use.coverage >= 0.5 and is_text(use)}
        return next((own[name] for name in self.summary.naming if name in own), None)

    def target(self, use: PropertyUse) -> ClassSummary | None:
        return next((entry for entry in self.classes if entry.iri == use.targets[0].iri), None)

    def noun(self, iri: str) -> str:
        """A term in plain words."""
        return plain_name(iri, self._labels.get(iri, ""))

    def is_noun(self, iri: str) -> bool:
        """As against a property that is named by a verb or a preposition, such as “contains” or “part of”."""
        return not _NO_NOUN.search(self.noun(iri))

    def attribute(self, iri: str) -> str:
        """What follows “the” in a question about a property's values."""
        return self.noun(iri) if self.is_noun(iri) else f"“{self.noun(iri)}” value"

    def nouns(self, iri: str) -> str:
        noun = self.noun(iri)
        if re.search(r"(ware|data|information|equipment)$", noun):
            return f"{noun} items"
        if re.search(r"(ss|us|x|ch|sh)$", noun):
            return f"{noun}es"
        return (
            noun
            if re.search(r"([^a-rt-z]|people|staff|children)$", noun)
            else re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
        )

    def variable(self, iri: str, *taken: str) -> str:
        first, *rest = re.findall(r"[a-z][a-z0-9]*", self.noun(iri))[:3] or ["thing"]
        name = f"?{first}{''.join(map(str.title, rest))}"
        while name in (*taken, "?count", "?average", "?mean", "?other", "?class", "?property", "?value"):
            name += "2"
        return name

    def member(self, variable: str, entry: ClassSummary) -> list[str]:
        """An untyped node is known by the properties that the query goes on to ask for."""
        return self.writer.membership(variable, entry) if entry.iri else []

    def triple(self, subject: str, use: PropertyUse, value: str) -> str:
        return f"{subject} {self.writer.iri(use.iri)} {value} ."

    def query(self, columns: str, lines: list[str], *modifiers: str) -> str:
        body = "".join(f"  {line}\n" for line in lines)
        text = "\n".join([f"SELECT {columns} WHERE {{\n{body}}}", *modifiers])
        return with_declarations(text, self.graph.prefixes)

    async def values(self, entry: ClassSummary, use: PropertyUse) -> list[Term]:
        """Some that a query can quote, in an order that does not depend on the store."""
        if (key := (entry.iri, use.iri)) not in self._samples:
            self._samples[key] = await self.sample(
                [*self.member("?s", entry), self.triple("?s", use, "?value")]
            )
        return self._samples[key]

    async def sample(self, lines: list[str]) -> list[Term]:
        result = await self.graph.attempt(
            self.query("DISTINCT ?value", lines, *self.first(_SAMPLE, "?value"))
        )
        found = filter(_can_be_quoted, result.column("value") if result else ())
        return sorted(found, key=lambda term: (term.language not in ("", "en"), term.value, term.language))

    async def graphs(self) -> list[str]:
        """Largest first. A large endpoint cannot list them in time, but can say where a few instances are."""
        if self.summary.graphs or not self.graph.source.is_remote:
            return [g.iri for g in sorted(self.summary.graphs, key=lambda graph: -(graph.triples or 0))]
        if self._graphs is None:
            self._graphs = Counter()
            for entry in self.classes[:_CLASSES_PLACED]:
                (member,) = self.member("?s", entry)
                some = f"{{ SELECT ?s WHERE {{ {member} }} LIMIT 50 }}"
                found = await self.sample([some, f"GRAPH ?value {{ {member} }}"])
                self._graphs.update({term.value: entry.count for term in found})
        return [name for name, _ in self._graphs.most_common()]

    def first(self, rows: int, order: str) -> list[str]:
        """Sorting makes a card come out the same each time, but a large source cannot afford it."""
        is_small = self.summary.basis == "exact" and self.summary.triples <= 500_000
        return [*[f"ORDER BY {order}"] * is_small, f"LIMIT {rows}"]

    def is_measure(self, use: PropertyUse) -> bool:
        """A number that it makes sense to compare and average."""
        varies = use.values is None or use.values.distinct > 1
        return use.targets[0].iri in NUMERIC_TYPES and varies and not self.is_identifier(use)

    def is_identifier(self, use: PropertyUse) -> bool:
        last = self.noun(use.iri).split()[-1]
        return last in _IDENTIFIER_WORDS or (last.endswith("id") and not _WORD_IN_ID.search(last))


def is_text(use: PropertyUse) -> bool:
    return use.targets[0].iri in (XSD_STRING, LANG_STRING)


def is_category(use: PropertyUse) -> bool:
    """Its values repeat."""
    values = use.values
    return bool(values and values.common and 1 < values.distinct <= min(max(0.7 * values.triples, 2), 300))


def _can_be_quoted(term: Term) -> bool:
    if term.is_iri:
        return is_writable_iri(term.value)
    return term.kind == "literal" and 0 < len(term.value) <= _LONGEST_VALUE and term.value.isprintable()
