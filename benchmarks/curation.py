"""`validate` on the W3C's tests: `python -m benchmarks.curation TESTS`."""

import argparse
import os
import sys
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

import triplescope
from benchmarks.shacl_suite import cases, verdict_of


def conformance(tests: Path) -> list[str]:
    wrong, every = [], list(cases(tests))
    for case in every:
        try:
            with triplescope.open(case.data) as workspace:
                found = workspace.validate(case.shapes)
            # Naming a shape as not honoured is our way to refuse it.
            verdict = None if case.expected is None and found.gaps else verdict_of(found.turtle)
        except triplescope.BadInput:
            verdict = None
        if verdict != case.expected:
            wrong.append(case.name)
    print(f"{tests.name}: {len(every) - len(wrong)} of {len(every)}  {' '.join(wrong)}", flush=True)
    return wrong


def without_library(folder: Path) -> AbstractContextManager[object]:
    """Hides `shacl` from new processes, as on a platform for which it has no wheel."""
    (hiding := folder / "hiding").mkdir()
    (hiding / "sitecustomize.py").write_text("import sys\nsys.modules['shacl'] = None\n")
    path = os.pathsep.join([str(hiding), os.environ.get("PYTHONPATH", "")])
    return patch.dict(os.environ, PYTHONPATH=path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path, help="data-shapes-test-suite/tests of w3c/data-shapes")
    tests = parser.parse_args().tests
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRIPLESCOPE_HOME"] = folder
        conformance(tests / "sparql")
        return len(conformance(tests / "core")) > 2


if __name__ == "__main__":
    sys.exit(main())
