"""The list behind every pane. It draws only the rows in view, and every term in it is live.

It takes the place of `DataTable` and `Tree`, and never reads text as markup.
"""

from collections.abc import Callable, Iterable, Sequence

from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from triplescope.grounding.model.terms import Term
from triplescope.tui.keys import Action, Group, bindings
from triplescope.tui.widgets.paint import look, paint, span_at
from triplescope.workspace.rows import Row, Span, lay_out, width_of

_STRIPS_KEPT = 400
_ROWS_TOLD_APART = 1_000
LIST_ACTIONS = Group(
    "In a list",
    140,
    Action("up", "up,k", "", "Move up", "move(-1)"),
    Action("down", "down,j", "", "Move down", "move(1)"),
    Action("left", "left,h", "", "Move left, or fold", "sideways(-1)"),
    Action("right", "right,l", "", "Unfold, or move right", "sideways(1)"),
    Action("page_up", "pageup", "", "Move up a page", "page(-1)"),
    Action("page_down", "pagedown", "", "Move down a page", "page(1)"),
    Action("top", "home", "", "Move to the top", "end(-1)"),
    Action("bottom", "end", "", "Move to the bottom", "end(1)"),
    Action(
        "choose", "enter", "Choose", "Unfold a row, open an IRI, or use only this source or graph", "choose"
    ),
    Action("toggle", "space", "Toggle", "Fold or unfold; select or drop a source or graph", "flip"),
)


