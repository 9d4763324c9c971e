from msgspec.structs import replace

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.paths.describe import Describer, route_query
from triplescope.grounding.paths.neighbours import expand, holders_of, next_page
from triplescope.grounding.paths.routes import find_routes
from triplescope.grounding.sparql.writer import QueryWriter


async def described(graph, term):
    node = await expand(graph, term)
    return [line.strip() for line in Describer(graph.prefixes, node.labels).node(node, 9)]


def hub(links):
    return (
        PREFIXES
        + ":only :rare :hub . "
        + "".join(f":n{n} :in :hub ." for n in range(links))
        + ":last :odd :hub ."
    )


async def test_both_directions_grouped_and_labelled(graph_of, turtle):
    graph = await graph_of(turtle(':a :knows :c, :b ; a :T . :b rdfs:label "Bee" . :d :likes :a .'))
    assert await described(graph, iri(EX + "a")) == [
        ":a",
        "→ rdf:type :T",
        "→ :knows :b (Bee), :c",
        "← :likes :d",
    ]


async def test_a_value_leads_to_its_holders(graph_of, turtle):
    graph = await graph_of(turtle(':a :says "hi"@en . :b :says "hi" . :c :says "hi" .'))
    assert await described(graph, literal("hi", language="en")) == ['"hi"@en', "← :says :a"]


async def test_a_property_shows_its_use(graph_of, turtle):
    graph = await graph_of(turtle(":a a :A ; :p :b . :b a :B ."))
    assert (await described(graph, iri(EX + "p")))[2:] == ["subjects: :A", "objects: :B", ":a → :b"]


async def test_blank_nodes_on_an_endpoint_that_renames_them(graph_of, serve):
    data = PREFIXES + ":a :p [ :q [ :r 1 ] ], [ :q [ :r 2 ] ] . :owner :has [ :about :a ; :r 3 ] ."
    graph = await graph_of(serve(oxigraph_behind(data, rename_blanks=True)).url)
    assert [line.replace("example:", ":") for line in await described(graph, iri(EX + "a"))][1:] == [
        "→ :p [ → :q [ → :r 1 ] ], [ → :q [ → :r 2 ] ]",
        "← :about [ → :r 3 ; ← :has :owner ]",
    ]


async def test_a_cycle_of_blank_nodes_ends(graph_of, turtle):
    graph = await graph_of(turtle(":a :p _:x . _:x :p _:x ."))
    assert (await described(graph, iri(EX + "a")))[1] == "→ :p [ → :p [ → :p [ → :p [] ] ] ]"


async def test_a_hub_takes_few_requests(graph_of, serve):
    server = serve(oxigraph_behind(hub(100_000)))
    graph = await graph_of(server.url)
    server.requests.clear()
    node = await expand(graph, iri(EX + "hub"))
    assert [(group.count, len(group.values)) for group in node.groups] == [(100_000, 50), (1, 1), (1, 1)]
    assert len(server.requests) <= 6


async def test_paging_reaches_every_link_once(graph_of, turtle):
    graph = await graph_of(turtle(hub(420)))
    group = (await expand(graph, iri(EX + "hub"))).groups[0]
    while group.next_offset is not None:
        values, _, offset = await next_page(graph, iri(EX + "hub"), group)
        assert values
        group = replace(group, values=group.values + values, next_offset=offset)
    assert sorted(value.term.value for value in group.values) == sorted(f"{EX}n{n}" for n in range(420))


async def test_uncounted_links_are_not_shown_as_exact(graph_of, serve):
    server = serve(oxigraph_behind(hub(420), lambda query: "GROUP BY" in query and Response("", 504)))
    node = await expand(await graph_of(server.url), iri(EX + "hub"))
    assert node.partial
    assert {group.basis for group in node.groups} == {"sampled"}


