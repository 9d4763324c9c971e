"""Asking for a query under the grammar, and checking that the server kept to it."""

import json
import re
from typing import Any

from triplescope.agent import guardrails
from triplescope.agent.guided.grammar import DATATYPES, grammar_for
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.state import RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.vocabulary import RDF_TYPE, RDFS
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.parser.queries import parse
from triplescope.grounding.sparql.scope import group_keys
from triplescope.grounding.sparql.tree import Edit, Select, edited
from triplescope.sessions.events import ModelReplied, ToolCall, is_by_user

INSTRUCTION = "Write the SPARQL query, and nothing else."
MAX_IRIS = 400
# In the order in which they are tried on a server that does not say what it is.
GRAMMAR_FORMS = ("structured_outputs", "grammar", "none")
_NAME = re.compile(r"<[^\s<>]+>|[\w-]*:[\w%-]+")
_MENDING_ROUNDS = 40


def seen_iris(state: RunState, graph: Graph) -> list[str]:
    """Those that the model has been shown and that are known to be real; the latest first."""
    summary = graph.summary
    real = {
        entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)
    } | state.returned_iris
    shown = (
        graph.prefixes.expand(name)
        for _, end in reversed(state.finished_calls)
        for name in _NAME.findall(end.text)
    )
    earlier = (
        node.iri
        for turn in state.started.conversation
        if (query := parse(turn.sparql).query)
        for node in query.walk()
    )
    given = [*state.started.pinned, *(state.briefed.iris if state.briefed else ()), *filter(None, earlier)]
    typed = (said.text for said in state.said if is_by_user(said) and not isinstance(said, ModelReplied))
    given += (iri for text in typed for name in _NAME.findall(text) if (iri := graph.prefixes.expand(name)))
    standard = [
        RDF_TYPE,
        *(iri for iri in (RDFS + "label", RDFS + "subClassOf", *summary.typing) if iri in real),
    ]
    return list(dict.fromkeys([*standard, *given, *(iri for iri in shown if iri and iri in real)]))[:MAX_IRIS]


def query_constraint(state: RunState, graph: Graph) -> dict[str, object]:
    seen, properties = seen_iris(state, graph), {RDF_TYPE, *(entry.iri for entry in graph.summary.properties)}
    nodes = (iri for iri in seen if iri not in properties and iri not in DATATYPES)
    grammar = grammar_for((iri for iri in seen if iri in properties), nodes, graph.prefixes)
    forms: dict[str, dict[str, object]] = {
        "structured_outputs": {"structured_outputs": {"grammar": grammar}},
        "grammar": {"grammar": grammar},
    }
    return forms.get(state.grammar_form, {})


def breaks_grammar(text: str, state: RunState, graph: Graph, *, is_cut: bool) -> bool:
    if is_cut:
        return not re.match(r"(?i)\s*(SELECT|ASK|\Z)", text)
    parsed = parse(text, graph.prefixes.namespaces)
    if parsed.query is None or any(error.code not in ("grouping", "scope") for error in parsed.errors):
        return True
    allowed = {*seen_iris(state, graph), *DATATYPES, ""}
    return any(node.iri not in allowed for node in parsed.query.walk())


def within_scope_rules(text: str) -> str:
    """No grammar can state which variables are grouped or taken, so those faults are mended here."""
    for _ in range(_MENDING_ROUNDS):
        parsed = parse(text)
        error = next((error for error in parsed.errors if error.code in ("grouping", "scope")), None)
        if error is None or parsed.query is None:
            break
        name = text[error.start : error.end]
        query = [n for n in parsed.query.walk() if isinstance(n, Select) and n.start <= error.start < n.end][
            -1
        ]
        if error.code == "scope":
            taken = {token.text for token in code_tokens(text)}
            edit = Edit(
                error.start,
                error.end,
                next(f"{name}{n}" for n in range(2, len(taken) + 3) if f"{name}{n}" not in taken),
            )
        elif not name.startswith("?") or query.where is None:
            break
        elif group_keys(query):
            edit = Edit(query.group_by[-1].end, query.group_by[-1].end, f" {name}")
        else:
            edit = Edit(query.where.end, query.where.end, f"\nGROUP BY {name} ")
        text = edited(text, [edit])
    return text


WRITE_QUERY = "execute_query"
_MAX_TEXT = 200


def _last_query(state: RunState) -> str:
    return next((end.sparql for _, end in reversed(state.finished_calls) if end.sparql), "")


def _choices(state: RunState) -> dict[str, tuple[str, list[str]]]:
    """Each action's description and arguments. A query is none: it is written under the grammar."""
    choices = {} if guardrails.must_explore(state) else {WRITE_QUERY: ("Write another query.", list[str]())}
    if _last_query(state):
        choices = {"answer": ("The last query answers the question.", ["answer"])} | choices
    # A session from another version may name a tool that this one lacks.
    for tool in filter(None, map(registry.TOOLS.get, (*guardrails.explorers(state), "cancel"))):
        choices[tool.name] = (
            tool.description,
            [p.name for p in tool.parameters if p.is_listed and p.kind == "string"][:2],
        )
    return choices


def action_instruction(state: RunState) -> str:
    lines = (f"{name}({', '.join(arguments)}): {text}" for name, (text, arguments) in _choices(state).items())
    return "\n".join(['Choose one action, as JSON: {"action": NAME, …its arguments}.', *lines])


def action_constraint(state: RunState) -> dict[str, object]:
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


def chosen_action(state: RunState, content: str) -> tuple[list[ToolCall], bool]:
    """The call, or that a query is to be written first; neither if the reply is no action."""
    given = parse_arguments(content[max(content.find("{"), 0) :]) or {}
    name = given.pop("action", None)
    if name in QUERY_TOOLS and "query" not in given:
        return [], True
    if name == "answer":
        given.setdefault("sparql", _last_query(state))
    return [ToolCall("", name, json.dumps(given))] if isinstance(name, str) else [], False
