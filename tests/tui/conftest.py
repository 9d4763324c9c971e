from contextlib import asynccontextmanager

import pytest

from tests.support.driving import NARROW, WIDE, using, workbench


@pytest.fixture(params=[WIDE, NARROW], ids=["140x40", "80x24"])
def size(request):
    return request.param


@pytest.fixture
def on_demo(size):
    """Builds the app only when it is entered, after the test has started its servers."""

    @asynccontextmanager
    async def opened():
        async with using(workbench(), size) as user:
            yield user

    return opened()
