"""The events of a session. This is a released file format: see docs/sessions.md before changing it."""

# Callers write `ev.Name`, whichever module an event is in.
from triplescope.sessions.events.base import *  # noqa: F403
from triplescope.sessions.events.base import Event as Event
from triplescope.sessions.events.forms import *  # noqa: F403
from triplescope.sessions.events.runs import *  # noqa: F403
from triplescope.sessions.events.runs import RunEvent as RunEvent
from triplescope.sessions.events.workbench import *  # noqa: F403

EVENT_TYPES: dict[str, type[Event]] = {
    kind.__struct_config__.tag: kind
    for kind in (*Event.__subclasses__(), *RunEvent.__subclasses__())
    if isinstance(kind.__struct_config__.tag, str) and kind is not RunEvent
}
