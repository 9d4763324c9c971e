"""What a form can say, and the slips in one that code mends."""

from dataclasses import replace
from random import Random

import pytest

from tests.support.gbnf import sentence
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.choices import Subject, choices_for
from triplescope.grounding.form.grammar import grammar_for
from triplescope.grounding.form.question import Question
from triplescope.grounding.form.readings import choose, readings_of
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.parser import parse


async def taken(graph, question, form, reading=None):
    return await choose(graph, await choices_for(graph, Question(question)), form, reading)


def shown(result):
    """A row by its IRIs and numbers, or by its text if it has neither."""
    if result.kind == "boolean":
        return result.boolean

    def cells(row):
        short = [term.value.rpartition("/")[2] for term in row if term and (term.is_iri or term.is_number)]
        return short or [term.value for term in row if term]

    return [" ".join(cells(row)) for row in result.rows]


SAYS = {
    "filter": ("Which growers are in Norway?", "SELECT Grower FROM Grower WHERE Grower.country = 'Norway'", {"ada", "ben"}),
    "number as text": ("Plots over 10?", "SELECT Plot FROM Plot WHERE Plot.area > 10", {"river", "old"}),
    "year": ("Plots planted in 2019?", "SELECT Plot FROM Plot WHERE Plot.planted = 2019", {"river", "old"}),
    "not": ("Plots that grow no apples?", "SELECT Plot FROM Plot WHERE Plot.grows != 'Apple'", {"old"}),
    "never": ("Fruit that no plot grows?", "SELECT Fruit FROM Fruit WHERE Fruit NOT IN (SELECT Plot.grows FROM Plot)", {"plum"}),
    "or": ("Growers in Italy or Spain?", "SELECT Grower FROM Grower WHERE Grower.country = 'Italy' OR Grower.country = 'Spain'", {"cy", "di"}),
    "both": ("Plots with both apples and pears?", "SELECT Plot FROM Plot WHERE Fruit.name = 'Apple' AND Fruit.name = 'Pear'", {"north"}),
    "count": ("How many plots grow pears?", "SELECT COUNT(*) FROM Plot WHERE Fruit.name = 'Pear'", {"2"}),
    "sum, once each": ("Total area with apples or pears?", "SELECT SUM(Plot.area) FROM Plot WHERE Fruit.name = 'Apple' OR Fruit.name = 'Pear'", {"51"}),
    "average behind a node": ("Average price?", "SELECT AVG(Plot.price) FROM Plot", {"260"}),
    "group": ("How many plots for each fruit?", "SELECT Fruit.name, COUNT(Plot) FROM Plot GROUP BY Fruit.name", {"apple 2", "pear 2"}),
    "having": ("Who is the owner of at least 2 plots?", "SELECT Plot.owner FROM Plot GROUP BY Plot.owner HAVING COUNT(Plot) >= 2", {"ada"}),
    "top": ("The 2 cheapest plots?", "SELECT Plot FROM Plot ORDER BY Plot.price ASC LIMIT 2", ["river 80", "old 200"]),
    "yes": ("Is Cy Marsh from Italy?", "ASK FROM Grower WHERE Grower.name = 'Cy Marsh' AND Grower.country = 'Italy'", True),
    "no": ("Is Cy Marsh from Spain?", "ASK FROM Grower WHERE Grower.name = 'Cy Marsh' AND Grower.country = 'Spain'", False),
    "aggregate": ("Growers above the average age?", "SELECT Grower FROM Grower WHERE Grower.age > (SELECT AVG(Grower.age) FROM Grower)", {"ada", "di"}),
    "transitive": ("All mentors above Cy Marsh?", "SELECT TRANSITIVE(Grower.mentor) FROM Grower WHERE Grower.name = 'Cy Marsh'", {"ada", "ben"}),
    "two roles": ("Plots whose owner is from Norway and tenant from Italy?", "SELECT Plot FROM Plot WHERE Plot.owner.country = 'Norway' AND Plot.tenant.country = 'Italy'", {"river", "old"}),
    "optional": ("Names and emails of growers?", "SELECT Grower.name, Grower.email FROM Grower", {"ada", "ben", "cy", "di"}),
    "subclasses": ("List the probes.", "SELECT Probe FROM Probe", {"m1", "m2", "w1"}),
}  # fmt: skip
MENDS = {
    "the link that is named": ("Which plots is Ben Orr the tenant of?", "SELECT Plot FROM Plot WHERE Grower.name = 'Ben Orr'", {"north"}),
    "the other link": ("Which plots is Ben Orr the owner of?", "SELECT Plot FROM Plot WHERE Grower.name = 'Ben Orr'", {"old"}),
    "the wrong field": ("Which plots grow pears?", "SELECT Plot FROM Plot WHERE Plot.name = 'Pear'", {"north", "old"}),
    "ON and aliases": ("Plots with pears?", "select p.name from Plot p join Fruit f on p.grows = f.id where f.name = 'pear';", {"north", "old"}),
    "a name beside a maximum": ("Which plot has the largest area?", "SELECT Plot, MAX(Plot.area) FROM Plot", {"river"}),
    "a made-up value": ("Which growers are in Norway?", "SELECT Grower FROM Grower WHERE Grower.country = 'Norway' AND Grower.age > 40 AND Grower.email IS NOT NULL AND Grower.name = 'A145'", {"ada", "ben"}),
    "a made-up test for a value": ("List the growers.", "SELECT Grower FROM Grower WHERE Grower.email IS NOT NULL", {"ada", "ben", "cy", "di"}),
    "a value left out": ("Which growers are in Italy?", "SELECT Grower FROM Grower", {"cy"}),
    "one value in several fields": ("Who is the owner of Old Well?", "SELECT Plot.owner FROM Plot WHERE Plot.name = 'Old Well' AND Grower.name = 'Old Well'", {"ben"}),
    "a not left out": ("Which plots do not grow apples?", "SELECT Plot FROM Plot WHERE Fruit.name = 'Apple'", {"old"}),
    "the given thing again": ("Who is the mentor of Cy Marsh?", "SELECT Grower.age FROM Grower WHERE Grower.name = 'Cy Marsh'", {"ben"}),
    "the value for the thing": ("What is the cheapest plot?", "SELECT MIN(Plot.price) FROM Plot", ["river 80"]),
    "values of nothing": ("What is the cheapest plot?", "SELECT Plot.price FROM Plot ORDER BY Plot.price LIMIT 1", ["river 80"]),
    "the wrong way up": ("Which plot has the smallest area?", "SELECT Plot FROM Plot ORDER BY Plot.area DESC LIMIT 1", ["north"]),
    "the wrong key": ("Which plot has the largest area?", "SELECT Plot FROM Plot ORDER BY Plot.planted DESC LIMIT 1", ["river"]),
    "a place in a ranking": ("Which is the second cheapest plot?", "SELECT Plot FROM Plot ORDER BY Plot.price LIMIT 2", ["old 200"]),
    "one extreme of two": ("For each country, what are the lowest and the highest age?", "SELECT Grower.country, MIN(Grower.age) FROM Grower GROUP BY Grower.country, Grower.email ORDER BY MIN(Grower.age) LIMIT 1", {"34 61", "25 25", "61 61"}),
    "unlike fields for a link": ("Which fruit is in no plot?", "SELECT Fruit FROM Fruit WHERE Fruit.name NOT IN (SELECT Plot.area FROM Plot)", {"plum"}),
    "both, from the other side": ("Which plots grow both apples and pears?", "SELECT Plot.name FROM Fruit WHERE Fruit.name = 'Apple' AND Fruit.name = 'Pear'", {"north"}),
    "and for a stated or": ("Which plots grow plums or pears?", "SELECT Plot FROM Plot WHERE Fruit.name = 'Plum' AND Fruit.name = 'Pear'", {"north", "old"}),
    "kinds and their links": ("Find the plots and their drip valves.", "SELECT Plot.name FROM Plot", {"north v1", "old v2"}),
    "and for or": ("Growers in Italy and Spain?", "SELECT Grower FROM Grower WHERE Grower.country = 'Italy' AND Grower.country = 'Spain'", {"cy", "di"}),
}  # fmt: skip


