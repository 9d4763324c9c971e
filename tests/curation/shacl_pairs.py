"""Generated pairs of data and shapes, and `validate`'s worker run in this process, which is quicker."""

import random
import tempfile
from pathlib import Path
from types import SimpleNamespace

from triplescope.grounding.curation.validation.operation import ValidateTask
from triplescope.grounding.curation.validation.worker import validate
from triplescope.grounding.model.worker_messages import Input, Job

PREFIXES = """@prefix : <http://e.example/> . @prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
"""
NODES = [":a", ":b", ":c", ":d", ":e", "_:x", "_:y"]
CLASSES = [":A", ":B", ":C"]
# pySHACL does not pre-bind $value to 0 or to empty text, so neither is here.
NUMBERS = ["10", "1", "5", "-3", "100", "2.5", "-0.5", '"7"^^xsd:int', "52.5200065999999985423"]
TEXTS = ['"a"', '"Ab"', '"abc"', '"x"', '"b"@en', '"c"@en', '"d"@de', '"e"@en-gb']
DATES = [f'"{day}"^^xsd:date' for day in ("1999-12-31", "2020-01-01", "2020-03-01")]
VALUES = {":p": NODES, ":q": NODES, ":n": NUMBERS, ":m": NUMBERS, ":t": TEXTS, ":s": DATES, ":u": DATES}
VALUES[":any"] = [*NODES, *NUMBERS, *TEXTS, *DATES]
PATHS = [
    *("(:p :n)", "(:p :q)", "[ sh:inversePath :p ]", "[ sh:alternativePath (:p :q) ]"),
    *("[ sh:zeroOrMorePath :p ]", "[ sh:oneOrMorePath :q ]", "[ sh:zeroOrOnePath :p ]"),
    *("([ sh:inversePath :q ] :t)", "[ sh:oneOrMorePath (:p :q) ]"),
]
QUERIES = [
    "SELECT $this ?value { $this :n ?a ; :m ?b BIND(?a - ?b - 1 AS ?c) FILTER(?c > 0) BIND(?a AS ?value) }",
    "SELECT $this ?value { $this :s ?value ; :u ?end FILTER(?end < ?value) }",
    "SELECT $this ?value { $this :t ?value . ?other :t ?value FILTER(?other != $this) }",
    "SELECT $this { FILTER NOT EXISTS { $this :p ?x } }",
    "SELECT $this { FILTER(isBlank($this)) }",
    "SELECT $this { { $this :p :a } UNION { $this :q :b } }",
    "SELECT $this ?value { $this :p ?value OPTIONAL { ?value :n ?n } FILTER(!BOUND(?n)) }",
    "SELECT $this { { SELECT $this (COUNT(?x) AS ?n) { $this :any ?x } GROUP BY $this } FILTER(?n > 1) }",
    "SELECT $this ?value { $this :n ?value FILTER(DATATYPE(?value) != xsd:integer) }",
    "SELECT $this ?value { $this :t ?value FILTER(LANG(?value) = 'en' || REGEX(?value, '^a', 'i')) }",
    "SELECT $this { $this :p+ $this }",
    "SELECT $this ?value { $this :t ?a ; :p ?value . ?other :t ?b ; :p ?c FILTER(?a = ?b && ?value != ?c) }",
    "SELECT $this { $this :n ?n FILTER EXISTS { ?other a :B ; :m ?m FILTER(?m = ?n && ?other != $this) } }",
    "SELECT $this { $this :q ?q OPTIONAL { ?other :q ?q FILTER(?other != $this) } FILTER(!BOUND(?other)) }",
    "SELECT $this ?value (:q AS ?path) { $this :q ?value FILTER NOT EXISTS { ?value :q $this } }",
]
COMPONENTS = """
:LongerComponent a sh:ConstraintComponent ; sh:parameter [ sh:path :longer ] ; sh:validator [
  a sh:SPARQLAskValidator ; sh:ask "ASK { FILTER(isLiteral($value) && STRLEN(STR($value)) > $longer) }" ] .
:LacksComponent a sh:ConstraintComponent ; sh:parameter [ sh:path :lacks ] ; sh:validator [
  a sh:SPARQLAskValidator ; sh:ask "ASK { FILTER NOT EXISTS { $value $lacks ?any } }" ] .
: sh:declare [ sh:prefix "ex" ; sh:namespace "http://e.example/"^^xsd:anyURI ] ,
  [ sh:prefix "xsd" ; sh:namespace "http://www.w3.org/2001/XMLSchema#"^^xsd:anyURI ] .
"""


