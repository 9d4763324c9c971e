"""Keeping what the user changed in a run as a condition, so that it can be tried on other questions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from triplescope.agent import prompt_files
from triplescope.agent.debug.interventions import MODELLESS
from triplescope.agent.evaluation import conditions
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common import tomlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import write_atomically
from triplescope.grounding.common.text import one_line
from triplescope.sessions import events as ev
from triplescope.workspace.home import Home

_MODEL_KEYS = {"model": "name", "mode": "mode"} | {
    key: key
    for key in ("temperature", "top_p", "seed", "max_turns", "max_tokens", "max_total_tokens", "max_seconds")
}
_PROMPT_FILES = {"prompt": "system.txt", "form_prompt": "form.txt"}


class Fix(NamedTuple):
    """What the user changed in a run, apart from single calls and results."""

    setup: Mapping[str, Any]
    """Fields of the run's set-up, with their new values."""
    hints: list[str]

    @property
    def is_general(self) -> bool:
        return bool(self.setup or self.hints)


def fix_of(run: AgentRun) -> Fix:
    chosen = {
        key for e in run.events if isinstance(e, ev.RunChanged) and not e.is_forced for key in e.changes
    }
    keys = {*_PROMPT_FILES, "instruction", "tools"}
    keys |= set() if run.current.mode in MODELLESS else {*_MODEL_KEYS, "profile"}
    setup = {
        key: value
        for key in sorted(chosen & keys)
        if (value := getattr(run.current, key)) != getattr(run.started, key) and value is not None
    }
    return Fix(setup, [event.text for event in run.events if isinstance(event, ev.Hinted)])


def save_as_condition(run: AgentRun, name: str, home: Home) -> Path:
    """Saves the run's condition with the user's changes. A hint joins the instruction."""
    path, folder = home.conditions / f"{prompt_files.checked_name(name)}.toml", home.prompts / name
    known = conditions.available(home.conditions)
    if name in known or folder.exists():
        raise BadInput(f"There is already a condition or a prompt named {name}. Choose another name.")
    (setup, hints), now = fix_of(run), run.current
    base = known.get(run.started.condition)
    document = tomlfile.read(base, conditions.FORMAT_VERSION) if base else {}
    document.pop("name", None)
    document |= {
        "version": conditions.FORMAT_VERSION,
        "description": one_line(f"A fix for: {now.question}", 200),
    }
    model = {key: setup[field] for field, key in _MODEL_KEYS.items() if field in setup}
    agent = dict[str, Any]()
    if hints or "instruction" in setup:
        agent["instruction"] = "\n".join(filter(None, (now.instruction, *hints)))
    if "tools" in setup:
        agent["toolsets"] = [n for tool in now.tools if (n := tool["function"]["name"]) != "ask_user"]
        document.pop("without", None)
    for table, changes in (("model", model), ("agent", agent)):
        document |= {table: document.get(table, {}) | changes} if changes else {}
    document |= {"profile": setup["profile"]} if setup.get("profile") else {}
    reworded = any(field in setup for field in _PROMPT_FILES)
    texts = {file: getattr(now, field) for field, file in _PROMPT_FILES.items() if field in now.own_wording}
    try:
        if reworded:
            folder.mkdir(parents=True)
            for file, text in texts.items():
                write_atomically(folder / file, f"{text}\n".encode())
            document["prompt"] = name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, tomli_w.dumps(document, multiline_strings=True).encode())
    except OSError as error:
        raise BadInput(f"Cannot write in {home.config}: {error.strerror}. Make it writable.") from None
    return path
