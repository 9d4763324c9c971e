"""What a question needs to know of a graph, in few enough characters for a small model."""
