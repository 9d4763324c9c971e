"""Reviewing likely duplicates, a pair at a time."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.model import Duplicates, Pair, Verdict
from triplescope.grounding.curation.sheet import headline_of, sheet_of
from triplescope.sessions.events import PairDecided
from triplescope.tui.controller.reports import make_report
from triplescope.tui.dialogs.files import FilePrompt
from triplescope.tui.dialogs.terms import Button, TermDialog
from triplescope.tui.panes.base import Pane
from triplescope.tui.widgets.paint import Bar
from triplescope.workspace.duplicates import pair_rows, verdict_span
from triplescope.workspace.rows import Row, Span, message, wrapped

if TYPE_CHECKING:
    from triplescope.grounding.curation.service import Curator

_JOB, _CARD_JOB = "report", "verdict"
_LOOKING = "Looking for duplicates…"
_BUTTONS = (
    Button("s", "decide('same')", "Same"),
    Button("d", "decide('different')", "Different"),
    Button("u", "decide('')", "Undo"),
    Button("n", "turn(1)", "Next"),
    Button("p", "turn(-1)", "Previous"),
    Button("x", "export", "Export"),
    Button("r", "search", "Run again"),
)


class DuplicateReview(TermDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(b.key, b.action, show=False) for b in _BUTTONS]
    BUTTONS = _BUTTONS

    def __init__(self, pane: Pane, *, searches: bool = False) -> None:
        """Unless it `searches`, it shows the session's latest list."""
        super().__init__(pane)
        self._searches, self._status = searches, Span("")
        self._head = Bar(self._head_row)
        self._curation = self.controller.state.transient.curation

    def above(self) -> ComposeResult:
        yield self._head

    def on_mount(self) -> None:
        self.box.border_title = Content("Duplicates")
        if self._searches:
            self.action_search()
        else:
            self._show()

    def on_unmount(self) -> None:
        self.controller.jobs.cancel(_JOB)

    @property
    def _report(self) -> Duplicates | None:
        report = self.controller.state.report
        return report if isinstance(report, Duplicates) and not self._searches else None

    @property
    def _pairs(self) -> list[Pair]:
        return self._report.pairs if self._report else []

    @property
    def _place(self) -> int:
        return max(min(self._curation.pair, len(self._pairs) - 1), 0)

    def _head_row(self, width: int) -> Row:
        place = f"Pair {self._place + 1:,} of {len(self._pairs):,}" if self._pairs else ""
        counts = [Span(headline_of(self._report), "muted", shrinks=True)] if self._report else []
        return Row([Span(place, "title")], counts)

    def rows(self, width: int) -> list[Row]:
        rows, report = message(self._status.text, width, self._status.role), self._report
        if report is None:
            return rows
        rows += (row for gap in report.gaps for row in message(gap, width, "warning"))
        if not report.pairs:
            return [
                *rows,
                *message("No two resources have a name or an identifier and their facts alike.", width),
            ]
        pair = report.pairs[self._place]
        rows += (*wrapped([verdict_span(pair), Span(one_line(f": {pair.why}", 400))], width), Row())
        return [*rows, *pair_rows(pair, sheet_of(replace(report, pairs=[])), width - 1)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_idle = self.controller.is_live and not any(map(self.controller.jobs.running, (_JOB, _CARD_JOB)))
        if action == "decide":
            return is_idle and bool(self._pairs) and parameters != (self._pairs[self._place].verdict,)
        if action == "turn":
            return self._place + (1 if parameters == (1,) else -1) in range(len(self._pairs))
        known = {"search": is_idle, "export": self._report is not None}
        return known.get(action, super().check_action(action, parameters))

    def action_turn(self, step: int) -> None:
        self._curation.pair = self._place + step
        self._show()

    def action_search(self) -> None:
        async def search() -> None:
            def work(curator: "Curator") -> Awaitable[Duplicates]:
                return curator.duplicates()

            await make_report(self.controller, self.pane.live.workspace, work, (_LOOKING, work))
            self._searches, self._curation.pair = False, 0

        self._start(_JOB, f"{_LOOKING} Escape cancels.", search)

    def action_decide(self, verdict: Verdict) -> None:
        from triplescope.workspace.cards import CardEditor  # It loads the YAML library.

        place, editor = self._place, CardEditor(self.pane.live.workspace)
        pair = self._pairs[place]

        async def decide() -> None:
            await editor.decide(pair.left, pair.right, verdict)
            self.controller.emit(PairDecided(pair.left, pair.right, verdict))
            undecided = [number for number, one in enumerate(self._pairs) if not one.verdict]
            if verdict and undecided:
                self._curation.pair = next((number for number in undecided if number > place), undecided[0])

        self._start(
            _CARD_JOB, "" if editor.path.exists() else "Making the card, which keeps verdicts…", decide
        )

    def action_export(self) -> None:
        from triplescope.workspace import curation_exports as exports  # It loads the YAML library.

        assert self._report
        report, whole = self._report, self._curation.whole
        if isinstance(whole, Duplicates):  # It has the pairs that a session leaves out.
            report = whole.with_verdicts({(one.left, one.right): one.verdict for one in report.pairs})

        def locate(given: str) -> Path:
            if not exports.format_by_name(path := user_path(given), "duplicates"):
                raise BadInput(f"End the name in {exports.suffixes_of('duplicates')}.")
            return self.controller.writable(path)

        def write(path: Path) -> None:
            exports.save_by_name(report, path)
            self._show(f"Wrote {path}.", "success")

        question = (
            "A .ttl file links those that are the same: concepts by skos:exactMatch, others by owl:sameAs. "
            "A .csv, .xlsx, .md, .html or .json file lists all the pairs."
        )
        self.app.push_screen(FilePrompt("Export", question, locate, write, value="same.ttl"))

    def _start(self, name: str, doing: str, work: Callable[[], Awaitable[None]]) -> None:
        async def job() -> None:
            status = Span("")
            try:
                await work()
            except GroundingError as error:
                status = Span(str(error), "error")
            # Once the job is over, so that its keys are offered again.
            self.call_later(self._show, status.text, status.role)

        self.controller.jobs.start(name, job())
        self._show(doing, "warning")

    def _show(self, status: str = "", role: str = "text") -> None:
        self._status = Span(status, role)
        if self._report:
            self.box.border_title = Content(one_line(f"Duplicates in {self._report.source}", 200))
        self.list.rebuild(cursor_key="")
        self._head.refresh()
