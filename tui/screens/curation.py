"""Shows an audit, a validation or a comparison, and the keys that make one."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.audit.review import as_chosen, takes_value
from triplescope.grounding.curation.model import Audit, Duplicates, Offender, Report, kind_of
from triplescope.grounding.curation.sheet import Cell, Entry, Group, Sheet, Subgroup, by_subject, sheet_of
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.worker_messages import Progress
from triplescope.tui.controller.reports import AUDITING, Work, audit, make_report
from triplescope.tui.dialogs.files import FilePrompt
from triplescope.tui.dialogs.terms import Button, TermDialog
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.external_editor import edit_source
from triplescope.tui.keys import Group as ActionGroup
from triplescope.tui.panes.base import Pane
from triplescope.tui.screens.cells import cell_spans
from triplescope.tui.screens.duplicates import DuplicateReview
from triplescope.tui.screens.fixes import FixReview, ValuePrompt
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, message, wrapped

if TYPE_CHECKING:
    from triplescope.grounding.curation.audit.exemptions import Dismissal
    from triplescope.grounding.curation.service import Curator
    from triplescope.workspace.cards import CardEditor

_JOB = "report"
SEVERITY_ROLES = {"error": "error", "warning": "warning", "hint": "accent", "dismissed": "muted"}
_OPEN_IF_UNDER = 30
"""Entries in all, for the groups to start unfolded."""
_BUTTONS = (
    Button("s", "take_query", "List them"),
    Button("f", "review_fixes", "Fixes"),
    Button("e", "edit_file", "Edit"),
    Button("t", "type_value", "Type a value"),
    Button("d", "dismiss_finding", "Dismiss"),
    Button("u", "restore_finding", "Restore"),
    Button("r", "again", "Run again"),
    Button("x", "export", "Export"),
)


class SheetRows:
    def __init__(self, sheet: Sheet, is_open: Callable[[str, bool], bool], width: int) -> None:
        self._sheet, self._is_open, self._width = sheet, is_open, width
        self.about: dict[str, tuple[Group, Entry | None]] = {}
        """By row's key."""
        self.subgroups: dict[str, Subgroup] = {}

    def all(self) -> Iterator[Row]:
        sheet, width = self._sheet, self._width
        yield from message(sheet.headline[:1].upper() + sheet.headline[1:], width, "title")
        for role, lines in (("warning", sheet.report.gaps), ("muted", sheet.report.remarks)):
            yield from (row for line in lines for row in message(line, width, role))
        yield Row()
        is_short = sum(len(group.entries) for group in sheet.groups if not group.examples) < _OPEN_IF_UNDER
        for group in sheet.groups:
            key = f"{kind_of(sheet.report)} {group.tag} {group.name} {group.reason}".rstrip()
            is_open = self._is_open(key, (is_short and not group.examples) or len(sheet.groups) == 1)
            tag = [Span(f"{group.tag:<8} ", SEVERITY_ROLES[group.tag])] if group.tag else []
            self.about[key] = group, None
            yield Row([*tag, *self._spans(group.title, "title")], key=key, fold=is_open)
            yield from self._inside(group, key) if is_open else ()

    def _inside(self, group: Group, key: str) -> Iterator[Row]:
        yield from (row for note in group.notes for row in message(note, self._width, indent=4))
        for part in group.subgroups:
            inner = f"{key} {part.of.property} {part.of.class_iri}"
            is_open = self._is_open(inner, False)
            self.about[inner], self.subgroups[inner] = (group, None), part
            yield Row(self._spans(part.title), key=inner, indent=2, fold=is_open)
            if is_open:
                yield from self._cases(group, part.entries, part.of.count - len(part.entries), inner, 6)
        if not group.subgroups:
            yield from self._cases(group, group.entries, group.omitted, key, 4)

    def _cases(self, group: Group, listed: list[Entry], omitted: int, key: str, left: int) -> Iterator[Row]:
        for number, entries in enumerate(by_subject(listed)):
            subject = self._spans(entries[0].subject)
            lines = [(entries[0], [*subject, Span("  "), *self._line(entries[0])], left)]
            if len(entries) > 1:
                lines = [
                    (entries[0], subject, left),
                    *((entry, self._line(entry), left + 4) for entry in entries),
                ]
            for place, (entry, spans, indent) in enumerate(lines):
                rows = wrapped(spans, self._width - 2, indent, f"{key} {number} {place}")
                self.about |= dict.fromkeys((row.key for row in rows), (group, entry))
                yield rows[0]
                yield from (Row(row.spans, key=row.key, indent=indent + 2) for row in rows[1:])
        if omitted:
            yield from message(f"And {omitted:,} more, which an export lists.", self._width, indent=left)

    def _line(self, entry: Entry) -> list[Span]:
        place = [f"  {entry.place.rpartition('/')[2]}"] if entry.place else []
        return self._spans([*entry.line, *place])

    def _spans(self, cell: Cell, role: str = "muted") -> list[Span]:
        return cell_spans(self._sheet, cell, role)


