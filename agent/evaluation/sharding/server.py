"""One shard as a SPARQL endpoint on loopback, with the faults of a public one if they are asked for."""

import random
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import pyoxigraph as ox

from triplescope.agent.evaluation.sharding.model import Shard
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sources.worker.store_server import also_in_default_graph
from triplescope.grounding.sparql.guard import MAX_QUERY_CHARACTERS, check

PATH = "/sparql"
_MAX_BODY = 12 * MAX_QUERY_CHARACTERS
_ROW_FORMATS = (
    ox.QueryResultsFormat.JSON,
    ox.QueryResultsFormat.XML,
    ox.QueryResultsFormat.TSV,
    ox.QueryResultsFormat.CSV,
)
_TRIPLE_FORMATS = (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.TURTLE, ox.RdfFormat.RDF_XML)
_DESCRIPTION = """@prefix sd: <http://www.w3.org/ns/sparql-service-description#> .
<{url}> a sd:Service ; sd:endpoint <{url}> ; sd:supportedLanguage sd:SPARQL11Query ;
    sd:resultFormat <http://www.w3.org/ns/formats/SPARQL_Results_JSON> .
"""


class Faults(NamedTuple):
    latency: float = 0.0
    """Seconds before each reply."""
    row_cap: int = 0
    failure_rate: float = 0.0
    seed: int = 0


class _Reply(NamedTuple):
    status: int
    body: bytes
    media_type: str = "text/plain; charset=utf-8"
    row_cap: int = 0


class ShardServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path, shard: Shard, faults: Faults, port: int = 0) -> None:
        self.shard, self.faults = shard, faults
        self.requests = self.bytes = 0
        self._store, self._lock = ox.Store(), threading.Lock()
        self._random = random.Random(f"{faults.seed} {shard.name}")
        try:
            self._store.extend(also_in_default_graph(ox.parse(path=folder / shard.file)))
            self._void = (folder / shard.void).read_bytes()
        except (OSError, SyntaxError, ValueError) as error:
            raise BadInput(
                f"Cannot read the shard {shard.name} ({error}). Run `triplescope shard` again."
            ) from None
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise BadInput(f"Cannot listen on port {port} ({error}). Choose another --port.") from None
        self.url = f"http://127.0.0.1:{self.server_port}{PATH}"
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def count(self, size: int) -> None:
        with self._lock:
            self.requests += 1
            self.bytes += size

    def reply(self, path: str, form: dict[str, list[str]], accept: str) -> _Reply:
        time.sleep(self.faults.latency)
        if self._random.random() < self.faults.failure_rate:
            return _Reply(503, b"This failure was asked for.")
        if path == "/.well-known/void":
            return _Reply(200, self._void, "text/turtle")
        if path != PATH:
            return _Reply(404, f"The endpoint is {self.url}".encode())
        if "update" in form:
            return _Reply(400, b"This endpoint only reads.")
        if "query" not in form:
            return _Reply(200, _DESCRIPTION.format(url=self.url).encode(), "text/turtle")
        try:
            if check(form["query"][0]).uses_service:
                raise BadInput("This endpoint refuses SERVICE.")
            return self._answer(form, accept)
        except (BadInput, SyntaxError, ValueError) as error:
            return _Reply(400, one_line(str(error), 500).encode())
        except (OSError, RuntimeError) as error:
            return _Reply(500, one_line(str(error), 500).encode())

    def _answer(self, form: dict[str, list[str]], accept: str) -> _Reply:
        dataset: dict[str, Any] = {
            option: list(map(ox.NamedNode, form[key]))
            for key, option in (("default-graph-uri", "default_graph"), ("named-graph-uri", "named_graphs"))
            if key in form
        }
        result, cap = evaluate(self._store, form["query"][0], **dataset), self.faults.row_cap
        if isinstance(result, ox.QueryTriples):
            syntax = min(_TRIPLE_FORMATS, key=lambda each: _rank(each.media_type, accept))
            triples = list(result)
            is_cut = 0 < cap <= len(triples)
            return _Reply(
                200,
                ox.serialize(triples[: cap or None], format=syntax) or b"",
                syntax.media_type,
                cap if is_cut else 0,
            )
        wanted, is_cut = min(_ROW_FORMATS, key=lambda each: _rank(each.media_type, accept)), False
        if cap and isinstance(result, ox.QuerySolutions):
            lines = (result.serialize(format=ox.QueryResultsFormat.TSV) or b"").split(b"\n")[:-1]
            is_cut = len(lines) > cap
            result = ox.parse_query_results(b"\n".join([*lines[: cap + 1], b""]), ox.QueryResultsFormat.TSV)
        return _Reply(200, result.serialize(format=wanted) or b"", wanted.media_type, cap if is_cut else 0)


def _rank(media_type: str, accept: str) -> int:
    place = accept.find(media_type.partition(";")[0])
    return len(accept) if place < 0 else place


class _Handler(BaseHTTPRequestHandler):
    server: ShardServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def version_string(self) -> str:
        return f"Oxigraph/{ox.__version__}"

    def do_GET(self) -> None:
        address, length = urlsplit(self.path), self.headers.get("content-length", "0")
        if (
            "transfer-encoding" in self.headers
            or not length.isdecimal()
            or len(length) > 9
            or int(length) > _MAX_BODY
        ):
            self.close_connection = True
            self._send(_Reply(413, f"Send a Content-Length of at most {_MAX_BODY:,}.".encode()), 0)
            return
        body, form = self.rfile.read(int(length)).decode(errors="replace"), parse_qs(address.query)
        direct = {"application/sparql-query": "query", "application/sparql-update": "update"}
        key = direct.get(self.headers.get_content_type())
        form |= {key: [body]} if key else parse_qs(body)
        self._send(
            self.server.reply(address.path, form, self.headers.get("accept", "")), len(self.path) + len(body)
        )

    do_POST = do_GET

    def _send(self, reply: _Reply, received: int) -> None:
        self.server.count(received + len(reply.body))
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.media_type)
        self.send_header("Content-Length", str(len(reply.body)))
        if reply.row_cap:
            self.send_header("X-SPARQL-MaxRows", str(reply.row_cap))
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
