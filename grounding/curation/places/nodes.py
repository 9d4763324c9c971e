"""The file and line of each link of a node, as the Paths pane shows them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.curation.places.blank_nodes import fingerprint
from triplescope.grounding.curation.places.operation import Place, PlacesTask, look_up
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.model.paths import Group, Node, Value
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.sources.base import Source

_Fact = tuple[str, Term]


class _Way(NamedTuple):
    """How a blank node is reached, if an IRI leads to it."""

    owner: str = ""
    route: tuple[str, ...] = ()


async def placed_node(node: Node, source: Source, env: Environment) -> Node:
    if not any([await part.inputs() for part in source.parts]):
        raise BadInput("An endpoint has no files, so its triples have no lines. Open a dump of it.")
    cases = list(_cases(Value(node.term, node.groups), _Way(node.term.value if node.term.is_iri else "")))
    found = await look_up(PlacesTask([], "", cases), source, env)
    if found.remarks:
        raise BadInput(found.remarks[0])
    return replace(node, groups=_placed(node.groups, iter(found.places)))


def _cases(near: Value, way: _Way, back: Sequence[_Fact] = ()) -> Iterator[Offender]:
    """A case for each link, and then for the links of its blank value.

    `back` is the link from `near` to the node before it, which its groups leave out.
    """
    for group in near.groups:
        for far in group.values:
            if group.incoming:
                link = [(group.property, near.term)]
                yield replace(_subject(far, _Way(), link), property=iri(group.property), value=near.term)
                yield from _cases(far, _Way(), link)
                continue
            onward = way._replace(route=(*way.route, group.property))
            if far.term.kind == "bnode" and far.groups:
                # Of several blank values, only what is said of each tells which is which.
                yield _subject(far, onward, ())
            else:
                yield replace(_subject(near, way, back), property=iri(group.property), value=far.term)
            yield from _cases(far, onward)


def _subject(node: Value, way: _Way, back: Sequence[_Fact]) -> Offender:
    if node.term.kind != "bnode":
        return Offender(node.term)
    facts = [
        (group.property, far.term) for group in node.groups if not group.incoming for far in group.values
    ]
    route = way.route if way.owner else None
    return Offender(node.term, owner=way.owner, route=route, node_print=fingerprint([*facts, *back]))


def _placed(groups: Sequence[Group], places: Iterator[Place]) -> list[Group]:
    def placed(value: Value) -> Value:
        file, line = next(places, (None, None))
        return replace(value, file=file, line=line, groups=_placed(value.groups, places))

    return [replace(group, values=list(map(placed, group.values))) for group in groups]
