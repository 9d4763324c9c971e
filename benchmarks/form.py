"""A small model's answers, with default settings: `python -m benchmarks.form DATA URL`.

Replies are kept by request, so a run after a change asks the model only what is new.
"""

import argparse
import asyncio
import hashlib
import statistics
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, aclosing
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import msgspec

from benchmarks.timing import report
from triplescope.agent.config import plan
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.scores import row_f1
from triplescope.agent.form_mode import fallback
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelInfo, ModelSettings, OnText, Reply, Request
from triplescope.agent.loop import Agent
from triplescope.agent.tools.context import Context
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.model.spec import spec_for
from triplescope.sessions import events as ev
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

TUNED_ON = ("concert_singer", "employee_hire_evaluation", "flight_2", "pets_1", "world_1")
TARGETS = {"ck25": 0.55, "building": 0.40, "spider-tuning": 0.0, "spider-held-out": 0.60}
WRONG_BELOW = 0.5
_FORM = "triplescope.grounding.form."
# What stands in for each part when it is taken out.
PARTS: dict[str, dict[str, object]] = {
    "grammar": {"triplescope.agent.form_mode.grammar_constraint": lambda *_: {}},
    "readings": {_FORM + "readings.MAX_READINGS": 1},
    "turns": {
        "triplescope.agent.form_mode._with_examples_as_turns": lambda text: [
            {"role": "system", "content": text}
        ]
    },
    "retry": {"triplescope.agent.form_mode.reviewed": lambda _, result: result},
    "fallback": {
        "triplescope.agent.form_mode.fallback": lambda state: (
            fallback(state) and ev.RunFinished(state.started.run, "no_answer")
        )
    },
}


class Trial(NamedTuple):
    f1: float
    tokens: int
    seconds: float
    is_plain: bool
    """Whether it was shown as an answer, with no warning."""
    is_empty: bool


class CachedModel:
    def __init__(self, model: ServerModel, name: str, file: Path) -> None:
        self._model, self._name, self._file = model, name, file
        lines = file.read_bytes().splitlines() if file.exists() else []
        self._replies = dict(msgspec.json.decode(line, type=tuple[str, Reply]) for line in lines)

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        key = hashlib.sha256(msgspec.json.encode((self._name, request))).hexdigest()
        if key not in self._replies:
            self._replies[key] = msgspec.structs.replace(await self._model.complete(request, on_text), raw={})
            with self._file.open("ab") as file:
                file.write(msgspec.json.encode((key, self._replies[key])) + b"\n")
        return self._replies[key]


def graphs_of(data: Path, name: str, sample: int) -> Iterator[tuple[Path, list[questions.Question]]]:
    """Each graph of a set, with its questions. Those of Spider4SPARQL are a seeded sample."""
    if not name.startswith("spider"):
        file = data / ("ck25/questions.yml" if name == "ck25" else "real/building/questions.csv")
        yield file.with_name("graph.ttl"), questions.read(file).questions
        return
    files = sorted(data.glob("spider4sparql/*/questions.json"))
    files = [file for file in files if (file.parent.name in TUNED_ON) == (name == "spider-tuning")]
    listed = [(file, question) for file in files for question in questions.read(file).questions]
    Random(0).shuffle(listed)
    for file in files:
        if own := [question for source, question in listed[:sample] if source == file]:
            yield file.with_name("graph.ttl"), own


async def trials_of(
    workspace: Workspace, listed: list[questions.Question], model: CachedModel, served: ModelInfo
) -> AsyncIterator[tuple[Trial, list[str]]]:
    """With the lines that tell what happened."""
    settings = workspace.settings
    for question in listed:
        gold, events = await workspace.query(question.sparql), list[ev.RunEvent]()
        context = Context(await workspace.summarised_graph())
        started = plan("1", question.text, context, served, settings.model, settings.agent)
        agent = Agent(started, context, model, events.append)
        end = await agent.run()
        result = agent.result if end.status == "answered" else None
        replies = [event for event in events if isinstance(event, ev.ModelReplied)]
        trial = Trial(
            row_f1(result, gold) if result else 0.0,
            sum(reply.prompt_tokens + reply.completion_tokens for reply in replies),
            sum(reply.seconds for reply in replies),
            is_plain=end.status == "answered" and not end.warnings,
            is_empty=bool(result and result.kind != "boolean" and found_nothing(result)),
        )
        said = [call.arguments for reply in replies for call in reply.calls]
        query = " ".join(line.strip() for line in end.sparql.splitlines() if not line.startswith("PREFIX"))
        yield trial, [f"{trial.f1:.2f} {question.text}", *said, query, *end.warnings]


def reported(name: str, trials: list[Trial]) -> bool:
    wrong = [trial for trial in trials if trial.f1 < WRONG_BELOW]
    right = [trial for trial in trials if trial.f1 == 1]
    print(
        f"{name}: {len(trials)} questions; median {statistics.median(t.tokens for t in trials):,.0f} tokens "
        f"and {statistics.median(t.seconds for t in trials):.1f} s of the model's; "
        f"{sum(t.is_plain for t in wrong)} of {len(wrong)} wrong with no warning; "
        f"{sum(not t.is_plain for t in right)} of {len(right)} right with one; "
        f"{sum(t.is_plain and t.is_empty for t in trials)} empty and shown as an answer"
    )
    return report(f"{name}: row F1", statistics.mean(t.f1 for t in trials), at_least=TARGETS[name])


async def measure(arguments: argparse.Namespace, home: Home) -> bool:
    is_met = True
    async with aclosing(ServerModel(ModelSettings(arguments.url))) as server:
        served = await server.connect()
        model = CachedModel(server, served.name, arguments.replies)
        for name in arguments.sets:
            trials = []
            for graph, listed in graphs_of(arguments.data, name, arguments.sample):
                async with Workspace([spec_for(str(graph))], home) as workspace:
                    async for trial, lines in trials_of(workspace, listed, model, served):
                        trials.append(trial)
                        if arguments.show:
                            print("\n    ".join(lines), flush=True)
            is_met &= reported(name, trials)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/, spider4sparql/ and real/building/")
    parser.add_argument("url", help="the model server, ending in /v1")
    parser.add_argument("--sets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--sample", type=int, default=60, help="questions from each set of Spider4SPARQL")
    parser.add_argument("--without", nargs="+", choices=PARTS, default=[], help="parts to take out")
    parser.add_argument("--replies", type=Path, default=Path("replies.jsonl"), help="where replies are kept")
    parser.add_argument("--show", action="store_true", help="print each question's forms and query")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        for part in arguments.without:
            for target, substitute in PARTS[part].items():
                stack.enter_context(patch(target, substitute))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return not asyncio.run(measure(arguments, Home(folder, folder, folder)))


if __name__ == "__main__":
    sys.exit(main())
