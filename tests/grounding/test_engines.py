"""Against real engines."""

import pytest
from msgspec.structs import replace

from tests.conftest import EX, PREFIXES, shared
from triplescope.grounding.connect import probe
from triplescope.grounding.lookup import search
from triplescope.grounding.model.spec import DEMO_SOURCES, spec_for
from triplescope.grounding.model.terms import iri
from triplescope.grounding.paths.neighbours import expand, holders_of
from triplescope.grounding.paths.routes import find_routes
from triplescope.grounding.schema import profile
from triplescope.grounding.sources.base import Limits

GRAPHS = pytest.mark.parametrize(
    "files",
    [lambda: [spec.path for spec in DEMO_SOURCES], lambda: [shared("data/ck25/graph.ttl")]],
    ids=["demo", "ck25"],
)
NUMBERS = "".join(f":n{n} :v {n} ; :parity {n % 2} .\n" for n in range(6_200))


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """On a busy machine a probe runs out of time, and its figures are then rightly marked as sampled."""
    monkeypatch.setattr("triplescope.grounding.graph.REMOTE_PROBE_SECONDS", 55)
    monkeypatch.setattr("triplescope.grounding.graph.QUICK_SECONDS", 55)
    monkeypatch.setattr("triplescope.grounding.schema.profile.BUDGET_SECONDS", 300)


def figures(summary, with_values=True):
    """All but the spelling of numbers, which stores change, and the choice among equally common values."""

    def values(found):
        ends = found.range and [end if end[4:5] == "-" else float(end) for end in found.range]
        return replace(found, common=[count for _, count in found.common], range=ends)

    def entry(found):
        uses = [replace(use, values=values(use.values) if with_values else None) for use in found.properties]
        return replace(found, properties=uses, pattern=found.pattern if with_values else None)

    untyped = sorted(map(entry, summary.untyped), key=lambda group: [use.iri for use in group.properties])
    return [
        *map(entry, summary.classes),
        *untyped,
        *summary.properties,
        summary.triples,
        summary.naming,
        summary.notes,
    ]


@GRAPHS
async def test_a_file_oxigraph_and_virtuoso_agree(graph_of, oxigraph, virtuoso, files):
    expected = (await graph_of(*files())).summary
    assert expected.classes
    for url in (oxigraph(*files()), virtuoso.load(*files())):
        graph = await graph_of(url)
        assert figures(graph.summary) == figures(expected)


@GRAPHS
async def test_classes_too_large_to_read_whole_are_counted_alike(
    graph_of, oxigraph, virtuoso, files, monkeypatch
):
    monkeypatch.setattr(profile, "READ_WHOLE_INSTANCES", 0)
    monkeypatch.setattr(profile, "SAMPLE_INSTANCES", 2)
    expected = (await graph_of(*files())).summary
    for url in (oxigraph(*files()), virtuoso.load(*files())):
        summary = (await graph_of(url)).summary
        assert figures(summary, with_values=False) == figures(expected, with_values=False)
        assert {use.values.basis for use in summary.classes[0].properties if use.values} == {"sampled"}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { ?s ?p ?o }",
        "SELECT ?parity { ?s :parity ?parity } # a comment",
        "SELECT ?v { ?s :v ?v } ORDER BY DESC(?v) OFFSET 7 LIMIT 2345",
        "SELECT ?v { ?s :v ?v FILTER(?v < 1000) }",
        "SELECT ?s (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?s",
        "SELECT ?v ?none { ?s :v ?v ; :parity 1 }",
    ],
)
async def test_virtuoso_s_row_cap_is_paged_past(source_of, virtuoso, turtle, query):
    file, query = turtle(NUMBERS), f"PREFIX : <{EX}> {query}"
    result, expected = await source_of(virtuoso.load(file)).run(query), await source_of(file).run(query)
    in_order = list if "ORDER" in query else lambda rows: sorted(rows, key=repr)
    assert (result.partial, in_order(result.rows)) == ("", in_order(expected.rows))


async def test_what_virtuoso_cannot_send_whole_is_partial(source_of, virtuoso, turtle):
    source = source_of(virtuoso.load(turtle(NUMBERS)), limits=Limits(rows=2_500))
    assert "stops at 1,000" in (await source.run("CONSTRUCT { ?s ?p ?o } { ?s ?p ?o }")).partial
    assert not (await source.run("CONSTRUCT { ?s ?p ?o } { ?s ?p ?o } LIMIT 500")).partial
    cut = await source.run("SELECT * FROM <http://graphs.example/0> { ?s ?p ?o }")
    assert (len(set(cut.rows)), cut.partial) == (2_500, "cut at the limit of 2,500 rows")


