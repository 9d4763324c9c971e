"""Running the agent against a model server."""

from contextlib import aclosing

from agent.loop import Agent
from agent.model.client import ServerModel
from agent.model.protocol import ModelSettings
from agent.planning import plan
from agent.settings import AgentSettings
from agent.tools.context import Context
from sessions import events as ev
from tests.support import story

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
