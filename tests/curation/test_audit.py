import csv
import io
import json
import re

import pyoxigraph as ox
import pytest

from tests.conftest import EX, ROOT
from tests.curation.conftest import BOATS, FAULTY_BOATS, SHAPES
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.curation.audit import operation
from triplescope.grounding.curation.audit.context import Clause
from triplescope.grounding.curation.audit.operation import CHECKS, audit
from triplescope.grounding.sources import local


def each(template, count, start=0):
    return " ".join(template.replace("#", str(n)) for n in range(start, count))


def concept(name, more=""):
    return f':{name} a skos:Concept ; skos:prefLabel "{name}"@en, "{name} auf Deutsch"@de ; {more} .\n'


def term(name, more="", kind="Class"):
    return f':{name} a owl:{kind} ; rdfs:label "{name}" ; skos:definition "What {name} is." ; {more} .\n'


THESAURUS = (
    ':scheme a skos:ConceptScheme ; dct:title "All" ; skos:hasTopConcept :top .\n'
    + concept(
        "top", "skos:inScheme :scheme ; skos:narrower :mid, " + ", ".join(f":leaf{n}" for n in range(20))
    )
    + concept("mid", "skos:broader :top ; skos:inScheme :scheme")
    + each(concept("leaf#", "skos:broader :top ; skos:inScheme :scheme"), 20)
)
ONTOLOGY = (
    '<http://e.example/> a owl:Ontology ; dct:title "T" ; dct:description "D" ; dct:license <http://l.example/a> .\n'
    + "".join(term(name) for name in ("Plant", "Animal", "Rock", "Tool"))
    + term("eats", "rdfs:domain :Animal ; rdfs:range :Plant", "ObjectProperty")
    + ":Plant owl:disjointWith :Animal . :cow a :Animal ; :eats :grass . :grass a :Plant ."
)
DATA = each(
    ':p# a :Person ; rdfs:label "Person #" ; :town "Trondheim" ; :age 3# ; :surname "S#" ; '
    'dct:identifier "id#" ; :knows :p0 ; :homepage <http://elsewhere.example/#> .',
    60,
)


def person(name, **changes):
    values = {"rdfs:label": f'"Someone called {name}"', ":town": '"Trondheim"', ":age": "7", ":knows": ":p0"}
    values |= {
        ":surname": f'"{name}"',
        "dct:identifier": f'"{name}"',
        ":homepage": f"<http://elsewhere.example/{name}>",
    }
    values |= {{"label": "rdfs:label", "id": "dct:identifier"}.get(k, f":{k}"): v for k, v in changes.items()}
    return f":{name} a :Person ; {' ; '.join(f'{k} {v}' for k, v in values.items() if v)} .\n"


