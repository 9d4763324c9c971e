"""The editor, the results and the doctor, in the Query pane."""

import csv
from functools import partial

from textual.widgets import TextArea

from benchmarks.terminal import Terminal
from tests.cli.test_install import PROGRAM
from tests.support.driving import replay, using, workbench
from triplescope.workspace.home import Home

SHIPS = "SELECT ?ship ?berths { ?ship sea:berths ?berths }"


async def test_completion_follows_the_context_and_declares_prefixes(on_demo):
    async with on_demo as user:
        await user.go("query")
        await user.press(*"sel", "tab", *"* { ?e a perso", "tab", *"; ")
        assert "92% → org:Person" in user.pane("query")
        await user.press("down", "down", "enter", *"benth")
        await user.sees("Deep Benthos")
        await user.press("tab", "}", "ctrl+j")
        assert user.editor.text.endswith("SELECT * { ?e a org:Person ; org:memberOf staff:uc361 }")
        assert "12 rows" in user.pane("query")


async def test_enter_stays_a_new_line_and_escape_closes_the_list(on_demo):
    async with on_demo as user:
        await user.go("query")
        await user.press(*"ASK{o", "enter", "backspace", "p")
        assert "OPTIONAL" in user.pane("query")
        await user.press("escape")
        assert (user.editor.text, "OPTIONAL" in user.pane("query")) == ("ASK{op", False)


async def test_problems_are_underlined_and_explained(on_demo):
    async with on_demo as user:
        await user.go("query")
        await user.paste("SELECT * { ?s sea:dpeth ?o }")
        await user.sees("The graph has no property sea:dpeth")
        strips = user.app.screen._compositor.render_strips()
        assert [part.text for strip in strips for part in strip if part.style and part.style.underline] == [
            "sea:dpeth"
        ]


async def test_format_and_comment(on_demo):
    async with on_demo as user:
        await user.go("query")
        await user.paste("ASK{?s ?p ?o}")
        await user.press("f4", "up", "ctrl+underscore")
        assert user.editor.text == "ASK {\n  # ?s ?p ?o\n}"
        await user.press("ctrl+underscore")
        assert user.editor.text == "ASK {\n  ?s ?p ?o\n}"


async def test_tabs_keep_their_own_text_and_rows_across_a_restart(size):
    async with using(workbench(), size) as user:
        await user.run(SHIPS)
        await user.press("ctrl+n")
        await user.paste("ASK {}")
        await user.press("f12")
        assert (user.editor.text.endswith(SHIPS), "4 rows" in user.pane("query")) == (True, True)
    async with using(workbench(), size) as user:
        await user.click("query 2", "query")
        assert (user.editor.text, "4 rows" in user.pane("query")) == ("ASK {}", False)
        await user.click("×", "query")
        await user.press("f8", *"ask", "enter")
        assert [tab.text[:3] for tab in user.state.tabs.values()] == ["PRE", "ASK"]


async def test_saving_and_opening(on_demo, tmp_path, home):
    (tmp_path / "theirs.rq").write_text("ASK {}")
    async with on_demo as user:
        await user.run(SHIPS)
        await user.press("ctrl+s", *"ships", "enter")
        assert (home / "queries" / "ships.rq").read_text().endswith(SHIPS + "\n")
        await user.press("ctrl+s")
        await user.paste(str(tmp_path / "theirs.rq"))
        await user.press("enter")
        assert ("exists" in user.screen, (tmp_path / "theirs.rq").read_text()) == (True, "ASK {}")
        await user.press("escape", "escape", "ctrl+l")
        await user.paste(str(tmp_path / "theirs.rq"))
        await user.press("enter")
        assert (user.editor.text, user.state.tab.name) == ("ASK {}", "theirs")
        await user.press("ctrl+l", *"shi", "enter")
        assert SHIPS in user.editor.text


def test_the_user_s_own_editor(monkeypatch):
    monkeypatch.setenv("VISUAL", "echo 'ASK { FILTER(false) }' >")
    with Terminal(PROGRAM) as terminal:
        terminal.wait_for("2,975 triples")
        terminal.type("\x1b[1;2S")
        assert terminal.wait_for("FILTER")


async def test_sort_filter_view_chart_and_export(on_demo, tmp_path):
    async with on_demo as user:
        await user.run(SHIPS)
        assert "complete" in user.pane("query")
        assert "log:v" in user.pane("query"), "the IRI stands beside its label"
        await user.press("tab", "right", "s", "s", "c")
        assert user.app.clipboard == "43"
        await user.press("v")
        assert "xsd:integer · 2 characters" in user.screen
        await user.press("escape", "m")
        assert "43 ███████" in user.pane("query")
        await user.press("m", "w", *"kelp", "enter", "e")
        await user.paste(str(tmp_path / "out.csv"))
        await user.press("enter")
        with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
            assert [len(row) for row in csv.reader(file)] == [3, 3], "the label has a column of its own"
        await user.press("C")
        assert user.app.clipboard.startswith("curl ")


async def test_a_click_on_a_column_s_name_sorts(on_demo):
    async with on_demo as user:
        await user.run("SELECT ?n { VALUES ?n { 10 9 } }")
        await user.click("n   ", "query")
        assert [row[0].value for row in user.app.workbench.editor.shown.rows] == ["9", "10"]


async def test_the_doctor_s_repair_shows_as_a_diff_applies_with_one_key_and_replays(size):
    async with using(workbench(), size) as user:
        await user.run("SELECT ?v {\n?v a sea:Voyage .\n?ship sea:vessel ?v }")
        assert all(
            text in user.pane("query") for text in ("backwards", "+ ?v sea:vessel ?ship", "gives 28 rows")
        )
        await user.press("ctrl+r")
        assert "28 rows" in user.pane("query")
    async with using(replay(Home.locate().sessions.latest()), size) as user:
        await user.press("G", "p")
        assert "backwards" in user.pane("query")


async def test_a_warning_on_rows_opens_with_a_key(on_demo):
    async with on_demo as user:
        await user.run("SELECT * { ?a a org:Lab . ?b a sea:Vessel }")
        assert "⚠ 1" in user.pane("query")
        await user.press("f9")
        assert "No variable joins" in user.pane("query")


async def test_the_doctor_finds_the_data_in_another_source(on_demo):
    async with on_demo as user:
        user.app.controller.select(["demo-people"])
        await user.run("SELECT * { ?s <https://fleet.example/ns/berths> ?n }")
        assert "Select demo-voyages too" in user.pane("query")
        await user.press("ctrl+r")
        assert "4 rows" in user.pane("query")


async def test_a_very_long_line_looks_as_textual_would_draw_it(on_demo):
    def cells(draw):
        rows = map(draw, range(user.editor.size.height))
        return [[(letter, part.style) for part in row for letter in part.text] for row in rows]

    async with on_demo as user:
        await user.go("query")
        await user.paste("ASK {\n" + " ".join(f"?船{n} sea:berths ?b{n} ." for n in range(120)) + "\n}")
        for keys in (["up"], ["end"], ["shift+up", "shift+left"], ["shift+down"] * 3, ["pageup"] * 9):
            await user.press(*keys)
            assert cells(user.editor._render_line) == cells(partial(TextArea._render_line, user.editor))
