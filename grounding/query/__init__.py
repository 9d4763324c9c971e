"""The query core: the graph as tables, and one compiler from a selection over them to SPARQL."""
