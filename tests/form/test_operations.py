"""After a pick, the model chooses among the tests, rankings and totals that code offers."""

import pytest

from tests.form.asking import ask_of, names

NO_FORM = "Hm."
CUBE = """@prefix : <http://example.org/> . @prefix qb: <http://purl.org/linked-data/cube#> .
:a a qb:Observation ; :town :Leith ; :sex :men ; :residents 40 .
:b a qb:Observation ; :town :Leith ; :sex :women ; :residents 40 .
:c a qb:Observation ; :town :Wick ; :sex :men ; :residents 7 .
:d a qb:Observation ; :town :Wick ; :sex :women ; :residents 9 .
"""


def cells(answer):
    return [[term.value.rpartition("/")[2] for term in row] for row in answer.result.rows]


@pytest.fixture
async def cube(kept_graph):
    return await kept_graph(CUBE)


@pytest.mark.parametrize(
    ("test", "boats"),
    [
        ("before 1950", ["Tern"]),
        ("in 1950", ["Great Auk"]),
        ("after 1950", ["Skua"]),
        ("1950 or later", ["Great Auk", "Skua"]),
        ("1950 or earlier", ["Great Auk", "Tern"]),
    ],
)
async def test_a_year_in_the_question_is_offered_as_a_test(ask, test, boats):
    replies = {"pick": "any boat → built", "filter": f"built: {test}"}
    answer, chats = await ask("Which boats were built when, around 1950?", NO_FORM, **replies)
    assert names(answer) == boats and f"built: {test}" in chats["filter"]["grammar"]


async def test_two_years_are_offered_as_a_range_and_the_result_is_counted(ask):
    replies = {"kind": "how many", "pick": "every boat", "filter": "built: from 1931 to 1950"}
    answer, _ = await ask("How many boats were built between 1931 and 1950?", NO_FORM, **replies)
    assert cells(answer) == [["2"]]


async def test_a_form_and_a_test_that_agree_get_no_warning(ask):
    form = "SELECT Boat FROM Boat WHERE Boat.built < 1940"
    replies = {"pick": "any boat → built", "filter": "built: before 1940"}
    answer, chats = await ask("Which boats were built before 1940?", form=form, **replies)
    assert (names(answer), answer.warnings, "sql" in chats) == (["Tern"], (), False)


async def test_an_answer_that_leaves_out_a_number_says_so(ask):
    answer, _ = await ask("Which boats were built before 1940?", "SELECT Boat FROM Boat", pick="every boat")
    assert "“1940”" in answer.warnings[0]


@pytest.mark.parametrize(
    ("pick", "summary", "row"),
    [
        ("every boat", "the boat with the earliest built", ["tern", "Tern", "1931"]),
        ("any boat → built", "the boat with the latest built", ["skua", "Skua", "1962"]),
        ("any boat → rig", "the rig with the most boat", ["sloop", "Sloop", "2"]),
        ("any boat → rig", "the rig with the fewest boat", ["ketch", "Ketch", "1"]),
    ],
)
async def test_a_list_is_ranked(ask, pick, summary, row):
    replies = {"kind": "most or least", "pick": pick, "summary": summary}
    answer, _ = await ask(f"Which is {summary}?", NO_FORM, **replies)
    assert cells(answer) == [row]


async def test_the_first_form_says_how_many_of_the_first_are_wanted(ask):
    form = "SELECT Boat FROM Boat ORDER BY Boat.age DESC LIMIT 2"
    replies = {"kind": "most or least", "pick": "every boat", "summary": "the boat with the earliest built"}
    answer, _ = await ask("Which two boats are the oldest?", form, **replies)
    assert [row[1] for row in cells(answer)] == ["Tern", "Great Auk"]


async def test_a_figure_is_given_and_not_counted(cube):
    replies = {"kind": "how many", "pick": "observation with town “Wick” → residents", "filter": "sex: women"}
    answer, _ = await ask_of(cube, "How many females live in Wick?", NO_FORM, **replies)
    assert cells(answer) == [["9"]]


async def test_equal_figures_are_both_added(cube):
    pick = "observation with town “Leith” → residents"
    replies = {"kind": "how many", "pick": pick, "summary": "the total residents"}
    answer, _ = await ask_of(cube, "How many live in Leith?", NO_FORM, **replies)
    assert cells(answer) == [["80"]]


async def test_a_count_of_figures_gets_a_warning(cube):
    form = "SELECT COUNT(*) FROM Observation WHERE Observation.town = 'Wick' AND Observation.sex = 'women'"
    answer, _ = await ask_of(cube, "How many women live in Wick?", form)
    assert "does not add them up" in " ".join(answer.warnings)


@pytest.mark.parametrize(("place", "is_so"), [("North Coast", True), ("Seal Point", False)])
async def test_yes_or_no_is_whether_the_picked_list_has_the_other_name(ask, place, is_so):
    replies = {"kind": "yes or no", "pick": "“Gull Bay” → within"}
    answer, _ = await ask(f"Is Gull Bay within {place}?", NO_FORM, **replies)
    assert answer.result.boolean is is_so


