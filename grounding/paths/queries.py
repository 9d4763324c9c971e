"""Turning a walked or found path into a query that a person can read and go on with."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.model.paths import Hop, Route, Routes, Tick
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.sparql.writer import QueryWriter

LIMIT = 100


class Stop(NamedTuple):
    node: str
    """What its ticks are filed under; empty for a node with no name."""
    via: Hop | None
    is_class: bool = False
    noun: str = ""


def route_query(
    routes: Routes, route: Route, ticks: Collection[Tick], writer: QueryWriter, labels: dict[str, str]
) -> str:
    ends = [(routes.start, None), *((hop.node, hop) for hop in route.hops)]
    stops = [
        Stop(node, via, node in routes.classes, node if node in routes.classes else "") for node, via in ends
    ]
    # Between two entities the far end stays open, so the query asks who else is joined that way.
    fixed = (
        {0: iri(routes.start)}
        if not stops[0].is_class
        else {}
        if stops[-1].is_class
        else {len(stops) - 1: iri(routes.end)}
    )
    return path_query(stops, fixed, list(dict.fromkeys([*_names(stops, writer), *ticks])), writer, labels)


def _names(stops: Sequence[Stop], writer: QueryWriter) -> Iterator[Tick]:
    """A blank node says nothing in a result, so for a class of them its name is asked for too."""
    for stop in stops:
        if (entry := writer.summary.class_named(stop.node)) and entry.pattern is None:
            used = {use.iri for use in entry.properties or ()}
            yield from [(stop.node, name, False) for name in writer.summary.naming if name in used][:1]


def path_query(
    stops: Sequence[Stop],
    fixed: dict[int, Term],
    ticks: Collection[Tick],
    writer: QueryWriter,
    labels: dict[str, str],
) -> str:
    """The stops at the places in `fixed` are those terms, and the others variables. A tick is an OPTIONAL."""
    variables: list[str] = []

    def variable(about: str, owner: str = "", *, holder: bool = False) -> str:
        parts = words(labels.get(about, "")) if re.fullmatch(r"\w?\d+", local_name(about)) else []
        parts = [word for word in parts or words(local_name(about)) if word.isascii()][:4]
        parts = parts[parts[0] in ("has", "is") and len(parts) > 1 :] if parts else ["node"]
        parts = [owner[1:], *parts] if owner.startswith("?") else parts
        stem = name = "?" + parts[0] + "".join(map(str.title, parts[1:])) + ("Subject" if holder else "")
        numbers = count(2)
        while name in variables:
            name = f"{stem}{next(numbers)}"
        variables.append(name)
        return name

    def link(here: str, property_iri: str, there: str, incoming: bool) -> str:
        subject, value = (there, here) if incoming else (here, there)
        return f"{subject} {writer.predicate(property_iri)} {value}"

    names, lines, hidden = [], [], set()
    for place, stop in enumerate(stops):
        via = stop.via
        if place in fixed:
            names.append(writer.prefixes.write(fixed[place]))
        else:
            names.append(
                variable(
                    stop.noun or (via.property if via else ""),
                    holder=bool(via and via.incoming and not stop.noun),
                )
            )
            hidden |= set() if stop.node else {names[-1]}
        if via and place:
            lines.append(f"{link(names[-2], via.property, names[-1], via.incoming)} .")
        if stop.is_class:
            lines.append(f"{names[-1]} {writer.is_a} {writer.iri(stop.node)} .")
    for stop, name in zip(stops, names, strict=True):
        for _, property_iri, incoming in (tick for tick in ticks if stop.node and tick[0] == stop.node):
            value = variable(property_iri, name, holder=incoming)
            lines.append(f"OPTIONAL {{ {link(name, property_iri, value, incoming)} }}")
    if not variables:
        return writer.starter(fixed[0])
    return writer.select(" ".join(name for name in variables if name not in hidden) or "*", lines, LIMIT)
