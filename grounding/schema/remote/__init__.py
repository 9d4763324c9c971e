"""Summarising an endpoint by SPARQL, without ever depending on a full scan."""