class ReportView(TermDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(b.key, b.action, show=False) for b in _BUTTONS]
    BUTTONS = _BUTTONS

    def __init__(self, pane: Pane, doing: str = "", work: Work | None = None) -> None:
        """With no `work`, it shows the session's latest report."""
        super().__init__(pane)
        self._first = (doing, work) if work else None
        self._status, self._progress = Span(""), ""
        self._sheet: Sheet | None = None
        self._about: dict[str, tuple[Group, Entry | None]] = {}
        self._subgroups: dict[str, Subgroup] = {}

    def on_mount(self) -> None:
        if self._first:
            self._start(*self._first)
        else:
            self._show_report()

    def on_unmount(self) -> None:
        self.controller.jobs.cancel(_JOB)
        if self.list.row:
            self.controller.state.transient.curation.row = self.list.row.key

    def rows(self, width: int) -> list[Row]:
        rows = message(self._status.text, width, self._status.role) if self._status.text else []
        rows += message(self._progress, width, "warning") if self._progress else []
        if self._sheet is None:
            return rows
        drawn = SheetRows(
            self._sheet, lambda key, default: self.controller.state.is_open("schema", key, default), width
        )
        rows += drawn.all()
        self._about, self._subgroups = drawn.about, drawn.subgroups
        return rows

    def on_term_list_flipped(self, event: TermList.Flipped) -> None:
        if event.row.fold is not None:
            self.controller.fold("schema", event.row.key, not event.row.fold)
            self.list.rebuild()

    @property
    def _here(self) -> tuple[Group, Entry | None] | None:
        return self._about.get(self.list.row.key) if self.list.row else None

    @property
    def _entry(self) -> Entry | None:
        return self._here[1] if self._here else None

    @property
    def _case(self) -> Offender | None:
        return self._entry.case if self._entry else None

    @property
    def _audit(self) -> Audit | None:
        """The audit that is shown, with all its cases if it was made in this run of the app."""
        state = self.controller.state
        report = state.transient.curation.whole or state.report
        return report if self._sheet and isinstance(report, Audit) else None

    @property
    def _query(self) -> str:
        group, entry = self._here or (None, None)
        return (entry.query if entry else "") or (group.query if group else "")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_idle = self.controller.is_live and not self.controller.jobs.running(_JOB)
        can_repeat = is_idle and self.controller.state.transient.curation.work is not None
        is_finding = is_idle and self._sheet and isinstance(self._sheet.report, Audit) and self._here
        is_dismissed = bool(self._here and self._here[0].tag == "dismissed")
        return {
            "take_query": self.controller.is_live and bool(self._query),
            "dismiss_finding": bool(is_finding and not is_dismissed),
            "restore_finding": bool(is_finding and is_dismissed),
            "again": can_repeat,
            "review_fixes": self._audit is not None and not self.controller.jobs.running(_JOB),
            "type_value": bool(is_finding and not is_dismissed and self._case and takes_value(self._case)),
            "edit_file": can_repeat and bool(self._entry and self._entry.line_number),
            "export": self._sheet is not None,
        }.get(action, super().check_action(action, parameters))

    def action_take_query(self) -> None:
        self.leave(partial(self.pane.host.run_in_editor, self._query))

    def action_again(self) -> None:
        if again := self.controller.state.transient.curation.work:
            self._start(*again)

    def action_review_fixes(self, case_id: str = "") -> None:
        assert self._audit
        self.app.push_screen(FixReview(self, self._audit, case_id))

    def action_type_value(self) -> None:
        case = self._case
        assert self._audit and case

        def typed(is_given: bool | None) -> None:
            if is_given:
                self.action_review_fixes(case.id)

        self.app.push_screen(ValuePrompt(self.controller, self._audit, case), typed)

    def action_edit_file(self) -> None:
        entry = self._entry
        assert entry and entry.file
        try:
            edit_source(self.app, entry.file, entry.line_number)
        except BadInput as error:
            self.controller.on_notice(str(error), "error")
        else:
            self.action_again()

    def _target(self) -> "Dismissal":
        """What the cursor is on: a finding, one of its groups, or one resource's case."""
        from triplescope.grounding.curation.audit.exemptions import Dismissal  # It loads the YAML library.

        assert self._here and self.list.row
        group, entry = self._here
        if part := self._subgroups.get(self.list.row.key):
            return Dismissal(group.name, group.reason, "", part.of.property, part.of.class_iri)
        first = entry.subject[0] if entry else None
        subject = first.value if isinstance(first, Term) and first.is_iri else ""
        if entry and entry.case and not subject:  # A blank node that has no owner cannot be named.
            return Dismissal(group.name, group.reason, "", *entry.case.group)
        return Dismissal(group.name, group.reason, subject)

    def action_dismiss_finding(self) -> None:
        target = self._target()

        def submit(reason: str) -> None:
            if not reason:
                raise BadInput("A dismissal needs its reason. Write why this is no fault.")
            self._audit_after(lambda editor: editor.dismiss(target._replace(reason=reason)))

        what = "this case" if target.subject else "this group" if target.class_iri else "all"
        question = f"Why is {what} of {target.code} no fault? The card keeps it."
        self.app.push_screen(Prompt("Dismiss", question, "Dismiss", submit))

    def action_restore_finding(self) -> None:
        target = self._target()
        self._audit_after(lambda editor: editor.restore(target))

    def _audit_after(self, change: Callable[["CardEditor"], Awaitable[None]]) -> None:
        from triplescope.workspace.cards import CardEditor  # It loads the YAML library.

        async def work(curator: "Curator") -> Report:
            await change(CardEditor(self.pane.live.workspace))
            return await curator.audit()

        self._start(AUDITING, work, again=audit)

    def action_export(self) -> None:
        from triplescope.workspace import curation_exports as exports  # It loads the YAML library.

        state = self.controller.state
        report = state.transient.curation.whole or state.report
        assert report is not None
        kind = kind_of(report)

        def locate(given: str) -> Path:
            path = user_path(given)
            name = exports.format_by_name(path, kind)
            if not name:
                raise BadInput(f"End the name in {exports.suffixes_of(kind)}.")
            if report is state.report and exports.needs_whole_report(name, kind):
                raise BadInput("A session keeps too little of a report for that file. Make the report again.")
            if kind == "audit" and name == "patch":
                raise BadInput("A patch is made from the fixes. Close this, and press f to review them.")
            return self.controller.writable(path, state.transient.curation.inputs)

        def write(path: Path) -> None:
            chosen = as_chosen(report, state.fix_choices) if isinstance(report, Audit) else report
            exports.save(chosen, path, exports.format_by_name(path, kind))
            self._say(f"Wrote {path}.", "success")

        question = f"A file that ends in {exports.suffixes_of(kind)}."
        self.app.push_screen(FilePrompt("Export", question, locate, write, value=f"{kind}.html"))

    def _start(self, doing: str, work: Work, again: Work | None = None) -> None:
        workspace = self.pane.live.workspace

        async def job() -> None:
            try:
                await make_report(
                    self.controller, workspace, work, (doing, again or work), self._show_progress
                )
            except GroundingError as error:
                self._say(str(error), "error")
                return
            if await workspace.source.changed_files():  # The panes are to show what the report is about.
                self.pane.live.reload_source(self.controller.state.selected[0].name)
            self._status, self._progress = Span(""), ""
            self.call_later(self._show_report)  # Once the job is over, so that its keys are offered again.

        self.controller.jobs.start(_JOB, job())
        self._say(f"{doing} Escape cancels.", "warning")

    def _show_progress(self, progress: Progress) -> None:
        self._progress = "" if progress.is_over else progress.drawn(30)
        self.list.rebuild()

    def _show_report(self) -> None:
        state = self.controller.state
        assert state.report is not None
        was = self.list.row.key if self.list.row else state.transient.curation.row
        keys, at = [row.key for row in self.list.rows], self.list.cursor
        self._sheet = sheet_of(state.report)
        self.box.border_title = Content(one_line(self._sheet.title, 200))
        self.list.rebuild(cursor_key=was)
        # What the cursor was on may have been mended. The work goes on at the next row.
        near = next((key for key in (*keys[at:], *reversed(keys[:at])) if key in self._about), None)
        if near and was not in self._about:
            self.list.rebuild(cursor_key=near)

    def _say(self, status: str, role: str) -> None:
        self._status, self._progress = Span(status, role), ""
        self.list.rebuild()
        self.list.scroll_home(animate=False)


