"""Decides which of a group's patterns go to a source together, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from triplescope.grounding.federation.algebra import (
    Bind,
    Element,
    GraphNames,
    GroupPattern,
    PathPattern,
    Pattern,
    Service,
    SideGroup,
    Subquery,
    Union,
    Unit,
    ValuesClause,
    variables_of,
)
from triplescope.grounding.federation.bindings import Domains, only
from triplescope.grounding.federation.fetcher import Fetcher
from triplescope.grounding.federation.property_paths import ends_of
from triplescope.grounding.federation.source_selection import MANY

_LAST = MANY * 10_000
_ANCHORED_SERVICE = 100
# A round costs more than a few rows too many.
_SLACK = 40
_MAX_TOGETHER = 8


@dataclass(eq=False)
class Task:
    """One element of a group, or several patterns that go to a source together."""

    places: tuple[int, ...]
    """Its positions among its group's elements."""
    element: Element
    unit: Unit = ()

    @property
    def written(self) -> str:
        if isinstance(self.element, Service):
            return " ".join(self.element.body[1:-1].split())
        return " . ".join(pattern.written for pattern in self.unit)


def tasks_of(group: GroupPattern, fetcher: Fetcher) -> list[Task]:
    """The tasks of a group. Joined patterns that only one source holds become a single task."""
    tasks: list[Task] = []
    for place, element in enumerate(group.elements):
        if isinstance(element, SideGroup):
            continue
        task = Task((place,), element, (element,) if isinstance(element, Pattern) else ())
        for other in [other for other in tasks if task.unit and other.unit]:
            if _go_together(other.unit, task.unit, fetcher):
                tasks.remove(other)
                task = Task(other.places + task.places, other.element, other.unit + task.unit)
        tasks.append(task)
    return tasks


def _go_together(first: Unit, second: Unit, fetcher: Fetcher) -> bool:
    members, both = fetcher.members_for(first), first + second
    if len(members) != 1 or members != fetcher.members_for(second) or len(both) > _MAX_TOGETHER:
        return False
    if fetcher.is_at_hand(first) or fetcher.is_at_hand(second) or first[0].graph != second[0].graph:
        return False
    # Engines differ in which literals they take to be the same, so those are joined here.
    shared = set(variables_of(first)) & set(variables_of(second)) - {first[0].graph}
    return bool(shared) and shared <= {pattern.subject for pattern in both}


def next_round(
    waiting: Sequence[Task], domains: Domains, bound_before: Callable[[int], list[str]], fetcher: Fetcher
) -> list[Task]:
    """The cheapest task, and the others that waiting for it would not make much cheaper."""
    costs = {}
    for task in waiting:
        if isinstance(task.element, Bind):
            is_first = all(min(other.places) >= task.places[0] for other in waiting)
            is_ready = is_first or set(task.element.inputs) <= set(bound_before(task.places[0]))
            costs[task] = 0 if is_ready else _LAST * 2
        else:
            costs[task] = _cost(task, domains, fetcher)
    least = min(costs.values())
    if not least:
        return [task for task in waiting if not costs[task]]
    first = next(task for task in waiting if costs[task] == least)
    if not first.unit:
        return [first]

    def is_cheap(task: Task) -> bool:
        is_narrowed = any(name in domains for name in variables_of(task.unit))
        slack = _SLACK if is_narrowed else 0
        return costs[task] <= max(2 * least, least + slack, 2 * _SLACK) and costs[task] < MANY

    return [task for task in waiting if task is first or (task.unit and is_cheap(task))]


def _cost(task: Task, domains: Domains, fetcher: Fetcher) -> int:
    """About how many rows a task would fetch; 0 if it needs no request."""
    return fetcher.cost(task.unit, domains) if task.unit else _cost_of(task.element, domains, fetcher)


def _cost_of(element: Element, domains: Domains, fetcher: Fetcher) -> int:
    match element:
        case Pattern():
            return fetcher.cost((element,), domains)
        case ValuesClause():
            return 0
        case GraphNames():
            return 1
        case PathPattern():
            known = [len(end) for end in ends_of(element, domains) if end is not None]
            edges = sum(fetcher.cost((edge,), {}) for edge in element.path.edges())
            if known:
                return 1 + min(10 * min(known), edges)
            return 1 + (_LAST if element.path.may_be_empty else edges)
        case GroupPattern():
            parts = (_cost_of(part, domains, fetcher) for part in element.elements)
            return 1 + min(parts, default=0)
        case Union():
            return sum(_cost_of(branch, domains, fetcher) for branch in element.branches)
        case Subquery():
            return 1 if element.is_sliced else _cost_of(element.where, only(domains, element.shared), fetcher)
        case Service():
            if isinstance(element.target, str) and element.target not in domains:
                return _LAST * 3
            sizes = [len(domain) for domain in only(domains, element.certain).values()]
            return 1 + min([*sizes, _ANCHORED_SERVICE if element.is_anchored else MANY * 10])
    return _LAST
