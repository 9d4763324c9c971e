"""The few queries that tell a view what the summary does not."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import PropertyUse
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.query.fields import Field, Kind, usual_kind
from triplescope.grounding.query.probed import ForeignKey, Probed
from triplescope.grounding.query.view import Table, View, starts_with_digit, untyped_groups, uses_of

_MAX_PROPERTIES = 40
_MAX_KEYS = 10
_SAMPLED_VALUES = 300
_CONFIRMED_VALUES = 10_000
_SAMPLED_NODES = 40
_SAMPLED_KEYS = 100
_SHAPES = {
    "numbers": "^[+-]?[0-9]{1,18}([.][0-9]+)?$",
    "codes": "^0[0-9]+$",
    "years": "^-?[0-9]{4}$",
    "dates": "^-?[0-9]{4}-(0[1-9]|1[0-2])(-[0-3][0-9]([T ][0-9].*)?)?$",
}


async def read_view(graph: Graph) -> View:
    uses = [use for entry in View(graph).entries.values() for use in uses_of(entry)]
    kinds, behind = await _kinds_in_text(graph, uses), await _untyped_behind(graph, uses)
    keys = await _foreign_keys(View(graph, Probed(kinds, behind)))
    return View(graph, Probed(kinds, behind, keys))


async def _kinds_in_text(graph: Graph, uses: Iterable[PropertyUse]) -> dict[str, Kind]:
    """The properties whose texts are mostly numbers or dates. Numbers with “007” among them are codes."""
    likely = (use.iri for use in uses if usual_kind([use]) is Kind.TEXT and starts_with_digit(use))
    found = await _kinds_in_samples(graph, likely, _SAMPLED_VALUES)
    if graph.source.is_remote:
        return found
    # The store gives short values first, so a few numbers among long texts can fill a small sample.
    larger = [use.iri for use in graph.summary.properties if use.iri in found and use.count > _SAMPLED_VALUES]
    kept = {iri: kind for iri, kind in found.items() if iri not in larger}
    return kept | await _kinds_in_samples(graph, larger, _CONFIRMED_VALUES)


async def _kinds_in_samples(graph: Graph, properties: Iterable[str], size: int) -> dict[str, Kind]:
    samples = _samples(properties, size)
    counts = " ".join(f'(SUM(IF(REGEX(STR(?v), "{shape}"), 1, 0)) AS ?{n})' for n, shape in _SHAPES.items())
    query = f"SELECT ?p (COUNT(*) AS ?all) {counts} {{ {samples} }} GROUP BY ?p"
    result = await graph.attempt(query, is_quick=True) if samples else None
    found = {}
    for row in result.records("p", "all") if result else ():
        total, numbers, codes, years, dates = (as_count(row.get(name)) for name in ("all", *_SHAPES))
        if dates and 2 * (dates + years) > total:
            found[row["p"].value] = Kind.DATE
        elif 2 * numbers > total and not codes:
            found[row["p"].value] = Kind.NUMBER
    return found


async def _untyped_behind(graph: Graph, uses: Iterable[PropertyUse]) -> dict[str, frozenset[str]]:
    """A group is behind a link if a node that the link reaches has just the group's properties."""
    groups = untyped_groups(graph)
    links = (use.iri for use in uses if _reaches_untyped_nodes(use))
    samples = _samples(links, _SAMPLED_NODES)
    untyped = f"FILTER NOT EXISTS {{ ?v {graph.summary.is_a} ?class }}"
    query = f"SELECT DISTINCT ?p ?has {{ {samples} ?v ?has ?value {untyped} }}"
    result = await graph.attempt(query, is_quick=True) if samples and groups else None
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for row in result.records("p", "has") if result else ():
        seen[row["p"].value].add(row["has"].value)
    found = {}
    for link in sorted(seen):
        keys = [key for key, group in groups.items() if {use.iri for use in uses_of(group)} <= seen[link]]
        if keys:
            found[link] = frozenset(keys)
    return found


