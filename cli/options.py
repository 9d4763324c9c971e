"""The options and value types that commands share. `--help` imports this, so it must stay light."""

import os
from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer

SOURCE_HELP = "a file, a folder, the URL of an endpoint or a dump, a catalog name, “demo”, or “-”"
CONDITION_HELP = "a preset, such as guided, no_brief or void_tool, or a TOML file"


def source_option(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "-s",
        "--source",
        action="append",
        dest="sources",
        metavar="SOURCE",
        required=required,
        help=f"{SOURCE_HELP}; repeat it to query several as one graph",
    )
    reading_options(parser)


def reading_options(parser: ArgumentParser) -> None:
    """Adds the options for reading a source. Each is stored under the name of its field in SourceSpec."""
    parser.add_argument(
        "--graph", action="append", dest="graphs", metavar="IRI", help="use only this named graph; repeatable"
    )
    parser.add_argument(
        "--lenient", action="store_true", help="repair a file's bad IRIs, skip its bad statements, and say so"
    )
    parser.add_argument(
        "--context",
        action="append",
        dest="contexts",
        type=context,
        metavar="URL=FILE",
        help="read that JSON-LD context from a file; repeatable",
    )
    parser.add_argument(
        "--fetch", action="store_true", help="download the contexts and imports that a file names"
    )


def language_option(parser: ArgumentParser) -> None:
    """Adds --language, which `settings_of` applies."""
    parser.add_argument(
        "--language", metavar="TAG", help="the language of labels, such as de, or de,fr (default: en)"
    )


def query_text_options(parser: ArgumentParser) -> None:
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("-q", "--query", metavar="TEXT")
    text.add_argument("-f", "--file", metavar="FILE", help="“-” reads standard input")


def mode_option(parser: ArgumentParser) -> None:
    parser.add_argument("--mode", choices=["auto", "tools", "guided", "form"], help="how the model is driven")


def agent_options(parser: ArgumentParser) -> None:
    model_options(parser)
    mode_option(parser)
    parser.add_argument("--max-turns", type=count, metavar="N", help="for each run")
    parser.add_argument("--max-tokens", type=count, metavar="N", help="for each reply")
    parser.add_argument(
        "-j", "--jobs", type=count, default=4, metavar="N", help="runs at a time (default: 4)"
    )


def theme_option(parser: ArgumentParser) -> None:
    parser.add_argument("--theme", metavar="NAME", help="dark, light, high-contrast, or one of your own")


def model_options(parser: ArgumentParser) -> None:
    parser.add_argument("--base-url", metavar="URL", help="the model server (default: vLLM's local address)")
    parser.add_argument("--model", metavar="M", help="the model (default: the server's first)")
    parser.add_argument(
        "--profile", metavar="NAME", help="“local” for the built-in model, or a profile from the settings"
    )
    parser.add_argument("--yes", action="store_true", help="agree to download the built-in model")


def condition_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--condition", dest="agent_condition", metavar="NAME", help="run the agent under this condition"
    )


def force_option(parser: _ActionsContainer) -> None:
    """Adds --force to a command that writes a file. `output_path` applies it."""
    parser.add_argument("--force", action="store_true", help="replace the output file without asking")


def json_option(parser: _ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def workbench_options(parser: ArgumentParser) -> None:
    parser.add_argument("given", nargs="*", metavar="SOURCE", help=SOURCE_HELP)
    source_option(parser, required=False)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--new", action="store_true", help="start a new session instead of resuming")
    which.add_argument("--session", metavar="FILE", help="go on with this session, or start it")
    language_option(parser)
    theme_option(parser)
    model_options(parser)
    condition_option(parser)


def context(text: str) -> str:
    url, _, file = text.rpartition("=")
    if not (url and os.path.isfile(file := os.path.expanduser(file))):  # noqa: PTH111, PTH113
        raise ArgumentTypeError(f"{file} is not a file" if url else "write it as URL=FILE")
    return f"{url}={os.path.abspath(file)}"  # noqa: PTH100


def positive(text: str) -> float:
    if not 0 < float(text) < 1e12:
        raise ArgumentTypeError("give a number above 0")
    return float(text)


def count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1e12:
        raise ArgumentTypeError("give a whole number above 0")
    return int(text)
