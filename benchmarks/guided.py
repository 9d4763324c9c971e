"""A real model's first query, with the grammar and without: `python -m benchmarks.guided DATA URL`.

It counts queries that parse and use only real IRIs. It says nothing of whether they answer the question.
"""

import argparse
import asyncio
import sys
import tempfile
from collections import Counter
from contextlib import aclosing
from pathlib import Path
from random import Random

from msgspec.structs import replace

from benchmarks.questions import benchmarks_in
from triplescope.agent.config import plan
from triplescope.agent.guided import DATATYPES, within_scope_rules
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelSettings, Reply
from triplescope.agent.llm_turn import request_for
from triplescope.agent.loop import Agent
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools.context import Context
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import occurs
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.sparql.parser import parse

QUESTIONS_EACH = 3


async def verdict(graph: Graph, reply: Reply) -> str:
    if reply.finish_reason == "length":
        return "cut by length"
    fenced = reply.content.split("```")
    text = fenced[1].removeprefix("sparql") if len(fenced) > 2 else reply.content
    parsed = parse(within_scope_rules(text), graph.prefixes.namespaces)
    if parsed.errors or parsed.query is None:
        return "does not parse"
    iris = {node.iri for node in parsed.query.walk() if node.iri} - set(DATATYPES)
    return (
        "sound"
        if all([is_writable_iri(iri) and await occurs(graph, iri) for iri in iris])
        else "invents an IRI"
    )


async def measure(arguments: argparse.Namespace) -> bool:
    settings = ModelSettings(arguments.url, mode="guided", max_tokens=arguments.max_tokens, temperature=0)
    counts: dict[str, Counter[str]] = {"guided": Counter(), "unguided": Counter()}
    async with aclosing(ServerModel(settings)) as model:
        served = await model.connect()
        for _, file, questions in benchmarks_in(arguments.data):
            with tempfile.TemporaryDirectory() as cache:
                source = connect([spec_for(str(file))], cache=Path(cache))
                context = Context(Graph(source, await summarise(source)))
                for question in Random(0).sample(questions, min(QUESTIONS_EACH, len(questions))):
                    agent = Agent(
                        plan("1", question.text, context, served, settings, AgentSettings()),
                        context,
                        model,
                        lambda event: None,
                    )
                    await agent.step()
                    guided = request_for(agent.state, context.graph)
                    for name, request in (("guided", guided), ("unguided", replace(guided, more={}))):
                        reply = await model.complete(request, lambda channel, text: None)
                        counts[name][outcome := await verdict(context.graph, reply)] += 1
                        print(
                            f"{name}, {outcome}: {' '.join(reply.content.split())[:150]}",
                            file=sys.stderr,
                            flush=True,
                        )
                await source.close()
    for name, outcomes in counts.items():
        print(
            f"{name}, of {outcomes.total()}: {', '.join(f'{n} {what}' for what, n in outcomes.most_common())}"
        )
    return counts["guided"].keys() <= {"sound", "cut by length"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/ and spider4sparql/")
    parser.add_argument("url", help="the model server, ending in /v1")
    parser.add_argument("--max-tokens", type=int, default=160)
    return not asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(main())
