mie_spec: 3
database: card-1
discovery:
  title: card-1
  description: A graph of 6 triples about seeds (2).
  keywords: [seed, year, label]
  categories: []
sources:
  - location: card-1.ttl
base_uri: http://seeds.example/
graphs:
  primary: null
  note: It has no named graph, so write no GRAPH or FROM.
prefixes:
  rdf: http://www.w3.org/1999/02/22-rdf-syntax-ns#
  rdfs: http://www.w3.org/2000/01/rdf-schema#
  s: http://seeds.example/
  xsd: http://www.w3.org/2001/XMLSchema#
entity_counts:
  triples: 6
  s:Seed: 2
counted:
  date: '2026-12-25'
  basis: exact
global_gotchas:
  - id: language_tags
    say: The text of rdfs:label has a language tag. Write "Kale"@en, not "Kale", or compare with STR().
    terms: ['rdfs:label']
    wrong: |
      PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
      PREFIX s: <http://seeds.example/>
      SELECT ?s WHERE {
        ?s a s:Seed .
        ?s rdfs:label "Kale" .
      }
      LIMIT 20
    right: |
      PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
      PREFIX s: <http://seeds.example/>
      SELECT ?s WHERE {
        ?s a s:Seed .
        ?s rdfs:label "Kale"@en .
      }
      LIMIT 20
  - id: numbers_as_text
    say: The numbers of s:year are stored as text. Cast with xsd:decimal(?value) to compare, sort or add them.
    terms: ['s:year']
    wrong: |
      PREFIX s: <http://seeds.example/>
      SELECT ?s WHERE {
        ?s a s:Seed .
        ?s s:year ?value .
        FILTER(?value >= 2025)
      }
      LIMIT 20
    right: |
      PREFIX s: <http://seeds.example/>
      PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
      SELECT ?s WHERE {
        ?s a s:Seed .
        ?s s:year ?value .
        FILTER(xsd:decimal(?value) >= 2025)
      }
      LIMIT 20
examples:
  - id: list_instances
    intent: list a class
    question: Which seeds are there, and what are they called?
    complexity: basic
    sparql: |
      PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
      PREFIX s: <http://seeds.example/>
      SELECT ?seed ?seedName WHERE {
        ?seed a s:Seed .
        ?seed rdfs:label ?seedName .
      }
      LIMIT 20
    verified:
      date: '2026-12-25'
      result_rows: 2
    teaches: Start from the class.
  - id: count_instances
    intent: count a class
    question: How many seeds are there?
    complexity: basic
    sparql: |
      PREFIX s: <http://seeds.example/>
      SELECT (COUNT(DISTINCT ?seed) AS ?count) WHERE {
        ?seed a s:Seed .
      }
    verified:
      date: '2026-12-25'
      result_rows: 1
      count: 2
    teaches: Count DISTINCT instances, not rows.
  - id: describe_one
    intent: see one entity
    question: What is known about the seed “Kale”?
    complexity: basic
    sparql: |
      PREFIX s: <http://seeds.example/>
      SELECT ?property ?value WHERE {
        s:kale ?property ?value .
      }
      LIMIT 100
    verified:
      date: '2026-12-25'
      result_rows: 3
    teaches: One entity shows how the others look.
  - id: find_by_name
    intent: look up a name
    question: Which seed is called “Kale”?
    complexity: basic
    sparql: |
      PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
      PREFIX s: <http://seeds.example/>
      SELECT ?seed WHERE {
        ?seed rdfs:label "Kale"@en .
        ?seed a s:Seed .
      }
      LIMIT 20
    verified:
      date: '2026-12-25'
      result_rows: 1
    teaches: A name matches only as it is stored.
  - id: some_triples
    intent: some triples
    question: What do the triples look like?
    complexity: basic
    sparql: |
      SELECT * WHERE {
        ?subject ?property ?value .
      }
      LIMIT 20
    verified:
      date: '2026-12-25'
      result_rows: 6
    teaches: This works on any graph.
  - id: search_text
    intent: search in names
    question: Which seeds have “kale” in their name?
    complexity: intermediate
    sparql: |
      PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
      PREFIX s: <http://seeds.example/>
      SELECT ?seed ?seedName WHERE {
        ?seed a s:Seed .
        ?seed rdfs:label ?seedName .
        FILTER(CONTAINS(LCASE(STR(?seedName)), "kale"))
      }
      LIMIT 20
    verified:
      date: '2026-12-25'
      result_rows: 1
    teaches: Search text within one class.
  - id: count_properties
    intent: count properties
    question: Which properties are used most?
    complexity: aggregation
    sparql: |
      SELECT ?property (COUNT(*) AS ?count) WHERE {
        ?subject ?property ?value .
      }
      GROUP BY ?property
      ORDER BY DESC(?count)
      LIMIT 20
    verified:
      date: '2026-12-25'
      result_rows: 3
    teaches: This works on any graph.
  - id: most_per_subject
    intent: most per subject
    question: What is the most values that one subject has for each property?
    complexity: advanced
    sparql: |
      SELECT ?property (MAX(?count) AS ?most) WHERE {
        { SELECT ?property (COUNT(*) AS ?count) WHERE { ?subject ?property ?value . } GROUP BY ?subject ?property }
      }
      GROUP BY ?property
      LIMIT 20
    verified:
      date: '2026-12-25'
      result_rows: 3
    teaches: This works on any graph.
shapes:
  s:Seed:
    s:year: xsd:string; 100%; 2 triples; such as “2024”
    rdfs:label: rdf:langString; 100%; 2 triples; @en; such as “Kale”
sample_triples:
  - |
    s:kale a s:Seed ;
      s:year "2024" ;
      rdfs:label "Kale"@en .
id_join_map:
  stable_anchor: s:Seed = http://seeds.example/{…}
notes:
  s:year: [The year of harvest.]
made:
  version: 1
  by: triplescope 0.1.0
  parts:
    database: xec506c8
    discovery/title: xec506c8
    discovery/description: xc101a92
    discovery/keywords: xf221a06
    discovery/categories: x2925a7b
    base_uri: x22bace0
    graphs/primary: x6608785
    graphs/note: xcec56d6
    global_gotchas/language_tags: x9a8168e
    global_gotchas/numbers_as_text: xc7ceee4
    examples/list_instances: x3551c07
    examples/count_instances: x9b1c48d
    examples/describe_one: xb926952
    examples/find_by_name: x2e18ad5
    examples/some_triples: x3de3dd2
    examples/search_text: x8dc16f2
    examples/count_properties: xd46982f
    examples/most_per_subject: x93fb0cb
    sample_triples: xdc8d688
    id_join_map/stable_anchor: x6d3a4ad
