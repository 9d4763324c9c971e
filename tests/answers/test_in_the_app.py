"""The agent's questions to the user, and a form's step in the debugger."""

from contextlib import aclosing

from msgspec.structs import replace

from tests.form.asking import SMALL
from tests.form.conftest import ORCHARD
from tests.form.test_mode import FORM, QUESTION
from tests.support.driving import replay, using, workbench
from tests.support.model import always, turn
from tests.tui.test_debugger import break_at, point_at
from tests.tui.test_sessions import saved
from triplescope.agent.answers.ambiguity import question_for
from triplescope.agent.config import NO_MODEL, plan
from triplescope.agent.debug.interventions import with_questions
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelSettings
from triplescope.agent.loop import Agent
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools.context import Context
from triplescope.sessions import events as ev

NAMESAKES = """
:planet a :Planet ; rdfs:label "Mercury" ; :mass 330 .
:metal a :Element ; rdfs:label "Mercury" ; :mass 200 .
:ann a :Person ; rdfs:label "Ann Hoch" ; :age 30 ; :country "France" .
:bo a :Person ; rdfs:label "Bo Hoch" ; :age 40 .
:air a :Firm ; rdfs:label "Air France" . :tv a :Firm ; rdfs:label "France TV" .
"""


async def test_only_a_name_that_nothing_settles_is_asked_about(graph_of, turtle):
    graph = await graph_of(turtle(NAMESAKES))
    started = plan("1", "", Context(graph), NO_MODEL, ModelSettings(), AgentSettings())

    async def options(question, **more):
        asked = await question_for(graph, replace(started, question=question, **more))
        return [option.text for option in asked.options] if asked else []

    assert await options("How heavy is Mercury?") == ["Mercury, Element", "Mercury, Planet"]
    assert await options("How old is Hoch?") == ["Ann Hoch, Person", "Bo Hoch, Person"]
    assert await options("How heavy is Mercury?", pinned=["http://e.example/metal"]) == []
    for clear in (
        "How heavy is the planet Mercury?",
        "How old is Bo Hoch?",
        "How many people are named Hoch?",
        "Who lives in France?",
    ):
        assert await options(clear) == [], clear


async def test_a_form_takes_the_namesake_that_was_chosen(graph_of, turtle, model):
    twins = ':a a :Person ; rdfs:label "Ann Lee" ; :age 30 . :b a :Person ; rdfs:label "Ann Lee" ; :age 40 .'
    context = Context(await graph_of(turtle(twins)))
    form = "SELECT Person.age FROM Person WHERE Person.name = 'Ann Lee'"
    settings = ModelSettings(model(turn(content=form), listed=SMALL).url)
    async with aclosing(ServerModel(settings)) as server:
        started = plan("1", "How old is Ann Lee?", context, await server.connect(), settings, AgentSettings())
        events = []
        await Agent(started := with_questions(started), context, server, events.append).step()
        assert [option.text for option in events[-1].options] == [
            "Ann Lee, Person (:a)",
            "Ann Lee, Person (:b)",
        ]
        earlier = [*events[1:], ev.UserReplied("1", events[-1].options[1])]
        end = await Agent(started, context, server, events.append, earlier=earlier).run()
    assert end.answer.endswith("he age is 40.")


async def test_the_user_says_which_was_meant(turtle, model, cli):
    query = "SELECT ?age { :bo :age ?age }"
    server = model(
        turn("ask_user", {"question": "In years or months?", "options": "Years | Months"}),
        turn("answer", {"sparql": query}),
        turn("answer", {"sparql": "SELECT ?p { ?p :age ?age FILTER(?age > 90) }"}),
    )
    async with using(workbench(turtle(NAMESAKES))) as user:
        await user.ask("How old is Hoch?")
        assert "Which “Hoch” do you mean?" in user.words("agent") and not server.chats
        await user.press("7", "enter")
        assert "a number from 1 to 2" in user.screen
        await user.click("2. Bo Hoch", "agent")
        asked = server.chats[0]["messages"][1]["content"]
        assert asked.endswith("The user points to: <http://e.example/bo>\n\nQuestion: How old is Bo Hoch?")
        await user.ask("1")
        assert server.chats[1]["messages"][-1]["content"] == "In years or months? The user replies: Years"
        assert "✓ Answered The age is 40. Show the age where:" in user.words("agent")
        await user.ask("Who is over 90?")
        assert "∅ Found nothing" in user.words("agent") and "What was tried:" in user.words("agent")
    assert cli("replay", *saved(), "--check").status == 0
    assert "Replied: Bo Hoch, Person" in cli("replay", *saved(), "--print").out


async def test_a_form_is_paused_edited_forked_and_replayed(model, cli):
    server = model(*always(FORM), listed=SMALL)

    async def edit_to(country):
        await user.press("e")
        assert "reading" in user.screen
        user.app.screen.focused.value = FORM.replace("Norway", country)
        await user.press("enter", "g")

    async with using(workbench(ORCHARD)) as user:
        await break_at(user, "The final answer")
        await user.ask(QUESTION)
        assert "Paused before step 4" in user.words("agent") and "choose_form" in user.words("agent")
        assert "Is “Show the grower, where the grower's country is “Norway”” the answer?" in user.words(
            "agent"
        )
        asked = len(server.chats)
        await edit_to("Italy")
        await point_at(user, 1)
        await edit_to("Spain")
        first, fork = user.state.runs.values()
        assert ("Cy Marsh" in first.finished.answer, "Di Vance" in fork.finished.answer) == (True, True)
        assert (fork.fork.parent, len(server.chats)) == ("1", asked)
    assert cli("replay", *saved(), "--check").out.count("same") == 2
    async with using(replay(*saved())) as user:
        await user.press("G", "6")
        assert "“Spain”" in user.words("agent")
