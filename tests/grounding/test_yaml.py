"""YAML as people write it."""

import pytest

from triplescope.grounding.common import yamlfile
from triplescope.grounding.common.errors import BadInput


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("[rdfs:label, http://e.example/p]", ["rdfs:label", "http://e.example/p"]),
        ("\t1\t", 1),
        ("[no, 0012, 2026-13-45]", ["no", "0012", "2026-13-45"]),
        ("[&x {b: 1}, &y {<<: *x, b: 2}, {<<: *y}]", [{"b": 1}, {"b": 2}, {"b": 2}]),
    ],
)
def test_a_value_is_read_as_it_was_meant_and_written_so(written, value):
    assert yamlfile.parse(f"a: {written}\n", "f") == {"a": value}
    assert yamlfile.parse(yamlfile.dumps({"a": value}), "f") == {"a": value}


@pytest.mark.parametrize("first", ["b: 1", "b: [x:y]", "<<: {b: 1}"])
def test_a_repeated_key_is_refused_or_remarked_on(first):
    text, remarks = f"{first}\na: 1\na: 2\n", []
    with pytest.raises(BadInput, match="f, line 3: the key “a” is repeated"):
        yamlfile.parse(text, "f")
    assert (yamlfile.parse(text, "f", remarks.append)["a"], len(remarks)) == (2, 1)


def test_an_edit_keeps_comments_and_quotes():
    text = '# Top\na: "x"  # beside\nlist:\n  # first\n  - id: p\n    rows: 1  # count\n'
    edited = yamlfile.rewritten(text, {"a": "x", "list": [{"id": "p", "rows": 2}, {"id": "q"}]})
    assert edited == text.replace("rows: 1", "rows: 2") + "  - id: q\n"
