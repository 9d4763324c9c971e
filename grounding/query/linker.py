"""The linker: from text to the things, stored values, classes and properties that it names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import SHORT_WORD, Fit, Sentence
from triplescope.grounding.common.text import is_opaque, local_name
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.terms import Term, iri, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import XSD_BOOLEAN
from triplescope.grounding.query.evidence import Evidence, field_names, table_names
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.holders import Meaning, Role, meanings_of, membership, written
from triplescope.grounding.query.links import link_pattern
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.search.mentions import mentioned_terms, text_of

_CANDIDATES = 120
_LISTED_VALUES = 300
_MATCHES_EACH = 4
_MAX_MATCHES = 16
_ONE_OF_A_SORT = 0.8
_LEAST_SCORE = 0.3
_TIE = 0.985
_FEW = 3
_AS_SURE = 0.1
_SELDOM_SHARED = 0.8
_BESIDE_ITS_CLASS = 0.93
"""Only a name in quotes or beside its class scores more."""
_TRUTHS = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}
_sentence = lru_cache(maxsize=8)(Sentence)


@dataclass(frozen=True)
class Match:
    phrase: str
    """As the question has it."""
    span: tuple[int, int]
    """Characters of the question; (0, 0) for a pinned IRI."""
    table: Table
    """The narrowest table of the things, or of the value's owners."""
    field: Field | None
    """None if `terms` are the things themselves. Otherwise they are this field's values, as stored."""
    terms: tuple[Term, ...]
    labels: tuple[str, ...]
    """The stored text that matched, for each term."""
    score: float
    """From 0 to 1: how sure it is that the phrase names this."""
    is_guess: bool
    """The phrase is a part of the name, a misspelling of it, or its initials."""
    holders: int = 1
    """Of a value, the things that have it."""


@dataclass(frozen=True)
class _Candidate:
    meaning: Meaning
    fit: Fit
    score: float


def is_same_name(one: Match, other: Match) -> bool:
    """Whether they are rival meanings of the same words, or the same thing named twice."""
    overlap = one.span[0] < other.span[1] and other.span[0] < one.span[1]
    return overlap or not set(one.terms).isdisjoint(other.terms)


def table_scores(view: View, question: str) -> dict[Table, float]:
    """How much of each table's name, label or aliases the question has. 1 for a class that it names."""
    sentence = _sentence(question)
    return {table: max(map(sentence.coverage, table_names(table))) for table in view.tables}


def field_score(view: View, question: str, field: Field) -> float:
    """How much of the field's name, label or aliases the question has."""
    return max(map(_sentence(question).coverage, field_names(view, field)), default=0.0)