@pytest.mark.parametrize(("question", "form", "rows"), (SAYS | MENDS).values(), ids=SAYS | MENDS)
async def test_a_form_gives_the_right_rows_and_no_warning(orchard, question, form, rows):
    selection = await taken(orchard, question, form)
    found = shown(selection.result)
    assert (sorted(found) == sorted(rows)) if isinstance(rows, set) else found == rows, (
        selection.chosen.sparql
    )
    assert not selection.warnings


DOUBTS = {
    "a number": ("Which plots have an area over 10?", "SELECT Plot.area FROM Plot", "nothing for “10”"),
    "a count": ("How many of the plots are there?", "SELECT Plot FROM Plot", "nothing for “How many”"),
    "a superlative": ("Who is the oldest of the growers?", "SELECT Grower FROM Grower", "nothing for “oldest”"),
    "a name": ("Which of the growers are in Peru?", "SELECT Grower FROM Grower", "nothing for “Peru”"),
    "a tie": ("Who is the oldest of the growers?", "SELECT Grower FROM Grower ORDER BY Grower.age DESC LIMIT 1", "There is a tie"),
    "two links": ("Which are the plots of Ben Orr?", "SELECT Plot FROM Plot WHERE Grower.name = 'Ben Orr'", "read in another way"),
    "a formula": ("Which plot has the best density?", "SELECT Plot FROM Plot ORDER BY Plot.price / Plot.area LIMIT 1", "formula is the model's own"),
    "nothing named": ("What is the weather like?", "SELECT Fruit FROM Fruit", "the model's guess"),
}  # fmt: skip


