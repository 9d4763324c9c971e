"""TogoID: routes between datasets, and converting identifiers along one without losing any unnoticed."""

import re
from collections import defaultdict
from difflib import get_close_matches

import msgspec

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.resolvers.client import fetch
from triplescope.grounding.resolvers.definitions import Resolvers

MAX_IDS = 2_000
MAX_PAIRS = 100_000
_IDS_PER_REQUEST = 200
_MAX_HOPS = 3
_MAX_ROUTES = 12
_DATASET = re.compile(r"[a-z0-9_]+")


class Conversion(msgspec.Struct, frozen=True):
    converted: dict[str, list[str]]
    """By the identifier as it was given."""
    lost: list[str]
    partial: str = ""
    """Why some of `lost` may have a conversion after all."""


class Count(msgspec.Struct, frozen=True):
    given: int
    convertible: int
    targets: int


class DatasetRoutes(msgspec.Struct, frozen=True):
    routes: list[list[str]]


async def routes(resolvers: Resolvers, source: str = "", target: str = "") -> DatasetRoutes:
    """The shortest routes from `source` to `target`.

    With no target it lists the first steps, and with neither, the datasets.
    """
    neighbours: defaultdict[str, set[str]] = defaultdict(set)
    for match in (await fetch(resolvers.named("togoid_relations"), "", MAX_PAIRS)).matches:
        one, _, other = match.id.partition("-")
        neighbours[one].add(other)
        neighbours[other].add(one)
    ends = [name.strip().lower() for name in (source, target) if name.strip()]
    for name in ends:
        if name not in neighbours:
            close = ", ".join(get_close_matches(name, neighbours, 4, 0.5))
            advice = f"Try: {close}." if close else "Call this with no arguments to list them."
            raise BadInput(f"TogoID has no dataset “{one_line(name, 60)}”. {advice}")
    if not ends:
        return DatasetRoutes([[name] for name in sorted(neighbours)])
    paths = [ends[:1]]
    for _ in range(_MAX_HOPS):
        paths = [[*path, step] for path in paths for step in sorted(neighbours[path[-1]]) if step not in path]
        if len(ends) == 1:
            return DatasetRoutes(paths)
        if arrived := [path for path in paths if path[-1] == ends[1]]:
            return DatasetRoutes(arrived[:_MAX_ROUTES])
    return DatasetRoutes([])


async def count(resolvers: Resolvers, source: str, target: str, ids: str) -> Count:
    given, resolver = _ids(ids), resolvers.named(f"togoid_count:{'-'.join(_route(f'{source},{target}'))}")
    convertible = targets = 0
    for batch in batches(given, _IDS_PER_REQUEST):
        matches = (await fetch(resolver, ",".join(batch), 1)).matches
        if not (matches and matches[0].id.isdecimal() and matches[0].label.isdecimal()):
            raise SourceError("TogoID sent no counts. Convert the identifiers instead.")
        convertible, targets = convertible + int(matches[0].id), targets + int(matches[0].label)
    return Count(len(given), convertible, targets)


async def convert(resolvers: Resolvers, ids: str, route: str) -> Conversion:
    given, resolver = _ids(ids), resolvers.named(f"togoid_convert:{','.join(_route(route))}")
    converted: dict[str, list[str]] = {}
    partial = ""
    for batch in batches(given, _IDS_PER_REQUEST):
        page = await fetch(resolver, ",".join(batch), MAX_PAIRS)
        partial = partial or page.partial
        if not partial and len(page.matches) >= MAX_PAIRS:
            partial = "too many pairs"
        targets: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for match in page.matches:
            if match.label:
                targets[match.id][match.label] = None
        # TogoID answers in its own spelling: GO:0005515 for 0005515, and 672 for ncbigene:672.
        respelt = {_bare(name): found for name, found in targets.items()}
        for name in batch:
            if found := targets.get(name) or respelt.get(_bare(name)):
                converted[name] = list(found)
    return Conversion(converted, [name for name in given if name not in converted], partial)


def _bare(name: str) -> str:
    """An identifier without its namespace or version. RefSeq's two letters are part of the identifier."""
    local = re.sub(r".*[/:#]", "", name)
    unversioned = re.sub(r"^([A-Za-z]\w+)\.[0-9]+$", r"\1", local)
    return re.sub(r"^(?![NXYW][A-Z]_)[A-Za-z]+_(?=[0-9]+$)", "", unversioned).lower()


def _ids(text: str) -> list[str]:
    ids = list(dict.fromkeys(re.findall(r"[^\s,;\"'\[\]<>]+", text)))
    if not 0 < len(ids) <= MAX_IDS:
        raise BadInput(f"Give from 1 to {MAX_IDS:,} identifiers, with commas between them.")
    return ids


def _route(text: str) -> list[str]:
    route = re.findall(r"[^\s,>→]+", text.lower())
    if len(route) < 2 or not all(map(_DATASET.fullmatch, route)):
        raise BadInput("A route is two or more of TogoID's datasets, such as ncbigene,uniprot.")
    return route
