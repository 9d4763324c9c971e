"""What all panes have in common."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from triplescope.grounding.model.terms import Term
from triplescope.grounding.sparql.tree import Problem
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.live import LiveController
from triplescope.tui.widgets.paint import look
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row
from triplescope.workspace.session_state import PANES, State

TERM_KEYS = ("open", "insert", "copy", "route", "pin")


class Pane(Widget):
    NAME: ClassVar[str]
    KEYS: ClassVar[tuple[str, ...]] = TERM_KEYS
    """The keys to advertise while the pane has the focus."""

    class OpenTerm(Message):
        pass

    class RunQuery(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, controller: Controller) -> None:
        super().__init__(id=self.NAME)
        self.controller = controller
        self._subtitle = ""
        self.list = TermList(self.rows, follows_end=self.NAME == "agent")
        self.border_title = Content(f"{PANES.index(self.NAME) + 1} {self.NAME.title()}")

    @property
    def state(self) -> State:
        return self.controller.state

    @property
    def live(self) -> LiveController:
        """The controller, for actions that a replay does not offer."""
        assert isinstance(self.controller, LiveController)
        return self.controller

    @property
    def stops(self) -> list[Widget]:
        """The widgets that tab visits, the main one first."""
        return [self.list]

    @property
    def term(self) -> Term | None:
        """What open, insert and copy would act on."""
        return self.list.term

    @property
    def keys(self) -> tuple[str, ...]:
        return self.KEYS

    @property
    def alert(self) -> Problem | None:
        """What the status line should say before all else."""
        return None

    @property
    def hint(self) -> str:
        return self.list.row.hint if self.list.row else ""

    def compose(self) -> ComposeResult:
        yield self.list

    def rows(self, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def subtitle(self) -> str:
        return ""

    def show(self) -> None:
        """Draw the state."""
        self.list.rebuild()
        if (subtitle := self.subtitle()) != self._subtitle:  # Setting it draws the whole pane again.
            self._subtitle, self.border_subtitle = subtitle, Content(subtitle)

    def restore(self) -> None:
        """Also take from the state what the user types, after a resume or a step of a replay."""
        self.show()

    def key(self, name: str, *, typing: bool = False) -> str:
        return look(self).keymap.shown(name, typing=typing)

    def on_term_list_chosen(self) -> None:
        self.choose()

    def on_term_list_flipped(self, message: TermList.Flipped) -> None:
        self.flip(message.row)

    def choose(self) -> None:
        self.post_message(self.OpenTerm())

    def flip(self, row: Row) -> None:
        if row.fold is not None:
            self.controller.fold(self.NAME, row.key, not row.fold)
