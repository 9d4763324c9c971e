"""What a command says of a query that failed, or that an endpoint answered, without reading the schema."""

from msgspec import UNSET

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.doctor import blazegraph, split_graph
from triplescope.grounding.doctor.model import Diagnostic, Finding
from triplescope.grounding.doctor.query_context import Prober, QueryContext, is_refusal
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.engines import UNKNOWN
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sparql.lexer import column_of, line_of
from triplescope.grounding.sparql.tree import Severity


def refused_extensions(source: Source, text: str, error: GroundingError) -> list[Finding]:
    """What a refused query uses of Blazegraph's own. Nothing is sent."""
    if not is_refusal(error) or any(part.engine.has_blazegraph_extensions for part in source.parts):
        return []
    ports = QueryContext(text, Prober(Graph(source))).extensions
    return [_finding("error", text, blazegraph.as_diagnostic(port)) for port in ports]


async def wikidata_warnings(source: Source, text: str, result: Result) -> list[Finding]:
    """Why a query on Wikidata may lack rows. It takes two lookups at most."""
    if len(source.parts) != 1:
        return []
    context, engine = QueryContext(text, Prober(Graph(source))), source.parts[0].engine
    is_empty, diagnostics = found_nothing(result), []
    if is_empty and engine is not UNKNOWN and not engine.has_blazegraph_extensions:
        diagnostics += [blazegraph.as_diagnostic(port) for port in context.extensions if port.is_pattern]
    is_suspect = any(split_graph.scholarly_terms(context)) or any(split_graph.article_properties(context))
    if (is_empty or is_suspect) and (wikibase := await source.wikibase()):
        summary = Summary(wikibase_engine=engine.name, other_graph=wikibase.other_graph or UNSET)
        context = QueryContext(text, Prober(Graph(source, summary)))
        context.prober.found_nothing = is_empty
        diagnostics += await split_graph.check_split(context)
    return [_finding("warning", text, diagnostic) for diagnostic in diagnostics]


def _finding(severity: Severity, text: str, diagnostic: Diagnostic) -> Finding:
    place = line_of(text, diagnostic.offset), column_of(text, diagnostic.offset)
    return Finding(severity, diagnostic.code, diagnostic.message, *place)
