"""A patch is applied by git, and the files are compared with the right ones."""

import json
import random
import re
import subprocess
from pathlib import Path

import pyoxigraph as ox
import pytest

from tests.conftest import EX
from tests.curation.conftest import NAMESPACES
from triplescope.grounding.files.layout.model import Change, Wanted, edited
from triplescope.grounding.files.layout.turtle import Turtle
from triplescope.grounding.model.terms import iri, literal

SKOS = "http://www.w3.org/2004/02/skos/core#"
# «Before|after».
TURTLE = f"""@prefix : <{EX}> .
{NAMESPACES}
:boat a skos:Concept ;   # The top.
    skos:prefLabel 'boat'@en-GB ;
    skos:narrower :punt«|, :ketch» ;
    «dct:sujbect|dct:subject» :water, [ skos:altLabel "«wet |wet»"@en ] .
:punt a skos:Concept ;
    skos:prefLabel "« p|p»\\u00FCnt"@de ;
    «skos:altLabel ""@en ;
    |»skos:broader :boat .
:ketch skos:broader :boat ; skos:prefLabel "ketch"@en ;
    skos:altLabel «"ketch"@en, |»"yawl"@en« ;
    skos:hiddenLabel ""@en|» .
«[] skos:altLabel "" .
|»[] a owl:Axiom ; owl:annotatedSource :punt ; owl:annotatedProperty skos:prefLabel ;
    owl:annotatedTarget "« p|p»ünt"@de ."""
XML = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:skos="{SKOS}"
    xmlns:dct="http://purl.org/dc/terms/" xml:base="{EX}">
  <«skos:Concpet|skos:Concept» rdf:about="sloop" skos:prefLabel='«sloop |sloop»'>
    <!-- Café -->
    <«dct:sujbect|dct:subject»>«Fore &amp; é |Fore &amp; é»</«dct:sujbect|dct:subject»>
«    <skos:altLabel/>
|»    <skos:broader rdf:resource="yacht"/>
  </«skos:Concpet|skos:Concept»>
  <skos:Concept rdf:about="yacht">
    <skos:narrower rdf:resource="cutter"/>«|
    <skos:narrower rdf:resource="{EX}sloop"/>»
  </skos:Concept>
  <skos:Concept rdf:about="cutter"><skos:broader rdf:resource="yacht"/></skos:Concept>
</rdf:RDF>
"""
JSON = f"""{{"@context": {{"skos": "{SKOS}", "dct": "http://purl.org/dc/terms/", "ex": "{EX}"}},
 "@graph": [
  {{"@id": "ex:raft", "@type": "skos:«Concpet|Concept»",
   "skos:prefLabel": {{"@value": "«r\\u00e4ft |r\\u00e4ft»", "@language": "de"}},
   «"skos:altLabel": [""],
   |»"skos:hiddenLabel": ["float"«, ""|»],
   "dct:«sujbect|subject»": 1.50}}
 ]}}
