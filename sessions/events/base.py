"""What all events share, and the first line of a session.

A `Payload` is the JSON form of a grounding value (a result, a summary, a node), which this package
carries without knowing RDF.
"""

from typing import Any, TypeVar

import msgspec

FORMAT = "triplescope-session"
VERSION = 1

Payload = dict[str, Any]
T = TypeVar("T")


def to_payload(value: msgspec.Struct) -> Payload:
    payload: Payload = msgspec.json.decode(msgspec.json.encode(value, enc_hook=dict))
    return payload


def from_payload(payload: Payload, kind: type[T]) -> T:
    """Raises ValueError if the payload does not have that shape."""
    return msgspec.convert(payload, kind)


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    at: float = 0.0
    """Seconds since 1970, set when the event is written."""


class Header(Event, frozen=True, tag="session"):
    format: str
    version: int
    app: str
    origin: str
    """What wrote it: `workbench`, `ask` or `mcp`."""
    note: str = ""


class SourceInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    kind: str
    location: str
    """Without secrets, so not enough to connect with."""
    description: str = ""
    graphs: tuple[str, ...] = ()
