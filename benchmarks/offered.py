"""With no model, what form mode has on offer: `python -m benchmarks.offered DATA GRAPHS`.

The right things are on offer if a list gives the gold rows, or if all the gold query's IRIs are offered.
"""

import argparse
import asyncio
import statistics
import sys
import time

from benchmarks.brief import named_in
from benchmarks.question_sets import Question, graphs_of, set_options
from benchmarks.timing import report
from triplescope.agent.evaluation.scores import row_f1
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.readings import readings_of
from triplescope.grounding.form.sheets import iris_on_offer, sheets_for
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace


async def trial(
    workspace: Workspace, question: Question, *, is_shown: bool
) -> tuple[bool, float, float, float]:
    """Whether the right things are on offer, the row F1 of the first list and of the best, and the time."""
    graph = await workspace.summarised_graph()
    gold, start = await workspace.query(question.sparql), time.perf_counter()
    choices = await choices_for(graph, question.text)
    sheets = await sheets_for(choices)
    seconds, scores = time.perf_counter() - start, []
    for listing in choices.lists:
        reading = (await readings_of(choices.view, listing.form, choices.named))[0]
        scores.append(row_f1(await graph.source.run(reading.sparql), gold))
    needed = {node.iri for node in named_in(with_declarations(question.sparql, graph.prefixes))}
    known = {*iris_on_offer(choices, sheets), RDF_TYPE, *graph.summary.naming}
    missing = sorted(iri for iri in needed - known if not iri.startswith(XSD))
    if is_shown:
        print(
            f"\n{question.id} {question.text} ({choices.hints})",
            *(f"  lacks {iri}" for iri in missing),
            sep="\n",
        )
        print(choices.tables.text)
        print(*(f"  {f1:.1f} {each.line}" for f1, each in zip(scores, choices.lists, strict=True)), sep="\n")
    return (
        not missing or (1 in scores and gold.kind != "boolean"),
        next(iter(scores), 0),
        max(scores, default=0),
        seconds,
    )


async def measure(arguments: argparse.Namespace) -> bool:
    is_met = True
    for name in arguments.sets:
        trials = []
        for _, file, listed in graphs_of(name, arguments):
            async with Workspace([spec_for(str(file))], Home.locate()) as workspace:
                for question in (each for each in listed if each.sparql and not each.same_as):
                    trials.append(
                        await trial(workspace, question, is_shown=arguments.show and name != "locked")
                    )
        offered, first, best, seconds = zip(*trials, strict=True)
        print(
            f"{name}: {len(trials)} questions; row F1 of the first list {statistics.mean(first):.2f}, "
            f"of the best {statistics.mean(best):.2f}; median {statistics.median(seconds):.2f} s"
        )
        is_met &= report(
            f"{name}: right things on offer", 100 * statistics.mean(offered), at_least=95, unit="%"
        )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    set_options(parser)
    return not asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(main())
