"""The requests of a first look at a mock with Wikidata's shape and limits: `python -m benchmarks.wikidata`.

Each step is a whole command, and they share a cache that starts empty.
"""

import argparse
import os
import subprocess
import sys
import tempfile

from benchmarks.timing import PROGRAM, report
from tests.support.http import Server
from tests.support.qlever import WikidataOnQlever
from tests.support.wikidata import ADA, BRAM, Wikidata

MOCKS = {"blazegraph": Wikidata, "qlever": WikidataOnQlever}
# Each command, and what its output must hold to be of use.
STEPS = (
    (["schema"], ["human", "scholarly article", "place of birth", "country of citizenship"]),
    (["search", "Ada Quill"], ["Ada Quillfeather"]),
    (["search", "focal", "--kind", "property"], ["focal height", "prop/direct/P2923"]),
    (["paths", f"wd:{ADA}", f"wd:{BRAM}"], ["Ada Quillfeather", "place of birth", "Port Selwick", "Norland"]),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--program", default=PROGRAM, help="another version's command, to compare")
    parser.add_argument("--engine", choices=list(MOCKS), default="blazegraph")
    arguments = parser.parse_args()
    mock = MOCKS[arguments.engine](arguments.items, classes=1_000, identifiers=2_000)
    server, useful = Server(mock.respond), 0
    try:
        with tempfile.TemporaryDirectory() as home:
            environment = os.environ | {"TRIPLESCOPE_HOME": home, "TRIPLESCOPE_EMBEDDINGS": "off"}
            for command, expected in STEPS:
                before = len(server.requests)
                ran = subprocess.run(
                    [arguments.program, *command, "-s", f"{server.url}/sparql"],
                    env=environment,
                    capture_output=True,
                    text=True,
                )
                missing = [text for text in expected if text not in ran.stdout]
                useful += not missing
                lacks = f"; lacks {', '.join(missing)}" if missing else ""
                print(f"{' '.join(command)}: {len(server.requests) - before} requests{lacks}", flush=True)
    finally:
        server.close()
    print(f"query time charged: {mock.seconds:.1f} s; throttled: {mock.throttled}")
    return not all(
        [
            report("useful answers", useful, at_least=len(STEPS), unit=""),
            report("requests", len(server.requests), at_most=39, unit=""),
            report("timed out", len(mock.timed_out), at_most=1, unit=""),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
