"""The `Source` interface, and its two single kinds: local files and SPARQL endpoints."""
