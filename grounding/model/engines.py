"""What each SPARQL engine does differently. No other module tests an engine's name."""

import re
from dataclasses import dataclass

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import quoted

_SHORTEST_WILDCARD = 4


@dataclass(frozen=True)
class TextSearch:
    """The syntax of an engine's own full-text search."""

    pattern: str
    """Binds ?value to the literals that match the search string, which replaces {}."""
    word: str = "{}"
    separator: str = " AND "


@dataclass(frozen=True)
class Engine:
    """One engine's quirks. The defaults are what is safe to assume of an unknown engine."""

    name: str = ""
    signs: tuple[str, ...] = ()
    """Lower-case text, other than its name, that identifies it in headers or error messages."""
    keeps_blank_labels: bool = False
    """A blank node has the same label in every reply."""
    evaluates_as_local: bool = False
    """It treats terms and filters exactly as the embedded engine does."""
    values_batch: int = 200
    """How many terms to send in one VALUES clause."""
    system_graphs: tuple[str, ...] = ()
    """Named graphs that hold the engine's own data, not the user's."""
    exclude_graph: str = ""
    """A pragma that leaves the graph {} out of the default graph."""
    cuts_triples_silently: bool = False
    """Its row cap also cuts CONSTRUCT, and the reply does not say so."""
    row_cap_header: str = ""
    timeout_header: tuple[str, str] | None = None
    """The header and value that mark a reply as cut by the engine's time limit."""
    timeout_signs: tuple[str, ...] = ()
    """Text that marks an error message as a timeout."""
    text_search: TextSearch | None = None
    services: tuple[str, ...] = ()
    """How the SERVICE names start that are its own features, not other servers."""
    magic_predicates: tuple[str, ...] = ()
    """How the predicates start that it computes, and that no triple has."""
    prefixes: tuple[str, ...] = ()
    """Prefixes that it declares itself."""

    def without_system_graphs(self, query: str) -> str:
        """The pragmas go on the query's first line, so that the engine's line numbers stay true."""
        return "".join(map(self.exclude_graph.format, self.system_graphs)) + query


VIRTUOSO = Engine(
    "Virtuoso",
    keeps_blank_labels=True,
    system_graphs=(
        "http://www.openlinksw.com/schemas/virtrdf#",
        "http://www.w3.org/ns/ldp#",
        "http://localuriqaserver/sparql",
        "http://localhost:8890/sparql",
        "http://localhost:8890/DAV/",
        "urn:activitystreams-owl:map",
        "urn:core:services:sparql",
    ),
    exclude_graph="DEFINE input:default-graph-exclude <{}> ",
    cuts_triples_silently=True,
    row_cap_header="x-sparql-maxrows",
    timeout_header=("x-sql-state", "S1TAT"),
    timeout_signs=("S1T00",),
    text_search=TextSearch("?s ?p ?value . ?value <bif:contains> {}", word="'{}'"),
    magic_predicates=("bif:",),
    prefixes=("bif", "sql"),
)
OXIGRAPH = Engine("Oxigraph", keeps_blank_labels=True, evaluates_as_local=True, values_batch=1_000)
ENGINES = (
    VIRTUOSO,
    OXIGRAPH,
    Engine(
        "QLever",
        keeps_blank_labels=True,
        timeout_signs=("has been cancelled",),
        services=tuple(
            f"https://qlever.cs.uni-freiburg.de/{kind}Search/" for kind in ("text", "spatial", "path")
        ),
        magic_predicates=("http://qlever.",),
        prefixes=("ql",),
    ),
    Engine(
        "Fuseki",
        signs=("org.apache.jena",),
        text_search=TextSearch("(?s ?score ?value) <http://jena.apache.org/text#query> {}"),
        services=("loop:", "bulk:", "cache:"),
        magic_predicates=("http://jena.apache.org",),
    ),
    Engine(
        "GraphDB",
        signs=("ontotext",),
        text_search=TextSearch("?value <http://www.ontotext.com/fts> {} . ?s ?p ?value"),
        services=("http://www.ontotext.com/path#",),
        magic_predicates=("http://www.ontotext.com",),
    ),
    Engine(
        "Blazegraph",
        signs=("com.bigdata", "wdqs"),
        text_search=TextSearch(
            "?value <http://www.bigdata.com/rdf/search#search> {} ; "
            '<http://www.bigdata.com/rdf/search#matchAllTerms> "true" . ?s ?p ?value',
            separator=" ",
        ),
        services=("http://wikiba.se/ontology#", "http://www.bigdata.com/", "https://www.bigdata.com/"),
        magic_predicates=("http://www.bigdata.com",),
        prefixes=("hint", "bd"),
    ),
    Engine(
        "Stardog",
        text_search=TextSearch("?value <tag:stardog:api:property:textMatch> {} . ?s ?p ?value"),
        services=("tag:stardog:",),
        magic_predicates=("tag:stardog",),
    ),
    Engine("AllegroGraph"),
    Engine("RDF4J", services=("repository:",)),
    Engine("Amazon Neptune", services=("http://aws.amazon.com/neptune/vocab/",)),
)
UNKNOWN = Engine()
VENDOR_PREFIXES = {prefix: engine.name for engine in ENGINES for prefix in engine.prefixes}


def identify(text: str) -> tuple[Engine, str]:
    """The engine that a reply's headers or error message name, and its version if they give it."""
    for engine in ENGINES:
        if found := re.search(rf"{engine.name}(?:[/ ]\(?(\d+(?:\.\d+)+))?", text, re.IGNORECASE):
            return engine, one_line(found[1] or "", 28)
    return next((engine for engine in ENGINES if any(s in text.lower() for s in engine.signs)), UNKNOWN), ""


def is_built_in(service: str) -> bool:
    """Whether a SERVICE name is a feature of some engine, such as Wikidata's labels, and not a server."""
    return any(service.startswith(engine.services) for engine in ENGINES)


def is_magic(predicate: str) -> bool:
    """Whether some engine computes this predicate, so that it may match though no triple has it."""
    return any(predicate.startswith(engine.magic_predicates) for engine in ENGINES)


def text_pattern(engine_name: str, text: str) -> str | None:
    """Matches all the words, the last as a prefix. Only letters and digits reach the engine's own syntax."""
    search = next((engine.text_search for engine in ENGINES if engine.name == engine_name), None)
    words = re.findall(r"[^\W_]+", text.lower())[:8]
    if not words or not search:
        return None
    words[-1] += "*" if len(words[-1]) >= _SHORTEST_WILDCARD else ""
    return search.pattern.format(quoted(search.separator.join(map(search.word.format, words)))) + " ."