def pair(seed):  # noqa: C901
    """Data and shapes as Turtle. They keep to what the standard defines and pySHACL follows."""
    chance = random.Random(seed)
    pick = chance.choice
    data = [":B rdfs:subClassOf :A .", ":a a :A ; :p :b ."]
    for node in NODES:
        data.append(f"{node} a {pick(CLASSES)} .")
        data += (f"{node} {p} {pick(VALUES[p])} ." for p in VALUES for _ in range(pick([0, 1, 1, 2])))
    shapes = []

    def shape(depth, is_property, more=""):
        path = pick([*VALUES, *VALUES, *PATHS]) if is_property else ""
        parts = dict(constraint(depth, path) for _ in range(pick([1, 2, 3])))
        parts["sh:severity"] = pick(["sh:Violation", "sh:Violation", "sh:Warning", "sh:Info"])
        if path:
            parts["sh:path"] = path
        name = f":S{len(shapes)}"
        shapes.append(f"{name} {' ; '.join(f'{key} {value}' for key, value in parts.items())} {more} .")
        return name

    def constraint(depth, path):
        def nested(count=1):
            return " ".join(shape(depth + 1, chance.random() < 0.6) for _ in range(count))

        def query():
            on_path = ["SELECT $this ?value { $this $PATH ?value FILTER(isIRI(?value)) }"] if path else []
            text = pick(QUERIES + on_path)
            return f'[ sh:prefixes : ; sh:select "{text.replace(" :", " ex:").replace("(:", "(ex:")}" ]'

        makers = {
            "sh:class": lambda: pick(CLASSES),
            "sh:datatype": lambda: pick(
                ["xsd:integer", "xsd:decimal", "xsd:string", "xsd:date", "rdf:langString"]
            ),
            "sh:nodeKind": lambda: pick(["sh:IRI", "sh:Literal", "sh:BlankNodeOrIRI", "sh:IRIOrLiteral"]),
            "sh:minLength": lambda: pick("123"),
            "sh:maxLength": lambda: pick(["1", "2", "20"]),
            "sh:pattern": lambda: pick(['"^a"', '"b$"', '"^A" ; sh:flags "i"', '"[0-9]{2}"']),
            "sh:languageIn": lambda: pick(['("en")', '("de" "en-gb")']),
            "sh:in": lambda: f"(:a :b {' '.join(chance.sample([*NUMBERS, *TEXTS], 6))})",
            "sh:hasValue": lambda: pick([":a", ":b", "1", '"a"']),
            "sh:equals": lambda: pick(list(VALUES)),
            "sh:disjoint": lambda: pick(list(VALUES)),
            "sh:closed": lambda: "true ; sh:ignoredProperties (rdf:type :p :q :n :m :t :s)",
            ":longer": lambda: pick("12"),
            ":lacks": lambda: pick([":p", ":n"]),
        }
        if path:
            makers |= {"sh:minCount": lambda: pick("12"), "sh:maxCount": lambda: pick("012")}
            makers["sh:uniqueLang"] = lambda: "true"
        if path in (":n", ":s"):
            bounds = ("minInclusive", "minExclusive", "maxInclusive", "maxExclusive")
            makers = {f"sh:{name}": lambda: pick(VALUES[path]) for name in bounds}
            makers |= dict.fromkeys(
                ("sh:lessThan", "sh:lessThanOrEquals"), lambda: ":m" if path == ":n" else ":u"
            )
        if depth < 2 and chance.random() < 0.45:
            makers = dict.fromkeys(("sh:and", "sh:or", "sh:xone"), lambda: f"({nested(2)})")
            makers |= {"sh:not": nested, "sh:node": lambda: shape(depth + 1, False)}
            makers["sh:property"] = lambda: shape(depth + 1, True)
            if path:
                counts = ["sh:qualifiedMinCount 1", "sh:qualifiedMaxCount 1"]
                makers["sh:qualifiedValueShape"] = lambda: f"{nested()} ; {pick(counts)}"
        elif chance.random() < 0.2:
            makers = {"sh:sparql": query}
        name = pick(list(makers))
        return name, makers[name]()

    targets = ["sh:targetClass :A", "sh:targetNode :a, :c", "sh:targetSubjectsOf :p", "sh:targetObjectsOf :p"]
    for _ in range(3):
        shape(0, chance.random() < 0.6, f"; {pick(targets)}")
    return PREFIXES + "\n".join(data), PREFIXES + COMPONENTS + "\n".join(shapes)


def validated(data, shapes, **options):
    with tempfile.TemporaryDirectory() as name:
        folder, inputs = Path(name), {}
        for kind, text in (("data", data), ("shapes", shapes)):
            (folder / f"{kind}.ttl").write_text(text)
            inputs[kind] = [Input(str(folder / f"{kind}.ttl"), f"{kind}.ttl")]
        child = SimpleNamespace(job=Job([], "", name, name, 1_000), folder=folder, report=lambda *_: None)
        return validate(ValidateTask(name="shapes.ttl", **inputs, **options), child, folder)
