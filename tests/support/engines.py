"""rdflib's and Jena's engines, each behind a small loopback server. Both servers ignore default-graph-uri."""

import itertools
import subprocess
import threading
import warnings
import zipfile
from pathlib import Path

from tests.support.http import Response

JARS = Path("/usr/share/java")
_JENA = ("jena-arq", "jena-base", "jena-core", "jena-iri")
_NEEDED = (
    *("slf4j-api", "slf4j-nop", "commons-lang3", "commons-io", "commons-codec", "commons-compress"),
    *("commons-csv", "guava", "thrift", "protobuf", "httpclient", "httpcore", "dexx.collection"),
    *(
        "jsonld-java",
        "jackson-core",
        "jackson-databind",
        "jackson-annotations",
        "gson",
        "titanium-json-ld",
        "jakarta.json-api",
    ),
)
_PARSING = threading.Lock()  # rdflib's parser is not safe in threads.


def _copy_messages(folder):
    """Debian's build moves Xerces's classes but not their messages, without which Jena does not start."""
    with zipfile.ZipFile(JARS / "jena-core.jar") as jar:
        for name in jar.namelist():
            if name.startswith("org/apache/jena/ext/xerces/") and name.endswith(".properties"):
                copy = folder / name.removeprefix("org/apache/jena/ext/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(jar.read(name))


class Jena:
    def __init__(self, folder):
        self._folder, self._numbers = folder, itertools.count()
        _copy_messages(folder)
        jars = ":".join([*(str(JARS / f"{name}.jar") for name in (*_JENA, *_NEEDED)), str(folder)])
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dsun.net.httpserver.nodelay=true"]
        self._process = subprocess.Popen(
            ["java", *options, "-cp", jars, Path(__file__).with_name("JenaServer.java"), folder],
            stdout=subprocess.PIPE,
            text=True,
        )
        self._port = int(self._process.stdout.readline())

    def load(self, trig):
        """The URL of an endpoint that holds this text."""
        name = f"data{next(self._numbers)}"
        (self._folder / name).write_text(trig, encoding="utf-8")
        return f"http://127.0.0.1:{self._port}/{name}"

    def stop(self):
        self._process.kill()
        self._process.communicate()


def rdflib_behind(trig, monkeypatch):
    """A responder that keeps literals as they were written, and fetches nothing."""
    import rdflib
    from rdflib.plugins import sparql

    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
    monkeypatch.setattr(sparql, "SPARQL_LOAD_GRAPHS", False)
    monkeypatch.setattr(sparql, "SPARQL_DEFAULT_GRAPH_UNION", False)
    monkeypatch.setattr(sparql.evaluate, "evalServiceQuery", None)
    monkeypatch.setattr(sparql.sparql.QueryContext, "load", lambda *arguments, **options: None)
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="rdflib")
    dataset = rdflib.Dataset()
    dataset.parse(data=trig, format="trig")

    def respond(request):
        if not request.query:
            return Response(status=404)
        with _PARSING:
            try:
                result = dataset.query(request.query)
                return Response(result.serialize(format="json" if result.graph is None else "nt"))
            except Exception as error:
                return Response(repr(error), 400 if "Parse" in type(error).__name__ else 500)

    return respond
