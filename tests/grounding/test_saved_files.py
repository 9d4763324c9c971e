"""CSV and YAML as people really save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triplescope.grounding.common import csvfile, yamlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import decode, lock_file, write_atomically

TABLE = "name,home_page\nZoë,http://example.org/z\nAl,http://example.org/a\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        f"```csv\n{TABLE}```\n",
        "sep=;\n" + TABLE.replace(",", ";"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace("\n", "\r").encode("cp1252"),
        TABLE.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        "Our people, by name\n,\n" + TABLE.replace("name,home_page", "Name , Home Page") + ",\n# checked\n",
        TABLE.replace("\n", ",,\n"),
        TABLE.replace("Al,", "name,home_page\nAl,"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    assert [row.cells for row in csvfile.read(saved(content), ["name", "home_page"])] == [
        {"name": "Zoë", "home_page": "http://example.org/z"},
        {"name": "Al", "home_page": "http://example.org/a"},
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,site\na,b\n", "no column named home_page. Its header has: name, site"),
        (TABLE + "a,b,c\n", "line 4: it has 3 cells"),
        (TABLE + '"a,b\nc,d\n', "line 4: a quote is never closed"),
        ("name,home_page,Name\n", "there twice"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_an_unreadable_table_names_the_cause(saved, content, cause):
    with pytest.raises(BadInput, match=cause):
        csvfile.read(saved(content), ["name", "home_page"])


def test_yaml_keeps_what_people_mean_as_text(saved):
    text = "---\r\nno: 0012\r\nat: 1:30\r\nday: 2026-13-45\r\nn: 12\r\nx: 0.5\r\nok: True\r\n---\r\n"
    expected = {"no": "0012", "at": "1:30", "day": "2026-13-45", "n": 12, "x": 0.5, "ok": True}
    assert yamlfile.read(saved(text.encode("utf-16"))) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a:\n\tb: 1\n", "line 2: it is indented with a tab"),
        ("a:\xa0b\nc: d\n", "no-break space"),
        ("a: b: c\n", "line 1: not valid YAML"),
        ("a: 1\na: 2\n", "line 2: the key “a” is repeated"),
        ("a: 1\n---\nb: 2\n", "second YAML document"),
        ("a: é".encode("cp1252"), "not in UTF-8"),
        ("[" * 100, "nested deeper"),
        ("[" * 50_000, "nest"),
        ("a: &a [*a]", "counting its aliases"),
        (
            "".join(f"k{i}: &a{i} [{f'*a{i - 1},' * 9 if i else 1}]\n" for i in range(9)),
            "counting its aliases",
        ),
        ("a: !!python/name:print ''", "not valid YAML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_yaml_names_the_cause(saved, content, cause):
    with pytest.raises(BadInput, match=cause):
        yamlfile.read(saved(content))


@given(st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.text()), min_size=1, max_size=4))
def test_written_yaml_reads_back_the_same(document):
    assert yamlfile.parse(yamlfile.dumps(document), "text") == document


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_text_is_decoded_with_a_mark_or_without(encoding):
    assert decode(TABLE.encode(encoding)) == TABLE


def test_an_atomic_write_keeps_links_and_permissions_and_leaves_no_draft(saved, tmp_path):
    file = saved("old")
    file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(file)
    write_atomically(link, b"new")
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o640, True)
    with pytest.raises(TypeError):
        write_atomically(file, "not bytes")
    assert (file.read_text(), list(tmp_path.glob(".*"))) == ("new", [])
    write_atomically(file, b"secret", private=True)
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_lock_is_held_until_its_file_is_closed(saved):
    with saved("").open() as second:
        with saved("").open() as first:
            assert lock_file(first, shared=True)
            assert not lock_file(second, wait=False)
        assert lock_file(second, wait=False)
