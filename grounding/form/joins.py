"""The things that a query speaks of, and the links by which they are joined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.question import Question
from triplescope.grounding.form.syntax import Form, Ref
from triplescope.grounding.form.view import Field, FormClass

MAX_HOPS = 4
_MAX_ROUTES = 400
_OPTIONS = 4
_LONGER = 1.3
"""How much more than the best join another may cost, and still be tried."""


class Edge(NamedTuple):
    field: Field
    is_inverse: bool = False
    is_transitive: bool = False

    def fans_out(self, *, backwards: bool = False) -> bool:
        """Whether following it can lead from one node to several."""
        return self.is_transitive or (
            not self.field.is_unique if self.is_inverse != backwards else self.field.is_many
        )


@dataclass(eq=False)
class Node:
    members: frozenset[str]
    """The classes that it can have."""
    parent: "Node | None" = None
    edge: Edge | None = None
    types: list[FormClass] = field(default_factory=list)
    """Those that the query must state, as the link does not imply them."""
    noun: str = ""
    is_named: bool = False
    is_shown: bool = False
    is_fixed: bool = False
    """Whether a condition says which thing it is."""

    def lineage(self) -> list["Node"]:
        return [*(self.parent.lineage() if self.parent else ()), self]


class _Option(NamedTuple):
    cost: float
    start: Node | None
    hops: tuple[tuple[Edge, frozenset[str]], ...] = ()


class Joins:
    def __init__(self, choices: Choices, form: Form, pick: Callable[[Sequence[float]], int]) -> None:
        """`pick` chooses among ways to join, given their costs."""
        self._view, self._question, self._pick = choices.view, choices.question, pick
        root, self._via, self._guidance = form.root, form.via, Question(choices.guidance)
        self.root = Node(root.members, types=[root], noun=root.name, is_named=True)
        self.nodes = [self.root]
        self.unjoined: list[FormClass] = []
        self._of_class = {root: self.root}
        own = [entry for entry in self._view.classes if entry.has_own_instances]
        # A class's own fields include its descendants', which is close enough to find a route.
        self._links = [
            (
                frozenset([entry.iri]) if entry.iri else entry.members,
                link,
                link.targets or frozenset(link.key[:1] if link.key else ()),
            )
            for entry in own
            if root.is_machinery or not entry.is_machinery
            for link in entry.fields.values()
            if link.targets or link.key
        ]

    def has(self, entry: FormClass) -> bool:
        return entry in self._of_class

    def node_of(self, ref: Ref) -> Node:
        """Of the entity, or of the one that has the value."""
        node, path = self._class_node(ref.start), ref.owner.path
        for place, link in enumerate(path, start=1):
            node = self._child(
                node, Edge(link, False, ref.is_transitive and place == len(path)), link.targets
            )
        return node

    def _child(self, parent: Node, edge: Edge, members: frozenset[str], *, is_new: bool = False) -> Node:
        for node in () if is_new else self.nodes:
            if (
                node.parent is parent
                and node.edge
                and (node.edge.field.iri, *node.edge[1:]) == (edge.field.iri, *edge[1:])
            ):
                return node
        known = self._view.covering(members)
        is_own_kind = known and not edge.is_inverse and bool(members & parent.members)
        noun = known.name if known and not is_own_kind and len(known.members) <= 3 * len(members) else ""
        self.nodes.append(
            Node(members, parent, edge, noun=noun or ("thing" if edge.is_inverse else edge.field.name))
        )
        return self.nodes[-1]

    def _class_node(self, entry: FormClass) -> Node:
        if entry in self._of_class:
            return self._of_class[entry]
        options = sorted(
            (option for node in self.nodes for option in self._ways(node, entry)), key=lambda o: o.cost
        )
        options = [option for option in options if option.cost <= options[0].cost + _LONGER][:_OPTIONS]
        _, node, hops = (
            options[self._pick([option.cost for option in options])] if options else _Option(0, None)
        )
        if node is None:
            if not entry.iri:
                raise BadInput(f"No link was found between {self.root.noun} and {entry.name}.")
            self.unjoined.append(entry)
            self.nodes.append(node := Node(entry.members, types=[entry]))
        for place, (edge, members) in enumerate(hops, start=1):
            node = self._child(node, edge, members, is_new=place == len(hops))
        if not node.members <= entry.members or (node.edge and node.edge.field.key and not node.types):
            node.types.append(entry)
        if not node.is_named:
            node.noun = entry.name
        node.members, node.is_named = node.members & entry.members, True
        self._of_class[entry] = node
        return node

    def _ways(self, node: Node, entry: FormClass) -> Iterator[_Option]:
        # A thing that the question gives is what the rest is found from, not what it says more of.
        bias = 0.3 * node.is_fixed - 0.1 * node.is_shown
        if node.members & entry.members:
            is_narrower = entry.members < node.members
            yield _Option(0 if not node.is_named else 0.6 if is_narrower else 0.2, node)
        waiting, tried = [(_Option(bias, node), node.members)], 0
        for _ in range(MAX_HOPS):
            steps = [(way, edge, reached) for way, at in waiting for edge, reached in self._steps(at)]
            waiting, tried = [], tried + len(steps)
            for way, edge, reached in steps[:_MAX_ROUTES]:
                last = way.hops[-1][0] if way.hops else node.edge
                if _turns_back(edge, last) and not edge.fans_out():
                    continue
                longer = _Option(
                    way.cost + self._cost(edge, last, reached), node, (*way.hops, (edge, reached))
                )
                if reached & entry.members:
                    yield longer
                elif all(reached != seen for _, seen in way.hops):
                    waiting.append((longer, reached))
            if tried > _MAX_ROUTES:
                return

    def _steps(self, at: frozenset[str]) -> Iterator[tuple[Edge, frozenset[str]]]:
        found: dict[tuple[str, bool], tuple[Edge, frozenset[str]]] = {}
        for sources, link, targets in self._links:
            for is_inverse, here, there in ((False, sources, targets), (True, targets, sources)):
                if here & at:
                    edge, reached = found.get((link.iri, is_inverse), (Edge(link, is_inverse), frozenset()))
                    found[link.iri, is_inverse] = edge, reached | there
        return iter(found.values())

    def _cost(self, edge: Edge, last: Edge | None, reached: frozenset[str]) -> float:
        """Least for a link that the user names, and most for going back along the one just followed."""
        between = self._view.covering(reached)
        is_named = max(
            self._question.share_of(edge.field.name),
            self._guidance.share_of(edge.field.name),
            self._question.share_of(between.name) / 2 if between else 0,
        )
        if edge.field.iri in self._via:  # The form spelt this join out.
            is_named = max(is_named + 0.2, 1 / 3)
        return 1 - 0.6 * is_named + (0.05 + 0.4 * _turns_back(edge, last)) * edge.is_inverse


def _turns_back(edge: Edge, last: Edge | None) -> bool:
    return last is not None and last.field.iri == edge.field.iri and last.is_inverse != edge.is_inverse
