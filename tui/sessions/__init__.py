"""Browsing, annotating and reporting on saved sessions."""
