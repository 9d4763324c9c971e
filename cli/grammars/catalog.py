"""The commands for the catalog."""

import argparse

from triplescope.cli.grammars.options import (
    Command,
    count,
    json_option,
    model_options,
    reading_options,
    source_option,
)


def _sources(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add a source")
    add.add_argument(
        "location", metavar="SOURCE", help="a file, a folder, an endpoint URL, preset:NAME, or “demo”"
    )
    add.add_argument("--name", help="its name in the catalog (default: from its path or host)")
    add.add_argument("--description", default="", help="a line about it")
    reading_options(add)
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
    add.add_argument("--concurrency", type=count, metavar="N", help="requests at a time (default: 4)")
    add.add_argument("--resolver", metavar="NAME", help="the service that finds its entities by name")
    add.add_argument("--card", metavar="FILE", help="keep its card in this file")
    json_option(actions.add_parser("list", help="list the sources"))
    json_option(actions.add_parser("presets", help="list the well-known public endpoints"))
    json_option(actions.add_parser("resolvers", help="list the resolvers that a source can name"))
    table = actions.add_parser("import", help="add the databases of TogoMCP's endpoints.csv")
    table.add_argument("table", metavar="CSV")
    table.add_argument("folder", metavar="MIE_FOLDER", nargs="?", help="their cards")
    actions.add_parser("remove", help="remove sources").add_argument("names", nargs="+", metavar="NAME")
    check = actions.add_parser("check", help="open sources, and print what they are and can do")
    check.add_argument("names", nargs="*", metavar="SOURCE", help="default: all in the catalog")
    json_option(check)


def _card(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    make = actions.add_parser("make", help="write a source's card, keeping your edits, and print it")
    make.add_argument("--fresh", action="store_true", help="drop your edits; the old card is kept as .bak")
    make.add_argument(
        "--join", action="append", dest="joins", metavar="SOURCE", help="also look for joins with this source"
    )
    make.add_argument("--draft", action="store_true", help="let a model draft the prose and more examples")
    model_options(make)
    show = actions.add_parser("show", help="print a card as MIE v3, or as a data dictionary")
    verify = actions.add_parser("verify", help="compare a card with its source, and print what drifted")
    json_option(verify)
    lint = actions.add_parser("lint", help="read cards offline; fails only on unusable ones")
    lint.add_argument("files", nargs="+", metavar="FILE")
    json_option(lint)
    example = actions.add_parser("example", help="add a query that returns rows")
    example.add_argument("question", metavar="QUESTION")
    text = example.add_mutually_exclusive_group(required=True)
    text.add_argument("-q", "--query", metavar="TEXT")
    text.add_argument("-f", "--file", metavar="FILE", help="“-” reads standard input")
    note = actions.add_parser("note", help="add a note on a class or property")
    note.add_argument("term", metavar="TERM", help="an IRI, a prefixed name or an exact name")
    note.add_argument("text", metavar="TEXT")
    published = actions.add_parser("import", help="add the sh:SPARQLExecutable examples that return rows")
    published.add_argument(
        "--from", dest="publisher", metavar="SOURCE", help="where they are published (default: the source)"
    )
    for action in (make, example, note, published):
        source_option(action)
        action.add_argument(
            "-o", "--out", metavar="FILE", help="the card to change (default: the source's own)"
        )
    for action in (show, verify):
        action.add_argument("file", metavar="FILE", nargs="?", help="default: the card that is kept for -s")
        source_option(action, required=False)
    for action in (make, show):
        action.add_argument("--format", choices=["yaml", "markdown"], default="yaml")


COMMANDS = {
    "sources": Command("edit and probe the catalog", _sources, has_actions=True),
    "card": Command("make, check and edit a source's card", _card, has_actions=True),
}
