"""What a tool is, and how its arguments are checked."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from triplescope.agent.answers.review import Review
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line, some_of, well_formed
from triplescope.grounding.model.results import Result
from triplescope.sessions.events import Alternative, Candidate, SentBack, ToolCode

MAX_RESULT_CHARACTERS = 6_000


@dataclass(frozen=True)
class ToolResult:
    text: str
    """What the model is given."""
    headline: str
    """The same in a few words, for the transcript."""
    failed: bool = False
    sparql: str = ""
    other_source: str = ""
    """The catalog's source that has the query's unknown terms, if `text` names one."""
    result: Result | None = None
    ends_run: Literal["answered", "drafted", "cancelled"] | None = None
    fruitless: bool = False
    code: ToolCode = "ok"
    repair: str = ""
    """The doctor's repaired query, if `text` offers one."""
    statement: str = ""
    """The reason for giving up, the question to the user, or why the query found nothing."""
    options: tuple[str, ...] = ()
    """What the user is to choose from."""
    form: str = ""
    """The form that `sparql` was written from, if any."""
    warnings: tuple[str, ...] = ()
    """What is doubtful about the query."""
    sent_back: SentBack = ""
    readings: tuple[str, ...] = ()
    """The queries that `form` can stand for."""
    candidates: tuple[Candidate, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    review: Review = Review()  # noqa: RUF009  It is frozen.
    """Of a final query."""

    @classmethod
    def listing(cls, text: str, count: int, *noun: str) -> "ToolResult":
        """A result whose headline counts what was found."""
        return cls(text, counted(count, *noun), code="ok" if count else "empty")


class BadCall(BadInput):
    """The call is wrong in itself: an unknown tool, bad arguments, or an answer that cannot be accepted."""


class Parameter(NamedTuple):
    name: str
    description: str
    required: bool = True
    kind: Literal["string", "boolean", "array"] = "string"
    """An array holds strings."""
    aliases: tuple[str, ...] = ()
    is_listed: bool = True
    """One that is not is accepted, but costs the model no tokens."""

    def schema(self) -> dict[str, object]:
        schema: dict[str, object] = {"type": self.kind, "description": self.description}
        return schema | {"items": {"type": "string"}} if self.kind == "array" else schema

    def accept(self, value: object) -> str | bool | list[str]:
        items = (
            value if isinstance(value, list) else [json.dumps(value) if isinstance(value, dict) else value]
        )
        texts = [well_formed(str(item)) for item in items]
        if self.kind == "array":
            return texts
        text = " ".join(texts)
        return text.lower() == "true" if self.kind == "boolean" else text


DATABASE = Parameter(
    "database",
    "Its name or URL; by default the selected one",
    False,
    aliases=("dbname", "db", "endpoint", "endpoint_url", "endpoint_name", "source", "url"),
)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: tuple[Parameter, ...]
    handler: Callable[..., Awaitable[ToolResult]]
    """Takes the context, then the arguments by name."""
    max_characters: int = MAX_RESULT_CHARACTERS

    def definition(self) -> dict[str, Any]:
        schema = {
            "type": "object",
            "properties": {p.name: p.schema() for p in self.parameters if p.is_listed},
            "required": [p.name for p in self.parameters if p.required],
        }
        return {
            "type": "function",
            "function": {"name": self.name, "description": self.description, "parameters": schema},
        }

    def accept(self, given: Mapping[str, object]) -> dict[str, str | bool | list[str]]:
        """The handler's arguments. Small models mistype values, so that is forgiven."""
        takes = ", ".join(p.name for p in self.parameters if p.is_listed) or "none"
        known = {name for p in self.parameters for name in (p.name, *p.aliases)}
        accepted: dict[str, str | bool | list[str]] = {}
        for parameter in self.parameters:
            names = (parameter.name, *parameter.aliases)
            value = next((given[name] for name in names if given.get(name) not in (None, "")), None)
            if value is not None:
                accepted[parameter.name] = parameter.accept(value)
            elif parameter.required:
                raise BadCall(f"{self.name} needs the argument {parameter.name}. It takes: {takes}.")
        # To pass over one would answer another question than was asked.
        if unknown := [one_line(name, 40) for name in given if name not in known]:
            raise BadCall(f"{self.name} has no argument {some_of(unknown)}. It takes: {takes}.")
        return accepted
