"""Calling the outside MCP servers that the settings name. Each call has a connection of its own."""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from triplescope.agent.settings import MOUNT_SEPARATOR, McpServerSettings, MountedTool
from triplescope.grounding.cards.model import mapping
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.common.urls import is_loopback, without_secrets
from triplescope.sessions.events import Payload

MAX_CHARACTERS = 20_000
MAX_MOUNTED = 40
_MAX_DESCRIPTION = 1_000
_MAX_PAGES = 10


async def tools_of(name: str, server: McpServerSettings) -> Payload:
    async def listing(client: Client) -> Payload:
        lines = map(_described, await _allowed_tools(client, server))
        return {"text": "\n".join(lines) or "It has no tools.", "failed": False}

    return await _with_client(name, server, listing)


async def mount(name: str, server: McpServerSettings) -> list[MountedTool]:
    """Lists a server's tools. Raises SourceError if it fails, or has too many for a model."""

    async def listing(client: Client) -> Payload:
        return {"text": "", "tools": await _allowed_tools(client, server)}

    tools: list[types.Tool] = (await _with_client(name, server, listing))["tools"]
    if len(tools) > MAX_MOUNTED:
        raise SourceError(
            f"The server {name} has {len(tools)} tools, over the limit of {MAX_MOUNTED}. "
            "Name those that you need under `tools` in its settings."
        )
    secrets = [os.environ.get(variable, "") for variable in filter(None, (server.secret_env, *server.env))]
    mounted: dict[str, MountedTool] = {}
    for tool in tools:
        # Model servers take only such names.
        offered = re.sub(r"[^A-Za-z0-9_-]", "_", f"{name[:20]}{MOUNT_SEPARATOR}{tool.name}")[:60]
        if offered in mounted:
            offered += f"_{len(mounted)}"
        said = " ".join(filter(None, (server.description and f"{server.description}:", tool.description)))
        properties = {
            key: mapping(schema) for key, schema in mapping(tool.input_schema.get("properties")).items()
        }
        function = {
            "name": offered,
            "description": well_formed(said)[:_MAX_DESCRIPTION],
            "parameters": tool.input_schema | {"type": "object", "properties": properties},
        }
        function = _without_secrets(function, server.url, *secrets)
        mounted[offered] = MountedTool(offered, name, tool.name, {"type": "function", "function": function})
    return list(mounted.values())


def _without_secrets(value: Any, *secrets: str) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item, *secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item, *secrets) for item in value]
    return without_secrets(value, *secrets) if isinstance(value, str) else value


async def _allowed_tools(client: Client, server: McpServerSettings) -> list[types.Tool]:
    tools, cursor = list[types.Tool](), None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return [tool for tool in tools if not server.tools or tool.name in server.tools]


async def call(name: str, server: McpServerSettings, tool: str, arguments: Payload) -> Payload:
    if server.tools and tool not in server.tools:
        raise BadInput(f"The settings allow only these tools of {name}: {', '.join(server.tools)}.")

    async def calling(client: Client) -> Payload:
        result = await client.call_tool(tool, arguments)
        parts = [
            c.text if isinstance(c, types.TextContent) else f"({c.type}, not shown)" for c in result.content
        ]
        return {
            "text": "\n".join(parts) or json.dumps(result.structured_content),
            "failed": bool(result.is_error),
        }

    return await _with_client(name, server, calling)


def _described(tool: types.Tool) -> str:
    required = tool.input_schema.get("required") or ()
    takes = ", ".join(
        f"{key}{'' if key in required else '?'}: {mapping(schema).get('type', 'any')}"
        for key, schema in (tool.input_schema.get("properties") or {}).items()
    )
    return one_line(f"{tool.name}({takes}): {' '.join((tool.description or '').split())}", 500)


async def _with_client(
    name: str, server: McpServerSettings, use: Callable[[Client], Awaitable[Payload]]
) -> Payload:
    secrets = {
        variable: os.environ.get(variable, "") for variable in filter(None, (server.secret_env, *server.env))
    }
    if missing := [variable for variable, value in secrets.items() if not value]:
        raise SourceError(f"The server {name} needs ${missing[0]}, which is empty. Set it.")

    def clean(text: str) -> str:
        return without_secrets(well_formed(text), server.url, *secrets.values())

    # Its standard error would garble the screen.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            async with asyncio.timeout(server.seconds), AsyncExitStack() as stack:
                transport = await _transport(server, secrets, log, stack)
                reply = await use(await stack.enter_async_context(Client(transport)))
            return reply | {"text": clean(reply["text"])[:MAX_CHARACTERS]}
        except TimeoutError:
            cause = f"no answer within {server.seconds:g} s"
        except Exception as error:  # The library lets any transport's errors through, often in groups.
            log.seek(0)
            cause = "; ".join([_innermost(error), *log.read(100_000).strip().splitlines()[-1:]])
    raise SourceError(
        f"The server {name} failed ({one_line(clean(cause), 300)}). Check its settings, or do without."
    )


async def _transport(
    server: McpServerSettings, secrets: dict[str, str], log: TextIO, stack: AsyncExitStack
) -> Any:
    if server.command:
        program, *arguments = server.command
        return stdio_client(StdioServerParameters(command=program, args=arguments, env=secrets), log)
    headers = {"Authorization": f"Bearer {secrets[server.secret_env]}"} if server.secret_env else {}
    http = httpx2.AsyncClient(headers=headers, timeout=server.seconds, trust_env=not is_loopback(server.url))
    return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
