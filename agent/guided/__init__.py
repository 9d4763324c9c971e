"""Guided mode: actions are chosen under a JSON schema, and queries are decoded under a grammar."""
