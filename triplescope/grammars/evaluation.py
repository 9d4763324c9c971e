"""The commands for evaluating agents."""

from triplescope.grammars.options import Command

COMMANDS: dict[str, Command] = {}
