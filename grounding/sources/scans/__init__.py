"""Answers the simpler of our own queries from a graph's columnar form, so that they need no store."""
