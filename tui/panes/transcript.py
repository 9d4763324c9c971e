"""The rows of one agent run."""

import re
from collections.abc import Iterator, Mapping

from agent.model.arguments import parse_arguments
from grounding.text import counted, duration, one_line
from sessions import events as ev
from tui.model.phrases import RUN_ENDINGS, call_text, mode_text
from tui.model.state import AgentRun, State
from tui.widgets.highlight import linked_spans, sparql_spans
from tui.widgets.rows import Row, Span, cropped, term_span, wrapped

FINAL_ROWS = 5
_DECLARATION = re.compile(r"PREFIX ([\w.-]*): <([^>]*)>\s*")
_PREVIEW_LINES = 2
_MAX_TEXT = 20_000
_THOUGHT_LINES = 3
_STREAM_TAIL = 2_000
_ENDING_ROLES = {"answered": "success", "model_failed": "error", "source_failed": "error"}


class Transcript:
    def __init__(self, run: AgentRun, state: State, width: int, edit_key: str) -> None:
        self._run, self._state, self._width, self._edit_key = run, state, width, edit_key
        self.queries: dict[str, str] = {}
        """The query that each row belongs to, by the row's key."""
        self.rows = list(self._rows())

    def _rows(self) -> Iterator[Row]:
        run, key = self._run, self._run.started.run
        question = [Span("? ", "key"), Span(run.started.question, "title")]
        yield from wrapped(question, self._width, key=f"{key} question")
        yield from self._text(mode_text(run.started) if run.started.model else "", "muted", f"{key} mode")
        outcomes = iter([event for event in run.events if isinstance(event, ev.ToolFinished)])
        number, is_guided = 0, run.started.mode == "guided"
        for position, event in enumerate(run.events):
            if isinstance(event, ev.ModelReplied):
                yield from self._thought(event.reasoning, "thought", f"{key} reasoning {position}")
                is_the_call = event.wants_query or (event.calls and is_guided)
                yield from self._thought(
                    "" if is_the_call else event.content, "text", f"{key} content {position}"
                )
                if event.finish_reason == "length":
                    yield from self._text(
                        "The reply was cut at the token limit.", "warning", f"{key} cut {position}"
                    )
                for call in event.calls:
                    number += 1
                    yield from self._call(number, call, next(outcomes, None), f"{key} call {number}")
            elif isinstance(event, ev.Briefed):
                yield from self._brief(event, f"{key} brief")
            elif isinstance(event, ev.RunAdjusted):
                is_guided |= event.mode == "guided"
                yield from self._text(event.why, "warning", f"{key} adjusted {position}")
            elif isinstance(event, ev.ModelReminded):
                yield from self._text(
                    "No tool was called; asked again.", "warning", f"{key} reminder {position}"
                )
        if run.finished:
            yield from self._ending(run.finished, f"{key} end")

    def _brief(self, brief: ev.Briefed, key: str) -> Iterator[Row]:
        is_open, size = self._state.is_open("agent", key), Span(counted(len(brief.iris), "term"), "muted")
        yield Row(
            [Span("Brief", "keyword")],
            [size],
            key,
            fold=is_open,
            hint="What the graph holds for this question",
        )
        yield from self._text(brief.text, "muted", f"{key} text", indent=4) if is_open else ()

    def _text(self, text: str, role: str, key: str, indent: int = 2) -> list[Row]:
        text = text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "…"
        return wrapped(linked_spans(text, self._run.prefixes, role), self._width, indent, key) if text else []

    def _sparql(self, text: str, key: str, runnable: str, indent: int = 2) -> list[Row]:
        prefixes, text = self._run.prefixes, text[:_MAX_TEXT]
        # Declarations of the graph's own prefixes are noise here; the editor gets them back.
        while (line := _DECLARATION.match(text)) and prefixes.namespaces.get(line[1]) == line[2]:
            text = text[line.end() :]
        rows = wrapped(sparql_spans(text, prefixes), self._width, indent, key)
        self.queries |= dict.fromkeys((row.key for row in rows), runnable)
        return rows

    def _thought(self, text: str, role: str, key: str) -> list[Row]:
        rows = self._text(text, role, key)
        if len(rows) <= _THOUGHT_LINES + 1:
            return rows
        is_open = self._state.is_open("agent", key)
        label = "less" if is_open else f"{len(rows) - _THOUGHT_LINES} more lines"
        toggle = Row([Span(label, "muted")], key=key, indent=2, fold=is_open)
        return [*(rows if is_open else rows[:_THOUGHT_LINES]), toggle]

    def _call(
        self, number: int, call: ev.ToolCall, outcome: ev.ToolFinished | None, key: str
    ) -> Iterator[Row]:
        failed = bool(outcome and outcome.failed)
        is_open = self._state.is_open("agent", key, failed)
        waiting = "not run" if self._run.finished else "…"
        status = Span(one_line(outcome.headline if outcome else waiting), "error" if failed else "muted")
        name = [Span(f"{number} ", "muted"), Span(one_line(call.name), "keyword", shrinks=True)]
        yield Row(
            name, [status], key, fold=is_open, hint=f"{call.name}: unfold to see what the model was given"
        )
        arguments: Mapping[str, object] = parse_arguments(call.arguments) or {}
        query = arguments.get("query") or arguments.get("sparql")
        if call.name in ("execute_query", "answer") and isinstance(query, str):
            self.queries[key] = (outcome and outcome.sparql) or query
            if is_open or call.name != "answer":
                yield from self._sparql(query, f"{key} query", self.queries[key], indent=4)
        else:
            yield from self._text(call_text(call), "text", f"{key} arguments", indent=4)
        if outcome and is_open:
            yield from self._text(outcome.text, "error" if failed else "muted", f"{key} result", indent=4)
        elif outcome and call.name not in ("answer", "cancel"):
            lines = [line for line in outcome.text.splitlines() if line != outcome.headline]
            for place, line in enumerate(lines[:_PREVIEW_LINES]):
                spans = linked_spans(one_line(line.strip()), self._run.prefixes, "muted")
                yield Row(cropped(spans, self._width - 4), key=f"{key} preview {place}", indent=4)

    def _ending(self, end: ev.RunFinished, key: str) -> Iterator[Row]:
        role = _ENDING_ROLES.get(end.status, "warning")
        seconds = sum(event.seconds for event in self._run.events if isinstance(event, ev.ModelReplied))
        mark = "✓" if end.status == "answered" else "✗"
        hint = f"{self._run.started.model} took {duration(seconds)}"
        yield Row([Span(f"{mark} {RUN_ENDINGS[end.status]}", role)], key=key, hint=hint)
        yield from self._text(end.answer or end.reason, "text", f"{key} words")
        if not end.sparql:
            return
        if end.status not in ("answered", "no_model"):
            yield from self._text("Its best query so far, not an answer:", "muted", f"{key} caveat")
        yield from self._sparql(end.sparql, f"{key} query", end.sparql)
        if result := self._run.result:
            size = result.size + (f", partial: {result.partial}" if result.partial else "")
            yield from self._text(f"→ {size}", "warning" if result.partial else "muted", f"{key} size")
            for number, row in enumerate(result.rows[:FINAL_ROWS]):
                cells = [term_span(term, self._run.prefixes, self._state.labels) for term in row if term]
                spans = [part for cell in cells for part in (cell, Span("  "))][:-1]
                yield Row(spans, key=f"{key} row {number}", indent=4)
        if self._edit_key:
            self.queries[f"{key} edit"] = end.sparql
            button = Span(f"Open in the editor ({self._edit_key})", "accent", action="screen.take_query")
            yield Row([button], key=f"{key} edit", indent=2)


def streaming_rows(run: AgentRun, stream: Mapping[str, str], width: int) -> Iterator[Row]:
    """The end of what the model is writing now."""
    for channel, role in (("reasoning", "thought"), ("content", "text")):
        if text := stream.get(channel, "").strip():
            tail = text if len(text) <= _STREAM_TAIL else "…" + text[-_STREAM_TAIL:]
            yield from wrapped(linked_spans(tail, run.prefixes, role), width, 2, f"stream {channel}")
