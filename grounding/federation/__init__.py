"""Several sources as one graph: fetch the triples that a query can use, and let Oxigraph evaluate it."""
