import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import oxigraph_behind
from triplescope.grounding.model.terms import literal
from triplescope.grounding.query.linker import field_score, link_question, table_scores
from triplescope.grounding.query.one_value import link_value
from triplescope.grounding.query.probes import read_view

PEOPLE = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
:verne a :Person ; rdfs:label "Vasseur, Honoré (1811-1879)" ; :worksFor :board ; :temper :chaoticGood ;
    :country "Romania" ; :retired true ; :badge "KX-4471" ; :home [ :street "Tanners Row" ] .
:ida a :Person ; rdfs:label "Ida Kvist" ; :worksFor :mill ; :temper :trueNeutral ; :country "Iraq" ;
    :retired false ; :badge "KX-4472" .
:bo a :Person ; rdfs:label "Bo Kvist" ; :country "Poland" ; :badge "KX-9" .
:al a :Person ; rdfs:label "Al Roy" ; :country "United Kingdom" . :al2 a :Person ; rdfs:label "Al Roy" .
:book a :Book ; rdfs:label "Notes on the letters of Honoré Vasseur to his printers" .
:board a :Company ; rdfs:label "Belgium. Royal Board of Inland Waterways and Canals (1840-1921)" .
:mill a :Company ; rdfs:label "Paper Mill"@en, "Papierfabrik Süd"@de ; skos:altLabel "Old Pulpworks"@en .
[] a :Company ; rdfs:label "Ghost Traders"@en .
"""
PLACES = """
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
:guinea a :Land ; rdfs:label "Guinea" . :newGuinea a :Land ; rdfs:label "New Guinea" .
:york a :City ; rdfs:label "York" ; :code "THE" . :order a :City ; rdfs:label "Order" ; :code "IN" .
:r1 a :River ; rdfs:label "Black" . :low a :Valley ; rdfs:label "Black River" .
:c1 a :Fabric ; xl:prefLabel :n1 . :n1 a xl:Label ; xl:literalForm "shot silk"@en .
:s1 a :Ship ; :christened [ a :Wording ; :text "Morning Gull" ] .
:s2 a :Ship ; :christened [ a :Wording ; :text "Evening Tern" ] .
:c2 a :Fabric ; rdfs:label "Twill" ; <https://www.ica.org/standards/RiC/ontology#hasOrHadIdentifier> :i2 .
:i2 a :Mark ; rdfs:label "Lot Nine" .
:City rdfs:label "Stadt"@de . :code rdfs:label "postal abbreviation" .
"""
ARCHIVE = """
@prefix crm: <http://www.cidoc-crm.org/cidoc-crm/> . @prefix bf: <http://id.loc.gov/ontologies/bibframe/> .
:vase a :Exhibit ; crm:P1_is_identified_by :vaseName , :vaseNumber .
:vaseName a crm:E41_Appellation ; rdfs:label "Main Title" ; crm:P190_has_symbolic_content "Heron Vase" .
:vaseNumber a crm:E42_Identifier ; crm:P190_has_symbolic_content "71.QB.30" .
:novel a :Work ; bf:title [ a bf:Title ; bf:mainTitle "Salt Roads" ] .
:Marram_Grass a :Plant . :tea a :Plant ; rdfs:label "tea"@en, "чайный куст"@ru, "茶树"@zh .
:mint a :Office ; rdfs:label "Norway. Ministry of Trade, Shipping and Fisheries. Coastal Survey (1902-)" .
:papers a :Dossier ; rdfs:label "Coastal Survey" .
:bell a :Office ; rdfs:label "Norway. Council for Church Bells (1950-)" .
:council a :Topic ; rdfs:label "council" . :bells a :Topic ; rdfs:label "church bells" .
:heat a :Topic ; rdfs:label "Heat" . :pumps a :Topic ; rdfs:label "Pumps" .
:hp a :Topic ; rdfs:label "Heat pumps" . :ghp a :Topic ; rdfs:label "Geothermal heat pumps" .
:volcano a :Topic ; rdfs:label "Volcanism" . :has a :Topic ; rdfs:label "has" .
:e1 a :Clerk ; rdfs:label "Una Moss" ; :jobTitle "Night Porter" .
:e2 a :Clerk ; rdfs:label "Tam Reed" ; :jobTitle "Night Porter" .
"""


@pytest.fixture(params=["file", "endpoint", "two sources"])
async def view(request, graph_of, kept_graph, turtle, serve):
    if request.param == "file":
        return await read_view(await kept_graph(PREFIXES + PEOPLE + PLACES + ARCHIVE))
    if request.param == "endpoint":
        return await read_view(
            await graph_of(serve(oxigraph_behind(PREFIXES + PEOPLE + PLACES + ARCHIVE)).url)
        )
    return await read_view(
        await graph_of(turtle(PEOPLE), serve(oxigraph_behind(PREFIXES + PLACES + ARCHIVE)).url)
    )


def said(match):
    place = match.table.name + (f".{match.field.name}" if match.field else "")
    values = " ".join(sorted(term.value.removeprefix(EX) for term in match.terms))
    return f"{place} {values}{'?' if match.is_guess else ''}"


async def test_a_thing_is_found_as_people_name_it(view):
    for question, phrase, wanted in (
        ("When was Honore Vasseur born?", "Honore Vasseur", "Person verne"),
        ("When was Honoré Vaseur born?", "Honoré Vaseur", "Person verne?"),
        ("Who ran the board of inland waterways?", "board of inland waterways", "Company board?"),
        ("Wer arbeitet bei der Papierfabrik Sud?", "Papierfabrik Sud", "Company mill"),
        ("who is at old pulpworks", "old pulpworks", "Company mill"),
        ("What is shot silk?", "shot silk", "Fabric c1"),
        ("What is Lot Nine?", "Lot Nine", "Fabric c2"),
        ("Where is the Morning Gull?", "Morning Gull", "Ship s1"),
        ("Who is chaotic good?", "chaotic good", "Person.temper chaoticGood"),
        ("Whose is KX-4471?", "KX-4471", "Person.badge KX-4471"),
        ("How old is Dr. Kvist?", "Kvist", "Person bo ida?"),
        ("How old is Al Roy?", "Al Roy", "Person al al2"),
        ("Who owns ghost traders?", "ghost traders", "Company.name Ghost Traders"),
        ("How long is the black river?", "black", "River r1"),
        ("Who made the Heron Vase?", "Heron Vase", "Exhibit vase"),
        ("What is 71.QB.30?", "71.QB.30", "Exhibit vase"),
        ("Who wrote Salt Roads?", "Salt Roads", "Work novel"),
        ("Where does marram grass grow?", "marram grass", "Plant Marram_Grass"),
        ("Где растёт чайный куст?", "чайный куст", "Plant tea"),
        ("茶树长在哪里", "茶树", "Plant tea"),
        ("Who led the Council for Church Bells?", "Council for Church Bells", "Office bell?"),
        ("Who is a Night Porter?", "Night Porter", "Clerk.jobTitle Night Porter"),
    ):
        best = (await link_question(view, question))[0]
        assert (best.phrase, said(best), question[slice(*best.span)]) == (phrase, wanted, phrase)


@pytest.mark.parametrize("view", ["file", "endpoint"], indirect=True)
async def test_fragments_mentions_and_ordinary_words_give_way(view):
    async def found(question):
        return [said(match) for match in await link_question(view, question) if match.score > 0.55]

    assert await found("How large is New Guinea?") == ["Land newGuinea"]
    assert await found("From Guinea to New Guinea") == ["Land guinea", "Land newGuinea"]
    assert await found("When was Honoré Vasseur born?") == ["Person verne"]
    assert await found("List the cities of Guinea in order") == ["Land guinea"]
    assert await found("Is there a city called 'order'?") == ["City order"]
    assert await found("How long is the black river?") == ["River r1", "Valley low"]
    assert await found("Who has a badge in Guinea?") == ["Land guinea"]
    assert await found("Tell me about Volcansim") == ["Topic volcano?"]
    york, new_york = [(await link_question(view, f"Is {name} big?"))[0] for name in ("York", "New York")]
    assert new_york.score < 0.7 * york.score


@pytest.mark.parametrize("view", ["file", "endpoint"], indirect=True)
async def test_other_readings_of_a_phrase_come_after_the_likeliest(view):
    async def found(question):
        return [said(match) for match in await link_question(view, question)]

    assert await found("Who studies Heat pumps?") == ["Topic hp", "Topic heat", "Topic pumps"]
    assert (await found("Who studies geotermal heat pumps?"))[:2] == ["Topic ghp?", "Topic hp"]
    assert await found("Who led the Coastal Survey?") == ["Dossier papers", "Office mint?"]


@pytest.mark.parametrize("view", ["file"], indirect=True)
async def test_values_come_as_stored_and_pinned_things_come_first(view):
    pinned, ghost = await link_question(view, "And Ghost Traders?", [EX + "ida", "not an IRI"])
    assert (said(pinned), pinned.span, pinned.labels) == ("Person ida", (0, 0), ("Ida Kvist",))
    assert ghost.terms == (literal("Ghost Traders", language="en"),)
    [street] = await link_question(view, "Who lives in tanners row?")
    assert (street.field.name, street.terms) == ("street", (literal("Tanners Row"),))
    for odd in ("", "?", '"} DROP ALL #\\', "东京 " * 900, "a* OR (b"):
        assert await link_question(view, odd) == []


async def test_one_text_is_linked_where_it_is_looked_for(view):
    person = view.named("Person")

    async def found(text, field=None, table=person):
        return [said(m) for m in await link_value(view, text, table, field and person.field_named(field))]

    assert await found("romania", "country") == ["Person.country Romania"]
    assert [await found(text, "country") for text in ("Oman", "Iran", "York", "")] == [[]] * 4
    assert await found("UK", "country") == ["Person.country United Kingdom?"]
    assert await found("Polish", "country") == ["Person.country Poland?"]
    assert [await found(text, "retired") for text in ("yes", "1", "true")] == [["Person.retired true"]] * 3
    assert await found("Paper Mill", "worksFor") == ["Person.worksFor mill"]
    assert await found("the Paper Mill company", "worksFor") == ["Person.worksFor mill"]
    assert await found("true neutral", "temper") == ["Person.temper trueNeutral"]
    assert await found("KX-4472") == ["Person ida"]
    assert await found("Vasseur") == ["Person verne?"]
    assert await found("Vasseur", table=view.named("Book")) == ["Book book?"]
    assert await found("New York", table=None) == []
    assert await found("guinea", table=None) == ["Land guinea"]
    typing = view.everything.field_for(view.graph.summary.typing[0])
    [city] = await link_value(view, "cities", view.everything, typing)
    assert [term.value for term in city.terms] == [EX + "City"]


@pytest.mark.parametrize("view", ["file"], indirect=True)
async def test_classes_and_fields_are_scored_by_how_much_of_their_names_is_said(view):
    def named(question):
        return {table.name for table, score in table_scores(view, question).items() if score == 1}

    assert named("Which cities have rivers?") == {"City", "River"}
    assert named("Welche Stadt ist das?") == {"City"}
    assert 0.5 < table_scores(view, "Which compnay?")[view.named("Company")] < 1
    code = view.named("City").field_named("code")
    scores = [field_score(view, text, code) for text in ("its codes", "the abbreviation", "the cod")]
    assert scores == [1, pytest.approx(2 / 3), 0]


async def test_of_namesakes_the_category_comes_before_one_of_its_members(graph_of, turtle):
    names = ("Anvil", "Big Anvil", "Rasp", "Awl", "Saw")
    tools = (
        f':t{n} a :Tool ; rdfs:label "{name}" ; :sort :anvils ; :kg {n} .' for n, name in enumerate(names)
    )
    view = await read_view(
        await graph_of(turtle(" ".join([*tools, ':anvils a :Sort ; rdfs:label "Anvil" .'])))
    )
    found = await link_question(view, "Which Anvil is the heaviest?")
    assert list(map(said, found))[:2] == ["Sort anvils", "Tool t0"]


async def test_a_class_beside_a_name_in_lower_case_tells_namesakes_apart(graph_of, turtle):
    waters = ':l a :Lake ; rdfs:label "grey" ; :depth 9 ; :area 4 . :r a :River ; rdfs:label "grey" .'
    found = await link_question(await read_view(await graph_of(turtle(waters))), "where is the grey river")
    assert said(found[0]) == "River r"
