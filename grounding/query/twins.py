"""Links that say the same from either end, as `hasPart` and `isPartOf` do, so that one will do for both."""

from collections.abc import Collection, Sequence

from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.vocabularies import are_inverses
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.glosses import is_hierarchy
from triplescope.grounding.query.trails import Trail
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.query.words import called

_LOOPS = 4
_PAIRS = 500
_NEARLY_ALL = 0.9


async def mutual_links(view: View, trails: Sequence[Trail]) -> set[str]:
    """Those that nearly always hold in both directions, as “borders” does, so that one path does for both."""
    pairs = (pair for trail in trails for pair in zip(trail.tables, trail.hops, strict=False))
    loops = (
        hop.field.iri
        for owner, hop in pairs
        if owner and hop.table and owner.members & hop.table.members and not hop.field.is_restriction
    )
    found = set()
    for iri in list(dict.fromkeys(loops))[:_LOOPS]:
        link = iri_ref(iri)
        pairs_read = f"{{ SELECT ?a ?b {{ ?a {link} ?b }} LIMIT {_PAIRS} }}"
        back = f"OPTIONAL {{ ?b {link} ?a BIND(1 AS ?back) }}"
        query = f"SELECT (COUNT(*) AS ?all) (COUNT(?back) AS ?mutual) {{ {pairs_read} {back} }}"
        result = await view.graph.attempt(query, is_quick=True)
        for row in result.records("all", "mutual") if result else ():
            if as_count(row["mutual"]) > _NEARLY_ALL * as_count(row["all"]):
                found.add(iri)
    return found


def fuller_twin(link: Field, table: Table) -> Field | None:
    """For a link followed backwards, the table's own that says the same of more things.

    Few graphs state both directions throughout, and the rarer one gives only a part of the answer.
    """
    if not link.is_inverse or is_hierarchy(link):
        return None
    backwards = called(link.iri, table.view).removeprefix("is ")
    for own in (each for each in table.fields.values() if each.facts.triples > link.facts.triples):
        if are_inverses(link.iri, own.iri):
            return own
        if backwards.endswith(" of") and backwards == f"{called(own.iri, table.view)} of":
            return own
    return None


def forwards(link: Field, table: Table, mutual: Collection[str]) -> Field:
    """For a link followed backwards, the table's own that says at least as much; otherwise the link."""
    if not link.is_inverse:
        return link
    is_in_a_hierarchy = is_hierarchy(link)

    def is_twin(own: Field) -> bool:
        if own.iri == link.iri:
            return link.iri in mutual
        if own.targets.isdisjoint(link.targets):
            return False
        is_as_frequent = own.facts.triples == link.facts.triples
        return is_as_frequent or (is_in_a_hierarchy and are_inverses(link.iri, own.iri))

    return fuller_twin(link, table) or next(filter(is_twin, table.fields.values()), link)
