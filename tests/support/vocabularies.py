"""Small graphs in the shapes that curators have: an ontology, a thesaurus, museum records, a Wikibase."""

_PREFIXES = """
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix crm: <http://www.cidoc-crm.org/cidoc-crm/> . @prefix wikibase: <http://wikiba.se/ontology#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> . @prefix prov: <http://www.w3.org/ns/prov#> .
"""
_PADDING = "It is slow work, and the cellar must be kept cool and dark all the while. " * 4

ONTOLOGY = f"""{_PREFIXES}
:onto a owl:Ontology ; dct:title "Cider Ontology" ; dct:description "How cider is made." ;
    owl:versionInfo "2.1" ; dct:license <http://licence.example/open> ; owl:imports :upper .
:upper a owl:Ontology ; dct:title "Upper Ontology" ; dct:description "All things." ; owl:versionInfo "9" .
:review a owl:AnnotationProperty . :passed rdfs:label "passed" .
:C_1 a owl:Class ; rdfs:label "process" .
:C_2 a owl:Class ; rdfs:label "pressing" ; :review :passed ; oio:hasExactSynonym "squeezing" ;
    obo:IAO_0000115 "Crushing apples between oak boards." ; obo:IAO_0000117 "An editor" ;
    rdfs:subClassOf :C_1, [ a owl:Restriction ; owl:onProperty :R_1 ; owl:someValuesFrom :C_3 ] .
[] a owl:Axiom ; owl:annotatedSource :C_2 ; owl:annotatedProperty obo:IAO_0000115 ;
    owl:annotatedTarget "Crushing apples between oak boards." ; oio:hasDbXref "BOOK:1" .
:C_3 a owl:Class ; rdfs:label "juice" ; :review :passed ;
    owl:equivalentClass [ a owl:Class ; owl:unionOf ( :C_4 :C_5 :C_6 :C_7 ) ] .
:C_4 a owl:Class ; rdfs:label "must" ; rdfs:subClassOf :C_3 .
:C_5 a owl:Class ; rdfs:label "verjuice" . :C_6 a owl:Class ; rdfs:label "nectar" .
:C_7 a owl:Class ; rdfs:label "syrup" ; owl:deprecated true ; obo:IAO_0100001 :C_6 .
:C_8 a owl:Class ; rdfs:label "fermenting" ; :review :passed ;
    obo:IAO_0000115 "{_PADDING} Then yeast turns the sugar to alcohol." ;
    owl:equivalentClass [ a owl:Class ; owl:intersectionOf ( :C_1
        [ a owl:Restriction ; owl:onProperty :R_2 ; owl:someValuesFrom [ a owl:Class ; owl:intersectionOf (
            :C_3 [ a owl:Class ; owl:complementOf :C_5 ] ) ] ]
        [ a owl:Restriction ; owl:onProperty [ owl:inverseOf :R_1 ] ; owl:maxCardinality 1 ] ) ] .
:C_9 a owl:Class ; rdfs:label "cold pressing" ; rdfs:subClassOf :C_2 .
:R_0 a owl:ObjectProperty ; rdfs:label "involves" .
:R_1 a owl:ObjectProperty ; rdfs:label "yields" ; rdfs:subPropertyOf :R_0 .
:R_2 a owl:ObjectProperty ; rdfs:label "consumes" ; rdfs:subPropertyOf :R_0 .
"""

THESAURUS = f"""{_PREFIXES}
:scheme a skos:ConceptScheme ; dct:title "Vessels"@en, "Fahrzeuge"@de ; skos:hasTopConcept :vessel .
skos:Concept rdfs:label "Concept"@en, "Begriff"@de .
:vessel a skos:Concept ; skos:prefLabel "vessel"@en, "Fahrzeug"@de ; skos:narrower :boat, :raft .
:boat a skos:Concept ; skos:prefLabel "boat"@en, "Boot"@de ; skos:broader :vessel .
:raft a skos:Concept ; skos:prefLabel "raft"@en .
:skiff a skos:Concept ; skos:prefLabel "skiff"@en, "Ruderboote"@de ; skos:broader :boat ;
    skos:definition "A light boat for one rower."@en .
:proa a skos:Concept ; skos:prefLabel "Proa"@mul, "prao"@fr ; skos:broader :boat .
:punt a skos:Concept ; skos:prefLabel "punt"@en ; skos:broader :scow .
:scow a skos:Concept ; skos:prefLabel "scow"@en ; skos:broader :punt .
"""