# For each sound graph: the code, what is added to break it, and who must be named.
FAULTS = {
    "thesaurus": (
        THESAURUS,
        [
            ("multiple-labels", ':leaf1 skos:prefLabel "other"@en .', "leaf1"),
            ("label-clash", ':leaf2 skos:altLabel "leaf2"@en .', "leaf2"),
            ("related-to-ancestor", ":leaf3 skos:related :top . :top skos:related :leaf3 .", "leaf3 top"),
            ("hierarchy-cycle", concept("x", "skos:broader :y ; skos:narrower :y") + concept("y", "skos:broader :x ; skos:narrower :x"), "x y"),
            ("mapping-clash", ":leaf4 skos:exactMatch <http://o.example/a> ; skos:broadMatch <http://o.example/a> .", "leaf4"),
            ("mapping-within-scheme", ":leaf5 skos:closeMatch :leaf6 .", "leaf5"),
            ("orphan-concept", concept("alone"), "alone"),
            ("missing-inverse", ":leaf7 skos:broader :leaf8 .", "leaf7"),
            ("redundant-parent", ":leaf9 skos:broader :mid . :mid skos:narrower :leaf9 .", "leaf7 leaf9"),
            ("language-gap", ':mute a skos:Concept ; skos:prefLabel "mute"@en ; skos:topConceptOf :scheme .', "mute"),
            ("scheme-without-top", ":bare a skos:ConceptScheme .", "bare"),
            ("missing-label", ":code skos:inScheme :scheme .", "bare code"),
            ("top-concept-with-parent", ":scheme skos:hasTopConcept :leaf10 .", "leaf10"),
            ("misspelt-term", ':leaf11 skos:altlabel "eleven"@en .', "leaf11"),
            ("unplaced-concept", concept("root", "skos:narrower :twig") + concept("twig", "skos:broader :root"), "root"),
            ("not-a-concept", ':leaf12 skos:related :pot . :pot skos:related :leaf12 ; rdfs:comment "A pot." .', "leaf12 pot"),
            ("missing-language-tag", ':leaf13 skos:prefLabel "thirteen" .', "leaf13"),
            ("bad-language-tag", ':leaf14 skos:note "vierzehn"@german .', "leaf14"),
        ],
    ),
    "ontology": (
        ONTOLOGY,
        [
            ("missing-label", ':Nameless a owl:Class ; skos:definition "It has no name." .', "Nameless"),
            ("missing-definition", ':Vague a owl:Class ; rdfs:label "vague" .', "Vague"),
            ("duplicate-label", ':Stone a owl:Class ; rdfs:label "Rock" ; skos:definition "A stone." .', "Rock Stone"),
            ("duplicate-definition", ':Kit a owl:Class ; rdfs:label "kit" ; skos:definition "What Tool is." .', "Kit Tool"),
            ("multiple-term-labels", term("Tree", 'rdfs:label "woody plant"'), "Tree"),
            ("multiple-definitions", term("Herb", 'skos:definition "Not woody."'), "Herb"),
            ("deprecated-term-used", term("Beast", "owl:deprecated true") + term("Ox", "rdfs:subClassOf :Beast"), "Ox"),
            ("replaced-but-current", term("Old", "obo:IAO_0100001 :Tool"), "Old"),
            ("conflicting-kinds", ":euglena a :Plant, :Animal .", "euglena"),
            ("unsatisfiable-class", term("Coral", "rdfs:subClassOf :Plant, :Animal"), "Coral"),
            ("broken-domain", ":flint a :Rock ; :eats :grass .", "flint"),
            ("broken-range", ":goat a :Animal ; :eats :flint .", "goat"),
            ("not-functional", term("mother", "a owl:FunctionalProperty", "ObjectProperty") + ":calf :mother :cow, :goat .", "calf"),
            ("missing-metadata", ":second a owl:Ontology .", "second"),
            ("padded-text", ':Plant rdfs:comment "It grows. " .', "Plant"),
            ("shared-synonym", ':Animal <http://www.geneontology.org/formats/oboInOwl#hasExactSynonym> "Plant" .', "Animal"),
        ],
    ),
    "data": (
        DATA,
        [
            ("ill-formed-literal", person("a", age='"old"^^xsd:integer'), "a"),
            ("mixed-datatypes", person("b", age='"41"'), "b"),
            ("stray-space", person("c", surname='"Holm "'), "c"),
            ("near-duplicate-values", person("d", town='"Trondhiem"'), "d"),
            ("dangling-links", person("e", knows=":p999"), "e"),
            ("near-duplicate-terms", ':p1 :surnme "Lund" .', "p1"),
            ("near-duplicate-entities", person("f", label='"Åse Berg"', id='"f"', surname='"Berg"') + person("g", homepage="<http://elsewhere.example/f>", label='"Berg, Ase"', surname='"Berg"'), "f g"),
            ("duplicate-identifier", person("h", id='"id7"'), "h p7"),
            ("empty-value", person("i", surname='""'), "i"),
            ("empty-node", person("blank") + " :blank :outline [] .", "blank"),
            ("garbled-text", person("j", surname='"BjÃ¸rk"'), "j"),
            ("missing-value", person("k", town=""), "k"),
            ("repeated-value", ":p2 :age 99 .", "p2"),
            ("placeholder-value", person("l", surname='"N/A"'), "l"),
            ("outlying-value", person("m", age="3500000"), "m"),
            ("pasted-value", each(':q# a :Ship ; :hull "H#0" .', 50) + each(':r# a :Ship ; :hull "H777" .', 4), "r0 r1 r2 r3"),
            ("broken-pattern", ':q50 a :Ship ; :hull "500/H" .', "q50"),
            ("end-before-start", ':trip :startDate "2020-05-06"^^xsd:date ; :endDate "2020-05-01"^^xsd:date .', "trip"),
            ("bad-coordinate", ":pier :latitude 163.4 ; :longitude 10.4 .", "pier"),
        ],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
async def test_a_sound_graph_has_no_finding(name, graph, graph_of):
    assert (await audit(await graph_of(graph(FAULTS[name][0])))).findings == []


@pytest.mark.parametrize("name", FAULTS)
async def test_each_fault_is_found_and_its_query_lists_the_offenders(name, graph, graph_of):
    sound, faults = FAULTS[name]
    opened = await graph_of(graph(sound + "\n".join(text for _, text, _ in faults)))
    report = await audit(opened)
    found = {finding.code: finding for finding in report.findings}
    assert {code: sorted(one.examples) for code, one in found.items()} == {
        code: [EX + one for one in names.split()] for code, _, names in faults
    }
    assert not report.gaps
    for finding in found.values():
        listed = {term.value for term in (await opened.source.run(finding.query)).column("s")}
        assert (listed, finding.count, finding.basis) == (set(finding.examples), len(listed), "exact")


@pytest.mark.parametrize("name", FAULTS)
async def test_a_large_file_gets_the_same_findings_without_a_store(
    name, graph, graph_of, monkeypatch, tmp_path
):
    sound, faults = FAULTS[name]
    file = graph(sound + "\n".join(text for _, text, _ in faults))
    from_store = await audit(await graph_of(file))
    file.touch()  # Or the cache would answer.
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    from_columns = await audit(await graph_of(file))
    # Each reading labels the blank nodes anew.
    found = [re.sub(r"'bnode', value='\w+'", "", repr(one.findings)) for one in (from_columns, from_store)]
    assert (found[0], from_columns.labels) == (found[1], from_store.labels)
    assert not list((tmp_path / ".cache").rglob("store"))


async def test_blank_offenders_keep_their_owners_on_the_columns_and_on_the_store(
    graph, graph_of, monkeypatch
):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    for more in ("", ":b :says <<( :a :p 1 )>> ."):  # A triple term sends the audit to the store.
        (finding,) = (
            await audit(await graph_of(graph(f':a :part [ :size "x"^^xsd:int ] . {more}')))
        ).findings
        assert [(one.owner, one.subject.kind) for one in finding.offenders] == [(EX + "a", "bnode")]


async def test_an_audit_is_kept_until_a_file_changes(graph, graph_of, monkeypatch):
    file = graph(FAULTY_BOATS)
    first = await audit(await graph_of(file))
    again = await graph_of(file)
    with monkeypatch.context() as no_checks:
        no_checks.setattr(operation, "_guarded", None)
        assert await audit(again) == first
    graph(BOATS)
    assert "has changed since it was read" in (await audit(again)).gaps[0]
    assert (len(first.findings), (await audit(await graph_of(file))).findings) == (2, [])


@pytest.mark.parametrize("is_large", [False, True])
async def test_a_blank_node_keeps_its_fix_in_a_second_audit(is_large, graph, graph_of, monkeypatch):
    if is_large:
        monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    file = graph(':a :part [ :name "Auk " ] .')
    reports = [await audit(await graph_of(file)) for _ in range(2)]
    assert [report.findings[0].offenders[0].fix for report in reports] == ["value", "value"]


def test_every_check_is_tested_and_in_the_docs():
    tested = {code for _, faults in FAULTS.values() for code, _, _ in faults}
    assert {check.code for check in CHECKS} - tested == {"bad-iri"}
    page = (ROOT / "docs/audit.md").read_text(encoding="utf-8")
    assert [check.code for check in CHECKS if f"`{check.code}`" not in page] == []


def test_a_bad_iri_that_was_kept_is_a_finding(as_json, graph):
    found = as_json("audit", "-s", graph(":a :page <http://o.example/a b> ."), "--lenient")["findings"]
    assert [(one["code"], one["examples"]) for one in found] == [("bad-iri", [EX + "a"])]


@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso"], indirect=True)
def test_an_endpoint_gets_the_findings_of_its_file(engine, as_json, graph):
    file = graph(FAULTY_BOATS)
    url = engine(file.read_text())
    ours, theirs = (as_json("audit", "-s", source) for source in (file, url))
    assert [(f["code"], f["examples"]) for f in theirs["findings"]] == [
        (f["code"], f["examples"]) for f in ours["findings"]
    ]
    assert theirs["gaps"] == []


def test_fail_on_and_a_baseline_make_a_gate(cli, as_json, graph, tmp_path):
    file, baseline = graph(FAULTY_BOATS), tmp_path / "known.json"
    assert cli("audit", "-s", file, "-o", baseline).status == 0
    assert cli("audit", "-s", file, "--fail-on", "error").status == 1
    assert "nothing new" in cli("audit", "-s", file, "--baseline", baseline, "--fail-on", "warning").out
    later = graph(FAULTY_BOATS + ':boat skos:altLabel " craft"@en .')
    found = as_json("audit", "-s", later, "--baseline", baseline, "--fail-on", "warning")
    assert [(one["code"], one["examples"]) for one in found["findings"]] == [("stray-space", [EX + "boat"])]
    assert found["status"] == 1
    assert cli("audit", "-s", later, "--baseline", baseline, "--fail-on", "error").status == 0


def test_a_baseline_of_version_1_opens(cli, graph):
    ran = cli("audit", "-s", graph(FAULTY_BOATS), "--baseline", ROOT / "tests/formats/audit-1.json")
    assert "nothing new; 2 cases in the baseline" in ran.out


def test_the_card_keeps_a_dismissal_through_its_remaking(cli, as_json, graph):
    file = graph(FAULTY_BOATS)
    assert "needs its reason" in cli("audit", "-s", file, "--dismiss", "stray-space").err
    cli("audit", "-s", file, "--dismiss", "stray-space", "--reason", "It is so in the source.")
    assert cli("card", "make", "-s", file).status == 0
    found = as_json("audit", "-s", file)
    assert [one["code"] for one in found["findings"]] == ["related-to-ancestor"]
    assert [(one["code"], one["reason"]) for one in found["dismissed"]] == [
        ("stray-space", "It is so in the source.")
    ]
    assert len(as_json("audit", "-s", file, "--restore", "stray-space")["findings"]) == 2


def test_the_fixes_mend_the_graph_and_are_never_run(cli, as_json, graph, tmp_path):
    faults = ':ketch skos:altLabel "yawl "@en ; skos:altlabel "dandy"@en ; skos:broader :sail .'
    file = graph(BOATS + faults + ':sail a skos:Concept ; skos:prefLabel "sail"@en, "Segel"@de .')
    before = file.read_bytes()
    cli("audit", "-s", file, "-o", tmp_path / "fixes.ru")
    assert file.read_bytes() == before
    store = ox.Store()
    store.load(path=file)
    store.update((tmp_path / "fixes.ru").read_text())
    assert len(store) == len(list(ox.parse(path=file))) + 1
    store.dump(tmp_path / "fixed.nq", ox.RdfFormat.N_QUADS)
    assert as_json("audit", "-s", tmp_path / "fixed.nq")["findings"] == []


def test_a_curator_s_own_check(cli, as_json, graph, tmp_path):
    check = tmp_path / "no-parent.rq"
    check.write_bytes(
        "\ufeff# severity: error\r\n# title: No parent\r\n"
        "SELECT ?s { ?s a skos:Concept FILTER NOT EXISTS { ?s skos:broader [] } }".encode()
    )
    [found] = as_json("audit", "-s", graph(BOATS), "--check", check)["findings"]
    assert (found["code"], found["severity"], found["examples"]) == ("no-parent", "error", [EX + "boat"])
    for text, said in (
        ("SELECT ?s {\n\n ?s a }", "line 3"),
        ("\nASK {}", "line 2"),
        ("# severity: grave\nSELECT * {}", "line 1"),
        ("DELETE WHERE { ?s ?p ?o }", "no-parent.rq"),
    ):
        check.write_text(text)
        ran = cli("audit", "-s", graph(BOATS), "--check", check)
        assert (ran.status, said in ran.err) == (2, True), ran.err


def test_a_graph_s_text_stays_text_in_every_export(cli, graph, tmp_path):
    file = graph(':a rdfs:label "=cmd() <script>x</script> [a](http://b) | *c* " .')
    for name in ("a.html", "a.md", "a.csv", "a.json"):
        assert cli("audit", "-s", file, "-o", tmp_path / name).status == 0
    assert "&lt;script&gt;x" in (page := (tmp_path / "a.html").read_text()) and "<script>x" not in page
    assert "[a](http" not in (text := (tmp_path / "a.md").read_text()) and "\\| \\*c\\*" in text
    [row] = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text(encoding="utf-8-sig")))
    assert (row["subject"], row["value"][:7]) == (EX + "a", "'=cmd()")
    assert json.loads((tmp_path / "a.json").read_text())["findings"][0]["code"] == "stray-space"
    assert cli("audit", "-s", file, "-o", file, "--format", "csv", "--force").status == 2


