"""Lets the agent answer one question, and records the run."""

from argparse import Namespace
from contextlib import aclosing
from pathlib import Path

from msgspec.structs import replace

from triplescope.agent.config import NO_MODEL, plan
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import VLLM_COMMAND, ModelError, ModelInfo, NoServer
from triplescope.agent.loop import Agent
from triplescope.agent.settings import checked_question
from triplescope.cli.output import Exit, done_unless, print_json, print_lines, warn
from triplescope.cli.recording import recorded_session, tool_context
from triplescope.grounding.common.text import one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.results import formats, sparql_json
from triplescope.sessions import events as ev
from triplescope.workspace import settings
from triplescope.workspace.formatting import RUN_ENDINGS, call_text, mode_text
from triplescope.workspace.home import Home

ROWS_PRINTED = 50


async def run(arguments: Namespace, home: Home) -> int:
    question = checked_question(arguments.question)
    chosen = settings.load(home.settings_file, arguments.base_url, arguments.model, arguments.profile)
    limits = replace(chosen.model, mode=arguments.mode or chosen.model.mode)
    async with aclosing(ServerModel(limits)) as model, tool_context(arguments, home) as context:
        served = await _find(model)
        with recorded_session(arguments, home, context.graph.summary) as (writer, before):

            def emit(event: ev.RunEvent) -> None:
                writer.append(event)
                _show_progress(event)

            run_id = str(len(before.runs) + 1)
            agent = Agent(
                plan(run_id, question, context, served, limits, chosen.agent, before.conversation),
                context,
                model,
                emit,
            )
            try:
                end = await agent.run()
            finally:
                agent.finish("interrupted")
    return _report(end, agent, context.graph, writer.path, as_json=arguments.json)


async def _find(model: ServerModel) -> ModelInfo:
    try:
        return await model.connect()
    except ModelError as error:
        warn(f"triplescope: {error}")
        if isinstance(error, NoServer):
            warn(f"Start one, or name another with --base-url:\n  {VLLM_COMMAND}")
        return NO_MODEL


def _show_progress(event: ev.RunEvent) -> None:
    if isinstance(event, ev.RunStarted) and event.model:
        warn(one_line(mode_text(event)))
    elif isinstance(event, ev.RunAdjusted):
        warn(event.why)
    elif isinstance(event, ev.ModelReplied) and not event.wants_query:
        for call in event.calls:
            warn(one_line(f"{call.name}({' '.join(call_text(call).split())})", 160))
        if not event.calls:
            warn(one_line(f"No tool call: {event.content}", 160))
    elif isinstance(event, ev.ToolFinished):
        warn(one_line(f"  {event.text if event.failed else event.headline}", 160))


def _report(end: ev.RunFinished, agent: Agent, graph: Graph, path: Path, *, as_json: bool) -> int:
    result, answered = agent.result, end.status == "answered"
    if as_json:
        print_json(
            {
                "status": end.status,
                "answer": end.answer if answered else None,
                "sparql": end.sparql or None,
                "results": sparql_json.to_document(result) if result else None,
                "session": str(path.absolute()),
                "reason": end.reason or None,
                "mode": agent.state.mode,
                "brief": agent.state.briefed and agent.state.briefed.text,
            }
        )
    elif end.status == "no_model" and agent.state.briefed:
        print_lines([agent.state.briefed.text, "", "# A starting point, not an answer:", end.sparql])
    elif result:
        lead = end.answer if answered else "Its best query so far, which is not an answer:"
        table = formats.table(result, graph.prefixes, ROWS_PRINTED) if result.rows else []
        more = ", not all shown" if result.row_count > ROWS_PRINTED else ""
        print_lines([*([lead, ""] if lead else []), end.sparql, "", *table, result.size + more])
    if not answered:
        warn(f"{RUN_ENDINGS[end.status]}. {end.reason}".rstrip())
    warn(f"Session: {path}")
    if answered:
        return done_unless(result.partial if result else "")
    return Exit.FAILED if end.status in ("no_model", "model_failed", "source_failed") else Exit.PROBLEM
