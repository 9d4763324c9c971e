"""A query on the columnar form gives what the store gives, or is left to the store."""

import asyncio
import random
from collections import Counter
from unittest.mock import AsyncMock

import pytest

from tests.conftest import EX
from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.paths.neighbours import expand
from triplescope.grounding.sources import local
from triplescope.grounding.sources.base import Limits

HEAD = f"PREFIX : <{EX}> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
NODES = [":a", ":b", ":c", ":d"]
LINKS = [":p", ":q", ":r"]
LITERALS = [
    *('"Auk"', '"auk"@en', '"Auk "@en-GB', '""', r'"it\'s \"ΟΔΟΣ\"\n"', r'"\u00a0İ\u0000٣"', '"<b>"', "true"),
    *("1", "01", "-7", "2.50", "3e0", '"x"^^xsd:integer', '"300"^^xsd:int', '"NaN"^^xsd:double', '"1"^^:own'),
]
TESTS = [
    *(f"{name}(?y)" for name in ("isIRI", "isBlank", "isLiteral", "isNumeric", "BOUND")),
    *("?y = :a", "?y != :gone", "?y NOT IN (:b, :c)", "sameTerm(?y, ?x)", "?y = ?x", "?y < 2", "0 >= ?y"),
    *('LANG(?y) = ""', 'LANG(?y) = "en-GB"', 'LANGMATCHES(LANG(?y), "en")', 'LANGMATCHES(LANG(?y), "*")'),
    *("DATATYPE(?y) = xsd:string", "DATATYPE(?y) IN (xsd:integer, :own)", "STR(?y) != STR(?x)"),
    *(
        r'REGEX(STR(?y), "^\\s|[\\s]$")',
        r'REGEX(?y, "\\d")',
        'REGEX(?y, "^a", "i")',
        r'REGEX(STR(?y), "\\w$")',
    ),
    *("STRLEN(STR(?y)) <= 3", "STRLEN(?y) = 4", f'STRSTARTS(STR(?y), "{EX}")', 'CONTAINS(?y, "\'")'),
    *(
        'CONTAINS(LCASE(STR(?y)), "οδος")',
        r'CONTAINS(LCASE(STR(?y)), "i\u0307")',
        'SUBSTR(STR(?y), 2) = "uk"',
    ),
    'REPLACE(STR(?y), "^(.)u", "$1$1") = "AAk"',
]


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)


class Queries:
    def __init__(self, chance):
        self.pick, self.random = chance.choice, chance.random

    def variable(self):
        return self.pick(["?x", "?y", "?z"])

    def triple(self):
        subject = self.pick([self.variable()] * 4 + NODES[:1])
        value = self.pick([self.variable()] * 8 + [":b", ":gone", "01", '"Auk "@en-gb'])
        link = self.pick([*LINKS, *LINKS, "?l", "?l", "(:p|:q)", "^:p", ":p/:q", "(:p|^:r)", ":p+", ":q*/:r"])
        return f"{subject} {link} {value} ."

    def test(self, depth):
        if depth and (roll := self.random()) < 0.45:
            if roll < 0.2:
                return f"{self.pick(['', 'NOT '])}EXISTS {{ {self.group(depth - 1)} }}"
            return f"!({self.test(depth - 1)} {self.pick(['&&', '||'])} {self.test(depth - 1)})"
        return self.pick(TESTS)

    def group(self, depth):
        parts = [self.triple()]
        if depth and self.random() < 0.5:
            inner = self.group(depth - 1)
            parts.append(
                self.pick(
                    [
                        f"OPTIONAL {{ {inner} }}",
                        f"{{ {inner} }} UNION {{ {self.triple()} }}",
                        f"{{ SELECT DISTINCT ?x {{ {inner} }} }}",
                        f"VALUES {self.variable()} {{ :a :gone 01 }}",
                    ]
                )
            )
        if self.random() < 0.7:
            parts.append(f"FILTER({self.test(depth)})")
        return " ".join(parts)

    def whole(self):
        rest = self.pick([self.group(2), f"FILTER({self.test(1)})"])
        body = f"{{ ?x {self.pick([*LINKS, '?l'])} ?y . {rest} }}"
        if self.random() < 0.2:
            return f"SELECT ?x (COUNT(DISTINCT ?y) AS ?n) {body} GROUP BY ?x"
        return f"SELECT {'DISTINCT' if '|' in body.replace('||', '') else ''} ?x ?y ?z {body}"


