"""Which classes and properties bear on a question, and how they are joined."""

from collections import defaultdict
from itertools import combinations

from triplescope.grounding.context.mentions import Mentions, content_words
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import HitKind
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS
from triplescope.grounding.paths.class_routes import shortest_routes
from triplescope.grounding.schema.links import subclasses, with_descendants
from triplescope.grounding.search.vocabulary import search_vocabulary

_MAX_WORDS = 16
_JOINED = 4


class Relevance:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._summary = graph, graph.summary
        self.scores: defaultdict[str, float] = defaultdict(float)
        """Of classes and of properties."""
        self.named: list[str] = []
        """The classes that the question names, or whose instances it does; best first."""
        self.routes: list[tuple[str, list[Hop]]] = []

    async def weigh(self, question: str, mentions: Mentions, pinned: list[str]) -> None:
        kinds: list[HitKind] = ["class", "property"]
        for kind in kinds:
            for word in content_words(question)[:_MAX_WORDS]:
                hits = (await search_vocabulary(self._graph, word, kind, with_entities=True)).hits
                for hit in hits:  # A word that fits many terms says little of each.
                    self.scores[hit.iri] += hit.score**2 / len(hits) ** 0.3
            for hit in (await search_vocabulary(self._graph, question[:500], kind)).hits:
                self.scores[hit.iri] += hit.score / 2
        for iri in (
            *pinned,
            *(value.property for value in mentions.values),
            *(c for e in mentions.entities for c in e.classes[:1]),
        ):
            self.scores[iri] += 2 if iri in pinned else 0.8
        self._spread()

    def _spread(self) -> None:
        summary, children = self._summary, subclasses(self._summary)
        for entry in summary.empty_classes:
            for child in with_descendants(entry, children)[1:] if self.scores.get(entry.iri, 0) > 0.5 else ():
                self.scores[child.iri] += 0.6 if child.count else 0
        for entry in summary.classes:
            shares = sorted(
                (
                    self.scores.get(use.iri, 0)
                    for use in entry.properties or ()
                    if use.iri not in summary.naming[:1]
                ),
                reverse=True,
            )
            self.scores[entry.iri] += sum(shares[:3]) / 3
        self.named = [entry.iri for entry in self.classes() if entry.count and self.scores[entry.iri] > 0.5][
            :_JOINED
        ]
        for start, hops in shortest_routes(summary, list(combinations(self.named, 2))):
            self.routes.append((start, hops))
            for hop in hops:
                self.scores[hop.property] += 0.5
                self.scores[hop.node] += 0.4 * (hop.node not in self.named)
        for known in map(summary.class_named, self.named):
            for target in (
                t for use in (known and known.properties) or () for t in use.targets if t.kind == "class"
            ):
                self.scores[target.iri] += 0.1

    def classes(self) -> list[ClassSummary]:
        """Most relevant first, and then largest first. One with no instance is listed only if it is named."""
        summary = self._summary
        entries = [
            *summary.classes,
            *(entry for entry in summary.empty_classes if self.scores.get(entry.iri, 0) > 0.5),
        ]
        # So is one that only describes the vocabulary.
        entries = [
            e for e in entries if not e.iri.startswith((OWL, RDFS, RDF)) or self.scores.get(e.iri, 0) > 0.5
        ] or entries
        return sorted(entries, key=lambda entry: -round(self.scores.get(entry.iri, 0), 3))
