"""Checks on two values that go together: a start and an end, and a latitude and a longitude."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import combinations, product
from typing import NamedTuple

from triplescope.grounding.curation.audit.columns import (
    FEWEST,
    Links,
    links_of,
    listing,
    property_words,
    read_literals,
)
from triplescope.grounding.curation.audit.context import Check, Clause, Scan, check
from triplescope.grounding.curation.audit.outliers import as_number, as_year, is_stand_in_date
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import DATE_TYPES, NUMBER, Term, iri
from triplescope.grounding.model.vocabularies import MODIFIED, VALUE_NODES, VOCABULARIES

CHECKS: list[Check] = []
LATITUDE = frozenset({"lat", "latitude"})
LONGITUDE = frozenset({"lon", "long", "lng", "longitude"})
_OPPOSITES = [
    (frozenset(first.split()), frozenset(last.split()))
    for first, last in (
        ("start starts started begin begins beginning from since", "end ends ended finish to until through"),
        ("birth born", "death died"),
        ("first earliest", "last latest"),
        ("created creation", "modified modification updated"),
        ("founded founding foundation inception opened opening", "dissolved dissolution closed closing"),
    )
]
_FILLERS = frozenset({"has", "was", "is", "of", "the", "in", "at", "on", "date", "time", "year"})
_MOST_DATES = 12
_FEWEST_UNNAMED = 50
_POINT = re.compile(rf"\s*POINT\s*\(\s*(?P<x>{NUMBER})\s+(?P<y>{NUMBER})\s*\)\s*", re.IGNORECASE)
_DAY = re.compile(r"(-?[0-9]+)(?:-(0[1-9]|1[0-2])(?!:)(?:-(0[1-9]|[1-3][0-9])(?!:))?)?")
_WKT = VOCABULARIES["geo"].iris("wktLiteral")
_Dates = dict[Term, list[tuple[Term, Term]]]
"""For each subject, its dates, each with the value that stands for it: itself, or the node that has it."""


def _ends(name: list[str]) -> Iterator[tuple[object, bool]]:
    """A key that the name shares with its opposite, and whether it is the later of the two."""
    for number, (first, last) in enumerate(_OPPOSITES):
        marks = [word for word in name if word in first or word in last]
        if marks and len({word in last for word in marks}) == 1:
            yield (number, frozenset(name) - {*marks} - _FILLERS), marks[0] in last


def _named_pairs(names: dict[str, list[str]]) -> set[tuple[str, str]]:
    sides: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name, name_words in names.items():
        for key, is_later in _ends(name_words):
            sides[key][is_later].append(name)
    return {pair for earlier, later in sides.values() for pair in product(earlier, later)}


def _dated(literals: Links, named: set[str]) -> Iterator[str]:
    """The properties whose values are dates. A bare number is a year only under a name such as `birth`."""
    for name, pairs in literals.items():
        sample = [value for _, value in pairs[:20] if as_year(value.value) is not None]
        is_dated = name in named or any(one.datatype in DATE_TYPES or "-" in one.value[1:] for one in sample)
        if is_dated and 2 * len(sample) > len(pairs[:20]):
            yield name


def _dates_in(pairs: list[tuple[Term, Term]]) -> _Dates:
    texts = {value.value for _, value in pairs}
    sound = {text for text in texts if as_year(text) is not None and not is_stand_in_date(text)}
    found: _Dates = defaultdict(list)
    for subject, value in pairs:
        if value.value in sound:
            found[subject].append((value, value))
    return found


async def _dates_behind(scan: Scan, links: set[str], dates: dict[str, _Dates]) -> dict[str, _Dates]:
    """The dates of the nodes that these properties lead to, such as an instant, or a birth's time span."""
    if not (links and dates):
        return {}
    of_node: defaultdict[Term, list[Term]] = defaultdict(list)
    for by_subject in dates.values():
        for subject, values in by_subject.items():
            of_node[subject] += (date for date, _ in values)
    spans = [name for name in scan.used(VALUE_NODES) if "time-span" in name]
    test = "FILTER(isIRI(?value))" if scan.is_remote else "FILTER(!isLiteral(?value))"
    pairs = await links_of(scan, sorted({*links, *spans}), test)
    for subject, span in (pair for name in spans for pair in pairs.get(name, ())):
        of_node[subject] += of_node.get(span, ())
    found: dict[str, _Dates] = {name: defaultdict(list) for name in links}
    for name in links:
        for subject, node in pairs.get(name, ()):
            if node in of_node and len(of_node[node]) <= 4:
                found[name][subject] += ((date, node) for date in of_node[node])
    return found


