"""The shortest routes that the data holds, found with no help from the summary.

The engine works out all that the start reaches in one link, in two, and so on. Nested DISTINCT subqueries
keep each step as small as the set of nodes, and let it pass through blank nodes, which no query can name.
Only this search can show that there is no route.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from triplescope.grounding.graph import Graph
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.terms import iri_ref, is_writable_iri

SEARCHED_TRIPLES = 2_000_000
_MAX_REQUESTS = 30
_WAYS_IN = 200

Membership = Callable[[str], str]
"""Gives the pattern that makes a variable stand for one end of the route."""


@dataclass
class DataSearch:
    graph: Graph
    start: Membership
    end: Membership
    by_class: bool
    """Whether a stop is a node's class, or the node itself."""
    found: list[list[Hop]] = field(default_factory=list)
    """The last hop's `node` is left empty."""
    gave_up: str = ""
    _requests: int = 0

    async def run(self, longest: int, most: int) -> None:
        if self.graph.summary.triples > SEARCHED_TRIPLES:
            self.gave_up = f"a graph of over {SEARCHED_TRIPLES:,} triples is not searched whole"
        elif self.graph.summary.lookups_only:
            self.gave_up = "a graph that is too large to scan is not searched whole"
        for length in range(1, longest + 1):
            if self.found or self.gave_up:
                return
            await self._extend(length, self.end(f"?n{length}"), [], "", most)

    def _link(self, place: int) -> str:
        """A pattern for one step in either direction.

        Type links are left out, as they join almost any nodes.
        """
        here, there, link = f"?n{place - 1}", f"?n{place}", f"?p{place}"
        typing = ", ".join(map(iri_ref, self.graph.summary.typing))
        return (
            f"{{ {here} {link} {there} }} UNION {{ {there} {link} {here} BIND(1 AS ?in{place}) }} "
            f"FILTER(!isLiteral({there}) && {link} NOT IN ({typing}))"
        )

    def _reached(self, place: int) -> str:
        pattern = f"{self._reached(place - 1)} {self._link(place)}" if place else self.start("?n0")
        return f"{{ SELECT DISTINCT ?n{place} {{ {pattern} }} }}"

    async def _extend(self, place: int, rest: str, hops: list[Hop], stop: str, most: int) -> None:
        """Adds the link that leads to the stop at `place`, from which the pattern `rest` leads to the end."""
        if not place:
            self.found.append(hops)
            return
        here, there = f"?n{place - 1}", f"?n{place}"
        for link, incoming, before in await self._ways_in(place, rest):
            if len(self.found) >= most or self.gave_up or (self.found and self._requests >= _MAX_REQUESTS):
                return
            ends = (there, here) if incoming else (here, there)
            pattern = f"{ends[0]} {iri_ref(link)} {ends[1]} . {self._stop(here, before)} {rest}"
            await self._extend(place - 1, pattern, [Hop(link, incoming, stop), *hops], before, most)

    def _stop(self, variable: str, stop: str) -> str:
        if not stop:
            return f"FILTER(!isLiteral({variable}))"
        if self.by_class:
            return f"{variable} {self.graph.summary.is_a} {iri_ref(stop)} ."
        return f"VALUES {variable} {{ {iri_ref(stop)} }}"

    async def _ways_in(self, place: int, rest: str) -> list[tuple[str, bool, str]]:
        """Each property, whether it is incoming, and the stop that it comes from."""
        here = f"?n{place - 1}"
        if place == 1:
            stop = ""
        elif self.by_class:
            stop = f"OPTIONAL {{ {here} {self.graph.summary.is_a} ?stop }}"
        else:
            stop = f"BIND({here} AS ?stop)"
        self._requests += 1
        result = await self.graph.attempt(
            f"SELECT DISTINCT ?p{place} ?in{place} ?stop {{ {self._reached(place - 1)} {self._link(place)} "
            f"{{ SELECT DISTINCT ?n{place} {{ {rest} }} }} {stop} }} LIMIT {_WAYS_IN}"
        )
        if result is None or (result.partial and not result.rows):
            self.gave_up = "the source could not search its data in time"
            return []
        ways = {
            (
                row[f"p{place}"].value,
                f"in{place}" in row,
                row["stop"].value if "stop" in row and row["stop"].is_iri else "",
            )
            for row in result.records(f"p{place}")
        }
        writable = sorted(way for way in ways if all(map(is_writable_iri, filter(None, way[::2]))))
        if ways and not writable:
            self.gave_up = "a route passes an IRI that SPARQL cannot write"
        return writable
