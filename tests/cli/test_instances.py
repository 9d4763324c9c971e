"""A class as a table, on files and on real engines."""

import csv
import json
import shlex

import pytest

import triplescope
from tests.conftest import EX, PREFIXES, shared
from tests.support.vocabularies import CUBE, PRINTS, THESAURUS
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.tables.filters import in_words
from triplescope.grounding.tables.instances import InstanceTables, headline
from triplescope.grounding.tables.model import Layout, Page
from triplescope.sessions.events import from_payload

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
        (["region/rdfs:label~nOr", "tonnes=15.."], [16, 18]),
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
    assert [row["n"] for row in table(source, EX + "Note", "--where", 'text~"hi" }')] == ["1"]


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
        (["--where", "day=spring"], "is no date or range"),
        (["--where", "region=Atlantis"], "Nothing in region is called “Atlantis”"),
        (["--by", "region:year"], "holds no dates"),
    ],
)
def test_bad_options(cli, turtle, options, said):
    ran = cli("instances", OBSERVATION, "-s", turtle(CUBE), *options)
    assert (ran.status, said in ran.err) == (2, True)


async def tables_of(graph, class_iri):
    return InstanceTables(await read_view(graph), class_iri, 1000)


async def facet(graph, class_iri, name, *filters):
    tables = await tables_of(graph, class_iri)
    found = await tables.facet(Layout(class_iri, (), filters), tables.columns.written(name))
    return {in_words(entry.filter, found.labels): entry for entry in found.entries}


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


ORCHARD = """
:Pear rdfs:subClassOf :Tree .
:east a :Farm ; rdfs:label "East" . :west a :Farm ; rdfs:label "West" . :far a :Farm ; rdfs:label "East" .
:a a :Plot ; :on :east . :b a :Plot ; :on :east . :c a :Plot ; :on :west .
:t1 a :Tree ; rdfs:label "Élan"@en, "Zauber"@de ; :farm :east ; :plot :a, :b ; :kilos 70 ;
  :soil "loam" ; :age "12" ;
  :note "=2*3" ; :sown "1999-12-31"^^xsd:date ; :picked "2021-09-01T22:00:00-06:00"^^xsd:dateTime ;
  :known "-0300"^^xsd:gYear .
:t2 a :Tree ; rdfs:label "dawn"@en ; :farm :far ; :plot :a ; :kilos 9 ; :soil "sandy loam" ; :age "7" ;
  :note "50% off", "a" ; :sown "2004-02-10"^^xsd:date ; :picked "2021-09-02T01:00:00Z"^^xsd:dateTime ;
  :known "-0060"^^xsd:gYear .
:t3 a :Tree ; rdfs:label "Fable"@en ; :farm :west ; :plot :c ; :kilos "300" ; :soil "Loam" ; :age "101" ;
  :sown "2004-02-28"^^xsd:date ; :known "0090"^^xsd:gYear .
:t4 a :Tree ; rdfs:label "Gala"@en ; :farm :west ; :kilos "a lot" ; :soil "clay" ; :known "0950"^^xsd:gYear .
:t5 a :Pear ; rdfs:label "Hardy"@en ; :farm :west ; :plot :c ; :kilos 2 ; :sown "2009-11-05"^^xsd:date .
"""
CHOSEN = [
    ("", "12345"),
    ("--where soil=loam", "13"),
    ("--where soil~loam", "123"),
    ("--where note~%", "2"),
    ("--where soil=clay --where soil=clay", "4"),
    ("--where soil=clay --where soil=missing", "45"),
    ("--where kilos=5.. --where kilos=..100", "12"),
    ("--where kilos=..100 --where kilos=5.. --where kilos=..100 --where kilos=300", "123"),
    ("--where 'kilos=a lot'", "4"),
    ("--where age=10..", "13"),
    ("--where farm=West", "345"),
    ("--where farm=East", "12"),
    ("--where farm~es", "345"),
    (f"--where plot={EX}a --where plot={EX}b", "12"),
    ("--where plot=missing", "4"),
    ("--where label=Zauber", "1"),
    ("--where label=missing@de", "2345"),
    ("--where known=-100..100", "23"),
    ("--where sown=2004-02", "23"),
]
SORTED = [
    ("--sort label", "21345"),
    ("--sort kilos", "52134"),
    ("--sort age --descending", "31245"),
    ("--sort picked", "21345"),
    ("--sort known --descending", "43215"),
    ("--sort farm --descending", "34512"),
    ("--sort plot", "12354"),
    (f"--sort plot --descending --where plot={EX}a", "12"),
]
TOTALS = [
    (f"--by <{EX}plot>/<{EX}on> --sum kilos", [("East", "79"), ("West", "302"), ("", "")]),
    (f"--by <{EX}plot>/<{EX}on>", [("East", "2"), ("West", "2"), ("", "1")]),
    (f"--by plot --where plot={EX}b", [("a", "1"), ("b", "1")]),
    ("--by sown:decade --sum age", [("1990", "12"), ("2000", "108"), ("", "")]),
    (f"--by <{EX}sown>:year", [("1999", "1"), ("2004", "2"), ("2009", "1"), ("", "1")]),
    ("--by sown:month", [("1999-12", "1"), ("2004-02", "2"), ("2009-11", "1"), ("", "1")]),
    ("--by known:decade", [("-300", "1"), ("-60", "1"), ("90", "1"), ("950", "1"), ("", "1")]),
]


