"""Scripted servers on loopback."""

import itertools
import json
import re
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode

import pyoxigraph as ox

_USED_PORTS = set()


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def form(self):
        return parse_qs(self.body.decode())

    @property
    def query(self):
        """Empty for a GET."""
        return self.form.get("query", [""])[0]

    def with_query(self, query):
        """With no other parameter."""
        return self._replace(body=urlencode({"query": query}).encode())


class Response(NamedTuple):
    body: object = b""
    """Bytes, text, or an iterator of either."""
    status: int = 200
    headers: tuple = ()


class Server:
    def __init__(self, respond, tls=None):
        self.requests = []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                outer.requests.append(request)
                response = respond(request)
                with suppress(ConnectionError):
                    self.send_response(response.status)
                    for name, value in response.headers:
                        self.send_header(name, value)
                    self.end_headers()
                    for part in [response.body] if isinstance(response.body, str | bytes) else response.body:
                        self.wfile.write(part.encode() if isinstance(part, str) else part)

            def do_HEAD(self):
                self.do_POST()

            def do_GET(self):
                self.do_POST()

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # Tests share a cache, which knows an endpoint by its URL.
        while self._server.server_port in _USED_PORTS:
            self._server.server_close()
            self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        _USED_PORTS.add(self._server.server_port)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def rows_json(*values):
    bindings = [{"x": {"type": "literal", "value": value}} for value in values]
    return json.dumps({"head": {"vars": ["x"]}, "results": {"bindings": bindings}})


def oxigraph_behind(turtle, refuse=lambda query: None, rename_blanks=False, cap=None, documents=()):
    """A responder that evaluates queries for real, except those that `refuse` answers.

    With `cap`, it cuts rows without saying so. `documents` are what it serves to a GET, by path.
    """
    store = ox.Store()
    store.load(turtle, ox.RdfFormat.TRIG)
    replies = itertools.count()

    def respond(request):
        if not request.query:
            return (
                Response(dict(documents)[request.path]) if request.path in documents else Response(status=404)
            )
        if refusal := refuse(request.query):
            return refusal
        graphs = [ox.NamedNode(iri) for iri in request.form.get("default-graph-uri", ())]
        try:
            result = store.query(request.query, default_graph=graphs or None)
        except SyntaxError as error:
            return Response(str(error), 400)
        if isinstance(result, ox.QueryTriples):
            return Response(result.serialize(format=ox.RdfFormat.N_TRIPLES))
        body = result.serialize(format=ox.QueryResultsFormat.JSON).decode()
        if cap and "results" in (document := json.loads(body)):
            del document["results"]["bindings"][cap:]
            body = json.dumps(document, separators=(",", ":"))
        if rename_blanks:
            body = re.sub(r'("type":"bnode","value":")', rf"\1r{next(replies)}x", body)
        return Response(body)

    return respond
