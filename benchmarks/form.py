"""A small model's answers, with default settings: `python -m benchmarks.form DATA GRAPHS URL`.

Replies are kept by request, so a run after a change asks the model only what is new.
"""

import argparse
import asyncio
import hashlib
import statistics
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.question_sets import Question, graphs_of, set_options
from triplescope.agent.config import plan
from triplescope.agent.evaluation.scores import row_f1
from triplescope.agent.form.choosing import Choosing
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelInfo, ModelSettings, OnText, Reply, Request
from triplescope.agent.loop import Agent
from triplescope.agent.runs import RunState
from triplescope.agent.tools.context import Context
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import spec_for
from triplescope.sessions.modes import Purpose
from triplescope.workspace.answer import answer_of
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

RIGHT_FROM = 0.5
"""An answer with a lower row F1 is called wrong."""


class Trial(NamedTuple):
    question: Question
    f1: float
    is_plain: bool
    """It was shown as an answer, with no warning."""
    found_nothing: bool
    tokens: int
    """Of each prompt, those past its rules and examples, which a server caches; and of the replies."""
    parts: dict[Purpose, float]
    """The row F1 of each way of asking alone."""
    best: float
    """Of any candidate."""
    state: RunState
    gold: Result | None


class CachedModel:
    def __init__(self, model: ServerModel, name: str, file: Path) -> None:
        self._model, self._name, self._file = model, name, file
        lines = file.read_bytes().splitlines() if file.exists() else []
        self._replies = dict(msgspec.json.decode(line, type=tuple[str, Reply]) for line in lines)
        self.tokens = 0

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        # The grammar is left out, as it lists every field. Delete the file after changing its rules.
        key = hashlib.sha256(msgspec.json.encode((self._name, request.messages))).hexdigest()
        if key not in self._replies:
            self._replies[key] = msgspec.structs.replace(await self._model.complete(request, on_text), raw={})
            with self._file.open("ab") as file:
                file.write(msgspec.json.encode((key, self._replies[key])) + b"\n")
        reply = self._replies[key]
        sizes = [len(message["content"]) for message in request.messages]
        self.tokens += round(reply.prompt_tokens * sizes[-1] / sum(sizes)) + reply.completion_tokens
        return reply


async def trial_of(
    workspace: Workspace, question: Question, model: CachedModel, served: ModelInfo, *, is_shown: bool
) -> Trial:
    settings, context = workspace.settings, Context(await workspace.summarised_graph())
    gold = await workspace.query(question.sparql) if question.sparql else None
    agent = Agent(
        plan("1", question.text, context, served, settings.model, settings.agent),
        context,
        model,
        lambda _: None,
    )
    model.tokens = 0
    await agent.run()
    answer, choosing = answer_of(agent.state, agent.result, Path()), Choosing(agent.state)
    is_answered = answer.status == "answered"
    f1 = row_f1(answer.result, gold) if gold and answer.result and is_answered else 0.0
    scores = {each: row_f1(each.result, gold) if gold and each.result else 0.0 for each in choosing.attempts}
    if is_shown:
        print(f"\n{f1:.2f} {question.id} {question.text} {agent.state.english or ''}")
        for each, score in scores.items():
            name = "variant" if each.is_variant else each.purpose
            outcome = each.result.size if each.result else each.candidate.in_words[:90]
            print(f"  {score:.1f} {name} {outcome}: {each.form}")
        odds = f"{choosing.support:.2f} right, {choosing.lacking:.2f} unanswerable:"
        print("  =>", odds, answer.answer[:100] or answer.reason, *answer.warnings, flush=True)
    parts = {each.purpose: score for each, score in scores.items() if not each.is_variant}
    is_plain = is_answered and not (answer.warnings or answer.found_nothing)
    best = max(scores.values(), default=0)
    return Trial(question, f1, is_plain, answer.found_nothing, model.tokens, parts, best, agent.state, gold)


def _mean(values: Iterable[float]) -> str:
    listed = list(values)
    return f"{statistics.mean(listed):.2f} on {len(listed)}" if listed else "none"


def report(name: str, trials: list[Trial]) -> None:
    answerable = [trial for trial in trials if trial.question.sparql]
    english = [trial for trial in answerable if not trial.question.same_as]
    translated = [trial for trial in answerable if trial.question.same_as]
    originals = {trial.question.same_as for trial in translated}
    unanswerable = [trial for trial in trials if not trial.question.sparql]
    plain = [trial for trial in trials if trial.is_plain]
    right = [trial for trial in trials if trial.f1 >= RIGHT_FROM]
    print(
        f"{name}: row F1 {_mean(t.f1 for t in english)}; translated {_mean(t.f1 for t in translated)}, "
        f"and their originals {_mean(t.f1 for t in english if t.question.id in originals)}",
        f"{sum(t.f1 < RIGHT_FROM for t in plain)} of {len(plain)} with no warning are wrong; "
        f"{sum(t.is_plain for t in right)} of {len(right)} right ones have none",
        f"{sum(t.found_nothing for t in unanswerable)} of {len(unanswerable)} unanswerable end as that, "
        f"and {sum(t.found_nothing for t in answerable)} of {len(answerable)} others",
        f"the first form alone {_mean(t.parts.get(Purpose.FORM, 0) for t in english)}; "
        f"the pick alone {_mean(t.parts.get(Purpose.PICK, 0) for t in english)}; "
        f"the sheet alone {_mean(t.parts.get(Purpose.SHEET, 0) for t in english)}; "
        f"the best candidate {_mean(t.best for t in english)}",
        f"median {statistics.median(t.tokens for t in trials):,.0f} tokens that are not cached",
        sep="\n  ",
        flush=True,
    )


async def trials_of(arguments: argparse.Namespace) -> AsyncIterator[tuple[str, list[Trial]]]:
    """Of each set, by its name."""
    async with aclosing(ServerModel(ModelSettings(arguments.url))) as server:
        served = await server.connect()
        model = CachedModel(server, served.name, arguments.replies)
        for name in arguments.sets:
            trials, is_shown = [], arguments.show and name != "locked"
            for graph, file, listed in graphs_of(name, arguments):
                async with Workspace([spec_for(str(file))], Home.locate()) as workspace:
                    found = [
                        await trial_of(workspace, each, model, served, is_shown=is_shown) for each in listed
                    ]
                print(f"{graph}: row F1 {_mean(t.f1 for t in found if t.question.sparql)}", flush=True)
                trials += found
            yield name, trials


async def measure(arguments: argparse.Namespace) -> None:
    async for name, trials in trials_of(arguments):
        if trials:
            report(name, trials)


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    set_options(parser)
    parser.add_argument("url", help="the model server, ending in /v1")
    parser.add_argument("--replies", type=Path, default=Path("replies.jsonl"), help="where replies are kept")
    return parser


if __name__ == "__main__":
    asyncio.run(measure(options(__doc__).parse_args()))
