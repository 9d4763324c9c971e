"""What Textual's app lacks to run for long: input in order, errors that end nothing, and signals."""

import asyncio
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO, TypeVar

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.driver import Driver
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets._toast import Toast

T = TypeVar("T")
_QUIET_TURNS = 6
"""Of the event loop. A handler that waits for another widget leaves every queue empty for a few."""
_LONGEST_WAIT_SECONDS = 1.0
_SHORTEST_NOTICE_SECONDS = 0.2
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class _Output:
    """Output that survives a closed window. Else Textual's writer dies, and the app hangs."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class BaseApp(App[T], inherit_bindings=False):
    def __init__(self) -> None:
        super().__init__()
        self._input: deque[events.Event] = deque()
        self._feeder: asyncio.Task[None] | None = None
        self._is_up = False

    def report(self, error: Exception) -> None:
        """Is given each error that no handler caught. The app goes on."""
        raise NotImplementedError

    # Input

    @property
    def has_input(self) -> bool:
        return self._feeder is not None and not self._feeder.done()

    async def on_event(self, event: events.Event) -> None:
        """Queues keys. Textual would send one to the focus before the last key has moved the focus."""
        if isinstance(event, events.InputEvent | events.Paste) and not event.is_forwarded:
            self._input.append(event)
            if not self.has_input:
                self._feeder = asyncio.create_task(self._feed())
        else:
            await super().on_event(event)

    async def _feed(self) -> None:
        """Hands Textual the queued keys one at a time."""
        while self._input and self.screen_stack and not self._exit:
            event, screen = self._input.popleft(), self.screen
            self.call_later(super().on_event, event)
            await self.until_handled(time.monotonic() + _LONGEST_WAIT_SECONDS)
            # A second enter would answer a dialog that the user has not seen.
            while self.screen_stack[-1:] != [screen] and self._input and _are_enter(event, self._input[0]):
                self._input.popleft()

    async def until_handled(self, deadline: float) -> None:
        """Waits until no widget has a message left."""
        quiet = 0
        while quiet < _QUIET_TURNS and time.monotonic() < deadline:
            await asyncio.sleep(0)
            is_busy = self.message_queue_size or any(
                node.message_queue_size or not node._is_mounted for node in self._registry
            )
            quiet = 0 if is_busy else quiet + 1

    # Errors

    def on_ready(self) -> None:
        self._is_up = True
        self._guard_messages(self)

    def _handle_exception(self, error: Exception) -> None:
        """Reports an error in a timer, callback or worker. Before the first frame it ends the app."""
        if self._is_up and not self._exit:
            self.report(error)
        else:
            super()._handle_exception(error)

    def _register_child(self, parent: DOMNode, child: Widget, before: int | None, after: int | None) -> None:
        if isinstance(child, Toast):
            # It may have expired while it was made, and a timer with a negative delay spins for ever.
            child._timeout = max(child._timeout, _SHORTEST_NOTICE_SECONDS)
        if child not in self._registry:
            self._guard(child)
        super()._register_child(parent, child, before, after)

    def _start_widget(self, parent: Widget, widget: Widget) -> None:
        self._guard(widget)
        super()._start_widget(parent, widget)

    def _guard(self, widget: Widget) -> None:
        """Catches a widget's drawing errors, which would stop all the others from being drawn."""
        render: Callable[[Region], list[Strip]] = widget.render_lines

        def render_lines(crop: Region) -> list[Strip]:
            try:
                return render(crop)
            except Exception as error:
                self._handle_exception(error)
                return [Strip.blank(crop.width)] * crop.height

        widget.render_lines = render_lines  # type: ignore[method-assign]
        self._guard_messages(widget)

    def _guard_messages(self, node: DOMNode) -> None:
        """Catches errors in a node's handlers, after which Textual would end its message loop."""
        dispatch: Callable[[Message], Any] = node._dispatch_message

        async def dispatch_message(message: Message) -> None:
            try:
                await dispatch(message)
            except Exception as error:
                self._handle_exception(error)

        node._dispatch_message = dispatch_message  # type: ignore[method-assign]

    # Signals

    def _build_driver(self, *arguments: Any, **options: Any) -> Driver:
        driver = super()._build_driver(*arguments, **options)
        if file := vars(driver).get("_file"):
            vars(driver)["_file"] = _Output(file)
        return driver

    def on_load(self) -> None:
        if not self.is_headless and threading.current_thread() is threading.main_thread():
            for number in _ENDING_SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:
                    asyncio.get_running_loop().add_signal_handler(number, self._end_on_signal, number)

    def _end_on_signal(self, number: int) -> None:
        """Quits on a signal, saving the draft and restoring the terminal."""
        for stream in (1, 2):
            if not os.isatty(stream) and number == signal.SIGHUP:  # The window has closed.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        self.exit(return_code=128 + number)


def _are_enter(*given: events.Event) -> bool:
    return all(isinstance(event, events.Key) and event.key == "enter" for event in given)
