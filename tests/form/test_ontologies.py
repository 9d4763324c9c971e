"""An ontology's restrictions are links of its classes, in forms and in what is offered."""

import pytest

from tests.form.test_forms import assert_rows, taken
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.sheets import sheets_for

KNOTS = """
@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:P001 a owl:ObjectProperty ; rdfs:label "is tied in" .
:P002 a owl:DatatypeProperty ; rdfs:label "has crossings" .
:P003 a owl:ObjectProperty ; rdfs:label "resembles" .
:knot a owl:Class ; rdfs:label "Knot" .
:rope a owl:Class ; rdfs:label "Rope" .
:twine a owl:Class ; rdfs:label "Twine" .
:wire a owl:Class ; rdfs:label "Wire" .
:bowline a owl:Class ; rdfs:label "Bowline" ; :P003 :reef ; rdfs:subClassOf :knot,
    [ a owl:Restriction ; owl:onProperty :P001 ; owl:someValuesFrom :rope ],
    [ a owl:Restriction ; owl:onProperty :P001 ; owl:someValuesFrom :rope ],
    [ a owl:Restriction ; owl:onProperty :P001 ; owl:allValuesFrom :wire ],
    [ a owl:Restriction ; owl:onProperty :P003 ; owl:someValuesFrom :hitch ],
    [ a owl:Restriction ; owl:onProperty :P002 ; owl:hasValue 7 ] .
:reef a owl:Class ; rdfs:label "Reef" ; rdfs:subClassOf :knot,
    [ a owl:Restriction ; owl:onProperty :P001 ; owl:someValuesFrom :rope ],
    [ a owl:Restriction ; owl:onProperty :P001 ; owl:someValuesFrom :twine ],
    [ a owl:Restriction ; owl:onProperty :P002 ; owl:hasValue 6 ] .
:hitch a owl:Class ; rdfs:label "Hitch" ; rdfs:subClassOf :knot,
    [ a owl:Restriction ; owl:onProperty :P001 ; owl:someValuesFrom [ owl:unionOf (:rope :wire) ] ] .
"""


@pytest.fixture
async def knots(kept_graph):
    return await kept_graph(KNOTS)


@pytest.mark.parametrize(
    ("form", "rows"),
    [
        ("SELECT Class.is_tied_in FROM Class WHERE Class = 'Bowline'", "rope"),
        ("SELECT Class FROM Class WHERE Class.is_tied_in = 'Rope'", "bowline, reef"),
        ("SELECT Class.is_tied_in_of FROM Class WHERE Class = 'Twine'", "reef"),
        ("SELECT COUNT(*) FROM Class WHERE Class.is_tied_in = 'Rope'", "2"),
        ("SELECT Class FROM Class WHERE Class.has_crossings > 6", "bowline"),
        ("SELECT SUM(Class.has_crossings) FROM Class", "13"),
        ("SELECT Class FROM Class WHERE Class.subClassOf = 'Knot' AND Class.is_tied_in IS NULL", "hitch"),
        ("SELECT Class.resembles FROM Class WHERE Class = 'Bowline'", "hitch, reef"),
        ("SELECT Class.subClassOf FROM Class WHERE Class = 'Reef'", "knot"),
        ("SELECT DISTINCT Class.subClassOf.onProperty FROM Class WHERE Class = 'Reef'", "P001, P002"),
    ],
)
async def test_a_form_reads_a_restriction_as_a_link(knots, form, rows):
    assert_rows(await taken(knots, form), rows)


async def test_a_restriction_is_not_followed_to_any_depth(knots):
    with pytest.raises(BadInput, match="stated by OWL restrictions"):
        await taken(knots, "SELECT TRANSITIVE(Class.is_tied_in) FROM Class WHERE Class = 'Reef'")


async def test_the_lists_and_the_sheet_have_the_link_by_its_name(knots):
    choices = await choices_for(knots, "What is the Reef tied in, at any depth?")
    assert choices.lists[0].line == "“Reef” → is tied in: Rope; Twine"
    assert not any("no name" in each.line or "values from" in each.line for each in choices.lists)
    sheet = (await sheets_for(choices))[0]
    assert {column.name: column.example for column in sheet.columns}["is_tied_in"] == "Rope"


async def test_the_link_is_walked_backwards_too(knots):
    choices = await choices_for(knots, "Which are tied in Twine?")
    assert choices.lists[0].line == "class with is tied in “Twine”: Reef"
