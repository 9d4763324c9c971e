"""The `duplicates` command: listing pairs that may be one thing, and saying which are."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from triplescope.cli.arguments import opened
from triplescope.cli.curation import ReportOutput, report_options
from triplescope.cli.options import source_option
from triplescope.cli.output import Exit
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.duplicates.links import LINKS
from triplescope.workspace.cards import CardEditor
from triplescope.workspace.curation import curator_of
from triplescope.workspace.home import Home

_VERDICTS = {"undo": "", "same": "same", "different": "different"}


def duplicates_options(parser: ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument("--class", dest="class_name", default="", metavar="CLASS", help="only its instances")
    for flag, text in (
        ("--same", "record that the two are one thing"),
        ("--different", "record that they are not"),
        ("--undo", "take back the verdict on them"),
    ):
        parser.add_argument(
            flag, action="append", nargs=2, default=[], metavar="IRI", help=f"{text}; repeatable"
        )
    parser.add_argument(
        "--link", choices=LINKS, default="", help="in Turtle (default: skos:exactMatch only for concepts)"
    )
    parser.add_argument("--card", type=Path, metavar="FILE", help="the card that keeps verdicts")
    report_options(parser, "duplicates")


async def run_duplicates(arguments: Namespace, home: Home) -> int:
    async with opened(arguments, home) as workspace:
        curator, output = curator_of(workspace, arguments.card), ReportOutput(arguments, workspace)
        if arguments.link and output.format != "turtle":
            raise BadInput("--link is for Turtle. Add -o same.ttl, or --format turtle.")
        for option, verdict in _VERDICTS.items():
            for left, right in getattr(arguments, option):
                await CardEditor(workspace, arguments.card).decide(left, right, verdict)
        report = await curator.duplicates(arguments.class_name, arguments.link)
        output.deliver(report, curator)
    return Exit.PARTIAL if report.partial else Exit.DONE
