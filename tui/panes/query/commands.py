"""What the Query pane's keys do, beyond running and cancelling."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.app import SuspendNotSupported

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.results import formats
from triplescope.grounding.sparql.formatter import as_curl, as_python, formatted
from triplescope.grounding.sparql.guard import read_query
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.sessions.library import QueryLibrary
from triplescope.sessions.log import SessionError
from triplescope.tui.dialogs.base import Confirm
from triplescope.tui.dialogs.picker import Choice, Picker
from triplescope.tui.dialogs.text import CellView, Prompt

if TYPE_CHECKING:
    from triplescope.tui.panes.query.pane import QueryPane

_EXPORTS = {".csv": "spreadsheet", ".tsv": "tsv", ".json": "json", ".md": "markdown", ".ttl": "turtle"}


class Commands:
    def __init__(self, pane: "QueryPane") -> None:
        self._pane, self._editor, self._controller, self._app = pane, pane.editor, pane.controller, pane.app

    def do(self, command: str, *arguments: object) -> None:
        try:
            getattr(self, command)(*arguments)
        except (BadInput, SessionError) as error:
            self._controller.on_notice(str(error), "error")

    @property
    def _library(self) -> QueryLibrary:
        assert self._controller.library is not None
        return self._controller.library

    # The text

    def complete(self) -> None:
        self._editor.ask_for_suggestions()

    def format(self) -> None:
        if self._editor.text.strip():
            self._editor.replace_all(formatted(self._editor.text))

    def comment(self) -> None:
        self._editor.toggle_comments()

    def repair(self) -> None:
        query = self._pane.state.query
        assert query and query.diagnosis
        if query.diagnosis.repaired:
            self._editor.replace_all(query.diagnosis.repaired)
        else:
            self._controller.select(
                [*(source.name for source in self._pane.state.selected), query.diagnosis.source]
            )
        self._pane.run()

    def allow_host(self) -> None:
        query = self._pane.state.query
        assert query is not None

        def answered(yes: bool | None) -> None:
            if yes:
                self._controller.allow_host(query.unknown_host)
                self._pane.run()

        question = (
            f"Send your queries' SERVICE clauses to {query.unknown_host}, until you quit? "
            "It may be sent values from the selected sources."
        )
        self._app.push_screen(Confirm("Allow a host", question, "Allow"), answered)

    def external_editor(self) -> None:
        program = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        with tempfile.TemporaryDirectory(prefix="triplescope-") as folder:
            file = Path(folder, "query.rq")
            file.write_text(well_formed(self._editor.text), encoding="utf-8")
            try:
                with self._app.suspend():
                    # Through the shell, as git does, since the variable may hold arguments.
                    status = subprocess.call(f"{program} {shlex.quote(str(file))}", shell=True)
            except SuspendNotSupported:
                raise BadInput(
                    "This terminal cannot be handed to another program. Save the query instead."
                ) from None
            if status:
                raise BadInput(
                    f"{one_line(program)} ended with status {status}, so the query is unchanged. "
                    f"Check $EDITOR."
                )
            self._editor.replace_all(read_query(str(file)).removesuffix("\n"))

    def copy_curl(self) -> None:
        self._copy(as_curl, "a curl command")

    def copy_python(self) -> None:
        self._copy(as_python, "SPARQLWrapper code")

    def _copy(self, write: Callable[[str, SourceSpec | None], str], what: str) -> None:
        endpoint = self._controller.endpoint
        self._app.copy_to_clipboard(
            write(with_declarations(self._editor.text, self._pane.state.prefixes), endpoint)
        )
        note = "" if endpoint else " No single endpoint is selected, so put your own URL in it."
        self._controller.on_notice(f"Copied as {what}.{note}", "information")

    # Tabs and files

    def new_tab(self) -> None:
        self._controller.open_tab("", "")
        self._pane.show()

    def select_tab(self, number: int) -> None:
        self._controller.select_tab(number)
        self._pane.show()

    def next_tab(self) -> None:
        numbers = list(self._pane.state.tabs)
        self.select_tab(numbers[(numbers.index(self._pane.state.tab_number) + 1) % len(numbers)])

    def close_tab(self) -> None:
        self._controller.close_tab()
        self._pane.show()

    def history(self) -> None:
        choices = [
            Choice(ran.text, f"{time.strftime('%d %b %H:%M', time.localtime(ran.at))} {ran.source}", ran.text)
            for ran in self._library.history()
        ]
        self._app.push_screen(Picker("History", "Type words of the query…", choices, self._pane.load))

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
            self._pane.load(read_query(str(path)), path.stem, str(path))

        self._app.push_screen(
            Picker("Open a query", "A saved query's name, or a path…", choices, load, takes_text=True)
        )

    def save(self) -> None:
        own = self._pane.state.tab.path

        def write(path: Path) -> None:
            self._editor.declare_prefixes(self._pane.state.prefixes)
            self._library.write(path, well_formed(self._editor.text.rstrip("\n") + "\n").encode())
            self._controller.name_tab(path.stem, str(path))

        shown = self._library.shown(Path(own)) if own else ""
        self._ask_for_file(
            "Save the query",
            "A name for your saved queries, or the path of a .rq file.",
            shown,
            self._library.path_for,
            write,
            own,
        )

    def _ask_for_file(
        self,
        title: str,
        question: str,
        value: str,
        locate: Callable[[str], Path],
        write: Callable[[Path], None],
        own: str = "",
    ) -> None:
        confirmed = {Path(own)}

        def submit(given: str) -> None:
            path = locate(given)
            if os.path.exists(path) and path not in confirmed:  # noqa: PTH110  Path's own raises on a long name.
                confirmed.add(path)
                raise BadInput(f"{path.name} exists. Press enter again to replace it.")
            write(path)
            self._controller.on_notice(f"Saved {path}", "information")

        self._app.push_screen(Prompt(title, question, "Save", submit, value=value))

    # Results

    def _arrange(self, **changes: object) -> None:
        if query := self._pane.state.query:
            self._controller.arrange(replace(query.arrangement, **changes))

    def sort(self, column: int | None = None) -> None:
        """Up, then down, then as the source gave them."""
        query = self._pane.state.query
        assert query and query.result
        name, how = (
            query.result.columns[self._pane.list.column if column is None else column],
            query.arrangement,
        )
        self._arrange(
            sort="" if how.sort == name and how.descending else name,
            descending=how.sort == name and not how.descending,
        )

    def filter(self) -> None:
        query = self._pane.state.query
        assert query is not None
        question = "Keep the rows that hold all these words. Leave it empty for every row."
        self._app.push_screen(
            Prompt(
                "Filter the rows",
                question,
                "Filter",
                lambda text: self._arrange(filter=well_formed(text)),
                value=query.arrangement.filter,
            )
        )

    def chart(self) -> None:
        self._arrange(chart=not (self._pane.state.query and self._pane.state.query.arrangement.chart))

    def doctor(self) -> None:
        self._arrange(doctor=not (self._pane.state.query and self._pane.state.query.arrangement.doctor))

    def plan(self) -> None:
        self._arrange(plan=not (self._pane.state.query and self._pane.state.query.arrangement.plan))

    def with_services(self) -> None:
        query = self._pane.state.query
        assert query and query.plan
        self._pane.load(query.plan.with_services)

    def view(self) -> None:
        if term := self._pane.list.term:
            self._app.push_screen(
                CellView(term, self._pane.state.prefixes, self._pane.state.labels.get(term.value, ""))
            )

    def export(self) -> None:
        result = self._pane.shown
        assert result is not None
        endings = [ending for ending in _EXPORTS if ending != ".ttl" or result.kind == "triples"]

        def locate(given: str) -> Path:
            if Path(given).suffix.lower() not in endings:
                raise BadInput(f"End the name with one of: {' '.join(endings)}")
            return self._library.path_for(given if "/" in given else f"./{given}")

        def write(path: Path) -> None:
            self._library.write(
                path, formats.write(result, _EXPORTS[path.suffix.lower()], self._pane.state.prefixes).encode()
            )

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
