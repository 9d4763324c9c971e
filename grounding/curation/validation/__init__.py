"""SHACL validation, by the `shacl` library."""
