"""The workbench showing a saved session, one step at a time."""

from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.timer import Timer

from triplescope.grounding.common.text import one_line
from triplescope.sessions.log import SessionError
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.debugger import Debugger
from triplescope.tui.dialogs.picker import Choice, Picker
from triplescope.tui.keys import Action, Group, bindings
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.workbench import Workbench
from triplescope.workspace.rows import Row, Span

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
FOLLOW_SECONDS = 0.2
# Playing keeps the recorded pace, within these seconds for a step.
_SHORTEST, _LONGEST = 0.6, 3.0
_REPLAY = Group(
    "Replay",
    130,
    Action("next_step", "n,right_square_bracket", "Next", "Go to the next step", "step(1)", priority=True),
    Action(
        "previous_step",
        "p,left_square_bracket",
        "Previous",
        "Go to the step before",
        "step(-1)",
        priority=True,
    ),
    Action("first_step", "g", "First", "Go to the first step", "end_step(0)", priority=True),
    Action("last_step", "G", "Last", "Go to the last step", "end_step(-1)", priority=True),
    Action("jump_to_step", "J", "Jump", "Jump to a step, a note or a bookmark", "choose_step", priority=True),
    Action("autoplay", "P", "Play", "Play the session, or stop playing", "play", priority=True),
    Action("faster", "plus,equals_sign", "Faster", "Play faster", "speed(1)", priority=True),
    Action("slower", "minus", "Slower", "Play slower", "speed(-1)", priority=True),
    Action("go_live", "L", "Go live", "Carry on from this step, in a new session", "go_live", priority=True),
    Action("close_replay", "q", "Close", "Close the replay", "close", priority=True),
)


