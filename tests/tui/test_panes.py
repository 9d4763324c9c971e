"""Each pane, by keyboard and by mouse, at both sizes."""

import asyncio
import threading
from types import SimpleNamespace

from tests.conftest import PREFIXES
from tests.support import story
from tests.support.driving import NARROW, using, workbench
from tests.support.http import Response, oxigraph_behind
from tests.support.model import ModelServer, turn
from triplescope.agent.llm.local import install, runtime
from triplescope.agent.llm.protocol import VLLM_COMMAND
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import literal
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.schema import profile
from triplescope.tui.widgets.results_table import Arrangement, TableRows
from triplescope.workspace.session_state import WHOLE_GRAPH

ENDLESS = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
ILSE = "https://institute.example/id/p2e7e"


def size_of_graph(user):
    """A narrow title has no room for it."""
    status = user.state.statuses.get(WHOLE_GRAPH)
    return status and status.triples


async def test_sources_select_one_or_several(on_demo, size):
    async with on_demo as user:
        await user.go("sources")
        assert "synthetic demo data" in user.pane("sources")
        assert "2,140 ●" in user.pane("sources")
        await user.press("enter")
        assert size_of_graph(user) == 480
        await user.press("down", "space")
        assert size_of_graph(user) == 835
        assert ("synthetic demo" if size == NARROW else "835 triples") in user.lines[0]
        await user.click("[x]", "sources")
        assert user.state.graph_name == "demo-species"
        await user.click("[x]", "sources")
        await user.go("schema")
        assert "Select a source" in user.pane("schema")


async def test_sources_add_reload_and_remove(on_demo, turtle, home):
    file = turtle(":a a :Thing .", "things.ttl")
    async with on_demo as user:
        await user.go("sources")
        await user.click("+ Add", "sources")
        await user.paste("nowhere.ttl")
        await user.press("enter")
        assert "is not a file" in user.screen
        await user.press("ctrl+u")
        await user.paste(f"'{file}'")
        await user.click("Add (enter)")
        assert ":Thing" in user.pane("schema")
        assert "[sources.things]" in (home / "catalog.toml").read_text()
        file.write_text(PREFIXES + ":a a :Other .")
        await user.go("sources")
        await user.click("things", "sources")
        await user.press("r")
        assert user.state.summary.classes[0].iri.endswith("Other")
        await user.press("d", "escape")
        assert "things" in user.pane("sources")
        await user.press("d", "enter")
        await user.clear_notices()
        assert "things" not in user.pane("sources") + (home / "catalog.toml").read_text()
        assert file.exists()


async def test_a_broken_file_shows_its_line(size, turtle):
    async with using(workbench(turtle(":a :p .")), size) as user:
        assert "failed" in user.lines[0]
        assert "line 3" in user.state.schema_error
        assert "Correct" in user.pane("overview")


async def test_schema_unfolds_and_its_terms_are_live(on_demo):
    async with on_demo as user:
        await user.go("schema")
        await user.press("left", "down", "enter")
        assert "takenOn" not in user.pane("schema")
        assert "92% Person" in user.pane("schema")
        await user.press("down", "down", "down", "right", "right", "c", "left", "left")
        assert user.app.clipboard == "https://institute.example/vocab#Lab"
        await user.click("▸ Taxon", "schema")
        assert "bio:rank" in user.pane("schema")
        await user.click("Taxon", "schema", times=2)
        assert "← rdf:type" in user.pane("paths")


async def test_the_editor_works_while_the_schema_fills_in(size, serve):
    gate = threading.Event()
    server = serve(
        oxigraph_behind(PREFIXES + ":a a :Thing ; :p 1 .", lambda q: "?o ?class" in q and not gate.wait(30))
    )
    async with using(workbench(server.url), size, wait=False) as user:
        await user.pilot.press("2")
        await user.sees("reading class 1 of 1")
        await user.pilot.press("ctrl+o", "4", *"ASK{}", "ctrl+j")
        await user.sees("Results · true")
        gate.set()
        await user.go("schema")
        assert "100% integer" in user.pane("schema")


