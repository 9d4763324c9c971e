"""The options and value types that commands share."""

import argparse
from collections import namedtuple

SOURCE_HELP = "a file, a folder, the URL of an endpoint or a dump, a catalog name, or “demo”"
# Not typing.NamedTuple: importing typing would slow `--help`.
Command = namedtuple("Command", "summary declare has_actions", defaults=[False])


def source_option(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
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


def reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph", action="append", dest="graphs", metavar="IRI", help="use only this named graph; repeatable"
    )
    parser.add_argument("--lenient", action="store_true", help="skip a file's bad statements, and count them")


def theme_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--theme", metavar="NAME", help="dark, light, high-contrast, or one of your own")


def model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base-url", metavar="URL", help="the model server (default: vLLM's local address)")
    parser.add_argument("--model", metavar="M", help="the model (default: the server's first)")
    parser.add_argument("--profile", metavar="NAME", help="a model profile from the settings")


def json_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def positive(text: str) -> float:
    if not 0 < float(text) < 1e12:
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1e12:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)
