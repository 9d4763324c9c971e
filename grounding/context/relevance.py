"""What in a graph bears on a question: the entities and values it mentions, and related classes."""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.common.matching import normalized_name, words
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hit, HitKind, Lookup
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS
from triplescope.grounding.paths.routes import shortest_routes
from triplescope.grounding.schema.links import subclasses, with_descendants
from triplescope.grounding.search.bm25 import stem
from triplescope.grounding.search.entities import described, find_entities
from triplescope.grounding.search.vocabulary import search_vocabulary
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
    found = _WORD.findall(question)
    runs = (found[start : start + size] for size in (1, 2, 3) for start in range(len(found) - size + 1))
    phrases = [" ".join(run) for run in runs if STOP_WORDS.isdisjoint((run[0].lower(), run[-1].lower()))]
    return list(dict.fromkeys([*proper_names(question), *phrases]))[:_MAX_PHRASES]


async def mentions_in(graph: Graph, question: str) -> Mentions:
    summary = graph.summary
    vocabulary = {entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)}
    entities, values = await _stored_exactly(graph, _phrases(question))
    matched = {normalized_name(hit.matched or hit.label) for hit in entities} | {
        normalized_name(v.term.value) for v in values
    }
    for name in [name for name in proper_names(question) if normalized_name(stem(name)) not in matched][
        :_MAX_NAMES
    ]:
        with suppress(SourceTimeout):
            for hit in await _like(graph, name):
                if hit.field == "value":
                    values += (await _stored_exactly(graph, [hit.matched], as_written=True))[1]
                entities += [hit] if hit.field != "value" or hit.score > 0.7 else []
    distinct = {hit.iri: hit for hit in reversed(entities) if hit.iri not in vocabulary}
    return Mentions(list(reversed(distinct.values())), list(dict.fromkeys(values))[:_MAX_VALUES])


async def _stored_exactly(
    graph: Graph, phrases: list[str], *, as_written: bool = False
) -> tuple[list[Hit], list[StoredValue]]:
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
        "SELECT ?p ?value (MIN(STR(?s)) AS ?first) (MAX(STR(?s)) AS ?last) (COUNT(DISTINCT ?s) AS ?n) { "
        f"VALUES ?value {{ {' '.join(forms[:900])} }} ?s ?p ?value FILTER(isIRI(?s)) }} "
        f"GROUP BY ?p ?value LIMIT 100",
        is_quick=graph.source.is_remote,
    )
    rows = list(result.records("p", "value", "first", "last", "n")) if result else []
    rows.sort(key=lambda row: (-len(row["value"].value), row["p"].value, row["value"].value))
    named = [row for row in rows if row["p"].value in graph.summary.naming and row["n"].value in ("1", "2")]
    hits = [
        Hit(row[end].value, "", "entity", 1.0, matched=row["value"].value)
        for row in named
        for end in ("first", "last")
    ]
    terms = {
        entry.iri
        for entry in (*graph.summary.classes, *graph.summary.empty_classes, *graph.summary.properties)
    }
    values = [StoredValue(row["p"].value, row["value"]) for row in rows if row["first"].value not in terms]
    return await described(graph, [hit for hit in dict.fromkeys(hits) if hit.iri not in terms]), values


async def _like(graph: Graph, name: str) -> list[Hit]:
    """By the whole name; else by its rarest word; else by its start, as “Asian” for “Asia”."""
    parts = name.split()
    for texts in ([name], parts if len(parts) > 1 else [], [name[:-1], name[:-2]] if len(name) > 4 else []):
        found = [
            (await find_entities(graph, Lookup(text, _ENTITIES_EACH + 1))).hits
            for text in texts[:3]
            if len(text) > 2
        ]
        sound = [
            [hit for hit in hits if not hit.typo or (len(texts) == 1 and hit.score > 0.6)] for hits in found
        ]
        if best := min(filter(None, sound), key=len, default=[]):
            return [hit for hit in best[:_ENTITIES_EACH] if hit.score >= 0.85 * best[0].score]
    return []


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
