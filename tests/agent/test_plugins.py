"""Tools from another package, which is laid out here as an installer would."""

import json
import os
import re
import subprocess
import sys

from tests.conftest import ROOT
from tests.support.model import turn
from triplescope.sessions import events as ev
from triplescope.sessions.log import read

EXAMPLE = re.search(r"```python\n(from triplescope .*?)```", (ROOT / "docs/tools.md").read_text(), re.S)[1]
FAULTS = """
print("hello")
async def divide(context): return 1 / 0
async def text(context): return "words"
CRASH, TEXT = Tool("crash", "", (), divide), Tool("text", "", (), text)
TAKEN, SPACED, SHAPE = Tool("answer", "", (), text), Tool("a b", "", (), text), Tool("s", "", ("x",), text)
"""
ENTRIES = """[triplescope.tools]
count_uses = my_package:COUNT_USES
crash = my_package:CRASH
text = my_package:TEXT
absent = no_such_module:TOOL
function = my_package:divide
shape = my_package:SHAPE
spaced = my_package:SPACED
taken = my_package:TAKEN
"""


def test_a_plugins_tool_is_offered_and_its_faults_stop_nothing(model, turtle, tmp_path):
    (info := tmp_path / "site" / "my_package-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRIES)
    (info.parent / "my_package.py").write_text(EXAMPLE + FAULTS)
    model(
        turn("crash", {}),
        turn("count_uses", {"name": "http://e.example/p"}),
        turn("text", {}),
        turn("answer", {"sparql": "ASK { :a :p 1 }"}),
    )
    ran = subprocess.run(
        [sys.executable, "-m", "triplescope", "ask", "Is it?", "-s", turtle(":a :p 1, 2 ."), "--json"],
        env=os.environ | {"PYTHONPATH": f"{info.parent}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"},
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (0, False), ran.stderr
    left_out = re.findall(
        r"The plug-in “(\w+)” is left out \(.+\)\. Update or uninstall my-package", ran.stderr
    )
    assert left_out == ["absent", "function", "shape", "spaced", "taken"]
    events = read(tmp_path / json.loads(ran.stdout)["session"]).events
    crash, count, text, _ = (event.text for event in events if isinstance(event, ev.ToolFinished))
    assert "crash, from the package my-package, failed (ZeroDivisionError" in crash
    assert count == "http://e.example/p is used 2 times."
    assert "did not return a ToolResult" in text
