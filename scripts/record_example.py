"""Records the example session, and takes the inspector's picture, by driving the real app on the demo.

Run it from the repository's root, as `python -m scripts.record_example URL`, whenever `triplescope replay
example --check` fails because the agent was changed on purpose. The URL is that of a server with SmolLM3-3B.
Then check that the debugging tutorial still tells what the model did.
"""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

from scripts.take_picture import save
from tests.support.driving import User, replay, using, workbench
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import SessionWriter, session_header

NOTE = (
    "The model is SmolLM3-3B (Q4_0, on llama.cpp), and its turns are as it wrote them. "
    "A script pressed the keys. The graph is the synthetic demo."
)
QUERY = """SELECT ?region (COUNT(*) AS ?samples) WHERE {
  ?sample sea:takenOn ?voyage .
  ?voyage sea:region ?region .
}
GROUP BY ?region
ORDER BY DESC(?samples)"""


async def ask(user: User, question: str) -> None:
    await user.ask(question, wait=False)
    while not user.app.controller.jobs.is_idle:  # A model on a CPU outlasts a test's patience.
        await user.pilot.pause(0.5)
    await user.settle()


async def record(session: Path, model_url: str) -> str:
    """Gives the picture of the inspector."""
    async with using(workbench("demo", "--session", session, "--base-url", model_url)) as user:
        await user.go("schema")
        await user.click("▸ Person", "schema")
        await user.search("varrowick")
        await user.click("Ilse Varrowick", "search", times=2)
        await user.click("Deep Benthos", "paths", times=2)
        await user.run(QUERY)
        await ask(user, "Which ships has Ilse Varrowick led a voyage on?")
        await user.press("escape", "7")
        await user.go("agent")
        await user.press("escape", "N")
        await ask(user, "Who has been a picker on the Kelp Lantern?")
    async with using(replay(session), (110, 26)) as user:
        await user.press("G", "v")
        return user.app.export_screenshot(title="triplescope replay example")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"TRIPLESCOPE_HOME": home, "TRIPLESCOPE_EMBEDDINGS": "off"}
        session = Path(home, "example.jsonl")
        SessionWriter(session, session_header("workbench", NOTE)).close()
        picture = asyncio.run(record(session, sys.argv[1]))
        shutil.copyfile(session, EXAMPLE)
    save(picture, "inspector")


if __name__ == "__main__":
    main()
