"""The rule for queries that were written for Blazegraph, as most of Wikidata's were, and run elsewhere."""

from triplescope.grounding.doctor.model import BLAZEGRAPH_ONLY, Diagnostic, Fix
from triplescope.grounding.doctor.porting.draft import Port
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.engines import WIKIDATA
from triplescope.grounding.model.wikibase import HINT

_ANY_HINT = f'<{HINT}Query> <{HINT}optimizer> "None"'


def as_diagnostic(port: Port) -> Diagnostic:
    message = f"{port.name} is Blazegraph's own, not SPARQL. {port.advice}"
    cost = 0.05 if port.keeps_rows else 0.7
    fixes = [Fix(BLAZEGRAPH_ONLY, message, port.edits, cost, port.is_boilerplate)] if port.edits else []
    return Diagnostic(BLAZEGRAPH_ONLY, message, port.offset, fixes)


async def check_extensions(context: QueryContext) -> list[Diagnostic]:
    """Goes by what the source does with the query, as a proxy may add what its engine lacks."""
    ports, prober = context.extensions, context.prober
    if not ports or context.graph.wikibase_engine.has_blazegraph_extensions:
        return []
    prober.lacks_extensions = prober.lacks_extensions or await prober.refuses(context.text)
    if not prober.lacks_extensions:
        ports = [port for port in ports if port.is_pattern]
        if not (ports and prober.found_nothing) or await prober.matches(_ANY_HINT) is not False:
            return []
    # With one part that cannot be rewritten, no repair would run.
    obstacles = [port for port in ports if not port.edits]
    return [as_diagnostic(port) for port in obstacles or ports[:1]]


def ending_soon(context: QueryContext) -> list[Diagnostic]:
    """What works on Wikidata's present service, and is not promised on the next."""
    if context.graph.wikibase_engine is not WIKIDATA:
        return []
    return [
        Diagnostic(
            BLAZEGRAPH_ONLY,
            f"{port.name} is Blazegraph's own, and Wikidata is moving to QLever. "
            + ("On preset:wikidata-next, the doctor rewrites it if need be." if port.edits else port.advice),
            port.offset,
            [],
            is_hint=True,
        )
        for port in context.extensions
        # Wikimedia's proxy takes care of these.
        if port.name != "SERVICE wikibase:label" and not port.is_pattern
    ]
