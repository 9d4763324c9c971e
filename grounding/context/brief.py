"""Writing the brief from a graph's summary and card: the most relevant lines first, while they fit."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import partial
from itertools import islice

import msgspec

from triplescope.grounding.cards.model import Card
from triplescope.grounding.cards.privacy import with_paths
from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import local_name, one_line, show_count
from triplescope.grounding.context.advice import Advice, advice_from
from triplescope.grounding.context.hierarchy import Hierarchy
from triplescope.grounding.context.patterns import Inside, Join, Prober
from triplescope.grounding.context.relevance import Relevance
from triplescope.grounding.context.starter import starter_query
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.lists import Listing
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, literal, quoted
from triplescope.grounding.model.vocabularies import SUBCLASS_OF
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD, XSD_STRING
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.view import starts_with_digit
from triplescope.grounding.schema.describe import telling_values

MAX_CHARACTERS = 6_000
_MAX_ENTITIES = 8
_MAX_VALUES = 10
_TERMS_EACH = 3
_PROPERTIES_EACH = (30, 8, 3)
_WITH_VALUES = 5
_AROUND_SHARE = 0.2
_CARD_SHARE = 0.25
_JOINS_SHARE = 0.25
_SUBCLASSES_SHARE = 0.2
_ON_A_LINE = 12
_LINK_TARGETS = 20


class _Section(Enum):
    ENTITIES = "Entities named:"
    VALUES = "Values as stored:"
    AROUND = "What they have in the data; ^ is backwards:"
    CLASSES = "Classes (instances): properties, ? if some lack it"
    SUBCLASSES = "Subclasses; match a class with all of its own by {path}"
    JOINS = "Joins (matches in the data); ^ is backwards, [] an untyped node or a shared value:"
    WARNINGS = "Beware:"
    EXAMPLES = "Examples that work:"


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
    choices = await choices_for(graph, question, pinned)
    view = choices.view
    hierarchy = Hierarchy(view)
    relevance, prober = Relevance(hierarchy, choices.named), Prober(hierarchy)
    await relevance.weigh(question, list(pinned))
    await relevance.join(prober)
    classes = relevance.classes()
    first = [entry for entry in classes[:_WITH_VALUES] if entry.iri in hierarchy.tables]
    page = _Page(hierarchy, relevance.scores, min(most, MAX_CHARACTERS))
    named = [entry for entry in classes if entry.iri in relevance.spelt_out or relevance.is_named(entry.iri)]
    for entry in named:
        page.promise(entry)
    for match, place in _each_term(relevance.things, _MAX_ENTITIES):
        page.add(_Section.ENTITIES, partial(page.entity, match, place))
    for match, place in _each_term(relevance.values, _MAX_VALUES):
        page.add(_Section.VALUES, partial(page.value, match, place))
    with page.within(_AROUND_SHARE):
        page.add_lists(choices.lists)
    shown = sum(page.add_classes([entry], with_values=True) for entry in classes[:_WITH_VALUES])
    with page.within(_JOINS_SHARE):
        for inside in await prober.insides(first):
            page.add(_Section.JOINS, partial(page.inside, inside))
        for join in relevance.joins:
            page.add(_Section.JOINS, partial(page.join, join, prober.labels))
    with page.within(_CARD_SHARE):
        card = card and with_paths(card, summary)
        for advice in advice_from(card, question, relevance.scores, summary.naming[:1]) if card else ():
            page.add_advice(advice)
    with page.within(_SUBCLASSES_SHARE):
        fitting = [entry.iri for entry in classes if relevance.is_named(entry.iri)]
        for parent, children in islice(hierarchy.branches(fitting), _ON_A_LINE):
            page.add(_Section.SUBCLASSES, partial(page.subclasses, parent, children))
    others = sorted(classes[_WITH_VALUES:], key=lambda entry: entry.iri not in page.promised)[:200]
    shown += sum(page.add_classes(same, with_values=False) for same in _by_shape(others))
    for group in (hierarchy.untyped or ([] if classes else summary.untyped))[:5]:
        page.add_classes([group], with_values=not classes)
    shown += len(page.promised)
    listed = {entry.iri for entry in classes}
    hidden = sum(entry.iri not in listed for entry in summary.classes)
    left_out = []
    if shown < len(classes):
        left_out.append(f"{len(classes) - shown:,} more classes")
    if hidden:
        left_out.append(f"the ontology's own classes ({hidden:,})")
    ending = f"Not shown: {'; '.join(left_out)}." if left_out else ""
    return Brief(page.text(ending), list(page.iris), await starter_query(view, relevance))


def _each_term(matches: Sequence[Match], most: int) -> list[tuple[Match, int]]:
    """The first few terms of each match, by their places in it. What two matches share is given once."""
    found: dict[object, tuple[Match, int]] = {}
    for match in matches:
        for place, term in enumerate(match.terms[:_TERMS_EACH]):
            found.setdefault((match.field, term), (match, place))
    return list(found.values())[:most]


def _by_shape(entries: Sequence[ClassSummary]) -> list[list[ClassSummary]]:
    """Classes that have the same properties, leading to the same, can share a line."""
    shapes: defaultdict[object, list[ClassSummary]] = defaultdict(list)
    for entry in entries:
        uses = frozenset(
            (use.iri, frozenset((target.kind, target.iri) for target in use.targets))
            for use in entry.properties or ()
        )
        shapes[uses or entry.iri].append(entry)
    lines = [same[at : at + _ON_A_LINE] for same in shapes.values() for at in range(0, len(same), _ON_A_LINE)]
    places = {entry.iri: place for place, entry in enumerate(entries)}
    return sorted(lines, key=lambda line: places[line[0].iri])


class _Page:
    def __init__(self, hierarchy: Hierarchy, scores: Mapping[str, float], most: int) -> None:
        graph = hierarchy.view.graph
        self._summary, self._prefixes, self._scores = graph.summary, graph.prefixes, scores
        self._hierarchy, self._labels = hierarchy, graph.summary.labels()
        self._subclass_of = SUBCLASS_OF[self._summary.typing[0] != RDF_TYPE]
        self._room = most - 80  # The rest is for the line that says what is not shown.
        self._sections: dict[_Section, list[str]] = {section: [] for section in _Section}
        self.iris: dict[str, None] = {}
        self.promised: dict[str, str] = {}

    def text(self, ending: str = "") -> str:
        used = {
            written.partition(":")[0]
            for written in map(self._prefixes.write, map(iri, self.iris))
            if written[0] != "<"
        }
        lines = [f"PREFIX {name}: <{self._prefixes.namespaces[name]}>" for name in sorted(used)]
        is_a, subclass_of = (
            self._prefixes.write(iri(p)) for p in (self._summary.typing[0], self._subclass_of)
        )
        path = f"{'a' if self._summary.typing[0] == RDF_TYPE else is_a}/{subclass_of}*"
        for section, body in self._sections.items():
            if section is _Section.CLASSES and self.promised:
                body = [*body, ", ".join(self.promised.values())]
            if body:
                lines += [section.value.format(path=path), *body]
        return "\n".join(filter(None, [*lines, ending])) or "The graph has no triples."

    def add(self, section: _Section, write: Callable[[], str]) -> bool:
        before = dict(self.iris)
        self._sections[section].append(one_line(write(), 10_000))
        if len(self.text()) <= self._room:
            return True
        self._sections[section].pop()
        self.iris = before
        return False

    @contextmanager
    def within(self, share: float) -> Iterator[None]:
        """What is added meanwhile gets only a share of the page, as the classes matter more."""
        room = self._room
        self._room = min(room, len(self.text()) + int(room * share))
        yield
        self._room = room

    def promise(self, entry: ClassSummary) -> None:
        """Lists the class by its name alone, until there proves to be room for its properties."""
        if self.add(_Section.CLASSES, partial(self._head, entry)):
            self.promised[entry.iri] = self._sections[_Section.CLASSES].pop()

    def add_lists(self, lists: Sequence[Listing]) -> None:
        for listing in lists:
            if listing.trail and listing.trail.hops and listing.trail.start.terms:
                self.add(_Section.AROUND, partial(self.around, listing))

    def add_advice(self, advice: Advice) -> None:
        self.add(
            _Section.EXAMPLES if advice.is_example else _Section.WARNINGS, partial(advice.write, self._name)
        )

    def add_classes(self, same: list[ClassSummary], *, with_values: bool) -> int:
        """Classes of one shape, on one line. Returns how many were added."""
        if len(self.text()) > self._room - 40:
            return 0
        is_aside = same[0].iri in self._hierarchy.machinery and bool(self._hierarchy.tables)
        lines = (partial(self._classes, same, most, with_values) for most in _PROPERTIES_EACH[is_aside:])
        promised = self.promised
        self.promised = {key: head for key, head in promised.items() if all(key != e.iri for e in same)}
        if any(self.add(_Section.CLASSES, line) for line in lines):
            return len(same)
        self.promised = promised
        return self.add_classes(same[: len(same) // 2], with_values=with_values) if same[1:] else 0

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

    def entity(self, match: Match, place: int) -> str:
        line = f"{self._name(match.terms[place].value)} {quoted(one_line(match.labels[place], 120))}"
        if not match.table.iri:
            return line
        typing = self._summary.typing[0]
        return f"{line} {'a' if typing == RDF_TYPE else self._name(typing)} {self._name(match.table.iri)}"

    def value(self, match: Match, place: int) -> str:
        assert match.field
        return f"{self._name(match.field.iri)} {self._term(match.terms[place])}"

    def around(self, listing: Listing) -> str:
        assert listing.trail
        start = listing.trail.start
        steps = [f"^{self._name(start.field.iri)}"] if start.field else []
        for hop in listing.trail.hops:
            step = f"{'^' if hop.field.is_inverse else ''}{self._name(hop.field.iri)}"
            if hop.category:
                step += f"[{self._name(hop.category.link.iri)} {self._term(hop.category.term)}]"
            elif hop.is_narrowed and hop.table:
                step += f"[a {self._name(hop.table.iri)}]"
            steps.append(step)
        examples = ", ".join(map(quoted, listing.examples))
        return f"{self._term(start.terms[0])} {'/'.join(steps)} ({listing.count:,}, like {examples})"

    def join(self, join: Join, labels: Mapping[str, str]) -> str:
        steps = (
            f"{'^' if hop.incoming else ''}{self._name(hop.property)} "
            f"{self._name(hop.node) if hop.node else '[]'}"
            for hop in join.hops
        )
        ends = [
            quoted(one_line(labels[end], 40)) if end in labels else self._name(end) if end else "[]"
            for end in join.example
            if end != join.start
        ]
        count = "not checked" if join.matches is None else show_count(join.matches, join.basis)
        example = f", like {' to '.join(ends)}" if set(ends) - {"[]"} else ""
        return f"{self._name(join.start)} {' '.join(steps)} ({count}{example})"

    def inside(self, inside: Inside) -> str:
        def value(name: str, term: Term) -> str:
            if name in inside.classes:
                return f"→ {self._name(inside.classes[name])}"
            return f"like {self._term(term)}" if term.is_iri or term.kind == "literal" else "[]"

        ranked = sorted(inside.values.items(), key=lambda item: -round(self._scores.get(item[0], 0), 3))
        held = "; ".join(
            f"{self._name(name)} {value(name, term)}" for name, term in ranked[: _PROPERTIES_EACH[1]]
        )
        return f"{self._name(inside.source)} {self._name(inside.link)} [{held}]"

    def subclasses(self, parent: str, children: list[str]) -> str:
        self.iris |= {self._subclass_of: None}  # The section's title names it.
        children = sorted(children, key=lambda child: -round(self._scores.get(child, 0), 1))
        more = f" and {len(children) - _ON_A_LINE} more" if children[_ON_A_LINE:] else ""
        return f"{self._name(parent)} > {', '.join(map(self._name, children[:_ON_A_LINE]))}{more}"

    def _head(self, entry: ClassSummary) -> str:
        is_inherited = entry.iri and entry.count and not self._summary.class_named(entry.iri)
        return (
            f"{self._name(entry.iri, labelled=True) if entry.iri else 'untyped'} "
            f"({show_count(entry.count, entry.basis)}"
            f"{f', all by {self._name(self._subclass_of)}' if is_inherited else ''})"
        )

    def _classes(self, same: list[ClassSummary], most: int, with_values: bool) -> str:
        entry, head = same[0], ", ".join(map(self._head, same))
        if entry.iri and self._summary.typing[0] != RDF_TYPE:
            head = f"{self._name(self._summary.typing[0])} {head}"
        if entry.parents and len(same) == 1:
            head += f" {self._name(self._subclass_of)} {', '.join(map(self._name, entry.parents[:2]))}"
        partial_uses = {use.iri for other in same for use in other.properties or () if use.coverage < 1}
        uses = sorted(entry.properties or (), key=lambda use: -round(self._scores.get(use.iri, 0), 3))
        parts = [self._use(entry.iri, use, use.iri in partial_uses, with_values) for use in uses[:most]]
        parts += [f"and {len(uses) - most} more"] if len(uses) > most else []
        return head + (f": {'; '.join(parts)}" if parts else "")

    def _targets(self, source: str, use: PropertyUse) -> str:
        targets = self._hierarchy.targets(source, use)
        # The nodes of machinery have many classes each, which say the same.
        most = 2 if source in self._hierarchy.machinery else _LINK_TARGETS
        if targets[most:]:
            targets = sorted(targets, key=lambda target: -round(self._scores.get(target.iri, 0), 3))
        names = [
            f"→ {self._name(target.iri)}"
            if target.kind == "class"
            else local_name(target.iri) or f"→ {target.kind}"
            for target in targets[:most]
        ]
        names += [f"{len(targets) - most} more"] if targets[most:] else []
        return " or ".join(names).replace("or →", "or")

    def _use(self, source: str, use: PropertyUse, is_partial: bool, with_values: bool) -> str:
        mark = " ?" if is_partial else ""
        text = f"{self._name(use.iri, labelled=True)}{mark} {self._targets(source, use)}"
        is_number = self._hierarchy.view.probed.kinds.get(use.iri) is Kind.NUMBER
        if use.values and is_number and starts_with_digit(use) and use.targets[0].iri == XSD_STRING:
            cast = self._name(XSD + "decimal")
            return f"{text} like {quoted(use.values.example[:20])} (numbers as text: cast with {cast})"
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
