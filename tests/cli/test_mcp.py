"""The MCP server, through the SDK's own client."""

import os
import re
import subprocess
import threading

import httpx
from mcp import Client, StdioServerParameters

from tests.cli.test_install import PROGRAM
from tests.conftest import PREFIXES
from tests.support.http import Response
from triplescope.agent.replay import check_runs
from triplescope.sessions import events as ev
from triplescope.sessions.log import read


async def use(client):
    names = [tool.name for tool in (await client.list_tools()).tools]
    assert {"ground", "execute_query", "run_sparql", "run_sparql_query", "find_databases"} <= set(names)
    rows = await client.call_tool("run_sparql", {"query": "SELECT * { ?s a sea:Vessel }"})
    assert (rows.is_error, rows.content[0].text[:6]) == (False, "4 rows")
    refused = await client.call_tool("execute_query", {"query": "DROP ALL"})
    assert (refused.is_error, "only reads" in refused.content[0].text) == (True, True)
    assert (await client.list_resource_templates()).resource_templates == []
    resource = (await client.list_resources()).resources[0]
    assert "sea:Vessel" in (await client.read_resource(resource.uri)).contents[0].text
    assert "Never guess an IRI" in (await client.get_prompt("usage_guide")).messages[0].content.text


async def test_over_stdio_and_the_calls_are_a_session_that_checks(tmp_path):
    session = tmp_path / "outside.jsonl"
    arguments = [*PROGRAM[1:], "mcp", "-s", "demo", "--session", str(session)]
    async with Client(
        StdioServerParameters(command=PROGRAM[0], args=arguments, env=dict(os.environ))
    ) as client:
        await use(client)
    events = read(session).events
    assert [event.failed for event in events if isinstance(event, ev.ToolFinished)] == [False, True]
    assert [(verdict.tool_calls, verdict.difference) for verdict in await check_runs(events)] == [(2, "")]


async def test_over_http_on_loopback():
    with subprocess.Popen(
        [*PROGRAM, "mcp", "-s", "demo", "--http", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(
                found[0] for line in server.stderr if (found := re.search(r"http://127.0.0.1:\d+/mcp", line))
            )
            async with Client(url) as client:
                await use(client)
            assert (
                httpx.post(
                    url, json={}, headers={"origin": "https://page.example"}, trust_env=False
                ).status_code
                == 403
            )
        finally:
            server.terminate()


async def test_it_answers_before_its_source_does_and_outlasts_a_failure(serve, tmp_path):
    may_answer, behind = threading.Event(), [lambda request: Response("Down for the night", 401)]

    def respond(request):
        may_answer.wait(60)
        return behind[0](request)

    session = tmp_path / "outside.jsonl"
    arguments = [*PROGRAM[1:], "mcp", "-s", serve(respond).url, "--session", str(session)]
    query = {"query": "SELECT ?s { ?s a ?class }"}
    async with Client(
        StdioServerParameters(command=PROGRAM[0], args=arguments, env=dict(os.environ))
    ) as client:
        assert (await client.list_tools()).tools and (await client.list_resources()).resources
        may_answer.set()
        failed = await client.call_tool("run_sparql", query)
        assert (failed.is_error, "Down for the night" in failed.content[0].text) == (True, True)
        behind[0] = lambda request: Response(PREFIXES + ":rex a :Dog .")  # It turns out to be a file.
        assert (await client.call_tool("run_sparql", query)).content[0].text.startswith("1 row")
    assert [verdict.difference for verdict in await check_runs(read(session).events)] == [""]
