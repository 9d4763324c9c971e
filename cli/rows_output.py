"""`-o FILE` for the commands that give rows."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from triplescope.cli.arguments import output_path
from triplescope.cli.options import force_option
from triplescope.cli.output import print_exactly
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.results import formats
from triplescope.workspace import row_exports
from triplescope.workspace.outputs import save_bytes
from triplescope.workspace.workspace import Workspace

_ENDINGS = " ".join(row_exports.BY_ENDING)


def output_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=f"write a file that ends in one of: {_ENDINGS}"
    )
    force_option(parser)


def format_of(arguments: Namespace) -> str:
    """The one that was asked for, or else the one that the file's name ends in."""
    given: str = "json" if arguments.json else arguments.format
    if not arguments.output:
        return given
    named = row_exports.BY_ENDING.get(Path(arguments.output).suffix.lower())
    if given != "table" and named != "xlsx":
        return given
    if not named:
        raise BadInput(f"End the file's name in one of {_ENDINGS}, or give --format.")
    return named


def file_of(arguments: Namespace, workspace: Workspace) -> Path | None:
    """A file that may not be written is refused before the work starts."""
    if not arguments.output:
        return None
    return output_path(arguments.output, arguments, workspace.home, workspace.specs, lambda start: False)


def deliver(
    result: Result, format_name: str, prefixes: Prefixes, file: Path | None, captions: Sequence[str] = ()
) -> None:
    if file:
        save_bytes(file, row_exports.as_file(result, format_name, prefixes, captions))
    else:
        print_exactly(formats.write(result, format_name, prefixes))
