"""The lists that a walk from the named things reaches, each as a form, in words, and with what it holds."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.form.linking import ValueLinker
from triplescope.grounding.form.meaning import telling
from triplescope.grounding.form.readings import selection_of
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.model.vocabulary import XSD_BOOLEAN
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.glosses import DOWNWARD, UPWARD, glosses_of
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.relevance import WHOLE, Relevance, joined
from triplescope.grounding.query.selection import Aggregate, Present, Ref, Selection, Total
from triplescope.grounding.query.values import is_number
from triplescope.grounding.query.view import Table
from triplescope.grounding.query.walk import Trail, weight_of
from triplescope.grounding.query.words import noun_for
from triplescope.grounding.schema.describe import plain_name

MAX_LISTS = 15
_MAX_CHARACTERS = 1_100
_TRIES = 40
_TRIES_ON_AN_ENDPOINT = 16
_JOINED = 8
"""How many of the best trails are narrowed by the other things that the question names."""
_ROWS_READ = 40
_NAME_LENGTH = 36
_EXAMPLES = 2
_EXAMPLE_LENGTH = 36
AT_ANY_DEPTH = ("at any depth", "all levels", "indirectly", "recursively")
"""Names for following a link to its end. They are compared with the question as a property's are."""
_CROWDING = 0.04
_CALLED_FOR = 0.5
_SURE_NAME = 0.6
_ANY_DEPTH = 0.1
_DIRECTIONS = {DOWNWARD: " (its kinds or parts)", UPWARD: " (what it comes under)"}
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>")


@dataclass(frozen=True)
class Listing:
    """One list that the graph holds."""

    heading: str
    form: str
    count: int
    examples: tuple[str, ...]
    trail: Trail | None
    """If it is all that one trail reaches."""
    shown: Ref
    tests: tuple[tuple[Ref, str], ...]
    """The form's conditions: each ref, with the text that it must equal."""

    @property
    def refs(self) -> list[Ref]:
        return [self.shown, *(ref for ref, _ in self.tests)]

    @property
    def counted(self) -> str:
        """The form that counts it. Asked “how many” of a list of numbers, people mean those numbers."""
        column, _, rest = self.form.removeprefix("SELECT ").removeprefix("DISTINCT ").partition(" FROM ")
        holds_a_number = self.shown.is_thing and self.count == 1 and all(map(is_number, self.examples))
        if self.shown.kind is Kind.NUMBER or holds_a_number:
            return ""
        return f"SELECT COUNT(DISTINCT {column}) FROM {rest}"

    @property
    def line(self) -> str:
        more = f"; {self.count - len(self.examples):,} more" if self.count > len(self.examples) else ""
        return f"{self.heading}: {'; '.join(self.examples)}{more}"


class _Branch(NamedTuple):
    """A trail from another named thing, which ends at one of the main trail's nodes."""

    node: int
    trail: Trail


@dataclass(frozen=True)
class _Plan:
    trail: Trail
    branches: tuple[_Branch, ...] = ()
    is_at_any_depth: bool = False
    language: str = ""
    """The tag of the texts that it shows, if the question names one."""

    @property
    def trails(self) -> list[Trail]:
        return [self.trail, *(branch.trail for branch in self.branches)]

    def score(self, relevance: Relevance) -> float:
        cues = joined(trail.cues(relevance) for trail in self.trails)
        if self.language:
            cues[relevance.languages[self.language]] = 1.0 if self.trail.hops[-1].field.is_name else 0.7
        cost = sum(trail.cost for trail in self.trails) + _ANY_DEPTH * self.is_at_any_depth
        return weight_of(cues, [trail.start for trail in self.trails], relevance) - cost

    @property
    def root(self) -> int:
        """The node whose table the form selects from: the last that a link was followed backwards to."""
        hops = self.trail.hops
        return max((number + 1 for number, hop in enumerate(hops) if hop.field.is_inverse), default=0)

    @property
    def open_nodes(self) -> list[int]:
        """Those that a further named thing may say more of: the root, and parts on the way."""
        start, hops = self.trail.start, self.trail.hops
        if not (start.terms and (hops or start.field)):
            return []
        parts = (number for number, hop in enumerate(hops, start=1) if hop.is_part and not hop.category)
        return list(dict.fromkeys([self.root, *parts]))

    def parts(self) -> tuple[Ref, list[tuple[Ref, str]]]:
        """What the form shows, and each ref with the text that it must equal."""
        table = self.trail.tables[self.root]
        assert table
        nodes = _nodes(self.trail, self.root, Ref(_named_table(table)))
        tests = list(_tests(self.trail, nodes, self.root))
        for node, trail in self.branches:
            tests += _tests(trail, _nodes(trail, len(trail.hops), nodes[node]), len(trail.hops))
        # Each mention of a person or a place may be a blank node of its own, so only its name tells it.
        is_blank = bool(self.trail.hops) and self.trail.hops[-1].is_blank
        return (is_blank and nodes[-1].name) or nodes[-1], tests

    @property
    def form(self) -> str:
        shown, tests = self.parts()

        def written(ref: Ref) -> str:
            return f"TRANSITIVE({ref})" if self.is_at_any_depth and ref.steps else str(ref)

        is_repeated = not shown.is_thing and (self.root or not self.trail.start.terms or len(shown.steps) > 1)
        where = " AND ".join(f"{written(ref)} = {in_quotes(text)}" for ref, text in tests)
        column = f"{shown}@{self.language}" if self.language else written(shown)
        form = f"SELECT {'DISTINCT ' if is_repeated else ''}{column} FROM {shown.start.name}"
        return f"{form} WHERE {where}" if where else form


