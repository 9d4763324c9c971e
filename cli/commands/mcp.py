"""Serves the tools over MCP."""

import socket
from argparse import Namespace
from contextlib import closing
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from triplescope.agent.mcp_server import OutsideAgent, server_for
from triplescope.cli.output import Exit, warn
from triplescope.cli.recording import recorded_session, tool_context
from triplescope.grounding.common.errors import BadInput
from triplescope.workspace import settings
from triplescope.workspace.home import Home

_LOOPBACK = "127.0.0.1"


async def run(arguments: Namespace, home: Home) -> int:
    chosen = settings.load(home.settings_file)
    async with tool_context(arguments, home) as context:
        with (
            recorded_session(arguments, home, context.graph.summary) as (writer, before),
            closing(OutsideAgent(context, chosen.agent, writer.append, len(before.runs))) as outside,
        ):
            warn(f"Session: {writer.path}")
            server = server_for(outside)
            if arguments.http is not None:
                await _over_http(server, arguments.http)
            else:
                async with stdio_server() as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
    return Exit.DONE


async def _over_http(server: Server[Any], port: int) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError):
        raise BadInput(f"Cannot listen on port {port}. Choose another.") from None
    with listener:
        warn(f"Serving http://{_LOOPBACK}:{listener.getsockname()[1]}/mcp")
        # For a loopback host, the SDK refuses other Host and Origin headers, so a web page cannot call it.
        config = uvicorn.Config(
            server.streamable_http_app(host=_LOOPBACK), log_level="warning", timeout_graceful_shutdown=2
        )
        await uvicorn.Server(config).serve([listener])
