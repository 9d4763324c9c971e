"""A class as a table, on files and on real engines."""

import csv

import pytest

from tests.conftest import EX, PREFIXES, shared
from tests.support.vocabularies import CUBE, PRINTS, THESAURUS
from triplescope.grounding.tables import reading
from triplescope.grounding.tables.columns import Columns, classes_for
from triplescope.grounding.tables.model import View

OBSERVATION = "http://purl.org/linked-data/cube#Observation"


@pytest.fixture
def table(cli):
    def read(source, class_name, *options):
        ran = cli("instances", class_name, "-s", source, "--format", "csv", *options)
        assert ran.status == 0, ran.err
        return list(csv.DictReader(ran.out.splitlines()))

    return read


def test_a_nameless_node_between_is_looked_through(table, turtle):
    rows = table(turtle(PRINTS), "crm:E22_Human-Made_Object")
    assert [
        (row["instance_label"], row["carriedOutBy_label"], row["timeSpan_label"]) for row in rows[:3]
    ] == [
        ("View no. 0", "Griet Potter", "about 1690"),
        ("View no. 1", "Hans Etcher", "about 1690"),
        ("View no. 2", "Griet Potter", "about 1691"),
    ]


@pytest.mark.parametrize(
    ("filters", "tonnes"),
    [
        (["tonnes=3..5"], [3, 4, 5]),
        (["tonnes=..1", "tonnes=19"], [0, 1, 19]),
        (["day=2017..2018"], [17, 18]),
        (["day=2003"], [3]),
        ([f"region={EX}south", f"crop={EX}rye"], [3, 7, 11, 15, 19]),
        (["region/rdfs:label=nOr", "tonnes=15.."], [16, 18]),
        (["tonnes=missing"], []),
    ],
)
def test_filters(table, turtle, filters, tonnes):
    options = [part for one in filters for part in ("--where", one.replace("region/", f"<{EX}region>/"))]
    rows = table(turtle(CUBE), OBSERVATION, "--sort", "tonnes", *options)
    assert [int(row["tonnes"]) for row in rows] == tonnes


@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso", "jena", "rdflib"], indirect=True)
def test_engines_give_the_same_table_and_totals(table, engine):
    url = engine(PREFIXES + CUBE)
    rows = table(
        url, OBSERVATION, "--sort", "tonnes", "--descending", "--where", f"crop={EX}oats", "--limit", "3"
    )
    assert [(row["tonnes"], row["region_label"]) for row in rows] == [
        ("17", "South"),
        ("16", "North"),
        ("13", "South"),
    ]
    totals = table(url, OBSERVATION, "--by", "region", "--by", "crop", "--sum", "tonnes")
    assert [(row["region_label"], row["Oats"], row["Rye"]) for row in totals] == [
        ("North", "40", "50"),
        ("South", "45", "55"),
    ]


def test_the_tables_query_gives_its_rows(cli, turtle):
    source = turtle(THESAURUS)
    query = cli("instances", "skos:Concept", "-s", source, "--where", "prefLabel=missing@de", "--sparql").out
    rows = csv.DictReader(cli("query", "-s", source, "-q", query, "--format", "csv").out.splitlines())
    assert sorted(row["instance"] for row in rows) == [EX + name for name in ("proa", "punt", "raft", "scow")]


def test_blank_instances_and_awkward_text(table, turtle):
    source = turtle("""[] a :Note ; :text 'say "hi" }' ; :n 1 . [] a :Note ; :text "bye" ; :n 2 .""")
    assert [(r["text"], r["n"]) for r in table(source, EX + "Note", "--sort", "n")] == [
        ('say "hi" }', "1"),
        ("bye", "2"),
    ]
    assert [row["n"] for row in table(source, EX + "Note", "--where", 'text="hi" }')] == ["1"]


def test_a_cut_table_says_so(cli, turtle):
    ran = cli("instances", OBSERVATION, "-s", turtle(CUBE), "--max-rows", "15")
    assert ran.status == 4
    assert "15 of 20 instances" in ran.err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--where", "weight=3"], "“weight” is no column"),
        (["--where", "tonnes=heavy"], "is no number or range"),
        (["--where", "tonnes"], "COLUMN=VALUE"),
        (["--sum", "tonnes"], "--by"),
    ],
)
def test_bad_options(cli, turtle, options, said):
    ran = cli("instances", OBSERVATION, "-s", turtle(CUBE), *options)
    assert (ran.status, said in ran.err) == (2, True)


async def facet(graph, class_iri, name, *filters):
    columns = Columns(graph, classes_for(graph, class_iri))
    view = View(class_iri, columns.main(8)[0], filters)
    found = await reading.read_facet(graph, view, columns.written(name))
    return {reading.in_words(entry.filter, found.labels): entry for entry in found.entries}


def counts(entries):
    return {words: entry.count for words, entry in entries.items()}


async def test_facets_have_values_ranges_and_what_is_missing(graph_of, turtle):
    graph = await graph_of(turtle(f"{CUBE} :odd a qb:Observation ; :region :north ."))
    regions = await facet(graph, OBSERVATION, "region")
    assert counts(regions) == {"North": 11, "South": 10}
    in_north = counts(await facet(graph, OBSERVATION, "tonnes", regions["North"].filter))
    assert in_north == {"missing": 1} | {f"{n} to under {n + 2}": 1 for n in range(0, 20, 2)}
    assert counts(await facet(graph, OBSERVATION, "day")) == {"missing": 1} | {
        str(2000 + n): 1 for n in range(20)
    }


async def test_own_nodes_that_read_alike_are_one_value(graph_of, turtle):
    graph, made = await graph_of(turtle(PRINTS)), "http://www.cidoc-crm.org/cidoc-crm/E12_Production"
    spans = await facet(graph, made, "time span")
    assert counts(spans) == {"about 1690": 2, "about 1691": 2, "about 1692": 1}
    makers = await facet(graph, made, "carried out by", spans["about 1691"].filter)
    assert counts(makers) == {"Griet Potter": 1, "Hans Etcher": 1}


def test_real_museum_records(table):
    getty = shared("data/real/getty")
    context = f"https://linked.art/ns/v1/linked-art.json={getty / 'linked-art-context.json'}"
    rows = table(getty / "records", "crm:E22_Human-Made_Object", "--context", context)
    assert len(rows) == 60
    assert {row["carriedOutBy_label"] for row in rows} == {"Alfred Stieglitz"}
    assert all(row["label"] and row["timeSpan_label"] for row in rows)
