"""Prints the schema summary."""

import importlib
import sys
from argparse import Namespace

from grounding.files.stamps import stamp
from grounding.schema.summarise import summarise
from grounding.text import printable
from triplescope.given import given_specs
from triplescope.home import Home
from triplescope.opening import opened_source
from triplescope.output import Exit
from triplescope.recall import Recall


async def run(arguments: Namespace, home: Home) -> int:
    specs = given_specs(arguments, home)
    is_local = all(spec.kind in ("file", "demo") for spec in specs)
    inputs = [
        *(str(spec.path) for spec in specs),
        *arguments.sources,
        str(home.catalog.path),
        str(home.settings_file),
    ]
    state = stamp(inputs) if is_local else ""
    async with opened_source(arguments, home, tells_remarks=False) as source:
        summary = await summarise(source, refresh=arguments.refresh)
    module = "document" if arguments.json else arguments.format
    out = printable(importlib.import_module(f"grounding.schema.exports.{module}").write(summary, source.name))
    gaps = [*summary.notes, *(f"{entry.iri}: {entry.error}" for entry in summary.classes if entry.error)]
    err = printable("".join(f"{line}\n" for line in (*summary.remarks, *gaps)))
    status = Exit.PARTIAL if gaps else Exit.DONE
    if is_local:
        Recall(arguments.argv).keep(inputs, state, out, err, status)
    sys.stdout.write(out)
    sys.stdout.flush()
    sys.stderr.write(err)
    return status
