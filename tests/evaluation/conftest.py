import json

import pytest

from tests.evaluation import pets


@pytest.fixture
def graph(turtle):
    return turtle(pets.GRAPH, "pets.ttl")


@pytest.fixture
def questions(tmp_path):
    return pets.write_questions(tmp_path / "questions.csv")


@pytest.fixture
def player(request, monkeypatch):
    def start(play):
        server = pets.Player(play)
        request.addfinalizer(server.close)
        monkeypatch.setenv("TRIPLESCOPE_BASE_URL", server.url)
        return server

    return start


@pytest.fixture
def evaluate(cli, graph, questions):
    """Runs `eval --json`, and returns what it printed to each stream."""

    def run(*more, status=0):
        ran = cli("eval", questions, "-s", graph, "--json", *more)
        assert ran.status == status, ran.err
        return json.loads(ran.out or "null"), ran.err

    return run
