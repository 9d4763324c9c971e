"""The old version of a comparison, when it is not a plain file: a git revision, or an endpoint."""

import subprocess
from pathlib import Path

import pytest

from tests.conftest import PREFIXES
from tests.support.http import oxigraph_behind
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.comparison import operation
from triplescope.grounding.curation.comparison.revisions import checked_out
from triplescope.grounding.curation.model import GraphDiff
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.model.spec import SourceSpec, spec_for
from triplescope.grounding.sources.base import Limits

COMMITTED = {
    "data/plain.ttl": "<x:a> <x:p> 1 .",
    "data/whole.ttl": "<x:o> owl:imports <plain.ttl> .",
    "data/context.json": "{}",
    "data/notes.txt": "imports",
    "data/notes.gz": "",
    "a\tb.ttl": "",
    "top.ttl": "<x:b> <x:p> 2 .",
}


def git(folder, command):
    ran = subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True, text=True)
    return ran.stdout.strip()


def commit(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@e.example commit -qm one"):
        git(root, command)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    (root := tmp_path_factory.mktemp("repository").resolve()).joinpath("data").mkdir()
    (root / "data/link.ttl").symlink_to("../top.ttl")
    commit(root, COMMITTED)
    (root / "data/plain.ttl").write_text("edited since")
    return root


@pytest.mark.parametrize(
    ("text", "newer", "name", "beside"),
    [
        ("HEAD", "data/plain.ttl", "data/plain.ttl", ""),
        ("HEAD:plain.ttl", "top.ttl", "data/plain.ttl", ""),
        ("HEAD:top.ttl", None, "top.ttl", ""),
        ("HEAD", "a\tb.ttl", "a\tb.ttl", ""),
        ("HEAD", "data/whole.ttl", "data/whole.ttl", "plain.ttl context.json"),
        ("HEAD", "data", "data", "plain.ttl whole.ttl context.json notes.txt notes.gz"),
    ],
)
async def test_a_revision_is_copied_with_what_it_may_import(
    root, tmp_path, monkeypatch, text, newer, name, beside
):
    monkeypatch.chdir(root / "data")
    folder = tmp_path / "copy"
    assert await checked_out(text, newer and root / newer, folder) == folder / name
    copied = {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*.*")}
    wanted = {name, *(f"data/{other}" for other in beside.split())} - {"data"}
    assert copied == {file: COMMITTED[file] for file in wanted}


async def test_what_git_does_not_have_is_no_revision(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    for text, newer in ((":top.ttl", root), ("HEAD", None), ("v9", root), ("HEAD", tmp_path / "outside.ttl")):
        assert await checked_out(text, newer, tmp_path) is None
    for text, name in (("HEAD", "new.ttl"), ("HEAD:gone/a", "gone/a")):
        with pytest.raises(BadInput, match=f"^{name} is not in the revision HEAD"):
            await checked_out(text, root / "new.ttl", tmp_path)


async def test_a_file_that_a_partial_clone_lacks_is_named(tmp_path):
    commit(root := tmp_path / "clone", {"g.ttl": "<x:a> <x:p> 1 ."})
    blob = git(root, "rev-parse HEAD:g.ttl")
    (root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(BadInput, match=r"could not read g\.ttl at that revision"):
        await checked_out("HEAD", root / "g.ttl", tmp_path / "copy")


@pytest.fixture
def task_for(source_of, tmp_path, monkeypatch):
    """Compares up to the worker, and gives the report's names, the worker's task and its inputs' texts."""
    seen = []

    async def run_task(module, task, *rest):
        texts = [[Path(one.path).read_text() for one in job.inputs] for job in (task.old, task.new)]
        seen.extend([task, texts])
        return GraphDiff("", 0, 0, source="", gaps=["From the worker."])

    def resolve(name):
        return [spec_for(name)]

    async def run(old, *new, **limits):
        monkeypatch.setattr(operation, "run_task", run_task)
        env = Environment(Limits(**limits), tmp_path / "kept")
        specs = [spec_for(str(one)) for one in new]
        return await operation.compare(str(old), source_of(*new), specs, resolve, env), *seen[-2:]

    return run


async def test_a_file_is_kept_in_the_cache_and_a_revision_is_not(task_for, root, tmp_path):
    report, task, texts = await task_for("HEAD", root / "data/plain.ttl")
    assert (report.old, report.source, report.gaps) == ("HEAD", "data/plain.ttl", ["From the worker."])
    assert (texts, task.wants_patch) == ([[COMMITTED["data/plain.ttl"]], ["edited since"]], False)
    assert (task.old.inputs[0].name, (tmp_path / "kept").exists()) == ("HEAD", False)
    report, task, _ = await task_for(root / "top.ttl", root / "data/plain.ttl")
    assert (report.old, report.source) == ("top.ttl", "plain.ttl")
    assert Path(task.old.folder).is_relative_to(tmp_path / "kept")
    assert Path(task.new.folder).is_relative_to(tmp_path / ".cache")


async def test_a_revision_alone_stands_only_for_one_file(task_for, root, serve, monkeypatch):
    monkeypatch.chdir(root)
    url = serve(oxigraph_behind(PREFIXES + ":a :p 1, 2 .")).url
    for new in ([url], [root / "top.ttl", root / "data/plain.ttl"]):
        with pytest.raises(BadInput, match="Nor is it a revision"):
            await task_for("HEAD", *new)
    _, _, (old, new) = await task_for("HEAD:top.ttl", url, root / "top.ttl")
    assert (old, sorted(text.count("\n") for text in new)) == ([COMMITTED["top.ttl"]], [0, 2])
    with pytest.raises(BadInput, match="cannot be fetched whole, as it has over 1 triples"):
        await task_for(url, root / "top.ttl", fetched_rows=1)
    with pytest.raises(BadInput) as refusal:
        await task_for("http://", root / "top.ttl")
    assert "revision" not in str(refusal.value)


def test_standard_input_has_no_file_name():
    assert operation._name([SourceSpec("stdin", "-")], []) == "stdin"
