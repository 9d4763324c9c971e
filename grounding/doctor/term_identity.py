"""What a term that no triple uses stands for, which limits what may be put in its place."""

import re

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name, one_line, split_iri
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.vocabularies import INVERSES, wikibase_predicate
from triplescope.grounding.model.vocabulary import OWL

# CIDOC CRM and its extensions number a property, and add an i for its inverse.
_NUMBERED = re.compile(r"([A-Z]{1,3}\d+[a-b]?)(i?)_[a-z].*")


def is_same_identifier(written: str, real: str) -> bool:
    """Whether the opaque IRI `written` is `real` with its namespace mistyped."""
    name = local_name(written)
    if name.lower() != local_name(real).lower():
        return False
    spaces = {re.sub(r"^https?://(www\.)?|\W+$", "", split_iri(iri)[0].lower()) for iri in (written, real)}
    # Person 17 is not order 17, and a qualifier is not a statement.
    return len(spaces) == 1 or not (name.isdecimal() or wikibase_predicate(written))


async def declared_label(context: QueryContext, iri: str) -> str | None:
    """The label of a term: empty if it has none, and None if the graph says nothing about it."""
    subject = predicate.entity if (predicate := wikibase_predicate(iri)) else iri
    if await context.prober.matches(f"{iri_ref(subject)} ?p ?o") is False:
        return None
    return one_line((await labels_for(context.graph, [subject])).get(subject, ""), 80)


async def _stated_inverses(context: QueryContext, iri: str) -> list[str]:
    if all(entry.iri != OWL + "inverseOf" for entry in context.summary.properties):
        return []
    ref, link = iri_ref(iri), iri_ref(OWL + "inverseOf")
    found = await context.prober.ask(
        f"SELECT ?p {{ {{ {ref} {link} ?p }} UNION {{ ?p {link} {ref} }} }} LIMIT 5"
    )
    return [term.value for term in found.column("p")] if found else []


async def used_inverse(context: QueryContext, iri: str) -> str | None:
    """The property that the graph uses for the same link, from its other end."""
    used = [entry.iri for entry in context.summary.properties]
    known = [*await _stated_inverses(context, iri), INVERSES.get(iri)]
    namespace, name = split_iri(iri)
    if ours := _NUMBERED.fullmatch(name):
        start = f"{namespace}{ours[1]}{'' if ours[2] else 'i'}_"
        known += (other for other in used if other.startswith(start))
    return next((other for other in known if other in used), None)


def reads_backwards(written: str, real: str) -> bool:
    """Whether two names of the same words link opposite ways, as managerOf and hasManager do."""
    first, second = (words(name)[-1:] in (["of"], ["by"]) for name in (written, real))
    return first != second
