"""The curator's commands: `audit`, `validate` and `compare`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from triplescope.cli.arguments import given_specs, opened, output_path
from triplescope.cli.options import (
    SOURCE_HELP,
    count,
    force_option,
    json_option,
    language_option,
    positive,
    reading_options,
    source_option,
)
from triplescope.cli.output import Exit, print_exactly, print_json, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.audit.exemptions import Dismissal
from triplescope.grounding.curation.audit.review import value_pairs
from triplescope.grounding.curation.model import SEVERITIES, Audit, Report
from triplescope.grounding.curation.service import Curator
from triplescope.grounding.model.spec import STANDARD_INPUT
from triplescope.workspace import curation_exports as exports
from triplescope.workspace.curation import curator_of, record_report
from triplescope.workspace.home import Home
from triplescope.workspace.outputs import refuse_source
from triplescope.workspace.workspace import Workspace


def report_options(parser: ArgumentParser, kind: str) -> None:
    language_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=exports.formats_of(kind), help="(default: text, or by -o's name)")
    json_option(output)
    parser.add_argument("-o", "--output", metavar="FILE", help=f"write a {exports.suffixes_of(kind)} file")
    force_option(parser)
    rows = exports.ROWS_PRINTED[kind]
    parser.add_argument(
        "--rows", type=count, default=rows, metavar="N", help=f"printed of each group (default: {rows})"
    )
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="for each query")
    parser.add_argument("--session", type=Path, metavar="FILE", help="record the report in this session")


class ReportOutput:
    """Where a report goes. A file that may not be written is refused before the work starts."""

    def __init__(self, arguments: Namespace, workspace: Workspace) -> None:
        self._arguments, self._workspace = arguments, workspace
        self.format = "json" if arguments.json else arguments.format
        self._path = None
        if self.format == "xlsx" and not arguments.output:
            raise BadInput("A spreadsheet needs a file. Add -o FILE.xlsx.")
        if arguments.output:
            named = (
                exports.format_by_name(Path(arguments.output), arguments.command)
                if not arguments.format
                else ""
            )
            self.format = named or self.format
            self._path = output_path(
                arguments.output, arguments, workspace.home, workspace.specs, exports.is_export
            )

    def deliver(self, report: Report, curator: Curator) -> None:
        arguments, format_name = self._arguments, self.format or "text"
        if arguments.session:
            record_report(self._workspace, report, arguments.session)
        if self._path:
            refuse_source(self._path, curator.inputs, self._workspace.home)
            exports.save(report, self._path, format_name)
            format_name = "json" if arguments.json else "text"
        if format_name == "json":
            print_json(exports.document(report))
        elif data := exports.as_bytes(report, format_name):
            _print_bytes(data)
        else:
            print_exactly(exports.written(report, format_name, arguments.rows))
        for line in (*report.remarks, *(report.gaps if format_name != "text" else ())):
            warn(line)
        for line in report.left_out[: arguments.rows] if isinstance(report, Audit) else ():
            warn(f"Left out: {line}")

    @property
    def shown(self) -> int | None:
        """How many cases of each group it shows, if not all."""
        is_plain = self.format in (None, "", "text") and not (self._path or self._arguments.session)
        return self._arguments.rows or None if is_plain else None


def _print_bytes(data: bytes) -> None:
    if sys.stdout.isatty():
        print_exactly(data.decode(errors="replace"))
    else:
        sys.stdout.buffer.write(data)


def _curator(workspace: Workspace, arguments: Namespace, card: Path | None = None) -> Curator:
    return curator_of(workspace, card, lambda name: given_specs(arguments, workspace.home, [name]))


def _status(report: Report, has_problem: bool) -> Exit:
    if has_problem:
        return Exit.PROBLEM
    return Exit.PARTIAL if report.partial else Exit.DONE


def audit_options(parser: ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument(
        "--fail-on", choices=["error", "warning", "hint"], help="exit 1 if a finding is this severe"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="an earlier audit's JSON; show only what is new"
    )
    parser.add_argument(
        "--check",
        action="append",
        dest="checks",
        type=Path,
        default=[],
        metavar="FILE",
        help="a .rq file that lists offenders, or a folder of them; repeatable",
    )
    parser.add_argument("--card", type=Path, metavar="FILE", help="the card that keeps dismissals")
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--dismiss", metavar="CODE", help="report this finding no more; needs --reason")
    change.add_argument("--restore", metavar="CODE", help="undo a dismissal")
    parser.add_argument("--reason", metavar="TEXT", default="", help="why it is no fault")
    parser.add_argument("--subject", metavar="IRI", help="dismiss or restore only this resource's cases")
    parser.add_argument("--property", default="", metavar="NAME", help="only the cases of this property")
    parser.add_argument(
        "--class", dest="class_name", default="", metavar="NAME", help="only those grouped under this class"
    )
    for flag, name, text in (
        ("--only", "CODE_OR_ID", "take only these fixes"),
        ("--skip", "CODE_OR_ID", "leave out these fixes"),
        ("--value", "ID=VALUE", "fix that case with this value; --format fixes lists the ids"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=name, help=f"{text}; repeatable")
    report_options(parser, "audit")


async def run_audit(arguments: Namespace, home: Home) -> int:
    scope = (arguments.subject or "", arguments.property, arguments.class_name)
    if (arguments.reason and not arguments.dismiss) or (
        any(scope) and not (arguments.dismiss or arguments.restore)
    ):
        raise BadInput(
            "--reason, --subject, --property and --class go with --dismiss CODE. Add that, or leave them out."
        )
    async with opened(arguments, home) as workspace:
        curator, output = _curator(workspace, arguments, arguments.card), ReportOutput(arguments, workspace)
        is_choosing = arguments.only or arguments.skip or arguments.value
        if is_choosing and output.format not in ("patch", "update", "fixes"):
            raise BadInput("--only, --skip and --value choose fixes. Add -o fixes.patch, or --format fixes.")
        if arguments.dismiss or arguments.restore:
            from triplescope.workspace.cards import CardEditor
        if arguments.dismiss:
            dismissal = Dismissal(arguments.dismiss, arguments.reason, *scope)
            await CardEditor(workspace, arguments.card).dismiss(dismissal, arguments.checks)
        elif arguments.restore:
            await CardEditor(workspace, arguments.card).restore(Dismissal(arguments.restore, "", *scope))
        curator.shown = output.shown
        report = await curator.audit(
            arguments.checks,
            arguments.baseline,
            patch=output.format == "patch",
            only=arguments.only,
            skip=arguments.skip,
            values=value_pairs(arguments.value),
        )
        output.deliver(report, curator)
    return _status(report, bool(arguments.fail_on) and report.fails(arguments.fail_on))


def validate_options(parser: ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument(
        "--shapes",
        action="append",
        required=True,
        metavar="FILE",
        help="SHACL shapes, or a folder of them; repeatable",
    )
    parser.add_argument(
        "--fail-on", choices=SEVERITIES, help="exit 1 only for a Violation, from a Warning, or from an Info"
    )
    parser.add_argument("--node", metavar="IRI", default="", help="check only this focus node")
    report_options(parser, "validate")


async def run_validate(arguments: Namespace, home: Home) -> int:
    if STANDARD_INPUT in arguments.shapes and STANDARD_INPUT in arguments.sources:
        raise BadInput("Standard input can be read only once. Give the shapes as a file.")
    async with opened(arguments, home) as workspace:
        curator, output = _curator(workspace, arguments), ReportOutput(arguments, workspace)
        curator.shown = output.shown
        report = await curator.validate(
            arguments.shapes, turtle=output.format == "turtle", node=arguments.node
        )
        output.deliver(report, curator)
    return _status(report, report.fails(arguments.fail_on) if arguments.fail_on else not report.conforms)


def compare_options(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="like NEW; or a git revision of NEW; or REVISION:PATH")
    parser.add_argument("sources", nargs=1, metavar="NEW", help=SOURCE_HELP)
    parser.add_argument("--namespace", default="", metavar="PREFIX_OR_IRI", help="compare only its terms")
    parser.add_argument("--in-full", action="store_true", help="list a renaming or a bulk change by entity")
    reading_options(parser)
    report_options(parser, "compare")


async def run_compare(arguments: Namespace, home: Home) -> int:
    if arguments.old == STANDARD_INPUT and STANDARD_INPUT in arguments.sources:
        raise BadInput("Standard input can be read only once. Give one version as a file.")
    async with opened(arguments, home) as workspace:
        curator, output = _curator(workspace, arguments), ReportOutput(arguments, workspace)
        report = await curator.compare(
            arguments.old, patch=output.format == "patch", namespace=arguments.namespace
        )
        output.deliver(exports.in_full(report) if arguments.in_full else report, curator)
    return _status(report, report.differs)
