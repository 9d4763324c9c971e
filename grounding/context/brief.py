"""Writing the brief from a graph's summary and card: the most relevant lines first, while they fit."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from textwrap import shorten
from typing import NamedTuple

import msgspec

from triplescope.grounding.cards.model import Card, texts
from triplescope.grounding.common.matching import normalized_name, words
from triplescope.grounding.common.text import local_name, one_line, show_count
from triplescope.grounding.context.relevance import (
    Mentions,
    Relevance,
    StoredValue,
    content_words,
    mentions_in,
)
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.annotations import SUBCLASS_OF
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, literal, quoted
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD_STRING
from triplescope.grounding.paths.describe import Stop, path_query
from triplescope.grounding.schema.describe import telling_values
from triplescope.grounding.schema.links import incoming_links
from triplescope.grounding.search.bm25 import Bm25, stem
from triplescope.grounding.search.entities import described
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.writer import QueryWriter, declared_prefixes

_WARNINGS = 3
_EXAMPLES = 2
_RELEVANT = 0.5
_LONGEST_WARNING = 420
_MOST_TOKENS = 240
_PREFIXED = re.compile(r"(?<![\w<\"])(?:[A-Za-z][\w-]*)?:[\w%-]+|<[a-z]+:[^<>\s]+>")
Namer = Callable[[str], str]
_COLUMNS = 4
MAX_CHARACTERS = 6_000
_MAX_ENTITIES = 8
_PROPERTIES_EACH = (30, 8, 3)
_WITH_VALUES = 5
_CARD_SHARE = 0.25
_TITLES = (
    "Entities named:",
    "Values as stored:",
    "Classes (instances): properties, ? if some lack it",
    "Joins:",
    "Beware:",
    "Examples that work:",
)


class Advice(NamedTuple):
    is_example: bool
    write: Callable[[Namer], str]
    """Takes the brief's way of writing an IRI, as the card's prefixes may not be the graph's."""


def advice_from(
    card: Card, question: str, scores: Mapping[str, float], naming: Iterable[str]
) -> Iterator[Advice]:
    """`scores` say how much each class and property bears on the question. The best advice comes first."""
    declared = {
        name: iri for example in card.examples for name, iri in declared_prefixes(example.sparql).items()
    }
    prefixes = Prefixes(
        declared
        | {name: card.prefixes.namespaces.get(name, "") for name in map(str, card.section("prefixes"))}
    )
    # Nearly every question names something, so a trap in the names always bears on it.
    weights = dict.fromkeys(naming, _RELEVANT) | {iri: s for iri, s in scores.items() if s >= _RELEVANT}

    def iris(text: str) -> set[str]:
        return set(filter(None, map(prefixes.expand, _PREFIXED.findall(text))))

    def prose(text: str) -> Advice:
        def write(name: Namer) -> str:
            short = shorten(
                text, _LONGEST_WARNING, break_on_hyphens=False, placeholder=" …"
            )  # Never in a name.
            return _PREFIXED.sub(lambda m: name(full) if (full := prefixes.expand(m[0])) else m[0], short)

        return Advice(False, write)

    notes = [f"<{card.iri_of(term)}>: {note}" for term, own in card.notes.items() for note in own]
    yield from (prose(notes[p]) for p in _best(question, notes, map(iris, notes), weights)[:_WARNINGS])
    said = [gotcha.say for gotcha in card.gotchas] + texts(card.document.get("schema_delta"))
    about = [set(map(card.iri_of, g.terms)) or iris(g.say) for g in card.gotchas]
    about += map(iris, said[len(about) :])
    # Our own warnings are in stock words, so only their terms count.
    worded = ["" if gotcha.terms else gotcha.say for gotcha in card.gotchas] + said[len(card.gotchas) :]
    warnings = [prose(said[place]) for place in _best(question, worded, about, weights)[:_WARNINGS]]
    examples = [e for e in card.examples if e.sparql and e.question and not e.endpoint_name]
    queries = [_compact(e.sparql, prefixes) for e in examples]
    used = ({text for is_iri, text in query if is_iri} for query in queries)
    ranked = _best(question, [e.question for e in examples], used, scores, needs_both=True)
    short = [place for place in ranked if len(queries[place]) < _MOST_TOKENS][:_EXAMPLES]
    shown = [_example(examples[place].question, queries[place]) for place in short]
    # By turns, so that a little room holds the best of each.
    yield from filter(None, chain.from_iterable(zip_longest(warnings, shown)))


