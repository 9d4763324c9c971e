"""The commands for federated benchmarks."""

from triplescope.grammars.options import Command

COMMANDS: dict[str, Command] = {}