async def test_a_class_left_out_by_the_budget_is_read_when_unfolded(size, serve, monkeypatch):
    monkeypatch.setattr(profile, "BUDGET_SECONDS", -1)
    server = serve(oxigraph_behind(PREFIXES + ":a a :Thing ; :p 1 ."))
    async with using(workbench(server.url), size) as user:
        await user.go("schema")
        assert "reading…" not in user.pane("schema")
        await user.press("enter")
        assert "100% integer" in user.pane("schema")


async def test_search_as_you_type_then_walk_and_go_back(on_demo):
    async with on_demo as user:
        await user.go("search")
        await user.press(*"varr")
        assert "5 hits" in user.pane("search")
        await user.press("down")
        assert ILSE in user.lines[-2]
        await user.press("enter", "down", "down", "down", "down", "enter")
        assert "Ilse Varrowick › Kofi Østmarn" in user.pane("paths")
        await user.press("backspace")
        assert "›" not in user.pane("paths")
        assert "id/pc766" in user.lines[-2], "the cursor is where it was"
        await user.click("Forward")
        assert "› Kofi Østmarn" in user.pane("paths")


async def test_paths_pages_a_hub(size, turtle):
    async with using(workbench(turtle("".join(f":n{n} :in :hub ." for n in range(400)))), size) as user:
        await user.search(":hub")
        await user.press("enter")
        await user.click("397 more", "paths")
        await user.press("end", "up")
        await user.click("Load more (50 of 400", "paths")
        await user.press("end")
        assert "(100 of 400" in user.pane("paths")


async def test_query_runs_and_its_cells_are_live(on_demo):
    async with on_demo as user:
        await user.run("SELECT ?lab ?none ?name { ?lab a org:Lab ; rdfs:label ?name } ORDER BY ?name")
        assert user.editor.text.startswith("PREFIX org: <https://institute.example/vocab#>\n")
        assert "6 rows" in user.pane("query")
        assert user.pane("query").count("Deep Benthos") == 2, "the IRI is shown by its label"
        await user.press("tab", "right", "right", "down", "c")
        assert user.app.clipboard == "Ocean Acoustics"
        await user.click("Deep Benthos", "query", times=2)
        assert "org:building" in user.pane("paths")


async def test_query_scrolls_a_large_result_and_says_when_it_is_cut(on_demo):
    async with on_demo as user:
        await user.run("SELECT ?a ?d { ?a ?b ?c . ?d ?e ?f }")
        assert "partial: cut at the limit of 100,000 rows" in user.pane("query")
        await user.press("tab", "end")
        assert "100000  " in user.pane("query")


async def test_query_cancels_and_reports_errors(on_demo):
    async with on_demo as user:
        await user.run(ENDLESS, wait=False)
        await user.sees("■ Cancel")
        await user.press("escape")
        assert "Cancelled." in user.pane("query")
        user.editor.replace_all("DROP ALL")
        await user.click("▶ Run", "query")
        assert "is an update" in user.pane("query")


async def test_insert_starts_a_query_then_adds_to_it(on_demo):
    async with on_demo as user:
        await user.search("laboratory")
        await user.press("f3")
        assert "?instance a org:Lab ." in user.editor.text
        user.editor.replace_all("DESCRIBE")
        await user.press("ctrl+f")
        await user.paste("ilse varrowick")
        await user.settle()
        await user.click("Insert")
        assert user.editor.text == "PREFIX staff: <https://institute.example/id/>\nDESCRIBE staff:p2e7e "
        await user.press("left", "f5", "f2")
        assert user.app.clipboard == ILSE
        assert "Ilse Varrowick" in user.pane("paths")


async def test_rows_stay_with_the_source_that_was_asked(size, serve):
    gate = threading.Event()
    server = serve(oxigraph_behind(PREFIXES + ':a :p "slow" .', lambda q: "?late" in q and not gate.wait(30)))
    async with using(workbench(server.url), size) as user:
        await user.run("SELECT ?late { ?s ?p ?late }", wait=False)
        user.app.controller.add_source("demo")
        await user.until(lambda: size_of_graph(user) == 2_975)
        gate.set()
        await user.sees("slow")
        assert "from 127.0" in user.pane("query")


