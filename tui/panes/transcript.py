"""Draws a session's agent runs as rows. A step is drawn again only when it has changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from triplescope.agent.debug.provenance import origin_of
from triplescope.agent.debug.timeline import arguments_of, cost_of, query_key
from triplescope.agent.runs import FORM_TOOLS, AgentRun
from triplescope.grounding.common.text import counted, duration, one_line, printable
from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.words import as_a_sentence
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose
from triplescope.sessions.steps import Step
from triplescope.workspace.formatting import (
    alternative_lines,
    attempt_lines,
    call_text,
    change_text,
    ending_of,
    mark_text,
    mode_text,
)
from triplescope.workspace.rows import (
    Row,
    Span,
    cropped,
    linked_spans,
    sparql_spans,
    term_span,
    without_known_prefixes,
    wrapped,
)
from triplescope.workspace.session_state import State

FINAL_ROWS = 5
TAKE = "screen.do('take_alternative')"
_PREVIEW_LINES = 2
_MAX_TEXT = 20_000
_THOUGHT_LINES = 3
_STREAM_TAIL = 2_000
_ATTEMPTS_SHOWN = 5
_ENDING_MARKS = {
    "answered": ("✓", "success"),
    "drafted": ("✓", "accent"),
    "model_failed": ("✗", "error"),
    "source_failed": ("✗", "error"),
}
_PURPOSES = {
    Purpose.REWORD: "Read as:",
    Purpose.TRANSLATE: "In the graph's language:",
    Purpose.KIND: "The kind of answer that is wanted:",
    Purpose.TERMS: "The terms to account for:",
    Purpose.SHEET: "Over one wide table, it writes:",
    Purpose.PICK: "Among the lists, it picks:",
    Purpose.FILTER: "To narrow that list, it picks:",
    Purpose.SUMMARY: "To rank or total that list, it picks:",
    Purpose.REFINE: "From that list, it writes:",
    Purpose.AGAIN: "Told why that failed, it writes:",
    Purpose.SQL: "In ordinary SQL, it writes:",
    Purpose.OTHER_SHEET: "Over another wide table, it writes:",
    Purpose.SHEET_AGAIN: "Told why that failed, it writes over the wide table:",
    Purpose.CHECK: "Is “{}” the answer? It says:",
    Purpose.EVIDENCE: "Code chooses.",
}
_SAID = (
    Purpose.REWORD,
    Purpose.TRANSLATE,
    Purpose.KIND,
    Purpose.TERMS,
    Purpose.PICK,
    Purpose.FILTER,
    Purpose.SUMMARY,
    Purpose.CHECK,
    Purpose.EVIDENCE,
)
_STEP_HINT = "Enter shows what the model was given, and moves the panes to what it touched"


def step_key(run: str, step: int) -> str:
    return f"{run} call {step}" if step else f"{run} brief"


class Transcript:
    def __init__(self, run: AgentRun, state: State, width: int) -> None:
        self._run, self._state, self._width = run, state, width

    def opening(self) -> Iterator[Row]:
        run, fork = self._run, self._run.fork
        yield from wrapped(
            [Span("? ", "key"), Span(run.started.question, "title")], self._width, key=f"{run.name} question"
        )
        if fork:
            text = f"Run {run.name}, forked from run {fork.parent} at step {fork.step}"
            yield from self._text(text, "accent", f"{run.name} mode")
        elif run.started.model:
            yield from self._text(mode_text(run.started), "muted", f"{run.name} mode")

    def step(self, step: Step) -> Iterator[Row]:
        key = step_key(self._run.name, step.number)
        for place, event in enumerate(step.events):
            event_key = f"{key} event {place}"
            if change := change_text(event):
                yield from self._text(f"✎ {change}", "accent", event_key)
            elif isinstance(event, ev.ModelReplied):
                yield from self._reply(event, event_key)
            elif isinstance(event, ev.UserAsked):
                yield from self._text(event.question, "warning", event_key)
            elif isinstance(event, ev.RunAdjusted):
                yield from self._text(event.why, "warning", event_key)
            elif isinstance(event, ev.ModelReminded):
                yield from self._text("No tool was called; asked again.", "warning", event_key)
        for brief in step.each(ev.Briefed):
            is_open, size = self._state.is_open("agent", key), Span(counted(len(brief.iris), "term"), "muted")
            yield Row([Span("Brief", "keyword")], [size], key, fold=is_open, hint=_STEP_HINT)
            yield from self._text(brief.text, "muted", f"{key} text", indent=4) if is_open else ()
        if step.call:
            yield from self._call(step, step.call, key)

    def _reply(self, reply: ev.ModelReplied, key: str) -> Iterator[Row]:
        yield from self._thought(reply.reasoning, "thought", f"{key} reasoning")
        if reply.purpose in _PURPOSES:
            said = one_line(reply.content, 200) if reply.purpose in _SAID else ""
            lead = _PURPOSES[reply.purpose].format(self._checked(reply))
            yield from self._text(f"{lead} {said}".strip(), "thought", f"{key} purpose")
        # A guided model's text is the call itself.
        is_the_call = reply.wants_query or (reply.calls and self._run.is_guided)
        is_shown = is_the_call or reply.purpose in _SAID
        yield from self._thought("" if is_shown else reply.content, "text", f"{key} content")
        if reply.finish_reason == "length":
            yield from self._text("The reply was cut at the token limit.", "warning", f"{key} cut")

    def _checked(self, reply: ev.ModelReplied) -> str:
        """The candidate that a check was about, in words."""
        ends = (event for event in self._run.events if reply.about and isinstance(event, ev.ToolFinished))
        candidates = (each for end in ends for each in end.candidates if each.sparql == reply.about)
        return next((as_a_sentence(each.in_words) for each in candidates), "")

    def _text(self, text: str, role: str, key: str, indent: int = 2) -> list[Row]:
        text = text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "…"
        return wrapped(linked_spans(text, self._run.prefixes, role), self._width, indent, key) if text else []

    def _sparql(self, text: str, key: str, indent: int = 2) -> list[Row]:
        prefixes = self._run.prefixes
        return wrapped(
            sparql_spans(without_known_prefixes(text[:_MAX_TEXT], prefixes), prefixes),
            self._width,
            indent,
            key,
        )

    def _thought(self, text: str, role: str, key: str) -> list[Row]:
        rows = self._text(text, role, key)
        if len(rows) <= _THOUGHT_LINES + 1:
            return rows
        is_open = self._state.is_open("agent", key)
        label = "less" if is_open else f"{len(rows) - _THOUGHT_LINES} more lines"
        toggle = Row([Span(label, "muted")], key=key, indent=2, fold=is_open)
        return [*(rows if is_open else rows[:_THOUGHT_LINES]), toggle]

    def _call(self, step: Step, call: ev.ToolCall, key: str) -> Iterator[Row]:
        outcome = step.outcome
        failed = bool(outcome and outcome.failed)
        is_open = self._state.is_open("agent", key, failed)
        name = [Span(f"{step.number} ", "muted"), Span(one_line(call.name), "keyword", shrinks=True)]
        yield Row(name, [self._status(step)], key, fold=is_open, hint=_STEP_HINT)
        if call.name in FORM_TOOLS and "form" in arguments_of(step):
            yield from self._form(step, key)
        elif not (argument := query_key(step)):
            yield from self._text(call_text(call), "text", f"{key} arguments", indent=4)
        elif is_open or call.name != "answer" or not (outcome and outcome.sparql):
            yield from self._sparql(str(arguments_of(step)[argument]), f"{key} query", indent=4)
        if outcome and is_open:
            yield from self._text(outcome.text, "error" if failed else "muted", f"{key} result", indent=4)
        elif outcome and call.name not in ("answer", "cancel") and not self._is_final(step):
            lines = [line for line in outcome.text.splitlines() if line != outcome.headline]
            for place, line in enumerate(lines[:_PREVIEW_LINES]):
                spans = linked_spans(one_line(line.strip()), self._run.prefixes, "muted")
                yield Row(cropped(spans, self._width - 4), key=f"{key} preview {place}", indent=4)

    def _is_final(self, step: Step) -> bool:
        """Whether the run's ending shows this step's query and rows."""
        end, outcome = self._run.finished, step.outcome
        return bool(end and end.form and outcome and outcome is self._run.events[-1])

    def _form(self, step: Step, key: str) -> Iterator[Row]:
        yield from wrapped(
            [Span(printable(str(arguments_of(step)["form"])[:_MAX_TEXT]))], self._width, 4, f"{key} form"
        )
        if (outcome := step.outcome) and outcome.sparql in outcome.readings:
            number, count = outcome.readings.index(outcome.sparql) + 1, len(outcome.readings)
            reading = f"Reading {number} of {count}" if count > 1 else "Its only reading"
            if self._state.is_open("agent", key):
                yield from self._text(f"{reading}:", "muted", f"{key} reading", indent=4)
                yield from self._sparql(outcome.sparql, f"{key} query", indent=4)

    def _status(self, step: Step) -> Span:
        if (outcome := step.outcome) is None:
            return Span("not run" if self._run.finished else "pending", "muted")
        if outcome.sent_back:
            return Span(f"{outcome.sent_back} sent back", "warning")
        if outcome.failed:
            return Span(f"{origin_of(step, self._run.prefixes)} error", "error")
        role = (
            "accent" if outcome.by_user else "warning" if step.found_nothing or outcome.warnings else "muted"
        )
        return Span(one_line(outcome.headline), role)

    def ending(self, end: ev.RunFinished) -> Iterator[Row]:
        key, cost = f"{self._run.name} end", cost_of(self._run.steps)
        mark, role = _ENDING_MARKS.get(end.status, ("✗", "warning"))
        if self._run.found_nothing or (end.status == "answered" and end.warnings):
            mark, role = "∅" if self._run.found_nothing else "!", "warning"
        tokens = counted(cost.prompt_tokens + cost.completion_tokens, "token")
        hint = f"{self._run.current.model} took {duration(cost.model_seconds)} and {tokens}"
        yield Row(
            [Span(f"{mark} {ending_of(self._run)}", role)], key=key, hint=hint if cost.model_calls else ""
        )
        yield from self._text(end.answer or end.reason, "text", f"{key} words")
        for number, warning in enumerate(end.warnings):
            yield from self._text(warning, "warning", f"{key} warning {number}")
        if self._run.found_nothing:
            yield from self._attempts(end, key)
        yield from self._in_words(end.in_words, f"{key} in words")
        if end.sparql and end.status not in ("answered", "drafted", "no_model"):
            yield from self._text("Its best query so far, not an answer:", "muted", f"{key} caveat")
        yield from self._sparql(end.sparql, f"{key} query") if end.sparql else ()
        if result := self._run.result:
            size = result.size + (f", partial: {result.partial}" if result.partial else "")
            yield from self._text(f"→ {size}", "warning" if result.partial else "muted", f"{key} size")
            for number, row in enumerate(result.rows[:FINAL_ROWS]):
                spans = [part for cell in self._cells(row) for part in (cell, Span("  "))][:-1]
                yield Row(spans, key=f"{key} row {number}", indent=4)
        yield from self._alternatives(end, key)
        if marked := self._state.marks.get(self._run.name):
            role = "success" if marked.verdict == "right" else "error"
            yield from self._text(f"✎ {mark_text(marked)}", role, f"{key} mark")

    def _cells(self, row: Iterable[Term | None]) -> list[Span]:
        """A thing is shown by its name, so a column that has that name again is left out."""
        terms, labels = [term for term in row if term], self._state.labels
        names = {labels.get(term.value) for term in terms if term.is_iri}
        kept = (term for term in terms if term.is_iri or term.value not in names)
        return [term_span(term, self._run.prefixes, labels) for term in kept]

    def _alternatives(self, end: ev.RunFinished, key: str) -> Iterator[Row]:
        """A trusted answer needs none."""
        if not (end.alternatives and (end.warnings or self._run.found_nothing)):
            return
        for number, alternative in enumerate(end.alternatives, start=1):
            place = f"{key} alternative {number}"
            yield Row([Span(f"Or else ({number})", "accent", action=TAKE)], key=place, indent=2)
            yield from self._list([f"  {line}" for line in alternative_lines(alternative)], "muted", place)
        # The pane shows its end, and by now the answer may be out of sight.
        yield from self._text(f"{ending_of(self._run)}: {end.answer}", "warning", f"{key} again")
        yield from self._text(as_a_sentence(end.in_words), "thought", f"{key} in words again")

    def _attempts(self, end: ev.RunFinished, key: str) -> Iterator[Row]:
        yield from self._text(end.reason, "muted", f"{key} reason")
        lines = attempt_lines(self._run.attempts)
        title = "What was tried:" if len(lines) <= _ATTEMPTS_SHOWN else f"The last of {len(lines)} tries:"
        yield from self._list([title, *lines[-_ATTEMPTS_SHOWN:]], "muted", f"{key} tried")

    def _in_words(self, text: str, key: str) -> Iterator[Row]:
        return self._list(text.splitlines(), "thought", key)

    def _list(self, lines: list[str], role: str, key: str) -> Iterator[Row]:
        """Rows for a nested list. Each line keeps its indent when it wraps."""
        for number, line in enumerate(lines):
            depth = min(len(line) - len(line.lstrip()), self._width // 3)
            yield from wrapped([Span(line.lstrip(), role)], self._width, 2 + depth, f"{key} {number}")


def button_rows(buttons: list[Span], width: int, key: str) -> list[Row]:
    return wrapped([part for button in buttons for part in (button, Span("  "))][:-1], width, 2, key)


def streaming_rows(run: AgentRun, stream: Mapping[str, str], width: int) -> Iterator[Row]:
    """The end of what the model is writing now."""
    for channel, role in (("reasoning", "thought"), ("content", "text")):
        if text := stream.get(channel, "").strip():
            tail = text if len(text) <= _STREAM_TAIL else "…" + text[-_STREAM_TAIL:]
            yield from wrapped(linked_spans(tail, run.prefixes, role), width, 2, f"stream {channel}")


STEPS_AT_FIRST = 30
MORE_STEPS = 200
_WIDTHS_KEPT = 3


class Place(NamedTuple):
    run: AgentRun
    step: Step | None = None


class RunRows:
    def __init__(self, buttons: Callable[[AgentRun], list[Span]]) -> None:
        self._buttons = buttons
        self.steps_shown = STEPS_AT_FIRST
        self.places: dict[str, Place] = {}
        """By the key of the row."""
        self._drawn: dict[str, dict[int, tuple[object, list[Row]]]] = {}
        """Each block in its last few widths, as the pane grows and shrinks with the focus."""

    def of(self, state: State, width: int) -> list[Row]:
        self._state, self._width, self._kept, self._drawn, self.places = state, width, self._drawn, {}, {}
        self._folds: dict[str, list[tuple[str, bool]]] = {}
        for (pane, key), is_open in state.folds.items():
            if pane == "agent":
                self._folds.setdefault(key.partition(" event")[0], []).append((key, is_open))
        rows: list[Row] = []
        room = self.steps_shown
        for place, run in reversed(list(enumerate(state.runs.values(), start=1))):
            if room <= 0:
                return [_earlier("runs", 0), Row(), *rows]
            divider = (
                [Row(), Row([Span("── New conversation ──", "muted")])]
                if place == state.conversation_start
                else []
            )
            rows = [*self._run(run, room), *divider, *([Row()] if rows else []), *rows]
            room -= len(run.steps) + 1
        return rows

    def _run(self, run: AgentRun, room: int) -> list[Row]:
        transcript = Transcript(run, self._state, self._width)
        rows = [*self._block(f"{run.name} question", Place(run), None, transcript.opening())]
        steps = run.steps
        if run.fork and (reused := [step for step in steps if step.number < run.fork.step]):
            key = f"{run.name} reused"
            is_open = self._state.is_open("agent", key)
            rows.append(
                Row(
                    [Span(f"Earlier steps, as in run {run.fork.parent}", "muted", shrinks=True)],
                    key=key,
                    fold=is_open,
                )
            )
            self.places[key] = Place(run)
            steps = steps if is_open else steps[len(reused) :]
        rows += [_earlier("steps", 2)] if len(steps) > room else []
        for step in steps[-room:]:
            key = step_key(run.name, step.number)
            version: object = step, bool(run.finished) and step is steps[-1], self._folds.get(key)
            rows += self._block(key, Place(run, step), version, transcript.step(step))
        if end := run.finished:
            version = end, len(self._state.labels), self._state.marks.get(run.name)
            rows += self._block(f"{run.name} end", Place(run), version, transcript.ending(end))
            # The keys on the buttons change with the focus, and the rest need not be wrapped again for that.
            key, buttons = f"{run.name} end buttons", self._buttons(run)
            rows += self._block(key, Place(run), buttons, button_rows(buttons, self._width, key))
        return rows

    def _block(self, key: str, place: Place, version: object, rows: Iterable[Row]) -> list[Row]:
        """A block's rows, from the cache if it is unchanged. `rows` is read only otherwise."""
        by_width = self._drawn[key] = self._kept.get(key, {})
        kept = by_width.pop(self._width, None)
        _, drawn = by_width[self._width] = kept if kept and kept[0] == version else (version, list(rows))
        if len(by_width) > _WIDTHS_KEPT:
            del by_width[next(iter(by_width))]
        self.places |= dict.fromkeys((row.key for row in drawn), place)
        return drawn


def _earlier(what: str, indent: int) -> Row:
    return Row(
        [Span(f"Show earlier {what}", "accent", action="show_earlier")], key=f"earlier {what}", indent=indent
    )
