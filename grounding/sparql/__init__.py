"""SPARQL as text: lexing, the read-only guard and prefix declarations. Nothing here evaluates a query."""
