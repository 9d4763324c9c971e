"""All that knows RDF: sources, SPARQL text, results, schema, search and paths."""
