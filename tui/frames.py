"""A screen that draws one frame for one change."""

import asyncio
import time
from typing import cast

from textual.screen import Screen

from triplescope.tui.base_app import BaseApp

_LONGEST_WAIT_SECONDS = 0.1


class SettlingScreen(Screen[None], inherit_bindings=False):
    """Draws only once its widgets have dealt with a change.

    Textual draws after a new layout, again when the resized lists have rebuilt their rows, and again when
    they have scrolled. A frame costs more than all the rest, and only the last one is right.
    """

    _drawing: asyncio.Task[None] | None = None

    def catch_up(self) -> bool:
        """Makes any change that was put off until the next frame, and says whether there was one."""
        return False

    def _compositor_refresh(self) -> None:
        if not (self.app._dom_ready and self.is_active):
            super()._compositor_refresh()
            return
        self._dirty_widgets.clear()  # The compositor has noted their regions.
        if self._drawing is None:
            self._drawing = asyncio.create_task(self._draw_when_settled())

    async def _draw_when_settled(self) -> None:
        app = cast(BaseApp[object], self.app)
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        try:
            while time.monotonic() < deadline:
                await app.until_handled(deadline)
                if not self.is_running:
                    return
                if self.catch_up():
                    continue
                if not (self._layout_required or self._scroll_required or self._dirty_widgets):
                    break
                self._on_timer_update()
            self._compositor.update_widgets(self._dirty_widgets)
            super()._compositor_refresh()
        except Exception as error:
            app._handle_exception(error)
        finally:
            self._drawing = None
