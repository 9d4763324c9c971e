"""The other things that have a link in common with a named one, where a question may ask for those."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.plans import named_table, text_for
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.query.glosses import IN_COMMON, is_housekeeping
from triplescope.grounding.query.relevance import Relevance, joined
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.trails import Trail
from triplescope.grounding.query.words import called, noun_for

_CALLED_FOR = 0.85
_SURE_NAME = 0.6
_LINKS = 2


class Peers(NamedTuple):
    path: Ref
    """Along the link and back."""
    text: str
    """The named thing, as a form has it."""

    @property
    def form(self) -> str:
        table, name = self.path.start.name, in_quotes(self.text)
        return f"SELECT {table} FROM {table} WHERE {self.path} = {name} AND {table} != {name}"

    @property
    def heading(self) -> str:
        table = self.path.start
        link = called(self.path.steps[0].field.iri, table.view)
        return f"other {noun_for(table)} with the same {link} as “{one_line(self.text, 36)}”"


def peers_for(trails: Sequence[Trail], relevance: Relevance) -> list[Peers]:
    """By the links that the best of the `trails` follow."""
    cues = joined(map(relevance.by_words, IN_COMMON))
    if not any(cue >= _CALLED_FOR for place, cue in cues.items() if place not in relevance.in_names):
        return []
    return list(dict.fromkeys(_along(trails)))[:_LINKS]


def _along(trails: Sequence[Trail]) -> Iterator[Peers]:
    for trail in trails:
        start = trail.start
        if start.field or start.score < _SURE_NAME or len(trail.hops) != 1 or not trail.hops[0].table:
            continue
        link, table = trail.hops[0].field, named_table(start.table)
        if not (link.is_inverse or is_housekeeping(link) or table.view.is_typing(link)):
            there = Ref(table).then(table.field_for(link.iri))
            yield Peers(there.then(there.table.field_for(link.iri, is_inverse=True)), text_for(start))
