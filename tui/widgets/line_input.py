"""A one-line text box."""

from textual.widgets import Input

from triplescope.grounding.common.text import one_line


class LineInput(Input):
    def __init__(self, placeholder: str, *, enabled: bool = True, value: str = "") -> None:
        super().__init__(
            one_line(value, 4_000),
            placeholder=placeholder if enabled else "",
            compact=True,
            disabled=not enabled,
        )
        self.cursor_blink = False

    def show(self, text: str) -> None:
        """Set the text without it counting as typed."""
        if one_line(text, 4_000) == self.value:
            return
        with self.prevent(Input.Changed):
            self.value = one_line(text, 4_000)
            self.cursor_position = len(self.value)
