"""A mock with the shape and the limits of the Wikidata Query Service. Its items are invented.

Oxigraph answers the queries. Its data is small, so `is_too_costly` judges their cost on the real service.
"""

import itertools
import json
import random
import re
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pyoxigraph as ox

from tests.support.http import Response
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Select, edited, in_scope

WD, WDT = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
WIKIBASE = "http://wikiba.se/ontology#"
PREFIXES = {
    "wd": WD,
    "wdt": WDT,
    "wds": WD + "statement/",
    "p": "http://www.wikidata.org/prop/",
    "ps": "http://www.wikidata.org/prop/statement/",
    "pq": "http://www.wikidata.org/prop/qualifier/",
    "wikibase": WIKIBASE,
    "bd": "http://www.bigdata.com/rdf#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "schema": "http://schema.org/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "geo": "http://www.opengis.net/ont/geosparql#",
    "geof": "http://www.opengis.net/def/geosparql/function/",
    "hint": "http://www.bigdata.com/queryHints#",
    "gas": "http://www.bigdata.com/rdf/gas#",
    "mwapi": "https://www.mediawiki.org/ontology#API/",
    "wikibaseqs": "http://wikiba.se/queryService#",
    "wdsubgraph": "https://query.wikidata.org/subgraph/",
}
HUMAN, COUNTRY, CITY, ARTICLE, LIGHTHOUSE = "Q5", "Q6256", "Q515", "Q13442814", "Q39715"
ADA, BRAM, PORT, NORLAND, LIGHT = "Q900001", "Q900002", "Q900003", "Q900004", "Q900005"
_CLASSES = {HUMAN: "human", COUNTRY: "country", CITY: "city", ARTICLE: "scholarly article"}
_PROPERTIES = {
    "P31": "instance of",
    "P279": "subclass of",
    "P17": "country",
    "P19": "place of birth",
    "P27": "country of citizenship",
    "P50": "author",
    "P569": "date of birth",
    "P585": "point in time",
    "P1082": "population",
    "P2923": "focal height",
}
TRIPLES = 16_000_000_000
_BUDGET_SECONDS = 60


def items(count, classes, identifiers, is_split=False):
    """Turtle for about `count` items, with a long tail of classes and of properties.

    If it `is_split`, it is the main graph, which has one triple of each article.
    """
    chance, lines, statements = random.Random(1), [], itertools.count()

    def named(name, label, language="en"):
        lines.append(f'wd:{name} rdfs:label "{label}"@{language}, "{label[::-1]}"@pl, "{label.upper()}"@ru .')

    def claim(name, number, value):
        node = f"wds:{name}-{next(statements)}"
        lines.append(
            f"wd:{name} wdt:{number} {value} ; p:{number} {node} . "
            f"{node} ps:{number} {value} ; wikibase:rank wikibase:NormalRank ."
        )
        return node

    def item(name, label, kind, language="en"):
        named(name, label, language)
        claim(name, "P31", f"wd:{kind}")

    kinds = {f"Q7{n:05}": f"kind {n}" for n in range(classes)}
    numbers = {f"P{3_000 + n}": f"register {n} ID" for n in range(identifiers)}
    for number, label in (_PROPERTIES | numbers).items():
        named(number, label)
        lines.append(
            f"wd:{number} a wikibase:Property ; wikibase:directClaim wdt:{number} ; "
            f"wikibase:claim p:{number} ; wikibase:statementProperty ps:{number} ; "
            f"wikibase:qualifier pq:{number} ."
        )
    for name, label in (_CLASSES | kinds | {LIGHTHOUSE: "lighthouse", "Q35120": "entity"}).items():
        named(name, label)
        claim(name, "P279", "wd:Q35120")
    item(NORLAND, "Norland", COUNTRY)
    item(PORT, "Port Selwick", CITY)
    claim(PORT, "P17", f"wd:{NORLAND}")
    lines.append(f'{claim(PORT, "P1082", "5400")} pq:P585 "2020-01-01T00:00:00Z"^^xsd:dateTime .')
    item(LIGHT, "Selwick Light", LIGHTHOUSE)
    claim(LIGHT, "P2923", "31")
    item(ADA, "Ada Quillfeather", HUMAN, "mul")
    claim(ADA, "P19", f"wd:{PORT}")
    item(BRAM, "Bram Oakhollow", HUMAN)
    claim(BRAM, "P27", f"wd:{NORLAND}")
    lines.append(f'wd:{BRAM} skos:altLabel "The Ferryman"@en . wd:P569 skos:altLabel "birthday"@en .')
    cities, people = [PORT], [BRAM]
    for n in range(count):
        name, share = f"Q{1_000_000 + n}", chance.random()
        if share < 0.05:
            item(name, f"Town {n}", CITY)
            claim(name, "P17", f"wd:{NORLAND}")
            cities.append(name)
        elif share < 0.3:
            item(name, f"Person {n}", HUMAN, chance.choice(["en", "mul"]))
            claim(name, "P19", f"wd:{chance.choice(cities)}")
            claim(name, "P27", f"wd:{NORLAND}")
            claim(name, "P569", f'"{1800 + n % 200}-01-01T00:00:00Z"^^xsd:dateTime')
            people.append(name)
        elif share < 0.65 and is_split:
            lines.append(f"wd:{name} wikibaseqs:subgraph wdsubgraph:scholarly_articles .")
            continue
        elif share < 0.65:
            item(name, f"Study {n}", ARTICLE)
            claim(name, "P50", f"wd:{chance.choice(people)}")
        else:
            item(name, f"Thing {n}", f"Q7{int(classes * chance.random() ** 3):05}")
        for number in chance.sample(list(numbers), 2):
            claim(name, number, f'"{n}"')
    return "\n".join(lines)


