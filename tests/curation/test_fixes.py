"""Fixes are applied by two stores that are not ours, and the result is compared with the right graph."""

import random

import pyoxigraph as ox
import pytest
import rdflib
from rdflib.compare import isomorphic

from tests.conftest import EX, PREFIXES
from tests.curation.conftest import BOATS, NAMESPACES
from tests.support.http import oxigraph_behind
from triplescope.grounding.curation.audit import fixes
from triplescope.grounding.curation.audit.exemptions import Dismissal
from triplescope.grounding.curation.audit.operation import audit
from triplescope.grounding.curation.audit.spelling import nearest
from triplescope.grounding.curation.audit.texts import decoded, trimmed
from triplescope.grounding.model.terms import literal


def parsed(text):
    return rdflib.Graph().parse(data=PREFIXES + NAMESPACES + text)


def stored(text, update=""):
    store = ox.Store()
    store.load(PREFIXES + NAMESPACES + text, ox.RdfFormat.TRIG)
    store.update(update)
    dataset = ox.Dataset(store)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


@pytest.fixture
def mend(graph, graph_of, monkeypatch):
    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)

    async def run(before, after, dismissals=(), name="graph.ttl"):
        report = await audit(await graph_of(graph(before, name)), dismissals=dismissals)
        assert stored(before, fixes.as_update(report)) == stored(after)
        return report

    return run


def misread(text):
    return text.encode().decode("latin-1")


def said(text):
    return rdflib.Literal(text).n3()


# A faulty property and value, the right ones, and the codes that have a fix for them.
PROPERTIES = [(":tag", ":tag", []), ("dct:sujbect", "dct:subject", ["misspelt-term"])]
VALUES = [
    ('" Quay"', '"Quay"', ["stray-space"]),
    (said(misread("Università")), '"Università"', ["garbled-text"]),
    (said(" " + misread("déjà") + " "), '"déjà"', ["garbled-text", "stray-space"]),
    ('"1999-01-02 10:00:00"^^xsd:dateTime', '"1999-01-02T10:00:00"^^xsd:dateTime', ["ill-formed-literal"]),
    ('"Pier"', '"Pier"', []),
    ("[ :depth 3 ]", "[ :depth 3 ]", []),
]
PLACES = ["{} {} {} .", "{} :at [ {} {} ] .", "{} :at [ :in [ {} {} ] ] ."]
CODES = ["misspelt-term", "stray-space", "garbled-text", "ill-formed-literal"]


@pytest.mark.parametrize("seed", range(3))
async def test_only_the_accepted_cases_change_and_none_is_found_again(seed, mend, graph, graph_of):
    pick = random.Random(seed)
    before, after, dismissals = "", "", []
    for n in range(40):
        place, properties, values = pick.choice(PLACES), pick.choice(PROPERTIES), pick.choice(VALUES)
        before += place.format(f":s{n}", properties[0], values[0])
        keeps_property, keeps_value = pick.random() < 0.3, pick.random() < 0.3
        for is_kept, codes in ((keeps_property, properties[2]), (keeps_value, values[2])):
            dismissals += [Dismissal(code, "It is meant.", f"{EX}s{n}") for code in codes if is_kept]
        after += place.format(f":s{n}", properties[not keeps_property], values[not keeps_value])
    report = await mend(before, after, dismissals)
    theirs = parsed(before)
    theirs.update(fixes.as_update(report))
    assert isomorphic(theirs, parsed(after))
    again = await audit(
        await graph_of(graph(theirs.serialize(format="nt"), "fixed.ttl")), dismissals=dismissals
    )
    assert {one.code for one in report.findings} >= {*CODES}
    assert not {one.code for one in again.findings} & {*CODES}


async def test_a_blank_node_that_a_fix_cannot_tell_from_a_sound_one_has_no_fix(mend):
    both = ':a :term [ skos:prefLabel "x" ; skos:altLabel "x" ], [ skos:prefLabel "y" ; skos:altLabel "x" ] .'
    loose = '[] :tag "loose{}" . [] :tag "kept " . :d :at [ :tag "kept " ] .'
    alone = ':b :term [ skos:prefLabel "x" {} ] .'
    report = await mend(
        both + loose.format(" ") + alone.format('; skos:altLabel "x"'),
        both + loose.format("") + alone.format(""),
        [Dismissal("stray-space", "It is meant.", EX + "d")],
    )
    counts = {one.code: (len(one.offenders), fixes.count(one)) for one in report.findings}
    assert counts == {"label-clash": (2, 1), "stray-space": (2, 1)}


async def test_a_fix_stays_in_its_graph_and_takes_its_annotation_along(mend):
    text = """:one {{ :a skos:definition "{0}" .
        [] a owl:Axiom ; owl:annotatedSource :a ; owl:annotatedProperty skos:definition ;
           owl:annotatedTarget "{0}" ; dct:source "{1}" . }}
        :two {{ :b :tag "{1}" {2} }} :c :tag "{1}" ."""
    before, after = text.format("Two  words. ", "Log ", '; :tag ""'), text.format("Two  words.", "Log", "")
    await mend(before, after, name="graphs.trig")


