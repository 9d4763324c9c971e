"""A few classes on a ring, with labelled arrows between them, as SVG that takes its colours from the page."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from triplescope.grounding.common.text import one_line

MAX_BOXES = 8
"""Every order of them is tried, and more would not fit a sheet of paper."""
# A point or a size is a complex number: x + y·j.
_BOX = 164 + 72j
_BOX_LINES = 4
_LINE = 15
_LETTER = 6.6
_PLACES_FOR_LABEL = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)


class Box(NamedTuple):
    name: str
    remarks: Sequence[str]


class Arrow(NamedTuple):
    source: str
    target: str
    label: str


def as_svg(boxes: Mapping[str, Box], arrows: Sequence[Arrow]) -> str:
    centres = _on_a_ring(list(boxes), arrows)
    taken = [(centre, _BOX) for centre in centres.values()]
    lines, labels = [], []
    for arrow in arrows:
        start, end = centres[arrow.source], centres[arrow.target]
        way = end - start
        to_edge = way / max(abs(way.real) / _BOX.real, abs(way.imag) / _BOX.imag) / 2
        start, end = start + to_edge, end - to_edge
        lines.append(f'<path d="M{_xy(start)} L{_xy(end)}" marker-end="url(#head)"/>')
        words = _wrapped(arrow.label, 15, 3)
        size = complex(_LETTER * max(map(len, words)) + 6, _LINE * len(words) + 2)
        places = [start + (end - start) * share for share in _PLACES_FOR_LABEL]
        place = min(places, key=lambda place: sum(_overlap(place, size, *other) for other in taken))
        taken.append((place, size))
        labels.append(_rectangle(place, size, "label") + _text(place, [("link", line) for line in words]))
    for key, box in boxes.items():
        rows = [("name", line) for line in _wrapped(box.name, 19, 2)]
        for place, remark in enumerate(box.remarks):
            room = _BOX_LINES - len(rows) - len(box.remarks[place + 1 :])
            rows += (("remark", line) for line in _wrapped(remark, 26, max(room, 1)))
        labels.append(_rectangle(centres[key], _BOX, "box") + _text(centres[key], rows))
    top = min(centre.imag for centre in centres.values()) - _BOX.imag / 2 - 4
    bottom = max(centre.imag for centre in centres.values()) + _BOX.imag / 2 + 4
    return "\n".join(
        [
            f'<svg viewBox="-460 {top:.0f} 920 {bottom - top:.0f}" role="img" aria-label="Diagram">',
            '<marker id="head" viewBox="0 0 10 10" refX="10" refY="5" markerWidth="8" markerHeight="8"',
            'orient="auto"><polygon points="0,0 10,5 0,10"/></marker>',
            *lines,
            *labels,
            "</svg>",
        ]
    )


def _on_a_ring(keys: list[str], arrows: Sequence[Arrow]) -> dict[str, complex]:
    """In the order that makes the arrows shortest, so that few cross."""
    count = len(keys)

    def length(order: Sequence[str]) -> int:
        steps = (abs(order.index(arrow.source) - order.index(arrow.target)) for arrow in arrows)
        return sum(min(step, count - step) for step in steps)

    best = min(((keys[0], *rest) for rest in permutations(keys[1:])), key=length)
    width, height = min(130 * (count - 1), 370), 34 * count
    angles = [math.pi * (2 * place - 1) / count for place in range(count)]
    return {
        key: complex(width * math.sin(angle), -height * math.cos(angle))
        for key, angle in zip(best, angles, strict=True)
    }


def _overlap(centre: complex, size: complex, other: complex, other_size: complex) -> float:
    reach, apart = (size + other_size) / 2, centre - other
    return max(reach.real - abs(apart.real), 0) * max(reach.imag - abs(apart.imag), 0)


def _wrapped(text: str, width: int, lines: int) -> list[str]:
    return textwrap.wrap(one_line(text), width, max_lines=lines, placeholder="…") or [""]


def _xy(point: complex) -> str:
    return f"{point.real:.0f},{point.imag:.0f}"


def _rectangle(centre: complex, size: complex, style: str) -> str:
    corner = centre - size / 2
    place = f'x="{corner.real:.0f}" y="{corner.imag:.0f}"'
    return f'<rect class="{style}" {place} width="{size.real:.0f}" height="{size.imag:.0f}" rx="6"/>'


def _text(centre: complex, rows: Sequence[tuple[str, str]]) -> str:
    top = centre.imag - _LINE * (len(rows) - 1) / 2
    return "".join(
        f'<text class="{style}" x="{centre.real:.0f}" y="{top + _LINE * row:.0f}">{html.escape(text)}</text>'
        for row, (style, text) in enumerate(rows)
    )
