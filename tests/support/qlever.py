"""A mock of Wikidata on QLever, bare or behind Wikimedia's proxy. Oxigraph answers the queries.

The replies' layout and what is cheap follow QLever's source (ResponseJson.cpp, ExportQueryExecutionTrees.cpp,
GroupByImpl.cpp, ExistsJoin.cpp, Constants.h). The proxy's errors follow replies that its users recorded.
"""

import json
import math
import re

import pyoxigraph as ox

from tests.support.http import Response
from tests.support.wikidata import PREFIXES, TRIPLES, WIKIBASE, Wikidata, hints_removed, is_too_costly
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Select, edited, in_scope

_XSD, _GEOF = PREFIXES["xsd"], "http://www.opengis.net/def/function/geosparql/"
_EARTH_KM = 6371.0


def _point(term):
    return [float(number) for number in re.findall(r"-?[0-9.]+", term.value)]


def _distance(one, other):
    (x1, y1), (x2, y2) = (map(math.radians, _point(term)) for term in (one, other))
    chord = math.sin((y2 - y1) / 2) ** 2 + math.cos(y1) * math.cos(y2) * math.sin((x2 - x1) / 2) ** 2
    return ox.Literal(2 * _EARTH_KM * math.asin(math.sqrt(chord)))


_FUNCTIONS = {
    ox.NamedNode(_GEOF + "distance"): _distance,
    ox.NamedNode(_GEOF + "longitude"): lambda term: ox.Literal(_point(term)[0]),
    ox.NamedNode(_GEOF + "latitude"): lambda term: ox.Literal(_point(term)[1]),
}


def _one_triple(select):
    elements = select.where.args
    return elements[0] if [element.op for element in elements] == ["triple"] else None


def _is_read_off_the_index(select):
    """COUNT(?x) of one pattern that names a term, or of any one pattern by one of its variables."""
    triple, counts = (
        _one_triple(select),
        [(node.op, len(node.args), node.name) for node in select.aggregates()],
    )
    return triple and counts == [("COUNT", 1, "")] and bool(select.group_by or len(triple.variables()) < 3)


def is_too_costly_for_qlever(select):
    if _is_read_off_the_index(select):
        return False
    nodes = list(select.where.walk(skip=["query"]))
    if any(is_too_costly_for_qlever(node) for node in nodes if isinstance(node, Select)):
        return True
    exists = (part for node in nodes if node.op.endswith("EXISTS") for part in node.walk())
    if any(part.op == "triple" and len(part.variables()) == 3 for part in exists):
        return True  # It finds all of the inner pattern's matches first.
    if (
        select.aggregates()
        and (triple := _one_triple(select))
        and triple.args[0].op == "var"
        and len(triple.variables()) > 1
    ):
        return True  # COUNT(*) reads every row.
    return any(node.op == "triple" for node in nodes) and is_too_costly(select, with_subqueries=False)


class WikidataOnQlever(Wikidata):
    """With `has_proxy`, it declares the usual prefixes, ignores hints, and has the label service.

    Unless it `is_large`, it has its true size, and no query is too costly.
    """

    def __init__(self, *arguments, has_proxy=False, is_large=True, **options):
        super().__init__(*arguments, **options)
        self._has_proxy, self._is_large = has_proxy, is_large

    def respond(self, request):
        if not request.query:
            return super().respond(request)
        with self._lock:
            response = self._answer(request.query)
        return response._replace(headers=[("X-Served-By", "wdqs-proxy")] * self._has_proxy)

    def _error(self, query, status, kind, message):
        if self._has_proxy:
            status = {429: 504, 500: 400}.get(status, status)
            return Response(json.dumps({"errorType": kind, "message": message, "details": {}}), status)
        body = {"exception": message, "query": query, "resultsize": 0, "status": "ERROR"}
        return Response(json.dumps(body, indent=4), status)

    def _answer(self, query):
        header = "".join(f"PREFIX {name}: <{iri}> " for name, iri in PREFIXES.items())
        parsed = parse(header + query if self._has_proxy else query)
        if parsed.problems:
            return self._error(query, 400, "parse_error", f"Invalid SPARQL query: {parsed.problems[0].code}")
        nodes, edits = list(parsed.query.walk()), []
        for node in nodes:
            name = node.args[0].iri if node.op in ("SERVICE", "call") else ""
            if node.op == "SERVICE" and self._has_proxy and name == WIKIBASE + "label":
                edits.append(Edit(node.start, node.end, self._service(parsed, node)))
            elif node.op == "SERVICE":
                message = f"Error while executing a SERVICE request to <{name}>"
                return self._error(query, 500, "federation_error", message)
            elif name.startswith((WIKIBASE, PREFIXES["geof"], "http://qlever.")):
                return self._error(query, 400, "parse_error", f"Function {name} is currently not supported")
            elif isinstance(node, Select) and any(
                part.op == "AS" and part.args[1].name in in_scope(node.where) for part in node.projection
            ):
                return self._error(query, 400, "parse_error", "The target of AS was already used")
        if self._is_large and parsed.query.where and is_too_costly_for_qlever(parsed.query):
            self.timed_out.append(query)
            return self._error(query, 429, "backend_timeout", "Operation timed out.")
        text = edited(parsed.text, [*edits, *(hints_removed(nodes) if self._has_proxy else ())])
        triple = parsed.query.where and _one_triple(parsed.query)
        if (
            triple
            and triple.variables()
            and parsed.query.limit
            and not (parsed.query.aggregates() or parsed.query.order_by)
        ):
            # The first rows of an index are no sample.
            end = parsed.query.where.end
            text = f"{text[:end]} ORDER BY STR(?{triple.variables()[-1]}) {text[end:]}"
        if self._is_large and triple and len(triple.variables()) == 3 and parsed.query.group_by:
            text = re.sub(r"COUNT\(\?\w+\)", rf"\g<0> * {TRIPLES // len(self._store) + 1}", text)
        result = self._store.query(text, custom_functions=_FUNCTIONS)
        if isinstance(result, ox.QueryTriples):
            return Response(result.serialize(format=ox.RdfFormat.N_TRIPLES).decode())
        body = (
            result.serialize(format=ox.QueryResultsFormat.JSON)
            .decode()
            .replace(_XSD + "integer", _XSD + "int")
        )
        if isinstance(result, ox.QuerySolutions):
            body = body[:-1] + ',"meta":{"query-time-ms":1,"result-size-total":1}}'
        return Response(body)
