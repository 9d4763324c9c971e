"""How often a right answer gets a warning: `python -m benchmarks.answer_checks DATA [--verbose]`.

Each distinct gold query is given to the `answer` tool, with no model. Those that are refused or find nothing
are counted apart, as they are rightly not shown as answers.
"""

import argparse
import asyncio
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.questions import Question, benchmarks_in
from triplescope.agent.answers.outcome import is_empty
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.spec import spec_for


async def outcomes_of(graph: Graph, question: Question, *, verbose: bool) -> list[str]:
    context = Context(graph, subject=Subject(question.text))
    end = await registry.call_in_band(context, "answer", json.dumps({"sparql": question.sparql}))
    if end.failed or is_empty(end.sparql, end.result):
        return ["refused" if end.failed else "found nothing"]
    warnings = [f"Warning: {warning}" for warning in (*end.warnings, *end.review.warnings)]
    if verbose:
        print(question.text, end.review.sentence, end.review.in_words, *warnings, "", sep="\n")
    outcomes = ["answered", "warned"] if warnings else ["answered"]
    if "put in words" not in end.review.in_words:
        outcomes.append("wholly in words")
    return outcomes


async def measure(data: Path, cache: Path, *, verbose: bool) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for benchmark, file, questions in benchmarks_in(data):
        source = connect([spec_for(str(file))], None, cache)
        try:
            graph = Graph(source, await summarise(source))
            for question in {question.sparql: question for question in questions}.values():
                counts[benchmark].update(await outcomes_of(graph, question, verbose=verbose))
        finally:
            await source.close()
    for benchmark, tally in counts.items():
        print(f"{benchmark}: {', '.join(f'{count} {outcome}' for outcome, count in tally.most_common())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print each sentence, paraphrase and warning")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        asyncio.run(measure(arguments.data, Path(cache), verbose=arguments.verbose))


if __name__ == "__main__":
    main()
