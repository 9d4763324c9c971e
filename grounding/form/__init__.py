"""The form: a query without joins that a small model fills in, and that code compiles to SPARQL."""
