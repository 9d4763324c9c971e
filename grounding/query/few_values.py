"""The values of the fields that have few, and those among them that a question means in other words."""

from collections.abc import Iterator, Sequence

from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import DEFINING
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.glosses import ASKING
from triplescope.grounding.query.holders import membership
from triplescope.grounding.query.languages import named_languages
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.links import link_pattern
from triplescope.grounding.query.relevance import WHOLE, Cues, Relevance, joined
from triplescope.grounding.query.view import Table, View

FewValues = dict[tuple[Table, Field], dict[Term, str]]
"""Each value with its label, the most frequent first."""

_MAX_FIELDS = 60
_SAMPLED = 500
_CLOSE = 0.55
_SCORE = 0.5
_CODE_SCORE = 0.7
_TAG_LENGTH = 2


async def few_values(view: View) -> FewValues:
    fields = [
        (table, field)
        for table in view.tables
        if table.members == {table.iri}
        for field in table.fields.values()
        if field.facts.has_few_values and field.kind in (Kind.TEXT, Kind.LINK)
        if not (view.is_typing(field) or field.is_name or field.is_restriction or field.iri in DEFINING)
    ]
    fields = sorted(fields, key=lambda pair: -pair[1].facts.triples)[:_MAX_FIELDS]
    branches = (
        f"{{ SELECT ({number} AS ?field) ?v {{ {link_pattern(view, '?s', field, '?v')} "
        f"{membership(view, '?s', table.members)} }} LIMIT {_SAMPLED} }}"
        for number, (table, field) in enumerate(fields)
    )
    query = f"SELECT ?field ?v (COUNT(*) AS ?n) {{ {' UNION '.join(branches)} }} GROUP BY ?field ?v"
    result = await view.graph.attempt(query, is_quick=True) if fields else None
    rows = [row for row in result.records("field", "v") if row["v"].kind != "bnode"] if result else []
    labels = await labels_for(view.graph, sorted({row["v"].value for row in rows if row["v"].is_iri}))
    found: FewValues = {}
    for row in sorted(rows, key=lambda row: (-as_count(row.get("n")), row["v"].value)):
        term = row["v"]
        label = labels.get(term.value) or local_name(term.value) if term.is_iri else term.value
        found.setdefault(fields[as_count(row["field"])], {})[term] = one_line(label, 80)
    # Names that a few things happen to share are no categories.
    return {key: each for key, each in found.items() if key[1].facts.triples >= 1.5 * len(each)}


def meant_values(values: FewValues, relevance: Relevance, named: Sequence[Match]) -> Iterator[Match]:
    """As “women” means the value Female, “French” the code fr, and “retired” that `deprecated` is true."""
    sure = (match for match in named if match.score >= _SCORE and not match.is_guess)
    taken = {place for match in sure for place in relevance.places_of(match)}
    # A word that is closer to a class or a property means that.
    of_schema = joined(map(relevance.of_text, (*relevance.names, *ASKING)))
    best: dict[int, tuple[float, Table, Field, Term, str]] = {}
    for (table, field), labels in values.items():
        for term, label in labels.items():
            cues: Cues = {}
            if label.lower() == "true":
                cues = relevance.of(field)
            elif len(label) == _TAG_LENGTH and label.islower():
                cues = dict.fromkeys(named_languages(relevance.sentence, [label]).values(), 1.0)
            elif field.facts.is_constant:
                continue
            elif len(labels) > 1 and not any(map(str.isdigit, label)):  # Meaning does not tell Q1 from Q2.
                cues = {
                    n: near for n, near in relevance.near.get(label, {}).items() if near > of_schema.get(n, 0)
                }
            for place, strength in cues.items():
                if (
                    place not in (WHOLE, *taken, *relevance.reworded)
                    and strength > best.get(place, (_CLOSE,))[0]
                ):
                    best[place] = strength, table, field, term, label
    for place, (_, table, field, term, label) in best.items():
        word = relevance.sentence.words[place]
        phrase = relevance.sentence.text[word.start : word.end]
        score = _CODE_SCORE if label in named_languages(relevance.sentence, [label]) else _SCORE
        alike = [
            (holder, other)
            for (holder, held), labels in values.items()
            for other, name in labels.items()
            if held == field and name.casefold() == label.casefold()
        ]
        if any(not holder.members & table.members for holder, _ in alike) and relevance.score(table) < _CLOSE:
            table = relevance.view.everything  # The question does not say which of their classes it means.
        terms = tuple(dict.fromkeys([term, *(other for _, other in alike)]))
        yield Match(phrase, (word.start, word.end), table, field, terms, (label,) * len(terms), score, False)
