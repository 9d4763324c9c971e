"""One wide table for a question, and the form that a reply over it stands for."""

import re

import pytest

from tests.form.asking import ask_of, names
from triplescope.agent.form.sheet import AskingOfASheet
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.paths import paths_from
from triplescope.grounding.form.sheets import sheets_for
from triplescope.sessions.events import OfferedColumn, OfferedSheet

NO_FORM = "Hm."
PREFIXES = "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
COUNTIES = """
:fife a :County ; rdfs:label "Fife" ; :adjoins :perth ; :inAtlas :atlas .
:perth a :County ; rdfs:label "Perth" ; :adjoins :fife, :angus ; :inAtlas :atlas .
:angus a :County ; rdfs:label "Angus" ; :adjoins :perth ; :inAtlas :atlas .
:atlas a :Atlas ; rdfs:label "Atlas" ; :scale 50 .
:cupar a :Town ; rdfs:label "Cupar" ; :isTownOf :fife ; :people 9 .
:crieff a :Town ; rdfs:label "Crieff" ; :isTownOf :perth ; :people 7 .
:scone a :Town ; rdfs:label "Scone" ; :isTownOf :perth ; :people 5 .
:ann a :Clerk ; rdfs:label "Ann Lee" ; :worksFor :tax .
:bo a :Clerk ; rdfs:label "Bo Berg" ; :worksFor :roads .
:tax a :Office ; rdfs:label "Tax" ; :seat :cupar . :roads a :Office ; rdfs:label "Roads" ; :seat :scone .
"""
BOATS = AskingOfASheet(
    OfferedSheet(
        "boat",
        "Boat",
        (
            OfferedColumn("name", "Boat", "link", example="Tern"),
            OfferedColumn("home", "Boat.home", "link", ("Gull Bay",)),
            OfferedColumn("rig", "Boat.rig", "link", (), ("Sloop", "Ketch")),
            OfferedColumn("count", "Boat.crew.count", "number"),
        ),
        1,
    )
)


@pytest.fixture
async def counties(kept_graph):
    return await kept_graph(PREFIXES + COUNTIES)


async def columns_of(graph, question, table):
    sheet = next(each for each in await sheets_for(await choices_for(graph, question)) if each.table == table)
    return {column.name: (column.path, *column.named) for column in sheet.columns}


async def test_a_name_and_a_word_get_the_paths_that_lead_to_them(counties):
    columns = await columns_of(counties, "Which towns lie in a county that adjoins Fife?", "Town")
    assert columns["county_adjoins"] == ("Town.isTownOf.adjoins", "Fife")
    assert (columns["name"], columns["people"]) == (("Town",), ("Town.people",))


async def test_a_link_is_called_by_its_class_if_the_question_does_so(counties):
    by_class = await columns_of(counties, "Which office is Ann Lee in?", "Clerk")
    by_link = await columns_of(counties, "Ann Lee works for whom?", "Clerk")
    assert by_class["works_for_office"] == by_link["works_for"] == ("Clerk.worksFor",)
    assert by_class["name"] == ("Clerk", "Ann Lee")


async def test_a_mutual_link_has_one_column_and_what_all_share_is_not_followed(counties):
    columns = await columns_of(counties, "Which county adjoins Fife?", "County")
    paths = {path for path, *_ in columns.values()}
    assert "County.adjoins" in paths and not any("adjoins_of" in path or "scale" in path for path in paths)


async def test_a_hierarchy_is_named_by_its_direction(graph_of, tmp_path):
    (file := tmp_path / "knots.ttl").write_text(
        PREFIXES + ':knot a :Term ; rdfs:label "Knot" . :hitch a :Term ; rdfs:label "Hitch" ; '
        'rdfs:subClassOf :knot . :clove a :Term ; rdfs:label "Clove" ; rdfs:subClassOf :hitch .'
    )
    columns = await columns_of(await graph_of(file), "What are the kinds of Hitch?", "Term")
    assert (columns["parent_term"][0], columns["child_term"][0]) == ("Term.subClassOf", "Term.subClassOf_of")


async def test_a_language_that_the_question_names_has_a_column(harbours):
    columns = await columns_of(harbours, "What is Gull Bay called in German?", "Place")
    assert columns["name_in_german"] == ("Place.name@de",)


