"""Evaluations and conditions that earlier releases wrote must open in every later one."""

import json
from pathlib import Path

import pytest

from triplescope.agent.evaluation import conditions, store
from triplescope.grounding.common.errors import BadInput

HERE = Path(__file__).parent


def test_an_evaluation_of_version_1(cli):
    found = json.loads(cli("results", HERE / "evaluation-v1", "--json").out)
    assert [question["cause"] for question in found["questions"]] == ["extra_rows", "correct", "gave_up"]
    assert [condition["row_f1"] for condition in found["conditions"]] == [pytest.approx(0.6), 1, None]
    assert found["conditions"][0]["judged"]["total"] == 12
    assert store.read(HERE / "evaluation-v1").damaged == 0


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / store.FILE).write_text('{"format": "triplescope-evaluation", "version": 2}\n')
    with pytest.raises(BadInput, match="Upgrade it"):
        store.read(tmp_path)


def test_a_condition_of_version_1():
    condition = conditions.load("condition-v1", HERE)
    assert (condition.name, condition.without, condition.model["max_turns"]) == ("lean", ("find_routes",), 8)
    assert not (condition.grammar or condition.embeddings or condition.federation)
