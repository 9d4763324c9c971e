import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.conftest import shared
from tests.evaluation import pets
from tests.evaluation.pets import CATS, GOLD, OLDEST, OWNS, PETS, answer, write_predictions
from tests.support.model import refusal, turn
from triplescope.agent.evaluation import store


def causes(document):
    return [question["cause"] for question in document["questions"]]


def test_predictions_are_scored_with_no_model(evaluate, tmp_path):
    file = write_predictions(tmp_path / "mine.jsonl", {1: PETS, "2": GOLD[OLDEST], 3: None})
    found, _ = evaluate("--predictions", file)
    assert (found["row_f1"], found["set_f1"], found["accuracy"]) == pytest.approx((0.6, 0.6, 1 / 3))
    assert causes(found) == ["extra_rows", "correct", "no_query"]


def test_predictions_that_fail_or_are_missing_score_0(evaluate, tmp_path, graph):
    before = graph.read_bytes()
    found, said = evaluate(
        "--predictions", write_predictions(tmp_path / "p.jsonl", {1: "SELECT {", 2: "DROP ALL"})
    )
    assert (found["row_f1"], causes(found)) == (0, ["invalid", "invalid", "no_query"])
    assert "no line for 1 question" in said and graph.read_bytes() == before


def test_a_gold_query_that_fails_or_is_empty_is_reported_and_left_out(evaluate, questions, player):
    pets.write_questions(questions, GOLD | {CATS: "SELECT {", OWNS: "SELECT ?x { ?x a :Fish }"})
    server = player(pets.perfect)
    found, said = evaluate()
    assert (found["row_f1"], found["scored"], len(server.chats)) == (1, 1, 1)
    assert [entry["id"] for entry in found["unscored"]] == ["1", "3"]
    assert "Question 1 is not scored. The gold query fails" in said
    assert "Question 3 is not scored. The gold query finds no rows" in said


def test_with_nothing_to_score_there_is_no_figure(evaluate, questions, tmp_path):
    pets.write_questions(questions, {CATS: "SELECT {"})
    found, _ = evaluate("--predictions", write_predictions(tmp_path / "p.jsonl", {1: PETS}), status=1)
    assert found["row_f1"] is None


def test_results_larger_than_what_is_saved_are_scored_whole(evaluate, questions, tmp_path):
    many = "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g a ?h } ORDER BY ?a ?b ?c ?d ?e ?f ?g"
    pets.write_questions(questions, {CATS: many})
    found, _ = evaluate("--predictions", write_predictions(tmp_path / "p.jsonl", {1: many + " LIMIT 1000"}))
    assert found["row_f1"] == pytest.approx(2 * 1_000 / (1_000 + 18 * 18 * 6))


def test_the_agent_is_measured_and_each_run_replays(evaluate, player, cli):
    player(pets.mixed)
    found, said = evaluate()
    assert causes(found) == ["extra_rows", "correct", "gave_up"]
    effort = found["conditions"][0]["effort"]
    assert (effort["queries"], effort["errors"], effort["tool_calls"]) == (3, {"braces": 1}, 5 / 3)
    assert effort["tool_use"]["search_all_classes"].index(1) == 3 and effort["tool_use"]["answer"][-1] == 2
    assert effort["tokens"] > 0 and "[3/3]" in said
    assert all(cli("replay", question["session"], "--check").status == 0 for question in found["questions"])
    assert json.loads(cli("results", "--json").out) == found


def test_queries_are_counted_by_kind_of_error_and_repetition(evaluate, player):
    queries = ["SELECT ?x { ?x a nope:Cat }", PETS, PETS.replace(" ", "  "), "SELECT ?x { ?x ?y }", PETS]
    player(
        lambda question, step, chat: turn("execute_query" if step < 4 else "answer", {"query": queries[step]})
    )
    effort = evaluate("--id", 1)[0]["conditions"][0]["effort"]
    assert (effort["queries"], effort["valid"], effort["repeated"]) == (4, 0.5, 0.25)
    assert effort["errors"] == {"prefix": 1, "syntax": 1}


def test_a_query_that_was_never_handed_in_scores_nothing(evaluate, player):
    player(lambda question, step, chat: turn("execute_query", {"query": GOLD[question]}))
    (question,) = evaluate("--id", 1, "--max-turns", 1)[0]["questions"]
    assert (question["row_f1"], question["cause"]) == (0, "limit") and GOLD[CATS] in question["sparql"]


