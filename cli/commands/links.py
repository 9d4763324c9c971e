"""Prints how the sources can be joined."""

from argparse import Namespace

import msgspec

from triplescope.cli.opening import opened_source
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.federation.links import links_between
from triplescope.grounding.federation.source import Federation, outlines_of
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.schema.describe import in_words
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    async with opened_source(arguments, home, files_apart=True) as source:
        if not isinstance(source, Federation):
            raise BadInput("Links run between sources. Give -s at least twice.")
        outlines, gaps = await outlines_of(source.members, refresh=False)
        links = await links_between(list(outlines))
    prefixes = Prefixes({name: iri for each in outlines.values() for name, iri in each.prefixes.items()})
    if arguments.json:
        print_json({"links": msgspec.to_builtins(list(map(msgspec.structs.asdict, links)))})
    else:
        print_lines([in_words(link, prefixes) for link in links] or ["No link was found in the samples."])
    for gap in gaps:
        warn(gap)
    return Exit.PARTIAL if gaps else Exit.DONE