@pytest.mark.parametrize(
    ("reply", "form"),
    [
        ("SELECT * FROM boat WHERE home = 'Gull Bay'", "SELECT Boat FROM Boat WHERE Boat.home = 'Gull Bay'"),
        (
            "SELECT rig, COUNT(*) AS count FROM boat WHERE count > 2 GROUP BY rig",
            "SELECT Boat.rig, COUNT(*) AS count FROM Boat WHERE Boat.crew.count > 2 GROUP BY Boat.rig",
        ),
        ("SELECT name FROM boat WHERE name = 'rig home'", "SELECT Boat FROM Boat WHERE Boat = 'rig home'"),
        (
            "SELECT name FROM boat WHERE count > 2 AND rig = 'Ketch' AND name LIKE '%tern%'",
            "SELECT Boat FROM Boat WHERE Boat.crew.count > 2 AND Boat.rig = 'Ketch' AND Boat LIKE '%tern%'",
        ),
        ("SELECT Boat.home FROM Boat", "SELECT Boat.home FROM Boat"),
    ],
)
def test_a_reply_becomes_a_form(reply, form):
    assert BOATS.forms_for(reply, "Which boats in Gull Bay have tern in their name?")[0] == form


@pytest.mark.parametrize(
    ("rest", "with_the_name"),
    [
        ("", " WHERE Boat.home = 'Gull Bay'"),
        (" ORDER BY rig LIMIT 1", " WHERE Boat.home = 'Gull Bay' ORDER BY Boat.rig LIMIT 1"),
        (
            " WHERE rig = 'Sloop' OR rig = 'a ORDER BY b'",
            " WHERE (Boat.rig = 'Sloop' OR Boat.rig = 'a ORDER BY b') AND Boat.home = 'Gull Bay'",
        ),
        (" WHERE home != 'Gull Bay'", None),
        (" WHERE count = (SELECT MAX(count) FROM boat)", None),
    ],
)
def test_a_name_that_the_reply_leaves_out_is_tried_too(rest, with_the_name):
    forms = BOATS.forms_for(f"SELECT name FROM boat{rest}", "Which boats are in Gull Bay?")
    assert forms[1:] == ([f"SELECT Boat FROM Boat{with_the_name}"] if with_the_name else [])


def test_a_text_of_the_model_s_own_is_tried_and_also_left_out():
    reply = "SELECT name FROM boat WHERE count > 2 AND home = 'yes'"
    without = "SELECT Boat FROM Boat WHERE Boat.crew.count > 2"
    assert BOATS.forms_for(reply, "Which have over 2?")[:2] == [f"{without} AND Boat.home = 'yes'", without]


@pytest.mark.parametrize(
    ("question", "where"), [("Which are in Gull Bay?", ""), ("Is Tern in Gull Bay?", "Boat = 'Tern' AND ")]
)
def test_a_column_s_example_is_no_condition_unless_the_question_has_it(question, where):
    forms = BOATS.forms_for("SELECT rig FROM boat WHERE name = 'Tern' AND home = 'Gull Bay'", question)
    assert forms == [f"SELECT Boat.rig FROM Boat WHERE {where}Boat.home = 'Gull Bay'"]


def test_the_table_shows_the_named_values_and_the_few():
    assert BOATS.text.splitlines() == [
        "CREATE TABLE boat (",
        "name TEXT, -- e.g. Tern",
        "home TEXT, -- 'Gull Bay'",
        "rig TEXT, -- one of 'Sloop', 'Ketch'",
        "count INT",
        ")",
    ]


async def test_a_question_across_two_links_is_answered_over_a_sheet(counties):
    sql = "SELECT name FROM town WHERE county_adjoins = 'Fife' ORDER BY people DESC LIMIT 1"
    question = "Which town has the most people in a county that adjoins Fife?"
    answer, chats = await ask_of(counties, question, NO_FORM, sheet=sql, check="yes")
    assert [term.value for term in answer.result.rows[0][1:]] == ["Crieff", "7"]
    assert "JOIN" not in chats["sheet"]["grammar"]


async def test_a_second_sheet_is_asked_where_the_first_fails(counties):
    asked = []

    def over_clerks_alone(message):
        asked.append(message.split()[2])
        return "SELECT name FROM clerk WHERE works_for_office = 'Tax'" if asked[-1] == "clerk" else NO_FORM

    form = "SELECT Office.staff FROM Office"
    question = "In the office Tax, who is a clerk?"
    answer, _ = await ask_of(counties, question, NO_FORM, form=form, sheet=over_clerks_alone, check="yes")
    assert (asked, names(answer)) == (["office", "clerk"], ["Ann Lee"])