def test_runs_overlap(evaluate, player):
    together = threading.Barrier(3, timeout=30)

    def play(question, step, chat):
        together.wait()
        return answer(GOLD[question])

    player(play)
    assert evaluate("--jobs", 3)[0]["accuracy"] == 1


def test_conditions_and_repeats_are_compared_in_one_table(cli, graph, questions, player):
    asked = []

    def play(question, step, chat):
        asked.append(question)
        is_briefed = "About the graph" in chat["messages"][1]["content"]
        return answer(GOLD[question]) if is_briefed and asked.count(CATS) < 3 else turn("cancel", {})

    player(play)
    ran = cli("eval", questions, "-s", graph, "-c", "default,no_brief", "--repeats", 2, "--jobs", 1)
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert "default 3 0.500 ±0.707 0.333 ±0.471 0.500 ±0.707" in lines
    assert "no_brief 3 0.000 ±0.000 0.000 ±0.000 0.000 ±0.000" in lines
    assert "no_brief 3 -0.500 -0.50 to -0.50 0/3/3 0.250" in lines
    assert "The model gave up 3 6" in lines and "SPINACH" in ran.out


def test_an_interrupted_evaluation_resumes(evaluate, graph, questions, player, home):
    reached, released = threading.Event(), threading.Event()

    def play(question, step, chat):
        if question == OLDEST and not released.is_set():
            reached.set()
            released.wait(30)
        return answer(GOLD[question])

    server = player(play)
    command = [sys.executable, "-m", "triplescope", "eval", questions, "-s", graph, "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    released.set()
    assert process.returncode == 130 and "goes on from there" in said and "Traceback" not in said
    (file,) = home.glob(f"evaluations/*/{store.FILE}")
    file.write_bytes(file.read_bytes() + b'{"type":"tri')
    server.chats.clear()
    found, said = evaluate()
    assert (found["accuracy"], len(server.chats), found["folder"]) == (1, 2, str(file.parent))
    assert "1 of 3 are already done" in said
    assert evaluate()[0]["folder"] != found["folder"], "a finished evaluation is made anew"


def test_a_failing_server_stops_the_work_and_its_runs_are_made_again(evaluate, player):
    server = player(lambda question, step, chat: refusal(500, "out of memory"))
    found, said = evaluate("--repeats", 5, "--jobs", 1, status=3)
    assert (found, len(server.chats)) == (None, 3) and "out of memory" in said
    server.play = lambda question, step, chat: question != OWNS and answer(GOLD[question])
    found, said = evaluate(status=3)
    assert causes(found) == ["correct", "correct", "model_failed"] and "a server failed" in said
    server.play, server.chats = pets.perfect, []
    assert (evaluate()[0]["accuracy"], len(server.chats)) == (1, 1)


def test_a_folder_takes_more_conditions_but_no_unlike_work(
    evaluate, player, questions, tmp_path, cli, turtle
):
    server, out = player(pets.perfect), tmp_path / "out"
    evaluate("--out", out)
    found, _ = evaluate("--out", out, "-c", "default", "-c", "no_doctor")
    assert (len(server.chats), found["comparisons"][0]["statistics"]["ties"]) == (6, 3)
    assert "another model or other settings" in evaluate("--out", out, "--max-turns", 3, status=2)[1]
    assert "holds an evaluation on" in cli("eval", questions, "-s", turtle(""), "--out", out).err
    pets.write_questions(questions, GOLD | {CATS: PETS})
    assert "Question 1 has changed" in evaluate("--out", out, status=2)[1]
    held = store.EvaluationLog(out, store.read(out).header)
    assert "Another `eval` is writing" in evaluate("--out", out, status=2)[1]
    held.close()


def test_gold_rows_that_changed_since_are_named(evaluate, player, graph, tmp_path):
    player(pets.perfect)
    evaluate("--out", tmp_path / "out")
    graph.write_text(graph.read_text() + ":leo a :Cat .")
    found, said = evaluate("--out", tmp_path / "out", "--repeats", 2)
    assert found["accuracy"] == 1 and said.count("has other gold rows now") == 1


def test_a_cut_result_is_never_taken_for_whole(evaluate, home, tmp_path):
    (home / "settings.toml").write_text("[limits]\nrows = 1")
    found, said = evaluate("--predictions", write_predictions(tmp_path / "p.jsonl", {1: PETS, 2: PETS}))
    assert causes(found) == ["unscored", "partial", "no_query"]
    assert "The gold result is partial" in said and "scored as it is, for question 2" in said


def test_ids_never_lead_out_of_the_folder(evaluate, player, questions):
    questions.write_text(f"id,question,query\n../../x,{OWNS},ASK {{}}\n../../X,{OWNS},ASK {{}}\n")
    player(pets.perfect)
    found, _ = evaluate()
    sessions = {Path(question["session"]) for question in found["questions"]}
    assert len({path.name.lower() for path in sessions}) == 2
    assert {path.parent for path in sessions} == {Path(found["folder"], "sessions/default")}


def test_questions_about_several_graphs_go_each_to_its_own(cli, graph, turtle, questions, tmp_path):
    count = "SELECT (COUNT(*) AS ?n) { ?x a :Cat }"
    questions.write_text(
        "kg_name,question,query\n" + "".join(f"{kg},N?,{count}\n" for kg in ("pets", "zoo", "farm"))
    )
    zoo, two = turtle(":leo a :Cat .", "zoo.ttl"), "SELECT (2 AS ?n) {}"
    given = ["--predictions", write_predictions(tmp_path / "p.jsonl", {1: two, 2: two}), "--json"]
    ran = cli("eval", questions, "-s", graph, "-s", zoo, *given)
    assert causes(json.loads(ran.out)) == ["correct", "wrong_values"] and "Left out 1 question" in ran.err
    other = turtle(":a a :Cat . :b a :Cat .")
    assert "Choose one with --kg: pets, zoo, farm" in cli("eval", questions, "-s", other, *given).err
    assert causes(json.loads(cli("eval", questions, "-s", other, "--kg", "zoo", *given).out)) == ["correct"]


def test_what_is_missing_is_named(evaluate, cli, questions, closed_url, tmp_path, monkeypatch):
    assert "vllm serve" in evaluate(status=3)[1]
    assert "There is no last evaluation" in cli("results").err
    assert "is not an evaluation" in cli("results", questions).err
    given = write_predictions(tmp_path / "p.jsonl", {1: PETS})
    assert cli("eval", questions, "-s", f"{closed_url}/sparql", "--predictions", given).status == 3
    monkeypatch.setitem(sys.modules, "scipy", None)
    assert ".[benchmarks]" in evaluate(status=2)[1]


def test_ck25_s_gold_queries_match_themselves(cli, tmp_path):
    from triplescope.agent.evaluation.questions import read

    file = shared("data/ck25/questions.yml")
    given = write_predictions(tmp_path / "gold.jsonl", {q.id: q.sparql for q in read(file).questions})
    ran = cli("eval", file, "-s", file.with_name("graph.ttl"), "--predictions", given, "--json")
    found = json.loads(ran.out)
    assert (found["row_f1"], found["accuracy"], found["ndcg"], found["scored"]) == (1, 1, 1, 25)
    assert found["set_f1"] == 24 / 25 and "0 if it is false" in ran.err


def test_a_card_s_example_that_answers_a_question_is_left_out_for_it(evaluate, cli, graph, player):
    same_query = "select ?p where { ?p :age ?years . } order by desc(?years) limit 1"
    cli("card", "example", "which cats are there", "-q", "SELECT ?secret { ?secret a :Cat }", "-s", graph)
    cli("card", "example", "Who has the oldest age?", "-q", same_query, "-s", graph)
    server = player(pets.perfect)
    said = evaluate()[1]
    assert "which_cats_are_there answers question 1, so it is left out" in said
    assert "who_has_the_oldest_age answers question 2" in said
    sent = {question: str([chat for chat in server.chats if question in str(chat)]) for question in GOLD}
    assert ("?secret" in sent[CATS], "?years" in sent[OLDEST]) == (False, False)
    assert "?secret" in cli("card", "show", "-s", graph).out


def test_runs_of_different_modes_are_never_one_figure(evaluate, player, cli, tmp_path):
    def play(question, step, chat):
        return turn(content="No.") if question == OWNS else pets.perfect(question, step, chat)

    player(play)
    found, _ = evaluate()
    figures = {one["name"]: (one["scored"], one["row_f1"]) for one in found["conditions"]}
    assert figures == {"default (guided)": (1, 0), "default (tools)": (2, 1)}
    assert json.loads(cli("results", "--json").out) == found
