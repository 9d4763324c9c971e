"""Several writers of one card lose nothing."""

import asyncio

import pytest

from tests.cards.conftest import SHOP
from tests.conftest import EX
from triplescope.grounding.cards import store
from triplescope.grounding.cards.merge import combined
from triplescope.grounding.model.spec import spec_for
from triplescope.workspace.cards import CardEditor
from triplescope.workspace.home import Home
from triplescope.workspace.settings import Settings
from triplescope.workspace.workspace import Workspace


@pytest.fixture
async def shop(turtle):
    async with Workspace([spec_for(str(turtle(SHOP, "shop.ttl")))], Home.locate(), Settings()) as workspace:
        await workspace.schema()
        yield workspace


def notes(editor):
    return sorted(note for own in store.load(editor.path).notes.values() for note in own)


async def test_four_notes_at_once_and_others_while_it_is_made_or_edited(shop):
    await asyncio.gather(*(CardEditor(shop).add_note(EX + "shoe", text) for text in "abcd"))
    editor = CardEditor(shop)
    assert notes(editor) == list("abcd")

    made = await editor.make()
    await CardEditor(shop).add_note(EX + "shoe", "e")
    await CardEditor(shop).add_example("Which sizes?", f"SELECT ?size {{ ?who <{EX}shoe> ?size }}")
    await editor.keep(made)
    assert notes(editor) == list("abcde")

    text = editor.text()
    await CardEditor(shop).add_note(EX + "shoe", "f")
    card = editor.replace_text(f"# Mine.\nowner: Ann\n{text}")
    assert (notes(editor), card.document["owner"]) == (list("abcdef"), "Ann")
    assert "Which sizes?" in [example.question for example in card.examples]
    assert editor.path.read_text().startswith("# Mine.")


def test_removals_are_kept_too_and_the_first_writer_wins_a_conflict():
    base = {"title": "a", "examples": [{"id": "x", "n": 1}, {"id": "y"}], "old": 1}
    first = {"title": "b", "examples": [{"id": "x", "n": 1}], "old": 1}
    second = {"title": "c", "examples": [{"id": "x", "n": 2}, {"id": "y"}, {"id": "z"}]}
    assert combined(base, first, second) == {"title": "b", "examples": [{"id": "x", "n": 2}, {"id": "z"}]}
