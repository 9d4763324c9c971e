import pytest

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.catalog import Catalog


@pytest.fixture
def catalog(home):
    return Catalog(home / "catalog.toml")


def test_names_are_made_unique_and_a_location_keeps_its_name(catalog, tmp_path):
    files = [tmp_path / folder / "pets.ttl" for folder in "ab"]
    for file in files:
        file.parent.mkdir()
        file.touch()
    catalog.add(catalog.resolve(map(str, files)))
    assert [spec.name for spec in catalog.entries()] == ["pets", "pets-2"]
    assert catalog.resolve([str(files[1]), "pets-2"]) == [catalog.entries()[1]]


def test_edits_keep_comments_and_unknown_keys(catalog):
    catalog.path.write_text('# mine\n[sources.a]\nlocation = "a.ttl"  # relative\nowner = "me"\n')
    catalog.add([SourceSpec("127.0.0.1:1 [b]", "http://127.0.0.1:1/q", "Bee")])
    assert [spec.location for spec in catalog.entries()] == [
        str(catalog.path.parent / "a.ttl"),
        "http://127.0.0.1:1/q",
    ]
    catalog.remove(["127.0.0.1:1 [b]"])
    assert all(
        kept in catalog.path.read_text() for kept in ("# mine", "# relative", 'owner = "me"', "version = 1")
    )
    assert catalog.path.stat().st_mode & 0o077 == 0


def test_a_taken_name_or_an_unknown_one_changes_nothing(catalog):
    catalog.add([SourceSpec("a", "/a.ttl")])
    with pytest.raises(BadInput, match="already has"):
        catalog.add([SourceSpec("a", "/b.ttl")])
    with pytest.raises(BadInput, match="no source named “b”"):
        catalog.remove(["a", "b"])
    assert catalog.entries() == [SourceSpec("a", "/a.ttl")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[sources", "Cannot read"),
        ("version = 2", "Upgrade"),
        ("[sources.a]\nurl = 1", "location"),
        ("sources = 1", "table"),
    ],
)
def test_a_broken_catalog_is_reported_and_left_alone(catalog, text, cause):
    catalog.path.write_text(text)
    with pytest.raises(BadInput, match=cause):
        catalog.add([SourceSpec("b", "/b.ttl")])
    assert catalog.path.read_text() == text


@pytest.mark.parametrize(
    "given",
    ["", "nope.ttl", "x" * 5_000, "~nobody-here/a", "ftp://h/a", "http://", "http://h:x/", "a\0b"],
    ids=range(8),
)
def test_what_is_no_source_is_bad_input(catalog, given):
    with pytest.raises(BadInput):
        catalog.resolve([given])
