"""`shard` and `serve`."""

import json
import signal
import subprocess
import sys

import httpx
import pyoxigraph as ox
import pytest

from tests.conftest import EX
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.sharding.build import minimum_cover
from triplescope.agent.evaluation.sharding.model import Rule

pytest.importorskip("clingo")
GRAPH = "".join(f":p{n} a :Person ; :in :t{n % 2} ; :home [ :floor {n} ] .\n" for n in range(6))
GRAPH += ':t0 a :Town ; :name "Rome" . :t1 a :Town ; :name "Oslo" .'
JOIN = f"PREFIX : <{EX}> SELECT * {{ ?p a :Person ; :in ?t . ?t a :Town ; :name ?name }}"


@pytest.fixture
def folder(cli, turtle, tmp_path):
    (tmp_path / "q.csv").write_text(f'question,query\nWho lives where?,"{JOIN}"\n')
    ran = cli("shard", turtle(GRAPH), tmp_path / "q.csv", "--out", tmp_path / "out")
    assert ran.status == 0, ran.err
    return tmp_path / "out"


def test_the_cover_is_the_smallest_where_a_greedy_one_is_not():
    left, right, middle = (Rule("horizontal", (name,)) for name in "abc")
    spare = [Rule("class", (str(n), "x")) for n in range(6)]
    options = [[left], [left, middle], [left, middle], [right, middle], [right, middle], [right]]
    assert minimum_cover([[*own, other] for own, other in zip(options, spare, strict=True)]) == (
        [left, right],
        True,
    )


def test_shards_hold_each_triple_once_and_describe_themselves(folder, turtle, cli, home):
    manifest = json.loads((folder / "benchmark.json").read_text())
    assert len(manifest["rules"]) == 1
    assert manifest["questions"][0]["fan_out"] == 2
    assert sum(shard["triples"] for shard in manifest["shards"]) == len(list(ox.parse(path=turtle(GRAPH))))
    voids = [quad for shard in manifest["shards"] for quad in ox.parse(path=folder / shard["void"])]
    assert any(q.predicate.value.endswith("#linkPredicate") and q.object.value == EX + "in" for q in voids)
    assert all(shard["description"].endswith(".") for shard in manifest["shards"])
    assert all(shard["name"] in (folder / "catalog.toml").read_text() for shard in manifest["shards"])


def test_serve_puts_each_shard_on_an_endpoint_until_it_is_stopped(folder, cli):
    command = [sys.executable, "-m", "triplescope", "serve", folder, "--json", "--add", "--row-cap", "100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            names = [each["name"] for each in json.loads(process.stdout.readline())["endpoints"]]
            ran = cli("query", *(f"-s{name}" for name in names), "-q", JOIN, "--json")
        finally:
            process.send_signal(signal.SIGTERM)
    assert (ran.status, len(json.loads(ran.out)["results"]["bindings"])) == (0, 6)
    assert process.returncode == 0
    assert names[0] not in cli("sources", "list").out


def test_served_shards_have_the_faults_that_were_asked_for(folder, served):
    everything = {"query": "SELECT * { ?s ?p ?o }"}
    capped, failing = served(folder, row_cap=2)[0], served(folder, failure_rate=1)[0]
    assert len(httpx.post(capped.url, data=everything).json()["results"]["bindings"]) == 2
    assert httpx.post(failing.url, data=everything).status_code == 503
    assert httpx.post(capped.url, data={"update": "CLEAR ALL"}).status_code == 400


def test_other_files_are_never_replaced(cli, turtle, folder, tmp_path):
    (tmp_path / "mine" / "shards").mkdir(parents=True)
    ran = cli("shard", turtle(GRAPH), tmp_path / "q.csv", "--out", tmp_path / "mine")
    assert (ran.status, "another --out" in ran.err) == (2, True)
    assert cli("serve", tmp_path / "mine").status == 2


def test_a_question_keeps_its_order_and_gains_the_prefixes_that_the_file_lent_it(cli, turtle, tmp_path):
    (tmp_path / "q.csv").write_text(
        "question,query,ordered\nWho?,SELECT ?p { ?p a :Person } ORDER BY ?p,yes\n"
    )
    cli("shard", turtle(GRAPH), tmp_path / "q.csv", "--out", tmp_path / "out")
    (question,) = questions.read(tmp_path / "out").questions
    assert question.is_ordered
    assert question.sparql.startswith(f"PREFIX : <{EX}>")
