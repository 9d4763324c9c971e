"""Lets the agent answer one question, and records the run."""

from argparse import Namespace
from contextlib import aclosing, closing
from pathlib import Path

from agent.loop import Agent
from agent.model.client import ServerModel
from agent.model.protocol import VLLM_COMMAND, ModelError, NoServer
from agent.question import checked_question
from grounding.graph import Graph
from grounding.results import formats, sparql_json
from grounding.sources.connect import status_of
from grounding.text import one_line
from sessions import events as ev
from sessions.reading import read
from sessions.writing import SessionWriter
from triplescope import settings
from triplescope.home import Home
from triplescope.opening import given_specs, graph_of, opened_source, session_header
from triplescope.output import Exit, done_unless, print_json, print_lines, warn
from tui.model.connection import info_of
from tui.model.phrases import RUN_ENDINGS, call_text
from tui.model.state import WHOLE_GRAPH, fold

ROWS_PRINTED = 50


async def run(arguments: Namespace, home: Home) -> int:
    question = checked_question(arguments.question)
    chosen = settings.load(home.settings_file, arguments.base_url, arguments.model)
    specs = given_specs(arguments, home)
    async with aclosing(ServerModel(chosen.model)) as model:
        try:
            await model.connect()
        except ModelError as error:
            return _without_model(error, as_json=arguments.json)
        async with opened_source(arguments, home, chosen.limits) as source:
            graph = await graph_of(source, home, for_search=True)
            status = ev.to_payload(await status_of(source))
            path = Path(arguments.session) if arguments.session else home.sessions.new_path()
            with closing(SessionWriter(path, session_header("ask"))) as writer:
                writer.on_failure = warn
                earlier_runs = fold(read(path).events)[0].runs
                writer.append(ev.SourcesSelected([info_of(spec) for spec in specs]))
                for name in (WHOLE_GRAPH, specs[0].name) if len(specs) == 1 else (WHOLE_GRAPH,):
                    writer.append(ev.SourceChecked(name, status))
                writer.append(ev.SchemaRead(ev.to_payload(graph.summary)))

                def emit(event: ev.RunEvent) -> None:
                    writer.append(event)
                    _show_progress(event)

                agent = Agent(
                    str(len(earlier_runs) + 1), question, graph, model, chosen.model.max_turns, emit
                )
                try:
                    end = await agent.run()
                finally:
                    agent.finish("interrupted")
    return _report(end, agent, graph, path, as_json=arguments.json)


def _without_model(error: ModelError, *, as_json: bool) -> int:
    warn(f"triplescope: {error}")
    if isinstance(error, NoServer):
        warn(f"Start one, or name another with --base-url:\n  {VLLM_COMMAND}")
    if as_json:
        nothing = dict.fromkeys(("answer", "sparql", "results", "session"))
        print_json({"status": "model_failed", **nothing, "reason": str(error)})
    return Exit.FAILED


def _show_progress(event: ev.RunEvent) -> None:
    if isinstance(event, ev.ModelReplied):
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
            }
        )
    elif result:
        lead = end.answer if answered else "The last query that returned something; it is not an answer:"
        table = formats.table(result, graph.prefixes, ROWS_PRINTED) if result.rows else []
        more = ", not all shown" if result.row_count > ROWS_PRINTED else ""
        print_lines([*([lead, ""] if lead else []), end.sparql, "", *table, result.size + more])
    if not answered:
        warn(f"{RUN_ENDINGS[end.status]}. {end.reason}".rstrip())
    warn(f"Session: {path}")
    if answered:
        return done_unless(result.partial if result else "")
    return Exit.FAILED if end.status in ("model_failed", "source_failed") else Exit.PROBLEM
