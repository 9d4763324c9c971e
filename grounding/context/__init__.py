"""The brief: what a model is told about a graph before it answers a question."""
