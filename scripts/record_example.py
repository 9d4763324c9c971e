"""Records the example session, and takes the docs' pictures, by driving the real app on the demo.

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

from tests.support import story
from tests.support.driving import replay, using, workbench
from tests.support.model import ModelServer
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import SessionWriter
from triplescope.workspace.workspace import session_header

DOCS = Path(__file__).parent.parent / "docs"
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


async def record(session: Path, model_url: str) -> dict[str, str]:
    """The pictures, by name."""
    async with using(workbench("demo", "--session", session, "--base-url", model_url)) as user:
        await user.click("▸ Person", "schema")
        await user.search("varrowick")
        await user.click("Ilse Varrowick", "search", times=2)
        await user.click("Deep Benthos", "paths", times=2)
        await user.run(QUERY)
        await user.ask(story.QUESTION)
        await user.go("paths")
        pictures = {"workbench": user.app.export_screenshot(title="triplescope")}
    async with using(replay(session), (110, 26)) as user:
        await user.press("G", "v")
        return pictures | {"inspector": user.app.export_screenshot(title="triplescope replay example")}


def main() -> None:
    server = ModelServer(story.turns(), name="scripted turns, no model")
    with tempfile.TemporaryDirectory() as home, closing(server):
        os.environ |= {"TRIPLESCOPE_HOME": home, "TRIPLESCOPE_EMBEDDINGS": "off"}
        session = Path(home, "example.jsonl")
        SessionWriter(session, session_header("workbench", NOTE)).close()
        pictures = asyncio.run(record(session, server.url))
        shutil.copyfile(session, EXAMPLE)
    for name, svg in pictures.items():
        with_local_font = re.sub(r"font-family: Fira Code", "font-family: DejaVu Sans Mono", svg)
        (DOCS / f"{name}.png").write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=with_local_font)))


if __name__ == "__main__":
    main()
