from tests.conftest import EX
from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.context.brief import brief_for
from triplescope.grounding.context.hierarchy import Hierarchy
from triplescope.grounding.context.relevance import Relevance
from triplescope.grounding.model.hits import Hit, Hits
from triplescope.grounding.model.terms import iri
from triplescope.grounding.query.view import View

TOWN = """
:ann a :Doctor ; rdfs:label "Ann Okafor" ; :worksAt :north ; :speciality "Cardiology"@en .
:bob a :Doctor ; rdfs:label "Bob Lindqvist" ; :worksAt :south ; :speciality "Surgery"@en .
:north a :Clinic ; rdfs:label "North Clinic" ; :locatedIn :ulm . :south a :Clinic ;
    rdfs:label "South Clinic" .
:ulm a :Town ; rdfs:label "Ulm" ; :population 126000 .
"""
NOISE = "".join(
    f":x{n} a :Widget{n} ; {' ; '.join(f':gadget{n}x{k} {k}' for k in range(8))} . :y{n} a :Widget{n} .\n"
    for n in range(150)
)


async def test_it_names_the_entities_values_shapes_and_joins_that_a_question_needs(graph_from):
    graph = await graph_from(TOWN + NOISE)
    brief = await brief_for(
        graph, "What is the population of the town where Dr. Okafor, a cardiology doctor, works?"
    )
    wanted = {
        EX + name
        for name in ("ann", "Doctor", "Clinic", "Town", "worksAt", "locatedIn", "population", "speciality")
    }
    assert wanted <= set(brief.iris)
    assert ('"Cardiology"@en' in brief.text, "Joins (" in brief.text, "more classes" in brief.text) == (
        True,
        True,
        True,
    )
    assert len(brief.text) <= 6_000
    assert all(graph.prefixes.write(iri(term)) in brief.text for term in brief.iris)
    assert (await graph.source.run(brief.starter)).rows


async def test_every_class_that_the_question_names_is_shown(graph_of, turtle):
    graph = await graph_of(turtle(TOWN + NOISE))
    numbers = range(140, 149)
    brief = await brief_for(graph, f"Compare {', '.join(f'widget{n}' for n in numbers)}", most=1_200)
    assert all(f":Widget{n} (2)" in brief.text for n in numbers)


async def test_any_question_gets_a_brief_and_a_starter_that_runs(graph_from):
    graph = await graph_from(TOWN)
    for question in ("", "?", '"} DROP ALL #\\', "东京 " * 900, "Which doctors work at the North Clinic?"):
        brief = await brief_for(graph, question, most=700)
        assert 0 < len(brief.text) <= 700
        assert (await graph.source.run(brief.starter)).rows
    assert (await graph.source.run(brief.starter)).rows[0][0].value == EX + "ann"


async def test_a_word_counts_for_less_if_it_fits_loosely_or_fits_many_terms(graph_of, turtle, monkeypatch):
    fits = {"owl": {"Owl": 1.0}, "bat": {"Battery": 0.5}, "cat": {"Cat": 1.0, "Catalog": 0.5}}

    async def search(graph, text, kind, **options):
        found = fits.get(text, {}) if kind == "class" else {}
        return Hits(text, [Hit(EX + name, name, kind, score) for name, score in found.items()])

    monkeypatch.setattr("triplescope.grounding.context.relevance.search_vocabulary", search)
    graph = await graph_of(turtle(TOWN))
    relevance = Relevance(Hierarchy(View(graph)), [])
    await relevance.weigh("the owl, the bat and the cat", [])
    scores = {term.removeprefix(EX): round(score, 3) for term, score in relevance.scores.items() if score}
    assert scores == {"Owl": 1.0, "Battery": 0.25, "Cat": 0.812, "Catalog": 0.203}


FARM = """
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix sh: <http://www.w3.org/ns/shacl#> .
:Animal a owl:Class . :Bird a owl:Class ; rdfs:subClassOf :Animal ; :keyword :birdWord .
:Hen a owl:Class ; rdfs:subClassOf :Bird . :Duck a owl:Class ; rdfs:subClassOf :Bird .
:Goat a owl:Class ; rdfs:subClassOf :Animal . :Pig a owl:Class ; rdfs:subClassOf :Animal .
:BirdBath a owl:Class . :Unicorn a owl:Class ; rdfs:subClassOf :Animal .
:birdWord a :Keyword ; rdfs:label "Bird" . :shape a sh:NodeShape ; sh:name "barn" ; sh:targetClass :Bird .
:red a :Barn ; rdfs:label "Red Barn" ; :houses :h1, :h2, :d1 ; :size [ :metres 80 ] ; :stalls "12" ;
    :postcode "01234" ; :note "7" ; :stores :t, :u, :v, :w .
:old a :Barn ; rdfs:label "Old Barn" ; :houses :g1, :p1 ; :stalls "9" ; :postcode "04321" ; :note "leaks" .
:h1 a :Hen ; rdfs:label "Ada" ; :colour "Red" . :h2 a :Hen ; rdfs:label "Bea" .
:d1 a :Duck ; rdfs:label "Cy" .
:g1 a :Goat ; :care [ :by :vet ; :remark "Limps" ] . :p1 a :Pig . :vet a :Vet ; rdfs:label "Countess Ilves" .
:t a :Hay . :u a :Plough . :v a :Rope . :w a :Seed .
"""


