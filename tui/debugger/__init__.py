"""Stepping, changing, inspecting and comparing agent runs."""
