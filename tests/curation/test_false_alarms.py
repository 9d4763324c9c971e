"""What real graphs do on purpose is no finding, while the fault that it resembles still is."""

import pytest

from tests.curation.test_audit import each, term
from triplescope.grounding.curation.audit.operation import audit

FOAF = "@prefix foaf: <http://xmlns.com/foaf/0.1/> . @prefix x: <http://x.example/> ."
HEADER = ':o a owl:Ontology ; dct:title "T" ; dct:description "D" ; '
LEAVES = ':a# a skos:Concept ; skos:prefLabel "V#" ; skos:broader :up ; :code # .'
VILLAGES = LEAVES + ':b# a skos:Concept ; skos:prefLabel "V#" ; skos:broader :down .'
REPOSITORIES = each(":p# a :Project ; :code x:r# . x:r# a :Repository ; :of :p# .", 8) + ":p9 :code x:r9 ."
NOTES = each(':c# skos:editorialNote [ rdfs:comment "Note #" ] ; :source [ rdfs:comment "Book #" ] .', 30)
PAPERS = each(":paper# a :Paper ; dct:creator x:p# .", 30)
UNITS = each(':u# a :Unit ; rdfs:label "unit #" ; :sign "sym#" .', 100)
GALLON = ':g# a :Volume ; rdfs:label "gallon #" ; :sign "gal" .'
AREAS = " ".join(f':{c} a :Area ; rdfs:label "{c} area" ; :sign "{c}m2" .' for c in "abcdefghijklmnopqrstuvw")
NAMED = each(':n# a :Unit ; rdfs:label "unit #"@en, "eenheid #"@nl ; :altName "u#"@en, "e#"@nl .', 9)
NAMED += ":altName rdfs:subPropertyOf rdfs:label ."
POST = 'a :Post ; :left "2001-02-03"^^xsd:date ;'
POSTS = each(f':p# {POST} dct:modified "2009-01-05"^^xsd:date ; :paid "2002-03-04"^^xsd:date .', 90)
PERIOD = 'a skos:Concept ; skos:prefLabel "Age of kings #" ;'
PERIODS = each(f":a# {PERIOD} :from 1# ; :at x:a# . :b# {PERIOD} :from 2# ; :at x:b# .", 110)


@pytest.mark.parametrize(
    ("code", "sound", "faulty"),
    [
        (
            "broken-domain",
            ":wrote rdfs:domain foaf:Agent . :Poet rdfs:subClassOf foaf:Person . :a a :Poet ; :wrote :b .",
            "foaf:Person rdfs:subClassOf foaf:Document . foaf:Group rdfs:subClassOf foaf:Agent .",
        ),
        (
            "broken-range",
            ":by rdfs:range x:Agent . :a :by :b . :b a x:Person .",
            "x:Person rdfs:subClassOf :Pot .",
        ),
        ("missing-metadata", HEADER + ':licence "Ours" .' + term("A"), ':p a owl:Ontology ; :legal "No" .'),
        (
            "missing-metadata",
            HEADER + ':terms "Ours" . :terms rdfs:subPropertyOf dct:rights .' + term("A"),
            ":p a owl:Ontology .",
        ),
        (
            "missing-metadata",
            HEADER + ":Lizenz <https://spdx.org/licenses/MIT> ." + term("A"),
            ":p a owl:Ontology .",
        ),
        ("dangling-links", REPOSITORIES, "x:r10 a :Repository ."),
        ("mixed-datatypes", each(':a# :by x:p#, "P#" .', 5) + ":b :by x:p1 .", ':c :by "Q" .'),
        (
            "duplicate-label",
            each(VILLAGES, 110),
            ':c a skos:Concept ; skos:prefLabel "V1" ; skos:broader :up .',
        ),
        (
            "missing-value",
            each(LEAVES, 120) + ":up a skos:Concept .",
            ":c a skos:Concept ; skos:broader :up .",
        ),
        (
            "near-duplicate-entities",
            each(':p# a :Page ; rdfs:label "Page #" .', 9)
            + ':a a :Page ; rdfs:label "Start here" . x:a a :Page ; rdfs:label "Start here" .',
            ':b a :Page ; rdfs:label "Our team" . :c a :Page ; rdfs:label "Our team" .',
        ),
        ("near-duplicate-terms", each(":a# :fixedGSSP 1 .", 9) + ":b :fixedGSSA 1 .", ":c :fxiedGSSP 1 ."),
        ("near-duplicate-values", each(':a# :at "Oslo" .', 9) + ':b :at "[Oslo]" .', ':c :at "OSLO" .'),
        ("repeated-value", each(":a# a :Book ; :by [ :n # ] ; :n # .", 40) + ":a1 :by [] .", ":a2 :n 3 ."),
        ("mixed-datatypes", NOTES + ':x skos:editorialNote "Check it" .', ':x :source "A book" .'),
        (
            "mixed-datatypes",
            PAPERS + ':o a owl:Ontology ; dct:creator "Ann" .',
            ':x a :Paper ; dct:creator "Ann" .',
        ),
        (
            "near-duplicate-values",
            UNITS + each(GALLON, 2) + ':x a :Volume ; :sign "g/al" .',
            each(GALLON, 8),
        ),
        ("broken-pattern", AREAS + ':x a :Area ; :sign "μm2" .', ':y a :Area ; :sign "\u0430m2" .'),
        (
            "duplicate-label",
            ':a a owl:Class ; rdfs:label "B band" . :b a owl:Class ; rdfs:label "b band" .',
            ':c a owl:Class ; rdfs:label "B Band" .',
        ),
        ("duplicate-label", PERIODS, each(f":c {PERIOD} :at x:a# .", 1)),
        (
            "language-gap",
            NAMED + ':x a :Unit ; rdfs:label "x"@en, "x"@nl ; :altName "ex"@nl .',
            ':y a :Unit ; rdfs:label "y"@nl .',
        ),
        (
            "end-before-start",
            POSTS + f':x {POST} dct:modified "2000-05-06"^^xsd:date .',
            f':y {POST} :paid "2000-05-06"^^xsd:date .',
        ),
        (
            "missing-label",
            each(':s# a skos:ConceptScheme ; dct:source [ dct:title "Book #" ] .', 20),
            each(':s# dct:title "List #" .', 19),
        ),
    ],
    ids=lambda text: text[:24],
)
async def test_a_finding_needs_what_the_graph_shows(code, sound, faulty, graph, graph_of):
    for text, is_found in ((sound, False), (sound + faulty, True)):
        report = await audit(await graph_of(graph(FOAF + text)))
        assert (code in [one.code for one in report.findings]) == is_found


def test_a_space_that_looks_like_another_is_spelt_out(cli, graph):
    file = graph(each(':a# :at "New York" .', 9) + ':b :at "New\u00a0York" .')
    assert '"New\\u00A0York" · usually "New York"' in cli("audit", "-s", file).out
