"""Explaining, from the data, why a query fails or finds nothing, and repairing it."""
