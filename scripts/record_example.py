"""Records the example session, and takes the README's picture, by driving the real app on the demo.

Run it from the repository's root, as `python -m scripts.record_example`, whenever `triplescope replay
example --check` fails because the agent was changed on purpose.
"""

import asyncio
import os
import re
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import resvg_py

from sessions.folder import EXAMPLE
from sessions.writing import SessionWriter
from tests.support import story
from tests.support.driving import using, workbench
from tests.support.model import ModelServer
from triplescope.opening import session_header

PICTURE = Path(__file__).parent.parent / "docs" / "workbench.png"
NOTE = (
    "A script pressed the keys and played the model's turns; no model wrote them. "
    "The tools and queries really ran, on the synthetic demo."
)
QUERY = """SELECT ?region (COUNT(*) AS ?samples) WHERE {
  ?sample sea:takenOn ?voyage .
  ?voyage sea:region ?region .
}
GROUP BY ?region
ORDER BY DESC(?samples)"""


async def record(session: Path, model_url: str) -> str:
    async with using(workbench("demo", "--session", session, "--base-url", model_url)) as user:
        await user.click("▸ Person", "schema")
        await user.search("varrowick")
        await user.click("Ilse Varrowick", "search", times=2)
        await user.click("Deep Benthos", "paths", times=2)
        await user.run(QUERY)
        await user.ask(story.QUESTION)
        await user.go("paths")
        return user.app.export_screenshot(title="triplescope")


def main() -> None:
    server = ModelServer(story.turns(), name="scripted turns, no model")
    with tempfile.TemporaryDirectory() as home, closing(server):
        os.environ["TRIPLESCOPE_HOME"] = home
        session = Path(home, "example.jsonl")
        SessionWriter(session, session_header("workbench", NOTE)).close()
        svg = asyncio.run(record(session, server.url))
        shutil.copyfile(session, EXAMPLE)
    with_local_font = re.sub(r"font-family: Fira Code", "font-family: DejaVu Sans Mono", svg)
    PICTURE.write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=with_local_font)))


if __name__ == "__main__":
    main()
