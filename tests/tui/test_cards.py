"""Cards and resolvers in the workbench."""

import json

from tests.cards.conftest import SHOP
from tests.conftest import ROOT
from tests.support.driving import using, workbench
from tests.support.http import Response
from tests.support.model import turn
from triplescope.grounding.cards import store


async def test_one_key_makes_the_card_and_what_is_added_reaches_the_agent(size, turtle, home, model):
    server = model(turn("cancel", {}))
    async with using(workbench(turtle(SHOP, "shop.ttl")), size) as user:
        await user.go("schema")
        await user.press("K")
        assert "Warnings" in user.screen
        await user.press("escape", "O")
        await user.paste("Staff only.")
        await user.press("enter")
        await user.run("SELECT ?shoe { ?who :shoe ?shoe }")
        await user.press("shift+f11")
        await user.paste("Which shoe sizes are there?")
        await user.press("enter")
        await user.go("schema")
        await user.press("K", "r")
        assert "Made again, with your edits" in user.screen
        await user.press("v")
        assert "Nothing has drifted" in user.screen
        await user.press("escape")
        await user.ask("Which shoe size has each person?")
    card = store.load(*(home / "cards").glob("*.yaml"))
    assert list(card.notes.values()) == [["Staff only."]]
    assert "Which shoe sizes are there?" in [example.question for example in card.examples]
    assert "Staff only." in json.dumps(server.chats[0])


async def test_a_query_with_no_rows_is_not_added(turtle, home):
    async with using(workbench(turtle(SHOP, "shop.ttl"))) as user:
        await user.run("SELECT * { ?who :nothing ?o }")
        await user.press("shift+f11")
        await user.paste("Anything?")
        await user.press("enter")
        await user.sees("is not added")
    assert not (home / "cards").exists()


async def test_the_search_pane_uses_the_source_s_resolver(cli, serve, home, turtle):
    found = {"count": 2, "found": [{"code": "s1", "names": ["Kale"]}, {"code": "s9", "names": ["Sea kale"]}]}
    url = serve(lambda request: Response(json.dumps(found))).url
    definitions = (ROOT / "tests/formats/resolvers-1.toml").read_text()
    (home / "resolvers.toml").write_text(definitions.replace("http://seeds.example", url))
    garden = turtle(':s1 a :Seed ; rdfs:label "Brassica oleracea" .')
    cli("sources", "add", garden, "--name", "garden", "--resolver", "seeds")
    async with using(workbench("garden")) as user:
        await user.search("kale")
        assert [hit.iri[-2:] for hit in user.state.hits.hits] == ["s1"]
        assert "lacks 1 of 2" in user.words("search")
