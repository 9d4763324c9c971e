import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import shared
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.questions import add_question
from triplescope.agent.evaluation.store import Question
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.prefixes import Prefixes

TEXT2SPARQL = """dataset: {id: "https://e.example/", prefix: e}
questions:
  - id: 7
    question: {en: Who, de: Wer, no: Hvem}
    features: [SELECT, RESULT_ORDER_MATTERS]
    query: {sparql: "ASK {}"}
  - id: 8
    question: {de: Was}
    query: {sparql: "ASK {}"}
"""


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_text2sparql(file):
    path = file("q.yml", TEXT2SPARQL)
    assert questions.read(path) == (
        [Question("7", "Who", "ASK {}", is_ordered=True)],
        ["Left out 1 with no text in “en”."],
    )
    assert [question.text for question in questions.read(path, "de").questions] == ["Wer", "Was"]
    assert questions.read(path, "no").questions[0].text == "Hvem"


def test_spider4sparql_as_json_and_as_csv(file):
    entry = {"kg_name": "pets", "question": "How many, in all?", "query": "ASK { ?x a :pet }"}
    table = 'kg_name,question,query\npets,"How many, in all?",ASK { ?x a :pet }\n'
    (question,) = questions.read(file("q.json", [entry])).questions
    assert questions.read(file("q.csv", table)).questions == [question]
    assert (question.id, question.graph, question.prefixes) == ("1", "pets", questions.SPIDER_PREFIXES)


def test_qald_uses_published_answers_only_where_there_is_no_query(file):
    answers = [{"head": {}, "results": {"bindings": []}, "boolean": True}]
    wording = [{"language": "de", "string": "Ja?"}, {"language": "en", "string": "Yes?"}]
    listed = [
        {"id": "4", "answertype": "boolean", "question": wording, "query": query, "answers": answers}
        for query in ({"sparql": "ASK {}"}, {})
    ]
    listed[1]["id"] = 5
    first, second = questions.read(file("q.json", {"questions": listed})).questions
    assert first == Question("4", "Yes?", "ASK {}", "boolean")
    assert (second.id, second.answers.boolean) == ("5", True)


