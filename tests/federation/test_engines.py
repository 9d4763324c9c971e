"""The same rows from every real engine."""

from random import Random

import pytest

from tests.conftest import EX, PREFIXES
from tests.federation.assertions import assert_same
from tests.federation.generators import Queries, by_value, shards
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.federation import executor, planner, source_selection
from triplescope.grounding.sources.base import Limits

# The same value, as a file and as an endpoint may each write it.
SPELLINGS = {
    "int": ('"{}"^^xsd:int', '"{}"^^xsd:int'),
    "long": ("-{}", '"-0{}"^^xsd:long'),
    "decimal": ('"{}.50"^^xsd:decimal', '"{}.50"^^xsd:decimal'),
    "double": ("{}.5e0", '"{}.50"^^xsd:double'),
    "time": ('"2020-01-01T00:{:02}:00+00:00"^^xsd:dateTime',) * 2,
    "tagged": ('"t{}"@en-GB',) * 2,
    "string": ('"s{}"', '"s{}"^^xsd:string'),
}


@pytest.fixture
def narrowly(monkeypatch):
    """These graphs are so small that they would otherwise be fetched whole."""
    monkeypatch.setattr(source_selection, "FEW", 0)
    monkeypatch.setattr(planner, "_SLACK", 0)
    monkeypatch.setattr(executor, "_FIRST_CAP", 1)


@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso", "rdflib", "jena"], indirect=True)
async def test_a_join_on_literals_of_each_type(source_of, turtle, engine, narrowly):
    def written(side, subject, count):
        return "".join(
            f":{subject}{n} :{subject}-{name} {forms[side].format(n)} .\n"
            for name, forms in SPELLINGS.items()
            for n in range(1, count + 1)
        )

    source = source_of(turtle(written(0, "l", 3)), engine(PREFIXES + written(1, "g", 40)))
    for name in SPELLINGS:
        found = await source.run(f"PREFIX : <{EX}> SELECT ?l ?g {{ ?l :l-{name} ?k . ?g :g-{name} ?k }}")
        pairs = sorted((ours.value[-2:], theirs.value[-2:]) for ours, theirs in found.rows)
        assert (pairs, found.partial) == ([("l1", "g1"), ("l2", "g2"), ("l3", "g3")], ""), name


@pytest.mark.parametrize("engine", ["virtuoso", "rdflib", "jena"], indirect=True)
async def test_a_full_batch_of_numbers(source_of, turtle, engine, narrowly):
    ours, theirs = (
        "".join(f':n{n} {p} "{n}"^^xsd:int .\n' for n in ns)
        for p, ns in ((":a", range(210)), (":b", range(200, 420)))
    )
    found = await source_of(turtle(ours), engine(PREFIXES + theirs)).run(
        f"PREFIX : <{EX}> SELECT * {{ ?s :a ?k . ?t :b ?k }}"
    )
    assert (found.row_count, found.partial) == (10, "")


@pytest.mark.parametrize("engine", ["rdflib", "jena"], indirect=True)
async def test_random_queries_give_the_merged_graph_s_answer(source_of, turtle, engine, narrowly):
    random = Random(7)
    first, second = texts = shards(random, 2)
    whole = source_of(turtle(by_value("\n".join(texts)), "whole.trig"), limits=Limits(rows=2_000))
    federation = source_of(turtle(first, "first.trig"), engine(PREFIXES + second))
    queries, with_rows = Queries(random), 0
    for query in (queries.query() for _ in range(16)):
        try:
            expected = await whole.run(by_value(query))
        except GroundingError:
            continue
        if not expected.partial:
            assert_same(await federation.run(query), expected, query)
            with_rows += bool(expected.rows)
    assert with_rows > 3


@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso", "rdflib", "jena"], indirect=True)
async def test_a_service_clause_is_joined_to_a_file(source_of, turtle, engine):
    url = engine(PREFIXES + ':rome :name "Rome" . :oslo :name "Oslo" . :bern :name "Bern" .')
    source = source_of(turtle(":ada :in :rome . :bo :in :oslo . :cy :in :nowhere ."), url)
    found = await source.run(
        f"PREFIX : <{EX}> SELECT ?name {{ ?p :in ?t SERVICE <{url}> {{ ?t :name ?name }} }} ORDER BY ?name"
    )
    assert ([term.value for term in found.column("name")], found.partial) == (["Oslo", "Rome"], "")
