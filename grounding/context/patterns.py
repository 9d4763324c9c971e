"""What the brief asks the data: which joins are real, and what untyped nodes hold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from triplescope.grounding.common.text import Basis
from triplescope.grounding.context.hierarchy import Hierarchy
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.paths.routes import COUNTED_MATCHES
from triplescope.grounding.query.holders import membership
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.routes import Route, Router

_JOIN_CHECKS = 12
_LONGEST_JOIN = 3
_TRIED_EACH = 3
_KEPT_EACH = 2
_LINKS_OPENED = 3
_SAMPLE = 50


class Join(NamedTuple):
    start: str
    hops: list[Hop]
    matches: int | None = None
    """None if the source did not say in time."""
    basis: Basis = "exact"
    example: tuple[str, ...] = ()
    """The two ends of one match; an empty one is a blank node."""


class Inside(NamedTuple):
    """What the blank or untyped nodes at the end of a link hold, in a sample."""

    source: str
    link: str
    values: dict[str, Term]
    """An example for each of their properties."""
    classes: dict[str, str]
    """For those properties that lead on to a class."""


class Prober:
    """After one query that the source does not answer in time, it asks no more: the model is waiting."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._graph, self._hierarchy = hierarchy.view.graph, hierarchy
        self._gave_up = False
        self.labels: dict[str, str] = {}
        """Of the joins' examples."""

    async def _ask(self, query: str) -> Result | None:
        result = None if self._gave_up else await self._graph.attempt(query, is_quick=True)
        self._gave_up = result is None or bool(result.partial)
        return None if self._gave_up else result

    def _membership(self, node: str, class_iri: str) -> str:
        return membership(self._hierarchy.view, node, self._hierarchy.members(class_iri) or [class_iri])

    async def joins(
        self, classes: Sequence[str], things: Sequence[Match], scores: Mapping[str, float]
    ) -> list[Join]:
        """Between the classes, and from each entity to them. Those that the data lacks are left out."""
        members = {iri: self._hierarchy.members(iri) for iri in classes}
        entities = {match.terms[0].value: match.table.members for match in things if match.table.iri}
        pairs = [(entity, iri) for iri in classes[:2] for entity in entities] + [
            (start, end) for start, end in combinations(classes, 2) if members[start].isdisjoint(members[end])
        ]
        router = Router(self._hierarchy.view)

        def proposed(start: str, end: str) -> list[list[Hop]]:
            routes = router.between(
                (members | entities)[start],
                members[end],
                longest=_LONGEST_JOIN,
                interest=lambda field: min(1, scores.get(field.iri, 0)),
            )
            return sorted((self._hops(route, end) for route in routes), key=len)

        waiting = [proposed(*pair) for pair in pairs]
        found: defaultdict[tuple[str, str], list[Join]] = defaultdict(list)
        for pair, hops in islice(_by_turns(pairs, waiting, found), _JOIN_CHECKS):
            join = await self._counted(pair[0], hops, is_entity=pair[0] in entities)
            found[pair] += [join] if join.matches or (join.matches is None and not found[pair]) else []
        joins = [join for pair in pairs for join in found[pair]]
        self.labels = await labels_for(self._graph, (end for join in joins for end in join.example if end))
        return joins

    def _hops(self, route: Route, end: str) -> list[Hop]:
        """A hop's node is empty where it is untyped, or a value that two classes share."""
        hops = []
        for link in route.links:
            *through, last = (step.field for step in link.steps)
            table = self._hierarchy.view.covering(link.reached)
            node = end if link is route.links[-1] else table.iri if table else ""
            hops += [*(Hop(f.iri, f.is_inverse, "") for f in through), Hop(last.iri, last.is_inverse, node)]
        return hops

    async def _counted(self, start: str, hops: list[Hop], *, is_entity: bool) -> Join:
        nodes = [iri_ref(start) if is_entity else "?n0", *(f"?n{place + 1}" for place in range(len(hops)))]
        lines = [] if is_entity else [self._membership(nodes[0], start)]
        for before, hop, after in zip(nodes, hops, nodes[1:], strict=False):
            subject, value = (after, before) if hop.incoming else (before, after)
            lines.append(f"{subject} {iri_ref(hop.property)} {value} .")
            if hop.node:
                lines.append(self._membership(after, hop.node))
        if hops[1:]:  # There and back again is no join.
            lines.append(f"FILTER(!sameTerm({nodes[0]}, {nodes[-1]}))")
        ends = ', " ", '.join(f'IF(isIRI({node}), STR({node}), "")' for node in (nodes[0], nodes[-1]))
        result = await self._ask(
            f"SELECT (COUNT(*) AS ?matches) (MIN(CONCAT({ends})) AS ?example) {{ {{ SELECT DISTINCT "
            f"{' '.join(nodes[is_entity:])} {{ {' '.join(lines)} }} LIMIT {COUNTED_MATCHES} }} }}"
        )
        if result is None:
            return Join(start, hops)
        matches = sum(map(as_count, result.column("matches")))
        example = next((tuple(row["example"].value.split(" ", 1)) for row in result.records("example")), ())
        return Join(start, hops, matches, "exact" if matches < COUNTED_MATCHES else "partial", example)

    async def insides(self, entries: Sequence[ClassSummary]) -> list[Inside]:
        links: dict[str, str] = {}
        for entry in entries:
            for use in _usable(entry):
                is_described = not (use.values and use.values.dangling >= use.values.distinct)
                if any(t.kind == "blank" or (t.kind == "iri" and is_described) for t in use.targets):
                    links.setdefault(use.iri, entry.iri)
        found = [await self._inside(source, link) for link, source in islice(links.items(), _LINKS_OPENED)]
        return [inside for inside in found if inside.values]

    async def _inside(self, source: str, link: str) -> Inside:
        is_a = self._graph.summary.is_a
        result = await self._ask(
            f"SELECT ?p ?value ?class {{ {{ SELECT ?node {{ {self._membership('?s', source)} "
            f"?s {iri_ref(link)} ?node FILTER(!isLiteral(?node)) "
            f"FILTER NOT EXISTS {{ ?node {is_a} ?any }} }} LIMIT 10 }} "
            f"?node ?p ?value OPTIONAL {{ ?value {is_a} ?class }} }} LIMIT {_SAMPLE}"
        )
        inside = Inside(source, link, {}, {})
        rows = result.records("p", "value") if result else ()
        for row in sorted(rows, key=lambda row: (row["p"].value, row["value"].value)):
            inside.values.setdefault(row["p"].value, row["value"])
            if "class" in row and row["class"].value in self._hierarchy.tables:
                inside.classes.setdefault(row["p"].value, row["class"].value)
        return inside


def _usable(entry: ClassSummary) -> list[PropertyUse]:
    uses = entry.properties or () if is_writable_iri(entry.iri) else ()
    return [use for use in uses if use.targets and is_writable_iri(use.iri)]


def _by_turns(
    pairs: list[tuple[str, str]], routes: list[list[list[Hop]]], found: dict[tuple[str, str], list[Join]]
) -> Iterator[tuple[tuple[str, str], list[Hop]]]:
    """Each pair's best route before any pair's second. One that is longer than a real one is not tried."""
    distinct = [list(dict.fromkeys(map(tuple, each))) for each in routes]
    for turn in range(_TRIED_EACH):
        for pair, options in zip(pairs, distinct, strict=True):
            real = found[pair]
            if (
                options[turn:]
                and len(real) < _KEPT_EACH
                and all(len(options[turn]) == len(j.hops) for j in real)
            ):
                yield pair, list(options[turn])
