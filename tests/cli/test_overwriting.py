"""No command writes over a file unasked, and none over a source."""

import pytest


def test_an_export_replaces_an_earlier_report_and_no_other_file(cli, tmp_path):
    for file in (tmp_path / "report.md", tmp_path / "report.html"):
        assert [cli("export", "example", "-o", file).status for _ in range(2)] == [0, 0]
        file.write_text("My notes")
        refused = cli("export", "example", "-o", file)
        assert (refused.status, "--force" in refused.err, file.read_text()) == (2, True, "My notes")
        assert cli("export", "example", "-o", file, "--force").status == 0
        assert "Recorded by" in file.read_text()


@pytest.mark.parametrize("through", ["file", "folder", "link"])
def test_a_source_is_not_written_over_even_by_force(cli, turtle, tmp_path, through):
    (tmp_path / "graph").mkdir()
    target = graph = turtle(":a :p 1 .", "graph/part")
    before, source = graph.read_text(), graph.parent if through == "folder" else graph
    if through == "link":
        (target := tmp_path / "card.yaml").symlink_to(graph)
    made = cli("card", "make", "--fresh", "--force", "-s", source, "-o", target)
    cli("sources", "add", source)
    exported = cli("export", "example", "--format", "html", "--force", "-o", target)
    assert all(ran.status == 2 and "only read" in ran.err for ran in (made, exported))
    assert graph.read_text() == before


def test_a_fresh_card_does_not_replace_what_is_no_card(cli, tmp_path):
    (notes := tmp_path / "notes.yaml").write_text("My notes")
    assert cli("card", "make", "--fresh", "-s", "demo", "-o", notes).status == 2
    assert notes.read_text() == "My notes"