def rows_of(result):
    """Blank nodes have other labels in the store."""
    return Counter(
        tuple("_" if term and term.kind == "bnode" else term for term in row) for row in result.rows
    )


async def test_random_queries_give_what_the_store_gives(source_of, turtle):
    chance = random.Random(1)
    nodes = [*NODES, "_:e"]
    values = [*LITERALS, *nodes * 4]
    source = source_of(
        turtle("".join(f"{chance.choice(nodes)} {chance.choice(LINKS)} {v} .\n" for v in values))
    )
    queries, with_rows = Queries(chance), 0
    for _ in range(300):
        text = HEAD + queries.whole()
        if scanned := await source.scan(text):
            assert rows_of(scanned) == rows_of(await source.run(text)), text
            with_rows += bool(scanned.rows)
    assert with_rows > 100


async def test_a_node_s_links_need_no_store(graph_of, turtle, tmp_path):
    file = turtle("""
        @prefix owl: <http://www.w3.org/2002/07/owl#> .
        :a rdfs:label "Auk"@en-GB ; :crew ( :b :c ) ; :part [ :size 1.50 ; :part [ :size 2 ] ] .
        :b rdfs:label "Bo" ; :sails :a . [] :about :a ; :by :b .
        :c rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :sails ; owl:hasValue :a ] .""")
    graph = await graph_of(file)

    def told(groups):
        return [
            (
                g.property,
                g.incoming,
                g.count,
                [(v.term.kind == "bnode" or v.term, v.words, told(v.groups)) for v in g.values],
            )
            for g in groups
        ]

    async def links():
        nodes = [await expand(graph, term) for term in (iri(EX + "a"), iri(EX + "sails"), literal("Bo"))]
        return [(told(node.groups), node.labels, node.mentions, node.usage, node.partial) for node in nodes]

    scanned = await links()
    assert not list((tmp_path / ".cache").rglob("store"))
    await graph.source.open()
    assert scanned == await links()
    assert (len(scanned[0][0]), len(scanned[0][2])) == (6, 1)


async def test_a_constant_that_the_graph_lacks_is_not_remembered(source_of, turtle):
    source = source_of(turtle(":a :p :b ."))
    for name in "xy":
        found = await source.scan(f"SELECT ?s ?o ?new {{ ?s ?p ?o VALUES ?new {{ <{EX}{name}> 'z' }} }}")
        assert set(found.rows) == {
            (iri(EX + "a"), iri(EX + "b"), new) for new in (iri(EX + name), literal("z"))
        }


async def test_a_scan_keeps_to_the_limits(source_of, turtle):
    file = turtle(" ".join(f":n{n} :p {n} ." for n in range(300)))
    source = source_of(file, limits=Limits(seconds=0.5, bytes=1_000))
    assert "5 rows" in (await source.scan("SELECT ?s { ?s ?p ?o }", rows=5)).partial
    assert 0 < len((await source.scan("SELECT ?s { ?s ?p ?o }")).rows) < 50
    endless = " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(5))
    with pytest.raises(SourceTimeout):
        await source.scan(f"SELECT (COUNT(DISTINCT ?s0) AS ?n) (COUNT(DISTINCT ?s4) AS ?m) {{ {endless} }}")
    assert len(asyncio.all_tasks()) == 1, "the query was stopped"


@pytest.mark.parametrize("odd", [":a :p <<( :a :p 1 )>> .", ':a :p "x"@en--ltr .'])
async def test_terms_with_more_parts_are_left_to_the_store(source_of, turtle, odd):
    assert await source_of(turtle(odd)).scan("SELECT * { ?s ?p ?o }") is None


async def test_many_labels_take_few_scans(graph_of, turtle, monkeypatch):
    names = {f"{EX}n{number}": f"Name {number}" for number in range(1_200)}
    graph = await graph_of(turtle("".join(f'<{node}> rdfs:label "{name}" .' for node, name in names.items())))
    monkeypatch.setattr(graph.source, "scan", scan := AsyncMock(wraps=graph.source.scan))
    assert await labels_for(graph.scanning(), names) == names
    assert scan.await_count == 2
