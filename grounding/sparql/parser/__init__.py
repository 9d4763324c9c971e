"""A SPARQL parser that keeps spans, recovers from errors and knows what could come next."""
