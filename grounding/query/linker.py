"""The linker: from a question to the things, stored values, classes and properties that it names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import Fit, Sentence
from triplescope.grounding.common.text import is_opaque, local_name
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.terms import Term, iri, is_writable_iri
from triplescope.grounding.query.countries import coded_countries
from triplescope.grounding.query.evidence import Evidence, field_names, table_names
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.full_names import with_full_names
from triplescope.grounding.query.holders import Meaning, Role, meanings_of
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.search.mentions import mentioned_terms, text_of

MAX_CANDIDATES = 120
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
    beside: tuple[Field, Term] | None = None
    """Another value that those have too, and that the phrase names."""

    @property
    def is_a_name(self) -> bool:
        return self.field is None or self.field.is_name


@dataclass(frozen=True)
class Candidate:
    """One meaning of one run of words."""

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
    mentioned = await mentioned_terms(view.graph, question, MAX_CANDIDATES)
    meanings = await with_full_names(view, sentence, mentioned, await meanings_of(view, mentioned))
    meanings += await coded_countries(view, sentence)
    evidence = Evidence(view, sentence)
    candidates = [
        Candidate(meaning, fit, naming_score(meaning, fit) * evidence.weight(meaning, fit))
        for meaning in meanings
        for fit in sentence.fits(text_of(meaning.stored))
    ]
    by_run: defaultdict[range, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_run[candidate.fit.places].append(candidate)
    found = {
        run: _each_once(matches_of(sentence, _distinctive(_whatever_the_case(sentence, rivals))), evidence)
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


def naming_score(meaning: Meaning, fit: Fit) -> float:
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


def _whatever_the_case(sentence: Sentence, rivals: list[Candidate]) -> list[Candidate]:
    """Case tells whether a word is a name, but not which namesake it means. An accent does tell that."""

    def kind(rival: Candidate) -> object:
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


def _distinctive(rivals: list[Candidate]) -> list[Candidate]:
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


def matches_of(sentence: Sentence, candidates: Iterable[Candidate]) -> list[Match]:
    """One for each table and field, with the terms that tie. Best first."""
    groups: defaultdict[tuple[Table, Field | None], list[Candidate]] = defaultdict(list)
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
                best.meaning.beside,
            )
        )
    # Of namesakes, people mean the one that sorts the others, or else the one that is best described.
    for place, match in enumerate(found):
        rivals = (
            other for other in found if other.score >= match.score and (other.is_a_name or match.is_a_name)
        )
        if any(sorts(other.table, match.table) for other in rivals):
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
        if not best[loser].is_a_name and best[loser].terms[0].is_iri:
            return False  # Any word ends some web address.
        if best[run].is_guess and not best[loser].is_guess:
            return True
        parts = [other for other in best if set(other) < set(run) and not best[other].is_guess]
        return sorted(place for part in parts for place in part) == list(run)

    for run in best:
        winners = [other for other in best if other != run and beats(other, run)]
        if all(leaves_room(winner, run) for winner in winners):
            share = min([1.0, *(0.9 * best[winner].score / best[run].score for winner in winners)])
            yield from (replace(match, score=round(share * match.score, 3)) for match in _leading(found[run]))
