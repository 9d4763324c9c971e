"""Writing the brief: the most relevant lines first, for as long as they fit."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import msgspec

from triplescope.grounding.cards.model import Card
from triplescope.grounding.common.matching import squeezed
from triplescope.grounding.common.text import local_name, one_line, show_count
from triplescope.grounding.context.advice import Advice, advice_from
from triplescope.grounding.context.mentions import Mentions, StoredValue, mentions_in
from triplescope.grounding.context.relevance import Relevance
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.annotations import SUBCLASS_OF
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, literal, quoted
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD_STRING
from triplescope.grounding.paths.queries import Stop, path_query
from triplescope.grounding.schema.describe import telling_values
from triplescope.grounding.schema.links import incoming_links
from triplescope.grounding.search.entities import described
from triplescope.grounding.sparql.writer import QueryWriter

_COLUMNS = 4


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
        is_news = (
            label
            and squeezed(label) not in squeezed(local_name(value))
            and squeezed(local_name(value)) not in squeezed(label)
        )
        return self._prefixes.write(iri(value)) + (f" {quoted(one_line(label, 40))}" if is_news else "")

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
