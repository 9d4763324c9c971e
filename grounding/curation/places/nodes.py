"""The file and line of each link of a node, as the Paths pane shows them."""

from collections.abc import Iterator, Sequence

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


async def placed_node(node: Node, source: Source, env: Environment) -> Node:
    if not any([await part.inputs() for part in source.parts]):
        raise BadInput("An endpoint has no files, so its triples have no lines. Open a dump of it.")
    cases = list(_cases(Value(node.term, node.groups), node.term.value if node.term.is_iri else ""))
    found = await look_up(PlacesTask([], "", cases), source, env)
    if found.remarks:
        raise BadInput(found.remarks[0])
    return replace(node, groups=_placed(node.groups, iter(found.places)))


def _cases(near: Value, owner: str, back: Sequence[_Fact] = ()) -> Iterator[Offender]:
    """A case for each link, and then for the links of its blank value.

    `owner` leads to `near`. `back` is its link to the node before it, which its groups leave out.
    """
    for group in near.groups:
        for far in group.values:
            if group.incoming:
                link = [(group.property, near.term)]
                yield replace(_subject(far, "", link), property=iri(group.property), value=near.term)
                yield from _cases(far, "", link)
                continue
            if far.term.kind == "bnode" and far.groups:
                # Of several blank values, only what is said of each tells which is which.
                yield _subject(far, owner, ())
            else:
                yield replace(_subject(near, owner, back), property=iri(group.property), value=far.term)
            yield from _cases(far, owner)


def _subject(node: Value, owner: str, back: Sequence[_Fact]) -> Offender:
    if node.term.kind != "bnode":
        return Offender(node.term)
    facts = [
        (group.property, far.term) for group in node.groups if not group.incoming for far in group.values
    ]
    return Offender(node.term, owner=owner, node_print=fingerprint([*facts, *back]))


def _placed(groups: Sequence[Group], places: Iterator[Place]) -> list[Group]:
    def placed(value: Value) -> Value:
        file, line = next(places, (None, None))
        return replace(value, file=file, line=line, groups=_placed(value.groups, places))

    return [replace(group, values=list(map(placed, group.values))) for group in groups]
