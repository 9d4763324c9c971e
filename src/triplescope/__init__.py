"""A workbench for RDF graphs that nobody documented."""

from triplescope.grounding.common.version import VERSION

__version__ = VERSION