@pytest.mark.parametrize(("question", "form", "warning"), DOUBTS.values(), ids=DOUBTS)
async def test_an_answer_that_may_miss_its_question_has_a_warning(orchard, question, form, warning):
    selection = await taken(orchard, question, form)
    assert selection.result.rows and warning in " ".join(selection.warnings)


async def test_a_stated_condition_is_never_dropped_to_find_something(orchard):
    form = "SELECT Grower FROM Grower WHERE Grower.country = 'Italy' AND Grower.age > 30"
    assert not (await taken(orchard, "Which growers in Italy are over 30?", form)).result.rows


async def test_a_person_s_form_is_taken_as_written(orchard):
    choices = await Subject(as_written=True).choices(orchard)
    form = "SELECT Grower FROM Grower WHERE Grower.email IS NULL"
    assert shown((await choose(orchard, choices, form)).result) == ["cy"]


async def test_a_table_s_foreign_key_is_one_field_and_stray_spaces_do_not_hide_a_value(graph_of, tmp_path):
    (file := tmp_path / "tables.ttl").write_text(
        """@prefix : <http://example.org/> . @prefix t: <http://example.org/trip#> .
        :bus7 a :bus ; :seats 40 . :bus8 a :bus ; :seats 12 .
        :t1 a :trip ; t:bus_id 7 ; t:ref-bus_id :bus7 ; t:stop " KLM" .
        :t2 a :trip ; t:bus_id 8 ; t:ref-bus_id :bus8 ; t:stop " NOP" ."""
    )
    graph, question = await graph_of(file), "What is the bus id of the trip to KLM?"
    choices = await choices_for(graph, Question(question))
    assert "bus_id -> bus" in choices.tables and "ref_" not in choices.tables
    assert choices.hints == "trip.stop = 'KLM'"
    selection = await choose(graph, choices, "SELECT trip.bus_id FROM trip WHERE trip.stop = 'KLM'")
    assert shown(selection.result) == ["bus7 7"]


@pytest.mark.parametrize(
    ("word", "without", "within"),
    [
        ('"AVG("', "How many of the plots are there?", "What is the average area?"),
        ('" NOT"', "Which plots grow the pears?", "Which plots grow no pears?"),
        ('" LIKE "', "Which plots grow the pears?", "Which names contain an x?"),
        ('"AVG("', "How many of the plots are there?", "Wie groß sind die Felder im Schnitt?"),
    ],
)
async def test_the_grammar_offers_what_the_question_may_need(orchard, word, without, within):
    grammars = [grammar_for(await choices_for(orchard, Question(text))) for text in (without, within)]
    assert [word in grammar for grammar in grammars] == [False, True]


async def test_a_value_that_is_only_alike_is_taken_and_called_a_guess(orchard):
    selection = await taken(
        orchard, "Italian growers?", "SELECT Grower FROM Grower WHERE Grower.country = 'Italian'"
    )
    assert shown(selection.result) == ["cy"]
    assert "“Italy” was taken for it, which is a guess" in selection.warnings[0]


