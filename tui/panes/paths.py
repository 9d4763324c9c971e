"""A node's links in both directions, and the walk that led to it."""

from collections.abc import Iterator, Sequence

from grounding.figures import Basis, show_count
from grounding.paths.model import Group, Node, Usage, Value
from grounding.schema.model import Target
from grounding.terms import Term
from grounding.text import counted, one_line
from grounding.vocabulary import RDF_TYPE
from tui.model.driver import Driver
from tui.model.state import Visit
from tui.panes.base import TERM_KEYS, Pane
from tui.widgets.rows import Row, Span, column, iri_span, message, term_span, width_of, wrapped

_FOLDED_VALUES = 3
_TRAIL_LENGTH = 3
_MAX_VALUE = 5_000


class PathsPane(Pane):
    NAME = "paths"
    KEYS = (*TERM_KEYS, "back", "forward")

    def __init__(self, driver: Driver) -> None:
        super().__init__(driver)
        self._shown: Visit | None = None
        self._cursors: dict[Term, str] = {}

    def rows(self, width: int) -> list[Row]:
        visit, opening = self.state.visit, self.state.passing.opening
        if opening:
            return wrapped([Span("Opening ", "muted"), term_span(opening, self.state.prefixes, {})], width)
        if visit is None:
            how = f"enter, {self.key('open')} or a double click"
            return message(f"Open an IRI from any pane ({how}) to see its links in both directions.", width)
        rows = [self._trail()]
        if not visit.term.is_iri and len(visit.term.value) > width // 2:
            rows += wrapped([Span(one_line(visit.term.value, _MAX_VALUE), "literal")], width, key="value")
        if visit.node is None:
            return rows + message(visit.error, width, "error")
        node = visit.node
        if node.partial:
            rows += message(f"Partial: {node.partial}.", width, "warning")
        rows += self._groups(node, node.groups, node.term.value[:200], 0, width)
        if node.usage:
            rows += self._usage(node, node.usage, width)
        elif not node.groups:
            rows += message("No triple of the selected sources mentions it.", width)
        return rows

    def subtitle(self) -> str:
        node = self.state.visit.node if self.state.visit else None
        if node is None or self.state.passing.opening:
            return ""
        sides = [[group for group in node.groups if group.incoming is side] for side in (False, True)]
        basis: Basis = "partial" if node.partial else "exact"
        out, into = (show_count(sum(group.count for group in side), basis) for side in sides)
        return f"{out} out · {into} in"

    def show(self) -> None:
        if self._shown and self.list.row:
            self._cursors[self._shown.term] = self.list.row.key
        super().show()
        visit = None if self.state.passing.opening else self.state.visit
        if visit and visit is not self._shown:
            first_link = next((row.key for row in self.list.rows[1:] if row.key), "")
            self.list.rebuild(cursor_key=self._cursors.get(visit.term, first_link))
        self._shown = visit

    def action_more(self, index: int) -> None:
        if self.state.visit and self.state.visit.node:
            self.driver.load_more(self.state.visit.node.groups[index])

    def _trail(self) -> Row:
        trail = self.state.trail
        spans = [Span("… › ", "muted")] if len(trail) > _TRAIL_LENGTH else []
        for visit in trail[-_TRAIL_LENGTH:]:
            role = "title" if visit is trail[-1] else "muted"
            name = term_span(visit.term, self.state.prefixes, visit.node.labels if visit.node else {})
            spans += [name._replace(role=role), Span(" › ", "muted")]
        return Row(spans[:-1], key="trail", first_stop=_TRAIL_LENGTH)

    def _groups(
        self, node: Node, groups: Sequence[Group], key: str, indent: int, width: int
    ) -> Iterator[Row]:
        names = [self._property(group.property) for group in groups]
        name_width = min(max((width_of([name]) for name in names), default=0), (width - indent) * 2 // 5)
        for index, (group, name) in enumerate(zip(groups, names, strict=True)):
            group_key = f"{key} {'←' if group.incoming else '→'} {group.property}"
            arrow = Span("← ", "warning") if group.incoming else Span("→ ", "muted")
            head = [arrow, *column(name, name_width), Span("  ")]
            yield from self._group(node, group, index, head, group_key, indent, width)

    def _group(
        self, node: Node, group: Group, index: int, head: list[Span], key: str, indent: int, width: int
    ) -> Iterator[Row]:
        folds = len(group.values) > _FOLDED_VALUES + 1
        is_open = not folds or self.state.is_open(self.NAME, key)
        values = group.values if is_open else group.values[:_FOLDED_VALUES]
        total = show_count(group.count, group.basis)
        count = [Span(total, "muted")] if total != "1" else []
        under = indent + width_of(head)
        if not values:
            yield Row(head, count, f"{key} head", indent)
        for number, value in enumerate(values):
            span = self._value(node, group, value)
            if number:
                yield Row([span], key=f"{key} {number}", indent=under)
            else:
                yield Row([*head, span], count, f"{key} 0", indent, first_stop=1)
            yield from self._groups(node, value.groups, f"{key} {number}", indent + 3, width)
        if is_open and group.next_offset is not None:
            more = Span(f"Load more ({len(values):,} of {total} shown)", "accent", action=f"more({index})")
            yield Row([more], key=f"{key} {len(values)}", indent=under)
        if folds:
            rest = "fewer" if is_open else f"{show_count(group.count - len(values), group.basis)} more"
            yield Row([Span(rest, "muted")], key=key, indent=under, fold=is_open)

    def _property(self, value: str) -> Span:
        known = self.state.summary.properties if self.state.summary else []
        label = next((entry.label for entry in known if entry.iri == value), "")
        return iri_span(value, self.state.prefixes, "property", label)

    def _value(self, node: Node, group: Group, value: Value) -> Span:
        if value.term.kind == "bnode":
            return Span("blank node", "muted", is_cell=True)
        is_class = group.property == RDF_TYPE and not group.incoming
        return term_span(value.term, self.state.prefixes, node.labels, "class" if is_class else "entity")

    def _usage(self, node: Node, usage: Usage, width: int) -> Iterator[Row]:
        prefixes = self.state.prefixes

        def named(targets: list[Target]) -> list[Span]:
            spans = [
                iri_span(t.iri, prefixes, "class") if t.iri else Span("untyped", "muted") for t in targets
            ]
            return [part for span in spans for part in (Span(", ", "muted"), span)][1:]

        extent = "all" if usage.basis == "exact" else "a sample of"
        yield from message(f"Used as a property, in {extent} {counted(usage.sampled, 'triple')}:", width)
        yield from wrapped(
            [*named(usage.subjects), Span(" → ", "muted"), *named(usage.objects)], width, 2, "usage"
        )
        for number, pair in enumerate(usage.examples):
            subject, value = (term_span(term, prefixes, node.labels) for term in pair)
            yield Row([subject, Span(" → ", "muted"), value], key=f"example {number}", indent=2)
