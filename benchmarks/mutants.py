"""Plants one fault at a time in the code, and sees whether a test fails: `python -m benchmarks.mutants`.

A first pass records which statements each test runs, and what it costs. Each mutant then meets the quickest
tests of its part that run its statement, up to a budget, so the whole suite would catch more. The faults are
made in memory, in a fork of the process that collected the tests. No file is changed.
"""

import argparse
import ast
import builtins
import gc
import importlib
import json
import mmap
import os
import resource
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from random import Random
from types import CodeType, FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from benchmarks.mutant_operators import Mutant, mutants_of, statements_of

ROOT = Path(__file__).parent.parent
PARTS = {
    "counts": "schema/* files/profiler files/columns files/column_writer files/staging "
    "sources/worker/columns sources/worker/profiler",
    "compare": "curation/comparison/*",
    "validate": "curation/validation/*",
    "fixes": "curation/audit/fixes curation/audit/blank_nodes curation/audit/review curation/places/patch "
    "curation/places/unified_diff",
    "compiler": "query/compiler query/expressions query/patterns query/negation query/totals query/values "
    "query/layout",
}
TESTS = {
    "counts": "grounding/test_*schema* grounding/test_large_files grounding/test_wikidata cli/test_exports "
    "grounding/test_columns overview/test_overview curation/test_against_sets",
    "compare": "curation/test_compare* curation/test_release_notes curation/test_shared_text "
    "curation/test_against_sets",
    "validate": "curation/test_validate* curation/test_unread_input",
    "fixes": "curation/test_fixes* curation/test_patch curation/test_review",
    "compiler": "query/test_against_sql query/test_compiler* form/test_sql form/test_forms",
}
WORKERS = (
    "sources.worker.profiler sources.worker.store_server curation.comparison.worker "
    "curation.validation.worker curation.places.worker"
)
TARGET = 0.85
_QUICK_TESTS = "not jena and not virtuoso and not in_the_app"
_HITS = "_statements_run"
_LOOP_SECONDS, _HANG_SECONDS = 20, 240


def files_of(folder: str, patterns: str) -> list[Path]:
    return sorted({file for pattern in patterns.split() for file in (ROOT / folder).glob(f"{pattern}.py")})


class Code:
    """The modules under test. They are loaded with a probe before each statement."""

    def __init__(self) -> None:
        self.parts = {part: files_of("grounding", patterns) for part, patterns in PARTS.items()}
        self.statements: list[str] = []
        self._trees = {file.resolve(): self._probed(file) for files in self.parts.values() for file in files}
        self.hits = mmap.mmap(-1, len(self.statements))  # Forks share it.
        setattr(builtins, _HITS, self.hits)
        get_code = SourceFileLoader.get_code

        def load(loader: SourceFileLoader, name: str) -> CodeType | None:
            tree = self._trees.get(Path(loader.path).resolve())
            return compile(tree, loader.path, "exec") if tree else get_code(loader, name)

        SourceFileLoader.get_code = load

    def _probed(self, file: Path) -> ast.Module:
        tree = ast.parse(file.read_text())
        for name, block, statement in list(statements_of(file, tree)):
            probe = ast.parse(f"{_HITS}[{len(self.statements)}] = 1").body[0]
            block.insert(block.index(statement), probe)
            self.statements.append(name)
        return tree

    def plant(self, mutant: Mutant) -> None:
        """Changes the functions that are loaded, and what a worker will load."""
        tree = self._trees[mutant.file.resolve()] = mutant.tree()
        path = str(mutant.file.relative_to(ROOT))
        codes = {(c.co_qualname, c.co_firstlineno): c for c in _codes_in(compile(tree, path, "exec"))}
        for function in gc.get_objects():
            if type(function) is FunctionType and (old := function.__code__).co_filename.endswith(path):
                new = codes.get((old.co_qualname, old.co_firstlineno))
                if new and new.co_freevars == old.co_freevars and not old.co_name.startswith("<"):
                    function.__code__ = new


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _codes_in(inner)


def fork_workers() -> None:
    """Has every worker start as a fork, which saves its imports and gives it the mutant."""
    from triplescope.grounding.sources.worker import spare

    for name in WORKERS.split():
        importlib.import_module(f"triplescope.grounding.{name}")
    take = spare.take

    def fork_and_take(module: str) -> spare.Spare | None:
        gc.freeze()  # In the fork, garbage would close descriptors whose numbers are in use again.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(spare.threading, "active_count", lambda: 1)
            spare.fork()
        return take(module)

    spare.take = fork_and_take


def in_fork(work: Callable[[], Any]) -> Any:
    """What `work` returns in a process of its own, or None if that dies."""
    with tempfile.TemporaryFile("w+") as reply:
        if not (pid := os.fork()):
            try:
                json.dump(work(), reply)
                reply.flush()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        reply.seek(0)
        return json.loads(reply.read() or "null")


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def outcomes(items: list[pytest.Item]) -> Iterator[tuple[pytest.Item, set[str]]]:
    for item, following in zip(items, [*items[1:], None], strict=False):
        signal.alarm(_HANG_SECONDS)
        yield item, {report.outcome for report in runtestprotocol(item, log=False, nextitem=following)}


