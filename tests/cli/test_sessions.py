"""diff, export, and replay's --live and --follow."""

import json
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from tests.conftest import EX, PREFIXES
from tests.support import story
from tests.support.http import oxigraph_behind
from tests.support.model import turn
from triplescope.sessions import events as ev
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import SessionWriter, session_header

VALUES = f"SELECT ?s ?n {{ ?s <{EX}p> ?n }} ORDER BY ?n"
HOSTILE = (
    '</pre><script>document.title="owned"</script><img src=x onerror=alert(1)> ``` [a](b) | www.e.example'
)


@pytest.fixture
def record(cli, model, tmp_path):
    def ask(name, source, *turns, question="Which?"):
        model(*turns)
        cli("ask", question, "-s", source, "--session", tmp_path / name)
        return tmp_path / name

    return ask


def test_diff_names_the_first_step_that_differs_the_rows_and_the_cost(cli, record):
    first = record("a", "demo", *story.turns())
    second = record("b", "demo", *story.turns()[:2], turn("answer", {"sparql": story.FINAL + " LIMIT 1"}))
    ran = cli("diff", first, second, "--json")
    found = json.loads(ran.out)
    assert (ran.status, found["first_difference"]) == (1, {"step": 3, "what": "call"})
    assert found["rows"] == {"only_first": 1, "only_second": 0, "shared": 1}
    assert [found[side]["cost"]["model_calls"] for side in ("first", "second")] == [5, 3]
    assert re.search(r"≠ 3 execute_query.*│ ≠ 3 answer", cli("diff", first, second).out)
    assert cli("diff", first, record("c", "demo", *story.turns())).status == 0
    assert "no run “7”" in cli("diff", first, second, "--runs", "1", "7").err


@pytest.mark.parametrize(
    ("count", "change", "said"),
    [
        (3, (":p 2 ", ":p 20 "), f"+ {EX}s2  20"),
        (3, (":s2 :p 2 .", ""), "3 rows then, 2 rows now"),
        (1_200, (":p 1100 ", ":p 5000 "), "Only the first rows were kept"),
    ],
    ids=["a value", "a row", "past the kept rows"],
)
def test_live_is_a_regression_test(cli, record, turtle, count, change, said):
    triples = "\n".join(f":s{n} :p {n} ." for n in range(count))
    session = record("s", turtle(triples), turn("answer", {"sparql": VALUES}))
    assert cli("replay", session, "--live").status == 0
    turtle(triples.replace(*change))
    ran = cli("replay", session, "--live")
    assert ran.status == 1
    assert said in ran.out
    assert cli("replay", session, "--live", "-s", turtle(triples, "moved.ttl")).status == 0


def test_live_ignores_blank_node_labels_and_names_a_source_that_is_gone(cli, record, turtle, serve):
    file = turtle("[] :p 1 . [] :p 2 .")
    session = record("s", file, turn("answer", {"sparql": VALUES}))
    server = serve(oxigraph_behind(PREFIXES + "[] :p 2 . [] :p 1 ."))
    assert json.loads(cli("replay", session, "--live", "--json", "-s", server.url).out)["drifted"] == 0
    server.close()
    assert cli("replay", session, "--live", "-s", server.url).status == 3
    file.unlink()
    ran = cli("replay", session, "--live")
    assert (ran.status, "-s" in ran.err) == (2, True)


def test_live_covers_the_users_queries_too(cli):
    assert cli("replay", "example", "--live").out.splitlines()[0].startswith("query 1: same")


def test_follow_prints_until_the_writer_ends(tmp_path):
    writer = SessionWriter(tmp_path / "s.jsonl", session_header("mcp"))
    command = [sys.executable, "-m", "triplescope", "replay", writer.path, "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        for text in ("one", "two"):
            writer.append(ev.Searched(text))
            assert any(f"“{text}”" in line for line in child.stdout)
        writer.close()
        assert child.wait(30) == 0


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(record, turtle):
    file = turtle(f":a :p {json.dumps(HOSTILE)} .")
    answer = turn("answer", {"sparql": f"{VALUES} # {HOSTILE}", "answer": HOSTILE}, reasoning=HOSTILE)
    return record("s", file, answer, question=HOSTILE)


def test_text_stays_text_in_markdown(cli, hostile):
    page = Page(MarkdownIt("commonmark").enable("table").render(cli("export", hostile).out))
    assert not page.tags & {"script", "img", "a"}
    assert "table" in page.tags
    assert page.text.count(HOSTILE) >= 6


def test_the_page_works_in_a_real_browser(cli, hostile, tmp_path, closed_url):
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    assert cli("export", hostile, "-o", tmp_path / "report.html").status == 0
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    options += [f"--proxy-server={closed_url}", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    shown = subprocess.run(
        ["chromium", *options, (tmp_path / "report.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    page = Page(shown.stdout)
    assert "<title>Session s</title>" in shown.stdout
    assert not page.tags & {"script", "img", "a", "link"}
    assert page.text.count(HOSTILE) >= 6


def test_export_never_writes_over_the_session(cli, tmp_path):
    session = shutil.copy(EXAMPLE, tmp_path / "s.md")
    assert cli("export", session, "-o", session).status == 2
    assert session.read_bytes() == EXAMPLE.read_bytes()


@pytest.mark.parametrize("how", [["--check"], ["--live"], ["--live", "--json"]])
def test_a_session_with_nothing_to_check_is_no_pass(cli, turtle, tmp_path, how):
    cli("audit", "-s", turtle(":a :p 1 ."), "--session", tmp_path / "s.jsonl")
    ran = cli("replay", tmp_path / "s.jsonl", *how)
    assert (ran.status, "Nothing was checked" in ran.out + ran.err) == (4, True)
