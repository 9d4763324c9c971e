from tests.cards.conftest import SHOP
from triplescope.grounding.cards import mie
from triplescope.grounding.common import yamlfile


def test_making_again_keeps_the_curators_edits_and_renews_the_rest(cli, shop, kept, turtle):
    assert (
        cli(
            "card", "example", "Who is over 30?", "-s", shop, "-q", "SELECT ?s { ?s :age ?a FILTER(?a > 30) }"
        ).status
        == 0
    )
    assert cli("card", "note", ":shoe", "European sizes.", "-s", shop).status == 0
    document = yamlfile.read(kept)
    document["discovery"]["description"] = "Our people."
    document["examples"][0]["question"] = "Who is there?"
    document["examples"] = [entry for entry in document["examples"] if entry["id"] != "top_five"]
    document["global_gotchas"].append({"id": "mine", "say": "Ask first."})
    document["entity_counts"]["founders"] = 2
    text = yamlfile.dumps(document | {"owner": {"team": "data"}})
    kept.write_text("# Reviewed.\n" + text.replace("say: Ask first.", "say: Ask first.  # really"))
    turtle(SHOP + ':di a :Person ; rdfs:label "Di"@en ; :age 60 .', "shop.ttl")
    for _ in range(2):
        card = mie.parse(text := cli("card", "make", "-s", shop).out, "")
    examples = {example.id: example for example in card.examples}
    assert (card.description, card.document["owner"]) == ("Our people.", {"team": "data"})
    assert (examples["list_instances"].question, "top_five" in examples) == ("Who is there?", False)
    assert examples["who_is_over_30"].verified["result_rows"] == 3
    assert (card.notes, card.gotchas[-1].say) == ({":shoe": ["European sizes."]}, "Ask first.")
    assert [card.section("entity_counts")[name] for name in (":Person", "founders")] == [4, 2]
    assert text.startswith("# Reviewed.\n") and "# really" in text
    assert cli("card", "verify", kept).status == 4, "the curator's own count is of no class"
    assert "Our people." not in cli("card", "make", "-s", shop, "--fresh").out
    assert "Our people." in kept.with_name(f"{kept.name}.bak").read_text()


def test_an_example_that_finds_nothing_is_refused_and_one_that_broke_is_reported(cli, shop, kept, turtle):
    before = kept.read_text()
    ran = cli("card", "example", "Who?", "-s", shop, "-q", "SELECT ?s { ?s :age 99 }")
    assert (ran.status, "must return rows" in ran.err, kept.read_text()) == (2, True, before)
    cli("card", "example", "Who?", "-s", shop, "-q", "SELECT ?s { ?s :staff 2 }")
    ran = cli("card", "make", "-s", turtle(SHOP.replace(":staff", ":size"), "shop.ttl"))
    assert "who is kept, but" in ran.err and "question: Who?" in ran.out


def test_a_damaged_card_is_never_written_over(cli, shop, kept):
    kept.write_text("examples: [")
    assert (cli("card", "make", "-s", shop).status, kept.read_text()) == (2, "examples: [")
    assert "The card is not used" in cli("ground", "Who is Ann?", "-s", shop).err
    assert cli("card", "make", "-s", shop, "--fresh").status == 0


def test_the_data_dictionary_has_a_diagram_and_keeps_text_as_text(cli, shop, kept):
    cli("card", "note", ":age", "<script>|[x](y)", "-s", shop)
    text = cli("card", "show", kept, "--format", "markdown").out
    assert "```mermaid\nclassDiagram" in text and "c_Person --> c_Firm : worksAt" in text
    assert "| :age | xsd:integer | 100% | 27 to 45 |" in text
    assert r"- :age: \<script\>\|\[x\](y)" in text
