"""Plumbing that knows nothing of RDF: errors, text, files and caches."""
