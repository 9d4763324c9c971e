"""Reads RDF files as people save them, and builds their summary and search index."""