async def test_agent_streams_and_its_query_opens_with_one_key(on_demo, model):
    gate = threading.Event()
    model(
        turn("search_all_classes", {"search_term": "ship"}, reasoning="First the class.", gate=gate),
        *story.turns(),
    )
    async with on_demo as user:
        await user.ask(story.QUESTION, wait=False)
        await user.sees("First the class.")
        assert "search_all_classes" not in user.screen
        gate.set()
        await user.settle()
        assert "✓ Answered" in user.pane("agent")
        assert "Kelp Lantern" in user.pane("agent")
        await user.press("ctrl+g")
        assert user.editor.text.endswith(story.FINAL)
        await user.go("agent")
        await user.click("Kelp Lantern", "agent", times=2)
        assert "sea:berths" in user.pane("paths")


async def test_agent_stops_and_can_be_asked_again(on_demo, model):
    gate = threading.Event()
    model(turn(reasoning="Thinking long.", gate=gate), turn("cancel", {"reason": "Not here."}))
    async with on_demo as user:
        await user.ask("First?", wait=False)
        await user.sees("Thinking long.")
        await user.press("escape")
        gate.set()
        assert "Stopped" in user.pane("agent")
        await user.ask("Second?")
        assert "Not here." in user.pane("agent")


async def test_agent_without_a_server_says_how_to_start_one(on_demo):
    async with on_demo as user:
        await user.go("agent")
        assert all(text in user.pane("agent") for text in ("No model server", "vllm serve Qwen"))
        await user.ask("Which vessels are there?")
        assert "not an answer" in user.words("agent")
        assert "sea:Vessel" in user.app.workbench.agent.sparql
        await user.click("Copy the vllm", "agent")
        assert user.app.clipboard == VLLM_COMMAND
        await user.run("ASK {}")
        assert "Results · true" in user.pane("query")


async def test_the_built_in_model_is_offered_and_then_gets_the_question(on_demo, request, monkeypatch):
    server, is_downloaded = ModelServer(()), asyncio.Event()
    request.addfinalizer(server.close)

    async def download(file, on_progress):
        on_progress(Progress("downloading", 0.25))
        await is_downloaded.wait()

    async def running(file, context):
        return SimpleNamespace(url=server.url, key="key")

    monkeypatch.setattr(install, "has_runtime", lambda: True)
    monkeypatch.setattr(install, "install", download)
    monkeypatch.setattr(runtime, "running", running)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    async with on_demo as user:
        await user.go("agent")
        await user.ask("Which vessels are there?")
        await user.click("Run SmolLM3-3B here", "agent")
        assert install.DOWNLOAD_SIZE in user.screen and not server.requests
        await user.pilot.press("y")
        await user.until(lambda: "25%" in user.pane("agent"))
        is_downloaded.set()
        await user.until(lambda: server.chats)
        assert "Which vessels are there?" in str(server.chats[0]["messages"])


async def test_the_model_server_is_left_alone_until_it_is_wanted(on_demo, model):
    server = model()
    async with on_demo as user:
        await user.search("ilse")
        assert not server.requests


async def test_schema_shows_a_property_s_values_and_draws_the_links(on_demo):
    async with on_demo as user:
        await user.go("schema")
        await user.press("down", "enter")
        assert "35 to 5742" in user.pane("schema")
        await user.press("enter")
        await user.click("▸ Diagram", "schema")
        await user.press(*["down"] * 3)
        assert "│ sea:Sample │" in user.pane("schema")
        assert "─▶ Voyage 320" in user.pane("schema")


async def test_schema_shows_the_hierarchy(size, turtle):
    async with using(workbench(turtle(":rex a :Dog . :Dog rdfs:subClassOf :Pet .")), size) as user:
        await user.go("schema")
        await user.click("▸ Hierarchy", "schema")
        await user.click("▸ :Pet", "schema")
        assert "      :Dog" in user.pane("schema")


async def test_a_finding_opens_the_query_that_lists_its_offenders(on_demo):
    async with on_demo as user:
        await user.go("schema")
        await user.press("end", "enter")
        await user.sees("5 findings")
        await user.press("end", *["up"] * 4)
        assert "sea:identifiedAs" in user.pane("schema")
        await user.press("enter")
        assert (user.focus, "3 rows" in user.pane("query")) == ("query", True)


