"""The sentence that is made from a query's rows."""

import pytest

from tests.form.test_forms import taken
from triplescope.agent.answers.review import review
from triplescope.agent.answers.sentence import sentence_for
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import literal
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sparql.paraphrase import paraphrase
from triplescope.grounding.sparql.parser import parse


def said(query, term):
    headings = paraphrase(parse(f"PREFIX : <http://e.example/> {query}"), {}).headings
    return sentence_for(Result("rows", ("n",), [(term,)]), {}, headings)


@pytest.mark.parametrize(
    ("column", "pattern", "subject"),
    [
        ("(COUNT(DISTINCT ?v) AS ?n)", ":a :narrower ?v", "The number of different “narrower” values"),
        ("(COUNT(?v) AS ?n)", ":a :related ?v", "The number of “related” values"),
        ("(COUNT(?v) AS ?n)", ":a :hardware ?v", "The number of “hardware” values"),
        ("(COUNT(?v) AS ?n)", ":a :xyzzy ?v", "The number of “xyzzy” values"),
        ("(COUNT(?partOf) AS ?n)", ":a :partOf ?partOf", "The number of “part of” values"),
        ("(COUNT(?v) AS ?n)", "?v a :Hardware", "The number of hardware items"),
        ("(COUNT(DISTINCT ?v) AS ?n)", "?v a :City", "The number of cities"),
        ("(MAX(?v) AS ?n)", ":a :modified ?v", "The highest “modified” value"),
        ("?n", ":a :broader ?n", "The “broader” value"),
        ("?n", ":a :temporal ?n", "The “temporal” value"),
        ("?n", ":a :seeAlso ?n", "The “see also” value"),
        ("?n", ":a :capital ?n", "The capital"),
        ("?n", ":a :pm10 ?n", "The pm10"),
    ],
)
def test_any_name_makes_a_subject(column, pattern, subject):
    assert said(f"SELECT {column} {{ {pattern} }}", literal("7")) == f"{subject} is 7."


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("1.339E5", "133900"),
        ("6.0E3", "6000"),
        ("-2.5e-3", "-0.0025"),
        ("0.0E0", "0"),
        ("1.2345678E7", "12345678"),
        ("3.3333333333E1", "about 33.33"),
        ("1.23456789E-5", "about 0.00001235"),
        ("6.02E23", "6.02E23"),
        ("1.50", "1.50"),
        ("INF", "INF"),
    ],
)
def test_a_number_has_an_exponent_only_if_it_needs_one(written, shown):
    assert said("SELECT ?n { :a :mass ?n }", literal(written, XSD + "double")) == f"The mass is {shown}."


async def test_the_table_of_everything_counts_things_whatever_its_name(graph_of, turtle):
    graph = await graph_of(turtle(":a a :Thing ; :size 1 . :b a :Ship ; :size 1 . :c :size 2 ."))
    found = await taken(graph, "SELECT COUNT(Thing2) FROM Thing2 WHERE Thing2.size = 1")
    reviewed = await review(graph, "", found.reading.sparql, found.result, "")
    assert reviewed.sentence == "The number of things is 2."
