from tests.conftest import EX
from triplescope.grounding.schema.findings import findings

GOOD = """a :Dog ; rdfs:label "Dog {n}" ; :born "2020-01-01"^^xsd:date ;
    :age 3 ; :owner :ann ; :colour "red" ; :vet :ann"""


def dog(name, old="", new=""):
    return f":{name} {GOOD.format(n=name).replace(old, new)} .\n"


MESS = (
    "".join(dog(f"d{n}") for n in range(60))
    + dog("timed", "2020-01-01", "2026-08-16T12:05:34Z")
    + dog("quoted", ":age 3", ':age "3"')
    + dog("stray", ":owner :ann", ":owner :nobody")
    + dog("nameless", 'rdfs:label "Dog nameless" ;')
    + dog("american", ":colour", ":color")
    + dog("twice", ":age 3", ":age 3, 4")
    + dog("spelt", ":vet :ann", ':vet "Ann"')
    + dog("owned", ":owner :ann", ":owner :d1")
    + (
        ':ann a :Person ; rdfs:label "Ann" ; :sameAs <http://elsewhere.example/ann> . '
        ':x :when "soon"^^xsd:dateTime .'
    )
)


async def test_each_kind_is_found_and_its_query_lists_just_the_offenders(graph_from):
    graph = await graph_from(MESS)
    found = []
    for finding in findings(graph.summary):
        offenders = {
            term.value.removeprefix(EX) for term in (await graph.source.run(finding.query)).column("s")
        }
        found.append((finding.code, *offenders))
    assert sorted(found) == [
        ("dangling-links", "stray"),
        ("ill-formed-literal", "timed"),
        ("ill-formed-literal", "x"),
        ("missing-labels", "nameless"),
        ("mixed-datatypes", "quoted"),
        ("mixed-datatypes", "spelt"),
        ("near-duplicate-properties", "american"),
        ("rare-exception", "american"),
        ("rare-exception", "american"),
        ("rare-exception", "owned"),
        ("rare-exception", "twice"),
    ]


async def test_an_ill_typed_value_is_shown_as_written(graph_from):
    graph = await graph_from(MESS)
    result = await graph.source.run(findings(graph.summary)[0].query)
    assert [term.value for term in result.column("value")] == ["2026-08-16T12:05:34Z"]


async def test_a_clean_graph_has_none(graph_from):
    clean = (
        "".join(dog(f"d{n}") for n in range(60))
        + ':ann a :Person ; rdfs:label "Ann" ; :P17 1 ; :P18 "1"^^xsd:int, 2 .'
    )
    assert findings((await graph_from(clean)).summary) == []