@pytest.mark.parametrize(
    ("reply", "variant"),
    [
        ("SELECT COUNT(home) FROM boat", "SELECT COUNT(DISTINCT Boat.home) FROM Boat"),
        (
            "SELECT COUNT(*) FROM boat WHERE name = 'Gull Bay' AND rig IS NOT NULL",
            "SELECT COUNT(Boat.rig) FROM Boat WHERE Boat = 'Gull Bay' AND Boat.rig IS NOT NULL",
        ),
        (
            "SELECT name FROM boat WHERE home IS NULL",
            "SELECT Boat FROM Boat WHERE NOT Boat.home = 'Gull Bay'",
        ),
        (
            "SELECT name FROM boat WHERE name = 'Gull Bay' AND home = 'Gull Bay'",
            "SELECT Boat FROM Boat WHERE Boat.home = 'Gull Bay'",
        ),
        (
            "SELECT name FROM boat WHERE rig IS NOT NULL GROUP BY name ORDER BY COUNT(*) DESC",
            "SELECT Boat FROM Boat WHERE Boat.rig IS NOT NULL GROUP BY Boat ORDER BY COUNT(Boat.rig) DESC",
        ),
    ],
)
def test_a_usual_slip_is_also_run_put_right(reply, variant):
    assert variant in BOATS.forms_for(reply, "Gull Bay")[1:]


ORGANS = PREFIXES + "".join(
    f"""
    :o{n} a :Organ ; rdfs:label "Opus {n}" ; :describedByProject :p{n} ; :installation :i{n} .
    :p{n} a :Project ; rdfs:label "Project {n}" ; :hasTimedLocation :t{n} .
    :i{n} a :Installation ; rdfs:label "Installation {n}" ; :hasTimedLocation :u{n} .
    :t{n} a :Stay ; :since 180{n} . :u{n} a :Stay ; :hasLocation :l{n} .
    :l{n} a :Site ; :hasAddress [ a :Address ; :city "{city}" ] .
    """
    for n, city in enumerate(["Wick", "Oban", "Wick"])
)


async def test_of_two_long_ways_to_a_field_the_one_with_values_is_offered(kept_graph):
    columns = await columns_of(await kept_graph(ORGANS), "In which city is Opus 1?", "Organ")
    cities = {name: path for name, (path, *_) in columns.items() if name.endswith("city")}
    assert cities == {
        "installation_address_city": "Organ.installation.hasTimedLocation.hasLocation.hasAddress.city"
    }


async def test_a_value_is_marked_in_each_column_that_has_it(kept_graph):
    orders = "".join(f':o{n} a :Order ; :buyer :b ; :shipCountry "Peru" .' for n in range(5))
    graph = await kept_graph(f'{PREFIXES}{orders} :b a :Buyer ; rdfs:label "Ann" ; :country "Peru" .')
    columns = await columns_of(graph, "Which orders were shipped to Peru?", "Order")
    assert columns["ship_country"] == ("Order.shipCountry", "Peru")


@pytest.mark.parametrize(
    ("question", "is_tried_without"),
    [("Which boats are in Gull Bay?", True), ("Which boats in Gull Bay have a known rig?", False)],
)
@pytest.mark.parametrize("test", ["rig IS NOT NULL", "rig IS NULL", "rig = 'true'"])
def test_a_test_of_a_column_that_the_question_has_no_word_for_is_also_left_out(
    question, is_tried_without, test
):
    forms = BOATS.forms_for(f"SELECT name FROM boat WHERE home = 'Gull Bay' AND {test}", question)
    assert ("SELECT Boat FROM Boat WHERE Boat.home = 'Gull Bay'" in forms[1:]) == is_tried_without


async def test_the_things_with_no_value_are_not_the_largest_group(graph_of, tmp_path):
    unplaced = "".join(f':clerk{n} a :Clerk ; rdfs:label "Clerk {n}" .' for n in range(3))
    more = ':cy a :Clerk ; rdfs:label "Cy Diaz" ; :worksFor :tax .'
    (file := tmp_path / "clerks.ttl").write_text(PREFIXES + COUNTIES + unplaced + more)

    def over_clerks(message):
        column = re.search(r"works_for\w*", message)
        return f"SELECT {column[0]} FROM clerk GROUP BY {column[0]} ORDER BY COUNT(*) DESC LIMIT 1"

    answer, _ = await ask_of(
        await graph_of(file), "Whom do most clerks work for?", NO_FORM, sheet=over_clerks
    )
    assert [term.value for term in answer.result.rows[0][1:]] == ["Tax", "2"]


@pytest.mark.parametrize("way", ["sheet", "pick"])
async def test_the_others_that_share_a_link_leave_out_the_thing_itself(counties, way):
    replies = {
        "sheet": "SELECT name FROM town WHERE has_same_county_as = 'Crieff'",
        "pick": "other town with the same is town of as “Crieff”",
    }
    question = "Which towns are in the same county as Crieff?"
    answer, _ = await ask_of(counties, question, NO_FORM, **{way: replies[way]})
    assert names(answer) == ["Scone"]


async def test_peers_are_offered_only_where_a_word_asks_for_them(counties):
    choices = await choices_for(counties, "Which county is Crieff in?")
    assert choices.lists and not any(each.is_of_peers for each in choices.lists)