async def test_a_walk_and_its_ticks_become_a_query(on_demo):
    async with on_demo as user:
        await user.search("ilse varrowick")
        await user.press("enter")
        await user.click("Deep Benthos", "paths", times=2)
        await user.click("org:head", "paths")
        await user.press("x", "s")
        assert (
            "staff:p2e7e org:memberOf ?memberOf .\n  OPTIONAL { ?memberOf org:head ?memberOfHead }"
            in user.editor.text
        )
        assert "1 row" in user.pane("query")


async def test_routes_between_two_classes_become_a_query(on_demo):
    async with on_demo as user:
        await user.search("laboratory")
        await user.press("enter")
        await user.search("research vessel")
        await user.press("ctrl+t")
        assert "Routes Laboratory to Research vessel" in user.pane("paths")
        await user.press("down", "enter", "down", "space", "s")
        assert "?lab a org:Lab" in user.editor.text
        assert "OPTIONAL { ?lab rdfs:label ?labLabel }" in user.editor.text
        assert user.state.query.result.rows


async def test_named_graphs_are_chosen_in_the_sources_pane(size, turtle, home):
    async with using(workbench(turtle(":g { :a a :One } :h { :b a :Two . :c a :Two }")), size) as user:
        await user.go("sources")
        await user.press("down", "enter", "down", "enter")
        assert ("2 triples" in user.lines[0], "1 of 2 named graphs" in user.pane("sources")) == (True, True)
        assert "e.example/h" in (home / "catalog.toml").read_text()
        await user.press("space")
        assert "3 triples" in user.lines[0]


async def test_sources_shows_what_an_endpoint_can_do(size, oxigraph, turtle):
    async with using(workbench(oxigraph(turtle(":a :p 1 ."))), size) as user:
        await user.go("sources")
        if "row cap" not in user.pane("sources"):
            await user.press("down", "enter")
        assert all(text in user.pane("sources") for text in ("Oxigraph", "row cap", "1 of 1 check"))


async def test_a_url_that_turns_out_to_be_a_dump_opens_as_one(serve, home):
    server = serve(lambda request: Response(PREFIXES + ":a a :Thing ."))
    async with using(workbench(server.url + "/download")) as user:
        await user.go("schema")
        assert ":Thing" in user.pane("schema")
    assert "dump = true" in (home / "catalog.toml").read_text()


async def test_pins_and_the_conversation_reach_the_model_until_a_new_one_starts(on_demo, model):
    server = model(*(turn("answer", {"sparql": "ASK {}", "answer": "Yes."}) for _ in range(3)))
    async with on_demo as user:
        await user.search("kelp lantern")
        await user.press("shift+f3")
        for question in ("First?", "Second?"):
            await user.ask(question)
        assert "Pinned Kelp Lantern" in user.pane("agent")
        await user.press("shift+f2")
        await user.ask("Third?")
    sent = [chat["messages"][1]["content"] for chat in server.chats]
    assert [("points to" in text, "Earlier question" in text) for text in sent] == [
        (True, False),
        (True, True),
        (False, False),
    ]


async def test_paths_says_what_a_small_blank_node_holds_on_the_link_s_line(turtle):
    text = ':abbey :outline [] ; :called [ :form "Atripe" ] ; :a [ :b [ :c [ :d [ :e 1 ] ] ] ] .'
    async with using(workbench(turtle(text)), NARROW) as user:
        await user.search(":abbey")
        await user.press("enter")
        lines = user.pane("paths").splitlines()
        (empty,) = (line for line in lines if "empty blank node" in line)
        (name,) = (line for line in lines if "Atripe" in line)
        assert ":outline" in empty, "a node that lies too deep to be read is not called empty"
        assert ":called" in name
        assert ":form" in name


def test_a_narrow_header_keeps_the_link_in_which_its_path_differs():
    names = ("date time description › earliest year", "date time description › latest year")
    result = Result("rows", names, [(literal("301"), literal("700"))])
    header = TableRows(result, Arrangement(), Prefixes(), {}, 36).header
    assert [span.text for span in header.spans if span.is_cell] == ["earliest year", "latest year"]
