"""Cards as the agent and outside clients get them."""

import json
import os

from mcp import Client, StdioServerParameters

from tests.cards.conftest import SHOP
from tests.cli.test_install import PROGRAM
from tests.conftest import shared
from tests.support.model import turn
from triplescope.grounding.cards import mie
from triplescope.grounding.cards.generate import make_card
from triplescope.grounding.context.brief import MAX_CHARACTERS, brief_for


def test_a_card_is_made_when_asked_for_and_renewed_only_if_nobody_edited_it(cli, shop, turtle, home):
    def served():
        return cli("tool", "get_MIE_file", "{}", "-s", shop).out

    assert len(mie.parse(served(), "").examples) >= 7
    turtle(SHOP + ":inn a :Firm .", "shop.ttl")
    assert mie.parse(served(), "").section("entity_counts")[":Firm"] == 2
    cli("card", "note", ":Firm", "Only ours.", "-s", shop)
    turtle(SHOP, "shop.ttl")
    assert "# Changed since this was written: :Firm: was 2, now 1" in served()


def test_the_brief_takes_what_bears_on_the_question(cli, shop, kept, home, turtle):
    def brief(question):
        return cli("ground", question, "-s", shop).out

    cli("card", "note", ":shoe", "European sizes.", "-s", shop)
    text = brief("Whose shoe is larger than 40?")
    assert ":shoe: European sizes." in text and "The numbers of :shoe are stored as text" in text
    assert "blank nodes" not in text
    assert "ORDER BY DESC(?age)" in brief("Which person has the highest age?")
    (home / "settings.toml").write_text("[agent]\ncards = false\n")
    assert "Beware" not in brief("Whose shoe is larger than 40?")
    (home / "settings.toml").unlink()
    turtle(SHOP.replace('"38"', "38").replace('"44"', "44").replace('"9"', "9"), "shop.ttl")
    assert "stored as text" not in brief("Whose shoe is larger than 40?")


async def test_a_card_never_makes_the_brief_too_long(demo):
    card = await make_card(demo)
    for most in (900, MAX_CHARACTERS):
        assert (
            len((await brief_for(demo, "Which vessel took the deepest sample?", (), most, card)).text) <= most
        )


async def test_a_card_from_elsewhere_advises_too(demo):
    card = mie.read(shared("data/mie/v3/rhea.yaml"))
    text = (await brief_for(demo, "Which approved reactions involve ATP?", card=card)).text
    assert "Examples that work:" in text and "<http://rdf.rhea-db.org/Approved>" in text


def test_a_run_that_used_cards_checks_with_no_source_and_no_card(cli, shop, kept, home, model, tmp_path):
    (home / "settings.toml").write_text('[agent]\ntoolsets = ["togomcp"]\n')
    model(
        turn("find_databases", {"keywords": "shoes"}),
        turn("get_MIE_file", {"database": "nowhere"}),
        turn("get_MIE_file", {}),
        turn("answer", {"sparql": "SELECT ?s { ?s :age 45 }"}),
    )
    ran = cli("ask", "Whose shoe is largest?", "-s", shop, "--session", tmp_path / "s.jsonl", "--json")
    assert (ran.status, "Beware" in json.loads(ran.out)["brief"], "the card of shop" in ran.err) == (
        0,
        True,
        True,
    )
    shop.unlink()
    kept.unlink()
    assert cli("replay", tmp_path / "s.jsonl", "--check").status == 0


async def test_mcp_offers_cards_as_resources(shop):
    server = StdioServerParameters(
        command=PROGRAM[0], args=[*PROGRAM[1:], "mcp", "-s", str(shop)], env=dict(os.environ)
    )
    async with Client(server) as client:
        assert "triplescope://card/shop" in [str(r.uri) for r in (await client.list_resources()).resources]
        text = (await client.read_resource("triplescope://card/shop")).contents[0].text
        assert (await client.call_tool("get_MIE_file", {"dbname": "shop"})).content[0].text == text
    assert mie.parse(text, "").title == "shop"
