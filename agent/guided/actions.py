"""Choosing the next action under a JSON schema."""

import json
from typing import Any

from agent import rules
from agent.model.arguments import parse_arguments
from agent.state import RunState
from agent.tools import registry
from agent.tools.querying import QUERY_TOOLS
from sessions.events import ToolCall

WRITE_QUERY = "execute_query"
_MAX_TEXT = 200


def _last_query(state: RunState) -> str:
    return next((end.sparql for _, end in reversed(state.finished_calls) if end.sparql), "")


def _choices(state: RunState) -> dict[str, tuple[str, list[str]]]:
    """Each action's description and arguments. A query is none: it is written under the grammar."""
    choices = {} if rules.must_explore(state) else {WRITE_QUERY: ("Write another query.", list[str]())}
    if _last_query(state):
        choices = {"answer": ("The last query answers the question.", ["answer"])} | choices
    # A session from another version may name a tool that this one lacks.
    for tool in filter(None, map(registry.TOOLS.get, (*rules.explorers(state), "cancel"))):
        choices[tool.name] = (
            tool.description,
            [p.name for p in tool.parameters if p.is_listed and p.kind == "string"][:2],
        )
    return choices


def instruction(state: RunState) -> str:
    lines = (f"{name}({', '.join(arguments)}): {text}" for name, (text, arguments) in _choices(state).items())
    return "\n".join(['Choose one action, as JSON: {"action": NAME, …its arguments}.', *lines])


def constraint(state: RunState) -> dict[str, object]:
    def branch(name: str, arguments: list[str]) -> dict[str, Any]:
        properties = {"action": {"type": "string", "enum": [name]}} | {
            argument: {"type": "string", "maxLength": _MAX_TEXT} for argument in arguments
        }
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    schema = {"anyOf": [branch(name, arguments) for name, (_, arguments) in _choices(state).items()]}
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "action", "schema": schema}}}


def chosen(state: RunState, content: str) -> tuple[list[ToolCall], bool]:
    """The call, or that a query is to be written first; neither if the reply is no action."""
    given = parse_arguments(content[max(content.find("{"), 0) :]) or {}
    name = given.pop("action", None)
    if name in QUERY_TOOLS and "query" not in given:
        return [], True
    if name == "answer":
        given.setdefault("sparql", _last_query(state))
    return [ToolCall("", name, json.dumps(given))] if isinstance(name, str) else [], False
