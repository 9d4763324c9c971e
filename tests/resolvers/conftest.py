import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.http import Response
from triplescope.grounding.resolvers.definitions import Resolvers


def parameters(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def point_at(home, url, more=""):
    tables = (f'[resolvers.{r.name}]\nserver = "{url}"\nper_second = 1000\n' for r in Resolvers().all())
    (home / "resolvers.toml").write_text("".join(tables) + more)


@pytest.fixture(autouse=True)
def no_real_host(home, closed_url, monkeypatch):
    monkeypatch.delenv("NCBI_API_KEY", raising=False)
    point_at(home, closed_url)


@pytest.fixture
def service(serve, home):
    """Stands in for every service. `respond` gives a Response, text, or what is to be sent as JSON."""

    def start(respond):
        def reply(request):
            found = respond(request)
            if isinstance(found, Response):
                return found
            return Response(found if isinstance(found, str) else json.dumps(found))

        server = serve(reply)
        point_at(home, server.url)
        return server

    return start


@pytest.fixture
def tool(cli):
    return lambda name, source="demo", **arguments: cli("tool", name, json.dumps(arguments), "-s", source)
