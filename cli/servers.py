"""The commands that serve the agent to other programs: `mcp` and `challenge`.

The MCP library and uvicorn are slow to import, so `--help` does not.
"""

import socket
from argparse import ArgumentParser, Namespace
from contextlib import AsyncExitStack
from pathlib import Path

from triplescope.agent.answers.outcome import is_empty
from triplescope.agent.settings import info_of
from triplescope.agent.tools.context import Context
from triplescope.cli.arguments import opened, settings_of
from triplescope.cli.options import CONDITION_HELP, agent_options, source_option
from triplescope.cli.output import Exit, warn
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.summary import Summary
from triplescope.sessions.events import RunFinished, SourcesSelected
from triplescope.workspace.formatting import ending_text
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

_LOOPBACK = "127.0.0.1"


def mcp_options(parser: ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument(
        "--http", type=int, metavar="PORT", help="serve on loopback, instead of standard input and output"
    )
    parser.add_argument("--session", metavar="FILE", help="record the calls here")


async def run_mcp(arguments: Namespace, home: Home) -> int:
    from mcp.server.stdio import stdio_server

    from triplescope.agent.mcp_server import OutsideAgent, server_for

    async def with_schema(workspace: Workspace) -> Context:
        try:
            context = await sources.enter_async_context(workspace.tool_context())
        except IsADump as error:
            specs = workspace.specs_with_dump(error)
            writer.append(SourcesSelected(list(map(info_of, specs))))
            return await with_schema(await sources.enter_async_context(workspace.reopened(specs)))
        except GroundingError as error:
            warn(f"triplescope: {error}")
            raise
        workspace.record_schema(writer)
        return context

    async with AsyncExitStack() as stack:
        workspace = await stack.enter_async_context(opened(arguments, home))
        context = await stack.enter_async_context(workspace.tool_context(Summary()))
        session = Path(arguments.session) if arguments.session else None
        writer, before = stack.enter_context(workspace.recording("mcp", session))
        sources = await stack.enter_async_context(AsyncExitStack())
        outside = OutsideAgent(
            context, workspace.settings.agent, writer.append, len(before.runs), lambda: with_schema(workspace)
        )
        stack.push_async_callback(outside.aclose)
        outside.start_opening()
        warn(f"Session: {writer.path}")
        server = server_for(outside)
        if arguments.http is None:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
            return Exit.DONE
        import uvicorn

        with _listener(arguments.http, "--http") as listener:
            warn(f"Serving http://{_LOOPBACK}:{listener.getsockname()[1]}/mcp")
            # For a loopback host the SDK refuses other Host and Origin headers, so no web page can call.
            app = server.streamable_http_app(host=_LOOPBACK)
            config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
            await uvicorn.Server(config).serve([listener])
    return Exit.DONE


def challenge_options(parser: ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument("--port", type=int, default=8765, help="on loopback (default: 8765)")
    parser.add_argument("--dataset", metavar="IRI", help="answer only for this dataset id (default: for any)")
    parser.add_argument("-c", "--condition", default="default", metavar="NAME", help=CONDITION_HELP)
    agent_options(parser)


async def run_challenge(arguments: Namespace, home: Home) -> int:
    import uvicorn

    from triplescope.agent.evaluation.challenge import ChallengeApi
    from triplescope.workspace.evaluation import conditions_named, configured_agent, trial_environment

    conditions = conditions_named([arguments.condition], home, settings_of(arguments, home))
    if len(conditions) != 1 or not conditions[0].tools:
        raise BadInput("Give one condition, and one that has tools.")
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listener(arguments.port, "--port"))
        workspace = await stack.enter_async_context(opened(arguments, home))
        agent = await configured_agent(
            conditions[0], workspace, stack, arguments.max_turns, arguments.max_tokens
        )
        environment = await trial_environment(
            workspace, "challenge", stack, federation=conditions[0].federation
        )

        async def answer(question: str) -> RunFinished:
            with environment.recording(path := home.sessions.new_path()) as record:
                attempt = await agent.attempt(question, environment.context, environment.sources, record)
            end, is_nothing = attempt.end, is_empty(attempt.end.sparql, attempt.result)
            ending = ending_text(end.status, found_nothing=is_nothing, warnings=end.warnings)
            warn(f"{ending}: {one_line(question, 80)}\n  Session: {path}")
            return end

        warn(f"Serving http://{_LOOPBACK}:{listener.getsockname()[1]}/")
        api = ChallengeApi(answer, arguments.dataset, arguments.jobs)
        config = uvicorn.Config(
            api, lifespan="off", ws="none", log_level="critical", timeout_graceful_shutdown=1
        )
        await uvicorn.Server(config).serve([listener])
    return Exit.DONE


def _listener(port: int, flag: str) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError):
        raise BadInput(f"Cannot listen on port {port}. Choose another with {flag}.") from None
