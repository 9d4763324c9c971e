"""Conditions: named variants of the agent's settings, which an evaluation compares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from triplescope.agent import prompt_files
from triplescope.agent.llm.protocol import ModelSettings
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.mcp_servers import is_mounted_name
from triplescope.grounding.common import tomlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions.events import RunStarted, SourceInfo
from triplescope.sessions.modes import Mode

FORMAT_VERSION = 1
PRESETS = Path(__file__).parent / "presets"
DEFAULT = "default"
NO_TOOLS = "no_tools"
# A condition may come from anyone, so it cannot choose the server that a key is sent to, or start a program.
_MODEL_KEYS = (
    *("name", "mode", "max_turns", "max_tokens", "max_total_tokens", "max_seconds"),
    *("temperature", "top_p", "seed"),
)
_AGENT_KEYS = ("toolsets", "brief", "doctor", "cards", "instruction")
S = TypeVar("S", ModelSettings, AgentSettings)


class Condition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Changes to the agent's settings, as a condition file states them."""

    version: int = FORMAT_VERSION
    name: str = ""
    description: str = ""
    model: dict[str, Any] = {}
    agent: dict[str, Any] = {}
    without: tuple[str, ...] = ()
    """Tools to take away."""
    tools: bool = True
    grammar: bool = True
    embeddings: bool = True
    federation: bool = True
    """If not, a query goes to the first source, unless the model names another."""
    endpoints: Literal["", "addresses", "descriptions"] = ""
    """What the prompt says of the sources."""
    prompt: str = ""
    """The name of a folder of prompt files, or of one text file. Once loaded, its path."""
    profile: str = ""
    """One of the user's own, so that a condition still cannot choose a server."""

    def model_settings(self, base: ModelSettings) -> ModelSettings:
        return _overlaid(base, self.model)

    def agent_settings(self, base: AgentSettings) -> AgentSettings:
        """Mounted tools are left out of its toolsets, as the registry does not know them."""
        agent = _overlaid(base, self.agent)
        return replace(agent, toolsets=tuple(name for name in agent.toolsets if not is_mounted_name(name)))

    def applied_to(
        self, started: RunStarted, context: Context, base: AgentSettings, sources: Sequence[SourceInfo]
    ) -> RunStarted:
        """A run that was planned with `agent_settings`, with the rest of the condition's changes."""
        started = replace(
            started,
            condition=self.name,
            profile=self.profile,
            with_cards=self.agent.get("cards", context.with_cards),
            with_embeddings=self.embeddings,
        )
        if "toolsets" in self.agent:  # The user's resolvers and outside servers would bring further tools.
            agent = self.agent_settings(base)
            named = registry.definitions(registry.names_in(agent.toolsets))
            named += (t.definition for t in context.services.mounted if t.name in self.agent["toolsets"])
            started = replace(started, tools=named, instruction=agent.instruction)
        return self._varied(started, sources)

    @property
    def prompt_text(self) -> str:
        """The prompt, if it is a single file. It serves whichever mode the run starts in."""
        return prompt_files.text_in(Path(self.prompt)) if Path(self.prompt).is_file() else ""

    def _varied(self, started: RunStarted, sources: Sequence[SourceInfo]) -> RunStarted:
        if not self.tools:
            return replace(
                started,
                mode=Mode.TOOLS,
                why_mode="with none",
                prompt=prompt_files.DEFAULT.no_tools,
                tools=[],
                with_brief=False,
            )
        # The form needs its brief and one graph, and offers the model no tools to vary.
        is_about_tools = self.without or self.endpoints or "toolsets" in self.agent or not self.federation
        if started.mode == Mode.FORM and (
            not self.agent.get("brief", True) or (is_about_tools and started.may_switch)
        ):
            started = replace(started, mode=Mode.GUIDED, form_prompt="")
        ours = registry.names_in([name for name in self.without if not is_mounted_name(name)])
        taken = {*ours, *self.without} - set(registry.ALWAYS)
        return replace(
            started,
            tools=[tool for tool in started.tools if tool["function"]["name"] not in taken],
            # Guided mode would take the brief whatever the settings say.
            with_brief=self.agent.get("brief", started.with_brief),
            grammar_form=started.grammar_form if self.grammar else "none",
            instruction="\n".join(filter(None, (started.instruction, self._about(sources)))),
        )

    def _about(self, sources: Sequence[SourceInfo]) -> str:
        if not self.endpoints:
            return ""
        lines = [
            "The data is spread over these endpoints. Name one as `database`, or join them with SERVICE:"
        ]
        for source in sources:
            address = f"<{source.location}>" if source.kind == "endpoint" else source.name
            told = source.description if self.endpoints == "descriptions" else ""
            lines.append(f"{address} {one_line(told, 300)}".rstrip())
        return "\n".join(lines)


def _overlaid(base: S, changes: dict[str, Any]) -> S:
    return msgspec.convert(asdict(base) | changes, type(base))


def available(folder: Path) -> dict[str, Path]:
    """The conditions' files by name. The user's, in `folder`, override the presets."""
    return {file.stem: file for place in (PRESETS, folder) for file in sorted(place.glob("*.toml"))}


def load(name: str, folder: Path) -> Condition:
    """Reads a condition, given its name or its file."""
    known = available(folder)
    path = known.get(name) or known.get(name.lower().replace("-", "_")) or Path(name)
    if not path.is_file():
        raise BadInput(
            f"There is no condition “{one_line(name, 80)}”. Give a file, or one of: {', '.join(known)}."
        )
    try:
        condition = msgspec.convert(tomlfile.read(path, FORMAT_VERSION), Condition)
        _check_keys("model", condition.model, _MODEL_KEYS)
        _check_keys("agent", condition.agent, _AGENT_KEYS)
        condition.model_settings(ModelSettings())
        known_tools = [*registry.TOOLSETS, *registry.TOOLS]
        for tool in (*_overlaid(AgentSettings(), condition.agent).toolsets, *condition.without):
            if tool not in known_tools and not is_mounted_name(tool):
                raise ValueError(f"“{tool}” is no toolset or tool. They are: {', '.join(known_tools)}")
    except ValueError as error:
        raise BadInput(f"In {path}: {str(error).replace('$.', '')}. Correct that key.") from None
    if condition.prompt:
        place = prompt_files.locate(condition.prompt, [path.parent, folder.with_name("prompts")])
        condition = replace(condition, prompt=str(place))
    return replace(condition, name=condition.name or path.stem)


def _check_keys(table: str, given: dict[str, Any], allowed: Sequence[str]) -> None:
    for key, value in given.items():
        if key not in allowed:
            raise ValueError(f"[{table}] cannot set “{key}”, only {', '.join(allowed)}")
        if type(value) in (int, float) and not (
            0 < value < 1e12 or (key in ("temperature", "seed") and value == 0)
        ):
            raise ValueError(f"{key} must be a number above 0")
