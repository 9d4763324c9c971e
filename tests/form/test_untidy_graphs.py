"""What is offered from graphs that say things twice, keep books on themselves, or hide names in nodes."""

import pytest

from tests.form.asking import ask_of, names
from tests.form.test_forms import taken
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.readings import readings_of
from triplescope.grounding.form.sheets import sheets_for

PREFIXES = """
@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix bf: <http://id.loc.gov/ontologies/bibframe/> . @prefix qb: <http://purl.org/linked-data/cube#> .
"""
CLANS = ["Ross", "Gunn", "Keith", "Innes", "Munro"]
CHIEFS = ["Ewan Bane", "Ewan Roy", "Isla Mor", "Alastair", "Morag Og", "Niall Dubh"]
REGISTER = "".join(f':c{n} a :Family ; rdfs:label "{name} Clan" .\n' for n, name in enumerate(CLANS))
REGISTER += "".join(
    f"""
    :p{n} a :Chief, skos:Concept ; rdfs:label "{name}" ; :shortName "{name}" ; skos:notation "{n + 40}" ;
        :memberOf :c{n % 5} ; :kin :c{n % 5} ; :birth <http://example.org/p{n}#birth> ; :county "Fife" ;
        :country "Scotland" ; :GDPShare {n} ; skos:changeNote "imported {n}" ; :post :m{n} ;
        skos:exactMatch <http://elsewhere.example/{name.replace(" ", "_")}> .
    <http://example.org/p{n}#birth> a :Birth ; :on "170{n}-01-02" .
    :m{n} a :Post ; :office :{"judge" if n % 2 else "piper"} ; :at :{"perth" if n < 2 else "cupar"} .
    """
    for n, name in enumerate(CHIEFS)
)
REGISTER += """
:p0 :nickname "Fox" ; :post :m9 . :m9 a :Post ; :office :judge ; :at :cupar .
:judge a :Office ; rdfs:label "Judge" . :piper a :Office ; rdfs:label "Piper" .
:perth a :Town ; rdfs:label "Perth" . :cupar a :Town ; rdfs:label "Cupar" .
"""
CUBE = "".join(
    f':o{n} a :Reading ; qb:dataSet :rain ; :station :{station} ; :period "{year}-01" ; :millimetres {mm} .\n'
    for n, (station, year, mm) in enumerate([("wick", 1990, 5), ("wick", 1991, 7), ("oban", 1990, 30)])
)
CUBE += ':wick a :Station ; rdfs:label "Wick" . :oban a :Station ; rdfs:label "Oban" .'


@pytest.fixture
def graph_with(kept_graph):
    return lambda turtle: kept_graph(PREFIXES + turtle)


@pytest.fixture
async def register(graph_with):
    return await graph_with(REGISTER)


async def lines(graph, question):
    return [each.line for each in (await choices_for(graph, question)).lists]


async def named(graph, question):
    matches = (await choices_for(graph, question)).named
    return [(match.table.name, match.field and match.field.name) for match in matches]


async def test_a_thing_is_named_once_though_its_code_and_its_page_spell_its_name(register):
    assert await named(register, "Tell me about Isla Mor.") == [("Chief", None)]


async def test_a_value_is_named_once_though_its_holders_have_two_classes(register):
    assert [field for _, field in await named(register, "Who lives in Fife?")] == ["county"]


async def test_a_short_number_may_be_a_notation(register):
    assert any(line.endswith("“42”: Isla Mor") for line in await lines(register, "Who is number 42?"))


async def test_a_long_name_in_lower_case_may_have_a_slip(register):
    assert "“Alastair” → county: Fife" in await lines(register, "what county is alasstair in")


async def test_a_slight_word_does_not_turn_a_name_into_a_longer_value(graph_with):
    graph = await graph_with(':peru a :Land ; rdfs:label "Peru" ; :nationality "of Peru" ; :area 12 .')
    assert (await named(graph, "What is the area of Peru?"))[0] == ("Land", None)


async def test_a_person_is_found_among_many_mentions_of_the_same_name(graph_with):
    mentions = "".join(f':m{n} a :Mention ; rdfs:label "Ann Lee" ; :page {n} .' for n in range(30))
    graph = await graph_with(f':ann a :Person ; rdfs:label "Ann Lee" ; :born 1901 . {mentions}')
    assert ("Person", None) in await named(graph, "When was Ann Lee born?")


async def test_a_work_keeps_its_name_where_a_title_node_has_it_too(graph_with):
    graph = await graph_with(
        ':w a bf:Work ; rdfs:label "Salt Road" ; :genre "Epic" . :i a bf:Instance ; bf:instanceOf :w ; '
        'bf:title [ a bf:Title ; rdfs:label "Salt Road" ] .'
    )
    assert ("Work", None) in await named(graph, "What is the genre of Salt Road?")


