"""What each SPARQL engine does differently. No other module tests an engine's name."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabularies import WIKIBASE
from triplescope.grounding.model.wikibase import BIGDATA, MWAPI, SUBGRAPHS, WIKIDATA_PREFIXES

_SHORTEST_WILDCARD = 4
_QLEVER = "http://qlever.cs.uni-freiburg.de/builtin-functions/"
_QLEVER_SERVICES = "https://qlever.cs.uni-freiburg.de/"
_JSON_TEXT = r'\s*:\s*"((?:[^"\\]|\\.)*+)"'


@dataclass(frozen=True)
class TextSearch:
    """The syntax of an engine's own full-text search."""

    pattern: str
    """Binds ?value to the literals that match the search string, which replaces {}."""
    word: str = "{}"
    separator: str = " AND "
    is_service: bool = False
    """It calls a search API, which takes the text as typed, a {language}, and the {kind} of thing to find.

    Another engine would take it for a call to some host, so it is never tried on an unknown one.
    """


@dataclass(frozen=True)
class Engine:
    """One engine's quirks. The defaults are what is safe to assume of an unknown engine."""

    name: str = ""
    signs: tuple[str, ...] = ()
    """Lower-case text, other than its name, that identifies it in headers or error messages."""
    hosts: tuple[str, ...] = ()
    """The servers that are taken to run it, until a reply shows otherwise."""
    result_ending: str = ""
    """Matches the end of its results only."""
    keeps_blank_labels: bool = False
    """A blank node has the same label in every reply."""
    evaluates_as_local: bool = False
    """It treats terms and filters exactly as the embedded engine does."""
    runs_as_sql: bool = False
    """It turns a query into SQL, so some functions take an unbound value otherwise than SPARQL says."""
    values_batch: int = 200
    """How many terms to send in one VALUES clause."""
    system_graphs: tuple[str, ...] = ()
    """Named graphs that hold the engine's own data, not the user's."""
    exclude_graph: str = ""
    """A pragma that leaves the graph {} out of the default graph."""
    cuts_triples_silently: bool = False
    """Its row cap also cuts CONSTRUCT, and the reply does not say so."""
    may_cap_rows: bool = True
    """If not, a round number of rows needs no second request to count them."""
    row_cap_header: str = ""
    timeout_header: tuple[str, str] | None = None
    """The header and value that mark a reply as cut by the engine's time limit."""
    timeout_signs: tuple[str, ...] = ()
    """Text that marks an error message as a timeout."""
    error_patterns: tuple[str, ...] = ()
    """Each matches its error replies only. The first group is the reason, without the echo of the query."""
    time_limit_header: str = ""
    """The request header that tells it after how many milliseconds to stop."""
    seconds_per_minute: float = 0
    """The query time that it allows each client; 0 if there is no such limit."""
    longest_url: int = 0
    """It cuts a longer GET silently, and may run what is left."""
    cold_seconds: float = 0
    """How long it may take over a plain lookup of data that nobody has asked for lately."""
    holds_many_datasets: bool = False
    """Its users join them by GRAPH, so a graph that a query names is visible, whichever are selected."""
    has_named_graphs: bool = True
    is_too_large_to_scan: bool = False
    """Only lookups, and counts of one pattern, end within its time limit."""
    random_sample: str = ""
    """Matches {size} random triples of the one {pattern}."""
    counts_from_index: bool = False
    """It reads the counts of one pattern, also by class or property, off an index, but only by COUNT(?x)."""
    finds_prefixes: bool = False
    """It looks up the texts of one property and language that start in a given way, without a scan."""
    has_blazegraph_extensions: bool = False
    text_search: TextSearch | None = None
    services: tuple[str, ...] = ()
    """How the SERVICE names start that are its own features, not other servers."""
    magic_predicates: tuple[str, ...] = ()
    """How the predicates start that it computes, and that no triple has."""
    prefixes: tuple[str, ...] = ()
    """Prefixes that it declares itself, for its own features."""
    namespaces: tuple[tuple[str, str], ...] = ()
    """The prefixes that its users write, each with its namespace."""

    def without_system_graphs(self, query: str) -> str:
        """The query with pragmas that hide them, on its first line so that line numbers stay true."""
        return "".join(map(self.exclude_graph.format, self.system_graphs)) + query


