"""Blazegraph's services for places, samples and walks, as plain SPARQL with GeoSPARQL's functions."""

import re
from collections.abc import Iterable

from triplescope.grounding.doctor.porting.draft import (
    Draft,
    NoRewrite,
    Port,
    first_reader,
    parameters_of,
    triples_of,
)
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.model.wikibase import GEOF
from triplescope.grounding.sparql.tree import Node, in_scope

_NUMBER = r"[+-]?[0-9]+(?:\.[0-9]+)?"
_POINT = re.compile(rf"(?i)\s*Point\s*\(\s*({_NUMBER})\s+({_NUMBER})\s*\)\s*")
_SAMPLE_SIZE, _SLICE_SIZE = 100, 1_000
_MAX_STEPS = 12
_DIRECTIONS = {"Forward": "{0}", "Reverse": "(^{0})", "Undirected": "({0}|^{0})"}


def port_around(draft: Draft, service: Node) -> Port:
    given = _given(service, ["center", "radius"], ["distance"])
    triple, group = _one_triple(service), _group_with_inputs(draft, service, given["center"], given["radius"])
    place, centre = draft.source(triple.args[2]), draft.source(given["center"])
    distance = f"{draft.write(GEOF + 'distance')}({place}, {centre})"
    radius = _text(given["radius"])
    if not re.fullmatch(_NUMBER, radius):
        radius = f"{draft.write(XSD + 'double')}({draft.source(given['radius'])})"
    lines, edits = [draft.source(triple), f"FILTER({distance} <= {radius})"], []
    if "distance" in given:
        measuring = f"BIND({distance} AS {draft.source(given['distance'])})"
        inputs = given["center"].variables()
        later = (each for each in group.args if each.start > service.start)
        # Unlike a filter, BIND needs the centre before it.
        if any(name in in_scope(each) for each in later for name in inputs):
            before = first_reader(group, inputs, [given["distance"].name], service)
            edits.append(draft.appending(group, [measuring], before))
        else:
            lines.append(measuring)
    edits.append(draft.replacing(service, lines))
    return Port(
        "SERVICE wikibase:around", service.start, "A filter on geof:distance finds the same places.", edits
    )


def port_box(draft: Draft, service: Node) -> Port:
    is_sided = "cornerWest" in parameters_of(service)
    corners = ["cornerWest", "cornerEast"] if is_sided else ["cornerSouthWest", "cornerNorthEast"]
    given, triple = _given(service, corners), _one_triple(service)
    _group_with_inputs(draft, service, *given.values())
    (west, south), (east, north) = (_coordinates(draft, given[corner]) for corner in corners)
    longitude, latitude = _coordinates(draft, triple.args[2])
    between = f"{latitude} >= {south} && {latitude} <= {north}"
    if is_sided:  # Either corner may be the northern one.
        between += f" || {latitude} >= {north} && {latitude} <= {south}"
    # A box whose west is greater than its east lies across the 180th meridian.
    plain, across = (f"{longitude} >= {west} {joint} {longitude} <= {east}" for joint in ("&&", "||"))
    within = f"IF({west} <= {east}, {plain}, {across})"
    if re.fullmatch(_NUMBER, west) and re.fullmatch(_NUMBER, east):
        within = plain if float(west) <= float(east) else across
    edit = draft.replacing(service, [draft.source(triple), f"FILTER({between})", f"FILTER({within})"])
    advice = "Filters on geof:latitude and geof:longitude find the same places."
    return Port("SERVICE wikibase:box", service.start, advice, [edit])


def port_sample(draft: Draft, service: Node) -> Port:
    given = _given(service, [], ["sample.limit", "sample.sampleType", "sample.seed"])
    size = _whole_number(given.get("sample.limit"), _SAMPLE_SIZE)
    line = f"{{ SELECT * {{ {draft.source(_one_triple(service))} }} ORDER BY RAND() LIMIT {size} }}"
    advice = "ORDER BY RAND() draws another sample of that size, but reads all the matches first."
    return Port(
        "SERVICE bd:sample", service.start, advice, [draft.replacing(service, [line])], keeps_rows=False
    )


