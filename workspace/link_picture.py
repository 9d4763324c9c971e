"""The links between classes as a picture in text: trees that grow to the right, with labelled arrows.

Voyage ─┬─ vessel ───▶ Ship ─── home port ─▶ Port
        ╰◀ taken on ── Sample
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from triplescope.grounding.model.overview import Arrow
from triplescope.grounding.model.terms import iri
from triplescope.workspace.rows import Span, clipped, width_of

Line = list[Span]
_SHAFT = 9
"""The cells of an arrow, but for its label."""
_SHORTEST_LABEL = 12


class _Branch(NamedTuple):
    arrow: Arrow
    end: str
    is_repeat: bool
    """Whether the class at its end is drawn elsewhere, with its other links."""


def draw(arrows: Sequence[Arrow], names: Mapping[str, str], width: int, height: int) -> list[Line]:
    """As many of the first arrows as fit. A class's name is never cut."""
    for count in range(len(arrows), 0, -1):
        lines = list(_Picture(arrows[:count], names, width).lines())
        if len(lines) <= height:
            return lines
    return []


class _Picture:
    def __init__(self, arrows: Sequence[Arrow], names: Mapping[str, str], width: int) -> None:
        self._left, self._names, self._width = list(arrows), names, width
        self._drawn: set[str] = set()

    def lines(self) -> Iterator[Line]:
        # What one tree has no room for is left to the next.
        while self._left:
            first = self._left[0]
            root = max((first.source, first.target), key=lambda end: len(self._arrows_at(end)))
            self._drawn.add(root)
            yield from self._tree(root, self._width, is_root=True)

    def _arrows_at(self, node: str) -> list[Arrow]:
        return [arrow for arrow in self._left if node in (arrow.source, arrow.target)]

    def _name(self, node: str, role: str = "class") -> Span:
        return Span(self._names[node], role, iri(node))

    def _tree(self, node: str, room: int, *, is_root: bool = False) -> list[Line]:
        name = self._name(node)
        room -= width_of([name]) + _SHAFT
        branches, label_width = self._branches(node, room, is_root=is_root)
        lines: list[Line] = []
        for place, branch in enumerate(branches):
            is_last = place == len(branches) - 1
            joint = ("─" if is_last else "┬") if place == 0 else ("╰" if is_last else "├")
            lead = [name, _line(" ─")] if place == 0 else [Span(" " * (width_of([name]) + 2))]
            shaft = self._shaft(branch.arrow, node, label_width)
            if branch.is_repeat:
                first, *rest = [[self._name(branch.end, "muted")]]
            else:
                first, *rest = self._tree(branch.end, room - label_width)
            lines.append([*lead, _line(joint), *shaft, *first])
            under = [Span(" " * width_of(lead)), _line(" " if is_last else "│"), Span(" " * width_of(shaft))]
            lines += ([*under, *line] for line in rest)
        return lines or [[name]]

    def _branches(self, node: str, room: int, *, is_root: bool) -> tuple[list[_Branch], int]:
        """Takes the node's arrows that fit, and gives them with the width of their labels."""
        branches: list[_Branch] = []
        labels = ends = 0
        for arrow in self._arrows_at(node):
            end = arrow.target if arrow.source == node else arrow.source
            label, name = cell_len(self._names[arrow.property]), cell_len(self._names[end])
            if max(labels, label) + max(ends, name) > room:
                if branches or not is_root:
                    continue
                label = max(room - name, min(label, _SHORTEST_LABEL))
            labels, ends = max(labels, label), max(ends, name)
            branches.append(_Branch(arrow, end, end in self._drawn))
            self._left.remove(arrow)
            self._drawn.add(end)
        return branches, labels

    def _shaft(self, arrow: Arrow, node: str, label_width: int) -> Line:
        label = Span(clipped(self._names[arrow.property], label_width), "property", iri(arrow.property))
        rule = "─" * (label_width - width_of([label]))
        if arrow.source == node:
            return [_line("─ "), label, _line(f" {rule}─▶ ")]
        return [_line("◀ "), label, _line(f" {rule}── ")]


def _line(text: str) -> Span:
    return Span(text, "muted")
