"""What in a graph bears on a question: the entities and values it mentions, and related classes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.context.hierarchy import Hierarchy
from triplescope.grounding.context.patterns import Join, Prober
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hit, HitKind, Lookup
from triplescope.grounding.model.summary import ClassSummary, Named
from triplescope.grounding.model.terms import Term
from triplescope.grounding.schema.links import incoming_links
from triplescope.grounding.search.bm25 import stem
from triplescope.grounding.search.entities import described, find_entities
from triplescope.grounding.search.vocabulary import listed, search_vocabulary
from triplescope.grounding.sparql.writer import stored_forms

_MAX_PHRASES = 40
_MAX_NAMES = 6
_MAX_VALUES = 10
_ENTITIES_EACH = 3
STOP_WORDS = frozenset(
    """a about all also an and any are as at be been between both but by can could did do does each every
    find for from get give had has have how i if in is it its list me more most much many my need no
    not of on or our please return show tell than that the their them there these
    they this those to us was we were what when where which who whom whose why will with would you""".split()  # noqa: SIM905
)
_WORD = re.compile(r"\w+(?:[-.@']\w\w+)*")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]{1,80})"|'([^']{1,80})'|“([^”]{1,80})”)""")
_MAX_WORDS = 16
_JOINED = 4
_JOINED_ENTITIES = 2
_NAMED = 0.5
_ONTOLOGY_CLASSES = 5
_MACHINERY_CLASSES = 2
_AMOUNT = re.compile(r"(?i)\b(?:top|first|last|than|least|most|over|under|above|below) \d+\b")


class StoredValue(NamedTuple):
    property: str
    term: Term


class Mentions(NamedTuple):
    entities: list[Hit]
    values: list[StoredValue]


def content_words(question: str) -> list[str]:
    return list(
        dict.fromkeys(stem(word) for word in words(question) if word not in STOP_WORDS and len(word) > 1)
    )


def proper_names(question: str) -> list[str]:
    """What is in quotes, and each run of words that have a capital or mix letters with digits."""
    names = ["".join(parts) for parts in _QUOTED.findall(question)]
    end = -2
    for match in _WORD.finditer(question):
        word = match[0]
        if (
            not word.islower()
            and not word.isdecimal()
            and (word.lower() not in STOP_WORDS or (word.isupper() and len(word) > 1))
        ):
            if question[end : match.start()] == " ":
                names[-1] += f" {word}"
            else:
                names.append(word)
            end = match.end()
    return list(dict.fromkeys(names))


def _phrases(question: str) -> list[str]:
    """Names first, then runs of up to three words that neither start nor end with a stop word."""
    found = _WORD.findall(_AMOUNT.sub("and", question))
    runs = (found[start : start + size] for size in (1, 2, 3) for start in range(len(found) - size + 1))
    phrases = [" ".join(run) for run in runs if STOP_WORDS.isdisjoint((run[0].lower(), run[-1].lower()))]
    return list(dict.fromkeys([*proper_names(question), *phrases]))[:_MAX_PHRASES]


def _stems(text: str) -> frozenset[str]:
    """A plural is taken off first, as `words` would split “VAVs”."""
    whole = re.sub(r"(?<=[A-Z]{2})s\b", "", text)
    return frozenset(stem(word) for word in words(whole) if word not in STOP_WORDS)


def _spelt_out(question: str, entries: Iterable[Named]) -> dict[str, frozenset[str]]:
    """The terms with a name whose words are all in the question, each with those words."""
    asked = _stems(question)
    names = ((e.iri, _stems(name)) for e in entries for name in (*e.aliases, local_name(e.iri), e.label))
    return {iri: own for iri, own in names if own and own <= asked}


async def mentions_in(graph: Graph, question: str, hierarchy: Hierarchy) -> Mentions:
    summary = graph.summary
    vocabulary = {entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)}
    classes = _spelt_out(question, map(hierarchy.entry, hierarchy.members)).values()
    quoted = {_stems("".join(parts)) for parts in _QUOTED.findall(question)}
    exact = await _stored_exactly(graph, _phrases(question))
    # What only the ontology has is of no use to a question about the data.
    entities, values = exact.of_data(hierarchy) if classes else exact.mentions
    matched = {_stems(hit.matched or hit.label) for hit in entities} | {_stems(v.term.value) for v in values}

    # “Sensor Switch” may be one name, or two if both words are names too.
    whole = [name for name in matched if name != frozenset().union(*(p for p in matched if p < name))]

    def is_stray(text: str) -> bool:
        """Whether its words only name a class, or are part of a longer match."""
        own = _stems(text)
        is_explained = any(own <= name for name in classes) or any(own < name for name in whole)
        return bool(own) and is_explained and own not in quoted and not _also_alone(question, text, whole)

    entities = [hit for hit in entities if not is_stray(hit.matched or hit.label)]
    values = [value for value in values if not is_stray(value.term.value)]
    known = [*matched, frozenset().union(*classes)]
    unmatched = [name for name in proper_names(question) if not any(_stems(name) <= own for own in known)]
    for name in unmatched[:_MAX_NAMES]:
        # A sentence's first word has a capital whatever it is, so it must match as it is.
        may_be_plain = " " not in name and bool(re.search(rf"(?:\A|[.?!])\s*{re.escape(name)}", question))
        with suppress(SourceTimeout):
            for hit in await _like(graph, name, strictly=may_be_plain):
                if classes and _is_machinery(hit, hierarchy):
                    continue
                if hit.field == "value":
                    values += (await _stored_exactly(graph, [hit.matched], as_written=True)).mentions.values
                entities += [hit] if hit.field != "value" or hit.score > 0.7 else []
    distinct = {hit.iri: hit for hit in reversed(entities) if hit.iri not in vocabulary}
    return Mentions(list(reversed(distinct.values())), list(dict.fromkeys(values))[:_MAX_VALUES])