async def test_a_select_becomes_a_yes_or_no_and_a_hierarchy_is_followed(graph_of, tmp_path):
    (file := tmp_path / "knots.ttl").write_text(
        "@prefix : <http://example.org/> . @prefix s: <http://www.w3.org/2004/02/skos/core#> ."
        ':hitch a s:Concept ; s:prefLabel "Hitch" ; s:broader :knot .'
        ':knot a s:Concept ; s:prefLabel "Knot" .'
        ':clove a s:Concept ; s:prefLabel "Clove" ; s:broader :hitch .'
    )
    form = "SELECT Concept FROM Concept WHERE Concept = 'Clove' AND Concept.broader = 'Knot'"
    answer, _ = await ask_of(await graph_of(file), "Is Clove a Knot?", form, kind="yes or no")
    assert answer.result.boolean is True and "several links" in " ".join(answer.warnings)


async def test_two_unlikely_noes_are_no_agreement(ask):
    form = ("ASK FROM Boat WHERE Boat = 'Tern' AND Boat.home = 'Seal Point'", 0.3)
    replies = {"kind": "yes or no", "pick": ("“Tern” → home", 0.4)}
    answer, _ = await ask("Is Tern at Seal Point?", form, **replies)
    assert answer.result.boolean is False and answer.warnings


@pytest.mark.parametrize(
    ("test", "places"),
    [("missing", ["Mainland"]), ("present", ["Gull Bay", "North Coast", "Old Pier", "Seal Point"])],
)
async def test_those_that_lack_a_value_are_offered_and_those_that_have_one(ask, test, places):
    replies = {"pick": "any place → within", "filter": f"within: ({test})"}
    answer, _ = await ask("Which places lie within another, or not?", NO_FORM, **replies)
    assert names(answer) == places


async def test_an_unlikely_test_that_the_question_does_not_call_for_is_dropped(ask):
    replies = {"pick": "any boat → rig", "filter": ("rig: Ketch", 0.3)}
    answer, _ = await ask("Which rig does each boat have?", NO_FORM, **replies)
    assert set(names(answer)) == {"Ketch", "Sloop"}


async def test_those_with_no_value_are_no_group(graph_of, tmp_path):
    (file := tmp_path / "sets.ttl").write_text(
        "@prefix : <http://example.org/> . :a a :Set ; :licence :open . :b a :Set ; :licence :open ."
        ":c a :Set ; :licence :shut . :d a :Set . :e a :Set . :f a :Set ."
    )
    replies = {"pick": "any set → licence", "summary": "the licence with the most set"}
    graph, question = await graph_of(file), "Which licence do most sets have?"
    answer, _ = await ask_of(graph, question, NO_FORM, kind="most or least", **replies)
    assert cells(answer) == [["open", "2"]]


@pytest.mark.parametrize(("likelihood", "found"), [(0.2, ["Great Auk", "Tern"]), (0.9, ["Old Pier"])])
async def test_beside_an_unsure_pick_the_list_that_fits_the_words_is_run(ask, likelihood, found):
    def check(message):
        return "yes" if "Show the boat" in message else "no"

    pick = ("place with within “Gull Bay”", likelihood)
    answer, _ = await ask("Which boats have their home in Gull Bay?", NO_FORM, pick=pick, check=check)
    assert names(answer) == found and answer.warnings


async def test_a_none_that_is_likelier_than_the_pick_is_taken(ask):
    pick = ("“Tern” → built", 0.1, {"none": 0.3, "“": 0.6})
    answer, _ = await ask("Who owns Tern?", "SELECT Boat.owner FROM Boat WHERE Boat = 'Tern'", pick=pick)
    assert answer.found_nothing


async def test_the_most_or_the_least_must_be_ranked_and_a_number_need_not_be_totalled(cube):
    pick = "any observation → residents"
    _, top = await ask_of(cube, "Where do most residents live?", NO_FORM, kind="most or least", pick=pick)
    _, number = await ask_of(cube, "How many residents are there?", NO_FORM, kind="how many", pick=pick)
    assert '"none"' not in top["summary"]["grammar"] and '"none"' in number["summary"]["grammar"]


@pytest.mark.parametrize("written", ['"{}-0{}-01"^^<http://www.w3.org/2001/XMLSchema#date>', "{}"])
async def test_dates_are_counted_by_their_year(kept_graph, written):
    years = enumerate([1931, 1950, 1950, 1950, 1962, 1962], start=1)
    boats = "".join(
        f"<urn:boat:{n}> a <urn:x:Boat> ; <urn:x:built> {written.format(year, n)} .\n" for n, year in years
    )
    replies = {"kind": "most or least", "pick": "any boat → built", "summary": "the year with the most boat"}
    answer, _ = await ask_of(
        await kept_graph(boats), "In which year were most boats built?", NO_FORM, **replies
    )
    assert cells(answer) == [["1950", "3"]]


@pytest.mark.parametrize(("end", "is_ranked"), [("", False), (" ORDER BY built LIMIT 2", True)])
async def test_a_form_and_a_sheet_that_rank_nothing_overrule_the_kind(ask, end, is_ranked):
    replies = {
        "kind": ("most or least", 0.9),
        "form": "SELECT Boat FROM Boat WHERE Boat.built > 1955",
        "sheet": f"SELECT name FROM boat{end}",
        "pick": "every boat",
        "check": "no",
    }
    _, chats = await ask("Which boats are there?", NO_FORM, **replies)
    assert ("summary" in chats) is is_ranked
