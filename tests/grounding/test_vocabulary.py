"""Class and property search: BM25, embeddings, and their fusion."""

import asyncio
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conftest import EX
from tests.support.http import Response
from triplescope.grounding.lookup import search
from triplescope.grounding.model.hits import Lookup, Nearest, SemanticRanker
from triplescope.grounding.search.embedding import ranker_from
from triplescope.grounding.search.entities import find_entities

NAMES = [
    "Vessel",
    "VesselLog",
    "Employee",
    "Invoice",
    "Harbour",
    "Physician",
    "Planet",
    "Song",
    "River",
    "Tax",
    "Poem",
    "Glove",
]
MODEL = Path(os.environ.get("TRIPLESCOPE_TEST_EMBEDDINGS", "unset"))


@pytest.fixture
async def graph(graph_of, turtle):
    data = "".join(f":x{name} a :{name} ." for name in NAMES)
    more = """:Unused a <http://www.w3.org/2002/07/owl#Class> ; rdfs:label "Unused" ;
        <http://www.w3.org/2004/02/skos/core#altLabel> "Spare" .
        :Tax rdfs:comment "Money owed to the state" .
        :e1 a :Harbour ; rdfs:label "Port of New York" . :e2 a :Harbour ; rdfs:label "Port of Hamburg" ."""
    return await graph_of(turtle(data + more))


async def classes(graph, text):
    return [(hit.iri.removeprefix(EX), hit.field) for hit in (await search(graph, text, "class")).hits]


async def test_without_a_model_search_is_lexical_says_so_and_keeps_three(graph):
    assert await classes(graph, "vessels") == [("Vessel", "name"), ("VesselLog", "name"), ("Harbour", "none")]
    assert [(await classes(graph, text))[0] for text in ("spare", "money", "emplyoee")] == [
        ("Unused", "alias"),
        ("Tax", "comment"),
        ("Employee", "name"),
    ]
    assert (await search(graph, "vessel", "class")).lexical == "embeddings are off"


async def test_without_onnxruntime_search_is_lexical_and_nothing_is_downloaded(graph, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    graph = replace(graph, ranker=ranker_from("some/model", tmp_path, waits=True))
    found = await search(graph, "vessel", "class")
    assert (found.hits[0].iri, found.lexical) == (
        EX + "Vessel",
        "embeddings need onnxruntime, which is not installed",
    )
    assert not (tmp_path / "embeddings").exists()


async def test_ranks_are_fused_and_pruned_at_an_eighth_of_the_top(graph):
    order = ["vessel", "harbour", "river", "vessel log", "tax", "poem", "song", "glove", "planet", "invoice"]

    class Fixed(SemanticRanker):
        async def nearest(self, text, candidates, limit, *, keep=True):
            return Nearest([(candidates.index(name), 0.3) for name in order if name in candidates])

    hits = (await search(replace(graph, ranker=Fixed()), "vessel", "class")).hits
    assert [(hit.label, hit.score) for hit in hits[:3]] == [
        ("Vessel", 1),
        ("VesselLog", 0.533),
        ("Harbour", 0.333),
    ]
    assert (len(hits), hits[-1].score, hits[-1].field) == (7, 0.125, "meaning")


@pytest.mark.skipif(not MODEL.is_dir(), reason="set TRIPLESCOPE_TEST_EMBEDDINGS to a folder with the model")
async def test_the_real_model_finds_synonyms(graph, tmp_path):
    graph = replace(graph, ranker=ranker_from(str(MODEL), tmp_path, waits=True))
    assert [(await classes(graph, text))[0][0] for text in ("doctor", "staff member", "boat")] == [
        "Physician",
        "Employee",
        "Vessel",
    ]
    assert (await search(graph, "doctor")).hits[0].iri == EX + "Physician"
    found = await find_entities(graph, Lookup("NYC", 5, EX + "Harbour"), fallback="port")
    assert found.hits[0].iri == EX + "e1"


async def until_absent_for_another_reason(meaning, reason):
    for _ in range(600):
        if reason not in (absent := (await meaning.nearest("a", ["b"], 1)).absent):
            return absent
        await asyncio.sleep(0.1)
    raise AssertionError(reason)


@pytest.mark.parametrize(("status", "outcome"), [(404, "could not be downloaded"), (200, "does not load")])
async def test_the_model_comes_from_the_hub_in_the_background(serve, tmp_path, monkeypatch, status, outcome):
    headers = [("etag", '"e"'), ("x-repo-commit", "0" * 40), ("content-length", "4")]
    hub = serve(lambda request: Response("junk", status, headers))
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    meaning = ranker_from("some/model", tmp_path, waits=True)
    assert "being downloaded" in (await meaning.nearest("a", ["b"], 1)).absent
    assert outcome in await until_absent_for_another_reason(meaning, "being downloaded")
    assert any("/some/model/" in request.path for request in hub.requests)


async def test_offline_or_an_empty_folder_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for setting, reason in (("some/model", "HF_HUB_OFFLINE"), (str(tmp_path), "holds no tokenizer.json")):
        assert reason in (await ranker_from(setting, tmp_path, waits=True).nearest("a", ["b"], 1)).absent