_CURATION = ActionGroup("Curation", 65, live_only=True)


class CurationActions:
    def __init__(self, pane: Pane) -> None:
        self._pane, self.state = pane, pane.state

    @_CURATION.action(
        "audit", "u", "Audit", "Audit the graph for likely faults", when=lambda self: self.state.selected
    )
    def audit(self) -> None:
        self._show(AUDITING, audit)

    @_CURATION.action(
        "duplicates",
        "=",
        "Duplicates",
        "Review resources that may be one thing",
        when=lambda self: self.state.selected,
    )
    def duplicates(self) -> None:
        self._pane.app.push_screen(DuplicateReview(self._pane, searches=True))

    @_CURATION.action(
        "validate",
        "U",
        "Validate",
        "Validate the graph against SHACL shapes",
        when=lambda self: self.state.selected,
    )
    def validate(self) -> None:
        question = "A file or a folder of SHACL shapes, or its name in the catalog."
        self._ask(
            "Validate", question, "Validating…", lambda curator, name: curator.validate([name], turtle=True)
        )

    @_CURATION.action(
        "compare_versions",
        "Y",
        "Compare",
        "Compare the graph with an earlier version",
        when=lambda self: self.state.selected,
    )
    def compare_versions(self) -> None:
        question = (
            "The earlier version: a file, a folder, a name in the catalog, or a git revision such as HEAD."
        )
        self._ask("Compare", question, "Comparing…", lambda curator, name: curator.compare(name, patch=True))

    @_CURATION.action(
        "last_report",
        "R",
        "Report",
        "Show the latest audit, validation or comparison",
        when=lambda self: self.state.report,
        live_only=False,
    )
    def last_report(self) -> None:
        view = DuplicateReview if isinstance(self.state.report, Duplicates) else ReportView
        self._pane.app.push_screen(view(self._pane))

    def _ask(
        self, title: str, question: str, doing: str, work: Callable[["Curator", str], Awaitable[Report]]
    ) -> None:
        given = self.state.transient.curation.answers

        def submit(name: str) -> None:
            if not name:
                raise BadInput("Name it first.")
            given[title] = name

        def start(is_given: bool | None) -> None:
            if is_given:
                self._show(doing, lambda curator: work(curator, given[title]))

        self._pane.app.push_screen(Prompt(title, question, title, submit, value=given.get(title, "")), start)

    def _show(self, doing: str, work: Work) -> None:
        self._pane.app.push_screen(ReportView(self._pane, doing, work))
