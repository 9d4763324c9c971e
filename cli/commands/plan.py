"""Runs a query over several sources, and prints how it was answered instead of its rows."""

from argparse import Namespace
from collections.abc import Sequence

import msgspec

from triplescope.cli.commands.query import answered, given_query, plan_lines
from triplescope.cli.output import done_unless, print_json, print_lines
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.results import Plan
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    result, prefixes = await answered(given_query(arguments), arguments, home, with_plan=True)
    plan = result.plan or Plan([])
    if arguments.json:
        print_json(
            msgspec.to_builtins({"rows": result.row_count, "partial": result.partial, **_document(plan)})
        )
    elif not arguments.sparql:
        print_lines([*plan_lines(result, prefixes), f"Result: {result.size}"])
    elif plan.with_services:
        print_lines([plan.with_services])
    else:
        raise BadInput(" ".join(plan.notes) or "There is no SERVICE to write. Select several sources.")
    return done_unless(result.partial)


def _document(plan: Plan) -> dict[str, object]:
    """With every key, as scripts want; sessions leave out what is empty."""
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
