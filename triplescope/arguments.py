"""The command line's grammar. Importing this must stay cheap: `--help` pays for it."""

import argparse
from collections.abc import Sequence

from triplescope import __version__

_DESCRIPTION = "A terminal workbench for RDF graphs that nobody documented."
_SOURCE = "a file, a folder, the URL of an endpoint or a dump, a catalog name, or “demo”"
_EXIT = (
    "exit status: 0 done; 1 a check found a problem, or the agent gave no answer; 2 bad input; "
    "3 a source or the model failed; 4 the result is partial"
)
COMMANDS = {
    "sources": "edit and probe the catalog",
    "schema": "print the classes and their properties",
    "search": "find classes, properties and entities",
    "paths": "print a node's links, or the routes between two nodes or classes",
    "query": "run a SPARQL query",
    "doctor": "explain and repair queries that fail or find nothing",
    "ask": "let the agent answer a question",
    "tool": "call one of the agent's tools",
    "replay": "step through, print or check a saved session",
    "sessions": "list the saved sessions",
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    arguments = _parse(argv)
    arguments.argv, arguments.dumps = list(argv), []
    return arguments


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:
        parser = argparse.ArgumentParser(
            f"triplescope {argv[0]}", description=COMMANDS[argv[0]], epilog=_EXIT, allow_abbrev=False
        )
        parser.set_defaults(command=argv[0])
        _GRAMMARS[argv[0]](parser)
        # Plain parsing would refuse `paths A -s S B`, but only it knows sub-commands.
        return parser.parse_args(argv[1:]) if argv[0] == "sources" else parser.parse_intermixed_args(argv[1:])
    return _workbench().parse_intermixed_args(argv)


def _workbench() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "triplescope",
        usage="triplescope [options] [SOURCE ...]\n       triplescope COMMAND ...",
        description=f"{_DESCRIPTION}\nWith no source it opens the last session, or the demo the first time.",
        epilog=f"commands (each has --help):\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(command="workbench")
    parser.add_argument("given", nargs="*", metavar="SOURCE", help=_SOURCE)
    _source_option(parser, required=False)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--new", action="store_true", help="start a new session instead of resuming")
    which.add_argument("--session", metavar="FILE", help="go on with this session, or start it")
    _theme_option(parser)
    _model_options(parser)
    parser.add_argument("--version", action="version", version=f"triplescope {__version__}")
    return parser


def _source_option(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "-s",
        "--source",
        action="append",
        dest="sources",
        metavar="SOURCE",
        required=required,
        help=f"{_SOURCE}; repeat it to query several as one graph",
    )
    _reading_options(parser)


def _reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph", action="append", dest="graphs", metavar="IRI", help="use only this named graph; repeatable"
    )
    parser.add_argument("--lenient", action="store_true", help="skip a file's bad statements, and count them")


def _theme_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--theme", metavar="NAME", help="dark, light, high-contrast, or one of your own")


def _model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base-url", metavar="URL", help="the model server (default: vLLM's local address)")
    parser.add_argument("--model", metavar="M", help="the model (default: the server's first)")


def _json_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _positive(text: str) -> float:
    if not 0 < float(text) < 1e12:
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1e12:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _sources(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add a source")
    add.add_argument("location", metavar="SOURCE", help="a file, a folder, an endpoint URL, or “demo”")
    add.add_argument("--name", help="its name in the catalog (default: from its path or host)")
    add.add_argument("--description", default="", help="a line about it")
    _reading_options(add)
    add.add_argument("--dump", action="store_true", help="the URL is of an RDF file, whatever its name")
    add.add_argument("--auth", choices=["basic", "digest", "bearer", "header"])
    add.add_argument("--user", help="for basic and digest")
    add.add_argument("--header", metavar="NAME", help="for header, such as X-API-Key")
    add.add_argument(
        "--secret-env", metavar="VARIABLE", help="the environment variable that holds the secret"
    )
    add.add_argument("--proxy", metavar="URL", help="default: from HTTP_PROXY and HTTPS_PROXY")
    add.add_argument("--ca-file", metavar="PEM", help="trust this certificate authority")
    add.add_argument("--transport", choices=["auto", "httpx", "sparqlwrapper"])
    add.add_argument("--concurrency", type=_count, metavar="N", help="requests at a time (default: 4)")
    _json_option(actions.add_parser("list", help="list the sources"))
    actions.add_parser("remove", help="remove sources").add_argument("names", nargs="+", metavar="NAME")
    check = actions.add_parser("check", help="open sources, and print what they are and can do")
    check.add_argument("names", nargs="*", metavar="SOURCE", help="default: all in the catalog")
    _json_option(check)


def _schema(parser: argparse.ArgumentParser) -> None:
    _source_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=["text", "void", "shex", "shacl", "mermaid"], default="text")
    _json_option(output)
    parser.add_argument("--refresh", action="store_true", help="read an endpoint again, not from the cache")


def _search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", metavar="TEXT", help="“-” reads one text a line, and prints one JSON line for each"
    )
    _source_option(parser)
    parser.add_argument("--kind", choices=["class", "property", "entity"])
    parser.add_argument("--class", dest="class_name", metavar="IRI", help="only instances of this class")
    parser.add_argument("--limit", type=_count, default=30, metavar="N", help="at most N hits (default: 30)")
    _json_option(parser)


def _paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("start", metavar="FROM", help="an IRI, a prefixed name, an exact name, or a value")
    parser.add_argument("end", metavar="TO", nargs="?", help="likewise; prints the shortest routes to it")
    _source_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--sparql", action="store_true", help="print the best route as a query")
    _json_option(output)


def _query(parser: argparse.ArgumentParser) -> None:
    _source_option(parser)
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("-q", "--query", metavar="TEXT")
    text.add_argument("-f", "--file", metavar="FILE", help="“-” reads standard input")
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--format", choices=["table", "json", "csv", "tsv", "markdown", "turtle"], default="table"
    )
    _json_option(output)
    parser.add_argument("--timeout", type=_positive, metavar="SECONDS", help="default: 60")
    parser.add_argument("--max-rows", type=_count, metavar="N", help="default: 100,000")


def _doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a query; “-” reads standard input")
    _source_option(parser)
    _json_option(parser)


def _ask(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION")
    _source_option(parser)
    _model_options(parser)
    parser.add_argument("--mode", choices=["auto", "tools"], default="auto", help="how the model is driven")
    parser.add_argument("--session", metavar="FILE", help="record here; an existing session is appended to")
    _json_option(parser)


def _tool(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("arguments", metavar="ARGUMENTS_JSON")
    _source_option(parser)


def _replay(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a session file, “last”, or “example”")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--print", action="store_true", help="write it as text")
    how.add_argument("--check", action="store_true", help="fail if the agent would now act differently")
    _theme_option(parser)


_GRAMMARS = {
    "sources": _sources,
    "schema": _schema,
    "search": _search,
    "paths": _paths,
    "query": _query,
    "doctor": _doctor,
    "ask": _ask,
    "tool": _tool,
    "replay": _replay,
    "sessions": _json_option,
}
