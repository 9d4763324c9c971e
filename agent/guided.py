"""Guided mode, for small models: an action is chosen under a JSON schema, and a query under a grammar.

The grammar is in GBNF, which xgrammar and llama.cpp both read, and its only IRIs are those that the model
was shown. Repeats are bounded, so that a model which loops comes to an end. IRI() and SERVICE are left out,
and so are PREFIX lines: they declare themselves, and a small model would spend its tokens on them.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

from triplescope.agent import guardrails
from triplescope.agent.llm.protocol import grammar_constraint, json_constraint, object_schema, parse_arguments
from triplescope.agent.runs import RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri, is_writable_iri
from triplescope.grounding.model.vocabulary import RDF_TYPE, RDFS, XSD
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.parser import FUNCTIONS, parse
from triplescope.grounding.sparql.tree import Edit, Select, edited, group_keys
from triplescope.sessions.events import ModelReplied, ToolCall, is_by_user

DATATYPES = tuple(
    XSD + name
    for name in (
        "string",
        "integer",
        "int",
        "decimal",
        "double",
        "float",
        "boolean",
        "date",
        "dateTime",
        "gYear",
    )
)
_MIXED_CASE = {
    "ISIRI": "isIRI",
    "ISBLANK": "isBlank",
    "ISLITERAL": "isLiteral",
    "ISNUMERIC": "isNumeric",
    "LANGMATCHES": "langMatches",
}
_LEFT_OUT = frozenset(
    {"IRI", "URI", "BNODE", "BOUND", "UUID", "STRUUID", "RAND", "MD5", "SHA1", "SHA256", "SHA384", "SHA512"}
)

# A word in capitals is a keyword. `s` is white space, and `o` optional white space. A rule with % in its name
# is written twice: for expressions in patterns, and for those that may hold aggregates.
_RULES = r"""
root ::= select | ASK (s WHERE)? o group
s ::= " " | "\n" " "{0,16}
o ::= s?
select ::= SELECT (s DISTINCT)? ((o "*" | item{1,12}) where (o order)? | gitem{1,12} where (o grouping)? (s having)? (s gorder)?) slice?
item ::= o var | o "(" o expr s AS s var o ")"
gitem ::= o var | o "(" o gexpr s AS s var o ")"
where ::= (s WHERE)? o group
grouping ::= GROUP s BY (s var){1,8}
having ::= HAVING o "(" o gexpr o ")"
%order ::= ORDER s BY (s (var | (ASC | DESC)? o "(" o %expr o ")" | %call)){1,4}
slice ::= s LIMIT s count (s OFFSET s count)? | s OFFSET s count (s LIMIT s count)?
count ::= [0-9]{1,7}
group ::= "{" o ((element o){0,24} (triples o)? | select o) "}"
element ::= triples (s "." | "." s) | (triples s)? block (o ".")?
block ::= group (o UNION o group){0,6} | (OPTIONAL | MINUS) o group | GRAPH s (var | node) o group | filter | bind | values
filter ::= FILTER (o "(" o expr o ")" | s call | s exists)
bind ::= BIND o "(" o expr s AS s var o ")"
values ::= VALUES s var o "{" o (constant s){0,20} constant o "}"
triples ::= (var | node | "[]") s properties
properties ::= verb s objects (o ";" o verb s objects){0,12}
objects ::= object (o "," o object){0,6}
object ::= var | constant | "[]" | "[" o verb s objects o "]"
verb ::= var | path
path ::= step (o ("/" | "|") o step){0,5}
step ::= ("^" | "!")? link ("*" | "+" | "?")? | "^"? "(" path ")" ("*" | "+" | "?")?
link ::= "a" | property
var ::= "?" [a-zA-Z_] [a-zA-Z0-9_]{0,47}
constant ::= node | string ("@" [a-z]{2,3} | "^^" datatype)? | number | "true" | "false"
number ::= "-"? [0-9]{1,12} ("." [0-9]{1,8})?
string ::= "\"" ([^"\\\n\r] | "\\" ["\\nt]){0,100} "\"" | "'" [^'\\\n\r]{0,100} "'"
exists ::= (NOT s)? EXISTS o group
%expr ::= %test (o ("&&" | "||") o %test){0,8}
%test ::= %sum (s ("=" | "!=" | "<" | ">" | "<=" | ">=") s %sum | s (NOT s)? IN o "(" o %sum (o "," o %sum){0,20} o ")")?
%sum ::= %unary (o ("*" | "/") o %unary | s ("+" | "-") s %unary){0,6}
%unary ::= "!"? (var | constant | "(" o %expr o ")" | %call | exists)
%function ::= BOUND o "(" var ")" | NOW "()" | (takes1 | datatype) o "(" o %expr o ")" | takes2 o "(" o %expr %more o ")" | takes3 o "(" o %expr %more %more o ")"
%more ::= o "," o %expr
call ::= function
gcall ::= gfunction | aggregate
aggregate ::= COUNT o "(" o "*" o ")" | (COUNT | SUM | AVG | MIN | MAX | SAMPLE) o "(" o (DISTINCT s)? expr o ")" | concat
concat ::= GROUP_CONCAT o "(" o (DISTINCT s)? expr (o ";" o SEPARATOR o "=" o string)? o ")"
"""


def grammar_for(properties: Iterable[str], nodes: Iterable[str], prefixes: Prefixes) -> str:
    """A SPARQL grammar limited to these IRIs, in full or prefixed. `nodes` are classes and entities."""

    def spellings(iris: Iterable[str], otherwise: str) -> str:
        forms = [
            form
            for value in sorted(set(iris))
            if is_writable_iri(value)
            for form in (prefixes.write(iri(value)), f"<{value}>")
        ]
        return " | ".join(map(_literal, dict.fromkeys(forms))) or otherwise

    rules = [
        _with_keywords(line.replace("%", mark))
        for line in _RULES.strip().splitlines()
        for mark in (("", "g") if line[0] == "%" else ("",))
    ]
    for count in (1, 2, 3):
        names = (
            name
            for name, (fewest, most) in FUNCTIONS.items()
            if fewest <= count <= most and name not in _LEFT_OUT
        )
        rules.append(f"takes{count} ::= {' | '.join(map(_keyword, names))}")
    rules += [
        f"property ::= {spellings(properties, _literal('a'))}",
        f"node ::= {spellings(nodes, 'datatype')}",
        f"datatype ::= {spellings(DATATYPES, '')}",
    ]
    return "\n".join([*rules, ""])


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _keyword(word: str) -> str:
    forms = dict.fromkeys(
        [word, word.lower(), word.title(), *([_MIXED_CASE[word]] if word in _MIXED_CASE else [])]
    )
    return f"({' | '.join(map(_literal, forms))})"


def _with_keywords(rule: str) -> str:
    return re.sub(r"(?<![\w\[-])[A-Z_]{2,}(?![\w\]-])", lambda word: _keyword(word[0]), rule)


INSTRUCTION = "Write the SPARQL query, and nothing else."
MAX_IRIS = 400
# In the order in which they are tried on a server that does not say what it is.
GRAMMAR_FORMS = ("structured_outputs", "grammar", "none")
_NAME = re.compile(r"<[^\s<>]+>|[\w-]*:[\w%-]+")
_REPAIR_ROUNDS = 40


def seen_iris(state: RunState, graph: Graph) -> list[str]:
    """The IRIs that the model has been shown and that the graph has, the latest first."""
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
    typed = (said.text for said in state.history if is_by_user(said) and not isinstance(said, ModelReplied))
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
    return grammar_constraint(state.grammar_form, grammar)


def breaks_grammar(text: str, state: RunState, graph: Graph, *, is_cut: bool) -> bool:
    if is_cut:
        return not re.match(r"(?i)\s*(SELECT|ASK|\Z)", text)
    parsed = parse(text, graph.prefixes.namespaces)
    if parsed.query is None or any(error.code not in ("grouping", "scope") for error in parsed.errors):
        return True
    allowed = {*seen_iris(state, graph), *DATATYPES, ""}
    return any(node.iri not in allowed for node in parsed.query.walk())


def within_scope_rules(text: str) -> str:
    """Mends a query's grouping and reused variables, which a grammar cannot prevent."""
    for _ in range(_REPAIR_ROUNDS):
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
_TEXT = {"type": "string", "maxLength": 200}
_NOT_TEXT = ("integer", "number", "boolean", "array", "object")


def _last_query(state: RunState) -> str:
    return next((end.sparql for _, end in reversed(state.finished_calls) if end.sparql), "")


def _actions(state: RunState) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each action's description and arguments. A query is none: it is written under the grammar."""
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
