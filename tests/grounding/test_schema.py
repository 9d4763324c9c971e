from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import EX, PREFIXES
from tests.support.http import oxigraph_behind
from triplescope.grounding.common.text import show_share
from triplescope.grounding.graph import labels_for
from triplescope.grounding.lookup import search
from triplescope.grounding.model.summary import IriPattern, Target
from triplescope.grounding.model.terms import is_well_formed, literal
from triplescope.grounding.model.vocabulary import LANG_STRING, XSD
from triplescope.grounding.schema.describe import cardinality
from triplescope.grounding.schema.links import incoming_links

PETS = """
:Dog rdfs:label "Hund"@de, "Dog"@en .
:rex a :Dog ; :age 3 ; :owner :ann ; :toy [ :kind "ball" ] ; :petName "Rex"@en .
:fido a :Dog ; :age "old" ; :owner :nobody, :ann .
:spot a :Dog ; :age 1 .
:blue a :Dog .
:ann a :Person .
"""


def uses(entry):
    return {use.iri.removeprefix(EX): use for use in entry.properties}


async def test_counts_coverage_and_targets(graph_from):
    dog, person = (await graph_from(PETS)).summary.classes
    assert (dog.label, dog.count, dog.basis, person.count) == ("Dog", 4, "exact", 1)
    assert {name: use.coverage for name, use in uses(dog).items()} == {
        "age": 0.75,
        "owner": 0.5,
        "toy": 0.25,
        "petName": 0.25,
    }
    assert uses(dog)["owner"].targets == [Target("class", EX + "Person", 2), Target("iri", "", 1)]
    assert uses(dog)["age"].targets == [
        Target("datatype", XSD + "integer", 2),
        Target("datatype", XSD + "string", 1),
    ]
    assert uses(dog)["toy"].targets == [Target("blank", "", 1)]
    assert uses(dog)["petName"].targets == [Target("datatype", LANG_STRING, 1)]


async def test_classes_come_first_and_their_properties_fill_in(source_of, serve):
    source = source_of(serve(oxigraph_behind(PREFIXES + PETS)).url, concurrency=1)
    stages = [summary async for summary in source.summaries()]
    read = [[entry.properties is not None for entry in stage.classes] for stage in stages]
    assert read == [[False, False], [True, False], [True, True], [True, True]]
    assert [stage.finished for stage in stages] == [False, False, False, True]


async def test_the_profile_of_a_class(graph_from):
    summary = (
        await graph_from("""
        :Cat rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal ; rdfs:label "Pet" .
        :cat1 a :Cat ; :colour "grey" ; :weight 4, 5.5 ; :nick "Mo"@en, "Mau"@de ;
            :born "2020-02-29"^^xsd:date .
        :cat22 a :Cat ; :colour "grey" ; :weight 10 ; :born "1999-12-31"^^xsd:date ; :chases :cat1 .
        :cat3 a :Cat ; :colour "red" ; :weight -1 ; :nick "Red"@en .
        :ann :feeds :cat1, :cat3 .""")
    ).summary
    (cat,) = summary.classes
    found = uses(cat)
    assert (cat.parents, cat.pattern) == ((EX + "Pet",), IriPattern(EX + "cat{n}", 1, "exact"))
    assert (EX + "Pet", "Pet", 0) in [(e.iri, e.label, e.count) for e in summary.empty_classes]
    assert [cardinality(found[name]) for name in ("colour", "weight", "nick")] == ["1", "1..2", "0..2"]
    assert found["nick"].languages == {"en": 2, "de": 1}
    assert (found["colour"].values.common, found["colour"].values.distinct) == ([(literal("grey"), 2)], 2)
    assert (found["weight"].values.range, found["born"].values.range) == (
        ("-1", "10"),
        ("1999-12-31", "2020-02-29"),
    )
    incoming = [(link.property, link.source.iri, link.triples) for link in incoming_links(summary)[cat.iri]]
    assert incoming == [(EX + "feeds", "", 2), (EX + "chases", cat.iri, 1)]


async def test_naming_properties_are_found_by_wording_and_by_values(graph_from):
    graph = await graph_from(
        PETS
        + """:P1 rdfs:label "official name" . :town a :Town ; :P1 "Ulm" .
        :s1 a :Ship ; :x1 "Grey Petrel" ; :x2 "AB-1" ; :x3 "steel" .
        :s2 a :Ship ; :x1 "Sea Wren" ; :x2 "AB-2" ; :x3 "steel" ."""
    )
    assert [iri.removeprefix(EX) for iri in graph.summary.naming[1:]] == ["petName", "P1", "x1"]
    assert await labels_for(graph, [EX + "s2"]) == {EX + "s2": "Sea Wren"}


