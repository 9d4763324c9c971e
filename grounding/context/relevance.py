"""How much each class and property of a graph bears on a question."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.common.text import local_name
from triplescope.grounding.context.hierarchy import Hierarchy
from triplescope.grounding.context.patterns import Join, Prober
from triplescope.grounding.model.hits import HitKind
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.query.linker import Match
from triplescope.grounding.search.bm25 import content_words
from triplescope.grounding.search.vocabulary import listed, search_vocabulary

_MAX_WORDS = 16
_JOINED = 4
_JOINED_ENTITIES = 2
_NAMED = 0.5
_SURE = 0.35
_ONTOLOGY_CLASSES = 5
_MACHINERY_CLASSES = 2


def _spelt_out(question: str, entries: Iterable[ClassSummary]) -> dict[str, frozenset[str]]:
    """The classes with a name that the question has in full, each with that name's words."""
    sentence = Sentence(question)
    return {
        entry.iri: frozenset(content_words(name))
        for entry in entries
        for name in (*entry.aliases, local_name(entry.iri), entry.label)
        if sentence.coverage(name) == 1 and content_words(name)
    }


class Relevance:
    def __init__(self, hierarchy: Hierarchy, matches: Sequence[Match]) -> None:
        graph = hierarchy.view.graph
        self._graph, self._summary, self._hierarchy = graph, graph.summary, hierarchy
        terms = {entry.iri for entry in (*listed(graph.summary, "class"), *graph.summary.properties)}
        sure = [match for match in matches if match.score >= _SURE and match.terms[0].value not in terms]
        self.things = [match for match in sure if match.field is None]
        self.values = [match for match in sure if match.field]
        self.spelt_out: list[str] = []
        """The classes whose names the question has, if only as a part of a longer one."""
        self.scores: defaultdict[str, float] = defaultdict(float)
        """Of classes and of properties."""
        self.joins: list[Join] = []
        self._named_itself: set[str] = set()
        """The classes that are pinned or spelt out, or have an instance that is mentioned."""
        self._is_about_data = False

    async def weigh(self, question: str, pinned: list[str]) -> None:
        """The data's terms are searched apart from the ontology's, which can be a hundred times as many."""
        summary, members = self._summary, self._hierarchy.tables
        of_data: dict[HitKind, set[str]] = {"class": set(members), "property": self._hierarchy.properties}
        for kind, among in of_data.items():
            for word in content_words(question)[:_MAX_WORDS]:
                hits = (
                    await search_vocabulary(self._graph, word, kind, among=among, with_entities=True)
                ).hits
                for hit in hits:  # A word that fits many terms says little of each.
                    self.scores[hit.iri] += hit.score**2 / len(hits) ** 0.3
            for hit in (await search_vocabulary(self._graph, question[:500], kind, among=among)).hits:
                self.scores[hit.iri] += hit.score / 2
        spelt = _spelt_out(question, (*summary.classes, *summary.empty_classes))
        self.spelt_out = [iri for iri in spelt if iri in members]
        taken = [name for iri, name in spelt.items() if iri in members]
        for iri, name in spelt.items():
            # “Sensor” says less where the question has “temperature sensor”.
            is_part = any(name < other for other in (taken if iri in members else spelt.values()))
            if not is_part and (iri in members or not any(name <= other for other in taken)):
                self.scores[iri] += 1 if iri in members else 0.6 if taken else 1.5
                self._named_itself.add(iri)
        mentioned = [match.table.iri for match in self.things if match.table.iri]
        for iri in (*pinned, *(match.field.iri for match in self.values if match.field), *mentioned):
            self.scores[iri] += 2 if iri in pinned else 0.8
        self._named_itself.update(pinned, members.keys() & mentioned)
        self._is_about_data = not self._named_itself.isdisjoint(members)
        if not self._is_about_data:
            await self._weigh_ontology(question, of_data)
        self._add_properties()

    async def _weigh_ontology(self, question: str, of_data: dict[HitKind, set[str]]) -> None:
        for kind, used in of_data.items():
            if among := {entry.iri for entry in listed(self._summary, kind)} - used:
                for hit in (await search_vocabulary(self._graph, question[:500], kind, among=among)).hits:
                    self.scores[hit.iri] += hit.score / 2

    def _add_properties(self) -> None:
        summary = self._summary
        for entry in summary.classes:
            shares = (
                self.scores.get(use.iri, 0)
                for use in entry.properties or ()
                if use.iri not in summary.naming[:1]
            )
            self.scores[entry.iri] += sum(sorted(shares, reverse=True)[:3]) / 3

    async def join(self, prober: Prober) -> None:
        """Find how the chief classes are joined, and raise what lies on the way and next to them."""
        named: list[str] = []
        for iri in (entry.iri for entry in self.classes() if self.scores.get(entry.iri, 0) > _NAMED):
            members = self._hierarchy.members(iri)
            if members and all(members.isdisjoint(self._hierarchy.members(other)) for other in named):
                named.append(iri)
        certain = [iri for iri in named if iri in self._named_itself]
        named = list(dict.fromkeys([*certain, *named]))[: _JOINED - (len(certain) < _JOINED)]
        self.joins = await prober.joins(named, self.things[:_JOINED_ENTITIES], self.scores)
        for link, node in dict.fromkeys((hop.property, hop.node) for j in self.joins for hop in j.hops):
            self.scores[link] += 0.5
            if node not in named:
                self.scores[node] += 0.4
        for iri in named:
            table = self._hierarchy.tables[iri]
            links = (*table.fields.values(), *table.reverse.values())
            for other in {key for link in links for key in link.targets} & self._hierarchy.tables.keys():
                self.scores[other] += 0.1

    def is_named(self, iri: str) -> bool:
        return iri in self._named_itself

    def classes(self) -> list[ClassSummary]:
        """Most relevant first, and then largest first.

        A class with no instance of its own is listed only if it fits the question, and so is machinery.
        """
        hierarchy, summary = self._hierarchy, self._summary

        def ranked(entries: Iterable[ClassSummary]) -> list[ClassSummary]:
            return sorted(entries, key=lambda entry: -round(self.scores.get(entry.iri, 0), 3))

        wider = ranked(
            e
            for e in summary.empty_classes
            if e.iri in hierarchy.tables and self.scores.get(e.iri, 0) > _NAMED
        )
        wider = [e for place, e in enumerate(wider) if place < 2 or e.iri in self._named_itself]
        data = [*hierarchy.classes, *(hierarchy.entry(entry.iri) for entry in wider)]
        others = ranked(
            e for e in (*summary.classes, *summary.empty_classes) if e.iri not in hierarchy.tables
        )
        if not data:
            return [entry for entry in others if entry.count or self.scores.get(entry.iri, 0) > _NAMED / 2]
        named = [entry for entry in others if entry.iri in self._named_itself][:_ONTOLOGY_CLASSES]
        more = [] if self._is_about_data else [e for e in others if e.count and e not in named]
        first = ranked([*data, *named])
        return [*first[:_JOINED], *more[:1], *first[_JOINED:], *more[1:_MACHINERY_CLASSES]]
