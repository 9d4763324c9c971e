"""Consent to download, the account of files, and a file that changes."""

import json

from tests.grounding.test_reading import CONTEXT, jug
from tests.support.driving import using, workbench
from tests.support.http import Response


async def test_a_context_is_asked_for_and_a_changed_file_is_reloaded_on_a_key(serve, tmp_path, turtle):
    server = serve(lambda request: Response(json.dumps(CONTEXT)))
    (folder := tmp_path / "museum").mkdir()
    (folder / "a.json").write_text(json.dumps(jug(server.url + "/c")))
    (folder / "a.json~").write_text("{}")
    async with using(workbench(folder)) as user:
        await user.sees("Download linked files")
        assert not server.requests
        await user.press("enter")
        await user.sees("1 file read, 1 skipped")
        assert user.state.summary.triples == 1
        turtle(":a :p 1, 2 .", "museum/b.ttl")
        await user.sees("b.ttl has changed")
        await user.go("sources")
        await user.press("r")
        assert (user.state.summary.triples, user.state.transient.changed_files) == (3, [])


async def test_a_faulty_file_opens_anyway_on_one_key(turtle):
    async with using(workbench(turtle(":a a :Age ; :name 'x'@es-a ."))) as user:
        assert "L Open anyway" in user.lines[-1]
        await user.press("L")
        await user.sees("Kept 1 bad language tag, on 1 value")
        assert (user.state.summary.triples, "anyway" in user.screen) == (2, False)
