"""No verdict is a pass if some of its input was not read, or was read from an old copy."""

import json
import os

import pytest

from tests.conftest import EX
from tests.support.http import Response

SHAPE = ":S sh:targetSubjectsOf :name ; sh:property [ sh:path :name ; sh:maxCount 1 ] ."
CONTEXT = {"name": EX + "name"}
JUG = {"@context": CONTEXT, "@id": EX + "jug", "name": "Jug"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "jug.jsonld").write_text(json.dumps(JUG))
    return tmp_path / "data"


@pytest.fixture
def verdicts(cli, graph, folder):
    shapes = graph(SHAPE, "shapes.ttl")
    commands = [("audit", "-s", folder), ("validate", "-s", folder, "--shapes", shapes)]
    return lambda: [cli(*command) for command in (*commands, ("compare", folder, folder))]


def test_what_holds_no_data_is_no_gap(folder, verdicts):
    for name in ("README.md", ".hidden.ttl", "jug.jsonld.bak", "notes.txt.tmp"):
        (folder / name).write_text("Some words.")
    (folder / "empty").touch()
    (folder / "logo.png").symlink_to("gone.png")
    (folder / "same.jsonld").symlink_to("jug.jsonld")
    (folder / "context.jsonld").write_text(json.dumps({"@context": CONTEXT}))
    (folder / "jug.jsonld").write_text(json.dumps(JUG | {"@context": CONTEXT | {"note": None}, "note": "x"}))
    assert [ran.status for ran in verdicts()] == [0, 0, 0]


def test_dropped_values_and_skipped_data_are_gaps(folder, verdicts):
    (folder / "jug.jsonld").write_text(json.dumps(JUG | {"colour": "red", EX + "by": {"@id": EX + "a b"}}))
    (folder / "more.ttl").symlink_to("gone.ttl")
    (folder / "mounted").symlink_to("gone")
    (folder / "rest.nt.part").write_text("<http://e.exa")
    (folder / "split.txt").write_text('g> "x" .\n' + f'<{EX}a> <{EX}name> "x" .\n' * 3)
    for ran in verdicts():
        gaps = " ".join(line for line in ran.out.splitlines() if "Not checked" in line)
        assert ran.status == 4
        for named in ("“colour”", "a b”", "4 skipped files", "more.ttl: a dead link", "rest.nt.part"):
            assert named in gaps


def test_shapes_whose_import_is_missing_are_no_pass(cli, graph, folder):
    ran = cli("validate", "-s", folder, "--shapes", graph(SHAPE + "<> owl:imports <more-shapes.ttl> ."))
    assert ran.status == 4
    assert "more-shapes.ttl, which was not loaded. There is no such file." in ran.out


def test_a_downloaded_copy_is_renewed_or_named_as_old(as_json, folder, serve, shared_cache):
    replies = [Response(json.dumps({"@context": CONTEXT}), headers=[("etag", '"1"')])]
    server = serve(lambda request: replies[-1])
    (folder / "jug.jsonld").write_text(json.dumps(JUG | {"@context": server.url + "/c", "name": "Jug "}))

    def audited(*flags):
        report = as_json("audit", "-s", folder, *flags)
        return report["findings"][0]["cases"][0]["property"], " ".join(report.get("gaps", ()))

    def let_days_pass():
        for file in (*shared_cache.glob("linked/*/confirmed"), *shared_cache.glob("linked/*/request.json")):
            os.utime(file, (0, 0))

    assert audited("--fetch") == audited() == (EX + "name", "")
    let_days_pass()
    assert f"Not checked: {server.url}/c as it is now" in audited()[1]
    assert len(server.requests) == 1

    replies.append(Response("<!DOCTYPE html><html>Back soon</html>"))
    name, gap = audited("--fetch")
    assert name == EX + "name" and "as it is now" in gap

    # An earlier release did not record whether the server had confirmed a copy.
    let_days_pass()
    for file in shared_cache.glob("linked/*/confirmed"):
        file.unlink()
    replies.append(Response(json.dumps({"@context": {"name": EX + "title"}})))
    assert audited("--fetch") == (EX + "title", "")
    assert "if-none-match" not in server.requests[-1].headers


def test_an_import_that_failed_is_asked_for_again(as_json, graph, serve, shared_cache):
    replies = [Response("", 404)]
    server = serve(lambda request: replies[-1])
    file = graph(f":o owl:imports <{server.url}/more> .")
    assert as_json("schema", "-s", file, "--fetch", "--no-audit")["triples"] == 1
    replies.append(Response(f'<{EX}a> <{EX}name> "A" .'))
    for request in shared_cache.glob("linked/*/request.json"):
        os.utime(request, (0, 0))
    assert as_json("schema", "-s", file, "--fetch", "--no-audit")["triples"] == 2
