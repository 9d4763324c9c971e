from functools import partial
from pathlib import Path

import pytest

from tests.form.asking import ask_of

ORCHARD = Path(__file__).with_name("orchard.ttl")


@pytest.fixture
async def orchard(graph_of):
    return await graph_of(ORCHARD)


@pytest.fixture
async def library(graph_of):
    return await graph_of(ORCHARD.with_name("library.ttl"))


@pytest.fixture
async def harbours(graph_of):
    return await graph_of(ORCHARD.with_name("harbours.ttl"))


@pytest.fixture
def ask(harbours):
    return partial(ask_of, harbours)
