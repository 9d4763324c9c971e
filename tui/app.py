"""The app: themes, keys, the command palette and notices, around one workbench screen."""

import asyncio
import logging
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from rich.style import Style
from rich.text import Text
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import CommandList
from textual.dom import DOMNode
from textual.screen import Screen

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import write_atomically
from triplescope.grounding.common.text import one_line, printable, well_formed
from triplescope.themes import Palette
from triplescope.tui.base_app import BaseApp
from triplescope.tui.clipboard import copy_with_program
from triplescope.tui.colors import in_256_colors, role_styles, textual_theme
from triplescope.tui.controller.base import Controller, Severity
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.dialogs.help import Help, keys_of_screen
from triplescope.tui.keys import ACTIONS, Keymap, spelled
from triplescope.tui.replay import ReplayScreen
from triplescope.tui.screens.sessions import OpenReplay
from triplescope.tui.widgets.term_list import LIST_ACTIONS
from triplescope.tui.workbench import Workbench


class Preferences(msgspec.Struct, frozen=True):
    palettes: Mapping[str, Palette]
    theme: str
    keymap: Keymap
    remember_theme: Callable[[str], None]
    copy_file: Path
    """Where copied text goes if no clipboard is known to have it."""


class TriplescopeApp(BaseApp[Path | None], inherit_bindings=False):
    """The workbench. Its return value is a session's path, if the user wants to go on in that one."""

    TITLE = "Triplescope"
    CSS_PATH = "app.tcss"
    ALLOW_SELECT = False  # Selecting fails on a notice that has just gone. Text boxes select by themselves.
    BINDINGS: ClassVar[list[BindingType]] = [
        # These two work over dialogs too.
        Binding(ACTIONS["quit"].keys, "quit", show=False, priority=True, id="quit"),
        Binding(ACTIONS["palette"].keys, "command_palette", show=False, priority=True, id="palette"),
        Binding("ctrl+c", "explain_quit", show=False),
    ]

    def __init__(
        self, controller: Controller, preferences: Preferences, notices: Sequence[tuple[str, Severity]] = ()
    ) -> None:
        super().__init__()
        self.controller = controller
        self.keymap = preferences.keymap
        self._preferences = preferences
        self._notices = notices
        self._copying = asyncio.Lock()
        self._has_named_copy_file = False
        self._take_palette(preferences.theme)
        # Assigning it would make Textual parse and apply all styles a second time.
        self.set_reactive(App.theme, preferences.theme)
        self.stylesheet.set_variables(self.get_css_variables())
        self.set_classes(
            self.classes - {"-dark-mode"} | {"-dark-mode" if self.palette.dark else "-light-mode"}
        )
        self.animation_level = "none"

    def get_default_screen(self) -> Screen[Any]:
        self.workbench = self.make_workbench()
        return self.workbench

    def make_workbench(self) -> Workbench:
        return Workbench(self.controller)

    def on_mount(self) -> None:
        if self.keymap.remapped:
            self.set_keymap(self.keymap.remapped)
        self.controller.on_notice = self.notice
        for message, severity in self._notices:
            self.notice(message, severity)

    async def on_unmount(self) -> None:
        self.controller.on_change = lambda panes: None
        await self.controller.stop()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Workbench):
            for key in (key for group in screen.ACTION_GROUPS for key in group.actions):
                if key.id != "palette" and screen.can(key.id):
                    shown = ", ".join(dict.fromkeys(map(spelled, self.keymap.keys(key.id)))).replace(
                        "[", "\\["
                    )
                    yield SystemCommand(key.help, shown, partial(self.run_action, key.command, screen))
        for name in self._preferences.palettes:
            yield SystemCommand(
                f"Theme: {name}", "Use these colours from now on", partial(self.use_theme, name)
            )

    def on_open_replay(self, message: OpenReplay) -> None:
        self.push_screen(ReplayScreen(message.controller))

    def use_theme(self, name: str) -> None:
        self._take_palette(name)
        self.theme = name
        try:
            self._preferences.remember_theme(name)
        except BadInput as error:
            self.notice(str(error), "warning")

    def _take_palette(self, name: str) -> None:
        self.palette = self._preferences.palettes[name]
        if self.console.color_system == "256" and sys.__stdout__ and sys.__stdout__.isatty():
            self.palette = in_256_colors(self.palette)
        self.role_styles: Mapping[str, Style] = role_styles(self.palette)
        self.register_theme(textual_theme(self.palette))

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text := well_formed(text))
        if not self.is_headless:
            self.run_worker(self._copy_otherwise(text))

    async def _copy_otherwise(self, text: str) -> None:
        async with self._copying:
            if await asyncio.to_thread(copy_with_program, text):
                return
        file = self._preferences.copy_file
        with suppress(OSError):
            write_atomically(file, text.encode(), private=True)
            if not self._has_named_copy_file:
                self._has_named_copy_file = True
                self.notice(f"If your terminal did not copy it, the text is in {file}.", "information")

    async def _dispatch_action(self, namespace: DOMNode, action_name: str, params: Any) -> bool:
        """Ignores paging in an empty command palette, on which Textual fails."""
        is_paging = action_name == "command_list" and params[0].startswith("page_")
        if is_paging and not namespace.query_one(CommandList)._index_to_line:
            return True
        return await super()._dispatch_action(namespace, action_name, params)

    def report(self, error: Exception) -> None:
        self.controller.report(error)

    def action_help(self) -> None:
        """For a dialog or a screen over the workbench, whose keys do not work there."""
        if isinstance(self.screen, Help):
            self.screen.action_close()
        else:
            self.push_screen(Help([LIST_ACTIONS], keys_of_screen(self.screen)))

    def action_explain_quit(self) -> None:
        self.notice(f"Press {spelled(self.keymap.keys('quit')[0])} to quit.", "information")

    def _fatal_error(self) -> None:
        """Reports a crash without local variables. Textual's report has them, and they may hold secrets."""
        logging.getLogger(__name__).exception("The screen crashed")
        self.panic(Text(printable(traceback.format_exc())))

    def notice(self, message: str, severity: Severity) -> None:
        self.notify(one_line(message, 600), severity=severity, markup=False, timeout=8)


class ReplayApp(TriplescopeApp):
    controller: ReplayController
    follows = False
    browses = False

    def make_workbench(self) -> Workbench:
        return ReplayScreen(self.controller, follows=self.follows)

    def on_ready(self) -> None:
        if self.browses:
            self.workbench.action_do("sessions")