def test_a_check_that_was_not_made_is_no_pass(cli, as_json, graph, tmp_path):
    file = graph(
        ':a :due "2001-02-03"^^xsd:date ; :page :home . :b :due "2001-02-03T00:00:00Z"^^xsd:dateTime .'
    )
    check = tmp_path / "late.rq"
    for test, status, cases in (
        ("?due > NOW()", 4, []),
        ("?due < NOW()", 4, [EX + "b"]),
        ("YEAR(?deu) < 2020", 4, []),
        ("YEAR(?due) > 2020", 0, []),
    ):
        check.write_text(f"SELECT ?s {{ ?s :due ?due FILTER({test}) }}")
        found = as_json("audit", "-s", file, "--check", check, "--fail-on", "error")
        assert [one for f in found["findings"] if f["code"] == "late" for one in f["examples"]] == cases
        assert (found["status"], "Not checked: late" in "".join(found["gaps"])) == (status, status == 4), test
    ran = cli("audit", "-s", graph("", "empty.ttl"), "--fail-on", "hint")
    assert (ran.status, "the graph is empty" in ran.out) == (4, True)


def named_by_code(report):
    return {one.code: sorted(name.removeprefix(EX) for name in one.examples) for one in report.findings}


async def test_skos_xl_labels_are_audited_like_plain_ones(graph, graph_of):
    faults = ':leaf1 skos:prefLabel "other"@en . :leaf2 skos:altLabel "leaf2"@en . :leaf3 skos:hiddenLabel "x"@en .'
    faults += ':mute a skos:Concept ; skos:prefLabel "mid"@en ; skos:topConceptOf :scheme .'
    plain = THESAURUS + faults
    nodes = "@prefix xl: <http://www.w3.org/2008/05/skos-xl#> ." + re.sub(
        r'skos:(\w+Label) ("[^"]*"@en)(?:, ("[^"]*"@de))?',
        lambda m: " ; ".join(
            f"xl:{m[1]} [ a xl:Label ; xl:literalForm {text} ]" for text in m.groups()[1:] if text
        ),
        plain,
    )
    right = {"multiple-labels": ["leaf1"], "label-clash": ["leaf2"], "language-gap": ["mute"]}
    right["duplicate-label"] = ["mid", "mute"]
    for text in (plain, nodes):
        assert named_by_code(await audit(await graph_of(graph(text)))) == right
    nodes += ':leaf4 skos:prefLabel "leaf4"@en . :leaf5 skos:hiddenLabel "leaf5"@en .'
    nodes += ':leaf6 xl:altLabel :both . :both a xl:Label ; xl:literalForm "six"@en, "sechs"@de .'
    report = await audit(await graph_of(graph(nodes)))
    found = named_by_code(report)
    assert (found["multiple-labels"], found["not-functional"]) == (["leaf1"], ["both"])
    [clash] = [one for one in report.findings if one.code == "label-clash"]
    assert {one.subject.value: one.fix for one in clash.offenders} == {
        EX + "leaf2": "",
        EX + "leaf5": "remove",
    }


