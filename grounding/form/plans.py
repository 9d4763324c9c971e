"""A list before it is read: the trails that lead to it, and the form that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.model.vocabularies import CONTENTS, STRUCTURE_KINDS
from triplescope.grounding.query.amounts import holds_dates
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.links import is_one_triple
from triplescope.grounding.query.relevance import Relevance, joined
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.trails import Trail, weight_of
from triplescope.grounding.query.view import Table

_ANY_DEPTH = 0.2
"""Such a plan is only made if the question has a word for that."""


class Branch(NamedTuple):
    """A trail from another named thing, which ends at one of the main trail's nodes."""

    node: int
    trail: Trail


@dataclass(frozen=True)
class Plan:
    trail: Trail
    branches: tuple[Branch, ...] = ()
    is_at_any_depth: bool = False
    language: str = ""
    """The tag of the texts that it shows, if the question names one."""

    @property
    def trails(self) -> list[Trail]:
        return [self.trail, *(branch.trail for branch in self.branches)]

    def score(self, relevance: Relevance) -> float:
        cues = joined(trail.cues(relevance) for trail in self.trails)
        if self.language:
            cues[relevance.languages[self.language]] = 1.0 if self.trail.hops[-1].field.is_name else 0.7
        cost = sum(trail.cost_for(relevance) for trail in self.trails) - _ANY_DEPTH * self.is_at_any_depth
        return weight_of(cues, [trail.start for trail in self.trails], relevance) - cost

    @property
    def root(self) -> int:
        """The node whose table the form selects from: the last that a link was followed backwards to."""
        hops = self.trail.hops
        return max((number + 1 for number, hop in enumerate(hops) if hop.field.is_inverse), default=0)

    @property
    def open_nodes(self) -> list[int]:
        """Those that a further named thing may say more of: the root, and parts on the way."""
        start, hops = self.trail.start, self.trail.hops
        if not (start.terms and (hops or start.field)):
            return []
        parts = (number for number, hop in enumerate(hops, start=1) if hop.is_part and not hop.category)
        # Other names only narrow a named thing if it has namesakes.
        is_settled = self.root == 0 and not start.field and len(start.terms) == 1
        return list(dict.fromkeys([*([] if is_settled else [self.root]), *parts]))

    def parts(self) -> tuple[Ref, list[tuple[Ref, str]]]:
        """What the form shows, and each ref with the text that it must equal."""
        table = self.trail.tables[self.root]
        assert table
        nodes = _nodes(self.trail, self.root, Ref(named_table(table)))
        tests = list(_tests(self.trail, nodes, self.root))
        for node, trail in self.branches:
            tests += _tests(trail, _nodes(trail, len(trail.hops), nodes[node]), len(trail.hops))
        # Each mention of a person or a place may be a blank node of its own, so only its name tells it.
        is_blank = bool(self.trail.hops) and self.trail.hops[-1].is_blank
        return (is_blank and nodes[-1].name) or nodes[-1].members, tests

    @property
    def shows_what_it_tests(self) -> bool:
        shown, tests = self.parts()
        is_single = not any(step.field.facts.is_many for step in shown.steps)
        # Asked for a book's ISBN, nobody wants to hear that one of its identifiers is an ISBN.
        sorts_a_value = len(shown.steps) > 1 and any(f.iri in CONTENTS for f in shown.parent.table.contents)
        return bool(shown.steps) and (is_single or sorts_a_value) and any(ref == shown for ref, _ in tests)

    @property
    def form(self) -> str:
        shown, tests = self.parts()

        def written(ref: Ref) -> str:
            return f"TRANSITIVE({ref})" if self.is_at_any_depth and ref.steps and ref.is_thing else str(ref)

        is_repeated = not shown.is_thing and (self.root or not self.trail.start.terms or len(shown.steps) > 1)
        if shown.kind is Kind.NUMBER and tests and not holds_dates(shown.steps[-1].field):
            is_repeated = False  # Two amounts that happen to be equal are still two.
        where = " AND ".join(f"{written(ref)} = {in_quotes(text)}" for ref, text in tests)
        column = f"{shown}@{self.language}" if self.language else written(shown)
        form = f"SELECT {'DISTINCT ' if is_repeated else ''}{column} FROM {shown.start.name}"
        return f"{form} WHERE {where}" if where else form


def named_table(table: Table) -> Table:
    view = table.view
    keys = table.members.intersection(view.entries)
    keys = keys.difference(STRUCTURE_KINDS) or keys
    covering = view.covering(keys)
    return covering if covering and view.table_of(keys).is_within(covering) else view.everything


def _nodes(trail: Trail, known: int, ref: Ref) -> list[Ref]:
    """A ref for each node of the trail, given that of one."""
    nodes = [ref]
    for hop in reversed(trail.hops[:known]):
        back = nodes[0].table.field_for(hop.field.iri, is_inverse=not hop.field.is_inverse)
        nodes.insert(0, nodes[0].then(back))
    for hop in trail.hops[known:]:
        nodes.append(
            nodes[-1].then(nodes[-1].table.field_for(hop.field.iri, is_inverse=hop.field.is_inverse))
        )
    return nodes


def path_back(trail: Trail, end: Ref) -> Ref:
    """From where a trail ends to the thing, or the value, that it starts at."""
    nodes = _nodes(trail, len(trail.hops), end)
    return next(_tests(trail, nodes, len(trail.hops)))[0]


def _tests(trail: Trail, nodes: Sequence[Ref], root: int) -> Iterator[tuple[Ref, str]]:
    start = trail.start
    if start.terms:
        ref = nodes[0].then(nodes[0].table.field_for(start.field.iri)) if start.field else nodes[0]
        yield ref, text_for(start)
    for number, hop in enumerate(trail.hops, start=1):
        node = nodes[number]
        if hop.category:
            yield node.then(node.table.field_for(hop.category.link.iri)), hop.category.label
        elif hop.is_narrowed and hop.table and number != root:
            yield node.then(hop.table.view.typing), hop.table.name


def text_for(match: Match) -> str:
    """How a form names it: by its label, or as the question does if that label is long or one of several."""
    label = match.labels[0]
    is_plain = len(set(match.labels)) == 1 and len(label) <= len(match.phrase) + 12 and len(label) < 70
    return label if is_plain and label == " ".join(label.split()) else match.phrase


def may_repeat(trail: Trail) -> bool:
    end = trail.tables[-1]
    is_one_link = len(trail.hops) == 1 and bool(trail.start.terms)
    if is_one_link and trail.start.field:  # A code names one thing, as a name does.
        is_one_link = trail.start.holders == 1 and not trail.hops[0].field.is_inverse
    if is_one_link and not is_one_triple(trail.start.table.view, trail.hops[0].field):
        return False
    return is_one_link and end is not None and bool(end.members & trail.start.table.members)