def is_before(one: str, other: str) -> bool:
    """Whether all of one date lies before all of the other. 1999 is not before 1999-03."""
    if len(one) > 16 and len(other) > 16:
        with suppress(ValueError, TypeError):  # Only one has a time zone, or Python has no such year.
            return datetime.fromisoformat(one) < datetime.fromisoformat(other)
    ours, theirs = (_DAY.match(text) for text in (one, other))
    if not (ours and theirs):
        return False
    for left, right in zip(ours.groups(), theirs.groups(), strict=True):
        if not (left and right):
            break
        if int(left) != int(right):
            return int(left) < int(right)
    return False


def _reversed(starts: _Dates, ends: _Dates) -> list[Term]:
    return [
        subject
        for subject in starts.keys() & ends.keys()
        if ends[subject] and starts[subject]
        if all(is_before(end.value, start.value) for end, _ in ends[subject] for start, _ in starts[subject])
    ]


@check(
    CHECKS,
    "end-before-start",
    "warning",
    "Ends that come before their start",
    "One of the dates is wrong, or they are swapped. The duration comes out negative.",
)
async def ends_before_starts(scan: Scan) -> list[Clause]:
    named = _named_pairs({name: text for name, text in property_words(scan).items() if name in scan.counts})
    in_pairs = {name for pair in named for name in pair}
    literals = await scan.shared(read_literals)
    dated = list(_dated(literals, in_pairs))
    # Whatever they are called, two dates of one class may nearly always come in one order.
    # A record may be edited at any time, also before what it tells of.
    facts = set(dated).difference(MODIFIED)
    together = {
        pair
        for entry in (*scan.classes.values(), *scan.summary.untyped)
        if entry.count >= _FEWEST_UNNAMED
        for pair in combinations(
            sorted([use.iri for use in entry.properties or () if use.iri in facts][:_MOST_DATES]), 2
        )
    }
    unnamed = {pair for a, b in together if named.isdisjoint({(a, b), (b, a)}) for pair in ((a, b), (b, a))}
    links = {name for name in in_pairs.difference(dated) if scan.kinds(name)[""]}
    paired = in_pairs.union(*unnamed)
    dates = {name: _dates_in(literals[name]) for name in dated if links or name in paired}
    dates |= await _dates_behind(scan, links, dates)
    cases = []
    for first, last in sorted(pair for pair in named | unnamed if dates.keys() >= {*pair}):
        wrong, both = _reversed(dates[first], dates[last]), len(dates[first].keys() & dates[last].keys())
        if (first, last) in named:
            is_rare = len(wrong) <= max(both / 2, 2)  # Ages before the present count downwards.
        else:
            is_rare = both >= _FEWEST_UNNAMED and len(wrong) <= max(both / 100, 1)
            is_rare = is_rare and bool(wrong) and len(_reversed(dates[last], dates[first])) >= both / 2
        usual = f"; {both - len(wrong):,} of {both:,} are in order" if both > len(wrong) else ""
        for subject in wrong if is_rare else ():
            (start, _), (end, value) = dates[first][subject][0], dates[last][subject][0]
            lead = "" if end == value else f"{end.value} is "
            note = f"{lead}before its {scan.iri(first)}, {start.value}{usual}"
            cases.append(Offender(subject, iri(last), value, note))
    return listing(scan, cases)


class Point(NamedTuple):
    latitude: float
    longitude: float


