"""The command `instances`: a class as a table."""

import shutil
from argparse import ArgumentParser, Namespace

from triplescope.cli.arguments import opened
from triplescope.cli.options import count, json_option, language_option, positive, source_option
from triplescope.cli.output import Exit, done_unless, print_lines, warn
from triplescope.cli.rows_output import deliver, file_of, format_of, output_options
from triplescope.grounding.common.text import counted
from triplescope.grounding.results.formats import table_with_bars
from triplescope.grounding.tables.instances import as_text_table, as_written, headline
from triplescope.workspace.home import Home


def instances_options(parser: ArgumentParser) -> None:
    parser.add_argument("class_name", metavar="CLASS", help="an IRI, a prefixed name or an exact name")
    source_option(parser)
    language_option(parser)
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="PATH",
        help="a column's name, or a path such as ex:a/^ex:b; repeatable",
    )
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="a whole value, a name, an IRI, LOW..HIGH, “missing” or “missing@de”; "
        "COLUMN~WORDS finds part of a value; repeatable",
    )
    parser.add_argument("--sort", metavar="COLUMN", default="")
    parser.add_argument("--descending", action="store_true")
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="totals by it, or by COLUMN:year, :month or :decade; up to twice",
    )
    parser.add_argument("--sum", metavar="COLUMN", help="with --by, add this up instead of counting")
    parser.add_argument("--limit", type=count, metavar="N", help="only the first N rows")
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="for each query (default: 60)")
    parser.add_argument("--max-rows", type=count, metavar="N", help="default: 100,000")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=["table", "json", "csv", "tsv", "markdown"], default="table")
    output.add_argument("--sparql", action="store_true", help="print the table's query")
    json_option(output)
    output_options(parser)


async def run_instances(arguments: Namespace, home: Home) -> int:
    format_name = format_of(arguments)
    async with opened(arguments, home) as workspace:
        file = file_of(arguments, workspace)
        tables = await workspace.tables(arguments.class_name)
        layout = await tables.layout_of(
            arguments.column,
            arguments.where,
            arguments.sort,
            arguments.descending,
            arguments.by,
            arguments.sum,
        )
        if arguments.sparql:
            print_lines([await tables.sparql(layout)])
            return Exit.DONE
        if format_name == "html" and not arguments.column:
            layout = tables.with_coordinates(layout)
        page = await tables.whole(layout, arguments.limit)
    result = as_text_table(page) if format_name == "table" else as_written(page)
    if format_name == "table" and len(layout.groups) == 1 and not file:
        print_lines(table_with_bars(result, tables.graph.prefixes, shutil.get_terminal_size().columns))
    else:
        format_name = "defused" if format_name == "csv" else format_name
        deliver(result, format_name, tables.graph.prefixes, file, tables.captions(page))
    for line in (headline(page), *page.warnings):
        warn(line)
    if page.left_out and not (arguments.column or layout.groups):
        warn(f"Left out {counted(page.left_out, 'rarer column')}. --column names any.")
    return done_unless(page.partial)
