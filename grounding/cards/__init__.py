"""Source cards: short documents about a graph, in TogoMCP's MIE format, that check themselves."""
