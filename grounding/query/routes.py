"""The ways that the summary's links lead from some classes to others, likeliest first."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from triplescope.grounding.query.fields import UNTYPED, Field
from triplescope.grounding.query.selection import Step
from triplescope.grounding.query.view import View

MAX_LINKS = 4
_MAX_WALKS = 3_000
_Keys = frozenset[str]
_Steps = tuple[Step, ...]


@dataclass(frozen=True)
class Link:
    """One hop of a route. It has two steps where a foreign key joins by a shared value."""

    steps: _Steps
    reached: _Keys
    triples: int


@dataclass(frozen=True)
class Route:
    links: tuple[Link, ...]
    cost: float

    @property
    def steps(self) -> _Steps:
        return tuple(step for link in self.links for step in link.steps)


class Router:
    def __init__(self, view: View, *, through_untyped: bool = False) -> None:
        """With `through_untyped`, all untyped nodes are one more stop, which the data may not bear out."""
        self._view = view
        self._edges: defaultdict[str, list[tuple[_Steps, str, int]]] = defaultdict(list)
        for target, links in list(view.incoming.items()):
            for source, iri, triples in links:
                if (through_untyped or target != UNTYPED) and iri not in view.graph.summary.typing:
                    stop = view.entries[source].iri if through_untyped else source
                    self._edges[stop].append(((Step(Field(iri)),), target, triples))
                    self._edges[target].append(((Step(Field(iri, True)),), stop, triples))
        for key in view.probed.foreign_keys:
            forwards = Step(Field(key.property)), Step(Field(key.key, True), view.table_for(key.target))
            backwards = Step(Field(key.key)), Step(Field(key.property, True), view.table_for(key.source))
            triples = view.entries[key.source].count
            self._edges[key.source].append((forwards, key.target, triples))
            self._edges[key.target].append((backwards, key.source, triples))
        self._machinery = frozenset(table.iri for table in view.tables if table.is_machinery)

    def between(
        self,
        start: _Keys,
        end: _Keys,
        *,
        longest: int = MAX_LINKS,
        interest: Callable[[Field], float] = lambda _: 0,
    ) -> list[Route]:
        """The shortest routes, and those one link longer. The data may lack a route of several links.

        `interest`, from 0 to 1, makes a link cheaper, such as one that the user named.
        """
        is_about_data = not (start <= self._machinery or end <= self._machinery)
        distance = self._distances(end, self._machinery - start - end if is_about_data else frozenset())
        budget = iter(range(_MAX_WALKS))

        def walks(at: _Keys, left: int, before: tuple[Link, ...]) -> Iterator[tuple[Link, ...]]:
            for link, _ in zip(self._links_from(at, distance, left), budget, strict=False):
                if left == 1:
                    yield (*before, link)
                elif not link.reached <= end and all(link.reached != seen.reached for seen in before):
                    yield from walks(link.reached, left - 1, (*before, link))

        found: list[Route] = []
        for length in range(1, longest + 1):
            if found and length > len(found[0].links) + 1:
                break
            found += (Route(links, self._cost(start, links, interest)) for links in walks(start, length, ()))
        return sorted(found, key=lambda route: route.cost)

    def _distances(self, end: _Keys, avoided: _Keys) -> dict[str, int]:
        distance, waiting = dict.fromkeys(end, 0), deque(end)
        while waiting:
            key = waiting.popleft()
            for _, other, _ in self._edges[key]:
                if other not in distance and other not in avoided:
                    distance[other] = distance[key] + 1
                    waiting.append(other)
        return distance

    def _links_from(self, at: _Keys, distance: dict[str, int], left: int) -> Iterator[Link]:
        """Those that lead to a class from which the end is less than `left` links away."""
        reached: defaultdict[_Steps, set[str]] = defaultdict(set)
        triples: defaultdict[_Steps, int] = defaultdict(int)
        for key in sorted(at):
            for steps, other, count in self._edges[key]:
                if distance.get(other, left) < left:
                    reached[steps].add(other)
                    triples[steps] += count
        for steps in sorted(reached, key=lambda steps: -triples[steps]):
            yield Link(self._described(at, steps), frozenset(reached[steps]), triples[steps])

    def _described(self, at: _Keys, steps: _Steps) -> _Steps:
        """The edges hold bare fields. These are the ones that the table at hand knows."""
        table = self._view.table_of(at)
        return tuple(
            Step(table.field_for(step.field.iri, is_inverse=step.field.is_inverse), step.table)
            for step in steps
        )

    def _cost(self, start: _Keys, links: tuple[Link, ...], interest: Callable[[Field], float]) -> float:
        cost, at, last = 0.0, start, None
        for link in links:
            field = link.steps[0].field
            fewer = min(self._view.table_of(at).count, self._view.table_of(link.reached).count)
            rarity = 1 - min(1.0, link.triples / max(fewer, 1))
            cost += 1 - 0.6 * interest(field) + 0.3 * rarity
            if field.is_inverse:
                cost += 0.05
            if last and last.iri == field.iri and last.is_inverse != field.is_inverse:
                cost += 0.4  # Back along the link just followed.
            at, last = link.reached, link.steps[-1].field
        return cost