async def test_routes_are_the_shortest_and_keep_their_directions(graph_of, turtle):
    graph = await graph_of(
        turtle(
            ":a :p :m . :n :q :m . :n :r :z . :a :s :1 . :1 :s :2 . :2 :s :3 . :3 :s :z ."
            " :a a :T . :z a :T . :far a :T ."
        )
    )
    (route,) = (await find_routes(graph, EX + "a", EX + "z")).routes
    assert [(hop.property[-1], hop.incoming, hop.node[-1]) for hop in route.hops] == [
        ("p", False, "m"),
        ("q", True, "n"),
        ("r", False, "z"),
    ]
    assert (await find_routes(graph, EX + "a", EX + "far")).routes == []


SHOP = """
:ann a :Person ; :worksIn :sales ; :mail "ann@x" ; :bought [ :item :lamp ] .
:bob a :Person ; :worksIn :sales ; :manages :lamp . :cy a :Person ; :worksIn :it ; :manages :desk .
:sales a :Team ; :sells :lamp . :it a :Team . :idle a :Team ; :audits :desk .
:lamp a :Product ; :price 12 . :desk a :Product ; :code "12" .
"""


def steps(route):
    return " ".join(("^" if hop.incoming else "") + hop.property.removeprefix(EX) for hop in route.hops)


async def rows_of(graph, found, route, ticks=()):
    query = route_query(found, route, ticks, QueryWriter(graph.summary, graph.prefixes), {})
    result = await graph.source.run(query)
    return query, sorted(
        tuple(term.value.removeprefix(EX) if term else "" for term in row) for row in result.rows
    )


async def test_class_routes_are_ranked_and_those_that_no_data_follows_are_dropped(graph_from):
    found = await find_routes(await graph_from(SHOP), EX + "Person", EX + "Product")
    assert [(steps(route), route.matches) for route in found.routes] == [
        ("manages", 2),
        ("worksIn sells", 2),
        ("bought item", 1),
    ], "worksIn then audits is in the schema, but no team does both"


async def test_a_route_becomes_a_query_with_its_ticked_properties(graph_from):
    graph = await graph_from(SHOP)
    found = await find_routes(graph, EX + "Person", EX + "Product")
    query, rows = await rows_of(graph, found, found.routes[1], [(EX + "Person", EX + "mail", False)])
    assert "SELECT DISTINCT ?person ?team ?product ?personMail WHERE" in query
    assert rows == [("ann", "sales", "lamp", "ann@x"), ("bob", "sales", "lamp", "")]
    assert (await rows_of(graph, found, found.routes[2]))[1] == [("ann", "lamp")]


async def test_routes_from_an_entity_to_a_class_and_from_a_class_to_itself(graph_from):
    graph = await graph_from(SHOP)
    found = await find_routes(graph, EX + "cy", EX + "Product")
    assert [(await rows_of(graph, found, route))[1] for route in found.routes] == [[("desk",)]]
    assert steps((await find_routes(graph, EX + "Person", EX + "Person")).routes[0]) == "worksIn ^worksIn"


async def test_a_route_through_a_hub_ranks_last(graph_of, turtle):
    crowd = "".join(f":n{n} :in :aHub ." for n in range(9))
    graph = await graph_of(turtle(":a :in :aHub ; :wrote :book . :z :in :aHub ; :wrote :book ." + crowd))
    assert list(map(steps, (await find_routes(graph, EX + "a", EX + "z")).routes)) == [
        "wrote ^wrote",
        "in ^in",
    ]


async def test_a_value_is_found_in_each_form_that_it_is_stored_in(graph_from):
    nodes = await holders_of(await graph_from(SHOP), "12")
    assert [node.groups[0].values[0].term.value for node in nodes] == [EX + "desk", EX + "lamp"]


async def test_a_route_to_blank_nodes_asks_for_their_names(graph_of, turtle):
    graph = await graph_of(turtle(':a a :Desk ; :has [ a :Knob ; rdfs:label "Gain" ] ; rdfs:label "A" .'))
    found = await find_routes(graph, EX + "Desk", EX + "Knob")
    ((desk, _, name),) = (await rows_of(graph, found, found.routes[0]))[1]
    assert (desk, name) == ("a", "Gain")
