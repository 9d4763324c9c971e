"""A trail of links from something that a question names, and how likely it is to be what was asked for."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import field as attribute
from typing import TypeVar

from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.glosses import is_hierarchy, is_housekeeping
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.relevance import WHOLE, Cues, Relevance, joined
from triplescope.grounding.query.view import Table

THROUGH_A_PART = 0.3
THROUGH_A_THING = 0.9
FIELDS_OF_A_PART = 12
"""A node with more is a thing in its own right."""
_HOUSEKEEPING = 0.5
_MEETS_A_NAME = 0.7
_MANY = 12
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Category:
    """What sort of node a hop leads to, as “height” is for a dimension."""

    link: Field
    term: Term
    label: str


@dataclass(frozen=True)
class Hop:
    field: Field
    table: Table | None = None
    """Of the things that it reached. None for values."""
    is_narrowed: bool = False
    """The link also reached things of other tables, which are left out."""
    is_part: bool = False
    """It leads to a node that only belongs to the one before, or from such a node to its owner."""
    category: Category | None = None
    is_blank: bool = attribute(default=False, compare=False)
    reached: object = attribute(default=None, compare=False)
    """Equal for two hops that seem to reach the same things; None if that is not known."""
    count: int = attribute(default=1, compare=False)
    """At least so many things were reached."""
    meets_a_name: bool = attribute(default=False, compare=False)
    """Another thing that the question names is among those."""


@dataclass(frozen=True)
class Trail:
    """The links that lead from something named to things or values that exist."""

    start: Match
    hops: tuple[Hop, ...] = ()

    @property
    def tables(self) -> list[Table | None]:
        """Of the start, and of what each hop reaches."""
        return [self.start.table, *(hop.table for hop in self.hops)]

    def cues(self, relevance: Relevance) -> Cues:
        """The words of the question that its links and classes stand for."""
        found = [relevance.of(self.start.table)]
        if self.start.field:
            found.append(relevance.of(self.start.field))
        if self.start.terms:  # That a named thing's class suits the question says nothing of the trail.
            found = [{place: each for place, each in cues.items() if place != WHOLE} for cues in found]
        for number, hop in enumerate(self.hops, start=1):
            of_hop = [relevance.of(hop.field)]
            if hop.category:
                of_hop.append(relevance.of_text(hop.category.label))
            if hop.table and (hop.is_part or number == len(self.hops) or hop.field.is_inverse):
                of_hop.append(relevance.of(hop.table))
            # Among many links, some will suit the question as a whole by chance.
            share = 1 if number == len(self.hops) else 0.7 if hop.is_part else 0.3
            cues = joined(of_hop)
            found.append(cues | {WHOLE: share * cues.get(WHOLE, 0)})
        return joined([*found, dict.fromkeys(relevance.places_of(self.start), self.start.score)])

    @property
    def cost(self) -> float:
        """Each link makes it less likely to be what was asked for. One within a thing's parts costs less."""
        costs = [THROUGH_A_PART if hop.is_part else THROUGH_A_THING for hop in self.hops[:-1]]
        costs += (0.15 for hop in self.hops if hop.is_narrowed or hop.category or hop.field.is_inverse)
        costs += (0.4 for hop in self.hops if self.start.table.view.is_typing(hop.field))
        if (
            self.hops
            and (owner := self.tables[-2])
            and self.hops[-1].field in owner.figures
            and not self.hops[2:]
        ):
            costs.append(-0.6)
        if self.hops:
            costs.append(-_interest(self.hops))
        if self.hops and not self.start.terms:  # A whole table's rare fields are seldom asked for.
            costs.append(0.15 * (1 - min(self.hops[0].field.facts.coverage, 1)))
        # A name that many things share is more often the list that is wanted.
        return sum(costs) if self.hops else -0.7 if self.start.terms[2:] else -0.3

    def cost_for(self, relevance: Relevance) -> float:
        minor = (hop.field for hop in self.hops if is_housekeeping(hop.field))
        return self.cost + _HOUSEKEEPING * sum(not relevance.has_a_word_for(each, 0.5) for each in minor)

    def score(self, relevance: Relevance) -> float:
        return weight_of(self.cues(relevance), [self.start], relevance) - self.cost_for(relevance)


def _interest(hops: Sequence[Hop]) -> float:
    """How likely people are to ask for what these lead to, whatever their words."""
    hop, facts = hops[-1], hops[-1].field.facts
    # A blank node that mentions the thing, such as a contribution, stands for the work that it belongs to.
    if hop.field.is_inverse and hop.is_blank:
        return -0.5
    if hop.meets_a_name:
        return _MEETS_A_NAME
    if len(hops) > 1 and hop.field.is_inverse and hops[-2].field.is_inverse and hops[-2].is_blank:
        return 0.45
    if (facts.distinct == 1 or facts.is_constant) and facts.triples > _MANY:
        return -0.25
    if is_hierarchy(hop.field):
        return 0.25
    return 0.1 if hop.table and hop.table.has_names else 0


def weight_of(cues: Cues, named: Sequence[Match], relevance: Relevance) -> float:
    """A name counts as one word, however long it is."""
    in_names = relevance.in_names | {place for match in named for place in relevance.places_of(match)}
    words = sum(strength for place, strength in cues.items() if place not in in_names)
    return words + sum(2.2 * match.score - 0.7 for match in named)


def uncrowded(
    scores: Mapping[_Item, float], start_of: Callable[[_Item], Match], cost: float
) -> dict[_Item, float]:
    """Each score, less `cost` for each better one from the same start, so that no name crowds out another."""
    earlier, found = Counter[Match](), dict[_Item, float]()
    for item in sorted(scores, key=lambda item: -scores[item]):
        found[item] = scores[item] - cost * earlier[start_of(item)]
        earlier[start_of(item)] += 1
    return found


def all_of(table: Table) -> Match:
    """A start that is no thing, but any instance of a table."""
    return Match("", (0, 0), table, None, (), (), 0.25, False)
