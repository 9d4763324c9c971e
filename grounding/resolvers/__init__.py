"""Services that turn names into identifiers, described as data over one small client."""