def check_orchard(table, source, orders):
    def read(options):
        return table(source, EX + "Tree", *shlex.split(options))

    def trees(options):
        return "".join(row["instance"][-1] for row in read(options))

    def totals(options):
        rows = [list(row.values()) for row in read(options)]
        return [(row[-2], row[-1].removesuffix(".0")) for row in rows]

    assert [(options, "".join(sorted(trees(options)))) for options, _ in CHOSEN] == CHOSEN
    assert [(options, trees(options)) for options, _ in orders] == orders
    assert [(options, totals(options)) for options, _ in TOTALS] == TOTALS


def test_filters_sorts_and_totals_on_messy_values(table, turtle):
    check_orchard(table, turtle(ORCHARD), SORTED)


@pytest.mark.parametrize("engine", ["virtuoso"], indirect=True)
def test_the_same_on_an_endpoint(table, engine):
    check_orchard(table, engine(PREFIXES + ORCHARD), SORTED)


def test_a_class_in_two_sources(table, tmp_path):
    first, second = tmp_path / "first.ttl", tmp_path / "second.ttl"
    first.write_text(PREFIXES + ORCHARD, encoding="utf-8")
    second.write_text(f"{PREFIXES} :t1 a :Pear ; :kilos 70 . :t6 a :Tree ; :farm :east ; :kilos 1 .")
    rows = table(first, EX + "Tree", "-s", second, "--by", "farm", "--sum", "kilos")
    assert sorted((row["farm"], float(row["sum of kilos"])) for row in rows) == [
        (EX + "east", 71),
        (EX + "far", 9),
        (EX + "west", 302),
    ]


def test_a_cell_has_all_values_whatever_the_filter(table, turtle):
    (row,) = table(turtle(ORCHARD), EX + "Tree", "--where", f"plot={EX}b")
    assert (row["plot"], row["label"]) == (f"{EX}a; {EX}b", "Élan")


def test_a_range_along_a_reverse_path(table, turtle):
    rows = table(turtle(ORCHARD), EX + "Farm", "--where", "^:farm/:kilos=10..100")
    assert [row["instance"] for row in rows] == [EX + "east"]


def test_a_sum_says_what_it_left_out(cli, turtle):
    ran = cli("instances", EX + "Tree", "-s", turtle(ORCHARD), "--by", "farm", "--sum", "kilos")
    assert "1 value of Tree.kilos is no number" in ran.err