class _Box(NamedTuple):
    south: float
    north: float
    west: float
    east: float

    def has(self, point: Point, margin: float) -> bool:
        """`margin` widens the box on each side by that share of its longer side."""
        extra = margin * max(self.north - self.south, self.east - self.west, 0.2)
        return (
            self.south - extra <= point.latitude <= self.north + extra
            and self.west - extra <= point.longitude <= self.east + extra
        )


def misplaced(points: list[Point]) -> Iterator[tuple[int, bool, str]]:
    """For each point that is wrong: its index, whether its latitude is at fault, and a note."""
    earth = _Box(-90, 90, -180, 180)
    if sum(180 < point.longitude <= 360 for point in points) > max(len(points) / 10, 2):
        earth = earth._replace(east=360)
    sound = [point for point in points if earth.has(point, 0) and any(point)]
    box, usual = None, ""
    if len(sound) >= FEWEST:
        cut = len(sound) // 20 + 1
        latitudes, longitudes = (sorted(axis) for axis in zip(*sound, strict=True))
        box = _Box(latitudes[cut], latitudes[-1 - cut], longitudes[cut], longitudes[-1 - cut])
        usual = "; most lie at latitudes {:.4g} to {:.4g} and longitudes {:.4g} to {:.4g}".format(*box)
    for index, point in enumerate(points):
        latitude, longitude = point
        if not any(point):
            yield index, True, f"0, 0 is a placeholder{usual}"
        elif abs(latitude) > 90:
            is_swap = earth.has(turned := Point(longitude, latitude), 0) and (not box or box.has(turned, 1))
            hint = ", so perhaps it is the longitude" if is_swap else ""
            yield index, True, f"a latitude is from -90 to 90{hint}{usual}"
        elif not earth.has(point, 0):
            yield index, False, f"a longitude is from -180 to 180{usual}"
        elif box and not box.has(point, 0.5):
            for meant, is_latitude, slip in (
                (Point(longitude, latitude), True, "latitude and longitude are swapped"),
                (Point(-latitude, longitude), True, "the latitude has the wrong sign"),
                (Point(latitude, -longitude), False, "the longitude has the wrong sign"),
            ):
                if box.has(meant, 0.1):
                    yield index, is_latitude, f"perhaps {slip}{usual}"
                    break


_Located = tuple[Point, Term, str, Term, str, Term]
"""A point and its subject, with the property and the value of its latitude, and then of its longitude."""


def _point_sets(scan: Scan, literals: Links) -> Iterator[list[_Located]]:
    axes: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name, name_words in property_words(scan).items():
        for side, marks in enumerate((LATITUDE, LONGITUDE)):
            if name in literals and not marks.isdisjoint(name_words):
                axes[frozenset(name_words) - marks][side].append(name)
    for north, east in (pair for sides in axes.values() for pair in product(*sides)):
        longitudes: defaultdict[Term, list[Term]] = defaultdict(list)
        for subject, value in literals[east]:
            longitudes[subject].append(value)
        yield [
            (Point(y, x), subject, north, value, east, other)
            for subject, value in literals[north]
            for other in longitudes.get(subject, ())[:1]
            if (y := as_number(value.value)) is not None and (x := as_number(other.value)) is not None
        ]
    for name in scan.with_datatype(*_WKT):
        # A literal that names its reference system does not match, as its axes may be any.
        yield [
            (Point(float(found["y"]), float(found["x"])), subject, name, value, name, value)
            for subject, value in literals.get(name, ())
            if (found := _POINT.fullmatch(value.value))
        ]


@check(
    CHECKS,
    "bad-coordinate",
    "warning",
    "Coordinates that are out of range or swapped",
    "A map shows the place somewhere else, or not at all.",
)
async def bad_coordinates(scan: Scan) -> list[Clause]:
    cases = []
    for located in _point_sets(scan, await scan.shared(read_literals)):
        for index, is_latitude, note in misplaced([one[0] for one in located]):
            name, value = located[index][2:4] if is_latitude else located[index][4:]
            cases.append(Offender(located[index][1], iri(name), value, note))
    return listing(scan, cases)