async def test_virtuoso_s_own_graphs_are_hidden_and_ours_selectable(graph_of, virtuoso, turtle):
    url = virtuoso.load(
        turtle(":a a :T ; :p 1 .", "one.ttl"), turtle(":a a :T ; :p 1 . :b a :T .", "two.ttl")
    )
    summary = (await graph_of(url)).summary
    assert (summary.triples, [(e.iri, e.count) for e in summary.classes]) == (3, [(EX + "T", 2)])
    assert [(entry.iri[-1], entry.count) for entry in summary.properties] == [("e", 2), ("p", 1)]
    assert [graph.triples for graph in summary.graphs] == [2, 3]
    source = (await graph_of(url)).source
    for name, rows in ((summary.graphs[1].iri, 3), ("x:none", 0)):
        assert (await source.run(f"SELECT * {{ GRAPH <{name}> {{ ?s ?p ?o }} }}")).row_count == rows
    assert (await graph_of(url, graphs=[summary.graphs[0].iri])).summary.classes[0].count == 1


async def test_virtuoso_is_probed_searched_and_walked(graph_of, virtuoso, turtle):
    data = (
        ':a a :A ; rdfs:label "Harbour Porpoise" ; :code "k"^^xsd:string ; :to :b . :b a :B ; :code "k" .\n'
    )
    spec = spec_for(virtuoso.load(turtle(data + NUMBERS)))
    traits = (await probe(spec)).traits
    assert (traits.engine[:8], traits.row_cap, traits.text_search) == ("Virtuoso", 1_000, "")
    assert all(traits.features.values())
    virtuoso.sql("DB.DBA.RDF_OBJ_FT_RULE_ADD(null, null, 'all'); DB.DBA.VT_INC_INDEX_DB_DBA_RDF_OBJ()")
    graph = await graph_of(spec.location)
    assert graph.summary.text_search == "Virtuoso"
    assert [hit.iri for hit in (await search(graph, "harbour porp")).hits] == [EX + "a"]
    assert [node.groups[0].count for node in await holders_of(graph, "k")] == [2]
    assert [route.matches for route in (await find_routes(graph, EX + "B", EX + "A")).routes] == [1]


async def test_oxigraph_is_probed_and_its_empty_default_graph_widened(graph_of, oxigraph, turtle):
    url = oxigraph(turtle(':g { :a a :T ; rdfs:label "Walrus" } :h { :a a :T }', "a.trig"))
    status = await probe(spec_for(url))
    assert (status.triples, status.traits.engine[:8], status.traits.row_cap) == (2, "Oxigraph", None)
    assert (all(status.traits.features.values()), status.traits.text_search) == (True, "")
    assert (await search(await graph_of(url), "walr")).hits[0].classes == (EX + "T",)


@pytest.mark.parametrize("engine", ["rdflib", "jena"], indirect=True)
async def test_rdflib_and_jena_are_summarised_searched_and_walked_as_a_file_is(graph_of, engine):
    file = DEMO_SOURCES[0].path
    expected, url = await graph_of(file), engine(file.read_text())
    graph = await graph_of(url)
    assert figures(graph.summary) == figures(expected.summary)
    assert all((await probe(spec_for(url))).traits.features.values())
    (ours, *_), (theirs, *_) = [
        (await search(each, "acoustics", "entity")).hits for each in (expected, graph)
    ]
    assert (theirs.iri, theirs.label, theirs.classes) == (ours.iri, ours.label, ours.classes)
    nodes = [await expand(each, iri(ours.iri)) for each in (expected, graph)]
    links = [[(g.property, g.incoming, g.count) for g in node.groups] for node in nodes]
    assert (links[1], nodes[1].labels) == (links[0], nodes[0].labels)


@pytest.mark.parametrize("engine", ["rdflib", "jena"], indirect=True)
async def test_rdflib_and_jena_are_limited_to_a_graph_by_from(source_of, engine):
    url = engine(PREFIXES + ":a :p 1, 2, 3 . :g { :a :p 1, 2 } :h { :a :p 3 }")
    source = source_of(url, graphs=[EX + "g"])
    assert (await source.status()).triples == 2
    assert (await source.run("CONSTRUCT { ?s ?p ?o } { ?s ?p ?o }")).row_count == 2
