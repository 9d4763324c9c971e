"""Reviewing resources that may be one thing."""
