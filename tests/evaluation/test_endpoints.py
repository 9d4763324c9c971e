import json

import pytest

from tests.conftest import PREFIXES
from tests.evaluation import pets
from tests.evaluation.pets import CATS, answer
from tests.support.http import oxigraph_behind
from tests.support.model import turn
from triplescope.agent.evaluation.sharding.model import read_benchmark
from triplescope.agent.evaluation.sharding.server import Faults, ShardServer
from triplescope.grounding.model.spec import SourceSpec
from triplescope.workspace.home import Home

PREFIX = "PREFIX : <http://e.example/> "
OWNED_CATS = PREFIX + "SELECT ?cat { ?who :owns ?cat . ?cat a :Cat }"


def test_endpoints_consulted_are_set_against_those_needed(cli, serve, player, questions):
    parts = (":ann :owns :tom, :rex .", ":tom a :Cat . :kit a :Cat .", ":ann :age 41 .")
    owners, cats, ages = (serve(oxigraph_behind(PREFIXES + part)).url for part in parts)
    pets.write_questions(questions, {CATS: OWNED_CATS})

    def everywhere(pattern):
        return (
            "{"
            + " UNION ".join(f"{{ SERVICE <{url}> {{ {pattern} }} }}" for url in (owners, cats, ages))
            + "}"
        )

    def play(question, step, chat):
        told = chat["messages"][0]["content"]
        if cats not in told:
            return answer(OWNED_CATS)
        if "get_void_descriptions" not in json.dumps(chat):
            return answer(
                f"{PREFIX}SELECT ?cat {{ {everywhere('?who :owns ?cat')} {everywhere('?cat a :Cat')} }}"
            )
        return [
            turn("run_sparql_query", {"query": OWNED_CATS}),
            turn("run_sparql_query", {"query": "SELECT * { SERVICE { ?s ?p ?o } }"}),
            answer(f"{PREFIX}SELECT ?cat {{ SERVICE <{cats}> {{ ?cat a :Cat }} }}"),
        ][step]

    player(play)
    ran = cli(
        "eval", questions, "-s", owners, "-s", cats, "-s", ages, "-c", "default,baseline,void_tool", "--json"
    )
    ours, trivial, partial = json.loads(ran.out)["conditions"]
    assert [condition["accuracy"] for condition in (ours, trivial, partial)] == [1, 1, 0]
    alike = {"runs": 1, "available": 3, "needed": 2, "recall": 1}
    assert ours["effort"]["endpoints"] == alike | {"consulted": 2, "trivial": 0}
    assert trivial["effort"]["endpoints"] == alike | {"consulted": 3, "trivial": 1}
    assert partial["effort"]["endpoints"] == alike | {"consulted": 2, "trivial": 0}
    assert partial["effort"]["errors"] == {"service": 1}
    assert all(
        cli("replay", c["questions"][0]["session"], "--check").status == 0 for c in (ours, trivial, partial)
    )


def test_a_sharded_benchmark_gives_its_fan_out(cli, graph, questions, player, tmp_path, request):
    pytest.importorskip("clingo")
    pets.write_questions(questions, {CATS: OWNED_CATS})
    folder = tmp_path / "bench"
    assert cli("shard", graph, questions, "--out", folder).status == 0
    benchmark, sources = read_benchmark(folder), []
    for shard in benchmark.shards:
        request.addfinalizer((server := ShardServer(folder, shard, Faults())).close)
        Home.locate().catalog.add([SourceSpec(shard.name, server.url)])
        sources += ["-s", shard.name]
    player(lambda question, step, chat: answer(OWNED_CATS))
    found = json.loads(cli("eval", folder, *sources, "--json").out)
    assert found["accuracy"] == 1
    assert found["conditions"][0]["effort"]["endpoints"]["needed"] == benchmark.questions[0].fan_out > 1
    assert "Endpoints for a question" in cli("results", "--print").out
