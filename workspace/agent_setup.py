"""The agent as the user has set it up: the settings and prompt files, with a condition laid over them."""

from pathlib import Path

from msgspec.structs import replace

from triplescope.agent import prompt_files
from triplescope.agent.evaluation import conditions
from triplescope.agent.evaluation.conditions import DEFAULT, Condition
from triplescope.agent.setup import AgentSetup, Driver, RunRequest
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import write_atomically
from triplescope.workspace.home import Home
from triplescope.workspace.session_state import State
from triplescope.workspace.settings import Settings, load


def next_request(
    state: State, question: str, driver: Driver = Driver.MODEL, *, is_draft: bool = False
) -> RunRequest:
    """The question as the next run of a session, which goes on with its conversation and its pinned terms."""
    return RunRequest(question, state.next_run_name, state.conversation, list(state.pinned), driver, is_draft)


def condition_named(name: str, home: Home, settings: Settings) -> Condition:
    """Loads a condition. `default` means the one that the settings name, if they name one."""
    if name == DEFAULT and settings.condition:
        return replace(conditions.load(settings.condition, home.conditions), name=DEFAULT)
    return conditions.load(name, home.conditions)


def setup_of(condition: Condition, home: Home, settings: Settings) -> AgentSetup:
    model = settings.model
    if condition.profile:
        model = load(home.settings_file, profile=condition.profile).model
        model = replace(model, mode=settings.model.mode) if model.mode == "auto" else model
    prompts = prompt_files.load(home.prompts)
    if condition.prompt and Path(condition.prompt).is_dir():
        prompts = prompt_files.load(Path(condition.prompt), prompts)
    return AgentSetup(condition.model_settings(model), settings.agent, prompts, condition)


def user_setup(home: Home, settings: Settings) -> AgentSetup:
    """The set-up for a question outside an evaluation. Files are read anew, so edits count at once."""
    condition = conditions.load(settings.condition, home.conditions) if settings.condition else Condition()
    if not (condition.tools and condition.federation) or condition.endpoints:
        raise BadInput(f"The condition {condition.name} works only in `eval`. Choose another.")
    return setup_of(condition, home, settings)


def copy_prompts(home: Home, name: str = "") -> tuple[Path, list[str]]:
    """Writes our prompts for the user to edit. Gives the folder, and the files that it lacked."""
    folder = home.prompts / prompt_files.checked_name(name) if name else home.prompts
    files = {
        file: text for file, text in prompt_files.default_files().items() if not (folder / file).exists()
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            write_atomically(folder / file, text.encode())
    except OSError as error:
        raise BadInput(f"Cannot write in {folder}: {error.strerror}. Make it writable.") from None
    return folder, list(files)
