"""What a curator asks of a graph: what is wrong with it, whether it fits its shapes, and what has changed."""