def _named_table(table: Table) -> Table:
    covering = table.view.covering(table.members)
    has_all = covering and covering.members >= table.members & table.view.entries.keys()
    return covering if covering and has_all else table.view.everything


def _nodes(trail: Trail, known: int, ref: Ref) -> list[Ref]:
    """A ref for each node of the trail, given that of one."""
    nodes = [ref]
    for hop in reversed(trail.hops[:known]):
        back = nodes[0].table.field_for(hop.field.iri, is_inverse=not hop.field.is_inverse)
        nodes.insert(0, nodes[0].then(back))
    for hop in trail.hops[known:]:
        nodes.append(
            nodes[-1].then(nodes[-1].table.field_for(hop.field.iri, is_inverse=hop.field.is_inverse))
        )
    return nodes


def _tests(trail: Trail, nodes: Sequence[Ref], root: int) -> Iterator[tuple[Ref, str]]:
    start = trail.start
    if start.terms:
        ref = nodes[0].then(nodes[0].table.field_for(start.field.iri)) if start.field else nodes[0]
        yield ref, text_for(start)
    for number, hop in enumerate(trail.hops, start=1):
        node = nodes[number]
        if hop.category:
            yield node.then(node.table.field_for(hop.category.link.iri)), hop.category.label
        elif hop.is_narrowed and hop.table and number != root:
            yield node.then(hop.table.view.typing), hop.table.name


def text_for(match: Match) -> str:
    """How a form names it: by its label, or as the question does if that label is long or one of several."""
    label = match.labels[0]
    is_plain = len(set(match.labels)) == 1 and len(label) <= len(match.phrase) + 12 and len(label) < 70
    return label if is_plain and label == " ".join(label.split()) else match.phrase


def _field_words(field: Field, table: Table) -> str:
    if table.view.is_typing(field) and not field.is_inverse:  # “Type” would be taken for “types of”.
        return "is an instance of"
    return plain_name(field.iri, table.view.labels.get(field.iri, ""))


def _words(trail: Trail, more: dict[int, list[str]]) -> str:
    """`more` has what else is said of each node."""
    start = trail.start
    text = f"“{one_line(text_for(start), _NAME_LENGTH)}”" if start.terms else f"any {noun_for(start.table)}"
    if start.field and not start.field.is_name:
        text = f"{noun_for(start.table)} with {_field_words(start.field, start.table)} {text}"
    elif not trail.hops:
        text = f"{noun_for(start.table)} known as {text}" if start.terms else f"every {noun_for(start.table)}"
    text = " and ".join([text, *more.get(0, ())])
    for number, hop in enumerate(trail.hops, start=1):
        link = _field_words(hop.field, start.table)
        before = trail.hops[number - 2] if number > 1 else None
        if hop.field.is_inverse and hop.table and before and before.is_part and before.field.is_inverse:
            text = f"{noun_for(_named_table(hop.table))} with {link} → {text.partition(' with ')[2]}"
        elif hop.field.is_inverse and hop.table:
            text = f"{noun_for(_named_table(hop.table))} with {link} {f'({text})' if number > 1 else text}"
        elif hop.category:
            text = f"{text} → {link} ({hop.category.label})"
        elif hop.is_narrowed and hop.table:
            text = f"{text} → {link} ({noun_for(hop.table)})"
        else:
            text = f"{text} → {link}"
        text = " and ".join([text, *more.get(number, ())])
    return text


