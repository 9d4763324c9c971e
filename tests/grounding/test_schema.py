import pytest

from grounding.figures import show_share
from grounding.schema import summarise
from grounding.schema.findings import findings
from grounding.schema.model import Target
from grounding.sources.spec import DEMO_SOURCES
from grounding.vocabulary import LANG_STRING, XSD
from tests.conftest import EX, PREFIXES, shared
from tests.support.http import Response, oxigraph_behind

PETS = """
:Dog rdfs:label "Hund"@de, "Dog"@en .
:rex a :Dog ; :age 3 ; :owner :ann ; :toy [ :kind "ball" ] ; :petName "Rex"@en .
:fido a :Dog ; :age "old" ; :owner :nobody, :ann .
:spot a :Dog ; :age 1 .
:blue a :Dog .
:ann a :Person .
"""


def uses(entry):
    return {use.iri.removeprefix(EX): use for use in entry.properties}


async def test_counts_coverage_and_targets(graph_of, turtle):
    dog, person = (await graph_of(turtle(PETS))).summary.classes
    assert (dog.label, dog.count, dog.basis, person.count) == ("Dog", 4, "exact", 1)
    assert {name: use.coverage for name, use in uses(dog).items()} == {
        "age": 0.75,
        "owner": 0.5,
        "toy": 0.25,
        "petName": 0.25,
    }
    assert uses(dog)["owner"].targets == [Target("class", EX + "Person", 2), Target("iri", "", 1)]
    assert uses(dog)["age"].targets == [
        Target("datatype", XSD + "integer", 2),
        Target("datatype", XSD + "string", 1),
    ]
    assert uses(dog)["toy"].targets == [Target("blank", "", 1)]
    assert uses(dog)["petName"].targets == [Target("datatype", LANG_STRING, 1)]


async def test_classes_come_first_and_their_properties_fill_in(source_of, turtle):
    stages = [summary async for summary in summarise.fill(source_of(turtle(PETS)))]
    assert [[entry.properties is not None for entry in stage.classes] for stage in stages] == [
        [False, False],
        [True, False],
        [True, True],
    ]
    assert [stage.finished for stage in stages] == [False, False, True]


async def test_naming_properties_are_discovered(graph_of, turtle):
    assert (await graph_of(turtle(PETS))).summary.naming[1:] == (EX + "petName",)


async def test_a_finding_s_query_lists_the_offenders(graph_of, turtle):
    graph = await graph_of(turtle(PETS))
    (finding,) = findings(graph.summary)
    assert [term.value for term in (await graph.source.run(finding.query)).column("s")] == [EX + "fido"]


async def test_an_endpoint_that_cannot_group_is_sampled_and_says_so(graph_of, serve):
    server = serve(oxigraph_behind(PREFIXES + PETS, lambda query: "GROUP BY" in query and Response("", 504)))
    summary = (await graph_of(server.url)).summary
    dog = summary.classes[0]
    assert (dog.count, dog.basis) == (4, "sampled")
    assert (uses(dog)["age"].coverage, uses(dog)["age"].basis) == (0.75, "sampled")
    assert "sample" in summary.notes[0]


async def test_the_time_budget_leaves_classes_unread_and_says_so(graph_of, serve, monkeypatch):
    monkeypatch.setattr(summarise, "REMOTE_BUDGET_SECONDS", -1)
    summary = (await graph_of(serve(oxigraph_behind(PREFIXES + PETS)).url)).summary
    assert summary.classes[0].properties is None
    assert "2 classes were not read" in summary.notes[0]


@pytest.mark.parametrize(
    "files",
    [lambda: [spec.path for spec in DEMO_SOURCES], lambda: [shared("data/ck25/graph.ttl")]],
    ids=["demo", "ck25"],
)
async def test_a_file_and_real_oxigraph_agree(graph_of, oxigraph, files):
    local, remote = (await graph_of(*files())).summary, (await graph_of(oxigraph(*files()))).summary
    assert local.classes
    assert (local.classes, local.properties) == (remote.classes, remote.properties)


def test_rounding_never_claims_all_or_none():
    assert [show_share(share, "exact") for share in (0.001, 0.999, 1)] == ["<1%", "99%", "100%"]
    assert show_share(1, "sampled") == "~100%"
