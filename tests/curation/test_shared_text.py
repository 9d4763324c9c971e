"""Two large files that are read together differ just as they do when each is read whole."""

from zipfile import ZipFile

import pytest

from tests.conftest import PREFIXES
from triplescope.grounding.curation.comparison.operation import compare
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.sources import local

SAME = ":z :p 0 .\n:a :part _:x .\n:r :p <relative> .\n:twice :p [] .\n# A comment.\n"
LINES = '<x:a> <x:p> _:x <x:g> .\n<x:b> <x:p> "1" .\n'
# The text of both versions, with a place for what differs; the two that go there; and whether they share it.
CASES = {
    "edits": (
        SAME + ':c :says """@.\n:c :p 1 .\n""" .\n_:x :size @ .\n:b rdfs:label "@" .\n:z :p 0, @ .',
        ("1", "2"),
        True,
    ),
    "a repeat": (SAME + "@", ("", ":twice :p [] .\n"), True),
    "lines": (LINES + '_:x <x:p> "@" .\n<x:b>  <x:p> "@" .', ("1", "2"), True),
    "a cut in a string": (SAME + ":c :says '''.\n@ .\n''' .\n", ("a .\nb", "b .\na"), False),
    "a cut in a graph": (SAME + ":g { :a :p 1 .\n@", (":a :p 2 .\n}", "}\n:y :p 1 .\n:a :p 2 .\n"), False),
    "a prefix that changes": (SAME + ":z :p 1 . PREFIX : <x:@>\n:y :p 1 .\n:a :p 1 .\n", ("1", "2"), False),
    "a prefix at the end of one": (SAME + "@", ("", ":y :p 1 . PREFIX late: <x:>"), False),
}


@pytest.mark.parametrize("name", CASES)
async def test_reading_together_changes_no_result(name, source_of, tmp_path, monkeypatch):
    template, parts, is_read_together = CASES[name]
    texts = [template.replace("@", part) for part in parts]
    files = [tmp_path / f"{side}.{'nq' if name == 'lines' else 'trig'}" for side in ("old", "new")]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text if name == "lines" else PREFIXES + text)

    async def compared():
        stages = set()
        env = Environment(on_progress=lambda progress: stages.add(progress.stage))
        old, new = ([spec_for(str(file))] for file in files)
        return await compare("old", source_of(files[1]), new, lambda _: old, env), stages

    with monkeypatch.context() as large:
        large.setattr(local, "IN_MEMORY_BYTES", 0)
        together, stages = await compared()
    assert ("reading the old version" not in stages) == is_read_together
    assert together.added and together == (await compared())[0]


async def test_every_file_of_an_archive_is_compared(source_of, turtle, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    with ZipFile(tmp_path / "old.zip", "w") as archive:
        for name in "ab":
            archive.writestr(f"{name}.ttl", f"{PREFIXES}:{name} :p 1 .\n:{name} :p 2 .\n")
    file = turtle(":a :p 1 .\n:a :p 2 .\n")
    old, new = [spec_for(str(tmp_path / "old.zip"))], [spec_for(str(file))]
    found = await compare("old", source_of(file), new, lambda _: old, Environment())
    assert (found.added, found.removed) == (0, 2)
