"""Every version of the card and resolver formats still opens."""

import shutil
from pathlib import Path

from triplescope.grounding.cards import mie
from triplescope.grounding.cards.generate import edited_parts
from triplescope.grounding.resolvers.definitions import Resolvers

HERE = Path(__file__).parent


def test_a_card_of_version_1_still_verifies_and_knows_its_edits(cli):
    assert edited_parts(mie.read(HERE / "card-1.yaml")) == {"notes"}
    ran = cli("card", "verify", HERE / "card-1.yaml")
    assert (ran.status, ran.out[:19]) == (0, "Nothing has drifted")


def test_mie_v2_becomes_v3_and_loses_nothing():
    card = mie.parse(mie.write(mie.read(HERE / "card-mie-v2.yaml")), "again.yaml")
    assert (card.document["mie_spec"], card.title, card.keywords) == (3, "Seed library", ["seed", "garden"])
    assert card.section("graphs")["supporting"] == ["http://seeds.example/growers"]
    assert [(e.id, e.complexity) for e in card.examples] == [
        ("every_seed", "basic"),
        ("with_their_growers", "cross_db"),
    ]
    assert [(g.id, g.say, g.right) for g in card.gotchas] == [
        ("tags", "TAGS: Names are in English, and tagged so.", ""),
        ("years", "YEARS: They are text.", ""),
        ("a_plain_name_it_finds_nothing", "A plain name. It finds nothing.", '?seed s:name "Kale"@en'),
    ]
    assert card.section("entity_counts") == {"total_seeds": 12}
    assert (card.document["shelf"], card.document["schema_info"]) == (
        "B4",
        {"version": {"mie_version": "2.1"}},
    )
    assert card.document["cross_database_queries"] == {"shared_endpoint": "garden"}


def test_resolvers_of_version_1(tmp_path):
    shutil.copy(HERE / "resolvers-1.toml", tmp_path / "resolvers.toml")
    seeds, uniprot = Resolvers(tmp_path).of_source("seeds, uniprot")
    assert (seeds.items, seeds.paging) == ("found", "offset")
    assert (uniprot.server, uniprot.path) == ("http://mirror.example", "/uniprotkb/search")
