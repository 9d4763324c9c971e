"""The files that the docs cite or link to exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FOLDERS = "agent|benchmarks|cli|docs|grounding|scripts|sessions|src|tests|themes|tui|workspace|\\.ci"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_cited_paths_exist(page):
    text = page.read_text(encoding="utf-8")
    # A capital marks a placeholder, as in themes/NAME.toml.
    cited = [ROOT / path for path in re.findall(rf"`((?:{FOLDERS})/[a-z0-9_./-]*)`", text)]
    linked = [page.parent / path for path in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", text)]
    run = [ROOT / f"{a}/{b}.py" for a, b in re.findall(r"-m (benchmarks|scripts)\.(\w+)", text)]
    assert [str(path) for path in (*cited, *linked, *run) if not path.exists()] == []
