import json

import pytest

from tests.evaluation import pets
from tests.support.model import turn
from triplescope.agent.evaluation import conditions
from triplescope.agent.llm.protocol import ModelInfo, ModelSettings
from triplescope.agent.runs import RunState
from triplescope.agent.settings import AgentSettings
from triplescope.agent.setup import AgentSetup, RunRequest
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.connect import connect
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.spec import DEMO_SOURCES
from triplescope.sessions.events import SourceInfo

SOURCES = [
    SourceInfo("a", "endpoint", "http://a.example/q", "About ants."),
    SourceInfo("b", "file", "/b.ttl"),
]
ALWAYS = ["execute_query", "answer", "cancel"]


@pytest.fixture
def planned(home):
    def plan(name, model=ModelSettings()):  # noqa: B008
        context, condition = Context(Graph(connect(DEMO_SOURCES))), conditions.load(name, home)
        setup = AgentSetup(condition.model_settings(model), AgentSettings(), condition=condition)
        return setup.plan(RunRequest("Why?", sources=SOURCES), context, ModelInfo("m", ""))

    return plan


def tools(started):
    return RunState(started).tool_names


def test_every_preset_loads_and_says_what_it_is(home):
    loaded = [conditions.load(name, home) for name in conditions.available(home)]
    assert len({condition.description for condition in loaded}) == len(loaded) >= 21


def test_sparql_mcp_s_conditions(planned):
    baseline, high_level, void_tool = map(planned, ("baseline", "high_level", "void_tool"))
    assert tools(baseline) == tools(high_level) == ["run_sparql_query", *ALWAYS]
    assert set(tools(void_tool)) - set(tools(baseline)) == {"get_void_descriptions"}
    assert (
        baseline.instruction.endswith("<http://a.example/q>\nb") and "About ants." in high_level.instruction
    )
    assert (baseline.max_turns, baseline.with_brief, baseline.with_doctor) == (10, False, False)


@pytest.mark.parametrize(
    ("name", "whole", "lacking"),
    [
        ("no_entity_relations", "kgvoyager", "explore_entity_relations"),
        ("no_property_usage", "kgvoyager", "explore_property_usage"),
        ("no_routes", "default", "find_routes"),
        ("mie_instruction", "with_guide", "get_usage_guide"),
        ("no_instruction", "with_guide", "get_usage_guide"),
        ("no_mie", "with_guide", "get_MIE_file"),
    ],
)
def test_an_ablation_takes_one_tool_away(planned, name, whole, lacking):
    assert set(tools(planned(name))) ^ set(tools(planned(whole))) == {lacking}


def test_our_own_ablations(planned, home):
    assert not planned("no_brief", ModelSettings(mode="guided")).with_brief
    assert planned("default").with_doctor and not planned("No-Doctor").with_doctor
    assert not planned("no_tools").tools
    assert planned("default").with_cards and not planned("no_cards").with_cards
    assert planned("default").with_embeddings and not planned("keyword_only").with_embeddings


def test_a_paper_s_condition_gets_none_of_the_user_s_outside_servers(evaluate, player, home):
    (home / "settings.toml").write_text('[agent.mcp_servers.library]\ncommand = ["false"]')
    server = player(pets.perfect)
    evaluate("-c", "default,kgvoyager", "--id", 1, "--jobs", 1)
    assert ["mcp_tool" in json.dumps(chat) for chat in server.chats] == [True, False]


def test_without_the_grammar_no_constraint_is_sent(evaluate, player):
    server = player(lambda question, step, chat: turn(content="SELECT COUNT(*) FROM Thing"))
    for condition, is_sent in (("form", True), ("no_grammar", False)):
        before = len(server.chats)
        evaluate("-c", condition, "--id", 1, "--jobs", 1)
        assert ("structured_outputs" in server.chats[before]) == is_sent


def test_a_condition_of_one_s_own(evaluate, player, home):
    (home / "conditions").mkdir()
    (home / "conditions/terse.toml").write_text(
        '[model]\ntemperature = 0\n[agent]\ninstruction = "Be terse."'
    )
    server = player(pets.perfect)
    assert evaluate("-c", "terse", "--id", 1)[0]["conditions"][0]["name"] == "terse"
    assert server.chats[0]["temperature"] == 0 and "Be terse." in json.dumps(server.chats[0])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gramar = false", "unknown field `gramar`"),
        ('[model]\nbase_url = "http://elsewhere.example"', "cannot set “base_url”"),
        ('[model]\nmode = "fast"', "Invalid enum value"),
        ("[model]\nmax_turns = 0", "above 0"),
        ('without = ["search"]', "“search” is no toolset or tool"),
        ("version = 2", "Upgrade it"),
    ],
)
def test_a_bad_condition_is_refused(tmp_path, text, said):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(BadInput, match=said):
        conditions.load("mine", tmp_path)
    with pytest.raises(BadInput, match="or one of: baseline"):
        conditions.load("other", tmp_path)
