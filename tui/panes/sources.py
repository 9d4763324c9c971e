"""The source catalog."""

from grounding.sources.connect import Status
from grounding.text import counted, one_line
from sessions.events import SourceInfo
from tui.panes.base import Pane
from tui.widgets.rows import WIDE, Row, Span, message, with_aside

_SOURCE = "source "


class SourcesPane(Pane):
    NAME = "sources"
    KEYS = ("choose", "toggle", "add_source", "remove_source", "reload_source")

    @property
    def source_name(self) -> str | None:
        """The source under the cursor."""
        row = self.list.row
        return row.key.removeprefix(_SOURCE) if row and row.key.startswith(_SOURCE) else None

    @property
    def _selected(self) -> list[str]:
        return [source.name for source in self.state.selected]

    def rows(self, width: int) -> list[Row]:
        listed = self.state.passing.catalog or self.state.selected
        rows = [] if listed else message("The catalog is empty.", width)
        for source in listed:
            status = self.state.statuses.get(source.name, Status("idle"))
            rows.append(self._row(source, status, width))
            if status.error and (width >= WIDE or source.name not in self._selected):
                rows += message(status.error, width, "error", indent=4)
        if self.driver.is_live:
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
            self.driver.select([name])

    def flip(self, row: Row) -> None:
        self.action_tick()

    def action_tick(self) -> None:
        if name := self.source_name:
            others = [other for other in self._selected if other != name]
            self.driver.select(others if name in self._selected else [*others, name])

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
