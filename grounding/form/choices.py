"""What is on offer for one question: the things that it names, the lists around them, and the tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as attribute
from functools import cached_property

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import SHORT_WORD
from triplescope.grounding.form.lists import Listing, lists_of
from triplescope.grounding.form.offered_tables import (
    OfferedTables,
    offered_tables,
    prior_of,
    standings_of,
    without_twins,
)
from triplescope.grounding.form.plans import text_for
from triplescope.grounding.form.searches import searches_for
from triplescope.grounding.form.spelling import plain_spellings, respelt
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.vocabularies import STRUCTURE_KINDS
from triplescope.grounding.query.few_values import FewValues, few_values, meant_values
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.glosses import all_glosses
from triplescope.grounding.query.linker import Match, is_same_name, link_question, sorts
from triplescope.grounding.query.links import restriction_terms
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.relevance import Relevance
from triplescope.grounding.query.surveys import with_members, with_restrictions, with_samples
from triplescope.grounding.query.trails import Trail, all_of
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.query.walk import walk

_STARTS = 6
_WHOLE_TABLES = 3
_SURE = 0.75
_IN_IDLE_TALK = 0.3
_LIKELY_LISTS = 3
_CUED = 0.5
_IN_ANOTHER_WORDING = 0.55
_BESIDE_A_NAME = 0.8
_MANY_EACH = 10
_HINTED = 0.45
"""A match that scores less is more often an ordinary word than a name."""


@dataclass
class Choices:
    view: View
    question: str
    named: list[Match]
    relevance: Relevance
    values: FewValues
    lists: list[Listing]
    trails: Sequence[Trail] = ()
    spellings: Mapping[str, str] = attribute(default_factory=dict)
    """By each prefixed name or IRI in the question, the words that stand for it here."""

    @cached_property
    def tables(self) -> OfferedTables:
        return offered_tables(self.relevance, self.named, self.lists, self.values)

    @property
    def iris(self) -> list[str]:
        """Of the names, the tables and the lists."""
        named = (term.value for match in self.named for term in match.terms if term.is_iri)
        listed = (step.field.iri for each in self.lists for ref in each.refs for step in ref.steps)
        found = dict.fromkeys(filter(None, (*named, *self.tables.iris, *listed)))
        is_restricted = any(use.iri in found for use in self.view.probed.restrictions)
        return [*found | dict.fromkeys(restriction_terms(self.view) if is_restricted else ())]

    @cached_property
    def names(self) -> list[Match]:
        """The likeliest meaning of each phrase that seems to be a name, in the question's order."""
        found: list[Match] = []
        for match in self.named:
            is_new = not any(is_same_name(match, other) for other in found)
            if match.score >= _HINTED and is_new and not self._is_a_link(match):
                found.append(match)
        return sorted(found, key=lambda match: match.span)

    def _is_a_link(self, match: Match) -> bool:
        """Whether an ordinary word is better read as a link of another named thing, as “awards” may be."""
        places = self.relevance.places_of(match)
        trails = (each.trail for each in self.lists[:_LIKELY_LISTS] if each.trail)
        others = (trail for trail in trails if trail.start.terms and trail.start.score > match.score)
        links = (hop.field for trail in others for hop in trail.hops)
        said = {place for link in links for place, cue in self.relevance.of(link).items() if cue >= _CUED}
        return match.phrase.islower() and bool(places) and places <= said

    @cached_property
    def unknown_name(self) -> str:
        """The longest run of words that is written as a name is, and that matches nothing in the graph."""
        relevance = self.relevance
        elsewhere = (match for match in self.names if relevance.places_of(match) & relevance.reworded)
        if any(not match.phrase.islower() or match.score >= _SURE for match in elsewhere):
            return ""  # It is likely to be the translation of that name.
        known = {place for match in self.names for place in relevance.places_of(match)}
        said = {word for match in self.names for word in words(match.phrase)}
        known.update(place for place, word in enumerate(relevance.sentence.words) if word.plain in said)
        return max(relevance.unknown_runs(known, lambda word: word.is_marked), key=len, default="")

    def asked(self, listing: Listing) -> str:
        """A form for yes or no: whether the list has the other thing that is named, or anything at all."""
        given = {text for _, text in listing.tests}
        others = [text for name in self.names if (text := text_for(name)) not in given]
        source = listing.form.partition(" FROM ")[2]
        if listing.tests and len(others) == 1 and listing.shown.is_thing:
            shown = listing.form.removeprefix("SELECT ").removeprefix("DISTINCT ").partition(" FROM ")[0]
            return f"ASK FROM {source} AND {shown} = {in_quotes(others[0])}"
        return f"ASK FROM {source}" if len(given) > 1 and not listing.trail and not others else ""

    @property
    def hints(self) -> str:
        """Code tries a phrase's other meanings if this one finds nothing."""
        languages = (f"@{tag}" for tag in self.relevance.languages)
        return "; ".join([*map(self._condition, self.names), *languages])

    def _condition(self, match: Match) -> str:
        text = in_quotes(text_for(match))
        if match.table not in self.view.tables:  # Things with no class are told by a link to them.
            tests = (ref for each in self.lists for ref, said in each.tests if in_quotes(said) == text)
            if ref := min(tests, key=lambda ref: len(ref.steps), default=None):
                return f"{ref} = {text}"
        field = match.field or match.table.naming
        return f"{match.table.name}{f'.{field.name}' if field else ''} = {text}"

    def interest(self, field: Field) -> float:
        return min(self.relevance.score(field), 1)


