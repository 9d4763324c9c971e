import io
import json
import sys

import pyoxigraph as ox
import pytest

from tests.conftest import EX, shared
from tests.support import story
from tests.support.http import Response, oxigraph_behind
from tests.support.model import refusal, turn

ODD = ':a :says "tab\\there, \\"quoted\\"\\nline \\u001b[31m"@en ; :n 1 ; :b [] .'


def test_schema(cli):
    document = json.loads(cli("schema", "-s", "demo", "--json").out)
    person = next(entry for entry in document["classes"] if entry["label"] == "Person")
    assert (person["count"], person["basis"], person["properties"][0]["coverage"]) == (72, "exact", 1)
    assert document["properties"]
    messages = {finding["code"]: finding["message"] for finding in document["findings"]}
    assert "sea:depth" in messages["mixed-datatypes"]
    assert "org:reportsTo    92%  → org:Person" in cli("schema", "-s", "demo-people").out


def test_search(cli, monkeypatch):
    assert "Ilse Varrowick" in cli("search", "ilse varrowick", "-s", "demo").out.splitlines()[0]
    scoped = json.loads(cli("search", "lantern", "-s", "demo", "--class", "sea:Vessel", "--json").out)
    assert [(hit["label"], hit["kind"]) for hit in scoped["hits"]] == [("Kelp Lantern", "entity")]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfvoyage\r\n\nzzzz\n")))
    lines = [
        json.loads(line) for line in cli("search", "-", "-s", "demo", "--kind", "class").out.splitlines()
    ]
    assert [(line["text"], [hit["score"] for hit in line["hits"]]) for line in lines] == [
        ("voyage", [1, 0, 0]),
        ("", []),
        ("zzzz", [0, 0, 0]),
    ]


def test_paths(cli):
    assert "→ org:reportsTo staff:pc766 (Kofi Østmarn)" in cli("paths", "Ilse Varrowick", "-s", "demo").out
    links = json.loads(cli("paths", "staff:uc361", "-s", "demo", "--json").out)["links"]
    assert (links[-1]["incoming"], links[-1]["count"]) == (True, 12)
    assert "← sea:chiefScientist" in cli("paths", "Ilse Varrowick", "-s", "demo", "Kelp Lantern").out


@pytest.mark.parametrize("name", ["json", "tsv"])
def test_w3c_formats_are_read_back_by_another_parser(cli, turtle, name):
    ran = cli("query", "-s", turtle(ODD), "-q", "SELECT ?o ?none { ?s ?p ?o } ORDER BY ?p", "--format", name)
    blank, number, text = (
        row["o"] for row in ox.parse_query_results(ran.out, ox.QueryResultsFormat.from_extension(name))
    )
    assert (type(blank), number, text) == (
        ox.BlankNode,
        ox.Literal(1),
        ox.Literal('tab\there, "quoted"\nline \x1b[31m', language="en"),
    )


def test_csv_turtle_and_table(cli, turtle):
    file = turtle(ODD)
    assert (
        cli("query", "-s", file, "-q", "SELECT ?s ?n { ?s :n ?n }", "--format", "csv").out
        == f"s,n\r\n{EX}a,1\r\n"
    )
    triples = cli("query", "-s", file, "-q", "CONSTRUCT WHERE { ?s ?p ?o }", "--format", "turtle").out
    assert len(list(ox.parse(triples, ox.RdfFormat.TURTLE))) == 3
    table = cli("query", "-s", file, "-q", "SELECT ?o { :a :says ?o }")
    assert (table.out.splitlines()[2], table.err) == ('tab here, "quoted" line ␛[31m@en', "1 row\n")


def test_a_query_file_as_windows_saves_it(cli, tmp_path):
    (tmp_path / "q.rq").write_bytes("# note\r\nASK { ?s a org:Lab }\r\n".encode("utf-16"))
    assert cli("query", "-s", "demo", "-f", tmp_path / "q.rq")[:2] == (0, "true\n")


def test_a_partial_result_is_printed_and_exits_4(cli):
    ran = cli("query", "-s", "demo", "-q", "SELECT * { ?s ?p ?o }", "--max-rows", 3, "--json")
    assert (ran.status, len(json.loads(ran.out)["results"]["bindings"])) == (4, 3)
    assert "partial" in ran.err


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["schema", "-s", "missing.ttl"], "not a file"),
        (["query", "-s", "demo", "-q", "SELECT {"], "Syntax error"),
        (["query", "-s", "demo", "-q", "CLEAR ALL"], "only reads"),
        (["query", "-s", "demo", "-f", "missing.rq"], "Cannot read"),
        (["query", "-s", "demo", "-q", "ASK {}", "--format", "turtle"], "CONSTRUCT"),
        (["paths", "Varrowick", "-s", "demo"], "Use one of: Bram Varrowick"),
        (["search", "x" * 501, "-s", "demo"], "limit of 500"),
        (["ask", " ", "-s", "demo"], "empty"),
        (["ask", "Who?", "-s", "demo", "--base-url", "localhost"], "URL is not valid"),
        (["replay", "missing.jsonl", "--print"], "Cannot read"),
        (["replay", "last"], "No session"),
        (["demo"], "needs a terminal"),
    ],
)
def test_bad_input_exits_2(cli, argv, cause):
    ran = cli(*argv)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_a_dead_source_exits_3(cli, closed_url):
    assert cli("schema", "-s", closed_url).status == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("them = 'dark'", "not a setting"),
        ("[model]\nmax_turns = 'many'", "model.max_turns"),
        ("[limits]\nrows = 0", "above 0"),
        ("version = 9", "Upgrade"),
    ],
)
def test_bad_settings_are_named(cli, home, text, cause):
    (home / "settings.toml").write_text(text)
    ran = cli("schema", "-s", "demo")
    assert ran.status == 2
    assert cause in ran.err


