"""The lists that a walk from the named things reaches, each as a form, in words, and with what it holds."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.form.headings import heading_of
from triplescope.grounding.form.linking import ValueLinker
from triplescope.grounding.form.meaning import is_nameless, telling
from triplescope.grounding.form.peers import Peers, peers_for
from triplescope.grounding.form.plans import Branch, Plan, may_repeat
from triplescope.grounding.form.readings import selection_of
from triplescope.grounding.form.searches import Search
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.model.vocabulary import XSD_BOOLEAN
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.linker import Match, is_same_name
from triplescope.grounding.query.relevance import WHOLE, Relevance
from triplescope.grounding.query.selection import Aggregate, Present, Ref, Selection, Total
from triplescope.grounding.query.trails import Trail, uncrowded
from triplescope.grounding.query.values import is_number

MAX_LISTS = 15
_MAX_CHARACTERS = 1_100
_TRIES = 40
_TRIES_ON_AN_ENDPOINT = 16
_JOINED = 8
"""How many of the best trails are narrowed by the other things that the question names."""
_ROWS_READ = 40
_EXAMPLES = 2
_FEW_VALUES = 24
_EXAMPLE_LENGTH = 36
_CROWDING = 0.04
_WITHOUT_THE_NAME = 0.8
_CALLED_FOR = 0.5
_LIKELY_NAME = 0.45
_SURE_NAME = 0.6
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
    """The form's conditions: each ref, with the text that it must equal or the pattern that it must fit."""
    values: tuple[str, ...] = ()
    """All of them by name, if they are few."""
    has_its_word: bool = False
    """A word of the question, besides its names, stands for the list's link or class."""
    holds_a_name: bool = False
    """Another thing that the question names is among its values."""
    is_a_search: bool = False
    """Its things have some words within their names."""
    is_of_peers: bool = False
    """Its things have a link in common with the named thing."""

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


def _branches(plan: Plan, trails: Sequence[Trail]) -> Iterator[Branch]:
    """Best first, the ways to bring in one more named thing."""
    for trail in trails:
        end = trail.tables[-1]
        is_new = trail.start.terms and not any(is_same_name(trail.start, t.start) for t in plan.trails)
        if is_new and end and (trail.hops or trail.start.field) and _is_likely(trail):
            for node in plan.open_nodes:
                table = plan.trail.tables[node]
                if table and table.entries and end.entries and table.overlaps(end):
                    yield Branch(node, trail)


def _is_likely(trail: Trail) -> bool:
    return trail.cost < 0.8 and trail.start.score >= _LIKELY_NAME


_Reader = Callable[[str], Awaitable[tuple[Term, ...]]]


async def _narrowed(plan: Plan, trails: Sequence[Trail], read: _Reader) -> Plan:
    """With each further named thing that leaves some rows."""
    while True:
        for branch, _ in zip(_branches(plan, trails), range(2), strict=False):
            wider = replace(plan, branches=(*plan.branches, branch))
            if await read(wider.form):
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

    async def read(self, form: str) -> tuple[Term, ...]:
        """Its first values. Each list is read through its form, so it is what that form gives."""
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
            if isinstance(shown, Ref) and _say_nothing(values, shown):
                values = await self._what_they_hold(bare, shown)
            self._values[form] = values
        return self._values.get(form, ())

    async def _what_they_hold(self, selection: Selection, nodes: Ref) -> tuple[Term, ...]:
        """Nameless nodes are told by a value of theirs. Those with none are only a way to other lists."""
        told = telling(nodes)[:1]
        return await self._column(replace(selection, show=(*told,), limit=_ROWS_READ)) if told else ()

    async def count(self, form: str) -> int:
        found, selection = len(self._values[form]), self._selections[form]
        if found < _ROWS_READ:
            return found
        total = Aggregate(Total.COUNT, selection.show[0], is_distinct=True)
        counts = await self._column(replace(selection, show=(total,), is_distinct=False))
        return max([found, *map(as_count, counts)])

    async def _column(self, selection: Selection) -> tuple[Term, ...]:
        result = await self._view.graph.attempt(await to_sparql(self._view, selection), is_quick=True)
        found = {row[0] for row in result.rows if row[0]} if result else ()
        return tuple(sorted(found, key=lambda term: (term.kind == "bnode", term.value)))


