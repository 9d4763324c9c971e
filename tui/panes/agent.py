"""Asking the agent, and watching it work."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Input

from agent.model.protocol import VLLM_COMMAND
from agent.question import MAX_QUESTION
from grounding.results.result import iris_in
from grounding.terms import Term
from grounding.text import one_line, well_formed
from tui.model.driver import Driver
from tui.model.state import AgentRun
from tui.panes.base import TERM_KEYS, Pane
from tui.panes.transcript import FINAL_ROWS, Transcript, streaming_rows
from tui.widgets.line_input import LineInput
from tui.widgets.rows import Row, Span, iri_span, message, wrapped


class AgentPane(Pane):
    NAME = "agent"
    KEYS = ("agent_query", "new_conversation", *TERM_KEYS)

    def __init__(self, driver: Driver) -> None:
        super().__init__(driver)
        self.input = LineInput("Ask a question…", enabled=driver.is_live)
        self.input.max_length = MAX_QUESTION
        self.input.display = driver.is_live
        self._drawn: dict[str, tuple[object, Transcript]] = {}
        self._latest: AgentRun | None = None
        self._labelled: AgentRun | None = None

    @property
    def stops(self) -> list[Widget]:
        return [self.input, self.list] if self.driver.is_live else [self.list]

    @property
    def term(self) -> Term | None:
        return self.list.term if self.list.has_focus else None

    @property
    def is_busy(self) -> bool:
        return bool(self.state.open_run or self.state.passing.waiting_question)

    @property
    def sparql(self) -> str:
        """The query under the cursor, or else the latest one."""
        queries = {key: text for _, drawn in self._drawn.values() for key, text in drawn.queries.items()}
        row = self.list.row if self.list.has_focus else None
        return queries.get(row.key if row else "") or next(reversed(queries.values()), "")

    def compose(self) -> ComposeResult:
        yield self.list
        yield self.input

    def rows(self, width: int) -> list[Row]:
        state = self.state
        rows: list[Row] = []
        for place, run in enumerate(state.runs.values(), start=1):
            rows += [*([Row()] if rows else []), *self._transcript(run, width).rows]
            rows += (
                [Row(), Row([Span("── New conversation ──", "muted")])]
                if place == state.conversation_start
                else []
            )
        if (run_now := state.open_run) and self.driver.is_live:
            rows += streaming_rows(run_now, state.passing.stream, width)
            rows.append(self._working("Working…"))
        elif state.passing.waiting_question:
            rows += [*([Row()] if rows else []), self._working("Starting…")]
        elif not self.driver.is_live:
            rows = rows or message("No question has been asked yet.", width)
        elif not rows or state.passing.server.state in ("absent", "failed"):
            rows += [*([Row()] if rows else []), *self._server_rows(width)]
        for pinned in state.pinned:
            name = iri_span(pinned, state.prefixes, "entity", state.labels.get(pinned, ""))
            rows.append(Row([Span("Pinned ", "warning"), name], key=f"pin {pinned}"))
        return rows

    def subtitle(self) -> str:
        server = self.state.passing.server
        if not self.driver.is_live:
            return one_line(self._latest.started.model) if self._latest else ""
        return {"unknown": "", "ready": server.detail, "absent": "no server", "failed": "server error"}[
            server.state
        ]

    def show(self) -> None:
        latest = next(reversed(self.state.runs.values()), None)
        if latest is not self._latest:
            self._latest = latest
            self.list.is_following = True
            # The box keeps a question until a run takes it, so one that finds no server is not lost.
            if latest and latest.started.model and latest.started.question == self.input.value.strip():
                self.input.show("")
        if latest and latest.result and latest is not self._labelled:
            self._labelled = latest
            self.driver.want_labels(iris_in(latest.result.rows[:FINAL_ROWS]))
        super().show()

    def restore(self) -> None:
        self._drawn.clear()
        self.list.is_following = True
        self.show()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if question := well_formed(event.value.strip()):
            self.driver.ask(question)

    def action_copy_command(self) -> None:
        self.app.copy_to_clipboard(VLLM_COMMAND)
        self.notify("Copied the vllm command.")

    def _transcript(self, run: AgentRun, width: int) -> Transcript:
        """Drawn again only when something that it shows has changed, not at every streamed word."""
        name = run.started.run
        folds = [item for item in self.state.folds.items() if item[0][0] == self.NAME]
        version = (len(run.events), width, folds, len(self.state.labels))
        if name not in self._drawn or self._drawn[name][0] != version:
            edit_key = self.key("agent_query") if self.driver.is_live else ""
            self._drawn[name] = version, Transcript(run, self.state, width, edit_key)
        return self._drawn[name][1]

    def _working(self, text: str) -> Row:
        stop = Span(f"Stop ({self.key('cancel')})", "accent", action="screen.cancel")
        return Row([Span(f"● {text} ", "warning"), stop], key="working")

    def _server_rows(self, width: int) -> Iterator[Row]:
        server = self.state.passing.server
        if server.state in ("absent", "failed"):
            yield from message(server.detail, width, "warning" if server.state == "absent" else "error")
        else:
            yield from message("Ask about the graph in plain words. Every step shows here.", width, "text")
        if server.state == "absent" and self.state.runs:  # In short, so that the run above stays in view.
            yield Row([Span("Copy the vllm serve command", "accent", action="copy_command")], key="copy")
        elif server.state in ("unknown", "absent"):
            yield Row()
            where = f" at {server.address}" if server.state == "unknown" else ""
            yield from message(f"It needs a model server{where}. To start one:", width)
            yield Row()
            for line in VLLM_COMMAND.replace(" --", " \\\n  --").splitlines():
                yield from wrapped([Span(line, "literal")], width)
            yield Row()
            yield Row([Span("Copy this command", "accent", action="copy_command")], key="copy")
            yield Row()
            yield from message("The other panes work without it.", width)
