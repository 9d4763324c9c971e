"""An endpoint's schema: from the cache, from VoID, computed, or sampled."""

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.connect import summarise
from triplescope.grounding.schema import profile

DATA = PREFIXES + "".join(f":d{n} a :Dog ; :age {n} ." for n in range(200)) + ":ann a :Person ."
VOID_PREFIXES = PREFIXES + (
    "@prefix void: <http://rdfs.org/ns/void#> . @prefix sd: "
    "<http://www.w3.org/ns/sparql-service-description#> ."
)


def void(triples=401, class_name=":Dog", entities=200):
    return f""":set void:triples {triples} ; void:sparqlEndpoint <http://dead.invalid/sparql> ;
        void:classPartition [ void:class {class_name} ; void:entities {entities} ] ;
        void:propertyPartition [ void:property :age ; void:triples 200 ] ."""


def grouping(server):
    return [request for request in server.requests if "GROUP BY ?class" in request.query]


@pytest.mark.parametrize(
    ("data", "documents", "place"),
    [
        ("", {"/.well-known/void": void()}, "/.well-known/void"),
        (void(), {}, "the default graph"),
        (f":about {{ {void()} }}", {}, "a named graph"),
        ("", {"/": ":service sd:defaultDataset :set ." + void()}, "the service description"),
        ("", {"/": ":service sd:defaultDataset </about#it> .", "/about": void()}, "/about"),
    ],
    ids=["well-known", "default", "named", "description", "linked"],
)
async def test_published_void_is_used_and_marked_as_declared(graph_of, serve, data, documents, place):
    documents = {path: VOID_PREFIXES + text for path, text in documents.items()}
    server = serve(oxigraph_behind(VOID_PREFIXES + DATA + data, documents=documents))
    summary = (await graph_of(server.url + "/")).summary
    assert [(entry.iri, entry.count, entry.basis) for entry in summary.classes] == [
        (EX + "Dog", 200, "declared")
    ]
    assert summary.classes[0].properties[0].iri == EX + "age"
    assert place in summary.remarks[0]
    assert not grouping(server)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (void(triples=0), "says 0 triples"),
        (void(triples=9_000), "says 9,000"),
        (void(class_name=":Cat"), "no instance"),
    ],
    ids=["zero", "stale", "other"],
)
async def test_void_that_the_data_contradicts_is_set_aside(graph_of, serve, text, doubt):
    server = serve(oxigraph_behind(DATA, documents={"/.well-known/void": VOID_PREFIXES + text}))
    summary = (await graph_of(server.url)).summary
    assert [(entry.count, entry.basis) for entry in summary.classes] == [(200, "exact"), (1, "exact")]
    assert doubt in summary.remarks[0]


async def test_a_declared_count_gives_way_to_one_that_was_read(graph_of, serve):
    server = serve(oxigraph_behind(DATA, documents={"/.well-known/void": VOID_PREFIXES + void(entities=150)}))
    (dog,) = (await graph_of(server.url)).summary.classes
    assert (dog.count, dog.basis) == (200, "exact")


async def test_a_description_cannot_send_us_to_another_server(graph_of, serve):
    other = serve(lambda request: Response(VOID_PREFIXES + void()))
    description = (
        VOID_PREFIXES + f":service sd:endpoint <{other.url}/sparql> ; sd:defaultDataset <{other.url}/void> ."
    )
    summary = (await graph_of(serve(oxigraph_behind(DATA, documents={"/": description})).url + "/")).summary
    assert (summary.classes[0].basis, other.requests) == ("exact", [])


async def test_the_cache_serves_through_edits_until_a_refresh_or_other_data(source_of, serve, monkeypatch):
    behind = [oxigraph_behind(DATA)]
    server = serve(lambda request: behind[0](request))
    first = await summarise(source_of(server.url))
    server.requests.clear()
    again = await summarise(source_of(server.url))
    assert (again.classes, len(server.requests)) == (first.classes, 2)
    assert "from the cache" in again.remarks[-1]
    assert not (await summarise(source_of(server.url), refresh=True)).remarks
    behind[0] = oxigraph_behind(DATA + ":bob a :Person .")
    later = profile.time.time() + 3 * 3_600
    with monkeypatch.context() as patch:
        patch.setattr(profile.time, "time", lambda: later)
        kept = await summarise(source_of(server.url))
    assert kept.classes == first.classes
    assert "3 hours ago, from the cache. It had 401 triples then and has 402 now" in kept.remarks[-1]
    assert (await summarise(source_of(server.url), refresh=True)).classes[1].count == 2
    behind[0] = oxigraph_behind(PREFIXES + ":tom a :Cat .")
    assert [entry.iri for entry in (await summarise(source_of(server.url))).classes] == [EX + "Cat"]


async def test_the_summary_of_several_sources_outlasts_an_edit_too(source_of, serve, turtle):
    behind = [oxigraph_behind(DATA)]
    sources = serve(lambda request: behind[0](request)).url, turtle(":tom a :Cat .")
    await summarise(source_of(*sources))
    behind[0] = oxigraph_behind(DATA + ":bob a :Person .")
    assert "402 triples then and has 403 now" in (await summarise(source_of(*sources))).remarks[-1]


async def test_without_group_by_classes_are_counted_one_by_one(graph_of, serve):
    summary = (
        await graph_of(serve(oxigraph_behind(DATA, lambda q: "GROUP BY" in q and Response("", 504))).url)
    ).summary
    assert [(entry.count, entry.basis) for entry in summary.classes] == [(200, "exact"), (1, "exact")]
    assert {entry.basis for entry in summary.properties} == {"sampled"}
    assert "sampled" in summary.notes[0]


async def test_counts_from_a_query_that_ran_out_of_time_are_not_believed(graph_of, serve):
    wrong = oxigraph_behind(PREFIXES + ":d0 a :Dog .")
    right = oxigraph_behind(DATA)

    def respond(request):
        return (
            wrong(request)._replace(headers=[("X-SQL-State", "S1TAT")])
            if "COUNT" in request.query
            else right(request)
        )

    summary = (await graph_of(serve(respond).url)).summary
    assert [(entry.count, entry.basis) for entry in summary.classes] == [(200, "sampled"), (1, "sampled")]
    assert summary.classes[0].properties[0].basis == "sampled"


async def test_the_time_budget_leaves_classes_unread_and_says_so(graph_of, serve, monkeypatch):
    monkeypatch.setattr(profile, "BUDGET_SECONDS", -1)
    summary = (await graph_of(serve(oxigraph_behind(DATA)).url)).summary
    assert summary.classes[0].properties is None
    assert "2 classes were not read" in summary.notes[0]
