"""What a curator does with a new graph, with no SPARQL written."""

import csv

from tests.conftest import EX
from tests.support.driving import replay, using, workbench
from tests.support.vocabularies import CUBE, ONTOLOGY, PRINTS, THESAURUS
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri
from triplescope.grounding.results.rows import Arrangement
from triplescope.tui.widgets.results_table import TableRows


async def to_row(user, text):
    """Moves the Schema pane's cursor down to the row with that text."""
    rows = user.app.workbench.panes["schema"].list
    for _ in range(60):
        if rows.row and text in "".join(span.text for span in rows.row.spans):
            return await user.settle()
        await user.pilot.press("down")
    raise AssertionError(f"No row has {text!r}:\n{user.screen}")


async def open_table(user, class_name):
    await user.go("schema")
    await to_row(user, class_name)
    await user.press("I")
    await user.sees("instances")


async def choose(user, key, words):
    await user.press(key)
    await user.until(lambda: user.app.screen.query("LineInput"))
    await user.paste(words)
    await user.press("enter")


def line_with(user, text):
    return " ".join(next(line for line in user.lines if text in line).replace("│", " ").split())


async def test_objects_with_title_maker_and_date_go_to_csv(turtle, tmp_path, size):
    async with using(workbench(turtle(PRINTS)), size) as user:
        await open_table(user, "E22_Human")
        assert all(text in line_with(user, "Hans Etcher") for text in ("View no. 1", "about 1690"))
        await choose(user, "e", str(tmp_path / "prints.csv"))
        await user.sees("Wrote 5 rows")
    with (tmp_path / "prints.csv").open(encoding="utf-8-sig") as file:
        last = list(csv.DictReader(file))[-1]
    assert (last["instance"], last["instance_label"], last["carriedOutBy_label"], last["timeSpan_label"]) == (
        EX + "print4",
        "View no. 4",
        "Griet Potter",
        "about 1692",
    )


async def test_a_thesaurus_is_browsed_from_its_top(turtle, size):
    async with using(workbench(turtle(THESAURUS)), size) as user:
        await user.go("schema")
        assert "Vessels" in user.pane("schema")
        for name in ("Hierarchy by broader", "vessel", "boat"):
            await to_row(user, name)
            await user.press("space")
        await to_row(user, "skiff")
        await user.press("enter")
        await user.sees("A light boat for one rower.")


async def test_a_cycle_of_classes_is_listed_and_marked(turtle):
    cycle = ":A rdfs:subClassOf :B . :B rdfs:subClassOf :C . :C rdfs:subClassOf :A . :D rdfs:subClassOf :E ."
    async with using(workbench(turtle(cycle + "".join(f":{c} a rdfs:Class . " for c in "ABCDE")))) as user:
        await user.go("schema")
        for name in (":E", ":A", ":C"):
            await to_row(user, name)
            await user.press("space")
        shown = user.words("schema")
        assert "Hierarchy 5" in shown
        assert all(f":{name} ↺ cycle" in shown for name in "ABC")
        assert ":D" in shown


async def test_the_concepts_that_lack_a_german_label(turtle, size):
    async with using(workbench(turtle(THESAURUS)), size) as user:
        await open_table(user, "Concept")
        await choose(user, "f", "missing @de")
        await user.sees("4 instances")
        assert "missing in @de" in user.screen
        assert [name for name in ("vessel", "skiff", "raft", "punt") if f":{name}" in user.screen] == [
            "raft",
            "punt",
        ]
        await user.press("S")
        await user.until(lambda: user.state.query and user.state.query.result)
        assert user.state.query.result.row_count == 4


async def test_a_term_in_words_and_a_route_through_its_restriction(turtle):
    async with using(workbench(turtle(ONTOLOGY))) as user:
        await user.search("pressing")
        await user.press("enter")
        shown = user.words("paths")
        assert all(
            text in shown
            for text in (
                "Crushing apples between oak boards.",
                "squeezing",
                "yields some juice",
                "cold pressing",
            )
        )
        assert "owl:Restriction" not in shown
        await user.go("paths")
        await user.press("m")
        await user.search("juice")
        await user.press("down", "m")
        await user.sees("yields")
        assert "some juice" in user.words("paths")
        assert "passed" not in user.words("paths").partition("some juice")[0]