def port_slice(draft: Draft, service: Node) -> Port:
    given = _given(service, [], ["slice.offset", "slice.limit", "slice.range"])
    pattern = f"{{ {draft.source(_one_triple(service))} }}"
    if "slice.range" in given:
        line = f"{{ SELECT (COUNT(*) AS {draft.source(given['slice.range'])}) {pattern} }}"
        return Port(
            "SERVICE bd:slice", service.start, "COUNT gives the range.", [draft.replacing(service, [line])]
        )
    offset = _whole_number(given.get("slice.offset"), 0)
    size = _whole_number(given.get("slice.limit"), _SLICE_SIZE)
    edit = draft.replacing(service, [f"{{ SELECT * {pattern} LIMIT {size} OFFSET {offset} }}"])
    advice = "LIMIT and OFFSET take as many matches, but each engine keeps them in its own order."
    return Port("SERVICE bd:slice", service.start, advice, [edit], keeps_rows=False)


def port_walk(draft: Draft, service: Node) -> Port:
    parameters = parameters_of(service)
    if parameters.keys() & {"out1", "out2"}:
        raise NoRewrite(
            "A property path such as wdt:P279* finds the same nodes, but not their depth (gas:out1) or the "
            "node before them (gas:out2). For routes between two nodes, use `triplescope paths`."
        )
    given = _given(service, ["gasClass", "in", "out", "linkType"], ["traversalDirection", "maxIterations"])
    direction = _text(given["traversalDirection"]) if "traversalDirection" in given else "Forward"
    if not _text(given["gasClass"]).endswith((".BFS", ".SSSP")) or direction not in _DIRECTIONS:
        raise NoRewrite(
            "SPARQL has nothing like this graph algorithm. Export the links, and run it on those."
        )
    if not (given["in"].iri and given["linkType"].iri) or triples_of(service):
        raise NoRewrite(
            "Only a walk from one given node is rewritten. Use a property path such as wdt:P279*."
        )
    step = _DIRECTIONS[direction].format(draft.source(given["linkType"]))
    path = f"{step}*"
    if "maxIterations" in given:
        steps = _whole_number(given["maxIterations"], 0)
        if not 0 < steps <= _MAX_STEPS:
            raise NoRewrite(
                f"A property path cannot well count {steps:,} steps. Use {path}, which has no limit."
            )
        path = "/".join([f"{step}?"] * steps)
    start, reached = draft.source(given["in"]), draft.source(given["out"])
    edit = draft.replacing(service, [f"{{ SELECT DISTINCT {reached} {{ {start} {path} {reached} }} }}"])
    return Port("SERVICE gas:service", service.start, "A property path reaches the same nodes.", [edit])


def _given(service: Node, needed: list[str], allowed: Iterable[str] = ()) -> dict[str, Node]:
    parameters, known = parameters_of(service), {*needed, *allowed}
    for name, values in parameters.items():
        if name not in known or len(values) > 1:
            what = f"a second “{name}”" if name in known else f"its parameter “{name}”"
            raise NoRewrite(f"Plain SPARQL has nothing for {what}. Leave that out, and it can be rewritten.")
    if missing := [name for name in needed if name not in parameters]:
        raise NoRewrite(f"It cannot be rewritten without its parameter “{missing[0]}”.")
    return {name: values[0] for name, values in parameters.items()}


def _one_triple(service: Node) -> Node:
    triples = triples_of(service)
    if len(triples) != 1:
        raise NoRewrite("It must hold exactly one triple pattern. Move the others out of it.")
    return triples[0]


def _group_with_inputs(draft: Draft, service: Node, *inputs: Node) -> Node:
    """The service's group. A filter there sees only the variables that the group binds."""
    group = draft.parent(service)
    bound = {name for element in group.args if element is not service for name in in_scope(element)}
    for node in inputs:
        if node.op == "var" and node.name not in bound:
            raise NoRewrite(f"Bind ?{node.name} within the same braces, and it can be rewritten.")
    return group


def _text(node: Node) -> str:
    return node.term.value if node.term else ""


def _whole_number(node: Node | None, default: int) -> int:
    if node and not re.fullmatch(r"[0-9]{1,18}", _text(node)):
        raise NoRewrite("Give its sizes as whole numbers, and it can be rewritten.")
    return int(_text(node)) if node else default


def _coordinates(draft: Draft, point: Node) -> tuple[str, str]:
    """The longitude and the latitude, as numbers if the point is given."""
    if found := _POINT.fullmatch(_text(point)):
        return found[1], found[2]
    written = draft.source(point)
    return f"{draft.write(GEOF + 'longitude')}({written})", f"{draft.write(GEOF + 'latitude')}({written})"
