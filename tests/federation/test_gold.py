"""The public benchmarks' gold queries, over their shards and over the whole graph."""

import pytest

from benchmarks.questions import benchmarks_in
from tests.conftest import SHARED, shared
from tests.federation.assertions import assert_same_but_for_ties
from triplescope.agent.evaluation.sharding.build import GoldQuery, build
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.sparql.writer import with_declarations

GRAPHS = ["ck25", *sorted(path.name for path in SHARED.glob("data/spider4sparql/*"))]


@pytest.mark.parametrize("name", GRAPHS)
async def test_every_gold_query_gives_the_whole_graph_s_rows(name, tmp_path, served, source_of):
    pytest.importorskip("clingo")
    graph, questions = next(each[1:] for each in benchmarks_in(shared("data")) if each[1].parent.name == name)
    queries = list(dict.fromkeys(with_declarations(question.sparql, Prefixes()) for question in questions))
    benchmark = build(
        graph, [GoldQuery(str(n), "", query) for n, query in enumerate(queries)], tmp_path / "out"
    )
    assert all(question.rules for question in benchmark.questions)
    federation = source_of(*(server.url for server in served(tmp_path / "out")))
    whole = source_of(graph)
    for query in queries:
        await assert_same_but_for_ties(federation, whole, query)