async def test_wikidata_s_typing_is_found_and_used(graph_from):
    graph = await graph_from("""@prefix wdt: <http://www.wikidata.org/prop/direct/> .
        :Q1 wdt:P31 :Q5 ; rdfs:label "Ada" ; wdt:P19 :Q84 . :Q2 wdt:P31 :Q5 . :Q84 wdt:P31 :Q515 ;
            rdfs:label "Adalia" .
        :Q5 rdfs:label "human" ; wdt:P279 :Q215627 .""")
    human, city = graph.summary.classes
    assert (human.label, human.count, human.parents) == ("human", 2, (EX + "Q215627",))
    assert [use.targets[0].iri for use in human.properties if use.iri.endswith("P19")] == [city.iri]
    assert [hit.iri for hit in (await search(graph, "ada", class_iri=city.iri)).hits] == [EX + "Q84"]


async def test_a_property_named_type_that_holds_text_gives_no_class(graph_from):
    assert (await graph_from(':a :type "x" . :b :type "y" .')).summary.classes == []


async def test_untyped_nodes_are_grouped_by_their_properties(graph_from):
    rare = "".join(f":r{n} :only{n} 1 ." for n in range(30))
    groups = (
        await graph_from(":a :x 1 ; :y 2 . :b :x 3 ; :y 4, 5 . [] :x 1 ; :y 2 . :c :x 1 . :d :x 2 ." + rare)
    ).summary.untyped
    assert [(group.count, sorted(uses(group))) for group in groups[:2]] == [(3, ["x", "y"]), (2, ["x"])]
    assert (len(groups), sum(group.count for group in groups), groups[-1].is_uniform) == (21, 35, False)


async def test_a_triple_that_is_given_twice_or_in_two_graphs_counts_once(graph_from):
    summary = (await graph_from(":g { :a a :T ; :p 1, 1 } :h { :a a :T ; :p 1 . :b a :T }")).summary
    assert (summary.triples, summary.classes[0].count, uses(summary.classes[0])["p"].most) == (3, 2, 1)
    assert sorted((graph.iri, graph.triples) for graph in summary.graphs) == [(EX + "g", 2), (EX + "h", 3)]


async def test_a_file_is_profiled_as_written(graph_of, turtle):
    summary = (
        await graph_of(
            turtle(':a a :T ; :n "01"^^xsd:int ; :say "a <x:y>", "\\"q\\" _:b"@en ; :t <<( :a :b :c )>> .')
        )
    ).summary
    found = uses(summary.classes[0])
    assert (found["n"].targets[0].iri, found["n"].values.range) == (XSD + "int", ("01", "01"))
    assert (found["say"].values.example, found["t"].targets, summary.graphs) == (
        '"q" _:b',
        [Target("triple", "", 1)],
        [],
    )


def test_rounding_never_claims_all_or_none():
    assert [show_share(share, "exact") for share in (0.001, 0.999, 1)] == ["<1%", "99%", "100%"]
    assert show_share(1, "sampled") == "~100%"


@given(st.integers(1, 9999), st.integers(0, 13), st.integers(0, 32))
def test_the_date_pattern_knows_the_calendar(year, month, day):
    for text in (
        f"{year:04}-{month:02}-{day:02}",
        f"{year:04}-02-29",
        f"{year // 100 + 1:02}00-02-29"[-10:].replace("0000", "2000"),
    ):
        try:
            is_real = bool(date.fromisoformat(text))
        except ValueError:
            is_real = False
        assert is_well_formed(literal(text, XSD + "date")) == is_real


async def test_declared_classes_and_the_graph_s_own_description_are_found(graph_from):
    summary = (
        await graph_from("""@prefix owl: <http://www.w3.org/2002/07/owl#> .
        :o a owl:Ontology ; rdfs:label "Pets" ; owl:versionInfo "2" ; :other "no" .
        :Fish a owl:Class ; rdfs:label "Fisch"@de . [] a owl:Class .
        :Dog a owl:Class ; rdfs:comment "Barks." .
        :rex a :Dog, [], "text" ; :age 3 . :age rdfs:label "age in years" .""")
    ).summary
    assert [(e.iri, e.label, e.count, e.basis) for e in summary.empty_classes] == [
        (EX + "Fish", "Fisch", 0, "exact")
    ]
    assert [entry.count for entry in summary.classes] == [3, 1, 1]
    assert (summary.class_named(EX + "Dog").comment, summary.labels()[EX + "age"]) == (
        "Barks.",
        "age in years",
    )
    assert (summary.about.title, summary.about.version) == ("Pets", "2")


@pytest.mark.parametrize(("links", "classes"), [(9, [9]), (8, [])])
async def test_a_typing_property_needs_nine_links_in_ten(graph_from, links, classes):
    text = "".join(f":n{n} :type {':Mill' if n < links else n} ." for n in range(10))
    assert [entry.count for entry in (await graph_from(text)).summary.classes] == classes
