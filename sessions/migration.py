"""Fills in the fields that the first release did not write, so that no other code reads a message's wording.

The texts here are those of that release. They stay as they are when today's messages change.
"""

import re

from msgspec.structs import replace

from triplescope.sessions.events import Event, RunCode, RunFinished, ToolCode, ToolFinished

_EMPTY_HEADLINES = ("0 ", "not found", "not used")
_BAD_CALL = re.compile(r"There is no tool named|needs the argument|not accepted", re.IGNORECASE)
_BEFORE_REPAIR = "This repair was run and gives"


def with_codes(event: Event) -> Event:
    """Adds to an old event the code that its wording implies. One that has a code is unchanged."""
    if isinstance(event, ToolFinished) and event.code is None:
        repair = event.text.partition(_BEFORE_REPAIR)[2].partition(":\n")[2]
        return replace(event, code=_tool_code(event), repair=repair)
    if isinstance(event, RunFinished) and event.status == "no_answer" and event.code is None:
        return replace(event, code=_run_code(event.reason))
    return event


def _tool_code(event: ToolFinished) -> ToolCode:
    if event.failed:
        return "bad_call" if event.refused or _BAD_CALL.search(event.text[:120]) else "error"
    return "empty" if event.fruitless or event.headline.startswith(_EMPTY_HEADLINES) else "ok"


def _run_code(reason: str) -> RunCode:
    if reason == "The run reached its limit of time.":
        return "time_limit"
    if "called no tool" in reason:
        return "no_tool_call"
    return "token_limit" if reason.endswith("tokens.") else "turn_limit"
