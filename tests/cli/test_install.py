"""The installed program, in a real terminal."""

import os
import signal
import subprocess
import sys
import zipfile

from benchmarks.terminal import Terminal
from tests.conftest import ROOT
from triplescope.sessions.log import read

PROGRAM = [sys.executable, "-P", "-m", "triplescope"]


def test_the_wheel_runs_the_demo_and_the_example_from_another_folder(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    site, elsewhere = tmp_path / "site", tmp_path / "elsewhere"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    (elsewhere / "agent").mkdir(parents=True)
    (elsewhere / "agent" / "__init__.py").write_text("raise SystemExit('the working folder was imported')")
    options = {"cwd": elsewhere, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = subprocess.check_output(
        [sys.executable, "-P", "-c", "import triplescope; print(triplescope.__file__)"], **options
    )
    assert where.decode().startswith(str(site))
    subprocess.run([*PROGRAM, "replay", "example", "--check"], check=True, **options)
    with Terminal(PROGRAM, **options) as terminal:
        terminal.wait_for("2,975 triples")
        terminal.type("\x11")
        terminal.wait_for("Saved.")
        assert terminal.process.wait(30) == 0


def test_after_kill_9_the_app_resumes(home):
    with Terminal(PROGRAM) as terminal:
        terminal.wait_for("2,975 triples")
        terminal.type("/kelp lantern\r")
        terminal.wait_for("sea:berths")
        terminal.process.send_signal(signal.SIGKILL)
    (session,) = (home / "sessions").iterdir()
    assert not read(session).warnings
    with Terminal(PROGRAM) as terminal:
        terminal.wait_for("sea:berths")
