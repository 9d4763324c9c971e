"""From a command's options to its sources, its settings and an open workspace."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from triplescope.agent.llm.local import install
from triplescope.agent.llm.protocol import LOCAL, ModelSettings
from triplescope.cli.output import ProgressLine, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import printable
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.spec import STANDARD_INPUT, SourceSpec
from triplescope.grounding.sparql.guard import read_query
from triplescope.workspace import settings
from triplescope.workspace.catalog import select
from triplescope.workspace.home import Home
from triplescope.workspace.outputs import refuse_source, start_of
from triplescope.workspace.workspace import Workspace

# Servers wait without working, and an evaluation draws a line of its own.
_WITHOUT_CLOCK = ("mcp", "challenge", "eval")


def given_specs(arguments: Namespace, home: Home, names: Sequence[str] | None = None) -> list[SourceSpec]:
    """The sources of -s, or these `names`, with the options that the command line gives them."""
    options = {field: getattr(arguments, field) for field in ("graphs", "lenient", "contexts", "fetch")}
    names = arguments.sources if names is None else names
    _refuse_two_readers(arguments, names)
    return select(home, names, arguments.dumps, **options)


def _refuse_two_readers(arguments: Namespace, sources: Sequence[str]) -> None:
    option = vars(arguments).get
    texts = (option("file"), option("text"), option("question"), *option("files", ()))
    if STANDARD_INPUT in sources and (option("command") == "mcp" or STANDARD_INPUT in texts):
        raise BadInput("This command reads standard input itself. Give the graph as a file.")


def output_path(
    given: str,
    arguments: Namespace,
    home: Home,
    specs: Iterable[SourceSpec],
    is_earlier_output: Callable[[bytes], object],
) -> Path:
    """The path to write to, or BadInput if that would destroy a source or a file of the user's.

    `is_earlier_output` tells from a file's first bytes that this command wrote it.
    """
    path = Path(given)
    refuse_source(path, specs, home)
    start = start_of(path)
    if start and not (arguments.force or is_earlier_output(start) or _agrees(f"{path} exists. Replace it?")):
        raise BadInput(
            f"{path} exists, and is left as it is. Choose another file, or replace it with --force."
        )
    return path


def _agrees(question: str) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    ProgressLine.clear()
    print(printable(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def given_query(arguments: Namespace) -> str:
    _refuse_two_readers(arguments, arguments.sources or ())
    return str(arguments.query) if arguments.file is None else read_query(arguments.file)


def settings_of(arguments: Namespace, home: Home) -> settings.Settings:
    """The user's settings, changed by whichever of the options the command has."""
    option = vars(arguments).get
    chosen = settings.load(home.settings_file, option("base_url"), option("model"), option("profile"))
    limits = replace(
        chosen.limits,
        seconds=option("timeout") or chosen.limits.seconds,
        rows=option("max_rows") or chosen.limits.rows,
    )
    model = replace(chosen.model, mode=option("mode") or chosen.model.mode)
    language = str(Languages.parse(option("language") or chosen.language))
    condition = option("agent_condition") or chosen.condition
    return replace(chosen, limits=limits, model=model, language=language, condition=condition)


async def set_up_built_in(arguments: Namespace, model: ModelSettings) -> None:
    """Gets the built-in model, with the user's consent, if the command is going to use it."""
    option = vars(arguments).get
    is_wanted = option("command") in ("ask", "challenge") or any(map(option, ("profile", "base_url", "yes")))
    if not (is_wanted and model.base_url == LOCAL and (needs := install.needs(Path(model.file)))):
        return
    warn(needs)
    if not (option("yes") or _agrees("Download it?")):
        raise BadInput("Nothing was downloaded. To agree, run this again with --yes.")
    progress = ProgressLine()
    try:
        await install.install(Path(model.file), progress)
    finally:
        progress.clear()


@asynccontextmanager
async def opened(
    arguments: Namespace, home: Home, *, prints_remarks: bool = True, files_apart: bool = False
) -> AsyncIterator[Workspace]:
    """A workspace whose progress and warnings go to standard error."""
    chosen, progress = settings_of(arguments, home), ProgressLine()
    specs = given_specs(arguments, home)  # A mistyped source is refused before a long download.
    await set_up_built_in(arguments, chosen.model)
    is_silent = arguments.verbose or arguments.command in _WITHOUT_CLOCK
    clock = None if is_silent else asyncio.create_task(progress.keep_ticking())
    try:
        async with Workspace(
            specs,
            home,
            chosen,
            allowed_hosts=set(getattr(arguments, "allowed_hosts", ())),
            files_apart=files_apart,
        ) as workspace:
            workspace.on_progress, workspace.on_warning = progress, warn
            yield workspace
    finally:
        if clock:
            clock.cancel()
        progress.clear()
    if prints_remarks:
        workspace.tell_remarks(warn)
