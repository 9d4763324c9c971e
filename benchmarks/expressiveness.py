"""The share of questions that a form can answer: `python -m benchmarks.expressiveness DATA`.

The forms in `benchmarks/forms/` are model-labelled. A line has the ids of questions, and their form.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from msgspec.structs import replace

from benchmarks.timing import report
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.scores import row_f1
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.readings import NotInGraph, readings_of, take
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.view import View
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

SETS = {
    "ck25": "ck25/questions.yml",
    "building": "real/building/questions.csv",
    **{name: f"questions/{name}/questions.csv" for name in ("airroutes", "geo", "humans", "northwind")},
}
TARGET = 90


def forms_of(name: str) -> dict[str, str]:
    """By the question's id."""
    _, *lines = (Path(__file__).with_name("forms") / f"{name}.tsv").read_text().splitlines()
    return {each: form for ids, form in (line.split("\t") for line in lines) for each in ids.split()}


async def scores_of(view: View, form: str, gold: Result) -> tuple[float, float]:
    """Row F1 of the answer as shown, and of its different rows without the columns added for the reader."""
    taken = await take(view, await readings_of(view, form))
    width = len(taken.reading.selection.names)
    bare = row_f1(_different_rows(taken.result, width), _different_rows(gold, len(gold.columns)))
    return row_f1(taken.result, gold), bare


def _different_rows(result: Result, width: int) -> Result:
    rows = list(dict.fromkeys(row[:width] for row in result.rows))
    return replace(result, columns=result.columns[:width], rows=rows)


async def measure(name: str, file: Path, home: Home) -> bool:
    forms, listed, right, right_bare = forms_of(name), questions.read(file).questions, 0, 0
    async with Workspace([spec_for(str(file.with_name("graph.ttl")))], home) as workspace:
        view = await read_view(await workspace.summarised_graph())
        for question in listed:
            gold = await workspace.query(question.sparql)
            try:
                shown, bare = await scores_of(view, forms.get(question.id, ""), gold)
            except (BadInput, NotInGraph) as error:
                print(f"  {name} {question.id}: {error}")
                continue
            right += shown == 1
            right_bare += bare == 1
            if min(shown, bare) < 1:
                print(f"  {name} {question.id}: row F1 {shown:.2f} as shown, {bare:.2f} bare")
    what = f"{name}, {right} of {len(listed)} as shown ({right_bare} bare)"
    return report(what, 100 * right / len(listed), at_least=TARGET, unit="%")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/, questions/ and real/building/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), Path(folder), Path(folder))
        met = [asyncio.run(measure(name, arguments.data / SETS[name], home)) for name in arguments.sets]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