def test_text_stays_text_in_a_spreadsheet(table, turtle):
    source = turtle(ORCHARD)
    first = table(source, EX + "Tree")[0]
    assert (first["note"], first["known"]) == ("'=2*3", "-0300")
    assert "'=2*3" in table(source, EX + "Tree", "--by", "soil", "--by", "note")[0]


def test_the_query_for_totals_gives_them(cli, turtle):
    source = turtle(ORCHARD)
    query = cli("instances", EX + "Tree", "-s", source, "--by", "sown:year", "--sum", "age", "--sparql").out
    rows = cli("query", "-s", source, "-q", query, "--format", "csv").out.splitlines()
    assert rows == ["sownYear,total", "1999,12", "2004,108", "2009,", ","]


def test_python_has_the_same_totals(home, turtle):
    with triplescope.open(turtle(ORCHARD)) as workspace:
        totals = workspace.instances("Tree", where="farm=West", by=["sown:decade"], sum="kilos")
        with pytest.raises(triplescope.BadInput, match="limit"):
            workspace.instances("Tree", limit=0)
    assert [[term and float(term.value) for term in row] for row in totals.rows] == [
        [2000, 302],
        [None, None],
    ]
    assert totals.warnings == ("1 value of Tree.kilos is no number, and was left out.",)


def test_the_tool_has_the_same_totals(cli, turtle):
    arguments = {"class_iri": "Tree", "where": ["soil=loam", "kilos=..100"], "by": "sown:year", "sum": "age"}
    lines = cli("tool", "instances", json.dumps(arguments), "-s", turtle(ORCHARD)).out.splitlines()
    assert (lines[0], lines[-1].split()) == ("sum of age by sown year, over 1 instance", ["1999", "12"])


COINS = "".join(
    f""":c{n} a :Coin ; :share {max(n - 5, 0) / 20:.2f} ; :ratio {n / 10 - 1:.1f}e0 ; :grams "{n * n}" ;
    :year "{"-" if n < 6 else ""}{abs(n * 70 - 400):04}"^^xsd:gYear ;
    :found "2020-{n % 12 + 1:02}-{n + 1:02}"^^xsd:date ; :height {'"tall"' if n == 3 else n * 7 - 21} .
    """
    for n in range(25)
)


@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso"], indirect=True)
async def test_a_facets_entries_add_up_and_each_selects_its_count(graph_of, turtle, engine):
    for source in (turtle(COINS), engine(PREFIXES + COINS)):
        tables = await tables_of(await graph_of(source), EX + "Coin")
        everything = Layout(EX + "Coin", ())
        for column in tables.columns.ranked:
            entries = (await tables.facet(everything, column)).entries
            assert sum(entry.count for entry in entries) == 25 > len(entries), column.name
            for entry in entries:
                page = await tables.page(everything.toggled(entry.filter))
                assert page.total == len(page.rows) == entry.count, entry.filter


def test_a_table_that_an_earlier_session_stored_opens():
    column = {"name": "kg", "path": [{"property": EX + "kg"}], "kind": "number", "range": ["1", "99"]}
    filters = [{"column": column, "kind": "range", "low": "5"}]
    view = {"class_iri": EX + "Sack", "columns": [column], "filters": filters, "groups": [column]}
    view |= {"measure": column, "aggregate": "average"}
    page = from_payload({"view": view, "header": [], "rows": [], "labels": {}, "total": 3}, Page)
    assert headline(page) == "average of kg by kg, over 3 instances"


def test_a_filter_selects_what_the_totals_count_under_one_text(cli, turtle):
    sizes = ("7", '"7"', '"7"^^xsd:int', "8")
    file = turtle("".join(f":c{n} a :Crate ; :size {size} ." for n, size in enumerate(sizes)))
    command = ("instances", ":Crate", "-s", file, "--format", "csv")
    assert "7,3" in cli(*command, "--by", "size").out.splitlines()
    assert len(cli(*command, "--where", "size=7").out.splitlines()) == 1 + 3


