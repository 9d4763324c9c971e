"""SHACL validation. The `shacl` library runs the constraints that it gets right, and `core` the others."""
