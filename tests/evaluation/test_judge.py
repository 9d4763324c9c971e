import json

import pytest

from tests.evaluation import pets
from tests.support.model import refusal, turn
from triplescope.agent.evaluation.grades import marks_in
from triplescope.agent.evaluation.store import CRITERIA


def marks(*values):
    return turn(content=json.dumps(dict(zip(CRITERIA, values, strict=True))))


def judging(judge):
    """The agent answers with tools, the baseline without, and `judge` gets each case."""

    def play(question, step, chat):
        if "You mark an answer" in chat["messages"][0]["content"]:
            return judge(json.loads(chat["messages"][1]["content"]), chat)
        return pets.answer(pets.PETS, "From the graph.") if "tools" in chat else turn(content="A guess.")

    return play


def cases(server):
    return [
        chat["messages"][1]["content"]
        for chat in server.chats
        if "You mark" in chat["messages"][0]["content"]
    ]


def test_answers_in_words_are_judged_against_a_baseline_by_type(cli, graph, player, tmp_path):
    (folder := tmp_path / "togo").mkdir()
    for number, kind in enumerate(["list", "list", "factoid"]):
        (folder / f"{number}.yaml").write_text(
            f"id: q{number}\ntype: {kind}\nbody: Q{number}\nideal_answer: Right."
        )

    def judge(case, chat):
        assert case["reference"] == "Right." and "no_tools" not in json.dumps(chat)
        return (
            marks(2, 3, 4, 4)
            if case["answer"] == "A guess."
            else marks(5 - int(case["question"][1]) * 2, 3, 4, 4)
        )

    server = player(judging(judge))
    command = ["eval", folder, "-s", graph, "--judge-repeats", 2, "--out", tmp_path / "out"]
    found = json.loads(cli(*command, "--json").out)
    assert found["row_f1"] is None and len(cases(server)) == 12
    assert {c["name"]: c["judged"]["total"] for c in found["conditions"]} == {"default": 14, "no_tools": 13}
    by_type = {
        c["type"]: [c["statistics"][k] for k in ("difference", "wins", "losses")]
        for c in found["comparisons"]
    }
    assert by_type == {"all": [1, 4, 2], "list": [2, 4, 0], "factoid": [-1, 0, 2]}
    again = cli(*command)
    assert len(cases(server)) == 12 and "The judge’s total against no_tools" in again.out
    assert "not scored" not in again.err


def test_the_judge_sees_gold_rows_and_is_not_asked_about_no_answer(evaluate, player):
    judge = player(judging(lambda case, chat: marks(5, 5, 5, 5)))
    player(lambda question, step, chat: pets.mixed(question, step, chat) if "tools" in chat else turn())
    found, _ = evaluate("--judge-base-url", judge.url, "--judge-repeats", 1, "--jobs", 1)
    assert [question["marks"] for question in found["questions"]] == [[[5] * 4], [[5] * 4], [[1] * 4]]
    assert len(cases(judge)) == 2 and ":kit" in json.loads(cases(judge)[0])["reference"]


def test_a_judge_that_takes_no_schema_or_gives_no_marks(evaluate, player):
    def judge(case, chat):
        if "response_format" in chat:
            return refusal(400, "unknown field")
        return turn(content="Lovely!") if case["answer"] == "A guess." else marks(4, 4, 4, 4)

    player(judging(judge))
    found, said = evaluate("--judge", "--judge-repeats", 1, "--id", 1)
    assert [c["judged"] and c["judged"]["total"] for c in found["conditions"]] == [16, None]
    assert "Left out 2 replies of the judge" in said


def test_a_judge_that_fails_loses_no_run(evaluate, player):
    server = player(judging(lambda case, chat: None))
    assert "The judge failed" in evaluate("--judge", "--id", 1, status=3)[1]
    server.play, server.chats = judging(lambda case, chat: marks(3, 3, 3, 3)), []
    evaluate("--judge", "--id", 1)
    assert len(server.chats) == len(cases(server)) == 10


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('So: ```{"Recall": 5, "precision": "4", "non-redundancy": 3.0, "readability": 1}```', [5, 4, 3, 1]),
        ('{"recall": 6, "precision": 4, "non_redundancy": 3, "readability": 1}', []),
        ('{"recall": 5, "precision": true, "non_redundancy": 3, "readability": 1}', []),
        ('{"recall": 5}', []),
        ("", []),
    ],
)
def test_marks_are_read_but_never_guessed(text, expected):
    assert marks_in(text) == expected
