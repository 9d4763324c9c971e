"""The paths from one table to what a question speaks of: to its words, and to the things that it names."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from heapq import nlargest
from typing import NamedTuple

from triplescope.grounding.form.plans import named_table, path_back
from triplescope.grounding.model.vocabularies import NAME_NODES
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.query.fields import UNTYPED, Field
from triplescope.grounding.query.glosses import is_housekeeping
from triplescope.grounding.query.linker import Match, is_same_name
from triplescope.grounding.query.links import spells_out_a_link
from triplescope.grounding.query.relevance import WHOLE, Cues, Relevance, joined
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.trails import FIELDS_OF_A_PART, Trail
from triplescope.grounding.query.twins import forwards
from triplescope.grounding.query.view import Table

THROUGH_A_THING = 0.3
CALLED_FOR = 0.5
_THROUGH_A_PART = 0.1
_BACKWARDS = 0.12
_HOUSEKEEPING = 0.3
_FOR_TEN_TIMES_THE_ROWS = 0.15
_MANY_ROWS = 50
_STEPS = 5
_BEAM = 12
_WAYS_ON = 60
_NEARLY_ALL = 0.9
_FARTHEST_HOLDER = 0.45


class Path(NamedTuple):
    ref: Ref
    cost: float
    before: Cues
    """The words that its table and its links stand for, but for the last link."""
    last: Cues

    def fit(self, place: int) -> float:
        """How well it stands for one word. A way there that other words call for costs less."""
        on_the_way = sum(cue for n, cue in self.before.items() if n not in (place, WHOLE))
        gain = self.last.get(place, 0) - self.before.get(place, 0) / 2
        return gain - self.cost + min(0.5 * on_the_way, 0.8 * self.cost)

    @property
    def promise(self) -> float:
        return 0.5 * sum(joined([self.before, self.last]).values()) - self.cost


class Holder(NamedTuple):
    """A path to something that the question names."""

    ref: Ref
    match: Match
    fit: float


def paths_from(root: Table, relevance: Relevance, mutual: Collection[str]) -> list[Path]:
    """By the summary. Only the links that seem to matter are followed further."""
    found: list[Path] = []
    front, passed = [Path(Ref(root), 0, {}, relevance.of(root))], set[object]()
    ways_on = cache(partial(_ways_on, relevance, mutual))
    for _ in range(_STEPS):
        further: list[Path] = []
        for path in front:
            further += _one_further(path, ways_on(path.ref.table, bool(path.ref.steps)), relevance)
        found += further
        front = []
        for path in sorted((each for each in further if each.ref.is_thing), key=lambda each: -each.promise):
            key = path.ref.steps[0].field, path.ref.table, path.ref.field
            if key not in passed and len(front) < _BEAM:
                passed.add(key)
                front.append(path)
    return found


def _ways_on(relevance: Relevance, mutual: Collection[str], table: Table, is_reached: bool) -> list[Field]:
    """`is_reached` if a link led to the table. If it has hundreds of fields, few can then matter."""
    # The summary does not tell one node with no class from another, so any link seems to lead to each.
    reverse = () if is_reached and UNTYPED in table.members else table.reverse.values()
    fields = [field for field in (*table.fields.values(), *reverse) if not _says_nothing(field, table)]
    if is_reached:
        kept = set(nlargest(_WAYS_ON, fields, key=lambda each: (relevance.score(each), each.facts.triples)))
        fields = [field for field in fields if field in kept]
    return [field for field in fields if forwards(field, table, mutual) == field]


def _one_further(path: Path, fields: Iterable[Field], relevance: Relevance) -> Iterator[Path]:
    owner, cost, before = path.ref, path.cost, joined([path.before, path.last])
    table = owner.table
    if owner.steps:
        cost += _THROUGH_A_PART if is_a_part(owner) else THROUGH_A_THING
    behind = {key for node in owner.lineage[:-1] for key in node.table.members} - {UNTYPED}
    for field in fields:
        is_a_loop = bool(field.targets & table.members)
        is_back = owner.field is not None and field.undoes(owner.field)
        is_a_circle = bool(field.targets & behind) and not is_a_loop
        if is_back or is_a_circle:
            continue
        ref, cues = owner.then(field), relevance.of(field)
        if ref.is_thing and not is_a_loop:
            cues = joined([cues, relevance.of(named_table(ref.table))])
        more = _BACKWARDS * (1 + is_a_loop) if field.is_inverse else 0.1 * _rarity(field)
        if (members := ref.members) != ref:
            ref = members
            cues = joined([cues, relevance.of(named_table(ref.table))]) if ref.is_thing else cues
        yield Path(ref.held, cost + more + _HOUSEKEEPING * is_housekeeping(field), before, cues)


def is_a_part(node: Ref) -> bool:
    """Whether it is only a stage on the way from the thing before it."""
    table, link = node.table, node.steps[-1].field
    # Nothing links to the rows of an order or of a cast list: they only join other things.
    if table.is_a_part or not table.has_names or (not table.reverse and not table.is_machinery):
        return True
    is_one_each = link.facts.is_unique and not link.facts.is_many and link.facts.coverage > _NEARLY_ALL
    return is_one_each and len(table.fields) <= FIELDS_OF_A_PART and not table.overlaps(node.parent.table)


def _rarity(field: Field) -> float:
    return 1 - min(field.facts.coverage, 1)


def _says_nothing(field: Field, table: Table) -> bool:
    """A thing is shown with its name. A value that all share, such as their scheme, tells none apart."""
    is_a_name = (
        field == table.naming
        or field.iri == RDFS + "label"
        or (field.iri in NAME_NODES and not field.is_inverse)
    )
    is_from_a_hub = field.is_inverse and table.view.table_of(field.targets).count == 1 < table.count
    is_typing = field.iri in table.view.graph.summary.typing
    is_structure = spells_out_a_link(table.view, field)
    is_shared = field.facts.is_constant
    return is_a_name or is_shared or is_from_a_hub or is_typing or is_structure or field.repeats_a_claim


def holders_from(
    root: Table,
    named: Sequence[Match],
    trails: Sequence[Trail],
    paths: Sequence[Path],
    relevance: Relevance,
    mutual: Collection[str],
) -> list[Holder]:
    """Best first. The walk's trails are borne out by the data, so the summary's paths only fill in."""
    walked = (trail for trail in trails if trail.start in named and _ends_in(trail, root))
    found = [_holder(trail, root, relevance, mutual) for trail in walked]
    found += _by_the_summary([m for m in named if not any(is_same_name(m, h.match) for h in found)], paths)
    return sorted(found, key=lambda holder: -holder.fit)


def _ends_in(trail: Trail, root: Table) -> bool:
    end = trail.tables[-1]
    if end is None or any(hop.category or hop.is_narrowed for hop in trail.hops):
        return False
    # That some employees are managers does not make this one a manager.
    is_itself = not (trail.hops or trail.start.field)
    return end.is_within(root) if is_itself else end.overlaps(root)


def _holder(trail: Trail, root: Table, relevance: Relevance, mutual: Collection[str]) -> Holder:
    ref = Ref(root)
    for step in path_back(trail, ref).steps:
        ref = ref.then(forwards(step.field, ref.table, mutual))
    ref = ref.for_its_name  # A link is compared with the name of what it leads to.
    own, cues = relevance.of(root), joined(relevance.of(step.field) for step in ref.steps)
    gain = sum(max(cue - own.get(n, 0), 0) for n, cue in cues.items() if n != WHOLE and cue >= CALLED_FOR)
    links = ref.owner.steps
    cost = sum(_THROUGH_A_PART if hop.is_part else THROUGH_A_THING for hop in trail.hops[:-1])
    cost += sum(0.05 + (_BACKWARDS if step.field.is_inverse else 0.3 * _rarity(step.field)) for step in links)
    cost += 2 * _HOUSEKEEPING * sum(is_housekeeping(step.field) for step in links)
    # A name is likelier to be meant where many things have it.
    rows = trail.hops[0].count if trail.hops else trail.start.holders
    gain = 0.5 * min(gain, 2) + _FOR_TEN_TIMES_THE_ROWS * math.log10(min(max(rows, 1), _MANY_ROWS))
    return Holder(ref, trail.start, 2 * trail.start.score - cost + gain)


def _by_the_summary(named: Iterable[Match], paths: Sequence[Path]) -> Iterator[Holder]:
    near = [path for path in paths if path.cost <= _FARTHEST_HOLDER]
    for match in (each for each in named if each.table is not each.table.view.everything):
        ends = (p for p in near if (p.ref.field == match.field if match.field else p.ref.is_thing))
        fitting = (path for path in ends if path.ref.owner.table.members & match.table.members - {UNTYPED})
        if best := max(fitting, key=lambda path: path.promise, default=None):
            yield Holder(best.ref, match, match.score - best.cost)
