"""The command line: options beside their handlers, and printing."""
