"""A source's own resolver, and outside MCP servers, as commands and runs use them."""

import json
import sys

import pytest

from tests.cli.test_install import PROGRAM
from tests.conftest import PREFIXES, ROOT
from tests.support.http import Response, oxigraph_behind
from tests.support.model import turn

GARDEN = ':s1 a :Seed ; rdfs:label "Brassica oleracea" . :s2 a :Tool ; rdfs:label "Kale knife" .'
FOUND = {"count": 2, "found": [{"code": "s1", "names": ["Kale"]}, {"code": "s9", "names": ["Sea kale"]}]}


@pytest.fixture
def garden(cli, serve, home, turtle):
    """Adds a source with a resolver that the user defined."""

    def add(reply, *, is_remote=True):
        url = serve(lambda request: reply).url
        definitions = (ROOT / "tests/formats/resolvers-1.toml").read_text()
        (home / "resolvers.toml").write_text(definitions.replace("http://seeds.example", url))
        location = serve(oxigraph_behind(PREFIXES + GARDEN)).url if is_remote else turtle(GARDEN)
        assert cli("sources", "add", location, "--name", "garden", "--resolver", "seeds").status == 0

    return add


@pytest.mark.parametrize(("is_remote", "expected"), [(True, ["s1"]), (False, ["s1", "s2"])])
def test_search_returns_the_iris_that_the_source_holds(cli, garden, is_remote, expected):
    garden(Response(json.dumps(FOUND)), is_remote=is_remote)
    ran = cli("search", "kale", "-s", "garden", "--json")
    assert [hit["iri"][-2:] for hit in json.loads(ran.out)["hits"]] == expected
    assert "the source lacks 1 of 2 identifiers: s9" in ran.err


def test_a_failure_says_so_and_falls_back_to_sparql(cli, garden, tool):
    garden(Response(status=500))
    ran = cli("search", "kale", "-s", "garden")
    assert (ran.status, "Kale knife" in ran.out, "The resolver seeds failed" in ran.err) == (0, True, True)
    assert "Kale knife" in tool("resolve_name", "garden", query="kale").out


def test_a_named_tool_whose_service_is_down_searches_the_graph(tool):
    text = tool("search_mesh_descriptor", query="Kelp Lantern").out
    assert "try one word" in text and "(Kelp Lantern)" in text


def test_only_a_known_resolver_can_be_named(cli):
    for name, said in (("none", "no resolver “none”"), ("togoid_count", "does not search by name")):
        assert said in cli("sources", "add", "demo-people", "--resolver", name).err
    assert "wikidata" in cli("sources", "resolvers").out


def test_a_run_with_a_resolver_checks_without_it(cli, garden, model, home, tmp_path):
    garden(Response(json.dumps(FOUND)))
    server = model(
        turn("resolve_name", {"name": "kale"}),
        turn("lookup_class_instances", {"class_iri": "Seed", "exact_term": "kale"}),
        turn("answer", {"sparql": "SELECT * { <http://e.example/s1> ?p ?o }"}),
    )
    assert cli("ask", "What is kale?", "-s", "garden", "--session", tmp_path / "s.jsonl").status == 0
    results = [m["content"] for m in server.chats[-1]["messages"] if m["role"] == "tool"]
    assert ["s1 (Kale)" in text for text in results] == [True, True]
    (home / "catalog.toml").unlink()
    assert cli("replay", tmp_path / "s.jsonl", "--check").status == 0


def mount(home, **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (home / "settings.toml").write_text(f"[agent.mcp_servers.ships]\n{lines}")


def test_a_run_calls_a_mounted_server_and_checks_without_it(cli, home, model, turtle, tmp_path):
    (tmp_path / "other").mkdir()
    command = ["env", f"TRIPLESCOPE_HOME={tmp_path / 'other'}", *PROGRAM, "mcp", "-s", "demo-voyages"]
    mount(home, command=command, description="Voyages", tools=["run_sparql"], env=["TRIPLESCOPE_EMBEDDINGS"])
    server = model(
        turn("ships__cancel", {}),
        *(turn("ships__run_sparql", {"query": "SELECT * { ?s a sea:Vessel }"}) for _ in range(2)),
        turn("cancel", {}),
    )
    cli("ask", "Which ships?", "-s", turtle(GARDEN), "--session", tmp_path / "s.jsonl")
    offered = {tool["function"]["name"]: tool["function"] for tool in server.chats[0]["tools"]}
    assert [name for name in offered if "ships" in name or "mcp" in name] == ["ships__run_sparql"]
    assert offered["ships__run_sparql"]["description"].startswith("Voyages: Run a read-only")
    assert offered["ships__run_sparql"]["parameters"]["required"] == ["query"]
    refused, rows, again = (m["content"] for m in server.chats[-1]["messages"] if m["role"] == "tool")
    assert "no tool named" in refused and rows.startswith("4 rows") and "repeats call 2" in again
    (home / "settings.toml").unlink()
    assert cli("replay", tmp_path / "s.jsonl", "--check").status == 0


def test_a_mounted_server_that_fails_says_why_and_keeps_its_secret(tool, home, serve, monkeypatch):
    monkeypatch.setenv("SHIP_TOKEN", "t0ken-of-ships")
    server = serve(lambda request: Response(request.headers["authorization"], 401))
    mount(home, url=server.url, secret_env="SHIP_TOKEN")
    ran = tool("list_mcp_tools")
    assert (ran.status, "The server ships failed" in ran.out, "t0ken" in ran.out + ran.err) == (
        3,
        True,
        False,
    )
    assert server.requests[0].headers["authorization"] == "Bearer t0ken-of-ships"
    mount(home, command=[sys.executable, "-c", "raise SystemExit('no licence')"])
    assert "no licence" in tool("list_mcp_tools").out
    mount(home, description="neither")
    assert "either a command or" in tool("list_mcp_tools").err