def _also_alone(question: str, text: str, matched: Iterable[frozenset[str]]) -> bool:
    """As “York” in “from York to New York”."""
    own = _stems(text)
    longer = sum(own < other for other in matched)
    return bool(longer) and all([*map(stem, words(question))].count(word) > longer for word in own)


def _is_machinery(hit: Hit, hierarchy: Hierarchy) -> bool:
    return bool(hit.classes) and hierarchy.machinery.issuperset(hit.classes)


class _Stored(NamedTuple):
    mentions: Mentions
    holders: dict[StoredValue, list[Hit]]
    """The first and the last of what has each value, but for blank nodes."""

    def of_data(self, hierarchy: Hierarchy) -> Mentions:
        return Mentions(
            [hit for hit in self.mentions.entities if not _is_machinery(hit, hierarchy)],
            [
                value
                for value, own in self.holders.items()
                if value.property in hierarchy.properties
                and not (own and all(_is_machinery(hit, hierarchy) for hit in own))
            ],
        )


async def _stored_exactly(graph: Graph, phrases: list[str], *, as_written: bool = False) -> _Stored:
    """One look-up, which any engine answers from its indexes however large the graph."""
    cases = (
        case
        for phrase in phrases
        for text in (
            [phrase] if as_written else [phrase, stem(phrase), re.sub(r"(?<=[sxh])es\Z", "", phrase)]
        )
        for case in ([text] if as_written else [text, text.title(), text.capitalize(), text.lower()])
    )
    forms = list(
        dict.fromkeys(form for case in dict.fromkeys(cases) for form in stored_forms(case, graph.summary)[:4])
    )
    result = forms and await graph.attempt(
        "SELECT ?p ?value (MIN(?name) AS ?first) (MAX(?name) AS ?last) (COUNT(DISTINCT ?s) AS ?n) { "
        f"VALUES ?value {{ {' '.join(forms[:900])} }} ?s ?p ?value "
        'BIND(IF(isIRI(?s), STR(?s), "") AS ?name) } GROUP BY ?p ?value LIMIT 100',
        is_quick=graph.source.is_remote,
    )
    rows = list(result.records("p", "value", "first", "last", "n")) if result else []
    rows.sort(key=lambda row: (-len(row["value"].value), row["p"].value, row["value"].value))
    summary = graph.summary
    terms = {entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)}
    hits = [
        Hit(iri, "", "entity", 1.0, matched=row["value"].value)
        for row in rows
        if row["p"].value in summary.naming and row["n"].value in ("1", "2")
        for iri in (row["first"].value, row["last"].value)
        if iri and iri not in terms
    ]
    holders = {
        StoredValue(row["p"].value, row["value"]): {row["first"].value, row["last"].value} - {""}
        for row in rows
        if not {row["first"].value, row["last"].value} <= terms
    }
    hits = list(dict.fromkeys(hits))
    others = sorted(set().union(*holders.values()) - {hit.iri for hit in hits})
    found = await described(graph, [*hits, *(Hit(iri, "", "entity", 1.0) for iri in others)])
    return _Stored(
        Mentions(found[: len(hits)], list(holders)),
        {value: [hit for hit in found if hit.iri in own] for value, own in holders.items()},
    )


async def _like(graph: Graph, name: str, *, strictly: bool) -> list[Hit]:
    """By the whole name; else by its rarest word; else by its start, as “Asian” for “Asia”."""
    parts = name.split()
    starts = [name[:-1], name[:-2]] if len(name) > 4 and not strictly else []
    for texts in ([name], parts if len(parts) > 1 else [], starts):
        found = [
            (await find_entities(graph, Lookup(text, _ENTITIES_EACH + 1))).hits
            for text in texts[:3]
            if len(text) > 2
        ]
        sound = [
            [hit for hit in hits if not hit.typo or (len(texts) == 1 and hit.score > 0.6)] for hits in found
        ]
        if strictly:
            sound = [
                [hit for hit in own if _stems(name) <= _stems(hit.matched or hit.label)] for own in sound
            ]
        if best := min(filter(None, sound), key=len, default=[]):
            return [hit for hit in best[:_ENTITIES_EACH] if hit.score >= 0.85 * best[0].score]
    return []