class Run:
    """A pytest plugin that takes over once the tests are collected."""

    def __init__(self, code: Code, options: argparse.Namespace) -> None:
        self._code, self._options = code, options
        self.tried, self.caught = Counter[str](), Counter[str]()
        self._record: dict[str, tuple[float, list[str]]] = {}
        """For each test, its CPU seconds and the statements that it runs."""

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Failed("Some tests cannot be collected.")
        fork_workers()
        self._record_all(session.items)
        for part, number, mutant in sorted(self._sample(), key=lambda drawn: drawn[1]):
            started, files = cpu_seconds(), files_of("tests", TESTS[part])
            tests = self._tests_for(mutant, [item for item in session.items if item.path in files])
            catcher = in_fork(lambda m=mutant, t=tests: self._first_to_fail(m, t)) if tests else ""
            self.tried[part] += 1
            self.caught[part] += catcher != ""
            verdict = f"SURVIVED {len(tests)} tests" if catcher == "" else f"caught by {catcher or 'a limit'}"
            print(f"{part}:{number} {mutant} | {verdict} | {cpu_seconds() - started:.1f} s", flush=True)
        return True

    def _record_all(self, items: list[pytest.Item]) -> None:
        file = self._options.record
        if file and file.exists():
            self._record = json.loads(file.read_text())
        new = defaultdict(list)
        for item in items:
            if item.nodeid not in self._record:
                new[item.path].append(item)
        for path, tests in new.items():
            started = cpu_seconds()
            self._record |= in_fork(lambda tests=tests: dict(self._recorded(tests))) or {}
            print(f"Recorded {path.name} in {cpu_seconds() - started:.0f} s", flush=True)
            if file:
                file.write_text(json.dumps(self._record))

    def _recorded(self, items: list[pytest.Item]) -> Iterator[tuple[str, tuple[float, list[str]]]]:
        hits, started = self._code.hits, cpu_seconds()
        hits[:] = bytes(len(hits))
        for item, ends in outcomes(items):
            if "failed" in ends:
                print(f"Left out, as it fails with no mutant: {item.nodeid}", flush=True)
            run = [name for name, hit in zip(self._code.statements, hits[:], strict=True) if hit]
            yield item.nodeid, (cpu_seconds() - started, run if ends == {"passed"} else [])
            hits[:], started = bytes(len(hits)), cpu_seconds()

    def _sample(self) -> Iterator[tuple[str, int, Mutant]]:
        options = self._options
        for part, size in zip(PARTS, options.sizes, strict=True):
            mutants = [mutant for file in self._code.parts[part] for mutant in mutants_of(file)]
            Random(f"{options.seed} {part}").shuffle(mutants)
            print(f"{part}: {size} of {len(mutants):,} mutants", flush=True)
            for number, mutant in enumerate(mutants[:size]):
                if not options.only or f"{part}:{number}" in options.only:
                    yield part, number, mutant

    def _tests_for(self, mutant: Mutant, items: list[pytest.Item]) -> list[pytest.Item]:
        """The quickest first. Each further case of one test waits longer, so that other tests get a turn."""
        costs = {
            item: self._record[item.nodeid][0]
            for item in items
            if mutant.statement in self._record.get(item.nodeid, (0, ()))[1]
        }
        ranks, spent = {}, Counter[str]()
        for item in sorted(costs, key=costs.__getitem__):
            function = item.nodeid.partition("[")[0]
            ranks[item] = costs[item] + spent[function] / 10
            spent[function] += costs[item]
        chosen, total = [], 0.0
        for item in sorted(ranks, key=ranks.__getitem__):
            if total < self._options.seconds:
                chosen.append(item)
                total += costs[item]
        return chosen

    def _first_to_fail(self, mutant: Mutant, tests: list[pytest.Item]) -> str:
        most = _LOOP_SECONDS + int(self._options.seconds)
        resource.setrlimit(resource.RLIMIT_CPU, (most, most))
        try:
            self._code.plant(mutant)
        except Exception as error:  # Our own failure must not count as a catch.
            print(f"Cannot plant {mutant}: {error!r}", flush=True)
            return ""
        return next((item.nodeid[:120] for item, ends in outcomes(tests) if "failed" in ends), "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3101)
    parser.add_argument("--sizes", type=int, nargs=len(PARTS), default=[40] * 5, help=", ".join(PARTS))
    parser.add_argument("--seconds", type=float, default=5, help="CPU seconds of tests for each mutant")
    parser.add_argument("--only", nargs="+", metavar="PART:NUMBER", help="try only these of the sample")
    parser.add_argument("--record", type=Path, help="keeps the first pass, which then runs only new tests")
    options = parser.parse_args()
    run = Run(Code(), options)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with tempfile.TemporaryDirectory() as temp_dir:
        flags = ["-qq", "--tb=no", "--assert=plain", "-p", "pytest_asyncio.plugin", "-p", "syrupy"]
        flags += ["-p", "no:cacheprovider", f"--basetemp={temp_dir}/tests", "-k", _QUICK_TESTS]
        pytest.main([*flags, *map(str, files_of("tests", " ".join(TESTS.values())))], plugins=[run])
    for part, tried in run.tried.items():
        print(f"{part}: {run.caught[part]} of {tried} caught")
    print(f"In all: {run.caught.total()} of {run.tried.total()} (target {TARGET:.0%})")
    return 0 if run.caught.total() >= TARGET * max(run.tried.total(), 1) else 1


if __name__ == "__main__":
    sys.exit(main())
