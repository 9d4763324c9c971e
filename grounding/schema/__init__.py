"""What a graph holds: classes, their properties, and what those point to."""
