"""A recursive-descent parser for SPARQL 1.1, in layers: tokens, terms, expressions, patterns, queries."""
