"""The Python API, through its public names."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import threading

import pytest

import triplescope
from tests.conftest import ROOT
from tests.support.http import Response
from tests.support.model import turn
from triplescope.workspace.workspace import Workspace

BLOCKING = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[0]
SHIPS = "SELECT ?ship { ?ship a sea:Vessel }"


async def test_the_example_runs_where_a_loop_is_running(model, capsys):
    model(turn("answer", {"sparql": SHIPS, "answer": "Four."}))
    exec(BLOCKING, {})
    printed = capsys.readouterr().out
    assert "Vessel Research vessel 4\n" in printed
    assert "\nIlse " in printed
    assert "('name',) ['Kelp Lantern', 'Northern Halyard', " in printed
    before, _, after = printed.partition("answered ")
    assert SHIPS in before and SHIPS in after
    assert "triplescope" not in [thread.name for thread in threading.enumerate()]


async def test_the_methods_can_be_awaited():
    async with triplescope.open("demo") as workspace:
        assert (await workspace.query("ASK { ?ship a sea:Vessel }")).boolean is True


def test_both_forms_have_the_same_methods():
    blocking, awaited = (
        {name for name in vars(form) if not name.startswith("_")}
        for form in (triplescope.BlockingWorkspace, triplescope.AsyncWorkspace)
    )
    assert blocking == awaited


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("SELECT ?s { ?s :tag ?t }", None),
        ("SELECT ?s { ?s :tag 3 }", None),
        ("SELECT (COUNT(?s) AS ?n) { ?s :size ?z ; :tag ?t }", "inflated-count"),
        ("SELECT * { ?s :size ?z . ?other :tag ?t }", "cross-product"),
        ("SELECT ?s ?name { ?s :size ?z }", "unbound-variable"),
        ("SELECT (STRLEN(?s) AS ?length) ?z { ?s :size ?z }", "expression-error"),
        ("SELECT ?s { ?s :sise ?z }", "unknown-property"),
    ],
)
def test_python_the_command_and_the_tool_warn_alike(turtle, cli, query, code):
    file = turtle(":a :size 5 ; :tag 1, 2 .")
    with triplescope.open(file) as workspace:
        result = workspace.query(query)
    assert [finding.code for finding in result.findings] == ([code] if code else [])
    printed = cli("query", "-s", file, "-q", query).err
    told = cli("tool", "execute_query", json.dumps({"query": query}), "-s", file).out
    assert printed.count("Warning") == len(result.warnings)
    assert all(warning in printed and warning in told for warning in result.warnings)


def test_errors_reach_the_caller(turtle, tmp_path):
    for sources in ((), (tmp_path / "missing.ttl",)):
        with pytest.raises(triplescope.BadInput):
            triplescope.open(*sources).schema()
    with triplescope.open(turtle(":a :p 1 .")) as workspace:
        with pytest.raises(triplescope.BadInput):
            workspace.query("SELECT {")
        assert workspace.query("SELECT ?o { :a :p ?o }").rows[0][0].value == "1"
    workspace.close()
    with pytest.raises(triplescope.BadInput, match="closed"):
        workspace.schema()


def test_a_url_may_be_a_file(serve):
    server = serve(lambda request: Response("<x:a> <x:p> 7 .", headers=[("Content-Type", "text/turtle")]))
    with triplescope.open(server.url) as workspace:
        assert workspace.query("SELECT ?o { ?s ?p ?o }").rows[0][0].value == "7"


def test_an_interrupt_cancels_the_work(monkeypatch):
    cancelled = threading.Event()

    async def endless(self, text):
        try:
            await asyncio.sleep(0.2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(30)
        finally:
            cancelled.set()

    monkeypatch.setattr(Workspace, "query", endless)
    with triplescope.open("demo") as workspace:
        with pytest.raises(KeyboardInterrupt):
            workspace.query("ASK {}")
        assert cancelled.wait(10)


def test_the_import_is_light_and_a_workspace_left_open_lets_python_end():
    code = """
import sys, triplescope
assert not {"asyncio", "msgspec", "triplescope.workspace"} & set(sys.modules)
workspace = triplescope.open("demo")
print(workspace.query("ASK { ?s ?p ?o }").boolean, "textual" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (ran.stdout, ran.stderr, ran.returncode) == ("True False\n", "", 0)
