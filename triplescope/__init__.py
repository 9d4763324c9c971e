"""The command line: parses arguments, calls the layers below, prints."""

__version__ = "0.1.0"