def test_togomcp_s_folder(file, tmp_path):
    file(
        "b.yaml",
        "id: q2\ntype: choice\nbody: Which?\nchoices: [A, B]\nexact_answer: [B]\nideal_answer: It is B.",
    )
    file("a.yaml", "id: q1\ntype: yes_no\nbody: Is it?\nexact_answer: no\nideal_answer: It is not.")
    file("README.md", "Not a question.")
    assert questions.read(tmp_path).questions == [
        Question("q1", "Is it?", type="yes_no", reference="It is not.\nExact answer: no"),
        Question("q2", "Which?\nChoices: A; B", type="choice", reference="It is B.\nExact answer: B"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        b'question,query\nCaf\xc3\xa9?,"ASK {\n}"\n',
        b'\xef\xbb\xbfMy benchmark\r\n\r\n Question ;SPARQL\r\n;\r\nCaf\xc3\xa9?;"ASK {\r\n}"\r\n',
        'Query\tQUESTION\n"ASK {\n}"\tCafé?'.encode("utf-16"),
        b'question,query\nCaf\xe9?,"ASK {\n}"\n',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(file, content):
    assert questions.read(file("q.csv", content)).questions == [Question("1", "Café?", "ASK {\n}")]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("q.csv", "a,b\n1,2\n", "no column named question"),
        ("q.csv", "question,query\n", "holds no question"),
        ("q.csv", "question,query\nA,ASK {}\n,ASK {}\n", "line 3: there is no question"),
        ("q.csv", "id,question\n1,A\n1,B\n", "two questions have the id “1”"),
        ("q.json", '[{"question": "A"},\n oops]', "line 2: not valid JSON"),
        ("q.json", "[" * 100_000, "too large or deep"),
        ("q.json", '["A"]', "entry 1: “A” has no keys"),
        ("q.json", '{"questions": 3}', "no list of entries"),
        ("q.json", '[{"question": "A", "query": [1]}]', "the query is not text"),
        ("q.yml", "questions:\n  - question: {fr: Qui}", "--language"),
        ("q.yml", "body: " + "x" * 5_000, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_benchmark_is_refused_with_its_cause(file, name, content, said):
    with pytest.raises(BadInput, match=said):
        questions.read(file(name, content))


@pytest.mark.parametrize(
    ("path", "count"),
    [("ck25/questions.yml", 25), ("spider4sparql/singer/questions.json", 30), ("togomcp-questions", 5)],
)
def test_the_public_benchmarks_read(path, count):
    read = questions.read(shared(f"data/{path}")).questions
    assert len(read) == count
    assert all(question.sparql or (question.reference and question.type) for question in read)


def test_a_larger_sample_holds_the_smaller():
    listed = [Question(str(n), "?") for n in range(40)]
    few, more = (questions.chosen(listed, [], size, 3) for size in (5, 12))
    assert len(few) == 5 and all(question in more for question in few)
    assert more == sorted(more, key=listed.index) != questions.chosen(listed, [], 12, 4)
    with pytest.raises(BadInput, match="No question has the id “x”"):
        questions.chosen(listed, ["x"], None, 0)


def test_predictions_compare_ids_as_text(file):
    lines = '{"id": 1, "sparql": "ASK {}"}\n\n{"id": "2", "sparql": null}\r\n{"id": 9, "sparql": "ASK {}"}'
    read = questions.read_predictions(file("mine.jsonl", lines), ["1", "2", "3"])
    assert (read.name, read.queries["1"], read.queries["2"]) == ("mine", "ASK {}", "")
    assert "1 id of no question, left out: 9" in read.remarks[0]


def test_predictions_may_count_from_0_or_come_from_the_official_client(file):
    shifted = questions.read_predictions(
        file("p.json", [{"id": n, "sparql": str(n)} for n in (0, 1)]), ["1", "2"]
    )
    assert shifted.queries == {"1": "0", "2": "1"} and "count from 0" in shifted.remarks[0]
    answers = [{"qname": f"e:7-{language}", "query": language} for language in ("de", "en")]
    assert questions.read_predictions(file("p.json", answers), ["7"]).queries == {"7": "en"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"id": 1, "sparql": "A"}\n{"id": 1, "sparql": "B"}', "line 2: the id “1” has another query"),
        ('{"id": 1, "sparql": "A"}\n{"id": 2', "line 2: not valid JSON"),
        ('{"sparql": "A"}', 'no "id"'),
        ('{"id": 1, "text": "A"}', 'no "sparql"'),
        ('{"id": "q1", "sparql": "A"}', "It has q1, and the benchmark 1, 2"),
    ],
)
def test_bad_predictions_are_refused(file, content, said):
    with pytest.raises(BadInput, match=said):
        questions.read_predictions(file("p.jsonl", content), ["1", "2"])


def test_a_question_is_added_with_its_prefixes(tmp_path):
    path, query = tmp_path / "mine.csv", 'ASK {\n  ?s e:p "a,\\"b" }'
    assert add_question(path, 'Is "a", b?', query, Prefixes({"e": "http://e.example/"})) == "1"
    assert questions.read(path).questions == [
        Question("1", 'Is "a", b?', f"PREFIX e: <http://e.example/>\n{query}")
    ]
    before = path.read_bytes()
    for text, sparql, said in [
        ('Is "a", b?', questions.read(path).questions[0].sparql, "already has that question"),
        (" ", "ASK {}", "question is empty"),
        ("Go?", "DROP ALL", "only reads"),
    ]:
        with pytest.raises(BadInput, match=said):
            add_question(path, text, sparql)
    assert path.read_bytes() == before


def test_an_added_question_is_no_formula(tmp_path):
    add_question(path := tmp_path / "q.csv", "=1+1", "ASK {}")
    assert ",=" not in path.read_text() and questions.read(path).questions[0].text == "=1+1"


def test_adding_keeps_a_spreadsheet_s_layout(file):
    path = file("q.csv", b"Mine\r\nSPARQL;Note;Question;ID\r\nASK {};caf\xe9;A?;17")
    assert add_question(path, "東京?", "ASK {}") == "18"
    assert (
        path.read_bytes().decode()
        == "\ufeffMine\r\nSPARQL;Note;Question;ID\r\nASK {};café;A?;17\r\nASK {};;東京?;18\r\n"
    )


@pytest.mark.parametrize(
    ("name", "content"), [("q.csv", "a,b\n1,2\n"), ("q.csv", "question\nA\n"), ("q.yml", "")]
)
def test_adding_leaves_other_files_alone(file, name, content):
    with pytest.raises(BadInput):
        add_question(path := file(name, content), "A?", "ASK {}")
    assert path.read_text() == content


def test_questions_added_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        names = list(pool.map(lambda n: add_question(tmp_path / "q.csv", f"{n}?", "ASK {}"), range(12)))
    assert len(set(names)) == len(questions.read(tmp_path / "q.csv").questions) == 12
