"""Oxigraph, made to compute as the SPARQL standard says."""
