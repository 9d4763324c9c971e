"""Offering completions as the user types."""

from triplescope.grounding.completion import Completer, Option
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sparql.links import Kinds
from triplescope.tui.controller.base import Controller
from triplescope.tui.widgets.editor import MAX_CHECKED, Editor, Suggestions


class Completion:
    def __init__(self, editor: Editor, controller: Controller) -> None:
        self._editor, self._controller = editor, controller
        self._summary = Summary()
        self._kinds = Kinds(self._summary)
        self._completer: Completer | None = None
        self.suggestions = self._editor.suggestions = Suggestions(self._accept)

    def update(self, *, is_asked: bool) -> None:
        editor, state = self._editor, self._controller.state
        if state.summary and state.summary is not self._summary:
            self._summary, self._kinds = state.summary, Kinds(state.summary)
        text = editor.text
        if len(text) > MAX_CHECKED:
            return
        completer = self._completer = Completer(
            text, editor.cursor_offset, self._summary, self._kinds, state.labels
        )
        is_after_space = text[: editor.cursor_offset].endswith(" ")
        if not (is_asked or completer.typed or (is_after_space and completer.is_specific)):
            editor.close_suggestions()
            return
        self._show(completer, [])
        if search := completer.entity_search:
            place = (text, editor.cursor_offset)

            def add(hits: list[Hit]) -> None:
                if (
                    (editor.text, editor.cursor_offset) == place
                    and editor.has_focus
                    and editor.wants_suggestions
                ):
                    self._show(completer, hits)

            self._controller.suggest_entities(*search, add)

    def _show(self, completer: Completer, entities: list[Hit]) -> None:
        options = completer.options(entities)
        # A word that is already whole needs no help.
        is_whole = [option.text.lower() for option in options[:1]] == [completer.typed.lower()]
        self.suggestions.offer(
            [] if is_whole else options, self._editor.cursor_screen_offset - (len(completer.typed), 0)
        )

    def _accept(self, option: Option) -> None:
        assert self._completer is not None
        gap = "" if option.text.endswith(":") else " "
        self._editor.complete(len(self._completer.typed), option.text + gap, self._controller.state.prefixes)
        self.update(is_asked=not gap)
