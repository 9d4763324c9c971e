"""The inspector: one step of an agent run in full, page by page, under the run's timeline."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from triplescope.agent.debug import provenance
from triplescope.agent.debug.causes import likely_cause
from triplescope.agent.debug.timeline import (
    ModelExchange,
    TimelineStep,
    arguments_of,
    cost_of,
    exchanges_of,
    query_key,
    timeline_steps,
)
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.text import counted, duration, one_line
from triplescope.grounding.model.results import Result
from triplescope.grounding.results import formats
from triplescope.sessions import events as ev
from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.dialogs.terms import Button, key_spans
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.comparison import Expected, beside_gold
from triplescope.workspace.formatting import change_text, ending_of, result_headline
from triplescope.workspace.rows import (
    Row,
    Span,
    half_of,
    iri_span,
    linked_spans,
    message,
    side_by_side,
    sparql_spans,
    without_known_prefixes,
    wrapped,
)

PAGES = ("summary", "request", "reply", "result", "queries", "iris", "gold")
TITLES = ("Summary", "Request", "Reply", "Result", "SPARQL", "IRIs", "Gold")
_MAX_TEXT = 100_000
_ROWS_OF_A_PROBE = 5
_ORIGINS = {
    "model": "the model: its call was wrong, or broke a rule",
    "parser": "the parser: the query is not valid SPARQL",
    "tool": "the tool: it could not do what was asked",
    "endpoint": "the endpoint: the source refused or failed",
}


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _title(text: str, note: str = "") -> list[Row]:
    return [Row(), Row([Span(one_line(text), "title"), Span(f"  {one_line(note)}", "muted", shrinks=True)])]


class Pages:
    def __init__(self, run: AgentRun, moment: TimelineStep, expected: Expected | None = None) -> None:
        self._run, self._moment, self._step, self._expected = run, moment, moment.step, expected

    def rows(self, page: str, width: int) -> list[Row]:
        try:
            rows = list(getattr(self, page)(width))
        except (ValueError, KeyError):
            return message("What the session holds for this page is damaged.", width, "error")
        return rows[1:] if rows and not rows[0].spans else rows

    def as_json(self, page: str) -> str:
        """A page's content as JSON, for the clipboard."""
        if page == "request":
            return _json(self._exchanges[-1].body) if self._exchanges else ""
        if page == "reply":
            return _json([reply.raw for reply in self._step.each(ev.ModelReplied)])
        return (
            "\n\n".join(reply.query for reply in self._step.each(ev.SourceReplied))
            if page == "queries"
            else self._step.shown
        )

    @cached_property
    def _exchanges(self) -> list[ModelExchange]:
        return exchanges_of(self._run, self._step)

    def _text(self, text: str, width: int, role: str = "text", indent: int = 2) -> list[Row]:
        """Rows that show a text exactly as it is."""
        cut = f"… ({len(text) - _MAX_TEXT:,} more characters; c copies all)" if len(text) > _MAX_TEXT else ""
        return message(text[:_MAX_TEXT] + cut, width, role, indent) if text else []

    def _sparql(self, text: str, width: int) -> list[Row]:
        return wrapped(sparql_spans(text[:_MAX_TEXT], self._run.prefixes), width, 2)

    def summary(self, width: int) -> Iterator[Row]:
        step, moment, cost = self._step, self._moment, cost_of([self._step])
        model_cost = (
            f"{counted(cost.model_calls, 'request')}, {duration(cost.model_seconds)}, "
            f"{cost.prompt_tokens:,} tokens in and {cost.completion_tokens:,} out"
        )
        source_cost = f"{counted(cost.requests, 'request')}, {duration(cost.source_seconds)}"
        replies = step.each(ev.ModelReplied)
        facts = {
            "Failed in": _ORIGINS.get(provenance.origin_of(step, self._run.prefixes) or "", ""),
            "Loop": f"It repeats step {moment.repeats}" if moment.repeats else "",
            "Model": model_cost if cost.model_calls else "",
            "Likelihood": ", ".join(f"{reply.likelihood:.0%}" for reply in replies if reply.likelihood),
            "Source": source_cost if cost.requests else "",
            "Changed": "; ".join(filter(None, map(change_text, step.events))),
            "Adjusted": " ".join(event.why for event in step.each(ev.RunAdjusted)),
            "Run ended": self._ending() if step is self._run.steps[-1] else "",
        }
        for name, text in facts.items():
            if text:
                first, *rest = message(text, width, "error" if name == "Failed in" else "text", 11)
                yield from (Row([Span(f"{name:<11}", "muted"), *first.spans]), *rest)
        if reasoning := "\n".join(filter(None, (reply.reasoning for reply in step.each(ev.ModelReplied)))):
            yield from (*_title("Reasoning"), *self._text(reasoning, width, "thought"))
        if step.call:
            yield from _title("Call", step.call.name)
            given = arguments_of(step)
            if key := query_key(step):
                yield from self._sparql(
                    without_known_prefixes(str(given.pop(key)), self._run.prefixes), width
                )
            lines = (f"{name}: {value}" for name, value in given.items())
            yield from self._text("\n".join(lines) or ("" if key else step.call.arguments), width)
        if step.is_done:
            yield from _title("The model was given")
            yield from wrapped(linked_spans(step.shown[:_MAX_TEXT], self._run.prefixes, "text"), width, 2)

    def _ending(self) -> str:
        if (end := self._run.finished) is None:
            return ""
        origin = provenance.origin_of_ending(end)
        said = f"{ending_of(self._run)}{f' (origin: {origin})' if origin else ''}. {end.answer or end.reason}"
        return " ".join([said, *end.warnings])

    def request(self, width: int) -> Iterator[Row]:
        if not self._exchanges:
            yield from message("No request went to a model for this step.", width)
        for number, (body, is_exact, _) in enumerate(self._exchanges, start=1):
            yield from _title(
                f"Request {number} of {len(self._exchanges)}", "exactly as sent" if is_exact else ""
            )
            if not is_exact:
                yield from message(
                    "This version words it otherwise than the one that sent it.", width, "warning"
                )
            rest = dict(body)
            messages = rest.pop("messages")
            for said in messages if isinstance(messages, list) else ():
                yield Row(
                    [Span(said["role"], "key"), Span(f"  {one_line(said.get('tool_call_id', ''))}", "muted")]
                )
                yield from self._text(said["content"], width)
                for call in said.get("tool_calls", ()):
                    function = call["function"]
                    yield from self._text(f"{function['name']} {function['arguments']}", width, "keyword")
            yield from (Row([Span("The rest of the body", "key")]), *self._text(_json(rest), width, "muted"))

    def reply(self, width: int) -> Iterator[Row]:
        replies = [reply for reply in self._step.each(ev.ModelReplied) if reply.raw]
        errors = [event.error for event in self._step.each(ev.RunAdjusted) if event.error]
        if not (replies or errors):
            yield from message("No model replied for this step.", width)
        for error in errors:
            yield from (*_title("The server's error"), *self._text(error, width, "error"))
        for number, reply in enumerate(replies, start=1):
            yield from _title(
                f"Reply {number} of {len(replies)}", "the streamed parts joined, and nothing mended"
            )
            for name, part in reply.raw.items():
                yield Row([Span(one_line(name), "key")])
                yield from self._text(part if isinstance(part, str) else _json(part), width)

    def result(self, width: int) -> Iterator[Row]:
        step, half = self._step, half_of(width)
        if not step.is_done:
            yield from message("The step has no result.", width)
            return
        query_reply = step.query_reply
        whole = [Row([Span("All that the source gave", "title")])]
        for reply in [query_reply] if query_reply else step.each(ev.SourceReplied):
            whole += self._reply_rows(reply, half, None)
        for lookup in () if query_reply else step.each(ev.LookupAnswered):
            whole += self._text(
                _json(lookup.reply) if lookup.reply and "summary" not in lookup.reply else lookup.error,
                half,
                "muted",
                0,
            )
        if len(whole) == 1:
            whole += message("It asked no source: this comes from the schema summary, or from you.", half)
        seen = [Row([Span("What the model saw", "title")]), *self._text(step.shown, half, indent=0)]
        yield from side_by_side(seen, whole, width)

    def _reply_rows(self, reply: ev.SourceReplied, width: int, most: int | None) -> list[Row]:
        if reply.result is None:
            return self._text(reply.error, width, "error", 0)
        result = ev.from_payload(reply.result, Result)
        lines = formats.table(result, self._run.prefixes, most) if result.rows else []
        head = result_headline(result) + (f" · partial: {result.partial}" if result.partial else "")
        return [*message(f"→ {head}", width), *(Row([Span(line, shrinks=True)], indent=2) for line in lines)]

    def queries(self, width: int) -> Iterator[Row]:
        replies, query_reply = list(self._step.each(ev.SourceReplied)), self._step.query_reply
        if not replies:
            yield from message("The step sent no SPARQL.", width)
        for number, reply in enumerate(replies, start=1):
            yield from _title(
                f"Request {number} of {len(replies)}",
                "the call's own" if reply is query_reply else "the tool's",
            )
            yield from (*self._sparql(reply.query, width), *self._reply_rows(reply, width, _ROWS_OF_A_PROBE))

    def gold(self, width: int) -> Iterator[Row]:
        assert self._expected is not None
        if not self._expected.is_met and (cause := likely_cause(self._run, self._expected.sparql)):
            yield from message(f"The likeliest cause is step {cause.step}. {cause.why}", width, "warning")
        yield from beside_gold(self._run, self._expected, width)

    def iris(self, width: int) -> Iterator[Row]:
        found = provenance.provenance(self._run)
        lead = (
            "The IRIs of the run's final query. Enter goes to the step."
            if found
            else "The run has no query with an IRI."
        )
        yield from (*message(lead, width), Row())
        for one in found:
            name = iri_span(one.iri, self._run.prefixes, "entity")._replace(term=None)
            action = "" if one.step is None else f"screen.go_to_step({one.step})"
            yield Row(
                [name], [Span(one.in_words, "success" if one.was_shown else "error", action=action)], one.iri
            )


