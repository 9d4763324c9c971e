"""The built-in model, which needs no server: its download, its conversion, and the process that runs it."""
