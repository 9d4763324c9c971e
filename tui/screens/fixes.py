"""Reviewing an audit's fixes, and the patch that those which are taken make."""

import os
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.text import counted, file_and_line, one_line
from triplescope.grounding.curation.audit import review
from triplescope.grounding.curation.model import KEPT_IN_GROUP, Audit, AuditFinding, Choices, Offender
from triplescope.grounding.curation.sheet import sheet_of
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.sessions.events import FixesChosen, to_payload
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.reports import make_patch
from triplescope.tui.dialogs.files import FilePrompt
from triplescope.tui.dialogs.terms import Button, TermDialog
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.panes.base import Pane
from triplescope.tui.screens.cells import cell_spans
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.outputs import save_bytes
from triplescope.workspace.rows import Row, Span, message, wrapped

_JOB = "patch"
_OPEN_IF_UNDER = 200
"""Fixes in all, for the kinds to start unfolded."""
_BUTTONS = (
    Button("a", "choose(True)", "Accept"),
    Button("s", "choose(False)", "Skip"),
    Button("t", "type_value", "Type a value"),
    Button("p", "patch", "Patch"),
)
_DIFF_ROLES = {"+++": "title", "---": "title", "+": "success", "-": "error", "@@": "accent", "#": "muted"}


class ValuePrompt(Prompt):
    """Asks for the value that a case should have, and takes that as its fix."""

    def __init__(self, controller: Controller, audit: Audit, case: Offender) -> None:
        prefixes, choices = Prefixes(audit.prefixes), controller.state.fix_choices

        def submit(text: str) -> None:
            values = choices.values | {case.id: review.typed_value(shown, text, prefixes)}
            chosen = replace(choices, verdicts=choices.verdicts | {case.id: True}, values=values)
            controller.emit(FixesChosen(to_payload(chosen)))

        shown = review.proposed(case, choices)
        assert case.property and case.value
        question = f"The property in place of {prefixes.write(case.property)}."
        if case.fix != "property":
            question = f"The value in place of {one_line(prefixes.write(case.value), 200)}."
        if case.fix != "property" and case.value.kind == "literal":
            question += '\nIt keeps its language or datatype, unless you write it as in Turtle: "Boot"@de.'
        super().__init__("Another value", question, "Accept", submit, value=review.as_typed(shown, prefixes))

    @property
    def _given(self) -> str:
        return self._input.value.strip()