MUSEUM = f"""{_PREFIXES}
:bowl a crm:E22_Human-Made_Object ; crm:P1_is_identified_by :number, :nickname, :title ;
    crm:P43_has_dimension :width ; crm:P108i_was_produced_by :making ;
    crm:P67i_is_referred_to_by [ a crm:E33_Linguistic_Object ; crm:P190_has_symbolic_content "Tin glaze" ;
        crm:P2_has_type :material ] .
:number a crm:E42_Identifier ; rdfs:label "Inventory number" ; crm:P190_has_symbolic_content "AB-12" .
:nickname a crm:E41_Appellation ; crm:P190_has_symbolic_content "Big dish" .
:title a crm:E41_Appellation ; crm:P190_has_symbolic_content "Tulip bowl" ;
    crm:P2_has_type <http://vocab.getty.edu/aat/300404670> .
:width a crm:E54_Dimension ; crm:P90_has_value 31 ; crm:P91_has_unit :unit7 ; crm:P2_has_type :kind3 .
:unit7 rdfs:label "cm" . :kind3 rdfs:label "width" . :material rdfs:label "material" .
:making a crm:E12_Production ; crm:P14_carried_out_by :p1 ; crm:P4_has_time-span :span .
:p1 a crm:E21_Person ; crm:P1_is_identified_by [ a crm:E41_Appellation ; rdfs:label "Griet Potter" ] .
:span a crm:E52_Time-Span ; crm:P82a_begin_of_the_begin "1690-01-01T00:00:00"^^xsd:dateTime ;
    crm:P82b_end_of_the_end "1695-12-31T23:59:59"^^xsd:dateTime .
:gauge rdfs:label "Rain gauge" ; <http://www.w3.org/1999/02/22-rdf-syntax-ns#value> 4 .
"""

WIKI = "http://wiki.example/"
_DESCRIPTIONS = ", ".join(
    f'"Turm {n}"@a{a}{b}' for n, (a, b) in enumerate((a, b) for a in "bcdefghi" for b in "jklmnopq")
)
WIKIBASE = f"""{_PREFIXES}
@prefix wd: <{WIKI}entity/> . @prefix s: <{WIKI}entity/statement/> . @prefix wdt: <{WIKI}prop/direct/> .
@prefix p: <{WIKI}prop/> . @prefix ps: <{WIKI}prop/statement/> . @prefix pq: <{WIKI}prop/qualifier/> .
wd:Q1 a wikibase:Item ; rdfs:label "North Light"@en ; wdt:P5 wd:Q2 ; p:P5 s:a, s:b ; :odd 3 ;
    <http://schema.org/description> "a lighthouse"@en, {_DESCRIPTIONS} .
s:a a wikibase:Statement ; wikibase:rank wikibase:PreferredRank ; ps:P5 wd:Q2 ; pq:P6 "1911" ;
    prov:wasDerivedFrom :reference .
s:b a wikibase:Statement ; wikibase:rank wikibase:DeprecatedRank ; ps:P5 wd:Q3 .
wd:Q2 a wikibase:Item ; rdfs:label "Ada Wick"@en . wd:Q3 a wikibase:Item ; rdfs:label "Abe Lamp"@en .
wd:P5 a wikibase:Property ; rdfs:label "keeper"@en ; wikibase:directClaim wdt:P5 ; wikibase:claim p:P5 .
wd:P6 a wikibase:Property ; rdfs:label "start"@en ; wikibase:qualifier pq:P6 .
wd:P7 a wikibase:Property ; rdfs:label "floors"@en ; wikibase:directClaim :odd .
"""


def _print(number):
    maker, year = ("griet", "hans")[number % 2], 1690 + number // 2
    return f"""
:print{number} a crm:E22_Human-Made_Object ; crm:P108i_was_produced_by :making{number} ;
    crm:P1_is_identified_by [ a crm:E41_Appellation ; crm:P190_has_symbolic_content "View no. {number}" ] .
:making{number} a crm:E12_Production ; rdfs:label "Production" ; crm:P14_carried_out_by :{maker} ;
    crm:P4_has_time-span :span{number} .
:span{number} a crm:E52_Time-Span ; rdfs:label "about {year}" ."""


PRINTS = f"""{_PREFIXES}
:griet a crm:E21_Person ; rdfs:label "Griet Potter" . :hans a crm:E21_Person ; rdfs:label "Hans Etcher" .
{"".join(map(_print, range(5)))}
"""

CUBE = """@prefix qb: <http://purl.org/linked-data/cube#> .
:north rdfs:label "North" . :south rdfs:label "South" . :oats rdfs:label "Oats" . :rye rdfs:label "Rye" .
:harvests a qb:DataSet ; rdfs:label "Harvests" .
""" + "".join(
    f":o{n} a qb:Observation ; qb:dataSet :harvests ; :region :{('north', 'south')[n % 2]} ; "
    f':crop :{("oats", "rye")[n // 2 % 2]} ; :tonnes {n} ; :day "{2000 + n}-08-01"^^xsd:date .\n'
    for n in range(20)
)
"""Tonnes add up to 40 and 50 in the north, of oats and of rye; and to 45 and 55 in the south."""
