"""SPARQL endpoints and dumps over HTTP."""