def test_sources(cli, turtle, closed_url):
    cli("sources", "add", turtle(ODD), "--name", "odd", "--description", "Strange")
    cli("sources", "add", f"{closed_url}/?key=sesame", "--name", "down")
    listed = cli("sources", "list").out
    assert "Strange" in listed
    assert "sesame" not in listed
    checked = cli("sources", "check", "--json")
    assert checked.status == 1
    assert [(s["status"], s["triples"]) for s in json.loads(checked.out)["sources"]] == [
        ("ready", 3),
        ("failed", None),
    ]
    cli("sources", "remove", "down")
    assert cli("sources", "check")[:2] == (0, "odd  ready  3 triples\n")


def test_tool(cli):
    assert cli("tool", "execute_query", '{"query": "ASK {}"}', "-s", "demo")[:2] == (0, "true\n")
    failed = cli("tool", "execute_query", "{", "-s", "demo")
    assert (failed.status, failed.out[:6]) == (2, "Error:")


def test_ask_then_replay_with_everything_gone(cli, model, tmp_path, turtle):
    graph, session = turtle(":a :p 1 ."), tmp_path / "run.jsonl"
    server = model(
        *(turn("answer", {"sparql": f"SELECT ?o {{ ?s :p ?o }} LIMIT {n}", "answer": "One."}) for n in (1, 2))
    )
    for _ in range(2):
        ran = cli("ask", "What is p?", "-s", graph, "--session", session, "--json", "--model", "second")
    document = json.loads(ran.out)
    assert (ran.status, document["status"], document["answer"], document["session"]) == (
        0,
        "answered",
        "One.",
        str(session),
    )
    assert document["results"]["results"]["bindings"][0]["o"]["value"] == "1"
    assert server.chats[0]["model"] == "second"
    graph.unlink()
    server.requests.clear()
    assert "Answered: One." in cli("replay", session, "--print").out
    assert cli("replay", session, "--check").out.count("same, over 1 tool call") == 2
    assert not server.requests
    session.write_text(session.read_text().replace('"headline":"1 row"', '"headline":"9 rows"'))
    changed = cli("replay", session, "--check")
    assert changed.status == 1
    assert "recorded: 9 rows" in changed.out


def test_ask_as_text_is_saved_in_the_sessions_folder(cli, model):
    model(*story.turns())
    ran = cli("ask", story.QUESTION, "-s", "demo")
    assert ran.out.startswith("These are the ships")
    assert "search_all_properties(chief)" in ran.err
    assert " ask " in cli("sessions").out
    assert cli("replay", "last", "--check").status == 0


@pytest.mark.parametrize(
    ("reply", "status"), [(lambda: turn("cancel", {}), 1), (lambda: refusal(500, "boom"), 3)]
)
def test_ask_without_an_answer(cli, model, reply, status):
    model(reply())
    ran = cli("ask", "Why?", "-s", "demo", "--json")
    assert (ran.status, json.loads(ran.out)["results"]) == (status, None)


def test_ask_without_a_server_gives_the_command_to_start_one(cli):
    ran = cli("ask", "Why?", "-s", "demo")
    assert ran.status == 3
    assert "vllm serve Qwen/Qwen3-8B" in ran.err


def test_the_example_checks_and_says_what_made_it(cli):
    assert cli("replay", "example", "--check")[::2] == (0, "")
    assert "SmolLM3-3B" in cli("replay", "example", "--print").out.splitlines()[0]


def test_ck25_headless(cli):
    graph = shared("data/ck25/graph.ttl")
    (best, *_) = json.loads(cli("search", "Heinrich Hoch", "-s", graph, "--json").out)["hits"]
    assert "(Waldtraud Kuttner)" in cli("paths", best["iri"], "-s", graph).out


def test_routes_between_classes_and_reverse_lookup(cli):
    routes = json.loads(cli("paths", "org:Lab", "sea:Vessel", "-s", "demo", "--json").out)["routes"]
    query = cli("paths", "org:Lab", "sea:Vessel", "-s", "demo", "--sparql").out
    assert query == routes[0]["sparql"] + "\n"
    assert cli("query", "-s", "demo", "-q", query).err == f"{min(routes[0]['matches'], 100)} rows\n"
    assert "← sea:berths" in cli("paths", "43", "-s", "demo").out


