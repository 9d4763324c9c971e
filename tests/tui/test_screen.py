"""The layout, the answer's place, the question box, and keys that work where they are shown."""

import os
import threading

import pytest
from rich.color import Color, ColorSystem
from textual.geometry import Size

from tests.support import story
from tests.support.driving import using, workbench
from tests.support.model import turn
from triplescope import themes
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.results.rows import Arrangement
from triplescope.tui import colors
from triplescope.tui.clipboard import copy_with_program
from triplescope.tui.keys import Keymap
from triplescope.tui.layout import ARRANGEMENTS, Demand, Plan
from triplescope.tui.widgets.results_table import TableRows
from triplescope.workspace.session_state import PANES

STAFF = [
    (f"{name} Wolkenstein", f"{name}.Wolkenstein@research.example.org", f"+49-6131-4455-{1020 + n}")
    for n, name in enumerate(("Annemarie", "Bartholomew", "Cornelia", "Dietlinde", "Engelbert", "Friederike"))
]


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
@pytest.mark.parametrize("size", [Size(120, 27), Size(140, 37), Size(200, 57)])
def test_the_panes_fill_the_screen_and_the_focused_one_grows(arrangement, size):
    demands = dict.fromkeys(PANES, Demand()) | {"overview": Demand(is_idle=True)}
    plans = {focus: Plan(arrangement, focus, demands).regions(size) for focus in PANES}
    for focus, regions in plans.items():
        assert sum(region.area for region in regions.values()) == size.area
        assert all(region.width >= 26 and region.height >= 3 for region in regions.values())
        assert regions[focus].area > min(other[focus].area for other in plans.values())


async def test_an_answer_is_read_whole_with_no_key_and_the_draft_and_arrangement_are_kept(turtle, model):
    people = (f':p{n} :name "{a}" ; :email "{b}" ; :phone "{c}" .' for n, (a, b, c) in enumerate(STAFF))
    file = turtle("\n".join(people))
    query = "SELECT ?name ?email ?phone {\n ?p :name ?name ;\n :email ?email ;\n :phone ?phone\n}"
    model(turn("answer", {"sparql": query, "answer": "These are they."}))
    async with using(workbench(file)) as user:
        await user.go("query")
        await user.paste("# mine")
        await user.ask("How do I reach the staff?")
        assert all(value in user.pane("query") for row in STAFF for value in row)
        assert user.state.tabs[1].text == "# mine"
        await user.burst("ctrl+o", "9")
        regions = [pane.region for pane in user.app.workbench.panes.values()]
        assert all(value in user.pane("query") for row in STAFF for value in row)
    async with using(workbench(file)) as user:
        assert (user.state.arrangement, user.state.tab.name) == ("debug", "answer 1")
        assert user.app.workbench.agent.region.height == regions[1].height


def test_an_iri_is_cut_in_the_middle_and_prose_at_the_end_and_short_values_not_at_all():
    row = (
        iri(f"https://e.example/{'deep/' * 20}item-42"),
        literal("It begins so. " * 20),
        literal("ann@e.example"),
    )
    table = TableRows(Result("rows", ("a", "b", "c"), [row]), Arrangement(), Prefixes(), {}, 80)
    name, prose, address = (span.text for span in table[0].spans if span.term)
    assert (name[:5], "…" in name, name[-7:]) == ("https", True, "item-42")
    assert (prose[:9], prose[-1], address, table.width) == ("It begins", "…", "ann@e.example", 80)


@pytest.mark.parametrize(
    ("width", "text"),
    [
        (38, "one.example 736963; a; b +1 more"),
        (60, "one.example 736963; a; b; two.example 1344"),
        (30, "one.example 736963; a; b +1"),
        (29, "one.example 736963 +2 more"),
        (24, "one.example 736963 +2"),
        (20, "one.example 7… +2"),
    ],
)
def test_a_cell_is_cut_between_its_values_and_counts_the_rest(width, text):
    values = ["one.example 736963", "a; b", "two.example 1344"]
    cell = literal("; ".join(values))
    result = Result("rows", ("links",), [(cell,)])
    table = TableRows(result, Arrangement(), Prefixes(), {}, width, lists={cell: values})
    assert [span.text for span in table[0].spans if span.term] == [text]


def test_a_title_is_whole_where_values_are_cut_anyway():
    result = Result("rows", ("name", "span › earliest year"), [(literal("Ab " * 15), literal("301"))])
    for width, title in {58: "earlies…", 45: "earliest year", 30: "earliest…"}.items():
        header = TableRows(result, Arrangement(), Prefixes(), {}, width).header
        assert [span.text for span in header.spans if span.is_cell] == ["name", title]


