"""Text boxes: a plain one, one with completions, the SPARQL editor, and a one-line box."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from rich.text import Text
from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Edit, EditResult, Location

from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.completion import Option
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.sparql.lexer import tokens
from triplescope.grounding.sparql.tree import Problem
from triplescope.grounding.sparql.writer import declared_prefixes, iri_at, missing_declarations, write_into
from triplescope.tui.colors import editor_theme
from triplescope.tui.widgets.paint import look, paint
from triplescope.workspace.rows import ROLES, Row, Span, lay_out, width_of

_HEIGHT = 8
_MAX_WIDTH = 72


class Suggestions(Widget):
    ALLOW_SELECT = False

    def __init__(self, accept: Callable[[Option], None]) -> None:
        super().__init__()
        self._accept = accept
        self._options: Sequence[Option] = ()
        self._cursor = 0
        self.is_steered = False
        """The user has moved in the list, so enter means this and not a new line."""
        self.display = False

    def offer(self, options: Sequence[Option], under: Offset) -> None:
        self._options, self._cursor, self.is_steered = options, 0, False
        self.display = bool(options)
        if options and isinstance(self.parent, Widget):
            room = self.parent.content_region
            width = min(
                max(width_of([*row.spans, *row.tail]) for row in map(_row, options)) + 2,
                _MAX_WIDTH,
                room.width,
            )
            below, above = room.bottom - under.y - 1, under.y - room.y
            goes_below = below >= min(len(options), _HEIGHT, above)
            height = max(min(len(options), _HEIGHT, below if goes_below else above), 0)
            self.styles.width, self.styles.height = width, height
            self.styles.offset = (
                max(min(under.x - 1 - room.x, room.width - width), 0),
                above + 1 if goes_below else above - height,
            )
            self.refresh()

    def steer(self, rows: int) -> None:
        self._cursor, self.is_steered = (self._cursor + rows) % len(self._options), True
        self.refresh()

    def accept(self) -> None:
        self.display = False
        self._accept(self._options[self._cursor])

    @property
    def _top(self) -> int:
        return max(self._cursor - self.size.height + 1, 0)

    def render_line(self, y: int) -> Strip:
        place = self._top + y
        spans = lay_out(_row(self._options[place]), self.size.width) if place < len(self._options) else []
        strip = paint(self, self.rich_style, spans, "cursor" if place == self._cursor else "")
        return strip.adjust_cell_length(self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if self._top + event.y < len(self._options):
            self._cursor = self._top + event.y
            self.accept()


def _row(option: Option) -> Row:
    name = Span(one_line(option.text), option.role, shrinks=True)
    label = one_line(option.label)
    if option.role == "entity" and label:
        spans = [Span(label, "entity", shrinks=True)]
    else:
        is_news = label and label.replace(" ", "").lower() not in option.text.lower()
        spans = [name, *([Span(f"  {label}", "muted", shrinks=True)] if is_news else [])]
    return Row(spans, [Span(one_line(option.note), "muted", shrinks=True), Span(" ")], indent=1)


# Highlighting runs at every key press, so a pasted giant goes without.
MAX_HIGHLIGHTED = 50_000
MAX_CHECKED = 20_000
_LONGEST_HIGHLIGHTED_LINE = 2_000
"""Textual styles and divides the whole of a line again for each row that it wraps to."""
_CHECKED_AT_ONCE = 2_000
"""A longer text is checked, and its completions worked out, when the typing pauses."""
_PAUSE_SECONDS = 0.3
_UNSHOWABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def editable(text: str) -> str:
    """`text` with control characters as SPARQL escapes, which mean the same and are safe to draw."""
    return _UNSHOWABLE.sub(lambda found: f"\\u{ord(found[0]):04X}", re.sub(r"\r\n?", "\n", well_formed(text)))


def _toggled_comments(lines: list[str]) -> list[str]:
    used = [line for line in lines if line.strip()]
    if all(line.lstrip().startswith("#") for line in used):
        return [re.sub(r"# ?", "", line, count=1) for line in lines]
    margin = min(len(line) - len(line.lstrip()) for line in used)
    return [f"{line[:margin]}# {line[margin:]}" if line.strip() else line for line in lines]


Highlight = tuple[int, int, str]
"""A role between two columns, which count UTF-8 bytes."""


@lru_cache(maxsize=4_096)
def _highlights_of(text: str) -> list[list[Highlight]]:
    """The syntax highlights of each line."""
    rows: list[list[Highlight]] = [[]]
    column = position = 0
    for token in tokens(text):
        for piece, role in ((text[position : token.start], ""), (token.text, ROLES[token.kind])):
            for number, line in enumerate(piece.split("\n")):
                if number:
                    rows.append([])
                    column = 0
                end = column + len(line.encode())
                if role and line:
                    rows[-1].append((column, end, role))
                column = end
        position = token.end
    return rows


class TextBox(TextArea):
    """A box for several lines, in which undoing and pasting are safe."""

    def __init__(self, text: str = "", **options: Any) -> None:
        super().__init__(text, highlight_cursor_line=False, **options)
        self.cursor_blink = False

    def _replace_via_keyboard(self, insert: str, start: Location, end: Location) -> EditResult | None:
        return super()._replace_via_keyboard(editable(insert), start, end)

    def _recompute_cursor_offset(self) -> None:
        """Guards against Textual scrolling, during an undo, to a line that is gone."""
        self._cursor_offset = self.wrapped_document.location_to_offset(
            self.clamp_visitable(self.cursor_location)
        )

    def edit(self, edit: Edit) -> EditResult:
        """Edits, and keeps the cursor in view. Textual scrolls before counting a row that the edit adds."""
        rows, result = self.virtual_size.height, super().edit(edit)
        if self.virtual_size.height > rows:
            self.call_after_refresh(self.scroll_cursor_visible)
        return result

    def undo(self) -> None:
        if not self.read_only:
            super().undo()
            self._rewrap_and_refresh_virtual_size()  # Textual misses lines if several edits moved them.

    def redo(self) -> None:
        if not self.read_only:
            super().redo()
            self._rewrap_and_refresh_virtual_size()


class CompletingBox(TextBox):
    class Typed(Message):
        """The user has typed, so completions may be offered."""

        def __init__(self, *, is_asked: bool) -> None:
            super().__init__()
            self.is_asked = is_asked

    def __init__(self, **options: Any) -> None:
        self.suggestions: Suggestions | None = None
        self.wants_suggestions = False
        super().__init__(**options)

    def takes_key(self, event: events.Key) -> bool:
        """Whether a subclass has done all that the key means."""
        return False

    async def _on_key(self, event: events.Key) -> None:
        offered = self.suggestions if self.suggestions and self.suggestions.display else None
        if offered and event.key in ("up", "down"):
            offered.steer(1 if event.key == "down" else -1)
        elif offered and (event.key == "tab" or (event.key == "enter" and offered.is_steered)):
            offered.accept()
        elif not self.read_only and (event.is_printable or (offered and event.key == "backspace")):
            # Textual's own handler runs after this one, and the message after that.
            self.close_suggestions()
            self.wants_suggestions = True
            self.call_later(self._after_typing)
            return
        else:
            self.close_suggestions()
            if not ((offered and event.key == "escape") or self.takes_key(event)):
                return
        event.stop()
        event.prevent_default()

    def _after_typing(self) -> None:
        if self.wants_suggestions:
            self.post_message(self.Typed(is_asked=False))

    def on_blur(self) -> None:
        self.close_suggestions()

    def on_mouse_down(self) -> None:
        self.close_suggestions()

    def on_paste(self) -> None:
        self.close_suggestions()

    def ask_for_suggestions(self) -> None:
        self.wants_suggestions = True
        self.post_message(self.Typed(is_asked=True))

    def close_suggestions(self) -> None:
        self.wants_suggestions = False
        if self.suggestions:
            self.suggestions.display = False

    def replace_all(self, text: str) -> None:
        """Unlike `load_text`, this can be undone."""
        self.close_suggestions()
        self.history.checkpoint()
        self.replace(editable(text), (0, 0), self.document.end, maintain_selection_offset=False)
        self.history.checkpoint()


class Editor(CompletingBox):
    class Checked(Message):
        """The check of a long text has finished."""

    def __init__(self, check: Callable[[str], list[Problem]], *, read_only: bool) -> None:
        self._check = check
        self.problems: list[Problem] = []
        self._declared: dict[str, str] = {}
        self._pause: Timer | None = None
        super().__init__(show_line_numbers=True, read_only=read_only)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda theme: self._follow_theme())
        self._follow_theme()

    @property
    def cursor_offset(self) -> int:
        return len(self.get_text_range((0, 0), self.cursor_location))

    @property
    def problem_near_cursor(self) -> Problem | None:
        """The nearest problem on the cursor's line."""
        text, offset = self.text, self.cursor_offset
        on_line = (p for p in self.problems if "\n" not in text[min(p.start, offset) : max(p.start, offset)])
        return min(on_line, key=lambda problem: abs(problem.end - offset), default=None)

    def check_again(self) -> None:
        self._build_highlight_map()
        self.refresh()

    def _after_typing(self) -> None:
        if self._pause is None:
            super()._after_typing()

    def _after_pause(self) -> None:
        self._pause = None
        self._mark_problems(self.text)
        self.refresh()
        self.post_message(self.Checked())
        self._after_typing()

    def complete(self, typed: int, text: str, prefixes: Prefixes) -> None:
        row, column = self.cursor_location
        self.replace(editable(text), (row, column - typed), (row, column), maintain_selection_offset=False)
        self.declare_prefixes(prefixes)

    def toggle_comments(self) -> None:
        (first, _), (last, column) = sorted(self.selection)
        last -= last > first and column == 0
        lines = self.document.lines[first : last + 1]
        self.replace("\n".join(_toggled_comments(lines)), (first, 0), (last, len(lines[-1])))

    def term_at_cursor(self, prefixes: Prefixes) -> Term | None:
        row, column = self.clamp_visitable(self.cursor_location)
        if not 0 < len(line := self.document[row]) <= _LONGEST_HIGHLIGHTED_LINE:
            return None
        named = iri_at(line, column, Prefixes(prefixes.namespaces | self._declared))
        return iri(named) if named else None

    def insert_term(self, term: Term, prefixes: Prefixes) -> None:
        start, end = sorted(self.selection)
        before = self.document.get_line(start[0])[: start[1]]
        gap = " " if before and not before.endswith((" ", "(", "^", "/", "|")) else ""
        written = editable(write_into(self.text, term, prefixes))
        self.replace(f"{gap}{written} ", start, end, maintain_selection_offset=False)
        self.declare_prefixes(prefixes)

    def declare_prefixes(self, prefixes: Prefixes) -> None:
        if missing := missing_declarations(self.text, prefixes):
            self.insert(missing, (0, 0))

    def _render_line(self, y: int) -> Strip:
        """A row of a very long line is drawn from its own part of the text alone."""
        wrapped, row = self.wrapped_document, y + self.scroll_offset.y
        number, section = wrapped._offset_to_line_info[min(row, wrapped.height - 1)]
        line = self.document[number] if number < self.document.line_count else ""
        if row >= wrapped.height or len(line) <= _LONGEST_HIGHLIGHTED_LINE or "\t" in line:
            return super()._render_line(y)
        start, end = [0, *wrapped.get_offsets(number), len(line) + 1][section : section + 2]
        text, theme = Text(f"{line} "[start:end], end=""), self._theme
        first, last = (max(column - start, 0) for column in self._selected_columns(number))
        text.stylize(theme.selection_style or "", first, last)
        if self._draw_cursor and (number, start) <= self.cursor_location < (number, end):
            column = self.cursor_location[1] - start
            text.stylize(theme.cursor_style or "", column, column + 1)
        label = "" if section else number + self.line_number_start
        gutter = Text(f"{label:>{self.gutter_width - 2}}  ", end="")
        gutter.stylize(theme.gutter_style or "")
        strip = Strip((gutter + text).render(self.app.console))
        return strip.extend_cell_length(self.scrollable_content_region.width).apply_style(
            theme.base_style or self.rich_style
        )

    def _selected_columns(self, number: int) -> tuple[int, int]:
        start, end = (number, 0), (number, len(self.document[number]))
        first, last = (min(max(place, start), end)[1] for place in sorted(self.selection))
        return first, last

    def _follow_theme(self) -> None:
        theme = editor_theme(look(self).palette)
        self.register_theme(theme)
        self.theme = theme.name

    def _build_highlight_map(self) -> None:
        """Replaces Textual's tree-sitter highlighting."""
        self._line_cache.clear()
        self._highlights.clear()
        self.problems = []
        if self._pause:
            self._pause.stop()
            self._pause = None
        lines = self.document.lines
        if not 0 < len(text := "\n".join(lines)) <= MAX_HIGHLIGHTED:
            return
        if '"""' in text or "'''" in text:  # Only such a string goes on to the next line.
            rows = _highlights_of.__wrapped__(text)
        else:
            rows = [_highlights_of(line[: _LONGEST_HIGHLIGHTED_LINE + 1])[0] for line in lines]
        for number, (line, row) in enumerate(zip(lines, rows, strict=False)):
            if len(line) <= _LONGEST_HIGHLIGHTED_LINE:
                self._highlights[number] = list(row)
        if len(text) > _CHECKED_AT_ONCE and self.is_running:
            self._pause = self.set_timer(_PAUSE_SECONDS, self._after_pause)
        else:
            self._mark_problems(text)

    def _mark_problems(self, text: str) -> None:
        self._line_cache.clear()
        self._declared = declared_prefixes(text)
        self.problems = self._check(text) if 0 < len(text) <= MAX_CHECKED else []
        for problem in self.problems:
            line_start = text.rfind("\n", 0, problem.start) + 1
            marked = text[problem.start : problem.end].partition("\n")[0]
            start, size = (
                len(part.encode(errors="replace")) for part in (text[line_start : problem.start], marked)
            )
            self._highlights[text.count("\n", 0, problem.start)].append(
                (start, start + size, f"{problem.severity} mark")
            )


class LineInput(Input):
    """A one-line text box."""

    def __init__(self, placeholder: str, *, enabled: bool = True, value: str = "") -> None:
        super().__init__(
            one_line(value, 4_000),
            placeholder=placeholder if enabled else "",
            compact=True,
            disabled=not enabled,
        )
        self.cursor_blink = False

    def replace(self, text: str, start: int, end: int) -> None:
        """Replaces text, without control characters, which must not reach the terminal."""
        super().replace(re.sub(r"[\t\n]", " ", editable(text)), start, end)

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(event.text.splitlines())  # Textual would keep only the first line.

    def show(self, text: str) -> None:
        """Set the text without it counting as typed."""
        if one_line(text, 4_000) == self.value:
            return
        with self.prevent(Input.Changed):
            self.value = one_line(text, 4_000)
            self.cursor_position = len(self.value)
