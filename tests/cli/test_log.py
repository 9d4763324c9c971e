"""The log file and --verbose."""

import subprocess
import sys

import pytest

from tests.support.http import Response, rows_json
from triplescope.cli import query
from triplescope.workspace import logfile

ASK = "ASK { ?s ?p ?o }"
SELECT = "SELECT ?x { ?x ?p ?o }"


@pytest.fixture
def log(home):
    return home / "triplescope.log"


def test_a_command_is_logged_but_not_its_query(cli, log):
    ran = cli("query", "-s", "demo", "-q", ASK)
    text = log.read_text()
    assert all(part in text for part in ("Python 3.", ": query (", "Sources: demo", "Exit status 0"))
    assert ASK not in text
    assert "Exit status" not in ran.err


@pytest.mark.parametrize("place", [0, 1, 5])
def test_verbose_shows_queries_and_requests_and_leaves_the_output_alone(cli, serve, log, place):
    server = serve(lambda request: Response(rows_json("one")))
    words = ["query", "-s", server.url, "-q", SELECT]
    ran = cli(*words[:place], "--verbose", *words[place:])
    for text in (log.read_text(), ran.err):
        assert f"Query: {SELECT}" in text
        assert f"POST {server.url}" in text
    assert ran.out == cli(*words).out


@pytest.mark.parametrize("words", [("sources", "--verbose", "list"), ("sources", "list", "--verbose")])
def test_verbose_goes_before_or_after_an_action(cli, words):
    assert "sources list (verbose)" in cli(*words).err


def test_secrets_that_a_server_echoes_are_masked(cli, serve, log, monkeypatch):
    server = serve(lambda request: Response(f"no: {request.path} {request.headers['authorization']}", 400))
    monkeypatch.setenv("LAB_PHRASE", "open-sesame")
    cli("sources", "add", server.url, "--name", "lab", "--auth", "bearer", "--secret-env", "LAB_PHRASE")
    url = server.url.replace("//", "//ann:hunter22@") + "/sparql?apikey=swordfish"
    shown = "".join(cli("query", "--verbose", "-s", source, "-q", SELECT).err for source in ("lab", url))
    assert log.read_text().count("The command failed") == 2
    basic = server.requests[-1].headers["authorization"].split()[1]
    for secret in ("open-sesame", "hunter22", "swordfish", basic):
        assert secret not in log.read_text() + shown


def test_a_crash_is_logged_with_its_traceback_and_no_secret(cli, log, home, monkeypatch):
    secrets = {"MODEL_PHRASE": "of-the-model", "LAB_PHRASE": "of-the-lab", "OTHER_TOKEN": "of-another"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    (home / "settings.toml").write_text('version = 1\n[model]\napi_key_env = "MODEL_PHRASE"\n')
    cli("sources", "add", "https://lab.example/q", "--auth", "bearer", "--secret-env", "LAB_PHRASE")

    def crash(arguments, home):
        raise RuntimeError(f"{' '.join(secrets.values())} at https://ann:hunter22@lab.example/q?k=swordfish")

    monkeypatch.setattr(query, "run_query", crash)
    with pytest.raises(RuntimeError) as raised:
        cli("query", "-s", "demo", "-q", ASK)
    assert str(log) in raised.value.__notes__[0]
    assert "in crash" in log.read_text()
    assert "RuntimeError: *** *** *** at https://lab.example/q?k=***\n" in log.read_text()


def test_the_log_rotates(cli, home, monkeypatch):
    monkeypatch.setattr(logfile, "MAX_BYTES", 400)
    for _ in range(10):
        cli("sources", "list")
    sizes = {path.name: path.stat().st_size for path in home.glob("*.log*")}
    assert sizes.keys() == {"triplescope.log", "triplescope.log.1", "triplescope.log.2"}
    assert max(sizes.values()) <= 400


def test_a_log_that_cannot_be_written_changes_nothing(cli, log):
    log.mkdir()
    assert cli("sources", "list", "--json") == (0, '{"sources": []}\n', "")


def test_no_command_imports_the_screen_until_it_opens_one():
    program = (
        "import sys, triplescope.cli.runner; from triplescope.cli.main import COMMANDS, parser_for\n"
        "list(map(parser_for, COMMANDS)); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "triplescope.cli.sessions" in loaded
    assert not loaded & {"textual", "triplescope.tui"}
