"""The user's own prompts and tool descriptions, and conditions that name a prompt or a profile."""

import pytest

from tests.conftest import ROOT
from tests.evaluation import pets
from tests.support.model import turn
from triplescope.agent import prompt_files


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)


def system(chat):
    return chat["messages"][0]["content"]


def test_copied_files_change_nothing_until_they_are_edited(cli, home, graph, player, tmp_path):
    server = player(pets.perfect)
    cli("ask", pets.CATS, "-s", graph)
    assert len(cli("prompts", "--copy").out.splitlines()) == 15
    cli("ask", pets.CATS, "-s", graph)
    assert server.chats[0] == server.chats[1]

    write(home / "prompts/system.txt", "Be brief.\r\nCall answer.\r\n", "utf-16")
    write(home / "prompts/tools.toml", (ROOT / "tests/formats/tools-1.toml").read_text())
    assert not cli("prompts", "--copy").out and "yours" in cli("prompts").out
    cli("ask", pets.CATS, "-s", graph, "--session", tmp_path / "s.jsonl")
    cancel = server.chats[2]["tools"][-1]["function"]
    assert system(server.chats[2]) == "Be brief.\nCall answer."
    assert (cancel["description"], cancel["parameters"]["properties"]["reason"]["description"]) == (
        "Give up.",
        "Why not",
    )
    for file in (home / "prompts").iterdir():
        file.unlink()
    assert cli("replay", tmp_path / "s.jsonl", "--check").status == 0


def test_a_guided_model_reads_the_user_s_descriptions(cli, home, graph, model):
    write(home / "prompts/tools.toml", '[cancel]\ndescription = "Quit at once."')
    server = model(turn(content=pets.GOLD[pets.CATS]), turn(content='{"action": "cancel"}'))
    cli("ask", pets.CATS, "-s", graph, "--mode", "guided")
    assert "cancel(reason): Quit at once." in server.chats[1]["messages"][-1]["content"]


def test_a_condition_names_a_prompt_and_a_profile(cli, evaluate, home, graph, player, tmp_path):
    large, usual = player(pets.perfect), player(pets.perfect)
    write(home / "settings.toml", f'[models.large]\nbase_url = "{large.url}"\ntemperature = 0.5')
    write(home / "prompts/terse/system.txt", "Be terse.")
    write(home / "conditions/mine.toml", 'prompt = "terse"\nprofile = "large"')
    write(tmp_path / "rhyme.txt", "Rhyme.")
    write(tmp_path / "beside.toml", 'prompt = "rhyme.txt"')
    more = ("--id", 1, "--jobs", 1, "--out", tmp_path / "out")
    evaluate("-c", "default,mine", "-c", tmp_path / "beside.toml", *more)
    assert list(map(system, usual.chats)) == [prompt_files.DEFAULT.system, "Rhyme."]
    assert [(system(chat), chat["temperature"]) for chat in large.chats] == [("Be terse.", 0.5)]

    assert cli("ask", pets.CATS, "-s", graph, "-c", "mine").status == 0
    assert large.chats[1] == large.chats[0]
    write(home / "prompts/terse/system.txt", "Be terser.")
    assert "other settings" in evaluate("-c", "mine", *more, status=2)[1]


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("prompts/system.txt", " \n", "is empty"),
        ("prompts/tools.toml", '[serch]\ndescription = "x"', "“serch” is no tool"),
        ("prompts/tools.toml", 'cancel = "x"', "Write a table"),
        ("prompts/tools.toml", '[cancel.parameters]\nwhy = "x"', "Use one of: reason"),
        ("conditions/mine.toml", 'prompt = "../settings.toml"', "is not a name"),
        ("conditions/mine.toml", 'prompt = "gone"', "There is no prompt “gone”"),
        ("conditions/mine.toml", 'profile = "gone"', "has no [models.gone]"),
        ("conditions/mine.toml", "tools = false", "works only in `eval`"),
    ],
)
def test_a_bad_file_is_named(cli, home, file, text, said):
    write(home / "conditions/mine.toml", "")
    write(home / file, text)
    ran = cli("ask", "Why?", "-s", "demo", "-c", "mine")
    assert (ran.status, said in ran.err) == (2, True), ran.err
