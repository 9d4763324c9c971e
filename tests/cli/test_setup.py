"""Running from a clone: the setup script, with a stand-in for uv, and the locked requirements."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from tests.conftest import ROOT

LOCK = "xllamacpp==1 \\\n  --hash=a \\\n  --hash=b\nzipp==2 \\\n  --hash=c\n"
UV = """#!/bin/sh
echo "WARNING: noise"; echo "WARNING: more noise" >&2
case "$*" in *"$FAILS_AT"*) echo "No space left on device" >&2; exit 1;; esac
case "$*" in *--no-deps*) ;; pip*) echo "A newer release has no hash in the lock" >&2; exit 1;; esac
mkdir -p .venv/bin
case "$*" in venv*) rm -rf .venv/lib;; *" -r "*) cp .venv/requirements.txt installed;; esac
grep -qs xllamacpp installed && mkdir -p .venv/lib/python3/site-packages/xllamacpp
printf '#!/bin/sh\\necho "$@"' | tee .venv/bin/python >.venv/bin/triplescope
chmod +x .venv/bin/*
"""


def test_run_prints_only_its_progress_unless_a_step_fails(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name, text in {"requirements.lock": LOCK, "pyproject.toml": "", "uv": UV}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "uv").chmod(0o755)

    def run(fails_at, script="run", argument="hello"):
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON": sys.executable, "FAILS_AT": fails_at}
        done = subprocess.run(
            [tmp_path / "scripts" / script, argument], env=env, capture_output=True, text=True
        )
        return done.returncode, done.stdout, done.stderr

    status, out, err = run("--require-hashes")
    assert (status, out) == (1, "") and "No space left on device" in err
    assert run("no step") == (0, "hello\n", "Setting up .venv (once)...\n")
    assert run("no step") == (0, "hello\n", "")

    # The built-in model's runtime comes only when asked for, into the same .venv, and then stays.
    assert (tmp_path / "installed").read_text() == "zipp==2 \\\n  --hash=c\n"
    assert run("--clear", "setup", "local")[0] == 0
    (tmp_path / "pyproject.toml").write_text("# changed")
    assert run("no step")[0] == 0 and (tmp_path / "installed").read_text() == LOCK


@pytest.mark.parametrize(
    ("machine", "darwin", "python", "onnxruntime"),
    [
        ("x86_64", 24, "3.13", ["old"]),
        ("arm64", 22, "3.11", ["old"]),
        ("x86_64", 24, "3.14", []),
        ("arm64", 22, "3.14", []),
        ("arm64", 23, "3.14", ["new"]),
    ],
)
def test_a_mac_is_asked_only_for_versions_that_are_built_for_it(machine, darwin, python, onnxruntime):
    mac = {
        "sys_platform": "darwin",
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {darwin}.6.0",
        "python_version": python,
        "python_full_version": f"{python}.1",
    }
    lines = re.findall(r"^(\w.*) \\$", (ROOT / "requirements.lock").read_text(), re.MULTILINE)
    locked = [r for r in map(Requirement, lines) if not r.marker or r.marker.evaluate(mac)]

    def ages(name, first_new):
        versions = (re.findall(r"\d+", str(r.specifier)) for r in locked if r.name == name)
        return ["old" if tuple(map(int, version)) < first_new else "new" for version in versions]

    assert ages("onnxruntime", (1, 24)) == onnxruntime
    assert machine == "arm64" or ages("cryptography", (49,)) == ["old"]
