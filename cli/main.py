"""The entry point: runs one command, and turns its failures into a message and an exit status.

`--help` pays for what is imported at the top, so the rest is imported once the arguments are read.
"""

import atexit
import gc
import importlib
import io
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path

from triplescope import __version__
from triplescope.cli.options import workbench_options

# For each command, its module in this package and its summary. The module has two functions for it:
# NAME_options(parser), and run_NAME(arguments, home), which may be async and returns the exit status.
COMMANDS = {
    "sources": ("catalog", "edit and probe the catalog"),
    "card": ("cards", "make, check and edit a source's card"),
    "schema": ("explore", "print the classes and their properties"),
    "search": ("explore", "find classes, properties and entities"),
    "paths": ("explore", "print a node's links, or the routes between two nodes or classes"),
    "instances": ("instances", "print a class as a table, with a row for each instance"),
    "query": ("query", "run a SPARQL query"),
    "doctor": ("query", "explain and repair queries that fail or find nothing"),
    "audit": ("curation", "list a graph's likely faults"),
    "duplicates": ("duplicates", "review resources that may be one thing"),
    "validate": ("curation", "check a graph against SHACL shapes"),
    "compare": ("curation", "show what changed between two versions of a graph"),
    "ground": ("ask", "print the brief that the agent starts from"),
    "ask": ("ask", "let the agent answer a question"),
    "tool": ("ask", "call one of the agent's tools"),
    "prompts": ("ask", "list the agent's prompts, or copy them to edit"),
    "mcp": ("servers", "serve the agent's tools over MCP"),
    "replay": ("sessions", "step through, print, follow or re-run a saved session"),
    "diff": ("sessions", "compare two sessions' runs"),
    "export": ("sessions", "write a session as a Markdown or HTML report"),
    "sessions": ("sessions", "list or search the saved sessions"),
    "plan": ("query", "run a query over several sources, and print what went where"),
    "links": ("explore", "find how sources can be joined"),
    "shard": ("sharding", "split a graph into a federated benchmark"),
    "serve": ("sharding", "put each shard on a loopback endpoint"),
    "eval": ("evaluation", "score the agent, or given queries, on a benchmark"),
    "results": ("evaluation", "show an evaluation's charts and failures"),
    "challenge": ("servers", "serve the agent over the TEXT2SPARQL challenge API"),
}
_DESCRIPTION = "A terminal workbench for RDF graphs that nobody documented."
_EXIT = (
    "exit status: 0 done; 1 a check found a problem, or the agent gave no answer; 2 bad input; "
    "3 a source or the model failed; 4 the result is partial"
)
_INTERRUPTED = 130
_PIPE_CLOSED = 141
# Python's default of 700 spends a tenth of a short command on looking for cycles.
# Rare collections cost less in all, but each is a longer pause, which would show in the app.
_ALLOCATIONS_PER_COLLECTION, _ALLOCATIONS_IN_THE_APP = 300_000, 5_000


class _Parser(ArgumentParser):
    """Takes --verbose. A command's actions get parsers of this class too."""

    has_actions = False

    def __init__(self, *arguments, **options) -> None:  # type: ignore[no-untyped-def]
        super().__init__(*arguments, **options)
        self.add_argument(
            "--verbose",
            action="store_true",
            default=SUPPRESS,
            help="log more, and show the log as it is written",
        )

    def add_subparsers(self, **options):  # type: ignore[no-untyped-def]
        self.has_actions = True
        return super().add_subparsers(**options)

    def format_help(self) -> str:
        """Ends with the command's file in `reference/`, if it has one: `card-make.txt` for `card make`."""
        name = "-".join(self.prog.split()[1:])
        reference = Path(__file__).with_name("reference") / f"{name}.txt"
        text = super().format_help()
        return f"{text}\n{reference.read_text(encoding='utf-8')}" if reference.exists() else text


def parser_for(command: str) -> _Parser:
    """The parser of one command, or for any other name, that of the workbench."""
    if command in COMMANDS:
        module, summary = COMMANDS[command]
        parser = _Parser(f"triplescope {command}", description=summary, epilog=_EXIT, allow_abbrev=False)
        getattr(importlib.import_module(f"{__package__}.{module}"), f"{command}_options")(parser)
        parser.set_defaults(command=command, module=module)
        return parser
    commands = "\n".join(f"  {name:<10}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = _Parser(
        "triplescope",
        usage="triplescope [options] [SOURCE ...]\n       triplescope COMMAND ...",
        description=f"{_DESCRIPTION}\nWith no source it opens the last session, or the demo the first time.",
        epilog=f"commands (each has --help):\n{commands}",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    workbench_options(parser)
    parser.add_argument("--version", action="version", version=f"triplescope {__version__}")
    parser.set_defaults(command="workbench", module="app")
    return parser


def parse(argv: Sequence[str]) -> Namespace:
    words = list(argv)
    arguments = Namespace(verbose=words[:1] == ["--verbose"], dumps=[])
    if arguments.verbose:
        del words[0]
    parser = parser_for(words.pop(0) if words and words[0] in COMMANDS else "")
    # Plain parsing would refuse `paths A -s S B`, but only it knows actions.
    return (parser.parse_args if parser.has_actions else parser.parse_intermixed_args)(words, arguments)


def _tune_process(arguments: Namespace) -> None:
    # httpx imports its own command line if it can, with click, pygments and most of rich.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.freeze()
    is_app = arguments.command in ("workbench", "replay")
    gc.set_threshold(_ALLOCATIONS_IN_THE_APP if is_app else _ALLOCATIONS_PER_COLLECTION)
    gc.enable()
    if getattr(arguments, "sources", None) or arguments.command == "workbench":
        from triplescope.grounding.sources.worker import spare

        spare.fork()


def main(argv: Sequence[str] | None = None) -> int:
    """With no `argv`, the process is taken to be ours alone, and is tuned for one command."""
    owns_process = argv is None
    argv = sys.argv[1:] if argv is None else argv
    if owns_process:
        # Imports make many objects and no garbage, and at the exit none of it is worth a search.
        gc.disable()
        atexit.register(gc.freeze)
    try:
        arguments = parse(argv)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        from triplescope.cli.runner import run

        if owns_process:
            _tune_process(arguments)
        status = run(arguments, argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        from triplescope.cli.output import Exit, warn

        # Python would otherwise fail again, when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        warn(f"triplescope: {error}. Check the disk's space and the file's permissions.")
        return Exit.FAILED
