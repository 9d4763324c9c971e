"""Links to blank nodes. A node's id tells a reader nothing, and its label cannot be asked for later."""

from collections.abc import Mapping
from itertools import islice

from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.view import Table, uses_of

Blanks = Mapping[tuple[str, str], int]
"""By class and property, how many of the values are blank nodes."""
_FEW = 0.01
"""A stray blank node does not cost a column its links."""
_OFTEN_NAMED = 0.25
_MAX_STEPS = 3
_NEARLY_AS_OFTEN = 0.8
_MAX_COMPANIONS = 2
_UNTELLING = frozenset({*known.STRUCTURE, *known.EDITORIAL})


async def count_blanks(table: Table) -> Blanks:
    """For links near the table to a class that may have both IRIs and blank nodes. An endpoint is spared."""
    view, graph = table.view, table.view.graph
    mixed = {key for key, entry in view.entries.items() if entry.pattern and entry.pattern.share < 1}
    near = [table, *(view.table_of(field.targets) for field in table.fields.values() if field.targets)]
    links = sorted({field.iri for each in near for field in each.fields.values() if field.targets & mixed})
    if graph.source.is_remote or not links:
        return {}
    values = f"VALUES ?p {{ {' '.join(map(iri_ref, links))} }} ?s ?p ?v FILTER(isBlank(?v))"
    query = f"SELECT ?c ?p (COUNT(*) AS ?n) {{ {values} ?s {graph.summary.is_a} ?c }} GROUP BY ?c ?p"
    result = await graph.attempt(query, is_quick=True)
    rows = result.records("c", "p", "n") if result else ()
    return {(row["c"].value, row["p"].value): as_count(row["n"]) for row in rows}


def readable(ref: Ref, blanks: Blanks) -> Ref | None:
    """The ref; or if it leads to blank nodes, their name, or the chief thing that they hold, or None."""
    if not (ref.field and ref.is_thing) or _share(ref, blanks) < _FEW:
        return ref
    if ref.field.iri in known.PARENTS:  # A class's blank parents are restrictions, beside its real ones.
        return ref.name or ref
    naming = ref.table.naming
    if (naming and naming.facts.coverage >= _OFTEN_NAMED) or len(ref.steps) >= _MAX_STEPS:
        return ref.name
    held = (f for f in ref.table.fields.values() if not (f.iri in _UNTELLING or ref.start.view.is_typing(f)))
    return next(filter(None, (readable(ref.then(field), blanks) for field in sorted(held, key=_rank))), None)


def with_companions(link: Ref, chief: Ref) -> list[Ref]:
    """What `readable` chose behind a link, and the numbers or dates that go with it, such as an end."""
    field = chief.steps[-1].field
    if chief == link or field.kind not in (Kind.NUMBER, Kind.DATE) or field.iri in known.CONTENTS:
        return [chief]
    others = (
        other
        for other in chief.parent.table.fields.values()
        if other != field and other.kind is field.kind and other.iri not in _UNTELLING
        if other.facts.coverage >= _NEARLY_AS_OFTEN * field.facts.coverage
    )
    return [chief, *map(chief.parent.then, islice(others, _MAX_COMPANIONS))]


def _rank(field: Field) -> tuple[bool, bool, bool, float]:
    is_constant = field.facts.distinct == 1 < field.facts.triples
    is_aside = field.kind is Kind.LINK or field.facts.coverage < _OFTEN_NAMED
    return field.iri not in known.CONTENTS, is_constant, is_aside, -field.facts.coverage


def _share(ref: Ref, blanks: Blanks) -> float:
    """Of blank nodes among the last link's values. The summary gives no pattern to a class with no IRIs."""
    last, owners = ref.steps[-1], ref.parent.table.entries
    all_blank = {e.iri for e in ref.table.entries if e.properties is not None and not e.pattern}
    uses = (use for entry in owners for use in uses_of(entry) if use.iri == last.field.iri)
    targets = [t for use in uses for t in use.targets if not last.table or t.iri in last.table.members]
    stated = sum(t.count for t in targets if t.kind == "blank" or (t.kind == "class" and t.iri in all_blank))
    counted = 0 if last.table else sum(blanks.get((entry.iri, last.field.iri), 0) for entry in owners)
    return max(stated / max(sum(t.count for t in targets), 1), counted / max(last.field.facts.triples, 1))
