"""Large files take other ways than small ones, and must give the same."""

import gzip

import msgspec
import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import EX
from tests.support.driving import using, workbench
from triplescope.grounding.connect import summarise
from triplescope.grounding.files.columns import Columns
from triplescope.grounding.files.reader import LARGE_BYTES, Lines, Quads
from triplescope.grounding.files.staging import Staging
from triplescope.workspace.session_state import State

A = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
XSD = "http://www.w3.org/2001/XMLSchema#"
PADDING = f"# {'.' * 1_000}\n" * (LARGE_BYTES // 1_000)
ODD = rf"""<{EX}a> {A} <{EX}Boat> .
<{EX}a>	<{EX}name>   "Auk"^^<{XSD}string>.  # the same triple twice
<{EX}a> <{EX}name> "Auk" .
<{EX}a> <{EX}name> "\u0041uk" .
<{EX}\u0061> <{EX}name> "Alk"@DE-at <{EX}g> .
<{EX}a> <{EX}part> _:hull .
_:hull   <{EX}says> "a \"b\" <c> _:d ." .
_:hull <{EX}says> "é\tx" _:g .
_:hull <{EX}about> <<( _:hull <{EX}name> "x" )>> .

<{EX}b> {A} <{EX}Boat> .
"""


def facts(summary):
    fields = msgspec.to_builtins(summary)
    return {name: fields[name] for name in ("classes", "properties", "untyped", "triples", "graphs")}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_lines_read_in_bulk_give_the_same_summary(source_of, tmp_path, newline):
    summaries = []
    for name, text in (("small", ODD), ("large", ODD + PADDING)):
        (folder := tmp_path / name).mkdir()
        for part in ("one.nq", "two.nq"):  # Their blank nodes are not the same.
            (folder / part).write_text(text, encoding="utf-8", newline=newline)
        summaries.append(await summarise(source_of(folder)))
    assert summaries[1].triples == 12
    assert facts(summaries[0]) == facts(summaries[1])


@pytest.mark.parametrize(
    "bad", [f"<{EX}a b> <{EX}p> <{EX}c> .".encode(), b'<x:a> <x:p> "\xff" .', b"<x:a> <x:p> ."]
)
def test_a_bad_line_far_down_is_named_or_skipped(cli, tmp_path, bad):
    good = f"<{EX}a> {A} <{EX}Boat> .\n"
    (file := tmp_path / "dump.nt").write_bytes((good + PADDING).encode() + bad + b"\n")
    refused = cli("schema", "-s", file)
    assert (refused.status, "line 1,002" in refused.err.replace("1002", "1,002")) == (2, True), refused.err
    assert "Boat" in cli("schema", "-s", file, "--lenient").out


_IRIS = st.builds(
    "<{}{}>".format,
    st.sampled_from(["http://e.example", "http://e.example:", "urn:", "http:", ""]),
    st.text("a/#?%2:é[@ \\|\u00a0", max_size=5),
)
_LITERALS = st.builds(
    '"{}"{}'.format,
    st.lists(
        st.sampled_from([*'a é<\t\x7f\uffff"\\', "\\n", "\\t", "\\b", "\\'", '\\"', "\\u00e9"]), max_size=4
    ).map("".join),
    st.sampled_from(["", "@en", "@EN", "@e", "@en-GB", f"^^<{XSD}string>", f"^^<{XSD}integer>"]),
)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    columns = Columns(tmp_path_factory.mktemp("tables"), 500)
    return columns, Staging(columns)


@settings(max_examples=120)
@given(value=_IRIS | _LITERALS)
def test_a_line_is_taken_unparsed_only_if_the_parser_would_leave_it_so(tables, value):
    line = f"<x:s> <x:p> {value} .\n".encode()

    columns, staging = tables

    def loaded(part):
        try:
            staging.load(iter([part]))
        except SyntaxError:
            return None
        return columns.rows("SELECT subject, predicate, object, graph FROM staged")

    assert loaded(Lines(iter([line]), 0)) == loaded(Quads(ox.parse(line, ox.RdfFormat.N_QUADS), 0))


@pytest.fixture
def dump(tmp_path):
    """Boats, and only then harbours."""
    lines = [f"<{EX}b{n}> {A} <{EX}Boat> .\n" for n in range(60_000)]
    lines += (f"<{EX}h{n}> {A} <{EX}Harbour> .\n" for n in range(70_000))
    (file := tmp_path / "dump.nt.gz").write_bytes(gzip.compress("".join(lines).encode(), 1))
    return file


async def test_the_classes_so_far_are_lower_bounds_and_the_cursor_stays(dump, monkeypatch):
    app, shown = workbench(dump), []
    show = State.show_summary
    monkeypatch.setattr(
        State, "show_summary", lambda state, summary: (shown.append(summary), show(state, summary))
    )
    async with using(app, wait=False) as user:
        await user.until(lambda: shown)
        await user.pilot.press("ctrl+o", "2")
        rows = user.app.workbench.panes["schema"].list
        await user.until(lambda: rows.row)
        before = rows.row.key
        await user.settle()
        assert rows.row.key == before
        assert "Partial" not in user.pane("schema")
        assert "70,000" in user.pane("schema")
    (boats,) = shown[0].classes
    assert (boats.iri, boats.basis, shown[0].finished) == (EX + "Boat", "partial", False)
    assert 0 < boats.count < 60_000
    assert shown[0].notes[0].startswith("Partial")
