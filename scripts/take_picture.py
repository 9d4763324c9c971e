"""Takes the README's picture: the first screen, on a real graph.

Run it from the repository's root, as `python -m scripts.take_picture GRAPH`.
Credit the graph in docs/credits.md.
"""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

import resvg_py

from tests.support.driving import using, workbench

DOCS = Path(__file__).parent.parent / "docs"


def save(svg: str, name: str) -> None:
    with_local_font = re.sub(r"font-family: Fira Code", "font-family: DejaVu Sans Mono", svg)
    (DOCS / f"{name}.png").write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=with_local_font)))


async def first_screen(graph: Path) -> str:
    async with using(workbench(graph, fills_overview=True), wait=False) as user:
        # A real graph outlasts a test's patience.
        while not (user.state.overview and user.app.controller.jobs.is_idle):
            await user.pilot.pause(0.5)
        await user.settle()
        return user.app.export_screenshot(title=f"triplescope {graph.name}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"TRIPLESCOPE_HOME": home, "TRIPLESCOPE_EMBEDDINGS": "off"}
        save(asyncio.run(first_screen(Path(sys.argv[1]))), "workbench")


if __name__ == "__main__":
    main()
