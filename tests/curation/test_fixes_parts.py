"""The parts that write fixes, on cases made by hand."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.conftest import EX
from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.curation.audit import fixes
from triplescope.grounding.curation.audit.context import Scan
from triplescope.grounding.curation.audit.operation import audit
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.curation.places import patch
from triplescope.grounding.curation.places.unified_diff import unified_diff
from triplescope.grounding.model.terms import Term, iri, literal


@pytest.mark.parametrize(
    ("before", "after", "hunks"),
    [
        (b"a\nb\n", b"a\nc\n", b"@@ -1,2 +1,2 @@\n a\n-b\n+c\n"),
        (b"a\n", b"", b"@@ -1,1 +0,0 @@\n-a\n"),
        (b"", b"a", b"@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file\n"),
        (b"1\n2\n3\n4\n5\n", b"1\n2\n3\n4\nx\n5\n", b"@@ -2,4 +2,5 @@\n 2\n 3\n 4\n+x\n 5\n"),
    ],
)
def test_a_hunk_has_its_exact_lines(before, after, hunks):
    assert unified_diff("g", before, after) == b"--- a/g\n+++ b/g\n" + hunks


@pytest.mark.parametrize(("name", "written"), [("a b", b"a/a b\t"), ('a"\n', b'"a/a\\042\\012"')])
def test_a_file_s_name_is_quoted_as_git_reads_it(name, written):
    assert unified_diff(name, b"", b"x\n").startswith(b"--- %s\n" % written)


def test_only_a_triple_that_an_update_can_find_has_a_fix():
    a, blank, text = iri(EX + "a"), Term("bnode", "b"), literal("x")
    cases = {
        Offender(a, a, text, fix="remove"): True,
        Offender(a, a, text): False,
        Offender(a, a, fix="remove"): False,
        Offender(a, a, Term("triple", ""), fix="remove"): False,
        Offender(blank, a, text, fix="remove"): False,
        Offender(blank, a, text, fix="remove", route=()): True,
    }
    assert {case: fixes.has_fix(case) for case in cases} == cases


async def test_a_blank_node_has_no_fix_if_its_neighbours_cannot_be_read(graph, graph_of, monkeypatch):
    select = Scan.select

    async def failing(scan, columns, *rest, **options):
        if columns == "*" and rest[0].endswith("FILTER(isBlank(?s))"):
            raise SourceError("Too costly.")
        return await select(scan, columns, *rest, **options)

    opened = await graph_of(graph(':a :note [ rdfs:label "wet " ] .'))
    assert sum(map(fixes.count, (await audit(opened)).findings)) == 1
    monkeypatch.setattr(Scan, "select", failing)
    assert sum(map(fixes.count, (await audit(opened)).findings)) == 0


def test_a_patch_with_no_edit_says_so_and_names_what_it_left_out():
    case = Offender(iri(EX + "a"), iri(EX + "p"), literal("x"), fix="remove")
    index = SimpleNamespace(stating=lambda case: [])
    assert patch.Patch(index, [{"empty-value": case}], Path()).written().decode().splitlines()[:3] == [
        fixes.HEADING,
        "# There is nothing to apply.",
        f'# Left out: [empty-value] <{EX}a> <{EX}p> "x": its place in the files was not found.',
    ]
