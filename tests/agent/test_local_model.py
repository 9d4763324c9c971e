"""The built-in model: consent, download, conversion and running, with a tiny model of random weights."""

import io
import json
import os
import sys
from contextlib import aclosing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.support.hub import Hub, tiny_model
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.local import install, runtime
from triplescope.agent.llm.local.download import download
from triplescope.agent.llm.protocol import ModelError, Request, grammar_constraint
from triplescope.grounding.common.errors import GroundingError
from triplescope.workspace import settings

needs_runtime = pytest.mark.skipif(not find_spec("xllamacpp"), reason="run `scripts/setup local`")
WEIGHTS = np.random.default_rng(5).bytes(3_500_000)
ASK = ("ask", "Which vessels are there?", "-s", "demo", "--profile", "local")


@pytest.fixture
def hub(request, monkeypatch):
    def start(files):
        server = Hub(files)
        request.addfinalizer(server.close)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        return server

    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    return start


@pytest.fixture
def file(home, tmp_path):
    """Where the model is kept. Not in the cache, which tests share."""
    path = tmp_path / install.FILE_NAME
    (home / "settings.toml").write_text(f'version = 1\n[model]\nfile = "{path}"\n')
    yield path
    while runtime._running:
        runtime._running.popitem()[1].process.communicate()


@pytest.mark.parametrize("obeys_ranges", [True, False])
async def test_a_download_goes_on_where_it_stopped(hub, tmp_path, obeys_ranges):
    server, shares = hub({"m.safetensors": WEIGHTS, "README.md": b"unwanted"}), []
    (folder := tmp_path / "parts").mkdir()
    server.breaks_after = [1_500_000, 0]
    with pytest.raises(GroundingError, match="goes on where it stopped"):
        await download("a/b", folder, shares.append)
    server.obeys_ranges = obeys_ranges
    await download("a/b", folder, shares.append)
    assert server.starts == [0, 2**20, 2**20]
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"m.safetensors": WEIGHTS}
    assert 0 < shares[0] < shares[-1] == pytest.approx(1, abs=0.01)


async def test_a_damaged_download_is_deleted(hub, tmp_path):
    hub({"m.safetensors": WEIGHTS})
    (tmp_path / "m.safetensors").write_bytes(b"not its start")
    with pytest.raises(GroundingError, match="damaged"):
        await download("a/b", tmp_path, lambda share: None)
    await download("a/b", tmp_path, lambda share: None)
    assert (tmp_path / "m.safetensors").read_bytes() == WEIGHTS


async def test_a_full_disk_is_told_before_the_download(hub, tmp_path, monkeypatch):
    server = hub({"m.safetensors": WEIGHTS})
    monkeypatch.setattr("triplescope.agent.llm.local.download.SPARE_BYTES", 10**18)
    with pytest.raises(GroundingError, match="does not fit"):
        await download("a/b", tmp_path, lambda share: None)
    assert not server.starts


@pytest.mark.parametrize("has_terminal", [False, True])
def test_nothing_is_fetched_without_consent(cli, hub, file, monkeypatch, has_terminal):
    server = hub({})
    monkeypatch.setattr(install, "has_runtime", lambda: True)
    if has_terminal:
        monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
        for stream in sys.stdin, sys.stderr:
            monkeypatch.setattr(stream, "isatty", lambda: True)
    status, _, err = cli(*ASK)
    assert (status, server.requests, "[y/N]" in err) == (2, [], has_terminal)
    assert install.DOWNLOAD_SIZE in err and "--yes" in err


def test_the_runtime_is_installed_only_into_the_clone_s_venv(cli, file, monkeypatch, tmp_path):
    file.touch()
    monkeypatch.setattr(install, "has_runtime", lambda: False)
    monkeypatch.delenv("TRIPLESCOPE_SETUP", raising=False)
    assert "'.[local]'" in cli(*ASK, "--yes")[2]
    (setup := tmp_path / "setup").write_text('#!/bin/sh\necho "No wheel for $1" >&2\nexit 1')
    setup.chmod(0o755)
    monkeypatch.setenv("TRIPLESCOPE_SETUP", str(setup))
    assert "No wheel" not in cli(*ASK)[2]
    status, _, err = cli(*ASK, "--yes")
    assert (status, "No wheel for local" in err) == (3, True)


def test_a_profile_that_the_user_named_local_stays_theirs(tmp_path):
    path = tmp_path / "s.toml"
    path.write_text('version = 1\n[model]\nbase_url = "http://127.0.0.1:1/v1"\nname = "big"\n')
    built_in = settings.load(path, profile="local").model
    assert (built_in.base_url, built_in.name, Path(built_in.file).name) == ("local", "", install.FILE_NAME)
    path.write_text(path.read_text() + "[models.local]\nseed = 3\n")
    theirs = settings.load(path, profile="local").model
    assert (theirs.base_url, theirs.name, theirs.seed) == ("http://127.0.0.1:1/v1", "big", 3)


@needs_runtime
async def test_the_converted_model_obeys_a_grammar_and_reads_each_prefix_once(hub, file, home):
    import gguf
    import httpx

    files, weights = tiny_model()
    hub(files)
    await install.install(file, lambda progress: None)
    assert not file.with_suffix(".download").exists()
    tensors = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(file).tensors}
    assert tensors["blk.0.ffn_up.weight"] == pytest.approx(weights["layers.0.mlp.up_proj"], abs=0.02)
    # The first head's rows 0 and 16 are a rotated pair.
    assert tensors["blk.0.attn_k.weight"][:2] == pytest.approx(
        weights["layers.0.self_attn.k_proj"][[0, 16]], abs=0.02
    )

    chosen = settings.load(home / "settings.toml", profile="local").model
    async with aclosing(ServerModel(chosen)) as model:
        served = await model.connect()
        assert (served.name, served.address, served.kind) == (install.NAME, "local", "built-in")
        child = await runtime.running(file, None)
        held = grammar_constraint("grammar", 'root ::= "Aye"')
        chats = [[{"role": "user", "content": word * 60}] for word in ("gull ", "tern ")]
        for chat in chats:
            assert (await model.complete(Request(chat, [], 9, held), lambda *_: None)).content == "Aye"
        async with httpx.AsyncClient(base_url=child.url, trust_env=False, timeout=60) as http:
            body = {"messages": chats[0], "max_tokens": 1}
            assert (await http.post("/chat/completions", json=body)).status_code == 401
            again = await http.post(
                "/chat/completions", json=body | held, headers={"Authorization": f"Bearer {child.key}"}
            )
        assert again.json()["usage"]["prompt_tokens_details"]["cached_tokens"] >= 300

        child.process.communicate()  # Its input closes, as it does when its parent ends.
        with pytest.raises(ModelError, match="has stopped"):
            await model.complete(Request(chats[0], [], 9), lambda *_: None)
        await model.connect()
        assert (await model.complete(Request(chats[0], [], 9, held), lambda *_: None)).content == "Aye"


@needs_runtime
def test_a_file_that_is_no_model_is_named(cli, file):
    file.write_text("Not a model at all.")
    status, _, err = cli(*ASK)
    assert (status, f"{file} did not load" in err) == (3, True)


@needs_runtime
@pytest.mark.skipif(
    "TRIPLESCOPE_TEST_GGUF" not in os.environ, reason="set TRIPLESCOPE_TEST_GGUF to the built-in model's file"
)
def test_the_real_model_answers(cli, file):
    file.symlink_to(os.environ["TRIPLESCOPE_TEST_GGUF"])
    status, out, _ = cli(*ASK, "--json")
    assert (status, "Vessel" in json.loads(out)["sparql"]) == (0, True)
