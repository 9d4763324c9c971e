"""Random forms over messy graphs give the rows that SQLite gives for the same selection in SQL.

SELECTIONS sets how many are tried on files, and FIRST_SEED where they start.
A part of them goes to each endpoint, and to two sources.
"""

import os
from collections import Counter

import pytest

from tests.support.messy_graph import DATE, MessyGraph, moment, number
from tests.support.random_forms import Forms
from triplescope.grounding.form.readings import readings_of
from triplescope.grounding.query.probes import read_view

SELECTIONS = int(os.environ.get("SELECTIONS", "300"))
FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))
PER_GRAPH = 50


def plain(cell):
    """Without what engines choose: a number's digits, a time's zone, a blank node's name, a list's order."""
    if cell is None:
        return None
    if number(cell) is not None:
        return round(number(cell), 4) + 0.0
    if "; " in cell:
        return frozenset(Counter(cell.split("; ")).items())
    if cell.startswith("_:"):
        return "_:"
    return f"second {moment(cell)}" if DATE.fullmatch(cell) and "T" in cell else cell


async def product_rows(graph, view, selection):
    first = (await readings_of(view, selection.form))[0]
    result = await graph.source.run(first.sparql)
    if result.kind == "boolean":
        return [(int(result.boolean),)]
    rows = [row[: selection.width] for row in result.rows]
    return [tuple(plain(t and ("_:" if t.kind == "bnode" else t.value)) for t in row) for row in rows]


def difference(selection, ranked, rows):
    """Why these rows are no right answer, if they are not. Rows that tie may come in any order."""
    ranks = [row[-1] for row in ranked][selection.offset :]
    ranks = ranks[: selection.limit]
    expected = Counter((row[-1], tuple(map(plain, row[:-1]))) for row in ranked)
    if not selection.is_sorted:
        got = Counter((1, row) for row in rows)
    else:
        got = Counter(zip(ranks, rows, strict=False))
    if len(rows) == len(ranks) and not got - expected:
        return None
    extra, missing = list((got - expected).elements()), list((expected - got).elements())
    return f"{len(rows)} rows for {len(ranks)}\n  only ours: {extra[:4]}\n  only SQL's: {missing[:4]}"


async def compare(open_graph, count, allowed=0, first=FIRST_SEED):
    faults, with_rows = [], 0
    for start in range(first, first + count, PER_GRAPH):
        data = MessyGraph(start)
        graph = await open_graph(start, data.triples())
        view = await read_view(graph)
        for seed in range(start, min(start + PER_GRAPH, first + count)):
            selection = Forms(data, seed).case()
            ranked = data.database.execute(selection.sql).fetchall()
            with_rows += bool(ranked)
            try:
                fault = difference(selection, ranked, await product_rows(graph, view, selection))
            except Exception as error:
                fault = repr(error)[:300]
            if fault:
                faults.append(f"seed {seed}: {selection.form}\n  {fault}")
        data.database.close()
    print(f"{count - len(faults)} of {count} agree")
    if len(faults) > allowed:
        pytest.fail(f"{len(faults)} of {count} differ:\n" + "\n".join(sorted(faults, key=len)), pytrace=False)
    assert with_rows > count * 0.6


@pytest.mark.parametrize("first", range(FIRST_SEED, FIRST_SEED + SELECTIONS, PER_GRAPH))
async def test_one_file_agrees_with_sql(graph_of, turtle, first):
    await compare(lambda _, triples: graph_of(turtle("\n".join(triples))), PER_GRAPH, first=first)


@pytest.mark.parametrize("engine", ["oxigraph", "jena"], indirect=True)
async def test_endpoints_agree_with_sql(graph_of, engine):
    await compare(lambda _, triples: graph_of(engine("\n".join(triples))), SELECTIONS // 10)


@pytest.mark.parametrize("engine", ["virtuoso"], indirect=True)
async def test_virtuoso_mostly_agrees_with_sql(graph_of, engine):
    """docs/benchmarks.md lists what it gets wrong."""
    count = SELECTIONS // 6
    await compare(lambda _, triples: graph_of(engine("\n".join(triples))), count, allowed=count // 7)


@pytest.mark.parametrize("is_served", [False, True], ids=["a second file", "an endpoint"])
async def test_two_sources_agree_with_sql(graph_of, turtle, request, is_served):
    def open_halves(seed, triples):
        halves = [], []
        for place, triple in enumerate(triples):
            # A blank node cannot be shared. A source with few labels would take its blurbs for names.
            stays = any(text in triple for text in ("_:", "#label>", "/blurb>"))
            halves[0 if stays else place % 2].append(triple)
        first, second = (turtle("\n".join(half), f"{seed}-{n}.ttl") for n, half in enumerate(halves))
        return graph_of(first, request.getfixturevalue("oxigraph")(second) if is_served else second)

    await compare(open_halves, SELECTIONS // 10)


async def test_a_column_that_is_added_for_the_reader_adds_no_row(graph_of, turtle):
    """This seed ranks by a field beyond a link, where some of the linked things lack it."""
    await compare(lambda _, triples: graph_of(turtle("\n".join(triples))), PER_GRAPH, first=1750)
