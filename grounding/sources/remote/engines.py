"""What particular engines do differently."""

import re

from triplescope.grounding.common.text import one_line
from triplescope.grounding.sources.remote.replies import Reply

STABLE_BLANK_LABELS = ("Virtuoso", "Oxigraph", "QLever")
_NAMES = (
    "Virtuoso",
    "Oxigraph",
    "QLever",
    "Fuseki",
    "GraphDB",
    "Blazegraph",
    "Stardog",
    "AllegroGraph",
    "RDF4J",
)
_OTHER_SIGNS = {
    "com.bigdata": "Blazegraph",
    "wdqs": "Blazegraph",
    "org.apache.jena": "Fuseki",
    "ontotext": "GraphDB",
}
_VIRTUOSO_GRAPHS = (
    "http://www.openlinksw.com/schemas/virtrdf#",
    "http://www.w3.org/ns/ldp#",
    "http://localuriqaserver/sparql",
    "http://localhost:8890/sparql",
    "http://localhost:8890/DAV/",
    "urn:activitystreams-owl:map",
    "urn:core:services:sparql",
)


def named_by(reply: Reply) -> str:
    """The engine and its version, from the headers or from the wording of an error."""
    said = " ".join([reply.headers.get("server", ""), *reply.headers])
    said += reply.body[:4_000].decode(errors="replace") if reply.status >= 400 else ""
    for name in _NAMES:
        if found := re.search(rf"{name}(?:[/ ]\(?(\d+(?:\.\d+)+))?", said, re.IGNORECASE):
            return one_line(f"{name} {found[1] or ''}".strip(), 40)
    return next((name for sign, name in _OTHER_SIGNS.items() if sign in said.lower()), "")


def system_graphs(engine: str) -> tuple[str, ...]:
    return _VIRTUOSO_GRAPHS if engine.startswith("Virtuoso") else ()


def hiding_system_graphs(engine: str, query: str) -> str:
    """On the query's first line, so that the engine's line numbers stay true."""
    return "".join(f"DEFINE input:default-graph-exclude <{iri}> " for iri in system_graphs(engine)) + query
