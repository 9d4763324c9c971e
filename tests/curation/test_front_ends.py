"""The three reports in the app, in a replay, in Python and as tools."""

import json
from contextlib import nullcontext

import pytest
from textual.app import App

import triplescope
from tests.conftest import EX, PREFIXES
from tests.curation.conftest import BOATS, FAULTY_BOATS, NAMESPACES, SHAPES, SHIPS
from tests.support.driving import NARROW, replay, using, workbench


async def test_an_audit_leads_into_the_panes_and_replays(graph, tmp_path, home):
    session = tmp_path / "session.jsonl"
    async with using(workbench(graph(FAULTY_BOATS), "--session", session), NARROW) as user:
        await user.press("u")
        assert "1 error, 1 warning" in user.screen and '"yawl "@en' in user.screen
        await user.press("down", "enter")
        assert (user.focus, user.state.visit.term.value) == ("paths", EX + "punt")
        await user.press("R", "end", "s")
        assert [row[0].value for row in user.state.query.result.rows] == [EX + "ketch"]
        await user.go("schema")
        await user.press("R", "end", "d")
        await user.paste("As printed.")
        await user.press("enter")
        await user.sees("1 error; 1 dismissed")
        await user.press("x", "ctrl+u")
        await user.paste(str(tmp_path / "audit.md"))
        await user.press("enter")
    assert "Dismissed: As printed" in (tmp_path / "audit.md").read_text()
    assert "As printed." in next((home / "cards").glob("*.yaml")).read_text()
    async with using(replay(session)) as user:
        await user.press("G")
        assert "Audit: 1 error; 1 dismissed" in user.words("schema")
        await user.press("R")
        assert "related to their own ancestor" in user.screen and "Run again" not in user.screen


async def test_validating_again_reads_the_file_as_it_is_now(graph):
    shapes = graph(SHAPES, "shapes.ttl")
    async with using(workbench(graph(SHIPS))) as user:
        await user.go("schema")
        await user.press("U")
        await user.paste(str(shapes))
        await user.press("enter")
        await user.sees("Needs at least 1 value")
        await user.press("x", "ctrl+u")
        await user.paste(str(shapes))
        await user.press("enter")
        assert "Replace" not in user.screen and SHAPES in shapes.read_text()
        graph(SHIPS.replace('"two"', "2") + ':b rdfs:label "Brant" .')
        await user.press("escape", "r")
        await user.sees("Conforms")


async def test_comparing_in_the_app(graph):
    old = graph(BOATS.replace('"punt"@en', '"[bold]scow"@en'), "old.ttl")
    async with using(workbench(graph(BOATS))) as user:
        await user.go("schema")
        await user.press("Y")
        await user.paste("nowhere.ttl")
        await user.press("enter")
        await user.sees("is not a file")
        await user.press("escape", "Y", "ctrl+u")
        await user.paste(str(old))
        await user.press("enter")
        await user.sees('"[bold]scow"@en → "punt"@en')
        await user.press("down", "i")
        assert ":punt" in user.editor.text


def test_schema_lists_the_audit_s_findings(cli, as_json, graph, oxigraph):
    def listed(*arguments):
        return [(found["code"], found["message"]) for found in as_json(*arguments)["findings"]]

    file = graph(FAULTY_BOATS)
    assert len(listed("schema", "-s", file)) == 2
    cli("audit", "-s", file, "--dismiss", "stray-space", "--reason", "As printed.")
    assert listed("schema", "-s", file) == listed("audit", "-s", file) != []
    assert listed("schema", "-s", file, "--no-audit") == []
    url = oxigraph(file)
    assert as_json("schema", "-s", url)["audited"] is False
    assert listed("schema", "-s", url, "--audit") == listed("audit", "-s", url) != []


def test_the_python_methods_and_their_session(cli, graph, tmp_path):
    session = tmp_path / "session.jsonl"
    with triplescope.open(graph(FAULTY_BOATS + SHIPS)) as workspace:
        assert "stray-space" in [found.code for found in workspace.audit(session=session).findings]
        assert not workspace.validate(graph(SHAPES, "shapes.ttl"), session=session).conforms
        assert workspace.compare(graph(BOATS + SHIPS, "old.ttl"), session=session).added == 2
        assert workspace.compare(tmp_path / "old.ttl", namespace=":punt").added == 1
        with pytest.raises(triplescope.BadInput, match="blank nodes"):
            workspace.compare(graph(":a :p [] .", "old.ttl"), patch=True)
    told = cli("replay", session, "--print").out
    assert "Audit of" in told and "does not conform" in told and "+2 and -0 triples" in told


def test_a_tool_reads_only_what_the_user_offers(cli, graph, tmp_path):
    (tmp_path / "data").mkdir()
    file, outside = graph(SHIPS, "data/ships.ttl"), graph(SHAPES, "private.ttl")
    graph(SHAPES, "data/shapes.ttl"), graph(SHIPS + ":c :masts 1 .", "data/old.ttl")

    def call(name, **arguments):
        ran = cli("tool", name, json.dumps(arguments), "-s", file)
        return ran.out + ran.err

    assert "[mixed-datatypes]" in call("audit")
    assert "2 results" in call("validate", shapes="shapes.ttl")
    assert "2 results" in call("validate", shapes=PREFIXES + NAMESPACES + SHAPES)
    assert "+0 and -1 triples" in call("compare", old="old.ttl")
    assert "the same triples" in call("compare", old="old.ttl", namespace=":a")
    for name in (str(outside), "../private.ttl", "HEAD:../private.ttl"):
        assert "nor a file in the graph's own folder" in call("compare", old=name)
    assert "nor a file in the graph's own folder" in call("validate", shapes=str(outside))


async def test_the_editor_opens_at_the_line_and_the_report_is_made_again(graph, tmp_path, monkeypatch):
    file = graph(FAULTY_BOATS + '\n:ketch skos:note "Two masts. " .', "my $boats.ttl")
    editor = tmp_path / "editor.sh"
    editor.write_text('sed "${1#+}s/yawl /yawl/" "$2" > "$0.new" && cp "$0.new" "$2"')
    monkeypatch.setenv("VISUAL", f"sh {editor}")
    monkeypatch.setattr(App, "suspend", lambda app: nullcontext())
    async with using(workbench(file)) as user:
        await user.go("schema")
        await user.press("u")
        await user.sees("my $boats.ttl:")
        await user.press("end", "up", "up", "e")
        assert "1 error" in user.screen and "1 warning" not in user.screen
        # The cursor is on the next finding, and the panes have the file as it is now.
        await user.press("down", "enter")
        node = user.state.visit.node
        values = {value.term.value for group in node.groups for value in group.values}
        assert (node.term.value, "yawl" in values, "Partial" in user.screen) == (EX + "ketch", True, False)
