"""Each stored format has a sample, which is never rewritten. A new version gets a new sample."""

import hashlib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
DIGESTS = {
    "audit-1.json": "e2a6779d0f40",
    "card-1.ttl": "d8ba547d12c2",
    "card-1.yaml": "dffa7f7f48f0",
    "card-mie-v2.yaml": "66870e6365bd",
    "condition-v1.toml": "b6b7554c8655",
    "evaluation-v1/evaluation.jsonl": "855a73b6287e",
    "resolvers-1.toml": "786656e24881",
    "tools-1.toml": "b6ee1c7aabf1",
    "v1/benchmark/benchmark.json": "f7cd4222e3be",
    "v1/benchmark/catalog.toml": "2fb5bde5a92c",
    "v1/benchmark/shards/person.ttl": "a2e39a43b3b4",
    "v1/benchmark/shards/town.ttl": "940bd426ea18",
    "v1/benchmark/void/person.ttl": "f9f55fd09f6a",
    "v1/benchmark/void/town.ttl": "3d1b0f2ba9bf",
    "v1/catalog.toml": "f41054cb2591",
    "v1/history.jsonl": "56d2e4260db9",
    "v1/session-without-codes.jsonl": "5d7b4e4fd10f",
    "v1/session.jsonl": "bc71b3603dc1",
    "v1/settings.toml": "622594fdcea5",
    "v1/themes/paper.toml": "dc2d6719bcd9",
}


@pytest.mark.parametrize("name", DIGESTS)
def test_a_sample_is_as_it_was_written(name):
    content = (HERE / name).read_bytes().replace(b"\r\n", b"\n")
    assert hashlib.sha256(content).hexdigest()[:12] == DIGESTS[name]
