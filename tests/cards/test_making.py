import json

import pytest

from tests.cards.conftest import SHOP
from tests.conftest import PREFIXES, shared
from tests.support.http import Response, oxigraph_behind
from tests.support.model import refusal, turn
from triplescope.grounding.cards import mie
from triplescope.grounding.cards.generate import make_card
from triplescope.grounding.cards.verify import verify
from triplescope.grounding.model.results import found_nothing

KINDS = {
    "language_tags",
    "numbers_as_text",
    "values_are_iris",
    "blank_node_hops",
    "typed_dates",
    "repeated_values",
}


async def assert_sound(card, graph):
    assert len(card.examples) >= 7
    assert {"basic", "intermediate", "advanced"} <= {example.complexity for example in card.examples}
    for example in card.examples:
        assert example.question.endswith("?")
        assert not found_nothing(await graph.source.run(example.sparql)), example.id
    assert (await verify(mie.parse(mie.write(card), "card"), graph)).drifts == []


@pytest.mark.parametrize("kind", ["file", "endpoint", "virtuoso"])
async def test_every_example_has_rows_and_every_warning_is_true(kind, graph_of, shop, serve, request):
    if kind == "virtuoso":
        graph = await graph_of(request.getfixturevalue("virtuoso").load(shop))
    else:
        graph = await graph_of(shop if kind == "file" else serve(oxigraph_behind(PREFIXES + SHOP)).url)
    card = await make_card(graph)
    await assert_sound(card, graph)
    assert {gotcha.id for gotcha in card.gotchas} == KINDS
    for gotcha in card.gotchas:
        wrong, right = await graph.source.run(gotcha.wrong), await graph.source.run(gotcha.right)
        assert right.rows and wrong.rows != right.rows, gotcha.id
    assert card.description == (
        "A graph of 28 triples about persons (3) and firms (1). "
        "Period: 1994. Languages: en. Vocabularies: e.example."
    )


@pytest.mark.parametrize(
    "data",
    [
        ":a :b :c .",
        "[] :b [ :c 0 ] .",
        ':a a :T ; :n "" .',
        ':x a <http://e.example/a;b%7C> ; rdfs:label "q\\" } #\\n\\u001B[2J {}"@en-GB, '
        '"{form}"@en ; :v "NaN"^^xsd:double, 1e400 .',
        ':x a :Count, :Value ; :count 1 ; :value "é 日本" ; :date "x"^^xsd:date . '
        ":y a :Count ; :count 2 ; :value :x .",
    ],
)
async def test_any_graph_gets_a_card(data, graph_of, turtle):
    graph = await graph_of(turtle(data))
    await assert_sound(await make_card(graph), graph)


def test_an_empty_graph_is_refused(cli, turtle):
    ran = cli("card", "make", "-s", turtle(""))
    assert (ran.status, ran.out, "nothing to describe" in ran.err) == (2, "", True)


async def test_counts_that_graphs_inflate_are_warned_of(graph_of, turtle):
    graph = await graph_of(turtle(":g { :a a :T . :b a :T } :h { :a a :T }", "two.trig"))
    card = await make_card(graph)
    (gotcha,) = card.gotchas
    counts = [(await graph.source.run(query)).rows[0][0].value for query in (gotcha.wrong, gotcha.right)]
    assert (gotcha.id, counts) == ("counts_across_graphs", ["3", "2"])
    assert card.section("graphs") == {"primary": "http://e.example/g", "supporting": ["http://e.example/h"]}


async def test_graphs_are_found_on_an_endpoint_that_cannot_list_them(graph_of, serve):
    def refuse(query):
        return "GRAPH ?g {" in query and Response("timeout", 500)

    server = serve(oxigraph_behind(PREFIXES + ":a a :T . :g { :a a :T } :h { :a a :T }", refuse))
    graph = await graph_of(server.url)
    card = await make_card(graph)
    assert (graph.summary.graphs, card.section("graphs")["primary"]) == ([], "http://e.example/g")
    assert [gotcha.id for gotcha in card.gotchas] == ["counts_across_graphs"]


