"""Compares two sessions' runs side by side."""

import shutil
from argparse import Namespace

from triplescope.agent.debug.comparison import ComparedRun, RunComparison, compare
from triplescope.cli.output import Exit, print_json, print_lines
from triplescope.cli.saved import locate, read_with_warnings
from triplescope.grounding.results import sparql_json
from triplescope.workspace.comparison import comparison_rows, side_of_session
from triplescope.workspace.home import Home


def run(arguments: Namespace, home: Home) -> int:
    first = read_with_warnings(locate(arguments.first, home))
    second = read_with_warnings(locate(arguments.second, home)) if arguments.second else first
    ours, theirs = arguments.runs or (None, None)
    comparison = compare(
        side_of_session(first, ours, its_origin=second is first), side_of_session(second, theirs)
    )
    if arguments.json:
        print_json(_document(comparison))
    else:
        rows = comparison_rows(comparison, shutil.get_terminal_size((120, 40)).columns)
        print_lines((" " * row.indent + "".join(span.text for span in row.spans)).rstrip() for row in rows)
    return Exit.PROBLEM if comparison.differs else Exit.DONE


def _document(comparison: RunComparison) -> dict[str, object]:
    found, rows = comparison.first_difference, comparison.rows
    return {
        "differs": comparison.differs,
        "first_difference": found and {"step": found[0], "what": found[1]},
        "same_query": comparison.is_same_query,
        "same_rows": comparison.is_same_result,
        "rows": rows
        and {"only_first": len(rows.only_first), "only_second": len(rows.only_second), "shared": rows.shared},
        "first": _side(comparison.first),
        "second": _side(comparison.second),
    }


def _side(side: ComparedRun) -> dict[str, object]:
    return {
        "question": side.question,
        "status": side.status,
        "sparql": side.sparql or None,
        "results": sparql_json.to_document(side.result) if side.result else None,
        "cost": side.cost._asdict(),
    }
