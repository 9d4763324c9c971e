"""The inspector's pages for one step."""

import json
from collections.abc import Iterator
from functools import cached_property

from triplescope.agent.debug import provenance
from triplescope.agent.debug.step_targets import RecordedAnswers
from triplescope.agent.debug.timeline import (
    ModelExchange,
    Moment,
    arguments_of,
    cost_of,
    exchanges_of,
    query_key,
)
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.text import counted, duration, one_line
from triplescope.grounding.model.results import Result
from triplescope.grounding.results import formats
from triplescope.sessions import events as ev
from triplescope.workspace.formatting import RUN_ENDINGS, change_text, result_headline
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

PAGES = ("summary", "request", "reply", "result", "queries", "iris")
TITLES = ("Summary", "Request", "Reply", "Result", "SPARQL", "IRIs")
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
    def __init__(self, run: AgentRun, moment: Moment) -> None:
        self._run, self._moment, self._step = run, moment, moment.step

    def rows(self, page: str, width: int) -> list[Row]:
        try:
            rows = list(getattr(self, page)(width))
        except (ValueError, KeyError):
            return message("What the session holds for this page is damaged.", width, "error")
        return rows[1:] if rows and not rows[0].spans else rows

    def as_json(self, page: str) -> str:
        """For the clipboard."""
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
        return exchanges_of(self._run, self._step, RecordedAnswers(self._run, self._step))

    def _text(self, text: str, width: int, role: str = "text", indent: int = 2) -> list[Row]:
        """As it is, character for character."""
        cut = f"… ({len(text) - _MAX_TEXT:,} more characters; c copies all)" if len(text) > _MAX_TEXT else ""
        return message(text[:_MAX_TEXT] + cut, width, role, indent) if text else []

    def _sparql(self, text: str, width: int) -> list[Row]:
        return wrapped(sparql_spans(text[:_MAX_TEXT], self._run.prefixes), width, 2)

    def summary(self, width: int) -> Iterator[Row]:
        step, moment, cost = self._step, self._moment, cost_of([self._step])
        facts = {
            "Failed in": _ORIGINS.get(provenance.origin_of(step, self._run.prefixes) or "", ""),
            "Loop": f"It repeats step {moment.repeats}" if moment.repeats else "",
            "Model": f"{counted(cost.model_calls, 'request')}, {duration(cost.model_seconds)}, "
            f"{cost.prompt_tokens:,} tokens in and {cost.completion_tokens:,} out" * bool(cost.model_calls),
            "Source": f"{counted(cost.requests, 'request')}, {duration(cost.source_seconds)}"
            * bool(cost.requests),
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
        return (
            f"{RUN_ENDINGS[end.status]}{f' (origin: {origin})' if origin else ''}. {end.answer or end.reason}"
        )

    def request(self, width: int) -> Iterator[Row]:
        if not self._exchanges:
            yield from message("No request went to a model for this step.", width)
        for number, (body, is_exact, _) in enumerate(self._exchanges, start=1):
            yield from _title(f"Request {number} of {len(self._exchanges)}", "exactly as sent" * is_exact)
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
        own = step.query_reply
        whole = [Row([Span("All that the source gave", "title")])]
        for reply in [own] if own else step.each(ev.SourceReplied):
            whole += self._reply_rows(reply, half, None)
        for lookup in () if own else step.each(ev.LookupAnswered):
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
        replies, own = list(self._step.each(ev.SourceReplied)), self._step.query_reply
        if not replies:
            yield from message("The step sent no SPARQL.", width)
        for number, reply in enumerate(replies, start=1):
            yield from _title(
                f"Request {number} of {len(replies)}", "the call's own" if reply is own else "the tool's"
            )
            yield from (*self._sparql(reply.query, width), *self._reply_rows(reply, width, _ROWS_OF_A_PROBE))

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
