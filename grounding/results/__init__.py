"""Reads, writes, sorts and compares query results."""