@pytest.mark.parametrize(
    "axiom",
    [
        ":Tool owl:disjointWith :Rock .",
        "[] a owl:AllDisjointClasses ; owl:members (:Plant :Tool :Rock) .",
        "[] owl:disjointUnionOf (:Plant :Tool :Rock) .",
    ],
)
async def test_a_group_of_disjoint_classes_is_audited_like_its_pairs(axiom, graph, graph_of):
    others = "[] a owl:AllDisjointClasses ; owl:members (:Animal :Cloud) . [] owl:members (:Animal :Tool) ."
    faults = term("Axe", "rdfs:subClassOf :Tool, :Rock") + ":flint a :Tool, :Rock . :mule a :Animal, :Tool ."
    report = await audit(await graph_of(graph(ONTOLOGY + term("Cloud") + axiom + others + faults)))
    assert named_by_code(report) == {"unsatisfiable-class": ["Axe"], "conflicting-kinds": ["flint"]}


def test_no_verdict_rests_on_an_old_copy_or_an_old_schema(cli, as_json, serve, graph):
    sound = graph(BOATS).read_text()
    replies = [Response(sound + SHAPES)]
    url = serve(lambda request: replies[-1]).url + "/boats.ttl"
    assert cli("audit", "-s", url).status == 0
    replies.append(Response(status=404))
    for command in (
        ("audit", "-s", url),
        ("compare", graph(BOATS + SHAPES), url),
        ("compare", url, graph(BOATS + SHAPES)),
        ("validate", "-s", graph(BOATS + SHAPES), "--shapes", url),
    ):
        found = as_json(*command)
        assert (found["status"], "downloaded before" in found["gaps"][-1]) == (4, True)
    versions = [oxigraph_behind(sound)]
    url = serve(lambda request: versions[-1](request)).url
    assert as_json("audit", "-s", url)["findings"] == []
    versions.append(oxigraph_behind(sound + ':punt skos:altlabel "skiff"@en .'))
    assert "[misspelt-term]" in cli("tool", "audit", "{}", "-s", url).out
    assert [one["code"] for one in as_json("audit", "-s", url)["findings"]] == ["misspelt-term"]