async def link_question(view: View, question: str, pinned: Sequence[str] = ()) -> list[Match]:
    """What the question's phrases may name, best first. The pinned IRIs come before all."""
    sentence = _sentence(question)
    meanings = await meanings_of(view, await mentioned_terms(view.graph, question, _CANDIDATES))
    evidence = Evidence(view, sentence)
    candidates = [
        _Candidate(meaning, fit, _naming_score(meaning, fit) * evidence.weight(meaning, fit))
        for meaning in meanings
        for fit in sentence.fits(text_of(meaning.stored))
    ]
    by_run: defaultdict[range, list[_Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_run[candidate.fit.places].append(candidate)
    found = {
        run: _each_once(_matches(sentence, _distinctive(_whatever_the_case(sentence, rivals))), evidence)
        for run, rivals in by_run.items()
    }
    kept = sorted(_longest(sentence, found), key=lambda match: (-match.score, match.span))
    return [*await _pinned(view, pinned), *kept[:_MAX_MATCHES]]


async def _pinned(view: View, iris: Sequence[str]) -> list[Match]:
    terms = [iri(each) for each in dict.fromkeys(iris) if is_writable_iri(each)]
    meanings = {meaning.term: meaning for meaning in reversed(await meanings_of(view, terms))}
    labels = await labels_for(view.graph, (term.value for term in meanings))
    found = []
    for meaning in (meanings[term] for term in terms if term in meanings):
        label = labels.get(meaning.term.value) or local_name(meaning.term.value)
        found.append(
            Match(label, (0, 0), meaning.table, meaning.field, (meaning.term,), (label,), 1.0, False)
        )
    return found


def _naming_score(meaning: Meaning, fit: Fit) -> float:
    """How well the words name this, if they are a name at all."""
    score = fit.quality * meaning.role.value
    if fit.is_whole:
        return score
    if meaning.stored.is_iri and meaning.field and len(fit.places) == 1:
        return 0.0  # Any word is in some web address.
    if meaning.role in (Role.VALUE, Role.CODE):
        is_long = len(words(meaning.stored.value)) > 4 * len(fit.places)
        return score * (0.5 if is_long else 0.8)
    return 0.0 if meaning.stored.is_iri and is_opaque(meaning.stored.value) else score


def _whatever_the_case(sentence: Sentence, rivals: list[_Candidate]) -> list[_Candidate]:
    """Case tells whether a word is a name, but not which namesake it means. An accent does tell that."""

    def kind(rival: _Candidate) -> object:
        meaning = rival.meaning
        return meaning.role, meaning.field, meaning.table.is_machinery, *words(text_of(meaning.stored))

    best: defaultdict[object, dict[str, float]] = defaultdict(dict)
    for rival in rivals:
        spellings, text = best[kind(rival)], text_of(rival.meaning.stored)
        spellings[text] = max(spellings.get(text, 0), rival.score)
    start, end = sentence.span(rivals[0].fit)
    phrase = sentence.text[start:end]
    found = []
    for rival in rivals:
        score, text = rival.score, text_of(rival.meaning.stored)
        # Namesakes that are spelt alike differ in other evidence, such as a class beside the name.
        if score and phrase.islower():
            score = max([score, *(each for spelt, each in best[kind(rival)].items() if spelt != text)])
        lacks_an_accent = phrase.isascii() and not text.isascii()
        found.append(replace(rival, score=score * 0.98 if lacks_an_accent else score))
    return found


def _distinctive(rivals: list[_Candidate]) -> list[_Candidate]:
    """A whole name leaves no room for guesses, and a part that many names have tells none of them apart.

    A segment is as good as a name, so it competes only with those of its own table.
    """
    best = max(candidate.score for candidate in rivals)
    if any(not rival.fit.is_guess and rival.score >= 0.8 * best for rival in rivals):
        named = {rival.meaning.table for rival in rivals if not rival.fit.is_guess}
        rivals = [
            rival
            for rival in rivals
            if not rival.fit.is_guess or (rival.fit.is_segment and rival.meaning.table not in named)
        ]
    guesses = [rival for rival in rivals if rival.fit.is_guess]
    least = 0.85 * max((guess.score for guess in guesses), default=0)
    close = {guess.meaning.term: guess.meaning.table for guess in guesses if guess.score >= least}
    in_table = Counter(close.values())
    found = [rival for rival in rivals if not rival.fit.is_guess]
    for guess in guesses:
        alike = in_table[guess.meaning.table] if guess.fit.is_segment else len(close)
        if guess.fit.is_whole and len(guess.fit.places) > 1:
            alike = sum(
                other.fit.is_whole and other.meaning.table is guess.meaning.table for other in guesses
            )
        found.append(replace(guess, score=guess.score * (_FEW / max(alike, _FEW)) ** 0.3))
    return found


def _matches(sentence: Sentence, candidates: Iterable[_Candidate]) -> list[Match]:
    """One for each table and field, with the terms that tie. Best first."""
    groups: defaultdict[tuple[Table, Field | None], list[_Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        groups[candidate.meaning.table, candidate.meaning.field].append(candidate)
    found = []
    for (table, field), (best, *others) in groups.items():
        # What is in brackets, and the order of the words, do not tell namesakes apart.
        tied = [each for each in others if each.score >= best.score * (0.9 if best.fit.is_guess else _TIE)]
        labels: dict[Term, str] = {}
        for each in (best, *tied):
            labels.setdefault(each.meaning.term, text_of(each.meaning.stored))
        start, end = span = sentence.span(best.fit)
        terms, score = tuple(labels), round(best.score, 3)
        found.append(
            Match(
                sentence.text[start:end],
                span,
                table,
                field,
                terms,
                (*labels.values(),),
                score,
                best.fit.is_guess,
                sum(each.meaning.holders for each in (best, *tied)) if field else 1,
            )
        )
    # Of namesakes, people mean the one that sorts the others, or else the one that is best described.
    for place, match in enumerate(found):
        if any(other.score >= match.score and sorts(other.table, match.table) for other in found):
            found[place] = replace(match, score=round(_ONE_OF_A_SORT * match.score, 3))
    return sorted(found, key=_likeliest_first)


def _likeliest_first(match: Match) -> tuple[float, ...]:
    return -match.score, match.field is not None, -match.holders, -len(match.table.fields), match.table.count


def _each_once(matches: list[Match], evidence: Evidence) -> list[Match]:
    """Without those that only lead to the same things as another does."""
    things = [match for match in matches if not match.field]
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: not evidence.names(match.table)):
        is_repeated = any(_is_the_same_value(match, other) for other in kept)
        if not (is_repeated or any(_spells(match, thing) for thing in things)):
            kept.append(match)
    return sorted(kept, key=_likeliest_first)


def _is_the_same_value(match: Match, other: Match) -> bool:
    """Under another class that the same things have."""
    if not match.field or (match.field, set(match.terms)) != (other.field, set(other.terms)):
        return False
    are_related = match.table.is_within(other.table) or other.table.is_within(match.table)
    return are_related and match.holders <= other.holders


def _spells(value: Match, thing: Match) -> bool:
    """Whether it is only the thing's name again: in a code of its own, or in the address of a page on it."""
    if value.field is None or value.field.is_name or value.score > thing.score + _AS_SURE:
        return False
    if value.terms[0].is_iri:
        return value.holders <= len(thing.terms)
    facts = value.field.facts
    is_its_own = thing.table.is_within(value.table) and value.holders <= len(thing.terms)
    return is_its_own and facts.distinct >= _SELDOM_SHARED * facts.triples


def sorts(table: Table, other: Table, each: int = 2) -> bool:
    """Whether the other's many instances link to this class's few, as products do to their categories."""
    is_linked = any(field.targets & table.members for field in other.fields.values())
    return bool(table.iri) and not table.is_machinery and is_linked and each * table.count < other.count


def _leading(matches: list[Match]) -> list[Match]:
    least = max(_LEAST_SCORE, 0.7 * matches[0].score)
    return [match for match in matches if match.score >= least][:_MATCHES_EACH]


def _longest(sentence: Sentence, found: dict[range, list[Match]]) -> Iterator[Match]:
    """The matches of the runs that no better one overlaps. A longer run is better, unless it is less sure."""
    best = {run: matches[0] for run, matches in found.items() if matches[0].score >= _LEAST_SCORE}

    def is_padded(longer: range, run: range) -> bool:
        """As the nationality “of Peru” only adds a slight word to a thing's name."""
        more = [sentence.words[place] for place in longer if place not in run]
        is_a_name = not (best[run].field or best[run].is_guess) and best[run].score >= best[longer].score
        return set(run) < set(longer) and is_a_name and all(word.is_slight for word in more)

    def beats(one: range, other: range) -> bool:
        ours, theirs = best[one], best[other]
        if is_padded(one, other) or is_padded(other, one):
            return len(one) < len(other)
        if set(other) < set(one):
            return ours.score >= theirs.score * (1 if theirs.score > _BESIDE_ITS_CLASS else 0.75)
        if set(one) < set(other):
            return theirs.is_guess and not ours.is_guess and theirs.score < 0.6 * ours.score
        return bool(set(one) & set(other)) and theirs.is_guess and ours.score > theirs.score

    def leaves_room(run: range, loser: range) -> bool:
        """A guess may be wrong. And “Sensor Switch” may be one name, or two if both words are names too."""
        if best[run].is_guess and not best[loser].is_guess:
            return True
        parts = [other for other in best if set(other) < set(run) and not best[other].is_guess]
        return sorted(place for part in parts for place in part) == list(run)

    for run in best:
        winners = [other for other in best if other != run and beats(other, run)]
        if all(leaves_room(winner, run) for winner in winners):
            share = min([1.0, *(0.9 * best[winner].score / best[run].score for winner in winners)])
            yield from (replace(match, score=round(share * match.score, 3)) for match in _leading(found[run]))


async def link_value(
    view: View, text: str, table: Table | None = None, field: Field | None = None
) -> list[Match]:
    """What one text means: anywhere, among a table's things, or among a field's values. The best only."""
    sentence = _sentence(text)
    if not sentence.words:
        return []
    if field and not field.iri:
        field = None
    if field and view.is_typing(field):
        return _among_classes(view, sentence, table or view.everything, field)
    scope = _Scope(view, sentence, table, field)
    found = await scope.candidates(await mentioned_terms(view.graph, text, _CANDIDATES))
    if (table or field) and all(candidate.fit.is_guess for candidate in found):
        found += await scope.candidates(await scope.some_terms())
    if not found:
        return []
    sure = [candidate for candidate in found if not candidate.fit.is_guess]
    best = max(candidate.score for candidate in sure or found)
    tier = [candidate for candidate in sure or found if candidate.score >= 0.89 * best]
    return [replace(match, phrase=text, span=(0, len(text))) for match in _matches(sentence, tier)]


def _among_classes(view: View, sentence: Sentence, table: Table, field: Field) -> list[Match]:
    found = [
        _Candidate(Meaning(Term("literal", name), Role.NAME, table, field, iri(each.iri)), fit, fit.quality)
        for each in view.tables
        for name in (local_name(each.iri), *table_names(each))
        if each.iri and (fit := _fit_of_all(sentence, name, ()))
    ]
    return _matches(sentence, [each for each in found if not each.fit.is_guess] or found)


class _Scope:
    """Where a value is looked for."""

    def __init__(self, view: View, sentence: Sentence, table: Table | None, field: Field | None) -> None:
        self._view, self._sentence, self._table, self._field = view, sentence, table, field
        self._is_link = bool(field and field.kind is Kind.LINK)
        self._things = view.table_of(field.targets) if field and self._is_link else table

    async def candidates(self, terms: Iterable[Term]) -> list[_Candidate]:
        tables = [self._things] if self._things else self._view.tables
        names = [name for table in tables for name in table_names(table)]
        names += field_names(self._view, self._field) if self._field else []
        spare = {place for name in names for fit in self._sentence.fits(name) for place in fit.places}
        fits = {term: fit for term in terms if (fit := self._fit(term, spare))}
        best = sorted(fits, key=lambda term: (-fits[term].quality, term.value))[:_CANDIDATES]
        wants_things = self._is_link or bool(self._table and not self._field)
        meanings = await self._within(await meanings_of(self._view, best, with_codes=wants_things))
        return [
            _Candidate(meaning, fit, _naming_score(meaning, fit))
            for meaning in meanings
            if (fit := fits.get(meaning.stored)) and _naming_score(meaning, fit)
        ]

    def _fit(self, term: Term, spare: set[int]) -> Fit | None:
        sentence = self._sentence
        if term.datatype == XSD_BOOLEAN:
            is_same = _TRUTHS.get(sentence.text.strip().lower()) == _TRUTHS.get(term.value, "")
            return Fit(0, 0, 1.0, True, False) if is_same else None
        fit = _fit_of_all(sentence, text_of(term), spare)
        return fit or (_loose_fit(sentence, text_of(term)) if self._table or self._field else None)

    async def _within(self, meanings: list[Meaning]) -> list[Meaning]:
        table, field = self._table, self._field
        if field is None and table is None:
            return meanings
        if field is None:
            assert table
            inside = [each for each in meanings if _is_in(each, table)]
            return [each for each in inside if each.field is None or each.field.is_name]
        values = [each.term if self._is_link else each.stored for each in meanings]
        held = await self._held(values)
        owner = table or self._view.everything
        return [
            each._replace(
                table=owner, field=field, term=value, role=each.role if self._is_link else Role.NAME
            )
            for each, value in zip(meanings, values, strict=True)
            if value in held
        ]

    def _pattern(self) -> str:
        """It binds ?v to the field's values, or else to the table's things."""
        table, field = self._table, self._field
        member = "?s" if field else "?v"
        lines = []
        if field:
            lines.append(link_pattern(self._view, "?s", field, "?v"))
        if table and all(map(is_writable_iri, table.members)):
            lines.append(membership(self._view, member, table.members))
        return " ".join(lines)

    async def _held(self, terms: list[Term]) -> set[Term]:
        values = " ".join(map(written, dict.fromkeys(terms)))
        query = f"SELECT DISTINCT ?v {{ VALUES ?v {{ {values} }} {self._pattern()} }}"
        return {row["v"] for row in await self._view.graph.records(query, "v")} if terms else set()

    async def some_terms(self) -> list[Term]:
        """Values and names in the scope, for what no search by words finds, such as initials."""
        if not (pattern := self._pattern()):
            return []
        naming = self._things.naming if self._things and (self._is_link or not self._field) else None
        name = f"OPTIONAL {{ ?v {iri_ref(naming.iri)} ?name }}" if naming else ""
        query = (
            f"SELECT * {{ {{ SELECT DISTINCT ?v {{ {pattern} }} LIMIT {_LISTED_VALUES} }} {name} }} LIMIT 900"
        )
        result = await self._view.graph.attempt(query, is_quick=True)
        found = [row.get("name", row["v"]) for row in result.records("v")] if result else []
        return [term for term in found if term.kind in ("uri", "literal")]


def _is_in(meaning: Meaning, table: Table) -> bool:
    if table is table.view.everything or meaning.classes & table.members:
        return True
    return not table.iri and not meaning.table.iri and bool(meaning.table.members & table.members)


def _fit_of_all(sentence: Sentence, stored: str, spare: Iterable[int]) -> Fit | None:
    """The best fit that leaves out only spare words, such as a class's name, or an article."""
    has_capitals = any(word.is_marked for word in sentence.words)
    needed = {
        place
        for place, word in enumerate(sentence.words)
        if not (word.is_slight and has_capitals and sentence.text[word.start].islower())
    }
    found = [
        fit._replace(quality=fit.quality * (1 if needed.issubset(fit.places) else 0.85))
        for fit in sentence.fits(stored)
        if needed.difference(spare).issubset(fit.places) and not needed.isdisjoint(fit.places)
        if needed.issubset(fit.places) or not set(spare).issuperset(fit.places)
    ]
    return max(found, key=lambda fit: fit.quality, default=None)


def _loose_fit(sentence: Sentence, stored: str) -> Fit | None:
    """Initials on either side, or a word made from the other, as “Polish” is from “Poland”."""
    from rapidfuzz.distance import JaroWinkler

    ours, theirs = [word.plain for word in sentence.words], words(stored)
    typed, kept = "".join(ours), "".join(theirs)
    if typed in _initials(theirs) or kept in _initials(ours):
        return Fit(0, len(ours) - 1, 0.7, True, True)
    if len(ours) == len(theirs) == 1 and typed.isalpha() and len(typed) >= max(6, len(kept)):
        closeness = JaroWinkler.similarity(typed, kept)
        # Two names of one kind end alike, as Austria and Australia do. A derived word ends otherwise.
        is_alike = typed[:3] == kept[:3] or (typed[:2] == kept[:2] and closeness > 0.78)
        if is_alike and typed[-1] != kept[-1] and len(kept) > 4:
            return Fit(0, 0, 0.3 + 0.3 * closeness, True, True)
    return None


def _initials(parts: Sequence[str]) -> set[str]:
    long = [part for part in parts if len(part) > SHORT_WORD]
    return {"".join(part[0] for part in each) for each in (parts, long) if len(each) > 1}
