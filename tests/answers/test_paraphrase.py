"""Queries in plain words."""

import pytest

from triplescope.grounding.sparql.paraphrase import paraphrase
from triplescope.grounding.sparql.parser import parse

EX = "http://e.example/"


def words(query):
    return paraphrase(
        parse(f"PREFIX : <{EX}> {query}"), {EX + "q7": "Ada Quill"}, {EX + "tonnage": EX + "Ship"}
    )


def test_a_grouped_query_is_said_whole():
    said = words(
        """SELECT ?c (COUNT(DISTINCT ?x) AS ?n) { ?x a :Grower ; :country ?c ; :age ?a FILTER(?a >= 30)
        FILTER NOT EXISTS { ?x :mentor :q7 } } GROUP BY ?c ORDER BY DESC(?n) LIMIT 3"""
    )
    assert said.text.splitlines() == [
        "For each country, show the country and the number of different growers where:",
        "- the grower has a country",
        "- the grower has an age",
        "- the age is at least 30",
        "- there is no case where the mentor of the grower is Ada Quill",
        "Sort by the number of different growers, highest first.",
        "Keep the first 3.",
    ]


@pytest.mark.parametrize(
    ("query", "part"),
    [
        ("SELECT (COUNT(*) AS ?n) { ?x a :Grower }", "the number of growers"),
        ("SELECT (COUNT(*) AS ?n) { ?x a :Grower ; :email ?e }", "the number of matches"),
        ("SELECT ?cheapest { ?cheapest :tonnage ?t }", "Show the ship where"),
        ("SELECT ?x { ?x :age ?a FILTER(!(?a > 3 && ?a != 9)) }", "is not more than 3 or the age is 9"),
        ("SELECT ?x { ?x :price/:amount ?v }", "has a price that has an amount"),
        ("SELECT ?x { ?x :partOf+ :q7 }", "“part of” one or more times"),
        ("SELECT ?x { { ?x a :Cat } UNION { ?x a :Dog } }", "either item x is a cat\n- or item x is a dog"),
        ("SELECT ?x { ?x a :Cat OPTIONAL { ?x :name ?n } }", "if known, the cat has a name"),
        ("SELECT ?x { ?x a :Cat } LIMIT 5", "at most 5, in no set order"),
        ("ASK { ?x a :Cat MINUS { ?x :owner ?o } }", "there is a cat\n- leaving out those where the cat has"),
    ],
)
def test_each_construct_has_words(query, part):
    assert part in words(query).text and words(query).is_whole


def test_what_has_no_words_is_named_and_never_dropped():
    said = words("SELECT ?x { ?x :name ?n FILTER(:odd(?n)) }")
    assert (said.is_whole, said.text.splitlines()[-1]) == (False, "Not put in words: `:odd(?n)`.")
    assert not words("SELECT ?x { ?x").is_whole
