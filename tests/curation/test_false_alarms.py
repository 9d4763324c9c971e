"""What real graphs do on purpose is no finding, while the fault that it resembles still is."""

import pytest

from tests.curation.test_audit import each
from triplescope.grounding.curation.audit.operation import audit

NOTES = each(':c# skos:editorialNote [ rdfs:comment "Note #" ] ; :source [ rdfs:comment "Book #" ] .', 30)
PAPERS = each(":paper# a :Paper ; dct:creator <http://people.example/#> .", 30)
SYMBOLS = each(':u# a :Unit ; rdfs:label "unit #" ; :sign "sym#" .', 100) + each(
    ':g# a :Volume ; rdfs:label "gallon #" ; :sign "gal" .', 2
)
AREAS = " ".join(f':{c} a :Area ; rdfs:label "{c} area" ; :sign "{c}m2" .' for c in "abcdefghijklmnopqrstuvw")
BANDS = ':a a owl:Class ; rdfs:label "B band" . :b a owl:Class ; rdfs:label '
NAMED = each(':n# a :Unit ; rdfs:label "unit #"@en, "eenheid #"@nl ; :altName "u#"@en, "e#"@nl .', 9)
NAMED += ":altName rdfs:subPropertyOf rdfs:label ."
ENDED = '"2001-02-03"^^xsd:date'
POSTS = each(
    f':p# a :Post ; :left {ENDED} ; dct:modified "2009-01-05"^^xsd:date ; :paid "2002-03-04"^^xsd:date .', 90
)


@pytest.mark.parametrize(
    ("code", "base", "sound", "faulty"),
    [
        ("mixed-datatypes", NOTES, ':x skos:editorialNote "To do with care" .', ':x :source "A book" .'),
        ("mixed-datatypes", PAPERS, ':x a owl:Ontology ; dct:creator "Ann" .', ':x a :Paper ; dct:creator "Ann" .'),
        ("near-duplicate-values", SYMBOLS, ':x a :Volume ; :sign "g/al" .', each(':y# a :Volume ; :sign "gal" .', 6) + ':x :sign "Gal" .'),
        ("broken-pattern", AREAS, ':x a :Area ; :sign "μm2" .', ':x a :Area ; :sign "\u0430m2" .'),
        ("duplicate-label", BANDS, '"b band" .', '"B Band" .'),
        ("language-gap", NAMED, ':x a :Unit ; rdfs:label "x"@en, "x"@nl ; :altName "ex"@nl .', ':x a :Unit ; rdfs:label "x"@nl .'),
        ("end-before-start", POSTS, f':x a :Post ; :left {ENDED} ; dct:modified "2000-05-06"^^xsd:date .', f':x a :Post ; :left {ENDED} ; :paid "2000-05-06"^^xsd:date .'),
    ],
    ids=["note", "header", "symbol", "micro", "letter", "second name", "edit"],
)  # fmt: skip
async def test_a_habit_is_told_from_a_fault(code, base, sound, faulty, graph, graph_of):
    found = [
        code in {finding.code for finding in (await audit(await graph_of(file))).findings}
        for file in (graph(base + sound, "sound.ttl"), graph(base + faulty, "faulty.ttl"))
    ]
    assert found == [False, True]
