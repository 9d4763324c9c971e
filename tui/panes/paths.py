"""A node's links in both directions, the walk that led to it, and the routes between two terms."""

from collections.abc import Awaitable, Iterator, Sequence
from itertools import chain

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import Basis, counted, file_and_line, one_line, show_count
from triplescope.grounding.model.paths import Group, Hop, Node, Route, Tick, Usage, Value
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.summary import Summary, Target
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import DEFINITIONS, REPLACED_BY
from triplescope.grounding.paths.blank_nodes import MAX_DEPTH
from triplescope.grounding.paths.describe import Stop, path_query, route_query
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.reports import find_lines
from triplescope.tui.external_editor import edit_source
from triplescope.tui.keys import Group as ActionGroup
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import TERM_KEYS, Pane
from triplescope.tui.panes.routes import RouteRows, tick_box
from triplescope.workspace.rows import (
    Row,
    Span,
    clipped_in_middle,
    column,
    iri_span,
    message,
    term_span,
    width_of,
    wrapped,
)
from triplescope.workspace.session_state import Visit

_FOLDED_VALUES = 3
_TRAIL_LENGTH = 3
_MAX_VALUE = 5_000
_MAX_KEY = 2_000
_MAX_DEFINITION = 600
_ROOM_FOR_FILE = 55
_LINES_JOB = "lines"
_PATHS = ActionGroup("Paths", 100, live_only=True)