class TermList(ScrollView, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    BINDINGS = bindings(LIST_ACTIONS)

    class Moved(Message):
        pass

    class Chosen(Message):
        """Enter on a row that neither folds nor has an action, or a double click."""

    class Flipped(Message):
        """Space, or a click on the row's marker."""

        def __init__(self, row: Row) -> None:
            super().__init__()
            self.row = row

    class HeaderClicked(Message):
        def __init__(self, column: int) -> None:
            super().__init__()
            self.column = column

    def __init__(self, build: Callable[[int], Sequence[Row]], *, follows_end: bool = False) -> None:
        """`build` makes the rows for a width. Rows without a key take no cursor."""
        super().__init__()
        self._build = build
        self._follows_end = follows_end
        self.is_following = follows_end
        """Keeps the end in view as rows arrive, until the user turns to an earlier one."""
        self.rows: Sequence[Row] = ()
        self._names: set[str] = set()
        """What a name that is cut must still differ from."""
        self.cursor = 0
        self._stop: int | None = None
        self._strips: dict[int, tuple[Row, Strip]] = {}
        self._strips_for: object = None
        self._base = Style()  # A click asks for a line, even before the first frame.
        self._scroll_at_press = 0
        self.header: Row | None = None
        self.min_width = 0
        self.rests_cursor = False
        """Whether to show the cursor while another widget, which steers this one, has the focus."""

    @property
    def row(self) -> Row | None:
        row = self.rows[self.cursor] if self.cursor < len(self.rows) else None
        return row if row and row.key else None

    @property
    def span(self) -> Span | None:
        spans = self._spans(self.row) if self.row else []
        index = self._marked(spans)
        return spans[index] if index >= 0 else None

    @property
    def term(self) -> Term | None:
        return self.span.term if self.span else None

    @property
    def column(self) -> int:
        return self._place(len(self._stops(self._spans(self.row)))) if self.row else 0

    @property
    def _top(self) -> int:
        return 1 if self.header else 0

    @property
    def _width(self) -> int:
        return max(self.scrollable_content_region.width, self.min_width)

    def rebuild(self, *, cursor_key: str | None = None, keeps_column: bool = False) -> None:
        """Draw the rows anew. The cursor stays on its row, or goes to `cursor_key`, or else to the top."""
        old, drawn = self.row, self._drawn
        # A hidden list has no width yet; it is built again when it is shown.
        self.rows = self._build(self.scrollable_content_region.width or 80)
        listed = self.rows[:_ROWS_TOLD_APART] if isinstance(self.rows, list) else ()  # A table does its own.
        self._names = {span.text for row in listed for span in row.spans if span.shrinks and span.term}
        self.virtual_size = Size(self.min_width, len(self.rows) + self._top)
        if cursor_key is not None:
            self.cursor, self._stop = self._find(cursor_key, 0), self._stop if keeps_column else None
            self.scroll_to(0, 0, animate=False, immediate=True)
            self._reveal()
        elif self.is_following:
            self.cursor = self._first_live(reversed(range(len(self.rows)))) or 0
            # At once, which spares a second frame; and again in case the layout changes.
            self.scroll_to(y=self.max_scroll_y, animate=False, immediate=True)
            self.call_after_refresh(self.scroll_end, animate=False, immediate=True, x_axis=False)
        elif not (old and self.row and self.row.key == old.key):
            self.cursor = self._find(old.key if old else "", self.cursor if old else 0)
        if self._drawn != drawn:
            self.refresh()
        self.post_message(self.Moved())

    def go_to_column(self, column: int) -> None:
        self._stop = column
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    @property
    def _drawn(self) -> object:
        return self.rows, self.header, self.cursor, self._stop

    def on_resize(self) -> None:
        self.rebuild()
        if not self.is_following:
            self._reveal()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value < min(old_value, self.max_scroll_y):
            self.is_following = False
        elif new_value > old_value and new_value >= self.max_scroll_y and not self.has_focus:
            self.is_following = self._follows_end

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # Costly, so not worked out for each line.
        setting = (
            self._base,
            look(self).role_styles,
            self._width,
            self.scrollable_content_region,
            self.scroll_x,
        )
        if setting != self._strips_for or len(self._strips) > _STRIPS_KEPT:
            self._strips_for, self._strips = setting, {}
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        x, width = self.scroll_offset.x, self.scrollable_content_region.width
        index = y - self._top + self.scroll_offset.y
        if self.header and y == 0:
            strip = paint(self, self._base, self._spans(self.header), "resting")
        elif index >= len(self.rows):
            return Strip.blank(width, self._base)
        elif index == self.cursor and self.row and (self.has_focus or self.rests_cursor):
            spans = self._spans(self.row)
            strip = paint(self, self._base, spans, "cursor", self._marked(spans))
        else:
            return self._plain(self.rows[index], x, width)
        return strip.crop_extend(x, x + width, self._base)

    def _plain(self, row: Row, x: int, width: int) -> Strip:
        """Draws a row, from a cache if it can: most are the same from one frame to the next."""
        if (kept := self._strips.get(id(row))) is None:
            strip = paint(self, self._base, self._spans(row)).crop_extend(x, x + width, self._base)
            kept = self._strips[id(row)] = row, strip  # Holding the row keeps its id its own.
        return kept[1]

    def action_move(self, rows: int) -> None:
        step = 1 if rows > 0 else -1
        wanted = max(0, min(self.cursor + rows, len(self.rows) - 1))
        onward = range(wanted, len(self.rows) if step > 0 else -1, step) if self.rows else range(0)
        found = self._first_live(onward)
        if found is None or found == self.cursor:
            self.scroll_relative(y=rows, animate=False)  # Text without a cursor can still be read.
            found = self._first_live(range(wanted, self.cursor, -step)) if self.rows else None
        if found is not None and found != self.cursor:
            self._go(found, self._stop if self.header else None)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height - 2, 1))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self.rows))

    def action_sideways(self, direction: int) -> None:
        if (row := self.row) is None:
            return
        stops = self._stops(self._spans(row))
        place = self._place(len(stops)) + direction
        if direction > 0 and row.fold is False:
            self.action_flip()
        elif 0 <= place < len(stops):
            self._go(self.cursor, place)
        elif direction < 0 and row.fold:
            self.action_flip()
        elif direction < 0 and row.indent:
            above = (i for i in range(self.cursor, -1, -1) if self.rows[i].indent < row.indent)
            parent = self._first_live(above)
            self._go(self.cursor if parent is None else parent, None)

    def action_flip(self) -> None:
        if self.row:
            self.post_message(self.Flipped(self.row))

    async def action_choose(self) -> None:
        row, span = self.row, self.span
        if span and span.action:
            await self.app.run_action(span.action, self.parent)
        elif row and row.fold is not None and not self._stop:
            self.action_flip()
        elif row:
            self.post_message(self.Chosen())

    def on_mouse_down(self) -> None:
        """The press brings the focus, which can change the rows and scroll them before the click arrives."""
        self._scroll_at_press = self.scroll_offset.y

    async def on_click(self, event: events.Click) -> None:
        event.stop()
        offset = event.get_content_offset(self)
        if offset is None:
            return
        if self.header and offset.y < self._top:
            spans = self._spans(self.header)
            if (title := span_at(spans, offset.x + self.scroll_offset.x)) in (titles := self._stops(spans)):
                self.post_message(self.HeaderClicked(titles.index(title)))
            return
        index, x = offset.y - self._top + self._scroll_at_press, offset.x + self.scroll_offset.x
        if index >= len(self.rows) or not (row := self.rows[index]).key:
            return
        spans = self._spans(row)
        stops, clicked = self._stops(spans), span_at(spans, x)
        self._go(index, stops.index(clicked) if clicked in stops else None)
        if clicked is not None and spans[clicked].action:
            if event.chain == 1:
                await self.action_choose()
        elif row.fold is not None and (x < row.indent + 2 or not stops):
            if event.chain == 1 or x < row.indent + 2:  # A double click on a heading must not undo itself.
                self.action_flip()
        elif event.chain == 2:
            self.post_message(self.Chosen())

    def _spans(self, row: Row) -> list[Span]:
        return lay_out(row, self._width, self._names)

    def _stops(self, spans: Sequence[Span]) -> list[int]:
        return [index for index, span in enumerate(spans) if span.is_stop]

    def _place(self, stops: int) -> int:
        wanted = self._stop if self._stop is not None else self.row.first_stop if self.row else 0
        return min(wanted, stops - 1)

    def _marked(self, spans: Sequence[Span]) -> int:
        stops = self._stops(spans)
        return stops[self._place(len(stops))] if stops else -1

    def _first_live(self, indexes: Iterable[int]) -> int | None:
        return next((index for index in indexes if self.rows[index].key), None)

    def _find(self, key: str, otherwise: int) -> int:
        same = (index for index, row in enumerate(self.rows) if row.key == key) if key else iter(())
        start = min(otherwise, max(len(self.rows) - 1, 0))
        found = next(same, None)
        return found if found is not None else self._first_live(range(start, len(self.rows))) or 0

    def _go(self, index: int, stop: int | None) -> None:
        self.cursor, self._stop = index, stop
        self.is_following = self._follows_end and index == len(self.rows) - 1
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def _reveal(self) -> None:
        if self.row:
            spans = self._spans(self.row)
            marked = max(self._marked(spans), 0)
            region = Region(
                width_of(spans[:marked]), self.cursor, width_of([spans[marked]]) + 1, 1 + self._top
            )
            self.scroll_to_region(region, animate=False, immediate=True, x_axis=bool(self.min_width))
