"""A Wikibase statement as one value: what it says, its rank and its qualifiers."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import Graph, triples_of
from triplescope.grounding.model.paths import Value
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabularies import RANKS, wikibase_predicate


def is_claim(property_iri: str) -> bool:
    return bool((found := wikibase_predicate(property_iri)) and found.form == "claim")


async def words_of_statements(graph: Graph, values: Sequence[Value]) -> dict[Term, list[Part]]:
    facts: defaultdict[Term, list[tuple[str, Term]]] = defaultdict(list)
    for subject, predicate, value in await triples_of(graph, (v.term.value for v in values if v.term.is_iri)):
        facts[subject].append((predicate, value))
    return {statement: words for statement, stated in facts.items() if (words := _words(stated))}


def with_words(values: Sequence[Value], words: dict[Term, list[Part]]) -> list[Value]:
    return [replace(value, words=words[value.term]) if value.term in words else value for value in values]


def _words(facts: list[tuple[str, Term]]) -> list[Part]:
    forms = [(found.form if (found := wikibase_predicate(p)) else "", p, value) for p, value in facts]
    ranks = [local_name(value.value).removesuffix("Rank").lower() for _, p, value in forms if p in RANKS]
    stated = [value for form, _, value in forms if form == "statementProperty"]
    if not (ranks or stated):
        return []
    words: list[Part] = [_known(stated[0]) if stated else "no value"]
    words += (f" ({rank} rank)" for rank in ranks if rank != "normal")
    for _, name, value in sorted(
        (one for one in forms if one[0] == "qualifier"), key=lambda one: (one[1], one[2].value)
    ):
        words += ["; ", iri(name), " ", _known(value)]
    return words


def _known(value: Term) -> Part:
    return "unknown value" if value.kind == "bnode" or "/.well-known/genid/" in value.value else value
