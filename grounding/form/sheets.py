"""One wide table for a question: a class, with a column for each path from it that the question may need.

A small model goes wrong in joins far more often than in the rest of a query, and a sheet has none.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.column_names import as_one_word, column_name
from triplescope.grounding.form.columns import (
    MAX_COLUMNS,
    examples_of,
    is_a_measure,
    kind_of,
    sites_named,
    with_others,
    without_idle,
)
from triplescope.grounding.form.meaning import is_only_a_mention
from triplescope.grounding.form.offered_tables import is_twin, prior_of, standings_of, without_twins
from triplescope.grounding.form.paths import (
    CALLED_FOR,
    THROUGH_A_THING,
    Holder,
    Path,
    holders_from,
    is_a_part,
    paths_from,
)
from triplescope.grounding.form.plans import named_table, text_for
from triplescope.grounding.form.samples import sample_of
from triplescope.grounding.model.vocabularies import NAME_NODES, STRUCTURE_KINDS
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.glosses import DOWNWARD, UPWARD, glosses_of, is_hierarchy, is_housekeeping
from triplescope.grounding.query.linker import Match, is_same_name
from triplescope.grounding.query.relevance import WHOLE, joined
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.twins import mutual_links
from triplescope.grounding.query.view import Table
from triplescope.grounding.query.words import noun_for

_ROOTS = 7
_SHEETS = 3
_SAID = 0.65
_DETOURS = 3
_STANDING = 0.28
_LEAST_FIT = 0.25
_FOR_EACH_NAME = 3
_LIKELY_LISTS = 4
_FIELDS_OF_A_PART = 4
_LIKELY_NAME = 0.45
_MAYBE_A_VALUE = 0.3
_SURE_NAME = 0.6
_NAMES_A_CLASS = 0.8
_AS_LIKELY = 0.78
_NEAR_THE_BEST = 0.22
_VALUES_SHOWN = 5
_SAMPLED_COLUMNS = 28


class Column(NamedTuple):
    name: str
    path: str
    """As a form writes it."""
    kind: Kind
    named: tuple[str, ...] = ()
    """Those of its values that the question names."""
    values: tuple[str, ...] = ()
    """All of them, if they are few and the question may mean one in other words."""
    example: str = ""
    group: str = ""
    """The path to group by, if that is another."""
    is_of_peers: bool = False


class Sheet(NamedTuple):
    name: str
    table: str
    columns: tuple[Column, ...]
    score: float
    """How much of the question lies near its table."""
    iris: tuple[str, ...]
    """Of its table, and of the links on the way to its columns."""

    @property
    def patterns(self) -> list[str]:
        return [text for column in self.columns for text in column.named if text.startswith("%")]


async def sheets_for(choices: Choices) -> list[Sheet]:
    """Best first, each around another table."""
    view, mutual = choices.view, await mutual_links(choices.view, choices.trails)
    named = [match for match in choices.named if _is_likely(match, choices.named)]
    trails = (trail for trail in choices.trails if trail.start in named or not trail.start.terms)
    tables = [each.shown.start for each in choices.lists] + [t for trail in trails for t in trail.tables if t]
    tables = [*(each for each in view.tables if each.figures and any(map(each.overlaps, tables))), *tables]
    roots = dict.fromkeys(map(named_table, dict.fromkeys(tables)))
    classes = [root for root in roots if root is not view.everything and not is_twin(root)]
    classes = [root for root in classes if root.iri not in STRUCTURE_KINDS] or classes
    drafts = {root: _Draft(root, choices, named, mutual) for root in classes[:_ROOTS]}
    standings = standings_of(list(drafts))
    for root, draft in drafts.items():
        # A class gains nothing from being the sum of its subclasses.
        narrower = (standings[each] for each in drafts if each.is_within(root) and not each.is_like(root))
        draft.score += _STANDING * max(narrower, default=standings[root])
    best = without_twins(sorted(drafts, key=lambda root: -drafts[root].score))
    sheets = [await drafts[root].sheet() for root in best[:_SHEETS]]
    return [sheet for sheet in sheets if sheet.columns]


def iris_on_offer(choices: Choices, sheets: Sequence[Sheet]) -> list[str]:
    return list(dict.fromkeys([*choices.iris, *(iri for sheet in sheets for iri in sheet.iris)]))


def _is_likely(match: Match, others: Sequence[Match]) -> bool:
    best = max(other.score for other in others if other is match or is_same_name(match, other))
    return match.score >= max(_LIKELY_NAME, _AS_LIKELY * best)


class _Draft:
    def __init__(
        self, root: Table, choices: Choices, named: Sequence[Match], mutual: Collection[str]
    ) -> None:
        relevance = choices.relevance
        self._root, self._choices, self._relevance = Ref(root), choices, relevance
        self._paths = paths_from(root, relevance, mutual)
        self._holders = holders_from(root, named, choices.trails, self._paths, relevance, mutual)
        sure = (match for match in named if match.score >= _SURE_NAME)
        in_names = {place for match in sure for place in relevance.places_of(match)}
        cued = {place for path in self._paths for place in path.last} | relevance.of(root).keys()
        self._places = sorted(cued - {WHOLE} - in_names)
        self.score = self._score()

    def _score(self) -> float:
        relevance, root = self._relevance, self._root.start
        own = relevance.of(root)
        name = relevance.of(root.naming) if root.naming else {}  # It is a column, though no path.
        words = sum(
            max([1.15 * own.get(n, 0), name.get(n, 0), *(path.fit(n) for path in self._paths)])
            for n in self._places
        )
        names = joined({each.match.span[0]: each.fit} for each in self._holders)
        # The class that is named first is most often the one that is asked for.
        classes = joined(map(relevance.of, relevance.view.tables))
        first = next((n for n in self._places if classes.get(n, 0) >= _NAMES_A_CLASS), WHOLE)
        ranks = (rank for rank, each in enumerate(self._choices.lists) if each.shown.start is root)
        listed = max((0.4 / (1 + rank) for rank in ranks), default=0)
        listed += any(each.is_a_search and each.shown == self._root for each in self._choices.lists)
        prior = prior_of(root, relevance)
        # The sheet of a part's owner has all its columns.
        if root.is_a_stage:
            prior -= 1
        elif not (root.has_names or root.figures) and len(root.fields) <= _FIELDS_OF_A_PART:
            prior -= 0.5
        return words + sum(names.values()) + 0.5 * (own.get(WHOLE, 0) + own.get(first, 0)) + listed + prior

    async def sheet(self) -> Sheet:
        named, table = self._named(), self._root.start
        itself = [] if table.figures else [self._root]
        wanted = [*itself, *named, *self._maybe_named(), *self._called_for()]
        wanted = list(dict.fromkeys(wanted))[:MAX_COLUMNS]
        others = [
            ref for ref in dict.fromkeys([*self._detours(wanted), *self._others()]) if ref not in wanted
        ]
        others = others[: _SAMPLED_COLUMNS - len(wanted)]
        holders = [each for each in self._holders if is_same_name(each.match, self._holders[0].match)]
        holders = [each for each in holders if each.ref in named][:2]
        sample = await sample_of(table, holders, [*wanted, *others])
        if sample:
            for ref, pattern in sites_named(sample, self._choices).items():
                named.setdefault(ref, []).append(pattern)
            wanted = list(dict.fromkeys([*wanted, *(ref for ref in others if ref in named)]))
            others = [ref for ref in others if ref not in wanted]
            wanted, others = without_idle(wanted, others, named, sample)
        refs = with_others(wanted, others, named)
        examples = await examples_of(refs, sample or {}, self._relevance.sentence)
        columns: dict[str, Column] = {}
        start = table.view.everything if self._is_one_class_of_several else table
        for ref in sorted(refs, key=lambda ref: len(ref.steps)):
            name = column_name(ref, self._relevance, columns)
            given = tuple(named.get(ref, ()))
            values = () if given else self._few_values(ref)
            path = _from(start, ref)
            group = str(path.name) if is_only_a_mention(ref) else ""
            columns[name] = Column(name, str(path), kind_of(ref), given, values, examples.get(ref, ""), group)
            more = (*self._translations(name, path), *self._at_any_depth(columns[name], path))
            columns |= {each.name: each for each in more}
        columns |= {each.name: each for each in self._of_peers()}
        iris = filter(None, (table.iri, *(step.field.iri for ref in refs for step in ref.steps)))
        title, score = as_one_word(noun_for(table)) if start is table else "item", round(self.score, 2)
        return Sheet(title, start.name, tuple(columns.values()), score, tuple(dict.fromkeys(iris)))

    @property
    def _is_one_class_of_several(self) -> bool:
        """“What did Ann Lee write?” asks for her books and her articles, though no class has both."""
        root, view, lists = self._root.start, self._relevance.view, self._choices.lists[:_LIKELY_LISTS]
        classes = (table for table in view.tables if table.overlaps(root))
        if any(self._relevance.has_a_word_for(table, CALLED_FOR) for table in classes):
            return False
        if not (self._holders and self._holders[0].ref.steps) or any(each.is_of_peers for each in lists):
            return False
        way, match, _ = self._holders[0]
        if way.steps[0].field == match.field:
            others = (m for m in self._choices.named if (m.field, m.terms) == (match.field, match.terms))
            return not all(other.table.overlaps(root) for other in others)
        tests = (ref for each in lists for ref, _ in each.tests if ref.start is view.everything)
        return any(ref.for_its_name.steps == way.steps for ref in tests)

    def _maybe_named(self) -> list[Ref]:
        """A value that may be meant, as “german” may mean Germany, gets its column but is not hinted at."""
        maybe = (m for m in self._choices.named if m.score >= _MAYBE_A_VALUE)
        values = [m for m in maybe if not any(is_same_name(m, each.match) for each in self._holders)]
        values = [m for m in values if m.field or not m.is_guess]
        holders = holders_from(self._root.start, values, (), self._paths, self._relevance, ())
        return [holder.ref for holder in holders[:1]]

    def _named(self) -> dict[Ref, list[str]]:
        """For each name, the few columns that are likeliest to hold it."""
        taken = [holder for holder in self._holders if holder.ref == self._root]
        for holder in self._holders:
            rivals = [each for each in taken if is_same_name(each.match, holder.match)]
            if len(rivals) < _FOR_EACH_NAME and all(self._adds_to(holder, each) for each in rivals):
                taken.append(holder)
        found: dict[Ref, list[str]] = {}
        for holder in taken:
            if any(each.ref == holder.ref and _is_a_piece(holder.match, each.match) for each in taken):
                continue
            if (text := text_for(holder.match)) not in found.setdefault(holder.ref, []):
                found[holder.ref].append(text)
        for listing in self._choices.lists:
            if listing.is_a_search and listing.shown == self._root:
                name, pattern = listing.tests[0]
                found.setdefault(name.for_its_name, []).insert(0, pattern)
        return found

    def _adds_to(self, holder: Holder, other: Holder) -> bool:
        """Whether it is another likely place for the same name."""
        link = holder.ref.field
        if link and not other.ref.steps and is_hierarchy(link):
            return glosses_of(link) == UPWARD and not holder.ref.steps[1:] and self._asks_of_children
        way = holder.ref.steps[: -len(other.ref.steps)]
        is_of_a_relative = bool(way) and holder.ref.steps[len(way) :] == other.ref.steps
        if is_of_a_relative and not self._relevance.has_a_word_for(way[0].field, CALLED_FOR):
            return False
        # The thing itself and a link's own column already say all that the way back says.
        is_implied = not other.ref.steps and link is not None and link.is_inverse
        return holder.ref != other.ref and not is_implied and holder.fit >= other.fit - _NEAR_THE_BEST

    @cached_property
    def _asks_of_children(self) -> bool:
        """Whether the question has a word for a thing's children, and another for a field of theirs."""
        fields = (path.ref.steps[0].field for path in self._paths if not path.ref.steps[1:])
        said = [field for field in fields if self._relevance.has_a_word_for(field, _SAID)]
        return DOWNWARD in map(glosses_of, said) and not all(map(is_hierarchy, said))

    def _called_for(self) -> list[Ref]:
        """Best first, the paths that a word of the question stands for, and those of the first lists."""
        fits: dict[Ref, float] = {}
        for place in self._places:
            best = sorted(self._paths, key=lambda path: -path.fit(place))[:2]
            for rank, path in enumerate(best):
                is_near = path.fit(place) >= max(_LEAST_FIT, 0.5 * best[0].fit(place))
                if is_near and (not rank or self._has_a_reason(path.ref, place)):
                    fits[path.ref] = max(fits.get(path.ref, 0), path.fit(place) / (1 + rank))
        for rank, each in enumerate(self._choices.lists[:_LIKELY_LISTS]):
            ref = self._root.then(*each.shown.for_its_name.steps).held
            if not ref.field or ref.start.view.is_typing(ref.field) or ref.field.iri in NAME_NODES:
                continue
            tests = [test for test, _ in each.tests if test.field != ref.start.view.typing]
            is_own = each.shown.start.is_within(self._root.start) and len(tests) < 2
            is_an_echo = rank and ref.steps[1:] and self._root.then(ref.field) in fits
            if is_own and not is_an_echo and not (rank and is_housekeeping(ref.field)):
                fits[ref] = max(fits.get(ref, 0), 0.6 / (1 + rank))
        return sorted(fits, key=lambda ref: -fits[ref])

    def _has_a_reason(self, ref: Ref, place: int) -> bool:
        """Whether another word than the one at `place` calls for the way to it."""
        way = ref.lineage[1]
        if way == ref:
            return True
        cues = self._relevance.of(way.steps[0].field)
        if cues.get(place, 0) >= CALLED_FOR:
            return False
        is_listed = any(each.shown == way for each in self._choices.lists[:1])
        return is_listed or any(cue >= CALLED_FOR for n, cue in cues.items() if n != WHOLE)

    def _detours(self, wanted: Sequence[Ref]) -> list[Ref]:
        """Other ways to the same fields. The summary may show a long way that no row takes."""
        ends = {ref.field for ref in wanted if ref.steps[2:]}
        return [path.ref for path in self._paths if path.ref.field in ends and path.ref not in wanted][
            :_DETOURS
        ]

    def _others(self) -> list[Ref]:
        """The model may see a meaning that the words do not show, as in “heaviest”."""

        def is_near(path: Path) -> bool:
            if not path.ref.steps[1:] or (path.ref.parent.table.is_a_collection and not path.ref.steps[2:]):
                return True
            if any(is_housekeeping(step.field) for step in path.ref.steps):
                return False
            is_own = not any(step.field.is_inverse for step in path.ref.steps)
            is_own = is_own and (path.ref.table.has_names or not path.ref.is_thing)
            is_of_its_parts = is_own and all(map(is_a_part, path.ref.lineage[1:-1]))
            return is_of_its_parts or (path.cost < THROUGH_A_THING and (is_own or is_a_measure(path.ref)))

        def rank(path: Path) -> float:
            is_usual = is_a_measure(path.ref) or is_hierarchy(path.ref.steps[0].field)
            is_usual = is_usual and not is_housekeeping(path.ref.steps[0].field)
            merit = 0.3 * (is_usual and not path.ref.steps[1:]) + 0.2 * (path.ref.field in walked)
            return path.cost - sum(path.last.values()) - merit

        # A table may have far more fields than the named thing has.
        walked = {hop.field for trail in self._choices.trails if trail.start.terms for hop in trail.hops}
        return [path.ref for path in sorted(filter(is_near, self._paths), key=rank)]

    def _few_values(self, ref: Ref) -> tuple[str, ...]:
        table, field = ref.parent.table, ref.field
        if not field or not (table.figures or self._relevance.has_a_word_for(field, CALLED_FOR)):
            return ()
        values = self._choices.values.get((table, field), {})
        return tuple(values.values()) if 1 < len(values) <= _VALUES_SHOWN else ()

    def _at_any_depth(self, column: Column, ref: Ref) -> Iterator[Column]:
        link = ref.field
        may_repeat = link and is_hierarchy(link) and not (ref.steps[1:] or link.is_restriction)
        if may_repeat and self._relevance.of_any_depth:
            yield column._replace(name=f"{column.name}_at_any_depth", path=f"TRANSITIVE({ref})", group="")

    def _of_peers(self) -> Iterator[Column]:
        for listing in self._choices.lists:
            if listing.is_of_peers and listing.shown == self._root:
                path, text = listing.tests[0]
                link = column_name(path.parent, self._relevance, ())
                yield Column(f"has_same_{link}_as", str(path), Kind.LINK, (text,), is_of_peers=True)

    def _translations(self, name: str, ref: Ref) -> Iterator[Column]:
        """A column for each language that the question names."""
        if ref.field and not self._relevance.has_a_word_for(ref.field, CALLED_FOR):
            return
        text = ref if ref.steps else ref.name
        tags = text.field.facts.base_languages if text and text.field else set()
        for tag, place in self._relevance.languages.items():
            if tag in tags:
                language = self._relevance.sentence.words[place].plain
                yield Column(as_one_word(f"{name} in {language}"), f"{text}@{tag}", Kind.TEXT)


def _from(table: Table, ref: Ref) -> Ref:
    """The same path from another table, which may have another name for its first field."""
    if ref.start is table:
        return ref
    first = (table.field_for(step.field.iri, is_inverse=step.field.is_inverse) for step in ref.steps[:1])
    return Ref(table).then(*first, *ref.steps[1:])


def _is_a_piece(match: Match, whole: Match) -> bool:
    is_inside = whole.span[0] <= match.span[0] and match.span[1] <= whole.span[1]
    return is_inside and match.span != whole.span and match.score < whole.score
