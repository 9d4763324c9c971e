"""Rewriting what only Blazegraph understands, such as Wikidata's label service, as plain SPARQL."""
