"""The saved sessions: search, replay, compare, rename and delete."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from triplescope.grounding.common.text import one_line
from triplescope.sessions import folder
from triplescope.sessions.folder import SavedSession, SessionFolder
from triplescope.sessions.reader import SessionError
from triplescope.tui.dialogs.base import Confirm, Dialog
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.widgets.line_input import LineInput
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, column, message

_KEYS = (
    ("enter", "Replay", "open"),
    ("F2", "Rename", "rename"),
    ("F4", "Compare", "compare"),
    ("F8", "Delete", "delete"),
    ("esc", "Close", "close"),
)


class SessionBrowser(Dialog[Path]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "steer(1)", show=False),
        Binding("up", "steer(-1)", show=False),
        *(Binding(key.lower(), action, show=False) for key, _, action in _KEYS if key.startswith("F")),
    ]

    def __init__(self, saved: SessionFolder, current: Path, compare_with: Callable[[Path], None]) -> None:
        super().__init__()
        self._folder, self._current, self._compare_with = saved, current, compare_with
        self._entries: list[SavedSession] | None = None
        self._input = LineInput("Search names, sources, questions, queries and notes…")
        self._list = TermList(self._rows)
        self._list.rests_cursor = True

    def compose(self) -> ComposeResult:
        keys = [
            span
            for key, label, action in _KEYS
            for span in (Span(key, "key", action=action), Span(f" {label}  ", action=action))
        ]
        with Vertical(classes="dialog wide") as box:
            box.border_title = "Sessions"
            yield from (self._input, self._list, Bar(lambda width: Row(keys)))

    def on_mount(self) -> None:
        self._read()

    def _read(self) -> None:
        async def read() -> None:
            self._entries = await asyncio.to_thread(lambda: list(self._folder.entries()))
            self._list.rebuild()

        self.run_worker(read(), exclusive=True)

    def _rows(self, width: int) -> list[Row]:
        if self._entries is None:
            return message("Reading…", width)
        rows = [self._row(entry, width) for entry in self._entries if entry.matches(self._input.value)]
        return rows or message(
            "Nothing matches." if self._entries else "No session has been saved yet.", width
        )

    def _row(self, entry: SavedSession, width: int) -> Row:
        return Row(
            [
                Span("● " if entry.path == self._current else "  ", "accent"),
                *column(Span(one_line(entry.path.stem), "title"), max(width // 4, 21)),
                Span(" "),
                *column(Span(one_line(entry.sources), "class"), width // 5),
                Span(" " + one_line(entry.question), shrinks=True),
            ],
            [Span(time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.changed)), "muted")],
            str(entry.path),
        )

    def on_input_changed(self) -> None:
        self._list.rebuild(cursor_key="")

    def action_steer(self, rows: int) -> None:
        self._list.action_move(rows)

    def on_input_submitted(self) -> None:
        self.action_open()

    def on_term_list_chosen(self) -> None:
        self.action_open()

    @property
    def _path(self) -> Path | None:
        return Path(self._list.row.key) if self._list.row else None

    def action_open(self) -> None:
        if path := self._path:
            self.dismiss(path)

    def action_compare(self) -> None:
        if path := self._path:
            self._compare_with(path)

    def action_rename(self) -> None:
        if path := self._path:

            def rename(name: str) -> None:
                folder.rename(path, name)
                self._read()

            self.app.push_screen(
                Prompt("Rename", "The session's new name.", "Rename", rename, value=path.stem)
            )

    def action_delete(self) -> None:
        if (path := self._path) is None:
            return

        def delete(is_confirmed: bool | None) -> None:
            try:
                if is_confirmed:
                    folder.delete(path)
                    self._read()
            except SessionError as error:
                self.notify(one_line(str(error), 400), severity="error", markup=False)

        self.app.push_screen(
            Confirm("Delete a session", f"Delete “{path.stem}”? This cannot be undone.", "Delete"), delete
        )