def test_no_verdict_covers_what_lenient_reading_skipped(cli, graph):
    shapes = ":S sh:targetClass skos:Concept ; sh:property [ sh:path skos:prefLabel ; sh:minCount 1 ] .\n"
    sound, broken = graph(BOATS + shapes), graph(BOATS + shapes + ":yawl a a a .\n", "broken.ttl")
    assert cli("compare", sound, sound, "--lenient").status == 0
    for command in (
        ("audit", "-s", broken),
        ("validate", "-s", broken, "--shapes", sound),
        ("validate", "-s", sound, "--shapes", broken),
        ("compare", broken, sound),
        ("compare", sound, broken),
    ):
        ran = cli(*command, "--lenient")
        assert ran.status == 4, command
        assert "Not checked: 1 bad statement of " in ran.out and "broken.ttl (line" in ran.out


def test_two_terms_that_read_alike_in_many_languages_are_one_case_each(as_json, graph):
    texts = 'skos:prefLabel "Hadeano"@es-a ; skos:definition "Old"@en, "Alt"@de, "Vieux"@fr, "#"@it'
    report = as_json("audit", "-s", graph(each(f":c# a skos:Concept ; {texts} .", 2)), "--lenient")
    cases = {
        finding["code"]: [(case["value"]["value"], case["note"]) for case in finding["cases"]]
        for finding in report["findings"]
        if finding["code"].startswith("duplicate")
    }
    assert not report.get("gaps")
    assert cases == {
        "duplicate-label": [("Hadeano", "like")] * 2,
        "duplicate-definition": [("Old", "in other languages too, like")] * 2,
    }