def test_lenient_graphs_and_dumps_on_the_command_line(cli, turtle, serve):
    file = turtle(":g { :a :p 1 }\n:oops .\n:h { :a :p 2, 3 }\n")
    assert cli("schema", "-s", file).status == 2
    ran = cli("query", "-s", file, "--lenient", "--graph", EX + "h", "-q", "SELECT * { ?s ?p ?o }")
    assert (ran.status, ran.err) == (0, f"Skipped 1 bad statement of {file} (line 4).\n2 rows\n")
    server = serve(lambda request: Response("<x:a> <x:p> 1 ."))
    assert "1 triple" in cli("schema", "-s", server.url + "/download").out


def test_a_second_schema_is_the_same_until_a_file_changes(cli, turtle, tmp_path):
    (tmp_path / "graph").mkdir()
    turtle(":a a :One .", "graph/one.ttl")
    first = cli("schema", "-s", tmp_path / "graph")
    assert cli("schema", "-s", tmp_path / "graph") == first
    turtle(":b a :Two .", "graph/two.ttl")
    assert ":Two" in cli("schema", "-s", tmp_path / "graph").out


def test_an_endpoint_is_added_with_its_auth_and_checked(cli, serve, monkeypatch, home):
    server = serve(oxigraph_behind("<x:g> { <x:a> <x:p> 1 }"))
    assert "needs secret_env" in cli("sources", "add", server.url, "--auth", "bearer").err
    cli("sources", "add", server.url, "--name", "lab", "--auth", "bearer", "--secret-env", "LAB_TOKEN")
    monkeypatch.setenv("LAB_TOKEN", "open-sesame")
    shown = cli("sources", "check", "lab").out
    assert all(text in shown for text in ("latency", "row cap", "all 8 probed", "1 of 1 check", "x:g  1"))
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer open-sesame"}
    assert "open-sesame" not in (home / "catalog.toml").read_text()


def test_doctor(cli, tmp_path):
    (tmp_path / "bad.rq").write_text("SELECT * { ?s <https://fleet.example/ns/berth> ?n }")
    (tmp_path / "good.rq").write_bytes("ASK { ?s ?p ?o }\r\n".encode("utf-16"))
    ran = cli("doctor", tmp_path / "bad.rq", tmp_path / "good.rq", "-s", "demo", "--json")
    bad, good = map(json.loads, ran.out.splitlines())
    assert (ran.status, good["findings"], good["repaired"]) == (1, [], None)
    assert {key: bad["findings"][0][key] for key in ("severity", "line", "column")} == {
        "severity": "error",
        "line": 1,
        "column": 15,
    }
    assert "/ns/berths>" in bad["repaired"]
    ran = cli("doctor", tmp_path / "none.rq", tmp_path / "bad.rq", "-s", "demo")
    assert (ran.status, "This repair gives 4 rows" in ran.out) == (2, True)


def test_ground_and_a_question_with_no_model(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Who is Ilse Varrowick?\n\n")))
    first, _ = map(json.loads, cli("ground", "-", "-s", "demo").out.splitlines())
    assert "https://institute.example/id/p2e7e" in first["iris"]
    ran = cli("ask", first["question"], "-s", "demo")
    assert (ran.status, ran.out.startswith(first["text"]), "starting point, not an answer" in ran.out) == (
        3,
        True,
        True,
    )


def test_a_profile_and_a_follow_up(cli, model, home, tmp_path, monkeypatch):
    server = model(
        *(
            turn("answer", {"sparql": f"SELECT * {{ ?s a org:Lab }} LIMIT {n}", "answer": "These."})
            for n in (1, 2)
        )
    )
    (home / "settings.toml").write_text(
        f'[models.lab]\nbase_url = "{server.url}"\nname = "big"\napi_key_env = "LAB_KEY"'
    )
    monkeypatch.setenv("LAB_KEY", "sk-lab")
    for question in ("Which labs are there?", "Who heads them?"):
        cli("ask", question, "-s", "demo", "--profile", "lab", "--session", tmp_path / "talk.jsonl")
    assert (server.chats[1]["model"], server.requests[-1].headers["authorization"]) == (
        "big",
        "Bearer sk-lab",
    )
    assert all(
        text in server.chats[1]["messages"][1]["content"]
        for text in ("Which labs are there?", "LIMIT 1", "These.")
    )
    assert "Its profiles are: lab" in cli("ask", "Why?", "-s", "demo", "--profile", "other").err


def test_a_tool_refuses_an_argument_that_it_does_not_know(cli):
    ran = cli("tool", "execute_query", '{"sparql": "ASK {}", "graph": "urn:a"}', "-s", "demo")
    assert ran.status != 0
    assert "execute_query has no argument graph. It takes: query" in ran.out + ran.err
