"""The overview of each kind of graph, in Python, the command and the tool."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import triplescope
from tests.cards.test_page import drawing
from tests.conftest import EX, PREFIXES
from tests.overview.graphs import LIBRARY, ONTOLOGY, THESAURUS, WIKIBASE
from tests.support.http import oxigraph_behind
from triplescope.grounding.model.overview import Arrow
from triplescope.grounding.model.terms import iri
from triplescope.grounding.schema.links import main_links
from triplescope.workspace import link_picture
from triplescope.workspace.overview_rows import OverviewRows, Waiting, as_text
from triplescope.workspace.rows import Span, cut, width_of


def read(source, **options):
    """The overview, once each of its starts has been seen to give rows."""
    with triplescope.open(source) as workspace:
        overview = workspace.overview(**options)
        assert all(workspace.query(start.sparql).rows for start in overview.starts)
    return overview


def listed(overview, place=0):
    return {overview.name(entry.iri): entry.count for entry in overview.listings[place].entries}


def links(overview):
    return {" ".join(map(overview.name, (a.source, a.property, a.target))) for a in overview.links}


def test_a_prefix_names_its_vocabulary_and_a_name_that_is_no_noun_is_quoted(turtle):
    places = (f':p{n} a lawd:Place ; dct:temporal "{n % 2}00/900" .' for n in range(6))
    prefixes = "@prefix lawd: <http://lawd.example/ontology/> . @prefix dct: <http://purl.org/dc/terms/> ."
    overview = read(turtle(" ".join([prefixes, *places])))
    assert overview.facts["Vocabularies"].startswith("lawd, ")
    assert "How many places per “temporal” value?" in [start.question for start in overview.starts]


def test_data_has_its_classes_links_period_examples_findings_and_starts(turtle):
    overview = read(turtle(LIBRARY))
    assert overview.sentence.startswith("A graph of 83 triples about books (8), persons (3)")
    assert listed(overview) == {"Book": 8, "Note": 8, "Person": 3, "Town": 1}
    assert links(overview) == {"Book author Person", "Book note Note", "Person born in Town"}
    assert overview.facts["Period"] == "1900 to 1970", "when a record was modified is no part of it"
    examples = [entry.example.value for entry in overview.listings[0].entries]
    assert examples == [EX + "b5", "worn", EX + "p0", EX + "oslo"]
    assert (overview.findings[0].severity, overview.findings[-1].severity != "error") == ("error", True)
    assert [start.question for start in overview.starts] == [
        "A table of books",
        "How many books per author?",
        "How many books per decade (“printed”)?",
    ]


def test_an_ontology_shows_its_own_classes_and_so_does_its_card(turtle, cli):
    overview = read(file := turtle(ONTOLOGY), audit=False)
    assert (overview.kind, overview.title, overview.description) == ("ontology", "Boats", "What floats.")
    assert listed(overview) == {"artefact": 3, "Vessel": 2, "Mast": 0, "Port": 0, "Punt": 0, "Yawl": 0}
    assert {"Vessel home port Port", "Yawl has part Mast", "Punt is a Vessel"} <= links(overview)
    assert (len(overview.starts), overview.findings) == (3, None)
    drawn = set(drawing(cli("card", "make", "-s", file, "--format", "html").out).itertext())
    assert {"Vessel", "2 subclasses", "home port", "Port", "is a", "Artefact"} <= drawn
    assert not {"Class", "Object property", "Restriction"} & drawn


def test_a_thesaurus_shows_its_branches(turtle):
    overview = read(turtle(THESAURUS), audit=False)
    assert overview.sentence == "A thesaurus of 19 triples, with concepts (7)."
    assert list(listed(overview, 1).items()) == [("vessel", 4), ("boat", 2), ("rigging", 1)]
    assert re.search(r"\nvessel +4 .*\n└ boat +2 .*\nrigging +1 ", as_text(overview, 100))
    assert "Which concepts have the most narrower concepts?" in [start.question for start in overview.starts]


def test_another_publishers_concept_at_the_top_gives_way_to_those_below_it(turtle):
    above = ":vessel skos:broader <http://aat.example/3001>, <http://wd.example/Q7> ."
    overview = read(turtle(THESAURUS + above), audit=False)
    assert list(listed(overview, 1).items()) == [("vessel", 4), ("boat", 2), ("rigging", 1)]
    assert not {"3001", "Q7"} & set(listed(overview, 1))


def test_an_example_that_has_only_a_number_is_called_by_what_it_joins(turtle):
    overview = read(turtle(LIBRARY + ":r0017 a :Loan ; :of :b1 ; :to :p0 ."), audit=False)
    assert overview.name(EX + "r0017") == "one linked to Book 1 and Ann"


@pytest.mark.parametrize(
    ("more", "title", "licence"),
    [
        ("", "“Maps” and 1 more catalog", "CC0 (of “Maps”)"),
        (":maps dct:hasPart :other .", "Maps", "CC0"),
    ],
)
def test_one_of_several_catalogues_does_not_speak_for_the_graph(turtle, more, title, licence):
    catalogues = """@prefix dcat: <http://www.w3.org/ns/dcat#> .
        :maps a dcat:Catalog ; dct:title "Maps" ; dct:license "CC0" . :other a dcat:Catalog ."""
    overview = read(turtle(LIBRARY + catalogues + more), audit=False)
    assert (overview.title, overview.facts["Licence"]) == (title, licence)


@pytest.mark.parametrize("height", [35, 38])
def test_a_long_second_listing_leaves_room_for_the_picture_and_the_starts(turtle, height):
    branches = "".join(
        f':t{n} a skos:Concept, :Kind{n} ; skos:prefLabel "top {n}" ; skos:related :t{n // 2} . '
        f":u{n} a skos:Concept ; skos:broader :t{n} . "
        for n in range(9)
    )
    rows = OverviewRows(read(turtle(THESAURUS + branches), audit=False), 136, Waiting()).all(height)
    lines = ["".join(span.text for span in row.spans) for row in rows]
    assert (len(lines) <= height, "How they link" in lines, lines[-1][0]) == (True, True, "▸")


def test_the_first_table_has_one_name_for_each_row_and_no_empty_row(turtle):
    with triplescope.open(turtle(LIBRARY + ':b1 rdfs:label "Livre 1" . :mentioned a :Book .')) as workspace:
        rows = workspace.query(workspace.overview(audit=False).starts[0].sparql).rows
    assert sorted(row[1].value for row in rows) == [f"Book {n}" for n in range(8)]


def test_the_larger_class_has_the_first_choice_of_an_example(turtle):
    both = "".join(
        f":{n} a :Big{n}, :Small{n} ; :p 1 . :b{n} a :Big{n}, :Small{n} . :c{n} a :Big{n} . "
        for n in "uvwxyz"
    )
    overview = read(turtle(both), audit=False)
    examples = {overview.name(entry.iri): entry.example.value for entry in overview.listings[0].entries}
    assert [examples[f"Big{n}"] for n in "uvwxyz"] == [EX + n for n in "uvwxyz"]


def test_a_wikibase_shows_items_and_direct_claims_and_sets_statements_apart(turtle):
    overview = read(turtle(WIKIBASE), audit=False)
    assert (overview.kind, listed(overview), listed(overview, 1)["painter"]) == ("wikibase", {"Item": 3}, 2)
    assert (links(overview), overview.facts["Period"]) == ({"Item painter Item"}, "1888")
    assert overview.name(overview.other_classes[0].iri) == "wb:Statement"
    assert overview.starts[0].question == "What is known of Dusk?"


def test_a_graph_with_no_class_shows_its_properties(turtle):
    overview = read(turtle(':a :knows :b, :c ; :age "4" .'), audit=False)
    assert (listed(overview), bool(overview.starts)) == ({"knows": 2, "age": 1}, True)


def test_an_endpoint_is_asked_little_and_is_not_audited(serve):
    server = serve(oxigraph_behind(PREFIXES + LIBRARY))
    with triplescope.open(server.url) as workspace:
        workspace.schema()
        server.requests.clear()
        overview = workspace.overview()
    assert (overview.findings, len(overview.starts), len(server.requests) <= 12) == (None, 3, True)
    assert overview.listings[0].entries[2].example.value == EX + "p0"


def test_the_command_and_the_tool_give_it_too(turtle, cli):
    file = turtle(LIBRARY)
    text = cli("schema", "-s", file, "--overview").out
    assert re.search(r"Person +3 ━+╸? +Town, Book +Ann\n", text)
    assert "Person ─── born in ─▶ Town" in text and "✖ " in text and "# A table of books\n" in text
    as_json = json.loads(cli("schema", "-s", file, "--overview", "--json", "--no-audit").out)
    assert (as_json["listings"][0]["entries"][0]["count"], as_json["findings"]) == (8, None)
    assert cli("schema", "-s", file, "--overview", "--format", "void").status == 2
    told = cli("tool", "overview", "{}", "-s", file).out
    assert "- :Book: 8, such as :b5 (Book 5)" in told and "- error: " in told and "→ :Town" in told


ARROWS = st.lists(
    st.builds(Arrow, st.sampled_from("ABCDEFG"), st.just("p"), st.sampled_from("ABCDEFG"), st.integers(1, 9)),
    max_size=14,
)


@settings(max_examples=60, derandomize=True)
@given(ARROWS, st.integers(50, 120))
def test_the_picture_fits_and_has_each_linked_class_whole_and_each_arrow_once(arrows, width):
    names = {letter: letter * (4 + place) for place, letter in enumerate("ABCDEFG")} | {"p": "is linked to"}
    chosen = main_links(arrows, "ABCDEFG", 0)
    lines = link_picture.draw(chosen, names, width, 99)
    texts = [span.text for line in lines for span in line if span.term]
    assert all(width_of(line) <= width for line in lines)
    assert texts.count("is linked to") == len(chosen)
    linked = {names[end] for a in arrows if a.source != a.target for end in (a.source, a.target)}
    assert set(texts) - {"is linked to"} == linked


def test_an_arrow_points_the_way_of_its_link():
    arrows = [Arrow("A", "p", "B", 2), Arrow("C", "q", "A", 1)]
    lines = link_picture.draw(arrows, {name: name for name in "ABCpq"}, 40, 9)
    assert ["".join(span.text for span in line) for line in lines] == ["A ─┬─ p ─▶ B", "   ╰◀ q ── C"]


@pytest.mark.parametrize(
    "names",
    [
        ["rico:hasOrHadAllMembersWithLanguage", "rico:hasOrHadSomeMembersWithLanguage"],
        ["Minutes of the notary Dupont, 1801", "Minutes of the notary Dupont, 1802"],
        ["Minutes of the notary Dupont, all years", "Minutes of the notary Martin, all years"],
        ["old:aRatherLongPropertyName", "new:aRatherLongPropertyName"],
    ],
)
def test_names_are_not_cut_where_they_differ(names):
    short = {cut(Span(name, term=iri(EX)), 18, names) for name in names}
    assert (len(short), max(map(len, short)) <= 18) == (2, True)


def test_a_name_loses_its_prefix_before_its_letters():
    assert cut(Span("rico:Instantiation", term=iri(EX)), 15) == "Instantiation"