async def test_another_reading_can_be_taken_by_its_number(orchard):
    question, form, _ = MENDS["the link that is named"]
    assert shown((await taken(orchard, question, form, 2)).result) == ["old"]
    with pytest.raises(BadInput, match="no reading 9"):
        await taken(orchard, question, form, 9)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("SELECT Plott FROM Plott", "no table named Plott. There are: Plot"),
        ("SELECT Plot.colour FROM Plot", "no column of Plot named colour"),
        ("SELECT Plot FROM Plot WHERE " + "(" * 99, "12 levels"),
        ("DROP TABLE Plot", "SELECT"),
    ],
)
async def test_a_bad_form_is_refused_with_its_cause(orchard, form, message):
    with pytest.raises(BadInput, match=message):
        await taken(orchard, "Plots?", form)


async def test_text_in_a_form_stays_text(orchard):
    text = '" } ; DROP ALL # \\'
    selection = await taken(
        orchard, f"Growers in {text}", f"SELECT Grower FROM Grower WHERE Grower.country = '{text}'"
    )
    assert not selection.result.rows
    assert not check(selection.chosen.sparql).uses_service


async def test_whatever_the_grammar_allows_is_valid_sparql_or_a_clear_refusal(orchard):
    choices = await choices_for(orchard, Question("Welche Felder gehören wem?"))
    grammar, compiled = grammar_for(choices), 0
    for seed in range(30):
        form = sentence(grammar, Random(seed))
        try:
            readings = await readings_of(orchard, choices, form)
        except BadInput:
            continue
        compiled += 1
        assert not parse(readings[0].sparql).errors, form
    assert compiled > 12


async def test_only_numbers_are_offered_for_an_average(orchard):
    rules = grammar_for(await choices_for(orchard, Question("Plots?"))).splitlines()
    numbers = " ".join(rule for rule in rules if rule.startswith("number-"))
    assert ['"area"' in numbers, '"age"' in numbers, '"country"' in numbers] == [True, True, False]


async def test_a_word_before_a_class_names_an_instance(orchard):
    found = await taken(orchard, "Who works the slope plot?", "SELECT Plot.tenant FROM Plot")
    assert shown(found.result) == ["ben"]


async def test_a_name_with_its_class_word_is_found_and_is_not_dropped(orchard):
    form = "SELECT Grower FROM Grower WHERE Plot.name = 'Slope Plot'"
    found = await taken(orchard, "Which growers have a slope plot?", form)
    assert "North Slope" in found.chosen.sparql
    assert "“North Slope” was taken for it, which is a guess" in " ".join(found.warnings)


@pytest.mark.parametrize(("link", "grower"), [("owner", "ada"), ("tenant", "ben")])
async def test_a_join_that_the_form_spells_out_is_the_one_taken(orchard, link, grower):
    form = f"SELECT Grower.name FROM Plot WHERE Plot.{link} = Grower AND Plot.name = 'North Slope'"
    assert shown((await taken(orchard, "Who works the plot North Slope?", form)).result) == [grower]


@pytest.mark.parametrize(
    ("question", "form", "rows"),
    [
        ("Which well is the deepest?", "SELECT Well FROM Well ORDER BY Well.depth DESC LIMIT 1", ["c 90"]),
        ("What is the total depth?", "SELECT SUM(Well.depth) FROM Well", ["135"]),
    ],
)
async def test_text_among_numbers_is_left_out_of_a_ranking_or_a_sum(graph_of, turtle, question, form, rows):
    depths = {"a": 5, "b": 40, "c": 90, "d": '"12 m"'}
    graph = await graph_of(turtle("".join(f":{n} a :Well ; :depth {d} . " for n, d in depths.items())))
    found = await taken(graph, question, form)
    assert shown(found.result) == rows
    assert "Some values of depth are not numbers, and were left out." in found.warnings


async def test_who_is_not_answered_by_the_thing_that_was_named(orchard):
    found = await taken(
        orchard, "Who works Old Well?", "SELECT Plot.area FROM Plot WHERE Plot.name = 'Old Well'"
    )
    assert "The question asks who" in " ".join(found.warnings)


@pytest.mark.parametrize(("link", "grower"), [("owner", "ada"), ("tenant", "ben")])
async def test_a_hint_chooses_among_joins(orchard, link, grower):
    choices = await choices_for(orchard, Question("Who works North Slope?"))
    form = "SELECT Grower FROM Grower WHERE Plot.name = 'North Slope'"
    found = await choose(orchard, replace(choices, guidance=f"The {link} works it."), form)
    assert shown(found.result) == [grower]