def _best(
    question: str,
    wordings: list[str],
    terms: Iterable[set[str]],
    weights: Mapping[str, float],
    *,
    needs_both: bool = False,
) -> list[int]:
    asked = [word for text in content_words(question) for word in words(text)]
    by_words = Bm25([dict.fromkeys(map(stem, words(text)), 1.0) for text in wordings]).scores(asked)
    ranked = []
    for place, own in enumerate(terms):
        by_terms = sorted((min(weights.get(iri, 0), 2) for iri in own), reverse=True)[:3]
        has_terms, has_words = max(by_terms, default=0) >= _RELEVANT, by_words.get(place, 0) > 0
        is_alike = by_words.get(place, 0) > 3
        if (
            (has_terms and has_words)
            or is_alike
            or (not needs_both and (has_terms or (has_words and not own)))
        ):
            ranked.append((-round(sum(by_terms) + by_words.get(place, 0) / 2, 3), place))
    return [place for _, place in sorted(ranked)]


def _compact(sparql: str, prefixes: Prefixes) -> list[tuple[bool, str]]:
    """Its tokens after the PREFIX lines, each with whether it is an IRI, which is then in full."""
    own, found = Prefixes(prefixes.namespaces | declared_prefixes(sparql)), code_tokens(sparql)
    while found and found[0].keyword == "PREFIX":
        found = found[3:]
    parts = []
    for before, token in zip([None, *found], found, strict=False):
        iri = own.expand(token.text) if token.kind in (Kind.IRI, Kind.PREFIXED) else None
        parts += [(False, " ")] * bool(before and before.end < token.start)
        parts.append((True, iri) if iri else (False, token.text))
    return parts


def _example(question: str, query: list[tuple[bool, str]]) -> Advice:
    def write(name: Namer) -> str:
        return (
            f"{one_line(question, 160)} {''.join(name(text) if is_iri else text for is_iri, text in query)}"
        )

    return Advice(True, write)


def starter_query(graph: Graph, mentions: Mentions, relevance: Relevance) -> str:
    summary, scores = graph.summary, relevance.scores
    writer = QueryWriter(summary, graph.prefixes)
    for hit in mentions.entities[:1]:
        own = [entry for entry in map(summary.class_named, hit.classes) if entry]
        hops = [
            Hop(use.iri, False, use.iri)
            for entry in own
            for use in entry.properties or ()
            if use.iri not in summary.naming
        ]
        hops += (
            Hop(link.property, True, link.source.iri)
            for entry in own
            for link in incoming_links(summary)[entry.iri]
        )
        best = max(
            hops,
            key=lambda hop: scores.get(hop.property, 0) + scores.get(hop.node, 0) * hop.incoming / 4,
            default=None,
        )
        if best is None or not scores.get(best.property):
            return writer.starter(iri(hit.iri))
        stops = [
            Stop(hit.iri, None),
            Stop(best.node or best.property, best, noun=best.node if best.incoming else ""),
        ]
        return path_query(stops, {0: iri(hit.iri)}, (), writer, summary.labels())
    entry = next((entry for entry in relevance.classes() if entry.count), None)
    if entry is None:
        return writer.select("*", ["?subject ?property ?value ."], limit=100)
    uses = sorted(
        entry.properties or (), key=lambda use: (-scores.get(use.iri, 0), use.iri not in summary.naming)
    )
    ticks = [(entry.iri, use.iri, False) for use in uses[:_COLUMNS]]
    return path_query([Stop(entry.iri, None, True, entry.iri)], {}, ticks, writer, summary.labels())


class Brief(msgspec.Struct, frozen=True):
    text: str
    iris: list[str]
    """The terms that `text` names."""
    starter: str


async def brief_for(
    graph: Graph,
    question: str,
    pinned: Sequence[str] = (),
    most: int = MAX_CHARACTERS,
    card: Card | None = None,
) -> Brief:
    summary = graph.summary
    mentions, relevance = await mentions_in(graph, question), Relevance(graph)
    vocabulary = {entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)}
    mentions.entities[:0] = await described(
        graph, [Hit(p, "", "entity", 1) for p in pinned if p not in vocabulary]
    )
    await relevance.weigh(question, mentions, list(pinned))
    page = _Page(graph, relevance, min(most, MAX_CHARACTERS))
    classes = relevance.classes()
    for hit in mentions.entities[:_MAX_ENTITIES]:
        page.add(0, partial(page.entity, hit))
    for value in mentions.values:
        page.add(1, partial(page.value, value))
    shown = sum(page.add_class(entry, with_values=True) for entry in classes[:_WITH_VALUES])
    for start, hops in relevance.routes:
        page.add(3, partial(page.route, start, hops))
    if card:
        page.add_advice(advice_from(card, question, relevance.scores, summary.naming[:1]))
    shown += sum(page.add_class(entry, with_values=False) for entry in classes[_WITH_VALUES:200])
    for group in summary.untyped[:5]:
        page.add_class(group, with_values=not classes)
    left_out = f"Not shown: {len(classes) - shown:,} more classes." if shown < len(classes) else ""
    return Brief(page.text(left_out), list(page.iris), starter_query(graph, mentions, relevance))


