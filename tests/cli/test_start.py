"""What each command imports, and the process that is forked at its start."""

import os
import subprocess
import sys

import pytest

PROGRAM = [sys.executable, "-P", "-m", "triplescope"]
ASK = ["query", "-s", "demo", "-q", "ASK { ?s ?p ?o }"]
LIBRARIES = [
    *("duckdb", "httpx", "mcp", "numpy", "onnxruntime", "openai", "pyoxigraph", "rapidfuzz", "ruamel"),
    *("tomlkit", "uvicorn"),
]
AGENT = ["triplescope.agent.llm.client", "triplescope.agent.tools", "triplescope.grounding.form"]
OTHER_WORK = [
    "triplescope.grounding.cards",
    "triplescope.grounding.curation.audit",
    "triplescope.grounding.federation",
    "triplescope.grounding.sources.endpoint",
    "triplescope.workspace.session_state",
]
UNUSED = [*LIBRARIES, *AGENT, *OTHER_WORK, "textual"]
QUERY_CORE = ["triplescope.grounding.query", "triplescope.grounding.tables", "triplescope.grounding.paths"]
REPAIRS = ["triplescope.grounding.doctor.diagnose", "triplescope.grounding.doctor.empty_result"]
DOWNLOADS = ["triplescope.grounding.sources.dumps", "triplescope.grounding.sources.replies"]


def imported_by(code):
    program = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    return ran.stderr.splitlines()[-1].split()


def command(*argv):
    return f"from triplescope.cli.main import main\nassert main({list(argv)!r}) == 0"


@pytest.mark.parametrize(
    ("code", "unused"),
    [
        pytest.param(command(*ASK), [*UNUSED, *QUERY_CORE, *REPAIRS, *DOWNLOADS], id="query"),
        pytest.param(command("sources", "list"), [*UNUSED, *QUERY_CORE], id="sources"),
        pytest.param(command("schema", "-s", "demo", "--no-audit"), UNUSED, id="schema"),
        pytest.param(command("sessions"), [*LIBRARIES, *AGENT, "textual"], id="sessions"),
        pytest.param("import triplescope.cli.curation", [*AGENT, "textual"], id="audit"),
        pytest.param(
            "import triplescope; triplescope.open('demo').close()", [*UNUSED, *QUERY_CORE], id="open"
        ),
        pytest.param("import triplescope.cli.app", LIBRARIES, id="app"),
    ],
)
def test_a_start_imports_nothing_that_it_does_not_use(code, unused):
    loaded = imported_by(code)
    assert "triplescope.workspace.home" in loaded
    assert [name for name in unused if name in loaded] == []


def test_the_first_worker_is_the_forked_process():
    program = f"""
import subprocess, sys
from triplescope.cli.main import main
subprocess.Popen.__init__, sys.argv[1:] = None, {ASK!r}
sys.exit(main())
"""
    subprocess.run([*PROGRAM, *ASK], capture_output=True, check=True, timeout=120)
    ran = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True, timeout=120)
    assert (ran.stdout, ran.stderr, ran.returncode) == ("true\n", "", 0)


def test_the_forked_process_holds_no_pipe_of_its_parent():
    program = """
import os, sys
from triplescope.grounding.sources.worker import spare
spare.fork()
os.close(1)
os.close(int(sys.argv[1]))
sys.stdin.read()
"""
    ours, theirs = os.pipe()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [theirs]}
    with subprocess.Popen([sys.executable, "-P", "-c", program, str(theirs)], **pipes) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb") as extra:
            assert (process.stdout.read(), extra.read()) == (b"", b"")
        assert process.poll() is None