_HUBS = {WD + name for name in (*_CLASSES, NORLAND)}
_SMALL = {WIKIBASE + name for name in ("directClaim", "claim", "statementProperty", "qualifier")}


def is_too_costly(select, with_subqueries=True):
    """Whether it must read the whole of a range that holds millions of triples on the real service.

    Lookups from given nodes are cheap, and so are the first rows of any range and the count of one pattern.
    """
    nodes = list(select.where.walk(skip=["query", "SERVICE", "FILTER"]))
    inner = [node for node in nodes if isinstance(node, Select)]
    if with_subqueries and any(map(is_too_costly, inner)):
        return True
    given = [node for node in nodes if node.op == "VALUES"]
    bound = {name for node in (*inner, *given) for name in in_scope(node)}
    bound |= {name for node in nodes if node.op == "SERVICE" for name in node.variables()}
    hubs = {name for node in given if _HUBS & {part.iri for part in node.walk()} for name in node.variables()}
    triples = ranges = [node for node in nodes if node.op == "triple"]

    def is_lookup(triple):
        subject, predicate, value = triple.args
        is_few = value.name in bound - hubs if value.op == "var" else value.iri not in _HUBS
        return subject.op != "var" or subject.name in bound or predicate.iri in _SMALL or is_few

    while lookups := list(filter(is_lookup, ranges)):
        bound |= {name for triple in lookups for name in triple.variables()}
        ranges = [triple for triple in ranges if triple not in lookups]
    if not ranges or select.name == "ASK":
        return False
    if aggregates := select.aggregates():
        is_plain = [(node.op, node.args) for node in aggregates] == [("COUNT", [])]
        return not (is_plain and len(select.where.args) == len(triples) == 1 and not select.group_by)
    tests = {part.op for node in nodes if node.op == "FILTER" for part in node.walk()}
    open_ends = {name for triple in ranges for name in triple.variables()}
    return bool(
        select.limit is None
        or select.order_by
        or tests & {"CONTAINS", "REGEX", "NOT EXISTS"}
        or (select.is_distinct and not open_ends <= set(in_scope(select)))
    )


def hints_removed(nodes):
    hints = [node for node in nodes if node.op == "triple" and node.args[0].iri.startswith(PREFIXES["hint"])]
    return [Edit(node.start, node.end, "{}") for node in hints]


