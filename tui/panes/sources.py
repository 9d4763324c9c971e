"""The source catalog."""

from collections.abc import Iterator

from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.model.spec import Status
from triplescope.sessions.events import SourceInfo
from triplescope.tui.controller.base import Controller
from triplescope.tui.panes.base import Pane
from triplescope.workspace.rows import WIDE, Row, Span, iri_span, message, with_aside

_SOURCE = "source "


class SourcesPane(Pane):
    NAME = "sources"
    KEYS = ("choose", "toggle", "add_source", "remove_source", "reload_source", "card")

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._graphs: dict[str, tuple[str, str]] = {}
        """The source and graph of each graph's row."""

    @property
    def source_name(self) -> str | None:
        """The source under the cursor."""
        row = self.list.row
        return row.key.removeprefix(_SOURCE) if row and row.key.startswith(_SOURCE) else None

    @property
    def _selected(self) -> list[str]:
        return [source.name for source in self.state.selected]

    def rows(self, width: int) -> list[Row]:
        listed = self.state.transient.catalog or self.state.selected
        rows = [] if listed else message("The catalog is empty.", width)
        self._graphs = {}
        for source in listed:
            status = self.state.statuses.get(source.name, Status("idle"))
            rows.append(self._row(source, status, width))
            if status.error and (width >= WIDE or source.name not in self._selected):
                rows += message(status.error, width, "error", indent=4)
            rows += self._details(source, status, width)
        rows += (
            Row([Span(progress.drawn(max(width - 20, 4)), "warning")])
            for progress in self.state.transient.progress.values()
        )
        if self.controller.is_live:
            rows.append(
                Row([Span("+ Add a file or endpoint", "accent", action="screen.add_source")], key="add")
            )
        return rows

    def subtitle(self) -> str:
        if any(source.kind == "demo" for source in self.state.selected):
            return "synthetic demo data"
        return f"{counted(len(self._selected), 'source')} as one graph" if len(self._selected) > 1 else ""

    def choose(self) -> None:
        if name := self.source_name:
            self.controller.select([name])
        elif self.list.row and self.list.row.key in self._graphs:
            self.controller.select_graph(*self._graphs[self.list.row.key], alone=True)

    def flip(self, row: Row) -> None:
        if row.fold is None:
            self.action_tick()
        else:
            super().flip(row)

    def action_tick(self) -> None:
        if self.list.row and self.list.row.key in self._graphs:
            self.controller.select_graph(*self._graphs[self.list.row.key], alone=False)
        elif name := self.source_name:
            others = [other for other in self._selected if other != name]
            self.controller.select(others if name in self._selected else [*others, name])

    def _details(self, source: SourceInfo, status: Status, width: int) -> Iterator[Row]:
        if details := status.details():
            key = f"about {source.name}"
            is_open = self.state.is_open(self.NAME, key, width >= WIDE)
            brief = [
                text
                for what, text in details
                if what in ("engine", "latency") and status.traits and status.traits.engine
            ]
            title = Span(one_line(" · ".join(brief) or "About the endpoint"), "muted", shrinks=True)
            yield Row([title], key=key, indent=2, fold=is_open)
            for what, text in details if is_open else ():
                spans = [Span(f"{what:<12}", "muted"), Span(one_line(text), shrinks=True)]
                yield Row(spans, key=f"{key} {what}", indent=4, hint=f"{what}: {text}")
        if not status.graphs:
            return
        key = f"graphs {source.name}"
        is_open = self.state.is_open(self.NAME, key, bool(source.graphs))
        chosen = f"{len(source.graphs)} of " if source.graphs else ""
        yield Row(
            [Span(chosen + counted(len(status.graphs), "named graph"), "muted")],
            key=key,
            indent=2,
            fold=is_open,
        )
        for graph in status.graphs if is_open else ():
            is_used = graph.iri in source.graphs
            box = Span("[x]" if is_used else "[ ]", "accent" if is_used else "muted", action="tick")
            size = [] if graph.triples is None else [Span(f"{graph.triples:,}", "muted")]
            self._graphs[f"{key} {graph.iri}"] = source.name, graph.iri
            name = iri_span(graph.iri, self.state.prefixes, "entity")
            yield Row([box, Span(" "), name], size, f"{key} {graph.iri}", indent=4, first_stop=1)

    def _row(self, source: SourceInfo, status: Status, width: int) -> Row:
        chosen = source.name in self._selected
        name = Span(one_line(source.name), "title" if chosen else "text", shrinks=True, is_cell=True)
        spans = [
            Span("[x]" if chosen else "[ ]", "accent" if chosen else "muted", action="tick"),
            Span(" "),
            *with_aside(name, source.description or source.location, width, at=16),
        ]
        tail = {
            "idle": [Span(one_line(source.kind), "muted"), Span(" ○", "muted")],
            "loading": [Span("loading ◌", "warning")],
            "ready": [Span(status.size), Span(" ●", "success")],
            "failed": [Span("failed ✗", "error")],
        }[status.state]
        size = f"{status.size_in_words} ({status.basis})" if status.state == "ready" else ""
        hint = " · ".join(filter(None, (status.error or source.location, size, source.description)))
        return Row(spans, tail, key=_SOURCE + source.name, first_stop=1, hint=hint)
