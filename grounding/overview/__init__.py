"""What a graph is, at a glance."""