async def test_a_value_keeps_its_spelling_when_its_property_is_mended(mend):
    text = ':a dct:{} "007"^^xsd:int . :b dct:extent "7"^^xsd:int .'
    report = await mend(text.format("extnet"), text.format("extent"))
    theirs = parsed(text.format("extnet"))
    theirs.update(fixes.as_update(report))
    assert isomorphic(theirs, parsed(text.format("extent")))


async def test_a_value_that_an_endpoint_spells_anew_is_still_found(serve, graph_of, monkeypatch):
    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
    text = ':a dct:{} "007"^^xsd:integer .'
    server = serve(oxigraph_behind(PREFIXES + NAMESPACES + text.format("extnet")))
    theirs = parsed(text.format("extnet"))
    theirs.update(fixes.as_update(await audit(await graph_of(server.url))))
    assert set(theirs) == set(parsed(text.format("extent")))


async def test_a_term_is_replaced_only_by_a_certain_one_that_fits_its_place(mend):
    unfixed = """:a skos:collection :b ; dct:physicalResources "x" ; dct:creater "Ada" ; a skos:Related ;
        :note "x"^^rdf:langstring ; :old :b ; a :Gone .
        :old owl:deprecated true ; dct:isReplacedBy :Kind . :Kind a owl:Class .
        :Gone owl:deprecated true ; dct:isReplacedBy :note .
        :Was owl:deprecated true ; dct:isReplacedBy :Is . :Is rdfs:subClassOf :Was .
        :had owl:deprecated true ; dct:isReplacedBy :has ."""
    fixed = ":c a skos:{}, :{} ; :{} :a ; :size '4'^^xsd:{} ; rdfs:{} :a ."
    report = await mend(
        unfixed + fixed.format("collection", "Was", "had", "Integer", "see_also"),
        unfixed + fixed.format("Collection", "Is", "has", "integer", "seeAlso"),
    )
    [misspelt] = [one for one in report.findings if one.code == "misspelt-term"]
    notes = {one.property.value.rpartition("/")[2]: one.note for one in misspelt.offenders}
    assert (notes["creater"], notes["physicalResources"]) == ("perhaps", "")


async def test_a_reverse_link_is_added_and_names_lose_doubled_spaces(mend):
    text = BOATS + ':ketch skos:broader :punt ; skos:altLabel "{}"@en ; :code "A  1{}" ; sh:prefix "" .'
    await mend(text.format("a  yawl", " "), text.format("a yawl", "") + ":punt skos:narrower :ketch .")


async def test_a_sound_graph_gets_an_update_that_does_nothing(mend):
    assert "No finding has" in fixes.as_update(await mend(BOATS, BOATS))


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("â€œHi,â€\x9d she said", "“Hi,” she said"),
        ("CafÃƒÂ©", "Café"),
        (misread(misread("Åre")), "Åre"),
        ("IRMÃ\xa0", "IRMÃ\xa0"),
        ("é and Ã©", "é and Ã©"),
        (misread("Fuß\xa0"), "Fuß\xa0"),
    ],
)
def test_a_misread_text_is_decoded_as_often_as_it_was_misread(text, right):
    assert decoded(literal(text, language="fr")) == literal(right, language="fr")


def test_trimming_cuts_no_letter_in_half():
    for word in ("СССР", "à", "é, là"):
        assert trimmed(literal(f"\ufeff{misread(word)} ")).value == misread(word)
    assert [trimmed(literal(f"{word}\xa0")).value for word in ("Fuß", "café", "é Ã")] == [
        "Fuß",
        "café",
        "é Ã\xa0",
    ]


def test_a_fix_changes_only_the_graphs_that_were_audited(cli, graph):
    text = ':one {{ :a :tag "x{}" }} :two {{ :a :tag "x " }} :a :tag "x " .'
    ran = cli("audit", "-s", graph(text.format(" "), "g.trig"), "--graph", EX + "one", "--format", "update")
    assert stored(text.format(" "), ran.out) == stored(text.format(""))


async def test_a_wrong_namespace_is_mended_and_a_text_that_cannot_be_decoded_has_no_fix(mend):
    text = ':a <{}://www.w3.org/2004/02/skos/core#note> "Dry" ; :tag "Caf\\uFFFD" .'
    report = await mend(text.format("https"), text.format("http"))
    assert {one.code: fixes.count(one) for one in report.findings} == {"misspelt-term": 1, "garbled-text": 0}


async def test_a_blank_node_of_an_endpoint_has_no_fix(serve, graph_of):
    server = serve(oxigraph_behind(PREFIXES + ':a :at [ :tag "x " ] . :b :tag "y " .'))
    [found] = (await audit(await graph_of(server.url))).findings
    assert [one.subject.value for one in found.offenders if fixes.has_fix(one)] == [EX + "b"]


def test_the_nearest_term_is_one_slip_away_and_of_the_same_kind():
    assert nearest("fromat", ["format", "fromated"]) == ("format", True)
    assert nearest("fromat", ["fromated"]) == ("fromated", False)
    for names in (["Format", "format"], ["format", "Format"]):
        assert [nearest(name, names)[0] for name in ("Fromat", "fromat")] == ["Format", "format"]
