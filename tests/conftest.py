import asyncio
import gc
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from tests.support.engines import JARS, Jena, rdflib_behind
from tests.support.http import Server, free_port
from tests.support.model import ModelServer
from tests.support.scripted import Scripted
from tests.support.virtuoso import Virtuoso
from triplescope.cli.main import main
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Lookup
from triplescope.grounding.model.spec import DEMO_SOURCES, spec_for

os.environ.pop("NO_COLOR", None)
# A shell's background job ignores ctrl+c, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, max_examples=200, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
PREFIXES = """@prefix : <http://e.example/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
EX = "http://e.example/"


def pytest_collection_finish():
    """As a command does. Left as it is, the garbage collector takes a third of a test of the app."""
    gc.freeze()
    gc.set_threshold(50_000)


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}, which is not part of the repository")
    return SHARED / path


@pytest.fixture
def closed_url():
    """A port that this test holds and nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """So that the demo is profiled once, not in each test."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, closed_url, shared_cache):
    monkeypatch.setenv("TRIPLESCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TRIPLESCOPE_BASE_URL", f"{closed_url}/v1")
    monkeypatch.delenv("TRIPLESCOPE_API_KEY", raising=False)
    monkeypatch.setenv("TRIPLESCOPE_EMBEDDINGS", "off")
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "cache").symlink_to(shared_cache)
    return tmp_path / "home"


@pytest.fixture
def serve(request):
    def start(respond, tls=None):
        server = Server(respond, tls)
        request.addfinalizer(server.close)
        return server

    return start


@pytest.fixture
def model(request, monkeypatch):
    def start(*turns, listed=()):
        server = ModelServer(turns, listed=listed)
        request.addfinalizer(server.close)
        monkeypatch.setenv("TRIPLESCOPE_BASE_URL", server.url)
        return server

    return start


@pytest.fixture
def turtle(tmp_path):
    def write(text, name="small.ttl"):
        (tmp_path / name).write_text(PREFIXES + text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
async def source_of(shared_cache, tmp_path):
    opened = []

    def make(*locations, limits=None, **options):
        specs = [spec_for(str(location)).changed(**options) for location in locations] or DEMO_SOURCES
        opened.append(connect(specs, limits, tmp_path / ".cache" if locations else shared_cache))
        return opened[-1]

    yield make
    for source in opened:
        await source.close()


@pytest.fixture
async def scripted(tmp_path):
    opened = []

    def make(*given, **quirks):
        opened.append(Scripted(tmp_path / f".endpoint{len(opened)}", *given, **quirks))
        return opened[-1]

    yield make
    for source in opened:
        await source.close()


@pytest.fixture
def graph_of(source_of):
    async def make(*locations, **options):
        source = source_of(*locations, **options)
        return Graph(source, await summarise(source))

    return make


@pytest.fixture(scope="module")
def kept_graph(tmp_path_factory):
    """For Turtle that a module's tests only read. Loading it takes longer than most of them do."""
    kept = {}

    async def make(text):
        if text not in kept:
            file = tmp_path_factory.mktemp("kept") / "graph.ttl"
            file.write_text(text, encoding="utf-8")
            source = connect([spec_for(str(file))], None, file.with_name(".cache"))
            kept[text] = source, await summarise(source)
            await source.lookup(Lookup("a", 1))  # The index must be built before this test's loop closes.
        return Graph(*kept[text])

    yield make
    for source, _ in kept.values():
        with ThreadPoolExecutor() as pool:  # The last test's event loop may still be the current one.
            pool.submit(asyncio.run, source.close()).result()


@pytest.fixture
async def demo(graph_of):
    return await graph_of()


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    def run(*argv):
        with ThreadPoolExecutor() as pool:  # A command starts its own event loop, and the test may have one.
            status = pool.submit(main, [str(argument) for argument in argv]).result()
        return Ran(status, *capfd.readouterr())

    return run


def wait_for_port(port, process):
    for _ in range(600):
        assert process.poll() is None, "the server ended"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise AssertionError("the server did not start")


@pytest.fixture
def oxigraph(request, tmp_path):
    """Starts a real `oxigraph serve` on some files."""
    program = shutil.which("oxigraph", path=Path(sys.executable).parent)
    if not program:
        pytest.skip("needs the oxigraph package")

    def start(*files):
        port = free_port()
        store = tmp_path / f"store{port}"
        subprocess.run([program, "load", "-l", store, "-f", *files], check=True, capture_output=True)
        process = subprocess.Popen(
            [program, "serve", "-l", store, "-b", f"127.0.0.1:{port}"], stderr=subprocess.DEVNULL
        )
        request.addfinalizer(lambda: (process.kill(), process.wait()))
        wait_for_port(port, process)
        return f"http://127.0.0.1:{port}/query"

    return start


@pytest.fixture(scope="session")
def virtuoso(tmp_path_factory):
    """A real Virtuoso that cuts replies at 1,000 rows. Each test loads what it needs."""
    if not shutil.which("virtuoso-t"):
        pytest.skip("needs Virtuoso (Debian's virtuoso-opensource-7-bin)")
    server = Virtuoso(tmp_path_factory.mktemp("virtuoso"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def jena(tmp_path_factory):
    if not (shutil.which("javac") and (JARS / "jena-arq.jar").exists()):
        pytest.skip("needs Java and Jena (Debian's default-jdk-headless and libapache-jena-java)")
    server = Jena(tmp_path_factory.mktemp("jena"))
    yield server
    server.stop()


@pytest.fixture
def engine(request, serve, tmp_path, monkeypatch):
    """Gives the URL at which the real engine that the test's parameter names serves some TriG."""
    if request.param == "rdflib":
        return lambda text: serve(rdflib_behind(text, monkeypatch)).url
    server = request.getfixturevalue(request.param)
    if request.param == "jena":
        return server.load

    def start(text):
        (file := tmp_path / "served.trig").write_text(text, encoding="utf-8")
        return server(file) if request.param == "oxigraph" else server.load(file)

    return start