def test_a_misspelt_term_is_named_and_looked_for_in_sister_vocabularies(cli, graph):
    said = cli("audit", "-s", graph(':hex a owl:Datatype . :b a owl:Datatype ; skos:versionInfo "1" .')).out
    assert "does not have: 2 resources (owl:Datatype, skos:versionInfo)" in said
    assert "perhaps rdfs:Datatype" in said
    assert "perhaps owl:versionInfo" in said


def test_a_refused_query_of_ours_blames_no_file_and_shows_in_the_overview(cli, graph, monkeypatch):
    async def broken(scan):
        return [Clause("?s ?p")]

    monkeypatch.setattr(operation, "CHECKS", [CHECKS[0]._replace(code="broken", clauses=broken)])
    said = " ".join(cli("schema", "--overview", "-s", graph(BOATS + ":broken :p 1 .")).out.split())
    assert "Not checked: broken. The source refused a query that Triplescope wrote." in said
    assert "not all was checked" in said
    assert "Syntax" not in said
    assert "found no fault" not in said


@pytest.mark.parametrize("is_large", [False, True])
async def test_only_a_blank_node_that_says_nothing_is_empty(is_large, graph, graph_of, monkeypatch):
    if is_large:
        monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    text = """
        :lost :outline [] . :deep :site [ :outline [] ] .
        :drawn :outline [ :points 3 ] . :typed :outline [ a :Polygon ] .
        :twin :mother _:one . :other :mother _:one .
        :Boat rdfs:subClassOf [], [ owl:onProperty :outline ; owl:someValuesFrom [] ] ; :parts ( [] ) .
    """
    findings = (await audit(await graph_of(graph(text)))).findings
    (finding,) = (one for one in findings if one.code == "empty-node")
    assert {one.owner or one.subject.value for one in finding.offenders} == {EX + "lost", EX + "deep"}
