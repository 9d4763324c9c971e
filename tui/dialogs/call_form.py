"""Filling in the arguments of a tool call."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from triplescope.grounding.common.text import one_line
from triplescope.tui.dialogs.base import Form, buttons
from triplescope.tui.widgets.editor import LineInput
from triplescope.tui.widgets.paint import Bar
from triplescope.workspace.rows import Row


class CallForm(Form[bool]):
    AUTO_FOCUS = "LineInput"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", show=False, priority=True),
        Binding("up", "app.focus_previous", show=False, priority=True),
    ]

    def __init__(
        self,
        tool: str,
        definitions: Sequence[Mapping[str, Any]],
        given: Mapping[str, object],
        submit: Callable[[Mapping[str, object]], None],
    ) -> None:
        super().__init__()
        function: Mapping[str, Any] = next(
            (d["function"] for d in definitions if d["function"]["name"] == tool), {}
        )
        self._tool, self._given, self._submit = tool, given, submit
        self._schemas = function.get("parameters", {}).get("properties", {})
        self._inputs = {
            name: LineInput(
                one_line(self._schemas.get(name, {}).get("description", "")),
                value=_as_text(given.get(name, "")),
            )
            for name in dict.fromkeys([*self._schemas, *given])
        }
        self._first_texts = {name: box.value for name, box in self._inputs.items()}

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=not self._inputs) as box:
            box.border_title = Content(one_line(self._tool))
            for name, line in self._inputs.items():
                yield from (Static(one_line(name), markup=False), line)
            yield self._problem
            yield Bar(lambda width: Row(tail=buttons("Use")))

    def key_enter(self) -> None:
        if not self._inputs:
            self.action_confirm()

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        with self._showing_refusal():
            self._submit({name: self._value(name) for name, box in self._inputs.items() if box.value.strip()})
            self.dismiss(True)

    def _value(self, name: str) -> object:
        text = self._inputs[name].value
        if text == self._first_texts[name]:  # The box flattens line breaks, which a query's comments need.
            return self._given[name]
        if self._schemas.get(name, {}).get("type", "string") != "string":
            with suppress(ValueError, RecursionError):
                return json.loads(text)
        return text


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