def _heading(plan: _Plan, relevance: Relevance) -> str:
    more: dict[int, list[str]] = {}
    for node, trail in plan.branches:
        start = trail.start
        fields = [*([start.field] if start.field else []), *(hop.field for hop in trail.hops)]
        link = _field_words(fields[-1], start.table)
        more.setdefault(node, []).append(f"{link} “{one_line(text_for(start), _NAME_LENGTH)}”")
    heading = _words(plan.trail, more)
    if plan.language:
        word = relevance.sentence.words[relevance.languages[plan.language]]
        return f"{heading} in {word.plain.title()}"
    if plan.is_at_any_depth:
        return f"{heading}, at any depth"
    # A small model mixes up the two directions of a hierarchy.
    if _may_repeat(plan.trail) and not plan.branches:
        heading += _DIRECTIONS.get(glosses_of(plan.trail.hops[0].field), "")
    return heading


def is_same_name(one: Match, other: Match) -> bool:
    """Whether they are rival meanings of the same words, or the same thing named twice."""
    overlap = one.span[0] < other.span[1] and other.span[0] < one.span[1]
    return overlap or not set(one.terms).isdisjoint(other.terms)


def _branches(plan: _Plan, trails: Sequence[Trail]) -> Iterator[_Branch]:
    """Best first, the ways to bring in one more named thing."""
    for trail in trails:
        end = trail.tables[-1]
        is_new = trail.start.terms and not any(is_same_name(trail.start, t.start) for t in plan.trails)
        if is_new and end and (trail.hops or trail.start.field) and trail.cost < 0.8:
            for node in plan.open_nodes:
                table = plan.trail.tables[node]
                if table and table.members & end.members & table.view.entries.keys():
                    yield _Branch(node, trail)


_Reader = Callable[[_Plan], Awaitable[tuple[Term, ...]]]


async def _narrowed(plan: _Plan, trails: Sequence[Trail], read: _Reader) -> _Plan:
    """With each further named thing that leaves some rows."""
    while True:
        for branch, _ in zip(_branches(plan, trails), range(2), strict=False):
            wider = replace(plan, branches=(*plan.branches, branch))
            if await read(wider):
                plan = wider
                break
        else:
            return plan


class _Lister:
    def __init__(self, relevance: Relevance, named: Sequence[Match]) -> None:
        self._view, self._linker = relevance.view, ValueLinker(relevance.view, named)
        self._values: dict[str, tuple[Term, ...]] = {}
        self._selections: dict[str, Selection] = {}
        self.tries_left = _TRIES_ON_AN_ENDPOINT if self._view.graph.source.is_remote else _TRIES

    async def read(self, plan: _Plan) -> tuple[Term, ...]:
        """Its first values. Each list is read through its form, so it is what that form gives."""
        form = plan.form
        if form not in self._values and self.tries_left > 0:
            self.tries_left -= 1
            try:
                selection = await selection_of(self._view, form, self._linker)
            except BadInput:
                return self._values.setdefault(form, ())
            shown = selection.show[0]
            where = tuple(dict.fromkeys((*selection.where, Present(shown))))
            bare = self._selections[form] = replace(selection, show=(shown,), where=where, is_distinct=True)
            values = await self._column(replace(bare, limit=_ROWS_READ))
            if isinstance(shown, Ref) and values and all(term.kind == "bnode" for term in values):
                values = await self._what_they_hold(bare, shown)
            self._values[form] = values
        return self._values.get(form, ())

    async def _what_they_hold(self, selection: Selection, nodes: Ref) -> tuple[Term, ...]:
        """Blank nodes are told by a value of theirs. Those that have none are only a way to other lists."""
        told = telling(nodes)[:1]
        return await self._column(replace(selection, show=(*told,), limit=_ROWS_READ)) if told else ()

    async def count(self, plan: _Plan) -> int:
        found, selection = len(self._values[plan.form]), self._selections[plan.form]
        if found < _ROWS_READ:
            return found
        total = Aggregate(Total.COUNT, selection.show[0], is_distinct=True)
        counts = await self._column(replace(selection, show=(total,), is_distinct=False))
        return max([found, *map(as_count, counts)])

    async def _column(self, selection: Selection) -> tuple[Term, ...]:
        result = await self._view.graph.attempt(await to_sparql(self._view, selection), is_quick=True)
        found = {row[0] for row in result.rows if row[0]} if result else ()
        return tuple(sorted(found, key=lambda term: (term.kind == "bnode", term.value)))


