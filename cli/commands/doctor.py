"""Explains and repairs queries."""

from argparse import Namespace
from collections.abc import Iterator

import msgspec

from triplescope.cli.given import given_specs
from triplescope.cli.opening import graph_of, opened_source
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.grounding.doctor.model import Diagnosis, Finding, diff_lines, trace_lines
from triplescope.grounding.doctor.other_sources import OtherSources
from triplescope.grounding.sparql.guard import read_query
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    status = Exit.DONE
    async with opened_source(arguments, home) as source:
        graph = await graph_of(source, home)
        others = OtherSources(given_specs(arguments, home), home.catalog.entries(), home.cache)
        for name in arguments.files:
            try:
                text = read_query(name)
            except BadInput as error:  # The other files are still worth checking.
                warn(f"triplescope: {error}")
                status, text = Exit.BAD_INPUT, ""
                diagnosis = Diagnosis([Finding("error", "unreadable", str(error), 1, 1)])
            else:
                diagnosis = await diagnose(graph, text, others=others)
                print_lines(() if arguments.json else _lines(name, text, diagnosis))
            if arguments.json:
                print_json({"file": name, **msgspec.to_builtins(msgspec.structs.asdict(diagnosis))})
            if diagnosis.repaired or any(finding.severity == "error" for finding in diagnosis.findings):
                status = max(status, Exit.PROBLEM)
    return status


def _lines(name: str, text: str, diagnosis: Diagnosis) -> Iterator[str]:
    for finding in diagnosis.findings:
        yield (
            f"{name}:{finding.line}:{finding.column}: {finding.severity}: {finding.message} [{finding.code}]"
        )
    if not diagnosis.findings:
        yield f"{name}: nothing is wrong"
    yield from (f"  {line}" for line in trace_lines(diagnosis))
    if diagnosis.repaired:
        yield f"  This repair gives {diagnosis.outcome}:"
        yield from (f"  {line}" for line in diff_lines(text, diagnosis.repaired))
