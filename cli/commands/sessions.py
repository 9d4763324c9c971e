"""Lists the saved sessions, newest first."""

from argparse import Namespace
from datetime import datetime

from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.text import one_line
from triplescope.workspace.home import Home


def run(arguments: Namespace, home: Home) -> int:
    entries = [
        {
            "file": str(entry.path),
            "origin": entry.origin,
            "changed": datetime.fromtimestamp(entry.changed).astimezone().isoformat(timespec="seconds"),
            "sources": entry.sources,
            "question": entry.question,
        }
        for entry in home.sessions.entries()
        if entry.matches(arguments.text)
    ]
    if arguments.json:
        print_json({"sessions": entries})
    elif entries:
        print_lines(
            (
                f"{e['changed']}  {one_line(e['origin']):<9}  {e['file']}  "
                f"{one_line(e['question'] or e['sources'], 60)}"
            )
            for e in entries
        )
    else:
        warn(
            "No session matches."
            if arguments.text
            else "No session has been saved yet. Try `triplescope replay example`."
        )
    return Exit.DONE