class PathsPane(Pane):
    NAME = "paths"
    KEYS = ("open", "tick", "path_query", "back", "forward", "find_lines", "edit_line", *TERM_KEYS[1:])

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._shown: Visit | None = None
        self._cursors: dict[tuple[Term, str], str] = {}
        self._hops: dict[str, list[Hop]] = {}
        """By row: the links that lead to its value."""
        self._ticks: dict[str, Tick] = {}
        """By row: what ticking it would set."""
        self._routes: dict[str, Route] = {}
        self._values: dict[str, Value] = {}
        """By row."""

    @property
    def tickable(self) -> Tick | None:
        return self._ticks.get(self.list.row.key) if self.list.row else None

    @property
    def has_path(self) -> bool:
        visit = self.state.visit
        return bool(visit and (visit.node or self._routes) and not self.state.transient.opening)

    @property
    def value(self) -> Value | None:
        """The one under the cursor."""
        return self._values.get(self.list.row.key) if self.list.row else None

    @property
    def has_files(self) -> bool:
        return any(source.kind != "endpoint" for source in self.state.selected)

    def via(self, term: Term) -> list[Hop]:
        """How the open node leads to `term`, if that is the value under the cursor."""
        hops = self._hops.get(self.list.row.key, []) if self.list.row else []
        return hops if hops and hops[-1].node == term.value[:_MAX_KEY] else []

    def sparql(self) -> str:

        state, visit = self.state, self.state.visit
        assert visit is not None
        summary = state.summary or Summary()
        writer, labels = QueryWriter(summary, state.prefixes), summary.labels()
        if visit.routes:
            route = self._routes.get(self.list.row.key if self.list.row else "") or visit.routes.routes[0]
            return route_query(visit.routes, route, state.ticks, writer, labels)
        first, *rest = state.trail
        stops = [Stop(first.term.value[:_MAX_KEY], None)]
        for step in rest:
            classes = (
                v.term.value
                for g in (step.node.groups if step.node else ())
                if g.property in summary.typing and not g.incoming
                for v in g.values
            )
            noun = next(classes, "") if step.via[-1].incoming else ""
            stops += (Stop(hop.node, hop, noun=noun if hop.node else "") for hop in step.via)
        return path_query(stops, {0: first.term}, state.ticks, writer, labels)

    @_PATHS.action(
        "back", "b,backspace", "Back", "Go back to the node before", when=lambda pane: pane.state.position > 0
    )
    def back(self) -> None:
        self.live.move_in_history(-1)
        self.host.go_to(self.NAME)

    @_PATHS.action(
        "forward",
        "f",
        "Forward",
        "Go forward again",
        when=lambda pane: pane.state.position + 1 < len(pane.state.visits),
    )
    def forward(self) -> None:
        self.live.move_in_history(1)
        self.host.go_to(self.NAME)

    @_PATHS.action(
        "route",
        "t,ctrl+t",
        "Route",
        "Find routes from the node in Paths to this IRI",
        when=lambda pane: pane.state.visit and pane.state.visit.term.is_iri and pane.host.pane.is_on_iri,
    )
    def find_routes(self) -> None:
        if (visit := self.state.visit) and (term := self.host.pane.term):
            self.live.find_routes(visit.term.value, term.value)
            self.host.go_to(self.NAME)

    @_PATHS.action(
        "tick",
        "x",
        "Tick",
        "Tick a property, to add it to the path's query",
        when=lambda pane: pane.is_current and pane.tickable,
    )
    def action_tick(self) -> None:
        if tick := self.tickable:
            self.live.tick(*tick)

    @_PATHS.action(
        "path_query",
        "s",
        "SPARQL",
        "Open the walked or found path as a query",
        when=lambda pane: pane.is_current and pane.has_path,
    )
    def open_as_query(self) -> None:
        self.host.run_in_editor(self.sparql())

    @_PATHS.action(
        "find_lines",
        "w",
        "Where",
        "Show the file and line of each link",
        when=lambda pane: pane.is_current and pane.has_files and pane.value,
    )
    def find_lines(self) -> None:
        self._start(self._find_lines())

    async def _find_lines(self) -> None:
        if await find_lines(self.controller, self.live.workspace):
            self.show()
            if self.value and self.value.file:  # The pane may have no room for the whole of it.
                self.notify(file_and_line(self.value.file, self.value.line), markup=False)

    @_PATHS.action(
        "edit_line",
        "e",
        "Edit",
        "Open your editor at this link's line",
        when=lambda pane: pane.is_current and pane.has_files and pane.value,
    )
    def edit_line(self) -> None:
        self._start(self._edit(self.list.row.key if self.list.row else ""))

    async def _edit(self, key: str) -> None:
        # The lines are looked up anew, as the file may have been edited since they were shown.
        if not await find_lines(self.controller, self.live.workspace):
            return
        self.show()
        value = self._values.get(key)
        if not (value and value.file):
            raise BadInput("No file has this triple now. Reload the source.")
        edit_source(self.app, value.file, value.line)
        if await self.live.workspace.source.changed_files():
            self.live.reload_source(self.state.selected[0].name)
            await find_lines(self.controller, self.live.workspace, reads_again=True)

    def _start(self, work: Awaitable[object]) -> None:
        async def job() -> None:
            try:
                await work
            except GroundingError as error:
                self.controller.on_notice(str(error), "error")
            self.call_later(self.show)

        self.controller.jobs.start(_LINES_JOB, job())
        self.show()

    def flip(self, row: Row) -> None:
        if row.fold is None:
            self.action_tick()
        else:
            super().flip(row)

    @property
    def demand(self) -> Demand:
        return Demand(is_idle=not (self.state.visit or self.state.transient.opening))

    def rows(self, width: int) -> list[Row]:
        visit, opening = self.state.visit, self.state.transient.opening
        self._hops, self._ticks, self._routes, self._values = {}, {}, {}, {}
        if opening:
            return wrapped([Span("Opening ", "muted"), term_span(opening, self.state.prefixes, {})], width)
        if visit is None:
            how = f"enter, {self.key('open', typing=True)} or a double click"
            return message(f"Open an IRI from any pane ({how}) to see its links in both directions.", width)
        if visit.goal:
            drawn = RouteRows(visit, self.state, width)
            self._ticks, self._routes = drawn.ticks, drawn.routes
            return drawn.rows
        rows = [self._trail()]
        if not visit.term.is_iri and len(visit.term.value) > width // 2:
            rows += wrapped([Span(one_line(visit.term.value, _MAX_VALUE), "literal")], width, key="value")
        if visit.node is None:
            return rows + message(visit.error, width, "error")
        node = visit.node
        if node.partial:
            rows += message(f"Partial: {node.partial}.", width, "warning")
        rows += self._lead(node, width)
        rows += self._groups(node, node.readable_groups, node.term.value[:_MAX_KEY], [], width)
        rows += (*self._mentions(node, width), *self._graph_content(node, width))
        if node.usage:
            rows += self._usage(node, node.usage, width)
        elif not (node.groups or node.graph):
            rows += message("No triple of the selected sources mentions it.", width)
        return rows

    def subtitle(self) -> str:
        node = self.state.visit.node if self.state.visit else None
        if self.state.visit and self.state.visit.routes and not self.state.transient.opening:
            return counted(len(self.state.visit.routes.routes), "route")
        if node is None or self.state.transient.opening:
            return ""
        if self.controller.jobs.running(_LINES_JOB):
            return "finding the lines…"
        sides = [[group for group in node.groups if group.incoming is side] for side in (False, True)]
        basis: Basis = "partial" if node.partial else "exact"
        out, into = (show_count(sum(group.count for group in side), basis) for side in sides)
        return f"{out} out · {into} in"

    def show(self) -> None:
        if self._shown and self.list.row:
            self._cursors[self._shown.term, self._shown.goal] = self.list.row.key
        super().show()
        visit = None if self.state.transient.opening else self.state.visit
        if visit and visit is not self._shown:
            first_link = next((row.key for row in self.list.rows[1:] if row.key), "")
            self.list.rebuild(cursor_key=self._cursors.get((visit.term, visit.goal), first_link))
        self._shown = visit

    def action_more(self, index: int) -> None:
        if self.state.visit and self.state.visit.node:
            self.live.load_more(self.state.visit.node.groups[index])

    def _lead(self, node: Node, width: int) -> Iterator[Row]:
        """What a reader wants of a term first: whether it still holds, and what it means."""
        if node.is_deprecated:
            successors = (self._spans(node, [" Use ", term, "."]) for term in node.values_of(REPLACED_BY))
            yield from wrapped([Span("Deprecated.", "warning"), *chain(*successors)], width, key="deprecated")
        if meaning := next(
            (term.value for term in node.values_of(DEFINITIONS) if term.kind == "literal"), ""
        ):
            yield from message(one_line(" ".join(meaning.split()), _MAX_DEFINITION), width, "text")

    def _spans(self, node: Node, parts: Sequence[Part]) -> list[Span]:
        return [
            Span(one_line(part), "muted")
            if isinstance(part, str)
            else term_span(part, self.state.prefixes, node.labels)
            for part in parts
        ]

    def _mentions(self, node: Node, width: int) -> Iterator[Row]:
        yield from message("Used in", width) if node.mentions else ()
        for number, one in enumerate(node.mentions):
            owner, *words = self._spans(node, [one.owner, " ", *one.words])
            yield from wrapped(
                [owner, Span(" "), self._property(one.property), *words], width, 2, f"mention {number}"
            )

    def _graph_content(self, node: Node, width: int) -> Iterator[Row]:
        if content := node.graph:
            noun = "triple" if content.count == 1 else "triples"
            text = f"A named graph of {show_count(content.count, content.basis)} {noun}"
            if content.count > len(content.triples) or content.basis != "exact":
                text += f"; the first {len(content.triples)}"
            yield from message(text, width)
            for number, (subject, link, value) in enumerate(content.triples):
                ends = self._spans(node, [subject, value])
                yield Row(
                    [ends[0], Span(" "), self._property(link.value), Span(" "), ends[1]],
                    key=f"triple {number}",
                    indent=2,
                )

    def _trail(self) -> Row:
        trail = self.state.trail
        spans = [Span("… › ", "muted")] if len(trail) > _TRAIL_LENGTH else []
        for visit in trail[-_TRAIL_LENGTH:]:
            role = "title" if visit is trail[-1] else "muted"
            name = term_span(visit.term, self.state.prefixes, visit.node.labels if visit.node else {})
            spans += [name._replace(role=role), Span(" › ", "muted")]
        return Row(spans[:-1], key="trail", first_stop=_TRAIL_LENGTH)

    def _groups(
        self, node: Node, groups: Sequence[Group], key: str, above: list[Hop], width: int
    ) -> Iterator[Row]:
        """`above` is the way to the blank node that these groups belong to."""
        names = [self._property(group.property) for group in groups]
        name_width = min(
            max((width_of([name]) for name in names), default=0), (width - 3 * len(above)) * 2 // 5
        )
        for group, name in zip(groups, names, strict=True):
            index = 0 if above else node.groups.index(group)
            group_key = f"{key} {'←' if group.incoming else '→'} {group.property}"
            tick = (node.term.value[:_MAX_KEY], group.property, group.incoming)
            box = [] if above else [tick_box(tick in self.state.ticks), Span(" ")]
            arrow = Span("← ", "warning") if group.incoming else Span("→ ", "muted")
            head = [*box, arrow, *column(name, name_width), Span("  ")]
            for row in self._group(node, group, index, head, group_key, above, width):
                self._ticks |= {} if above else {row.key: tick}
                yield row

    def _group(
        self, node: Node, group: Group, index: int, head: list[Span], key: str, above: list[Hop], width: int
    ) -> Iterator[Row]:
        indent = 3 * len(above) + 2 if above else 0
        folds = len(group.values) > _FOLDED_VALUES + 1
        is_open = not folds or self.state.is_open(self.NAME, key)
        values = group.values if is_open else group.values[:_FOLDED_VALUES]
        total = show_count(group.count, group.basis)
        count = [*self._crossing(group, width), *([Span(total, "muted")] if total != "1" else [])]
        under = indent + width_of(head)
        if not values:
            yield Row(head, count, f"{key} head", indent)
        for number, value in enumerate(values):
            place = _place_spans(value, width)
            self._values[f"{key} {number}"] = value
            lines = (
                wrapped(self._spans(node, value.words), width - width_of([*count, *place]) - 1, under)
                if value.words
                else []
            )
            leads_to = "" if value.term.kind == "bnode" else value.term.value[:_MAX_KEY]
            hops = self._hops[f"{key} {number}"] = [*above, Hop(group.property, group.incoming, leads_to)]
            spans = lines[0].spans if lines else [self._value(node, group, value, hops)]
            if only := _only_text(value):
                text = self._value(node, only, only.values[0], hops)
                self._hops[f"{key} {number}"] = [
                    *hops,
                    Hop(only.property, False, only.values[0].term.value[:_MAX_KEY]),
                ]
                # The value comes first, as a narrow pane cuts the end of the line.
                spans = [text, Span("  "), self._property(only.property)]
            if number:
                yield Row(spans, place, f"{key} {number}", under)
            else:
                yield Row(
                    [*head, *spans],
                    [*count, *place],
                    f"{key} 0",
                    indent,
                    first_stop=sum(part.is_stop for part in head),
                )
            yield from (
                Row(line.spans, key=f"{key} {number}:{n}", indent=under) for n, line in enumerate(lines[1:])
            )
            if not (lines or only):
                yield from self._groups(node, value.groups, f"{key} {number}", hops, width)
        if is_open and group.next_offset is not None:
            more = Span(f"Load more ({len(values):,} of {total} shown)", "accent", action=f"more({index})")
            yield Row([more], key=f"{key} {len(values)}", indent=under)
        if folds:
            rest = "fewer" if is_open else f"{show_count(group.count - len(values), group.basis)} more"
            yield Row([Span(rest, "muted")], key=key, indent=under, fold=is_open)

    def _crossing(self, group: Group, width: int) -> list[Span]:
        """The other sources that the property is known to join with."""
        others: dict[str, None] = {}
        for link in self.state.source_links or ():
            if link.term == group.property:
                others[link.source if group.incoming else link.target] = None
            elif link.target_term == group.property:
                others[link.source] = None
        return [Span(f"⇄ {one_line(', '.join(others), width // 4)}  ", "accent")] if others else []

    def _property(self, value: str) -> Span:
        known = self.state.summary.properties if self.state.summary else []
        label = next((entry.label for entry in known if entry.iri == value), "")
        node = self.state.visit.node if self.state.visit else None
        label = label or (node.labels.get(value, "") if node else "")
        return iri_span(value, self.state.prefixes, "property", label)

    def _value(self, node: Node, group: Group, value: Value, hops: Sequence[Hop]) -> Span:
        if value.term.kind == "bnode":
            was_read = not node.partial and len(hops) <= MAX_DEPTH and not any(hop.incoming for hop in hops)
            is_empty = was_read and not value.groups
            return Span("empty blank node" if is_empty else "blank node", "muted", is_cell=True)
        is_class = group.property in (self.state.summary or Summary()).typing and not group.incoming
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


def _only_text(value: Value) -> Group | None:
    """The group of a blank node that holds one literal and nothing else."""
    if value.words or len(value.groups) != 1:
        return None
    (group,) = value.groups
    is_one = group.count == len(group.values) == 1 and group.basis == "exact"
    return group if is_one and group.values[0].term.kind == "literal" else None


def _place_spans(value: Value, width: int) -> list[Span]:
    """Where a link is written, if that is known. A narrow pane has room only for the line."""
    if not value.file:
        return []
    name = clipped_in_middle(one_line(value.file.rpartition("/")[2]), width // 4)
    text = file_and_line(name, value.line) if width >= _ROOM_FOR_FILE or not value.line else f":{value.line}"
    return [Span(f" {text}", "muted")]
