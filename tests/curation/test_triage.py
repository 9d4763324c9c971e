"""Grouping a finding's cases, dismissing a group, the order of findings, and comparing with close peers."""

import json

import triplescope
from tests.conftest import EX
from tests.support.driving import NARROW, using, workbench
from triplescope.grounding.curation.audit.operation import audit
from triplescope.grounding.curation.model import KEPT_IN_GROUP


def library(books):
    return "".join(f':b{n} a :Book, :Thing ; :shelfmark "S{n} " .\n' for n in range(books)) + (
        ':ann a :Person, :Thing ; :nick "Ann " . :bo a :Person, :Thing ; :nick "Bo " . :odd :shelfmark "S " .'
    )


async def test_every_group_keeps_cases_and_slips_come_before_habits(graph, graph_of):
    report = await audit(await graph_of(graph(library(KEPT_IN_GROUP + 20) + ':ann :motto "" .')))
    assert [one.code for one in report.findings] == ["empty-value", "stray-space", "missing-value"]
    spaces = report.bounded().findings[1]
    groups = [(EX + "shelfmark", EX + "Book"), (EX + "nick", EX + "Person"), (EX + "shelfmark", "none")]
    assert [(one.property, one.class_iri) for one in spaces.groups] == groups
    assert [one.count for one in spaces.groups] == [KEPT_IN_GROUP + 20, 2, 1]
    assert [one.group for one in spaces.offenders[:3]] == groups


def test_a_group_is_dismissed_and_restored_in_each_front_end(cli, as_json, graph):
    file = graph(library(25))

    def left():
        return [one["count"] for one in as_json("audit", "-s", file)["findings"]]

    assert "  :nick on :Person: 2 cases\n    - " in cli("audit", "-s", file).out
    dismiss = ("audit", "-s", file, "--dismiss", "stray-space", "--reason", "Ask ann@e.example.")
    assert "Nothing has the class" in cli(*dismiss, "--class", ":Bok").err
    cli(*dismiss, "--property", ":shelfmark", "--class", ":Book")
    assert left() == [3]
    page = cli("card", "show", "-s", file, "--format", "html").out
    assert "short values: 3 resources" in page and "short values: 25 resources" in page
    assert "ann@e.example" not in page
    assert "not audited" in cli("card", "show", "-s", file, "--format", "html", "--no-audit").out
    cli(
        "tool",
        "dismiss_finding",
        json.dumps({"code": "stray-space", "reason": "Old.", "class": "none"}),
        "-s",
        file,
    )
    with triplescope.open(file) as workspace:
        assert workspace.audit().findings[0].count == 2
        workspace.restore("stray-space", class_name=":Book")
        workspace.dismiss("stray-space", "Nicknames.", property=":nick")
    assert left() == [25]


async def test_a_group_is_dismissed_in_the_app(graph):
    async with using(workbench(graph(library(40))), NARROW) as user:
        await user.press("u")
        await user.sees(":shelfmark on :Book: 40 cases")
        await user.press("down", "d")
        await user.paste("As printed.")
        await user.press("enter")
        await user.sees("1 warning; 1 dismissed")
        assert [one.count for one in (*user.state.audit.findings, *user.state.audit.dismissed)] == [3, 40]
        await user.press("end", "u")
        await user.sees("43 cases")


async def test_a_node_is_judged_among_those_of_its_category(graph, graph_of):
    def records(value=lambda n: n, label=lambda n: 'rdfs:label "Key" ;'):
        return "@prefix crm: <http://www.cidoc-crm.org/cidoc-crm/> ." + "".join(
            f":o{n} a :Object ; crm:P1_is_identified_by :key{n}, :mark{n} ; :page <http://p.example/{n}/> ."
            f"<http://p.example/{n}/> a :Page ."
            f":key{n} a crm:E42_Identifier ; {label(n)} crm:P2_has_type obo:key ; "
            f"crm:P190_has_symbolic_content {value(100 + n)} . :mark{n} a crm:E42_Identifier ; "
            f'crm:P2_has_type obo:mark ; crm:P190_has_symbolic_content "M{100 + n}" .\n'
            for n in range(25)
        )

    faulty = records(lambda n: '"101"' if n == 101 else n, lambda n: "" if n == 2 else 'rdfs:label "Key" ;')
    faulty += (
        ':spare a crm:E42_Identifier ; crm:P2_has_type obo:mark ; crm:P190_has_symbolic_content "M103" .'
    )
    faulty = faulty.replace(":page <http://p.example/4/>", ":page <http://p.example/4/x>")
    assert (await audit(await graph_of(graph(records())))).findings == []
    report = await audit(await graph_of(graph(faulty)))
    assert {one.code: sorted(name.removeprefix(EX) for name in one.examples) for one in report.findings} == {
        "mixed-datatypes": ["key1"],
        "missing-label": ["key2"],
        "near-duplicate-entities": ["mark3", "spare"],
        "dangling-links": ["o4"],
    }
