from functools import partial
from pathlib import Path

import pytest

from tests.form.asking import ask_of

ORCHARD = Path(__file__).with_name("orchard.ttl")


@pytest.fixture
async def orchard(kept_graph):
    return await kept_graph(ORCHARD.read_text("utf-8"))


@pytest.fixture
async def library(kept_graph):
    return await kept_graph(ORCHARD.with_name("library.ttl").read_text("utf-8"))


@pytest.fixture
async def harbours(kept_graph):
    return await kept_graph(ORCHARD.with_name("harbours.ttl").read_text("utf-8"))


@pytest.fixture
def ask(harbours):
    return partial(ask_of, harbours)
