"""One small graph of each kind."""

from tests.curation.conftest import NAMESPACES

LIBRARY = (
    NAMESPACES
    + "".join(
        f""":b{n} a :Book ; rdfs:label "Book {n}" ; :author :p{n % 3} ; :genre "genre {n % 2}" ;
            :printed "{1900 + 10 * n}-05-01"^^xsd:date ; dct:modified "2024-01-01"^^xsd:date ;
            :note [ a :Note ; :text "worn" ] .\n"""
        for n in range(8)
    )
    + """:b5 :pages "many"^^xsd:integer ; :shelf "C" .
    :p0 a :Person ; rdfs:label "Ann" ; :bornIn :oslo . :p1 a :Person ; rdfs:label "Bo " .
    :p2 a :Person ; rdfs:label "Cy" . :oslo a :Town ; rdfs:label "Oslo" ."""
)
ONTOLOGY = (
    NAMESPACES
    + """<http://e.example/> a owl:Ontology ; dct:title "Boats" ; dct:description "What floats" .
    obo:X_1 a owl:Class ; rdfs:label "entity" .
    obo:X_2 a owl:Class ; rdfs:label "artefact" ; rdfs:subClassOf obo:X_1 .
    :Vessel a owl:Class ; rdfs:comment "It floats." ; rdfs:subClassOf obo:X_2 .
    :Yawl a owl:Class ; rdfs:subClassOf :Vessel ,
        [ a owl:Restriction ; owl:onProperty :hasPart ; owl:someValuesFrom :Mast ] .
    :Punt a owl:Class ; rdfs:subClassOf :Vessel . :Mast a owl:Class . :Port a owl:Class .
    :hasPart a owl:ObjectProperty .
    :homePort a owl:ObjectProperty ; rdfs:domain :Vessel ; rdfs:range :Port ."""
)
THESAURUS = NAMESPACES + "".join(
    f':{name} a skos:Concept ; skos:prefLabel "{name}"@en {parent and f"; skos:broader :{parent}"} .\n'
    for name, parent in {
        "vessel": "",
        "boat": "vessel",
        "punt": "boat",
        "skiff": "boat",
        "ship": "vessel",
        "rigging": "",
        "mast": "rigging",
    }.items()
)
WIKIBASE = """@prefix wb: <http://wikiba.se/ontology#> . @prefix e: <http://w.example/entity/> .
    @prefix d: <http://w.example/prop/direct/> . @prefix p: <http://w.example/prop/> .
    @prefix ps: <http://w.example/prop/statement/> . @prefix s: <http://w.example/entity/statement/> .
    e:P2 a wb:Property ; rdfs:label "painter"@en ; wb:directClaim d:P2 .
    e:Q1 a wb:Item ; rdfs:label "Dusk"@en ; d:P2 e:Q3 ; p:P2 s:1 ; d:P4 "1888-01-01"^^xsd:date ; p:P4 s:3 .
    e:Q2 a wb:Item ; rdfs:label "Dawn"@en ; d:P2 e:Q3 ; p:P2 s:2 . e:Q3 a wb:Item ; rdfs:label "Eva"@en .
    s:1 a wb:Statement ; ps:P2 e:Q3 . s:2 a wb:Statement ; ps:P2 e:Q3 .
    s:3 a wb:Statement ; ps:P4 "1888-01-01"^^xsd:date . s:4 a wb:Statement ."""
