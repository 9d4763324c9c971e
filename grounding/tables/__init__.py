"""A class as a table: a row for each instance, columns along paths, facets, and totals by group."""