class FixReview(TermDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(b.key, b.action, show=False) for b in _BUTTONS]
    BUTTONS = _BUTTONS

    def __init__(self, report: TermDialog, audit: Audit, case_id: str = "") -> None:
        """It opens over the `report`, with the cursor on the case that has that id."""
        super().__init__(report.pane)
        self._report = report
        is_named = any(case.id for finding in audit.findings for case in finding.offenders)
        self._audit, self._first = audit if is_named else review.with_ids(audit), case_id
        self._sheet = sheet_of(replace(audit, findings=[], dismissed=[]))  # Only for its names of terms.
        self._status = Span("")
        self._head = Bar(self._head_row)
        self._about: dict[str, tuple[AuditFinding, Offender | None]] = {}
        self._is_open: dict[str, bool] = {}
        self._taken = self._offered = 0

    def above(self) -> ComposeResult:
        yield self._head

    def on_mount(self) -> None:
        self.box.border_title = Content(one_line(f"Fixes for {self._audit.source}", 200))
        for finding in self._audit.findings:
            if any(case.id == self._first for case in finding.offenders if case.id):
                self._is_open[finding.code] = True
        self.list.rebuild(cursor_key=self._first)

    def on_unmount(self) -> None:
        self.controller.jobs.cancel(_JOB)

    def leave(self, then: Callable[[], object]) -> None:
        super().leave(partial(self._report.leave, then))

    def on_term_list_moved(self) -> None:
        """Keeps in view the lines of before and after, which take no cursor."""
        rows, top = self.list.rows, self.list.cursor
        end = next((number for number in range(top + 1, len(rows)) if rows[number].key), len(rows))
        height = min(end - top, self.list.size.height)
        self.list.scroll_to_region(Region(0, top, 1, height), animate=False, immediate=True, x_axis=False)

    @property
    def _choices(self) -> Choices:
        return self.controller.state.fix_choices

    @property
    def _here(self) -> tuple[AuditFinding, Offender | None] | None:
        return self._about.get(self.list.row.key) if self.list.row else None

    def _head_row(self, width: int) -> Row:
        count = f"{self._taken:,} of {counted(self._offered, 'fix', 'fixes')} accepted"
        status = self._status if self._status.text else Span("Your files are not changed", "muted")
        return Row([Span(count, "title")], [status._replace(shrinks=True)])

    def rows(self, width: int) -> list[Row]:
        findings = self._audit.findings
        kinds = [(found, fixes) for found in findings if (fixes := review.fixes_in(found, self._choices))]
        self._about, self._taken, self._offered = {}, 0, sum(len(fixes) for _, fixes in kinds)
        rows = [row for found, fixes in kinds for row in self._kind(found, fixes, width)]
        self._head.refresh()
        return rows or message("No case has a mechanical fix. In the report, t types a value for one.", width)

    def _kind(self, finding: AuditFinding, fixes: list[Offender], width: int) -> Iterator[Row]:
        taken = sum(self._choices.takes(finding.code, case.id) for case in fixes)
        self._taken += taken
        self._about[finding.code] = finding, None
        is_open = self._is_open.get(finding.code, self._offered < _OPEN_IF_UNDER)
        title = Span(one_line(f"{finding.message} [{finding.code}]", 400), "title", shrinks=True)
        count = Span(f"{taken:,} of {len(fixes):,}", "success" if taken else "muted")
        yield Row()
        yield Row([title], [count], finding.code, fold=is_open, hint="a and s decide for the whole kind")
        if not is_open:
            return
        # Blank nodes that are alike share an id, and one choice.
        cases = list({case.id: case for case in fixes}.values())
        typed = [case for case in cases[KEPT_IN_GROUP:] if case.id in self._choices.values]
        for case in (*cases[:KEPT_IN_GROUP], *typed):
            self._about[case.id] = finding, case
            yield from self._fix(case, self._choices.takes(finding.code, case.id), width)
        if len(cases) > KEPT_IN_GROUP or finding.omitted:
            yield from message("The others go as their kind does. The patch shows them all.", width, indent=4)

    def _fix(self, case: Offender, is_taken: bool, width: int) -> Iterator[Row]:
        subject, before, after = review.change_of(case)
        box = Span("■ ", "success") if is_taken else Span("□ ", "muted")
        remark = "typed" if case.id in self._choices.values else ""
        place = file_and_line(case.file, case.line).rpartition("/")[2]
        tail = [Span("  ".join(filter(None, (remark if is_taken else "skipped", place))), "muted")]
        yield Row([box, *cell_spans(self._sheet, subject)], tail, case.id, indent=2)
        for sign, role, side in (("−", "error", before), ("+", "success", after)):
            spans = [Span(span.text, role if is_taken else "muted") for span in cell_spans(self._sheet, side)]
            for number, line in enumerate(wrapped(spans, width - 8) if side else ()):
                yield Row([Span("  " if number else f"{sign} ", spans[0].role), *line.spans], indent=4)

    def on_term_list_flipped(self, event: TermList.Flipped) -> None:
        finding, case = self._about[event.row.key]
        if case is None:
            self._is_open[finding.code] = not event.row.fold
            self.list.rebuild()
        elif self.check_action("choose", ()):
            self.action_choose(not self._choices.takes(finding.code, case.id))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        can_choose = self.controller.is_live and not self.controller.jobs.running(_JOB)
        case = self._here[1] if self._here else None
        has_patch = not self.controller.is_live and self.controller.state.patch is not None
        return {
            "choose": can_choose and self._here is not None,
            "type_value": can_choose and case is not None and review.takes_value(case),
            "patch": has_patch or (can_choose and self._taken > 0),
        }.get(action, super().check_action(action, parameters))

    def action_choose(self, is_taken: bool) -> None:
        assert self._here
        finding, case = self._here
        verdicts = dict(self._choices.verdicts)
        for other in () if case else finding.offenders:
            verdicts.pop(other.id, None)
        verdicts[case.id if case else finding.code] = is_taken
        self.controller.emit(FixesChosen(to_payload(replace(self._choices, verdicts=verdicts))))
        self.list.rebuild()
        if case:
            self.list.action_move(1)

    def action_type_value(self) -> None:
        assert self._here and self._here[1]
        prompt = ValuePrompt(self.controller, self._audit, self._here[1])
        self.app.push_screen(prompt, lambda _: self.list.rebuild())

    def action_patch(self) -> None:
        async def job() -> None:
            try:
                patched = await make_patch(self.controller, self.pane.live.workspace)
            except GroundingError as error:
                self.controller.on_notice(str(error), "error")
            else:
                self.call_later(self.app.push_screen, PatchView(self.pane, patched))
            self._status = Span("")
            self.call_later(self.list.rebuild)

        if not self.controller.is_live:
            self.app.push_screen(PatchView(self.pane, None))
            return
        self._status = Span("Trying the patch on a copy…", "warning")
        self.controller.jobs.start(_JOB, job())
        self.list.rebuild()


class PatchView(TermDialog):
    BUTTONS = (Button("x", "save", "Save"),)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("x", "save", show=False)]

    def __init__(self, pane: Pane, patched: Audit | None) -> None:
        """It shows the session's copy, which may be cut short. `patched` has the whole patch, to be saved."""
        super().__init__(pane)
        self._patched, self._saved = patched, ""

    def on_mount(self) -> None:
        self.box.border_title = "Patch"

    def rows(self, width: int) -> list[Row]:
        patch = self.controller.state.patch
        assert patch is not None
        rows = message(self._saved, width, "success") if self._saved else []
        rows += message(patch.verdict, width, "title" if patch.text else "warning")
        rows += (row for line in patch.left_out for row in message(f"Left out: {line}", width, "warning"))
        rows.append(Row())
        for number, line in enumerate(patch.text.split("\n")):
            role = next((role for start, role in _DIFF_ROLES.items() if line.startswith(start)), "text")
            rows += wrapped([Span(line.removesuffix("\r")[:2_000], role)], width, key=str(number))
        return rows

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "save":
            return bool(self._patched and self.controller.state.patch and self.controller.state.patch.text)
        return super().check_action(action, parameters)

    def action_save(self) -> None:
        patched = self._patched
        assert patched is not None

        def write(path: Path) -> None:
            save_bytes(path, patched.patch)
            folder = Path(patched.patch_folder)
            command = ["git", "apply", os.path.relpath(path, folder)]
            if folder != Path.cwd():
                command[1:] = ["-C", str(folder), "apply", str(path.absolute())]
            self._saved = f"Saved. To apply it: {shlex.join(command)}"
            self.list.rebuild(cursor_key="")

        def locate(given: str) -> Path:
            return self.controller.writable(user_path(given))

        self.app.push_screen(FilePrompt("Save the patch", "A new file.", locate, write, value="fixes.patch"))
