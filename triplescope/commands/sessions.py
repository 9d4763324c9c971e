"""Lists the saved sessions, newest first."""

from argparse import Namespace
from datetime import datetime

from triplescope.home import Home
from triplescope.output import Exit, print_json, print_lines, warn


def run(arguments: Namespace, home: Home) -> int:
    entries = [
        {
            "file": str(path),
            "origin": header.origin,
            "changed": datetime.fromtimestamp(path.stat().st_mtime)
            .astimezone()
            .isoformat(timespec="seconds"),
        }
        for path, header in home.sessions.newest_first()
    ]
    if arguments.json:
        print_json({"sessions": entries})
    elif entries:
        print_lines(f"{entry['changed']}  {entry['origin']:<9}  {entry['file']}" for entry in entries)
    else:
        warn("No session has been saved yet. Try `triplescope replay example`.")
    return Exit.DONE