async def test_a_long_value_is_found_with_a_slip_in_its_first_word(graph_with):
    rows = "".join(f':r{n} a :Row ; rdfs:label "Quality of rural roads, sheet {n}" .' for n in range(60))
    graph = await graph_with(f'{rows} :q a :Measure ; rdfs:label "Q7" ; :says "Quality of rural roads" .')
    assert ("Measure", "says") in await named(graph, "Which is qualiti of rural roads?")


async def test_a_word_of_the_schema_is_no_slip_for_another(register):
    relevance = (await choices_for(register, "Which county has the most chiefs?")).relevance
    assert relevance.by_words("county") and not relevance.by_words("country")


async def test_a_property_may_be_called_by_the_initials_of_the_words(register):
    found = await lines(register, "What is the gross domestic product of Isla Mor?")
    assert found[0] == "“Isla Mor” → gdp share: 2"


async def test_a_class_is_called_by_the_word_in_its_names(register):
    choices = await choices_for(register, "Which clan is largest?")
    assert choices.relevance.has_a_word_for(choices.view.named("Family"), 0.5)


async def test_a_node_with_no_name_is_shown_by_its_value_and_bookkeeping_comes_last(register):
    found = await lines(register, "Tell me about Isla Mor.")
    assert "“Isla Mor” → birth: 1702-01-02" in found
    assert not any("change note" in line for line in found[:8])
    assert "change note" in (await lines(register, "What is the change note of Isla Mor?"))[0]


async def test_the_way_from_one_named_thing_to_another_comes_first(register):
    assert (await lines(register, "Was Ewan Roy ever in Perth?"))[0].endswith(
        ("at: Perth", ": Ewan Roy; Ewan Bane")
    )


async def test_parts_are_told_apart_by_their_role(register):
    assert "“Ewan Bane” → post (Piper) → at: Perth" in await lines(register, "Where was Ewan Bane a piper?")


async def test_words_within_a_name_are_searched_for_only_if_the_question_speaks_of_names(register):
    searched = "chief with “Ewan” in its name: Ewan Bane; Ewan Roy"
    assert (await lines(register, "Which chiefs have Ewan in their name?"))[0] == searched
    assert searched not in await lines(register, "Which chiefs follow Ewan?")


async def test_a_sheet_s_pattern_is_searched_for_even_after_an_equals_sign(register):
    sql = "SELECT name FROM chief WHERE name = '%Ewan%'"
    answer, chats = await ask_of(register, "Which chiefs have Ewan in their name?", "Hm.", sheet=sql)
    assert "name TEXT, -- '%Ewan%'" in chats["sheet"]["messages"][-1]["content"]
    assert {"Ewan Bane", "Ewan Roy"} == set(names(answer))


async def test_a_sheet_has_what_the_thing_has_each_once_and_with_an_example(register):
    sheets = await sheets_for(await choices_for(register, "Tell me about Isla Mor."))
    columns = {column.name: column.example for column in sheets[0].columns}
    assert [columns[name] for name in ("member_of", "kin") if name in columns] == ["Keith Clan"]
    assert columns["birth_on"] == "1702-01-02" and columns.keys().isdisjoint({"nickname", "birth"})
    assert not {"Chief", "Concept"} <= {sheet.table for sheet in sheets}


async def test_the_text_that_a_search_found_comes_with_its_owner(register):
    found = await taken(register, "SELECT Chief.nickname FROM Chief WHERE Chief.nickname LIKE '%fo%'")
    assert [term.value for term in found.result.rows[0][:3]] == ["Fox", "http://example.org/p0", "Ewan Bane"]


async def variants(graph, form):
    readings = await readings_of((await choices_for(graph, "")).view, form)
    results = [await graph.source.run(reading.sparql) for reading in readings]
    return [result.rows[0][0].value.rpartition("/")[2] for result in results]


@pytest.mark.parametrize(
    ("shown", "values"),
    [("COUNT(*)", ["2", "12"]), ("Reading.millimetres", ["12"]), ("MAX(millimetres)", ["7"])],
)
async def test_the_figures_of_a_cube_may_be_added_up(graph_with, shown, values):
    found = await variants(
        await graph_with(CUBE), f"SELECT {shown} FROM Reading WHERE Reading.station = 'Wick'"
    )
    assert found[-len(values) :] == values


async def test_a_link_with_many_values_may_be_counted_for_its_owner(register):
    form = "SELECT Chief.post FROM Chief GROUP BY Chief.post ORDER BY COUNT(*) DESC LIMIT 1"
    assert (await variants(register, form))[1] == "p0"


async def test_of_two_links_that_say_the_same_only_the_fuller_is_offered(kept_graph):
    graph = await kept_graph(
        "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
        ':guild a :Society ; rdfs:label "Net Guild" ; :hasMember :ann, :bo, :cy .'
        ':ann a :Person ; rdfs:label "Ann" ; :isMemberOf :guild .'
        ':bo a :Person ; rdfs:label "Bo" . :cy a :Person ; rdfs:label "Cy" .'
    )
    choices = await choices_for(graph, "Who is a member of the Net Guild?")
    of_the_guild = [each.count for each in choices.lists if each.tests and "Member" in each.form]
    assert of_the_guild == [3]
