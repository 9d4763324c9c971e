"""The command line: parses arguments, calls the layers below, prints."""

from grounding.version import VERSION

__version__ = VERSION
