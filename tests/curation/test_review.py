"""Choosing among the fixes, and finding a link's line, in every front end."""

import json
import re
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from msgspec.structs import replace
from textual.app import App

import triplescope
from tests.conftest import EX
from tests.support.driving import NARROW, replay, using, workbench
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.audit.review import as_typed, typed_value, value_pairs
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import XSD

FLEET = """
:auk a :Ship ; rdfs:label "Auk "@en ; skos:altLabel "" ;
    :built "1950-13-01"^^xsd:date .
:coot a :Ship ; rdfs:label " Coot"@en ; :built "1960-01-01"^^xsd:date .
:dove a :Ship ; rdfs:label "Dvoe "@en ; :built "1970-01-01"^^xsd:date .
"""


@pytest.fixture
def fleet(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return graph(FLEET, "fleet.ttl")


def applied(file, patch):
    before = file.read_text()
    subprocess.run(["git", "apply"], input=patch, check=True, cwd=file.parent)
    after = file.read_text()
    file.write_text(before)
    return after[after.index("\n:auk") :].rstrip() + "\n"


def ids(report):
    return {
        case["value"]["value"]: case["id"]
        for finding in report["findings"]
        for case in finding["cases"]
        if case["id"]
    }


def test_the_command_python_and_the_tool_take_the_same_choices(cli, as_json, fleet):
    named = ids(as_json("audit", "-s", fleet))
    listed = cli("audit", "-s", fleet, "--format", "fixes").out
    assert re.search(
        rf'{named[" Coot"]} .* fleet.ttl:\d+\n    - .* " Coot"@en\n    \+ .* "Coot"@en\n', listed
    )
    skip, values = (
        ["empty-value", named[" Coot"]],
        {named["Dvoe "]: "Dove", named["1950-13-01"]: "1950-01-13"},
    )
    pairs = [f"{name}={value}" for name, value in values.items()]
    right = FLEET.replace("Auk ", "Auk").replace("Dvoe ", "Dove").replace("13-01", "01-13")
    options = [f"--skip={name}" for name in skip] + [f"--value={pair}" for pair in pairs]
    assert cli("audit", "-s", fleet, "-o", "fixes.patch", *options).status == 0
    assert applied(fleet, Path("fixes.patch").read_bytes()) == right
    with triplescope.open(fleet) as workspace:
        assert applied(fleet, workspace.audit(patch=True, skip=skip, values=values).patch) == right
        only = workspace.audit(patch=True, only="empty-value").patch
        assert applied(fleet, only) == FLEET.replace(' skos:altLabel "" ;', "")
        with pytest.raises(BadInput, match="neither a check's code nor"):
            workspace.audit(skip="stray-spice")
    told = cli("tool", "fixes", json.dumps({"skip": skip, "values": pairs, "patch": True}), "-s", fleet).out
    assert applied(fleet, told.encode()) == right
    assert named[" Coot"] in cli("tool", "fixes", "{}", "-s", fleet).out


async def test_fixes_are_reviewed_in_the_app_and_end_in_a_patch(fleet, tmp_path, monkeypatch):
    async def to_row(text):
        rows = user.app.screen.list
        await user.press("home")
        for _ in rows.rows:
            if text in "".join(span.text for span in rows.row.spans):
                return
            await user.press("down")
        raise AssertionError(user.screen)

    async def type_value(text):
        await user.press("t", "ctrl+u")
        await user.paste(text)
        await user.press("enter")

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    async with using(app := workbench(fleet), NARROW) as user:
        await user.go("schema")
        await user.press("u")
        await user.sees("1950-13-01")
        await to_row("1950-13-01")
        await type_value("soon")
        assert "not a valid xsd:date" in user.screen
        await user.press("escape")
        await type_value("1950-01-13")
        await user.sees("5 of 5 fixes accepted")
        await to_row("[stray-space]")
        await user.press("s")
        await to_row("Auk")
        await to_row("Dvoe")
        await type_value("Dove")
        await to_row("Coot")
        await user.press("a")
        await user.sees("4 of 5 fixes accepted")
        await user.press("p")
        await user.sees("exactly the intended triples")
        await user.press("x", "enter")
        await user.sees("To apply it: git -C")
        await user.press("escape")
        await to_row("Coot")
        await user.press("o")
        assert (user.focus, user.state.visit.term.value) == ("paths", EX + "coot")
    right = FLEET.replace(" Coot", "Coot").replace("Dvoe ", "Dove").replace("13-01", "01-13")
    assert applied(fleet, Path("fixes.patch").read_bytes()) == right.replace(' skos:altLabel "" ;', "")
    async with using(replay(app.controller.path)) as user:
        await user.press("G", "R", "f")
        await user.sees("4 of 5 fixes accepted")
        await user.press("p")
        await user.sees('+:dove a :Ship ; rdfs:label "Dove"@en')


@pytest.mark.parametrize(
    ("old", "text", "new"),
    [
        (literal("a", "", "de"), "b", literal("b", "", "de")),
        (literal("a", "", "de"), '"b \\"c\\"\\n"@fr', literal('b "c"\n', "", "fr")),
        (literal("x", XSD + "date"), '"1950"^^xsd:gYear', literal("1950", XSD + "gYear")),
        (literal("a"), f"<{EX}b>", iri(EX + "b")),
        (literal("a"), "ex:b", literal("ex:b")),
        (iri(EX + "a"), "ex:b", iri(EX + "b")),
    ],
)
def test_a_typed_value_is_read_and_offered_again_as_it_was_meant(old, text, new):
    prefixes = Prefixes({"ex": EX, "xsd": XSD})
    case = Offender(iri(EX + "s"), iri(EX + "p"), old, id="1")
    assert typed_value(case, text, prefixes) == new
    fixed = Offender(case.subject, case.property, old, other=new, fix="value", id="1")
    assert typed_value(fixed, as_typed(fixed, prefixes), prefixes) == new


def test_a_value_that_has_no_place_is_refused():
    link = Offender(iri(EX + "s"), iri(EX + "p"), iri(EX + "o"), id="1")
    for case in (replace(link, fix="inverse"), replace(link, id=""), replace(link, value=Term("bnode", "b"))):
        with pytest.raises(BadInput, match="no value to replace"):
            typed_value(case, f"<{EX}b>", Prefixes({}))
    assert value_pairs(["1=a=b"]) == {"1": "a=b"}
    with pytest.raises(BadInput, match="“Dove” names no case"):
        value_pairs(["1=Auk", "Dove"])


LINKED = """
:auk rdfs:label "Auk" ;
    :spare [ :length 9 ; :name 'keel' ] ;
    :part [ :name "mast" ;
            :length 9 ] ,
        [ :name "keel" ;
          :length 9 ] .
:fleet :has :coot ,
    :auk .
[] :about :auk .
"""


def line_of(file, words):
    return next(n for n, line in enumerate(file.read_text().splitlines(), 1) if words in line)


def test_each_link_of_a_node_has_its_line(cli, graph, oxigraph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = graph(LINKED)
    with triplescope.open(file) as workspace:
        groups = {group.property.removeprefix(EX): group.values for group in workspace.locate(":auk").groups}
    for part in groups["part"]:
        length, name = (group.values[0] for group in part.groups)
        line = line_of(file, f'"{name.term.value}"')
        assert (part.line, name.line, length.line) == (line, line, line + 1)
    assert groups["has"][0].line == line_of(file, "    :auk .")
    assert groups["about"][0].line == line_of(file, ":about")
    place = f'"Auk"  graph.ttl:{line_of(file, "Auk")}'
    assert place in cli("paths", ":auk", "--lines", "-s", file).out
    assert place in cli("tool", "locate", '{"entity": "Auk"}', "-s", file).out
    assert "has no files" in cli("paths", EX + "auk", "--lines", "-s", oxigraph(file)).err


async def test_the_editor_opens_at_a_link_in_paths(graph, tmp_path, monkeypatch):
    file, editor = graph(LINKED), tmp_path / "editor.sh"
    editor.write_text('sed "${1#+}s/Auk/Great auk/" "$2" > "$0.new" && cp "$0.new" "$2"')
    monkeypatch.setenv("VISUAL", f"sh {editor}")
    monkeypatch.setattr(App, "suspend", lambda app: nullcontext())
    async with using(app := workbench(file)) as user:
        await user.search("Auk")
        await user.press("enter")
        await user.go("paths")
        await user.press("e")
        await user.sees("Great auk")
    async with using(replay(app.controller.path)) as user:
        await user.press("G")
        assert re.search(rf"Great auk (graph.ttl)?:{line_of(file, 'Great')}", user.words("paths"))