class Relevance:
    def __init__(self, graph: Graph, hierarchy: Hierarchy) -> None:
        self._graph, self._summary, self._hierarchy = graph, graph.summary, hierarchy
        self.scores: defaultdict[str, float] = defaultdict(float)
        """Of classes and of properties."""
        self.joins: list[Join] = []
        self._named_itself: set[str] = set()
        """The classes that are pinned or spelt out, or have an instance that is mentioned."""
        self._is_about_data = False

    async def weigh(self, question: str, mentions: Mentions, pinned: list[str]) -> None:
        """The data's terms are searched apart from the ontology's, which can be a hundred times as many."""
        summary, members = self._summary, self._hierarchy.members
        own: dict[HitKind, set[str]] = {"class": set(members), "property": self._hierarchy.properties}
        for kind, among in own.items():
            for word in content_words(question)[:_MAX_WORDS]:
                hits = (
                    await search_vocabulary(self._graph, word, kind, among=among, with_entities=True)
                ).hits
                for hit in hits:  # A word that fits many terms says little of each.
                    self.scores[hit.iri] += hit.score**2 / len(hits) ** 0.3
            for hit in (await search_vocabulary(self._graph, question[:500], kind, among=among)).hits:
                self.scores[hit.iri] += hit.score / 2
        spelt = _spelt_out(question, (*summary.classes, *summary.empty_classes))
        taken = [name for iri, name in spelt.items() if iri in members]
        for iri, name in spelt.items():
            # “Sensor” says less where the question has “temperature sensor”.
            is_part = any(name < other for other in (taken if iri in members else spelt.values()))
            if not is_part and (iri in members or not any(name <= other for other in taken)):
                self.scores[iri] += 1 if iri in members else 0.6 if taken else 1.5
                self._named_itself.add(iri)
        mentioned = [iri for hit in mentions.entities for iri in hit.classes[:1]]
        for iri in (*pinned, *(value.property for value in mentions.values), *mentioned):
            self.scores[iri] += 2 if iri in pinned else 0.8
        self._named_itself.update(pinned, members.keys() & mentioned)
        self._is_about_data = not self._named_itself.isdisjoint(members)
        if not self._is_about_data:
            await self._weigh_ontology(question, own)
        self._add_properties()

    async def _weigh_ontology(self, question: str, of_data: dict[HitKind, set[str]]) -> None:
        for kind, own in of_data.items():
            if among := {entry.iri for entry in listed(self._summary, kind)} - own:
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

    async def join(self, prober: Prober, mentions: Mentions) -> None:
        """Find how the chief classes are joined, and raise what lies on the way and next to them."""
        named: list[str] = []
        for iri in (entry.iri for entry in self.classes() if self.scores.get(entry.iri, 0) > _NAMED):
            own = set(self._hierarchy.covered(iri))
            if own and all(own.isdisjoint(self._hierarchy.covered(other)) for other in named):
                named.append(iri)
        certain = [iri for iri in named if iri in self._named_itself]
        named = list(dict.fromkeys([*certain, *named]))[: _JOINED - (len(certain) < _JOINED)]
        self.joins = await prober.joins(named, mentions.entities[:_JOINED_ENTITIES], self.scores)
        for link, node in dict.fromkeys((hop.property, hop.node) for j in self.joins for hop in j.hops):
            self.scores[link] += 0.5
            self.scores[node] += 0.4 * (node not in named)
        incoming = incoming_links(self._hierarchy.data)
        for iri in named:
            uses = self._hierarchy.entry(iri).properties or ()
            near = {target.iri for use in uses for target in use.targets if target.kind == "class"}
            near |= {link.source.iri for own in self._hierarchy.covered(iri) for link in incoming[own]}
            for other in near:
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
            if e.iri in hierarchy.members and self.scores.get(e.iri, 0) > _NAMED
        )
        wider = [e for place, e in enumerate(wider) if place < 2 or e.iri in self._named_itself]
        data = [*hierarchy.data.classes, *(hierarchy.entry(entry.iri) for entry in wider)]
        others = ranked(
            e for e in (*summary.classes, *summary.empty_classes) if e.iri not in hierarchy.members
        )
        if not data:
            return [entry for entry in others if entry.count or self.scores.get(entry.iri, 0) > _NAMED / 2]
        named = [entry for entry in others if entry.iri in self._named_itself][:_ONTOLOGY_CLASSES]
        more = [] if self._is_about_data else [e for e in others if e.count and e not in named]
        first = ranked([*data, *named])
        return [*first[:_JOINED], *more[:1], *first[_JOINED:], *more[1:_MACHINERY_CLASSES]]
