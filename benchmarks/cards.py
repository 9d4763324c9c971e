"""Cards for the benchmark graphs: their examples, the time to make one, and the drift that verify catches.

`python -m benchmarks.cards DATA`
"""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

import pyoxigraph as ox

from benchmarks.brief import named_in
from benchmarks.questions import benchmarks_in
from benchmarks.timing import report
from triplescope.grounding.cards import mie
from triplescope.grounding.cards.model import Card
from triplescope.grounding.cards.verify import verify
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.context.brief import MAX_CHARACTERS, brief_for
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.model.vocabulary import RDF_TYPE

CHANGES_EACH = 3


def timed(folder: Path, *arguments: object) -> tuple[float, str]:
    """Runs a command with an empty cache. Returns its seconds and its output."""
    environment = os.environ | {"TRIPLESCOPE_HOME": tempfile.mkdtemp(dir=folder)}
    started = time.perf_counter()
    command = [sys.executable, "-m", "triplescope", *map(str, arguments)]
    out = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - started, out


@asynccontextmanager
async def opened(file: Path) -> AsyncIterator[Graph]:
    source = connect([spec_for(str(file))])
    try:
        yield Graph(source, await summarise(source))
    finally:
        await source.close()


def changed_copies(file: Path) -> Iterator[tuple[str, list[ox.Triple]]]:
    """Copies of the graph, each with a property renamed, a datatype changed or an instance added."""
    triples = sorted({quad.triple for quad in ox.parse(path=file)}, key=str)
    typings = [t for t in triples if t.predicate.value == RDF_TYPE]
    properties = sorted({t.predicate.value for t in triples} - {RDF_TYPE})
    literal = sorted({t.predicate.value for t in triples if isinstance(t.object, ox.Literal)})
    chance, other = random.Random(8), ox.NamedNode("http://example.org/other")
    for _ in range(CHANGES_EACH):
        name = chance.choice(properties)
        renamed = ox.NamedNode(f"{name}2")
        yield (
            "renamed property",
            [ox.Triple(t.subject, renamed, t.object) if t.predicate.value == name else t for t in triples],
        )
        name = chance.choice(literal)
        yield (
            "changed datatype",
            [
                ox.Triple(t.subject, t.predicate, ox.Literal(t.object.value, datatype=other))
                if t.predicate.value == name and isinstance(t.object, ox.Literal)
                else t
                for t in triples
            ],
        )
        yield (
            "changed count",
            [*triples, ox.Triple(other, ox.NamedNode(RDF_TYPE), chance.choice(typings).object)],
        )


async def count_named(
    graph: Graph, card: Card, questions: list[tuple[str, str]], tally: Counter[str]
) -> None:
    for question, sparql in questions:
        gold = {node.iri for node in named_in(sparql)}
        plain, advised = [await brief_for(graph, question, card=given) for given in (None, card)]
        tally.update(plain=len(gold & {*plain.iris}), advised=len(gold & {*advised.iris}))
        tally["longest"] = max(tally["longest"], len(advised.text))


async def measure(data: Path, folder: Path) -> bool:
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    sizes, named = [], Counter[str]()
    for _, file, questions in benchmarks_in(data):
        seconds, text = timed(folder, "card", "make", "-s", file)
        card, baseline = mie.parse(text, "card"), timed(folder, "schema", "-s", file)[0]
        sizes.append(len(card.examples))
        print(
            f"{file.parent.name}: {len(card.examples)} examples, {len(card.gotchas)} warnings, "
            f"{len(text) / 1000:.0f} kB, {seconds:.1f} s, {seconds / baseline:.1f} times `schema`"
        )
        async with opened(file) as graph:
            for example in card.examples:
                outcomes["examples with rows"].append(
                    not found_nothing(await graph.source.run(example.sparql))
                )
            outcomes["unchanged graphs that pass"].append(not (await verify(card, graph)).drifts)
            await count_named(graph, card, list(questions), named)
        for kind, triples in changed_copies(file):
            ox.serialize(triples, folder / "changed.nt", ox.RdfFormat.N_TRIPLES)
            async with opened(folder / "changed.nt") as graph:
                outcomes[f"{kind}, caught"].append(bool((await verify(card, graph)).drifts))
    met = [
        report(f"{name}, of {len(found)}", 100 * sum(found) / len(found), at_least=100, unit="%")
        for name, found in outcomes.items()
    ]
    share = 100 * named["advised"] / named["plain"]
    return all(
        [
            *met,
            report("the fewest examples", min(sizes), at_least=7, unit=""),
            report("gold IRIs in the brief, with a card against without", share, at_least=100, unit="%"),
            report("the longest brief", named["longest"], at_most=MAX_CHARACTERS, unit=" characters"),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/ and spider4sparql/")
    with tempfile.TemporaryDirectory() as folder:
        return not asyncio.run(measure(parser.parse_args().data, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
