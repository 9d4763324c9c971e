"""Finding all that a query uses of Blazegraph's own, each with a rewrite or the reason why there is none."""

from collections.abc import Callable, Iterator

from triplescope.grounding.common.text import local_name
from triplescope.grounding.doctor.porting import services
from triplescope.grounding.doctor.porting.draft import Draft, NoRewrite, Port
from triplescope.grounding.doctor.porting.labels import LABEL_SERVICE, port_labels
from triplescope.grounding.doctor.porting.subqueries import port_subqueries
from triplescope.grounding.model.engines import WIKIDATA
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.vocabularies import WIKIBASE
from triplescope.grounding.model.wikibase import BIGDATA, BLAZEGRAPH_GEOF, GAS, GEOF, HINT, SUBGRAPHS
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.tree import AGGREGATES, Edit, Node, Select, edited, group_keys, in_scope
from triplescope.grounding.sparql.writer import undeclared_prefixes

_REWRITES: dict[str, Callable[[Draft, Node], Port]] = {
    LABEL_SERVICE: port_labels,
    WIKIBASE + "around": services.port_around,
    WIKIBASE + "box": services.port_box,
    BIGDATA + "sample": services.port_sample,
    BIGDATA + "slice": services.port_slice,
    GAS + "service": services.port_walk,
}
SELF_CONTAINED = frozenset(_REWRITES)
"""The services that read only the endpoint's own data, and contact nothing."""
_TEXT_SEARCH = "http://www.bigdata.com/rdf/search#"
_SEARCH_FIRST = "Find the items with `triplescope search`, and list them in VALUES."
_NO_GLOBE = "Go through psv:P625, whose wikibase:geoGlobe names the globe."
_RENAMED = {BLAZEGRAPH_GEOF + name: GEOF + name for name in ("distance", "latitude", "longitude")}
_REASONS = {
    WIKIBASE + "mwapi": f"It calls a wiki's API, which SPARQL cannot do. {_SEARCH_FIRST}",
    WIKIBASE + "decodeUri": "SPARQL cannot decode an IRI. For the title of a wiki's page, use schema:name.",
    GEOF + "globe": _NO_GLOBE,
    BLAZEGRAPH_GEOF + "globe": _NO_GLOBE,
    SUBGRAPHS + "scholarly_articles": "Write SERVICE <https://query-scholarly-next.wikidata.org/sparql>.",
    SUBGRAPHS + "wikidata_main": "Write SERVICE <https://query-next.wikidata.org/sparql>.",
}


def extensions_in(text: str, prefixes: Prefixes) -> list[Port]:
    """In the order in which to rewrite them. Only the first one's edits hold: then look again."""
    if subqueries := port_subqueries(text):
        return [subqueries]
    draft = Draft(text, prefixes)
    if any(error.code == "syntax" for error in draft.parsed.errors):
        return []
    ports = [*_patterns(draft), *_functions(draft), *_services(draft), *reused_names(draft)]
    return [_with_declarations(draft, port) for port in ports]


def _with_declarations(draft: Draft, port: Port) -> Port:
    new = set(undeclared_prefixes(edited(draft.text, port.edits))) - set(undeclared_prefixes(draft.text))
    if not new:
        return port
    start = code_tokens(draft.text)[0].start
    lines = "".join(f"PREFIX {name}: <{draft.prefixes.namespaces[name]}>\n" for name in sorted(new))
    return port._replace(edits=[*port.edits, Edit(start, start, lines)])


def _patterns(draft: Draft) -> Iterator[Port]:
    triples = [node for node in draft.nodes if node.op == "triple"]
    if hints := [triple for triple in triples if triple.args[0].iri.startswith(HINT)]:
        advice = "It only steers how the query is run, so the rows are the same without it."
        name = f"The hint {draft.source(hints[0].args[1])}"
        yield Port(name, hints[0].start, advice, list(map(draft.removing, hints)), is_pattern=True)
    for triple in triples:
        if triple.args[1].iri == _TEXT_SEARCH + "search":
            yield Port(draft.source(triple.args[1]), triple.args[1].start, _SEARCH_FIRST, is_pattern=True)


def _functions(draft: Draft) -> Iterator[Port]:
    for call in (node for node in draft.nodes if node.op == "call"):
        function, *arguments = call.args
        if function.iri == WIKIBASE + "isSomeValue" and len(arguments) == 1:
            value = draft.source(arguments[0])
            test = f'(isBlank({value}) || isIRI({value}) && CONTAINS(STR({value}), "/.well-known/genid/"))'
            advice = "An unknown value is a blank node, or an IRI that stands for one."
            yield Port(draft.source(function), call.start, advice, [Edit(call.start, call.end, test)])
        elif function.iri in _RENAMED:
            advice = f"Elsewhere, GeoSPARQL's functions are in <{GEOF}>."
            edit = Edit(function.start, function.end, draft.write(_RENAMED[function.iri]))
            yield Port(draft.source(function), call.start, advice, [edit])
        elif function.iri in _REASONS:
            yield Port(draft.source(function), call.start, _REASONS[function.iri])


def _services(draft: Draft) -> Iterator[Port]:
    found = [n for n in draft.nodes if n.op == "SERVICE" and n.args[0].iri.startswith(WIKIDATA.services)]

    def order(service: Node) -> tuple[bool, int]:
        """Labels come last, as they read what the others bind; and those of a subquery first."""
        select = draft.select_around(service)
        return service.args[0].iri == LABEL_SERVICE, select.end - select.start

    for service in sorted(found, key=order):
        name = service.args[0].iri
        try:
            if name not in _REWRITES:
                raise NoRewrite(_REASONS.get(name, f"SPARQL has nothing like “{local_name(name)}”."))
            yield _REWRITES[name](draft, service)
        except NoRewrite as reason:
            yield Port(f"SERVICE {draft.source(service.args[0])}", service.start, str(reason))


def reused_names(draft: Draft) -> Iterator[Port]:
    """Blazegraph lets AS take a name that is in use, as in (SAMPLE(?x) AS ?x)."""
    for select in (node for node in draft.nodes if isinstance(node, Select)):
        taken = {*in_scope(select.where), *group_keys(select)}
        for part in (part for part in select.projection if part.op == "AS" and part.args[1].name in taken):
            value, name = part.args[0], part.args[1].name
            inner = draft.variable(f"{name}_each")
            roots = filter(None, (select.where, value, *select.group_by, *select.aggregates()))
            mentions = (
                node for root in roots for node in root.walk() if node.op == "var" and node.name == name
            )
            yield Port(
                f"Reusing ?{name} after AS",
                part.start,
                f"Call it {inner} everywhere else.",
                [Edit(node.start, node.end, inner) for node in mentions],
                # Without an aggregate, Blazegraph would compare the new value with the old.
                keeps_rows=any(node.op in AGGREGATES for node in value.walk()),
            )
