"""Finding classes, properties and entities by name."""
