"""The box for questions to the agent: several lines, earlier questions, and the graph's names."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from textual import events
from textual.message import Message

from triplescope.grounding.completion import Option
from triplescope.tui.widgets.editor import CompletingBox, editable

_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
_MOST_LINES = 6
_SHORTEST_TYPED = 3
_MOST_WORDS = 4
_MOST_OPTIONS = 12


class QuestionBox(CompletingBox):
    class Submitted(Message):
        pass

    def __init__(self, placeholder: str, earlier: Callable[[], Sequence[str]]) -> None:
        """`earlier` gives the questions that were asked, the newest first."""
        super().__init__(placeholder=placeholder, compact=True)
        self._earlier = earlier
        self._recalled: list[str] = []
        """What the user was writing, then the earlier questions, with any changes made to them."""
        self._place = 0

    @property
    def value(self) -> str:
        return self.text

    def show(self, text: str) -> None:
        self._recalled, self._place = [], 0
        self.replace_all(text)

    @property
    def phrases(self) -> list[str]:
        """The last few words before the cursor, then ever fewer of them: each may be the start of a name."""
        row, column = self.cursor_location
        before, after = self.document[row][:column], self.document[row][column:]
        if not before[-1:].isalnum() or after[:1].isalnum():
            return []
        starts = [word.start() for word in re.finditer(r"\w[\w'’.-]*", before)][-_MOST_WORDS:]
        return [before[start:] for start in starts if column - start >= _SHORTEST_TYPED]

    def offer(self, names: Iterable[Option]) -> None:
        """Offers those of `names` that contain the last words typed."""
        phrases = self.phrases
        found = sorted(_matches(names, phrases), key=lambda one: (-one[0], -one[1].fit, len(one[1].text)))
        self._typed = {option.text: length for length, option in reversed(found)}
        options = list({option.text: option for _, option in found}.values())[:_MOST_OPTIONS]
        is_whole = bool(options) and options[0].text.casefold() in map(str.casefold, phrases)
        if self.suggestions:
            self.suggestions.offer([] if is_whole else options, self.cursor_screen_offset)

    def take(self, option: Option) -> None:
        row, column = self.cursor_location
        start = (row, column - self._typed[option.text])
        self.replace(editable(option.text), start, (row, column), maintain_selection_offset=False)
        self.close_suggestions()

    def on_text_area_changed(self) -> None:
        self._fit()

    def on_resize(self) -> None:
        self.call_later(self._fit)  # Once the text is wrapped anew.

    def _fit(self) -> None:
        self.styles.height = min(self.wrapped_document.height, _MOST_LINES)
        self.call_after_refresh(self.scroll_cursor_visible)

    def takes_key(self, event: events.Key) -> bool:
        row, column = self.cursor_location
        if event.key == "enter" and self.document[row][:column].endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column), maintain_selection_offset=False)
        elif event.key == "enter":
            self.post_message(self.Submitted())
        elif event.key in _NEW_LINE_KEYS:
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        elif event.key in ("ctrl+@", "ctrl+space"):
            self.ask_for_suggestions()
        elif event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        else:
            return False
        return True

    def _recall(self, steps: int) -> None:
        if not self._place:
            self._recalled = ["", *self._earlier()]
        if 0 <= self._place + steps < len(self._recalled):
            self._recalled[self._place] = self.text
            self._place += steps
            self.replace_all(self._recalled[self._place])
            if steps > 0 and self.wrapped_document.height > 1:  # So that the same key goes on.
                self.move_cursor((0, 0))


def _matches(names: Iterable[Option], phrases: Sequence[str]) -> Iterator[tuple[int, Option]]:
    """The names on offer, each with the length of the phrase that it would replace."""
    folded = [(len(phrase), phrase.casefold()) for phrase in phrases]
    for option in names:
        name = option.text.casefold()
        for length, phrase in folded:
            if name.startswith(phrase) or (option.role == "entity" and f" {phrase}" in name):
                yield length, option._replace(fit=name.startswith(phrase))
                break
