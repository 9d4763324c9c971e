"""Query results: their type, and how they are read and written."""
