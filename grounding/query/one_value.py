"""What one text means in one place, such as a condition's value in a form or a table's filter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import SHORT_WORD, Fit, Sentence
from triplescope.grounding.common.text import local_name
from triplescope.grounding.model.terms import Term, iri, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import XSD_BOOLEAN
from triplescope.grounding.query.evidence import field_names, table_names
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.holders import Meaning, Role, meanings_of, membership, written
from triplescope.grounding.query.linker import MAX_CANDIDATES, Candidate, Match, matches_of, naming_score
from triplescope.grounding.query.links import link_pattern
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.search.mentions import mentioned_terms, text_of

_LISTED_VALUES = 300
_TRUTHS = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}


async def link_value(
    view: View, text: str, table: Table | None = None, field: Field | None = None
) -> list[Match]:
    """What one text means: anywhere, among a table's things, or among a field's values. The best only."""
    sentence = Sentence(text)
    if not sentence.words:
        return []
    if field and not field.iri:
        field = None
    if field and view.is_typing(field):
        return _among_classes(view, sentence, table or view.everything, field)
    scope = _Scope(view, sentence, table, field)
    found = await scope.candidates(await mentioned_terms(view.graph, text, MAX_CANDIDATES))
    if (table or field) and all(candidate.fit.is_guess for candidate in found):
        found += await scope.candidates(await scope.some_terms())
    if not found:
        return []
    sure = [candidate for candidate in found if not candidate.fit.is_guess]
    best = max(candidate.score for candidate in sure or found)
    tier = [candidate for candidate in sure or found if candidate.score >= 0.89 * best]
    return [replace(match, phrase=text, span=(0, len(text))) for match in matches_of(sentence, tier)]


def _among_classes(view: View, sentence: Sentence, table: Table, field: Field) -> list[Match]:
    found = [
        Candidate(Meaning(Term("literal", name), Role.NAME, table, field, iri(each.iri)), fit, fit.quality)
        for each in view.tables
        for name in (local_name(each.iri), *table_names(each))
        if each.iri and (fit := _fit_of_all(sentence, name, ()))
    ]
    return matches_of(sentence, [each for each in found if not each.fit.is_guess] or found)


class _Scope:
    """Where a value is looked for."""

    def __init__(self, view: View, sentence: Sentence, table: Table | None, field: Field | None) -> None:
        self._view, self._sentence, self._table, self._field = view, sentence, table, field
        self._is_link = bool(field and field.kind is Kind.LINK)
        self._things = view.table_of(field.targets) if field and self._is_link else table

    async def candidates(self, terms: Iterable[Term]) -> list[Candidate]:
        tables = [self._things] if self._things else self._view.tables
        names = [name for table in tables for name in table_names(table)]
        names += field_names(self._view, self._field) if self._field else []
        spare = {place for name in names for fit in self._sentence.fits(name) for place in fit.places}
        fits = {term: fit for term in terms if (fit := self._fit(term, spare))}
        best = sorted(fits, key=lambda term: (-fits[term].quality, term.value))[:MAX_CANDIDATES]
        wants_things = self._is_link or bool(self._table and not self._field)
        meanings = await self._within(await meanings_of(self._view, best, with_codes=wants_things))
        return [
            Candidate(meaning, fit, naming_score(meaning, fit))
            for meaning in meanings
            if (fit := fits.get(meaning.stored)) and naming_score(meaning, fit)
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
