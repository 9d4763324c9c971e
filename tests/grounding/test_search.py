import pytest

from grounding.errors import BadInput
from grounding.search.find import resolve, search
from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind

PEOPLE = """
:p1 a :Person ; rdfs:label "Anna Müller" ; :mail "am@x.example" ; :worksFor :c1 .
:p2 a :Person ; rdfs:label "Anna Müllerova" .
:Bruno_Katz a :Person .
:c1 a :Company ; :legalName "Müller [Na+] \\"Works\\"" .
:twin1 rdfs:label "Twin" . :twin2 rdfs:label "Twin" .
"""


@pytest.fixture(params=["file", "endpoint"])
async def graph(request, graph_of, turtle, serve):
    return await graph_of(
        turtle(PEOPLE) if request.param == "file" else serve(oxigraph_behind(PREFIXES + PEOPLE)).url
    )


async def test_the_best_hit(graph):
    expected = {
        "anna müller": ("p1", "entity"),
        "MÜLLER anna": ("p1", "entity"),
        "anna muller": ("p1", "entity"),
        "anna mülelr": ("p1", "entity"),
        "am@x": ("p1", "entity"),
        "bruno katz": ("Bruno_Katz", "entity"),
        '[Na+] "works': ("c1", "entity"),
        f"<{EX}p2>": ("p2", "entity"),
        "pers": ("Person", "class"),
        "companys": ("Company", "class"),
        "works for": ("worksFor", "property"),
        EX + "mail": ("mail", "property"),
    }
    best = {text: (await search(graph, text)).hits[:1] for text in expected}
    assert {
        text: (hit.iri.removeprefix(EX), hit.kind) for text, hits in best.items() for hit in hits
    } == expected


async def test_a_hit_has_its_label_its_class_and_what_matched(graph):
    (hit,) = (await search(graph, "am@x")).hits
    assert (hit.label, hit.classes, hit.matched) == ("Anna Müller", (EX + "Person",), "am@x.example")


async def test_filters(graph):
    assert [hit.iri for hit in (await search(graph, "müller", class_iri=EX + "Company")).hits] == [EX + "c1"]
    assert {hit.kind for hit in (await search(graph, "works", "property")).hits} == {"property"}
    assert {hit.kind for hit in (await search(graph, "works", "entity")).hits} == {"entity"}


@pytest.mark.parametrize("text", ["zzzz", '") } DROP ALL #', "\\", " ", f"<{EX}absent>"])
async def test_no_match_is_no_hit(graph, text):
    assert (await search(graph, text)).hits == []


async def test_a_name_must_be_unambiguous_to_stand_for_an_iri(graph):
    assert await resolve(graph, "anna müller") == EX + "p1"
    with pytest.raises(BadInput, match=r"several.*twin1.*twin2"):
        await resolve(graph, "Twin")


async def test_a_search_that_the_endpoint_gives_up_on_is_partial(graph_of, serve):
    server = serve(
        oxigraph_behind(PREFIXES + PEOPLE, lambda query: "CONTAINS" in query and Response("", 504))
    )
    found = await search(await graph_of(server.url), "person")
    assert [hit.kind for hit in found.hits] == ["class"]
    assert found.partial
