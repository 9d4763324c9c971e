"""Prints the schema summary."""

import sys
from argparse import Namespace

from triplescope.cli.opening import opened_source
from triplescope.cli.output import Exit
from triplescope.grounding.common.text import printable
from triplescope.grounding.connect import summarise
from triplescope.grounding.schema import exports
from triplescope.workspace.home import Home

_FORMATS = {
    "text": exports.as_text,
    "json": exports.as_json,
    "void": exports.as_void,
    "shex": exports.as_shex,
    "shacl": exports.as_shacl,
    "mermaid": exports.as_mermaid,
}


async def run(arguments: Namespace, home: Home) -> int:
    async with opened_source(arguments, home, tells_remarks=False) as source:
        summary = await summarise(source, refresh=arguments.refresh)
    out = printable(_FORMATS["json" if arguments.json else arguments.format](summary, source.name))
    gaps = [*summary.notes, *(f"{entry.iri}: {entry.error}" for entry in summary.classes if entry.error)]
    err = printable("".join(f"{line}\n" for line in (*summary.remarks, *gaps)))
    status = Exit.PARTIAL if gaps else Exit.DONE
    sys.stdout.write(out)
    sys.stdout.flush()
    sys.stderr.write(err)
    return status
