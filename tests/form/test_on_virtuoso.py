"""The queries that find what to offer fail quietly, so only a comparison shows that an engine takes them."""

import pytest

from tests.form.test_ontologies import KNOTS
from tests.form.test_untidy_graphs import PREFIXES, REGISTER
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.sheets import sheets_for


async def offered(graph, question):
    choices = await choices_for(graph, question)
    sheet = (await sheets_for(choices))[0]
    return choices.lists[0].line, sheet.table, {column.example for column in sheet.columns}


@pytest.mark.parametrize(
    ("turtle", "question", "example"),
    [
        (KNOTS, "What is the Reef tied in?", "Rope"),
        (PREFIXES + REGISTER, "Was Ewan Roy ever in Perth?", "Perth"),
    ],
    ids=["restrictions", "two names"],
)
async def test_virtuoso_offers_what_a_file_does(graph_of, virtuoso, tmp_path, turtle, question, example):
    (file := tmp_path / "graph.ttl").write_text(turtle)
    line, table, examples = await offered(await graph_of(virtuoso.load(file)), question)
    assert (line, table) == (await offered(await graph_of(file), question))[:2]
    assert example in examples
