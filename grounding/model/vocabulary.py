"""Standard namespaces and the terms of them that the code relies on."""

from triplescope.grounding.model.vocabularies import LABELS

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
FOAF = "http://xmlns.com/foaf/0.1/"
DCTERMS = "http://purl.org/dc/terms/"
DC = "http://purl.org/dc/elements/1.1/"
SCHEMA = "http://schema.org/"
VOID = "http://rdfs.org/ns/void#"
WIKIDATA_DIRECT = "http://www.wikidata.org/prop/direct/"

WIKIDATA_INSTANCE_OF = WIKIDATA_DIRECT + "P31"
RDF_TYPE = RDF + "type"
LANG_STRING = RDF + "langString"
XSD_STRING = XSD + "string"
XSD_BOOLEAN = XSD + "boolean"

INTEGER_SUBTYPES = tuple(
    XSD + name
    for name in (
        *("int", "long", "short", "byte", "unsignedInt", "unsignedLong", "unsignedShort", "unsignedByte"),
        *("positiveInteger", "negativeInteger", "nonPositiveInteger", "nonNegativeInteger"),
    )
)
NUMERIC_TYPES = frozenset({*INTEGER_SUBTYPES, *(XSD + n for n in ("integer", "decimal", "double", "float"))})

NAMING_PROPERTIES = LABELS

STANDARD_PREFIXES = {
    "rdf": RDF,
    "rdfs": RDFS,
    "xsd": XSD,
    "owl": OWL,
    "skos": SKOS,
    "foaf": FOAF,
    "dcterms": DCTERMS,
    "dc": DC,
    "schema": SCHEMA,
    "prov": "http://www.w3.org/ns/prov#",
    "sh": "http://www.w3.org/ns/shacl#",
    "dcat": "http://www.w3.org/ns/dcat#",
    "void": VOID,
    "wd": "http://www.wikidata.org/entity/",
    "wdt": WIKIDATA_DIRECT,
}
