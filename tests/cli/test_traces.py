"""What a run leaves behind holds no key, and no copy of a graph."""

import os
import subprocess
import sys
import time

import pytest

from tests.support.http import oxigraph_behind
from tests.support.model import turn
from triplescope.grounding.common.scratch import Scratch, remove_abandoned
from triplescope.grounding.common.urls import query_without_secrets, redacted, without_secrets
from triplescope.grounding.model.spec import spec_for

KEY = "q7Zk29xPw4Lm"


@pytest.mark.parametrize(
    "key",
    [KEY, "0123456789abcdef0123", "123e4567-e89b-12d3-a456-426614174000", "sk-wombatwombat", "key/hunter2"],
)
def test_a_key_in_a_path_is_masked(key):
    url, secret = f"https://h.example/api/{key}/sparql", key.removeprefix("key/")
    assert redacted(url) == url.replace(secret, "***")
    assert query_without_secrets(f"SERVICE <{url}> {{ }}") == f"SERVICE <{redacted(url)}> {{ }}"
    assert without_secrets(f"No route for {secret}.", url) == "No route for ***."
    dump = spec_for(f"https://h.example/{key}.ttl.gz")
    assert (dump.name, dump.public_location[-10:]) == ("h.example", "***.ttl.gz")


def test_an_ordinary_path_is_kept():
    for path in (
        "repositories/dbpedia-2016-10",
        "v1",
        "bigdata/namespace/wdq2024/sparql",
        "a/my_graph_v2_20240131.nt",
    ):
        assert redacted(f"https://h.example/{path}") == f"https://h.example/{path}"


def test_a_key_in_a_path_reaches_no_log_session_or_card(cli, serve, model, home):
    server = serve(oxigraph_behind("<http://e.example/a> a <http://e.example/B> ."))
    url = f"{server.url.removesuffix('/sparql')}/{KEY}/sparql"
    model(turn("answer", {"sparql": "SELECT ?s { ?s ?p ?o }"}))
    runs = [cli("card", "make", "--verbose", "-s", url), cli("ask", "What is there?", "-s", url)]
    assert [ran.status for ran in runs] == [0, 0]
    assert KEY in server.requests[-1].path
    files = [file for file in home.rglob("*") if file.is_file() and "cache" not in file.parts]
    assert {file.suffix for file in files} >= {".log", ".jsonl", ".yaml"}
    assert KEY not in "".join([*(file.read_text() for file in files), *(ran.out + ran.err for ran in runs)])


def test_a_killed_run_s_copy_of_a_graph_goes_at_the_next_start(tmp_path):
    (folder := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "triplescope", "query", "-s", "-", "-q", "ASK { ?s ?p ?o }"]
    options = {"env": os.environ | {"TMPDIR": str(folder)}, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as killed:
        while killed.poll() is None and not any(folder.glob("*/stream")):
            time.sleep(0.05)
        killed.kill()
    assert any(folder.iterdir())
    subprocess.run(command, input=b"<a:b> <a:c> <a:d> .", check=True, **options)
    assert list(folder.iterdir()) == []


def test_a_folder_that_is_in_use_or_not_ours_stays(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (users := tmp_path / "triplescope-examples").mkdir()
    with Scratch() as folder:
        remove_abandoned()
        assert folder.is_dir() and users.is_dir()
    assert not folder.exists()
