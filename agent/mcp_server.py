"""The agent's tools, served over MCP. An outside agent's calls are recorded as a run of a session."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from triplescope.agent.llm.protocol import ModelInfo, ModelSettings, OnText, Reply, Request
from triplescope.agent.loop import Agent
from triplescope.agent.settings import AgentSettings
from triplescope.agent.setup import AgentSetup, Driver, RunRequest
from triplescope.agent.tools import registry
from triplescope.agent.tools.catalog import GUIDE, card_text
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.curation import CHANGING
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.version import VERSION
from triplescope.grounding.schema import exports as schema_text
from triplescope.grounding.sources.base import Once
from triplescope.sessions.events import RunEvent, ToolCall

_SCHEMA_URI = "triplescope://schema/"
_CARD_URI = "triplescope://card/"
_UNLIMITED = 10**9


class OutsideAgent:
    """Stands in for the model: each call that arrives is its next reply.

    Clients give up on a server that is slow to start, so `context` may lack its schema. `with_schema` then
    gets the whole one in the background, and calls wait for it.
    """

    def __init__(
        self,
        context: Context,
        settings: AgentSettings,
        emit: Callable[[RunEvent], None],
        runs_before: int = 0,
        with_schema: Callable[[], Awaitable[Context]] | None = None,
    ) -> None:
        self.context, self._with_schema = context, with_schema
        self._opening = Once(self._open)
        self._setup = AgentSetup(
            ModelSettings(max_turns=_UNLIMITED, max_seconds=_UNLIMITED),
            AgentSettings(settings.mcp_toolsets, brief=False, cards=settings.cards),
        )
        self.names = registry.offered_in(context, settings.mcp_toolsets)
        self._emit, self._runs = emit, runs_before
        self._agent: Agent | None = None
        self._call = ToolCall("", "", "")
        self._turn = asyncio.Lock()

    def start_opening(self) -> None:
        self._opening.start()

    async def opened(self) -> Context:
        """The context, once the sources are open. If they fail, it raises, and the next call tries again."""
        opening = self._opening
        try:
            await opening()
        except GroundingError:
            if self._opening is opening:
                self._opening = Once(self._open)
            raise
        return self.context

    async def _open(self) -> None:
        if self._with_schema:
            self.context = await self._with_schema()

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        return Reply(calls=[self._call], finish_reason="tool_calls")

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result, and whether it is an error. Calls take turns, so that the record has one order."""
        try:
            await self.opened()
        except GroundingError as error:
            return f"Error: {error}", True
        async with self._turn:
            agent = self._agent if self._agent and not self._agent.state.finished else self._start()
            self._call, done = ToolCall("", name, json.dumps(arguments)), len(agent.state.finished_calls)
            try:
                while len(agent.state.finished_calls) == done and not agent.state.finished:
                    await agent.step()
            except asyncio.CancelledError:
                agent.finish("stopped")
                raise
            if len(agent.state.finished_calls) == done:
                return f"Error: {agent.state.finished.reason if agent.state.finished else ''}", True
            end = agent.state.finished_calls[-1][1]
            return end.text, end.failed

    async def aclose(self) -> None:
        await self._opening.cancel()
        if self._agent:
            self._agent.finish("stopped", reason="The MCP server ended.")

    def _start(self) -> Agent:
        self._runs += 1
        request = RunRequest("(calls over MCP)", str(self._runs), driver=Driver.MCP_CLIENT)
        served = ModelInfo("an outside agent", "")
        self._agent = self._setup.start(request, self.context, self, served, self._emit)
        return self._agent


def server_for(outside: OutsideAgent) -> Server[Any]:
    names = (outside.context.graph.source.name, *(info.name for info in outside.context.databases.listed))
    resources = {
        base + quote(name): (kind, name, mime_type)
        for base, kind, mime_type in (
            (_SCHEMA_URI, "schema", "text/plain"),
            (_CARD_URI, "card", "application/yaml"),
        )
        for name in names
    }

    async def list_tools(request: object, params: object) -> types.ListToolsResult:
        definitions = registry.definitions(outside.names)
        functions = (definition["function"] for definition in definitions)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=f["name"],
                    description=f["description"],
                    input_schema=f["parameters"],
                    annotations=types.ToolAnnotations(
                        read_only_hint=f["name"] not in ("call_mcp_tool", *CHANGING, *registry.PLUGINS)
                    ),
                )
                for f in functions
            ]
        )

    async def call_tool(request: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        text, failed = await outside.call(params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def list_resources(request: object, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=uri, name=f"The {kind} of {name}", mime_type=mime_type)
                for uri, (kind, name, mime_type) in resources.items()
            ]
        )

    async def list_templates(request: object, params: object) -> types.ListResourceTemplatesResult:
        """Clients ask every server that has resources. Ours are all listed, so none needs a template."""
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        request: object, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        kind, name, mime_type = resources.get(str(params.uri), ("", str(params.uri), "text/plain"))
        try:
            context = await outside.opened()
            if kind == "card":
                text = await card_text(context, name)
            else:
                graph = await context.graph_of(name)
                text = schema_text.as_text(graph.summary, graph.source.name)
        except GroundingError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=mime_type, text=text)]
        )

    async def list_prompts(request: object, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(
            prompts=[types.Prompt(name="usage_guide", description="How to work with these tools")]
        )

    async def get_prompt(request: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != "usage_guide":
            raise MCPError(types.INVALID_PARAMS, "The only prompt is usage_guide.")
        return types.GetPromptResult(
            messages=[types.PromptMessage(role="user", content=types.TextContent(type="text", text=GUIDE))]
        )

    return Server(
        "triplescope",
        version=VERSION,
        instructions=GUIDE,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