@dataclass
class Subject:
    """What a form is about. It keeps its choices, which take several queries to find."""

    question: str = ""
    earlier: str = ""
    """The question that this one follows up."""
    pinned: Sequence[str] = ()
    english: str = ""
    """The question said again to stand alone, and in English, as most graphs name their properties so."""
    gist: str = ""
    """The question without its idle talk, if it needed no other change."""
    translation: str = ""
    """The question in the graph's own language."""
    _choices: Choices | None = None

    async def choices(self, graph: Graph) -> Choices:
        if self._choices is None:
            asked, wordings = self.english or self.question, (self.question, self.translation)
            self._choices = await choices_for(graph, asked, self.pinned, self.gist, wordings)
        return self._choices


async def choices_for(
    graph: Graph, question: str, pinned: Sequence[str] = (), gist: str = "", wordings: Sequence[str] = ()
) -> Choices:
    """Other `wordings` of the question may have names that it lacks."""
    question = " ".join(question.split())
    others = (" ".join(text.split()) for text in wordings)
    question = "\n".join([*dict.fromkeys(text for text in others if text not in ("", question)), question])
    view = await with_members(await with_restrictions(await read_view(graph)))
    if question:
        view = await with_samples(view)
    spellings = plain_spellings(question, view)
    question, gist = respelt(question, spellings), respelt(gist, spellings)
    found = await link_question(view, question, pinned) if question or pinned else []
    # Figures have no names, whatever their IRIs end in.
    found = [match for match in found if match.field or not match.table.figures or match.span == (0, 0)]
    named = _beside_a_name(_each_once(found, question.rfind("\n")))
    relevance = Relevance(view, question, named, gist)
    if not question:
        return Choices(view, question, named, relevance, {}, [])
    values = await few_values(view)
    labels = (label for each in values.values() for label in each.values())
    await relevance.read([*relevance.names, *all_glosses(view.vocabulary), *labels])
    named = [_in_its_place(match, relevance) for match in named]
    named = [*_across_classes(named, relevance), *named, *meant_values(values, relevance, named)]
    named.sort(key=lambda match: -match.score)
    tables = _asked_about(relevance)
    whole = tables[: 1 if named and named[0].score >= _SURE else _WHOLE_TABLES]
    trails = await walk([*_starts(named, relevance), *map(all_of, whole)], relevance)
    lists = await lists_of(trails, named, relevance, searches_for(relevance, named, tables))
    return Choices(view, question, named, relevance, values, lists, trails, spellings)


