"""A session's runs as OpenTelemetry spans, in the GenAI semantic conventions."""

import json
from base64 import b64decode
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit

from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from triplescope.agent.debug.conversations import messages_in, reply_of
from triplescope.agent.debug.timeline import ModelExchange, cost_of, exchanges_of
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.urls import redacted, require_url
from triplescope.grounding.common.version import VERSION
from triplescope.sessions import events as ev

_NAME = "triplescope"
_FAILURES = ("model_failed", "source_failed", "no_answer")
_SAMPLING = ("max_tokens", "temperature", "top_p", "seed")
_SENDING_SECONDS = 10


def spans_of(runs: Iterable[AgentRun], conversation: str) -> Sequence[ReadableSpan]:
    """A trace for each run. The provider is our own, so the environment cannot make it send anything."""
    resource = Resource({"service.name": _NAME, "service.version": VERSION})
    provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, span_limits=SpanLimits())
    provider.add_span_processor(SimpleSpanProcessor(kept := InMemorySpanExporter()))
    for run in runs:
        _trace(provider.get_tracer(_NAME, VERSION), run, conversation)
    return kept.get_finished_spans()


def as_json(spans: Sequence[ReadableSpan]) -> str:
    """OTLP's JSON, which unlike protobuf's own writes ids in hexadecimal."""
    document = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for span in (
        s for r in document.get("resourceSpans", ()) for scope in r["scopeSpans"] for s in scope["spans"]
    ):
        span |= {
            key: b64decode(span[key]).hex() for key in ("traceId", "spanId", "parentSpanId") if key in span
        }
    return json.dumps(document, ensure_ascii=False) + "\n"


def send(spans: Sequence[ReadableSpan], collector: str) -> None:
    url = require_url(collector, "collector")
    url = url if urlsplit(url).path.strip("/") else url.rstrip("/") + "/v1/traces"
    if OTLPSpanExporter(url, timeout=_SENDING_SECONDS).export(spans) is not SpanExportResult.SUCCESS:
        raise GroundingError(f"{redacted(url)} did not take the spans. Check that it serves OTLP over HTTP.")


def _trace(tracer: Tracer, run: AgentRun, conversation: str) -> None:
    now, end, cost = run.current, run.finished, cost_of(run.steps)
    shared = {"gen_ai.provider.name": now.server_kind or "openai", "gen_ai.conversation.id": conversation}
    said = {
        "gen_ai.agent.name": _NAME,
        "gen_ai.request.model": now.model,
        "gen_ai.data_source.id": now.source,
        "gen_ai.input.messages": _messages([{"role": "user", "content": now.question}]),
        "gen_ai.usage.input_tokens": cost.prompt_tokens,
        "gen_ai.usage.output_tokens": cost.completion_tokens,
        "triplescope.run": run.name,
    }
    if end:
        answer = {"role": "assistant", "content": end.answer or end.reason}
        said |= {
            "gen_ai.output.messages": _messages([answer], "error" if end.status in _FAILURES else "stop")
        }
        said |= {"triplescope.status": end.status, "triplescope.sparql": end.sparql}
    root = _start(tracer, "invoke_agent", _NAME, run.started.at, shared | said)
    for step in run.steps:
        for exchange in exchanges_of(run, step):
            reply, model = exchange.reply, str(exchange.body.get("model", now.model))
            began = max(reply.at - reply.seconds, run.started.at)
            _end(
                _start(tracer, "chat", model, began, shared | _of_chat(exchange, now.server), root), reply.at
            )
        if step.call and (outcome := step.outcome):
            about = {
                "gen_ai.tool.name": step.call.name,
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.id": step.call.id,
                "gen_ai.tool.call.arguments": step.call.arguments,
                "gen_ai.tool.call.result": outcome.text,
            }
            # Only the end of a call is recorded, and how long its queries took.
            asked = [e.at for e in step.events if isinstance(e, ev.SourceReplied | ev.LookupAnswered)]
            began = max(min([*asked, outcome.at - cost_of([step]).source_seconds]), run.started.at)
            span = _start(tracer, "execute_tool", step.call.name, began, about, root)
            _end(span, outcome.at, (outcome.code or "error") if outcome.failed else "")
    last = end or (run.events or [run.started])[-1]
    _end(root, last.at, end.status if end and end.status in _FAILURES else "")


def _of_chat(exchange: ModelExchange, server: str) -> dict[str, Any]:
    body, reply, address = exchange.body, exchange.reply, urlsplit(server)
    return {
        **{f"gen_ai.request.{key}": body.get(key) for key in ("model", *_SAMPLING)},
        "server.address": address.hostname,
        "server.port": address.port,
        "gen_ai.response.finish_reasons": [reply.finish_reason] if reply.finish_reason else None,
        "gen_ai.usage.input_tokens": reply.prompt_tokens,
        "gen_ai.usage.output_tokens": reply.completion_tokens,
        # A request that can no longer be rebuilt is left out.
        "gen_ai.input.messages": _messages(messages_in(exchange)) if exchange.is_exact else None,
        "gen_ai.output.messages": _messages([reply_of(exchange)], reply.finish_reason or "stop"),
    }


def _messages(messages: Iterable[dict[str, Any]], finish_reason: str = "") -> str:
    def parts(message: dict[str, Any]) -> list[dict[str, Any]]:
        if message["role"] == "tool":
            return [
                {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
            ]
        text = [{"type": "text", "content": message["content"]}] if message["content"] else []
        return text + [
            {
                "type": "tool_call",
                "id": call["id"],
                "name": f["name"],
                "arguments": parse_arguments(f["arguments"]),
            }
            for call in message.get("tool_calls", ())
            for f in [call["function"]]
        ]

    ending = {"finish_reason": finish_reason.replace("tool_calls", "tool_call")} if finish_reason else {}
    return json.dumps(
        [{"role": m["role"], "parts": parts(m), **ending} for m in messages], ensure_ascii=False
    )


def _start(
    tracer: Tracer,
    operation: str,
    target: str,
    at: float,
    attributes: dict[str, Any],
    parent: Span | None = None,
) -> Span:
    given = {key: value for key, value in attributes.items() if value not in (None, "")}
    return tracer.start_span(
        f"{operation} {target}",
        set_span_in_context(parent) if parent else None,
        SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
        {"gen_ai.operation.name": operation, **given},
        start_time=_nanoseconds(at),
    )


def _end(span: Span, at: float, error: str = "") -> None:
    if error:
        span.set_attribute("error.type", error)
        span.set_status(StatusCode.ERROR)
    span.end(_nanoseconds(at))


def _nanoseconds(at: float) -> int:
    return round(at * 1e6) * 1_000
