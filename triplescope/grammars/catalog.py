"""The commands for the catalog."""

import argparse

from triplescope.grammars.options import (
    Command,
    count,
    json_option,
    reading_options,
)


def _sources(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add a source")
    add.add_argument("location", metavar="SOURCE", help="a file, a folder, an endpoint URL, or “demo”")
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
    json_option(actions.add_parser("list", help="list the sources"))
    actions.add_parser("remove", help="remove sources").add_argument("names", nargs="+", metavar="NAME")
    check = actions.add_parser("check", help="open sources, and print what they are and can do")
    check.add_argument("names", nargs="*", metavar="SOURCE", help="default: all in the catalog")
    json_option(check)


COMMANDS = {
    "sources": Command("edit and probe the catalog", _sources, has_actions=True),
}
