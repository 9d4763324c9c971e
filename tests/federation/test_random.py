"""Random queries over random partitions."""

from random import Random

import pytest

from tests.federation.assertions import assert_same, rows_of
from tests.federation.generators import Queries, by_value, shards
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.federation import executor, planner, source_selection
from triplescope.grounding.sources.base import Limits


@pytest.mark.parametrize("seed", range(4))
async def test_any_partition_gives_the_merged_graph_s_answer(seed, source_of, turtle, endpoint, monkeypatch):
    # These graphs are so small that they would otherwise be fetched whole.
    monkeypatch.setattr(source_selection, "FEW", (0, 1, 0, 18)[seed])
    monkeypatch.setattr(planner, "_SLACK", 0)
    monkeypatch.setattr(executor, "_FIRST_CAP", 1)
    random = Random(seed)
    first, *others = texts = shards(random, 3)
    whole = source_of(turtle(by_value("\n".join(texts)), "whole.trig"), limits=Limits(rows=2_000))
    file = source_of(turtle(first, "first.trig"))
    federation = source_of(turtle(first, "first.trig"), *(endpoint(text).url for text in others))
    queries, with_rows = Queries(random), 0
    for query in (queries.query() for _ in range(45)):
        try:
            expected = await whole.run(by_value(query))
        except GroundingError:
            continue
        if expected.partial:
            continue
        found = await federation.run(query)
        # A query that only the file can answer may go to it whole, and then has its spellings.
        steps = [(step.pattern, step.source) for step in found.plan.steps]
        if ("the whole query", file.name) in steps:
            expected = await file.run(query)
        assert_same(found, expected, query)
        with_rows += bool(expected.rows)
        if expected.kind == "rows" and len(expected.rows) > 2 and "VALUES" not in query[-30:]:
            some = await federation.run(f"{query} LIMIT 2")
            assert (len(some.rows), rows_of(some) - rows_of(expected)) == (2, {}), query
    assert with_rows > 10
