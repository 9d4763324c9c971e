import pytest

from tests.form.conftest import ORCHARD


@pytest.fixture
async def orchard(graph_of):
    return await graph_of(ORCHARD)