def _say_nothing(values: Sequence[Term], shown: Ref) -> bool:
    """Several things with IRIs may still be counted, even if they have no names."""
    if len(values) == 1:
        return is_nameless(values[0], shown)
    return bool(values) and all(term.kind == "bnode" for term in values)


async def _things_in(found: Search | Peers, test: tuple[Ref, str], lister: _Lister) -> Listing:
    values, root = await lister.read(found.form), Ref(test[0].start)
    labels = await labels_for(root.start.view.graph, (t.value for t in values[:_EXAMPLES] if t.is_iri))
    examples = tuple(_example(term, labels) for term in values[:_EXAMPLES])
    count = await lister.count(found.form)
    return Listing(found.heading, found.form, count, examples, None, root, (test,), has_its_word=True)


async def _found_by(searches: Iterable[Search], lister: _Lister) -> list[Listing]:
    """The first that finds several things. One thing alone is the thing that the question names."""
    for search in searches:
        if (await lister.read(search.form))[1:]:
            listing = await _things_in(search, (search.name, search.pattern), lister)
            return [replace(listing, is_a_search=True)]
    return []


async def lists_of(
    trails: Sequence[Trail], named: Sequence[Match], relevance: Relevance, searches: Iterable[Search] = ()
) -> list[Listing]:
    """Best first. Of lists with the same values only the best is given, and none that is empty."""
    lister = _Lister(relevance, named)
    found = {each.heading: each for each in await _found_by(searches, lister)}
    for peers in peers_for(trails, relevance):
        if await lister.read(peers.form):
            listing = await _things_in(peers, (peers.path, peers.text), lister)
            found[listing.heading] = replace(listing, is_of_peers=True)
    translated = [*_in_named_languages(trails, relevance)]
    trails = [trail for trail in trails if not _tells_nothing(trail)]
    if any(trail.start.terms and trail.start.score >= _SURE_NAME for trail in trails):
        trails = [trail for trail in trails if trail.start.terms or _has_its_word(trail, relevance)]
    plans = _in_turns([*map(Plan, trails), *translated], relevance)[: lister.tries_left]
    if relevance.of_any_depth:
        plans += (replace(plan, is_at_any_depth=True) for plan in plans[:_JOINED] if may_repeat(plan.trail))
    in_question = {term for match in named if match.score >= _CALLED_FOR for term in match.terms}
    reserve = lister.tries_left // 2
    for plan in plans[:_JOINED]:
        if lister.tries_left > reserve:
            plans.append(await _narrowed(plan, trails, lister.read))
    kept: dict[object, tuple[tuple[Term, ...], Plan]] = {}
    for plan in _in_turns(dict.fromkeys(plans), relevance):
        if (
            len(kept) < MAX_LISTS
            and not plan.shows_what_it_tests
            and (values := await lister.read(plan.form))
        ):
            # What one name leads to is another list than the same things narrowed by two.
            key = values, len(values) == 1 and bool(plan.branches)
            kept.setdefault(key, (_to_show(values, in_question), plan))
    iris = [term.value for values, _ in kept.values() for term in values[: _shown_of(values)] if term.is_iri]
    labels = await labels_for(relevance.view.graph, iris)
    for values, plan in kept.values():
        shown, tests = plan.parts()
        examples = tuple(dict.fromkeys(_example(term, labels) for term in values[:_EXAMPLES]))
        count, trail = await lister.count(plan.form), plan.trail if plan == Plan(plan.trail) else None
        few = (_label(term, labels) for term in values if term.kind != "bnode" and count <= _FEW_VALUES)
        heading = heading_of(plan, relevance)
        others = (m for m in named if m.score >= _CALLED_FOR and not is_same_name(m, plan.trail.start))
        holds_a_name = bool(tests) and any(term in values for match in others for term in match.terms)
        evidence = _has_its_word(plan.trail, relevance), holds_a_name
        listing = Listing(
            heading, plan.form, count, examples, trail, shown, tuple(tests), tuple(few), *evidence
        )
        # A node that only holds a value is shown with it, so the value is no list of its own.
        if not any(
            (each.examples, each.count) == (examples, count) and shown.parent == each.shown
            for each in found.values()
        ):
            found.setdefault(listing.heading, listing)
    offered = [each for each in found.values() if not _is_only_the_name(each)] or [*found.values()]
    lengths = accumulate(len(listing.line) for listing in offered)
    return [each for each, length in zip(offered, lengths, strict=True) if length <= _MAX_CHARACTERS]