async def test_an_endpoint_that_will_not_aggregate_still_gets_seven(graph_of, serve):
    server = serve(
        oxigraph_behind(PREFIXES + SHOP, lambda query: "GROUP BY" in query and Response("timeout", 500))
    )
    card = await make_card(await graph_of(server.url))
    assert len(card.examples) >= 7
    assert not any("GROUP BY" in example.sparql for example in card.examples)


def test_joins_are_found_in_the_catalogs_files_and_no_endpoint_is_contacted(cli, serve):
    far = serve(lambda request: Response(status=500))
    cli("sources", "add", "demo")
    cli("sources", "add", far.url)
    joins = mie.parse(cli("card", "make", "-s", "demo-voyages").out, "").section("id_join_map")[
        "catalog_joins"
    ]
    assert sorted(joins) == ["demo-people", "demo-species"]
    assert "Person" in " ".join(joins["demo-people"])
    assert far.requests == []
    cli("sources", "remove", "demo-people")
    assert "demo-people:" in cli("card", "make", "-s", "demo-voyages").out


def test_a_secret_in_the_url_stays_out_of_the_card(cli, serve):
    url = serve(oxigraph_behind(PREFIXES + SHOP)).url.replace("//", "//me:hunter22@") + "/?key=opensesame"
    ran = cli("card", "make", "-s", url)
    assert (ran.status, "hunter22" in ran.out, "opensesame" in ran.out) == (0, False, False)


PUBLISHED = """@prefix sh: <http://www.w3.org/ns/shacl#> .
[] sh:prefix "shop" ; sh:namespace "http://e.example/"^^xsd:anyURI .
:q1 a sh:SPARQLExecutable ; rdfs:comment "Wer?"@de, "Who is <b>old</b>?"@en ;
  sh:select "SELECT ?s { ?s shop:age 45 }" .
:q2 a sh:SPARQLExecutable ; rdfs:comment "Nobody" ; sh:select "SELECT ?s { ?s shop:age 99 }" .
:q3 a sh:SPARQLExecutable ; rdfs:comment "Harm" ; sh:select "DROP ALL" .
"""


def test_published_examples_are_imported_if_they_return_rows(cli, shop, turtle, kept):
    for _ in range(2):
        ran = cli("card", "import", "-s", shop, "--from", turtle(PUBLISHED, "examples.ttl"))
    assert "1 of 3 published examples" in ran.err
    assert [e.question for e in mie.read(kept).examples if e.id.startswith("published")] == ["Who is old?"]
    assert cli("card", "import", "-s", shop).status == 2
    assert "Who is old?" in cli("card", "make", "-s", turtle(SHOP + PUBLISHED, "both.ttl")).out


def test_a_model_drafts_the_prose_and_its_queries_are_checked(cli, shop, kept, model):
    queries = {
        "Who is 45?": "SELECT ?s { ?s :age 45 }",
        "Who is 99?": "SELECT ?s { ?s :age 99 }",
        "Bad?": "SELEC",
    }
    examples = [{"question": question, "sparql": sparql} for question, sparql in queries.items()]
    draft = {
        "title": "Theirs",
        "description": "People at a mill.",
        "keywords": ["mill"],
        "examples": examples,
    }
    kept.write_text(kept.read_text().replace("title: shop", "title: Mine"))
    model(refusal(400, "no response_format"), turn(content=f"```json\n{json.dumps(draft)}\n```"))
    ran = cli("card", "make", "-s", shop, "--draft")
    assert (ran.status, ran.err.count("is left out")) == (0, 2)
    card = mie.parse(cli("card", "make", "-s", shop).out, "")
    assert (card.title, card.description, card.examples[-1].question) == (
        "Mine",
        "People at a mill.",
        "Who is 45?",
    )


def test_without_its_model_the_card_is_still_made(cli, shop):
    ran = cli("card", "make", "-s", shop, "--draft")
    assert (ran.status, "without a draft" in ran.err, ran.out[:11]) == (3, True, "mie_spec: 3")


async def test_the_company_benchmark(graph_of):
    graph = await graph_of(shared("data/ck25/graph.ttl"))
    await assert_sound(await make_card(graph), graph)
