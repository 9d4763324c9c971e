"""What endpoints, dump servers and resolvers are told of who is asking."""

from dataclasses import dataclass

from triplescope.grounding.common.version import VERSION


@dataclass
class UserAgent:
    contact: str = ""
    """An email address or a URL, from the settings."""

    def __str__(self) -> str:
        return f"Triplescope/{VERSION} ({'; '.join(filter(None, ('SPARQL workbench', self.contact)))})"


USER_AGENT = UserAgent()
"""One for the process, as services count their limits by it."""
