"""The coordinates in a table, and a plot of them as SVG, on a grid of degrees with no base map."""

import html
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.terms import NUMBER
from triplescope.grounding.tables.coordinates import Axis, axis_of

_WKT_POINT = re.compile(
    rf"\s*(?:<[^<>]*/(?P<system>CRS84|4326)>\s*)?POINT\s*Z?\s*\(\s*(?P<first>{NUMBER})\s+(?P<second>{NUMBER})[^(),]*\)\s*",
    re.IGNORECASE,
)
_WIDTH, _HIGHEST, _MARGIN = 900, 560, 56
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30)
_MOST_LINES = 12
_MOST_NAMED = 60
_LETTER, _LINE = 6.4, 13


class Point(NamedTuple):
    latitude: float
    longitude: float
    name: str


def points_in(result: Result, names: Sequence[str]) -> list[Point]:
    """One for each row with a latitude and a longitude, or a point in WKT. `names` are the rows'."""
    axes = list(map(axis_of, result.columns))
    found = []
    for row, name in zip(result.rows, names, strict=True):
        pair = _in_columns(row, axes) or _in_wkt(row)
        if pair and abs(pair[0]) <= 90 and abs(pair[1]) <= 180:
            found.append(Point(*pair, name))
    return found


def _in_columns(row: Row, axes: Sequence[Axis | None]) -> tuple[float, float] | None:
    if Axis.LATITUDE not in axes or Axis.LONGITUDE not in axes:
        return None
    latitude, longitude = row[axes.index(Axis.LATITUDE)], row[axes.index(Axis.LONGITUDE)]
    if latitude and longitude and all(re.fullmatch(NUMBER, t.value.strip()) for t in (latitude, longitude)):
        return float(latitude.value), float(longitude.value)
    return None


def _in_wkt(row: Row) -> tuple[float, float] | None:
    for term in row:
        if term and (found := _WKT_POINT.fullmatch(term.value)):
            first, second = float(found["first"]), float(found["second"])
            return (first, second) if found["system"] == "4326" else (second, first)
    return None


class _Frame:
    """An equirectangular projection that is true to scale at the points' middle latitude."""

    def __init__(self, points: Sequence[Point]) -> None:
        plain = [point.longitude for point in points]
        wrapped = [longitude % 360 for longitude in plain]
        self._wraps = max(wrapped) - min(wrapped) < min(max(plain) - min(plain), 180) - 1  # Across 180°.
        longitudes, latitudes = wrapped if self._wraps else plain, [point.latitude for point in points]
        self._middle = (min(latitudes) + max(latitudes)) / 2, (min(longitudes) + max(longitudes)) / 2
        squeeze = max(math.cos(math.radians(self._middle[0])), 0.2)
        tall = max(max(latitudes) - min(latitudes), 0.01) * 1.1
        wide = max(max(longitudes) - min(longitudes), 0.01) * 1.1
        self._down = min(_HIGHEST / tall, _WIDTH / (wide * squeeze))
        self._across = self._down * squeeze
        self.height = max(tall * self._down, _HIGHEST / 3)

    def x(self, longitude: float) -> float:
        return _WIDTH / 2 + ((longitude % 360 if self._wraps else longitude) - self._middle[1]) * self._across

    def y(self, latitude: float) -> float:
        return self.height / 2 - (latitude - self._middle[0]) * self._down

    def grid(self) -> Iterator[str]:
        wide, tall = _WIDTH / self._across, self.height / self._down
        step = next((step for step in _STEPS if max(wide, tall) / step <= _MOST_LINES), _STEPS[-1])
        for longitude in _multiples(step, self._middle[1], wide):
            x = _WIDTH / 2 + (longitude - self._middle[1]) * self._across
            name = _degrees((longitude + 180) % 360 - 180, "E", "W")
            yield f'<path class="grid" d="M{x:.1f} 0V{self.height:.1f}"/>'
            yield f'<text class="degrees" x="{x:.1f}" y="{self.height + 12:.1f}">{name}</text>'
        for latitude in _multiples(step, self._middle[0], tall):
            if abs(latitude) <= 90:
                y, name = self.y(latitude), _degrees(latitude, "N", "S")
                yield f'<path class="grid" d="M0 {y:.1f}H{_WIDTH}"/>'
                yield f'<text class="degrees" x="-5" y="{y:.1f}" text-anchor="end">{name}</text>'


def _multiples(step: float, middle: float, extent: float) -> list[float]:
    first, last = math.ceil((middle - extent / 2) / step), math.floor((middle + extent / 2) / step)
    return [number * step for number in range(first, last + 1)]


def _degrees(angle: float, above: str, below: str) -> str:
    size = round(abs(angle), 3)
    if size in (0, 180):
        return f"{size:g}°"
    return f"{size:g}°{above if angle > 0 else below}"


def as_svg(points: Sequence[Point]) -> str:
    frame = _Frame(points)
    box = f"{-_MARGIN} -8 {_WIDTH + _MARGIN + 24} {frame.height + 32:.0f}"
    parts = [f'<svg role="img" aria-label="A plot of the coordinates" viewBox="{box}">', *frame.grid()]
    radius = 4 if len(points) <= 300 else 2
    for point in points:
        title = html.escape(one_line(f"{point.name} ({point.latitude:g}, {point.longitude:g})", 200))
        at = f'cx="{frame.x(point.longitude):.1f}" cy="{frame.y(point.latitude):.1f}"'
        parts.append(f'<circle {at} r="{radius}"><title>{title}</title></circle>')
    if len(points) <= _MOST_NAMED:
        parts += _names(points, frame)
    return "\n".join([*parts, "</svg>"])


def _names(points: Sequence[Point], frame: _Frame) -> Iterator[str]:
    """Each beside its point, unless it would cover another point or name."""
    spots = [(frame.x(point.longitude), frame.y(point.latitude)) for point in points]
    taken = [(x - 4, x + 4, y) for x, y in spots]
    for point, (x, y) in zip(points, spots, strict=True):
        name = one_line(point.name, 30)
        width = len(name) * _LETTER
        for left, anchor in ((x + 7, "start"), (x - 7 - width, "end")):
            right = left + width
            is_free = all(
                end < left or start > right or abs(level - y) > _LINE for start, end, level in taken
            )
            if is_free and left >= 0 and right <= _WIDTH:
                taken.append((left, right, y))
                at = f'x="{left if anchor == "start" else right:.1f}" y="{y:.1f}"'
                yield f'<text {at} text-anchor="{anchor}">{html.escape(name)}</text>'
                break
