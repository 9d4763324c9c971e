"""An endpoint's figures when queries are refused or cut short. None may claim more than was read."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.conftest import EX
from tests.curation.conftest import NAMESPACES
from tests.grounding.test_endpoint_schema import VOID_PREFIXES, void
from tests.grounding.test_schema_wording import kind, use, used
from triplescope.grounding.common.errors import SourceError, SourceTimeout, SourceUnreachable
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.overview import Arrow
from triplescope.grounding.model.summary import NamedGraph, Summary
from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE, RDFS
from triplescope.grounding.schema import instances, ontology, outline, profile, sampling

WDT = "http://www.wikidata.org/prop/direct/"
PETS = (
    ":a a :Dog ; :age 1, 2 ; :owner :ann . :b a :Dog ; :age 1 ; :owner :gone . :c a :Dog . :ann a :Person ."
)
DOGS = f"?s a <{EX}Dog>"


@pytest.fixture
def endpoint(scripted):
    def make(text=PETS, script=(), documents=(), **quirks):
        head = f"{VOID_PREFIXES} {NAMESPACES} @prefix wdt: <{WDT}> ."
        served = {path: head + document for path, document in dict(documents).items()}
        return scripted(head + text, dict(script), served, **quirks)

    return make


def figures(entries):
    return [(entry.iri.removeprefix(EX), entry.count, entry.basis) for entry in entries]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ({}, (9, "exact")),
        ({"COUNT": 1}, (9, "exact")),
        ({"COUNT": SourceError, "LIMIT 1000": 2}, (2, "partial")),
    ],
)
async def test_triples_are_counted_or_else_read(endpoint, script, found):
    source = endpoint(script=script)
    assert await outline.count_triples(source) == found
    assert ("LIMIT 1000" in source.asked[-1]) == bool(script)


async def test_a_full_sample_is_no_count_and_silence_is_an_error(endpoint, monkeypatch):
    monkeypatch.setattr(outline, "_SAMPLE_TRIPLES", 9)
    assert await outline.count_triples(endpoint(script={"COUNT": SourceError})) == (9, "sampled")
    with pytest.raises(SourceUnreachable, match="answers nothing in time"):
        await outline.count_triples(endpoint(script={"SELECT": SourceTimeout}))


async def test_only_graphs_that_may_overlap_cost_a_distinct(endpoint):
    one, two = ":g { :a :p 1, 2 }", ":g { :a :p 1, 2 } :h { :a :p 1 }"
    sources = endpoint(one), endpoint(two), endpoint(one, {"GRAPH": SourceError})
    assert ["DISTINCT" in await outline.each_triple(source) for source in sources] == [False, True, True]
    assert await outline.sized_graphs(endpoint(two)) == [NamedGraph(EX + "g", 2), NamedGraph(EX + "h", 1)]
    assert await outline.sized_graphs(endpoint(one, {"COUNT": 1})) == [NamedGraph(EX + "g")]
    assert await outline.sized_graphs(plain := endpoint()) == [] and "COUNT" not in "".join(plain.asked)


@pytest.mark.parametrize(
    ("text", "script", "quirks", "found"),
    [
        (PETS, {}, {}, (9, "exact", False)),
        (PETS, {}, {"is_too_large_to_scan": True}, (9, "exact", True)),
        (":a wdt:P31 :A, :B .", {}, {}, (2, "exact", False)),
        (":a wdt:P31 :A, :B, :C .", {}, {}, (3, "exact", True)),
        (":a wdt:P31 :A, :B .", {"COUNT": SourceError, "LIMIT 1000": 1}, {}, (1, "partial", True)),
        (
            ":a wdt:P31 :A, :B ; :p 1 .",
            {"COUNT(*)": SourceUnreachable},
            {"counts_from_index": True},
            (3, "exact", True),
        ),
    ],
)
async def test_only_a_large_wikidata_is_too_large_to_scan(endpoint, monkeypatch, text, script, quirks, found):
    monkeypatch.setattr(outline, "_SCANNED_WIKIDATA", 2)
    source = endpoint(text, script, **quirks)
    status = await source.status()
    assert (status.triples, status.basis, not any("GRAPH" in query for query in source.asked)) == found
    assert await outline.measure(source) == found


async def test_an_index_gives_the_largest_counts_whole_or_not_at_all(endpoint):
    async def counts(script, most):
        return await outline.indexed_counts(
            endpoint(script=script, counts_from_index=True), "?s a ?term", most
        )

    assert list((await counts({}, None)).items()) == [(EX + "Dog", 3), (EX + "Person", 1)]
    assert (await counts({}, 1), await counts({"COUNT": 1}, None)) == ({EX + "Dog": 3}, {})


async def test_an_outline_keeps_the_largest_and_says_what_it_lacks(endpoint, monkeypatch):
    async def outlined(script):
        return await outline.by_queries(
            endpoint(PETS + ":x a :Cat, [], 'Dog' . :y a :Cat .", script), Summary()
        )

    sampled = await outlined({"GROUP BY": SourceError})
    assert figures(sampled.classes) == [
        ("Dog", 3, "sampled"),
        ("Cat", 2, "sampled"),
        ("Person", 1, "sampled"),
    ]
    blind = {"GROUP BY": 1, "SELECT * { ?s a": 0}
    with pytest.raises(SourceError, match=r"sent nothing \(it was cut\)"):
        await outlined(blind)
    listed = (await outlined(blind | {"SELECT * { ?s a": 1})).classes
    assert ({entry.count for entry in listed}, len(listed)) == ({1}, 3)
    monkeypatch.setattr(outline, "MAX_TERMS", 2)
    cut = await outlined({})
    assert figures(cut.classes) == [("Dog", 3, "exact"), ("Cat", 2, "exact")]
    assert figures(cut.properties) == [(RDF_TYPE, 8, "exact"), ("age", 3, "exact")]
    assert cut.notes == [f"Only the 2 most used {what} are listed." for what in ("classes", "properties")]


@pytest.mark.parametrize(("basis", "script"), [("sampled", {}), ("exact", {"GROUP BY": SourceTimeout})])
async def test_after_one_failed_scan_a_copy_of_wikidata_gets_no_other(endpoint, basis, script):
    with pytest.raises(outline.TooLargeToScan):
        await outline.by_queries(endpoint(":a wdt:P31 :A .", script), Summary(basis=basis))


async def test_a_list_that_is_not_complete_may_lack_the_usual_names_and_typing(endpoint):
    source = endpoint(":a wdt:P31 :A ; :p 1 . :p skos:prefLabel 'pea' .")
    whole, part = [
        await outline.with_roles(source, Summary(properties=used("p")), is_complete=one)
        for one in (True, False)
    ]
    assert (whole.typing, part.typing) == ((RDF_TYPE,), (WDT + "P31",))
    assert (whole.properties[0].label, part.properties[0].label) == ("", "pea")
    assert (await outline.with_roles(endpoint(), Summary(), is_complete=False)).typing == (RDF_TYPE,)


async def test_names_come_in_the_reader_s_language_or_else_in_any(endpoint):
    text = ":A rdfs:label 'a'@en, 'ä'@de . :B rdfs:label 'b'@fi ; rdfs:subClassOf :A . :p rdfs:label 'p' ."
    summary = Summary([kind("A", 1), kind("B", 1)], used("p"))
    source = endpoint(text)
    named = await outline.with_names(Graph(source, summary))
    assert (list(named.labels().values()), named.classes[1].parents) == (["p", "a", "b"], (EX + "A",))
    assert f"{{ <{EX}B> }}" in source.asked[-1]
    assert len((await outline.with_names(Graph(source, summary), of_properties=False)).labels()) == 2
    many = Summary([kind(f"C{n}", 1) for n in range(101)])
    await outline.with_names(Graph(refusing := endpoint(text, {"VALUES": SourceError}), many))
    assert len(refusing.asked) == 2


async def test_a_class_is_surely_empty_only_if_all_others_were_listed(endpoint):
    source, whole = endpoint(), Summary([kind("Dog", 3, parents=["Pet"]), kind("Person", 1)])
    unsure = (
        replace(whole, notes=["Some are missing."]),
        whole.with_class(kind("Person", 1, basis="declared")),
    )
    found = [figures(await outline.empty_classes(Graph(source, one))) for one in (whole, *unsure)]
    assert found == [[("Pet", 0, basis)] for basis in ("exact", "sampled", "sampled")]


@pytest.mark.parametrize(
    ("known", "size", "classes", "script", "doubt"),
    [
        ((100, "exact"), 90, "Dog", {}, ""),
        ((100, "exact"), 111, "Dog", {}, "it says 111 triples, and the endpoint has 100"),
        ((100, "sampled"), 999, "Dog", {}, ""),
        ((100, "sampled"), 89, "Dog", {}, "it says 89 triples, and the endpoint has at least 100"),
        ((0, "exact"), 0, "", {}, "it counts no instances"),
        ((9, "exact"), None, "Dog No Person None A", {}, "it lists a class that has no instance"),
        ((9, "exact"), None, "Dog No Person", {}, "it lists a class that has no instance"),
        ((9, "exact"), None, "No Dog Person", {}, "it lists a class that has no instance"),
        ((9, "exact"), None, "Dog No Person None Pet", {}, ""),
        ((9, "exact"), None, "No", {"?typing": 0}, ""),
        ((9, "exact"), None, "No", {"?typing": SourceError}, ""),
    ],
)
async def test_void_is_checked_by_its_size_and_three_classes(endpoint, known, size, classes, script, doubt):
    source = endpoint(PETS + ":a a :Pet . [] void:class :No .", script)
    counts = {EX + name: 1 for name in classes.split()}
    assert await outline._doubt(source, Summary(triples=known[0], basis=known[1]), counts, size) == doubt


async def test_the_first_void_that_holds_is_taken_and_else_the_first_doubt_is_told(endpoint):
    known = Summary(triples=9, remarks=["Earlier."])
    documents = {
        "/.well-known/void": void(1),
        "/sparql": "<> rdfs:seeAlso <>, <1>, <2>, <3>, <4>, 'x' .",
        "/1": "broken",
        "/2": void(2),
    }
    source = endpoint(documents=documents | {"/4": void(9)})
    assert (await outline.from_void(source, known)).remarks == [
        "Earlier.",
        "The VoID in /.well-known/void was set aside: it says 1 triples, and the endpoint has 9.",
    ]
    assert [url[-2:] for url in source.asked if url.startswith("http")] == ["id", "ql", "/1", "/2", "/3"]
    found = await outline.from_void(endpoint(documents=documents | {"/3": void(9)}), known)
    assert (figures(found.classes), found.basis) == ([("Dog", 200, "declared")], "exact")


async def test_void_that_was_not_read_whole_is_not_used(endpoint, monkeypatch):
    async def size(script):
        described = await outline._queried(endpoint(void(), script), "{}")
        return described.size(described.datasets(""))

    assert (await size({}), await size({"VALUES": 99})) == (401, None)
    monkeypatch.setattr(outline, "_MAX_TRIPLES", 8)
    assert await size({}) is None
    assert outline._parsed((VOID_PREFIXES + void() + ":a :b :c .").encode(), EX) == []
    described = outline.Void([(iri(EX), None, iri(EX)), (iri(EX), iri(RDFS + "seeAlso"), None)])
    assert described.links() == []


@pytest.mark.parametrize(
    ("size", "script", "rows", "is_whole"),
    [
        (4, {}, 9, True),
        (3, {}, 9, False),
        (4, {}, 8, False),
        (4, {"OPTIONAL": 99}, 9, False),
        (4, {"NOT EXISTS": 99}, 9, False),
        (4, {"NOT EXISTS": SourceError}, 9, False),
    ],
)
async def test_a_sample_is_whole_only_if_nothing_was_cut(endpoint, monkeypatch, size, script, rows, is_whole):
    monkeypatch.setattr(instances, "MAX_ROWS", rows)
    sample = await instances.read_sample(Graph(endpoint(script=script)), DOGS, size)
    assert sample.is_whole == is_whole
    assert sample.dangling == (
        set() if SourceError in script.values() else {iri(EX + "gone"), iri(EX + "Dog")}
    )


async def test_a_sample_asks_no_more_than_it_must(endpoint):
    assert await instances.read_sample(Graph(endpoint(script={"OPTIONAL": 0})), DOGS, 9) is None
    await instances.read_sample(Graph(source := endpoint(":a a :Dog ; :age 1 ; :owner :a .")), DOGS, 9)
    assert len(source.asked) == 1
    source = endpoint(":a a :Dog ; :name 'a'@en, 'b'@fi ; :owner :gone ; <http://w.example/prop/P1> :s .")
    sample = await instances.read_sample(Graph(source, Summary(lookups_only=True)), DOGS, 9)
    assert {name[-4:]: len(values) for name, values in sample.values[iri(EX + "a")].items()} == {
        "type": 1,
        "name": 1,
        "wner": 1,
    }
    assert len(source.asked) == 1


@pytest.mark.parametrize(
    ("given", "script", "found"),
    [
        ((3, "exact"), {}, (3, "exact", "exact", "exact")),
        ((1, "sampled"), {}, (3, "exact", "exact", "exact")),
        ((3, "sampled"), {"COUNT": 1}, (3, "sampled", "sampled", "sampled")),
        ((2, "declared"), {}, (3, "exact", "exact", "exact")),
        ((3, "declared"), {}, (3, "declared", "exact", "exact")),
        ((2, "declared"), {"OPTIONAL": 99}, (2, "declared", "sampled", "sampled")),
        ((4, "exact"), {}, (4, "exact", "exact", "sampled")),
        ((4, "exact"), {"?size": 1}, (4, "exact", "sampled", "sampled")),
        ((4, "exact"), {"?shape": 1}, (4, "exact", "sampled", "sampled")),
        ((4, "exact"), {"?shape": SourceError}, (4, "exact", "sampled", "sampled")),
        ((3, "exact"), {"LIMIT 4 ": SourceError}, (3, "exact", "exact", "sampled")),
        ((3, "exact"), {"DISTINCT ?s {": SourceError}, (3, "exact", "exact", None)),
    ],
)
async def test_each_figure_of_a_class_has_the_basis_that_it_earned(
    endpoint, monkeypatch, given, script, found
):
    monkeypatch.setattr(profile, "READ_WHOLE_INSTANCES", 3)
    monkeypatch.setattr(profile, "SAMPLE_INSTANCES", 2 if given[0] == 3 else 9)
    entry = await profile.profile_class(Graph(endpoint(script=script)), kind("Dog", given[0], basis=given[1]))
    age = entry.properties[0]
    assert (entry.count, entry.basis, age.basis, age.values and age.values.basis, entry.error) == (*found, "")


async def test_a_class_that_cannot_be_read_says_why(endpoint):
    refusing = Graph(endpoint(script={"SELECT": SourceError}), Summary(lookups_only=True))
    for entry, why in ((kind("a b", 1), "cannot be written"), (kind("Dog", 1), "would not list")):
        assert why in (await profile.profile_class(refusing, entry)).error
    entry = await profile.profile_class(Graph(endpoint()), kind("Dog", 4), counts_large=False)
    assert {one.basis for one in entry.properties} == {"sampled"}


@pytest.mark.parametrize(
    ("triples", "basis", "nodes", "found"),
    [
        (3, "exact", 2, "exact"),
        (4, "exact", 2, "sampled"),
        (3, "sampled", 2, "sampled"),
        (3, "exact", 1, "sampled"),
    ],
)
async def test_untyped_nodes_are_exact_only_if_all_were_read(
    endpoint, monkeypatch, triples, basis, nodes, found
):
    monkeypatch.setattr(profile, "_UNTYPED_NODES", nodes)
    source = endpoint(":a :p 1 . :b :p 1 . :c a :C .")
    groups = await profile.untyped_groups(Graph(source, Summary(triples=triples, basis=basis)), 3)
    assert figures(groups) == [("", 2, found)]
    assert ("LIMIT 3 } FILTER" in source.asked[0]) == ((triples, basis) != (3, "exact"))


async def test_classes_are_read_a_few_at_a_time_until_the_deadline(monkeypatch):
    started, ended = [], []

    async def read(graph, entry, counts_large):
        started.append((entry.iri[-1], counts_large))
        try:
            await asyncio.sleep(0 if entry.iri[-1] == "A" else 600)
        finally:
            ended.append(entry.iri[-1])
        return replace(entry, error="read")

    monkeypatch.setattr(profile, "profile_class", read)
    graph = Graph(None, Summary([kind(name, 1) for name in "ABCD"]))
    steps = profile.with_classes(graph, asyncio.get_running_loop().time() + 900, 2)
    assert [entry.error for entry in (await anext(steps)).classes] == ["read", "", "", ""]
    await steps.aclose()
    assert (started, ended) == ([("A", True), ("B", True)], ["A", "B"])


async def test_finishing_sorts_the_classes_and_adds_the_properties_that_reading_showed(endpoint):
    classes = [
        kind("B", 1, replace(use("p"), holders=1)),
        kind("C", 2, replace(use("p"), holders=0), use("q")),
    ]
    graph = Graph(endpoint(), Summary(classes, used("q")))
    found = await profile.finish(graph, asyncio.get_running_loop().time() + 600)
    assert ([entry.count for entry in found.classes], found.notes) == ([2, 1], [])
    assert figures(found.properties) == [("q", 9, "exact"), ("p", 1, "sampled")]


async def test_the_last_summary_is_at_hand_and_traits_need_a_source_that_is_up(endpoint):
    source = endpoint()
    assert await source.summary_at_hand() is None
    summary = await source.summary()
    assert figures((await source.summary_at_hand()).classes) == figures(summary.classes)
    status = await source.status()
    up, down = [await source.with_traits(replace(status, state=state)) for state in ("ready", "failed")]
    assert (bool(up.traits), down.traits, down.availability.answered) == (True, None, [True, False])


ITEMS = """:a wdt:P31 :Dog ; :owner :ann ; :age 1 . :b wdt:P31 :Dog ; :owner :ann . :c wdt:P31 :Dog, [] .
    :ann wdt:P31 :Person ; :age 2 . :x wdt:P31 :Cat ; :age 3 . :y wdt:P31 :Cat . :age rdfs:label 'years' ."""


@pytest.mark.parametrize(
    ("script", "quirks", "classes", "properties"),
    [
        ({}, {}, [3, 2, 1], [7, 3, 2]),
        ({"?class } LIMIT": SourceUnreachable}, {"counts_from_index": True}, [3, 2, 1], [7, 3, 2]),
        ({"?class } LIMIT": SourceUnreachable}, {"random_sample": "{pattern}"}, [3, 2, 1], [7, 3, 2]),
        ({"AS ?term": SourceError}, {}, [3, 2, 1], [6, 2, 1]),
    ],
)
async def test_a_source_too_large_to_scan_has_its_commonest_classes_and_those_they_link_to(
    endpoint, monkeypatch, script, quirks, classes, properties
):
    monkeypatch.setattr(sampling, "LISTED_CLASSES", 2)
    source, basis = (
        endpoint(ITEMS, script, **quirks),
        "sampled" if SourceError in script.values() else "exact",
    )
    first, last = [one async for one in sampling.summaries(source, Summary())]
    assert (len(first.classes), first.finished, last.finished, last.typing) == (
        2,
        False,
        True,
        (WDT + "P31",),
    )
    assert [entry.iri.removeprefix(EX) for entry in last.classes] == ["Dog", "Cat", "Person"]
    assert [[entry.count for entry in part] for part in (last.classes, last.properties)] == [
        classes,
        properties,
    ]
    assert {entry.basis for entry in (*last.classes, *last.properties)} == {basis}
    assert [(one.holders, one.basis) for one in last.classes[0].properties] == [
        (2, "sampled"),
        (1, "sampled"),
    ]
    assert last.labels() == {WDT + "P31": "instance of", EX + "age": "years"}
    assert (last.text_search, last.is_wikibase) == ("", True)
    assert sum("AS ?term" in query for query in source.asked) == (
        1 if basis == "sampled" else 3 - bool(quirks.get("counts_from_index"))
    )


async def test_instances_are_read_five_classes_at_a_time_until_one_request_fails(endpoint):
    async def requests(script):
        source = endpoint("".join(f":n{n} a :C{n} ." for n in range(6)), script)
        *_, last = [one async for one in sampling.summaries(source, Summary(basis="sampled"))]
        assert (last.typing, {entry.basis for entry in last.classes}) == ((RDF_TYPE,), {"sampled"})
        return [query.count(f"<{EX}n") for query in source.asked if "OPTIONAL" in query]

    assert (await requests({}), await requests({"OPTIONAL": SourceError})) == ([5, 1], [5])


async def test_an_ontology_s_links_are_those_between_named_classes_of_its_own(endpoint):
    text = """:p rdfs:domain :A, [] ; rdfs:range :B, :C, xsd:string, [] .
        :q rdfs:domain owl:Thing ; rdfs:range :A .
        :D rdfs:subClassOf [ owl:onProperty :r ; owl:onClass :B ; :other :A ],
            [ owl:onProperty [] ; owl:onClass :B ] .
        :s rdfs:domain :C ; rdfs:range :D ."""

    async def links(*properties):
        graph = Graph(source, Summary(properties=used(*properties)))
        return await ontology._stated_links(graph, [EX + "A", EX + "B"])

    source = endpoint(text)
    assert (await links(RDFS + "domain"), source.asked) == ([], [])
    assert await links(RDFS + "domain", RDFS + "range", OWL + "onProperty") == [
        Arrow(*(EX + name for name in names), uses) for names, uses in (("ApB", 2), ("ApC", 1), ("DrB", 1))
    ]
