"""The commands that take a query: `query`, `plan` and `doctor`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from triplescope.cli.arguments import given_query, opened
from triplescope.cli.options import (
    count,
    json_option,
    language_option,
    positive,
    query_text_options,
    source_option,
)
from triplescope.cli.output import Exit, done_unless, print_json, print_lines, warn
from triplescope.cli.rows_output import deliver, file_of, format_of, output_options
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.doctor.checked_query import Reply
from triplescope.grounding.doctor.model import GUESS, Diagnosis, Finding, diff_lines, trace_lines
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Plan, Result
from triplescope.grounding.results import plan_text
from triplescope.grounding.sparql.guard import check, read_query
from triplescope.workspace.home import Home


def _run_options(parser: ArgumentParser) -> None:
    source_option(parser)
    language_option(parser)
    query_text_options(parser)
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="default: 60")
    parser.add_argument("--max-rows", type=count, metavar="N", help="default: 100,000")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        dest="allowed_hosts",
        metavar="HOST[:PORT]",
        help="let SERVICE contact this host, though it is not in the catalog; repeatable",
    )


def query_options(parser: ArgumentParser) -> None:
    _run_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--format", choices=["table", "json", "csv", "tsv", "markdown", "turtle"], default="table"
    )
    json_option(output)
    output_options(parser)
    parser.add_argument("--plan", action="store_true", help="also print what went to which source")


async def run_query(arguments: Namespace, home: Home) -> int:
    text, format_name = given_query(arguments), format_of(arguments)
    if not check(text).returns_triples and format_name == "turtle":
        raise BadInput("Turtle needs a CONSTRUCT or DESCRIBE query. Use --format table, json, csv or tsv.")
    async with opened(arguments, home, files_apart=arguments.plan) as workspace:
        file, prefixes = file_of(arguments, workspace), await workspace.prefixes_for(text)

        async def print_rows(reply: Reply) -> None:
            if isinstance(reply, Result):
                deliver(reply, format_name, prefixes, file)

        result = await workspace.query(text, print_rows)
    if format_name == "table" and result.kind != "boolean":
        warn(result.size)
    for finding in result.findings:
        warn(f"Warning, line {finding.line}: {finding.message}")
    if arguments.plan or (format_name == "table" and result.plan):
        for line in _plan_lines(result, prefixes) if arguments.plan else _loose_joins(result):
            warn(line)
    return done_unless(result.partial)


def _plan_lines(result: Result, prefixes: Prefixes) -> Iterable[str]:
    return plan_text.lines(result.plan, prefixes) if result.plan else ["One source answered the whole query."]


def _loose_joins(result: Result) -> Iterable[str]:
    joins = [join for join in (result.plan.joins if result.plan else ()) if join.matched < join.offered]
    return (
        f"Join on ?{join.variable}: {join.coverage} {join.pattern}; --plan lists the rest." for join in joins
    )


def plan_options(parser: ArgumentParser) -> None:
    _run_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--sparql", action="store_true", help="print the query with SERVICE clauses")
    json_option(output)


async def run_plan(arguments: Namespace, home: Home) -> int:
    text = given_query(arguments)
    async with opened(arguments, home, files_apart=True) as workspace:
        result, prefixes = await workspace.query(text), await workspace.prefixes_for(text)
    plan = result.plan or Plan([])
    if arguments.json:
        print_json(
            msgspec.to_builtins({"rows": result.row_count, "partial": result.partial, **_plan_document(plan)})
        )
    elif not arguments.sparql:
        print_lines([*_plan_lines(result, prefixes), f"Result: {result.size}"])
    elif plan.with_services:
        print_lines([plan.with_services])
    else:
        raise BadInput(" ".join(plan.notes) or "There is no SERVICE to write. Select several sources.")
    return done_unless(result.partial)


def _plan_document(plan: Plan) -> dict[str, object]:
    """The plan as JSON. Unlike a session's copy, it has every key, even if empty."""
    parts: dict[str, Sequence[msgspec.Struct]] = {
        "sources": plan.sources,
        "steps": plan.steps,
        "joins": plan.joins,
    }
    return {
        "requests": plan.requests,
        "bytes": plan.bytes,
        **{name: [msgspec.structs.asdict(entry) for entry in entries] for name, entries in parts.items()},
        "notes": plan.notes,
        "with_services": plan.with_services or None,
    }


def doctor_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a query; “-” reads standard input")
    source_option(parser)
    json_option(parser)


async def run_doctor(arguments: Namespace, home: Home) -> int:
    status = Exit.DONE
    async with opened(arguments, home) as workspace:
        await workspace.schema()
        for name in arguments.files:
            try:
                text = read_query(name)
            except BadInput as error:  # The other files are still worth checking.
                warn(f"triplescope: {error}")
                status, text = Exit.BAD_INPUT, ""
                diagnosis = Diagnosis([Finding("error", "unreadable", str(error), 1, 1)])
            else:
                diagnosis = await workspace.diagnose(text)
                print_lines(() if arguments.json else _diagnosis_lines(name, text, diagnosis))
            if arguments.json:
                print_json({"file": name, **msgspec.to_builtins(msgspec.structs.asdict(diagnosis))})
            if diagnosis.repaired or any(finding.severity == "error" for finding in diagnosis.findings):
                status = max(status, Exit.PROBLEM)
    return status


def _diagnosis_lines(name: str, text: str, diagnosis: Diagnosis) -> Iterator[str]:
    for finding in diagnosis.findings:
        yield (
            f"{name}:{finding.line}:{finding.column}: {finding.severity}: {finding.message} [{finding.code}]"
        )
    if not diagnosis.findings:
        yield f"{name}: nothing is wrong"
    yield from (f"  {line}" for line in trace_lines(diagnosis))
    if diagnosis.repaired:
        yield from [f"  {GUESS}"] if diagnosis.guess else []
        yield f"  This repair gives {diagnosis.outcome}:"
        yield from (f"  {line}" for line in diff_lines(text, diagnosis.repaired))