class ReplayScreen(Workbench):
    BINDINGS: ClassVar[list[BindingType]] = bindings(_REPLAY)
    ACTION_GROUPS: ClassVar[list[Group]] = [*Workbench.ACTION_GROUPS, _REPLAY]
    LEADING_KEYS = (
        "next_step",
        "previous_step",
        "autoplay",
        "jump_to_step",
        "go_live",
        "note",
        "close_replay",
    )

    def __init__(self, controller: ReplayController, *, follows: bool = False) -> None:
        super().__init__(controller)
        self._controller, self._replay, self._follows = controller, controller.replay, follows
        self._speed = SPEEDS.index(1)
        self._playing: Timer | None = None
        self._warned: set[str] = set()
        self._note_bar = Bar(self._note_row, id="note")
        self._step_bars = [Bar(self._step_row, id="step"), self._note_bar]

    @property
    def help_groups(self) -> list[Group]:
        return [
            _REPLAY,
            *(group for group in super().help_groups if not group.live_only and group is not _REPLAY),
        ]

    def compose(self) -> ComposeResult:
        title, *rest = super().compose()
        yield from (title, *self._step_bars, *rest)

    def on_mount(self) -> None:
        if self._follows:
            self._controller.go_to(len(self._replay.steps))
            self.set_interval(FOLLOW_SECONDS, self._follow)
        if self._controller.expected:
            self.call_after_refresh(self._show_cause)
        self.call_after_refresh(self._warn)

    def _show_cause(self) -> None:
        self._show_step(len(self._replay.steps))
        self.go_to("agent")
        if run := self._controller.state.latest_run:
            Debugger(self.agent, self.editor).inspect_cause(run)

    async def on_unmount(self) -> None:  # type: ignore[override]
        await self._controller.stop()

    def refresh_bars(self) -> None:
        super().refresh_bars()
        self._note_bar.display = self._replay.position in self._replay.notes
        for bar in self._step_bars:
            bar.refresh()

    def action_step(self, steps: int) -> None:
        self._stop_playing()
        self._show_step(self._replay.position + steps)

    def action_end_step(self, end: int) -> None:
        self._stop_playing()
        self._show_step(end % max(len(self._replay.steps), 1))

    def action_choose_step(self) -> None:

        self._stop_playing()
        replay, choices = self._replay, []
        for position, _, description in replay.transcript():
            note = replay.notes.get(position, "")
            kind = "note" if note else ""
            if position in replay.bookmarks:
                kind = "★ bookmark"
            text = f"{position + 1} {description.headline}" + (f" — {note}" if note else "")
            choices.append(Choice(text, kind, str(position)))
        choices.sort(key=lambda choice: not choice.note)
        self.app.push_screen(
            Picker(
                "Jump to a step",
                "Its number, or some of its words…",
                choices,
                lambda value: self._show_step(int(value)),
            )
        )

    def action_play(self) -> None:
        if self._playing:
            self._stop_playing()
            return
        if self._is_at_end:
            self._show_step(0)
        self._play_on()

    def action_speed(self, change: int) -> None:
        self._speed = max(0, min(self._speed + change, len(SPEEDS) - 1))
        self.refresh_bars()

    def action_go_live(self) -> None:
        replay = self._replay
        lines, more = replay.branch_point()
        header = replace(replay.session.header, origin="workbench")
        try:
            self.app.exit(self._controller.folder.branch(replay.path, header, lines, *more))
        except SessionError as error:
            self._controller.on_notice(str(error), "error")

    def action_close(self) -> None:
        if self is self.app.screen_stack[0]:
            self.app.exit()
        else:
            self.dismiss()

    @property
    def _is_at_end(self) -> bool:
        return self._replay.position + 1 >= len(self._replay.steps)

    def _play_on(self) -> None:
        def advance() -> None:
            self._show_step(self._replay.position + 1)
            self._play_on()

        self._playing = None
        if not self._is_at_end:
            seconds = max(_SHORTEST, min(self._replay.pause_after(self._replay.position), _LONGEST))
            self._playing = self.set_timer(seconds / SPEEDS[self._speed], advance)
        self.refresh_bars()

    def _stop_playing(self) -> None:
        if self._playing:
            self._playing.stop()
        self._playing = None
        self.refresh_bars()

    def _follow(self) -> None:
        was_at_end = self._is_at_end
        try:
            if self._replay.read_on() and was_at_end:
                self._show_step(len(self._replay.steps))
        except SessionError as error:
            self._warn(str(error))
        self._step_bars[0].refresh()

    def _show_step(self, position: int) -> None:
        self.app.clear_notifications()
        self._controller.go_to(position)
        self.restore()
        self._warn()

    def _warn(self, *more: str) -> None:
        for warning in (*self._replay.warnings, *more):
            if warning not in self._warned:
                self._warned.add(warning)
                self._controller.on_notice(warning, "warning")

    def _step_row(self, width: int) -> Row:
        replay = self._replay
        lead = Span("Following " if self._follows else "Replay ", "warning")
        if not replay.steps:
            return Row([lead, Span("Nothing has happened in this session.")])
        total, speed = str(len(replay.steps)), SPEEDS[self._speed]
        pace = [
            Span("−", "key", action="speed(-1)"),
            Span(f" {speed:g}× ", "warning" if self._playing else "muted", action="play"),
            Span("+", "key", action="speed(1)"),
        ]
        return Row(
            [
                lead,
                Span(" ◀ ", "key" if replay.position else "border", action="step(-1)"),
                Span(f"{replay.position + 1:>{len(total)}}/{total}", "title", action="choose_step"),
                Span(" ▶ ", "border" if self._is_at_end else "key", action="step(1)"),
                Span(" ★" if replay.position in replay.bookmarks else "", "warning"),
                Span(" " + one_line(replay.description.headline, 300), shrinks=True),
            ],
            pace if self._playing or speed != 1 else [],
        )

    def _note_row(self, width: int) -> Row:
        note = one_line(self._replay.notes.get(self._replay.position, ""), 500)
        return Row([Span("Note ", "warning"), Span(note, action="do('note')", shrinks=True)])
