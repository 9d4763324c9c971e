"""The actions on the SPARQL editor and its results."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.model.results import iris_in
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.results.rows import arranged, arranging_iris, chart_columns, with_label_columns
from triplescope.grounding.sparql.formatter import as_curl, as_python, formatted
from triplescope.grounding.sparql.guard import read_query
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.sessions.library import QueryLibrary
from triplescope.tui.dialogs.base import Confirm
from triplescope.tui.dialogs.files import FilePrompt
from triplescope.tui.dialogs.picker import Choice, Picker
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.external_editor import edit
from triplescope.tui.keys import Group
from triplescope.tui.panes.query.view import QueryView
from triplescope.tui.widgets.editor import editable
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace import row_exports

_EXPORTS = row_exports.BY_ENDING | {".ttl": "turtle"}
_EDITOR = Group("Editor", 60, live_only=True, takes_focus=True)
_RESULTS = Group("Results", 70, takes_focus=True)


class QueryPane(QueryView):
    def _has_plan(self) -> bool:
        """Whether a plan can be shown. For several files, one is made on request."""
        state, query = self.state, self.state.query
        if query is None or query.result is None:
            return False
        can_be_made = self.controller.is_live and state.has_several_files and query.source == state.graph_name
        return bool(query.plan or query.arrangement.plan or can_be_made)

    def _can_repair(self) -> bool:
        query = self.state.query
        if query is None or query.diagnosis is None:
            return False
        return (
            bool(query.diagnosis.repaired or query.diagnosis.source)
            and editable(query.text) == self.editor.text
        )

    def _can_add_services(self) -> bool:
        query = self.state.query
        return bool(query and query.arrangement.plan and query.plan and query.plan.with_services)

    def on_term_list_header_clicked(self, event: TermList.HeaderClicked) -> None:
        self.sort_rows(event.column)

    @property
    def _library(self) -> QueryLibrary:
        assert self.controller.library is not None
        return self.controller.library

    # Editor actions

    @_EDITOR.action("complete", "ctrl+@,ctrl+space", "Complete", "Offer completions; tab takes one")
    def complete(self) -> None:
        self.editor.ask_for_suggestions()

    @_EDITOR.action("repair", "ctrl+r", "Repair", "Apply the doctor's repair, and run it", when=_can_repair)
    def repair(self) -> None:
        query = self.state.query
        assert query and query.diagnosis
        if query.diagnosis.repaired:
            self.editor.replace_all(query.diagnosis.repaired)
        else:
            self.live.select([*(source.name for source in self.state.selected), query.diagnosis.source])
        self.run()

    @_EDITOR.action(
        "allow_host",
        "ctrl+r",
        "Allow",
        "Allow the host that a SERVICE names",
        when=lambda pane: pane.state.query and pane.state.query.unknown_host,
    )
    def allow_host(self) -> None:
        query = self.state.query
        assert query is not None

        def answered(yes: bool | None) -> None:
            if yes:
                self.live.allow_host(query.unknown_host)
                self.run()

        question = (
            f"Send your queries' SERVICE clauses to {query.unknown_host}, until you quit? "
            "It may be sent values from the selected sources."
        )
        self.app.push_screen(Confirm("Allow a host", question, "Allow"), answered)

    @_EDITOR.action("format", "f4", "Format", "Format the query")
    def format_query(self) -> None:
        if self.editor.text.strip():
            self.editor.replace_all(formatted(self.editor.text))

    @_EDITOR.action("comment", "ctrl+underscore,ctrl+slash", "Comment", "Comment the lines out, or in again")
    def toggle_comments(self) -> None:
        self.editor.toggle_comments()

    @_EDITOR.action("history", "f8", "History", "Search the queries that you have run")
    def search_history(self) -> None:
        choices = [
            Choice(ran.text, f"{time.strftime('%d %b %H:%M', time.localtime(ran.at))} {ran.source}", ran.text)
            for ran in self._library.history()
        ]
        self.app.push_screen(Picker("History", "Type words of the query…", choices, self.load))

    @_EDITOR.action("save", "ctrl+s", "Save", "Save the query by name, or to a .rq file")
    def save_query(self) -> None:
        saved_path = self.state.tab.path

        def write(path: Path) -> None:
            self.editor.declare_prefixes(self.state.prefixes)
            self._library.write(path, well_formed(self.editor.text.rstrip("\n") + "\n").encode())
            self.live.name_tab(path.stem, str(path))

        shown = self._library.shown(Path(saved_path)) if saved_path else ""
        self._ask_for_file(
            "Save the query",
            "A name for your saved queries, or the path of a .rq file.",
            shown,
            self._library.path_for,
            write,
            saved_path,
        )

    def _ask_for_file(
        self,
        title: str,
        question: str,
        value: str,
        locate: Callable[[str], Path],
        write: Callable[[Path], None],
        saved_path: str = "",
    ) -> None:
        def save(path: Path) -> None:
            write(path)
            self.controller.on_notice(f"Saved {path}", "information")

        self.app.push_screen(
            FilePrompt(
                title,
                question,
                lambda given: self.controller.writable(locate(given)),
                save,
                value=value,
                current=Path(saved_path) if saved_path else None,
            )
        )

    @_EDITOR.action("open_query", "ctrl+l", "Load", "Open a saved query or a .rq file")
    def open_query(self) -> None:
        files = [
            *self._library.saved(),
            *sorted(Path.cwd().glob("*.rq")),
            *sorted(Path.cwd().glob("*.sparql")),
        ]
        choices = [
            Choice(self._library.shown(file), "saved" if file in self._library.saved() else "file", str(file))
            for file in files
        ]

        def load(given: str) -> None:
            path = self._library.path_for(given)
            self.load(read_query(str(path)), path.stem, str(path))

        self.app.push_screen(
            Picker("Open a query", "A saved query's name, or a path…", choices, load, takes_text=True)
        )

    @_EDITOR.action("external_editor", "shift+f4", "$EDITOR", "Edit the query in $EDITOR")
    def external_editor(self) -> None:
        with tempfile.TemporaryDirectory(prefix="triplescope-") as folder:
            file = Path(folder, "query.rq")
            file.write_text(well_formed(self.editor.text), encoding="utf-8")
            edit(self.app, file)
            self.editor.replace_all(read_query(str(file)).removesuffix("\n"))

    @_EDITOR.action("new_tab", "ctrl+n", "New", "Open a new tab")
    def new_tab(self) -> None:
        self.host.go_to(self.NAME)
        self.live.open_tab("", "")
        self.show()

    @_EDITOR.action(
        "next_tab",
        "f12",
        "Next tab",
        "Go to the next tab",
        when=lambda pane: len(pane.state.tabs) > 1,
        live_only=False,
    )
    def next_tab(self) -> None:
        numbers = list(self.state.tabs)
        self.action_select_tab(numbers[(numbers.index(self.state.tab_number) + 1) % len(numbers)])

    def action_select_tab(self, number: int) -> None:
        if not self.is_current:
            self.host.go_to(self.NAME)
        self.controller.select_tab(number)
        self.show()

    @_EDITOR.action("close_tab", "shift+f12", "Close", "Close the tab; its text stays in the history")
    def close_tab(self) -> None:
        self.live.close_tab()
        self.show()

    # Results actions

    @_RESULTS.action(
        "sort",
        "s",
        "Sort",
        "Sort by this column: up, down, or not",
        when=lambda pane: pane.has_rows and pane.list.has_focus and pane.list.header is not None,
    )
    def sort_rows(self, column: int | None = None) -> None:
        """Cycles a column's order: ascending, descending, then as the source gave the rows."""
        query = self.state.query
        if not (query and query.result and query.result is self._shown_from[0]):  # The rows shown are old.
            return
        name, how = (query.result.columns[self.list.column if column is None else column], query.arrangement)
        self._rearrange(
            sort="" if how.sort == name and how.descending else name,
            descending=how.sort == name and not how.descending,
        )

    def _rearrange(self, **changes: object) -> None:
        if query := self.state.query:
            self.controller.arrange(replace(query.arrangement, **changes))

    @_RESULTS.action(
        "filter",
        "w",
        "Filter",
        "Keep the rows with some words",
        when=lambda pane: pane.has_rows and pane.has_focus_within,
    )
    def filter_rows(self) -> None:
        query = self.state.query
        assert query is not None
        question = "Keep the rows that hold all these words. Leave it empty for every row."
        self.app.push_screen(
            Prompt(
                "Filter the rows",
                question,
                "Filter",
                lambda text: self._rearrange(filter=well_formed(text)),
                value=query.arrangement.filter,
            )
        )

    @_RESULTS.action(
        "chart",
        "m",
        "Chart",
        "Show a label and a number as a bar chart",
        when=lambda pane: pane.has_rows and pane.list.has_focus and pane.shown and chart_columns(pane.shown),
    )
    def toggle_chart(self) -> None:
        self._rearrange(chart=not (self.state.query and self.state.query.arrangement.chart))

    @_RESULTS.action(
        "export",
        "e",
        "Export",
        "Export the results",
        when=lambda pane: pane.state.query and pane.state.query.result,
        live_only=True,
    )
    def export_rows(self) -> None:
        query = self.state.query
        assert query is not None and query.result is not None
        result, how = query.result, query.arrangement
        endings = [ending for ending in _EXPORTS if ending != ".ttl" or result.kind == "triples"]

        def locate(given: str) -> Path:
            if Path(given).suffix.lower() not in endings:
                raise BadInput(f"End the name with one of: {' '.join(endings)}")
            return self._library.path_for(given if "/" in given else f"./{given}")

        async def labelled(path: Path) -> None:
            prefixes, labels = self.state.names_in(query.source)
            format_name = _EXPORTS[path.suffix.lower()]
            shows_labels = format_name in ("spreadsheet", "tsv", "markdown", "xlsx", "html")
            wanted = iris_in(result.rows) if shows_labels else arranging_iris(result, how)
            unread = [iri for iri in wanted if iri not in labels]
            if unread and query.source == self.state.graph_name:
                with suppress(GroundingError):
                    labels = labels | await self.live.workspace.labels(unread)
            rows = arranged(result, how, labels)
            if shows_labels:
                rows = with_label_columns(rows, labels)
            self._library.write(path, row_exports.as_file(rows, format_name, prefixes))

        def write(path: Path) -> None:
            self._library.write(path, b"")  # So that a place that cannot be written is refused in the dialog.
            self.controller.jobs.start(f"export {path}", labelled(path))

        question = f"Saves the rows as they are shown. The ending sets the format: {' '.join(endings)}"
        if result.partial or result.omitted or result.shortened:
            question += (
                "\nThis result is not whole: "
                + (result.partial or "the session kept only a part; run it again")
                + "."
            )
        self._ask_for_file(
            "Export the results",
            question,
            "results.ttl" if result.kind == "triples" else "results.csv",
            locate,
            write,
        )

    @_RESULTS.action(
        "doctor",
        "f9",
        "Doctor",
        "Show the doctor's warnings, or the rows again",
        when=lambda pane: pane.has_rows and pane.state.query.diagnosis,
    )
    def toggle_doctor(self) -> None:
        self._rearrange(doctor=not (self.state.query and self.state.query.arrangement.doctor))

    @_RESULTS.action(
        "plan", "y,shift+f1", "Plan", "Show what went to which source, or the rows again", when=_has_plan
    )
    def toggle_plan(self) -> None:
        self._rearrange(plan=not (self.state.query and self.state.query.arrangement.plan))

    @_RESULTS.action(
        "with_services",
        "W",
        "SERVICE",
        "In a plan, open the query with SERVICE clauses",
        when=_can_add_services,
        live_only=True,
    )
    def open_with_services(self) -> None:
        query = self.state.query
        assert query and query.plan
        self.load(query.plan.with_services)

    @_RESULTS.action("copy_curl", "C", "curl", "Copy the query as a curl command", live_only=True)
    def copy_curl(self) -> None:
        self._copy(as_curl, "a curl command")

    @_RESULTS.action("copy_python", "P", "Python", "Copy the query as SPARQLWrapper code", live_only=True)
    def copy_python(self) -> None:
        self._copy(as_python, "SPARQLWrapper code")

    def _copy(self, write: Callable[[str, SourceSpec | None], str], what: str) -> None:
        endpoint = self.live.endpoint
        self.app.copy_to_clipboard(write(with_declarations(self.editor.text, self.state.prefixes), endpoint))
        note = "" if endpoint else " No single endpoint is selected, so put your own URL in it."
        self.controller.on_notice(f"Copied as {what}.{note}", "information")
