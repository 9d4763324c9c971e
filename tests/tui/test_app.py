"""What crosses the panes: layout, keys, themes, and hostile text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.color import Color

from tests.support.driving import NARROW, using, workbench
from tests.support.model import turn
from triplescope import themes
from triplescope.grounding.common.errors import BadInput
from triplescope.workspace.rows import Span, width_of, wrapped
from triplescope.workspace.session_state import PANES, PLACES


async def test_all_panes_are_named_with_their_keys_when_there_is_room_and_are_tabs_when_not():
    async with using(workbench()) as user:
        assert all(f"{number} {pane.title()}" in user.screen for number, pane in enumerate(PANES, 1))
        await user.pilot.resize_terminal(*NARROW)
        await user.until(lambda: "Paths" in user.lines[0])
        await user.click("Paths")
        assert ("5 Paths" in user.screen, "3 Search" in user.screen) == (True, False)


async def test_tab_reaches_every_pane(on_demo):
    async with on_demo as user:
        seen = set()
        for _ in range(9):
            await user.press("tab")
            seen.add(user.focus)
        assert seen == set(PLACES)


async def test_maximise():
    async with using(workbench()) as user:
        await user.go("search")
        await user.press("f10", "escape")
        assert user.app.workbench.pane.region.width == 140, "the first escape leaves the box"
        await user.press("escape")
        assert "6 Agent" in user.screen


async def test_the_palette_changes_the_theme_for_good(on_demo, home):
    (home / "settings.toml").write_text("# mine\n[model]\nmax_turns = 5\n")
    (home / "themes").mkdir()
    (home / "themes" / "sepia.toml").write_text('dark = false\n[colors]\nbackground = "#f4ecd8"')
    async with on_demo as user:
        await user.press("ctrl+p", *"sepia")
        await user.sees("Theme: sepia")
        await user.press("enter")
        await user.until(lambda: user.app.workbench.styles.background.hex == "#F4ECD8")
    assert "# mine" in (home / "settings.toml").read_text()
    assert workbench().theme == "sepia"


async def test_the_palette_runs_a_command(on_demo):
    async with on_demo as user:
        await user.press("ctrl+p", *"add a sou")
        await user.sees("Add a source")
        await user.press("enter")
        await user.sees("the URL of a SPARQL endpoint")


async def test_a_remapped_key_works_and_is_the_one_shown(on_demo, home):
    (home / "settings.toml").write_text('[keys]\nrun = "f11"\nhelp = "ctrl+b"\n')
    async with on_demo as user:
        await user.run("ASK {}")
        assert user.state.query is None
        await user.press("f11")
        assert "true" in user.pane("query")
        assert "F11 Run" in user.lines[-1]
        await user.press("ctrl+b")
        assert any("F11" in line and "Run the query" in line for line in user.lines)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('rn = "f9"', "not an action"),
        ('run = "control r"', "not a key"),
        ('run = "f1"\nhelp = "f1"', "both run and help"),
    ],
)
def test_bad_keys_are_explained(home, line, cause):
    (home / "settings.toml").write_text(f"[keys]\n{line}")
    with pytest.raises(BadInput, match=cause):
        workbench()


def test_a_bad_theme_is_skipped_with_its_reason(tmp_path):
    (tmp_path / "mine.toml").write_text('[colors]\ntext = "red"')
    palettes, (warning,) = themes.load_all(tmp_path)
    assert (sorted(palettes), "#rrggbb" in warning) == (["dark", "high-contrast", "light"], True)


@pytest.mark.parametrize(("name", "least"), [("dark", 4.3), ("light", 4.3), ("high-contrast", 7)])
def test_text_is_legible_on_every_backdrop(name, least):
    def luminance(color):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(color).normalized
        ]
        return 0.05 + sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    colors = {role: luminance(color) for role, color in themes.load_all()[0][name].colors.items()}
    del colors["border"]
    backdrops = [colors.pop(role) for role in ("background", "surface", "selection")]
    assert not [role for role, a in colors.items() for b in backdrops if max(a / b, b / a) < least]


async def test_text_from_graphs_and_models_stays_text(size, turtle, model):
    nasty = "[/x] [Na+] [@click=app.quit]\x1b[2J"
    escaped = nasty.replace("\x1b", "\\u001b")
    file = turtle(
        f':a a :C ; rdfs:label "{escaped}" ; :big "{"y" * 1_000_000}" . :C rdfs:label "{escaped}" .',
        "[b]x.ttl",
    )
    query = f"SELECT * {{ ?s ?p ?o }} # {nasty}"
    model(turn(nasty, {"x": nasty}, reasoning=nasty), turn("answer", {"sparql": query, "answer": nasty}))
    async with using(workbench(file), size) as user:

        def shows_it_plainly(pane):
            return "[/x] [Na+]" in user.pane(pane) and "\x1b" not in user.screen

        await user.go("schema")
        assert shows_it_plainly("schema")
        await user.search("na+")
        assert shows_it_plainly("search")
        await user.press("down", "enter", "end", "c")
        assert shows_it_plainly("paths")
        await user.ask("[/x]?")
        assert shows_it_plainly("agent")
        await user.press("ctrl+g", "ctrl+j")
        assert shows_it_plainly("query")
        assert "4 rows" in user.pane("query")


@given(st.text(alphabet="ab 界\n", max_size=80), st.integers(10, 30))
def test_wrapping_fits_and_loses_nothing(text, width):
    rows = wrapped([Span(text)], width, indent=2)
    assert all(width_of(row.spans) <= width - 2 for row in rows)
    assert "".join("".join(span.text for row in rows for span in row.spans).split()) == "".join(text.split())
