"""The columns that say where on Earth an instance is."""

from collections.abc import Sequence
from enum import Enum

from triplescope.grounding.common.matching import words
from triplescope.grounding.tables.model import Column


class Axis(Enum):
    LATITUDE = "latitude"
    LONGITUDE = "longitude"


_AXES = {
    **dict.fromkeys(("lat", "latitude"), Axis.LATITUDE),
    **dict.fromkeys(("lon", "long", "lng", "longitude"), Axis.LONGITUDE),
}
_POINTS = frozenset({"wkt", "coordinate", "coordinates"})
_PLACES = frozenset({"geo", "geometry", "location", "position", "point", "centroid", *_POINTS})


def axis_of(name: str) -> Axis | None:
    """By the last word of a column's name, as in `decimalLatitude`."""
    return _AXES.get((words(name) or [""])[-1])


def coordinate_columns(offered: Sequence[Column]) -> list[Column]:
    """Those of the instance itself, or of its own location; not those of whatever else it links to."""
    near = [
        column
        for column in offered
        if len(column.path) == 1 or _PLACES.intersection(words(column.name.partition(" › ")[0]))
    ]
    pair = [next((column for column in near if axis_of(column.name) is axis), None) for axis in Axis]
    if all(pair):
        return list(filter(None, pair))
    return [column for column in near if _POINTS.intersection(words(column.name)[-2:])][:1]
