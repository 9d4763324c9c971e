"""People whose given and family names are stored apart, and who are asked for by both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from triplescope.grounding.common.matching import normalized_name, words
from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri, literal
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.holders import Meaning, Role, membership, written
from triplescope.grounding.query.view import Table, View

_GIVEN = frozenset({"givenname", "firstname", "forename"})
_FAMILY = frozenset({"familyname", "lastname", "surname"})
_MAX_TABLES = 3
_MAX_ROWS = 500


async def with_full_names(
    view: View, sentence: Sentence, terms: Sequence[Term], meanings: list[Meaning]
) -> list[Meaning]:
    """A full name that the sentence has takes the place of its parts."""
    names = await _full_names(view, terms)
    names = [name for name in names if any(fit.is_whole for fit in sentence.fits(name.stored.value))]
    added = [name for name in names if not any(_is_the_same(name, other) for other in meanings)]
    return [each for each in meanings if not any(_is_a_part(each, name) for name in names)] + added


def _is_the_same(one: Meaning, other: Meaning) -> bool:
    return one.term == other.term and _words(one) == _words(other)


def _is_a_part(part: Meaning, name: Meaning) -> bool:
    return _words(part) < _words(name) and part.table.overlaps(name.table)


def _words(meaning: Meaning) -> set[str]:
    return set(words(meaning.stored.value))


async def _full_names(view: View, terms: Sequence[Term]) -> list[Meaning]:
    """Of those who have one of the texts as a given name, and another as a family name."""
    texts = " ".join(written(term) for term in terms if term.kind == "literal")
    found: list[Meaning] = []
    for table, given, family in [*_with_names_in_parts(view)][: _MAX_TABLES if texts else 0]:
        pattern = (
            f"VALUES ?family {{ {texts} }} ?s {iri_ref(family.iri)} ?family ; {iri_ref(given.iri)} ?given ."
        )
        if table.iri:
            pattern += f" {membership(view, '?s', table.members)}"
        query = f"SELECT ?s ?given ?family {{ {pattern} }} LIMIT {_MAX_ROWS}"
        bearers: defaultdict[tuple[Term, Term], list[Term]] = defaultdict(list)
        for row in await view.graph.records(query, "s", "given", "family"):
            if row["given"] in terms:
                bearers[row["given"], row["family"]].append(row["s"])
        for (first, last), people in sorted(bearers.items(), key=str):
            name = Meaning(
                literal(f"{first.value} {last.value}"), Role.NAME, table, None, last, table.members
            )
            if all(each.is_iri and is_writable_iri(each.value) for each in people):
                found += (name._replace(term=each) for each in sorted(people, key=str))
            else:  # A blank node can only be told by its values.
                found.append(name._replace(field=family, holders=len(people), beside=(given, first)))
    return found


def _with_names_in_parts(view: View) -> Iterator[tuple[Table, Field, Field]]:
    for table in (each for each in view.tables if each.iri in each.members or not each.iri):
        given, family = _field_among(table, _GIVEN), _field_among(table, _FAMILY)
        if given and family:
            yield table, given, family


def _field_among(table: Table, names: frozenset[str]) -> Field | None:
    texts = (each for each in table.fields.values() if each.kind is Kind.TEXT)
    return next((each for each in texts if normalized_name(each.name) in names), None)
