import json
import os
import signal
import subprocess
import sys
import threading

import httpx
import pytest

from tests.evaluation import pets
from tests.evaluation.pets import CATS, GOLD, OLDEST, OWNS
from triplescope.grounding.common import yamlfile
from triplescope.sessions.log import read

DATASET = "https://pets.example/"


@pytest.fixture
def challenge(graph):
    """Call it after the model server has been started."""
    started = []

    def start(*more):
        command = [sys.executable, "-m", "triplescope", "challenge", "-s", graph, "--port", "0", *more]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return started[-1].stderr.readline().removeprefix("Serving ").strip()

    yield start
    for process in started:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]


def test_the_api_answers_refuses_and_records(challenge, player, home):
    released = threading.Event()

    def play(question, step, chat):
        if question.endswith("Slow?"):
            released.wait(30)
        return pets.mixed(question, step, chat) if question in GOLD else None

    player(play)
    with httpx.Client(
        base_url=challenge("--dataset", DATASET, "--jobs", "1"), trust_env=False, timeout=30
    ) as client:

        def ask(question, dataset=DATASET, **options):
            return client.get("/", params={"dataset": dataset, "question": question}, **options)

        reply = ask(OLDEST).json()
        assert (reply["dataset"], reply["question"]) == (DATASET, OLDEST)
        assert reply["query"] == f"PREFIX : <http://e.example/>\n{GOLD[OLDEST]}"
        with pytest.raises(httpx.ReadTimeout):
            ask("Slow?", timeout=1)
        assert ask(OWNS, timeout=15).json()["query"] == "", "the run of a client that left is stopped"
        released.set()
        assert ask("Breaks the model?").status_code == 502
        assert ask(OLDEST, "https://other.example/").status_code == 404
        assert ask(" ").status_code == client.get("/").status_code == 422
        assert client.post("/").status_code == 405
        for headers in ({"host": "web.example"}, {"origin": "null"}, {"sec-fetch-site": "cross-site"}):
            assert ask(OLDEST, headers=headers).status_code == 403
    endings = sorted(read(path).events[-1].status for path in (home / "sessions").iterdir())
    assert endings == ["answered", "cancelled", "interrupted", "model_failed"]


def test_the_official_client_gets_answers_and_scores_them_as_we_do(
    challenge, player, oxigraph, graph, cli, tmp_path
):
    if not (client := os.environ.get("TRIPLESCOPE_TEST_TEXT2SPARQL")):
        pytest.skip("set TRIPLESCOPE_TEST_TEXT2SPARQL to the command of text2sparql-client")
    listed = [
        {
            "id": number,
            "question": {"en": text},
            "features": ["RESULT_ORDER_MATTERS"] * (text == CATS),
            "query": {"sparql": f"PREFIX : <http://e.example/> {sparql}"},
        }
        for number, (text, sparql) in enumerate(GOLD.items(), start=1)
    ]
    (file := tmp_path / "q.yml").write_text(
        yamlfile.dumps({"dataset": {"id": DATASET, "prefix": "p"}, "questions": listed})
    )
    player(pets.mixed)
    url, endpoint = challenge(), oxigraph(graph)
    for arguments in (
        ["ask", file, url, "-o", "answers.json", "--retries", "0"],
        ["query", file, "-e", endpoint, "-o", "true.json"],
        ["query", file, "-e", endpoint, "-a", "answers.json", "-o", "ours.json"],
        ["evaluate", "us", "true.json", "ours.json", "-o", "scores.json"],
    ):
        subprocess.run([client, *arguments], cwd=tmp_path, check=True, capture_output=True)
    theirs = json.loads((tmp_path / "scores.json").read_text())["average"]
    ours = json.loads(
        cli("eval", file, "-s", endpoint, "--predictions", tmp_path / "answers.json", "--json").out
    )
    assert theirs["set_F"] == pytest.approx(0.6)
    assert [ours[key] for key in ("set_f1", "ndcg", "set_f1_ndcg")] == pytest.approx(
        [theirs[key] for key in ("set_F", "ndcg", "set_F_ndcg")]
    )