PHASE_ROLES = {
    "brief": "muted",
    "search": "class",
    "explore": "property",
    "execute": "keyword",
    "none": "error",
}
_LEVELS = "▁▂▃▄▅▆▇█"
_LABEL, _WIDE_CELL, _NARROW_CELL = 8, 10, 5
_NEARLY_FULL = 0.8


def timeline_rows(timeline_steps: Sequence[TimelineStep], current: int, width: int) -> list[Row]:
    cell = _WIDE_CELL if len(timeline_steps) * _WIDE_CELL + _LABEL <= width else _NARROW_CELL
    room = max((width - _LABEL) // cell, 1)
    first = max(min(current - room // 2, len(timeline_steps) - room), 0)
    lines = [[Span(f"{label:<{_LABEL}}", "muted")] for label in ("step", "phase", "context")]
    for place, moment in enumerate(timeline_steps[first : first + room], start=first):
        for line, (text, role) in zip(
            lines, _cells(moment, place == current, cell == _WIDE_CELL), strict=True
        ):
            line += [Span(f"{text:<{cell - 1}}"[: cell - 1], role, action=f"go({place})"), Span(" ")]
    return [Row(line) for line in lines]


def _cells(moment: TimelineStep, is_current: bool, is_wide: bool) -> list[tuple[str, str]]:
    step, share = moment.step, moment.context_share
    failed = bool(step.outcome and step.outcome.failed)
    mark = "↺" if moment.repeats else "!" if failed else "∅" if step.found_nothing else ""
    role = "tab" if is_current else "error" if failed else "warning" if mark else "text"
    gap, fullness = " " if is_wide else "", ""
    if share is not None:
        level = _LEVELS[min(int(share * len(_LEVELS)), len(_LEVELS) - 1)]
        fullness = f"{level}{gap}{share:.0%}"
    return [
        (f"{step.number}{gap}{mark}", role),
        (moment.phase, PHASE_ROLES[moment.phase]),
        (fullness, "warning" if share and share > _NEARLY_FULL else "muted"),
    ]


class Inspected(NamedTuple):
    step: int
    command: str = ""


class Inspector(Dialog[Inspected]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,n,l", "move(1)", "Go to the next step", show=False, priority=True),
        Binding("left,p,h", "move(-1)", "Go to the step before", show=False, priority=True),
        Binding("tab", "turn(1)", "Go to the next page", show=False, priority=True),
        Binding("shift+tab", "turn(-1)", "Go to the page before", show=False, priority=True),
        *(
            Binding(str(place + 1), f"page({place})", "Go to that page", show=False)
            for place in range(len(PAGES))
        ),
        Binding("c", "copy", "Copy the page", show=False),
        Binding("F", "fork", "Fork the run at this step", show=False),
        Binding("q,v", "close", show=False),
    ]

    def __init__(self, run: AgentRun, step: int, *, can_fork: bool, expected: Expected | None = None) -> None:
        """With `expected`, it opens on a page that sets the gold query and rows beside the run's."""
        super().__init__()
        self._expected, self._titles = expected, TITLES if expected else TITLES[:-1]
        self._run, self._can_fork = run.copy(), can_fork
        self._moments = timeline_steps(self._run)
        self._place, self._page = step - self._run.steps[0].number, PAGES.index("gold") if expected else 0
        self._pages = Pages(self._run, self._moments[self._place], expected)
        self._list = TermList(lambda width: self._pages.rows(PAGES[self._page], width))

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide") as box:
            box.border_title = Content(one_line(f"Run {self._run.name}: {self._run.started.question}", 120))
            yield from (Bar(partial(self._timeline, line)) for line in range(3))
            yield from (Bar(self._tabs, id="pages"), self._list, Bar(self._keys))

    def _timeline(self, line: int, width: int) -> Row:
        return timeline_rows(self._moments, self._place, width)[line]

    def _tabs(self, width: int) -> Row:
        tabs = [
            Span(f" {title} ", "tab" if place == self._page else "muted", action=f"page({place})")
            for place, title in enumerate(self._titles)
        ]
        step = self._moments[self._place].step
        return Row(tabs, [Span(one_line(f"{step.number} {step.name}"), "title", shrinks=True)])

    def _keys(self, width: int) -> Row:
        keys = [
            Button("←→", "move(1)", "Step"),
            Button("tab", "turn(1)", "Page"),
            Button("c", "copy", "Copy"),
        ]
        if self._can_fork:
            keys.append(Button("F", "fork", "Fork"))
        spans = key_spans(*keys, Button("esc", "close", "Close"))
        return Row(spans, [Span("! error ∅ empty ↺ loop", "muted")])

    def _show(self, place: int, page: int) -> None:
        place = max(0, min(place, len(self._moments) - 1))
        if place != self._place:
            self._pages = Pages(self._run, self._moments[place], self._expected)
        self._place, self._page = place, page % len(self._titles)
        self._list.rebuild(cursor_key="")
        for bar in self.query(Bar):
            bar.refresh()

    def action_move(self, steps: int) -> None:
        self._show(self._place + steps, self._page)

    def action_go(self, place: int) -> None:
        self._show(place, self._page)

    def action_go_to_step(self, number: int) -> None:
        self._show(number - self._run.steps[0].number, 0)

    def action_turn(self, pages: int) -> None:
        self._show(self._place, self._page + pages)

    def action_page(self, page: int) -> None:
        self._show(self._place, page)

    def action_copy(self) -> None:
        row = self._list.row
        self.app.copy_to_clipboard(row.key if row else self._pages.as_json(PAGES[self._page]))
        self.notify("Copied.", timeout=2)

    def action_fork(self) -> None:
        if self._can_fork:
            self.dismiss(Inspected(self._moments[self._place].step.number, "fork"))

    def action_close(self) -> None:
        self.dismiss(Inspected(self._moments[self._place].step.number))
