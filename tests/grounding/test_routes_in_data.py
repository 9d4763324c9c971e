from tests.conftest import EX, PREFIXES
from tests.grounding.test_paths import rows_of, steps
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.paths.describe import Describer
from triplescope.grounding.paths.routes import find_routes

# The summary proposes 49 routes from Quay to Ship by way of Crane, and no crane is on both links of any.
HARBOUR = (
    "".join(
        f":q{n}{m} a :Quay ; :in{n} :c{n}{m} . :c{n}{m} a :Crane . :d{n}{m} a :Crane ; :out{n} :s{n}{m} ."
        f" :s{n}{m} a :Ship . "
        for n in range(7)
        for m in range(2)
    )
    + """
:quay a :Quay ; :berth :mooring . :mooring a :Mooring ; :holds :ship . :ship a :Ship .
:tap a :Tap ; :feeds :pipe1 . :pipe1 a :Pipe ; :feeds :pipe2 . :pipe2 a :Pipe ; :fills :tank . :tank a :Tank .
:log :entries (:quay :note) . :buoy a :Buoy ; :near [ :near :rock ] .
:Tap rdfs:subClassOf :Fitting . :Tank rdfs:subClassOf :Store .
"""
)
CASES = [
    ("Quay", "Ship", ["berth holds"]),
    ("Tap", "Tank", ["feeds feeds fills"]),  # The same class twice.
    ("Fitting", "Store", ["feeds feeds fills"]),  # Only their subclasses have instances.
    ("tap", "Store", ["feeds feeds fills"]),
    ("buoy", "rock", ["near near"]),  # Through a blank node.
    ("Buoy", "Ship", []),
    ("buoy", "ship", []),
]


async def assert_cases(graph):
    for start, end, expected in CASES:
        found = await find_routes(graph, EX + start, EX + end)
        assert (start, list(map(steps, found.routes)), found.partial) == (start, expected, "")
        for route in found.routes:
            assert (await rows_of(graph, found, route))[1], "its query finds it"


async def test_routes_that_the_quick_searches_miss(graph_of, turtle):
    await assert_cases(await graph_of(turtle(HARBOUR)))


async def test_and_on_virtuoso(graph_of, turtle, virtuoso):
    await assert_cases(await graph_of(virtuoso.load(turtle(HARBOUR))))


async def test_a_search_that_gave_up_does_not_say_no_route(graph_of, serve):
    server = serve(oxigraph_behind(PREFIXES + HARBOUR, lambda query: "?in1" in query and Response("", 504)))
    graph = await graph_of(server.url)
    found = await find_routes(graph, EX + "Buoy", EX + "Ship")
    assert found.partial
    assert Describer(graph.prefixes, {}).routes(found) == [
        "The search gave up before it found a route. There may be one."
    ]


async def test_a_class_with_no_instances_is_named_as_the_reason(graph_of, turtle):
    owl = "http://www.w3.org/2002/07/owl#"
    graph = await graph_of(turtle(f"{HARBOUR} :Wharf a <{owl}Class> ; <{owl}equivalentClass> :Quay ."))
    (said,) = Describer(graph.prefixes, {}).routes(await find_routes(graph, EX + "Wharf", EX + "Ship"))
    assert said.endswith(":Wharf has no instances. Its equivalent, :Quay, has some.")


async def test_a_class_on_a_route_includes_its_subclasses(graph_of, turtle):
    fleet = """:Ferry rdfs:subClassOf :Ship . :Pier rdfs:subClassOf :Quay . :port a :Port ; :has :q, :p .
        :q a :Quay ; :berths :s . :p a :Pier ; :berths :f . :s a :Ship . :f a :Ferry ."""
    graph = await graph_of(turtle(fleet))
    found = await find_routes(graph, EX + "Port", EX + "Ship")
    (route,) = found.routes
    assert ([hop.node for hop in route.hops], route.matches) == ([EX + "Quay", EX + "Ship"], 2)
    assert (await rows_of(graph, found, route))[1] == [("port", "p", "f"), ("port", "q", "s")]