def test_a_link_to_blank_nodes_shows_their_names(table, tmp_path):
    file = tmp_path / "books.ttl"
    file.write_text(
        f'{PREFIXES} :a a :Book ; :by [ a :Agent ; rdfs:label "Ann" ] . :b a :Book ; :by _:bo . '
        ':c a :Book ; :by _:bo . _:bo a :Agent ; rdfs:label "Bo" .'
    )
    assert [list(row.values())[1:] for row in table(file, "Book")] == [["Ann"], ["Bo"], ["Bo"]]


@pytest.mark.parametrize("kind", ["", "a :Instant ;"])
def test_a_link_to_nameless_blank_nodes_shows_what_they_hold(table, turtle, kind):
    text = f""":a a :Age ; :start [ {kind} :error 0.5 ; :mya 170 ] ; :parts ( 1 2 ) ; :mark [] .
        :b a :Age ; :start _:shared . :c a :Age ; :start _:shared . _:shared {kind} :mya 66 ."""
    assert [list(row.values())[1:] for row in table(turtle(text), "Age")] == [["170"], ["66"], ["66"]]


def test_a_class_of_both_iris_and_blank_nodes_is_shown_by_its_names(table, turtle):
    text = """:a a :Book ; :by :ann . :b a :Book ; :by _:bo . :c a :Book ; :by _:bo .
        :ann a :Agent ; rdfs:label "Ann" . _:bo a :Agent ; rdfs:label "Bo" ."""
    assert [row["byLabel"] for row in table(turtle(text), "Book")] == ["Ann", "Bo", "Bo"]


async def test_a_concepts_parent_is_among_the_first_columns(graph_of, turtle):
    rest = " ; ".join(f":p{n} #" for n in range(9))
    text = "".join(f':c# a :Term ; rdfs:label "c#" ; {rest} .'.replace("#", str(n)) for n in range(3))
    text += ":c1 <http://www.w3.org/2004/02/skos/core#broader> :c0 ."
    tables = await tables_of(await graph_of(turtle(text)), EX + "Term")
    assert [column.name for column in tables.first_layout().columns[:2]] == ["label", "broader"]


def test_a_link_with_no_label_is_written_with_the_name_that_the_screen_shows(table, turtle):
    rows = table(turtle(':a a :Unit ; rdfs:label "A" ; :rank :Age, :b . :b a :Unit ; :rank :Era .'), "Unit")
    assert [row["rank_label"] for row in rows] == ["Age; b", "Era"]
    assert "instance_label" not in rows[0]


async def test_a_few_numbers_among_long_texts_do_not_make_a_column_of_numbers(graph_of, tmp_path):
    file = tmp_path / "boxes.ttl"
    notes = [*map(str, range(1, 401)), *(f"Letters of the harbour master, part {n}" for n in range(900))]
    file.write_text(PREFIXES + "".join(f':b{n} a :Box ; :note "{text}" .' for n, text in enumerate(notes)))
    view = await read_view(await graph_of(file))
    assert view.table_for(f"{EX}Box").fields["note"].kind == "text"


def test_a_span_in_a_blank_node_has_both_its_ends(table, turtle):
    text = ":a a :Age ; :span [ :from 301 ; :to 700 ] . :b a :Age ; :span [ :from 325 ; :to 650 ] ."
    rows = table(turtle(text), "Age")
    assert [list(row.values())[1:] for row in rows] == [["301", "700"], ["325", "650"]]


def test_a_number_of_another_site_is_named_with_that_site(table, turtle):
    text = ":a a :Town ; :match <http://atlas.example/places/73>, <https://www.texts.example/place/13> ."
    (row,) = table(turtle(text), "Town")
    assert row["match_label"] == "atlas.example 73; texts.example 13"
