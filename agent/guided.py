"""Guided mode, for a model that cannot call tools: it chooses each action under a JSON schema."""

import json
from typing import Any

from triplescope.agent import guardrails
from triplescope.agent.llm.protocol import json_constraint, object_schema, parse_arguments
from triplescope.agent.runs import RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.sessions.events import ToolCall

INSTRUCTION = "Write the SPARQL query, and nothing else."
WRITE_QUERY = "execute_query"
_TEXT = {"type": "string", "maxLength": 200}
_NOT_TEXT = ("integer", "number", "boolean", "array", "object")


def _last_query(state: RunState) -> str:
    return next((end.sparql for _, end in reversed(state.finished_calls) if end.sparql), "")


def _actions(state: RunState) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each action's description and arguments. A query is asked for by itself, as JSON would garble it."""
    choices: dict[str, tuple[str, dict[str, Any]]] = {}
    if _last_query(state):
        choices["answer"] = "The last query answers the question.", {"answer": _TEXT}
    if not guardrails.must_explore(state):
        choices[WRITE_QUERY] = "Write another query.", {}
    functions = {tool["function"]["name"]: tool["function"] for tool in state.started.tools}
    for name in (*guardrails.explorers(state), "cancel"):
        is_mounted = name in state.started.mounted
        # A session from another version may name a tool that this one lacks.
        if name in functions and (is_mounted or name in registry.TOOLS):
            schema = functions[name].get("parameters", {})
            kinds = {key: parameter.get("type") for key, parameter in schema.get("properties", {}).items()}
            taken = [key for key, kind in kinds.items() if kind == "string"][:2]
            taken += (key for key in kinds if is_mounted and key in (schema.get("required") or ()))
            arguments = {key: {"type": kinds[key]} if kinds[key] in _NOT_TEXT else _TEXT for key in taken}
            choices[name] = functions[name].get("description", ""), arguments
    return choices


def action_instruction(state: RunState) -> str:
    lines = (f"{name}({', '.join(arguments)}): {text}" for name, (text, arguments) in _actions(state).items())
    return "\n".join(['Choose one action, as JSON: {"action": NAME, …its arguments}.', *lines])


def action_constraint(state: RunState) -> dict[str, object]:
    branches = [
        object_schema({"action": {"type": "string", "enum": [name]}} | arguments)
        for name, (_, arguments) in _actions(state).items()
    ]
    return json_constraint("action", {"anyOf": branches})


def chosen_action(state: RunState, content: str) -> tuple[list[ToolCall], bool]:
    """The call, or that a query is to be written first; neither if the reply is no action."""
    given = parse_arguments(content[max(content.find("{"), 0) :]) or {}
    name = given.pop("action", None)
    if name in QUERY_TOOLS and "query" not in given:
        return [], True
    if name == "answer":
        given.setdefault("sparql", _last_query(state))
    return [ToolCall("", name, json.dumps(given))] if isinstance(name, str) else [], False