async def test_the_question_box_has_lines_history_and_names(model):
    model(*[turn("cancel", {"reason": "No."})] * 2)
    async with using(workbench()) as user:
        box = user.app.workbench.agent.input
        await user.burst("ctrl+o", "6", *"Which voya")
        await user.burst("tab", "ctrl+j", *"did Ilse Varr")
        await user.sees("Ilse Varrowick")
        await user.burst("tab", *" lead?")
        assert (box.text, box.size.height) == ("Which Voyage\ndid Ilse Varrowick lead?", 2)
        await user.burst("enter")
        assert (user.state.latest_run.started.question.count("\n"), box.text) == (1, "")
    async with using(workbench("--new")) as user:
        box = user.app.workbench.agent.input
        await user.burst("ctrl+o", "6", *"So?", "up")
        assert box.text.startswith("Which Voyage")
        await user.burst("down", "down")
        assert box.text == "So?"


async def test_escape_leaves_a_box_and_ends_no_paused_run_and_hints_follow_the_focus(model):
    model(*story.turns())
    async with using(workbench()) as user:
        await user.burst("escape", "B", "space", "enter")
        await user.ask(story.QUESTION)
        await user.go("agent")
        assert ("Step (shift+f6)" in user.screen, "Stop (^c)" in user.screen) == (True, True)
        assert "More (esc F)" in user.screen
        await user.burst("escape", "escape")
        assert user.state.paused_run
        assert "Step (n)" in user.screen
        await user.burst("ctrl+c")
        assert "Stopped" in user.pane("agent")
        await user.go("query")
        await user.paste("sea:Vessel")
        await user.sees("F5 Copy")
        await user.burst("f5", "escape")
        assert (user.app.clipboard[-6:], user.editor.has_focus) == ("Vessel", False)
        await user.burst("2", "V")
        assert "IRI" in user.screen
        assert "c copies" in user.screen


async def test_rows_cut_by_a_limit_are_not_called_complete(turtle):
    async with using(workbench(turtle("\n".join(f":c{n} a :Crate ." for n in range(120))))) as user:
        await user.go("schema")
        await user.burst("i", "ctrl+j")
        assert ("the first 100 of 120" in user.screen, "complete" in user.screen) == (True, False)
        await user.run("SELECT * { ?s a :Crate } LIMIT 120")
        assert "complete" in user.screen
        await user.run("SELECT * { ?s a :Crate } LIMIT 5 OFFSET 3")
        assert "LIMIT reached" in user.screen


async def test_rows_keep_their_own_labels_when_the_source_is_switched(turtle):
    one, other = (
        turtle(f':a :p :b ; rdfs:label "{name} label" .', f"{name}.ttl") for name in ("own", "other")
    )
    async with using(workbench(one)) as user:
        controller, gate = user.app.controller, threading.Event()
        run = controller.workspace.run_query

        async def held(text, on_reply):
            await user.until(gate.is_set)
            return await run(text, on_reply)

        controller.workspace.run_query = held
        await user.run("SELECT ?s { ?s :p ?o }", wait=False)
        await user.until(lambda: user.state.query)
        controller.add_source(str(other))
        controller.want_labels(["http://e.example/a"])
        await user.until(lambda: user.state.labels)
        gate.set()
        await user.settle()
        assert ("own label" in user.pane("query"), "other label" in user.pane("query")) == (True, False)


@pytest.mark.parametrize("name", ["dark", "light", "high-contrast"])
def test_a_theme_is_legible_in_256_colours(name):
    palette = colors.in_256_colors(themes.load_all()[0][name])
    sent = {
        role: Color.parse(color).downgrade(ColorSystem.EIGHT_BIT).get_truecolor().hex
        for role, color in palette.colors.items()
    }
    assert len(set(Color.parse(sent["surface"]).triplet)) == 1, "the bars stay grey"
    assert sent["selection"] not in (sent["background"], sent["surface"])
    text = sent.keys() - {"background", "surface", "selection", "border"}
    assert not [role for role in text if colors._contrast(sent[role], sent) < 4.3]


def test_copying_uses_the_first_program_that_works(tmp_path, monkeypatch):
    for name, script in (("xclip", "exit 1"), ("xsel", f"/bin/cat > {tmp_path}/clipboard")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    assert not copy_with_program("é")
    os.environ["DISPLAY"] = ":99"
    assert copy_with_program("é")
    assert (tmp_path / "clipboard").read_text() == "é"


def test_a_remapped_key_wins_over_a_default():
    keymap = Keymap({"quit": "ctrl+c", "run": "f1"})
    assert (keymap.keys("stop"), keymap.shown("help")) == ([], "?")