def plain(brief):
    """An endpoint gives no prefixes, so one is made up for it."""
    return brief.text.replace("example:", ":")


def section(brief, title):
    lines = plain(brief).partition(title)[2].splitlines()[1:]
    return lines[: next((n for n, line in enumerate(lines) if line[0].isupper()), None)]


async def test_the_data_is_shown_without_the_ontology_s_machinery(graph_from):
    graph = await graph_from(FARM)
    brief = await brief_for(graph, "Which birds does each barn house?")
    assert not [word for word in ("sh:", "owl:", "Keyword", "birdWord", "Bath") if word in brief.text]
    assert ":Bird (~3, all by rdfs:subClassOf)" in plain(brief)
    assert section(brief, "a/rdfs:subClassOf*") == [":Bird > :Hen, :Duck", ":Animal > :Bird, :Goat, :Pig"]
    assert ":houses → :Animal" in plain(brief)
    assert ":stores ? → :Hay or :Plough or :Rope or :Seed" in plain(brief)
    assert all(graph.prefixes.write(iri(term)) in brief.text for term in brief.iris)
    assert (await graph.source.run(brief.starter)).rows
    assert ":Unicorn (0)" in (await brief_for(graph, "Is there a unicorn?")).text
    assert "sh:NodeShape (1)" in (await brief_for(graph, "Which node shapes are there?")).text


async def test_joins_are_counted_in_the_data_and_those_that_it_lacks_are_left_out(graph_from):
    graph = await graph_from(FARM)

    async def joins(question):
        return section(await brief_for(graph, question), "Joins (")

    found = await joins("Which birds does each barn house?")
    assert ':Barn :houses :Bird (3, like "Red Barn" to "Cy")' in found
    assert ":Barn :size [:metres like 80]" in found
    assert not [
        line for line in await joins("Which hens share with pigs?") if ":Hen" in line and ":Pig" in line
    ]
    assert any(":care [] :by :Vet (1, like :g1" in line for line in await joins("Which goat has which vet?"))
    assert not [line for line in await joins("Which barn is beside the Old Barn?") if line.startswith(":old")]
    assert ':h1 ^:houses :Barn (1, like "Red Barn")' in await joins("In which barn is Ada?")


async def test_a_slow_source_is_asked_for_one_join_only(graph_from, monkeypatch):
    graph, asked = await graph_from(FARM), []
    run = graph.source.run

    async def slowly(query, **options):
        if "?matches" in query:
            asked.append(query)
            raise SourceTimeout("Too slow.")
        return await run(query, **options)

    monkeypatch.setattr(graph.source, "run", slowly)
    found = section(await brief_for(graph, "Which barn has hens and goats?"), "Joins (")
    assert (len(asked), [line.endswith("(not checked)") for line in found]) == (1, [True] * 3)


async def test_it_says_which_texts_are_numbers(graph_from):
    text = (await brief_for(await graph_from(FARM), "Which barn has the most stalls?")).text
    assert ':stalls string like "12" (numbers as text: cast with xsd:decimal)' in text
    assert text.count("numbers as text") == 1


async def test_a_word_that_the_question_uses_otherwise_is_no_mention(graph_from):
    graph = await graph_from(FARM)

    async def values(question):
        return section(await brief_for(graph, question), "Values as stored")

    assert await values("Which hens are in the Red Barn?") == []
    named = section(await brief_for(graph, "Which hens are in the Red Barn?"), "Entities named")
    assert named == [':red "Red Barn" a :Barn']
    assert ':colour "Red"' in await values("Which red hens are in the Red Barn?")
    assert await values("Which barn has more than 9 stalls?") == []
    assert await values("Which goat limps?") == [':remark "Limps"']
    assert "Entities" not in (await brief_for(graph, "Count the goats.")).text


async def test_virtuoso_gives_the_same_joins_numbers_and_values(graph_of, virtuoso, turtle):
    graph = await graph_of(virtuoso.load(turtle(FARM)))
    text = plain(await brief_for(graph, "Which birds does each barn house, and which goat limps?"))
    for line in (
        ':Barn :houses :Bird (3, like "Red Barn" to "Cy")',
        ":Barn :size [:metres like 80]",
        ':stalls string like "12" (numbers as text',
        'stored:\n:remark "Limps"',
    ):
        assert line in text
    assert ':h1 ^:houses :Barn (1, like "Red Barn")' in plain(await brief_for(graph, "Which barn has Ada?"))
