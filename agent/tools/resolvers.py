"""TogoMCP's tools for turning names into identifiers, and one database's identifiers into another's."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING
from urllib.parse import quote

from triplescope.agent.tools.base import DATABASE, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.schema import MAX_HITS, hit_lines
from triplescope.grounding.common.errors import SourceError, SourceUnreachable
from triplescope.grounding.common.text import counted
from triplescope.grounding.lookup import MAX_TEXT
from triplescope.grounding.model.hits import Lookup
from triplescope.grounding.model.terms import iri
from triplescope.grounding.search.entities import find_entities
from triplescope.sessions.events import from_payload

if TYPE_CHECKING:
    from triplescope.grounding.model.prefixes import Prefixes
    from triplescope.grounding.resolvers.names import Resolved

DEFAULT_LIMIT = 10
_RELATIVES = 60
_Handler = Callable[..., Awaitable[ToolResult]]


async def resolve_name(context: Context, name: str, database: str = "") -> ToolResult:
    graph = await context.graph_of(database)
    request = Lookup(name[:MAX_TEXT], MAX_HITS)
    found = await find_entities(graph, request, resolve=context.resolver_of(database))
    lines = hit_lines(graph, found) or ["Nothing matches. Try a shorter name."]
    return ToolResult.listing("\n".join(lines), len(found.hits), "hit")


async def _ask(context: Context, resolver: str, text: str, limit: str, database: str) -> ToolResult:
    from triplescope.grounding.resolvers.names import Resolved

    graph = await context.graph_of(database)
    most = int(limit) if limit.isdecimal() and len(limit) < 7 and int(limit) else DEFAULT_LIMIT
    reply = await context.look_up("resolver", name=resolver, text=text, limit=most, database=database)
    found = from_payload(reply or {"page": {}}, Resolved)
    return ToolResult.listing(
        "\n".join(_lines(found, graph.source.name, graph.prefixes)), len(found.page.matches), "hit"
    )


def _lines(found: "Resolved", source: str, prefixes: "Prefixes") -> list[str]:
    from triplescope.grounding.resolvers.names import lost_in_words

    page, held = found.page, found.held or {}
    more = f" of {page.total:,}" if page.total and page.total > len(page.matches) else ""
    lines = [f"{len(page.matches)}{more} found." if page.matches else "Nothing found. Try other words."]
    lines += [*page.warnings, *([f"Partial: {page.partial}"] if page.partial else [])]
    if found.held is None:
        lines.append(f"{source} would not say which of them it holds.")
    elif page.matches:
        lines.append(f"{source} lacks {lost_in_words(found.lost, len(page.matches))}.")
    for match in page.matches:
        iris = " ".join(prefixes.write(iri(value)) for value in held.get(match.id, ()))
        lines.append(" | ".join(filter(None, (iris or match.id, match.label, match.detail))))
    return lines


def _searching(resolver: str) -> _Handler:
    async def search(
        context: Context, query: str, limit: str = "", database: str = "", **scope: str
    ) -> ToolResult:
        try:
            return await _ask(context, ":".join([resolver, *scope.values()]), query[:2_000], limit, database)
        except SourceUnreachable:
            raise
        except SourceError as error:
            graph = await context.graph_of(database)
            found = await find_entities(graph, Lookup(query[:MAX_TEXT], MAX_HITS))
            lines = hit_lines(graph, found) or ["nothing. Write a query that matches its label."]
            text = "\n".join([f"{error} A search of {graph.source.name} itself found:", *lines])
            return ToolResult(
                text, f"failed; {counted(len(found.hits), 'hit')} in the graph", failed=not found.hits
            )

    return search


def _relatives(resolver: str) -> _Handler:
    async def relatives(
        context: Context, term: str, ontology: str = "", limit: str = str(_RELATIVES), database: str = ""
    ) -> ToolResult:
        from triplescope.grounding.resolvers.names import ontology_term

        full, ontology = ontology_term(context.graph.prefixes.expand(term) or term, ontology)
        # OLS4 wants the IRI escaped twice.
        return await _ask(context, f"{resolver}:{ontology}", quote(full, safe=""), limit, database)

    return relatives


async def ncbi_esummary(context: Context, ids: str, db: str = "gene") -> ToolResult:
    given = list(dict.fromkeys(ids.replace(",", " ").split()))
    return await _ask(context, f"ncbi_summary:{db}", ",".join(given), str(len(given)), "")


async def togoid_routes(context: Context, source: str = "", target: str = "") -> ToolResult:
    reply = await context.look_up("togoid", action="routes", source=source, target=target) or {}
    routes = [",".join(route) for route in reply.get("routes", ())]
    text = "\n".join(routes) if source or target else f"The datasets: {' '.join(routes)}"
    return ToolResult.listing(text or "No route of up to three steps joins them.", len(routes), "route")


async def togoid_count(context: Context, source: str, target: str, ids: str) -> ToolResult:
    from triplescope.grounding.resolvers.togoid import Count

    reply = await context.look_up("togoid", action="count", source=source, target=target, ids=ids)
    count = from_payload(reply or {}, Count)
    lost = max(count.given - count.convertible, 0)
    return ToolResult(
        f"{count.convertible:,} of {counted(count.given, 'identifier')} convert, to {count.targets:,}. "
        f"{lost:,} would be lost{'; togoid_convertId says which' if lost else ''}.",
        f"{count.convertible:,} of {count.given:,}",
        code="ok" if count.convertible else "empty",
    )


async def togoid_convert(context: Context, ids: str, route: str) -> ToolResult:
    from triplescope.grounding.resolvers.names import lost_in_words
    from triplescope.grounding.resolvers.togoid import MAX_IDS, Conversion

    done = from_payload(
        await context.look_up("togoid", action="convert", ids=ids, route=route) or {}, Conversion
    )
    # First, so that a long result is never cut before it.
    lines = [f"Lost {lost_in_words(done.lost, len(done.lost) + len(done.converted), MAX_IDS)}."]
    lines += [f"Partial, so more may convert: {done.partial}"] if done.partial else []
    lines += (f"{name} → {' '.join(targets)}" for name, targets in done.converted.items())
    return ToolResult(
        "\n".join(lines),
        f"{len(done.converted):,} converted, {len(done.lost):,} lost",
        code="ok" if done.converted else "empty",
    )


_QUERY = Parameter(
    "query", "A name", aliases=("term", "text", "search", "search_term", "name", "keyword", "compound_name")
)
_LIMIT = Parameter("limit", "The most to return", required=False, aliases=("max_results", "size"))
_IDS = Parameter("ids", "Identifiers, with commas between them", aliases=("id",))
_UNLISTED = DATABASE._replace(aliases=(), is_listed=False)
_ONTOLOGY = Parameter("ontology", "Such as go or mondo", required=False, aliases=("ontologyId",))
_TERM = Parameter("term", "An IRI, or an id such as GO:0006915", aliases=("iri", "id", "classIri"))
_NCBI_DB = Parameter("db", "Such as gene, pubmed, taxonomy or clinvar", False, aliases=("database", "dbname"))
_SOURCE, _TARGET = (Parameter(name, "A dataset, such as ncbigene") for name in ("source", "target"))


def _search_tool(name: str, resolver: str, description: str, *scope: Parameter) -> Tool:
    return Tool(name, description, (_QUERY, *scope, _LIMIT, _UNLISTED), _searching(resolver))


RESOLVE_NAME = Tool(
    "resolve_name",
    "Find the IRIs that a database has for a name, by its own search service.",
    (_QUERY._replace(name="name", aliases=("query", *_QUERY.aliases)), DATABASE),
    resolve_name,
)
SERVICES = (
    _search_tool("search_uniprot_entity", "uniprot", "Find proteins in UniProt."),
    _search_tool("search_chembl_molecule", "chembl_molecule", "Find drugs and molecules in ChEMBL."),
    _search_tool("search_chembl_target", "chembl_target", "Find drug targets in ChEMBL."),
    _search_tool("get_pubchem_compound_id", "pubchem", "Find a compound in PubChem by its whole name."),
    _search_tool("search_pdb_entity", "pdb", "Find structures in the Protein Data Bank."),
    _search_tool("search_mesh_descriptor", "mesh", "Find MeSH headings."),
    _search_tool(
        "search_reactome_entity",
        "reactome",
        "Find pathways and reactions in Reactome.",
        Parameter("species", "Such as Homo sapiens", required=False),
    ),
    _search_tool("search_rhea_entity", "rhea", "Find reactions in Rhea."),
    _search_tool(
        "search_wikidata_entity",
        "wikidata",
        "Find items in Wikidata.",
        Parameter("language", "By default en", required=False),
    ),
    _search_tool(
        "search_wikidata_property",
        "wikidata_property",
        "Find properties in Wikidata. For wd:P569, write wdt:P569 in a query.",
        Parameter("language", "By default en", required=False),
    ),
    _search_tool("ols4_search", "ols4", "Find ontology terms.", _ONTOLOGY),
    *(
        Tool(
            name,
            f"List the terms {where} an ontology term.",
            (_TERM, _ONTOLOGY, _LIMIT, _UNLISTED),
            _relatives(name),
        )
        for name, where in (("ols4_ancestors", "above"), ("ols4_descendants", "below"))
    ),
    Tool(
        "ncbi_esearch",
        "Search an NCBI database. Tag words with fields: BRCA1[Gene Name] AND human[Organism].",
        (_QUERY, _NCBI_DB, _LIMIT),
        _searching("ncbi"),
    ),
    Tool("ncbi_esummary", "Get the names of NCBI records.", (_IDS, _NCBI_DB), ncbi_esummary),
    Tool(
        "togoid_getAllRelation",
        "List TogoID's datasets, or the routes from one, or between two.",
        (_SOURCE._replace(required=False), _TARGET._replace(required=False)),
        togoid_routes,
    ),
    Tool(
        "togoid_countId", "Count the identifiers that would convert.", (_SOURCE, _TARGET, _IDS), togoid_count
    ),
    Tool(
        "togoid_convertId",
        "Convert identifiers, and see which are lost.",
        (_IDS, Parameter("route", "Datasets, such as ncbigene,uniprot")),
        togoid_convert,
        max_characters=40_000,
    ),
)
TOOLS = (RESOLVE_NAME, *SERVICES)
