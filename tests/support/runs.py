"""Running the agent against a model server."""

from contextlib import aclosing

from tests.support import story
from triplescope.agent.config import plan
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelSettings
from triplescope.agent.loop import Agent
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools.context import Context
from triplescope.sessions import events as ev

ANSWER = {"sparql": "ASK {}", "answer": "Yes."}


async def run(graph, url, steps=None, question=story.QUESTION, toolsets=None, **settings):
    context = graph if isinstance(graph, Context) else Context(graph)
    events, settings = [ev.SchemaRead(ev.to_payload(context.graph.summary))], ModelSettings(url, **settings)
    async with aclosing(ServerModel(settings)) as model:
        how = AgentSettings(toolsets) if toolsets else AgentSettings()
        agent = Agent(
            plan("1", question, context, await model.connect(), settings, how), context, model, events.append
        )
        for _ in range(steps or 0):
            await agent.step()
        if steps is None:
            await agent.run()
    return agent, events


def of_type(events, kind):
    return [event for event in events if isinstance(event, kind)]