def _to_show(values: tuple[Term, ...], in_question: set[Term]) -> tuple[Term, ...]:
    """Those that the question names come first, as it may ask whether they are there."""
    return tuple(sorted(values, key=lambda term: term not in in_question))


def _shown_of(values: Sequence[Term]) -> int:
    return len(values) if len(values) <= _FEW_VALUES else _EXAMPLES


def _in_turns(plans: Collection[Plan], relevance: Relevance) -> list[Plan]:
    """Best first, but so that one meaning of a name does not crowd out the others."""
    scores = {plan: plan.score(relevance) for plan in plans}
    scores = uncrowded(scores, lambda plan: plan.trail.start, _CROWDING)
    if any(plan.trail.start.score >= _SURE_NAME for plan in plans):
        for plan in (each for each in scores if not each.trail.start.terms):
            scores[plan] -= _WITHOUT_THE_NAME
    return sorted(scores, key=lambda plan: -scores[plan])


def _in_named_languages(trails: Sequence[Trail], relevance: Relevance) -> Iterator[Plan]:
    for trail in trails:
        if trail.hops and trail.start.terms and not trail.hops[-1].table:
            tags = trail.hops[-1].field.facts.base_languages
            yield from (Plan(trail, language=tag) for tag in relevance.languages if tag in tags)


def _is_only_the_name(listing: Listing) -> bool:
    """Whether it is the one thing that the question calls by its own name. That answers nothing."""
    trail = listing.trail
    if trail is None or trail.hops[1:] or listing.count > 1 or (trail.hops and listing.shown.is_thing):
        return False
    if not trail.start.terms:
        return False
    name = _example(literal(trail.start.labels[0]), {})
    if trail.hops:
        return name in listing.examples
    return any(set(words(each)) <= set(words(name)) for each in listing.examples)


def _tells_nothing(trail: Trail) -> bool:
    """A thing is shown with its name, so its name is no list of its own. Nor is its birth, or a truth."""
    if not trail.hops:
        return False
    owner, end, last = *trail.tables[-2:], trail.hops[-1].field
    if end and end.is_a_stage:
        return True
    if not trail.start.terms and XSD_BOOLEAN in last.facts.datatypes:
        return True
    return owner is not None and last == owner.naming


def _has_its_word(trail: Trail, relevance: Relevance) -> bool:
    """Beside a name, a list of a whole table only distracts, unless a word of the question calls for it."""
    others = {WHOLE, *relevance.places_of(trail.start)}
    return any(cue >= _CALLED_FOR for place, cue in trail.cues(relevance).items() if place not in others)


def _example(term: Term, labels: dict[str, str]) -> str:
    if term.kind == "bnode":
        return "(no name)"
    return one_line(_MARKUP.sub(" ", _label(term, labels)).strip(), _EXAMPLE_LENGTH)


def _label(term: Term, labels: dict[str, str]) -> str:
    return labels.get(term.value) or local_name(term.value) if term.is_iri else term.value
