"""Where the panes go. An arrangement fixes their places; their sizes follow the focus and the work.

A pane with nothing to show is left out until it gets the focus.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

_ACROSS, _DOWN = 0, 1
_FOCUS_WEIGHT, _IDLE_WEIGHT = 1.5, 0.6
_ROOM_BESIDE_OVERVIEW = 180
_SMALLEST = {
    "overview": Size(40, 6),
    "sources": Size(26, 3),
    "schema": Size(34, 5),
    "search": Size(26, 4),
    "query": Size(40, 7),
    "paths": Size(26, 4),
    "agent": Size(30, 7),
}
_WITH_FOCUS = {
    "overview": Size(140, 0),
    "sources": Size(56, 16),
    "schema": Size(64, 20),
    "search": Size(56, 16),
    "query": Size(90, 22),
    "paths": Size(62, 20),
    "agent": Size(40, 18),
}


class Split(NamedTuple):
    axis: int
    parts: Sequence[tuple["Split | str", float]]
    """Each with its weight."""


Node = Split | str


def _across(*parts: tuple[Node, float]) -> Split:
    return Split(_ACROSS, parts)


def _down(*parts: tuple[Node, float]) -> Split:
    return Split(_DOWN, parts)


_LISTS = _down(("sources", 1), ("schema", 2))
_GRAPH = _across((_LISTS, 2), (_down(("search", 2), ("paths", 3), ("overview", 6)), 3))
ARRANGEMENTS = {
    "explore": _across((_down((_GRAPH, 3), ("query", 2)), 3), ("agent", 1)),
    "query": _across(
        (_down(("sources", 1), ("schema", 3), ("search", 2)), 1),
        (_down(("query", 3), (_across(("paths", 1), ("overview", 1), ("agent", 1)), 1)), 3),
    ),
    "debug": _across((_down((_GRAPH, 1), ("query", 1)), 1), ("agent", 1)),
}
_MADE_FOR = {"query": "query", "debug": "agent"}
"""The pane that an arrangement shows even if it is empty."""
DEFAULT_ARRANGEMENT = "explore"


class Demand(NamedTuple):
    """What a pane's content asks of the layout."""

    is_idle: bool = False
    wanted: Size = Size(0, 0)
    """The size that shows it whole. It is granted once the focused pane has its share."""
    tallest: int | None = None


class Plan(NamedTuple):
    arrangement: str
    focus: str
    demands: Mapping[str, Demand]
    is_alone: bool = False
    """Only the focused pane is shown."""

    def regions(self, size: Size) -> dict[str, Region]:
        return dict(self._place(self._tree(size.width), size.region))

    def shown(self, width: int) -> set[str]:
        return set(_panes(self._tree(width)))

    def _tree(self, width: int) -> Node:
        if self.is_alone:
            return self.focus
        if self.focus == "overview":
            return _across((_LISTS, 1), ("overview", 4)) if width >= _ROOM_BESIDE_OVERVIEW else self.focus
        return self._without_idle(ARRANGEMENTS[self.arrangement]) or self.focus

    def _without_idle(self, node: Node) -> Node | None:
        if isinstance(node, str):
            is_wanted = node in (self.focus, _MADE_FOR.get(self.arrangement))
            return node if is_wanted or not self.demands[node].is_idle else None
        parts = [(kept, weight) for part, weight in node.parts if (kept := self._without_idle(part))]
        if len(parts) > 1:
            return Split(node.axis, parts)
        return parts[0][0] if parts else None

    def _place(self, node: Node, region: Region) -> Iterator[tuple[str, Region]]:
        if isinstance(node, str):
            yield node, region
            return
        for (part, _), length in zip(node.parts, self._lengths(node, region.size[node.axis]), strict=True):
            taken, region = (region.split_horizontal if node.axis == _DOWN else region.split_vertical)(length)
            yield from self._place(part, taken)

    def _lengths(self, split: Split, room: int) -> list[int]:
        """Divides a length among a node's parts.

        Each gets its minimum. The focused pane then gets its share, content what it needs, and weights the
        rest.
        """
        axis, parts = split.axis, [part for part, _ in split.parts]
        tallest = [self._tallest(part, room) if axis == _DOWN else room for part in parts]
        wanted = {name: demand.wanted for name, demand in self.demands.items()}
        lengths = [0] * len(parts)
        for sizes in ({}, {self.focus: _WITH_FOCUS[self.focus]}, wanted):
            for place, part in enumerate(parts):
                missing = min(_length(part, axis, sizes), tallest[place]) - lengths[place]
                lengths[place] += max(min(missing, room - sum(lengths)), 0)
        weights = [weight * self._emphasis(part) for part, weight in split.parts]
        for _ in range(room - sum(lengths)):
            place = min(range(len(parts)), key=lambda n: (lengths[n] >= tallest[n], lengths[n] / weights[n]))
            lengths[place] += 1
        return lengths

    def _tallest(self, node: Node, room: int) -> int:
        tallest = self.demands[node].tallest if isinstance(node, str) else None
        return room if tallest is None else max(tallest, _length(node, _DOWN, {}))

    def _emphasis(self, node: Node) -> float:
        names = list(_panes(node))
        if all(self.demands[name].is_idle for name in names):
            return _IDLE_WEIGHT
        return _FOCUS_WEIGHT if self.focus in names else 1


def _panes(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    else:
        for part, _ in node.parts:
            yield from _panes(part)


def _length(node: Node, axis: int, sizes: Mapping[str, Size]) -> int:
    """What `node` takes if the panes in `sizes` have those, and the others their least."""
    if isinstance(node, str):
        return max(_SMALLEST[node][axis], sizes.get(node, Size(0, 0))[axis])
    lengths = [_length(part, axis, sizes) for part, _ in node.parts]
    return sum(lengths) if node.axis == axis else max(lengths)


class _PlanLayout(Layout):
    name = "plan"

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        regions = self.plan.regions(size)
        return [
            WidgetPlacement(regions[child.id], NULL_OFFSET, NULL_SPACING, child)
            for child in children
            if child.id in regions
        ]


class PaneArea(Widget):
    """Holds the panes, each with its name as its id."""

    BLANK = True  # The panes cover it, so it need not be drawn.

    def __init__(self, plan: Plan, *panes: Widget) -> None:
        super().__init__(*panes, id="panes")
        self._plan_layout = _PlanLayout(plan)

    @property
    def layout(self) -> Layout:
        return self._plan_layout

    def follow(self, plan: Plan) -> None:
        before, self._plan_layout.plan = self._plan_layout.plan, plan
        if plan != before:
            self._clear_arrangement_cache()
            if plan.regions(self.size) != before.regions(self.size):
                self.refresh(layout=True)