def _each_once(named: Sequence[Match], last_line: int) -> list[Match]:
    """What both wordings name is taken from the last. What only another names must be a likely name."""

    def is_reworded(match: Match) -> bool:
        return 0 < match.span[1] <= last_line

    found: dict[object, Match] = {}
    sure = (match for match in named if not is_reworded(match) and match.score >= _SURE)
    in_names = {word for match in sure for word in words(match.phrase)}
    for match in sorted(named, key=lambda match: (is_reworded(match), -match.score)):
        key = match.table, match.field, frozenset(match.terms)
        is_short = match.phrase.islower() and len(match.phrase) <= SHORT_WORD + 1
        is_slight = is_short or set(words(match.phrase)) <= in_names
        if kept := found.get(key):
            score, is_guess = max(kept.score, match.score), kept.is_guess and match.is_guess
            found[key] = replace(kept, score=score, is_guess=is_guess)
        elif not is_reworded(match) or (match.score >= _IN_ANOTHER_WORDING and not is_slight):
            found[key] = match
    return sorted(found.values(), key=lambda match: (match.span != (0, 0), -match.score))


def _beside_a_name(named: Sequence[Match]) -> list[Match]:
    """Where a name is written as one, a word in lower case is likelier to be an ordinary one."""
    has_a_name = any(match.score >= _SURE and not match.phrase.islower() for match in named)
    return [
        replace(match, score=round(_BESIDE_A_NAME * match.score, 3))
        if has_a_name and match.phrase.isalpha() and match.phrase.islower() and match.span != (0, 0)
        else match
        for match in named
    ]


def _in_its_place(match: Match, relevance: Relevance) -> Match:
    """A name in idle talk is seldom what is asked about. It stays at hand, in case a form uses it."""
    places = relevance.places_of(match)
    is_left_out = relevance.has_gist or places <= relevance.reworded
    is_aside = places and places <= relevance.asides and (is_left_out or match.phrase.islower())
    is_a_language = match.is_guess and places and places <= set(relevance.languages.values())
    return replace(match, score=_IN_IDLE_TALK * match.score) if is_aside or is_a_language else match


def _across_classes(named: Sequence[Match], relevance: Relevance) -> Iterator[Match]:
    """Books and maps may have the same keyword. If the question names neither class, it means both."""
    by_value: defaultdict[object, list[Match]] = defaultdict(list)
    for match in (each for each in named if not each.is_a_name):
        by_value[match.span, match.field, match.terms].append(match)
    for first, *others in by_value.values():
        apart = [each for each in others if not each.table.overlaps(first.table)]
        if apart and not any(relevance.has_a_word_for(each.table, _CUED) for each in (first, *apart)):
            holders = sum(each.holders for each in (first, *apart))
            yield replace(first, table=relevance.view.everything, holders=holders)


def _starts(named: Sequence[Match], relevance: Relevance) -> list[Match]:
    def is_likely(match: Match) -> bool:
        rivals = (other for other in named if other.span == match.span and other.score > match.score)
        if any(sorts(other.table, match.table, _MANY_EACH) for other in rivals):
            return False  # It only happens to be called like its category.
        is_marked = any(relevance.sentence.words[place].is_marked for place in relevance.places_of(match))
        is_a_stray_word = match.is_guess and match.phrase.isalpha() and not is_marked
        return match.score >= _HINTED if is_a_stray_word else match.score > _IN_IDLE_TALK

    return [match for match in named if is_likely(match)][:_STARTS]


def _asked_about(relevance: Relevance) -> list[Table]:
    """The tables that the question may be about as a whole: by their name, by a field, or by their size."""
    tables = [table for table in relevance.view.tables if table.entries]
    tables = [table for table in tables if table.iri not in STRUCTURE_KINDS or relevance.score(table) >= 1]
    tables = [t for t in tables if not t.is_a_stage or relevance.has_a_word_for(t, _SURE)] or tables
    tables = [t for t in tables if not t.is_a_part or relevance.has_a_word_for(t, _CUED / 2)] or tables
    standings = standings_of(tables)

    def weight(table: Table) -> float:
        fields = max(map(relevance.score, table.fields.values()), default=0)
        return relevance.score(table) + 0.7 * fields + 0.3 * standings[table] + prior_of(table, relevance)

    return without_twins(sorted(tables, key=weight, reverse=True))
