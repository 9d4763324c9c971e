schema_info:
  title: Seed library
  description: |
    Seeds that an invented library lends,
    and who grew them.
  keywords: [seed, garden]
  endpoint: http://seeds.example/sparql
  graphs: [http://seeds.example/graph, http://seeds.example/growers]
  version: {mie_version: "2.1"}
critical_warnings: |
  - TAGS: Names are in English,
    and tagged so.
  - YEARS: They are text.
shape_expressions: |
  <Seed> { s:name rdf:langString }
sparql_query_examples:
  - title: Every seed
    description: Start here.
    question: Which seeds are there?
    complexity: basic
    sparql: SELECT ?seed { ?seed a <http://seeds.example/Seed> }
cross_database_queries:
  shared_endpoint: garden
  examples:
    - title: With their growers
      sparql: SELECT * { GRAPH ?g { ?grower <http://seeds.example/grew> ?seed } }
data_statistics: {total_seeds: 12, verified_date: "2026-01-05"}
anti_patterns:
  - title: A plain name
    problem: It finds nothing.
    wrong_sparql: '?seed s:name "Kale"'
    correct_sparql: '?seed s:name "Kale"@en'
shelf: B4