"""


def version(text, side):
    return re.sub(r"«([^|]*)\|([^»]*)»", lambda found: found[side], text)


@pytest.fixture
def apply(cli, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")

    def run(*options):
        before = {file: file.read_bytes() for file in Path().iterdir()}
        ran = cli("audit", "-o", "fixes.patch", *options)
        assert all(file.read_bytes() == data for file, data in before.items())
        subprocess.run(["git", "apply", "--whitespace=nowarn", "fixes.patch"], check=True)
        return ran

    return run


def test_the_files_keep_all_but_their_faults(apply):
    files = {
        "my boats.ttl": (TURTLE.replace("\n", "\r\n"), "utf-8-sig"),
        "yachts.rdf": (XML, "latin-1"),
        'räft "1".jsonld': (JSON, "utf-16"),
    }
    for name, (text, encoding) in files.items():
        Path(name).write_bytes(version(text, 1).encode(encoding))
    ran = apply("-s", ".")
    for name, (text, encoding) in files.items():
        assert Path(name).read_bytes().decode(encoding) == version(text, 2), ran.err
        assert Path(name).read_bytes() == version(text, 2).encode(encoding)
    assert ran.status == 0


def test_a_blank_node_s_fix_leaves_a_named_one_beside_it(apply, as_json):
    text = f'@prefix : <{EX}> .\n:b :name "Auk " .\n:a :part :b,\n  [ :name "Auk« |»" ] .\n'
    Path("parts.ttl").write_text(version(text, 1))
    [finding] = as_json("audit", "-s", "parts.ttl")["findings"]
    ids = {case["line"]: case["id"] for case in finding["cases"]}
    assert ids.keys() == {2, 4}
    apply("-s", "parts.ttl", "--only", ids[4])
    assert Path("parts.ttl").read_text() == version(text, 2)


def test_what_cannot_be_changed_alone_is_listed(apply, tmp_path):
    nodes = [
        {"@id": EX + "a", SKOS + "prefLabel": "Auk "},
        {"@id": EX + "b", "@reverse": {"http://purl.org/dc/terms/sujbect": {"@id": EX + "a"}}},
        {"@id": EX + "c", "names": {"en": "Coot", "de": "Ralle"}},
    ]
    context = {"names": {"@id": SKOS + "prefLable", "@container": "@language"}}
    text = json.dumps({"@context": context, "@graph": nodes}, indent=1)
    Path("birds.jsonld").write_text(text)
    (tmp_path / "above.nt").write_text(f'<{EX}d> <{SKOS}prefLabel> "Dove " .\n')
    ran = apply("-s", "birds.jsonld", "-s", "../above.nt")
    assert Path("birds.jsonld").read_text() == text.replace("Auk ", "Auk")
    listed = [line for line in Path("fixes.patch").read_text().splitlines() if line.startswith("# Left out")]
    assert ran.status == 4 and len(listed) == 4 and "lacks 4 fixes" in ran.out
    assert '"Dove "' in ran.err and "outside the current folder" in ran.err


def test_lines_stay_lines_and_other_graphs_are_left(apply):
    def quad(subject, name, value, graph="g"):
        return f"<{EX}{subject}> <{SKOS}{name}> {value} <{EX}{graph}> .\n"

    text = (
        quad("a", "prefLabel", '"«Auk |Auk»"')
        + quad("a", "prefLabel", '"Auk "', "h")
        + f"«{quad('a', 'altLabel', chr(34) * 2)}|»«|{quad('a', 'narrower', f'<{EX}c>')}»"
        + quad("a", "narrower", f"<{EX}b>")
        + "".join(quad(name, "broader", f"<{EX}a>") for name in "bc")
    )
    Path("birds.nq").write_text(version(text, 1))
    apply("-s", "birds.nq", "--graph", EX + "g")
    assert Path("birds.nq").read_text() == version(text, 2)


def test_a_reverse_link_that_has_no_place_in_one_graph_is_left_out(cli, graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = ":g { :a skos:narrower :b . :b skos:broader :a . :c skos:broader :a } :h { :c skos:broader :a }"
    ran = cli("audit", "-s", graph(text, "birds.trig"), "-o", "fixes.patch")
    assert ran.status == 4 and "There is nothing to apply" in Path("fixes.patch").read_text()


@pytest.mark.parametrize("seed", range(60))
def test_edits_of_turtle_in_any_layout_change_just_their_triples(seed):
    pick, numbers = random.Random(seed), iter(range(10**6))

    def gap(word="inner"):
        return pick.choice([" ", " ", "\n    ", "\r\n\t", f' # {word}{next(numbers)} ; , . "\n'])

    def listed(item, separator, word="inner"):
        return "".join(
            (gap(word) + separator + gap(word) if n else "") + item() for n in range(pick.randint(1, 3))
        )

    def value():
        forms = ['"{} "', "'{}; #'@en", '"""{}\n"x" """', ":v{}", "{}", f"<{EX}v{{}}>", '"{}"^^:type']
        return pick.choice(forms).format(next(numbers))

    def pair():
        return f":p{next(numbers)}{gap()}{listed(value, ',')}"

    blocks = (
        f":s{n}{gap()}{listed(pair, ';', 'keep')}{pick.choice([' ', ' ; ', gap()])}.{gap()}" for n in range(4)
    )
    text = f"@prefix : <{EX}> .\n{''.join(blocks)}".encode()
    layout, changes, expected = Turtle(text, EX), [], []
    for one in layout.statements(Wanted({f"{EX}s{n}" for n in range(4)})):
        name = pick.choice([one.property, one.property, EX + "q"])
        new = pick.choice([one.value, one.value, None, iri(EX + "w"), literal(one.value.value + '\'"\\"')])
        if (name, new) != (one.property, one.value):
            changes.append(Change(one, name, new))
        expected += [(one.subject.value, name, new.value)] if new else []
    after = edited(text, layout.edits(changes))
    quads = ox.parse(after, ox.RdfFormat.TURTLE)
    assert [(q.subject.value, q.predicate.value, q.object.value) for q in quads] == expected
    if len({subject for subject, _, _ in expected}) == 4:  # A comment goes with what stands around it.
        assert re.findall(rb"keep\d+", after) == re.findall(rb"keep\d+", text)


def generated_turtle(seed):
    """Turtle in a random layout, with faults written as «before|after». Each text has its own number."""
    pick, numbers = random.Random(seed), iter(range(seed * 1_000, 10**9))
    ending = pick.choice(["\n", "\r\n"])

    def gap():
        return pick.choice([" ", " ", "\t", ending + "    ", ending * 2, f' # <a> ; "b " .{ending}'])

    def name(word):
        return pick.choice([f"skos:{word}", f"<{SKOS}{word}>", f"s:{word}"])

    def text():
        quote = pick.choice(['"', "'", '"""', "'''"])
        words = pick.choice(["n{} .", "n{} # ]", "n{} é;", "n{} \\u00e9,"]).format(next(numbers))
        words = pick.choice([words, f"« |»{words}", f"{words}«  |»"])
        return f"{quote}{words}{quote}{pick.choice(['', '@en', '@en-GB'])}"

    def pair(depth):
        if depth < 2 and pick.random() < 0.3:
            return f":part{next(numbers)}{gap()}[{gap()}{pairs(depth + 1)}{gap()}]"
        if pick.random() < 0.2:
            return f":steps{gap()}({gap()}1{gap()}:s0{gap()})"
        return name("altLabel") + gap() + f"{gap()},{gap()}".join(text() for _ in range(pick.randint(1, 3)))

    def pairs(depth):
        return f"{gap()};{gap()}".join(pair(depth) for _ in range(pick.randint(1, 3)))

    head = f"@base <{EX}> . @prefix : <{EX}> .{ending}PREFIX skos: <{SKOS}>{ending}prefix s: <{SKOS}>{ending}"
    subjects = (pick.choice([":s{}", "<s{}>", f"<{EX}s{{}}>"]).format(next(numbers)) for _ in range(4))
    return head + "".join(f"{subject}{gap()}{pairs(0)}{gap()}.{gap()}" for subject in subjects)


def test_faults_in_turtle_of_any_layout_are_placed_and_mended(apply, as_json):
    files = {Path(f"{seed}.ttl"): generated_turtle(seed) for seed in range(40)}
    planted = set()
    for file, text in files.items():
        file.write_bytes(version(text, 1).encode())
        for fault in re.finditer(r"« \|»(n\d+)|(n\d+)[^«\"'\n]*«  \|»", text):
            planted.add((fault[1] or fault[2], file.name, text.count("\n", 0, fault.start()) + 1))
    [cases] = (
        found["cases"] for found in as_json("audit", "-s", ".")["findings"] if found["code"] == "stray-space"
    )
    assert len(planted) > 200
    assert {(case["value"]["value"].split()[0], case["file"], case["line"]) for case in cases} == planted
    apply("-s", ".", "--only", "stray-space")
    for file, text in files.items():
        assert file.read_bytes().decode() == version(text, 2)
