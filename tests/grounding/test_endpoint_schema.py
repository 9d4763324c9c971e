"""An endpoint's schema: from the cache, from VoID, computed, or sampled."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.connect import summarise
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.schema import outline, profile
from triplescope.grounding.schema.instances import read_sample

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
    other = await summarise(source_of(server.url))
    assert [(entry.iri, entry.count, entry.basis) for entry in other.classes] == [(EX + "Cat", 1, "exact")]
    assert not other.lookups_only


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


@pytest.mark.parametrize(
    ("triples", "basis"), [(360, "exact"), (361, "declared"), (441, "declared"), (442, "exact")]
)
async def test_void_may_be_a_tenth_off(graph_of, serve, triples, basis):
    documents = {"/.well-known/void": VOID_PREFIXES + void(triples)}
    summary = (await graph_of(serve(oxigraph_behind(DATA, documents=documents)).url)).summary
    assert (summary.classes[0].basis, summary.triples, summary.basis) == (basis, 401, "exact")
    assert ("and the endpoint has 401" in summary.remarks[0]) == (basis == "exact")


async def test_void_gives_the_size_that_cannot_be_counted_and_reading_adds_what_it_omits(graph_of, serve):
    documents = {"/.well-known/void": VOID_PREFIXES + void(9_000)}
    data = DATA + ":d1 :toy 1, 2 . :d2 :toy 1 ." + "".join(f":ann :n {n} ." for n in range(1_000))
    served = oxigraph_behind(data, lambda query: "COUNT" in query and Response("", 400), documents=documents)
    summary = (await graph_of(serve(served).url)).summary
    assert (summary.triples, summary.basis) == (9_000, "declared")
    assert [(one.count, one.basis) for one in summary.properties] == [(200, "declared"), (2, "sampled")]


def test_only_the_outermost_datasets_of_a_description_count():
    text = """:all void:subset :a, :b . :a void:subset :part ; void:sparqlEndpoint <http://here/> .
        :a void:triples 5 ; void:classPartition :dogs, [ void:class :Ant ; void:distinctSubjects 2 ] .
        :dogs void:class :Dog ; void:entities 3 ; void:classPartition [ void:class :Pup ; void:entities 1 ] .
        :part void:triples 1 ; void:classPartition [ void:class :Dog ; void:entities 1 ] .
        :b void:triples 7 ; void:classPartition [ void:class :Dog ; void:entities 4 ],
            [ void:class :Cat ] ."""
    described = outline.Void(outline._parsed((VOID_PREFIXES + text).encode(), EX))
    for url, size, dogs in (("http://here/", 5, 3), ("http://other/", 12, 7)):
        datasets = described.datasets(url)
        counts = described.partitions(datasets, "class", "entities", "distinctSubjects")
        assert (described.size(datasets), list(counts.items())) == (
            size,
            [(EX + "Dog", dogs), (EX + "Ant", 2)],
        )


@pytest.mark.parametrize(
    ("seconds", "size", "ending"),
    [
        (0, 100, "under a minute ago, from the cache."),
        (7_199, None, "119 minutes ago, from the cache."),
        (7_200, 100, "2 hours ago, from the cache."),
        (86_399, 199, "23 hours ago, from the cache. It had 100 triples then and has 199 now;"),
        (60, 51, "1 minute ago, from the cache. It had 100 triples then and has 51 now;"),
        (86_400, 100, None),
        (-1, 100, None),
        (0, 200, None),
        (0, 50, None),
    ],
)
async def test_a_summary_is_kept_for_a_day_unless_its_size_halves_or_doubles(
    tmp_path, monkeypatch, seconds, size, ending
):
    monkeypatch.setattr(profile, "time", clock := SimpleNamespace(**vars(profile.time)))
    clock.time = lambda: 1e9
    await profile.keep_summary(tmp_path / "kept", Summary(), 100)
    clock.time = lambda: 1e9 + seconds
    kept = await profile.recent_summary(tmp_path / "kept", size)
    assert (kept and kept.remarks[0].split(", ", 1)[1].partition(" --")[0]) == ending


async def test_a_class_that_the_endpoint_refuses_is_named_and_not_cached(source_of, serve):
    refused = [f"<{EX}Dog>"]
    server = serve(oxigraph_behind(DATA, lambda query: any(map(query.count, refused)) and Response("", 400)))
    dog, person = (await summarise(source_of(server.url))).classes
    assert (dog.properties, dog.error, person.error) == ([], "The source would not list its properties.", "")
    refused.clear()
    assert (await summarise(source_of(server.url))).classes[0].properties


async def test_a_sample_claims_nothing_of_the_rest(graph_of, serve, monkeypatch):
    monkeypatch.setattr(outline, "SAMPLE_ROWS", 2)
    data = PREFIXES + ":a a :Dog . :b a :Dog . :c a :Dog . :d a :Cat . :Dog rdfs:subClassOf :Pet ."
    served = oxigraph_behind(data, lambda query: "COUNT" in query and Response("", 400))
    summary = (await graph_of(serve(served).url)).summary
    assert (summary.triples, len(summary.classes), len(summary.notes)) == (5, 2, 2)
    assert all(0 < entry.count <= {"Dog": 3, "Cat": 1}[entry.iri[-3:]] for entry in summary.classes)
    assert {entry.basis for entry in (*summary.classes, *summary.empty_classes)} == {"sampled"}


@pytest.mark.parametrize(("concurrency", "width"), [(1, 1), (2, 1), (4, 3)])
async def test_reading_classes_leaves_one_connection_free(graph_of, serve, monkeypatch, concurrency, width):
    monkeypatch.setattr(profile, "with_classes", spy := Mock(wraps=profile.with_classes))
    await graph_of(serve(oxigraph_behind(DATA)).url, concurrency=concurrency)
    assert spy.call_args.args[2] == width


async def test_a_sample_of_nothing_is_not_one_that_failed(graph_of, serve):
    graph = await graph_of(serve(oxigraph_behind(DATA)).url)
    assert await read_sample(graph, f"?s a <{EX}Cat>", 5) is not None