async def test_what_only_a_sheet_offers_is_counted_as_on_offer(counties):
    choices = await choices_for(counties, "Which towns lie in a county that adjoins Fife?")
    sheet = next(each for each in await sheets_for(choices) if each.table == "Town")
    assert {f"http://example.org/{name}" for name in ("Town", "isTownOf", "adjoins")} <= set(sheet.iris)


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        ("SELECT name FROM town WHERE county = 'Perth' AND people > 50", "That found nothing."),
        ("SELECT people FROM town WHERE county = 'Perth'", "It means: Show the town's people, where"),
    ],
)
async def test_a_query_over_the_sheet_that_fails_is_asked_for_again_with_the_reason(counties, first, reason):
    def check(shown):
        return ("no", 0.99) if "people" in shown else ("yes", 0.99)

    again = "SELECT name FROM town WHERE county = 'Perth'"
    answer, chats = await ask_of(
        counties, "Which towns lie in Perth?", NO_FORM, sheet=first, sheet_again=again, check=check
    )
    table, said, told = (message["content"] for message in chats["sheet_again"]["messages"][-3:])
    assert table == chats["sheet"]["messages"][-1]["content"] and said == first and reason in told
    assert names(answer) == ["Crieff", "Scone"]


async def test_a_query_over_the_sheet_that_may_be_right_is_not_asked_for_again(counties):
    sql = "SELECT name FROM town WHERE county = 'Perth'", 0.01
    _, chats = await ask_of(counties, "Which towns lie in Perth?", NO_FORM, sheet=sql, check=("no", 0.6))
    assert "sheet_again" not in chats


def test_a_thing_that_is_selected_where_it_has_a_value_is_also_run_as_that_value():
    forms = BOATS.forms_for("SELECT name FROM boat WHERE name = 'Tern' AND rig IS NOT NULL", "Tern's rig?")
    assert "SELECT Boat.rig FROM Boat WHERE Boat = 'Tern'" in forms


async def test_an_example_is_a_name_where_there_is_one_and_a_category_is_no_address(kept_graph):
    rows = "".join(
        f':t{n} a :Town ; rdfs:label "Town {n}" ; :mayor :m{n} ; :size <http://sizes.example/#{size}> .'
        for n, size in enumerate(["Large", "Small"] * 8)
    )
    graph = await kept_graph(f'{PREFIXES}{rows} :m1 rdfs:label "Ann Lee" .')
    sheet, *_ = await sheets_for(await choices_for(graph, "Which towns are there?"))
    examples = {column.name: column.example for column in sheet.columns}
    assert (examples["mayor"], examples["size"]) == ("Ann Lee", "Large")


async def test_past_a_link_only_the_likeliest_of_hundreds_of_fields_are_followed(kept_graph):
    many = " ; ".join(f':note{n} "{{0}} {n}"' for n in range(300))
    counties = "".join(f":{name} {many.format(name)} ." for name in ("fife", "perth", "angus"))
    graph = await kept_graph(f'{PREFIXES}{COUNTIES}{counties} :fife :motto "Onward" .')
    choices = await choices_for(graph, "Which towns lie in a county with a motto?")
    paths = [str(path.ref) for path in paths_from(choices.view.named("Town"), choices.relevance, ())]
    assert (
        "Town.isTownOf.motto" in paths and sum(path.startswith("Town.isTownOf.note") for path in paths) < 60
    )


@pytest.mark.parametrize(("verb", "role"), [("translate", "translator"), ("make", "artist")])
async def test_an_example_is_the_value_that_the_question_nearly_says(kept_graph, verb, role):
    roles = ["artist", "editor", "translator"]
    rows = "".join(
        f':t{n} a :Task ; rdfs:label "Task {n}" ; :role "{each}" .' for n, each in enumerate(roles)
    )
    choices = await choices_for(await kept_graph(PREFIXES + rows), f"Whose task was it to {verb} things?")
    column = next(each for each in (await sheets_for(choices))[0].columns if each.name == "role")
    assert column.example == role


async def test_the_same_query_again_is_no_further_evidence(counties):
    sql = "SELECT people FROM town WHERE county = 'Perth'", 0.9
    form = "SELECT Town FROM Town WHERE Town.isTownOf = 'Perth'", 0.01
    replies = {"form": form, "sheet": sql, "check": ("no", 0.8)}
    once, _ = await ask_of(counties, "What is in Perth?", NO_FORM, **replies)
    twice, chats = await ask_of(counties, "What is in Perth?", NO_FORM, sheet_again=sql, **replies)
    assert "sheet_again" in chats and chats["sheet_again"]["messages"][-2]["content"] == sql[0]
    assert [each.text for each in twice.tried].count(once.tried[0].text) == 1
