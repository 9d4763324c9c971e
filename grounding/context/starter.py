"""The starter query: a first selection about what a question names, for the user to edit."""

from triplescope.grounding.context.relevance import Relevance
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.selection import OneOf, Ref, Selection
from triplescope.grounding.query.view import View
from triplescope.grounding.sparql.writer import QueryWriter

_COLUMNS = 4
_ROWS = 100


async def starter_query(view: View, relevance: Relevance) -> str:
    writer = QueryWriter(view.graph.summary, view.graph.prefixes)

    def interest(field: Field) -> float:
        sources = (relevance.scores.get(key, 0) for key in field.targets if field.is_inverse)
        return relevance.scores.get(field.iri, 0) + max(sources, default=0) / 4

    if relevance.things:
        match = relevance.things[0]
        thing = Ref(match.table)
        fields = [*match.table.fields.values(), *match.table.reverse.values()]
        best = max((field for field in fields if not field.is_name), key=interest, default=None)
        if best is None or not match.table.iri or not relevance.scores.get(best.iri):
            return writer.starter(match.terms[0])
        value = thing.then(best)
        show = (value, value.name) if value.name else (value,)
        return await to_sparql(view, Selection((thing,), show, (OneOf(thing, match.terms),), limit=_ROWS))
    entry = next((entry for entry in relevance.classes() if entry.count), None)
    if entry is None:
        return writer.select("*", ["?subject ?property ?value ."], limit=_ROWS)
    thing = Ref(view.table_for(entry.iri))
    fields = sorted(thing.table.fields.values(), key=lambda field: (not field.is_name, -interest(field)))
    columns = (thing.then(field) for field in fields[:_COLUMNS])
    return await to_sparql(view, Selection((thing,), (thing, *columns), limit=_ROWS))
