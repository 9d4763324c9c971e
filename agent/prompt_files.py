"""The prompts and the tools' descriptions: ours, with the user's files laid over them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace

from triplescope.agent.tools import registry
from triplescope.agent.tools.mcp_servers import is_mounted_name
from triplescope.grounding.common import tomlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import read_text
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.sessions.modes import Mode

FORMAT_VERSION = 1
MAX_BYTES = 200_000
TEXTS = {
    "system": "the system prompt in tools mode and guided mode",
    "form": "the rules and examples of form mode",
    "kind": "how form mode asks what kind of answer is wanted",
    "terms": "how form mode asks for the terms that an answer must account for",
    "pick": "how form mode asks for one of the lists around the named things",
    "sheet": "how form mode asks for SQL over one wide table",
    "filter": "how form mode asks for the tests that narrow that list",
    "summary": "how form mode asks for a way to rank or total that list",
    "sql": "how form mode asks for ordinary SQL",
    "check": "how form mode asks whether a candidate is the answer",
    "reword": "how form mode asks for the question in English",
    "translate": "how form mode asks for the question in the graph's own language",
    "no_tools": "the system prompt of the condition no_tools",
    "judge": "what the judge of an evaluation is told",
}
STEPS = ("kind", "terms", "pick", "sheet", "filter", "summary", "sql", "check", "reword", "translate")
TOOLS_FILE = "tools.toml"
_OURS = Path(__file__).parent / "default_prompts"
_NAME = re.compile(r"\w[\w .-]*")


class ToolWording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    description: str = ""
    parameters: dict[str, str] = {}


class Prompts(msgspec.Struct, frozen=True):
    system: str
    form: str
    kind: str
    terms: str
    pick: str
    sheet: str
    filter: str
    summary: str
    sql: str
    check: str
    reword: str
    translate: str
    no_tools: str
    judge: str
    tools: dict[str, ToolWording] = {}

    def for_mode(self, mode: Mode, text: str) -> "Prompts":
        return replace(self, form=text) if mode == Mode.FORM else replace(self, system=text)

    def worded(self, definitions: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """The tools' definitions, with the user's descriptions."""
        return [
            tool | {"function": _worded(tool["function"], wording)}
            if (wording := self.tools.get(tool["function"]["name"]))
            else tool
            for tool in definitions
        ]


def _worded(function: dict[str, Any], wording: ToolWording) -> dict[str, Any]:
    schema = function["parameters"]
    properties = {
        name: parameter | {"description": wording.parameters[name]}
        if name in wording.parameters
        else parameter
        for name, parameter in schema["properties"].items()
    }
    return function | {
        "description": wording.description or function["description"],
        "parameters": schema | {"properties": properties},
    }


def text_in(file: Path) -> str:
    if not (text := well_formed(read_text(file, max_bytes=MAX_BYTES, legacy_encoding="cp1252")).strip()):
        raise BadInput(f"{file} is empty. Write the prompt in it, or delete it to use the built-in one.")
    return text


DEFAULT = Prompts(**{name: text_in(_OURS / f"{name}.txt") for name in TEXTS}, tools={})


def load(folder: Path, base: Prompts = DEFAULT) -> Prompts:
    """Reads the prompt files in a folder. What the folder lacks is taken from `base`."""
    texts = {name: text_in(file) for name in TEXTS if (file := folder / f"{name}.txt").exists()}
    return replace(base, **texts, tools=base.tools | _tools_in(folder / TOOLS_FILE))


def _tools_in(file: Path) -> dict[str, ToolWording]:
    found = {}
    for name, table in tomlfile.read(file, FORMAT_VERSION).items():
        if name == "version":
            continue
        if name not in registry.TOOLS and not is_mounted_name(name):
            raise BadInput(
                f"In {file}, “{one_line(name, 60)}” is no tool. They are: {', '.join(registry.TOOLS)}."
            )
        try:
            found[name] = msgspec.convert(table, ToolWording)
        except ValueError as error:
            raise BadInput(
                f"In {file}, under [{name}]: {str(error).replace('$.', '')}. "
                "Write a table of description and parameters."
            ) from None
        if tool := registry.TOOLS.get(name):
            known = [parameter.name for parameter in tool.parameters]
            tomlfile.require_known(found[name].parameters, known, f"{file}, [{name}.parameters]")
    return found


def checked_name(name: str) -> str:
    """A prompt's or condition's name, or BadInput if it is not safe as a file name."""
    if not _NAME.fullmatch(name) or len(name) > 60:
        raise BadInput(f"“{one_line(name, 60)}” is not a name. Use up to 60 letters, digits, _ and -.")
    return name


def locate(name: str, folders: Sequence[Path]) -> Path:
    """A folder of prompt files, or one text file."""
    places = [folder / checked_name(name + end) for folder in folders for end in ("", ".txt")]
    found = (p for p in places if p.is_dir() or (p.suffix in (".txt", ".md") and p.is_file()))
    if (place := next(found, None)) is None:
        raise BadInput(
            f"There is no prompt “{name}”: no such folder or .txt file is in "
            f"{' or '.join(map(str, dict.fromkeys(folders)))}. `triplescope prompts --copy {name}` makes one."
        )
    return place


def default_files() -> dict[str, str]:
    """The built-in prompts by file name, for a user to edit."""
    tools = {
        name: {
            "description": tool.description,
            "parameters": {p.name: p.description for p in tool.parameters if p.is_listed},
        }
        for name, tool in registry.TOOLS.items()
    }
    tables = {name: {key: value for key, value in table.items() if value} for name, table in tools.items()}
    texts = {f"{name}.txt": f"{getattr(DEFAULT, name)}\n" for name in TEXTS}
    return texts | {TOOLS_FILE: tomli_w.dumps({"version": FORMAT_VERSION, **tables})}