async def lists_of(trails: Sequence[Trail], named: Sequence[Match], relevance: Relevance) -> list[Listing]:
    """Best first. Of lists with the same values only the best is given, and none that is empty."""
    lister = _Lister(relevance, named)
    translated = [*_in_named_languages(trails, relevance)]
    trails = [trail for trail in trails if not _tells_nothing(trail)]
    if any(trail.start.terms and trail.start.score >= _SURE_NAME for trail in trails):
        trails = [trail for trail in trails if trail.start.terms or _has_its_word(trail, relevance)]
    plans = _in_turns([*map(_Plan, trails), *translated], relevance)[: lister.tries_left]
    if max(_word_cues(relevance), default=0) >= _CALLED_FOR:
        plans += (replace(plan, is_at_any_depth=True) for plan in plans[:_JOINED] if _may_repeat(plan.trail))
    reserve = lister.tries_left // 2
    for plan in plans[:_JOINED]:
        if lister.tries_left > reserve:
            plans.append(await _narrowed(plan, trails, lister.read))
    kept: dict[tuple[Term, ...], _Plan] = {}
    for plan in _in_turns(dict.fromkeys(plans), relevance):
        if len(kept) < MAX_LISTS and (values := await lister.read(plan)):
            kept.setdefault(values, plan)
    iris = [term.value for values in kept for term in values[:_EXAMPLES] if term.is_iri]
    labels = await labels_for(relevance.view.graph, iris)
    found: dict[str, Listing] = {}
    for values, plan in kept.items():
        shown, tests = plan.parts()
        examples = tuple(dict.fromkeys(_example(term, labels) for term in values[:_EXAMPLES]))
        count, trail = await lister.count(plan), plan.trail if plan == _Plan(plan.trail) else None
        listing = Listing(_heading(plan, relevance), plan.form, count, examples, trail, shown, tuple(tests))
        # A node that only holds a value is shown with it, so the value is no list of its own.
        if not any(
            (each.examples, each.count) == (examples, count) and shown.parent == each.shown
            for each in found.values()
        ):
            found.setdefault(listing.heading, listing)
    offered = [each for each in found.values() if not _is_only_the_name(each)] or [*found.values()]
    lengths = accumulate(len(listing.line) for listing in offered)
    return [each for each, length in zip(offered, lengths, strict=True) if length <= _MAX_CHARACTERS]


def _in_turns(plans: Iterable[_Plan], relevance: Relevance) -> list[_Plan]:
    """Best first, but so that one meaning of a name does not crowd out the others."""
    earlier, scores = Counter[Match](), dict[_Plan, float]()
    for plan in sorted(plans, key=lambda plan: -plan.score(relevance)):
        scores[plan] = plan.score(relevance) - _CROWDING * earlier[plan.trail.start]
        earlier[plan.trail.start] += 1
    return sorted(scores, key=lambda plan: -scores[plan])


def _in_named_languages(trails: Sequence[Trail], relevance: Relevance) -> Iterator[_Plan]:
    for trail in trails:
        if trail.hops and trail.start.terms and not trail.hops[-1].table:
            tags = {tag.partition("-")[0] for tag in trail.hops[-1].field.facts.languages}
            yield from (_Plan(trail, language=tag) for tag in relevance.languages if tag in tags)


def _is_only_the_name(listing: Listing) -> bool:
    """Whether it is the one thing that the question calls by its own name. That answers nothing."""
    trail = listing.trail
    if trail is None or trail.hops or listing.count > 1:
        return False
    return _example(literal(trail.start.labels[0]), {}) in listing.examples if trail.start.terms else False


def _tells_nothing(trail: Trail) -> bool:
    """A thing is shown with its name, so its name is no list of its own. Nor are true and false."""
    if not trail.hops:
        return False
    owner, last = trail.tables[-2], trail.hops[-1].field
    if not trail.start.terms and XSD_BOOLEAN in last.facts.datatypes:
        return True
    return owner is not None and last == owner.naming


def _has_its_word(trail: Trail, relevance: Relevance) -> bool:
    """Beside a name, a list of a whole table only distracts, unless a word of the question calls for it."""
    return any(cue >= _CALLED_FOR for place, cue in trail.cues(relevance).items() if place != WHOLE)


def _word_cues(relevance: Relevance) -> list[float]:
    cues = joined(map(relevance.of_text, AT_ANY_DEPTH))
    return [strength for place, strength in cues.items() if place != WHOLE]


def _may_repeat(trail: Trail) -> bool:
    end = trail.tables[-1]
    is_one_link = len(trail.hops) == 1 and bool(trail.start.terms) and not trail.start.field
    return is_one_link and end is not None and bool(end.members & trail.start.table.members)


def _example(term: Term, labels: dict[str, str]) -> str:
    if term.kind == "bnode":
        return "(no name)"
    text = labels.get(term.value) or local_name(term.value) if term.is_iri else term.value
    return one_line(_MARKUP.sub(" ", text).strip(), _EXAMPLE_LENGTH)
