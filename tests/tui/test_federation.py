"""Plans, links and consent in the workbench."""

from tests.conftest import EX, PREFIXES
from tests.support.driving import replay, using, workbench
from tests.support.http import oxigraph_behind

PEOPLE = ":ada a :Person ; :in :rome . :bo a :Person ; :in :oslo . :cy a :Person ; :in :atlantis ."
TOWNS = ':rome a :Town ; :name "Rome" . :oslo a :Town ; :name "Oslo" .'
QUERY = f"PREFIX : <{EX}> SELECT * {{ ?p :in ?t OPTIONAL {{ ?t :name ?name }} }}"


async def test_the_plan_lists_the_unmatched_and_opens_with_services(size, serve, turtle):
    towns = serve(oxigraph_behind(PREFIXES + TOWNS))
    async with using(workbench(turtle(PEOPLE, "people.ttl"), towns.url), size) as user:
        await user.run(QUERY)
        await user.click("plan", "query")
        await user.press("f10")
        assert "2 of 3 identifiers matched" in user.screen
        await user.click("▸", "query")
        assert ":atlantis" in user.screen
        await user.press("W")
        assert f"SERVICE <{towns.url}>" in user.editor.text
        await user.press("ctrl+j")
        assert len(user.state.query.result.rows) == 3


async def test_files_have_a_plan_and_links_when_asked_and_they_replay(turtle):
    async with using(workbench(turtle(PEOPLE, "people.ttl"), turtle(TOWNS, "towns.ttl"))) as user:
        await user.go("schema")
        await user.click("Links between sources", "schema", times=2)
        assert "people → towns" in user.pane("schema")
        await user.click("people → towns", "schema")
        assert len(user.state.query.result.rows) == 2
        await user.search("ada")
        await user.press("enter")
        assert "⇄ towns" in user.pane("paths")
        await user.run(QUERY)
        await user.press("shift+f1")
        assert "2 of 3 identifiers matched" in user.words("query")
        await user.search("bo")
        path = user.app.controller.path
    async with using(replay(path)) as user:
        await user.press("G")
        assert "2 of 3 identifiers matched" in user.words("query")
        assert "people → towns" in user.pane("schema")


async def test_a_host_is_contacted_only_once_the_user_allows_it(size, serve, turtle):
    towns = serve(oxigraph_behind(PREFIXES + TOWNS))
    async with using(workbench(turtle(PEOPLE)), size) as user:
        await user.run(f"SELECT ?name {{ ?p :in ?t SERVICE <{towns.url}> {{ ?t :name ?name }} }}")
        await user.press("ctrl+r", "escape")
        assert "Allow it" in user.pane("query")
        assert not towns.requests
        await user.press("ctrl+r", "enter")
        assert "Rome" in user.pane("query")


async def test_links_are_looked_for_again_after_a_failure_and_after_a_reload(turtle):
    async with using(workbench(turtle(PEOPLE, "people.ttl"), turtle(TOWNS, "towns.ttl"))) as user:
        await user.go("schema")
        turtle(":rome a", "towns.ttl")
        await user.click("Links between sources", "schema")
        assert user.state.source_links is None
        assert "▸ Links between sources" in user.pane("schema")
        turtle(TOWNS, "towns.ttl")
        await user.click("Links between sources", "schema")
        await user.clear_notices()
        assert "people → towns" in user.pane("schema")
        turtle(":paris :founded 52 .", "towns.ttl")
        await user.go("sources")
        await user.press("r")
        assert "None was found" in user.pane("schema")