async def test_a_cubes_values_by_two_dimensions_and_in_a_replay(turtle, size):
    async with using(app := workbench(turtle(CUBE)), size) as user:
        await open_table(user, "Observation")
        await choose(user, "g", "region")
        await choose(user, "g", "crop")
        await user.sees("sum of tonnes by region and crop")
        assert (line_with(user, "North"), line_with(user, "South")) == ("1 North 40 50", "2 South 45 55")
        await choose(user, "m", "average")
        assert line_with(user, "South") == "2 South 9 11"
        await user.press("u")
        assert line_with(user, "South") == "2 South 45 55"
    async with using(replay(app.controller.path), size) as user:
        await user.press(*"nnnnnn", "I")
        await user.sees("sum of tonnes by region and crop")


async def test_a_table_pages_sorts_and_gains_a_column(turtle):
    text = ':m rdfs:label "Mill" ; a :Site ; :town "Ely" .' + "".join(
        f":s{n} a :Sack ; :kg {n} ; :from :m . " for n in range(250)
    )
    async with using(workbench(turtle(text))) as user:
        await open_table(user, "Sack")
        await user.press("s", "s")
        await user.sees("kg ↓")
        await user.press("n")
        await user.sees("201 to 250 of 250")
        await choose(user, "a", "town")
        assert line_with(user, "s247") == "3 s247 247 Mill Ely"


async def test_columns_are_added_in_order_counted_and_dropped(turtle):
    text = ':m rdfs:label "Mill" ; a :Site ; :town "Ely" ; :river "Ouse" . :s a :Sack ; :kg 7 ; :from :m .'
    text += ":t a :Sack ; :kg 8 ."
    async with using(workbench(turtle(text))) as user:
        await open_table(user, "Sack")
        assert "3 more columns to add" in user.screen
        assert "d Drop" in user.screen
        await choose(user, "d", "kg")
        await choose(user, "a", "town")
        await choose(user, "a", "river")
        assert line_with(user, "Ely") == "1 s Mill Ely Ouse"
        assert "2 more columns to add" in user.screen
        await user.press("d")
        assert line_with(user, "Ely") == "1 s Mill Ely"


def test_all_instances_lose_their_prefix_if_one_has_no_room_for_it():
    names = ["Cambrian", "CambrianSeries2"]
    result = Result("rows", ("instance",), [(iri(EX + name),) for name in names])
    for width, prefix in ((40, "ischart:"), (22, "")):
        rows = TableRows(result, Arrangement(), Prefixes({"ischart": EX}), {}, width, plain=[0])
        assert [span.text for row in rows[:] for span in row.spans if span.term] == [
            prefix + n for n in names
        ]


async def test_a_chart_names_each_group_and_an_export_keeps_labels(turtle, tmp_path):
    async with using(workbench(turtle(CUBE))) as user:
        await user.run(
            f"SELECT ?r ?c (SUM(?t) AS ?sum) {{ ?o <{EX}region> ?r ; <{EX}crop> ?c ; <{EX}tonnes> ?t }} "
            "GROUP BY ?r ?c ORDER BY ?sum"
        )
        await user.press("tab")
        await choose(user, "e", str(tmp_path / "sums.csv"))
        await user.press("m")
        assert all(name in line_with(user, " 55 █") for name in ("South", "Rye"))
    assert (tmp_path / "sums.csv").read_text(encoding="utf-8-sig").splitlines()[:2] == [
        "r,r_label,c,c_label,sum",
        f"{EX}north,North,{EX}oats,Oats,40",
    ]


async def test_a_large_result_is_sorted_filtered_and_exported_by_all_its_labels(turtle, tmp_path):
    names = {1_100: "Auk", 900: "Yellow Auk"}
    birds = "".join(f':b{n} :ring {n} ; rdfs:label "{names.get(n, "Tern")}" .\n' for n in range(1_200))
    query = f"SELECT ?b {{ ?b <{EX}ring> ?n }} ORDER BY ?n"
    async with using(workbench(turtle(birds))) as user:
        await user.run(query)
        await user.press("tab", "s")
        await user.until(lambda: user.app.workbench.editor.shown.rows[0][0].value == EX + "b1100")
    async with using(workbench(turtle(birds))) as user:
        await user.run(query)
        await user.press("tab")
        await choose(user, "w", "auk")
        await user.sees("2 with “auk”")
        await choose(user, "e", str(tmp_path / "auks.tsv"))
    assert [line.split("\t")[1] for line in (tmp_path / "auks.tsv").read_text().splitlines()[1:]] == [
        '"Yellow Auk"',
        '"Auk"',
    ]
