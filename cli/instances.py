"""The command `instances`: a class as a table."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from triplescope.cli.arguments import opened
from triplescope.cli.options import count, json_option, language_option, positive, source_option
from triplescope.cli.output import Exit, done_unless, print_exactly, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted
from triplescope.grounding.model.terms import literal
from triplescope.grounding.results import formats
from triplescope.workspace.home import Home
from triplescope.workspace.tables import InstanceTables, as_shown, as_written, headline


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
        help="words, an IRI, LOW..HIGH, “missing” or “missing@de”; repeatable",
    )
    parser.add_argument("--sort", metavar="COLUMN", default="")
    parser.add_argument("--descending", action="store_true")
    parser.add_argument(
        "--by", action="append", default=[], metavar="COLUMN", help="totals by it; up to twice"
    )
    parser.add_argument("--sum", metavar="COLUMN", help="with --by, add this up instead of counting")
    parser.add_argument("--limit", type=count, metavar="N", help="only the first N rows")
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="for each query (default: 60)")
    parser.add_argument("--max-rows", type=count, metavar="N", help="default: 100,000")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=["table", "json", "csv", "tsv", "markdown"], default="table")
    output.add_argument("--sparql", action="store_true", help="print the table's query")
    json_option(output)


async def run_instances(arguments: Namespace, home: Home) -> int:
    if len(arguments.by) > 2 or (arguments.sum and not arguments.by):
        raise BadInput("Totals are by one or two columns. Give --by once or twice.")
    async with opened(arguments, home) as workspace:
        tables = await InstanceTables.of(workspace, arguments.class_name)
        view = replace(
            tables.view_of(arguments.column, arguments.where, arguments.sort),
            descending=arguments.descending,
            groups=tuple(map(tables.columns.written, arguments.by)),
            measure=tables.columns.written(arguments.sum) if arguments.sum else None,
        )
        if arguments.sparql:
            print_lines([tables.sparql(view)])
            return Exit.DONE
        table = await tables.whole(view, arguments.limit)
    format_name = "json" if arguments.json else arguments.format
    result = as_written(table)
    if format_name == "table":
        result = as_shown(table)
        named = {value: literal(label) for value, label in table.labels.items()}
        keeps_first = not view.groups
        rows = [
            tuple(
                named.get(t.value, t) if t and t.is_iri and (n or not keeps_first) else t
                for n, t in enumerate(row)
            )
            for row in result.rows
        ]
        result = replace(result, rows=rows)
    print_exactly(formats.write(result, format_name, tables.graph.prefixes))
    warn(headline(table))
    if table.left_out and not (arguments.column or view.groups):
        warn(f"Left out {counted(table.left_out, 'rarer column')}. --column names any.")
    return done_unless(table.partial)