class Wikidata:
    """`respond` serves the endpoint, and at /w/api.php the wiki's search API.

    A query that is too costly fails at once, but is charged its whole time limit. Unless `is_known`, the mock
    stands for a copy: no header names it, and it has none of the services.
    """

    def __init__(self, count=1_200, classes=30, identifiers=40, *, is_known=True, is_split=False, turtle=""):
        self._store, self._is_known = ox.Store(), is_known
        header = "".join(f"@prefix {name}: <{iri}> ." for name, iri in PREFIXES.items())
        self._store.load(
            header + (turtle or items(count, classes, identifiers, is_split)), ox.RdfFormat.TURTLE
        )
        self._edits, self._lock = itertools.count(), threading.Lock()
        self._balance, self._at = _BUDGET_SECONDS, time.monotonic()
        self.timed_out, self.throttled, self.seconds = [], 0, 0.0

    def respond(self, request):
        if request.path.startswith("/w/api.php"):
            asked = {name: values[0] for name, values in parse_qs(urlsplit(request.path).query).items()}
            found = self._search(asked["search"], asked.get("type", "item"))
            return Response(
                json.dumps({"search": [{"id": name, "label": label} for name, label, _ in found]})
            )
        if not request.query:
            return Response(status=404)
        with self._lock:
            started = time.monotonic()
            self._balance = min(_BUDGET_SECONDS, self._balance + started - self._at)
            self._at = started
            if self._balance <= 0:
                self.throttled += 1
                return Response("Too Many Requests", 429, [("Retry-After", str(1 - int(self._balance)))])
            response = self._answer(request.query)
            cost = time.monotonic() - started
            if "TimeoutException" in response.body:
                self.timed_out.append(request.query)
                cost = min(int(request.headers.get("x-bigdata-max-query-millis", 60_000)) / 1_000, 60)
            self._balance -= cost
            self.seconds += cost
        return response._replace(headers=[("X-Served-By", "wdqs2013")] * self._is_known)

    def _answer(self, query):
        def error(reason, status):
            trace = "\tat java.util.concurrent.FutureTask.report(FutureTask.java:122)"
            return Response(f"SPARQL-QUERY: queryStr={query}\n{reason}\n{trace}\n", status)

        text = "".join(f"PREFIX {name}: <{iri}> " for name, iri in PREFIXES.items()) + query
        parsed = parse(text)
        if parsed.errors:
            return error("org.openrdf.query.MalformedQueryException: Encountered something", 400)
        nodes = list(parsed.query.walk())
        if parsed.query.dataset or any(node.op == "GRAPH" for node in nodes):
            return error("com.bigdata.rdf.sparql.ast.QuadsOperationInTriplesModeException: No graphs", 400)
        if parsed.query.where and is_too_costly(parsed.query):
            return error("java.util.concurrent.TimeoutException", 500)
        edits = [Edit(n.start, n.end, self._service(parsed, n)) for n in nodes if n.op == "SERVICE"]
        if not all(edit.text for edit in edits):
            return error("java.lang.IllegalArgumentException: Service URI is not allowed", 500)
        if re.search(r"SELECT \(COUNT\(\*\) AS \?n\) \{ \?s \?p \?o \}$", text):
            text = f"SELECT ({TRIPLES + next(self._edits)} AS ?n) {{}}"
        result = self._store.query(edited(text, [*edits, *hints_removed(nodes)]))
        if isinstance(result, ox.QueryTriples):
            return Response(result.serialize(format=ox.RdfFormat.N_TRIPLES).decode())
        return Response(result.serialize(format=ox.QueryResultsFormat.JSON).decode())

    def _service(self, parsed, service):
        """Plain SPARQL that stands in for one of the endpoint's own services; empty for any other."""
        name = service.args[0].iri if self._is_known else ""
        triples = [node for node in service.walk() if node.op == "triple"]
        given = {re.split("[#/]", t.args[1].iri)[-1]: t.args[2].term.value for t in triples if t.args[2].term}
        if name == WIKIBASE + "label":
            languages = ", ".join(json.dumps(tag.strip()) for tag in given["language"].split(","))
            return " ".join(
                f"OPTIONAL {{ ?{label[:-5]} rdfs:label ?{label} FILTER(LANG(?{label}) IN ({languages})) }}"
                for label in in_scope(parsed.query)
                if label.endswith("Label")
            )
        if name == PREFIXES["bd"] + "sample":
            pattern = " ".join(map(parsed.text_of, triples[0].args))
            size = given["sample.limit"]
            return f"{{ SELECT * {{ {pattern} }} ORDER BY MD5(STR(?s)) LIMIT {size} }}"
        if name == WIKIBASE + "mwapi" and given["api"] == "EntitySearch":
            outputs = {
                t.args[2].term.value.rpartition("/")[2]: t.args[0].name for t in triples if t.args[0].name
            }
            rows = (
                f"(wd:{entity} {json.dumps(label)} {json.dumps(matched)})"
                for entity, label, matched in self._search(given["search"], given.get("type", "item"))
            )
            return (
                f"VALUES (?{outputs['item']} ?{outputs['label']} ?{outputs['@text']}) {{ {' '.join(rows)} }}"
            )
        return ""

    def _search(self, text, kind):
        """Like wbsearchentities, it matches the start of a label or an alias."""
        rows = self._store.query(
            "SELECT ?s ?label ?name { ?s rdfs:label|skos:altLabel ?name "
            f'FILTER(LANG(?name) IN ("en", "mul") && STRSTARTS(LCASE(?name), {json.dumps(text.lower())})) '
            '?s rdfs:label ?label FILTER(LANG(?label) IN ("en", "mul")) } ORDER BY STRLEN(?name) ?s',
            prefixes=PREFIXES,
        )
        found = [(row[0].value.removeprefix(WD), row[1].value, row[2].value) for row in rows]
        return [entry for entry in found if entry[0].startswith("P") == (kind == "property")][:50]
