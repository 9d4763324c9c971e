import pytest

from tests.conftest import PREFIXES
from tests.support.http import oxigraph_behind


@pytest.fixture(params=["file", "endpoint"])
def graph_from(request, graph_of, turtle, serve):
    """The same data as a file and behind an endpoint, which are read by different code."""
    if request.param == "file":
        return lambda text: graph_of(turtle(text))
    return lambda text: graph_of(serve(oxigraph_behind(PREFIXES + text)).url)