VIRTUOSO = Engine(
    "Virtuoso",
    runs_as_sql=True,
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
    longest_url=10_000,
    text_search=TextSearch("?s ?p ?value . ?value <bif:contains> {}", word="'{}'"),
    magic_predicates=("bif:",),
    prefixes=("bif", "sql"),
)
RDF_PORTAL = replace(VIRTUOSO, hosts=("rdfportal.org",), cold_seconds=60, holds_many_datasets=True)
OXIGRAPH = Engine("Oxigraph", keeps_blank_labels=True, evaluates_as_local=True, values_batch=1_000)
BLAZEGRAPH = Engine(
    "Blazegraph",
    signs=("com.bigdata",),
    has_blazegraph_extensions=True,
    error_patterns=(
        r"(?s)SPARQL-QUERY: queryStr=.*?\n(?:(?:[a-z]\w*\.)+\w+: )*(?:[a-z]\w*\.)+"
        r"(\w*(?:Exception|Error)\b.*?)(?:\n\s+at |\Z)",
    ),
    time_limit_header="X-BIGDATA-MAX-QUERY-MILLIS",
    random_sample=(
        f"SERVICE <{BIGDATA}sample> {{{{ {{pattern}} . <{BIGDATA}serviceParam> "
        f'<{BIGDATA}sample.limit> {{size}} ; <{BIGDATA}sample.sampleType> "RANDOM" }}}}'
    ),
    text_search=TextSearch(
        "?value <http://www.bigdata.com/rdf/search#search> {} ; "
        '<http://www.bigdata.com/rdf/search#matchAllTerms> "true" . ?s ?p ?value',
        separator=" ",
    ),
    services=(WIKIBASE, "http://www.bigdata.com/", "https://www.bigdata.com/"),
    magic_predicates=("http://www.bigdata.com",),
    prefixes=("hint", "bd"),
)
WIKIDATA = replace(
    BLAZEGRAPH,
    name="Wikidata Query Service",
    signs=("wdqs",),
    hosts=("query.wikidata.org", "query-main.wikidata.org", "query-scholarly.wikidata.org"),
    seconds_per_minute=60,
    may_cap_rows=False,
    has_named_graphs=False,
    is_too_large_to_scan=True,
    text_search=TextSearch(
        f'SERVICE <{WIKIBASE}mwapi> {{{{ <{BIGDATA}serviceParam> <{WIKIBASE}api> "EntitySearch" ; '
        f'<{WIKIBASE}endpoint> "www.wikidata.org" ; <{WIKIBASE}limit> "once" ; '
        f"<{MWAPI}search> {{}} ; <{MWAPI}language> {{language}} ; <{MWAPI}type> {{kind}} . "
        f"?s <{WIKIBASE}apiOutputItem> <{MWAPI}item> . ?label <{WIKIBASE}apiOutput> <{MWAPI}label> . "
        f'?matched <{WIKIBASE}apiOutput> "match/@text" }}}} BIND(COALESCE(?matched, ?label) AS ?value)',
        is_service=True,
    ),
    services=(*BLAZEGRAPH.services, SUBGRAPHS),
    prefixes=(),
    namespaces=tuple(WIKIDATA_PREFIXES.items()),
)
ENGINES = (
    VIRTUOSO,
    RDF_PORTAL,
    OXIGRAPH,
    Engine(
        "QLever",
        keeps_blank_labels=True,
        # It sends no Server header.
        result_ending=r'\]\s*\}\s*,\s*"meta"\s*:\s*\{\s*"query-time-ms"[^{}]*\}\s*\}\s*\Z',
        # These come with status 429, which then means "ask for less", not "wait".
        timeout_signs=(
            "has been cancelled",
            "was manually cancelled",
            "was canceled",
            "time estimate exceeded",
        ),
        error_patterns=(
            rf'(?s)\A\s*\{{(?=.*"query"\s*:).*?"exception"{_JSON_TEXT}',
            r"\n !!!!>># An error has occurred[^\n]*\n(.*)",
            # Wikimedia's proxy in front of it words the errors itself.
            rf'\A\s*\{{\s*"errorType"\s*:\s*"[a-z_]+"\s*,\s*"message"{_JSON_TEXT}',
        ),
        may_cap_rows=False,
        counts_from_index=True,
        finds_prefixes=True,
        text_search=TextSearch(
            f"?text <{_QLEVER}contains-word> {{}} ; <{_QLEVER}contains-entity> ?value . ?s ?p ?value",
            separator=" ",
        ),
        services=(
            *(f"{_QLEVER_SERVICES}{kind}Search/" for kind in ("text", "spatial", "path")),
            f"{_QLEVER_SERVICES}materializedView/",
            f"{_QLEVER_SERVICES}external-values",
            f"{_QLEVER}cached-result-with-name-",
        ),
        magic_predicates=(
            "http://qlever.",
            f"{_QLEVER_SERVICES}materializedView/",
            "max-distance-in-meters:",
            "nearest-neighbors:",
        ),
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
    BLAZEGRAPH,
    WIKIDATA,
    Engine(
        "Stardog",
        text_search=TextSearch("?value <tag:stardog:api:property:textMatch> {} . ?s ?p ?value"),
        services=("tag:stardog:",),
        magic_predicates=("tag:stardog",),
    ),
    Engine("AllegroGraph"),
    Engine("RDF4J", services=("repository:",)),
    Engine(
        "Amazon Neptune",
        timeout_signs=("deadline exceeded", "TimeLimitExceededException"),
        error_patterns=(f'"detailedMessage"{_JSON_TEXT}',),
        services=("http://aws.amazon.com/neptune/vocab/",),
    ),
)
UNKNOWN = Engine()
VENDOR_PREFIXES = {prefix: engine.name for engine in ENGINES for prefix in engine.prefixes}


def identify(text: str) -> tuple[Engine, str]:
    """The engine that a reply's headers or error message name, and its version if they give it."""
    for engine in ENGINES:
        if found := re.search(rf"{engine.name}(?:[/ ]\(?(\d+(?:\.\d+)+))?", text, re.IGNORECASE):
            return engine, one_line(found[1] or "", 28)
    return next((engine for engine in ENGINES if any(s in text.lower() for s in engine.signs)), UNKNOWN), ""


def engine_named(name: object) -> Engine:
    return next((engine for engine in ENGINES if engine.name == name), UNKNOWN)


def engine_at(url: str) -> Engine:
    return next((engine for engine in ENGINES if urlsplit(url).hostname in engine.hosts), UNKNOWN)


def is_built_in(service: str) -> bool:
    """Whether a SERVICE name is a feature of some engine, such as Wikidata's labels, and not a server."""
    return any(service.startswith(engine.services) for engine in ENGINES)


def is_magic(predicate: str) -> bool:
    """Whether some engine computes this predicate, so that it may match though no triple has it."""
    return any(predicate.startswith(engine.magic_predicates) for engine in ENGINES)


def text_pattern(
    engine_name: str, text: str, language: str = "en", *, of_properties: bool = False
) -> str | None:
    """A pattern for the engine's text search that matches all the words, the last as a prefix.

    Only letters and digits reach the engine's own syntax.
    """
    search = engine_named(engine_name).text_search
    words = re.findall(r"[^\W_]+", text.lower())[:8]
    if not words or not search:
        return None
    if search.is_service:
        kind = "property" if of_properties else "item"
        return search.pattern.format(quoted(text.strip()), language=quoted(language), kind=quoted(kind))
    if len(words[-1]) >= _SHORTEST_WILDCARD:
        words[-1] += "*"
    return search.pattern.format(quoted(search.separator.join(map(search.word.format, words)))) + " ."
