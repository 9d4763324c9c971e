from tests.conftest import EX
from triplescope.grounding.context.brief import brief_for
from triplescope.grounding.context.relevance import Mentions, Relevance
from triplescope.grounding.model.hits import Hit, Hits
from triplescope.grounding.model.terms import iri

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
    assert ('"Cardiology"@en' in brief.text, "Joins:" in brief.text, "more classes" in brief.text) == (
        True,
        True,
        True,
    )
    assert len(brief.text) <= 6_000
    assert all(graph.prefixes.write(iri(term)) in brief.text for term in brief.iris)
    assert (await graph.source.run(brief.starter)).rows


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
    relevance = Relevance(await graph_of(turtle(TOWN)))
    await relevance.weigh("the owl, the bat and the cat", Mentions([], []), [])
    scores = {term.removeprefix(EX): round(score, 3) for term, score in relevance.scores.items() if score}
    assert scores == {"Owl": 1.0, "Battery": 0.25, "Cat": 0.812, "Catalog": 0.203}