class _Page:
    def __init__(self, graph: Graph, relevance: Relevance, most: int) -> None:
        self._summary, self._prefixes, self._scores = graph.summary, graph.prefixes, relevance.scores
        self._labels = graph.summary.labels()
        self._room = most - 50
        self._sections: list[list[str]] = [[] for _ in _TITLES]
        self.iris: dict[str, None] = {}

    def text(self, ending: str = "") -> str:
        used = {
            written.partition(":")[0]
            for written in map(self._prefixes.write, map(iri, self.iris))
            if written[0] != "<"
        }
        lines = [f"PREFIX {name}: <{self._prefixes.namespaces[name]}>" for name in sorted(used)]
        lines += (
            line for title, own in zip(_TITLES, self._sections, strict=True) if own for line in (title, *own)
        )
        return "\n".join(filter(None, [*lines, ending])) or "The graph has no triples."

    def add(self, section: int, write: Callable[[], str]) -> bool:
        before = dict(self.iris)
        self._sections[section].append(one_line(write(), 10_000))
        if len(self.text()) <= self._room:
            return True
        self._sections[section].pop()
        self.iris = before
        return False

    def add_advice(self, advice: Iterable[Advice]) -> None:
        """Within a share of the page, as the terms matter more."""
        room = self._room
        self._room = min(room, len(self.text()) + int(room * _CARD_SHARE))
        for is_example, write in advice:
            self.add(4 + is_example, partial(write, self._name))
        self._room = room

    def add_class(self, entry: ClassSummary, *, with_values: bool) -> bool:
        if len(self.text()) > self._room - 40:
            return False
        return any(self.add(2, partial(self._class, entry, most, with_values)) for most in _PROPERTIES_EACH)

    def _name(self, value: str, *, labelled: bool = False) -> str:
        self.iris |= {value: None} if is_writable_iri(value) else {}
        label = self._labels.get(value, "") if labelled else ""
        adds_information = (
            label
            and normalized_name(label) not in normalized_name(local_name(value))
            and normalized_name(local_name(value)) not in normalized_name(label)
        )
        return self._prefixes.write(iri(value)) + (
            f" {quoted(one_line(label, 40))}" if adds_information else ""
        )

    def _term(self, term: Term) -> str:
        if term.is_iri:
            return self._name(term.value)
        self.iris |= {term.datatype: None} if term.datatype and not term.is_number else {}
        return (
            term.value[:20]
            if term.is_number
            else self._prefixes.write(literal(term.value[:80], term.datatype, term.language))
        )

    def entity(self, hit: Hit) -> str:
        typing = self._summary.typing[0]
        is_a = "a" if typing == RDF_TYPE else self._name(typing)
        return f"{self._name(hit.iri)} {quoted(one_line(hit.label, 80))}" + "".join(
            f" {is_a} {self._name(c)}" for c in hit.classes[:1]
        )

    def value(self, value: StoredValue) -> str:
        return f"{self._name(value.property)} {self._term(value.term)}"

    def route(self, start: str, hops: list[Hop]) -> str:
        steps = (
            f"{'^' * hop.incoming}{self._name(hop.property)} {self._name(hop.node) if hop.node else '[]'}"
            for hop in hops
        )
        return " ".join([self._name(start), *steps])

    def _class(self, entry: ClassSummary, most: int, with_values: bool) -> str:
        head = (
            f"{self._name(entry.iri, labelled=True) if entry.iri else 'untyped'} "
            f"({show_count(entry.count, entry.basis)})"
        )
        if entry.iri and self._summary.typing[0] != RDF_TYPE:
            head = f"{self._name(self._summary.typing[0])} {head}"
        if entry.parents:
            subclass_of = SUBCLASS_OF[self._summary.typing[0] != RDF_TYPE]
            head += f" {self._name(subclass_of)} {', '.join(map(self._name, entry.parents[:2]))}"
        uses = sorted(entry.properties or (), key=lambda use: -round(self._scores.get(use.iri, 0), 3))
        more = [f"and {len(uses) - most} more"] if len(uses) > most else []
        return head + (
            f": {'; '.join([*(self._use(use, with_values) for use in uses[:most]), *more])}" if uses else ""
        )

    def _use(self, use: PropertyUse, with_values: bool) -> str:
        targets = [
            f"→ {self._name(target.iri)}"
            if target.kind == "class"
            else local_name(target.iri) or f"→ {target.kind}"
            for target in use.targets[:2]
        ]
        text = (
            f"{self._name(use.iri, labelled=True)}{' ?' if use.coverage < 1 else ''} "
            f"{' or '.join(targets).replace('or →', 'or')}"
        )
        if not (with_values and use.values and use.targets) or use.targets[0].kind == "class":
            return text
        common = [term for term, _ in telling_values(use.values)[:3] if not term.is_number]
        if (
            not common
            and use.values.example
            and use.targets[0].iri == XSD_STRING
            and self._scores.get(use.iri)
        ):
            common = [literal(use.values.example)]
        return text + (
            f" like {', '.join(map(self._term, common))}"
            if common and all(len(t.value) < 80 for t in common)
            else ""
        )