def _reaches_untyped_nodes(use: PropertyUse) -> bool:
    untyped = sum(target.count for target in use.targets if target.kind in ("blank", "iri"))
    return untyped > (use.values.dangling if use.values else 0)


def _samples(properties: Iterable[str], size: int) -> str:
    """A pattern that binds ?p to each property, and ?v to some of its values."""
    return " UNION ".join(
        f"{{ SELECT ({iri_ref(iri)} AS ?p) ?v {{ ?s {iri_ref(iri)} ?v }} LIMIT {size} }}"
        for iri in list(dict.fromkeys(properties))[:_MAX_PROPERTIES]
    )


async def _foreign_keys(view: View) -> tuple[ForeignKey, ...]:
    """Tables that were turned into a graph often keep their keys as plain values, with no link."""
    data = [table for table in view.tables if table.iri in table.members and not table.is_machinery]
    linked = _linked_with(data)
    keys = [
        (table, key)
        for table in data
        if len(linked[table]) < len(data) and table.count > 1
        for key in table.fields.values()
        if key.facts.is_unique and key.facts.coverage == 1 and key.kind is not Kind.LINK
        if normalized_name(key.name).endswith(("id", "code", "key"))
    ]
    found: list[ForeignKey] = []
    for table, key in keys[:_MAX_KEYS]:
        values = f"?s {view.graph.summary.is_a} {iri_ref(table.iri)} ; {iri_ref(key.iri)} ?v"
        sample = f"{{ SELECT ?v {{ {values} }} LIMIT {_SAMPLED_KEYS} }}"
        holders = f"{sample} ?other ?p ?v ; {view.graph.summary.is_a} ?c"
        query = f"SELECT ?c ?p (COUNT(DISTINCT ?v) AS ?n) {{ {holders} }} GROUP BY ?c ?p"
        result = await view.graph.attempt(query, is_quick=True)
        rows = result.records("c", "p", "n") if result else ()
        shared = {(row["c"].value, row["p"].value): as_count(row["n"]) for row in rows}
        found += _repeating(table, key, [other for other in data if other not in linked[table]], shared)
    return tuple(found)


def _linked_with(tables: list[Table]) -> dict[Table, set[Table]]:
    """Each table, with all those that some chain of links joins to it."""
    by_iri = {table.iri: table for table in tables}
    linked = {table: {table} for table in tables}
    for table in tables:
        targets = {key for field in table.fields.values() for key in field.targets}
        for key in targets & by_iri.keys():
            if by_iri[key] not in linked[table]:
                joined = linked[table] | linked[by_iri[key]]
                linked |= dict.fromkeys(joined, joined)
    return linked


def _repeating(
    table: Table, key: Field, others: list[Table], shared: dict[tuple[str, str], int]
) -> Iterator[ForeignKey]:
    hints = (normalized_name(table.name).removesuffix("s"), normalized_name(key.name))
    for other in others:
        for field in other.fields.values():
            # Small whole numbers are shared by chance, so those need a telling name too.
            is_telling = any(len(hint) > 2 and hint in normalized_name(field.name) for hint in hints)
            values = shared.get((other.iri, field.iri), 0)
            if (is_telling and values) or (field.kind is Kind.TEXT and values >= 3):
                yield ForeignKey(other.iri, field.iri, table.iri, key.iri)


async def read_accents(view: View, properties: Iterable[str]) -> None:
    """Notes in the view which accented letters these properties' values have, for a dictionary's order."""
    for iri in properties:
        letters = 'REPLACE(STR(?v), "[^\u00c0-\u024f\u1e00-\u1eff]+", "")'
        values = f"{{ SELECT ?v {{ ?s {iri_ref(iri)} ?v }} LIMIT 200000 }}"
        query = f"SELECT DISTINCT ({letters} AS ?letters) {{ {values} }} LIMIT 1000"
        result = await view.graph.attempt(query, is_quick=True)
        found = set("".join(term.value for term in result.column("letters")).lower()) if result else set()
        view.accents[iri] = "".join(sorted(c for c in found if unicodedata.category(c) == "Ll"))
