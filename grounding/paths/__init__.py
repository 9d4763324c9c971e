"""Following links: a node's neighbours, the use of a property, routes between nodes."""
