"""Saved sessions: their events, their files, and the history of queries."""
